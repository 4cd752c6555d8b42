"""`repository.state`."""

import builtins
import os

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.journal import Event, intake
from stilltrue.work import transactions
from stilltrue.work.erasing import Erased, Marks
from stilltrue.work.state import events, forgetting, rows
from stilltrue.work.state.model import Checkpoint, StateWrite, VersionConflictError
from stilltrue.workspace import Workspace


class Checkpoints:
    """Named JSON values. With `shared`, a call pulls first, and a write is decided through the remote."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def get(self, key: str, *, shared: bool = False) -> Checkpoint:
        """A key that was never written has the value None and the version 0."""
        _check(key)
        if not transactions.has_journal(self._workspace, pull=shared):
            return Checkpoint(key, None, 0)
        with self._workspace.journal.reading() as db:
            return rows.current(db, key)

    def set(
        self, key: str, value: object, *, if_version: int | None = None, shared: bool = False
    ) -> Checkpoint:
        """Raises VersionConflictError if `if_version` is given and is not the current version."""
        _check(key)
        if if_version is not None and (type(if_version) is not int or if_version < 0):
            raise InputError("the version must be a whole number as 'get' gave it, or 0 for a new key")
        stored = events.plain(value)

        def decide() -> tuple[list[Event], Checkpoint]:
            with self._workspace.journal.reading() as db:
                version, counted = rows.totals(db, key)
                if if_version not in (None, version):
                    raise VersionConflictError(rows.current(db, key))
                replaces = [event.id for event in rows.heads(db, key)]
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
        """The newest writes, in the order that they were made."""
        _check(key)
        transactions.check_number("the count", last, 10**9)
        if not transactions.has_journal(self._workspace, pull=shared):
            return []
        with self._workspace.journal.reading() as db:
            return rows.history(db, key, last)[::-1]

    def forget(self, key: str, *, purge: bool = False, shared: bool = False) -> Erased:
        """Erase a key and every value that it has had. `purge` also replaces the remote's history."""
        _check(key)
        return forgetting.forget(self._workspace, key, purge=purge, shared=shared)

    def _event(self, type: str, key: str, body: fields.Json) -> Event:
        screen.refuse("the key", key)
        with self._workspace.journal.reading() as db:
            if first := rows.first(db, key):
                body = {**body, "follows": first}
        event = transactions.event(self._workspace, type, os.urandom(12).hex(), {"key": key, **body})
        event = Marks(self._workspace.journal, forgetting.KIND, key).after(event)
        try:
            intake.check(event)
        except InputError as error:
            raise InputError(f"the value cannot be stored: {error}") from None
        return event

    def list(self, *, shared: bool = False) -> builtins.list[Checkpoint]:
        transactions.has_journal(self._workspace, pull=shared)
        return [
            self.get(key) for (key,) in self._workspace.journal.rows("SELECT key FROM state_keys ORDER BY 1")
        ]


def _check(key: str) -> None:
    transactions.check_name("a key", key)
