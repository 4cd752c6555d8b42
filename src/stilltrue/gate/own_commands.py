"""Says what one of stilltrue's own commands would run and write, going by the table of commands."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple

from stilltrue import commands, config
from stilltrue.base import globs
from stilltrue.commands import Command
from stilltrue.errors import InputError
from stilltrue.gate import protected
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import ALLOW, ASK, DENY, SCOPE_CHANGE, Call, Facts, Verdict, with_slashes
from stilltrue.gate.state.scope import narrows
from stilltrue.git import Checkout, places
from stilltrue.shell import Run

RULE = "stilltrue"
_ONLY_EXPLAIN = ("", "help", "--help", "-h", "--version", *commands.GROUPS)
_OPTIONS_WITHOUT_VALUES = ("--json", "--offline", "--")


class CommandEffects(NamedTuple):
    steps: list[Verdict | Call]
    """The verdicts on the command itself, and the calls that it would make, in order."""
    needs_rule: bool = False
    """The contract's shell rules must also allow the command."""
    gated_call: Call | None = None
    """The call that `gate exec` would put to the gate and then run."""


def effects(run: Run, facts: Facts, contract: Contract, is_one_command: bool) -> CommandEffects:
    """Return what a run of stilltrue would do. `is_one_command` is false if another is on the same line."""
    length = _name_length(run.args)
    if None in run.args[:length]:
        why = "this stilltrue command is not known, and some are only for people"
        return CommandEffects([Verdict(DENY, RULE, why)])
    command, rest = _command(run.args), run.args[length:]
    only_explains = command.name in _ONLY_EXPLAIN or "--help" in run.args[: length + 1]
    is_trial_init = command.name == "init" and rest == ("--dry-run",)
    if not only_explains and not is_trial_init and (denial := deny_if_for_people(run.args)):
        return CommandEffects([denial])
    if not only_explains and _may_spend(command, run):
        why = f"'stilltrue {command.name} {command.paid_option}' calls a model on the user's account"
        return CommandEffects([Verdict(ASK, RULE, why)], needs_rule=True)
    if only_explains or _is_harmless(command, rest, run):
        why = f"'stilltrue {command.name}' itself writes only to its own store"
        return CommandEffects([Verdict(ALLOW, RULE, why)])
    if command.gate_class == commands.HARMLESS_UNLESS_SHARED:
        command, rest = commands.COMMANDS["sync"], ()
    words, folder = [word for word in rest if word is not None], run.folder
    if None in rest or not folder or not _is_in(facts.checkout, folder):
        if command.only_records:
            return CommandEffects([])
        why = f"what 'stilltrue {command.name}' would do there, or with those arguments, is not known"
        return CommandEffects([Verdict(ASK, RULE, why)], needs_rule=True)
    if command.name == "gate exec" and "--" in words:
        inner = words[words.index("--") + 1 :]
        line = inner[0] if len(inner) == 1 else shlex.join(inner)
        return CommandEffects([], gated_call=_shell(line, folder))
    steps = list(_steps(command, words, folder, facts, is_one_command))
    if contract.enforces_scope and facts.scope and _loosens_scope(command, words, facts):
        steps.append(SCOPE_CHANGE)
    return CommandEffects(steps, needs_rule=command.gate_class != commands.BY_EFFECTS)


def deny_if_for_people(args: Sequence[str | None]) -> Verdict | None:
    """Return a denial if the words that follow `stilltrue` name a command that only a person may run."""
    command = _command(args)
    if command.persons_option and command.persons_option in args:
        why = f"'stilltrue {command.name} {command.persons_option}' is for a person to run"
        return Verdict(DENY, protected.RULE, why)
    if command.gate_class != commands.FOR_PEOPLE:
        return None
    return Verdict(DENY, protected.RULE, f"'stilltrue {command.name}' is for a person to run")


def _name_length(args: Sequence[str | None]) -> int:
    return 2 if args and args[0] in commands.GROUPS else 1


def _command(args: Sequence[str | None]) -> Command:
    """Find a command's row. One that is not in the table is treated as its group is, or as the program."""
    name = " ".join(map(str, args[: _name_length(args)]))
    if name in commands.COMMANDS:
        return commands.COMMANDS[name]
    group = name.partition(" ")[0]
    parent = commands.COMMANDS[group] if group in commands.GROUPS else commands.PROGRAM
    return parent._replace(name=name)


