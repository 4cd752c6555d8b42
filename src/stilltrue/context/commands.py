"""Guesses what a shell command touches and runs, to pick memories and lessons. It decides nothing else."""

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from stilltrue.base.records import NamedTuple

if TYPE_CHECKING:
    from stilltrue.shell.outline import Step

MAX_CHARACTERS = 4000
MAX_FILES = 12


_INTERPRETERS = set("bash dash sh zsh python python3 node ruby perl php".split())
SEARCHES = set("ag ack egrep fgrep grep rg".split())
_PATTERN_FIRST = SEARCHES | set("awk jq sed".split())
_FILTERS = _PATTERN_FIRST | {"cut", "wc"}
_SHOW_NO_CONTENT = "[ cd chmod du echo export find ls mkdir printf pwd stat test touch tree wc which".split()
# These programs are too common to say anything about a session, so they bring no traps and teach no lessons.
_EVERYDAY = {*_PATTERN_FIRST, *_SHOW_NO_CONTENT, *_INTERPRETERS}
_EVERYDAY.update("bat cat cp cut date diff done false head less mv nl read rm set sleep sort source".split())
_EVERYDAY.update("tail tee tr true truncate uniq unlink".split())
_EVERYDAY_GIT = set("add blame branch diff grep log ls-files mv rev-parse rm show status".split())
_WITH_SUBCOMMANDS = """
apt apt-get aws az brew bun bundle cargo composer deno docker dotnet gcloud gem gh git go gradle gradlew helm
just kubectl make mix mvn npm pip pnpm poetry rails rake stilltrue swift task terraform uv yarn
""".split()
_IN_NAMES = str.maketrans("", "", "-_.:")
_VIEWERS = set("cat cd echo head nl sed tail".split())
_NOT_SOURCE = (".log", ".out", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".lock", ".map", ".min.js")
_MAX_GLOBBED_LEVELS = 2
_ERROR_WORDS = "error|err!|exception|fail|fatal|panic|denied|refused|not found|cannot".split("|")


Steps = tuple[tuple["Step", list[str]], ...]


class Command(NamedTuple):
    """Says what a tool call reads, writes and runs. Paths are absolute."""

    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    """A written file may have been deleted."""
    runs: tuple[tuple[str, ...], ...] = ()
    """These are the programs that are not everyday ones, with their subcommands, such as `npm run build`."""
    target: str = ""
    """This is the last operand of the last run, as it was typed."""
    hides_status: bool = False
    """Another command follows the last run, as `| tail` does, and gives its own exit status."""
    lines_shown: float = float("inf")
    """Output of this many lines may lack some of the last run's, as after `| head`. `| grep` gives 0."""
    searches: bool = False
    only_looks: bool = False
    """It shows or searches files, and can have changed none."""
    only_shows_source: bool = False
    folder: str = ""
    """It ends in this folder, after any `cd`. The folder is empty if it is not known."""
    programs: tuple[str, ...] = ()
    """These are the names of all its programs, with `mv`, `rm` and `grep` in place of git's own."""
    steps: Steps = ()
    """These are its simple commands in order, each with the files that it reads."""


def parse(text: str, folder: str, in_powershell: bool = False) -> Command:
    """Return what a command line most likely does when it is run in `folder`."""
    # Hooks for other tools import this module too, and do without the parser.
    from stilltrue.shell.outline import Outline

    if in_powershell:
        from stilltrue.shell import powershell

        text = powershell.translate(text[:MAX_CHARACTERS]).text
    outline = Outline(MAX_CHARACTERS)
    last_folders = outline.read(text, folder) or (folder,)
    writes = [file.path for file in outline.found.files if file.writes]
    read: list[str] = []
    runs: list[tuple[str, ...]] = []
    programs: list[str] = []
    steps = []
    target, last_run, lines_shown = "", 0, float("inf")
    for step in outline.steps:
        inputs = (file.path for file in step.files if file.redirect and not file.writes)
        read += [path for path in inputs if path and os.path.isfile(path)]
        words = [arg.typed for arg in step.words if arg.typed or arg.value == ""]
        if not words:
            continue
        program, operands = _base_name(words[0]), _operands(words)
        if run := _run_name(program, words):
            runs.append(run)
            last_run = len(programs)
            target = operands[-1].partition("::")[0] if operands and operands[-1] not in run else ""
            lines_shown = 0 if "/dev/null" in text else float("inf")
        else:
            lines_shown = min(lines_shown, _lines_shown(program, words))
        if program == "git" and operands[:1] in (["mv"], ["rm"], ["grep"]):
            program = operands[0]
        programs.append(program)
        operands_read = _operands_read(program, step)
        read += operands_read
        steps.append((step, operands_read or [path for path in step.inputs if path in read]))
    is_source = all("." in os.path.basename(path) and not path.endswith(_NOT_SOURCE) for path in read)
    return Command(
        read=tuple(read[:MAX_FILES]),
        written=tuple(dict.fromkeys(path for path in writes if path))[:MAX_FILES],
        runs=tuple(runs),
        target=target,
        hides_status=last_run < len(programs) - 1,
        lines_shown=lines_shown,
        searches=not SEARCHES.isdisjoint(programs),
        only_looks=not writes and (_VIEWERS | SEARCHES | {"ls", "wc"}).issuperset(programs),
        only_shows_source=bool(read) and is_source and _VIEWERS.issuperset(programs),
        folder=last_folders[0] or "",
        programs=tuple(programs),
        steps=tuple(steps),
    )


