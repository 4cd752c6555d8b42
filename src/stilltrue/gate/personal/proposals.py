"""Proposes rules for the contract from what a person keeps approving. Nothing here changes the contract."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from stilltrue import shell
from stilltrue.base.paths import isabs
from stilltrue.base.words import plural
from stilltrue.errors import StilltrueError
from stilltrue.gate import contract_tests, reasons
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.decide import Decider
from stilltrue.gate.evaluate import evaluate
from stilltrue.gate.model import ALLOW, ASK, SUBJECTS, Call, Facts, Verdict
from stilltrue.gate.personal import words
from stilltrue.gate.state import personal_rules, pins
from stilltrue.gate.state.personal_rules import PersonalRule
from stilltrue.gate.state.store import Store

ENOUGH_APPROVALS, ENOUGH_USES = 3, 10
_TASK_RUNNERS = (
    "make just task mise npm pnpm yarn bun deno composer pdm poe pipenv rake gradle gradlew".split()
)
_BEFORE_A_TASK = ("run", "run-script", "task")


class ProposedRule(NamedTuple):
    key: str
    """Where it goes in the contract, such as `policy.shell.allow` or `guards.except`."""
    value: str
    line: str
    """What to paste there. It suits a list in brackets."""
    why: str


class _Answered(NamedTuple):
    id: str
    rule: str
    arguments: str
    is_approved: bool


def gather(decider: Decider) -> list[ProposedRule]:
    """Return the proposals that this worktree's contract has not taken up. A refusal rules one out."""
    answered, root = _answered(decider.store), decider.checkout.root
    rules, tasks = dict(_rules(decider.store, answered)), list(_tasks(answered, root))
    found: list[ProposedRule] = []
    # A contract that cannot be read is reported by whatever else reads it.
    with suppress(StilltrueError):
        if (rules or tasks) and (contract := contract_tests.written(decider.checkout)[0]):
            facts = decider.facts(pins.current(decider.checkout, decider.store), decider.scope())
            found += (
                _for_rule(each, why) for each, why in rules.items() if _is_unknown(each, contract, facts)
            )
            for task, why in tasks:
                if _needs_exception(task, contract, facts):
                    found.append(ProposedRule("guards.except", task, f"{_quoted(task)},", why))
    return sorted(found)


def _answered(store: Store) -> list[_Answered]:
    query = """SELECT id, rule, arguments, state != 'refused' FROM requests WHERE state = 'refused'
        OR id IN (SELECT request FROM log WHERE action = 'gate approve' AND rule IN ('person', 'host'))"""
    return [_Answered(*row) for row in store.rows(query)]


def _rules(store: Store, answered: list[_Answered]) -> Iterator[tuple[PersonalRule, str]]:
    offers, approvals, uses = personal_rules.offers(store), Counter[PersonalRule](), Counter[PersonalRule]()
    refused: set[PersonalRule] = set()
    for each in answered:
        rules = offers[each.id].rules if each.id in offers else ()
        (approvals if each.is_approved else refused).update(rules)
    for rule in personal_rules.listed(store):
        uses[PersonalRule(rule.action, rule.value, rule.agent, rule.fits_contract)] += rule.uses
    for rule in {*approvals, *uses} - refused:
        if not rule.fits_contract or rule.agent:
            continue
        if uses[rule] >= ENOUGH_USES:
            yield rule, f"your own rule was used {plural(uses[rule], 'time')}"
        elif approvals[rule] >= ENOUGH_APPROVALS:
            yield rule, f"approved {plural(approvals[rule], 'time')}"


def _tasks(answered: list[_Answered], root: str) -> Iterator[tuple[str, str]]:
    """Yield the tasks in the commands that a guard has kept asking about."""
    approvals, refused = Counter[str](), set[str]()
    for each in answered:
        command = json.loads(each.arguments).get("command")
        if each.rule.startswith("guards.") and isinstance(command, str) and _may_run_a_task(command):
            named = set(filter(None, map(_task_of, shell.effects(command, root).runs)))
            (approvals if each.is_approved else refused).update(named)
    for task, times in approvals.items():
        if times >= ENOUGH_APPROVALS and task not in refused:
            yield task, f"a guard asked, and you approved, {plural(times, 'time')}"


def _may_run_a_task(command: str) -> bool:
    return any(runner in command for runner in _TASK_RUNNERS) or "/" in command


def _task_of(run: shell.Run) -> str:
    """Return the words that name a project's task or script, or an empty string."""
    if run.path and not (isabs(run.path) or run.path.startswith("..")) and run.program not in _TASK_RUNNERS:
        return (
            run.path if all(map(words.is_name, run.path.replace(".", "/").replace("/", " ").split())) else ""
        )
    names = list(takewhile(words.is_name, (arg or "" for arg in run.args)))
    length = 2 if names and names[0] in _BEFORE_A_TASK else 1
    if run.program not in _TASK_RUNNERS or len(names) < length:
        return ""
    return " ".join((run.path or run.program, *names[:length]))


def _verdict(call: Call, contract: Contract, facts: Facts) -> Verdict:
    return reasons.standing(evaluate(call, contract, facts).verdicts)


def _is_unknown(rule: PersonalRule, contract: Contract, facts: Facts) -> bool:
    arguments = {SUBJECTS[rule.action]: rule.value} if rule.action in SUBJECTS else {}
    aliases = tuple(rule.action.split(".", 1)[1:])
    verdict = _verdict(Call(rule.action, arguments, facts.checkout.root, aliases), contract, facts)
    return verdict.decision == ASK and reasons.is_default(verdict)


def _needs_exception(task: str, contract: Contract, facts: Facts) -> bool:
    """Return whether a guard still asks about the task itself, and an exception would end that."""
    call = Call("shell", {"command": task}, facts.checkout.root)
    excepted = contract._replace(guards=contract.guards._replace(excepted=(*contract.guards.excepted, task)))
    before, after = _verdict(call, contract, facts), _verdict(call, excepted, facts)
    is_guarded = before.decision == ASK and before.rule.startswith("guards.")
    return is_guarded and (after.decision == ALLOW or reasons.is_default(after))


def _for_rule(rule: PersonalRule, why: str) -> ProposedRule:
    if rule.action not in SUBJECTS:
        return ProposedRule("policy", rule.action, f"{_quoted(rule.action)}: allow", why)
    return ProposedRule(f"policy.{rule.action}.allow", rule.value, f"{_quoted(rule.value)},", why)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
