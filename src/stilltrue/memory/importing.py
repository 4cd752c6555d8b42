"""Import, all or nothing: every row is checked before the first is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.citations import Checker, Citation, Target
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event
from stilltrue.memory import (
    drafts,
    duplicates,
    exports,
    itemtext,
    notes,
    outline,
    remembering,
    revising,
    tables,
)
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import Imported, Memory, NearDuplicateError, Progress, Similar
from stilltrue.memory.record import Content, Record, all_versions, replay
from stilltrue.memory.standing import standing
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import RENEW, is_erased
from stilltrue.memory.writer import Writer

MAX_BYTES = 512 * 2**20
_KNOWN_FIELDS = frozenset((*Memory._fields, "events", "duplicate", "similar"))


def run(tiers: Tiers, text: str, name: str, keep_both: bool, progress: Progress) -> Imported:
    items = [] if notes.is_json(text, name) else outline.items(text, name)
    rows = [notes.row_of(item) for item in items] if items else notes.rows(text, name)
    _check_fields(rows, name)
    with tiers.workspace.citations.checker() as checker, ExitStack() as transactions:
        prepared = _prepare(tiers, checker, rows, name, progress)
        writer = Writer(tiers, checker)
        stores = {tiers.store_for(each.content) for _, each in prepared}
        new: dict[Store, dict[str, Draft]] = {store: {} for store in stores}
        for store in sorted(stores, key=lambda store: store.tier):
            transactions.enter_context(store.journal.writing())
        outcomes: Counter[str] = Counter()
        lines: dict[str, int] = {}
        texts = {item.text for item in items}
        for at, (line, each) in enumerate(prepared):
            store = tiers.store_for(each.content)
            with _at(name, line):
                if items:
                    outcome, added = _store_item(writer, store, each.content, items[at], texts)
                else:
                    outcome, added = _store(writer, store, each)
            outcomes[outcome] += 1
            new[store] |= added
            lines |= dict.fromkeys(added, line)
        try:
            similar: list[Similar] = [
                s for store in stores for s in remembering.likenesses(writer, store, new[store], keep_both)
            ]
        except NearDuplicateError as error:
            other = error.similar.other
            like = f"line {lines[other]}" if other in lines else f"memory {other[:8]}"
            where = f"{name}, line {lines[error.similar.id]}"
            raise InputError(
                f"{where}: it says nearly the same as {like}; drop it, or pass --keep-both"
            ) from None
    return Imported(
        outcomes["added"], outcomes["updated"], outcomes["duplicate"], outcomes["forgotten"], tuple(similar)
    )


def _prepare(
    tiers: Tiers, checker: Checker, rows: list[notes.Row], name: str, progress: Progress
) -> list[tuple[int, Draft | Record]]:
    checkout = tiers.workspace.checkout
    prepared: dict[int, Draft | Record] = {}
    waiting: list[tuple[list[Target], int, Content, bool]] = []
    for at, (line, row) in enumerate(rows):
        with _at(name, line):
            if row.get("events") is not None:
                prepared[at] = exports.restore(row)
                continue
            cites, pinned = _cites(row), fields.optional(row, "pinned", bool, False)
            fields.required(row, "text", str)
            content = drafts.checked(drafts.content_of(row), cited=bool(cites), pinned=pinned)
            tier = tiers.store_for(content).tier
            if fields.optional(row, "tier", str, tier) != tier:
                raise InputError(
                    "'tier' follows from the other fields; set 'kind' to preference, or a 'session'"
                )
            waiting.append((drafts.targets(cites, checkout, checkout.root), at, content, pinned))
    # In the order of their files, so that each is parsed once.
    for targets, at, content, pinned in sorted(waiting, key=lambda each: [t.path for t in each[0]]):
        with _at(name, rows[at][0]):
            prepared[at] = Draft(content, drafts.anchors(targets, checker), pinned)
        progress(len(prepared), len(rows))
    return [(line, prepared[at]) for at, (line, _) in enumerate(rows)]


def _store(writer: Writer, store: Store, each: Draft | Record) -> tuple[str, dict[str, Draft]]:
    """What became of one row, and the new memory by its id, if there is one."""
    tiers = writer.tiers
    if isinstance(each, Record) and (here := store.journal.events(each.id)):
        return _restore(tiers, store, each, here), {}
    draft = Draft(each.content, each.versions[0].anchors) if isinstance(each, Record) else each
    if twin := duplicates.find(tiers, writer.checker, store, draft, ever=True):
        if isinstance(each, Draft):
            _adopt(writer, store, twin, draft)
        return "duplicate", {}
    if isinstance(each, Record):
        return _restore(tiers, store, each, []), {each.id: draft}
    return "added", {remembering.add(writer, store, draft): draft}


def _adopt(writer: Writer, store: Store, record: Record, draft: Draft) -> None:
    found = standing(record, writer.checker)
    is_current = found.holds and not found.is_withdrawn and found.version.content.text == draft.content.text
    if is_current and remembering.adopts(writer, record, found):
        store.journal.append([writer.confirmation(store, record, found, draft.anchors)])


def _store_item(
    writer: Writer, store: Store, content: Content, item: itemtext.Item, texts: set[str]
) -> tuple[str, dict[str, Draft]]:
    """As `_store`, but a copy that lacks the item's context, or has another tick, is revised."""
    wordings = [wording for wording in item.other_wordings if wording not in texts]
    keys = (tables.text_key(Content(wording)) for wording in wordings)
    found = store.records(list(dict.fromkeys(id for key in keys for id in store.with_key(key))))
    copies = [
        record
        for record in found
        if writer.tiers.is_visible(record) and all_versions(record)[0].content.subject == content.subject
    ]
    if outdated := [record for record in copies if record.content.text in wordings]:
        for record in outdated:
            revising.revise(writer, store, record, {"text": content.text}, None)
        return "updated", {}
    # Someone has since put it in their own words.
    if any(item.words not in record.content.text for record in copies):
        return "duplicate", {}
    outcome, added = _store(writer, store, Draft(content, ()))
    # The items of a list share their context, which does not make them alike.
    return outcome, {id: Draft(content._replace(text=item.words), ()) for id in added}