def _is_harmless(command: Command, rest: tuple[str | None, ...], run: Run) -> bool:
    if command.name == "gate check":
        return "--dry-run" in rest[:1] + rest[-1:]
    if command.gate_class == commands.HARMLESS_UNLESS_SHARED:
        return not _may_share(run)
    return command.gate_class == commands.HARMLESS


def _may_spend(command: Command, run: Run) -> bool:
    option = command.paid_option
    return bool(option) and any(
        arg.value is None or arg.pattern or arg.value.partition("=")[0] == option for arg in run.details
    )


def _may_share(run: Run) -> bool:
    """A token that ends in `-shared` takes its command to the remote, as `--shared` does."""
    ours = takewhile(lambda arg: arg.value != "--", run.details)
    return any(arg.value is None or arg.pattern or arg.value.endswith("-shared") for arg in ours)


def _is_in(checkout: Checkout, folder: str) -> bool:
    with suppress(InputError):
        return with_slashes(places.project(folder)) == checkout
    return False


def _steps(
    command: Command, words: list[str], folder: str, facts: Facts, is_one_command: bool
) -> Iterator[Verdict | Call]:
    if command.name.startswith("task "):
        yield Verdict(ALLOW, RULE, f"'stilltrue {command.name}' is judged by what it runs and writes")
    if command.needs_approval:
        yield Verdict(ASK, RULE, "ending a pause, or erasing a session's log, needs a person")
    if command.uses_remote and not facts.shares_as_pinned():
        yield Verdict(ASK, "pinned", f"'share' in {config.REPOSITORY_FILE} is not as it was pinned")
    if command.default_output:
        for path in _values(words, "--output") or [command.default_output]:
            yield Call("write", {"path": path}, folder)
    if command.name == "task check":
        yield from _checks(words, facts, is_one_command)
    elif command.name == "ci evidence":
        yield from _checks([], facts, is_one_command)
    elif command.name == "task handoff" and _values(words, "--branch"):
        yield _shell("git switch -c checkpoint && git add -A && git commit", folder)
    elif command.name == "task trailer":
        for path in _operands(words):
            yield Call("write", {"path": path}, folder)
    elif command.name == "promote":
        yield Call("write", {"path": ".stilltrue/facts/fact.md"}, facts.checkout.root)


def _checks(words: list[str], facts: Facts, is_one_command: bool) -> Iterator[Verdict | Call]:
    """Yield the command of each check that would run, both as it is configured and as it was pinned."""
    tasks = _values(words, "--task")
    configured, needed = facts.checks(tasks[-1] if tasks else None)
    # An earlier command on the same line could change which ones the task needs.
    if needed is None or not is_one_command:
        needed = list(configured)
    pinned = facts.pin["checks"]
    for name in _operands(words) or needed:
        for line in dict.fromkeys(filter(None, (configured.get(name), pinned.get(name)))):
            yield _shell(line, facts.checkout.root)
        if name in configured and configured[name] != pinned.get(name):
            yield Verdict(ASK, "pinned", f"the command of the check '{name}' is not the pinned one")


def _loosens_scope(command: Command, words: list[str], facts: Facts) -> bool:
    """Return whether the command would widen, switch or end the task that the gate holds writes to."""
    by_option = set(_values(words, "--task"))
    if command.name == "task edit":
        new = _values(words, "--scope")
        if not new or by_option - {facts.task}:
            return False
        try:
            return not narrows([globs.clean(each) for each in new], facts.scope)
        except InputError:
            return True
    named = by_option | set(_operands(words))
    if command.name == "task resume":
        return bool(named - {facts.task} or _values(words, "--pr"))
    if command.name == "task done":
        return not named or facts.task in named
    return command.switches_task


def _shell(line: str, folder: str) -> Call:
    return Call("shell", {"command": line}, folder)


def _values(words: list[str], option: str) -> list[str]:
    joined = [word.partition("=")[2] for word in words if word.startswith(f"{option}=")]
    return joined + [value for word, value in pairwise(words) if word == option]


def _operands(words: list[str]) -> list[str]:
    operands = []
    for before, word in pairwise(["", *words]):
        is_value = before.startswith("--") and "=" not in before and before not in _OPTIONS_WITHOUT_VALUES
        if not word.startswith("-") and not is_value:
            operands.append(word)
    return operands
