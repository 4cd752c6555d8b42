"""Reads the hook log for `why` and `stats`: what a session was given, and what hooks have cost."""

from contextlib import closing
from itertools import groupby

from stilltrue.base import clock
from stilltrue.context.hook_log import HookLog
from stilltrue.context.model import Given, HostUse, Stats
from stilltrue.errors import InputError
from stilltrue.memory import audit, read_counts
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

_GIVEN_COLUMNS = [name for name in Given._fields if name != "text"]


def stats(workspace: Workspace) -> Stats:
    since = clock.real() - read_counts.DAYS * clock.DAY
    with closing(HookLog(workspace.checkout.state_folder)) as hook_log:
        query = "SELECT host, time, event, ms, tokens, error FROM calls WHERE time >= ? ORDER BY host, time"
        rows = hook_log.rows(query, since)
    hosts = []
    for host, calls in groupby(rows, lambda row: row[0]):
        _, times, events, durations, tokens, errors = zip(*calls, strict=True)
        ms = sorted(map(round, durations))
        failures = [error for error in errors if error]
        last_fired = dict(zip(events, times, strict=True))
        use = HostUse(
            host=host,
            calls=len(ms),
            tokens=sum(tokens),
            median_ms=ms[len(ms) // 2],
            slowest_ms=ms[-1],
            errors=len(failures),
            last_error=failures[-1] if failures else "",
            fired={event: clock.iso(time) for event, time in last_fired.items()},
        )
        hosts.append(use)
    written, wrong = audit.written_and_wrong(Tiers.of(workspace), since)
    served, withheld = read_counts.totals(workspace.checkout.state_folder)
    return Stats(
        days=read_counts.DAYS,
        written=written,
        served=served,
        withheld=withheld,
        wrong=wrong,
        hosts=tuple(hosts),
    )


def given(workspace: Workspace, prefix: str) -> list[Given]:
    """Return what hooks gave the session whose id starts with `prefix`, with each memory's present text."""
    with closing(HookLog(workspace.checkout.state_folder)) as hook_log:
        session = _find_session(hook_log, prefix)
        query = f"SELECT {', '.join(_GIVEN_COLUMNS)} FROM given WHERE session = ? ORDER BY rowid"
        rows = [dict(zip(_GIVEN_COLUMNS, row, strict=True)) for row in hook_log.rows(query, session)]
    tiers = Tiers.of(workspace)
    ids = sorted({row["name"] for row in rows if row["kind"] != "rule"})
    texts = {}
    for store in tiers.stores():
        for record in store.records(ids):
            if tiers.may_inject(record, session):
                texts[record.id] = record.content.text
    for row in rows:
        row.update(time=clock.iso(row["time"]), text=texts.get(row["name"], ""))
    return [Given(**row) for row in rows]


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
