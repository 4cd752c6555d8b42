"""Estimates which memories hooks keep sending and no agent relies on.

A person may forget a memory on this advice, so one sign in one session keeps it off the list.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from stilltrue.context.hook_log import HookLog, HookState
from stilltrue.context.model import Unused
from stilltrue.context.why import readable, with_words
from stilltrue.memory.record import CONFIRM, REVISE, Content, Record
from stilltrue.memory.tiers import Tiers

MIN_SESSIONS = 3
_OBEYED_UNSEEN = ("constraint", "preference")


class _Sending(NamedTuple):
    time: float
    session: tuple[str, str]
    """The host, and the session's id."""
    reason: str
    tokens: int


def memories(tiers: Tiers, since: float) -> list[Unused]:
    """Return the memories sent in several sessions since a time with no sign of use, the costliest first."""
    if not tiers.switch().on:
        return []
    sendings, states = _read_log(tiers.workspace.checkout.state_folder, since)
    often = sorted(id for id, each in sendings.items() if len(each) >= MIN_SESSIONS)
    if not often:
        return []
    found, contents = {}, readable(tiers, often, "")
    for record in (record for store in tiers.stores(notes=False) for record in store.records(often)):
        if (
            record.content.kind in _OBEYED_UNSEEN
            or record.id not in contents
            or not tiers.is_listed(record, "")
        ):
            continue
        sent = _since_reviewed(record, sendings[record.id])
        if len({each.session for each in sent}) >= MIN_SESSIONS and not _has_sign(record, sent, states):
            found[record.id] = _entry(record, contents[record.id], sent)
    return sorted(found.values(), key=lambda each: (-each.tokens, each.id))


def _read_log(
    folder: str, since: float
) -> tuple[dict[str, list[_Sending]], dict[tuple[str, str], HookState]]:
    """Return when each memory was sent as true, and the state of each session that was watched for signs."""
    with closing(HookLog(folder)) as hook_log:
        stored = hook_log.rows("SELECT host, session, state FROM sessions WHERE time >= ?", since)
        columns = "name, time, host, session, reason, tokens"
        query = f"SELECT {columns} FROM given WHERE kind = 'memory' AND time >= ? ORDER BY time"
        rows = hook_log.rows(query, since)
    # An earlier release noted no signs, so its sessions say nothing either way.
    states = {(host, id): HookState(state) for host, id, state in stored if "relied_on" in json.loads(state)}
    sendings = defaultdict(list)
    for id, time, host, session, reason, tokens in rows:
        if (host, session) in states:
            sendings[id].append(_Sending(time, (host, session), reason, tokens))
    return sendings, states


def _since_reviewed(record: Record, sent: Sequence[_Sending]) -> list[_Sending]:
    """Start the count again where a person has confirmed or revised the memory, as the advice asks."""
    events = (event for event in record.events if event.type in (CONFIRM, REVISE))
    reviewed = max((event.time for event in events if not event.data.get("agent")), default=0)
    return [each for each in sent if int(each.time) > reviewed]  # An event's time is in whole seconds.


def _has_sign(record: Record, sent: Sequence[_Sending], states: Mapping[tuple[str, str], HookState]) -> bool:
    if any(event.type in (CONFIRM, REVISE) and event.time >= int(sent[0].time) for event in record.events):
        return True
    return any(record.id in states[each.session].relied_on for each in sent)


def _entry(record: Record, content: Content, sent: Sequence[_Sending]) -> Unused:
    # Reasons that differ only in a path or a number have one cause, and so the same advice.
    ((advice, _),) = Counter(_advice(record, each.reason) for each in sent).most_common(1)
    reasons = Counter(each.reason for each in sent if _advice(record, each.reason) == advice)
    ((reason, _),) = reasons.most_common(1)
    return Unused(
        id=record.id,
        kind=content.kind,
        text=content.text,
        sessions=len({each.session for each in sent}),
        sent=len(sent),
        tokens=sum(each.tokens for each in sent),
        reason=with_words(reason, content),
        advice=advice,
    )


def _advice(record: Record, reason: str) -> str:
    """Say what would stop the memory from being sent for this reason."""
    if record.file:
        return f"narrow, reword or delete {record.file}"
    revise = f"stilltrue revise {record.id[:8]}"
    if reason == "is pinned":
        mend = f"unpin it ('stilltrue unpin {record.id[:8]}')"
    elif reason.startswith(("cites", "rests on")):
        mend = f"cite less code ('{revise} --cite PATH::SYMBOL')"
    elif reason == "is a decision":
        mend = f"cite the code that it is about ('{revise} --cite PATH::SYMBOL')"
    elif reason.startswith(("applies to", "names", "is a check", "is about", "mentions")):
        verb = "narrow its scope" if record.content.scope else "limit it to some paths"
        mend = f"{verb} ('{revise} --scope GLOB')"
    else:
        mend = f"give it more specific words ('{revise} TEXT')"
    return f"{mend}, or forget it"
