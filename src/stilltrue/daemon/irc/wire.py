"""One connection's lines: TLS, parsing, pacing, and noticing that the other side has gone."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from stilltrue.daemon.irc import text
from stilltrue.daemon.irc.timing import Timing
from stilltrue.errors import OutsideError
from stilltrue.sessions.chatsettings import ChatSettings

_MAX_LINE_BYTES = 16_384


class Line(NamedTuple):
    source: str
    command: str
    params: list[str]
    account: str

    def param(self, index: int) -> str:
        """Empty where the server left it out."""
        return self.params[index] if -len(self.params) <= index < len(self.params) else ""

    @property
    def reason(self) -> str:
        return text.plain(self.param(-1))[:200]


class Pacer:
    def __init__(self, timing: Timing) -> None:
        self._timing, self._busy_until = timing, 0.0

    async def wait(self) -> None:
        """Returns when another line would not be a flood."""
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
        """The next line that is not a PING."""
        while True:
            try:
                token = self._tokens.tokenise(await self._bytes())
            except (ValueError, IndexError):
                continue
            line = Line(
                token.source or "", token.command, token.params, (token.tags or {}).get("account", "")
            )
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
    """Every way in which the network fails comes out as OutsideError."""
    try:
        tls = ssl.create_default_context() if settings.tls else None
        async with asyncio.timeout(timing.login):
            streams = await asyncio.open_connection(
                settings.host, settings.port, ssl=tls, limit=_MAX_LINE_BYTES
            )
        try:
            yield Wire(*streams, timing)
        finally:
            streams[1].transport.abort()
            with suppress(OSError):
                await streams[1].wait_closed()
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
