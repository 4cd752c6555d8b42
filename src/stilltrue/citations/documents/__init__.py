"""Reading a file into the token streams that citations are compared in."""

from functools import cached_property
from importlib import import_module
from typing import Literal

from stilltrue.base import textfile
from stilltrue.citations.documents import formats, text
from stilltrue.citations.documents.stream import Lines, Stream, Symbol, Unparsable
from stilltrue.git import File

View = Literal["code", "keys", "comments", "text", "bytes"]
"""`keys` is a data file with every mapping sorted. `text` and `bytes` need no parser."""


class Document:
    def __init__(self, file: File) -> None:
        self.path = file.path
        self.blob = file.blob
        self.text = textfile.source(file.data)
        self.format = formats.of(file.path, self.text or "")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @property
    def whole(self) -> Lines:
        return Lines(1, max(len(self.lines), 1))

    def excerpt(self, lines: Lines) -> str:
        return "\n".join(self.lines[lines.start - 1 : lines.end])

    def screened(self, lines: Lines) -> str:
        """An excerpt with secrets masked. The whole file is screened, as one line of a key looks harmless."""
        return "\n".join(self._screened_lines[lines.start - 1 : lines.end])

    def view(self, name: View) -> Stream | None:
        if name == "bytes":
            stream = Stream()
            stream.add(self.blob, 1)
            return stream
        return self._plain if name == "text" else self._parsed.get(name)

    @property
    def symbol_view(self) -> View:
        return "keys" if self.format.is_data else "code"

    def symbols(self, name: str) -> list[Symbol]:
        """The symbols that a name, as a person would write it, could mean."""
        stream = self.view(self.symbol_view)
        if not stream:
            return []
        for spelling in (name, formats.dotted(name), *self.format.spellings(name)):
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

        return screen.mask(self.text or "").split("\n")

    @cached_property
    def _plain(self) -> Stream | None:
        return None if self.text is None else text.plain(self.lines)

    @cached_property
    def _parsed(self) -> dict[str, Stream]:
        if self.text is None or not self.format.reader:
            return {}
        module, _, name = self.format.reader.partition(":")
        try:
            views: dict[str, Stream] = getattr(import_module(f"stilltrue.citations.{module}"), name)(
                self.text
            )
        except (Unparsable, RecursionError):
            return {}
        return views
