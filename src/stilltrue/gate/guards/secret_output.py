"""Follows a secret through a command line, to tell whether it is printed or only handed to a program."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from stilltrue.base.records import NamedTuple
from stilltrue.gate.guards import secret_sources
from stilltrue.gate.guards.model import Command, Objection
from stilltrue.gate.reads import env_files
from stilltrue.gate.rules import shorten
from stilltrue.gate.secret_names import is_plain_variable, is_secret_variable
from stilltrue.shell.options import short_letters
from stilltrue.shell.parser import EXPANSIONS, MAX_DEPTH, Node, Parser, Word, assigned_name
from stilltrue.shell.programs import program_name

_PRINTERS = ("echo", "printf", "print")
_FILTERS = """cat tee head tail less more sort uniq grep egrep fgrep rg sed awk cut tr rev fold column paste
    nl jq yq base64 xxd od hexdump strings xargs diff comm""".split()
_COUNTERS = ("wc", "md5sum", "sha1sum", "sha256sum", "shasum", "cksum")
_SEARCHES = ("grep", "egrep", "fgrep", "rg")
_SETTERS = ("", "export", "local", "declare", "readonly", "typeset")
_PLAIN_NAMES = """PATH HOME SHELL TERM COLOR LANG LC_ TZ TMP EDITOR PAGER DISPLAY XDG_ GIT_ SSH_ TMUX
    PYTHON VIRTUAL_ENV CONDA NODE_ENV NODE_OPTIONS NVM_ GOPATH GOROOT GOFLAGS GOOS GOARCH CGO_ RUST
    CARGO_HOME JAVA_ LD_ DYLD_ DEBUG PROXY HTTP_PROXY HTTPS_PROXY NO_PROXY""".split()
"""A search of the environment for what begins like one of these finds no secret."""
_TEST_IT = 'test it with `[ -n "$NAME" ]`, or hand it to the program that needs it'
_SAFER = {
    secret_sources.ENVIRONMENT: "pipe it to `cut -d= -f1` for the names, or ask for one plain variable",
    secret_sources.CREDENTIAL: "hand it straight to the program that needs it, as in `TOKEN=$(…) program`",
}


class _Stage(NamedTuple):
    """This is a command that is given another's output."""

    node: Node
    as_argument: bool = False


def objections(command: Command) -> Iterator[Objection]:
    runs = command.effects.runs
    line = _Line(command)
    for node, stages in _commands(Node("script", text=command.text), (), 0):
        yield from line.judge(node, stages)
    # These come from a script that the line does not spell out, so where their output goes is not known.
    for text in dict.fromkeys(run.text for run in runs if run.text not in line.judged):
        yield from line.judge(Node("simple", text=text), ())


class _Line:
    def __init__(self, command: Command) -> None:
        self._command = command
        self.judged: set[str] = set()
        self._holders: set[str] = set()  # the variables that the line has put a secret in
        self._traces = 0  # It is a count, so that the end of a traced inner shell leaves the outer traced.
        self._programs: dict[str, list[str]] = {}
        for run in command.effects.runs:
            self._programs.setdefault(run.text, []).append(run.program)
        self._loaded = {
            file.reader.text: file.path
            for file in command.effects.files
            if file.path and file.reader and file.reader.program in ("source", ".")
        }

    def judge(self, node: Node, stages: Sequence[_Stage]) -> Iterator[Objection]:
        """Judge the line's next simple command."""
        self.judged.add(node.text)
        words, programs = _literals(node), self._programs.get(node.text, [])
        if words[:1] == ["set"]:
            for sign in re.findall(r" ([-+])[a-zA-Z]*(?:x|o xtrace)", " ".join(words)):
                self._traces = self._traces + 1 if sign == "-" else max(self._traces - 1, 0)
        if (path := self._loaded.get(node.text)) and self._command.is_unreadable(path):
            self._holders |= {name for name in env_files.names_in(path) if not is_plain_variable(name)}
            if self._traces:
                yield _objection(node, "what it loads, as tracing is on")
        yield from self._judge_variables(node, stages, programs)
        if not programs:
            return
        for run in self._command.effects.runs:
            what = secret_sources.printed_by(run) if run.text == node.text else ""
            if what and self._comes_out(node, stages, is_listing=what == secret_sources.ENVIRONMENT):
                yield _objection(node, what)

    def _judge_variables(
        self, node: Node, stages: Sequence[_Stage], programs: list[str]
    ) -> Iterator[Objection]:
        program = _program(node)
        fed = [word for _, operator, word in node.redirects if operator.startswith("<<")]
        if program in _SETTERS:
            self._holders |= {
                assigned_name(each) for each in (*node.assignments, *node.words) if self._secret(each)
            }
        if self._traces:
            shown, stages = [*node.assignments, *node.words], ()
        elif program in _PRINTERS or not set(programs).isdisjoint(_PRINTERS):
            shown = node.words
        else:
            shown = fed if program in _FILTERS and not _hides_values(node, is_listing=False) else []
        name = next(filter(None, map(self._secret, shown)), "")
        is_excepted = program and not programs and not self._is_inner(node)
        if name and not is_excepted and self._comes_out(node, stages, is_listing=False):
            yield _objection(node, f"the value of ${name}")

    def _is_inner(self, node: Node) -> bool:
        """Return whether a command stands in a script that is given to another, as after `docker exec`."""
        return any(node.text in (word or "") for run in self._command.effects.runs for word in run.args)

    def _secret(self, word: Word) -> str:
        """Return a secret variable whose value is part of a word, or an empty string."""
        for kind, text in word.parts:
            if kind in EXPANSIONS and not text.startswith(("$(", "`", "<(")):
                # `${NAME:+set}` and `${#NAME}` tell nothing of the value.
                for name in re.findall(r"\$\{?([A-Za-z_]\w*+)(?!:?\+)", text):
                    if name in self._holders or is_secret_variable(name):
                        return str(name)
        return ""

    def _comes_out(self, node: Node, stages: Sequence[_Stage], *, is_listing: bool) -> bool:
        """Return whether what a command prints reaches the agent or a file."""
        for stage, as_argument in stages:
            if (target := _output_file(node)) is not None:
                return target != "/dev/null"
            node, program = stage, _program(stage)
            if as_argument and (program in _SETTERS or program == "read"):
                holders = (each for each in (*stage.assignments, *stage.words) if each.inner)
                self._holders |= set(map(assigned_name, holders))
                return False
            if program == "tee" or (program == "xargs" and not set(_literals(stage)).isdisjoint(_PRINTERS)):
                return True
            if not as_argument and _hides_values(stage, is_listing=is_listing):
                return False
            if program not in (*_PRINTERS, *_FILTERS):
                # A program may be handed the secret that it needs, but hardly all that there are.
                return is_listing and program not in ("eval", "source", ".")
        return _output_file(node) != "/dev/null"


