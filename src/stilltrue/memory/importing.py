"""Import, all or nothing: every row is checked before the first is written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches

from stilltrue import clock, fields, screen
from stilltrue.citations import Checker, Target
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event
from stilltrue.memory import drafts, exports, notes
from stilltrue.memory.drafts import Draft
from stilltrue.memory.model import Imported, Memory, NearDuplicateError, Similar
from stilltrue.memory.record import FORGET, RENEW, Content, Record
from stilltrue.memory.store import Store
from stilltrue.memory.workspace import Workspace
from stilltrue.memory.writing import Writer

MOST_BYTES = 512 * 2**20
_KNOWN_FIELDS = frozenset((*Memory._fields, "events", "duplicate", "similar"))


def run(workspace: Workspace, text: str, name: str, keep_both: bool) -> Imported:
    rows = notes.rows(text, name)
    _check_fields(rows, name)
    with workspace.citations.checker() as checker, ExitStack() as transactions:
        prepared = _prepare(workspace, checker, rows, name)
        writer = Writer(workspace, checker)
        stores = {workspace.store_for(each.content) for each in prepared.values()}
        new: dict[Store, dict[str, Draft]] = {store: {} for store in stores}
        for store in sorted(stores, key=lambda store: store.tier):
            transactions.enter_context(store.journal.writing())
        outcomes, lines = [], {}
        for line, each in sorted(prepared.items()):
            store = workspace.store_for(each.content)
            if isinstance(each, Record):
                outcomes.append(_restore(workspace, store, each))
                continue
            id, duplicate = writer.add(store, each)
            outcomes.append("duplicate" if duplicate else "added")
            if not duplicate:
                new[store][id], lines[id] = each, line
        try:
            similar: list[Similar] = [
                s for store in stores for s in writer.similar(store, new[store], keep_both)
            ]
        except NearDuplicateError as error:
            other = error.similar.other
            like = f"line {lines[other]}" if other in lines else f"memory {other[:8]}"
            where = f"{name}, line {lines[error.similar.id]}"
            raise InputError(
                f"{where}: it says nearly the same as {like}; drop it, or pass --keep-both"
            ) from None
    added, duplicates, forgotten = map(outcomes.count, ("added", "duplicate", "forgotten"))
    return Imported(added, duplicates, forgotten, tuple(similar))


def _prepare(
    workspace: Workspace, checker: Checker, rows: list[notes.Row], name: str
) -> dict[int, Draft | Record]:
    checkout = workspace.checkout
    prepared: dict[int, Draft | Record] = {}
    waiting: list[tuple[list[Target], int, Content, bool]] = []
    for line, row in rows:
        with _at(name, line):
            if row.get("events") is not None:
                prepared[line] = exports.restore(row)
                continue
            cites, pinned = _cites(row), fields.optional(row, "pinned", bool, False)
            content = drafts.checked(_content(row), cited=bool(cites), pinned=pinned)
            waiting.append((drafts.targets(cites, checkout, checkout.root), line, content, pinned))
    # In the order of their files, so that each is parsed once.
    for targets, line, content, pinned in sorted(waiting, key=lambda each: [t.path for t in each[0]]):
        with _at(name, line):
            prepared[line] = Draft(content, drafts.anchors(targets, checker), pinned)
    return prepared


def _restore(workspace: Workspace, store: Store, record: Record) -> str:
    if any(event.type == FORGET for event in store.journal.events(record.id)):
        return "forgotten"
    known = store.get(record.id)
    # Importing counts as a use, or an old backup would be pruned as it arrived.
    renewal = [] if known else [Event.new(RENEW, record.id, (), clock.now(), workspace.author, {})]
    store.journal.append([*record.events, *renewal], mine=False)
    return "duplicate" if known else "added"


def _content(row: fields.Json) -> Content:
    fields.required(row, "text", str)
    given = {key: value for key, value in row.items() if value is not None}
    lists = {key: fields.several(row, key, str) for key in ("scope", "hidden_from")}
    return fields.record(Content, given | lists)


def _cites(row: fields.Json) -> list[str]:
    """Citations as a person writes them, or as `--json` prints them."""
    given = row.get("citations") or []
    cites = []
    for each in given if isinstance(given, list) else [given]:
        if isinstance(each, dict):
            start = fields.optional(each, "start", int, 0)
            lines = f":{start}-{fields.optional(each, 'end', int, start)}" if start else ""
            cites.append(fields.optional(each, "cite", str, "") or fields.required(each, "path", str) + lines)
        else:
            cites += fields.several({"citations": [each]}, "citations", str)
    return cites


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
