"""Says what becomes of each command or entry that a project names, by putting it to the contract."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue import screen, shell
from stilltrue.errors import InputError
from stilltrue.gate import idle_rules, reasons
from stilltrue.gate.contract import argument_types
from stilltrue.gate.contract_tests import Trial
from stilltrue.gate.model import ALLOW, ASK, DECISIONS, SUBJECTS, Call
from stilltrue.gate.personal import NoSafeRuleError, coverage, programs, words
from stilltrue.gate.state.personal_rules import PersonalRule
from stilltrue.gate.trust.project_scripts import is_tool
from stilltrue.hosts.permissions import Permission
from stilltrue.setup.project_rules.host_lists import LOCAL, SHARED, Entry
from stilltrue.setup.project_rules.prescribed import Command
from stilltrue.setup.project_rules.tasks import gravest
from stilltrue.shell import launchers
from stilltrue.shell.records import Arg

TAKEN, PERSONAL, COVERED, LEFT_OUT = "taken", "personal", "covered", "left out"
_ONLY_YOURS = "it is from your own settings, where the host goes on applying it"
_MAX_CHARACTERS = 200
# A tool that stilltrue knows is trusted already for what it changes in the project.
_CHANGING = frozenset(
    """add approve archive assign cancel clone close comment config configure copy cp create disable edit
    enable fork import invoke login logout mv new put ready rename reopen reply rerun restart review scale
    set start stop sync trigger unset update upgrade write""".split()
)


class Found(NamedTuple):
    source: str
    written: str
    outcome: str
    """It is `taken` into the contract, made a `personal` rule, `covered` already, or `left out`."""
    action: str = ""
    decision: str = ALLOW
    rule: str = ""
    """The entry for the action's list. An MCP tool, which is an action of its own, has none."""
    why: str = ""


def restriction(trial: Trial, entry: Entry) -> Found:
    """Carry an ask or deny entry over. That of a person's own file must name nothing outside the project."""
    found = _as_found(entry)
    try:
        _require_usable(entry.permission)
        _require_lists(trial, found.action)
        if _is_restricted(trial, found):
            return found._replace(outcome=COVERED)
        if entry.reach != SHARED and not (entry.reach == LOCAL and _is_impersonal(entry.permission)):
            raise InputError(_ONLY_YOURS)
        if re.search(r"/(?:Users|home)/[^/*]", found.rule):
            raise InputError("it names somebody's home folder")
    except InputError as error:
        return found._replace(outcome=LEFT_OUT, why=str(error))
    return found


def allowance(trial: Trial, entry: Entry) -> Iterator[Found]:
    """Carry an allow entry over, as a rule of the contract or as a person's own."""
    permission, found = entry.permission, _as_found(entry)
    is_exact = permission.action == "shell" and not permission.is_prefix
    try:
        if not is_exact or not permission.value:
            _require_usable(permission)
        example = permission.value.replace("*", "x")
        if permission.action == "tool":
            call = trial.call(example, {})
        else:
            call = trial.call(permission.action, {SUBJECTS[permission.action]: example})
        if not (needed := _needed(trial, call)):
            yield found._replace(outcome=COVERED)
        elif is_exact and "*" not in permission.value and entry.reach == SHARED:
            yield from _for_contract(found, needed)
        elif entry.reach == SHARED or (entry.reach == LOCAL and not is_exact and _is_impersonal(permission)):
            _require_narrow(trial, permission, needed)
            _require_lists(trial, found.action)
            yield found
        else:
            if not is_exact:
                _require_narrow(trial, permission, needed)
            if "*" in permission.value or (permission.action == "fetch" and "/" in permission.value):
                raise InputError(_ONLY_YOURS)
            for each in needed:
                yield found._replace(outcome=PERSONAL, action=each.action, rule=each.value)
    except InputError as error:
        yield found._replace(outcome=LEFT_OUT, why=str(error))


def commands(trial: Trial, prescribed: Sequence[Command], forbidden: Sequence[Command]) -> list[Found]:
    return [found for each in prescribed for found in _command(trial, each, forbidden)]


