"""Reads a registry from the contract, or from a file of lines, CSV, JSON or YAML."""

import csv
import io
from collections.abc import Callable, Iterator

from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.gate.contract.model import ListEntry, Source
from stilltrue.gate.contract.yaml_node import YamlNode, located

_COLUMNS = ("value", "owner", "review")
_MAX_TITLE_LINES = 20


def read_source(name: str, node: YamlNode, read: Callable[[str], str]) -> Source:
    if isinstance(node.value, list):
        return Source(name, tuple(map(read_entry, node.as_list())))
    keys = node.mapping(("file", "function", "command"))
    if len(keys) != 1:
        node.fail("must be a list, or have exactly one of file, function and command")
    if "function" in keys:
        return Source(name, function=keys["function"].text())
    if "command" in keys:
        return Source(name, command=keys["command"].text())
    try:
        path = globs.clean(keys["file"].text())
        return Source(name, _from_file(path, read(path)), file=path)
    except InputError as error:
        keys["file"].fail(f"cannot be used: {error}")


def read_entry(node: YamlNode) -> ListEntry:
    if not isinstance(node.value, dict):
        return ListEntry(_value(node))
    keys = node.mapping(_COLUMNS)
    if "value" not in keys:
        node.fail("needs a 'value'")
    owner = keys["owner"].text() if "owner" in keys else ""
    value = _value(keys["value"])
    return ListEntry(value, owner=owner, review=keys["review"].day() if "review" in keys else "")


def _value(node: YamlNode) -> str:
    if isinstance(node.value, bool):
        return str(node.value).lower()
    if isinstance(node.value, int | float):
        if str(node.value) in node.respelled:
            node.fail(f"is read as the number {node.value}, which is not how it is typed; put it in quotes")
        return node.number()
    node.require_plain(node.text())
    return node.text()


def _from_file(path: str, text: str) -> tuple[ListEntry, ...]:
    ending = path.lower().rpartition(".")[2]
    if ending not in ("yaml", "yml", "json"):
        rows = _table(path, text) if ending in ("csv", "tsv") else _lines(text)
        return tuple(_row(path, line, cells) for line, cells in rows)
    try:
        node = YamlNode.parsed(text)
        if not isinstance(node.value, list | None):
            raise InputError("it must be a list")
        return tuple(map(read_entry, node.as_list() if node.value else ()))
    except (InputError, ValueError) as error:
        raise located(path, text, error) from None


def _row(path: str, line: int, cells: dict[str, str]) -> ListEntry:
    try:
        return read_entry(YamlNode(cells, ("row",)))
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def _lines(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            yield number, {"value": line}


def _table(path: str, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    start, separator, columns = _header(path, lines)
    reader = csv.reader(lines[start:], delimiter=separator, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise csv.Error("the row has more cells than the header; quote a value that has a separator")
            if any(cells) and cells != ["```"]:
                named = zip(columns, cells, strict=False)
                yield start + reader.line_num, {key: cell for key, cell in named if cell and key in _COLUMNS}
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}") from None


def _header(path: str, lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the header's line number, separator and columns. Titles above it are passed over."""
    for number, line in enumerate(lines[: _MAX_TITLE_LINES + 1], 1):
        separator = max(",;\t|", key=line.count)
        columns = [name.strip().lower() for name in next(csv.reader([line[:10_000]], delimiter=separator))]
        if "value" not in columns:
            continue
        if twice := next((name for name in _COLUMNS if columns.count(name) > 1), ""):
            raise InputError(f"{path}, line {number}: two columns are named '{twice}'")
        # Other columns are ignored, and that would let these entries stand for ever.
        if "review" not in columns and (near := next((name for name in columns if "review" in name), "")):
            raise InputError(f"{path}, line {number}: name the column '{near}' just 'review'")
        return number, separator, columns
    raise InputError(f"{path}: a first row must name the columns: value, and perhaps owner and review")
