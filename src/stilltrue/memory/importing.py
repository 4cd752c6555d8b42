"""Imports JSON Lines or Markdown lists, all or nothing: every row is checked before the first is written.

A folder is rarely written to be imported, so there an item or file that is refused is skipped and named.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from difflib import get_close_matches
from typing import IO, NamedTuple, TypeVar

from stilltrue import screen
from stilltrue.base import fields, progress, strictjson, textfile
from stilltrue.base.spool import Spool
from stilltrue.citations import Anchor, Checker, Citation, Target, workers
from stilltrue.citations.order import by_file
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout
from stilltrue.journal import Event
from stilltrue.memory import ahead, drafts, exports, outline, similar, tables
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import Memory
from stilltrue.memory.record import Content, Record, replay
from stilltrue.memory.results import Imported, NearDuplicateError, Skipped
from stilltrue.memory.status import resolve
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import RENEW, is_erased
from stilltrue.memory.write import Writer

MAX_BYTES = 512 * 2**20
_MARKDOWN = (".md", ".markdown", ".mdc")
_STALE = ("changed", "missing")
_KNOWN_FIELDS = frozenset((*Memory._fields, "events", "duplicate", "similar", "advice"))

T = TypeVar("T")


class Row(NamedTuple):
    file: str
    line: int
    data: fields.Json
    item: outline.Item | None = None
    """The list item that the row was made from, if the file is Markdown."""
    path: str = ""
    """Where the item's file is in the repository. The paths that it names may count from its folder."""


class _Place(NamedTuple):
    file: str
    line: int


class _Checked(NamedTuple):
    """This is a row that lacks only what takes parsing."""

    place: _Place
    content: Content
    targets: Sequence[Target] = ()
    pinned: bool = False
    stored: Sequence[Anchor] = ()
    """An export comes with its anchors."""


class _Ready(NamedTuple):
    place: _Place
    memory: Draft | Record
    item: outline.Item | None


def run(tiers: Tiers, source: str | os.PathLike[str] | IO[bytes], keep_both: bool) -> Imported:
    """Import a stream, a file or a folder. The rows wait in temporary files, as there may be very many."""
    skipped: list[Skipped] = []
    with Spool[Row]() as rows, Spool[_Ready]() as ready, tiers.workspace.citations.checker() as checker:
        texts = set()
        for row in _read(source, tiers.workspace.checkout, skipped):
            rows.add(row)
            if row.item:
                texts.add(row.item.text)
        _check_fields(rows)
        stages = _Stages(len(rows), (2 if texts else 0, 4, 1))
        cited = _cite_items(tiers, checker, stages.counted(0, rows, len(rows)), skipped) if texts else rows
        order, contents = _prepare(tiers, checker, cited, ready, stages)
        writer = Writer(tiers, checker)
        _check_neighbours(writer, contents, map(ready.__getitem__, order) if texts else (), texts)
        stores = sorted({tiers.store_for(each) for each in contents}, key=lambda store: store.tier)
        with ExitStack() as transactions:
            for store in stores:
                transactions.enter_context(store.journal.writing())
            in_order = stages.counted(2, map(ready.__getitem__, order), len(order))
            return _store(writer, stores, in_order, texts, keep_both)._replace(skipped=tuple(skipped))


def _store(
    writer: Writer, stores: list[MemoryStore], rows: Iterable[_Ready], texts: set[str], keep_both: bool
) -> Imported:
    new: dict[str, dict[str, Content]] = {store.tier: {} for store in stores}
    outcomes = dict.fromkeys(("added", "updated", "duplicates", "forgotten"), 0)
    origins: dict[str, _Place] = {}
    for place, memory, item in rows:
        store = writer.tiers.store_for(memory.content)
        with _naming_line(place):
            if item and isinstance(memory, Draft):
                outcome, added = _store_item(writer, store, memory, item, texts)
            else:
                outcome, added = _store_row(writer, store, memory)
        outcomes[outcome] += 1
        new[store.tier] |= added
        origins |= dict.fromkeys(added, place)
    try:
        alike = [each for store in stores for each in writer.check_similar(store, new[store.tier], keep_both)]
    except NearDuplicateError as error:
        place, like = origins[error.similar.id], f"memory {error.similar.other[:8]}"
        if other := origins.get(error.similar.other):
            like = f"line {other.line}" if other.file == place.file else f"{other.file}, line {other.line}"
        problem = f"it says nearly the same as {like}; drop it, or pass --keep-both"
        raise InputError(f"{place.file}, line {place.line}: {problem}") from None
    return Imported(**outcomes, similar=tuple(alike), skipped=())


