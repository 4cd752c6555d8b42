"""Finds the scripts, targets and tasks that an instruction file runs and the project does not have."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from stilltrue.citations.scripts.commands import calls, simple_commands
from stilltrue.instructions.files import chain, parent
from stilltrue.instructions.lint import claims, shell
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.runners import RUNNERS, body, table
from stilltrue.instructions.lint.shell import Command

_BUILT_IN = frozenset(
    "add audit ci clean create dedupe deploy dlx exec help i info init install link list outdated pack prune "
    "publish rebuild remove setup update upgrade version why x".split()
)
_LISTED = ("npm", "pnpm", "yarn", "bun", "turbo", "make", "gmake", "just", "task", "composer", "deno", "poe")
# For each program, the options whose value names something that a file lists.
_OPTIONS = {
    "cargo": {"-p": "crate", "--package": "crate", "--bin": "crate", "--features": "feature"},
    "tox": {"-e": "tox"},
    "nox": {"-s": "nox", "--session": "nox"},
    "uv": {"--extra": "extra", "--group": "extra"},
    "poetry": {"--extras": "extra", "-E": "extra", "--with": "extra"},
    "pnpm": {"--filter": "member", "-F": "member"},
    "yarn": {"workspace": "member"},
    "npm": {"--workspace": "member", "-w": "member"},
}
_PHRASES = {
    "mise": re.compile(r"^mise (?:run |r )?([\w:-]+)"),
    "pdm": re.compile(r"^pdm run ([\w:-]+)"),
    "entry": re.compile(r"^(?:uv|poetry|pdm) run ([\w-]+)"),
    "poe": re.compile(r" poe ([\w:-]+)"),
    "extra": re.compile(r"\bpip install .*\.\[([\w,-]+)\]"),
    "compose": re.compile(r"^docker[ -]compose (?:up|logs|exec|run|restart|build) (?:-\S+ )*(\w[\w-]*)"),
}
_TOOL = re.compile(r"(?:--)?[a-z][\w-]{2,}")
_LAUNCHERS = ("npx", "uv", "uvx", "run", "poetry", "python", "-m", "exec", "cross-env")
_ORDINARY = frozenset("build check clean echo find for install lint open set start test the watch".split())
_NAME = re.compile(r"[\w@][\w:/.-]*(?<![:.-])")


class _Use(NamedTuple):
    runner: str
    name: str
    folder: str
    members: tuple[str, ...] = ()
    is_certain: bool = False
    """Whether the name can be nothing but a script, unlike that in `pnpm vitest`."""


def missing(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    offers = _Offers(present, history)
    for command in shell.commands(lines):
        for use in _uses(command):
            if _NAME.fullmatch(use.name) and (message := offers.fault(command, use)):
                yield command.line.finding(message, "command")


def _uses(command: Command) -> Iterator[_Use]:
    program, *arguments = command.words
    text = " ".join(command.words)
    is_bun_itself = program == "bun" and arguments[:1] in (["test"], ["build"])
    if program in _LISTED and not is_bun_itself and not {"exec", "dlx", "-f", "--file"} & {*arguments}:
        call = next(calls(text, command.folder))
        is_certain = call.runner != "npm" or (
            program in ("npm", "pnpm") and f"run {''.join(call.names)}" in text
        )
        is_certain |= call.runner == "npm" and ":" in "".join(call.names)
        for name in call.names if call.runner == "make" else call.names[:1]:
            if call.runner in ("make", "just", "task") or "run" in arguments or name not in _BUILT_IN:
                yield _Use(call.runner, name, call.folder, call.members, is_certain)
    for option, value in pairwise(text.replace("=", " ").split()):
        if runner := _OPTIONS.get(program, {}).get(option):
            yield from (_Use(runner, name, command.folder) for name in re.split(",", value))
    for runner, phrase in _PHRASES.items():
        if found := phrase.search(text):
            yield from (_Use(runner, name, command.folder) for name in found[1].split(","))


class _Offers:
    """Knows what each runner's files offer now, and what they once did."""

    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history = present, history
        self._now, self._once = cache(self._read_now), cache(self._read_once)

    def fault(self, command: Command, use: _Use) -> str:
        noun, now = RUNNERS[use.runner].noun, self._now(use.runner)
        meant = self._meant(use)
        if holders := [path for path in meant if use.name in now[path]]:
            return self._rewritten(command, use, holders[0]) if len(holders) == 1 else ""
        commit = self._history.written_at(command.line.page.path, command.line.number)
        if others := [path for path in now if use.name in now[path]]:
            left = [path for path in meant if self._had(commit, path, use)]
            is_sure = not command.may_be_elsewhere and not any(self._had(commit, p, use) for p in others)
            is_sure = is_sure and use.is_certain and self._is_closed(use, meant)
            if left and is_sure and claims.outdated(command.sighting, held_then=True):
                return f"the {noun} {use.name} is no longer in {left[0]}; it is in {others[0]}"
            return ""
        if self._is_something_else(use):
            return ""
        near = get_close_matches(use.name, sorted({name for path in meant for name in now[path]}), 1, 0.75)
        hint = f"; is it now {near[0]}?" if near else ""
        if homes := [path for path, names in self._once(use.runner).items() if use.name in names]:
            held_then = any(self._had(commit, path, use) for path in homes)
            if claims.outdated(command.sighting, held_then=held_then):
                return f"the {noun} {use.name} is no longer in {min(homes, key=len)}{hint}"
        elif use.is_certain and self._is_closed(use, meant) and _is_claimed(command, use):
            return f"there is no {noun} {use.name} in {meant[0]}{hint}"
        return ""

    def _rewritten(self, command: Command, use: _Use, path: str) -> str:
        """Look for a program or option that the text says a script runs, which it did and does not now."""
        line, text = command.line, self._present.code.text(path)
        said = set(_TOOL.findall(shell.description(line).lower())) - set(
            _TOOL.findall(" ".join(command.words))
        )
        now = body(path, text, use.name)
        if (
            not now
            or command.may_be_elsewhere
            or not (said := {each for each in said if each not in now.lower()})
        ):
            return ""
        then = body(
            path, self._history.code_at(self._history.written_at(line.page.path, line.number), path), use.name
        )
        runs = {word for words, _ in simple_commands(then, "") for word in _telling(words)}
        # What another script or file now does for it cannot be seen here.
        hands_on = re.search(
            r"\$[({]|\.(?:sh|[mc]?[jt]s|py)\b|\b(?:turbo|nx|lerna|--filter|-r|make|just|npm|pnpm|yarn|bun)\b",
            now,
        )
        for word in sorted(said & runs - _ORDINARY):
            is_dropped = not hands_on or not self._present.code.has(word)
            if is_dropped and claims.outdated(command.sighting, held_then=True):
                return f"the {RUNNERS[use.runner].noun} {use.name} in {path} no longer uses {word}"
        return ""

    def _meant(self, use: _Use) -> list[str]:
        """Return the files that the runner would read."""
        now = self._now(use.runner)
        if use.members:
            names = {*use.members, *(name.removeprefix("./") for name in use.members)}
            named = self._now("member")
            return [p for p in now if "*" in names or parent(p) in names or names & named.get(p, set())]
        nearest = ([path for path in now if parent(path) == folder] for folder in reversed(chain(use.folder)))
        return next(filter(None, nearest), [])

    def _is_something_else(self, use: _Use) -> bool:
        """Return whether a file or a dependency of that name does what the script did."""
        name = use.name.rpartition(":")[2] if use.runner in ("mise", "task") else use.name
        if use.runner in ("crate", "mise", "entry", "member") and name.lower() in self._present.names:
            return True
        if use.runner == "make":
            return bool(self._present.ending_in(name)) and name not in self._present.folders
        may_be_program = use.runner in ("npm", "entry", "pdm", "crate", "member") and not use.is_certain
        files = [*self._now(use.runner), *(self._now("npm") if use.runner == "member" else ())]
        listed = re.compile(rf"""(?m)(?:^|["/]){re.escape(name)}(?:"\s*:|\s*[=><~\[]|",?$)""")
        return may_be_program and any(listed.search(self._present.code.text(path)) for path in files)

    def _is_closed(self, use: _Use, meant: list[str]) -> bool:
        is_known = use.folder in self._present.folders and all(self._now(use.runner)[path] for path in meant)
        texts = map(self._present.code.text, meant)
        return bool(meant) and is_known and not any(re.search(RUNNERS[use.runner].is_open, t) for t in texts)

    def _had(self, commit: str, path: str, use: _Use) -> bool:
        return use.name in RUNNERS[use.runner].read(path, self._history.code_at(commit, path))

    def _read_now(self, runner: str) -> dict[str, set[str]]:
        paths = _files_of(runner, self._present.files)
        return {path: RUNNERS[runner].read(path, self._present.code.text(path)) for path in paths}

    def _read_once(self, runner: str) -> dict[str, set[str]]:
        read, text = RUNNERS[runner].read, self._present.code.text
        paths = sorted(_files_of(runner, self._present.files | self._history.gone.files), key=len)[:40]
        # A file that cannot be read now, as in a merge conflict, has lost nothing that we know of.
        sound = (p for p in paths if not p.endswith((".json", ".toml")) or not text(p) or table(p, text(p)))
        return {
            path: {name for old in self._history.versions(path) for name in read(path, old)} for path in sound
        }


def _telling(words: list[str]) -> list[str]:
    """Return the program that a command runs, and its long options."""
    plain = [word.lstrip("@-") for word in words if "=" not in word and word not in _LAUNCHERS]
    return [*plain[:1], *(word.partition("=")[0] for word in words if word.startswith("--"))]


def _files_of(runner: str, paths: set[str]) -> list[str]:
    pattern = re.compile(RUNNERS[runner].files)
    return sorted(path for path in paths if pattern.fullmatch(path.rpartition("/")[2]))


def _is_claimed(command: Command, use: _Use) -> bool:
    """Return whether a command that never worked is given as one of this project's."""
    page = command.line.page
    is_sentence = use.runner != "npm" and len(command.words) > 3 and "=" not in "".join(command.words)
    is_vague = claims.is_placeholder(use.name) or use.name in ("target", "script", "command", "task")
    return not (page.is_skill or is_sentence or is_vague) and claims.is_about_here(command.sighting)
