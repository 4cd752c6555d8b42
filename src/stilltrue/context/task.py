"""Tells an agent of the current task and of drift from it, and takes the task's checkpoints.

Hooks load this only if there is a current task, and load what finds drift only when they look for it.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.context import brief
from stilltrue.context.pack import Item, Pack
from stilltrue.context.reply import ReplyBuilder
from stilltrue.errors import OutsideError
from stilltrue.git import refs
from stilltrue.tasks import snapshots
from stilltrue.tasks.branches import Branches
from stilltrue.tasks.record import Record, State, live
from stilltrue.tasks.store import TaskStore

if TYPE_CHECKING:
    from stilltrue.tasks.model import Signal

_AWAY = "away"
_SHARE_OF_PACK = 0.5
_MAX_WATCHED_FILES = 50
_FINAL_KINDS = ("check-missing", "check-stale", "criterion", "conflict", "blocked")
"""Drift of these kinds is looked for only at a stop when every step is done."""
_QUICK_SECONDS, _REST_FACTOR = 0.5, 20
"""After a look for drift that was not quick, tool hooks do not look again for this many times as long."""


class CurrentTask:
    def __init__(self, tasks: TaskStore, record: Record) -> None:
        self._tasks = tasks
        self._record = record
        self.name = record.state.name

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self._tasks.checkout, self._record)

    def words(self) -> str:
        """Return the goal and the steps at hand, or nothing if the task is not being worked on here."""
        state = self._record.state
        if state.status == "done" or self._branches.is_likely_away:
            return ""
        steps = [step for _, step in live(state.steps)]
        at_hand = [each for each in steps if each.state == "begun"] or [
            s for s in steps if s.state == "open"
        ][:1]
        return "\n\n".join((state.goal, *(step.text for step in at_hand)))

    def add_short_form(self, pack: Pack) -> None:
        """Add the task's goal, and as much of its plan as fits in half of the room."""
        state = self._record.state
        if self._branches.is_away:
            note = f"Its plan and scope do not apply here. Only if asked {self._branches.way_back}"
            text = brief.format_entry(self.name, "on another branch", note)
            pack.add(Item("task", self.name, "is on another branch", text, state=_AWAY))
            return
        steps = self._step_states()
        progress = f"{steps.count('done')} of {len(steps)} steps done" if steps else "no steps"
        if state.status == "done":
            progress = "done"
        details = f"{progress}; 'stilltrue task resume' has all"
        body, left_out = brief.clip(state.goal), 0
        for line in _plan_lines(state):
            longer = f"{body}\n{brief.clip(line)}"
            if len(brief.format_entry(self.name, details, longer)) <= pack.room * _SHARE_OF_PACK:
                body = longer
            else:
                left_out += 1
        if left_out:
            body += f"\nand {left_out} more"
        text = brief.format_entry(self.name, details, body)
        wording = f"{crc32(ascii(text).encode()):x}"
        pack.add(Item("task", self.name, "is the current task", text, state=wording))

    def inputs_have_changed(self, reply: ReplyBuilder) -> bool:
        """Return whether the branch, or what the task relies on, has changed since the window last asked.

        This is cheap, because it reads only the files that the task names.
        """
        if self._has_switched(reply):
            return True
        state, checkout = self._record.state, self._tasks.checkout
        files = state.snapshot.files[:_MAX_WATCHED_FILES]
        # The short form has the decisions' words, so a change to their code must be told beside it.
        anchors = (anchor for _, decision in live(state.decisions) for anchor in decision.citations)
        of_code = [each for each in anchors if "path" in each and "blob" in each][:_MAX_WATCHED_FILES]
        cited = [(str(each["path"]), each["blob"]) for each in of_code]
        now = (
            [(path, snapshots.content(checkout, path)) for path, _ in files],
            [(name, snapshots.output(self._tasks, name)) for name in state.depends_on],
            refs.tips(checkout, state.base),
            [(path, reply.candidates.tree.blob(path)) for path, _ in cited],
        )
        in_snapshot = (list(files), list(state.snapshot.dependencies), list(state.snapshot.base), cited)
        last_seen = reply.window.ground
        reply.window.ground = crc32(ascii(now).encode())
        return now != in_snapshot and reply.window.ground != last_seen

    def send_drift(self, reply: ReplyBuilder) -> None:
        """Look for drift and send it, unless a slow look was made lately or HEAD is on another branch."""
        from stilltrue.tasks import signals
        from stilltrue.tasks.changes import TaskChanges
        from stilltrue.tasks.signals.inputs import DriftInputs

        event, began = reply.hook.event, time.time()
        if event != "stop" and self._has_switched(reply):
            short_form = reply.new_pack(reply.budgets.start_tokens)
            self.add_short_form(short_form)
            reply.send(short_form)
        if event == "post-tool" and began < reply.state.rests_until:
            return
        if self._branches.is_likely_away:
            TaskChanges(self._tasks.checkout, self._record).foreign.note()
            return
        is_final = event == "stop" and set(self._step_states()) == {"done"}
        inputs = DriftInputs.at(self._tasks, self._record, final=is_final, offline=True)
        found = [signal for signal in signals.drift_or_why_not(inputs).signals if signal.kind != "unchecked"]
        taken = time.time() - began
        reply.state.rests_until = time.time() + _REST_FACTOR * taken if taken > _QUICK_SECONDS else 0
        self._send_signals(reply, found)

    def _send_signals(self, reply: ReplyBuilder, found: "Sequence[Signal]") -> None:
        """Send each signal once into a window, and once more at a stop, so that none holds up two stops."""
        at_stop, has_held_a_stop = reply.hook.event == "stop", reply.state.drift
        # Drift is rare and matters most late in a session, so a window that is used up does not silence it.
        told = {} if at_stop else reply.window.told()
        pack = Pack(reply.budgets.file_tokens, told, room=reply.room_in_reply())
        by_name = {_signal_name(self.name, signal): signal for signal in found}
        # A signal that has cleared is forgotten, so that it is sent again if it comes back.
        for name in list(has_held_a_stop):
            if name not in by_name and not name.startswith(_FINAL_KINDS):
                del has_held_a_stop[name]
                reply.window.sent.pop(Item("drift", name).key, None)
        fix = "Fix, unless this branch is for other work" if self._branches.may_be_away else "Fix"
        for name, signal in by_name.items():
            if at_stop and has_held_a_stop.get(name):
                continue
            lines = (signal.message, *signal.evidence[:2], f"{fix}: {signal.fix}")
            text = brief.format_entry(signal.kind, self.name, "\n".join(map(brief.clip, lines)))
            pack.add(Item("drift", name, f"is {signal.kind} drift", text))
        reply.say(pack.close(asked_for=True), pack.items)
        for item in pack.items + pack.left_out:
            reply.note(item)
            has_held_a_stop[item.name] = at_stop or has_held_a_stop.get(item.name, False)

    def checkpoint(self, event: str) -> None:
        from stilltrue.tasks import checkpoints

        note = "before a compaction" if event == "pre-compact" else "at the end of a run"
        # A busy or read-only journal must not cost the window its brief.
        with suppress(OutsideError):
            checkpoints.take(self._tasks, self._record, note, always=False)

    def _has_switched(self, reply: ReplyBuilder) -> bool:
        """Return whether HEAD has left the task's branch, or come back, since the window was told of it."""
        told = reply.window.told().get(Item("task", self.name).key)
        was_away = told == _AWAY
        return told is not None and was_away != self._branches.is_away

    def _step_states(self) -> list[str]:
        return [step.state for _, step in live(self._record.state.steps)]


