"""Erasing a key, with every value that it has had."""

from collections.abc import Sequence

from stilltrue.base import fields
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.work import erasing
from stilltrue.work.erasing import Erased, Erasure, Marks
from stilltrue.work.state import events, rows
from stilltrue.workspace import Workspace

KIND = "state"


def forget(workspace: Workspace, key: str, *, purge: bool, shared: bool) -> Erased:
    def plan() -> Erasure:
        marks = Marks(workspace.journal, KIND, key)
        if writes := _writes(workspace, key):
            return Erasure(len(writes), [write.record for write in writes], marks.new(workspace))
        if not marks.latest:
            raise InputError(f"there is no checkpoint '{key}' here; see 'stilltrue state list'")
        return Erasure(0)

    return erasing.erase(workspace, plan, purge=purge, shared=shared)


def arrived(workspace: Workspace, new: Sequence[Event]) -> None:
    """Erase the writes that are older than their key's erasure, or that build on an erased value."""
    journal = workspace.journal
    written: dict[str, list[Event]] = {}
    for event in filter(events.is_known, new):
        written.setdefault(event.data["key"], []).append(event)
    has_mark = erasing.has_mark(new, KIND)

    def plan() -> Erasure:
        late: dict[str, str] = {}
        for key in [key for (key,) in journal.rows("SELECT key FROM state_keys")] if has_mark else written:
            marks = Marks(journal, KIND, key)
            if not marks.whole:
                continue
            writes = _writes(workspace, key) if has_mark else written[key]
            for write in sorted(writes, key=lambda write: write.data["version"]):
                basis = [*fields.list_of(write.data, "replaces", str), write.data.get("follows")]
                ids = [id for id in basis if isinstance(id, str)]
                is_built_on_it = any(id in late or (id < marks.whole and not journal.has(id)) for id in ids)
                if is_built_on_it or marks.covers(write):
                    late[write.id] = write.record
        return Erasure(len(late), list(late.values()))

    if written or has_mark:
        erasing.erase_late(workspace, plan)


def _writes(workspace: Workspace, key: str) -> list[Event]:
    with workspace.journal.reading() as db:
        return rows.writes(db, key)
