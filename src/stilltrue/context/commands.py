"""What a shell command touches and runs. This is a guess that picks memories, and decides nothing else."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from stilltrue.hosts.patches import patched_files

MAX_CHARACTERS = 4000
MAX_FILES = 12


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WRAPPERS = _names(
    "! { command do elif else env exec if nice nohup npx bunx sudo then time timeout uvx xargs"
)
_RUNNERS = _names("uv:run poetry:run pipenv:run pdm:run hatch:run bundle:exec pnpm:exec pnpm:dlx npm:exec")
_SHELLS = _names("bash dash sh zsh")
_INTERPRETERS = _SHELLS | _names("python python3 node ruby perl php")
_SEARCHES = _names("ag ack egrep fgrep grep rg")
_PATTERN_FIRST = _SEARCHES | _names("awk jq sed")
_WRITERS = _names("cp mv rm tee truncate unlink")
_BLIND = _names("[ cd chmod du echo export find ls mkdir printf pwd stat test touch tree wc which")
_EVERYDAY = (
    _PATTERN_FIRST
    | _WRITERS
    | _BLIND
    | _INTERPRETERS
    | _names("} bat cat cut date diff done false fi for head less nl set sleep sort source tail tr true uniq")
)
_EVERYDAY_GIT = _names("add blame branch diff grep log ls-files mv rev-parse rm show status")
_WITH_SUBCOMMANDS = _names(
    "apt apt-get aws az brew bun bundle cargo composer deno docker dotnet gcloud gem gh git go gradle "
    "gradlew helm just kubectl make mix mvn npm pip pnpm poetry rails rake stilltrue swift task terraform "
    "uv yarn"
)
_SEPARATORS = frozenset("();|&\n`")
_IN_NAMES = str.maketrans("", "", "-_.:")
_VIEWERS = _names("cat cd echo head nl sed tail")
_WITH_A_VALUE = _names("--with --from --package --project --python --group --extra -p -u")
_NOT_SOURCE = (".log", ".out", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".lock", ".map", ".min.js")
_HEREDOC = r"(?ms)(?<!<)<<-?[ \t]*+['\"]?(\w++)['\"]?([^\n]*+).*?(?:^[ \t]*+\1$|\Z)"
_MAX_GLOBBED_LEVELS = 2
_TROUBLE = "error|err!|exception|fail|fatal|panic|denied|refused|not found|cannot"


class Command(NamedTuple):
    read: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    """Both are absolute. A written file may be gone."""
    runs: tuple[tuple[str, ...], ...] = ()
    """Each program that is not an everyday one, with its subcommand, such as `npm run build`."""
    target: str = ""
    """What the last of those is run on."""
    hides_status: bool = False
    """Something follows that program, as `| tail` does."""
    searches: bool = False
    only_looks: bool = False
    """It shows or searches files, and can have changed none."""
    only_shows_source: bool = False
    folder: str = ""
    """Where it ends up, after any `cd`."""


def parse(text: str, folder: str) -> Command:
    read: list[str] = []
    written = [os.path.join(folder, path) for path in patched_files(text)]
    runs: list[tuple[str, ...]] = []
    programs: list[str] = []
    outer: list[str] = []
    target, last_run = "", 0
    for words, inputs, outputs, after in _simple_commands(text):
        program, operands = _program(words), [word for word in words[1:] if not word.startswith("-")]
        if run := _run(program, words):
            runs.append(run)
            target, last_run = (
                "".join(w for w in operands[-1:] if w not in run).partition("::")[0],
                len(programs),
            )
        if program == "git" and operands[:1] in (["mv"], ["rm"], ["grep"]):
            program, operands = operands[0], operands[1:]
        programs += filter(None, [program])
        reads, writes = _operand_files(program, words, operands, folder)
        read += (*_files(inputs, folder), *reads)
        written += (*(os.path.join(folder, name) for name in outputs), *writes)
        folder = os.path.join(folder, *operands[:1]) if program == "cd" else folder
        for mark in after:
            if mark == "(":
                outer.append(folder)
            elif mark == ")" and outer:
                folder = outer.pop()
    is_source = all("." in os.path.basename(path) and not path.endswith(_NOT_SOURCE) for path in read)
    return Command(
        tuple(read[:MAX_FILES]),
        tuple(written[:MAX_FILES]),
        tuple(runs),
        target,
        last_run < len(programs) - 1,
        not _SEARCHES.isdisjoint(programs),
        not written and (_VIEWERS | _SEARCHES | {"ls", "wc"}).issuperset(programs),
        bool(read) and is_source and _VIEWERS.issuperset(programs),
        folder,
    )


def _operand_files(
    program: str, words: list[str], operands: list[str], folder: str
) -> tuple[list[str], list[str]]:
    """Those that are read, and those that are written."""
    if program in _PATTERN_FIRST and not {"-e", "-f"}.intersection(words):
        operands = operands[1:]
    if program in _WRITERS:
        return [], [os.path.join(folder, name) for name in (operands[-1:] if program == "cp" else operands)]
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in words):
        return [], list(_files(operands, folder))
    if program in _BLIND or words[:2] == ["git", "add"]:
        return [], []
    if words[:2] == ["git", "show"]:
        operands = [name.rpartition(":")[2] for name in operands]
    return list(_files([*(word for word in words[:1] if "/" in word), *operands], folder)), []


def files_found(output: str, folder: str, most: int = 3) -> list[str]:
    """The files that a search's output shows, unless they are too many to have been looked at."""
    lines = output[: 10 * MAX_CHARACTERS].split("\n")
    names = {line.removeprefix("File: ").partition(":")[0] for line in lines}
    found = [path for name in sorted(names)[:200] if os.path.isfile(path := os.path.join(folder, name))]
    return found if len(found) <= most else []


