"""Tries the examples of this worktree's contract against that contract alone, and records nothing."""

from typing import Any, NamedTuple

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.gate.contract import load
from stilltrue.gate.contract.model import FILE, Contract
from stilltrue.gate.decide import Decider
from stilltrue.gate.evaluate import evaluate
from stilltrue.gate.model import DENY, Call, Verdict
from stilltrue.gate.reasons import standing
from stilltrue.gate.state import log, pins
from stilltrue.git import Checkout, WorkTree


class Tried(NamedTuple):
    where: str
    """Its place in the contract, such as `tests[2]`."""
    action: str
    arguments: dict[str, Any]
    agent: str
    expect: str
    verdict: Verdict
    passed: bool


def written(checkout: Checkout) -> tuple[Contract | None, Json]:
    """Return this worktree's contract, if it has one, and what would be pinned. Raises InputError."""
    version = pins.read_version(WorkTree(checkout))
    if version["error"]:
        raise InputError(version["error"])
    return pins.contract(version) if pins.has_contract(version) else None, version


def run(decider: Decider) -> list[Tried]:
    contract, version = written(decider.checkout)
    if not contract:
        raise InputError(f"there is no {FILE}; 'stilltrue init --gate' writes one")
    pin = pins.current(decider.checkout, decider.store)
    # Its files are protected as they would be once accepted, but only the pinned commands are run.
    version = {**pin, **{key: version[key] for key in pins.TERMS}}
    scope = decider.scope()
    scope.task = None
    facts, tried = decider.facts(version, scope), []
    for action, arguments, expect, agent, where in load.examples(version["files"][FILE]):
        # As in a hook, a rule may know an MCP tool by its name without the server's.
        call = Call(action, arguments, decider.checkout.root, aliases=tuple(action.split(".", 1)[1:]))
        try:
            verdict = standing(evaluate(call, contract, facts, agent).verdicts)
        except InputError as error:
            verdict = Verdict(DENY, "error", str(error))
        passed = verdict.decision == expect
        tried.append(
            Tried(
                where=where,
                action=action,
                arguments=arguments,
                agent=agent,
                expect=expect,
                verdict=log.mask_reason(verdict),
                passed=passed,
            )
        )
    return tried
