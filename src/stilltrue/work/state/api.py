"""Implements `Repository.state`."""

import builtins
import os
from collections.abc import Sequence

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import erasing, transactions
from stilltrue.work.erasing import Erased, Erasure, Marks
from stilltrue.work.state import events
from stilltrue.work.state.events import Checkpoint, StateWrite, VersionConflictError
from stilltrue.workspace import Workspace

KIND = "state"


class Checkpoints:
    """Keeps named JSON values. With `shared`, a call pulls first, and writes through the remote."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def get(self, key: str, *, shared: bool = False) -> Checkpoint:
        """Read a key. One that was never written has the value None and the version 0."""
        _check(key)
        if not transactions.has_journal(self._workspace, pull=shared):
            return Checkpoint(key, None, 0)
        with self._workspace.journal.reading() as db:
            return events.current(db, key)

    def set(
        self, key: str, value: object, *, if_version: int | None = None, shared: bool = False
    ) -> Checkpoint:
        """Write a value. Raises VersionConflictError if `if_version` is given and is not the current one."""
        _check(key)
        if if_version is not None and (type(if_version) is not int or if_version < 0):
            raise InputError("the version must be a whole number as 'get' gave it, or 0 for a new key")
        stored = events.storable_value(value)

        def decide() -> tuple[list[Event], Checkpoint]:
            with self._workspace.journal.reading() as db:
                version, counted = events.totals(db, key)
                if if_version not in (None, version):
                    raise VersionConflictError(events.current(db, key))
                replaces = [event.id for event in events.heads(db, key)]
            body = {"version": version + 1, "replaces": replaces, "counted": counted, "value": stored}
            return [self._event(events.SET, key, body)], Checkpoint(key, stored, version + 1)

        return transactions.exclusively(self._workspace, decide, shared=shared)

    def add(self, key: str, amount: int = 1, *, shared: bool = False) -> Checkpoint:
        """Add to a counter. No addition is lost, shared or not; with `shared` the total is exact at once."""
        _check(key)
        events.check_amount(amount)

        def decide() -> tuple[list[Event], Checkpoint]:
            now = self.get(key)
            if now.version and type(now.value) is not int:
                raise InputError(f"'{key}' does not hold a whole number; set it to one, or use another key")
            after = now._replace(value=(now.value or 0) + amount, version=now.version + 1)
            return [self._event(events.ADD, key, {"version": after.version, "amount": amount})], after

        return transactions.exclusively(self._workspace, decide, shared=shared)

    def log(self, key: str, *, last: int = 20, shared: bool = False) -> builtins.list[StateWrite]:
        """Return the newest writes, in the order that they were made."""
        _check(key)
        transactions.check_number("the count", last, 10**9)
        transactions.has_journal(self._workspace, pull=shared)
        return [events.as_write(event) for event in _writes(self._workspace, key, last)]

    def forget(self, key: str, *, purge: bool = False, shared: bool = False) -> Erased:
        """Erase a key and every value that it has had. `purge` also replaces the remote's history."""
        _check(key)
        workspace = self._workspace

        def plan() -> Erasure:
            marks = Marks(workspace.journal, KIND, key)
            if writes := _writes(workspace, key):
                return Erasure(len(writes), [write.record for write in writes], marks.new(workspace))
            if not marks.latest:
                raise InputError(f"there is no checkpoint '{key}' here; see 'stilltrue state list'")
            return Erasure(0)

        return erasing.erase(workspace, plan, purge=purge, shared=shared)

    def _event(self, type: str, key: str, body: fields.Json) -> Event:
        screen.refuse("the key", key)
        query = "SELECT id FROM state_writes WHERE key = ? ORDER BY version, id LIMIT 1"
        if first := self._workspace.journal.rows(query, key):
            body = {**body, "follows": first[0][0]}
        event = transactions.event(self._workspace, type, os.urandom(12).hex(), {"key": key, **body})
        event = Marks(self._workspace.journal, KIND, key).after(event)
        try:
            intake.check(event)
        except InputError as error:
            raise InputError(f"the value cannot be stored: {error}") from None
        return event

    def list(self, *, shared: bool = False) -> builtins.list[Checkpoint]:
        transactions.has_journal(self._workspace, pull=shared)
        keys = self._workspace.journal.rows("SELECT key FROM state_keys ORDER BY 1")
        return [self.get(key) for (key,) in keys]


def _check(key: str) -> None:
    transactions.check_name("a key", key)


def arrived(workspace: Workspace, new: Sequence[Event]) -> None:
    """Erase the writes that are older than their key's erasure, or that build on an erased value."""
    journal = workspace.journal
    written: dict[str, list[Event]] = {}
    for event in filter(events.is_known, new):
        written.setdefault(event.data["key"], []).append(event)
    has_mark = erasing.has_mark(new, KIND)

    def plan() -> Erasure:
        late: dict[str, str] = {}
        for key in [key for (key,) in journal.rows("SELECT key FROM state_keys")] if has_mark else written:
            marks = Marks(journal, KIND, key)
            if not marks.whole:
                continue
            writes = _writes(workspace, key) if has_mark else written[key]
            for write in sorted(writes, key=lambda write: write.data["version"]):
                basis = [*fields.list_of(write.data, "replaces", str), write.data.get("follows")]
                ids = [id for id in basis if isinstance(id, str)]
                is_built_on_it = any(id in late or (id < marks.whole and not journal.has(id)) for id in ids)
                if is_built_on_it or marks.covers(write):
                    late[write.id] = write.record
        return Erasure(len(late), list(late.values()))

    if written or has_mark:
        erasing.erase_late(workspace, plan)


def _writes(workspace: Workspace, key: str, last: int = -1) -> list[Event]:
    """Return all of a key's writes or the `last` few, in the order that they were made."""
    query = """SELECT line, mine FROM state_writes JOIN events USING (id) WHERE key = ?
        ORDER BY version DESC, id DESC LIMIT ?"""
    return [Event.from_line(*row) for row in reversed(workspace.journal.rows(query, key, last))]
