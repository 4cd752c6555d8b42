"""Finding the memory that already has a draft's text and citations."""

from collections.abc import Iterator

from stilltrue.citations import Checker
from stilltrue.citations.anchors import written
from stilltrue.memory import tables
from stilltrue.memory.drafts import Draft
from stilltrue.memory.record import Record, Version, all_versions
from stilltrue.memory.standing import standing
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers

_MAX_NAMESAKES = 5


def find(tiers: Tiers, checker: Checker, store: Store, draft: Draft, *, ever: bool) -> Record | None:
    """A memory that says this of these places, even if they moved or changed. With `ever`, or once did."""
    text, exact = tables.text_key(draft.content), tables.sameness_key(draft.content, draft.anchors)
    ids = store.with_key(text, _MAX_NAMESAKES)
    if len(ids) == _MAX_NAMESAKES:
        ids += store.with_key(exact)
    cites = set(map(written, draft.anchors))

    def versions(record: Record) -> Iterator[Version]:
        found = all_versions(record) if ever else [standing(record, checker).version]
        # In review mode, another's memory must not stand in the way of writing one's own.
        return (
            v for v in found if tables.text_key(v.content) == text and (not store.review or record.is_own(v))
        )

    for record in filter(tiers.is_visible if ever else tiers.is_listed, store.records(ids)):
        for _, content, anchors, _ in versions(record):
            if (
                tables.sameness_key(content, anchors) == exact
                or set(map(written, anchors)) == cites
                or {checker.check(anchor).cite for anchor in anchors} == cites
            ):
                return record
    return None
