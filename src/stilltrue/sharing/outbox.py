"""Passes events through files on a branch of code, for an agent that may push no other branch."""

from collections.abc import Iterator, Sequence

from stilltrue.git import MAX_FILE_BYTES, Checkout, CommitTree, Tree, WorkTree
from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Part, SetAside, Synced, is_erased, is_held_back
from stilltrue.sharing.outgoing import Outgoing

FOLDER = ".stilltrue/outbox"
_UNREADABLE = lines.refused(f"it is not a file of up to {MAX_FILE_BYTES // 2**20} MiB")


def leave(checkout: Checkout, journal: Journal, parts: Sequence[Part], outgoing: Outgoing) -> Synced:
    """Write this clone's own waiting events, and take out of earlier files what has been erased since."""
    tree, already_left = WorkTree(checkout), set()
    for path, data in _files(tree):
        rows = [line for _, line in lines.numbered(data or b"")]
        kept = []
        for line in rows:
            row = lines.parse(line)
            id, record = lines.id_at(row, "id"), lines.record_of(line, row)
            already_left.add(id)
            if journal.has(id) or not is_erased(parts, record):
                kept.append(line)
        if len(kept) < len(rows):
            tree.write(path, b"".join(line + b"\n" for line in kept))
    waiting = Mirror(journal).waiting()
    own = [e for e in waiting if e.mine and e.id not in already_left and not is_held_back(parts, e)]
    written = [tree.write(f"{FOLDER}/{name}", data) for name, data in lines.pack(outgoing.lines(own))]
    return Synced(waiting=len(waiting), files=tuple(written))


def collect(
    checkout: Checkout, journal: Journal, parts: Sequence[Part], outgoing: Outgoing, ref: str
) -> Synced:
    """Store the events left in the work tree, or at a ref. They are trusted no more than pulled ones."""
    commit = ref and checkout.require_commit(ref)
    new: dict[str, Event] = {}
    problems: list[SetAside] = []
    files = dict(_files(CommitTree(checkout, commit, FOLDER) if commit else WorkTree(checkout)))
    for path, data in files.items():
        contents = _UNREADABLE if data is None else lines.read(data, journal, parts)
        new |= {event.id: event for event in contents.new}
        problems += [problem.in_file(path) for problem in contents.problems]
    journal.append(new.values(), mine=False)
    outgoing.record_arrived(new.values())
    kept = [event for event in new.values() if journal.has(event.id)]
    if kept:
        for part in parts:
            part.arrived(kept)
    lines.warn_set_aside(problems)
    return Mirror(journal).report(len(kept))._replace(set_aside=tuple(problems), files=tuple(files))


def _files(tree: Tree) -> Iterator[tuple[str, bytes | None]]:
    for path in sorted(tree.beside(f"{FOLDER}/")):
        if path.endswith(".jsonl"):
            file = tree.read(path)
            yield path, file.data if file else None
