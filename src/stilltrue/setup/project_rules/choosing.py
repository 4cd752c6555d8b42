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
from stilltrue.gate.model import ALLOW, ASK, DECISIONS, SUBJECTS, Call, name_words
from stilltrue.gate.personal import NoSafeRuleError, coverage, programs, words
from stilltrue.gate.state.personal_rules import PersonalRule
from stilltrue.gate.trust.project_scripts import is_tool
from stilltrue.hosts.permissions import Permission
from stilltrue.setup.project_rules.host_lists import Entry
from stilltrue.setup.project_rules.prescribed import Command
from stilltrue.setup.project_rules.tasks import gravest
from stilltrue.shell import launchers
from stilltrue.shell.records import Arg

TAKEN, PERSONAL, COVERED, LEFT_OUT = "taken", "personal", "covered", "left out"
_ONLY_YOURS = "it is from your own settings, where the host goes on applying it"
_MAX_CHARACTERS = 200
# These words tell of other people, or of a service, in whatever program they stand.
_OUTWARD = frozenset(
    """announce approve assign chat comment commit email invite land login logout mail message mr notify pr
    reply request review share ship sms tunnel tweet""".split()
)
# After a noun, as in `issue create`, these are how a service's client changes things there.
_CHANGING = frozenset(
    "add archive cancel close create disable edit enable import new rename reopen set update".split()
)
# The local uses of a tool that stilltrue knows are trusted already, so only these can have been missed.
_LOOKING = frozenset("check describe diff lint list ls show status validate view".split())
_EXTENDED_BY_PROJECTS = ("cargo",)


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
    """Carry an ask or deny entry over, if it is the team's."""
    found = _as_found(entry)
    try:
        _require_usable(entry.permission)
        _require_lists(trial, found.action)
        if _is_restricted(trial, found):
            return found._replace(outcome=COVERED)
        _require_same_reach(entry.permission)
        if not entry.is_shared:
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
        elif is_exact and "*" not in permission.value and entry.is_shared:
            yield from _for_contract(found, needed)
        elif entry.is_shared:
            _require_narrow(trial, permission, needed)
            _require_lists(trial, found.action)
            yield found
        else:
            if not is_exact:
                _require_narrow(trial, permission, needed)
            if "*" in permission.value or (permission.action == "fetch" and "/" in permission.value):
                raise InputError(_ONLY_YOURS)
            for each in (each for each in needed if each.action == "shell"):
                _require_harmless(shlex.split(each.value))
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
            _require_local(each.rule, root)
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


def _require_same_reach(permission: Permission) -> None:
    """Refuse an ask or deny entry that would stop far more or far less as a rule than it does in its host."""
    if permission.action == "shell" and not permission.is_prefix and " " not in permission.value:
        raise InputError("it is for the program with no arguments, and a rule would stop every use")
    if permission.action == "shell" and permission.value.startswith("*"):
        raise InputError("it matches anywhere in a command, and a rule starts with the program")
    if permission.value.removeprefix("**/").startswith("!"):
        raise InputError("it is an exception, which a list cannot have")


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
        if any(word.startswith(("/", "~")) for word in kept):
            raise InputError("it names a path outside the project")
        if not each.fits_contract or (len(kept) == 1 and is_tool(kept[0])):
            raise InputError(f"a rule for `{each.value}` would be too wide, or would not match it")
        _require_harmless(kept)
    return [found._replace(rule=each.value) for each in needed]


def _require_local(rule: str, root: str) -> None:
    """That a text mentions a command is no leave to change anything elsewhere. Raises InputError."""
    kept = shlex.split(rule)
    launch = launchers.launch_of(kept[0], [Arg(each) for each in kept[1:]])
    if programs.installs(kept) or (launch and (launch.downloads or launch.additions)):
        raise InputError("it installs or downloads a package")
    runs = shell.effects(rule, root).runs
    program, named = (
        (runs[-1].program, name_words(" ".join(filter(None, runs[-1].args)))) if runs else ("", [])
    )
    only_looks = not _LOOKING.isdisjoint(named[-1:])
    is_known = is_tool(program) and program not in _EXTENDED_BY_PROJECTS
    is_outward = not _OUTWARD.isdisjoint((*name_words(program), *named)) or not _CHANGING.isdisjoint(
        named[1:]
    )
    if (is_known or is_outward) and not only_looks:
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
