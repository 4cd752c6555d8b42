"""Gathers the facts that `evaluate.py` needs for the gate's decision, and records the result.

Hooks, the API, the decorator, the sandbox and the proxy all come through `Decider.decide`. Whatever goes
wrong there denies.
"""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from stilltrue import acting
from stilltrue.base.fields import Json
from stilltrue.base.paths import join
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.gate import enabled, exactjson, folder_trust, model, reasons
from stilltrue.gate.contract.model import FILE, Contract, Source
from stilltrue.gate.evaluate import STARTER_NAME, Evaluation, combine, evaluate_all
from stilltrue.gate.model import ALLOW, ASK, DENY, Call, Caller, Facts, Verdict
from stilltrue.gate.state import callers, log, pins
from stilltrue.gate.state.scope import UNTIL_SCOPE_ACCEPTED, Scope
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, refs
from stilltrue.hosts import HOSTS

if TYPE_CHECKING:
    from stilltrue.gate.personal.coverage import Coverage
    from stilltrue.tasks.store import TaskStore


Trust = Literal["any", "own", "pinned"]
"""Which contracts may allow: any in force, also one written in this clone, or only a pinned one."""

_MOST_MATCHES = 5
"""After this many searches in an hour were stopped for a match in a denied file, no pattern is tried."""

NO_CONTRACT = Verdict(DENY, "contract", f"there is no {FILE}; 'stilltrue init --gate' writes one")
_UNACCEPTED = Verdict(
    DENY,
    "contract",
    f"{FILE} is not on the default branch, so it allows nothing until a person runs 'stilltrue gate accept'",
)


class Outcome(NamedTuple):
    verdict: Verdict
    host_may_ask: bool = True
    """False if the gate must learn the answer, because a yes counts towards a limit or moves the scope."""
    only_observed: bool = False
    """The call is allowed only because the contract that would stop it is in `observe` mode."""
    lasting: tuple[str, ...] = ()
    """The rules that a person could add so that such a call is not asked about again."""
    why_only_once: str = ""
    """Why there are none, where the only objection is that no rule covers the call."""


