"""Reads the points of a CSV or JSON Lines file: it finds the separator, the header and the two columns."""

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import ftfy

from stilltrue.base import strictjson
from stilltrue.errors import InputError
from stilltrue.work.series import columns
from stilltrue.work.series.columns import Cell, quoted
from stilltrue.work.series.model import Sample

MAX_BYTES = 64 * 2**20
_ONE_A_LINE = "write one whole object on each line"
_SEPARATORS = "\t;|,"
_MAX_KEYS = 200
MAX_LINES, MAX_COLUMNS = 2_000_000, 1000


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def is_data(self) -> bool:
        count = sum(bool(columns.number_meanings(cell)) for cell in self.cells)
        # A date that is written as a number is not the number beside it.
        return any(count >= (2 if columns.is_numeric_date(at) else 1) for at in filter(is_date, self.cells))


class Sheet(NamedTuple):
    rows: list[Row]
    """The rows that are not blank."""
    header: Row | None = None
    """It is known only for JSON Lines."""


def is_date(text: str) -> bool:
    return columns.is_numeric_date(text) or columns.is_written_date(text)


def _read_text(path: str, name: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook; save the sheet as CSV")
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 2**20} MiB; split it")
    # It knows UTF-8, UTF-16 and Excel's own encodings. A statistical guess would misread short files.
    with suppress(UnicodeError):
        text, _ = ftfy.guess_bytes(data)
        # These show that UTF-16 with no mark, or damaged UTF-8 with one, was taken for another encoding.
        if "\0" not in text and not text.startswith("\xef\xbb\xbf"):
            return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    raise InputError(f"{name} is not UTF-8, Windows-1252, or UTF-16 with a byte order mark; save it as UTF-8")


def _parse_sheet(text: str) -> Sheet:
    text = text.rstrip("\x1a")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has over {MAX_LINES:,} lines; split it")
    if re.match(r"\s*\[\s*[{\[]", text):
        raise InputError("line 1: this is a JSON array; write one object on each line")
    if re.match(r"\s*+(?:(?:#|//|```).*+\n\s*+)*+\{", text):
        return _objects(text)
    if declared := re.match(r'"?sep=(.)"?[^\n\w]*(?=\n)', text, re.IGNORECASE):
        return Sheet(_rows(text[declared.end() :], declared[1]))
    return Sheet(_rows(text, max(_SEPARATORS, key=lambda each: _fit(text[:100_000], each))))


def _fit(text: str, separator: str) -> tuple[int, int]:
    data = split = 0
    with suppress(csv.Error):
        for cells in islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 200):
            data += Row(0, [_clean(cell) for cell in cells[:MAX_COLUMNS]]).is_data()
            split += len(cells) > 1
    return data, 0 if data else split


def _rows(text: str, separator: str) -> list[Row]:
    rows, line = [], 1
    # Padding after a closing quote is harmless, but strict reading is what finds a quote left open.
    text = re.sub(rf'" +(?={re.escape(separator)}|\n|$)', '"', text)
    try:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for raw in reader:
            if any(raw[MAX_COLUMNS:]):
                raise InputError(f"line {line}: it has over {MAX_COLUMNS:,} cells; keep those you need")
            cells = [_clean(cell) for cell in raw[:MAX_COLUMNS]]
            if any(cells):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise InputError(f"line {line}: not CSV ({error}); check its quotes") from None
    return rows


