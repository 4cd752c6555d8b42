"""What a person needs in order to judge memories: their code as it is now, and which of them are alike."""

from typing import NamedTuple

from stilltrue.memory import similar
from stilltrue.memory.model import Similar
from stilltrue.memory.record import Record
from stilltrue.memory.standing import standing
from stilltrue.memory.tiers import Tiers

MAX_LINES = 60
_MAX_WIDTH = 400


class Excerpt(NamedTuple):
    """Cited code in the work tree, with secrets masked. It has no lines if there are none to show."""

    cite: str
    start: int
    lines: tuple[str, ...]
    omitted: int
    """How many more lines the citation covers."""


def cited_code(tiers: Tiers, record: Record) -> list[Excerpt]:
    found = []
    with tiers.workspace.citations.checker() as checker:
        for citation in standing(record, checker).citations:
            lines = checker.screened(citation)
            shown = tuple(line[:_MAX_WIDTH] + "…" * (len(line) > _MAX_WIDTH) for line in lines[:MAX_LINES])
            found.append(Excerpt(citation.cite, citation.start or 1, shown, len(lines) - len(shown)))
    return found


def near_duplicates(tiers: Tiers) -> list[Similar]:
    stores = tiers.stores(notes=False)
    texts = {id: text for store in reversed(stores) for id, text in store.texts().items()}
    pairs = [
        (id, other)
        for id, others in similar.alike(texts, texts).items()
        for other in others[: similar.MAX_REPORTED]
    ]
    ids = list({id for pair in pairs for id in pair})
    offered = {record.id for store in stores for record in store.records(ids) if tiers.is_listed(record, "")}
    return [
        Similar(id, other, texts[other], "near-duplicate") for id, other in pairs if {id, other} <= offered
    ]