def _restore(tiers: Tiers, store: Store, record: Record, here: Sequence[Event]) -> str:
    if is_erased(here):
        return "forgotten"
    known = replay(here)
    # Importing counts as a use, or an old backup would be pruned as it arrived.
    renewal = [] if known else [tiers.event(store, RENEW, record, {})]
    store.journal.append([*record.events, *renewal], mine=False)
    if not known:
        return "added"
    return "updated" if {v.event.id for v in record.versions} - {event.id for event in here} else "duplicate"


def _cites(row: fields.Json) -> list[str]:
    """Citations as a person writes them, or as `--json` prints them."""
    given = row.get("citations")
    entries = given if isinstance(given, list) else [] if given in (None, "") else [given]
    cites = [_cite(each) if isinstance(each, dict) else each for each in entries]
    return list(fields.list_of({"citations": cites}, "citations", str))


def _cite(entry: fields.Json) -> str:
    if entry.keys() - set(Citation._fields):
        raise InputError(
            "a citation takes 'path' with 'start' and 'end' or with 'symbol', and no other field"
        )
    start, symbol = fields.optional(entry, "start", int, 0), fields.optional(entry, "symbol", str, "")
    end = fields.optional(entry, "end", int, start)
    place = f":{start}-{end}" if start or end else f"::{symbol}" if symbol else ""
    return fields.optional(entry, "cite", str, "") or fields.required(entry, "path", str) + place


def _check_fields(rows: list[notes.Row], name: str) -> None:
    """A misspelt `citations` would quietly make a memory that nothing checks."""
    unknown = {key: line for line, row in reversed(rows) for key in row if key not in _KNOWN_FIELDS}
    for key, line in unknown.items():
        shown = screen.mask(key)[:40]
        meant = (
            ["citations"]
            if key.lower().startswith("cit")
            else get_close_matches(key.lower(), _KNOWN_FIELDS, 1, 0.8)
        )
        if meant:
            raise InputError(f"{name}, line {line}: '{shown}' is not a field; did you mean '{meant[0]}'?")
        warn(f"{name}, line {line}: ignoring the field '{shown}'")


@contextmanager
def _at(name: str, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}, line {line}: {error}") from None
