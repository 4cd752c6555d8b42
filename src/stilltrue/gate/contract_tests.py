"""Tries the examples of this worktree's contract against that contract alone, and records nothing."""

from typing import Any, NamedTuple

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.gate.contract import load
from stilltrue.gate.contract.model import FILE, Contract
from stilltrue.gate.decide import Decider
from stilltrue.gate.evaluate import Evaluation, evaluate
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


def written(checkout: Checkout, text: str | None = None) -> tuple[Contract | None, Json]:
    """Return this worktree's contract, if it has one, and what would be pinned. Raises InputError."""
    version = pins.read_version(WorkTree(checkout), text)
    if version["error"]:
        raise InputError(version["error"])
    return pins.contract(version) if pins.has_contract(version) else None, version


def can_be_upgraded(version: Json) -> bool:
    """Return whether a version has a contract that loads, and that says nothing of the guards."""
    return (
        pins.has_contract(version) and not version["error"] and not load.names_guards(version["files"][FILE])
    )


class Trial:
    """Puts calls to one contract alone. That is this worktree's, or else a text that could take its place."""

    def __init__(self, decider: Decider, text: str | None = None) -> None:
        """Raises InputError if there is no contract, or if it does not load."""
        contract, version = written(decider.checkout, text)
        if not contract:
            raise InputError(f"there is no {FILE}; 'stilltrue init --gate' writes one")
        self.contract = contract
        self.text: str = version["files"][FILE]
        pin = pins.current(decider.checkout, decider.store)
        # Its files are protected as they would be once accepted, but only the pinned commands are run.
        version = {**pin, **{key: version[key] for key in pins.TERMS}}
        scope = decider.scope()
        scope.task = None
        self.facts = decider.facts(version, scope)

    def call(self, action: str, arguments: Json) -> Call:
        # As in a hook, a rule may know an MCP tool by its name without the server's.
        return Call(action, arguments, self.facts.checkout.root, aliases=tuple(action.split(".", 1)[1:]))

    def evaluate(self, call: Call, agent: str = "") -> Evaluation:
        """Raises InputError if a look-up fails."""
        return evaluate(call, self.contract, self.facts, agent)

    def verdict(self, call: Call, agent: str = "") -> Verdict:
        try:
            return log.mask_reason(standing(self.evaluate(call, agent).verdicts))
        except InputError as error:
            return log.mask_reason(Verdict(DENY, "error", str(error)))

    def tests(self) -> list[Tried]:
        tried = []
        for action, arguments, expect, agent, where in load.examples(self.text):
            verdict = self.verdict(self.call(action, arguments), agent)
            tried.append(Tried(where, action, arguments, agent, expect, verdict, verdict.decision == expect))
        return tried
