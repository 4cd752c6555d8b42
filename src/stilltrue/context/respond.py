"""Answering a hook: the work around one turn that has effects, such as syncing, renewing and saving."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.base.textfile import escape_controls
from stilltrue.context import filling, tools
from stilltrue.context.hook_log import HookLog
from stilltrue.context.pack import Item, tokens
from stilltrue.context.reactions import react
from stilltrue.context.turn import Turn
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.git import Checkout
from stilltrue.hosts.events import HookEvent, Reply
from stilltrue.memory import lifetime
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.tasks import tables
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.task import CurrentTask


def answer(moment: HookEvent, workspace: Workspace, hook_log: HookLog) -> Reply:
    checkout, settings = workspace.checkout, workspace.settings
    if moment.event in ("pre-compact", "session-end") and (task := current_task(workspace)):
        task.checkpoint(moment.event)
    if (
        moment.event in ("session-start", "session-end")
        and settings.share.auto
        and not moment.emptied
        and may_share_unattended(checkout)
    ):
        from stilltrue.sharing import background

        background.at(moment.event.removeprefix("session-"), checkout.root)
    if moment.event == "session-start":
        with suppress(OSError):
            _prune_outputs(outputs_folder(workspace))
    if moment.event in ("session-start", "user-prompt"):
        lifetime.note_work(Tiers.of(workspace))
    preview = _preview(moment, outputs_folder(workspace), settings.context.output_kib)
    task = current_task(workspace)
    # Only a stop, which comes once in a turn, can afford to search the repository again for missing code.
    with workspace.citations.checker(hasty=moment.event != "stop") as checker:
        leads = Candidates(Tiers.of(workspace), checker, moment.session)
        turn = hook_log.update(
            moment.host,
            moment.session,
            lambda session: react(
                Turn(moment, session, workspace, leads, settings, hook_log.was_offered, task)
            ),
        )
    if turn.items:
        filling.settle(leads, turn.items)
    saved = [Item("output", "", f"had {len(moment.call.output):,} characters", preview)] if preview else []
    where = moment.host, moment.session, turn.window.number, turn.subagent, moment.event
    # The window now counts these as sent, so nothing may keep them from being.
    with suppress(OutsideError):
        hook_log.note_given(
            (
                *where,
                item.kind,
                escape_controls(item.name),
                escape_controls(item.reason),
                tokens(item.text),
                item.mark,
            )
            for item in turn.items + saved
        )
        if moment.event == "session-start":
            hook_log.prune()
    if moment.event != "stop":
        return Reply(turn.text, preview, notice=turn.notice)
    # A request that cannot be noted would hold up every stop.
    return Reply(request=turn.text) if hook_log.is_keeping else Reply()


def current_task(workspace: Workspace) -> "CurrentTask | None":
    if not (name := tables.current(workspace.checkout)):
        return None
    from stilltrue.context.task import CurrentTask
    from stilltrue.tasks.store import TaskStore

    tasks = TaskStore(workspace)
    record = tasks.find(name)
    return CurrentTask(tasks, record) if record else None


def may_share_unattended(checkout: Checkout) -> bool:
    """Neither another branch's config nor, under a contract, an edit is enough to send memory anywhere."""
    from stilltrue.gate import unaccepted

    with suppress(StilltrueError):
        if unaccepted.may_share(checkout):
            return True
    warn("not sharing, as nobody has accepted this 'share'; a person can run 'stilltrue gate accept'")
    return False


def outputs_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.checkout.state_folder, "outputs")


def _prune_outputs(folder: str) -> None:
    if os.path.exists(folder):
        from stilltrue.context import outputs

        outputs.prune(folder)


def _preview(moment: HookEvent, folder: str, max_kib: int) -> str:
    """Source that the agent asked to read is left whole, and so are the pages of saved output."""
    call = moment.call
    if not call.replaceable or call.action not in ("shell", "search", "other"):
        return ""
    if len(call.output.encode(errors="replace")) <= max_kib * 1024 or "stilltrue output" in call.command:
        return ""
    if tools.command_of(moment).only_shows_source:
        return ""
    from stilltrue.context import outputs

    try:
        preview = outputs.save(folder, call.output)
    except (OSError, OutsideError):
        # With nowhere to save it, the agent gets the whole output.
        return ""
    return preview if len(preview) < len(call.output) else ""
