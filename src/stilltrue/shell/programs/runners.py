"""Follows the tools that run a command in a project's environment, such as `uv run` and `npx`.

A rule that allows the tool allows the command too, but deny rules still reach the command.
"""

from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg
from stilltrue.shell.walk import Invocation

_UV = """with|w= with-editable= with-requirements= from= p|python= project= directory= package= extra= group=
    only-group= no-group= env-file= index= default-index= i|index-url= config-file= cache-dir= color=
    m|module q|quiet v|verbose frozen locked no-sync no-project isolated all-extras dev no-dev offline"""
_NODE = "p|package= c|call= w|workspace= F|filter= C|prefix|dir|cwd= registry= y|yes no no-install q|quiet"
_RUNNERS = {  # the spec, and the subcommands that lead to a command
    "uv": (_UV, ("run", "tool run")),
    "uvx": (_UV, ("",)),
    "npx": (_NODE, ("",)),
    "bunx": (_NODE, ("",)),
    "npm": (_NODE, ("exec", "x")),
    "pnpm": (_NODE, ("exec", "dlx")),
    "yarn": (_NODE, ("exec", "dlx")),
    "poetry": ("C|directory= P|project= q|quiet v|verbose", ("run",)),
    "pipenv": ("", ("run",)),
    "pdm": ("p|project=", ("run",)),
    "hatch": ("e|env=", ("run",)),
    "pipx": ("spec= python=", ("run",)),
    "bundle": ("", ("exec",)),
    "conda": ("n|name= p|prefix= cwd=", ("run",)),
}


def follow(call: Invocation) -> None:
    if call.program not in _RUNNERS:
        _python(call)
        return
    spec, subcommands = _RUNNERS[call.program]
    words, subcommand, folder_changes = call.args, "", []
    while True:
        options = Options(spec, words, stop_at_operand=True)
        words = options.operands
        folder_changes += options.values("directory", "C", "cwd")
        if subcommand in subcommands:
            break
        subcommand = f"{subcommand} {words[0].value}".strip() if words else "?"
        if not any(f"{name} ".startswith(f"{subcommand} ") for name in subcommands):
            return
        words = words[1:]
    for script in options.values("c"):
        call.runs_script(script, covered=True)
    call.runs(_without_version(words), call.folders_after(*folder_changes), covered=True)
    if options.perhaps_values:  # after an option that is not listed, the command may begin one word later
        call.runs(_without_version(words[1:]), call.folders_after(*folder_changes), covered=True)


def _without_version(words: list[Arg]) -> list[Arg]:
    """Return the command with `tool@1` or `tool==1` shortened to `tool`."""
    name = words[0].value if words and not words[0].pattern else None
    if not name:
        return words
    return [Arg(name[0] + name[1:].partition("@")[0].partition("==")[0]), *words[1:]]


def _python(call: Invocation) -> None:
    """Record the module that `python -m` runs, and its top package, as commands."""
    rest = call.args[::-1]
    while rest and (text := rest.pop().value or "").startswith("-"):
        if text.startswith("--"):
            if text == "--check-hash-based-pycs":
                rest = rest[:-1]
            continue
        tail = text[1:].lstrip("bBdEiIOPqsSuvx")
        if tail[:1] not in ("", "m", "W", "X") or text == "-":
            return
        if tail:
            value = Arg(tail[1:]) if tail[1:] or not rest else rest.pop()
            if tail[0] == "m":
                module = value.value and value.value.removesuffix(".__main__")
                call.runs([Arg(module), *rest[::-1]], covered=True)
                if module and "." in module:
                    call.runs([Arg(module.partition(".")[0]), *rest[::-1]], covered=True)
                return
