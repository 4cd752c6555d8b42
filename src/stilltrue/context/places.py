"""Chooses among the memories of a file, by the lines that a call touches and by the window's topic."""

from collections.abc import Collection, Iterable, Mapping

from stilltrue.citations import Citation
from stilltrue.context.reply import ReplyBuilder
from stilltrue.hosts.events import Lines
from stilltrue.memory.model import Memory

AtPath = tuple[Memory, str, str]
"""A memory, the file that brought it, and why."""

MAX_CHOSEN = 3
_ENOUGH = 0.5
"""A memory is sent if its closeness to the lines and its weight in the topic add up to this."""
_NARROW_LINES = 60
"""A read of up to this many lines is after whatever it shows. A longer one is less and less so."""
_FEW_LINES = 5
"""To see this many lines of a long symbol, and nothing else, is to look at that symbol."""


def choose(
    reply: ReplyBuilder,
    found: Iterable[AtPath],
    touched: Mapping[str, Lines],
    written: Collection[str],
    topic: Mapping[str, float] | None,
) -> list[AtPath]:
    """Return the memories that are worth sending for a call, best first, and note the nearest of the rest.

    What the window already has keeps its place, so that reading the same lines again brings nothing more.
    With no `topic`, the lines alone decide.
    """
    scored, elsewhere = [], []
    shown = {path: _count(lines, reply.line_count(path)) for path, lines in touched.items() if lines}
    for memory, path, why in found:
        weight = _ENOUGH if topic is None else topic.get(memory.id[:8], 0)
        cited = [each for each in memory.citations if each.path == path and each.start]
        if not touched[path]:
            closeness = -_ENOUGH  # The call shows none of the file, or it is not known what.
        elif not cited:
            closeness = 0
        elif not (closeness := max(_closeness(each, touched[path], shown[path]) for each in cited)):
            if topic and weight >= _ENOUGH:
                elsewhere.append((memory.id, f"cites {_place(cited[0])}, which the call did not touch"))
            continue
        if path in written:
            closeness = max(0, closeness) + _ENOUGH
        scored.append((closeness + weight, (memory, path, why)))

    chosen: dict[str, AtPath] = {}
    places: set[str] = set()
    for score, (memory, path, why) in sorted(scored, key=lambda row: (not row[1][0].served, -row[0])):
        if score < _ENOUGH:
            reply.pass_over(memory.id, f"{why}, but has too little to do with the prompts")
        elif len(places) == MAX_CHOSEN:
            reply.pass_over(memory.id, f"{why}, but others were closer to the work")
        elif memory.served or memory.status == "expired":
            chosen.setdefault(memory.id, (memory, path, why))
            places.add(reply.candidates.wordings(memory)[0].id)
    for id, reason in elsewhere:
        reply.pass_over(id, reason)
    return list(chosen.values())


def _closeness(citation: Citation, lines: Lines, shown: int) -> float:
    """Return from 0 to 1 how plainly a call that shows these lines is after the cited ones."""
    start = citation.start or 1
    end = citation.end or start
    shared = sum(max(0, min(end, last) - max(start, first) + 1) for first, last in lines)
    if not shared or not shown:
        return 0
    of_citation = shared / (end - start + 1)
    of_call = shared / max(shown, _FEW_LINES)
    return min(1, max(of_citation, of_call)) * min(1.0, float((_NARROW_LINES / shown) ** 0.5))


def _count(lines: Lines, in_file: int) -> int:
    return sum(max(0, min(last, in_file) - first + 1) for first, last in lines)


def _place(citation: Citation) -> str:
    return f"lines {citation.start}-{citation.end} of {citation.path}"
