"""Tells an agent of drift, from the last look where that still holds, and otherwise from a new one.

A hook looks at a small tree itself. A large tree, or a look that is over the budget, is left to the worker,
and a later hook tells what it found. Only a stop waits for that. What looks is imported when it is needed.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from stilltrue.base import budget, globs
from stilltrue.context import brief, looks
from stilltrue.context.looks import Finding, Look
from stilltrue.context.pack import Item, Pack
from stilltrue.context.reply import ReplyBuilder
from stilltrue.errors import InputError
from stilltrue.git import stamps
from stilltrue.tasks.record import Record, is_every_step_done
from stilltrue.tasks.store import TaskStore

STOP_WAIT_SECONDS = 3
_JOB = "drift"
_MAX_FILES = 20
_COST_OF_IMPORTS = 150
_BUDGET_OF_A_LOOK = 1500
"""A look at a small tree has a budget of its own, as git costs less than half of its usual price there."""
_FINAL_KINDS = ("check-missing", "check-stale", "criterion", "conflict", "blocked")
"""Drift of these kinds is told only at a stop when every step is done."""


class Drift:
    """This serves one hook. Its reply may be built twice, and the second time must not look or wait again."""

    def __init__(self, tasks: TaskStore, record: Record, standing_key: str, *, at_stop: bool) -> None:
        self._tasks = tasks
        self._checkout = tasks.checkout
        self._record = record
        self._at_stop = at_stop
        self._is_final = at_stop and is_every_step_done(record.state)
        self._key = looks.key(tasks, record, standing_key)
        self._last = looks.last(tasks.checkout)

    def after_change(self, reply: ReplyBuilder, written: Sequence[str]) -> None:
        """Tell of drift after something that may have caused it. `written` are the files that it named."""
        if look := self._exact:
            self._send_whole(reply, look)
            return
        is_seen = reply.hook.call.action == "write" and self._has_seen(written)
        findings = [] if is_seen else self._of_files(reply, written)
        if not is_seen:
            self._ask(looks.note_change(self._checkout))
        reply.window.awaits_drift = True
        self._send_what_holds(reply, findings)

    def follow_up(self, reply: ReplyBuilder) -> None:
        """Tell what the worker has found since an earlier hook left the look to it."""
        if (look := self._usable) and look.has_same_tree(self._checkout):
            self._send_whole(reply, look)
        else:
            self._send_what_holds(reply, [])

    def at_stop(self, reply: ReplyBuilder) -> None:
        if look := self._exact:
            self._send_whole(reply, look)
        elif self._is_up_to_date(reply):
            self._send_what_holds(reply, [])
            # Someone else may have changed something, which the next turn is then told.
            self._ask(looks.note_change(self._checkout))
            reply.window.awaits_drift = True
        elif look := self._awaited:
            self._send_whole(reply, look)
        else:
            name = self._record.state.name
            lines = "The latest changes have not been checked for drift yet.\nFix: run 'stilltrue drift"
            text = brief.format_entry("unchecked", name, lines + (" --final'" if self._is_final else "'"))
            reply.window.awaits_drift = True
            self._send_what_holds(reply, [Finding(looks.name_of(name, "unchecked"), "unchecked", text)])

    @property
    def _usable(self) -> Look | None:
        """Return the last look, unless the task or the branches have changed since."""
        look = self._last
        return look if look and look.key == self._key and (look.is_final or not self._is_final) else None

    @cached_property
    def _exact(self) -> Look | None:
        """Return a look that holds for the whole tree as it is now, if the budget allows one."""
        if (look := self._usable) and look.has_same_tree(self._checkout):
            return look
        if (self._last and not self._last.paths) or self._checkout.index_size() > looks.MAX_PATHS:
            return None
        with suppress(budget.Spent):
            budget.spend(_COST_OF_IMPORTS)
            from stilltrue.context import looking

            with budget.limited(_BUDGET_OF_A_LOOK):
                return looking.at_small_tree(self._tasks, self._record, final=self._is_final)
        return None

    @cached_property
    def _awaited(self) -> Look | None:
        """Return a look that begins now, or None if it takes too long."""
        from stilltrue.context import later

        now = looks.note_change(self._checkout)
        with suppress(budget.Spent):
            if not self._ask(now):
                from stilltrue.context import looking

                # With no worker, as where git's folder is read-only, this is the only chance.
                with budget.unmetered():
                    return looking.at_any_tree(self._tasks, self._record, final=self._is_final)
            later.wait(self._checkout, _JOB, STOP_WAIT_SECONDS)
        look = looks.last(self._checkout)
        return look if look and look.is_since(now) else None

    def _ask(self, now: int) -> bool:
        from stilltrue.context import later

        # With the time among its words, this is not taken for a job that is already under way.
        return later.ask(self._checkout, _JOB, self._tasks.workspace.agent, str(now))

    def _is_up_to_date(self, reply: ReplyBuilder) -> bool:
        """Return whether a large tree was looked at since the agent's last change, and its news holds."""
        look = self._usable
        if not look or look.paths or not look.is_since(looks.last_change(self._checkout)):
            return False
        untold = (each for each in self._findings(look) if not reply.state.drift.get(each.name))
        return all(looks.still_holds(self._checkout, each, is_latest=True) for each in untold)

    def _has_seen(self, paths: Sequence[str]) -> bool:
        """Return whether these files are as they were when the last look began."""
        look, root = self._usable, self._checkout.root
        if not (look and paths and look.is_since(0)):
            return False
        return not any(stamps.has_changed(os.path.join(root, path), look.began) for path in paths)

    def _of_files(self, reply: ReplyBuilder, written: Sequence[str]) -> list[Finding]:
        """Return the scope drift of the files that a call named, which takes no look at the whole tree."""
        state, sent = self._record.state, reply.window.sent
        strays = [
            path
            for path in written[:_MAX_FILES]
            if state.scope and not globs.any_overlap(state.scope, [path])
            if Item("drift", looks.name_of(state.name, "scope", path)).key not in sent
        ]
        if not strays or self._has_seen(strays):
            return []
        with suppress(budget.Spent, InputError):
            budget.spend(_COST_OF_IMPORTS)
            from stilltrue.context import looking

            return looking.at_files(self._tasks, self._record, strays, self._usable)
        return []

    def _findings(self, look: Look) -> list[Finding]:
        return [each for each in look.findings if self._is_final or each.kind not in _FINAL_KINDS]

    def _send_whole(self, reply: ReplyBuilder, look: Look) -> None:
        reply.window.awaits_drift = False
        self._forget_cleared(reply, look)
        self._send(reply, self._findings(look))

    def _send_what_holds(self, reply: ReplyBuilder, fresh: list[Finding]) -> None:
        """Send new findings, and those of the last look that no change since can have touched."""
        holding: list[Finding] = []
        if look := self._usable:
            is_latest = look.is_since(looks.last_change(self._checkout))
            if is_latest:
                reply.window.awaits_drift = False
                self._forget_cleared(reply, look)
            sent = () if self._at_stop else reply.window.sent
            untold = (each for each in self._findings(look) if Item("drift", each.name).key not in sent)
            holding += (
                each for each in untold if looks.still_holds(self._checkout, each, is_latest=is_latest)
            )
        self._send(reply, [*fresh, *holding])

    def _forget_cleared(self, reply: ReplyBuilder, look: Look) -> None:
        """Forget the signals that have cleared, so that each is sent again if it comes back."""
        standing = {each.name for each in look.findings}
        for name in [] if look.is_away else list(reply.state.drift):
            if name not in standing and not name.startswith(_FINAL_KINDS):
                del reply.state.drift[name]
                reply.window.sent.pop(Item("drift", name).key, None)

    def _send(self, reply: ReplyBuilder, findings: Sequence[Finding]) -> None:
        """Send each signal once into a window, and once more at a stop, so that none holds up two stops."""
        at_stop, has_held_a_stop = self._at_stop, reply.state.drift
        # Drift is rare and matters most late in a session, so a window that is used up does not silence it.
        told = {} if at_stop else reply.window.told()
        pack = Pack(reply.budgets.file_tokens, told, room=reply.room_in_reply())
        for name, finding in {each.name: each for each in findings}.items():
            if not (at_stop and has_held_a_stop.get(name)):
                pack.add(Item("drift", name, f"is {finding.kind} drift", finding.text))
        reply.say(pack.close(asked_for=True), pack.items)
        for item in pack.items + pack.left_out:
            reply.note(item)
            has_held_a_stop[item.name] = at_stop or has_held_a_stop.get(item.name, False)
