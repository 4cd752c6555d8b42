"""Chooses the remote. Only the environment can name a database, never a file or anything that is synced."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.journal import Journal
from stilltrue.sharing.branch import GitRemote
from stilltrue.sharing.model import Part, Remote
from stilltrue.sharing.outgoing import Outgoing

if TYPE_CHECKING:
    from stilltrue.sharing.postgres.store import EventStore


class Remotes:
    """Holds the remotes of one clone. A connection to PostgreSQL is kept from one call to the next."""

    def __init__(self, checkout: Checkout, settings: ShareSettings, journal: Journal) -> None:
        self._checkout, self._settings, self._journal = checkout, settings, journal
        self._stores: dict[tuple[str, str], EventStore] = {}

    def choose(self, parts: Sequence[Part], kind: str) -> Remote:
        if not kind:
            kind = "postgres" if postgres_url() else "git"
        if kind == "git":
            return GitRemote(self._checkout, self._settings, self._journal, parts)
        key = (postgres_url(), store_name())
        if key not in self._stores:
            self._stores.setdefault(key, _open_store(self._checkout, self._settings))
        from stilltrue.sharing.postgres.remote import PostgresRemote

        outgoing = Outgoing(self._checkout, self._settings.remote, self._journal)
        return PostgresRemote(self._stores[key], self._journal, parts, outgoing)

    def close(self) -> None:
        while self._stores:
            _, store = self._stores.popitem()
            store.server.close()


def postgres_url() -> str:
    return os.environ.get("STILLTRUE_POSTGRES_URL", "").strip()


def reach_postgres(checkout: Checkout, settings: ShareSettings, max_seconds: int) -> str:
    """Check that this repository's store can be read, and return its name."""
    seconds = min(settings.timeout_seconds, max_seconds)
    store = _open_store(checkout, settings._replace(timeout_seconds=seconds))
    with closing(store.server):
        store.server.retry(store.check_owner)
    return store.name


def postgres_has_events(checkout: Checkout, settings: ShareSettings, seconds: int) -> bool:
    store = _open_store(checkout, settings._replace(timeout_seconds=seconds))
    with closing(store.server):
        return store.server.retry(store.has_events)


def store_name() -> str:
    return os.environ.get("STILLTRUE_POSTGRES_STORE", "").strip()


def require_driver() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise InputError(
            "STILLTRUE_POSTGRES_URL is set, but psycopg cannot be loaded; "
            "install stilltrue with its 'postgres' extra, or unset the variable to use git"
        ) from None


def _open_store(checkout: Checkout, settings: ShareSettings) -> "EventStore":
    if not postgres_url():
        raise InputError("STILLTRUE_POSTGRES_URL is not set; set it to postgresql://USER@HOST/DATABASE")
    require_driver()
    from stilltrue.sharing.postgres.server import Server
    from stilltrue.sharing.postgres.store import EventStore

    server = Server(postgres_url(), settings.timeout_seconds)
    return EventStore(server, checkout, settings.remote, store_name())
