"""Shows checkpoints as text."""

import json

from stilltrue.work.state.events import Checkpoint, StateWrite
from stilltrue.workspace import who


def row(found: Checkpoint) -> str:
    value = json.dumps(found.value)
    short = value if len(value) <= 80 else f"{value[:79]}…"
    conflict = "  CONFLICT" if found.conflicts else ""
    return f"{found.key}  version {found.version}{conflict}  {short}"


def write(each: StateWrite) -> str:
    parts = (
        str(each.version),
        each.time,
        who(each.author, each.agent),
        f"{each.action} {json.dumps(each.value)}",
    )
    return "  ".join(filter(None, parts))


def version(found: Checkpoint) -> list[str]:
    if not found.conflicts:
        return [f"Version {found.version}." if found.version else "Version 0: it has never been written."]
    head = f"Version {found.version}, with a conflict. These were concurrent; set the key to settle it:"
    return [head, *(f"  {write(each)}" for each in found.conflicts)]
