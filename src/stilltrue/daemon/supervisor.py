"""Judging, with no model, whether an agent is getting anywhere. It does no I/O and reads no clock."""

import json
import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from stilltrue.daemon.backend import Usage, Use
from stilltrue.tasks.model import Signal

SAME_FAILURES, FAILURES_IN_A_ROW, STALE_CALLS, DRIFTING_CHANGES = 3, 8, 5, 10
MAX_WHISPERS, CALLS_TO_RECOVER = 2, 10
FULL, USUAL_LIMIT = 0.75, 128_000
_RECENT, _REMEMBERED = 20, 200
_OWN_DRIFT = ("scope", "decision")
"""The kinds that the agent causes and can undo. A base branch that has moved is not held against it."""
_RETHINK = (
    "Try another way, or say what blocks you. If failed attempts fill your context, call compact_context."
)


class StatusItem(NamedTuple):
    problem: str
    advice: str
    is_fault: bool = True
    pauses: bool = False


class Supervisor:
    def __init__(self) -> None:
        self._usage = Usage()
        self._has_told_of_context = False
        self._drift: set[tuple[str, str]] = set()
        self._prompt = 0
        self.forgive()

    def forgive(self) -> None:
        self._faults = self._good_calls = self._failures_in_a_row = self._stale = self._drifting_changes = 0
        self._failures: deque[int | None] = deque(maxlen=_RECENT)
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)

    def prompted(self, text: str, *, after_rest: bool) -> None:
        """Doing the same again is in order for a new request, or for one that comes on a schedule."""
        if after_rest or hash(text) != self._prompt:
            self._seen.clear()
            self._stale = 0
        self._prompt = hash(text)

    def used(self, use: Use) -> StatusItem | None:
        # A model words its description of the same command anew each time.
        arguments = {name: value for name, value in use.arguments.items() if name != "description"}
        call = json.dumps(arguments, default=str)
        self._drifting_changes += use.changes_files and not use.failed and self._is_drifting
        concern = self._failed(use, call) if use.failed else self._succeeded(use, call)
        # The runtime reports only at the end of a turn, and a turn may have no end.
        grown = self._usage.tokens + (len(call) + len(use.output)) // 4
        self._usage = self._usage._replace(tokens=grown)
        return concern or self._filling()

    def measured(self, usage: Usage) -> StatusItem | None:
        self._usage = Usage(usage.tokens or self._usage.tokens, usage.limit or self._usage.limit)
        return self._filling()

    def emptied(self) -> None:
        """After a compaction or a clear, the agent has to read again what it knew."""
        self._usage, self._has_told_of_context = self._usage._replace(tokens=0), False
        self._seen.clear()

    def stalled(self, seconds: float) -> StatusItem | None:
        problem = f"no progress: nothing happened for {seconds / 60:.0f} minutes, so the turn was ended"
        return self._fault(problem, "Carry on, and run what takes long in the background.")

    def drifted(self, signals: Sequence[Signal]) -> StatusItem | None:
        named = {(each.kind, each.path if each.kind == "scope" else each.message): each for each in signals}
        told = [signal for name, signal in named.items() if name not in self._drift]
        self._drift = set(named)
        if not self._is_drifting:
            self._drifting_changes = 0
        elif self._drifting_changes >= DRIFTING_CHANGES:
            told = [each for each in signals if each.kind in _OWN_DRIFT]
        if not told:
            return None
        told.sort(key=lambda each: each.kind not in _OWN_DRIFT)
        more = f"; and {len(told) - 3} more" * (len(told) > 3)
        problem = f"drift from the task: {'; '.join(each.message for each in told[:3])}{more}"
        advice = f"Fix: {told[0].fix}. If you have lost the thread, call compact_context."
        if told[0].kind not in _OWN_DRIFT:
            return StatusItem(problem, advice, is_fault=False)
        self._drifting_changes = 0
        return self._fault(problem, advice)

    @property
    def _is_drifting(self) -> bool:
        return any(kind in _OWN_DRIFT for kind, _ in self._drift)

    def _failed(self, use: Use, call: str) -> StatusItem | None:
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

    def _succeeded(self, use: Use, call: str) -> StatusItem | None:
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

    def _filling(self) -> StatusItem | None:
        share = self._usage.tokens / (self._usage.limit or USUAL_LIMIT)
        had_told, self._has_told_of_context = self._has_told_of_context, share >= FULL
        if had_told or share < FULL:
            return None
        problem = f"the context window is about {min(share, 1):.0%} full"
        return StatusItem(problem, "Call compact_context at the next break in the work.", is_fault=False)

    def _fault(self, problem: str, advice: str) -> StatusItem:
        self._faults += 1
        self._good_calls = 0
        return StatusItem(problem, advice, pauses=self._faults > MAX_WHISPERS)
