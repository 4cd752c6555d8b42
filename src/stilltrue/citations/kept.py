"""Keeps the files that a pass has used most recently, within a bound on the memory that they take."""

import gc
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet, WeakValueDictionary

from stilltrue.citations.cache import ResultCache
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Stream, Views
from stilltrue.git import File

if TYPE_CHECKING:
    from stilltrue.citations.shelf import Shelf

MAX_BYTES = 72 * 2**20
"""The largest file is allowed on top of this, or it would be put away between each two of its citations."""
# These are measured on real code, with the indexes and statements that checks build.
_BYTES_PER_CHARACTER, _BYTES_PER_TOKEN = 10, 150
_BYTES_BETWEEN_COLLECTIONS = 400 * 2**20
"""A few circles outlive `release`, so the collector runs each time that so much has been put away."""

Key = tuple[str, str]
"""A path, and for an earlier version of its file, the id of that content."""


class Parses:
    """Stands between files and their readers. It holds no file, so that files can refer to it."""

    def __init__(self) -> None:
        self.shelf: Shelf | None = None
        """A short pass never needs one."""
        self.is_shared = False
        """Whether other processes read the shelf, so that each parse goes there at once."""
        self.characters = 0
        """How much text has been parsed."""
        self.unweighed: list[tuple[Key, Views]] = []
        """The files that were parsed since the last weighing."""
        self.refused: set[str] = set()
        """The paths of the files that passed the cap on parsing."""
        self._by_content: WeakValueDictionary[tuple[object, str], Views] = WeakValueDictionary()

    def views(self, key: Key, document: Document, parse: Callable[[], Views]) -> Views:
        content = document.format, document.blob
        if copy := self._by_content.get(content):
            # The tokens are shared. What is derived from them is not, as it is freed with its file.
            found: Views | None = Views.unpack(copy.pack())
        else:
            found = self.shelf.get(document) if self.shelf else None
        if found is None:
            found = parse()
            self.characters += len(document.text or "")
            if self.is_shared:
                self.open_shelf().put(document, found)
        if found.refusal:
            self.refused.add(document.path)
        self._by_content[content] = found
        self.unweighed.append((key, found))
        return found

    def open_shelf(self) -> "Shelf":
        from stilltrue.citations.shelf import Shelf

        self.shelf = self.shelf or Shelf()
        return self.shelf


class KeptDocuments:
    def __init__(self, results: ResultCache) -> None:
        self._results = results
        self.max_bytes = MAX_BYTES
        self.parses = Parses()
        self._documents: dict[Key, Document] = {}
        """The one that was used last comes last."""
        self._in_use: WeakValueDictionary[Key, Document] = WeakValueDictionary()
        """Those that were put away while a check holds them. It must never meet two copies of one file."""
        self._views: dict[Key, Views] = {}
        self._weights: dict[Key, int] = {}
        self._total = self._largest = self._unreleased_bytes = self._uncollected_bytes = 0
        self._unreleased: WeakSet[Stream] = WeakSet()
        """Those that were put away and live on, as their statements refer to them. The others go at once."""

    def get(self, path: str, earlier: str = "") -> Document | None:
        """Return a file as it is in the tree, or by the id of its `earlier` content, if it is still here."""
        key = path, earlier
        if document := self._documents.pop(key, None):
            self._documents[key] = document
            self._make_room()
            return document
        return self._in_use.get(key)

    def add(self, file: File, earlier: str = "") -> Document:
        key = file.path, earlier
        document = self._documents[key] = Document(file, partial(self.parses.views, key), self._results)
        self._weigh(key, len(document.text or "") * _BYTES_PER_CHARACTER)
        self._make_room()
        return document

    def release(self) -> None:
        """Free the files that were put away. Call this between checks, when no statement is in use.

        Statements refer to each other in circles. Left to the collector, they would stay for long, and
        running it often would take a sixth of an import's time.
        """
        if self._unreleased:
            from stilltrue.citations.evidence import statements

            for stream in self._unreleased:
                statements.take_apart(stream)
            self._unreleased.clear()
        self._unreleased_bytes = 0
        if self._uncollected_bytes > _BYTES_BETWEEN_COLLECTIONS:
            self._uncollected_bytes = 0
            gc.collect()

    def share(self, shelf: "Shelf | None" = None) -> "Shelf":
        """Put every parse on a shelf from now on, for other processes. Return that shelf."""
        self.parses.shelf, self.parses.is_shared = shelf or self.parses.open_shelf(), True
        self._weigh_parses()
        for key, views in self._views.items():
            self.parses.shelf.put(self._documents[key], views)
        return self.parses.shelf

    def _weigh(self, key: Key, more: int) -> None:
        self._weights[key] = self._weights.get(key, 0) + more
        self._total += more
        self._largest = max(self._largest, self._weights[key])

    def _weigh_parses(self) -> None:
        while self.parses.unweighed:
            key, views = self.parses.unweighed.pop()
            if key in self._documents:
                self._views[key] = views
                self._weigh(key, sum(len(each.tokens) for each in views.streams.values()) * _BYTES_PER_TOKEN)

    def _make_room(self) -> None:
        self._weigh_parses()
        while self._total > self.max_bytes + self._largest:
            count, weight = len(self._unreleased), self._put_away(next(iter(self._documents)))
            if len(self._unreleased) > count:
                self._unreleased_bytes += weight
        if self._unreleased_bytes > self.max_bytes + self._largest:
            # One check has gone through many files, and may still be using some.
            self._unreleased_bytes = 0
            gc.collect()

    def _put_away(self, key: Key) -> int:
        """Return the weight of the file."""
        document, weight = self._documents.pop(key), self._weights.pop(key)
        self._total -= weight
        self._uncollected_bytes += weight
        if weight == self._largest:
            self._largest = max(self._weights.values(), default=0)
        self._in_use[key] = document
        if (views := self._views.pop(key, None)) is not None:
            self.parses.open_shelf().put(document, views)
            self._unreleased.update(views.streams.values())
        return weight
