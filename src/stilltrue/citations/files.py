"""What one pass of checks knows about a tree: its parsed files, and which of them hold which words."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from stilltrue.base import textfile
from stilltrue.citations import cache, hashed
from stilltrue.errors import InputError
from stilltrue.git import MAX_FILE_BYTES, Tree

if TYPE_CHECKING:
    from stilltrue.citations.documents import Document

WORD = re.compile(r"\w+")
_MAX_DOCUMENT_CHARACTERS = 8_000_000
_MAX_SCANNED_CHARACTERS = 48_000_000
_SCANS_BEFORE_INDEXING = 24
_FORMS = "cite PATH, PATH:START-END or PATH::SYMBOL"


class Files:
    def __init__(self, tree: Tree, results: cache.Cache) -> None:
        self.tree = tree
        self.results = results
        self._documents: dict[str, Document] = {}
        self._characters = 0
        self._families: dict[str, list[str]] = {}
        self._names: dict[str, set[str]] = {}
        self._scans = 0
        self._scanned: dict[str, list[tuple[str, str]]] = {}
        self._indexes: dict[str, dict[str, set[str]]] = {}
        self._hashed: set[str] = set()

    def document(self, path: str) -> "Document | None":
        from stilltrue.citations.documents import Document

        document = self._documents.pop(path, None)
        if not document:
            file = self.tree.read(path)
            if not file:
                return None
            document = Document(file)
            self._characters += len(document.text or "")
            while self._documents and self._characters > _MAX_DOCUMENT_CHARACTERS:
                self._characters -= len(self._documents.pop(next(iter(self._documents))).text or "")
        self._documents[path] = document
        return document

    def require(self, path: str) -> "Document":
        """The file that a new citation names, or an error that says why it cannot be cited."""
        if document := self.document(path):
            return document
        if not self.tree.exists(path):
            if self.tree.unavailable(path):
                raise InputError(f"{path} is not checked out here; check it out to cite it")
            meant = sorted(self.named(path.rpartition("/")[2], ()))
            advice = f"did you mean {' or '.join(meant)}?" if 0 < len(meant) < 4 else _FORMS
            raise InputError(f"{path} does not exist; {advice}")
        cause = (
            f"unreadable or over {MAX_FILE_BYTES // 2**20} MiB"
            if self.tree.unavailable(path)
            else "not a file"
        )
        raise InputError(f"{path or '.'} is {cause}; cite that it is there with exists:{path}")

    def once(self, path: str, question: object, answer: Callable[["Document"], Any]) -> Any:
        """Answer a question about a file, unless it has been answered for the same content."""
        known = self.results.get(cache.key(question, path, self.tree.blob(path)))
        if known is None and (document := self.document(path)):
            known = [answer(document)]
            self.results.put(cache.key(question, path, document.blob), known)
        return known[0] if known else None

    def holding(self, like: str, probes: Sequence[Sequence[str]]) -> list[set[str]]:
        """For each list of words, the files in the same language as `like` that have them all."""
        from stilltrue.citations.documents import formats

        if not probes:
            return []
        if not self._families:
            for path in self.tree.paths():
                self._families.setdefault(formats.of(path).family, []).append(path)
        family = formats.of(like).family
        # Searching the files is quicker than indexing them, until there are many questions.
        self._scans += 1
        has_hashes = any(hashed.is_hash(word) for words in probes for word in words)
        if self._scans <= _SCANS_BEFORE_INDEXING and not has_hashes:
            return self._scan(family, probes)
        if family not in self._indexes:
            index = self._indexes[family] = {}
            for path, text in self._texts(family):
                for word in {"", *WORD.findall(text)}:
                    index.setdefault(word, set()).add(path)
            self._scanned.pop(family, None)
        if has_hashes and family not in self._hashed:
            self._hashed.add(family)
            index = self._indexes[family]
            for word, paths in list(index.items()):
                index.setdefault(hashed.name(word), set()).update(paths)
        return [self._intersect(self._indexes[family], words) for words in probes]

    def named(self, name: str, words: Sequence[str]) -> set[str]:
        """The files with this name, in any folder, that have all the words."""
        if not self._names:
            for path in self.tree.paths():
                self._names.setdefault(path.rpartition("/")[2], set()).add(path)
        paths = self._names.get(name, set())
        return paths & self.holding(name, [words])[0] if len(paths) > 1 else paths

    def _scan(self, family: str, probes: Sequence[Sequence[str]]) -> list[set[str]]:
        found: list[set[str]] = [set() for _ in probes]
        for path, text in self._texts(family):
            for words, holders in zip(probes, found, strict=True):
                if all(word in text for word in words) and all(_has_word(text, word) for word in words):
                    holders.add(path)
        return found

    def _texts(self, family: str) -> Iterator[tuple[str, str]]:
        """Each file with its text. Unless there is too much of it, that is kept for the next question."""
        if family in self._scanned:
            yield from self._scanned[family]
            return
        kept, characters = [], 0
        for file in self.tree.read_all(self._families.get(family, [])):
            entry = file.path, textfile.source(file.data) or ""
            characters += len(entry[1])
            if characters <= _MAX_SCANNED_CHARACTERS:
                kept.append(entry)
            yield entry
        if characters <= _MAX_SCANNED_CHARACTERS:
            self._scanned[family] = kept

    @staticmethod
    def _intersect(index: dict[str, set[str]], words: Sequence[str]) -> set[str]:
        rarest, *others = sorted((index.get(word, set()) for word in words or ("",)), key=len)
        return rarest.intersection(*others) if others else rarest


def _has_word(text: str, word: str) -> bool:
    # The look-behind comes second so that the search can skip ahead to the word itself.
    escaped = re.escape(word)
    return bool(re.search(rf"{escaped}(?<!\w{escaped})(?!\w)", text))