def _objection(node: Node, what: str) -> Objection:
    return Objection(
        "secrets", f"{shorten(node.text)} would print or save {what}", _SAFER.get(what, _TEST_IT)
    )


def _commands(
    node: Node, stages: tuple[_Stage, ...], depth: int
) -> Iterator[tuple[Node, tuple[_Stage, ...]]]:
    """Yield each simple command in the order that they run, with those that its output passes through."""
    if node.kind == "script":
        if depth < MAX_DEPTH:
            yield from _commands(Parser(node.text).script(), stages, depth + 1)
        return
    for word in (*node.assignments, *node.words, *(word for _, _, word in node.redirects)):
        for inner in word.inner:
            yield from _commands(inner, (_Stage(node, as_argument=True), *stages), depth)
    if node.kind == "simple":
        yield node, stages
        words = _literals(node)
        for option, script in pairwise(words):
            if re.fullmatch("-[a-z]*c", option) and any(word.endswith("sh") for word in words):
                is_traced = "x" in short_letters(words[: words.index(script)])
                text = f"set -x\n{script}\nset +x" if is_traced else script
                yield from _commands(Node("script", text=text), stages, depth)
    for at, child in enumerate(node.children):
        later = node.children[at + 1 :] if node.kind == "pipeline" else []
        yield from _commands(child, (*map(_Stage, later), *stages), depth)


def _literals(node: Node) -> list[str]:
    return [word.literal or "" for word in node.words]


def _program(node: Node) -> str:
    """Return a simple command's program. A loop or a group may print what it is given, as `cat` does."""
    if node.kind != "simple":
        return "test" if node.kind == "branches" else "cat"
    return program_name(node.words[0].literal or "?") if node.words else ""


def _output_file(node: Node) -> str | None:
    """Return where a command's output is redirected to, if it is."""
    targets = (
        word.literal or ""
        for descriptor, operator, word in node.redirects
        if ">" in operator and descriptor in ("", "1")
    )
    return next(targets, None)


def _hides_values(node: Node, *, is_listing: bool) -> bool:
    """Return whether a filter only counts what it is fed, or leaves no secret of `NAME=value` lines."""
    program, words = _program(node), _literals(node)[1:]
    letters = short_letters(words)
    operands, joined = [word for word in words if not word.startswith("-")], "".join(words)
    if program in _COUNTERS:
        return True
    if program in _SEARCHES and ({"c", "q"} & set(letters) or {"--count", "--quiet"} & set(words)):
        return True
    if program == "jq" and operands and re.search(r"(^|\| *)(keys|length)$", operands[0]):
        return True
    if not is_listing:
        return False
    if env_files.keeps_only_names(program, words):
        return True
    if program not in _SEARCHES or not operands or set(letters) - set("iEFPewon") or "--" in joined:
        return False
    return all(_is_plain(name) for each in operands for name in _alternatives(each))


def _alternatives(pattern: str) -> list[str]:
    pattern = pattern.replace("\\|", "|")
    if group := re.fullmatch(r"([\w^]*)\(([^()]*)\)([\w=]*)", pattern):
        return [group[1] + each + group[3] for each in group[2].split("|")]
    return pattern.split("|")


def _is_plain(pattern: str) -> bool:
    """Return whether a search of the environment finds only variables whose names are not secret."""
    name = pattern.removeprefix("^").removesuffix("=").upper()
    if not name.isidentifier() or is_secret_variable(name):
        return False
    if any(name in each.upper() and is_secret_variable(each) for each in os.environ):
        return False
    return pattern.endswith("=") or is_plain_variable(name) or name.startswith(tuple(_PLAIN_NAMES))
