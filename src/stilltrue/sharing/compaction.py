"""Plans a push: which events to send, and which of the remote's files to rewrite or merge."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.loading import Read
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Part, is_erased, is_held_back

MAX_SMALL_FILES = 32


class Push(NamedTuple):
    events: list[Event]
    """The events that the remote lacks and that may leave this machine."""
    kept: dict[str, list[bytes]]
    """The files to replace, each with the lines of it to keep. A line that is not understood is kept."""
    dropped: list[bytes]


def small_files(mirror: Mirror) -> set[str]:
    """Return the files to merge, or none until there are enough of them."""
    small = {name for name, (_, size) in mirror.files().items() if size < lines.FILE_BYTES // 2}
    small -= {name for name, _ in mirror.problems()}
    return small if len(small) > MAX_SMALL_FILES else set()


def plan(read: Read, journal: Journal, parts: Sequence[Part], merged: set[str]) -> Push:
    """Return the push that would make the remote, as last pulled, agree with the journal.

    The files in `merged` are replaced even if they lose no line.
    """
    mirror = Mirror(journal)
    with journal.reading():
        waiting, covered, problems = mirror.waiting(), mirror.covered(), mirror.problems()
    staying = {event.id: event.record for event in waiting if is_held_back(parts, event)}
    held = set(staying.values())
    erased = {each.record for _, each in problems if each.record and is_erased(parts, each.record)}
    stale = {*covered, *(name for name, each in problems if each.record in erased)}

    def lines_to_keep(name: str, all_lines: list[bytes]) -> Iterator[bytes]:
        for line in all_lines:
            row = lines.parse(line)
            id, record = lines.id_at(row, "id"), lines.record_of(line, row)
            # An event must not leave the tip before the one that covers it has arrived there.
            is_covered = id in covered.get(name, ()) and (record not in held or is_erased(parts, record))
            if not is_covered and (record not in erased or journal.has(id)):
                yield line

    names = sorted(stale | merged)
    push = Push([event for event in waiting if event.id not in staying], kept={}, dropped=[])
    for name, data in zip(names, read(names), strict=True):
        all_lines = [line for _, line in lines.numbered(data)]
        kept = list(lines_to_keep(name, all_lines))
        if name in merged or kept != all_lines:
            push.kept[name] = kept
            push.dropped.extend(set(all_lines).difference(kept))
    return push
