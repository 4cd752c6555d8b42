"""Watches what the agent does, and corrects it with whispers or pauses it."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.daemon import task_access
from stilltrue.daemon.backend import Usage, Use
from stilltrue.daemon.log import SessionLog
from stilltrue.gate.model import Call
from stilltrue.gate.state.log import arguments as masked_arguments
from stilltrue.sessions.model import SUPERVISOR
from stilltrue.sessions.store import Store
from stilltrue.tasks.model import CAUSED_BY_AGENT, Signal
from stilltrue.workspace import Workspace

SAME_FAILURES, FAILURES_IN_A_ROW, STALE_CALLS, DRIFTING_CHANGES = 3, 8, 5, 10
MAX_WHISPERS, CALLS_TO_RECOVER = 2, 10
FULL, USUAL_LIMIT = 0.75, 128_000
_RECENT, _REMEMBERED = 20, 200
_RETHINK = (
    "Try another way, or say what blocks you. If failed attempts fill your context, call compact_context."
)


class Concern(NamedTuple):
    problem: str
    advice: str
    is_fault: bool = True
    pauses: bool = False


class Supervisor:
    """Judges, with no model, whether an agent is getting anywhere. It does no I/O and reads no clock."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._has_told_of_context = False
        self._drift: set[tuple[str, str]] = set()
        self._prompt = 0
        self.reset()

    def reset(self) -> None:
        self._faults = self._good_calls = self._failures_in_a_row = self._stale = self._drifting_changes = 0
        self._failures: deque[int | None] = deque(maxlen=_RECENT)
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)

    def prompted(self, text: str, *, after_rest: bool) -> None:
        """Doing the same again is in order for a new request, or for one that comes on a schedule."""
        if after_rest or hash(text) != self._prompt:
            self._seen.clear()
            self._stale = 0
        self._prompt = hash(text)

    def used(self, use: Use) -> Concern | None:
        # A model words its description of the same command anew each time.
        arguments = {name: value for name, value in use.arguments.items() if name != "description"}
        call = json.dumps(arguments, default=str)
        if use.changes_files and not use.failed and self._is_drifting:
            self._drifting_changes += 1
        concern = self._failed(use, call) if use.failed else self._succeeded(use, call)
        # The runtime reports only at the end of a turn, and a turn may have no end.
        grown = self._usage.tokens + (len(call) + len(use.output)) // 4
        self._usage = self._usage._replace(tokens=grown)
        return concern or self._filling()

    def measured(self, usage: Usage) -> Concern | None:
        self._usage = Usage(usage.tokens or self._usage.tokens, usage.limit or self._usage.limit)
        return self._filling()

    def emptied(self) -> None:
        """After a compaction or a clear, the agent has to read again what it knew."""
        self._usage, self._has_told_of_context = self._usage._replace(tokens=0), False
        self._seen.clear()

    def stalled(self, seconds: float) -> Concern | None:
        problem = f"no progress: nothing happened for {seconds / 60:.0f} minutes, so the turn was ended"
        return self._fault(problem, "Carry on, and run what takes long in the background.")

    def drifted(self, signals: Sequence[Signal]) -> Concern | None:
        named = {(each.kind, each.path if each.kind == "scope" else each.message): each for each in signals}
        told = [signal for name, signal in named.items() if name not in self._drift]
        self._drift = set(named)
        if not self._is_drifting:
            self._drifting_changes = 0
        elif self._drifting_changes >= DRIFTING_CHANGES:
            told = [each for each in signals if each.kind in CAUSED_BY_AGENT]
        if not told:
            return None
        told.sort(key=lambda each: each.kind not in CAUSED_BY_AGENT)
        more = f"; and {len(told) - 3} more" if len(told) > 3 else ""
        problem = f"drift from the task: {'; '.join(each.message for each in told[:3])}{more}"
        advice = f"Fix: {told[0].fix}. If you have lost the thread, call compact_context."
        if told[0].kind not in CAUSED_BY_AGENT:
            return Concern(problem, advice, is_fault=False)
        self._drifting_changes = 0
        return self._fault(problem, advice)

    @property
    def _is_drifting(self) -> bool:
        return any(kind in CAUSED_BY_AGENT for kind, _ in self._drift)

    def _failed(self, use: Use, call: str) -> Concern | None:
        # Times, ports and ids differ between two runs of one failure.
        failure = hash((use.tool, call, re.sub(r"\d+", "0", use.output)))
        self._failures.append(failure)
        self._failures_in_a_row += 1
        if self._failures.count(failure) >= SAME_FAILURES:
            problem = f"the same {use.tool} call failed {SAME_FAILURES} times in the same way"
        elif self._failures_in_a_row >= FAILURES_IN_A_ROW:
            problem = f"{FAILURES_IN_A_ROW} calls in a row failed"
        else:
            return None
        self._failures.clear()
        self._failures_in_a_row = 0
        return self._fault(problem, _RETHINK)

    def _succeeded(self, use: Use, call: str) -> Concern | None:
        self._failures.append(None)
        self._failures_in_a_row = 0
        if (result := hash((use.tool, call, use.output))) not in self._seen:
            self._seen.append(result)
            self._stale = 0
            self._good_calls += 1
            if self._good_calls >= CALLS_TO_RECOVER and not self._is_drifting:
                self._faults = 0
            return None
        self._stale += 1
        if self._stale < STALE_CALLS:
            return None
        self._stale = 0
        return self._fault(f"no progress: {STALE_CALLS} calls in a row only repeated earlier ones", _RETHINK)

    def _filling(self) -> Concern | None:
        share = self._usage.tokens / (self._usage.limit or USUAL_LIMIT)
        had_told, self._has_told_of_context = self._has_told_of_context, share >= FULL
        if had_told or share < FULL:
            return None
        problem = f"the context window is about {min(share, 1):.0%} full"
        return Concern(problem, "Call compact_context at the next break in the work.", is_fault=False)

    def _fault(self, problem: str, advice: str) -> Concern:
        self._faults += 1
        self._good_calls = 0
        return Concern(problem, advice, pauses=self._faults > MAX_WHISPERS)


