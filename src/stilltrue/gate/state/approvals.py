"""Keeps a person's approvals. Each is bound to one call by one caller, and is used once."""

import hashlib
import os
import sqlite3

from stilltrue.base.paths import relpath
from stilltrue.gate import exactjson
from stilltrue.gate.model import ALLOW, DENY, Call, Caller, Verdict
from stilltrue.gate.state import log
from stilltrue.gate.state.store import Store

_KEPT_SECONDS = 30 * 86_400
_OPEN_REQUEST = "SELECT id, state FROM requests WHERE digest = ? AND expires > ? AND state != 'used'"


def binding(call: Call, caller: Caller) -> str:
    """Return a digest of exactly this call by this caller."""
    return hashlib.sha256(exactjson.dumps([caller, call]).encode()).hexdigest()


def answer(
    db: sqlite3.Connection, call: Call, caller: Caller, asked: Verdict, now: float, seconds: int, root: str
) -> tuple[Verdict, bool]:
    """Return the verdict, and whether it made a new request. The caller holds the database's lock."""
    digest = binding(call, caller)
    id, state = db.execute(_OPEN_REQUEST, (digest, now)).fetchone() or ("", "")
    if state == "approved":
        db.execute("UPDATE requests SET state = 'used' WHERE id = ?", (id,))
        return Verdict(ALLOW, asked.rule, f"a person approved this: {asked.reason}", id), False
    if state == "refused":
        return Verdict(DENY, asked.rule, f"a person refused this: {asked.reason}", id), False
    if not id:
        id = os.urandom(4).hex()
        db.execute("DELETE FROM requests WHERE expires < ?", (now - _KEPT_SECONDS,))
        # Whoever decides must see an address as it is, so only secrets are masked.
        place = relpath(call.folder, root)
        detail = "; ".join(filter(None, ("" if place == "." else f"in {place}", call.detail)))
        shown = (log.arguments(call, personal=False), log.mask_text(detail, personal=False))
        row = (id, digest, "waiting", now, now + seconds, caller.name, log.mask_text(call.action), *shown)
        db.execute(f"INSERT INTO requests VALUES ({'?, ' * 10}?)", (*row, *log.mask_reason(asked)[1:3]))
    return asked._replace(request=id), not state


def settle(store: Store, call: Call, caller: Caller, allowed: Verdict, now: float) -> Verdict:
    """Close any request for a call that a personal rule allows. A refusal of that very call still holds."""
    with store.writing() as db:
        id, state = db.execute(_OPEN_REQUEST, (binding(call, caller), now)).fetchone() or ("", "")
        if state == "refused":
            return Verdict(DENY, "person", "a person refused this very call", id)
        db.execute("UPDATE requests SET state = 'used' WHERE id = ?", (id,))
    return allowed._replace(request=id)


def close_as_approved_in_host(store: Store, id: str, host: str) -> None:
    """Close a request whose call has run. That leaves no approval behind, so it permits nothing."""
    with store.writing() as db:
        change = "UPDATE requests SET state = 'used' WHERE id = ? AND state NOT IN ('used', 'refused')"
        if db.execute(change, (id,)).rowcount:
            log.add_answer(store, "gate approve", Verdict(ALLOW, "host", f"approved in the host, {host}", id))
