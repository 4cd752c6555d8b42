"""Our own subcommands, judged by what they run and write."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from stilltrue import config
from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.gate import pins
from stilltrue.gate.model import ALLOW, ASK, DENY, OWN_TOOL, Call, Verdict
from stilltrue.gate.state import callers, scope
from stilltrue.git import Checkout
from stilltrue.shell import Run

if TYPE_CHECKING:
    from stilltrue.gate.decide import Decider
    from stilltrue.gate.hearing import Hearing

RULE = "stilltrue"
_GROUPS = ("gate", "task", "ci", "queue", "state", "cache", "series", "folder", "session")


def _named(**groups: str) -> set[str]:
    """Commands by their full names. `alone` has those that are in no group."""
    return {f"{group} {name}".removeprefix("alone ") for group in groups for name in groups[group].split()}


_FOR_PEOPLE = _named(
    alone="purge restore opt-in opt-out ui init uninstall hook",
    gate="approve refuse accept token proxy",
    task="forget",
    queue="forget",
    state="forget",
    series="remove",
)
_HARMLESS = _named(
    alone="""remember recall about verify list show confirm revise resolve pin unpin forget status audit brief
        rules lint why stats output drift doctor completion help --help -h --version""",
    gate="log requests inventory status test",
    # The shell's reader follows the commands that these run, and the files that they read.
    cache="run get set clear",
    series="add import export list trend chart",
    folder="list",
    session="list status log",
)
_HARMLESS_UNLESS_SHARED = ("queue ", "state ")
_SHARING = _named(alone="sync", ci="setup restore save", folder="restore save")
_RECORDING = ("step", "decide", "ask", "answer", "evidence", "checkpoint", "show", "list", "log")
_SWITCH_TASK = ("start", "resume", "load", "done", "leave", "reopen")
_OUTPUTS = {"plan": "plan.json", "handoff": "context-handoff.json"}


class Found(NamedTuple):
    verdicts: list[Verdict]
    needs_rule: bool = False
    """The contract's shell rules must also allow the command itself."""


def admit(decider: "Decider", words: Sequence[str], agent: str, folder: str) -> None:
    """For our MCP tools. Raises InputError unless the subcommand that does the same is allowed."""
    if decider.is_lifted():
        return
    call = Call("shell", {"command": shlex.join(("stilltrue", *words))}, folder, detail=OWN_TOOL)
    verdict = decider.decide(call, callers.identify(decider.store, agent)).verdict
    if verdict.decision == ASK:
        how = f"call again once one has run 'stilltrue gate approve {verdict.request}'"
        raise InputError(f"the gate needs a person for this: {verdict.reason}; {how}")
    if verdict.decision == DENY:
        raise InputError(f"the gate denies this: {verdict.reason}")


def for_people(args: Sequence[str | None]) -> list[Verdict]:
    name = " ".join(map(str, args[: _name_length(args)]))
    return [Verdict(DENY, "protected", f"'stilltrue {name}' is for a person to run")] * (name in _FOR_PEOPLE)


def _name_length(args: Sequence[str | None]) -> int:
    return 2 if args and args[0] in _GROUPS else 1


def judge(hearing: "Hearing", run: Run, depth: int) -> Found:
    length = _name_length(run.args)
    if None in run.args[:length]:
        return Found(
            [Verdict(DENY, RULE, "this stilltrue command is not known, and some are only for people")]
        )
    name, rest = " ".join(map(str, run.args[:length])), run.args[length:]
    only_explains = name in ("", *_GROUPS) or "--help" in run.args[: length + 1]
    if not only_explains and (name, rest) != ("init", ("--dry-run",)) and (denials := for_people(run.args)):
        return Found(denials)
    is_local = name.startswith(_HARMLESS_UNLESS_SHARED) and not _may_share(run)
    is_trial = name == "gate check" and "--dry-run" in rest[:1] + rest[-1:]
    if name in _HARMLESS or only_explains or is_local or is_trial:
        return Found([Verdict(ALLOW, RULE, f"'stilltrue {name}' itself writes only to its own store")])
    if name.startswith(_HARMLESS_UNLESS_SHARED):
        name, rest = "sync", ()
    words, folder = [word for word in rest if word is not None], run.folder
    if len(words) < len(rest) or not folder or not _is_here(hearing, folder):
        only_records = name.removeprefix("task ") in _RECORDING
        why = f"what 'stilltrue {name}' would do there, or with those arguments, is not known"
        return Found([] if only_records else [Verdict(ASK, RULE, why)], not only_records)
    if name == "gate exec" and "--" in words:
        return _executed(hearing, words[words.index("--") + 1 :], folder, depth)
    found = _effects(hearing, name, words, folder)
    verdicts = [
        v for each in found for v in (hearing.verdicts(each, depth + 1) if isinstance(each, Call) else [each])
    ]
    return Found(verdicts, name == "task publish" or not (name.startswith("task ") or name == "promote"))


