"""Staying connected: one attempt after another, with back-off."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import NoReturn

from stilltrue.daemon.irc import wire
from stilltrue.daemon.irc.login import log_in
from stilltrue.daemon.irc.outbox import Outbox
from stilltrue.daemon.irc.presence import Heard, Presence
from stilltrue.daemon.irc.timing import Timing
from stilltrue.errors import StilltrueError
from stilltrue.sessions.chatsettings import ChatSettings, Login


class Connection:
    def __init__(
        self,
        settings: ChatSettings,
        login: Login,
        timing: Timing,
        outbox: Outbox,
        note: Callable[[str], None],
    ) -> None:
        self._settings, self._login, self._timing = settings, login, timing
        self._outbox, self._note = outbox, note
        self.presence: Presence | None = None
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
        async with wire.connected(self._settings, self._timing) as lines:
            async with asyncio.timeout(self._timing.login):
                nick = await log_in(lines, self._settings.nick, self._login)
            self._note(f"connected to {self._settings.url} as {nick}")
            presence = Presence(lines, nick, self._settings, self._timing, self._outbox, self._note)
            self.presence, self.error = presence, ""
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(presence.listen(hear))
                    group.create_task(presence.speak())
                    group.create_task(self._stay(presence))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
            finally:
                self.presence = None

    async def _stay(self, presence: Presence) -> NoReturn:
        while True:
            await presence.settle()
            self.tried.set()
            await asyncio.sleep(self._timing.rejoin)
