"""Keeping the tip to what is live. Files are rewritten to drop covered events, and small ones are merged."""

from collections.abc import Iterator, Mapping, Sequence

from stilltrue.journal import Journal
from stilltrue.sharing import lines
from stilltrue.sharing.branch import Branch
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import Part

MOST_SMALL_FILES = 32


def rewrites(
    branch: Branch, journal: Journal, parts: Sequence[Part], covered: Mapping[str, set[str]], held: set[str]
) -> dict[str, list[bytes]]:
    """The files to replace, each with the lines of it to keep. A line that is not understood is kept.

    `covered` has the ids to drop from each file, and `held` the records with events that are not pushed.
    """

    def is_erased(record: str) -> bool:
        return any(part.has_erased(record) for part in parts)

    mirror = Mirror(journal)
    known, problems = mirror.files(), mirror.problems()
    erased = {each.record for _, each in problems if each.record and is_erased(each.record)}
    stale = {*covered, *(name for name, each in problems if each.record in erased)}
    small = {name for name, (_, size) in known.items() if size < lines.FILE_BYTES // 2}
    small -= {name for name, _ in problems}
    merged = small if len(small) > MOST_SMALL_FILES else set()

    def wanted(name: str, all_lines: list[bytes]) -> Iterator[bytes]:
        for line in all_lines:
            row = lines.parse(line)
            id, record = lines.word(row, "id"), lines.record_of(line, row)
            # An event must not leave the tip before the one that covers it has arrived there.
            is_covered = id in covered.get(name, ()) and (record not in held or is_erased(record))
            if not is_covered and (record not in erased or journal.has(id)):
                yield line

    names, found = sorted(stale | merged), {}
    for name, data in zip(names, branch.read([known[name].oid for name in names]), strict=True):
        all_lines = [line for _, line in lines.numbered(data)]
        kept = list(wanted(name, all_lines))
        if name in merged or kept != all_lines:
            found[name] = kept
    return found
