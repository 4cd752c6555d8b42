"""Finds the files of a tree that hold given words, so that a search for code parses only those."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, TypeVar

from stilltrue.base import digests, textfile
from stilltrue.citations import languages
from stilltrue.citations.anchors import WORD, is_hash
from stilltrue.citations.wordindex import WordIndex
from stilltrue.git import Tree

_MAX_KEPT_CHARACTERS = 2_000_000
_MAX_ANSWERS = 10_000
_MAX_LINE = 120
_FOLDER_MODULES = ("__init__", "index", "mod", "lib")

T = TypeVar("T")
Question = list[Any]
"""The name of a method of `WordSearch` and its arguments, of which the first gives the language."""


class WordSearch:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._languages: dict[tuple[str, str], _Language] = {}
        self._texts: dict[str, str] = {}
        self._characters = 0
        self._asked: list[Question] | None = None
        self._answers: dict[object, Any] = {}

    def holding(self, like: str, queries: Sequence[Sequence[str]], most: int | None = None) -> list[set[str]]:
        """Return, for each list of words, the files in the same language as `like` that have them all.

        The search for a list ends as soon as it has found more than `most`.
        """
        return [set(self.first(like, words, most)) for words in queries]

    def first(self, like: str, words: Sequence[str], most: int | None, unless: str = "") -> list[str]:
        """Return what `holding` does for one list, in order, without the paths that `unless` is found in."""
        self._note("first", like, words, most, unless)
        question = self._language(like), tuple(words), most, unless
        return list(self._once(question, lambda: self._first(like, words, most, unless)))

    def _once(self, question: object, answer: Callable[[], T]) -> T:
        """Remember the latest answers, as many citations lead to the same names."""
        if question not in self._answers:
            if len(self._answers) >= _MAX_ANSWERS:
                self._answers.clear()
            self._answers[question] = answer()
        known: T = self._answers[question]
        return known

    def _first(self, like: str, words: Sequence[str], most: int | None, unless: str) -> list[str]:
        parts = [part for word in words for part in ([word] if is_hash(word) else WORD.findall(word))]
        found = self._language(like).index.holding(parts)
        if unless:
            is_unwanted = re.compile(unless).search
            found = (path for path in found if not is_unwanted(path))
        # The index does not know a name such as `valid?` as a whole.
        if others := [word for word in words if word and word not in parts]:
            found = (path for path in found if all(_has_word(self.text(path), word) for word in others))
        return list(islice(found, None if most is None else most + 1))

    def in_modules(self, like: str, word: str, modules: Sequence[str]) -> list[str]:
        """Return, in order, the files in the language of `like` that have a word and one of these modules."""
        self._note("in_modules", like, word, modules)
        language = self._language(like)

        def in_module(module: str) -> list[str]:
            paths = language.by_module[module]
            return self._once((language, module, word), lambda: self._having(language, paths, word))

        known = (module for module in modules if module in language.by_module)
        return sorted({path for module in known for path in in_module(module)})

    def named(self, name: str, words: Sequence[str] = ()) -> set[str]:
        """Return the files with this name, in any folder. Of several, keep those that have all the words."""
        self._note("named", name, words)
        language = self._language(name)
        paths = language.by_name.get(name, set())
        if len(paths) <= 1:
            return paths
        if any(map(is_hash, words)):
            return paths.intersection(language.index.holding(words))
        found = list(filter(language.contents.get, paths))
        for word in words:
            found = self._having(language, found, word)
        return set(found)

    def text(self, path: str) -> str:
        """Return a file's text. The most recently used ones are kept."""
        text = self._texts.pop(path, None)
        if text is None:
            file = self._tree.read(path)
            text = (textfile.source(file.data) or "") if file else ""
            self._characters += len(text)
            while self._texts and self._characters > _MAX_KEPT_CHARACTERS:
                self._characters -= len(self._texts.pop(next(iter(self._texts))))
        self._texts[path] = text
        return text

    def has_after(self, path: str, word: str, fits: Callable[[str], bool]) -> bool:
        """Return whether a short line of a file has a word after something that `fits`."""
        return self._once((path, word, fits), lambda: any(map(fits, self._before_word(path, word))))

    def _before_word(self, path: str, word: str) -> Iterator[str]:
        """Yield what stands before a word on each short line of a file that has it."""
        text, at = self.text(path), -1
        while (at := text.find(word, at + 1)) >= 0:
            before = text[max(at - _MAX_LINE, 0) : at].rpartition("\n")[2]
            if len(before) < _MAX_LINE and not WORD.match(text, at + len(word)):
                yield before

    @contextmanager
    def recording(self) -> Iterator[list[Question]]:
        """Yield a list that gains each question that is asked in the block."""
        outer = self._asked
        asked = self._asked = []
        try:
            yield asked
        finally:
            self._asked = outer

    def digest(self, questions: Iterable[Question]) -> str:
        """Return a digest of the files that some questions find, and of their contents."""
        methods: dict[str, Any] = {"first": self.first, "in_modules": self.in_modules, "named": self.named}
        answers = []
        for method, *arguments in questions:
            paths = sorted(methods[method](*arguments))
            most = arguments[2] if method == "first" else None
            is_too_common = most is not None and len(paths) > most
            contents = self._language(arguments[0]).contents
            answers.append(None if is_too_common else [(path, contents[path]) for path in paths])
        return digests.of_parts(answers)

    def states(self, questions: Iterable[Question]) -> dict[str, str]:
        """Return the globs of all the files that could answer some questions, each with its state."""
        return {glob: self._tree.state(glob) for glob in {languages.glob_like(each[1]) for each in questions}}

    def _note(self, *question: object) -> None:
        if self._asked is not None and list(question) not in self._asked:
            self._asked.append(list(question))

    def _having(self, language: "_Language", paths: list[str], word: str) -> list[str]:
        """Return those of some files that have a word."""
        for part in WORD.findall(word):
            paths = language.index.having(paths, part)
        return paths if WORD.fullmatch(word) else [each for each in paths if _has_word(self.text(each), word)]

    def _language(self, like: str) -> "_Language":
        key = languages.format_of(like).family, languages.glob_like(like)
        if key not in self._languages:
            self._languages[key] = _Language(self._tree, *key)
        return self._languages[key]


