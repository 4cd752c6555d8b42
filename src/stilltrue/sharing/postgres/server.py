"""Connects to PostgreSQL, retries through an outage, and keeps the password out of messages."""

import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from stilltrue.errors import InputError, OutsideError, warn

_T = TypeVar("_T")
_MAX_PAUSE_SECONDS = 1.0
_IDLE_SECONDS = 0.1
QUIET_SECONDS = 10.0
_DEFAULTS = {"application_name": "stilltrue", "connect_timeout": 10, "keepalives_idle": 30}
_TEMPORARY_STATES = ("08", "25P03", "40", "53300", "55P03", "57")
"""The SQL states of a lost connection, a deadlock, too many clients and a restart."""
# A failure to connect has no SQL state.
_REFUSED = r"authentication|password|does not exist|pg_hba|invalid|(?i:permi(tted|ssion))|certificate|SSL was"


class BusyError(Exception):
    """Other clients held the store's lock for too long, so the step is worth another try."""


class _Watch:
    """Ends a query that takes too long. A frozen server keeps its socket open, so only this side can."""

    def __init__(self) -> None:
        self._deadlines: dict[psycopg.Connection[Any], float] = {}
        self._lock, self._is_running = threading.Lock(), False

    @contextmanager
    def limit(self, connection: psycopg.Connection[Any], seconds: float) -> Iterator[None]:
        with self._lock:
            self._deadlines[connection] = time.monotonic() + seconds
            # One thread serves a run of queries, since starting it costs more than most of them.
            if not self._is_running:
                threading.Thread(target=self._run, daemon=True).start()
                self._is_running = True
        try:
            yield
        finally:
            with self._lock:
                del self._deadlines[connection]

    def _run(self) -> None:
        while True:
            time.sleep(_IDLE_SECONDS)
            with self._lock:
                for connection, deadline in self._deadlines.items():
                    if time.monotonic() > deadline:
                        _disconnect(connection)
                if not self._deadlines:
                    self._is_running = False
                    return


class Server:
    def __init__(self, url: str, timeout: int) -> None:
        self.timeout = timeout
        self._options = {**_DEFAULTS, "connect_timeout": min(timeout, 10), **_parse(url)}
        self._connection: psycopg.Connection[Any] | None = None
        self._spare: psycopg.Connection[Any] | None = None
        self._process, self._watch = os.getpid(), _Watch()

    def close(self) -> None:
        # After a fork the socket is still the parent's.
        for connection in (self._connection, self._spare):
            if connection and self._process == os.getpid():
                connection.close()
        self._connection = self._spare = None

    def retry(self, step: Callable[[], _T], outcome: Callable[[], str] = lambda: "nothing was lost") -> _T:
        """Run a step, and repeat it on a new connection while the server is down, until the timeout."""
        deadline, pause = time.monotonic() + self.timeout, 0.02
        quiet_until = time.monotonic() + QUIET_SECONDS
        while True:
            try:
                return step()
            except (psycopg.Error, BusyError) as error:
                reason, is_temporary = self._reason(error), _is_temporary(error)
                self.close()
            # This is outside `except`, so it does not carry the driver's error, which holds the password.
            if not is_temporary or time.monotonic() > deadline:
                waited = f" (tried for {self.timeout} s, share.timeout_seconds)" if is_temporary else ""
                raise OutsideError(f"cannot use PostgreSQL: {reason}{waited}; {outcome()}")
            if time.monotonic() >= quiet_until:
                quiet_until = float("inf")
                warn(f"waiting up to {self.timeout} s for PostgreSQL: {reason}")
            time.sleep(pause * os.urandom(1)[0] / 255)
            pause = min(pause * 2, _MAX_PAUSE_SECONDS)

    def rows(self, query: str, values: Mapping[str, object] | None = None) -> list[Any]:
        return self._execute(self._connect(), query, values)

    def wait_for(self, query: str, values: Mapping[str, object], meanwhile: Callable[[], None]) -> list[Any]:
        """Run a query that may block. While it does, `meanwhile` is called often, on a second connection."""
        blocked = self._connect()
        with futures.ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self._execute, blocked, query, values)
            self._connection = self._spare
            try:
                while not futures.wait([answer], _IDLE_SECONDS).done:
                    meanwhile()
            except BaseException:
                _disconnect(blocked)
                raise
            finally:
                self._connection, self._spare = blocked, self._connection
        return answer.result()

    def _execute(
        self, connection: psycopg.Connection[Any], query: str, values: Mapping[str, object] | None
    ) -> list[Any]:
        with self._watch.limit(connection, self.timeout + 1):
            cursor = connection.execute(query, values)
            return cursor.fetchall() if cursor.rownumber is not None else []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # At a stricter level, what others committed while we waited for our turn could not be seen.
        self.rows("BEGIN ISOLATION LEVEL READ COMMITTED")
        try:
            yield
        except BaseException:
            try:
                self.rows("ROLLBACK")
            except psycopg.Error:
                self.close()
            raise
        self.rows("COMMIT")

    def _connect(self) -> psycopg.Connection[Any]:
        if self._process != os.getpid():
            self.close()
            self._process, self._watch = os.getpid(), _Watch()
        # A broken connection stays until `retry` closes it, so no step goes on outside its transaction.
        if not self._connection:
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        return self._connection

    def _reason(self, error: Exception) -> str:
        text = str(error)
        for key in ("password", "sslpassword"):
            if secret := self._options.get(key):
                text = text.replace(str(secret), "***")
        return " ".join(text.partition("\n")[0].split())[:300]


def _parse(url: str) -> dict[str, Any]:
    # With a stray @ or /, part of the password would be taken for the host, and be named in errors.
    if re.fullmatch(r"postgres(ql)?://([^@/]*@)?[^@]*", url):
        with suppress(psycopg.Error, ValueError):
            options = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
                return options
    raise InputError(
        "STILLTRUE_POSTGRES_URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
        "percent-encode any @, / or % within a part"
    )


def _is_temporary(error: psycopg.Error | BusyError) -> bool:
    if isinstance(error, BusyError):
        return True
    if error.sqlstate:
        return error.sqlstate.startswith(_TEMPORARY_STATES)
    return isinstance(error, psycopg.OperationalError) and not re.search(_REFUSED, str(error))


def _disconnect(connection: psycopg.Connection[Any]) -> None:
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)
