"""Reads from the hooks' log what a session was given or nearly given, and adds the memories' words."""

from collections.abc import Collection
from contextlib import closing

from stilltrue.base import clock
from stilltrue.context import brief
from stilltrue.context.hook_log import HookLog, HookState, split_at_quotation, word_mark
from stilltrue.context.model import Given, NearMiss
from stilltrue.errors import InputError
from stilltrue.memory import terms
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.record import Content
from stilltrue.memory.tiers import Tiers

_GIVEN_COLUMNS = [name for name in Given._fields if name != "text"]
_ENDINGS = ("s", "es", "ed", "ing")
_SHORTEST_STEM = 3


def given(tiers: Tiers, prefix: str) -> list[Given]:
    with closing(HookLog(tiers.workspace.checkout.state_folder)) as hook_log:
        session = _find_session(hook_log, prefix)
        query = f"SELECT {', '.join(_GIVEN_COLUMNS)} FROM given WHERE session = ? ORDER BY rowid"
        rows = [dict(zip(_GIVEN_COLUMNS, row, strict=True)) for row in hook_log.rows(query, session)]
    contents = readable(tiers, {row["name"] for row in rows if row["kind"] != "rule"}, session)
    for row in rows:
        content = contents.get(row["name"], Content(""))
        row.update(time=clock.iso(row["time"]), text=content.text, reason=with_words(row["reason"], content))
    return [Given(**row) for row in rows]


def near_misses(tiers: Tiers, prefix: str) -> list[NearMiss]:
    """Return a session's near misses, without the memories that are gone or that the caller may not see."""
    with closing(HookLog(tiers.workspace.checkout.state_folder)) as hook_log:
        session = _find_session(hook_log, prefix)
        states = hook_log.rows("SELECT host, state FROM sessions WHERE session = ?", session)
    found = []
    for host, stored in states:
        for key, (time, subagent, event, reason) in HookState(stored).near_misses.items():
            window, _, id = key.partition(":")
            found.append(
                NearMiss(clock.iso(time), host, session, int(window), subagent, event, id, "", reason)
            )
    contents = readable(tiers, {each.id for each in found}, session)
    return [
        each._replace(text=content.text, reason=with_words(each.reason, content))
        for each in found
        if (content := contents.get(each.id))
    ]


def with_words(reason: str, content: Content) -> str:
    """Put back the words that the log left out of a reason. One that the memory no longer has is "…"."""
    start, marks, end_of_reason = split_at_quotation(reason)
    if not marks:
        return reason
    text = " ".join((content.text, content.subject, content.reason))
    bare = (word.strip("`'\"()[]{}<>,.;:!?*").rpartition("/")[2] for word in text.split())
    words = list(dict.fromkeys((*terms.of_text(text), *filter(None, bare))))
    # A reason may quote a stem, or the prompt's form of a word.
    forms = [(word[:end], word) for word in words for end in range(_SHORTEST_STEM, len(word))]
    forms += [(word + ending, word) for word in words for ending in _ENDINGS]
    by_mark = {word_mark(form): word for form, word in forms}
    by_mark |= {word_mark(word): word for word in reversed(words)}
    quoted = (by_mark.get(mark, "…") if mark.startswith("#") else mark for mark in marks)
    return f"{start}{' '.join(quoted)}{end_of_reason}"


def readable(tiers: Tiers, ids: Collection[str], session: str) -> dict[str, Content]:
    """Return what these memories say. An agent gets only the words that a hook could send it now."""
    records = (record for store in tiers.stores() for record in store.records(sorted(ids)))
    contents = {each.id: each.content for each in records if tiers.may_inject(each, session)}
    if not tiers.workspace.agent:
        return contents
    with tiers.workspace.citations.checker() as checker:
        candidates = Candidates(tiers, checker, session)
        memories = list(filter(None, map(candidates.verify_id, contents)))
    return {
        each.id: contents[each.id]._replace(text=each.text, subject=each.subject, reason=each.reason)
        for each in memories
        if (item := brief.item_for(each, "")) and item.text
    }


def _find_session(hook_log: HookLog, prefix: str) -> str:
    """Return the id of the one session that starts with `prefix`, or with no prefix that of the latest."""
    query = "SELECT session FROM sessions WHERE substr(session, 1, ?) = ? ORDER BY time DESC"
    sessions: list[str] = list(dict.fromkeys(row[0] for row in hook_log.rows(query, len(prefix), prefix)))
    if prefix in sessions:
        return prefix
    if prefix and not sessions:
        raise InputError(f"no hook has run in a session '{prefix[:40]}'; 'stilltrue why' shows the latest")
    if prefix and len(sessions) > 1:
        raise InputError(f"'{prefix}' could be {' or '.join(sessions[:3])}; give more of the session's id")
    return sessions[0] if sessions else ""
