"""Reads which scripts and targets a line of shell runs. In doubt it names too many, and never too few.

The gate's shell parser refuses what it does not understand, and recipes are only nearly shell.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

_WORD = re.compile(r"""[;&|()\n]|(?:[^\s;&|()"']|"(?:[^"\\]|\\.)*+"|'[^']*+')++""")
_MAX_NESTING = 3
# Each program, with the kind of file that it takes its scripts from.
_RUNNERS = {
    **dict.fromkeys("npm pnpm yarn bun node run-s run-p npm-run-all npm-run-all2".split(), "npm"),
    **dict.fromkeys(("turbo", "lerna", "nx"), "npm"),
    **dict.fromkeys(("make", "gmake"), "make"),
    **{name: name for name in ("just", "composer", "deno", "task", "pdm", "poe", "pipenv")},
}
_RUN_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "turbo", "nx", "make", "gmake", "just", "task")
_FOLDER_OPTIONS = ("-C", "--prefix", "--dir", "--cwd", "--directory", "--working-dir")
_MEMBER_OPTIONS = ("--workspace", "--filter", "-F", "--scope", "--include", "--from")
_EVERY_MEMBER = ("--workspaces", "-ws", "--ws", "-r", "--recursive", "workspaces")
_FILLERS = ("run", "run-script", "task", "foreach", "run-many")
_OTHER_VALUES = ("--loglevel", "--reporter", "--workspace-concurrency", "--concurrency", "--exclude")


class Call(NamedTuple):
    runner: str
    folder: str
    names: tuple[str, ...]
    """The scripts or targets, which may be patterns. With none, make runs its first target."""
    members: tuple[str, ...] = ()
    """The packages of a workspace to run them in, as patterns of names or folders."""
    file: str = ""


class Uses(NamedTuple):
    """This is what one script or target names directly."""

    symbols: list[tuple[str, str]]
    commands: list[str]


def calls(line: str, folder: str) -> Iterator[Call]:
    """Yield the calls in a command that starts in `folder`."""
    for words, there in simple_commands(line, folder):
        for at, word in enumerate(words):
            if word in _RUNNERS:
                yield _call(word, words[at + 1 :], there)
            elif short := re.fullmatch(r"(?:npm|pnpm|yarn|bun):(\S+)", word):  # This is for `concurrently`.
                yield Call("npm", there, (short[1].replace("*", "**"),))


def simple_commands(line: str, folder: str, depth: int = 0) -> Iterator[tuple[list[str], str]]:
    """Yield the words of each simple command, quoted ones included, and the folder that it runs in."""
    for words in _split(line):
        if words[0] in ("cd", "pushd") and len(words) > 1:
            folder = inside(folder, words[1])
        yield words, folder
        for word in words:
            if " " in word and depth < _MAX_NESTING:
                yield from simple_commands(word, folder, depth + 1)


def inside(folder: str, path: str) -> str:
    """Return the path from the root for one that counts from `folder`. The root itself is empty."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def _split(line: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_WORD.findall(line), ";"]:
        if word not in ";&|()\n":
            words.append(re.sub(r""""((?:[^"\\]|\\.)*+)"|'([^']*+)'""", r"\1\2", word))
        elif words:
            yield words
            words = []


def _call(program: str, arguments: list[str], folder: str) -> Call:
    runner = _RUNNERS[program]
    names: list[str] = []
    members: list[str] = []
    file = ""
    rest = iter(arguments)
    for word in rest:
        option, _, value = word.partition("=")
        if word == "--":
            break
        if option in _FOLDER_OPTIONS or (option == "-d" and runner in ("composer", "task")):
            folder = inside(folder, value or next(rest, ""))
        elif runner in ("make", "just") and option in ("-f", "--file", "--makefile", "--justfile"):
            file = value or next(rest, "")
        elif runner == "make" and word.startswith("-C"):
            folder = inside(folder, word[2:])
        elif option in _MEMBER_OPTIONS or (program, option) in (("npm", "-w"), ("yarn", "workspace")):
            members.append(value or next(rest, ""))
        elif program == "pnpm" and word in ("-w", "--workspace-root"):
            members.append("/")
        elif program in ("npm", "pnpm", "yarn", "bun") and word in _EVERY_MEMBER:
            members.append("*")
        elif word in _OTHER_VALUES:
            next(rest, "")
        elif program == "nx" and value:
            names += value.split(",")
        elif not word.startswith("-") and not value and (word not in _FILLERS or runner in ("make", "just")):
            names.append(word.partition(" ")[0])
    if program in ("turbo", "lerna", "nx") and not members:
        members.append("*")
    if len(members) > 1 and "*" in members:
        members.remove("*")
    if (program == "node" and "--run" not in arguments) or (
        program == "deno" and not {"task", "run"}.intersection(arguments)
    ):
        names = []
    if program == "npm" and names[:1] == ["t"]:
        names = ["test"]
    return Call(runner, folder, tuple(names if program in _RUN_MANY else names[:1]), tuple(members), file)