def _read(
    source: str | os.PathLike[str] | IO[bytes], checkout: Checkout, skipped: list[Skipped]
) -> Iterator[Row]:
    """Yield the rows of a stream, a file or a folder's Markdown files, and note what a folder's skips."""
    if not isinstance(source, str | os.PathLike):
        name = "the input"
        yield from read_rows(textfile.strict(source.read(MAX_BYTES + 1), MAX_BYTES, name), name)
        return
    path = os.fspath(source)
    if not os.path.isdir(path):
        yield from read_rows(textfile.read(path, MAX_BYTES), path, _in_repository(path, checkout))
        return
    for file in _markdown_files(path):
        try:
            found = list(read_rows(textfile.read(file, MAX_BYTES), file, _in_repository(file, checkout)))
        except outline.NoListError:
            skipped.append(Skipped(file, 1, "the file has no list items"))
            continue
        except InputError as error:
            skipped.append(Skipped(file, 1, f"the whole file is left out: {error}"))
            continue
        for row in found:
            try:
                drafts.checked(drafts.content_of(row.data), cited=False)
            except InputError as error:
                skipped.append(Skipped(file, row.line, str(error)))
            else:
                yield row


def read_rows(text: str, name: str, path: str = "") -> Iterable[Row]:
    """Read JSON Lines or a Markdown list. The file's name says which it is, or else its first character."""
    if _is_json(text, name.lower()):
        return _json_rows(text, name)
    items = outline.items(text, name)
    return [Row(name, item.line, {"text": item.text, "subject": item.subject}, item, path) for item in items]


def _markdown_files(top: str) -> list[str]:
    """Return the Markdown files at any depth, leaving out hidden ones, links and installed packages."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        wanted = sorted(name for name in names if name[0] != "." and name.lower().endswith(_MARKDOWN))
        paths = (os.path.join(folder, name) for name in wanted)
        found += [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
    if not found:
        raise InputError(f"{top} has no Markdown file; name a folder that has, or one file")
    return found


def _in_repository(file: str, checkout: Checkout) -> str:
    with suppress(InputError):
        return checkout.relative(os.path.abspath(file), checkout.root)
    return ""


class _Stages:
    """Reports the stages of an import as parts of one count of its rows, which never goes back."""

    def __init__(self, total: int, weights: Sequence[int]) -> None:
        self._total, self._weights, self._told = total, weights, 0

    def counted(self, stage: int, items: Iterable[T], count: int) -> Iterator[T]:
        before, own = sum(self._weights[:stage]), self._weights[stage]
        for done, item in enumerate(items, 1):
            yield item
            reached = self._total * (before * count + own * done) // (sum(self._weights) * count)
            if reached > self._told:
                self._told = reached
                progress.report(reached, self._total)


def _cite_items(tiers: Tiers, checker: Checker, rows: Iterable[Row], skipped: list[Skipped]) -> Iterator[Row]:
    """Give new Markdown items the citations that their words suggest, and set aside those on dead paths."""
    proposer = tiers.workspace.wiring.proposer(tiers.workspace.checkout, checker)
    for row in rows:
        text, folder = row.data["text"], posixpath.dirname(row.path)
        stored = _with_text(tiers, tiers.repository, text)
        if reason := proposer.gone(text, folder):
            if stored:
                reason += f"; memory {stored.id[:8]} is an earlier import of it, to revise or forget"
            skipped.append(Skipped(row.file, row.line, screen.mask(reason)))
        else:
            # Cited whole, the item's own file would make it stale at the next edit of any other item.
            cites = [] if stored else [each for each in proposer.citations(text, folder) if each != row.path]
            yield row._replace(data={**row.data, "citations": cites})


def _with_text(tiers: Tiers, store: MemoryStore, text: str) -> Record | None:
    """Return a memory that has or once had this text, whatever it cites."""
    key = tables.text_key(Content(text))
    ids = store.with_key(key)
    for record in filter(tiers.is_visible, store.records(ids) if ids else ()):
        same = (each for each in record.all_versions() if tables.text_key(each.content) == key)
        # In review mode, another's memory must not stand in the way of writing one's own.
        if any(not store.review or record.is_own(version) for version in same):
            return record
    return None


def _is_json(text: str, name: str) -> bool:
    if name.endswith(_MARKDOWN):
        return False
    return name.endswith((".jsonl", ".ndjson", ".json")) or text.lstrip().startswith(("{", "["))


def _json_rows(text: str, name: str) -> Iterator[Row]:
    advice = "write one JSON object on each line"
    for number, line in enumerate(re.finditer(r"(?m)^.*", text), 1):
        # Files that were joined end to end have a byte order mark in the middle.
        bare = line[0].strip().strip("\ufeff\x1a")
        if not bare:
            continue
        if bare.startswith("["):
            raise InputError(f"{name}, line {number}: this is an array; {advice}, as jq -c '.[]' does")
        if not bare.startswith("{"):
            raise InputError(f'{name}, line {number}: expected an object such as {{"text": "..."}}')
        try:
            data = strictjson.loads(bare)
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {getattr(error, 'msg', error)}; {advice}") from None
        # `--json` prints all memories in one object.
        if isinstance(data.get("memories"), list):
            yield from (Row(name, number, each) for each in fields.list_of(data, "memories", dict))
        else:
            yield Row(name, number, data)


def _prepare(
    tiers: Tiers, checker: Checker, rows: Iterable[Row], ready: Spool[_Ready], stages: _Stages
) -> tuple[list[int], list[Content]]:
    """Check each row and add it to `ready`. Return the position there and the content of each, in order."""
    with Spool[_Checked]() as checked:
        order, contents, paths, items = [], [], [], {}
        for at, row in enumerate(rows):
            each, record = _check_row(tiers, row)
            checked.add(each)
            order.append(ready.add(_Ready(each.place, record, None)) if record else -1)
            contents.append(each.content)
            paths.append(next((getattr(cited, "path", "") for cited in (*each.targets, *each.stored)), ""))
            if row.item:
                items[at] = row.item
        turns = by_file(checker.tree, paths)
        batches = workers.batches((file, checked[at]) for file, at in turns)
        with closing(workers.spread(checker, _cite, batches, len(turns))) as made:
            for (place, draft), (_, at) in zip(stages.counted(1, made, len(turns)), turns, strict=True):
                if order[at] < 0:
                    order[at] = ready.add(_Ready(place, draft, items.pop(at, None)))
    return order, contents


def _check_row(tiers: Tiers, row: Row) -> tuple[_Checked, Record | None]:
    """Return a row's checked fields, and its record if it is an export."""
    place, data, checkout = _Place(row.file, row.line), row.data, tiers.workspace.checkout
    with _naming_line(place):
        if data.get("events") is not None:
            record = exports.restore(data)
            return _Checked(place, record.content, stored=record.versions[0].anchors), record
        cites, pinned = _cites(data), fields.optional(data, "pinned", bool, False)
        fields.required(data, "text", str)
        content = drafts.checked(drafts.content_of(data), cited=bool(cites), pinned=pinned)
        tier = tiers.store_for(content).tier
        if fields.optional(data, "tier", str, tier) != tier:
            advice = "set 'kind' to preference, or a 'session'"
            raise InputError(f"'tier' follows from the other fields; {advice}")
        return _Checked(place, content, drafts.targets(cites, checkout, checkout.root), pinned), None


