"""Finding the points in a sheet: its header, its two columns, and the rows that are not data."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from stilltrue.errors import InputError
from stilltrue.work.series import dates, numbers, sheets
from stilltrue.work.series.model import Sample
from stilltrue.work.series.readings import Cell, quoted
from stilltrue.work.series.sheets import Row

_DATE_NAME = re.compile(r"date(?:time)?|time(?:stamp)?|day|at|ts|when|datum|fecha|data", re.IGNORECASE)
_TOTAL = re.compile(
    r"\b(?:(?:sub)?total[es]?|sum(?:me|a)?|somme|gesamt\w*|totaal|average|avg|mean|median|min|max|count)\b",
    re.IGNORECASE,
)
_NO_VALUE = ("", "n/a", "#n/a", "na", "nan", "null", "none")
# A date and a value in one cell must not pass for a row without a value.
_JOINED = re.compile(r"[\d./-]{6,}(?:[ T][\d:]+Z?)?[;,\t|] ?[-\d]")
_HOUR = re.compile(r"(?:[01]?\d|2[0-3]):\d\d(?::\d\d)? ?(?:[AaPp][Mm])?")
_SAMPLED_ROWS = 200
_MAX_TITLES = 1000


class Choices(NamedTuple):
    column: str
    date_column: str
    dates: str
    decimal: str


def read(path: str, name: str, choices: Choices) -> tuple[list[Sample], tuple[int, ...]]:
    """The points of a file, and the lines that were passed over."""
    for flag, given, allowed in (
        ("--dates", choices.dates, dates.ORDERS),
        ("--decimal", choices.decimal, numbers.DECIMALS),
    ):
        if given and given not in allowed:
            raise InputError(f"{flag} must be one of {', '.join(allowed)}")
    text = sheets.load(path, name)
    try:
        return _points(sheets.parse(text), choices)
    except InputError as error:
        raise InputError(f"{name}{',' if str(error).startswith('line') else ':'} {error}") from None


def _points(sheet: sheets.Sheet, choices: Choices) -> tuple[list[Sample], tuple[int, ...]]:
    titles, header, body = ([], sheet.header, sheet.rows) if sheet.header else _split(sheet.rows)
    names = header.cells if header else []
    sample = [row for row in body[:: len(body) // _SAMPLED_ROWS + 1] if row.is_data()]
    sample = sample or list(islice(filter(Row.is_data, body), _SAMPLED_ROWS)) or body[:_SAMPLED_ROWS]
    if not sample:
        raise InputError("no row has a date and a number")
    width = len(names) or min(len(row.cells) for row in sample)
    names = [*names, *[""] * (width - len(names))]
    when = _named(names, choices.date_column, "--date-column")
    what = _named(names, choices.column, "--column")
    when = _date_column(names, sample, what) if when is None else when
    what = _value_column(names, sample, when) if what is None else what
    if when == what:
        raise InputError("--column and --date-column name the same column")
    has_hours = _folded("".join(names[when + 1 : when + 2])) == "time" and all(
        _HOUR.fullmatch(row.cell(when + 1)) for row in sample
    )
    times, values, skipped = [], [], [row.line for row in titles]
    for row in body:
        at, value = row.cell(when), row.cell(what)
        if _JOINED.match(at) and not sheets.is_date(at):
            raise InputError(f"line {row.line}: its cells are not separated as those of the other rows are")
        if value.lower() in _NO_VALUE or (header and row.cells == header.cells) or _is_remark(row, at):
            skipped.append(row.line)
        elif any(row.cells[width:]):
            raise InputError(f"line {row.line}: it has too many cells; put quotes around any with a comma")
        else:
            hour = row.cell(when + 1) if has_hours and not dates.is_counted(at) and ":" not in at else ""
            times.append(Cell(row.line, f"{at} {hour}".strip()))
            values.append(Cell(row.line, value))
    if not times:
        raise InputError("no row has a date and a number")
    found = zip(dates.column(times, choices.dates), numbers.column(values, choices.decimal), strict=True)
    return list(found), tuple(skipped)


def _split(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """The titles, the header and the rest."""
    top = rows[:_MAX_TITLES]
    first = next((index for index, row in enumerate(top) if row.is_data()), None)
    if first is None:
        first = next((i for i, row in enumerate(top) if any(map(_has_digit, row.cells[1:]))), len(top))
    wide = [index for index in range(first) if sum(map(bool, rows[index].cells)) > 1]
    # A row of units may lie between the header and the data, and so may a row that is wrong.
    named = [index for index in wide if _is_header(rows[index], by_name=True)]
    for index in reversed(named or [index for index in wide if _is_header(rows[index], by_name=False)]):
        units = {row.line: row for row in rows[index + 1 : first] if not any(map(_has_digit, row.cells))}
        body = [row for row in rows[index + 1 :] if row.line not in units]
        return [*rows[:index], *units.values()], rows[index], body
    start = wide[0] if wide else first
    return rows[:start], None, rows[start:]


def _is_header(row: Row, *, by_name: bool) -> bool:
    if any(map(dates.is_written, row.cells)):
        return False
    return any(map(_DATE_NAME.fullmatch, row.cells)) if by_name else not any(map(numbers.meanings, row.cells))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_remark(row: Row, at: str) -> bool:
    """A total, or a comment."""
    if at[:1].isdigit() or dates.meanings(at):
        return False
    return any(map(_TOTAL.search, row.cells)) or row.cells[0].startswith("# ")


def _named(names: Sequence[str], given: str, flag: str) -> int | None:
    if not given:
        return None
    found = [index for index, name in enumerate(names) if _folded(name) == _folded(str(given))]
    if len(found) == 1:
        return found[0]
    if not found and re.fullmatch(r"[1-9][0-9]{0,3}", str(given)) and int(given) <= len(names):
        return int(given) - 1
    listed = _listed(names, range(len(names)))
    raise InputError(f"{flag} must be the heading or the number of one column: {listed}")


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _date_column(names: Sequence[str], sample: Sequence[Row], value: int | None) -> int:
    others = [index for index in range(len(names)) if index != value]
    written = [index for index in others if any(dates.is_written(row.cell(index)) for row in sample)]
    counted = [index for index in others if any(dates.is_counted(row.cell(index)) for row in sample)]
    named = [index for index in others if _DATE_NAME.fullmatch(names[index])]
    dated = [index for index in named if index in written] or [index for index in named if index in counted]
    # Under any other heading, numbers that could be serial dates are more likely just numbers.
    bare = [index for index in counted if not names[index] or "date" in names[index].lower()]
    found = dated or written or bare or named
    if len(found) != 1:
        cause = "several columns hold dates" if found else "no column is clearly of dates"
        listed = _listed(names, found or others)
        raise InputError(f"line {sample[0].line}: {cause}; choose with --date-column: {listed}")
    return found[0]


def _value_column(names: Sequence[str], sample: Sequence[Row], when: int) -> int:
    others = [index for index in range(len(names)) if index != when]
    named = [index for index in others if _folded(names[index]) == "value"]
    numeric = [index for index in others if any(numbers.meanings(row.cell(index)) for row in sample)]
    found = named or numeric or others
    if not found:
        raise InputError(f"line {sample[0].line}: there is no column of values beside the dates")
    if len(found) > 1:
        cause = "several columns hold numbers" if named or numeric else "no column is clearly of numbers"
        raise InputError(f"line {sample[0].line}: {cause}; choose with --column: {_listed(names, found)}")
    return found[0]


def _listed(names: Sequence[str], indexes: Sequence[int]) -> str:
    return ", ".join(f"{i + 1} {quoted(names[i])}" if names[i] else str(i + 1) for i in indexes[:20])
