"""Making and checking citations of every kind. Each kind's module is imported when one is met."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Protocol, cast

from stilltrue.base import textfile
from stilltrue.citations import cache
from stilltrue.citations.anchors import Anchor, Citation, CodeAnchor, NewerAnchor, UnpinnedAnchor
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError
from stilltrue.git import Checkout, CommitTree, WorkTree


class _Kind(Protocol):
    def make(self, target: Target, files: Files) -> Anchor: ...
    def check(self, anchor: Anchor, files: Files) -> Citation: ...


_MODULES = {
    "file": "code",
    "lines": "code",
    "symbol": "code",
    "script": "code",
    "make": "code",
    "exists": "exists",
    "dep": "dependency",
    "present": "pattern",
    "absent": "pattern",
}


class Checker:
    """One pass over one tree."""

    def __init__(self, files: Files, hasty: bool = False) -> None:
        self._files = files
        self._hasty = hasty
        self.tree = files.tree

    def make(self, target: Target) -> Anchor:
        if not textfile.is_valid(target.path):
            raise InputError(f"the name {textfile.escaped(target.path)} is not UTF-8; rename it to cite it")
        return _kind(target.kind).make(target, self._files)

    def check(self, anchor: Anchor) -> Citation:
        if isinstance(anchor, CodeAnchor):
            if known := self._known(anchor):
                return known
        elif isinstance(anchor, UnpinnedAnchor):
            return Citation(anchor.cite, anchor.status, "", note=anchor.note)
        elif isinstance(anchor, NewerAnchor):
            return Citation(
                f"{anchor.kind}:", "unavailable", "", note="only a newer stilltrue can check this"
            )
        return _kind(anchor.kind).check(anchor, self._files)

    def lines_of(self, path: str, name: str) -> list[tuple[int, int]]:
        """Where the symbols that a name could mean are."""
        document = self._files.document(path)
        found = (document.lines_of(symbol.name) for symbol in document.symbols(name)) if document else ()
        return list(filter(None, found))

    def screened(self, citation: Citation) -> list[str]:
        """The lines that a citation points at, with secrets masked. A file that git ignores gives none."""
        from stilltrue.citations.documents.stream import Lines

        document = self._files.document(citation.path) if citation.path else None
        is_whole = citation.cite == citation.path
        if (
            not document
            or not document.text
            or citation.status == "missing"
            or self.tree.ignored(citation.path)
        ):
            return []
        if not (citation.start or is_whole):
            return []
        lines = Lines(citation.start or 1, citation.end or len(document.lines))
        return document.screened(lines).removesuffix("\n").split("\n")

    def _known(self, anchor: CodeAnchor) -> Citation | None:
        """The answer if the files that decide it are unchanged, found without loading a parser."""
        blob = self.tree.blob(anchor.path)
        if blob == anchor.blob:
            return anchor.citation("valid")
        entry = self._files.results.get(cache.key(anchor, blob))
        if not entry or not (entry["final"] or self._hasty):
            return None
        unchanged = all(self.tree.blob(path) == seen for path, seen in entry["seen"].items())
        return Citation(*entry["citation"]) if unchanged else None


class Citations:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._results = cache.Cache(os.path.join(checkout.state_folder, "checks.db"))

    @contextmanager
    def checker(self, commit: str = "", *, hasty: bool = False) -> Iterator[Checker]:
        """A checker for the work tree as it is now, or for a commit.

        A hasty one does not search the repository again for code that was not found the last time.
        So it may withhold code that has turned up since, but it never serves what is stale.
        """
        tree = CommitTree(self._checkout, commit) if commit else WorkTree(self._checkout)
        try:
            yield Checker(Files(tree, self._results), hasty)
        finally:
            self._results.save()

    def forget_results(self) -> None:
        """Cached diffs quote the snippets of memories, so they go when one is erased."""
        self._results.clear()

    def close(self) -> None:
        self._results.close()


def _kind(name: str) -> _Kind:
    return cast(_Kind, import_module(f"stilltrue.citations.{_MODULES[name]}"))