def _lines_shown(program: str, words: list[str]) -> float:
    """Return how many lines of its input a command passes on, or 0 if it may drop any of them."""
    if program in _FILTERS:
        return 0
    if program != "head":
        return float("inf")
    count = "".join(words[1:]).removeprefix("--lines").removeprefix("-n").lstrip("-=") or "10"
    return int(count) if count.isdecimal() else 0


def _operands_read(program: str, step: "Step") -> list[str]:
    """Return the existing files that a command names and does not write, if it may show them."""
    from stilltrue.shell.programs import family_of

    words = [arg.typed if arg.value is None else arg.value for arg in step.words]
    if program in _SHOW_NO_CONTENT or family_of(program) == "writers" or words[:2] == ["git", "add"]:
        return []
    names = _operands(words)
    if program == "grep" and _base_name(words[0]) == "git":
        names = names[1:]
    if program in _PATTERN_FIRST and not {"-e", "-f"}.intersection(words):
        names = names[1:]
    if words[:2] == ["git", "show"]:
        names = [_in_revision(name, step.folder or "") for name in names]
    if "/" in words[0]:
        names.insert(0, words[0])
    written = {file.path for file in step.files if file.writes}
    existing = _existing_files(names, step.folder or "")
    return [path for path in existing if os.path.normpath(path) not in written]


def _in_revision(name: str, folder: str) -> str:
    """Return the file of `REVISION:FILE`, which counts from the top unless it starts with `./` or `../`."""
    _, colon, path = name.rpartition(":")
    return os.path.join(top_of(folder), path) if colon and not path.startswith(("./", "../")) else path


def top_of(folder: str) -> str:
    """Return the top of the work tree that a folder is in, from which git names files."""
    while folder != os.path.dirname(folder) and not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder)
    return folder


def _operands(words: list[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-")]


def _base_name(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def _is_file(path: str) -> bool:
    """Return whether this file exists. A path is relative only where its folder is not known."""
    return os.path.isabs(path) and os.path.isfile(path)


def _run_name(program: str, words: list[str]) -> tuple[str, ...]:
    """Return a program and its subcommand as they name a run, or nothing for an everyday command."""
    operands = [
        word
        for before, word in pairwise(words)
        if not word.startswith("-") and before not in ("-C", "-c", "-e", "-f") and "=" not in word
    ]
    path = words[0]
    if program in _INTERPRETERS and operands:
        path, program, operands = operands[0], _base_name(operands[0]), operands[1:]
    if program == "test" and "/" in path and path not in ("/bin/test", "/usr/bin/test"):
        return (program,)  # This is the project's script, and not the shell's command.
    run = [program]
    if program in _WITH_SUBCOMMANDS:
        run += operands[: 2 if operands[:1] in (["run"], ["compose"]) else 1]
    if program in _EVERYDAY or (program == "git" and _EVERYDAY_GIT.intersection(operands[:1])):
        return ()
    # Only a plain, short word can be a name, and so none of this can be a secret.
    plain = [word for word in run if 0 < len(word) <= 24 and word.translate(_IN_NAMES).isalnum()]
    return tuple(plain) if plain[:1] == [program] else ()


def _existing_files(names: list[str], folder: str) -> Iterator[str]:
    """Yield the files that these names give. A quoted glob counts, since programs such as git expand it."""
    for name in names[: 4 * MAX_FILES]:
        path = os.path.join(folder, name.partition("::")[0])
        if _is_file(path):
            yield path
        elif os.path.isabs(path) and _is_quick_glob(name, folder):
            import glob

            found = glob.glob(name, root_dir=folder)
            if len(found) <= MAX_FILES:
                yield from (os.path.join(folder, each) for each in sorted(found))


def _is_quick_glob(name: str, folder: str) -> bool:
    levels = len([part for part in name.split("/") if any(mark in part for mark in "*?[")])
    is_shallow = "**" not in name and levels <= _MAX_GLOBBED_LEVELS
    return "*" in name and is_shallow and (folder + name).isprintable()


def errors(output: str, failed: bool | None) -> list[str]:
    """Return the lines that report an error, last first, even if not `failed`, as a pipe can hide that."""
    lines = f"{output[:MAX_CHARACTERS]}\n{output[MAX_CHARACTERS:][-MAX_CHARACTERS:]}".split("\n")
    lines = [line.strip()[:300] for line in reversed(lines) if line.strip()]
    reports = [line for line in lines if any(word in line.lower() for word in _ERROR_WORDS)]
    last_lines = lines[:3] if failed else []
    return list(dict.fromkeys([*reports[:4], *last_lines]))
