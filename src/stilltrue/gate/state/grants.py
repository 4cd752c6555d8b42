"""Grants. Each is for one caller's exact call, is good for one try, and lasts seconds."""

import os
import time

from stilltrue.gate.decide import Decider
from stilltrue.gate.model import DENY, Call, Caller, Verdict
from stilltrue.gate.state import approvals
from stilltrue.gate.state.callers import digest

SECONDS = 10
_KEPT_SECONDS = 3600


def issue(decider: Decider, call: Call, caller: Caller) -> str:
    """For a call that has just been allowed. Only the grant's digest is kept."""
    grant = os.urandom(24).hex()
    with decider.store.writing() as db:
        now = time.time()
        db.execute("DELETE FROM grants WHERE expires < ?", (now - _KEPT_SECONDS,))
        row = (digest(grant), approvals.binding(call, caller), now + SECONDS)
        db.execute("INSERT INTO grants VALUES (?, ?, ?)", row)
    return grant


def redeem(decider: Decider, grant: str, call: Call, caller: Caller) -> Verdict | None:
    """Spend a grant. If it does not cover this call, the denial is logged and returned."""
    with decider.store.writing() as db:
        found = db.execute("SELECT call, expires FROM grants WHERE digest = ?", (digest(grant),)).fetchone()
        db.execute("DELETE FROM grants WHERE digest = ?", (digest(grant),))
    if not found:
        problem = "has been used, or was never issued"
    elif found[0] != approvals.binding(call, caller):
        problem = "is for another caller, action or arguments"
    elif found[1] <= time.time():
        problem = "has expired"
    else:
        return None
    return decider.refuse(call, caller, Verdict(DENY, "grant", f"the grant {problem}"))
