"""Proposes citations for a note from the paths and symbols that it names, and finds the paths that are gone.

Markdown imports and hosts' notes share it. Each question is answered once, so a large file stays quick.
"""

import os
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property

from stilltrue.citations import Checker, Target
from stilltrue.errors import InputError
from stilltrue.git import Checkout, partial
from stilltrue.git.trees import folders_of
from stilltrue.instructions.mentions import Mention, Passage, has_ending, mentions, sightings

_MAX_CITATIONS = 5
_MAX_FILES_PARSED = 20
_SEARCHES_BEFORE_INDEXING = 30
_MAY_NAME_CODE = re.compile(r"[`/]|\w\.\w|\(\)")
_TITLE = re.compile(r"\A`?[\w.-]+\.md`?(?: [-\u2013\u2014] [^:]*)?: ")
_IS_TYPE_NAME = re.compile(r"[A-Z]\w*")
_DECLARES = rb"\b(?:class|struct|enum|trait|interface|type|record|object|const|function|func) +"
_PROSE_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".rst", ".txt")


class Proposer:
    """A path in a note counts from `folder`, which holds the note's own file, or else from the root."""

    def __init__(self, checkout: Checkout, checker: Checker) -> None:
        self._checkout = checkout
        self._checker = checker
        self._searches = 0
        self._place = cache(self._find_place)
        self._is_gone = cache(self._find_if_gone)
        self._only_home = cache(self._find_only_home)
        self._can_cite = cache(self._try_citing)

    def gone(self, text: str, folder: str = "") -> str:
        """Return why a note should be skipped if it names a path that is gone, or else an empty string."""
        for each in _named(text):
            if each.path and not self._place(each.path, folder) and self._is_gone(each.path, folder):
                return f"it names {each.path}, which is gone"
        return ""

    def citations(self, text: str, folder: str = "") -> tuple[str, ...]:
        """Return citations that count from the root. A name that could mean several things is not cited."""
        named = _named(text)
        places = {each.path: self._place(each.path, folder) for each in named if each.path}
        paths = list(dict.fromkeys(filter(None, places.values())))
        symbols = {
            (path, each.symbol)
            for each in named
            if each.symbol and (path := self._home(each.symbol, [places.get(each.path, "")], paths))
        }
        cites = [f"{path}::{symbol}" for path, symbol in sorted(symbols)]
        for path in paths:
            if path not in dict(symbols):
                cites.append(path if path in self._files else f"exists:{path}")
        return tuple(filter(self._can_cite, cites))[:_MAX_CITATIONS]

    def _find_place(self, name: str, folder: str) -> str:
        """Accept only a path that git would track, since a teammate has no copy of the rest."""
        for path in _readings(name, folder):
            with suppress(InputError):
                real = self._checkout.relative(path, self._checkout.root)
                if real in self._files or real in self._folders:
                    return real
        endings = self._ending_in(name)
        return endings[0] if len(endings) == 1 else ""

    def _ending_in(self, name: str) -> list[str]:
        alike = self._files_by_name.get(posixpath.basename(name), ())
        return [file for file in alike if f"/{file}".endswith(f"/{name}")]

    def _find_if_gone(self, name: str, folder: str) -> bool:
        paths = _readings(name, folder)
        is_file = has_ending(name)
        if not paths or not (is_file or "/" in name) or self._ending_in(name):
            return False
        if any(os.path.lexists(os.path.join(self._checkout.root, path)) for path in paths):
            return False
        if not is_file and any(f"/{each}".endswith(f"/{name.rstrip('/')}") for each in self._folders):
            return False
        alike = self._deleted_by_name.get(posixpath.basename(name.rstrip("/")), ())
        found = [each for each in alike if each in paths or (is_file and each.endswith(f"/{name}"))]
        if not found and is_file and self._is_shallow:
            # History cannot tell here, so a file that its folder lacks counts as deleted.
            found = [path for path in paths if posixpath.dirname(path) in self._folders]
        # A file that was taken out of git and ignored, such as `.env`, is still in use.
        return any(not self._is_ignored(path) for path in found[:1])

    def _is_ignored(self, path: str) -> bool:
        asked = os.fsencode(f"{path}\0{path}/\0")
        return bool(self._checkout.run("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1, 128)))

    def _home(self, symbol: str, *nearest: Sequence[str]) -> str:
        """Return the one file that defines a symbol, looking first among those that the note names."""
        for paths in nearest:
            if defining := self._defining(symbol, paths):
                return defining[0] if len(defining) == 1 else ""
        return self._only_home(symbol)

    def _find_only_home(self, symbol: str) -> str:
        word = re.split(r"\W+", symbol)[-1]
        paths = self._holders(word)
        if len(paths) > _MAX_FILES_PARSED:
            return ""
        # Parsing is slow, so where some files declare a type of this name, those that use it are passed over.
        declaration = re.compile(_DECLARES + rf"{re.escape(word)}\b".encode())
        likely = [file.path for file in self._checker.tree.read_all(paths) if declaration.search(file.data)]
        defining = self._defining(symbol, likely if _IS_TYPE_NAME.fullmatch(symbol) and likely else paths)
        return defining[0] if len(defining) == 1 else ""

    def _defining(self, symbol: str, paths: Sequence[str]) -> list[str]:
        return [path for path in paths if self._is_code(path) and self._can_cite(f"{path}::{symbol}")]

    def _is_code(self, path: str) -> bool:
        return path in self._files and not path.endswith(_PROSE_ENDINGS)

    def _holders(self, word: str) -> list[str]:
        """Return the files of code that hold a word. Git is quicker for a few, and an index for many."""
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEXING:
            return self._index.get(word.encode(), [])
        found = self._checkout.run("grep", "-zlwFI", "--untracked", "-e", word, ok=(0, 1))
        return list(filter(self._is_code, os.fsdecode(found).split("\0")))

    def _try_citing(self, cite: str) -> bool:
        try:
            self._checker.make(Target.parse(cite, self._checkout, self._checkout.root))
        except InputError:
            return False
        return True

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for file in self._checker.tree.read_all(sorted(filter(self._is_code, self._files))):
            if b"\0" not in file.data[:8000]:
                for word in set(re.findall(rb"\w+", file.data)):
                    index.setdefault(word, []).append(file.path)
        return index

    @cached_property
    def _files(self) -> set[str]:
        listed = self._checkout.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return {path for path in listed if os.path.lexists(os.path.join(self._checkout.root, path))}

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self._files for folder in folders_of(path)}

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        return _by_name(self._files)

    @cached_property
    def _deleted_by_name(self) -> dict[str, list[str]]:
        """Return the files that this branch or the work tree has deleted, and the folders that held them."""
        if not self._checkout.commit():
            return {}
        only_deleted = ("-z", "--name-only", "--no-renames", "--diff-filter=D", "HEAD", "--")
        log = ("log", "--format=", "--no-show-signature", *only_deleted)
        files = partial.for_walk(self._checkout, "HEAD").names(*log, ok=(0, 128))
        files += self._checkout.names("diff", *only_deleted)
        return _by_name({*files, *(folder for path in files for folder in folders_of(path))})

    @cached_property
    def _is_shallow(self) -> bool:
        return self._checkout.is_shallow()


def _named(text: str) -> list[Mention]:
    # Many a file is headed with its own name, which says nothing about the notes in it.
    text = _TITLE.sub("", text)
    if not _MAY_NAME_CODE.search(text):
        return []
    # Most notes are one line, which needs no Markdown parser.
    if "\n" in text:
        found = mentions(text)
    else:
        seen = (each.mention for each in sightings([Passage(1, text, "prose", (), "")]))
        found = [each._replace(path=each.path.removeprefix("./")) for each in seen]
    # One plain word is too vague for lint to call missing, but can be cited where it is defined.
    return [*found, *(Mention(0, "", word) for word in re.findall(r"`([A-Za-z]{3,})`", text))]


def _readings(name: str, folder: str) -> list[str]:
    """Return the paths inside the repository that a name could mean, the nearest first."""
    paths = (posixpath.normpath(posixpath.join(start, name)) for start in (folder, ""))
    return [path for path in dict.fromkeys(paths) if path.split("/")[0] not in ("", ".", "..")]


def _by_name(paths: set[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(paths):
        found.setdefault(posixpath.basename(path), []).append(path)
    return found
