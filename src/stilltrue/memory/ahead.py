"""Goes through many memories in the order of their files, with their citations checked ahead of time."""

from collections import deque
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing

from stilltrue.base import progress
from stilltrue.citations import Anchor, Checker, Citation, order, workers
from stilltrue.memory.record import Origin, Record
from stilltrue.memory.store import MemoryStore

_Cited = tuple[Sequence[Anchor], str, str]
"""The anchors of a version, its text, and the commit that it was written at."""
_Ids = Sequence[tuple[str, str]]
"""Ids of memories, each with the first file that it cites."""


def records(
    checker: Checker, stores: Sequence[MemoryStore], is_wanted: Callable[[Record], bool]
) -> AbstractContextManager[Iterator[tuple[MemoryStore, Record]]]:
    """Give the wanted memories, and report the progress. `checker` has its answers ready for each in turn."""
    return closing(_records(checker, [(store, store.first_paths()) for store in stores], is_wanted))


def fill_cache(checker: Checker, store: MemoryStore, ids: Container[str]) -> None:
    """Check some memories, so that checking them again parses nothing."""
    chosen = [(id, path) for id, path in store.first_paths() if id in ids]
    with progress.watched(lambda *_: None):
        deque(_records(checker, [(store, chosen)], lambda _: True), maxlen=0)


def _records(
    checker: Checker, ids: Sequence[tuple[MemoryStore, _Ids]], is_wanted: Callable[[Record], bool]
) -> Generator[tuple[MemoryStore, Record], None, None]:
    total = sum(len(each) for _, each in ids)
    waiting: deque[tuple[MemoryStore, Record | None]] = deque()

    def items() -> Iterator[tuple[str, _Cited]]:
        for store, own in ids:
            turns = order.by_file(checker.tree, [path for _, path in own])
            files = {own[at][0]: file for file, at in turns}
            for record in store.records(list(files)):
                is_kept = is_wanted(record)
                waiting.append((store, record if is_kept else None))
                yield files[record.id], _newest(record, checker) if is_kept else ((), "", "")

    with closing(workers.spread(checker, _check, workers.batches(items()), total)) as answers:
        for done, found in enumerate(answers, 1):
            store, record = waiting.popleft()
            if record:
                checker.accept(found)
                yield store, record
            progress.report(done, total)


def _newest(record: Record, checker: Checker) -> _Cited:
    """Return what a read is sure to check. It looks at other versions only if it has to."""
    version = record.versions[0]
    anchors = version.anchors if version.is_plainly_here(checker.branches) else ()
    return anchors, version.content.text, Origin.of(version.event).commit


def _check(checker: Checker, cited: _Cited) -> list[tuple[Anchor, Citation]]:
    stored, text, commit = cited
    anchors = (checker.with_evidence(anchor, text, commit) for anchor in stored)
    return [(anchor, checker.check(anchor)) for anchor in anchors]
