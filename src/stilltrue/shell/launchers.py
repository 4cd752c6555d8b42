"""Says which command a tool such as `uv run` or `npx` starts, and what it downloads to do so."""

from collections.abc import Sequence

from stilltrue.base.records import NamedTuple
from stilltrue.shell.records import Arg

_UV = """with|w= with-editable= with-requirements= from= p|python= project= directory= package= extra= group=
    only-group= no-group= env-file= registry|index|default-index|i|index-url|extra-index-url= config-file=
    cache-dir= color= m|module s|script q|quiet v|verbose frozen locked no-sync no-project isolated all-extras
    all-groups all-packages active exact dev no-dev offline refresh n|no-cache"""
_NODE = """from|p|package= c|call= w|workspace= F|filter= C|prefix|dir|cwd= registry= y|yes no no-install
    q|quiet s|silent r|recursive bun"""
_CONDA = ("n|name= p|prefix= cwd= no-capture-output live-stream", ("run",), ())
LAUNCHERS = {  # the spec, the subcommands that lead to a command, and those that may download it first
    "uv": (_UV, ("run",), ("tool run",)),
    "uvx": (_UV, (), ("",)),
    "npx": (_NODE, (), ("",)),
    "pnpx": (_NODE, (), ("",)),
    "bunx": (_NODE, (), ("",)),
    "bun": (_NODE, (), ("x",)),
    "npm": (_NODE, (), ("exec", "x")),
    "pnpm": (_NODE.replace("w|workspace=", "w|workspace-root"), ("exec",), ("dlx",)),
    "yarn": (_NODE, ("exec",), ("dlx",)),
    "poetry": ("C|directory= P|project= q|quiet v|verbose", ("run",), ()),
    "pipenv": ("", ("run",), ()),
    "rye": ("", ("run",), ()),
    "pixi": ("e|environment= manifest-path= frozen locked", ("run",), ()),
    "pdm": ("p|project=", ("run",), ()),
    "hatch": ("e|env=", ("run",), ()),
    "pipx": ("from|spec= python= registry|index-url|i=", (), ("run",)),
    "bundle": ("", ("exec",), ()),
    "composer": ("C|d|working-dir=", ("exec",), ()),
    "mise": ("c|command= C|cd= E|env= j|jobs= q|quiet", ("exec", "x"), ()),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
    **dict.fromkeys(("rbenv", "pyenv", "nodenv", "asdf"), ("", ("exec",), ())),
}


class Launch(NamedTuple):
    commands: tuple[list[Arg], ...]
    """The command's words. After an option that is not listed, it may also begin one word later."""
    scripts: list[Arg]
    """The texts that it gives to a shell."""
    folder_changes: list[Arg]
    downloads: list[Arg]
    """The packages that it fetches if they are not there, and any other registry that it is to use."""
    additions: list[Arg]
    """The packages that it adds to the project's own for this command."""


def launch_of(program: str, args: Sequence[Arg]) -> Launch | None:
    """Return what a program starts, or None if it is no such tool or is used for something else."""
    if program not in LAUNCHERS:
        return None
    from stilltrue.shell.options import Options

    spec, local, downloading = LAUNCHERS[program]
    words, subcommand, given = list(args), "", []
    while True:
        options = Options(spec, words, stop_at_operand=True)
        words = options.operands
        given += options.given
        if subcommand in (*local, *downloading):
            break
        subcommand = f"{subcommand} {words[0].value}".strip() if words else "?"
        if not any(f"{name} ".startswith(f"{subcommand} ") for name in (*local, *downloading)):
            return None
        words = words[1:]
    if program == "mise" and options.dashes is None and Arg("--") in words:  # Tools stand before the dashes.
        words = words[words.index(Arg("--")) + 1 :]
    options.given = given
    downloads = []
    if subcommand in downloading:
        downloads = [*(options.values("from") or words[:1]), *options.values("registry")]
    readings = (words, words[1:]) if options.perhaps_values else (words,)
    if program == "uv" and subcommand == "run":
        commands = tuple(_with_python(each, options.has("m"), options.has("s")) for each in readings)
    else:
        commands = tuple(map(_without_version, readings))
    folder_changes = options.values("directory", "C", "cwd")
    return Launch(commands, options.values("c"), folder_changes, downloads, options.values("with"))


def _with_python(words: list[Arg], is_module: bool, is_script: bool) -> list[Arg]:
    """Return the command with the `python` that uv puts before a module, a script or standard input."""
    first = words[0].known_text if words else ""
    if is_module:
        return [Arg("python"), Arg("-m"), *words]
    if is_script or first == "-" or first.endswith(".py") or "://" in first:
        return [Arg("python"), *words]
    return words


def _without_version(words: list[Arg]) -> list[Arg]:
    """Return the command with `tool@1` or `tool==1` shortened to `tool`."""
    name = words[0].value if words and not words[0].pattern else None
    if not name:
        return words
    return [Arg(name[0] + name[1:].partition("@")[0].partition("==")[0]), *words[1:]]
