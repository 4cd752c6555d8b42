"""Tells what the remote's history keeps of erased text, and purges it from there."""

import json
from collections.abc import Callable, Iterable

from stilltrue.errors import OutsideError, warn
from stilltrue.journal import Journal
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Decide, Remote

_FILE_OF_RECORDS = """SELECT name FROM json_each(?) AS wanted CROSS JOIN events ON record = wanted.value
    CROSS JOIN tip_events ON tip_events.id = events.id JOIN tip_files ON n = file LIMIT 1"""


def what_remains(journal: Journal, records: Iterable[str], how_to_purge: str) -> str:
    """Return a warning for someone who erases these records, or an empty string if they were never shared.

    Call this before erasing, while their events are still here. The remote is not contacted.
    """
    places = journal.rows(_FILE_OF_RECORDS, json.dumps(list(records))) if Mirror(journal).exists() else []
    if not places:
        return ""
    if places[0][0].startswith(b"row "):
        return (
            "this was shared: the next sync deletes its rows, but PostgreSQL's own files keep the text "
            "until VACUUM FULL, and so do its logs and backups"
        )
    return (
        "this was shared: the next sync takes it off the branch's tip, but it remains in the remote's "
        f"history; to remove it there, {how_to_purge}"
    )


def purge(journal: Journal, remote: Callable[[], Remote], decide: Decide = tuple) -> bool:
    """Replace the remote's history with its present state. Returns False if this clone has never synced."""
    if not Mirror(journal).exists():
        warn("this clone has never synced, so no branch changed; if another shared it, sync and purge again")
        return False
    try:
        # An ordinary push comes first, so the text leaves the tip even where history cannot be rewritten.
        remote().sync()
        synced = remote().sync(decide, erase_history=True)
        if synced.read_only:
            raise OutsideError("these credentials may not push")
    except OutsideError as error:
        state = "it is forgotten here but not yet purged, which needs a force-push"
        raise OutsideError(f"{state}: {error}") from None
    if synced.set_aside:
        warn("what is set aside on the branch could not be searched for it; 'stilltrue status' lists that")
    return True
