"""Reads one file into the token streams in which citations are compared."""

import re
from collections.abc import Callable
from functools import cached_property

from stilltrue.base import budget, textfile
from stilltrue.citations import languages
from stilltrue.citations.anchors import View
from stilltrue.citations.parsing import text
from stilltrue.citations.parsing.stream import Lines, Stream, Symbol, Unparsable, Views
from stilltrue.git import File

_COST_OF_A_CHARACTER = 0.006

Recall = Callable[["Document", Callable[[], Views]], Views]
"""This is given a file and its parser, and may know the result without calling that."""


class Document:
    def __init__(self, file: File, recall: Recall | None = None) -> None:
        self._recall = recall
        self.path = file.path
        self.blob = file.blob
        self.text = textfile.source(file.data)
        self.format = languages.format_of(file.path, self.text or "")

    @cached_property
    def shown(self) -> str:
        """Return the text that excerpts come from. That of a notebook has none of its outputs."""
        text = self.text or ""
        return str(languages.load(self.format.shown)(text)) if text and self.format.shown else text

    @cached_property
    def lines(self) -> list[str]:
        return self.shown.removesuffix("\n").split("\n") if self.text else []

    @property
    def whole(self) -> Lines:
        return Lines(1, max(len(self.lines), 1))

    def excerpt(self, lines: Lines) -> str:
        return "\n".join(self.lines[lines.start - 1 : lines.end])

    def screened(self, lines: Lines) -> str:
        """Return an excerpt with secrets masked. The whole file is screened, as half a key looks safe."""
        return "\n".join(self._screened_lines[lines.start - 1 : lines.end])

    def has_secret_on(self, lines: Lines) -> bool:
        return self._screened_lines is not self.lines and self.excerpt(lines) != self.screened(lines)

    def view(self, name: View) -> Stream | None:
        """Return the file's tokens in one view, or None if it cannot be read in that way."""
        if name == "bytes":
            stream = Stream()
            stream.add(self.blob, 1)
            return stream
        if name == "comments":
            return self._comments
        return self._plain if name == "text" else self._parsed.streams.get(name)

    @property
    def symbol_view(self) -> View:
        return "keys" if self.format.is_data else "code"

    def symbols(self, name: str) -> list[Symbol]:
        """Return the symbols that a name, as a person would write it, could mean."""
        stream = self.view(self.symbol_view)
        if not stream:
            return []
        spellings = [name, _with_dots(name)]
        if self.format.spellings:
            spellings += languages.load(self.format.spellings)(name)
        for spelling in spellings:
            if found := stream.lookup(spelling):
                return found
        return []

    def lines_of(self, qualified_name: str) -> Lines | None:
        stream = self.view(self.symbol_view)
        symbols = stream.named(qualified_name) if stream else []
        return stream.lines(symbols[0].span) if stream and symbols else None

    @cached_property
    def _screened_lines(self) -> list[str]:
        from stilltrue import screen

        masked = screen.mask(self.shown)
        return self.lines if masked == self.shown else masked.split("\n")

    @cached_property
    def _plain(self) -> Stream | None:
        if self.text is None:
            return None
        budget.spend(len(self.text) * _COST_OF_A_CHARACTER / 4)
        stream = Stream()
        text.add_lines(stream, enumerate(self.text.split("\n"), 1))
        return stream

    @cached_property
    def _comments(self) -> Stream | None:
        views = self._parsed
        return views.streams.get("comments") if views.comments is None else text.comments(views.comments)

    @cached_property
    def _parsed(self) -> Views:
        if self.text is None or not self.format.reader:
            return Views({})
        return self._recall(self, self._parse) if self._recall else self._parse()

    def _parse(self) -> Views:
        assert self.text is not None
        budget.spend(len(self.text) * _COST_OF_A_CHARACTER)
        try:
            views: Views = languages.load(self.format.reader)(self.text)
            return views
        except (Unparsable, RecursionError):
            return Views({})


def _with_dots(name: str) -> str:
    """Spell `A::b`, `A#b()`, `A->b`, `A::$b`, `(*A).b`, `A.prototype.b`, `A["b"]` and `A."b"` as `A.b`."""
    name = re.sub(r"""\[(\d+|"[^"]*"|'[^']*')\]""", r".\1", name.removesuffix("()"))
    name = re.sub(r"::|#|->|\\|\.prototype\.", ".", name)
    return re.sub(r"""[$"'(*)]""", "", name).lstrip(".")