TICK_SECONDS, STALL_SECONDS, REST_SECONDS = 15.0, 1800.0, 60.0
_RESTS = 10
"""After a look for drift, the next waits this many times as long as it took."""


class Monitor:
    """Observes the backend, shows the supervisor what the agent does, and delivers whispers."""

    def __init__(self, store: Store, log: SessionLog, workspace: Workspace) -> None:
        self._store, self._log, self._workspace = store, log, workspace
        self.supervisor = Supervisor()
        self.pause = ""
        """Why the session is to pause, if it is."""
        self.calls = 0
        self.last_said = ""
        self.on_news: Callable[[], None] = lambda: None
        self.on_runaway: Callable[[], None] = lambda: None
        """This is called to pause a turn that the runtime began by itself, as when a command ends."""
        self.is_stalled = False
        self._in_turn = False
        self._told = self._calls_looked_at = 0
        self._active = time.monotonic()
        self._files_changed = asyncio.Event()

    def used(self, use: Use) -> str:
        self._active = time.monotonic()
        self.calls += 1
        shown = masked_arguments(Call(use.tool, use.arguments, ""))
        failure = f"\nfailed: {use.output}" if use.failed else ""
        self._log.add("tool", f"{use.tool} {shown}{failure}")
        if use.changes_files:
            self._files_changed.set()
        self._act_on(self.supervisor.used(use))
        self.on_news()
        if self.pause and not self._in_turn:
            self.on_runaway()
        return "" if self.pause else self._untold()

    def said(self, text: str) -> None:
        self._active, self.last_said = time.monotonic(), text
        self._log.add("said", text)

    def identified(self, conversation: str) -> None:
        self._store.note(conversation=conversation)

    def begin_turn(self, prompt: str) -> str:
        """Return the whispers to go before the prompt, with those of a turn that a crash cut short."""
        self.supervisor.prompted(prompt, after_rest=time.monotonic() - self._active > REST_SECONDS)
        self._in_turn, self.is_stalled, self._told, self.last_said = True, False, 0, ""
        self._active = time.monotonic()
        return self._untold()

    def leave_turn(self) -> None:
        self._in_turn, self._active = False, time.monotonic()

    async def review_turn(self, usage: Usage) -> None:
        self._store.drop_whispers(self._told)
        self._act_on(self.supervisor.measured(usage))
        await self._look()

    def reset(self) -> None:
        self.pause = ""
        self.supervisor.reset()

    async def watch(self) -> None:
        """Look for what shows in no single call, and cannot wait for the end of a turn."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._files_changed.wait(), TICK_SECONDS)
            self._files_changed.clear()
            began = time.monotonic()
            if self._in_turn and not self.is_stalled and began - self._active > STALL_SECONDS:
                self.is_stalled = True
                self._act_on(self.supervisor.stalled(began - self._active))
            elif self._in_turn and self.calls != self._calls_looked_at:
                await self._look()
            self.on_news()
            await asyncio.sleep(min(_RESTS * (time.monotonic() - began), REST_SECONDS))

    async def _look(self) -> None:
        self._calls_looked_at = self.calls
        signals = await self._log.in_thread("look for drift", task_access.drift, self._workspace)
        if signals is not None:
            self._act_on(self.supervisor.drifted(signals))

    def _act_on(self, concern: Concern | None) -> None:
        if not concern or self.pause:
            return
        text = f"{concern.problem[0].upper()}{concern.problem[1:]}. {concern.advice}"
        if concern.pauses:
            self.pause = f"whispers did not help; {concern.problem}"
            text = f"You were paused, and have now been resumed. {text}"
        self._store.whisper(SUPERVISOR, text, wakes=concern.is_fault)
        self._log.changed()

    def _untold(self) -> str:
        whispers = self._store.whispers(self._told)
        self._told = whispers[-1].id if whispers else self._told
        return "\n".join(each.text for each in whispers)
