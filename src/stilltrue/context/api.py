"""Implements `Repository.context`: the brief, instruction files, saved output, and reports on hooks."""

from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

from stilltrue import instructions
from stilltrue.base import clock
from stilltrue.context import brief, respond
from stilltrue.context.hook_log import HookLog
from stilltrue.context.model import Brief, Given, HostUse, Stats
from stilltrue.context.pack import STALE, Pack
from stilltrue.errors import InputError, warn
from stilltrue.hosts import HOSTS
from stilltrue.instructions import Instruction
from stilltrue.memory import audit, lifetime, read_counts
from stilltrue.memory.api import Names, several
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.instructions.lint import Finding


class Context:
    """Says what an agent is told. Paths are relative to the folder that was opened, or else to the root."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def brief(self, query: str = "", *, paths: Names = (), budget: int | None = None) -> Brief:
        """Return what to know before starting, in `budget` tokens, without what the agent's host loads."""
        if budget is not None and budget < 1:
            raise InputError("the budget must be at least 1")
        workspace, in_play = self._workspace, self._in_play(paths)
        tiers = Tiers.of(workspace)
        on, reason = tiers.switch()
        if on:
            lifetime.note_work(tiers)
            lifetime.sweep(tiers)
        else:
            warn(f"memory is off, because of {reason}")
        host = workspace.agent if workspace.agent in HOSTS else ""
        rules = [each for each in self.rules(paths, agent=host) if host not in each.loaded_by]
        pack = Pack(budget or workspace.settings.context.start_tokens)
        with workspace.citations.checker() as checker:
            candidates = Candidates(tiers, checker)
            task = respond.current_task(workspace) if on else None
            add_task = task.add_short_form if task else None
            brief.fill(pack, candidates, rules=rules, query=query, paths=in_play, add_task=add_task)
        text = pack.close(asked_for=True)
        brief.count_and_renew(candidates, pack.items)
        too_long = [item for item in pack.items if item.kind == "long"]
        return Brief(
            text=text,
            memories=tuple(item.name for item in pack.items if item.is_served),
            stale=tuple(item.name for item in pack.items if item.state == STALE),
            omitted=len(pack.left_out) + pack.unread + len(too_long),
        )

    def rules(self, paths: Names = (), *, agent: str = "") -> list[Instruction]:
        """Return the instruction files that apply to the paths, and to an agent, the most specific first."""
        checkout, folder = self._workspace.checkout, self._workspace.folder
        return instructions.applying(checkout, self._in_play(paths), agent, checkout.relative(folder, folder))

    def lint(self) -> "list[Finding]":
        """Return what has gone stale in instruction files, or contradicts or repeats itself."""
        from stilltrue.instructions import lint

        return lint.findings(self._workspace.checkout, self._workspace.citations)

    def output(self, handle: str, *, start: int = 1, lines: int = 200, search: str = "") -> str:
        """Return a page of a long tool output that a hook saved, or the lines of it that contain `search`."""
        from stilltrue.context import outputs

        self._require_on()
        folder = respond.outputs_folder(self._workspace)
        return outputs.read(folder, handle, start=start, lines=lines, search=search)

    def stats(self) -> Stats:
        """Return what memory has done in this clone lately, and what each host's hooks have cost."""
        return _stats(self._workspace)

    def why(self, session: str = "") -> list[Given]:
        """Return what hooks gave a session, in order. Its id may be shortened, and defaults to the latest."""
        if self._workspace.agent:
            self._require_on()
        return _given(self._workspace, session)

    def _in_play(self, paths: Names) -> list[str]:
        checkout, folder = self._workspace.checkout, self._workspace.folder
        return [checkout.in_play(checkout.relative(path, folder)) for path in several(paths)]

    def _require_on(self) -> None:
        on, reason = Tiers.of(self._workspace).switch()
        if not on:
            raise InputError(f"memory is off, because of {reason}")


_GIVEN_COLUMNS = [name for name in Given._fields if name != "text"]


def _stats(workspace: Workspace) -> Stats:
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


def _given(workspace: Workspace, prefix: str) -> list[Given]:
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
