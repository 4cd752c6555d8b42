"""Tells an agent of the current task and of drift from it, and takes the task's checkpoints.

Hooks load this only if there is a current task, and load `drift.py` only when they have cause to.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue import system
from stilltrue.base import budget
from stilltrue.context import brief
from stilltrue.context.pack import Item, Pack
from stilltrue.context.reply import ReplyBuilder
from stilltrue.context.touches import files_written
from stilltrue.errors import OutsideError
from stilltrue.git import refs
from stilltrue.tasks import snapshots, standing
from stilltrue.tasks.record import Record, State, live
from stilltrue.tasks.store import TaskStore
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.commands import Command
    from stilltrue.context.drift import Drift

CHECKPOINTS = {"pre-compact": "before a compaction", "session-end": "at the end of a run"}
"""These are the events that take a checkpoint, each with its note."""
_SECONDS_FOR_A_CHECKPOINT = 1.5
_AWAY = "away"
_SHARE_OF_PACK = 0.5
_MAX_WATCHED_FILES = 50


class CurrentTask:
    def __init__(self, tasks: TaskStore, record: Record) -> None:
        self._tasks = tasks
        self._record = record
        self._drift: Drift | None = None
        self.name = record.state.name

    @cached_property
    def _standing(self) -> standing.Standing:
        try:
            return standing.of(self._tasks.checkout, self._record)
        except budget.Spent:
            # Git hangs. No look has this key, so drift is left to the worker.
            return standing.Standing(key="")

    def words(self) -> str:
        """Return the goal and the steps at hand, or nothing if the task is not being worked on here."""
        state = self._record.state
        if state.status == "done" or self._standing.is_likely_away:
            return ""
        steps = [step for _, step in live(state.steps)]
        at_hand = [each for each in steps if each.state == "begun"] or [
            s for s in steps if s.state == "open"
        ][:1]
        return "\n\n".join((state.goal, *(step.text for step in at_hand)))

    def add_short_form(self, pack: Pack) -> None:
        """Add the task's goal, and as much of its plan as fits in half of the room."""
        state = self._record.state
        if way_back := self._standing.way_back:
            note = f"Its plan and scope do not apply here. Only if asked {way_back}"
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

    def send_drift(self, reply: ReplyBuilder, command: "Command | None") -> None:
        """Tell of drift if this event gives cause to look for it, or an earlier one left a look for later."""
        hook = reply.hook
        if hook.event == "stop":
            if not (hook.continued or reply.subagent):
                self._open_drift(at_stop=True).at_stop(reply)
            return
        if hook.event == "post-tool" and hook.call.action in ("other", "delegate"):
            from stilltrue.context import looks

            # Such a tool seldom changes a file, so it is enough that the stop looks.
            looks.note_change(self._tasks.checkout)
        if not hook.accepts_context:
            return
        if self._may_have_drifted(reply, command):
            if self._has_switched(reply):
                short_form = reply.new_pack(reply.budgets.start_tokens)
                self.add_short_form(short_form)
                reply.send(short_form)
            self._open_drift().after_change(reply, reply.relative_files(files_written(hook, command)))
        elif reply.window.awaits_drift:
            self._open_drift().follow_up(reply)

    def _open_drift(self, *, at_stop: bool = False) -> "Drift":
        from stilltrue.context.drift import Drift

        self._drift = self._drift or Drift(self._tasks, self._record, self._standing.key, at_stop=at_stop)
        return self._drift

    def _may_have_drifted(self, reply: ReplyBuilder, command: "Command | None") -> bool:
        hook = reply.hook
        if hook.event == "post-tool":
            return not command.only_looks if command else hook.call.action == "write"
        try:
            return hook.event in ("session-start", "user-prompt") and self._inputs_have_changed(reply)
        except budget.Spent:
            return True

    def _inputs_have_changed(self, reply: ReplyBuilder) -> bool:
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
            list(snapshots.contents(checkout, [path for path, _ in files], "watched-first").items()),
            [(name, snapshots.output(self._tasks, name)) for name in state.depends_on],
            refs.tips(checkout, state.base),
            [(path, reply.candidates.tree.blob(path)) for path, _ in cited],
        )
        in_snapshot = (list(files), list(state.snapshot.dependencies), list(state.snapshot.base), cited)
        last_seen = reply.window.ground
        reply.window.ground = crc32(ascii(now).encode())
        return now != in_snapshot and reply.window.ground != last_seen

    def checkpoint(self, event: str) -> None:
        """Take a checkpoint. What is over the budget is left to the worker."""
        from stilltrue.tasks import checkpoints

        tasks, note = self._tasks, CHECKPOINTS[event]
        leave = partial(leave_checkpoint, tasks.workspace, self.name, event)
        # A busy or read-only journal must not cost the window its brief. A host may end a hook that waits.
        with suppress(OutsideError), system.watchdog(_SECONDS_FOR_A_CHECKPOINT, leave):
            if self._standing.way_back or checkpoints.take_if_due(tasks, self._record, note):
                return
            if not leave():
                with suppress(budget.Spent), budget.unmetered():
                    checkpoints.finish(tasks, tasks.get(self.name), note)

    def _has_switched(self, reply: ReplyBuilder) -> bool:
        """Return whether HEAD has left the task's branch, or come back, since the window was told of it."""
        told = reply.window.told().get(Item("task", self.name).key)
        was_away = told == _AWAY
        return told is not None and was_away != bool(self._standing.way_back)

    def _step_states(self) -> list[str]:
        return [step.state for _, step in live(self._record.state.steps)]


def leave_checkpoint(workspace: Workspace, name: str, event: str) -> bool:
    """Have the worker take a task's checkpoint, and return whether it will."""
    from stilltrue.context import later

    words = workspace.agent, name, CHECKPOINTS[event], str(time.time_ns())
    return later.ask(workspace.checkout, "checkpoint", *words)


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
