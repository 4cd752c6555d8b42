"""Deals with a hook that can say nothing, because even opening its stores is over the budget.

That happens while the worker rebuilds the tables after an upgrade, or loads many changed facts. What the
event would have caused is noted here, so that the worker and later hooks make up for it.
"""

from typing import TYPE_CHECKING

from stilltrue.context import later, looks, task
from stilltrue.context.hook_log import HookLog, HookState
from stilltrue.context.pack import MARK
from stilltrue.context.reply import ReplyBuilder
from stilltrue.context.touches import files_written, lines_touched
from stilltrue.hosts.events import HookEvent
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.tasks import tables
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

_UNCHECKED = f"{MARK} The latest changes have not been checked for drift yet. Run 'stilltrue drift'.\n"


def leave_all(hook: HookEvent, command: "Command | None", workspace: Workspace, hook_log: HookLog) -> str:
    """Leave the event's work for later, and return what a stop must ask of the agent, if anything."""
    checkout, name = workspace.checkout, tables.current(workspace.checkout)
    if name and hook.event in task.CHECKPOINTS:
        task.leave_checkpoint(workspace, name, hook.event)
    may_have_drifted = bool(name) and hook.event in ("post-tool", "stop")
    if may_have_drifted:
        later.ask(checkout, "drift", workspace.agent, str(looks.note_change(checkout)))

    def note(state: HookState) -> str:
        # Entering the window leaves it owed its brief, if that is due.
        reply = ReplyBuilder(hook, state, workspace, candidates, hook_log.was_offered)
        reply.window.awaits_drift |= may_have_drifted
        if hook.event == "post-tool":
            state.note_written(reply.relative_files(files_written(hook, command)))
            for path, lines in reply.by_relative_path(lines_touched(hook, command)).items():
                reply.postpone(path, lines)
        elif hook.event == "session-end":
            state.drop_excerpts()
        signal = looks.name_of(name, "unchecked")
        if not name or hook.event != "stop" or hook.continued or reply.subagent or state.drift.get(signal):
            return ""
        state.drift[signal] = True
        return _UNCHECKED

    with workspace.citations.checker() as checker:
        candidates = Candidates(Tiers.of(workspace), checker)
        request = hook_log.update(hook.host, hook.session, note)
    return request if hook_log.is_keeping else ""
