"""Sets each piece of evidence beside what it has become, as rows for a diff or a packet."""

from collections.abc import Iterable

from stilltrue.base.records import NamedTuple
from stilltrue.citations import diffs, words
from stilltrue.citations.anchors import CodeAnchor, Ground
from stilltrue.citations.diffs import Line, Row
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import checking
from stilltrue.citations.evidence.checking import Change, EvidenceCheck, Found
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import END_ITEM, ITEM, MARKERS, Lines


class Side(NamedTuple):
    """This is some code in one version of a file."""

    document: Document
    numbers: list[int]
    deciding: set[int]
    """The lines of the statements that the sentence rests on."""

    def lines(self, typed: bool) -> list[Line]:
        """Return the lines that hold code. They compare by tokens, so a new layout is seldom a change."""
        document = self.document
        stream = document.view("code")
        texts = {number: document.screened(Lines(number, number)) for number in self.numbers}
        if not stream or not stream.kinds:
            return [Line(number, text, text.rstrip()) for number, text in texts.items() if text.strip()]
        left_out: set[int] = set()
        for first, last in () if typed else stream.annotations.items():
            left_out.update(range(first - 1 if stream.tokens[first - 1] in (":", "->") else first, last))
        keys: dict[int, list[str]] = {}
        depths: dict[int, int] = {}
        near = stream.near(Lines(min(texts, default=0), max(texts, default=0)))
        before = stream.tokens[: near.start]
        depth = before.count(ITEM) - before.count(END_ITEM)
        for at, token in zip(near, stream.tokens[near.start : near.stop], strict=True):
            depth += {ITEM: 1, END_ITEM: -1}.get(token, 0)
            if token not in MARKERS and at not in left_out and stream.starts[at] in texts:
                keys.setdefault(stream.starts[at], []).append(token)
                depths.setdefault(stream.starts[at], depth)
                for number in range(stream.starts[at] + 1, stream.ends[at] + 1):
                    keys.setdefault(number, []).append(texts.get(number, "").strip())
        return [
            Line(number, text, tuple(keys[number]), depths.get(number, 0))
            for number, text in texts.items()
            if number in keys
        ]


class Section(NamedTuple):
    title: str
    rows: list[Row]
    old_deciding: set[int]
    deciding: set[int]

    @property
    def has_changes(self) -> bool:
        return any(row.is_change for row in self.rows)

    def is_deciding(self, row: Row) -> bool:
        return row.number in (self.old_deciding if row.sign == "-" else self.deciding)

    def short_diff(self, terms: Iterable[str]) -> str:
        def weigh(row: Row) -> float:
            return len(words.shared(words.words_of([row.text]), terms)) + (2 if self.is_deciding(row) else 0)

        if self.has_changes:
            return diffs.short(self.rows, weigh)
        # The earlier text is not at hand, so the deciding lines are shown as they are now.
        deciding = [at for at, row in enumerate(self.rows) if self.is_deciding(row)]
        return "\n".join(diffs.render(diffs.clipped(self.rows), deciding)[: diffs.MAX_LINES])


def compare(title: str, old: Side | None, new: Side | None, typed: bool = True) -> Section:
    rows = diffs.compare(old.lines(typed) if old else [], new.lines(typed) if new else [])
    return Section(title, rows, old.deciding if old else set(), new.deciding if new else set())


def as_it_is(title: str, side: Side) -> Section:
    return Section(title, [Row(" ", *line[:2]) for line in side.lines(typed=True)], set(), side.deciding)


def side_of(found: Found, cited: Lines | None = None, *, only_deciding: bool = False) -> Side:
    """Return a symbol's lines. Of a whole file or type, only the cited and the deciding ones are wanted."""
    kept = found.slice.kept if found.slice else set()
    deciding = {line for each in kept for block in each.with_blocks() for line in block.lines}
    is_function = found.unit.symbol and found.unit.symbol.role == "function"
    imports = {
        line for each in (found.slice.imports if found.slice else ()) for line in _numbers(each.all_lines)
    }
    if only_deciding or (cited and not is_function):
        own = _numbers(cited) if cited else []
    else:
        own = _numbers(found.lines)
    return Side(found.document, sorted({*deciding, *own, *(() if only_deciding else imports)}), deciding)


