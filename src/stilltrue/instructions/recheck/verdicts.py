"""Keeps the verdicts on statements, in a database that all the worktrees of one clone share."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from stilltrue.base import sqlite
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout

_TABLE = """
CREATE TABLE IF NOT EXISTS verdicts (
    key TEXT PRIMARY KEY, path TEXT, statement TEXT, doubts TEXT, verdict TEXT, text TEXT, holds_at TEXT);
"""
_FORMAT = sqlite.Format(version=1, tables=_TABLE, settings="PRAGMA synchronous = FULL")
_MAX_KEPT = 20_000


class Judged(NamedTuple):
    key: str
    path: str
    statement: str
    """A digest of the statement's file and words."""
    doubts: str
    """The states of the doubts that were answered, with spaces between."""
    verdict: str
    text: str | None
    """The proposed wording, if there is one. An empty one takes the statement out."""
    holds_at: str
    """For `true`, the commit whose code was judged, unless the code was not committed."""


def load(checkout: Checkout) -> list[Judged]:
    """Return every verdict, the newest first."""
    if not os.path.exists(database(checkout)):
        return []
    with _connection(checkout) as db:
        return [Judged(*row) for row in db.execute("SELECT * FROM verdicts ORDER BY rowid DESC")]


def overruled(checkout: Checkout) -> set[tuple[str, str]]:
    """Return the file and state of each doubt that was raised only about lines that were judged true."""
    given = [(each.path, state, each.verdict) for each in load(checkout) for state in each.doubts.split()]
    upheld = {(path, state) for path, state, verdict in given if verdict != "true"}
    return {(path, state) for path, state, _ in given} - upheld


def add(checkout: Checkout, judged: Judged) -> None:
    with _connection(checkout) as db, sqlite.writing(db):
        db.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?)", sqlite.bindable(judged))
        db.execute("DELETE FROM verdicts WHERE rowid < (SELECT max(rowid) FROM verdicts) - ?", (_MAX_KEPT,))


def database(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, "lines.db")


@contextmanager
def _connection(checkout: Checkout) -> Iterator[sqlite3.Connection]:
    path = database(checkout)
    try:
        with closing(sqlite.connect_or_create(path, _FORMAT)) as db:
            yield db
    except (sqlite3.Error, OSError) as error:
        advice = "if it is damaged, delete it, and its lines will be asked about again"
        raise OutsideError(f"cannot use {path}: {sqlite.explained(path, error, advice)}") from None
