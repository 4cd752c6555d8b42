"""Stays on the server: it keeps the nick and the channels, hears and speaks, and reconnects with back-off."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn

from stilltrue.daemon.irc import protocol, senders, text
from stilltrue.daemon.irc.protocol import Line, Pacer, Timing, Wire, log_in
from stilltrue.daemon.irc.senders import Sender
from stilltrue.daemon.irc.store import Outbox
from stilltrue.errors import OutsideError, StilltrueError
from stilltrue.sessions.chatsettings import ChatSettings, Login, fold

_ACTION = "\x01ACTION "
# Servers differ in how they refuse a message, so any error about its target counts, but for those of NICK.
_UNDELIVERED = {str(code) for code in (*range(400, 430), *range(440, 600), 716)}
_NOT_JOINED = ("403", "405", "437", "470", "471", "473", "474", "475", "476", "477", "479", "489", "520")


Note = Callable[[str], None]


class Heard(NamedTuple):
    target: str
    sender: Sender
    text: str
    addressed: bool


class Client:
    def __init__(
        self, wire: Wire, nick: str, settings: ChatSettings, timing: Timing, outbox: Outbox, note: Note
    ) -> None:
        self._wire, self._wanted, self._timing = wire, settings.nick, timing
        self._outbox, self._note, self._pacer = outbox, note, Pacer(timing)
        self._channels = {fold(name): name for name in settings.channels}
        self._pongs: dict[str, asyncio.Event] = {}
        self._pings = 0
        self._sending = self._refusal = ""
        self._allow = settings.allow
        self._recognised: set[str] = set()
        """The nicks under which an allowed sender has spoken on this connection."""
        self.nick = nick
        self.joined: set[str] = set()
        self.problems: dict[str, str] = {}

    async def listen(self, hear: Callable[[Heard], None]) -> NoReturn:
        while True:
            line = await self._wire.read()
            if line.command not in ("PRIVMSG", "NOTICE"):
                self._follow(line)
            elif heard := self._heard(line):
                self._recognise(heard.sender)
                hear(heard)

    def reaches(self, target: str) -> bool:
        """A nick may have passed to a stranger, unless it was heard since or the nick itself is allowed."""
        if fold(target) in self._channels:
            return fold(target) in self.joined
        return fold(target) in self._recognised or fold(target) in map(fold, self._allow)

    async def speak(self) -> NoReturn:
        while True:
            line = await self._outbox.next(self.reaches)
            await self._pacer.wait()
            piece, rest = text.cut(line.text, text.room(self.nick, line.target))
            self._sending, self._refusal = fold(line.target), ""
            if piece.strip():
                self._wire.write("PRIVMSG", line.target, piece)
                await self._caught_up()
            if rest and not self._refusal:
                self._outbox.shorten(line, rest)
            else:
                self._outbox.end(line, self._refusal)
            self._sending = ""

    async def settle(self) -> None:
        """Ask for the channels and the nick that we lack, and wait for the answers."""
        if fold(self.nick) != fold(self._wanted):
            self._wire.write("NICK", self._wanted)
        for key, name in self._channels.items():
            if key not in self.joined:
                await self._pacer.wait()
                self._wire.write("JOIN", name)
        await self._caught_up()

    async def leave(self) -> None:
        """Say what can be said in a short time. The rest waits on disk."""
        with suppress(TimeoutError, OutsideError):
            async with asyncio.timeout(self._timing.farewell):
                while ready := self._outbox.ready(self.reaches):
                    await asyncio.sleep(0.02 * len(ready))
        self._wire.write("QUIT", "The session has stopped")

    async def _caught_up(self) -> None:
        """IRC acknowledges nothing, but a server works in order: its PONG follows any refusal."""
        self._pings += 1
        self._wire.write("PING", token := f"stilltrue-{self._pings}")
        try:
            async with asyncio.timeout(2 * self._timing.silence):
                await self._pongs.setdefault(token, asyncio.Event()).wait()
        except TimeoutError:
            raise OutsideError("the server stopped answering") from None
        finally:
            del self._pongs[token]

    def _recognise(self, sender: Sender) -> None:
        if senders.is_allowed(sender, self._allow):
            self._recognised.add(fold(sender.nick))
            self._outbox.changed.set()
        else:
            self._recognised.discard(fold(sender.nick))

    def _heard(self, line: Line) -> Heard | None:
        sender, said = Sender(text.plain(line.source), line.account), line.param(1)
        if said.startswith(_ACTION):
            said = f"/me {said.removeprefix(_ACTION)}"
        if "!" not in sender.hostmask or self._is_us(sender.nick) or said.startswith("\x01"):
            return None
        said = text.plain(said)
        # By the protocol a notice is never answered automatically, which keeps two bots from looping.
        asks = line.command == "PRIVMSG"
        if self._is_us(line.param(0)):
            return Heard(sender.nick, sender, said, asks)
        # A message for a channel's operators or voiced members has their mark before the name.
        if channel := self._channels.get(fold(line.param(0).lstrip("@%+~"))):
            return Heard(channel, sender, said, asks and senders.mentions(said, self.nick))
        return None

    def _follow(self, line: Line) -> None:
        who, first, second = Sender(line.source).nick, fold(line.param(0)), fold(line.param(1))
        if line.command in ("NICK", "QUIT"):
            self._recognised.discard(fold(who))
        match line.command:
            case "PONG" if line.param(-1) in self._pongs:
                self._pongs[line.param(-1)].set()
            case "JOIN" if self._is_us(who) and first in self._channels:
                self.joined.add(first)
                self.problems.pop(first, None)
                self._note(f"joined {self._channels[first]}")
                self._outbox.changed.set()
            case "PART" if self._is_us(who):
                self._kept_out(first, "the server removed us")
            case "KICK" if self._is_us(second):
                self._kept_out(first, f"kicked by {text.plain(who)}: {line.reason}")
            case "NICK" if self._is_us(who) and first:
                self.nick = line.param(0)
                self._note(f"now known as {self.nick}")
            case "NICK" | "QUIT" if fold(who) == fold(self._wanted) and not self._is_us(who):
                self._wire.write("NICK", self._wanted)
            case code if code in _UNDELIVERED and second and second == self._sending:
                self._refusal = line.reason or code
            case code if code in _NOT_JOINED and second not in self.joined:
                self._kept_out(second, line.reason)

    def _kept_out(self, key: str, reason: str) -> None:
        self.joined.discard(key)
        if key in self._channels and self.problems.get(key) != reason:
            self.problems[key] = reason
            self._note(f"not in {self._channels[key]}: {reason}")

    def _is_us(self, nick: str) -> bool:
        return fold(nick) == fold(self.nick)


class Connection:
    def __init__(
        self, settings: ChatSettings, login: Login, timing: Timing, outbox: Outbox, note: Note
    ) -> None:
        self._settings, self._login, self._timing = settings, login, timing
        self._outbox, self._note = outbox, note
        self.client: Client | None = None
        self.error = ""
        self.tried = asyncio.Event()
        """Set once the first attempt has failed, or has had an answer about every channel."""

    async def keep(self, hear: Callable[[Heard], None]) -> NoReturn:
        delay = self._timing.first_retry
        while True:
            began = time.monotonic()
            try:
                await self._attempt(hear)
            except Exception as error:
                reason = str(error) if isinstance(error, StilltrueError) else repr(error)
                if reason != self.error:
                    self._note(f"not connected to {self._settings.url}, and will keep trying: {reason}")
                self.error = reason
            self.tried.set()
            # A server that welcomes us and then drops us must not reset the delay.
            if time.monotonic() - began > self._timing.login + self._timing.last_retry:
                delay = self._timing.first_retry
            await asyncio.sleep(delay * random.uniform(0.75, 1))
            delay = min(2 * delay, self._timing.last_retry)

    async def _attempt(self, hear: Callable[[Heard], None]) -> None:
        async with protocol.connected(self._settings, self._timing) as wire:
            async with asyncio.timeout(self._timing.login):
                nick = await log_in(wire, self._settings.nick, self._login)
            self._note(f"connected to {self._settings.url} as {nick}")
            client = Client(wire, nick, self._settings, self._timing, self._outbox, self._note)
            self.client, self.error = client, ""
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(client.listen(hear))
                    group.create_task(client.speak())
                    group.create_task(self._stay(client))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
            finally:
                self.client = None

    async def _stay(self, client: Client) -> NoReturn:
        while True:
            await client.settle()
            self.tried.set()
            await asyncio.sleep(self._timing.rejoin)
