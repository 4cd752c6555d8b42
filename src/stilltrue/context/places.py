"""Chooses among the memories of a file, by the lines that a call touches and by the window's topic."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from stilltrue.base import globs, textfile
from stilltrue.citations import Citation
from stilltrue.context.reply import ReplyBuilder
from stilltrue.hosts.events import WHOLE, Lines
from stilltrue.memory.candidates import Candidate
from stilltrue.memory.model import Memory

AtPath = tuple[Memory, str, str]
"""A memory, the file that brought it, and why."""

MAX_CHOSEN = 3
"""A call brings at most this many for each of its files."""
_MAX_LIKELY = MAX_CHOSEN + 1
"""One more is verified, to be named as a near miss."""
_ENOUGH = 0.5
"""A memory is sent if its closeness to the lines and its weight in the topic add up to this."""
_NARROW_LINES = 60
"""A read of up to this many lines is after whatever it shows. A longer one is less and less so."""
_FEW_FILES = 6
"""A rule for so few files is worth hearing at a read, before any edit has been chosen."""
_FEW_LINES = 5
"""To see this many lines of a long symbol, and nothing else, is to look at that symbol."""


class _Touch:
    """This is what one call does with one file."""

    def __init__(self, reply: ReplyBuilder, path: str, lines: Lines, is_edit: bool) -> None:
        self._tree = reply.candidates.tree
        self.path, self.lines, self.is_edit = path, lines, is_edit

    def closeness(self, memory: Memory) -> float | None:
        """Return how much the call alone speaks for a memory, or None if that cites only other lines."""
        cited = [span for each in memory.citations for span in self._spans(each)]
        if not memory.citations and self.is_edit:
            return _ENOUGH  # It has the file in its scope, or names it.
        if not cited:
            # The memory's code may have left the file, or its pattern may occur in another.
            is_elsewhere = all(each.start for each in memory.citations) and not self._is_in_scope(memory)
            return -_ENOUGH if is_elsewhere else self._of_file(memory)
        if not self.lines and not self.is_edit:
            return -_ENOUGH
        # An edit at an unknown place is as good as a read of the whole file.
        if closeness := max(self.of_span(*span) for span in cited):
            return closeness + _ENOUGH if self.is_edit and self.lines else closeness
        return self._of_file(memory) if self._is_in_scope(memory) else None

    def edits_code_of(self, memory: Memory) -> bool:
        """Tell whether the call changes a memory's lines, and not just all of its file."""
        if not self.is_edit or self.lines in ([], WHOLE):
            return False
        return any(self.of_span(*span) for each in memory.citations for span in self._spans(each))

    def make_room(self, ranked: list[AtPath]) -> None:
        """If this file's best are all about more than the call shows, move a much closer one up among them.

        Otherwise the memories of a whole file or class would have every place, whichever part of it is read.
        """
        own = [at for at, (memory, path, _) in enumerate(ranked) if path == self.path and memory.served]
        if len(own) <= MAX_CHOSEN:
            return
        shortest = min(self._length(ranked[at][0]) for at in own[:MAX_CHOSEN])
        closer = (at for at in own[MAX_CHOSEN:] if 2 * self._length(ranked[at][0]) < shortest)
        if shortest > self._shown and (at := next(closer, 0)):
            ranked.insert(own[MAX_CHOSEN - 1], ranked.pop(at))

    def _length(self, memory: Memory) -> float:
        """Return the length of a memory's shortest citation that the call touches. A scope has no end."""
        spans = (span for each in memory.citations for span in self._spans(each))
        lengths = (end - start + 1 for start, end in spans if self.of_span(start, end))
        return min(lengths, default=float("inf"))

    def _of_file(self, memory: Memory) -> float:
        """Return how much the call speaks for a memory that is about no lines in particular."""
        if self.is_edit or (self.lines and any(map(self._is_narrow, memory.scope))):
            return _ENOUGH
        return 0 if self.lines else -_ENOUGH

    def _is_narrow(self, glob: str) -> bool:
        """Return whether a scope is just this file, or its folder if only a few are in and below that."""
        if glob == self.path or not may_be_narrow(glob, self.path):
            return glob == self.path
        folder, count = self.path.rpartition("/")[0], 0
        for below, _, files in os.walk(os.path.join(self._tree.checkout.root, folder)):
            count += 0 if below.endswith("__pycache__") else len(files)
            if count > _FEW_FILES:
                return False
        return True

    def _is_in_scope(self, memory: Memory) -> bool:
        return globs.any_overlap(memory.scope, [self.path])

    def _spans(self, citation: Citation) -> Lines:
        """Return the lines that a citation has in this file. A dependency has those that name it."""
        if citation.path != self.path:
            return []
        if citation.start:
            return [(citation.start, citation.end or citation.start)]
        if not citation.cite.startswith("dep:"):
            return []
        # Some ecosystems take `Foo_Bar` and `foo-bar` for the same name.
        name = citation.symbol.lower().replace("_", "-")
        return [(line, line) for line, names in enumerate(self._names, 1) if name in names]

    def of_span(self, start: int, end: int) -> float:
        """Return from 0 to 1 how plainly the call is after these lines."""
        shared = _count(self.lines or WHOLE, start, end)
        if not shared or not self._shown:
            return 0
        of_citation = shared / (end - start + 1)
        of_call = min(1, shared / max(self._shown, _FEW_LINES))
        narrowness = min(1.0, float((_NARROW_LINES / self._shown) ** 0.5))
        # However long a read is, it is after the code that fills it.
        return max(max(of_citation, of_call) * narrowness, _ENOUGH if of_call >= _ENOUGH else 0)

    @cached_property
    def _text(self) -> str:
        file = self._tree.read(self.path)
        return (textfile.source(file.data) or "") if file else ""

    @cached_property
    def _shown(self) -> int:
        return _count(self.lines or WHOLE, 1, textfile.count_lines(self._text))

    @cached_property
    def _names(self) -> list[list[str]]:
        rows = self._text.lower().replace("_", "-").split("\n")
        return [re.findall(r"@?\w[\w./-]*", row) for row in rows]


