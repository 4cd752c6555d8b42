"""Applies a person's rules to a call that would be asked about, and works out the rules that it lacks."""

import os
import shlex
from collections.abc import Iterator, Sequence

from stilltrue import screen
from stilltrue.base.records import NamedTuple
from stilltrue.errors import StilltrueError
from stilltrue.gate import reasons
from stilltrue.gate.contract.model import GUARDS
from stilltrue.gate.evaluate import Evaluation, evaluate
from stilltrue.gate.model import ALLOW, ASK, SUBJECTS, Call, Facts, Uncovered, Verdict
from stilltrue.gate.personal import NoSafeRuleError, places
from stilltrue.gate.state.personal_rules import Offer, PersonalRule

RULE = "personal"
_MAX_RULES = 20
_MAX_RULE_CHARACTERS = 300


class Coverage(NamedTuple):
    evaluations: list[Evaluation]
    """In these, an allow has taken the place of each question that the person's rules answer."""
    used: tuple[PersonalRule, ...] = ()
    offer: Offer = Offer()


class _Need(NamedTuple):
    """Says which rules would cover one thing."""

    values: Sequence[str]
    """Any of them does. The first is the one to offer."""
    fits_contract: bool
    wrapped: Call | None = None


def apply(call: Call, evaluations: list[Evaluation], facts: Facts, rules: Sequence[PersonalRule]) -> Coverage:
    """Return what the person's rules make of a call. They count only if it is merely unknown."""
    known = {(each.agent, each.action, each.value): each for each in rules}
    changed, used, missing = [], [], []
    try:
        for evaluation in evaluations:
            verdicts = list(evaluation.verdicts)
            for at, (action, need) in _needs(call, evaluation, facts).items():
                keys = ((evaluation.agent, action, value) for value in need.values)
                if rule := next(filter(None, map(known.get, keys)), None):
                    used.append(rule)
                    verdicts[at] = Verdict(ALLOW, RULE, "")
                else:
                    missing.append(PersonalRule(action, need.values[0], evaluation.agent, need.fits_contract))
            changed.append(evaluation._replace(verdicts=tuple(verdicts)))
        if len(set(missing)) > _MAX_RULES:
            raise NoSafeRuleError(f"it would take over {_MAX_RULES} rules")
    except StilltrueError as error:
        return Coverage(evaluations, offer=Offer(why_not=screen.mask(str(error), personal=False)))
    used = list(dict.fromkeys(used))
    if used:
        # Of several allows, the first is the one that stands.
        named = ", ".join(f"`{each.text}` ({each.id})" for each in used)
        allowed = Verdict(ALLOW, RULE, f"no rule of the contract covers this, but the user allows {named}")
        changed = [each._replace(verdicts=(allowed, *each.verdicts), uncovered={}) for each in changed]
    return Coverage(changed, tuple(used), Offer(tuple(dict.fromkeys(missing))))


def _needs(call: Call, evaluation: Evaluation, facts: Facts) -> dict[int, tuple[str, _Need]]:
    """Return the action and the need behind each question, by its verdict's place. Raises NoSafeRuleError."""
    if evaluation.contract.observes:
        return {}
    asked = {at: each for at, each in enumerate(evaluation.verdicts) if each.decision != ALLOW}
    for at, verdict in asked.items():
        if at not in evaluation.uncovered or verdict.decision != ASK:
            raise NoSafeRuleError(
                f"your rules are only for what no rule covers, and this is under '{verdict.rule}'"
            )
    things = {at: evaluation.uncovered[at] for at in asked}
    # Where the contract does not name `shell`, the line is asked about as well as each of its programs.
    first_run = next((each for each in things.values() if each.run), None)
    things |= {at: first_run for at, each in things.items() if first_run and _is_whole_line(each)}
    needs = {at: (each.call.action, _need(each, facts.checkout.root)) for at, each in things.items()}
    calls = [need.wrapped for _, need in needs.values() if need.wrapped]
    guards = evaluation.contract.guards
    if needs and call.action == "shell" and not {*guards.ask, *guards.deny}.issuperset(GUARDS):
        calls.append(call)
    for each in calls:
        if objection := next(_objections(each, evaluation, facts), None):
            raise NoSafeRuleError(objection.reason)
    return needs


def _objections(call: Call, evaluation: Evaluation, facts: Facts) -> Iterator[Verdict]:
    """Yield what the contract would have against a command if it named every guard."""
    contract = evaluation.contract
    guarded = contract._replace(guards=contract.guards._replace(ask=GUARDS))
    found = evaluate(call, guarded, facts, evaluation.agent)
    for at, verdict in enumerate(found.verdicts):
        thing = found.uncovered.get(at)
        is_answered = thing and (thing.call.action == "shell" or thing in evaluation.uncovered.values())
        if verdict.decision != ALLOW and not (is_answered and verdict.decision == ASK):
            yield reasons.standing([verdict])


def _is_whole_line(thing: Uncovered) -> bool:
    return thing.call.action == "shell" and not thing.run


def _need(thing: Uncovered, root: str) -> _Need:
    call = thing.call
    subject = str(call.arguments.get(SUBJECTS.get(call.action, "")))
    if call.action == "shell":
        need = _need_of_run(thing, root)
    elif call.action == "fetch":
        need = _Need([places.host(subject)], True)
    elif call.action in SUBJECTS:
        values = places.path_rules(call.action, os.path.join(call.folder, os.path.expanduser(subject)), root)
        need = _Need(values, not values[0].startswith(("/", "~")) and not set(values[0][:-1]) & set("*?[{"))
    else:
        signs = places.tool_signs(call)
        need = _Need([" ".join(signs)], not signs and "*" not in call.action)
    text = f"{call.action} {need.values[0]}"
    if screen.mask(text, personal=False) != text:
        raise NoSafeRuleError("its rule would hold a secret")
    if len(text) > _MAX_RULE_CHARACTERS or not text.isprintable():
        raise NoSafeRuleError("its rule would be too long, or have characters that cannot be shown")
    return need


def _need_of_run(thing: Uncovered, root: str) -> _Need:
    from stilltrue import shell
    from stilltrue.gate.personal import programs
    from stilltrue.shell.records import spelled

    if not (run := thing.run):
        raise NoSafeRuleError("the contract does not name `shell`, and this runs no program")
    words, wrapped = programs.shape_of(run, root)
    value = " ".join(
        word if word.startswith("~/") and " " not in word else shlex.quote(word) for word in words
    )
    # In a contract, the name of a program that was run with no operand would allow all its subcommands.
    is_bare = len(words) == 1 and all(arg.may_be_option or arg.known_text[:1] == "-" for arg in run.details)
    is_local = any(word.startswith(("/", "~")) for word in words)
    fits_contract = not is_bare and not is_local and shell.allows(value, run)
    if not wrapped:
        return _Need([value], fits_contract)
    if not run.folder:
        raise NoSafeRuleError("the folder in which it runs is not known")
    return _Need([value], fits_contract, Call("shell", {"command": spelled(wrapped)}, run.folder))
