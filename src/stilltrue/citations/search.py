"""Finds the files of a tree that hold given words, so that a search for code parses only those."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from stilltrue.base import textfile
from stilltrue.citations import languages
from stilltrue.citations.anchors import WORD, hash_name, is_hash
from stilltrue.git import Tree

_MAX_KEPT_CHARACTERS = 48_000_000
_MAX_LINE = 120
_SCANS_BEFORE_INDEXING = 24


class WordSearch:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._scans = 0
        self._texts_by_path: dict[str, str] = {}
        # These three are by family of languages.
        self._kept_texts: dict[str, list[tuple[str, str]]] = {}
        self._indexes: dict[str, dict[str, set[str]]] = {}
        self._hashes_indexed: set[str] = set()

    def holding(self, like: str, queries: Sequence[Sequence[str]]) -> list[set[str]]:
        """Return, for each list of words, the files in the same language as `like` that have them all."""
        if not queries:
            return []
        family = languages.format_of(like).family
        has_hashes = any(is_hash(word) for words in queries for word in words)
        # Scanning the files is quicker than indexing them, until there are many questions.
        self._scans += 1
        if self._scans <= _SCANS_BEFORE_INDEXING and not has_hashes:
            return self._scan(family, queries)
        index = self._index(family, has_hashes)
        return [_look_up(index, words) for words in queries]

    def named(self, name: str, words: Sequence[str] = ()) -> set[str]:
        """Return the files with this name, in any folder. Of several, keep those that have all the words."""
        paths = self._paths_by_name.get(name, set())
        return paths & self.holding(name, [words])[0] if len(paths) > 1 else paths

    def before_word(self, path: str, word: str) -> list[str]:
        """Return what stands before a word on each short line of a file that has it."""
        if path not in self._texts_by_path:
            file = self._tree.read(path)
            self._texts_by_path[path] = (textfile.source(file.data) or "") if file else ""
        text = self._texts_by_path[path]
        starts = (found.start() for found in re.finditer(rf"{re.escape(word)}(?!\w)", text))
        before = (text[max(at - _MAX_LINE, 0) : at].rpartition("\n")[2] for at in starts)
        return [each for each in before if len(each) < _MAX_LINE]

    @cached_property
    def _paths_by_name(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path in self._tree.paths():
            found.setdefault(path.rpartition("/")[2], set()).add(path)
        return found

    @cached_property
    def _paths_by_family(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._tree.paths():
            found.setdefault(languages.format_of(path).family, []).append(path)
        return found

    def _scan(self, family: str, queries: Sequence[Sequence[str]]) -> list[set[str]]:
        found: list[set[str]] = [set() for _ in queries]
        for path, text in self._texts(family):
            for words, paths in zip(queries, found, strict=True):
                if all(word in text for word in words) and all(_has_word(text, word) for word in words):
                    paths.add(path)
        return found

    def _index(self, family: str, with_hashes: bool) -> dict[str, set[str]]:
        """Return the paths that hold each word. Every file holds the empty word."""
        if family not in self._indexes:
            index = self._indexes.setdefault(family, {})
            for path, text in self._texts(family):
                for word in {"", *WORD.findall(text)}:
                    index.setdefault(word, set()).add(path)
            self._kept_texts.pop(family, None)
        index = self._indexes[family]
        if with_hashes and family not in self._hashes_indexed:
            self._hashes_indexed.add(family)
            for word, paths in list(index.items()):
                index.setdefault(hash_name(word), set()).update(paths)
        return index

    def _texts(self, family: str) -> Iterator[tuple[str, str]]:
        """Yield each path with its text, and keep them for the next question unless they are too large."""
        if family in self._kept_texts:
            yield from self._kept_texts[family]
            return
        kept, characters = [], 0
        for file in self._tree.read_all(self._paths_by_family.get(family, [])):
            text = textfile.source(file.data) or ""
            characters += len(text)
            if characters <= _MAX_KEPT_CHARACTERS:
                kept.append((file.path, text))
            yield file.path, text
        if characters <= _MAX_KEPT_CHARACTERS:
            self._kept_texts[family] = kept


def _look_up(index: dict[str, set[str]], words: Sequence[str]) -> set[str]:
    rarest, *others = sorted((index.get(word, set()) for word in words or ("",)), key=len)
    return rarest.intersection(*others) if others else rarest


def _has_word(text: str, word: str) -> bool:
    # The look-behind comes second so that the search can skip ahead to the word itself.
    escaped = re.escape(word)
    return bool(re.search(rf"{escaped}(?<!\w{escaped})(?!\w)", text))
