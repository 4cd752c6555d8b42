"""Reads one file into the token streams in which citations are compared."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from stilltrue.base import budget, textfile
from stilltrue.citations import cache, languages
from stilltrue.citations.anchors import View
from stilltrue.citations.parsing import capped, text
from stilltrue.citations.parsing.stream import Lines, Stream, Symbol, TooCostly, Unparsable, Views
from stilltrue.git import File

_COST_OF_A_CHARACTER = 0.006

Recall = Callable[["Document", Callable[[], Views]], Views]
"""This is given a file and its parser, and may know the result without calling that."""
_MAX_REMEMBERED = 20_000
_without_secrets: set[tuple[str, str]] = set()
"""The contents that were screened and had nothing to mask. A long pass opens many files more than once."""


class Document:
    def __init__(
        self, file: File, recall: Recall | None = None, results: cache.ResultCache | None = None
    ) -> None:
        self._recall = recall
        self.path = file.path
        self.blob = file.blob
        self.text = textfile.source(file.data)
        self.format = languages.format_of(file.path, self.text or "")
        self._results = results
        """Where it is noted that the file passes the cap on parsing, so that it is not tried again soon."""

    @cached_property
    def shown(self) -> str:
        """Return the text that excerpts come from. That of a notebook has none of its outputs."""
        if not self.text or not self.format.shown:
            return self.text or ""
        try:
            return str(self._run(self.format.shown))
        except Unparsable:
            return ""

    @property
    def refusal(self) -> str:
        """Return the limit on memory or time that keeps the file from being parsed, if one does."""
        return self._parsed.refusal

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

        key = self.blob, self.format.shown
        if key not in _without_secrets:
            masked = screen.mask(self.shown)
            if masked != self.shown:
                return masked.split("\n")
            if len(_without_secrets) >= _MAX_REMEMBERED:
                _without_secrets.clear()
            _without_secrets.add(key)
        return self.lines

    @cached_property
    def _plain(self) -> Stream | None:
        if self.text is None:
            return None
        budget.spend(len(self.text) * _COST_OF_A_CHARACTER / 4)
        if text.is_too_wordy(self.text):
            return None
        stream = Stream()
        text.add_lines(stream, enumerate(self.text.split("\n"), 1))
        return stream

    @cached_property
    def _comments(self) -> Stream | None:
        views = self._parsed
        if views.comments is None:
            return views.streams.get("comments")
        is_too_wordy = text.is_too_wordy("\n".join(comment for _, comment in views.comments))
        return None if is_too_wordy else text.comments(views.comments)

    @cached_property
    def _parsed(self) -> Views:
        if self.text is None or not self.format.reader:
            return Views({})
        return self._recall(self, self._parse) if self._recall else self._parse()

    def _parse(self) -> Views:
        assert self.text is not None
        budget.spend(len(self.text) * _COST_OF_A_CHARACTER)
        try:
            views: Views = self._run(self.format.reader)
            return views
        except TooCostly as error:
            return Views({}, refusal=str(error))
        except (Unparsable, RecursionError):
            return Views({})

    def _run(self, function: str) -> Any:
        """Apply one of its language's functions to the text, unless that has lately passed the cap."""
        key = cache.key("refusal", function, self.blob, capped.MAX_MEGABYTES, capped.MAX_SECONDS)
        if self._results and (known := self._results.get(key)) and not cache.has_lapsed(known):
            raise TooCostly(known["cause"])
        try:
            return capped.run(function, self.text or "")
        except TooCostly as error:
            if self._results:
                self._results.put(key, cache.lapsing({"cause": str(error)}, cache.REFUSAL_SECONDS))
                self._results.save()  # The pass may yet be cut short.
            raise


def _with_dots(name: str) -> str:
    """Spell `A::b`, `A#b()`, `A->b`, `A::$b`, `(*A).b`, `A.prototype.b`, `A["b"]` and `A."b"` as `A.b`."""
    name = re.sub(r"""\[(\d+|"[^"]*"|'[^']*')\]""", r".\1", name.removesuffix("()"))
    name = re.sub(r"::|#|->|\\|\.prototype\.", ".", name)
    return re.sub(r"""[$"'(*)]""", "", name).lstrip(".")