def _clean(cell: str) -> str:
    """Remove the marks by which a spreadsheet is told to keep a cell as text."""
    cell = cell.strip().strip("\ufeff\u200b\u200e\u200f").removeprefix("'")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _objects(text: str) -> Sheet:
    keys: dict[str, None] = {}
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith(("#", "//", "```")):
            continue
        try:
            found = strictjson.loads(line.lstrip("\ufeff"))
        except ValueError as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else str(error)[:60]
            raise InputError(f"line {number}: not a JSON object ({cause}); {_ONE_A_LINE}") from None
        if not isinstance(found, dict):
            raise InputError(f"line {number}: not a JSON object; {_ONE_A_LINE}")
        keys.update(dict.fromkeys(found))
        if len(keys) > _MAX_KEYS:
            raise InputError(f"line {number}: there are over {_MAX_KEYS} different keys; keep those you need")
        rows.append(Row(number, [_cell_text(found.get(key)) for key in keys]))
    return Sheet(rows, Row(0, list(keys)))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return columns.spelled(value)
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value)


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
    """Return the points of a file, and the lines that were passed over."""
    if choices.dates and choices.dates not in columns.ORDERS:
        raise InputError(f"--dates must be one of {', '.join(columns.ORDERS)}")
    if choices.decimal and choices.decimal not in columns.DECIMALS:
        raise InputError(f"--decimal must be one of {', '.join(columns.DECIMALS)}")
    text = _read_text(path, name)
    try:
        return _points(_parse_sheet(text), choices)
    except InputError as error:
        raise InputError(f"{name}{',' if str(error).startswith('line') else ':'} {error}") from None


def _points(sheet: Sheet, choices: Choices) -> tuple[list[Sample], tuple[int, ...]]:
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
    is_time_next = _folded("".join(names[when + 1 : when + 2])) == "time"
    has_hours = is_time_next and all(_HOUR.fullmatch(row.cell(when + 1)) for row in sample)
    times, values, skipped = [], [], [row.line for row in titles]
    for row in body:
        at, value = row.cell(when), row.cell(what)
        if _JOINED.match(at) and not is_date(at):
            raise InputError(f"line {row.line}: its cells are not separated as those of the other rows are")
        if value.lower() in _NO_VALUE or (header and row.cells == header.cells) or _is_remark(row, at):
            skipped.append(row.line)
        elif any(row.cells[width:]):
            raise InputError(f"line {row.line}: it has too many cells; put quotes around any with a comma")
        else:
            if has_hours and not columns.is_numeric_date(at) and ":" not in at:
                at = f"{at} {row.cell(when + 1)}"
            times.append(Cell(row.line, at.strip()))
            values.append(Cell(row.line, value))
    if not times:
        raise InputError("no row has a date and a number")
    dates, numbers = columns.date_column(times, choices.dates), columns.number_column(values, choices.decimal)
    return list(zip(dates, numbers, strict=True)), tuple(skipped)


def _split(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """Return the titles, the header and the rest."""
    top = rows[:_MAX_TITLES]
    first = next((index for index, row in enumerate(top) if row.is_data()), None)
    if first is None:
        first = next((i for i, row in enumerate(top) if any(map(_has_digit, row.cells[1:]))), len(top))
    wide = [index for index in range(first) if sum(map(bool, rows[index].cells)) > 1]
    # A row of units may lie between the header and the data, and so may a row that is wrong.
    undated = [index for index in wide if not any(map(columns.is_written_date, rows[index].cells))]
    named = [index for index in undated if any(map(_DATE_NAME.fullmatch, rows[index].cells))]
    headers = named or [i for i in undated if not any(map(columns.number_meanings, rows[i].cells))]
    for index in reversed(headers):
        units = {row.line: row for row in rows[index + 1 : first] if not any(map(_has_digit, row.cells))}
        body = [row for row in rows[index + 1 :] if row.line not in units]
        return [*rows[:index], *units.values()], rows[index], body
    start = wide[0] if wide else first
    return rows[:start], None, rows[start:]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_remark(row: Row, at: str) -> bool:
    if at[:1].isdigit() or columns.date_meanings(at):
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
    written = [index for index in others if any(columns.is_written_date(row.cell(index)) for row in sample)]
    counted = [index for index in others if any(columns.is_numeric_date(row.cell(index)) for row in sample)]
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
    numeric = [index for index in others if any(columns.number_meanings(row.cell(index)) for row in sample)]
    found = named or numeric or others
    if not found:
        raise InputError(f"line {sample[0].line}: there is no column of values beside the dates")
    if len(found) > 1:
        cause = "several columns hold numbers" if named or numeric else "no column is clearly of numbers"
        raise InputError(f"line {sample[0].line}: {cause}; choose with --column: {_listed(names, found)}")
    return found[0]


def _listed(names: Sequence[str], indexes: Sequence[int]) -> str:
    return ", ".join(f"{i + 1} {quoted(names[i])}" if names[i] else str(i + 1) for i in indexes[:20])
