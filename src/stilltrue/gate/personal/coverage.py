"""Applies a person's rules to a call that would be asked about, and works out the rules that it lacks."""

import shlex
from collections.abc import Iterator, Sequence

from stilltrue import screen
from stilltrue.base.paths import expanduser, isabs, join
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
            for at, (action, needs) in _needs(call, evaluation, facts).items():
                lacking = []
                for need in needs:
                    keys = ((evaluation.agent, action, value) for value in need.values)
                    if rule := next(filter(None, map(known.get, keys)), None):
                        used.append(rule)
                    else:
                        lacking.append(
                            PersonalRule(action, need.values[0], evaluation.agent, need.fits_contract)
                        )
                missing += lacking
                if not lacking:
                    verdicts[at] = Verdict(ALLOW, RULE, "")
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


def _needs(call: Call, evaluation: Evaluation, facts: Facts) -> dict[int, tuple[str, list[_Need]]]:
    """Return each question's action and needs, by its verdict's place. Raises NoSafeRuleError."""
    if evaluation.contract.observes:
        return {}
    asked = {at: each for at, each in enumerate(evaluation.verdicts) if each.decision != ALLOW}
    for at, verdict in asked.items():
        if at not in evaluation.uncovered or verdict.decision != ASK:
            why = f"your rules are only for what no rule covers, and this is under '{verdict.rule}'"
            if verdict.rule.startswith("guards."):
                why += "; the contract can list a command under guards.except"
            raise NoSafeRuleError(why)
    things = {at: evaluation.uncovered[at] for at in asked}
    # Where the contract does not name `shell`, the line is asked about as well as each of its programs.
    first_run = next((each for each in things.values() if each.run), None)
    things |= {at: first_run for at, each in things.items() if first_run and _is_whole_line(each)}
    needs = {
        at: (each.call.action, _needs_of(each, call, facts.checkout.root)) for at, each in things.items()
    }
    calls = [need.wrapped for _, own in needs.values() for need in own if need.wrapped]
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


def _needs_of(thing: Uncovered, whole: Call, root: str) -> list[_Need]:
    call = thing.call
    subject = str(call.arguments.get(SUBJECTS.get(call.action, "")))
    if call.action == "shell":
        needs = _needs_of_run(thing, whole, root)
    elif call.action == "fetch":
        needs = [_Need([places.host(subject)], True)]
    elif call.action in SUBJECTS:
        values = places.path_rules(call.action, join(call.folder, expanduser(subject)), root)
        is_plain = not isabs(expanduser(values[0])) and not set(values[0][:-1]) & set("*?[{")
        needs = [_Need(values, is_plain)]
    else:
        signs = places.tool_signs(call)
        needs = [_Need([" ".join(signs)], not signs and "*" not in call.action)]
    for text in (f"{call.action} {need.values[0]}" for need in needs):
        if screen.mask(text, personal=False) != text:
            raise NoSafeRuleError("its rule would hold a secret")
        if len(text) > _MAX_RULE_CHARACTERS or not text.isprintable():
            raise NoSafeRuleError("its rule would be too long, or have characters that cannot be shown")
    return needs


def _needs_of_run(thing: Uncovered, call: Call, root: str) -> list[_Need]:
    """`call` is the one that was made, which may lead to this run through a task or a wrapper."""
    from stilltrue import shell
    from stilltrue.gate.personal import programs
    from stilltrue.shell.records import libraries_in, spelled

    if not (run := thing.run):
        raise NoSafeRuleError("the contract does not name `shell`, and this runs no program")
    if "exec" in run.args or "run" in run.args or run.program == "ssh":
        from stilltrue.gate.personal import remote

        if remote.is_carrier(run):
            return [
                _Need([value], False, Call("shell", {"command": command}, root) if command else None)
                for value, command in remote.rules_of(run)
            ]
    line: Sequence[shell.Run] = ()
    if "push" in run.args:
        typed = str(call.arguments.get("command"))
        if run.text not in typed and run.program == "git":
            raise NoSafeRuleError("a task makes this push, and may switch branches first")
        line = shell.effects(typed, call.folder).runs
    words, wrapped, note = programs.shape_of(run, root, line)
    value = " ".join(
        word if word.startswith("~/") and " " not in word else shlex.quote(word) for word in words
    )
    # In a contract, the name of a program that was run with no operand would allow all its subcommands.
    is_bare = len(words) == 1 and all(arg.may_be_option or arg.known_text[:1] == "-" for arg in run.details)
    is_local = any(word.startswith("~") or isabs(word) for word in words)
    fits_contract = not is_bare and not is_local and shell.allows(value, run)
    if note:
        value, fits_contract = f"{value} ({note})", False
    value = " ".join((*libraries_in(run.doubt), value))
    if not wrapped:
        return [_Need([value], fits_contract)]
    if not run.folder:
        raise NoSafeRuleError("the folder in which it runs is not known")
    return [_Need([value], fits_contract, Call("shell", {"command": spelled(wrapped)}, run.folder))]