def _simple_commands(text: str, depth: int = 0) -> Iterator[tuple[list[str], list[str], list[str], str]]:
    """The words of each command without its wrappers, the files of its redirects, and what ends it."""
    words: list[str] = []
    inputs: list[str] = []
    outputs: list[str] = []
    target: list[str] = words
    for token in (*_tokens(text), ";"):
        if token and _SEPARATORS.issuperset(token):
            bare = _unwrapped(words)
            if _program(bare) in _SHELLS and len(bare) > 2 and re.fullmatch(r"-\w*c", bare[1]) and depth < 2:
                yield from _simple_commands(bare[2], depth + 1)
            yield bare, inputs, outputs, token
            words, inputs, outputs = [], [], []
            target = words
        elif token and not token.strip("<>&|"):
            if words and words[-1].isdigit():
                words.pop()
            target = inputs if token == "<" else outputs if token[-1] in ">|" else []
        else:
            target.append(token)
            target = words


def _tokens(text: str) -> Iterator[str]:
    if "<<" in text and "\n" in text:
        text = re.sub(_HEREDOC, r"\2", text)
    if "#" in text:
        text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    lexer = shlex.shlex(
        text[:MAX_CHARACTERS].replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n`"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        yield from lexer
    except ValueError:
        return


def _unwrapped(words: list[str]) -> list[str]:
    at, wrapped = 0, False
    while at < len(words):
        word = words[at]
        if word.startswith("#"):
            return []
        if ":".join(words[at : at + 2]) in _RUNNERS or (wrapped and word in _WITH_A_VALUE):
            at += 1
        elif _program(words[at:]).startswith("python") and words[at + 1 : at + 2] == ["-m"]:
            return words[at + 2 :]
        elif not (word in _WRAPPERS or "=" in word or (wrapped and word[:1] in "-0123456789")):
            break
        at, wrapped = at + 1, True
    return words[at:]


def _program(words: list[str]) -> str:
    return words[0].rpartition("/")[2] if words else ""


def _run(program: str, words: list[str]) -> tuple[str, ...]:
    operands = [
        word
        for before, word in pairwise(words)
        if not word.startswith("-") and before not in ("-C", "-c", "-e", "-f") and "=" not in word
    ]
    if program in _INTERPRETERS and operands:
        program, operands = _program(operands), operands[1:]
    run = [program]
    if program in _WITH_SUBCOMMANDS:
        run += operands[: 2 if operands[:1] in (["run"], ["compose"]) else 1]
    if program in _EVERYDAY or (program == "git" and _EVERYDAY_GIT.intersection(operands[:1])):
        return ()
    # Only a plain, short word can be a name, and so none of this can be a secret.
    plain = [word for word in run if 0 < len(word) <= 24 and word.translate(_IN_NAMES).isalnum()]
    return tuple(plain) if plain[:1] == [program] else ()


def _files(names: list[str], folder: str) -> Iterator[str]:
    for name in names[: 4 * MAX_FILES]:
        before, _, rest = name.partition("{")
        choices, closed, after = rest.partition("}")
        if closed and "," in choices and "{" not in choices + after:
            yield from _files([before + choice + after for choice in choices.split(",")], folder)
        path = os.path.join(folder, name.partition("::")[0].removeprefix("$PWD/"))
        if os.path.isfile(path):
            yield path
        elif _is_quick_glob(name, folder):
            import glob

            found = glob.glob(name, root_dir=folder)
            yield from (os.path.join(folder, each) for each in sorted(found) if len(found) <= MAX_FILES)


def _is_quick_glob(name: str, folder: str) -> bool:
    levels = sum(any(mark in part for mark in "*?[") for part in name.split("/"))
    return (
        "*" in name and "**" not in name and levels <= _MAX_GLOBBED_LEVELS and (folder + name).isprintable()
    )


def errors(output: str, failed: bool | None) -> list[str]:
    """The lines that report an error, last first. A pipe can hide a failure, so none is needed."""
    lines = f"{output[:MAX_CHARACTERS]}\n{output[MAX_CHARACTERS:][-MAX_CHARACTERS:]}".split("\n")
    lines = [line.strip()[:300] for line in reversed(lines) if line.strip()]
    reports = [line for line in lines if any(word in line.lower() for word in _TROUBLE.split("|"))]
    return list(dict.fromkeys([*reports[:4], *lines[: 3 * bool(failed)]]))
