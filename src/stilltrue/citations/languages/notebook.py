"""Reads Jupyter notebooks. Only the cells' sources count, each on the line of the file that holds it.

Outputs, execution counts, ids and metadata are left out of the tokens, and out of the text that is shown.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import text as plain_text
from stilltrue.citations.parsing.stream import ITEM, Span, Stream, Unparsable, Views

_DECODER = json.JSONDecoder()
_GAP = lazy(r"[\s,:]*")
_MAGIC = lazy(r"([ \t]*(?:[\w.]+(?:, *[\w.]+)* *= *)?)((?:%%?\w|!(?!=)|\?).*|[\w.]+\?\??)\s*")
# The bodies of other cell magics are in some other language.
_PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "debug", "python", "python3")


class _Piece(NamedTuple):
    """This is one string of a cell's source."""

    line: int
    text: str


class _Cell(NamedTuple):
    kind: str
    pieces: list[_Piece]

    def lines(self) -> list[_Piece]:
        """Return each line of the source, with the line of the file on which it starts."""
        found: list[_Piece] = []
        is_open = False
        for line, text in self.pieces:
            for part in re.findall(r"[^\n]*\n|[^\n]+", text.replace("\r\n", "\n")):
                start = found.pop() if is_open else _Piece(line, "")
                found.append(start._replace(text=start.text + part.removesuffix("\n")))
                is_open = not part.endswith("\n")
        return found


def read(text: str) -> Views:
    cells, language = _parse(text)
    code, comments = Stream(), Stream()
    for cell in cells:
        lines = cell.lines()
        if cell.kind != "code":
            _add_prose(code, lines)
        elif language == "python" and (views := _as_python(lines)):
            _append(code, views.streams["code"], lines)
            _append(comments, plain_text.comments(views.comments or ()), lines)
        else:
            plain_text.add_lines(code, lines)
    return Views({"code": code, "comments": comments})


def sources(text: str) -> str:
    """Return the cells' sources on the lines that hold them, with every other line blank.

    A notebook that does not parse, as in a merge conflict, has no sources that can be told from its outputs.
    """
    rows: list[list[str]] = [[] for _ in text.removesuffix("\n").split("\n")]
    try:
        cells = _parse(text)[0]
    except Unparsable:
        cells = []
    for cell in cells:
        for line, source in cell.lines():
            rows[line - 1].append(source)
    return "".join("\\n".join(row) + "\n" for row in rows)


def searchable(text: str) -> list[tuple[int, str]]:
    """Return each line of the sources with its line in the file. Raise `Unparsable` for a broken file."""
    return [(line, source) for cell in _parse(text)[0] for line, source in cell.lines()]


def _parse(text: str) -> tuple[list[_Cell], str]:
    """Return the cells and the kernel's language, which is taken to be Python if it is not given."""
    breaks = [found.start() for found in re.finditer("\n", text)]
    try:
        notebook = json.loads(text)
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get(
            "name"
        )
        starts = dict(_members(text, text.index("{")))
        # Version 3 of the format has its cells in worksheets, and their code under `input`.
        sheets = (
            [dict(_members(text, at)) for _, at in _members(text, starts["worksheets"])]
            if "worksheets" in starts
            else [starts]
        )
        cells = []
        for _, start in (member for sheet in sheets for member in _members(text, sheet["cells"])):
            fields = dict(_members(text, start))
            source = fields.get("source") or fields["input"]
            places = [at for _, at in _members(text, source)] if text[source] == "[" else [source]
            pieces = [_Piece(bisect_left(breaks, at) + 1, _string(text, at)) for at in places]
            cells.append(_Cell(_string(text, fields["cell_type"]), pieces))
    except (ValueError, LookupError, AttributeError, RecursionError):
        raise Unparsable from None
    return cells, "python" if not language or "python" in str(language).lower() else "other"


def _members(text: str, start: int) -> Iterator[tuple[Any, int]]:
    """Yield the key and the position of each value in the sound JSON object or array at `start`."""
    if text[start] not in "{[":
        raise ValueError("expected an object or an array")
    at = _after_gap(text, start + 1)
    while text[at] not in "}]":
        key = None
        if text[start] == "{":
            key, at = _DECODER.raw_decode(text, at)
            at = _after_gap(text, at)
        yield key, at
        at = _after_gap(text, _DECODER.raw_decode(text, at)[1])


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _string(text: str, at: int) -> str:
    value = _DECODER.raw_decode(text, at)[0]
    if not isinstance(value, str):
        raise ValueError("expected a string")
    # JSON can spell a lone surrogate, which would pass for a marker.
    return value.encode(errors="replace").decode()


def _as_python(lines: list[_Piece]) -> Views | None:
    """Read a cell as Python, with each of IPython's magics as a call, or return None if it is not Python."""
    from stilltrue.citations.languages.python import PYTHON

    written = [line.text for line in lines]
    magic = re.match(r"\s*%%(\w+)", "\n".join(written))
    if magic and magic[1] not in _PYTHON_MAGICS:
        return None
    for attempt in (written, map(_without_magic, written)):
        try:
            views = PYTHON("\n".join(attempt) + "\n")
        except Unparsable:
            return None
        if not views.streams["code"].errors:
            return views
    return None


def _without_magic(line: str) -> str:
    found = _MAGIC.fullmatch(line)
    return f"{found[1]}__magic__({found[2].strip()!r})" if found else line


def _add_prose(stream: Stream, lines: list[_Piece]) -> None:
    """Add a Markdown or raw cell as one item of words, so that rewrapping it changes nothing."""
    words = [(word, line) for line, text in lines for word in text.split()]
    if words:
        stream.add(ITEM, words[0][1])
        for word, line in words:
            stream.add(f"#{word}", line)
        stream.close()


def _append(stream: Stream, cell: Stream, lines: list[_Piece]) -> None:
    """Add a cell's tokens and symbols, with their lines changed to those of the file."""
    shift = len(stream.tokens)
    for token, start, end in zip(cell.tokens, cell.starts, cell.ends, strict=True):
        stream.add(token, *(lines[min(each, len(lines)) - 1].line for each in (start, end)))
    for symbol in cell.symbols:
        stream.symbols.append(symbol._replace(span=Span(symbol.span.first + shift, symbol.span.last + shift)))
    stream.kinds |= {at + shift: kind for at, kind in cell.kinds.items()}
    stream.statements |= {at + shift for at in cell.statements}
    stream.annotations |= {at + shift: end + shift for at, end in cell.annotations.items()}