class Decider:
    def __init__(
        self, checkout: Checkout, tasks: "Callable[[], TaskStore]", starter: str = "", session: str = ""
    ) -> None:
        """`starter` is for a managed session, and says until when the starter contract holds.

        `session` is the id that a hook was given. In an agent's shell, it comes from the host's variable.
        """
        self.session = session or _session_of_shell()
        self._starter = starter or os.environ.get(enabled.STARTER, "")
        self._tasks = tasks
        self.checkout = checkout
        self.store = Store(checkout.state_folder)
        self.functions: dict[str, Callable[[Json], object]] = {}

    def close(self) -> None:
        self.store.close()

    def decide(self, call: Call, caller: Caller, *, dry_run: bool = False, needs: Trust = "any") -> Outcome:
        """Decide a call, and record that. A dry run counts, approves, requests and logs nothing.

        A caller that denies where there is no contract `needs` one that it can trust before it allows.
        """
        try:
            in_force = self.in_force()
            if not in_force.contracts:
                return Outcome(NO_CONTRACT)
            if excess := exactjson.excess(call.arguments):
                denial = Verdict(DENY, "arguments", f"the call is too large to check: {excess}")
            elif not _is_trusted(in_force, needs):
                denial = _UNACCEPTED
            else:
                scope = self.scope()
                scope.hold(enforced=_enforces_scope(in_force.contracts))
                facts, personal = self.facts(in_force.pin, scope, dry_run=dry_run), None
                evaluations = evaluate_all(call, in_force.named, facts, caller)
                if combine(evaluations)[0].decision == ASK:
                    personal = self._apply_personal_rules(call, evaluations, facts, needs)
                    evaluations = personal.evaluations
                if (needs == "any" or dry_run) and self._can_go_unrecorded(call, evaluations):
                    return self._answer_unrecorded(call, caller, evaluations, in_force.pin, dry_run)
                return self._commit(call, caller, evaluations, personal, in_force.pin, dry_run)
        except Exception as error:
            denial = Verdict(DENY, "error", model.why_undecided(error))
        return Outcome(self.refuse(call, caller, denial, dry_run=dry_run))

    def read_check(self, agent: str, judge: str = "") -> Callable[[str], bool]:
        """Return a test of whether the acting agent and a judge may read a path with no person there to ask.

        Either name may be empty. It logs nothing, and where the gate cannot decide, nothing may be read.
        """
        try:
            in_force = self.in_force()
            if not in_force.contracts:
                return lambda _: True
            facts = self.facts(in_force.pin, self.scope())
            readers = [Caller(judge)] if judge else []
            if agent:
                readers.append(callers.identify(self.store, agent))
        except StilltrueError as error:
            warn(f"no code is shown to an agent, as the gate cannot decide: {error}")
            return lambda _: False

        def may_read(path: str) -> bool:
            call = Call("read", {"path": join(self.checkout.root, path)}, self.checkout.root)
            with suppress(StilltrueError):
                verdicts = (combine(evaluate_all(call, in_force.named, facts, each))[0] for each in readers)
                return all(verdict.decision == ALLOW for verdict in verdicts)
            return False

        return may_read

    def facts(self, pin: Json, scope: Scope, *, dry_run: bool = False) -> Facts:
        """Gather what an evaluation may know. The look-ups do their work only if it calls them."""

        def resolve(source: Source, arguments: Json) -> object:
            from stilltrue.gate.contract import resolvers

            if source.command:
                if not folder_trust.may_run(self.checkout):
                    why = "is not run in a folder that the host may not trust"
                    raise InputError(f"the command of '{source.name}' {why}; a person must run 'gate accept'")
                pins.require_runnable(self.checkout, pin, source)
            return resolvers.resolve(source, arguments, self.functions, self.checkout.root)

        def checks(task: str | None) -> tuple[Mapping[str, str], list[str] | None]:
            from stilltrue.tasks.checks import needed

            tasks = self._tasks()
            record = None if task is None else tasks.find(task)
            state = record.state if record else scope.task
            return tasks.checks, needed(state) if state else None

        def may_search_denied() -> bool:
            # Each verdict would tell an agent a little of the file, so those must be few and on record.
            if acting.agent() if dry_run else self.store.is_read_only():
                return False
            return log.count_recent(self.store, model.FINDS_A_MATCH) < _MOST_MATCHES

        held_task, held_scope = scope.held
        return Facts(
            checkout=model.with_slashes(self.checkout),
            pin=pin,
            today=time.strftime("%Y-%m-%d", time.gmtime()),
            task=held_task,
            scope=tuple(held_scope),
            scope_problems=scope.problems,
            resolve=resolve,
            checks=checks,
            shares_as_pinned=lambda: pins.shares_as_pinned(self.checkout, pin),
            session=self.session,
            may_search_denied=may_search_denied,
        )

    def _apply_personal_rules(
        self, call: Call, evaluations: list[Evaluation], facts: Facts, needs: Trust
    ) -> "Coverage":
        from stilltrue.gate.personal import coverage
        from stilltrue.gate.state import personal_rules

        if needs == "pinned":
            why = "the decorator, the proxy and the sandbox go by the contract alone"
            return coverage.Coverage(evaluations, offer=personal_rules.Offer(why_not=why))
        rules = [each for each in personal_rules.listed(self.store) if each.session in ("", self.session)]
        return coverage.apply(call, evaluations, facts, rules)

    def _commit(
        self,
        call: Call,
        caller: Caller,
        evaluations: list[Evaluation],
        personal: "Coverage | None",
        pin: Json,
        dry_run: bool,
    ) -> Outcome:
        """Apply the totals, approvals, scope and log to an evaluated call, in one transaction."""
        limited = [limit for each in evaluations for limit in each.limits]
        changes_scope = any(each.changes_scope for each in evaluations)
        with self.store.writing() as db:
            now = time.time()
            if limited:
                from stilltrue.gate.state import limits

                for at, each in enumerate(evaluations):
                    if all(verdict.decision != DENY for verdict in each.verdicts):
                        exceeded = limits.exceeded(db, each.limits, now)
                        evaluations[at] = each._replace(verdicts=(*each.verdicts, *exceeded))
            verdict, if_enforced = combine(evaluations)
            if dry_run:
                return Outcome(log.mask_reason(verdict))
            log.add_expiries(self.store, now)
            only_observed = verdict.decision == ALLOW and if_enforced.decision != ALLOW
            should_notify = verdict.decision == DENY
            if verdict.decision == ASK:
                from stilltrue.gate.state import approvals

                seconds = min(each.contract.approval_seconds for each in evaluations)
                asked, root = self._with_branch(call), self.checkout.root
                verdict, should_notify = approvals.answer(db, asked, caller, verdict, now, seconds, root)
            lasting: tuple[str, ...] = ()
            if personal:
                verdict, lasting = self._record_personal(call, caller, verdict, personal, now)
            if verdict.decision == ALLOW and limited:
                limits.add(db, limited, now)
            if verdict.decision == ALLOW and changes_scope:
                self.scope().allow_change()
            if verdict.decision != DENY:
                self.scope().note_branch_switch(call)
            logged = if_enforced if only_observed else verdict
            entry = log.add(self.store, caller.name, call, logged, enforced=not only_observed)
        if should_notify:
            self.notify(pin, entry)
        host_may_ask = not (limited or changes_scope)
        why_not = personal.offer.why_not if personal and reasons.is_default(verdict) else ""
        return Outcome(log.mask_reason(verdict), host_may_ask, only_observed, lasting, why_not)

    def _record_personal(
        self, call: Call, caller: Caller, verdict: Verdict, personal: "Coverage", now: float
    ) -> tuple[Verdict, tuple[str, ...]]:
        """Record what a person's rules did or could do. Returns the verdict, and the rules on offer."""
        from stilltrue.gate.state import approvals, personal_rules

        offer = personal.offer._replace(session=self.session)
        if verdict.decision == ASK:
            if not reasons.is_default(verdict) and not offer.why_not:
                offer = offer._replace(rules=(), why_not="it is over one of the contract's limits")
            personal_rules.keep_offer(self.store, verdict.request, offer)
            return verdict, tuple(dict.fromkeys(each.text for each in offer.rules))
        if verdict.decision == ALLOW and not verdict.request:
            verdict = approvals.settle(self.store, self._with_branch(call), caller, verdict, now)
        if verdict.decision == ALLOW:
            personal_rules.count_use(self.store, personal.used)
        return verdict, ()

    def _with_branch(self, call: Call) -> Call:
        """Bind a push to the current branch, since a yes to `git push` on one is no yes on another."""
        command = call.arguments.get("command")
        if call.action != "shell" or not {"git", "push"} <= set(re.findall(r"\w+", str(command))):
            return call
        place = f"this worktree is on {refs.branch(self.checkout) or 'no branch'}"
        return call._replace(detail="; ".join(filter(None, (call.detail, place))))

    def _can_go_unrecorded(self, call: Call, evaluations: list[Evaluation]) -> bool:
        """Where git's folder is read-only, a verdict that no later one depends on stands unlogged."""
        if not self.store.is_read_only():
            return False
        verdict, _ = combine(evaluations)
        if verdict.decision != ALLOW:
            return verdict.decision == DENY
        if any(each.limits or each.changes_scope for each in evaluations):
            return False
        return not self.scope().is_branch_switch(call)

    def _answer_unrecorded(
        self, call: Call, caller: Caller, evaluations: list[Evaluation], pin: Json, dry_run: bool
    ) -> Outcome:
        verdict, if_enforced = combine(evaluations)
        verdict = log.mask_reason(verdict)
        if not dry_run:
            warn("the gate's decision is not logged, as git's folder is read-only")
            if verdict.decision == DENY:
                self.notify(pin, log.entry_for(caller.name, call, verdict, enforced=True))
        return Outcome(verdict, only_observed=verdict.decision == ALLOW and if_enforced.decision != ALLOW)

    def refuse(self, call: Call, caller: Caller, verdict: Verdict, *, dry_run: bool = False) -> Verdict:
        """Deny a call that could not be evaluated, and log and report the denial if that is possible."""
        with suppress(StilltrueError, RecursionError):
            if not dry_run and enabled.has_gate(self.checkout):
                logged = call._replace(arguments={}) if exactjson.excess(call.arguments) else call
                entry = log.add(self.store, caller.name, logged, verdict, enforced=True)
                self.notify(pins.pinned(self.checkout, self.store), entry)
        return log.mask_reason(verdict)

    def notify(self, pin: Json, entry: Json) -> None:
        """Send a log entry to the pinned contract's targets. No other contract's are ever told."""
        pinned = pins.contract(pin)
        if (pinned.notify_command or pinned.notify_webhook) and folder_trust.may_run(self.checkout):
            from stilltrue.gate import notify

            with suppress(StilltrueError):
                if pins.changed_script(self.checkout, pin, pinned.notify_command):
                    pinned = pinned._replace(notify_command="")
                notify.send(pinned, entry, self.checkout.root)

    def in_force(self) -> pins.InForce:
        """Return the contracts that a call must pass. Raises StilltrueError if that cannot be told."""
        if not self._starter and not enabled.has_gate(self.checkout):
            return pins.InForce({}, {})
        found = pins.in_force(self.checkout, self.store)
        is_starter_replaced = pins.has_contract(found.pin) and (
            self._starter == enabled.UNTIL_PINNED or found.pin["origin"] == pins.ACCEPTED
        )
        if not self._starter or is_starter_replaced:
            return found
        from stilltrue.gate.contract import starter

        return found._replace(named={**found.named, STARTER_NAME: starter.for_sessions()})

    def is_lifted(self) -> bool:
        """Return whether the contract's file is gone and no contract is in force any more."""
        return not os.path.lexists(join(self.checkout.root, FILE)) and not self.in_force().contracts

    def scope(self) -> Scope:
        return Scope(self.checkout, self.store, self._tasks)

    def follow_task(self) -> None:
        """Take note of a change to the current task, so that no scope comes and goes unseen."""
        # If this fails, so will the next decision, which then denies.
        with suppress(StilltrueError):
            if contracts := self.in_force().contracts:
                scope = self.scope()
                name, globs = scope.hold(enforced=_enforces_scope(contracts))
                if scope.task and (name, globs) != (scope.task.name, list(scope.task.scope)):
                    warn(f"the gate holds writes to {', '.join(globs)} {UNTIL_SCOPE_ACCEPTED}")


def _session_of_shell() -> str:
    names = (name for host in HOSTS.values() for name in host.session_variables)
    return next(filter(None, map(os.environ.get, names)), "")


def _is_trusted(in_force: pins.InForce, needs: Trust) -> bool:
    return needs == "any" or pins.has_contract(in_force.pin) or (needs == "own" and in_force.is_own)


def _enforces_scope(contracts: Sequence[Contract]) -> bool:
    return any(each.enforces_scope and not each.observes for each in contracts)


def admit(decider: Decider, words: Sequence[str], agent: str, folder: str) -> None:
    """Raise InputError unless the gate allows `stilltrue` followed by these words."""
    import shlex  # A hook loads this file too, and does not need it.

    if decider.is_lifted():
        return
    call = Call("shell", {"command": shlex.join(("stilltrue", *words))}, folder, detail=model.OWN_TOOL)
    verdict = decider.decide(call, callers.identify(decider.store, agent)).verdict
    if verdict.decision == ASK:
        how = f"call again once one has run 'stilltrue gate approve {verdict.request}'"
        raise InputError(f"the gate needs a person for this: {verdict.reason}; {how}")
    if verdict.decision == DENY:
        raise InputError(f"the gate denies this: {verdict.reason}")