def may_be_narrow(glob: str, path: str) -> bool:
    """Return whether a scope is a file or its folder."""
    return glob == path or ("/" in path and glob.rstrip("*/") == path.rpartition("/")[0])


def verify_likely(
    reply: ReplyBuilder,
    holding: Sequence[tuple[Candidate, Lines, bool]],
    path: str,
    lines: Lines,
    topic: Mapping[str, float] | None,
) -> Iterator[AtPath]:
    """Verify, of the memories whose lines are known without that, the few that `choose` could want.

    One with no lines is about the whole file. Each comes with whether it bans a pattern.
    """
    touch, candidates = _Touch(reply, path, lines, is_edit=False), reply.candidates
    is_edit = reply.hook.call.action == "write" or path in reply.state.written
    rows = []
    for candidate, spans, is_ban in holding:
        closeness = max((touch.of_span(*span) for span in spans), default=0)
        weight = _weight(candidate.id, topic, is_ban)
        if spans:
            rows.append((bool(closeness), closeness + weight, bool(topic) and weight >= _ENOUGH, candidate))
        else:
            rows.append((is_edit or weight >= _ENOUGH, weight, False, candidate))
    rows.sort(key=lambda row: (not row[0], -row[1]))
    places: set[str] = set()
    for may_be_chosen, _, is_near_miss, candidate in rows:
        is_held = candidate.id in reply.window.relies_on
        is_likely = len(places) < _MAX_LIKELY and (may_be_chosen or is_near_miss)
        if (is_likely or is_held) and (memory := candidates.verify(candidate)):
            yield memory, path, candidate.why
            reply.note_if_unshown(memory, path)
            if memory.served and not is_held:
                places.add(candidates.wordings(memory)[0].id)


def choose(
    reply: ReplyBuilder,
    found: Iterable[AtPath],
    touched: Mapping[str, Lines],
    written: Collection[str],
    topic: Mapping[str, float] | None,
) -> list[AtPath]:
    """Return the memories that are worth sending for a call, best first, and note the nearest of the rest.

    What the window already has keeps its place, so that reading the same lines again brings nothing more.
    It makes way at an edit of its lines, which is the last chance for the others about them.
    With no `topic`, the lines alone decide.
    """
    touches = {path: _Touch(reply, path, lines, path in written) for path, lines in touched.items()}
    scored, weak, elsewhere = [], [], []
    for memory, path, why in found:
        is_ban = any(each.cite.startswith("absent:") for each in memory.citations)
        weight, closeness = _weight(memory.id, topic, is_ban), touches[path].closeness(memory)
        if closeness is None:
            if topic and weight >= _ENOUGH:
                elsewhere.append((memory.id, f"cites {_place(memory, path)}, which the call did not touch"))
        elif closeness + weight < _ENOUGH:
            weak.append((closeness + weight, memory.id, f"{why}, but has too little to do with the prompts"))
        elif memory.served or (memory.status == "expired" and not memory.verdict):
            scored.append((closeness + weight, (memory, path, why)))

    ranked = [row for _, row in sorted(scored, key=lambda each: (not each[1][0].served, -each[0]))]
    for touch in touches.values():
        touch.make_room(ranked)
    chosen: dict[str, AtPath] = {}
    taken: dict[str, set[str]] = {path: set() for path in touched}
    held: set[str] = set()
    for memory, path, why in ranked:
        places = taken[path]
        if len(places - held if touches[path].edits_code_of(memory) else places) >= MAX_CHOSEN:
            reply.pass_over(memory.id, f"{why}, but others were closer to the work")
            continue
        chosen.setdefault(memory.id, (memory, path, why))
        wordings = reply.candidates.wordings(memory)
        places.add(wordings[0].id)
        if any(each.id in reply.window.relies_on for each in wordings):
            held.add(wordings[0].id)
    for _, id, reason in sorted(weak, key=lambda row: -row[0]):
        reply.pass_over(id, reason)
    for id, reason in elsewhere:
        reply.pass_over(id, reason)
    return list(chosen.values())


def _weight(id: str, topic: Mapping[str, float] | None, is_ban: bool = False) -> float:
    """With no topic, every memory may be wanted, except that a ban on a pattern can wait for an edit."""
    if topic is None:
        return 0 if is_ban else _ENOUGH
    return topic.get(id[:8], 0)


def _count(lines: Lines, start: int, end: int) -> int:
    """Count the lines that lie from `start` to `end`."""
    return sum(max(0, min(end, last) - max(start, first) + 1) for first, last in lines)


def _place(memory: Memory, path: str) -> str:
    citation = next(each for each in memory.citations if each.path == path)
    return f"lines {citation.start}-{citation.end} of {path}" if citation.start else f"a part of {path}"
