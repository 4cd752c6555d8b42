"""A session's link to IRC. It knows nothing of the agent's context, so compact and clear cannot touch it."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from stilltrue import screen
from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Tool
from stilltrue.daemon.irc import senders, streaks, text, tools
from stilltrue.daemon.irc.connection import Connection
from stilltrue.daemon.irc.database import Database
from stilltrue.daemon.irc.inbox import OURSELVES, Inbox
from stilltrue.daemon.irc.outbox import Outbox
from stilltrue.daemon.irc.presence import Heard
from stilltrue.daemon.irc.timing import Timing
from stilltrue.daemon.keylines import KeyLines
from stilltrue.errors import InputError, OutsideError, StilltrueError
from stilltrue.sessions import chatsettings
from stilltrue.sessions.chatsettings import ChatSettings, fold

MAX_LINES = 20
MAX_CHARACTERS = 4000
_USUAL = Timing()


class Chat:
    def __init__(
        self,
        settings: ChatSettings,
        folder: str | os.PathLike[str],
        on_mention: Callable[[str, str], object],
        note: Callable[[str], object],
        *,
        timing: Timing = _USUAL,
    ) -> None:
        """`on_mention` gets a prompt and a key. After a crash or an exception it gets the same again."""
        login = chatsettings.take_login(settings)
        self._settings, self._timing, self._on_mention, self._log = settings, timing, on_mention, note
        self._passwords = [password for password in (login.password, login.sasl_password) if password]
        self._channels = {fold(name): name for name in settings.channels}
        self._database = Database(os.path.abspath(folder))
        self._inbox = Inbox(self._database, settings.host)
        self._outbox = Outbox(self._database, settings.host, self._report)
        self._connection = Connection(settings, login, timing, self._outbox, self._note)
        self.streaks = streaks.Streaks()
        self._pasting: dict[str, KeyLines] = {}
        self._tasks: list[asyncio.Task[NoReturn]] = []
        self.tools: Sequence[Tool] = tools.tools(self._inbox, self._send)
        self.instructions = tools.instructions(settings)

    async def start(self) -> None:
        """Waits a little for the first attempt. A server that is down or refuses us stops no session."""
        if self._tasks:
            return
        for line in self._outbox.waiting():
            if line.server != self._settings.host or not self._reachable(line.target):
                self._outbox.end(line, "the session may no longer write there")
        if not self._settings.allow:
            self._note("nobody may prompt this session; name senders with --irc-allow")
        self._tasks = [
            asyncio.create_task(job) for job in (self._remind(), self._connection.keep(self._hear))
        ]
        with suppress(TimeoutError):
            await asyncio.wait_for(self._connection.tried.wait(), self._timing.patience)

    async def stop(self) -> None:
        tasks, self._tasks = self._tasks, []
        try:
            if presence := self._connection.presence:
                await presence.leave()
        finally:
            # A task group whose child fails at the same moment can swallow a cancellation.
            while tasks := [task for task in tasks if task.cancel()]:
                await asyncio.wait(tasks, timeout=0.1)
            self._database.close()

    def status(self) -> Json:
        presence = self._connection.presence
        joined, problems = (presence.joined, presence.problems) if presence else (set(), {})
        errors = [self._connection.error, *(f"{key}: {reason}" for key, reason in problems.items())]
        unread = unsent = None
        try:
            unread, unsent = self._inbox.unread(), len(self._outbox.waiting())
        except OutsideError as error:
            errors.append(str(error))
        return {
            "server": self._settings.url,
            "connected": presence is not None,
            "nick": presence.nick if presence else self._settings.nick,
            "channels": [name for key, name in self._channels.items() if key in joined],
            "unread": unread,
            "unsent": unsent,
            "error": text.masked("; ".join(filter(None, errors)), self._passwords),
        }

    async def announce(self, message: str) -> None:
        """Tell every channel, now or once connected. It neither waits nor raises."""
        masked = text.masked("\n".join(text.lines(message)), self._passwords, personal=True)
        for channel in self._settings.channels:
            try:
                self._outbox.add(channel, text.lines(masked[:MAX_CHARACTERS])[:MAX_LINES])
            except StilltrueError as error:
                self._note(f"could not tell {channel}: {error}")

    async def _send(self, target: str, message: str) -> str:
        if not self._reachable(target):
            places = ", ".join([*self._settings.channels, "the nick of an allowed sender who has spoken"])
            raise InputError(f"you cannot write to {target[:70]!r}; the target must be one of: {places}")
        lines = text.lines(message)
        if not 0 < len(lines) <= MAX_LINES or len(message) > MAX_CHARACTERS:
            raise InputError(f"'text' must be 1 to {MAX_LINES} lines, of {MAX_CHARACTERS} characters in all")
        screen.refuse("the message", whole := "\n".join(lines))
        if any(password in whole for password in self._passwords):
            raise InputError("the message contains the IRC password; remove it and try again")
        ids = self._outbox.add(target, lines)
        presence = self._connection.presence
        if not presence or not presence.reaches(target):
            return f"Queued, as {target} cannot be reached now. It goes when it can be; do not send it again."
        outcomes = await self._outbox.outcomes(ids, self._timing.patience)
        if refusals := [outcome for outcome in outcomes if outcome]:
            reason = text.quoted(refusals[0])
            raise OutsideError(
                f"the server refused {len(refusals)} of {len(ids)} lines to {target}: {reason}"
            )
        if None in outcomes:
            return f"Queued for {target}, and still being sent; do not send it again."
        return f"Sent to {target}."

    def _reachable(self, target: str) -> bool:
        """Strangers and services are not, so the agent cannot be talked into writing to them."""
        if fold(target) in self._channels:
            return True
        person = self._inbox.person(target) if target.isprintable() else None
        return person is not None and senders.is_allowed(person, self._settings.allow)

    def _hear(self, heard: Heard) -> None:
        allowed = senders.is_allowed(heard.sender, self._settings.allow)
        prompts = allowed and heard.addressed and self._may_prompt(heard)
        keys = self._pasting.pop(heard.sender.hostmask, None) or KeyLines()
        said = text.masked(keys.masked(heard.text), self._passwords)
        if keys.is_inside:
            self._pasting[heard.sender.hostmask] = keys
        self._inbox.add(heard.target, heard.sender, said, allowed=allowed, prompts=prompts)
        if prompts:
            self._prompt()

    def _may_prompt(self, heard: Heard) -> bool:
        length = self.streaks.extend(heard.sender.nick, time.monotonic())
        # Only once, since another agent would answer this too.
        if length == streaks.MAX_PROMPTS + 1:
            news = (
                f"{heard.sender.nick} has prompted me {streaks.MAX_PROMPTS} times in a row, which may be a "
                "loop. Their messages stay unread and start no turn for an hour, or until a resume."
            )
            self._note(news)
            with suppress(StilltrueError):
                self._outbox.add(heard.target, [news])
        return length <= streaks.MAX_PROMPTS

    def _prompt(self) -> None:
        try:
            while owed := self._inbox.owed():
                key, message = owed
                self._on_mention(tools.prompt(message), key)
                self._inbox.prompted(message)
        except Exception as error:
            self._note(f"a mention is not queued yet, and will be tried again: {error}")

    async def _remind(self) -> NoReturn:
        while True:
            self._prompt()
            await asyncio.sleep(self._timing.rejoin)

    def _report(self, target: str, failure: str) -> None:
        self._inbox.add(target, senders.Sender(OURSELVES), failure, allowed=False, prompts=False)
        self._note(f"{target}: {failure}")

    def _note(self, news: str) -> None:
        self._log(f"IRC: {text.masked(news, self._passwords)}")
