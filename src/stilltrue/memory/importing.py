"""Imports JSON Lines or Markdown lists, all or nothing: every row is checked before the first is written.

A folder is rarely written to be imported, so there an item or file that is refused is skipped and named.
"""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from difflib import get_close_matches
from typing import IO, NamedTuple

from stilltrue import screen
from stilltrue.base import fields, strictjson, textfile
from stilltrue.citations import Checker, Citation, Target
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout
from stilltrue.journal import Event
from stilltrue.memory import drafts, exports, outline, similar, tables
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import Memory, Progress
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


class Row(NamedTuple):
    file: str
    line: int
    data: fields.Json
    item: outline.Item | None = None
    """The list item that the row was made from, if the file is Markdown."""
    path: str = ""
    """Where the item's file is in the repository. The paths that it names may count from its folder."""


def run(tiers: Tiers, rows: list[Row], keep_both: bool, progress: Progress) -> Imported:
    _check_fields(rows)
    with tiers.workspace.citations.checker() as checker, ExitStack() as transactions:
        texts = {row.item.text for row in rows if row.item}
        half = len(rows) // 2 if texts else 0
        citing, preparing = _stage(progress, 0, half, len(rows)), _stage(progress, half, len(rows), len(rows))
        rows, skipped = _cite_items(tiers, checker, rows, citing)
        prepared = _prepare(tiers, checker, rows, preparing)
        writer = Writer(tiers, checker)
        stores = {tiers.store_for(each.content) for each in prepared}
        new: dict[MemoryStore, dict[str, Draft]] = {store: {} for store in stores}
        for store in sorted(stores, key=lambda store: store.tier):
            transactions.enter_context(store.journal.writing())
        outcomes = dict.fromkeys(("added", "updated", "duplicates", "forgotten"), 0)
        origins: dict[str, Row] = {}
        for row, each in zip(rows, prepared, strict=True):
            store = tiers.store_for(each.content)
            with _naming_line(row):
                if row.item and isinstance(each, Draft):
                    outcome, added = _store_item(writer, store, each, row.item, texts)
                else:
                    outcome, added = _store_row(writer, store, each)
            outcomes[outcome] += 1
            new[store] |= added
            origins |= dict.fromkeys(added, row)
        try:
            alike = [each for store in stores for each in writer.check_similar(store, new[store], keep_both)]
        except NearDuplicateError as error:
            row, like = origins[error.similar.id], f"memory {error.similar.other[:8]}"
            if other := origins.get(error.similar.other):
                like = f"line {other.line}" if other.file == row.file else f"{other.file}, line {other.line}"
            problem = f"it says nearly the same as {like}; drop it, or pass --keep-both"
            raise InputError(f"{row.file}, line {row.line}: {problem}") from None
    return Imported(**outcomes, similar=tuple(alike), skipped=tuple(skipped))


def read(source: str | os.PathLike[str] | IO[bytes], checkout: Checkout) -> tuple[list[Row], list[Skipped]]:
    """Return the rows of a stream, a file or a folder's Markdown files, and what a folder's import skips."""
    if not isinstance(source, str | os.PathLike):
        name = "the input"
        return read_rows(textfile.strict(source.read(MAX_BYTES + 1), MAX_BYTES, name), name), []
    path = os.fspath(source)
    if not os.path.isdir(path):
        return read_rows(textfile.read(path, MAX_BYTES), path, _in_repository(path, checkout)), []
    rows, skipped = [], []
    for file in _markdown_files(path):
        try:
            found = read_rows(textfile.read(file, MAX_BYTES), file, _in_repository(file, checkout))
        except outline.NoListError:
            skipped.append(Skipped(file, 1, "the file has no list items"))
            continue
        except InputError as error:
            skipped.append(Skipped(file, 1, f"the whole file is left out: {error}"))
            continue
        for row in found:
            try:
                drafts.checked(drafts.content_of(row.data), cited=False)
                rows.append(row)
            except InputError as error:
                skipped.append(Skipped(file, row.line, str(error)))
    return rows, skipped


def read_rows(text: str, name: str, path: str = "") -> list[Row]:
    """Read JSON Lines or a Markdown list. The file's name says which it is, or else its first character."""
    if _is_json(text, name.lower()):
        return list(_json_rows(text, name))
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


