"""Finds the files of the repository that a command runs, as in `./build.sh` or `node scripts/build.js`."""

import posixpath
import re
from collections.abc import Container, Iterator
from itertools import pairwise

from stilltrue.citations.files import Files
from stilltrue.citations.scripts.commands import inside, simple_commands

_NODE = frozenset("node tsx ts-node ts-node-dev esno jiti vite-node babel-node nodemon zx".split())
_INTERPRETER = re.compile(r"python[\d.]*|py|(?:ba|z|da)?sh|ruby|perl|php|pwsh|powershell|Rscript|bun|deno")
_WRAPPERS = frozenset(
    "! { . source if elif then else do while until env cross-env dotenv exec command time nohup sudo "
    "run uv poetry pdm pipenv hatch bundle go npx pnpm yarn".split()
)
_SUBCOMMANDS = ("run", "watch")
_OPTIONS_WITH_VALUE = frozenset(
    "-r --require --import --loader --experimental-loader -W -X -o -euo -eo --with --python --group".split()
)
_NODE_ENDINGS = ("", ".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
# A variable at the start of a path nearly always holds the root, or the folder of the script itself.
_UNKNOWN_START = re.compile(r"^(?:\$\w+|\$\{[^{}]*\}|\$\([^()]*\)|\{\{[^{}]*\}\})?/")


def run_by(command: str, folder: str, files: Files) -> Iterator[tuple[str, str]]:
    """Yield each file that a command runs, with the folder that it runs in. Ignored files do not count."""
    for words, there in simple_commands(command, folder):
        for word in _programs(words):
            path = inside(there, _UNKNOWN_START.sub("", word))
            if files.tree.blob(path) and not files.tree.ignored(path):
                yield path, there


def commands_in(path: str, folder: str, files: Files) -> list[tuple[str, str]]:
    """Return the commands of a shell script that is run in a folder, each with a folder it may start in."""
    document = files.document(path)
    if not document or document.format.family != "shell":
        return []
    text = re.sub(r"(?m)(?:^|[ \t])#.*", "", document.text or "").replace("\\\n", " ")
    # A `cd` may or may not last beyond its line, and many scripts first go to their own folder.
    starts = dict.fromkeys((folder, posixpath.dirname(path)))
    return [(command, start) for start in starts for command in (text, *text.split("\n"))]


def _programs(words: list[str]) -> Iterator[str]:
    """Yield the paths that a simple command may run. What it only passes on as an argument is left out."""
    first = next(_operands(words, _WRAPPERS), "")
    if re.search(r"[./]", first):
        yield first
    for at, word in enumerate(words):
        program, arguments = posixpath.basename(word), words[at + 1 :]
        if program.startswith("py") and "-m" in arguments[:2] and _INTERPRETER.fullmatch(program):
            module = next(_operands(arguments, ()), "").replace(".", "/")
            yield from (f"{top}{module}{end}" for top in ("", "src/") for end in (".py", "/__main__.py"))
        elif program in _NODE:
            preloaded = (value for key, value in pairwise(arguments) if key in _OPTIONS_WITH_VALUE)
            for each in (*preloaded, next(_operands(arguments, _SUBCOMMANDS), "")):
                yield from (each + ending for ending in _NODE_ENDINGS if each)
        elif _INTERPRETER.fullmatch(program):
            yield next(_operands(arguments, _SUBCOMMANDS), "")


def _operands(words: list[str], passed_over: Container[str]) -> Iterator[str]:
    """Yield the words that are no options, values of options or assignments."""
    for before, word in pairwise(["", *words]):
        is_option = word.startswith("-") or before in _OPTIONS_WITH_VALUE
        if not is_option and "=" not in word and word not in passed_over:
            yield word
