"""Makes the line in which an event leaves the machine, without any file text that the remote lacks.

The journal keeps the whole event, so this clone keeps its diffs. A clone that meets two lines for one event
may take that for an edit, so an event that came from a remote, or went to it, is sent there the same again.
"""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property

from stilltrue.base import digests
from stilltrue.citations.concealing import concealed_in
from stilltrue.git import Checkout
from stilltrue.git.published import Published, TipsNow
from stilltrue.journal import Event, Journal

_SCHEMA = (
    # The line is null where it is the journal's own.
    "TABLE IF NOT EXISTS shared_lines (id TEXT PRIMARY KEY, remote TEXT NOT NULL, line TEXT)",
    """TRIGGER IF NOT EXISTS shared_lines_end AFTER DELETE ON events
    BEGIN DELETE FROM shared_lines WHERE id = old.id; END""",
)


class Outgoing:
    def __init__(
        self, checkout: Checkout, remote: str, journal: Journal, tips_now: TipsNow | None = None
    ) -> None:
        """`remote` is the git remote whose code counts as published, also for events that go elsewhere."""
        self._checkout, self._remote, self._journal, self._tips_now = checkout, remote, journal, tips_now

    def lines(self, events: Sequence[Event]) -> list[bytes]:
        shared = self._shared_lines(list(filter(_cites, events)))
        return [(shared.get(event.id) or event.line()).encode() for event in events]

    def record_arrived(self, events: Iterable[Event]) -> None:
        self._record({event.id: None for event in events if _cites(event)})

    @cached_property
    def _address(self) -> str:
        """Return a digest of the remote's URL, since its name can be given to another repository."""
        return digests.sha256(os.fsencode(self._checkout.config().get(f"remote.{self._remote}.url", "")))

    def _shared_lines(self, events: Sequence[Event]) -> dict[str, str | None]:
        if not events:
            return {}
        published = Published(self._checkout, self._remote, tips_now=self._tips_now)
        shared = {}
        for event, (remote, line) in zip(events, self._earlier(events), strict=True):
            if remote != self._address:
                data = concealed_in(json.loads(line) if line else event.data, published)
                shared[event.id] = None if data == event.data else event._replace(data=data).line()
            else:
                shared[event.id] = line
        self._record(shared)
        return shared

    def _earlier(self, events: Sequence[Event]) -> list[tuple[str | None, str | None]]:
        """Return, for each event, the remote that it was last shared with and its line there."""
        if not self._journal.rows("SELECT 1 FROM sqlite_master WHERE name = 'shared_lines'"):
            return [(None, None)] * len(events)
        query = "SELECT remote, line FROM shared_lines WHERE id = ?"
        with self._journal.reading() as db:
            return [db.execute(query, (event.id,)).fetchone() or (None, None) for event in events]

    def _record(self, lines: dict[str, str | None]) -> None:
        if not lines:
            return
        with self._journal.writing() as db:
            for definition in _SCHEMA:
                db.execute(f"CREATE {definition}")
            # An event may have been forgotten meanwhile, and its text must not come back.
            query = "REPLACE INTO shared_lines SELECT id, ?, ? FROM events WHERE id = ?"
            db.executemany(query, ((self._address, line, id) for id, line in lines.items()))


def _cites(event: Event) -> bool:
    """Return whether an event may quote files, as a memory or a task's decision does.

    A checkpoint's value is the user's own, whatever its keys.
    """
    return bool(event.data.get("citations") or event.data.get("decisions"))
