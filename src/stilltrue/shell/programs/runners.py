"""Tools that run a command in a project's environment. Their rule answers for it, but deny rules reach it."""

from stilltrue.shell.calls import Call
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg

_UV = """with|w= with-editable= with-requirements= from= p|python= project= directory= package= extra= group=
    only-group= no-group= env-file= index= default-index= i|index-url= config-file= cache-dir= color=
    m|module q|quiet v|verbose frozen locked no-sync no-project isolated all-extras dev no-dev offline"""
_NODE = "p|package= c|call= w|workspace= F|filter= C|prefix|dir|cwd= registry= y|yes no no-install q|quiet"
_RUNNERS = {  # the spelling, and the subcommands that lead to a command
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


def follow(call: Call) -> None:
    if call.program not in _RUNNERS:
        _python(call)
        return
    spelling, subcommands = _RUNNERS[call.program]
    words, path, moves = call.args, "", []
    while True:
        options = Options(spelling, words, stop_at_operand=True)
        words = options.operands
        moves += options.values("directory", "C", "cwd")
        if path in subcommands:
            break
        path = f"{path} {words[0].value}".strip() if words else "?"
        if not any(f"{name} ".startswith(f"{path} ") for name in subcommands):
            return
        words = words[1:]
    for script in options.values("c"):
        call.runs_script(script, covered=True)
    # After an option that is not listed, the command may begin one word later.
    for command in (words, words[1:]) if options.perhaps_values else (words,):
        call.runs(_without_version(command), call.inside(*moves), covered=True)


def _without_version(words: list[Arg]) -> list[Arg]:
    name = words[0].value if words and not words[0].pattern else None
    if not name:
        return words
    return [Arg(name[0] + name[1:].partition("@")[0].partition("==")[0]), *words[1:]]


def _python(call: Call) -> None:
    rest = call.args[::-1]
    while rest and (text := rest.pop().value or "").startswith("-"):
        if text.startswith("--"):
            rest = rest[:-1] if text == "--check-hash-based-pycs" else rest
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
