"""Front matter as hosts read it. Much of it is not YAML: Cursor itself writes `globs: *.ts, *.tsx`."""

from typing import NamedTuple

_MAX_LINES = 500


class Field(NamedTuple):
    line: int
    rows: list[str]
    """What follows the key, then each line that continues it."""

    @property
    def text(self) -> str:
        first, *more = self.rows
        if first[:1] in ("|", ">") and len(first) <= 3:
            return " ".join(filter(None, more))
        return _unquoted(" ".join(filter(None, self.rows)))

    @property
    def items(self) -> list[tuple[int, str]]:
        """The values of a list in any spelling, each with its line."""
        rows = [_uncommented(row).removeprefix("- ").strip() for row in self.rows]
        if rows[0] in ("|", "|-", ">", ">-"):
            rows[0] = ""
        filled = [n for n, row in enumerate(rows) if row]
        if filled and rows[filled[0]].startswith("[") and rows[filled[-1]].endswith("]"):
            rows[filled[0]] = rows[filled[0]][1:]
            rows[filled[-1]] = rows[filled[-1]][:-1]
        found = [(self.line + n, item.strip(" \t'\"")) for n, row in enumerate(rows) for item in _split(row)]
        return [(line, item) for line, item in found if item not in ("", "null", "~")]


class Document(NamedTuple):
    fields: dict[str, Field]
    """By key, in lower case."""
    body: str
    line: int
    """Where the body starts."""

    def text(self, key: str) -> str:
        return self.fields[key].text if key in self.fields else ""

    def items(self, key: str) -> list[tuple[int, str]]:
        return self.fields[key].items if key in self.fields else []


def parse(text: str) -> Document:
    rest = text.lstrip()
    start = text.count("\n", 0, len(text) - len(rest)) + 1
    if not rest.startswith("---") or rest.partition("\n")[0].rstrip() != "---":
        return Document({}, text, 1)
    remaining = rest.partition("\n")[2]
    fields: dict[str, Field] = {}
    current, margin = None, None
    n, blank = 0, True
    # Line by line, because the body is long and hooks are in a hurry.
    while remaining and n < _MAX_LINES:
        line, _, remaining = remaining.partition("\n")
        n += 1
        row = line.strip()
        if row in ("---", "...") and len(line.rstrip()) <= 3 + (margin or 0):
            if not fields and not blank:
                break  # Prose between two horizontal rules.
            return Document(fields, remaining, start + n + 1)
        blank = blank and not row
        key, colon, value = row.partition(":")
        key, indent = key.strip(" '\""), len(line) - len(line.lstrip())
        if (
            colon
            and key[:1].isalpha()
            and key.replace("-", "_").isidentifier()
            and indent <= (indent if margin is None else margin)
        ):
            margin = indent
            fields[key.lower()] = current = Field(start + n, [value.strip()])
        elif current:
            current.rows.append("" if row.startswith("#") else row)
    return Document({}, text, 1)


def _unquoted(value: str) -> str:
    quote = value[:1]
    if quote in ("'", '"') and (end := value.rfind(quote)) > 0 and value[end + 1 :].strip()[:1] in ("", "#"):
        return value[1:end].replace("''" if quote == "'" else '\\"', quote)
    return _uncommented(value)


def _uncommented(row: str) -> str:
    return "" if row.startswith("#") else row.partition(" #")[0].strip()


def _split(row: str) -> list[str]:
    """At commas, but not those of `*.{ts,tsx}`."""
    items: list[str] = []
    depth = 0
    for piece in row.split(","):
        if depth > 0:
            items[-1] += f",{piece.strip()}"
        else:
            items.append(piece)
        depth += piece.count("{") - piece.count("}")
    return items
