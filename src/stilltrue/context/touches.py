"""Says which files a tool call reads, finds or edits, and which of their lines."""

import os
from typing import TYPE_CHECKING

from stilltrue.hosts.events import WHOLE, HookEvent, Lines

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

__all__ = ["WHOLE", "Lines", "files_opened", "files_written", "lines_touched"]


def lines_touched(hook: HookEvent, command: "Command | None") -> dict[str, Lines]:
    """Return the lines of each file that a call writes, reads or finds, by absolute path.

    A file has an empty list if none of its lines is known to be seen or changed.
    """
    call = hook.call
    touched: dict[str, Lines] = {path: [] for path in files_written(hook, command)}
    if command:
        from stilltrue.context import slices

        touched |= slices.lines_asked_for(command)
        searches, folder = command.searches, command.folder
    else:
        searches, folder = call.action == "search", os.path.join(hook.cwd, call.folder)
        touched |= {path: [] if searches else list(call.lines or WHOLE) for path in _files_named(hook)}
    if searches and call.output:
        from stilltrue.context import commands

        for path in commands.files_found(call.output, folder):
            touched.setdefault(path, [])
    return touched


def files_written(hook: HookEvent, command: "Command | None") -> list[str]:
    """Return the files that a call writes or deletes, as `lines_touched` names them."""
    if command:
        return list(command.written)
    return _files_named(hook) if hook.call.action == "write" else []


def files_opened(hook: HookEvent, command: "Command | None") -> list[str]:
    """Return the files that a call names in order to read them, without those that a search finds."""
    if command:
        return list(command.read)
    return _files_named(hook) if hook.call.action == "read" else []


def _files_named(hook: HookEvent) -> list[str]:
    return [os.path.join(hook.cwd, hook.call.folder, path) for path in hook.call.paths]
