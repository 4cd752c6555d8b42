"""Removes wrong points, and keeps the others."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.work import erasing
from stilltrue.work.erasing import Erased, Erasure, Marks
from stilltrue.work.series import events
from stilltrue.work.series.events import Key
from stilltrue.work.series.model import TIMES, iso
from stilltrue.workspace import Workspace

KIND = "series"
_MAX_LISTED = 5


def remove(
    workspace: Workspace, name: str, times: range, value: float | None, *, every: bool, purge: bool
) -> Erased:
    def plan() -> Erasure:
        marks = Marks(workspace.journal, KIND, name)
        query = """SELECT at, value, copy FROM series_points WHERE name = ?1 AND at >= ?2 AND at < ?3
            AND (?4 IS NULL OR value = ?4) ORDER BY at, value, copy"""
        found: list[Key] = workspace.journal.rows(query, name, times.start, times.stop, value)
        if not found and purge and marks.latest:
            return Erasure(0)
        chosen = set(_chosen(name, found, every))
        erasure = _without(_holders(workspace, name, found[0][0]), lambda _, key: key in chosen)
        # Another clone may have imported the same file. An added point is in one event only.
        imported = [key for key in chosen if isinstance(key[2], int)]
        new = [*erasure.events, *marks.new(workspace, imported)]
        return Erasure(len(chosen), erasure.records, new, keeps_equal=len(chosen) < len(found))

    return erasing.erase(workspace, plan, purge=purge)


def arrived(workspace: Workspace, new: Sequence[Event]) -> None:
    """Remove points from the imports that their remover never saw."""
    if erasing.has_mark(new, KIND):
        names = {name for (name,) in workspace.journal.rows("SELECT DISTINCT name FROM series_events")}
    else:
        names = {each.data["name"] for each in new if each.type == events.IMPORT and events.is_known(each)}

    def plan(name: str, marks: Marks) -> Erasure:
        return _without(_holders(workspace, name, TIMES.start), marks.covers)

    for name in sorted(names):
        if (marks := Marks(workspace.journal, KIND, name)).latest:
            erasing.erase_late(workspace, partial(plan, name, marks))


def _chosen(name: str, found: list[Key], every: bool) -> list[Key]:
    if not found:
        raise InputError(f"'{name}' has no such point here; 'stilltrue series export' lists them")
    if every:
        return found
    different = list(dict.fromkeys(key[:2] for key in found))
    if len(different) > 1:
        listed = ", ".join(f"{value:.15g} at {iso(at)}" for at, value in different[:_MAX_LISTED])
        raise InputError(
            f"{len(found)} points match, such as {listed}; nothing was removed; "
            "give --at and --value for one of them, or --all"
        )
    return found[-1:]


def _holders(workspace: Workspace, name: str, since: int) -> list[Event]:
    query = "SELECT line, mine FROM series_events JOIN events USING (id) WHERE name = ? AND newest >= ?"
    return [Event.from_line(*row) for row in workspace.journal.rows(query, name, since)]


def _without(holders: Sequence[Event], is_removed: Callable[[Event, Key], bool]) -> Erasure:
    """An import holds many points, so it is replaced by one that has the others."""
    records, copies = [], []
    for event in holders:
        points = zip(event.data["points"], events.keys(event), strict=True)
        kept = [point for point, key in points if not is_removed(event, key)]
        if len(kept) < len(event.data["points"]):
            records.append(event.record)
            if kept:
                copies.append(erasing.copy(event, os.urandom(8).hex(), points=kept))
    return Erasure(0, records, copies)
