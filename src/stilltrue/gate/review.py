"""Does what only a person may do, and reads what the gate has recorded."""

import json
import time
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from stilltrue.base import clock
from stilltrue.base.fields import Json
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.gate import enabled
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import ALLOW, DECISIONS, DENY, Call, Verdict
from stilltrue.gate.state import callers, pins
from stilltrue.gate.state.log import add, add_answer, add_expiries
from stilltrue.gate.state.store import DamagedError, Store
from stilltrue.git import Checkout, WorkTree

_ANSWERS = {"approve": "approved", "refuse": "refused"}
_OUTCOMES = {
    ("gate approve", "person"): "approved",
    ("gate refuse", "person"): "refused",
    ("gate expire", "expiry"): "expired",
}


class Request(NamedTuple):
    id: str
    state: str
    """`waiting`, `approved`, `refused`, `used` or `expired`."""
    time: str
    expires: str
    caller: str
    action: str
    arguments: dict[str, Any]
    detail: str
    """What else it is bound to, such as the text that is to be written."""
    rule: str
    reason: str


class Decided(NamedTuple):
    time: str
    caller: str
    action: str
    arguments: dict[str, Any]
    decision: str
    enforced: bool
    """False if the contract was only observing, and the call went ahead."""
    rule: str
    reason: str
    request: str
    outcome: str = ""
    """`approved`, `refused` or `expired`, for an entry that says what became of a request.
    Its arguments are then the request's `id`, `action` and `arguments`."""


class GateStatus(NamedTuple):
    pinned: str
    """Where the pinned contract came from, or empty if there is none."""
    differences: tuple[str, ...]
    """What `accept` would change, as the lines of a diff."""
    task: str
    scope: tuple[str, ...]
    """The task and scope that the gate holds to."""
    waiting: int
    unaccepted: bool = False
    """A contract that is not the pinned one is in force too, and can only restrict."""


def requests(store: Store, *, waiting: bool = True) -> list[Request]:
    found = []
    for row in store.rows(f"SELECT {', '.join(Request._fields)} FROM requests ORDER BY time"):
        stored = dict(zip(Request._fields, row, strict=True))
        if stored["state"] in ("waiting", "approved") and stored["expires"] <= time.time():
            stored["state"] = "expired"
        stored |= {key: clock.iso(stored[key]) for key in ("time", "expires")}
        stored["arguments"] = _loaded(stored["arguments"])
        found.append(Request(**stored))
    return [each for each in found if not waiting or each.state == "waiting"]


def answer(decider: Decider, id: str, action: str, person: str) -> Request:
    """An approval can be taken back by a refusal, until it is used."""
    store = decider.store
    found = [
        each for each in requests(store, waiting=False) if len(id) >= 4 and each.id.startswith(id.lower())
    ]
    if len(found) != 1:
        which = "several requests have" if found else "no request has"
        raise InputError(f"{which} the id {id[:16]}; see 'stilltrue gate requests'")
    request = found[0]
    with store.writing() as db:
        change = "UPDATE requests SET state = ? WHERE id = ? AND state != 'used' AND expires > ?"
        if not db.execute(change, (_ANSWERS[action], request.id, time.time())).rowcount:
            raise InputError(f"{request.id} is {request.state}; the agent must ask again")
        verdict = Verdict(ALLOW if action == "approve" else DENY, "person", f"by {person}", request.id)
        add_answer(store, f"gate {action}", verdict)
    return request._replace(state=_ANSWERS[action])


def accept(decider: Decider, person: str, *, scope_only: bool) -> GateStatus:
    """Returns how things stood before."""
    if not _has_anything_to_accept(decider.checkout):
        raise InputError("there is no contract to accept; 'stilltrue init --gate' writes one")
    try:
        if decider.store.rows("PRAGMA quick_check") not in ([], [("ok",)]):
            raise DamagedError
    except DamagedError:
        warn(f"the damaged database is now {decider.store.set_aside()}; totals and requests start afresh")
    before = status(decider)
    with decider.store.writing():
        if not scope_only:
            pins.accept(decider.checkout, decider.store, pins.read_version(WorkTree(decider.checkout)))
        decider.scope().accept()
        _note(
            decider.store,
            person,
            "accept",
            {} if scope_only else {"differences": "\n".join(before.differences)},
        )
    return before


def accept_starter(checkout: Checkout, store: Store, person: str) -> None:
    """Accept the contract that `init` has just written. It takes the place of no pinned contract."""
    with store.writing():
        if not pins.has_contract(pins.pinned(checkout, store)):
            written = pins.read_version(WorkTree(checkout)) | pins.own_settings(checkout)
            pins.accept(checkout, store, written)
            _note(store, person, "accept", {"contract": "the starter"})