def _cite(checker: Checker, row: _Checked) -> tuple[_Place, Draft]:
    """Make a row's anchors. Those of an export are checked, so that it is cached before they are compared."""
    for anchor in row.stored:
        checker.check(anchor)
    with _naming_line(row.place):
        anchors = drafts.anchors(row.targets, checker, row.content.text)
    return row.place, Draft(row.content, anchors, row.pinned)


def _check_neighbours(
    writer: Writer, contents: Sequence[Content], items: Iterable[_Ready], texts: set[str]
) -> None:
    """Do the parsing that storing will need for earlier memories, while others can still write."""
    tiers, checker = writer.tiers, writer.checker
    for store in tiers.stores():
        if store.size():
            ahead.fill_cache(checker, store, similar.neighbours(store, contents))
    for _, memory, item in items if tiers.repository.size() else ():
        assert item
        for record in _copies(tiers, tiers.repository, memory.content, item, texts):
            if resolve(record, checker).status not in _STALE:
                writer.rehearse_revision(record, memory.content.text)


def _store_row(writer: Writer, store: MemoryStore, each: Draft | Record) -> tuple[str, dict[str, Content]]:
    """Store one row. Return its outcome, and the new memory by its id if there is one."""
    tiers = writer.tiers
    if isinstance(each, Record) and (stored := store.journal.events(each.id)):
        return _restore(tiers, store, each, stored), {}
    draft = Draft(each.content, each.versions[0].anchors) if isinstance(each, Record) else each
    if existing := similar.find_same(tiers, writer.checker, store, draft, ever=True):
        if isinstance(each, Draft):
            _adopt(writer, store, existing, draft)
        return "duplicates", {}
    if isinstance(each, Record):
        return _restore(tiers, store, each, []), {each.id: draft.content}
    return "added", {writer.add(store, draft, is_imported=True): draft.content}


