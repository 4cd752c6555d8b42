"""The current task in hooks: its short form, its drift, and its checkpoints. Only loaded if there is one."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.context import entries
from stilltrue.context.pack import Item, Pack
from stilltrue.errors import OutsideError
from stilltrue.git import refs
from stilltrue.tasks import snapshots
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.record import Record, State, live
from stilltrue.tasks.store import TaskStore

if TYPE_CHECKING:
    from stilltrue.context.turn import Turn
    from stilltrue.tasks.model import Signal

_AWAY = "away"
_SHARE = 0.5
_MAX_WATCHED = 50
_FINAL = ("check-missing", "check-stale", "criterion", "conflict", "blocked")
_QUICK_SECONDS, _RESTS = 0.5, 20
"""Where a look at the work tree takes longer than this, tool hooks rest that many times as long."""


class CurrentTask:
    def __init__(self, tasks: TaskStore, record: Record) -> None:
        self._tasks = tasks
        self._record = record
        self.name = record.state.name

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self._tasks.checkout, self._record)

    def add_short_form(self, pack: Pack) -> None:
        state = self._record.state
        if self._branches.is_away:
            note = f"Its plan and scope do not apply here. Only if asked {self._branches.way_back}"
            text = entries.entry(state.name, "on another branch", note)
            pack.add(Item("task", state.name, "is on another branch", text, _AWAY))
            return
        steps = [entry.state for _, entry in live(state.steps)]
        progress = f"{steps.count('done')} of {len(steps)} steps done" if steps else "no steps"
        details = f"{'done' if state.status == 'done' else progress}; 'stilltrue task resume' has all"
        lines, left_out = [entries.clipped(state.goal)], 0
        for line in map(entries.clipped, _lines(state)):
            if len(entries.entry(state.name, details, "\n".join((*lines, line)))) <= pack.room * _SHARE:
                lines.append(line)
            else:
                left_out += 1
        text = entries.entry(
            state.name, details, "\n".join(lines + [f"and {left_out} more"] * bool(left_out))
        )
        pack.add(Item("task", state.name, "is the current task", text, f"{crc32(ascii(text).encode()):x}"))

    def has_moved(self, turn: "Turn") -> bool:
        """Whether the ground may have moved since the last time of asking. It scans no files."""
        if self._has_switched(turn):
            return True
        state, checkout = self._record.state, self._tasks.checkout
        files = state.snapshot.files[:_MAX_WATCHED]
        now = (
            [(path, snapshots.content(checkout, path)) for path, _ in files],
            [(name, snapshots.output(self._tasks, name)) for name in state.depends_on],
            refs.tips(checkout, state.base),
        )
        seen = (
            list(map(tuple, files)),
            list(map(tuple, state.snapshot.dependencies)),
            [*state.snapshot.base],
        )
        before, turn.window.ground = turn.window.ground, crc32(ascii(now).encode())
        return now != seen and before != turn.window.ground

    def tell_drift(self, turn: "Turn") -> None:
        """Each signal goes once into a window, and once more at a stop, so none holds up two stops."""
        from stilltrue.tasks import signals
        from stilltrue.tasks.changes import Work

        session, at_stop, began = turn.session, turn.moment.event == "stop", time.time()
        if not at_stop and self._has_switched(turn):
            short_form = turn.pack(turn.budgets.start_tokens)
            self.add_short_form(short_form)
            turn.send(short_form)
        if turn.moment.event == "post-tool" and began < session.rests_until:
            return
        if self._branches.is_likely_away:
            Work(self._tasks.checkout, self._record).foreign.note()
            return
        steps = [entry.state for _, entry in live(self._record.state.steps)]
        look = signals.DriftInputs.at(
            self._tasks, self._record, final=at_stop and set(steps) == {"done"}, offline=True
        )
        found = [signal for signal in signals.drift_or_why_not(look).signals if signal.kind != "unchecked"]
        taken = time.time() - began
        session.rests_until = time.time() + _RESTS * taken if taken > _QUICK_SECONDS else 0
        # Drift is rare and matters most late in a session, so a window that is used up does not silence it.
        pack = Pack(
            turn.budgets.file_tokens, {} if at_stop else turn.window.told(), room=turn.room_in_reply()
        )
        task = self._record.state.name
        named = {_name(task, signal): signal for signal in found}
        # What has cleared is news if it comes back. Only a final look knows of the final kinds.
        for name in [name for name in session.drift if name not in named and not name.startswith(_FINAL)]:
            del session.drift[name]
            turn.window.sent.pop(Item("drift", name).key, None)
        fix = "Fix, unless this branch is for other work" if self._branches.may_be_away else "Fix"
        for name, signal in named.items():
            lines = map(entries.clipped, (signal.message, *signal.evidence[:2], f"{fix}: {signal.fix}"))
            if not (at_stop and session.drift.get(name)):
                pack.add(
                    Item(
                        "drift",
                        name,
                        f"is {signal.kind} drift",
                        entries.entry(signal.kind, task, "\n".join(lines)),
                    )
                )
        turn.say(pack.close(asked_for=True), pack.items)
        for item in (*pack.items, *pack.left_out):
            turn.note(item)
            session.drift[item.name] = at_stop or session.drift.get(item.name, False)

    def _has_switched(self, turn: "Turn") -> bool:
        """Whether HEAD has left the task's branch, or come back, since the window was told of the task."""
        told = turn.window.told().get(Item("task", self.name).key)
        return told is not None and (told == _AWAY) != self._branches.is_away

    def checkpoint(self, event: str) -> None:
        from stilltrue.tasks import checkpoints

        note = "before a compaction" if event == "pre-compact" else "at the end of a run"
        # A busy or read-only journal must not cost the window its brief.
        with suppress(OutsideError):
            checkpoints.take(self._tasks, self._record, note, always=False)


def _name(task: str, signal: "Signal") -> str:
    """A scope's signal is its file, whatever is done to that, and a check's is about one result."""
    about = signal.path if signal.kind == "scope" else signal.message
    result = signal.evidence if signal.kind.startswith("check") else ()
    return f"{signal.kind}-{crc32(ascii((task, about, result)).encode()):08x}"


def _lines(state: State) -> Iterator[str]:
    """The most needed first."""
    steps = live(state.steps)
    begun = [
        f"Begun and not finished, so perhaps interrupted: step {n}, {e.text}"
        for n, e in steps
        if e.state == "begun"
    ]
    yield from begun or [f"Next: step {n}, {e.text}" for n, e in steps if e.state == "open"][:1]
    if state.scope:
        yield f"Scope: {', '.join(state.scope)}"
    for _, decision in reversed(live(state.decisions)):
        yield f"Decided: {decision.text}"
    yield from (f"Open question {n}: {e.text}" for n, e in live(state.questions) if not e.answer)
    yield from (f"Criterion {n}: {e.text}" for n, e in live(state.criteria) if e.state != "done")
    if state.require:
        yield f"Must pass: {', '.join(state.require)}"
