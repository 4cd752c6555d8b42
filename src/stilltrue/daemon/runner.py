"""Keeps a session's agent open, and gives it the queue's jobs one at a time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from stilltrue.daemon.backend import Backend
from stilltrue.daemon.log import SessionLog, explained
from stilltrue.daemon.monitor import Monitor
from stilltrue.daemon.worker import Worker
from stilltrue.errors import InputError
from stilltrue.sessions.model import SUPERVISOR, SessionJob
from stilltrue.sessions.store import Jobs, Store

FIRST_SECONDS = 1.0
MAX_IN_A_ROW, MAX_IN_WINDOW, WINDOW_SECONDS = 5, 10, 600


class RestartBackoff:
    """Says how long to wait before restarting an agent that has crashed, and when to give up."""

    def __init__(self) -> None:
        self._in_a_row = 0
        self._times: list[float] = []

    def crashed(self, now: float) -> float | None:
        """Return the seconds to wait, or None if it is not to be restarted."""
        self._in_a_row += 1
        self._times = [*(each for each in self._times if now - each < WINDOW_SECONDS), now]
        if self._in_a_row >= MAX_IN_A_ROW or len(self._times) >= MAX_IN_WINDOW:
            return None
        return FIRST_SECONDS * 2.0 ** (self._in_a_row - 1)

    def worked(self) -> None:
        self._in_a_row = 0


OPEN_SECONDS, CLOSE_SECONDS = 120.0, 10.0
LOOK_SECONDS = 30.0
"""An idle session looks this often, as a sender may have been killed between queuing and waking it."""


Make = Callable[[], Backend]
Escalate = Callable[[str], Awaitable[None]]


class Runner:
    """One task opens, drives and closes the backend, as the Claude SDK demands."""

    def __init__(
        self, store: Store, log: SessionLog, monitor: Monitor, worker: Worker, make: Make, escalate: Escalate
    ) -> None:
        self._store, self._log, self._monitor, self._worker = store, log, monitor, worker
        self._make, self._escalate = make, escalate
        self._jobs, self._backoff = Jobs(store), RestartBackoff()
        self._woken = asyncio.Event()
        self._until: asyncio.Timeout | None = None
        self._backend: Backend | None = None
        self._is_paused = self._is_stopping = self._has_failed = self._is_runaway = False
        monitor.on_runaway = self._stop_runaway_turn

    async def run(self, ready: Callable[[], None]) -> None:
        """Run until the session is stopped. Raises if the agent cannot be opened the first time."""
        try:
            await self._unless_stopped(self._open)
            if not self._is_stopping:
                self._log.state("working" if self._jobs.first() else "idle")
                ready()
                await self._unless_stopped(self._serve)
        finally:
            await self._close()

    def wake(self) -> None:
        self._woken.set()
        self._log.changed()

    def resume(self) -> bool:
        """Carry on, or return False if that takes a new process."""
        if self._has_failed or self._is_stopping:
            return False
        self._backoff = RestartBackoff()
        if self._is_paused:
            self._is_paused = False
            self._monitor.reset()
            self._log.add("resumed", "after a pause")
            self._log.state("working" if self._next() else "idle")
        self.wake()
        return True

    def stop(self) -> None:
        was_stopping, self._is_stopping = self._is_stopping, True
        if not was_stopping and not self._worker.stop() and self._until:
            self._until.reschedule(0)

    def _stop_runaway_turn(self) -> None:
        """No turn of ours is there to interrupt, so the agent is closed until the resume."""
        self._is_runaway = True
        self.wake()

    async def _unless_stopped(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            async with asyncio.timeout(None) as self._until:
                if not self._is_stopping:
                    await work()
        except Exception:
            if not self._is_stopping:
                raise
        finally:
            self._until = None

    async def _serve(self) -> None:
        while not self._is_stopping:
            try:
                await self._step()
            except Exception as error:
                if not self._is_stopping:
                    await self._recover(error)

    async def _step(self) -> None:
        self._woken.clear()
        if self._is_runaway:
            await self._close()
            self._is_runaway = False
        elif self._is_paused:
            await self._woken.wait()
        elif self._monitor.pause:
            await self._pause(self._monitor.pause)
        elif not self._backend:
            await self._open()
        elif job := self._next():
            self._log.state("working")
            await self._worker.do(self._backend, job)
            self._backoff.worked()
        else:
            self._log.state("idle")
            await self._worker.write_plan()
            while not self._woken.is_set() and not self._next():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), LOOK_SECONDS)

    def _next(self) -> SessionJob | None:
        if not (job := self._jobs.first()) and any(each.wakes for each in self._store.whispers()):
            return self._jobs.add("prompt", "Act on that whisper.", SUPERVISOR)
        return job

    async def _recover(self, error: Exception) -> None:
        await self._close()
        if isinstance(error, InputError):
            self._has_failed = True
            await self._pause(str(error))
        elif (seconds := self._backoff.crashed(time.monotonic())) is None:
            self._has_failed = True
            await self._pause(f"the agent keeps crashing, last with: {explained(error)}")
        else:
            self._log.state("restarting", f"in {seconds:g} s, after: {explained(error)}")
            await asyncio.sleep(seconds)

    async def _pause(self, reason: str) -> None:
        self._is_paused = True
        self._log.state("paused", reason)
        await self._escalate(reason)
        await self._worker.write_plan()

    async def _open(self) -> None:
        self._backend = self._make()
        async with asyncio.timeout(OPEN_SECONDS):
            await self._backend.open()

    async def _close(self) -> None:
        try:
            if self._backend:
                async with asyncio.timeout(CLOSE_SECONDS):
                    await self._backend.close()
        except Exception as error:
            self._log.add("warning", f"could not close the agent: {explained(error)}")
        self._backend = None
