"""Speaks IRC over one connection: TLS, lines, pacing, logging in, and noticing that the server has gone."""

import asyncio
import base64
import os
import random
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from stilltrue.daemon.irc import text
from stilltrue.errors import OutsideError
from stilltrue.sessions.chatsettings import PASSWORD, SASL_PASSWORD, SASL_USER, ChatSettings, Login


class Timing(NamedTuple):
    login: float = 60
    silence: float = 90
    """After this much, the server is sent a PING. After as much again, it counts as gone."""
    first_retry: float = 1
    last_retry: float = 60
    rejoin: float = 60
    pace: float = 1
    burst: int = 5
    patience: float = 10
    """How long a caller is kept waiting for something that then goes on without it."""
    farewell: float = 3


_MAX_LINE_BYTES = 16_384


class Line(NamedTuple):
    source: str
    command: str
    params: list[str]
    account: str

    def param(self, index: int) -> str:
        """Return a parameter, or an empty string if the server left it out."""
        return self.params[index] if -len(self.params) <= index < len(self.params) else ""

    @property
    def reason(self) -> str:
        return text.plain(self.param(-1))[:200]


class Pacer:
    def __init__(self, timing: Timing) -> None:
        self._timing, self._busy_until = timing, 0.0

    async def wait(self) -> None:
        """Return when another line would not be a flood."""
        now = time.monotonic()
        self._busy_until = max(self._busy_until, now) + self._timing.pace
        await asyncio.sleep(self._busy_until - now - self._timing.burst * self._timing.pace)


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, timing: Timing) -> None:
        # Imported here so that a missing extra is reported by the settings, with its fix.
        from irctokens import line

        self._tokens = line
        self._reader, self._writer, self._timing = reader, writer, timing

    def write(self, command: str, *params: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(f"{self._tokens.build(command, list(params)).format()}\r\n".encode())

    async def read(self) -> Line:
        """Return the next line that is not a PING."""
        while True:
            try:
                token = self._tokens.tokenise(await self._bytes())
            except (ValueError, IndexError):
                continue
            account = (token.tags or {}).get("account", "")
            line = Line(token.source or "", token.command, token.params, account)
            if line.command == "ERROR":
                raise OutsideError(f"the server closed the connection: {line.reason}")
            if line.command != "PING":
                return line
            self.write("PONG", line.param(-1))

    async def _bytes(self) -> bytes:
        # A read from a full buffer never yields, so a flood would starve the rest of the session.
        await asyncio.sleep(0)
        for _ in range(2):
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timing.silence):
                    await self._writer.drain()
                    return await self._reader.readuntil(b"\n")
            self.write("PING", "alive")
        raise OutsideError("the server stopped answering")


@asynccontextmanager
async def connected(settings: ChatSettings, timing: Timing) -> AsyncIterator[Wire]:
    """Yield a connection, on which every failure of the network comes out as OutsideError."""
    host, port = settings.host, settings.port
    try:
        tls = ssl.create_default_context() if settings.tls else None
        async with asyncio.timeout(timing.login):
            reader, writer = await asyncio.open_connection(host, port, ssl=tls, limit=_MAX_LINE_BYTES)
        try:
            yield Wire(reader, writer, timing)
        finally:
            writer.transport.abort()
            with suppress(OSError):
                await writer.wait_closed()
    except (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
        raise OutsideError(_explained(error)) from None


def _explained(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            reason = error.verify_message.rstrip(".")
            return f"the certificate is not trusted: {reason}; for a private CA, set SSL_CERT_FILE"
        case ssl.SSLError():
            return f"TLS failed: {error.reason}; check that the port speaks TLS"
        case TimeoutError():
            return "the server did not answer in time; check the host and port"
        case asyncio.LimitOverrunError():
            return "the server sent an overlong line; check that the port speaks IRC"
        case OSError(errno=int(number)):
            return f"the connection failed: {os.strerror(number) if number > 0 else error.strerror}"
        case OSError():
            return f"the connection failed: {str(error) or 'it was reset'}"
    return "the server closed the connection"


_NICK_TAKEN = ("433", "436", "437")
_SASL_FAILED = ("902", "904", "905", "906")
_MAX_NICKS = 8
_SASL_CHUNK = 400
_NO_SASL = f"the server offers no SASL; unset {SASL_PASSWORD}, or set {PASSWORD} instead"


async def log_in(wire: Wire, nick: str, login: Login) -> str:
    """Return the nick that the server gave."""
    wire.write("CAP", "LS", "302")
    if login.password:
        wire.write("PASS", login.password)
    wire.write("NICK", nick)
    wire.write("USER", "stilltrue", "0", "*", "stilltrue agent")
    offered: set[str] = set()
    tried, authenticated = 1, False
    while (line := await _read(wire)).command != "001":
        if line.command == "CAP":
            _negotiate(wire, line, offered, sasl=bool(login.sasl_password))
        elif line.command == "AUTHENTICATE" and login.sasl_password:
            _authenticate(wire, login)
        elif line.command == "903":
            authenticated = True
            wire.write("CAP", "END")
        elif line.command in _NICK_TAKEN and tried < _MAX_NICKS:
            # Nine characters is the length that every server takes.
            wire.write("NICK", f"{nick[:8]}_" if tried == 1 else f"{nick[:6]}{random.randrange(1000)}")
            tried += 1
        elif line.command in (*_NICK_TAKEN, "432"):
            raise OutsideError(f"the nick {nick} was refused: {line.reason}; choose another with --irc-nick")
        elif line.command in _SASL_FAILED:
            raise OutsideError(f"SASL failed: {line.reason}; check {SASL_USER} and {SASL_PASSWORD}")
        elif line.command == "464":
            raise OutsideError(f"the password was refused; check {PASSWORD}")
    if login.sasl_password and not authenticated:
        raise OutsideError(_NO_SASL)
    return line.param(0) or nick


async def _read(wire: Wire) -> Line:
    try:
        return await wire.read()
    except OutsideError as error:
        if "password" in str(error).lower():
            raise OutsideError(f"{error}; check {PASSWORD}") from None
        raise


def _negotiate(wire: Wire, line: Line, offered: set[str], *, sasl: bool) -> None:
    wanted = {"account-tag", "sasl"} if sasl else {"account-tag"}
    named = wanted & {word.partition("=")[0] for word in line.param(-1).split()}
    if line.param(1) == "LS":
        offered |= named
        if line.param(2) == "*":
            return
        if offered:
            wire.write("CAP", "REQ", " ".join(sorted(offered)))
            return
    if not sasl:
        wire.write("CAP", "END")
    elif line.param(1) == "ACK" and "sasl" in named:
        wire.write("AUTHENTICATE", "PLAIN")
    else:
        raise OutsideError(_NO_SASL)


def _authenticate(wire: Wire, login: Login) -> None:
    payload = base64.b64encode(f"\0{login.sasl_user}\0{login.sasl_password}".encode()).decode()
    # A full chunk means that more follows, so one at the very end needs an empty one after it.
    for start in range(0, len(payload) + 1, _SASL_CHUNK):
        wire.write("AUTHENTICATE", payload[start : start + _SASL_CHUNK] or "+")