def _may_share(run: Run) -> bool:
    """A token that ends in `-shared` takes its command to the remote, as `--shared` does."""
    ours = takewhile(lambda arg: arg.value != "--", run.details)
    return any(arg.value is None or arg.pattern or arg.value.endswith("-shared") for arg in ours)


def _is_here(hearing: "Hearing", folder: str) -> bool:
    with suppress(InputError):
        return Checkout.find(folder) == hearing.checkout
    return False


def _command(words: list[str], folder: str) -> Call:
    return Call("shell", {"command": words[0] if len(words) == 1 else shlex.join(words)}, folder)


def _executed(hearing: "Hearing", words: list[str], folder: str, depth: int) -> Found:
    """It puts its command to the gate itself, so asking or counting here would do either twice."""
    limits = hearing.judge.limits[:]
    denials = [each for each in hearing.verdicts(_command(words, folder), depth + 1) if each.decision == DENY]
    hearing.judge.limits[:] = limits
    return Found(denials)


def _effects(hearing: "Hearing", name: str, words: list[str], folder: str) -> Iterator[Verdict | Call]:
    if name.startswith("task "):
        yield from _task(hearing, name.removeprefix("task "), words, folder)
    elif name == "promote":
        yield Call("write", {"path": ".stilltrue/facts/fact.md"}, hearing.checkout.root)
    elif name == "ci evidence":
        yield from _checks(hearing, [])
    elif name == "ci load" and hearing.enforces_scope and hearing.scope.held[1]:
        yield _scope_change(hearing)
    elif name in ("session resume", "session delete"):
        yield Verdict(ASK, RULE, "ending a pause, or erasing a session's log, needs a person")
    elif name in _SHARING and not pins.shares_as_pinned(hearing.checkout, hearing.pin):
        yield Verdict(ASK, "pinned", f"'share' in {config.REPOSITORY_FILE} is not as it was pinned")


def _task(hearing: "Hearing", name: str, words: list[str], folder: str) -> Iterator[Verdict | Call]:
    yield Verdict(ALLOW, RULE, f"'stilltrue task {name}' is judged by what it runs and writes")
    if name == "check":
        yield from _checks(hearing, words)
    if name in _OUTPUTS:
        yield from (
            Call("write", {"path": path}, folder) for path in _values(words, "--output") or [_OUTPUTS[name]]
        )
    if name == "handoff" and _values(words, "--branch"):
        yield Call("shell", {"command": "git switch -c checkpoint && git add -A && git commit"}, folder)
    if name == "trailer":
        yield from (Call("write", {"path": path}, folder) for path in _operands(words))
    if hearing.enforces_scope and _loosens_scope(hearing, name, words):
        yield _scope_change(hearing)


def _scope_change(hearing: "Hearing") -> Verdict:
    hearing.changes_scope = True
    return Verdict(ASK, "scope", "widening, switching or ending the task needs a person")


def _checks(hearing: "Hearing", words: list[str]) -> Iterator[Verdict | Call]:
    from stilltrue.tasks import checks

    tasks = hearing.tasks()
    record = tasks.find("".join(_values(words, "--task")[-1:])) if _values(words, "--task") else None
    state = record.state if record else hearing.scope.task
    # An earlier command on the same line could change which ones the task needs.
    names = _operands(words) or (
        checks.needed(state) if state and hearing.is_one_command else list(tasks.checks)
    )
    pinned = hearing.pin["checks"]
    for name in names:
        commands = dict.fromkeys(filter(None, (tasks.checks.get(name), pinned.get(name))))
        yield from (Call("shell", {"command": command}, hearing.checkout.root) for command in commands)
        if name in tasks.checks and tasks.checks[name] != pinned.get(name):
            yield Verdict(ASK, "pinned", f"the command of the check '{name}' is not the pinned one")


def _loosens_scope(hearing: "Hearing", name: str, words: list[str]) -> bool:
    held, globs_held = hearing.scope.held
    if not globs_held:
        return False
    named = {*_values(words, "--task"), *(_operands(words) if name != "edit" else ())}
    if name == "edit" and (new := _values(words, "--scope")) and named <= {held}:
        try:
            return not scope.narrows(list(map(globs.clean, new)), globs_held)
        except InputError:
            return True
    if name == "resume":
        return bool(named - {held} or _values(words, "--pr"))
    return name in _SWITCH_TASK and (name != "done" or not named or held in named)


def _values(words: list[str], option: str) -> list[str]:
    joined = [word.partition("=")[2] for word in words if word.startswith(f"{option}=")]
    return joined + [words[at + 1] for at, word in enumerate(words[:-1]) if word == option]


def _operands(words: list[str]) -> list[str]:
    switches = ("--json", "--offline", "--")
    pairs = zip(["", *words], words, strict=False)
    return [
        w
        for before, w in pairs
        if not w.startswith("-") and (not before.startswith("--") or "=" in before or before in switches)
    ]