def _command(trial: Trial, prescribed: Command, forbidden: Sequence[Command]) -> Iterator[Found]:
    """Give a prescribed command its narrowest rules. Anyone may have written it, so little will do."""
    root = trial.facts.checkout.root
    found = Found(prescribed.source, prescribed.text, TAKEN, "shell")
    try:
        needed = _needed(
            trial, Call("shell", {"command": prescribed.text}, os.path.join(root, prescribed.folder))
        )
        for each in _for_contract(found, needed):
            program = each.rule.split()[0]
            for other in (other for other in forbidden if program in other.text):
                if any(shell.allows(each.rule, run) for run in shell.effects(other.text, root).runs):
                    raise InputError(f"its rule would cover `{other.text}`, which {other.source} warns of")
            _require_local(shlex.split(each.rule))
            _require_narrow_command(each.rule, root)
    except InputError as error:
        yield found._replace(outcome=LEFT_OUT, why=str(error))
        return
    yield from _for_contract(found, needed) or [found._replace(outcome=COVERED)]


def takes_in(wider: Found, other: Found, root: str) -> bool:
    """Return whether one new rule leaves nothing for another to do."""
    if (wider.action, wider.decision) == (other.action, other.decision):
        return other.action == "shell" and other.rule.startswith(f"{wider.rule} ")
    is_stricter = DECISIONS.index(wider.decision) > DECISIONS.index(other.decision)
    if wider.action != other.action or not is_stricter:
        return False
    return other.action not in SUBJECTS or idle_rules.covers(
        SUBJECTS[other.action], wider.rule, other.rule, root
    )


def _as_found(entry: Entry) -> Found:
    decision, written, action, value, _ = entry.permission
    action, rule = (value, "") if action == "tool" else (action, value)
    return Found(entry.source, written, TAKEN, action, decision, rule)


def _require_usable(permission: Permission) -> None:
    action, value = permission.action, permission.value
    if not action:
        raise InputError("a contract has no such rule")
    if not value.strip("*./"):
        raise InputError("it is for every use of a tool")
    _require_presentable(value)
    try:
        if action == "shell":
            shell.check_rule(value)
        elif action in SUBJECTS:
            argument_types.check_entry(SUBJECTS[action], value)
        if value.startswith("from_") or (action == "tool" and not re.fullmatch(r"[\w.*-]+", value)):
            raise InputError("it would be misread")
    except InputError:
        raise InputError("it cannot be written as a rule") from None


def _require_lists(trial: Trial, action: str) -> None:
    """An action's first rule would have the gate judge the files and URLs of commands, which it did not."""
    own = (each for each in trial.contract.rules if not (each.role or each.agent or each.always))
    if action in SUBJECTS and all(each.action != action for each in own):
        raise InputError(f"the contract has no lists for {action}")


def _require_presentable(rule: str) -> None:
    if screen.find(rule):
        raise InputError("it holds a secret or personal data")
    if len(rule) > _MAX_CHARACTERS or not rule.isprintable():
        raise InputError("it is too long, or has characters that cannot be shown")


def _is_restricted(trial: Trial, found: Found) -> bool:
    """Return whether the contract has that rule for everyone, or a stricter one."""
    root, enough = trial.facts.checkout.root, DECISIONS[DECISIONS.index(found.decision) :]
    for rules in trial.contract.rules:
        if rules.action == found.action and not rules.role and not rules.agent:
            entries = (
                each.value for decision in enough for each in getattr(rules.lists, decision) if each.value
            )
            if found.action not in SUBJECTS or rules.always in enough:
                return True
            if any(idle_rules.covers(SUBJECTS[found.action], each, found.rule, root) for each in entries):
                return True
    return False


def _is_impersonal(permission: Permission) -> bool:
    """Return whether an entry has only a program, subcommands and options, or a path in the project."""
    if permission.action != "shell":
        return permission.action in ("read", "write") and not permission.value.startswith(("/", "~"))
    program, *rest = (each.lstrip("-").rstrip("*:") for each in permission.value.split())
    operands = [each for each in permission.value.split()[1:] if not each.startswith("-")]
    has_operand = len(operands) > 1 and not words.is_verb(operands[-1])
    return all(map(words.is_name, (program, *rest))) and not has_operand and not any(map(words.is_id, rest))


