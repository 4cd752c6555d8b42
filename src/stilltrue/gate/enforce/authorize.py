"""Decides a call for the decorator, the sandbox or the proxy, and gives an allowed one its secrets."""

import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from stilltrue.errors import StilltrueError
from stilltrue.gate.contract.model import Contract, Credential
from stilltrue.gate.decide import Decider
from stilltrue.gate.enforce import credentials
from stilltrue.gate.model import ASK, DENY, Call, Caller, Verdict
from stilltrue.gate.state import pins
from stilltrue.gate.state.approvals import binding
from stilltrue.gate.state.callers import digest

GRANT_SECONDS = 10
_KEPT_SECONDS = 3600


class StoppedError(StilltrueError):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict


class DeniedError(StoppedError):
    """The gate denied a call, and nothing ran. `verdict` says why."""

    exit_status = 1

    def __str__(self) -> str:
        return f"denied: {self.verdict.reason} ({self.verdict.rule})"


class ApprovalNeededError(StoppedError):
    """Nothing ran. Once a person approves `verdict.request`, the same call passes once."""

    exit_status = 3

    def __str__(self) -> str:
        return (
            f"this needs approval: {self.verdict.reason} ({self.verdict.rule}); once a person has run "
            f"'stilltrue gate approve {self.verdict.request}', make exactly the same call again"
        )


class Allowed(NamedTuple):
    call: Call
    caller: Caller
    credentials: tuple[Credential, ...]
    grant: str = ""
    """What its secrets are fetched with, if it has any."""


class Authorizer:
    def __init__(self, decider: Decider, identify: Callable[[], Caller]) -> None:
        self.decider = decider
        self._identify = identify

    def contracts(self, call: Call) -> tuple[Contract, ...]:
        """Return the contracts in force. If that cannot be told, the call is denied."""
        try:
            return self.decider.in_force().contracts
        except StilltrueError as error:
            self.deny(call, "error", str(error))

    def caller(self, call: Call) -> Caller:
        """Return who makes the call. If that cannot be told, the call is denied."""
        try:
            return self._identify()
        except StilltrueError as error:
            self.deny(call, "caller", str(error))

    def deny(self, call: Call, rule: str, reason: str) -> NoReturn:
        try:
            caller = self._identify()
        except StilltrueError:
            caller = Caller()
        raise DeniedError(self.decider.refuse(call, caller, Verdict(DENY, rule, reason))) from None

    def decide(self, call: Call, wanted: Sequence[Credential]) -> Allowed:
        """Raises StoppedError. A call that passes only because a contract observes gets no credential."""
        caller = self.caller(call)
        outcome = self.decider.decide(call, caller, needs="pinned")
        if outcome.verdict.decision == DENY:
            raise DeniedError(outcome.verdict)
        if outcome.verdict.decision == ASK:
            raise ApprovalNeededError(outcome.verdict)
        return self.granted(Allowed(call, caller, () if outcome.only_observed else tuple(wanted)))

    def granted(self, allowed: Allowed) -> Allowed:
        grant = issue_grant(self.decider, allowed.call, allowed.caller) if allowed.credentials else ""
        return allowed._replace(grant=grant)

    def secrets(self, allowed: Allowed) -> dict[str, str]:
        """Redeem the grant, for the secrets that every contract agrees on, by their carriers."""
        decider, call = self.decider, allowed.call
        if not allowed.credentials:
            return {}
        contracts = self.contracts(call)
        wanted = allowed.credentials if contracts else ()
        agreed = [each for each in wanted if all(each in contract.credentials for contract in contracts)]
        if len({each.given_as for each in agreed}) < len(agreed):
            self.deny(call, "credentials", "two credentials for this call have the same 'as'")
        if denial := redeem_grant(decider, allowed.grant, call, self._identify()):
            raise DeniedError(denial)
        try:
            for each in agreed:
                if each.source.command:
                    pins.require_runnable(decider.checkout, decider.in_force().pin, each.source)
            return {
                each.given_as: credentials.fetch(each.source, call, decider.functions, decider.checkout.root)
                for each in agreed
            }
        except StilltrueError as error:
            self.deny(call, "credentials", str(error))

    def refuse_supplied(self, call: Call, wanted: Sequence[Credential]) -> None:
        """Deny a call that brings its own value for a credential's argument, and log it without that."""
        reserved = {each.given_as.casefold() for each in wanted}
        if supplied := [name for name in call.arguments if name.casefold() in reserved]:
            shown = {**call.arguments, **dict.fromkeys(supplied, "[redacted]")}
            reason = f"'{supplied[0]}' carries a credential, so only the gate may supply it"
            self.deny(call._replace(arguments=shown), "credentials", reason)


def issue_grant(decider: Decider, call: Call, caller: Caller) -> str:
    """Issue a grant for a call that has just been allowed. Only the grant's digest is kept."""
    grant = os.urandom(24).hex()
    with decider.store.writing() as db:
        now = time.time()
        db.execute("DELETE FROM grants WHERE expires < ?", (now - _KEPT_SECONDS,))
        row = (digest(grant), binding(call, caller), now + GRANT_SECONDS)
        db.execute("INSERT INTO grants VALUES (?, ?, ?)", row)
    return grant


def redeem_grant(decider: Decider, grant: str, call: Call, caller: Caller) -> Verdict | None:
    """Spend a grant. If it does not cover this call, the denial is logged and returned."""
    with decider.store.writing() as db:
        found = db.execute("SELECT call, expires FROM grants WHERE digest = ?", (digest(grant),)).fetchone()
        db.execute("DELETE FROM grants WHERE digest = ?", (digest(grant),))
    if not found:
        problem = "has been used, or was never issued"
    elif found[0] != binding(call, caller):
        problem = "is for another caller, action or arguments"
    elif found[1] <= time.time():
        problem = "has expired"
    else:
        return None
    return decider.refuse(call, caller, Verdict(DENY, "grant", f"the grant {problem}"))
