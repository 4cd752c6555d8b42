"""Gives followers the files of a repository, and the ways in which one manifest leads to another."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

from stilltrue.base import globs
from stilltrue.git.trees import folders_of

T = TypeVar("T")

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, SyntaxError, RecursionError)
"""Readers assume the documented shape, and raise one of these for any other."""
MAX_INCLUDES = 100
_MAX_VALUE_CHARACTERS = 500


class Found(NamedTuple):
    path: str
    """The file in which the value is written."""
    value: str


class Unfollowable(Exception):
    """The real value is out of reach, and the message says why."""


class Malformed(Unfollowable):
    def __init__(self, path: str, problem: str = "is malformed") -> None:
        super().__init__(f"{path} {problem}")
        self.path = path


class Unreadable(Unfollowable):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is not checked out, or cannot be read")
        self.path = path


class Project:
    """Reads each file once, and notes in `asked` every path that an answer rests on, there or not."""

    def __init__(
        self,
        read: Callable[[str], str | None],
        paths: Callable[[], Iterable[str]],
        commits: Callable[[str], list[str]] = lambda _: [],
    ) -> None:
        self._read, self._paths, self._commits = read, paths, commits
        self._texts: dict[str, str | None] = {}
        self._parsed: dict[tuple[str, object], Any] = {}
        self._named: dict[str, list[str]] = {}
        self.asked: set[str] = set()

    def text(self, path: str) -> str | None:
        """Return a file's text, or None if there is no such file in the repository."""
        if path.startswith("/") or ".." in path.split("/"):
            return None
        self.asked.add(path)
        if path not in self._texts:
            self._texts[path] = self._read(path)
        return self._texts[path]

    def submodule_commits(self, folder: str) -> list[str]:
        self.asked.add(f"{folder}/")
        return self._commits(folder)

    def has(self, path: str) -> bool:
        return self.text(path) is not None

    def load(self, path: str, parse: Callable[[str], T], default: T) -> T:
        """Return a file as parsed, or the default if there is no such file."""
        text = self.text(path)
        if text is None:
            return default
        if (path, parse) not in self._parsed:
            try:
                self._parsed[path, parse] = parse(text)
            except MALFORMED:
                raise Malformed(path) from None
        return cast(T, self._parsed[path, parse])

    def search(self, paths: Iterable[str], word: str, parse: Callable[[str], T]) -> Iterator[tuple[str, T]]:
        """Yield the files that have a word in them, as parsed. Those that do not parse are passed over."""
        for path in paths:
            if (text := self.text(path)) and word in text:
                with suppress(*MALFORMED):
                    yield path, parse(text)

    def data(self, path: str, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
        return self.load(path, parse, {})

    def found_by(self, reader: Callable[[str, str], Iterable[str]], path: str, name: str) -> list[Found]:
        """Return what a reader finds in one file, which need not exist."""
        text = self.text(path)
        try:
            return [Found(path, value) for value in reader(text, name)] if text else []
        except MALFORMED:
            raise Malformed(path) from None

    def nearest(self, path: str, name: str) -> str:
        """Return the file of this name that is beside a path or nearest above it, or an empty string."""
        return next(filter(self.has, above(path, name)), "")

    def ending_in(self, ending: str) -> list[str]:
        """Return every path with this ending. Its start counts as a slash."""
        if ending not in self._named:
            self._named[ending] = sorted(path for path in self._paths() if f"/{path}".endswith(ending))
        return self._named[ending]


class Variables:
    """Holds a build's properties. One that is set under several conditions has all of those values."""

    def __init__(self, use: str) -> None:
        """`use` is a pattern for a use of a variable. Its last group that matches is the name."""
        self._use = re.compile(use)
        self._values: dict[str, Found] = {}

    def get(self, name: str) -> Found | None:
        return self._values.get(name.lower())

    def set(self, name: str, path: str, value: str, *, is_alternative: bool = False) -> None:
        value, earlier = value.strip(), self.get(name)
        if is_alternative and earlier and value not in earlier.value.split("|"):
            value = f"{earlier.value}|{value}"
        elif is_alternative and earlier:
            return
        if len(value) <= _MAX_VALUE_CHARACTERS:
            self._values[name.lower()] = Found(path, value)

    def expand(self, path: str, value: str) -> Found:
        """Put in the variables. The bounds stop those that refer to themselves."""

        def substitute(use: re.Match[str]) -> str:
            nonlocal path
            found = self.get(use[use.lastindex or 0])
            path = found.path if found else path
            return found.value if found else use[0]

        for _ in range(8):
            if "$" not in value or len(value) > _MAX_VALUE_CHARACTERS:
                break
            value = self._use.sub(substitute, value)
        return Found(path, value.strip())

    def version(self, path: str, value: str) -> Found:
        found = self.expand(path, value)
        return found._replace(value="".join(found.value.split()))


def beside(path: str, other: str) -> str:
    """Return the path from the root for one that counts from a file's folder."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), other.replace("\\", "/")))


def above(path: str, name: str) -> list[str]:
    """Return where a file of this name could be, from the folder of `path` up to the root."""
    return [posixpath.join(folder, name) for folder in (*folders_of(path), "")]


def relative(path: str, root: str) -> str:
    """Return a file's folder as seen from that of a file above it. It is empty if they are the same."""
    return posixpath.dirname(path).removeprefix(posixpath.dirname(root)).lstrip("/")


def is_member(path: str, root: str, patterns: Iterable[str]) -> bool:
    """Return whether a workspace's patterns take in a manifest. Those that start with `!` leave one out."""
    manifest = posixpath.join(relative(path, root), "\0")
    verdicts = {
        not each.startswith("!")
        for each in patterns
        if globs.matches(posixpath.normpath(each.removeprefix("!") + "/\0"), manifest)
    }
    return verdicts == {True}
