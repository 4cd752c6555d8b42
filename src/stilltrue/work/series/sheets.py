"""A CSV or JSON Lines file as rows of text, whatever its encoding and separator."""

import codecs
import csv
import io
import json
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from stilltrue.base import strictjson, textfile
from stilltrue.errors import InputError
from stilltrue.work.series import dates, numbers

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
        """Whether it has a date, and a number beside it."""
        count = sum(bool(numbers.meanings(cell)) for cell in self.cells)
        return any(count > dates.is_counted(cell) for cell in self.cells if is_date(cell))


class Sheet(NamedTuple):
    rows: list[Row]
    """Without blank ones."""
    header: Row | None = None
    """Known only for JSON Lines."""


def is_date(text: str) -> bool:
    return dates.is_counted(text) or dates.is_written(text)


def load(path: str, name: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook; save the sheet as CSV")
    try:
        return textfile.strict(data, MAX_BYTES, name)
    except InputError:
        if len(data) > MAX_BYTES or b"\0" in data or data.startswith(codecs.BOM_UTF8):
            raise
    # What Excel calls CSV on Windows. In another code page, only the headings would come out wrong.
    return data.decode("cp1252", "replace").replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> Sheet:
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
    """Without the marks by which a spreadsheet is told to keep a cell as text."""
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
        rows.append(Row(number, [_text(found.get(key)) for key in keys]))
    return Sheet(rows, Row(0, list(keys)))


def _text(value: object) -> str:
    if isinstance(value, float):
        return numbers.spelled(value)
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)
