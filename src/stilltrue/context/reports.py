"""Reading the ledger: what a session was given, and what hooks have cost."""

from contextlib import closing
from itertools import groupby

from stilltrue.base import clock
from stilltrue.context.hook_log import HookLog
from stilltrue.context.model import Given, HostUse, Stats
from stilltrue.errors import InputError
from stilltrue.memory import audit, read_counts
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


def stats(workspace: Workspace) -> Stats:
    since = clock.real() - read_counts.DAYS * clock.DAY
    with closing(HookLog(workspace.checkout.state_folder)) as hook_log:
        query = "SELECT host, time, event, ms, tokens, error FROM calls WHERE time >= ? ORDER BY host, time"
        rows = hook_log.rows(query, since)
    hosts = []
    for host, calls in groupby(rows, lambda row: row[0]):
        _, times, events, durations, tokens, errors = zip(*calls, strict=True)
        ms, failures = sorted(map(round, durations)), [error for error in errors if error]
        fired = {event: clock.iso(time) for event, time in dict(zip(events, times, strict=True)).items()}
        last_error = "".join(failures[-1:])
        hosts.append(
            HostUse(host, len(ms), sum(tokens), ms[len(ms) // 2], ms[-1], len(failures), last_error, fired)
        )
    written, wrong = audit.written_and_wrong(Tiers.of(workspace), since)
    return Stats(
        read_counts.DAYS, written, *read_counts.totals(workspace.checkout.state_folder), wrong, tuple(hosts)
    )


def given(workspace: Workspace, prefix: str) -> list[Given]:
    with closing(HookLog(workspace.checkout.state_folder)) as hook_log:
        query = "SELECT session FROM sessions WHERE substr(session, 1, ?) = ? ORDER BY time DESC"
        sessions = list(dict.fromkeys(row[0] for row in hook_log.rows(query, len(prefix), prefix)))
        if prefix and not sessions:
            raise InputError(
                f"no hook has run in a session '{prefix[:40]}'; 'stilltrue why' shows the latest"
            )
        if prefix and len(sessions) > 1 and prefix not in sessions:
            raise InputError(
                f"'{prefix}' could be {' or '.join(sessions[:3])}; give more of the session's id"
            )
        columns = "time, host, session, window, subagent, event, kind, name, reason, tokens"
        session = prefix if prefix in sessions else "".join(sessions[:1])
        rows = hook_log.rows(f"SELECT {columns} FROM given WHERE session = ? ORDER BY rowid", session)
    ids = sorted({row[7] for row in rows if row[6] != "rule"})
    records = (record for store in Tiers.of(workspace).stores() for record in store.records(ids))
    texts = {
        record.id: record.content.text
        for record in records
        if Tiers.of(workspace).may_inject(record, session)
    }
    return [Given._make((clock.iso(row[0]), *row[1:8], texts.get(row[7], ""), *row[8:])) for row in rows]
