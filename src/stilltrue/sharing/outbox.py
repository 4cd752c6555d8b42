"""Looks into the outbox, where an agent that may push only its own branch leaves its events."""

import os
from collections.abc import Iterator, Sequence

from stilltrue.git import MAX_FILE_BYTES, Checkout, Tree, WorkTree, refs
from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import OUTBOX, Part, is_held_back

_UNREADABLE = lines.refused(f"it is not a file of up to {MAX_FILE_BYTES // 2**20} MiB")


def files(tree: Tree) -> Iterator[tuple[str, bytes | None]]:
    for path in sorted(tree.beside(f"{OUTBOX}/")):
        if path.endswith(".jsonl"):
            file = tree.read(path)
            yield path, file.data if file else None


def read(data: bytes | None, journal: Journal, parts: Sequence[Part]) -> lines.Contents:
    return _UNREADABLE if data is None else lines.read(data, journal, parts)


def not_yet_left(checkout: Checkout, journal: Journal, parts: Sequence[Part]) -> list[Event]:
    """Return this clone's own events that may leave, and are neither on the remote nor in the outbox."""
    rows = (line for _, data in files(WorkTree(checkout)) for _, line in lines.numbered(data or b""))
    left = {lines.id_at(lines.parse(line), "id") for line in rows}
    own = (event for event in Mirror(journal).waiting() if event.mine and event.id not in left)
    return [event for event in own if not is_held_back(parts, event)]


def delete_shared(checkout: Checkout, journal: Journal, parts: Sequence[Part]) -> None:
    """Delete the files whose events have all reached the remote. They must just have been collected."""
    waiting = {event.id for event in Mirror(journal).waiting()}
    for path, data in list(files(WorkTree(checkout))):
        contents = read(data, journal, parts)
        if not contents.problems and waiting.isdisjoint(contents.ids):
            os.remove(os.path.join(checkout.root, path))


def newly_merged(checkout: Checkout, journal: Journal) -> str:
    """Return the id of the default branch's outbox, unless it has none or that was collected before."""
    commit = refs.default_commit(checkout)
    folder = commit and checkout.text("rev-parse", "-q", "--verify", f"{commit}:{OUTBOX}", ok=(0, 1))
    if not folder or not journal.rows("SELECT 1 FROM sqlite_master WHERE name = 'collected_outbox'"):
        return folder
    return "" if journal.rows("SELECT 1 FROM collected_outbox WHERE folder = ?", folder) else folder


def note_collected(journal: Journal, folder: str) -> None:
    with journal.writing() as db:
        db.execute("CREATE TABLE IF NOT EXISTS collected_outbox (folder TEXT)")
        db.execute("DELETE FROM collected_outbox")
        db.execute("INSERT INTO collected_outbox VALUES (?)", (folder,))
