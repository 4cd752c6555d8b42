"""Carries memory to and from an agent whose machine is thrown away, and which can push only its own branch.

Its events travel in the outbox. A hook writes that just before the host commits, so the agent has no step to
remember. Only those events are left that a sync would have shared, and only if sharing is on.
"""

import re

from stilltrue.context.pack import MARK
from stilltrue.git import refs
from stilltrue.hosts.events import HookEvent
from stilltrue.sharing import outbox
from stilltrue.sharing.api import Sharing
from stilltrue.sharing.model import OUTBOX
from stilltrue.tasks import tables
from stilltrue.workspace import Workspace

_ROUTINE = ("memory.renew", "memory.progress", "memory.prune")
"""Merely using memory makes these events, which are no reason to add a file to a pull request."""


def collect(workspace: Workspace) -> None:
    """Take in what earlier jobs left on this branch, or on the branch that it was made from."""
    _sharing(workspace).collect()


def leave(workspace: Workspace) -> bool:
    """Put any news into the outbox, drop the files that have come home, and tell whether there was news."""
    checkout, journal, parts = workspace.checkout, workspace.journal, workspace.shared_parts()
    if all(event.type in _ROUTINE for event in outbox.not_yet_left(checkout, journal, parts)):
        return False
    sharing = _sharing(workspace)
    sharing.collect()
    outbox.delete_shared(checkout, journal, parts)
    return bool(sharing.leave().files)


def request_at_stop(hook: HookEvent, workspace: Workspace, pushing_tool: str) -> str:
    """Return what holds up a stop while the outbox is not committed. The same news is put only once."""
    if not leave(workspace) and hook.continued:
        return ""
    if not workspace.checkout.text("status", "--porcelain", "--untracked-files=all", "--", OUTBOX):
        return ""
    return (
        f"{MARK} What you stored is in {OUTBOX}, and is lost with this machine unless it is pushed. "
        f"Call {pushing_tool} once more, and then finish."
    )


def take_up_task(workspace: Workspace, prompt: str) -> None:
    """Resume the one open task that the prompt names as `task NAME`, or else the one of this branch."""
    if tables.current(workspace.checkout):
        return
    from stilltrue.tasks import progress
    from stilltrue.tasks.store import TaskStore

    tasks, branch = TaskStore(workspace), refs.branch(workspace.checkout)
    named = {name.rstrip(".") for name in re.findall(r"(?i)\btask:? +[`'\"]?([\w./-]+)", prompt)}
    still_open = [each for each in tasks.every() if each.state.status != "done"]
    found = [each for each in still_open if each.state.name in named]
    found = found or [each for each in still_open if branch and each.state.branch == branch]
    if len(found) == 1:
        progress.resume(tasks, found[0], offline=True)


def _sharing(workspace: Workspace) -> Sharing:
    share, parts = workspace.settings.share, workspace.shared_parts
    return Sharing(workspace.checkout, share, workspace.journal, parts, workspace.remote, lambda: True)
