"""The backend's observer: it shows the supervisor what the agent does, and delivers whispers."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from stilltrue.daemon import task_access
from stilltrue.daemon.backend import Usage, Use
from stilltrue.daemon.diary import Diary
from stilltrue.daemon.supervisor import StatusItem, Supervisor
from stilltrue.gate.model import Call
from stilltrue.gate.state import log
from stilltrue.sessions.model import SUPERVISOR
from stilltrue.sessions.store import Store
from stilltrue.workspace import Workspace

TICK_SECONDS, STALL_SECONDS, REST_SECONDS = 15.0, 1800.0, 60.0
_RESTS = 10
"""After a look for drift, the next waits this many times as long as it took."""


class Oversight:
    def __init__(self, store: Store, diary: Diary, workspace: Workspace) -> None:
        self._store, self._diary, self._workspace = store, diary, workspace
        self.supervisor = Supervisor()
        self.pause = ""
        """Why the session is to pause, if it is."""
        self.calls = 0
        self.last_said = ""
        self.on_news: Callable[[], None] = lambda: None
        self.on_runaway: Callable[[], None] = lambda: None
        """For a pause in a turn that the runtime began by itself, as when a background command ends."""
        self.is_stalled = False
        self._in_turn = False
        self._told = self._calls_looked_at = 0
        self._active = time.monotonic()
        self._files_changed = asyncio.Event()

    def used(self, use: Use) -> str:
        self._active = time.monotonic()
        self.calls += 1
        shown = log.arguments(Call(use.tool, use.arguments, ""))
        self._diary.log("tool", f"{use.tool} {shown}" + f"\nfailed: {use.output}" * use.failed)
        if use.changes_files:
            self._files_changed.set()
        self._heed(self.supervisor.used(use))
        self.on_news()
        if self.pause and not self._in_turn:
            self.on_runaway()
        return "" if self.pause else self._untold()

    def said(self, text: str) -> None:
        self._active, self.last_said = time.monotonic(), text
        self._diary.log("said", text)

    def identified(self, conversation: str) -> None:
        self._store.note(conversation=conversation)

    def begin_turn(self, prompt: str) -> str:
        """The whispers to go before the prompt, with those of a turn that a crash cut short."""
        self.supervisor.prompted(prompt, after_rest=time.monotonic() - self._active > REST_SECONDS)
        self._in_turn, self.is_stalled, self._told, self.last_said = True, False, 0, ""
        self._active = time.monotonic()
        return self._untold()

    def leave_turn(self) -> None:
        self._in_turn, self._active = False, time.monotonic()

    async def review_turn(self, usage: Usage) -> None:
        self._store.drop_whispers(self._told)
        self._heed(self.supervisor.measured(usage))
        await self._look()

    def forgive(self) -> None:
        self.pause = ""
        self.supervisor.forgive()

    async def watch(self) -> None:
        """For what shows in no single call, and cannot wait for the end of a turn."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._files_changed.wait(), TICK_SECONDS)
            self._files_changed.clear()
            began = time.monotonic()
            if self._in_turn and not self.is_stalled and began - self._active > STALL_SECONDS:
                self.is_stalled = True
                self._heed(self.supervisor.stalled(began - self._active))
            elif self._in_turn and self.calls != self._calls_looked_at:
                await self._look()
            self.on_news()
            await asyncio.sleep(min(_RESTS * (time.monotonic() - began), REST_SECONDS))

    async def _look(self) -> None:
        self._calls_looked_at = self.calls
        if (
            signals := await self._diary.aside("look for drift", lambda: task_access.drift(self._workspace))
        ) is not None:
            self._heed(self.supervisor.drifted(signals))

    def _heed(self, concern: StatusItem | None) -> None:
        if not concern or self.pause:
            return
        text = f"{concern.problem[0].upper()}{concern.problem[1:]}. {concern.advice}"
        if concern.pauses:
            self.pause = f"whispers did not help; {concern.problem}"
            text = f"You were paused, and have now been resumed. {text}"
        self._store.whisper(SUPERVISOR, text, wakes=concern.is_fault)
        self._diary.changed()

    def _untold(self) -> str:
        whispers = self._store.whispers(self._told)
        self._told = whispers[-1].id if whispers else self._told
        return "\n".join(each.text for each in whispers)
