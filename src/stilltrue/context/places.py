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
_D=20
_READ, _EDIT, _FILE, _NARROW = 0.0, 1.0, 0.0, 60


def choose(
    reply: ReplyBuilder,
    found: Iterable[AtPath],
    touched: Mapping[str, Lines],
    written: Collection[str],
    topic: Mapping[str, float] | None,
) -> list[AtPath]:
    """Return the memories that are worth sending for a call, best first, and note the nearest of the rest.

    What the window already has keeps its place, so that reading the same lines again brings nothing more.
    """
    scored = []
    for memory, path, why in found:
        is_edit, lines = path in written, touched[path]
        cited = [each for each in memory.citations if each.path == path and each.start]
        weight = None if topic is None else topic.get(memory.id[:8], 0)
        if cited and lines:
            closeness = max(_closeness(each, lines, reply.line_count(path)) for each in cited)
            if not closeness:
                if weight and weight >= _ENOUGH:
                    reply.pass_over(memory.id, f"{_cites(cited[0])}, which the call did not touch")
                continue
            score = closeness + (_EDIT if is_edit else _READ)
        elif is_edit or lines:
            score = _ENOUGH if is_edit else _FILE
        else:
            continue
        scored.append((score + (_ENOUGH if weight is None else weight), (memory, path, why)))

    scored.sort(key=lambda row: (row[1][0].status == "expired", -row[0]))
    chosen: list[AtPath] = []
    for score, (memory, path, why) in scored:
        if score < _ENOUGH:
            reply.pass_over(memory.id, f"{why}, but has too little to do with the prompts")
        elif len(chosen) >= MAX_CHOSEN:
            reply.pass_over(memory.id, f"{why}, but others were closer to the work")
        else:
            chosen.append((memory, path, why))
    return chosen


def _closeness(citation: Citation, lines: Lines, line_count: int) -> float:
    """Return from 0 to 1 how plainly a call is after the cited lines."""
    start, end = citation.start or 1, citation.end or citation.start or 1
    shared = sum(max(0, min(end, last) - max(start, first) + 1) for first, last in lines)
    size = sum(max(0, min(last, line_count) - first + 1) for first, last in lines)
    if not shared:
        return 0
    seen, focus = min(1, shared / (end - start + 1)), shared / max(size, shared)
    return max(seen, min(focus, shared / _D)) * min(1, (_NARROW / size)) ** 0.5 if size else 0


def _cites(citation: Citation) -> str:
    return f"cites lines {citation.start}-{citation.end} of {citation.path}"