def _needed(trial: Trial, call: Call) -> Sequence[PersonalRule]:
    """Return the rules that a call lacks. Raises InputError unless it is allowed or merely unknown."""
    verdict = trial.verdict(call)
    if verdict.decision == ALLOW:
        return ()
    if verdict.decision != ASK or not reasons.is_default(verdict):
        raise InputError(gravest(verdict.reason))
    offer = coverage.apply(call, [trial.evaluate(call)], trial.facts, ()).offer
    if not offer.rules:
        raise InputError(offer.why_not or gravest(verdict.reason))
    return offer.rules


def _for_contract(found: Found, needed: Sequence[PersonalRule]) -> list[Found]:
    """Return the rules for one command, if all of them will do for a team. Raises InputError."""
    for each in needed:
        if each.action != "shell":
            raise InputError(f"it would also {each.text}")
        _require_presentable(each.value)
        kept = shlex.split(each.value)
        if not each.fits_contract or (len(kept) == 1 and is_tool(kept[0])):
            raise InputError(f"a rule for `{each.value}` would be too wide, or is for one machine")
        _require_harmless(kept)
    return [found._replace(rule=each.value) for each in needed]


def _require_local(kept: Sequence[str]) -> None:
    launch = launchers.launch_of(kept[0], [Arg(each) for each in kept[1:]])
    if programs.installs(kept) or (launch and (launch.downloads or launch.additions)):
        raise InputError("it installs or downloads a package")
    if any(map(is_tool, kept)) and _CHANGING.intersection(kept):
        raise InputError("it may change something outside the project")


def _require_harmless(kept: Sequence[str]) -> None:
    if signs := words.signs_of_harm(kept):
        raise InputError(f"`{signs[0]}` suggests that it cannot be undone, or leaves the machine")


def _require_narrow(trial: Trial, permission: Permission, needed: Sequence[PersonalRule]) -> None:
    """Refuse an entry that a contract would read as covering what is dangerous. Raises InputError."""
    value = permission.value
    if permission.action in ("read", "write"):
        raise InputError("it is outside the project")
    if permission.action == "tool":
        if "*" in value:
            raise InputError("it is for tools that it does not name")
        _require_harmless([value.rpartition(".")[2]])
    elif permission.action == "fetch":
        if value.startswith("*") and value.count(".") < 2:
            raise InputError("it is for too many hosts")
    else:
        _require_usable(permission)
        _require_narrow_command(value, trial.facts.checkout.root)
        if other := next((each for each in needed if each.action != "shell"), None):
            raise InputError(f"it would also {other.text}")


def _require_narrow_command(rule: str, root: str) -> None:
    """A rule covers any further arguments, so it must already say what is run, and what that does."""
    kept, runs = shlex.split(rule), shell.effects(rule.replace("*", "x"), root).runs
    if any(re.match(r"(?:-[\w-]+=)?(?:/|~|\.\./|[A-Za-z]:[\\/])", each) for each in kept):
        raise InputError("it names a path outside the project")
    if not runs or not runs[0].needs_rule or "*" in "".join(kept[:2]).rstrip("*") or "*" in kept[0]:
        raise NoSafeRuleError(f"a rule for `{rule}` would allow whatever it is told to do")
    is_known = is_tool(runs[-1].program)
    rest = [each or "" for each in runs[-1].args]
    names_what_it_does = any(map(words.is_verb, rest)) or (len(rest) > 1 and all(map(words.is_name, rest)))
    if (is_known and not names_what_it_does) or (programs.installs(kept[:-1]) != programs.installs(kept)):
        raise InputError(f"a rule for `{rule}` would be too wide")
    if programs.runs_what_follows(kept):
        raise NoSafeRuleError(f"a rule for `{rule}` would allow whatever it is told to do")
    _require_harmless(kept)
