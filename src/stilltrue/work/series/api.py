"""Implements `Repository.series`, which keeps numbers over time in the journal."""

import builtins
import os
from collections import Counter
from collections.abc import Sequence
from datetime import date

from stilltrue import screen
from stilltrue.base import clock, fields
from stilltrue.errors import InputError, warn
from stilltrue.journal import Event
from stilltrue.work import transactions
from stilltrue.work.erasing import Erased, Marks
from stilltrue.work.series import columns, events, removing, trends
from stilltrue.work.series.model import SECOND, TIMES, ImportedPoints, Point, Sample, Trend, iso
from stilltrue.workspace import Workspace

_BATCH = 200
"""The most points in one event. Rotation frees an event only with its last point, so this is small."""


class Series:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._journal = workspace.journal

    def add(self, name: str, value: float | str, *, at: date | str = "") -> Point:
        """Add a point, by default at this moment. A time without a zone is UTC."""
        _check(name)
        number = columns.one_number(value)
        moment = columns.one_date(at) if at else int(clock.real() * SECOND)
        event = self._event(events.ADD, name, {"points": [[moment, number]]})
        with self._journal.writing():
            if moment < (cutoff := self._cutoff(name)):
                raise InputError(f"'{name}' was rotated, and takes no point from before {iso(cutoff)}")
            self._journal.append([event])
        if moment > _latest_plausible():
            warn(f"{iso(moment)} is in the future; if that is a slip, 'stilltrue series remove' undoes it")
        return Point(iso(moment), number)

    def import_file(
        self,
        name: str,
        path: str | os.PathLike[str],
        *,
        column: str = "",
        date_column: str = "",
        dates: str = "",
        decimal: str = "",
    ) -> ImportedPoints:
        """Add the points of a CSV or JSON Lines file that the series lacks: all of them, or none."""
        from stilltrue.work.series import importing

        _check(name)
        choices = importing.Choices(column, date_column, dates, decimal)
        file = os.path.join(self._workspace.folder, path)
        samples, skipped = importing.read(file, os.fspath(path), choices)
        with self._journal.writing():
            cutoff = self._cutoff(name)
            wanted = Counter(sample for sample in samples if sample[0] >= cutoff)
            new = self._lacking(name, wanted) if wanted else []
            marks = Marks(self._journal, removing.KIND, name)
            self._journal.append(
                marks.after(self._event(events.IMPORT, name, {"points": new[first : first + _BATCH]}))
                for first in range(0, len(new), _BATCH)
            )
        return ImportedPoints(len(new), wanted.total() - len(new), len(samples) - wanted.total(), skipped)

    def export(self, name: str, *, format: str = "csv") -> str:
        """Return the series as `csv` or `jsonl`, which `import_file` reads back exactly."""
        if format not in ("csv", "jsonl"):
            raise InputError("the format must be csv or jsonl")
        rows = [(iso(at), columns.spelled(value)) for at, value in self._samples(name)]
        if format == "csv":
            return "date,value\n" + "".join(f"{at},{value}\n" for at, value in rows)
        return "".join(f'{{"date": "{at}", "value": {value}}}\n' for at, value in rows)

    def points(self, name: str) -> builtins.list[Point]:
        """Return the points, oldest first."""
        return [Point(iso(at), value) for at, value in self._samples(name)]

    def trend(self, name: str, *, windows: Sequence[str] = ()) -> Trend:
        """Return the averages that end on the newest point's date. The default windows are `7d` and `30d`."""
        widths = trends.widths(windows)
        samples = self._so_far(name, 2 * max(widths.values()))
        found = {label: trends.window(samples, width) for label, width in widths.items()}
        return Trend(name, Point(iso(samples[-1][0]), samples[-1][1]), found)

    def chart(self, name: str, *, windows: Sequence[str] = (), svg: bool = False) -> str:
        """Return the points and their moving averages, drawn for a terminal or as an SVG document."""
        widths = trends.widths(windows)
        return (trends.svg if svg else trends.terminal)(name, self._so_far(name), widths)

    def remove(
        self,
        name: str,
        *,
        at: date | str = "",
        value: float | str | None = None,
        all: bool = False,
        purge: bool = False,
    ) -> Erased:
        """Erase the one point with this date or time and this value, or `all` that match."""
        events.check_name(name)
        if not at and value is None:
            raise InputError("say which point to remove, with --at DATE, --value VALUE or both")
        times = columns.date_span(at) if at else TIMES
        number = None if value is None else columns.one_number(value)
        return removing.remove(self._workspace, name, times, number, every=all, purge=purge)

    def rotate(self, name: str, *, older_than: str = "", keep: int | None = None) -> int:
        """Drop old points for good, in every clone. Returns how many went."""
        if bool(older_than) == (keep is not None):
            raise InputError("say what to drop, with one of --older-than 90d and --keep 1000")
        if keep is not None and (type(keep) is not int or not 0 < keep < 2**31):
            raise InputError("--keep must be a whole number, 1 or more")
        age = clock.required_duration("--older-than", str(older_than)) if older_than else 0
        self._samples(name, 0)
        with self._journal.writing() as db:
            cutoff = max(int((clock.earliest() - age) * SECOND), TIMES.start)
            if keep:
                # A point that is dated in the future must not take the place of a real one.
                query = """SELECT at FROM series_points WHERE name = ? AND at <= ?
                    ORDER BY at DESC LIMIT 1 OFFSET ?"""
                oldest = db.execute(query, (name, int(clock.real() * SECOND), keep - 1)).fetchone()
                cutoff = oldest[0] if oldest else TIMES.start
            query = "SELECT count(*) FROM series_points WHERE name = ? AND at < ?"
            if dropped := db.execute(query, (name, cutoff)).fetchone()[0]:
                self._journal.append([self._event(events.ROTATE, name, {"cutoff": cutoff})])
        return int(dropped)

    def _event(self, type: str, name: str, body: fields.Json) -> Event:
        return transactions.event(self._workspace, type, os.urandom(8).hex(), {"name": name, **body})

    def _cutoff(self, name: str) -> int:
        rows = self._journal.rows("SELECT cutoff FROM series_rotations WHERE name = ?", name)
        return int(rows[0][0]) if rows else TIMES.start

    def _so_far(self, name: str, last: int = len(TIMES)) -> builtins.list[Sample]:
        """Leave out the points that are dated in the future, unless the series has no others."""
        events.check_name(name)
        latest = _latest_plausible()
        query = "SELECT 1 FROM series_points WHERE name = ? AND at <= ? LIMIT 1"
        if not self._journal.rows(query, name, latest):
            return self._samples(name, last)
        query = "SELECT at FROM series_points WHERE name = ? AND at > ? ORDER BY at LIMIT 1"
        for (at,) in self._journal.rows(query, name, latest):
            warn(f"points in the future, from {iso(at)} on, are left out; see 'stilltrue series remove'")
        return self._samples(name, last, latest)

    def _samples(self, name: str, last: int = len(TIMES), until: int = TIMES.stop) -> builtins.list[Sample]:
        events.check_name(name)
        query = """SELECT at, value FROM series_points WHERE name = ?1 AND at <= ?3
            AND at >= (SELECT max(at) FROM series_points WHERE name = ?1 AND at <= ?3) - ?2
            ORDER BY at, value"""
        if samples := self._journal.rows(query, name, last, until):
            return samples
        raise InputError(f"'{name}' has no points here; 'series list' names those that do, and 'sync' pulls")

    def _lacking(self, name: str, wanted: Counter[Sample]) -> builtins.list[builtins.list[float]]:
        """Equal points are numbered, so two clones that import one file write the same points."""
        query = "SELECT at, value, copy FROM series_points WHERE name = ? AND at BETWEEN ? AND ?"
        rows = self._journal.rows(query, name, min(wanted)[0], max(wanted)[0])
        added, imported = Counter(row[:2] for row in rows if isinstance(row[2], str)), set(rows)
        return [
            [*sample, copy]
            for sample in sorted(wanted)
            for copy in range(1, wanted[sample] - added.get(sample, 0) + 1)
            if (*sample, copy) not in imported
        ]

    def list(self) -> builtins.list[str]:
        return [row[0] for row in self._journal.rows("SELECT DISTINCT name FROM series_events ORDER BY 1")]


def _latest_plausible() -> int:
    return int(clock.latest_plausible() * SECOND)


def _check(name: str) -> None:
    events.check_name(name)
    screen.refuse("the name", name)


def plot(series: Series, name: str) -> trends.Plot:
    """Return what `chart` draws, as numbers. It is for the review page, and so is no method."""
    return trends.plot(series._so_far(name), trends.widths(()))