def _adopt(writer: Writer, store: MemoryStore, record: Record, draft: Draft) -> None:
    """Confirm an existing memory as the person's own, if they import what only agents had said."""
    found = resolve(record, writer.checker)
    is_current = found.holds and not found.is_withdrawn and found.version.content.text == draft.content.text
    if is_current and writer.is_adopting(record, found):
        store.journal.append([writer.confirmation(store, record, found, draft.anchors)])


def _copies(
    tiers: Tiers, store: MemoryStore, content: Content, item: outline.Item, texts: set[str]
) -> list[Record]:
    """Return the memories that were imported from another wording of an item, which no other item has."""
    keys = (tables.text_key(Content(wording)) for wording in item.other_wordings if wording not in texts)
    found = store.records(list(dict.fromkeys(id for key in keys for id in store.with_key(key))))
    visible = filter(tiers.is_visible, found)
    return [record for record in visible if record.all_versions()[0].content.subject == content.subject]


def _store_item(
    writer: Writer, store: MemoryStore, draft: Draft, item: outline.Item, texts: set[str]
) -> tuple[str, dict[str, Content]]:
    """Store a list item. A stored copy that lacks the item's context, or is ticked otherwise, is revised."""
    content = draft.content
    wordings = [wording for wording in item.other_wordings if wording not in texts]
    copies = _copies(writer.tiers, store, content, item, texts)
    if outdated := [record for record in copies if record.content.text in wordings]:
        # A revision would cite the code as it is now, and an import confirms nothing.
        holding = [each for each in outdated if resolve(each, writer.checker).status not in _STALE]
        for record in holding:
            writer.revise(store, record, {"text": content.text}, None)
        return "updated" if holding else "duplicates", {}
    # Someone has since put it in their own words.
    if any(item.words not in record.content.text for record in copies):
        return "duplicates", {}
    if existing := _with_text(writer.tiers, store, content.text):
        _adopt(writer, store, existing, Draft(content, resolve(existing, writer.checker).version.anchors))
        return "duplicates", {}
    id = writer.add(store, draft, is_imported=True)
    # The items of a list share their context, which does not make them alike.
    return "added", {id: content._replace(text=item.words)}


def _restore(tiers: Tiers, store: MemoryStore, record: Record, stored: Sequence[Event]) -> str:
    """Add an exported record's events to those already stored, and return the outcome."""
    if is_erased(stored):
        return "forgotten"
    known = replay(stored)
    # Importing counts as a use, or an old backup would be pruned as it arrived.
    renewal = [] if known else [tiers.event(store, RENEW, record, {})]
    store.journal.append([*record.events, *renewal], mine=False)
    if not known:
        return "added"
    arrived = {version.event.id for version in record.versions} - {event.id for event in stored}
    return "updated" if arrived else "duplicates"


def _cites(row: fields.Json) -> list[str]:
    """Return a row's citations, whether a person wrote them or `--json` printed them."""
    given = row.get("citations")
    if given in (None, ""):
        return []
    entries = given if isinstance(given, list) else [given]
    cites = [_written_cite(each) if isinstance(each, dict) else each for each in entries]
    return list(fields.list_of({"citations": cites}, "citations", str))


def _written_cite(entry: fields.Json) -> str:
    if entry.keys() - set(Citation._fields):
        raise InputError(
            "a citation takes 'path' with 'start' and 'end' or with 'symbol', and no other field"
        )
    start, symbol = fields.optional(entry, "start", int, 0), fields.optional(entry, "symbol", str, "")
    end = fields.optional(entry, "end", int, start)
    if cite := fields.optional(entry, "cite", str, ""):
        return cite
    path = fields.required(entry, "path", str)
    if start or end:
        return f"{path}:{start}-{end}"
    return f"{path}::{symbol}" if symbol else path


def _check_fields(rows: Iterable[Row]) -> None:
    """Refuse a misspelt field, since a misspelt `citations` would make a memory that nothing checks."""
    unknown: dict[str, _Place] = {}
    for row in rows:
        for key in row.data:
            if key not in _KNOWN_FIELDS:
                unknown.setdefault(key, _Place(row.file, row.line))
    for key, (name, line) in unknown.items():
        shown = screen.mask(key)[:40]
        if key.lower().startswith("cit"):
            meant = ["citations"]
        else:
            meant = get_close_matches(key.lower(), _KNOWN_FIELDS, n=1, cutoff=0.8)
        if meant:
            raise InputError(f"{name}, line {line}: '{shown}' is not a field; did you mean '{meant[0]}'?")
        warn(f"{name}, line {line}: ignoring the field '{shown}'")


@contextmanager
def _naming_line(place: _Place) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place.file}, line {place.line}: {error}") from None