def _signal_name(task: str, signal: "Signal") -> str:
    """Name a signal so that it is known when found again: a scope's by its file, a check's by its result."""
    about = signal.path if signal.kind == "scope" else signal.message
    result = signal.evidence if signal.kind.startswith("check") else ()
    return f"{signal.kind}-{crc32(ascii((task, about, result)).encode()):08x}"


def _plan_lines(state: State) -> Iterator[str]:
    """Yield the lines of the task's short form, the most needed first."""
    steps = live(state.steps)
    begun = [f"step {number}, {step.text}" for number, step in steps if step.state == "begun"]
    waiting = [f"step {number}, {step.text}" for number, step in steps if step.state == "open"]
    for line in begun:
        yield f"Begun and not finished, so perhaps interrupted: {line}"
    if waiting and not begun:
        yield f"Next: {waiting[0]}"
    if state.scope:
        yield f"Scope: {', '.join(state.scope)}"
    for _, decision in reversed(live(state.decisions)):
        yield f"Decided: {decision.text}"
    for number, question in live(state.questions):
        if not question.answer:
            yield f"Open question {number}: {question.text}"
    for number, criterion in live(state.criteria):
        if criterion.state != "done":
            yield f"Criterion {number}: {criterion.text}"
    if state.require:
        yield f"Must pass: {', '.join(state.require)}"