class _Language:
    """Holds the files of one family of languages."""

    def __init__(self, tree: Tree, family: str, glob: str) -> None:
        self._tree, self._family = tree, family
        files = tree.contents(glob).items()
        self.contents = {path: blob for path, blob in files if languages.format_of(path).family == family}

    @cached_property
    def index(self) -> WordIndex:
        return WordIndex(self._tree, self._family, self.contents)

    @cached_property
    def by_name(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path in self.contents:
            found.setdefault(path.rpartition("/")[2], set()).add(path)
        return found

    @cached_property
    def by_module(self) -> dict[str, list[str]]:
        """Return the paths by the name with which they are imported."""
        found: dict[str, list[str]] = {}
        for path in self.contents:
            found.setdefault(_folder_of(path) if self._family == "go" else module_of(path), []).append(path)
        return found


@lru_cache(maxsize=20_000)
def module_of(path: str) -> str:
    """Return the name by which a file is imported, in a language where a file is a module."""
    stem = path.rpartition("/")[2].partition(".")[0]
    return _folder_of(path) if stem in _FOLDER_MODULES else stem


def _folder_of(path: str) -> str:
    return path.rpartition("/")[0].rpartition("/")[2]


def _has_word(text: str, word: str) -> bool:
    # The look-behind comes second so that the search can skip ahead to the word itself.
    escaped = re.escape(word)
    return bool(re.search(rf"{escaped}(?<!\w{escaped})(?!\w)", text))