def _numbers(lines: Lines) -> list[int]:
    return list(range(lines.start, lines.end + 1))


def cited_section(anchor: CodeAnchor, check: EvidenceCheck, files: Files) -> Section:
    """Compare the cited code, with the function round it, to what is in its place."""
    now, ground = check.citation, check.ground
    if files.tree.ignored(now.path) or files.tree.ignored(anchor.path):
        return compare(now.cite, None, None)
    was, lines = Lines(anchor.start, anchor.end), Lines(now.start or 1, now.end or 1)
    document = files.document(now.path) if now.status != "missing" else None
    is_part = bool(ground and ground.seeds)
    found = check.cited
    if ground and document:
        found = checking.find(ground, document, now.symbol if ground.symbol else "", lines)
    new = Side(document, _numbers(lines), set()) if document else None
    if found and (not document or found.lines.overlaps(lines)):
        new = side_of(found, lines if is_part else None)
    if new and document and is_part:
        new.deciding.update(_numbers(lines))

    earlier = files.earlier(anchor.path, anchor.blob)
    if not earlier:
        return _from_snippet(now.cite, anchor.snippet, new, lines if document else None)
    found_before = checking.find(ground, earlier, ground.symbol, was) if ground and found else None
    old = Side(earlier, _numbers(was), set(_numbers(was)) if is_part else set())
    if found_before:
        old = side_of(found_before, was if is_part else None)
    return compare(now.cite, old, new, typed=not ground or ground.typed)


def step_section(change: Change, files: Files) -> Section:
    ground = change.ground
    if files.tree.ignored(ground.path):
        return compare(change.note, None, None)
    earlier = files.earlier(ground.path, ground.blob)
    if ground.role == "script":
        old, new = (_commands(each, ground) for each in (earlier, files.document(ground.path)))
        if old or not new:
            return compare(change.note, old, new)
        stored = [line._replace(key=line.text.rstrip()) for line in diffs.lines_of(ground.snippet)]
        return Section(change.note, diffs.compare(stored, new.lines(typed=True)), set(), new.deciding)
    only_deciding = ground.role in ("field", "mention")
    new = side_of(change.found, only_deciding=only_deciding) if change.found else None
    before = checking.find(ground, earlier, ground.symbol) if ground.digest else None
    if not before:
        return _from_snippet(change.note, ground.snippet, new, change.found.lines if change.found else None)
    return compare(change.note, side_of(before, only_deciding=only_deciding), new, ground.typed)


def _commands(document: Document | None, ground: Ground) -> Side | None:
    from stilltrue.citations.evidence import commands  # Few hooks need the readers of scripts.

    numbers = commands.lines_of(document, ground.terms) if document else []
    return Side(document, numbers, set(numbers)) if document else None


def _from_snippet(title: str, snippet: str, new: Side | None, place: Lines | None) -> Section:
    """Compare with stored text, where git lacks the old file. What is round it cannot be compared."""
    if not snippet and new:
        return as_it_is(f"{title} (its earlier text was not kept)", new)
    old = [line._replace(key=line.text.strip()) for line in diffs.lines_of(snippet) if line.text.strip()]
    if not new or not place:
        rows = diffs.compare(old, []) + (as_it_is(title, new).rows if new else [])
        return Section(title, rows, set(), new.deciding if new else set())
    text = diffs.lines_of(new.document.screened(place), place.start)
    rows = diffs.compare(old, [line._replace(key=line.text.strip()) for line in text if line.text.strip()])
    around = as_it_is(title, new).rows
    before = [row for row in around if row.number < place.start]
    after = [row for row in around if row.number > place.end]
    return Section(title, [*before, *rows, *after], set(), new.deciding)