def _has_anything_to_accept(checkout: Checkout) -> bool:
    return enabled.has_gate(checkout) or not pins.may_share(checkout)


def status(decider: Decider) -> GateStatus:
    checkout = decider.checkout
    if not _has_anything_to_accept(checkout):
        return GateStatus("", (), "", (), 0)
    pin, ours = pins.refresh(checkout, decider.store), pins.read_version(WorkTree(checkout))
    origin = pin["origin"] if pins.has_contract(pin) else ""
    try:
        has_others = len(decider.in_force().contracts) > (1 if origin else 0)
    except InputError:
        has_others = not pin["error"]
    lines = []
    # With no contract in force, the config needs accepting only where it keeps hooks from sharing.
    if origin or has_others or not pins.may_share(checkout):
        lines = _differences(_texts(pin), _texts(ours))
    if held := decider.store.note(pins.held_key(checkout)):
        lines += _differences(held["files"], ours["files"], " (as it was before)")
    task, scope = decider.scope().hold(enforced=True)
    return GateStatus(origin, tuple(lines), task, tuple(scope), len(requests(decider.store)), has_others)


def _texts(version: Json) -> Json:
    settings = {f"config: {key}": json.dumps(version[key], indent=1) for key in ("checks", "share")}
    return {**version["files"], **settings}


def _differences(old: Json, new: Json, label: str = "") -> list[str]:
    from difflib import unified_diff

    lines: list[str] = []
    for name in sorted({*old, *new}):
        before, after = ((each.get(name) or "").splitlines() for each in (old, new))
        lines += unified_diff(before, after, name + label, name, lineterm="")
    return lines


def issue_token(decider: Decider, agent: str, person: str) -> str:
    agent = agent.strip().lower()
    if not any(
        party.agent and party.agent == agent
        for each in decider.in_force().contracts
        for party in each.parties
    ):
        raise InputError(f"'{agent[:64]}' is not under 'agents' in the contract")
    _note(decider.store, person, "token", {"agent": agent})
    return callers.issue(decider.store, agent)


def log(store: Store, decision: str, action: str, caller: str, since: str, last: int | None) -> list[Decided]:
    if decision not in ("", *DECISIONS):
        raise InputError(f"the decision must be one of {', '.join(DECISIONS)}")
    if last is not None and last < 0:
        raise InputError("the number of decisions to show cannot be negative")
    try:
        first = clock.parse(since) if since else 0
    except ValueError:
        raise InputError("write a time as 2030-01-31, or as 2030-01-31T09:00:00Z") from None
    with suppress(OutsideError):
        add_expiries(store, time.time())
    # Older stores have a refusal as `allow`, and the log is never changed.
    query = """SELECT time, caller, action, arguments,
            CASE WHEN (action, rule) = ('gate refuse', 'person') THEN 'deny' ELSE decision END AS decided,
            enforced, rule, reason, request
        FROM log WHERE ?1 IN ('', decided) AND action GLOB ?2 AND ?3 IN ('', caller) AND time >= ?4
        ORDER BY n DESC LIMIT ?5"""
    rows = store.rows(query, decision, action or "*", caller.lower(), first, -1 if last is None else last)
    return [_with_outcome(store, _decided(row)) for row in reversed(rows)]


def _decided(row: Any) -> Decided:
    stored = dict(zip(Decided._fields, row, strict=False))
    stored |= {"time": clock.iso(stored["time"]), "enforced": bool(stored["enforced"])}
    stored["arguments"] = _loaded(stored["arguments"])
    return Decided(**stored)


def _with_outcome(store: Store, entry: Decided) -> Decided:
    """An answer in an older store has only the request's id, so its call comes from the entry that asked."""
    outcome, arguments = _OUTCOMES.get((entry.action, entry.rule), ""), entry.arguments
    if outcome and "action" not in arguments:
        query = "SELECT action, arguments FROM log WHERE request = ? AND decision = 'ask' ORDER BY n LIMIT 1"
        for action, asked in store.rows(query, entry.request):
            arguments = {**arguments, "action": action, "arguments": _loaded(asked)}
    return entry._replace(arguments=arguments, outcome=outcome)


def _loaded(arguments: str) -> dict[str, Any]:
    """A decimal that a float would not keep exactly is given as text."""

    def number(text: str) -> float | str:
        return float(text) if Decimal(repr(float(text))) == Decimal(text) else text

    return dict(json.loads(arguments, parse_float=number))


def _note(store: Store, person: str, action: str, arguments: dict[str, str]) -> None:
    call = Call(f"gate {action}", arguments, "")
    add(store, "", call, Verdict(ALLOW, "person", f"by {person}"), enforced=True)
