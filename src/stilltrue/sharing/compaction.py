"""Keeping the tip to what is live. Files are rewritten to drop covered events, and small ones are merged."""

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
    """Those that the remote lacks, and that may leave."""
    kept: dict[str, list[bytes]]
    """The files to replace, each with the lines of it to keep. A line that is not understood is kept."""
    dropped: list[bytes]


def small_files(mirror: Mirror) -> set[str]:
    """The files to merge, once there are enough of them."""
    small = {name for name, (_, size) in mirror.files().items() if size < lines.FILE_BYTES // 2}
    small -= {name for name, _ in mirror.problems()}
    return small if len(small) > MAX_SMALL_FILES else set()


def plan(read: Read, journal: Journal, parts: Sequence[Part], merged: set[str]) -> Push:
    """What would make the remote, as last pulled, agree with the journal."""
    mirror = Mirror(journal)
    with journal.reading():
        waiting, covered, problems = mirror.waiting(), mirror.covered(), mirror.problems()
    staying = {event.id: event.record for event in waiting if is_held_back(parts, event)}
    held = set(staying.values())
    erased = {each.record for _, each in problems if each.record and is_erased(parts, each.record)}
    stale = {*covered, *(name for name, each in problems if each.record in erased)}

    def wanted(name: str, all_lines: list[bytes]) -> Iterator[bytes]:
        for line in all_lines:
            row = lines.parse(line)
            id, record = lines.word(row, "id"), lines.record_of(line, row)
            # An event must not leave the tip before the one that covers it has arrived there.
            is_covered = id in covered.get(name, ()) and (record not in held or is_erased(parts, record))
            if not is_covered and (record not in erased or journal.has(id)):
                yield line

    names, push = sorted(stale | merged), Push([e for e in waiting if e.id not in staying], {}, [])
    for name, data in zip(names, read(names), strict=True):
        all_lines = [line for _, line in lines.numbered(data)]
        kept = list(wanted(name, all_lines))
        if name in merged or kept != all_lines:
            push.kept[name] = kept
            push.dropped.extend(set(all_lines).difference(kept))
    return push