def _stage(progress: Progress, start: int, end: int, total: int) -> Progress:
    """Return a function that reports one stage of the work as a part of the whole, so no count goes back."""
    told = start

    def report(done: int, count: int) -> None:
        nonlocal told
        if (reached := start + (end - start) * done // count) > told:
            told = reached
            progress(reached, total)

    return report


def _cite_items(
    tiers: Tiers, checker: Checker, rows: list[Row], progress: Progress
) -> tuple[list[Row], list[Skipped]]:
    """Give new Markdown items the citations that their words suggest, and set aside those on dead paths."""
    if not any(row.item for row in rows):
        return rows, []
    proposer = tiers.workspace.wiring.proposer(tiers.workspace.checkout, checker)
    kept, skipped = [], []
    for done, row in enumerate(rows, 1):
        if not row.item:
            kept.append(row)
            continue
        text, folder = row.item.text, posixpath.dirname(row.path)
        stored = _with_text(tiers, tiers.repository, text)
        if reason := proposer.gone(text, folder):
            if stored:
                reason += f"; memory {stored.id[:8]} is an earlier import of it, to revise or forget"
            skipped.append(Skipped(row.file, row.line, screen.mask(reason)))
        else:
            # Cited whole, the item's own file would make it stale at the next edit of any other item.
            cites = [] if stored else [each for each in proposer.citations(text, folder) if each != row.path]
            kept.append(row._replace(data={**row.data, "citations": cites}))
        progress(done, len(rows))
    return kept, skipped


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
    for number, line in enumerate(text.split("\n"), 1):
        # Files that were joined end to end have a byte order mark in the middle.
        bare = line.strip().strip("\ufeff\x1a")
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


def _prepare(tiers: Tiers, checker: Checker, rows: list[Row], progress: Progress) -> list[Draft | Record]:
    """Check each row, and return a record for it if it is an export, or else a draft."""
    checkout = tiers.workspace.checkout
    prepared: dict[int, Draft | Record] = {}
    waiting: list[tuple[list[Target], int, Content, bool]] = []
    for at, given in enumerate(rows):
        row = given.data
        with _naming_line(given):
            if row.get("events") is not None:
                prepared[at] = exports.restore(row)
                continue
            cites, pinned = _cites(row), fields.optional(row, "pinned", bool, False)
            fields.required(row, "text", str)
            content = drafts.checked(drafts.content_of(row), cited=bool(cites), pinned=pinned)
            tier = tiers.store_for(content).tier
            if fields.optional(row, "tier", str, tier) != tier:
                advice = "set 'kind' to preference, or a 'session'"
                raise InputError(f"'tier' follows from the other fields; {advice}")
            waiting.append((drafts.targets(cites, checkout, checkout.root), at, content, pinned))
    # Rows are taken in the order of their cited files, so that each file is parsed once.
    for targets, at, content, pinned in sorted(waiting, key=lambda each: [t.path for t in each[0]]):
        with _naming_line(rows[at]):
            prepared[at] = Draft(content, drafts.anchors(targets, checker, content.text), pinned)
        progress(len(prepared), len(rows))
    return [prepared[at] for at in range(len(rows))]


def _store_row(writer: Writer, store: MemoryStore, each: Draft | Record) -> tuple[str, dict[str, Draft]]:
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
        return _restore(tiers, store, each, []), {each.id: draft}
    return "added", {writer.add(store, draft, is_imported=True): draft}


def _adopt(writer: Writer, store: MemoryStore, record: Record, draft: Draft) -> None:
    """Confirm an existing memory as the person's own, if they import what only agents had said."""
    found = resolve(record, writer.checker)
    is_current = found.holds and not found.is_withdrawn and found.version.content.text == draft.content.text
    if is_current and writer.is_adopting(record, found):
        store.journal.append([writer.confirmation(store, record, found, draft.anchors)])


def _store_item(
    writer: Writer, store: MemoryStore, draft: Draft, item: outline.Item, texts: set[str]
) -> tuple[str, dict[str, Draft]]:
    """Store a list item. A stored copy that lacks the item's context, or is ticked otherwise, is revised."""
    content = draft.content
    wordings = [wording for wording in item.other_wordings if wording not in texts]
    keys = (tables.text_key(Content(wording)) for wording in wordings)
    found = store.records(list(dict.fromkeys(id for key in keys for id in store.with_key(key))))
    visible = filter(writer.tiers.is_visible, found)
    copies = [record for record in visible if record.all_versions()[0].content.subject == content.subject]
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
    return "added", {id: draft._replace(content=content._replace(text=item.words))}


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
    cites = [_cite(each) if isinstance(each, dict) else each for each in entries]
    return list(fields.list_of({"citations": cites}, "citations", str))


def _cite(entry: fields.Json) -> str:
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


def _check_fields(rows: list[Row]) -> None:
    """Refuse a misspelt field, since a misspelt `citations` would make a memory that nothing checks."""
    unknown = {key: row for row in reversed(rows) for key in row.data if key not in _KNOWN_FIELDS}
    for key, row in unknown.items():
        name, line, shown = row.file, row.line, screen.mask(key)[:40]
        if key.lower().startswith("cit"):
            meant = ["citations"]
        else:
            meant = get_close_matches(key.lower(), _KNOWN_FIELDS, n=1, cutoff=0.8)
        if meant:
            raise InputError(f"{name}, line {line}: '{shown}' is not a field; did you mean '{meant[0]}'?")
        warn(f"{name}, line {line}: ignoring the field '{shown}'")


@contextmanager
def _naming_line(row: Row) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{row.file}, line {row.line}: {error}") from None
