"""Reads front matter as hosts do. Much of it is not YAML: Cursor itself writes `globs: *.ts, *.tsx`."""

from typing import NamedTuple

from stilltrue.base import markdown

_MAX_LINES = 500


class Field(NamedTuple):
    line: int
    rows: list[str]
    """What follows the key, then each line that continues it."""


class Document(NamedTuple):
    fields: dict[str, Field]
    """The keys are in lower case."""
    body: str
    body_line: int

    def text(self, key: str) -> str:
        first, *more = self.fields[key].rows if key in self.fields else [""]
        if first[:1] in ("|", ">") and len(first) <= 3:
            return " ".join(filter(None, more))
        return _unquoted(" ".join(filter(None, (first, *more))))

    def items(self, key: str) -> list[tuple[int, str]]:
        """Return the values of a list in any spelling, each with its line."""
        if key not in self.fields:
            return []
        start, written = self.fields[key]
        rows = [_uncommented(row).removeprefix("- ").strip() for row in written]
        if rows[0] in ("|", "|-", ">", ">-"):
            rows[0] = ""
        filled = [n for n, row in enumerate(rows) if row]
        if filled and rows[filled[0]].startswith("[") and rows[filled[-1]].endswith("]"):
            rows[filled[0]] = rows[filled[0]][1:]
            rows[filled[-1]] = rows[filled[-1]][:-1]
        found = [(line, item.strip(" \t'\"")) for line, row in enumerate(rows, start) for item in _split(row)]
        return [(line, item) for line, item in found if item not in ("", "null", "~")]


def parse(text: str) -> Document:
    """Read a file's front matter. A file that has none is all body."""
    front = markdown.front_matter(text)
    if not front or front.header.count("\n") >= _MAX_LINES:
        return Document({}, text, 1)
    fields = _fields(front)
    if not fields and front.header.strip():
        # It is prose between two horizontal rules.
        return Document({}, text, 1)
    return Document(fields, front.body, front.body_line)


def _fields(front: markdown.FrontMatter) -> dict[str, Field]:
    """Read each key at the margin, with the lines that continue it."""
    fields: dict[str, Field] = {}
    current, margin = None, None
    for number, line in enumerate(front.header.split("\n")[:-1], front.header_line):
        row = line.strip()
        key, colon, value = row.partition(":")
        key = key.strip(" '\"")
        indent = len(line) - len(line.lstrip())
        is_key = colon and key[:1].isalpha() and key.replace("-", "_").isidentifier()
        if is_key and (margin is None or indent <= margin):
            margin = indent
            fields[key.lower()] = current = Field(number, [value.strip()])
        elif current:
            current.rows.append("" if row.startswith("#") else row)
    return fields


def _unquoted(value: str) -> str:
    quote = value[:1]
    if quote in ("'", '"') and (end := value.rfind(quote)) > 0 and value[end + 1 :].strip()[:1] in ("", "#"):
        return value[1:end].replace("''" if quote == "'" else '\\"', quote)
    return _uncommented(value)


def _uncommented(row: str) -> str:
    return "" if row.startswith("#") else row.partition(" #")[0].strip()


def _split(row: str) -> list[str]:
    """Split a list at its commas, but not those of `*.{ts,tsx}`."""
    items: list[str] = []
    depth = 0
    for piece in row.split(","):
        if depth > 0:
            items[-1] += f",{piece.strip()}"
        else:
            items.append(piece)
        depth += piece.count("{") - piece.count("}")
    return items
