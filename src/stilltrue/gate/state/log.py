"""Adds to the log of decisions, with secrets masked."""

import time
from collections.abc import Mapping

from stilltrue import screen
from stilltrue.base.fields import Json
from stilltrue.gate import exactjson
from stilltrue.gate.model import ASK, Call, Verdict, name_words
from stilltrue.gate.state.store import Store

_LOGGED_CHARACTERS, _SHOWN_CHARACTERS = 1000, 100_000
_MARGIN = 2000
_SECRET_NAMES = (
    *("password", "passwd", "pwd", "passphrase", "secret", "token", "cookie", "cookies", "authorization"),
    *("credential", "credentials", "apikey", "secretkey", "privatekey", "accesskey", "signingkey"),
)
_WHY_EXPIRED = {"waiting": "the gate got no answer in time", "approved": "the approval was not used in time"}


def add(store: Store, caller: str, call: Call, verdict: Verdict, *, enforced: bool, at: float = 0) -> Json:
    entry = entry_for(caller, call, verdict, enforced=enforced, at=at)
    with store.writing() as db:
        db.execute(f"INSERT INTO log ({', '.join(entry)}) VALUES (:{', :'.join(entry)})", entry)
    return entry


def entry_for(caller: str, call: Call, verdict: Verdict, *, enforced: bool, at: float = 0) -> Json:
    return {
        "time": at or time.time(),
        "caller": mask_text(caller),
        "action": mask_text(call.action),
        "arguments": arguments(call),
        "decision": verdict.decision,
        "enforced": enforced,
        "rule": mask_text(verdict.rule),
        "reason": mask_text(verdict.reason),
        "request": verdict.request,
    }


def add_answer(store: Store, action: str, verdict: Verdict, at: float = 0) -> None:
    """Log what became of the verdict's request, with the call that it was for."""
    query = "SELECT caller, action, arguments FROM requests WHERE id = ?"
    ((caller, asked, given),) = store.rows(query, verdict.request)
    about = {"id": verdict.request, "action": asked, "arguments": exactjson.loads(given)}
    add(store, caller, Call(action, about, ""), verdict, enforced=True, at=at)


def add_expiries(store: Store, now: float) -> None:
    """Log expired requests as `ask`, as the user may have answered in the host, unseen by the gate."""
    query = """SELECT id, state, expires FROM requests
        WHERE state IN ('waiting', 'approved') AND expires <= ? ORDER BY expires"""
    if not store.rows(query, now):
        return
    with store.writing() as db:
        for id, state, expires in store.rows(query, now):
            add_answer(store, "gate expire", Verdict(ASK, "expiry", _WHY_EXPIRED[state], id), expires)
            db.execute("UPDATE requests SET state = 'expired' WHERE id = ?", (id,))


def count_recent(store: Store, words: str) -> int:
    """Count the calls of the last hour that were stopped for a reason with these words in it."""
    query = """SELECT count(*) FROM log WHERE decision != 'allow' AND instr(reason, ?)
        AND n > coalesce((SELECT n FROM log WHERE time < ? AND action != 'gate expire' ORDER BY n DESC), 0)"""
    return sum(count for (count,) in store.rows(query, words, time.time() - 3600))


def mask_reason(verdict: Verdict) -> Verdict:
    """A reason may quote an argument, and goes back to the agent."""
    return verdict._replace(reason=mask_text(verdict.reason, personal=False))


def arguments(call: Call, *, personal: bool = True) -> str:
    """Return a call's arguments as JSON. The log keeps the start of a long text, and a request much more."""
    also = {"also": [{each.action: each.arguments} for each in call.more]} if call.more else {}
    return exactjson.dumps(_masked({**call.arguments, **also}, personal))


def is_secret(name: str) -> bool:
    """Return whether an argument's name says that its value is not to be shown."""
    return "".join(name_words(name)).endswith(_SECRET_NAMES)


def mask_text(text: str, *, personal: bool = True) -> str:
    most = _LOGGED_CHARACTERS if personal else _SHOWN_CHARACTERS
    kept = screen.mask(text[: most + _MARGIN].encode(errors="replace").decode(), personal=personal)
    return kept if len(text) <= most else f"{kept[:most]}… ({len(text):,} characters in all)"


def _masked(value: object, personal: bool, key: str = "") -> object:
    if isinstance(value, Mapping):
        return {mask_text(str(name)): _masked(each, personal, str(name)) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(each, personal, key) for each in value]
    if is_secret(key):
        return "[redacted]"
    if isinstance(value, str):
        return mask_text(value, personal=personal)
    text = exactjson.dumps(value)
    return value if text[0] != '"' and text[-1] not in "Ny" else mask_text(text.strip('"'), personal=personal)
