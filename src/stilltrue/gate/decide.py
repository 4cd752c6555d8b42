"""Deciding a call: the one place that every way in leads to. Whatever goes wrong here denies."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from stilltrue.errors import StilltrueError, warn
from stilltrue.gate import enabled, exactjson, pins, protected
from stilltrue.gate.contract.model import FILE, Contract, Limit
from stilltrue.gate.hearing import Hearing
from stilltrue.gate.model import ALLOW, ASK, DENY, Call, Caller, Verdict, strictest, why_undecided
from stilltrue.gate.rules import Judge
from stilltrue.gate.state import log
from stilltrue.gate.state.scope import Scope
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from stilltrue.base.fields import Json
    from stilltrue.tasks.store import TaskStore

Trust = Literal["any", "own", "pinned"]
"""Which contracts may allow: any in force, also one written in this clone, or only a pinned one."""

_NONE = Verdict(DENY, "contract", f"there is no {FILE}; 'stilltrue init --gate' writes one")
_UNACCEPTED = Verdict(
    DENY,
    "contract",
    f"{FILE} is not on the default branch, so it allows nothing until a person runs 'stilltrue gate accept'",
)
_STARTER = "the starter contract, which holds a session until a person accepts another"


class Outcome(NamedTuple):
    verdict: Verdict
    host_may_ask: bool = True
    """False if the gate must learn the answer, because a yes counts towards a limit or moves the scope."""
    only_observed: bool = False
    """It is allowed only because a contract that would not allow it is observing."""


class _Heard(NamedTuple):
    contract: Contract
    verdicts: list[Verdict]
    limits: list[tuple[Limit, Call]]
    changes_scope: bool


class Decider:
    def __init__(self, checkout: Checkout, tasks: "Callable[[], TaskStore]", starter: str = "") -> None:
        """`starter` is for a managed session, and says until when the starter contract holds."""
        self._starter = starter or os.environ.get(enabled.STARTER, "")
        self.checkout = checkout
        self.tasks = tasks
        self.store = Store(checkout.state_folder)
        self.functions: dict[str, Callable[[Json], object]] = {}

    def close(self) -> None:
        self.store.close()

    def in_force(self) -> pins.InForce:
        """Raises StilltrueError if that cannot be told."""
        if not self._starter and not enabled.has_gate(self.checkout):
            return pins.InForce({}, {})
        found = pins.in_force(self.checkout, self.store)
        is_replaced = pins.has_contract(found.pin) and (
            self._starter == enabled.UNTIL_PINNED or found.pin["origin"] == pins.ACCEPTED
        )
        if not self._starter or is_replaced:
            return found
        from stilltrue.gate import starter

        return found._replace(named={**found.named, _STARTER: starter.for_sessions()})

    def is_lifted(self) -> bool:
        """Whether no contract is in force any more."""
        return not os.path.lexists(os.path.join(self.checkout.root, FILE)) and not self.in_force().contracts

    def decide(self, call: Call, caller: Caller, *, dry_run: bool = False, needs: Trust = "any") -> Outcome:
        """A dry run counts nothing, uses no approval, makes no request and is not logged.

        A way in that denies where there is no contract `needs` one that it can trust before it allows.
        """
        try:
            in_force = self.in_force()
            if not in_force.contracts:
                return Outcome(_NONE)
            if excess := exactjson.excess(call.arguments):
                denial = Verdict(DENY, "arguments", f"the call is too large to check: {excess}")
            elif needs == "any" or pins.has_contract(in_force.pin) or (needs == "own" and in_force.is_own):
                heard = list(self._hear(call, caller, in_force))
                if (needs == "any" or dry_run) and (outcome := self._unrecorded(call, heard)):
                    if not dry_run:
                        self._tell_unrecorded(call, caller, outcome.verdict, in_force.pin)
                    return outcome
                return self._settle(call, caller, heard, in_force.pin, dry_run)
            else:
                denial = _UNACCEPTED
        except Exception as error:
            denial = Verdict(DENY, "error", why_undecided(error))
        return Outcome(self.refuse(call, caller, denial, dry_run=dry_run))

    def refuse(self, call: Call, caller: Caller, verdict: Verdict, *, dry_run: bool = False) -> Verdict:
        """Deny what could not be judged, and log and report that if it can be."""
        with suppress(StilltrueError, RecursionError):
            if not dry_run and enabled.has_gate(self.checkout):
                logged = call._replace(arguments={}) if exactjson.excess(call.arguments) else call
                entry = log.add(self.store, caller.name, logged, verdict, enforced=True)
                self.notify(pins.pinned(self.checkout, self.store), entry)
        return log.presentable(verdict)

    def hearing(self, contract: Contract, agent: str, pin: "Json", scope: Scope) -> Hearing:
        return Hearing(self.checkout, contract, self.judge(contract, agent, pin), pin, scope, self.tasks)

    def judge(self, contract: Contract, agent: str, pin: "Json") -> Judge:
        vet = partial(pins.require_runnable, self.checkout, pin)
        return Judge(contract, agent, self.checkout.root, self.functions, vet)

    def scope(self) -> Scope:
        return Scope(self.checkout, self.store, self.tasks)

    def follow_task(self) -> None:
        """Take note of a change to the current task, so that no scope comes and goes unseen."""
        # If this fails, so will the next decision, which then denies.
        with suppress(StilltrueError):
            if contracts := self.in_force().contracts:
                scope = self.scope()
                name, globs = scope.hold(enforced=_enforces_scope(contracts))
                if scope.task and (name, globs) != (scope.task.name, list(scope.task.scope)):
                    until = "until a person runs 'stilltrue gate accept --scope-only'"
                    warn(f"the gate holds writes to {', '.join(globs)} {until}")

    def _hear(self, call: Call, caller: Caller, in_force: pins.InForce) -> Iterator[_Heard]:
        scope = self.scope()
        scope.hold(enforced=_enforces_scope(in_force.contracts))
        for which, contract in in_force.named.items():
            is_named = any(party.agent == caller.name for party in contract.parties if party.agent)
            for agent in ("",) if not is_named else (caller.name,) if caller.proven else ("", caller.name):
                hearing = self.hearing(contract, agent, in_force.pin, scope)
                verdicts = list(hearing.verdicts(call))
                if len(in_force.named) > 1 or which == _STARTER:
                    verdicts = [each._replace(reason=f"{each.reason}, by {which}") for each in verdicts]
                yield _Heard(contract, verdicts, hearing.judge.limits, hearing.changes_scope)

    def _unrecorded(self, call: Call, heard: list[_Heard]) -> Outcome | None:
        """Where git's folder is read-only, a verdict that no later one depends on stands unlogged."""
        if not self.store.is_read_only():
            return None
        found, verdict = _weighed(heard)
        needs_record = verdict.decision == ASK or any(each.limits or each.changes_scope for each in heard)
        if verdict.decision != DENY and (needs_record or self.scope().must_note(call)):
            return None
        return Outcome(log.presentable(verdict), only_observed=verdict.decision == ALLOW != found.decision)

    def _tell_unrecorded(self, call: Call, caller: Caller, verdict: Verdict, pin: "Json") -> None:
        warn("the gate's decision is not logged, as git's folder is read-only")
        if verdict.decision == DENY:
            self.notify(pin, log.entry_for(caller.name, call, verdict, enforced=True))

    def _settle(self, call: Call, caller: Caller, heard: list[_Heard], pin: "Json", dry_run: bool) -> Outcome:
        limits = [limit for each in heard for limit in each.limits]
        changes_scope = any(each.changes_scope for each in heard)
        with self.store.writing() as db:
            now = time.time()
            if limits:
                from stilltrue.gate.state.limits import add, exceeded

                for each in heard:
                    if strictest(each.verdicts).decision != DENY:
                        each.verdicts.extend(exceeded(db, each.limits, now))
            found, verdict = _weighed(heard)
            is_new = verdict.decision == DENY
            if dry_run:
                return Outcome(log.presentable(verdict))
            log.add_expiries(self.store, now)
            if verdict.decision == ASK:
                from stilltrue.gate.state import approvals

                seconds = min(each.contract.approval_seconds for each in heard)
                verdict, is_new = approvals.answer(
                    db, call, caller, verdict, now, seconds, self.checkout.root
                )
            if verdict.decision == ALLOW and limits:
                add(db, limits, now)
            if verdict.decision == ALLOW and changes_scope:
                self.scope().let_change()
            if verdict.decision != DENY:
                self.scope().note_call(call)
            only_observed = verdict.decision == ALLOW != found.decision and not verdict.request
            entry = log.add(
                self.store, caller.name, call, found if only_observed else verdict, enforced=not only_observed
            )
        if is_new:
            self.notify(pin, entry)
        return Outcome(log.presentable(verdict), not (limits or changes_scope), only_observed)

    def notify(self, pin: "Json", entry: "Json") -> None:
        """Only the pinned contract's targets are ever told."""
        pinned = pins.contract(pin)
        if pinned.notify_command or pinned.notify_webhook:
            from stilltrue.gate import notify, unaccepted

            with suppress(StilltrueError):
                if unaccepted.brought_script(self.checkout, pin, pinned.notify_command):
                    pinned = pinned._replace(notify_command="")
                notify.send(pinned, entry, self.checkout.root)


def _weighed(heard: list[_Heard]) -> tuple[Verdict, Verdict]:
    """What the contracts say, and what of that binds. One that observes still protects the gate itself."""
    found = strictest(verdict for each in heard for verdict in each.verdicts)
    binding = [
        verdict
        for each in heard
        for verdict in each.verdicts
        if not each.contract.observes or (verdict.decision, verdict.rule) == (DENY, protected.RULE)
    ]
    observed = Verdict(
        ALLOW, found.rule, f"only observing; the contract says {found.decision}: {found.reason}"
    )
    verdict = strictest(binding) if binding else observed if found.decision != ALLOW else found
    warning = next((each.warning for each in binding if each.warning), "")
    return found, verdict._replace(warning=warning if verdict.decision == ALLOW else "")


def _enforces_scope(contracts: Sequence[Contract]) -> bool:
    return any(each.scope in (ASK, DENY) and not each.observes for each in contracts)
