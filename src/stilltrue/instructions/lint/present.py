"""Tells what the work tree holds now, and what it once held."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from stilltrue.git import Checkout, Tree
from stilltrue.instructions.files import chain, decoded, parent, within
from stilltrue.instructions.sources import Source

PROSE = (".md", ".mdc", ".mdx", ".markdown", ".rst", ".txt", ".cursorrules", ".windsurfrules", ".clinerules")
"""Changelogs and old plans go on naming what the code has lost, so they are no evidence."""

_WORD_BYTES = bytes(c if re.match(rb"\w", bytes([c])) else 32 for c in range(256))


class Listing:
    """Holds the files and folders of a tree, and finds them by any tail of a path, as people shorten them."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self.folders = {folder for each in set(map(parent, self.files)) for folder in chain(each)}
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(self.files | self.folders):
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def __contains__(self, path: object) -> bool:
        return path in self.files or path in self.folders

    def ending_in(self, tail: str) -> list[str]:
        named = self._by_name.get(tail.rpartition("/")[2], ())
        return [path for path in named if path == tail or path.endswith(f"/{tail}")]


class Present(Listing):
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._covered: dict[str, set[str]] = {}
        super().__init__(p.rstrip("/") for p in tree.paths() if self._is_on_disk(p) or tree.unavailable(p))

    def _is_on_disk(self, path: str) -> bool:
        return os.path.lexists(os.path.join(self._tree.checkout.root, path))

    def may_hold(self, path: str) -> bool:
        """Return whether a path is there, or lies where git's list does not reach, as in a submodule."""
        return (
            path in self
            or self._tree.exists(path)
            or self._tree.unavailable(path)
            or any(folder in self.files for folder in chain(parent(path)) if self._tree.unavailable(folder))
        )

    def is_sparse(self) -> bool:
        return not all(map(self._is_on_disk, self.files))

    def covered(self, source: Source) -> set[str]:
        if source.path not in self._covered:
            inside = (path for path in self.files if within(path, source.place.folder))
            self._covered[source.path] = set(filter(source.matching, inside) if source.globs else inside)
        return self._covered[source.path]

    def endings(self, stem: str) -> set[str]:
        """Return what follows this stem in the names of files, such as `.ts` and `.test.ts`."""
        return self._endings.get(stem, set())

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return those that git ignores, whether as files or as folders: they are built, or local."""
        # Git refuses the whole list if one path lies beyond a symlink.
        asked = [path for path in paths if path and self.files.isdisjoint(chain(parent(path)))]
        stdin = os.fsencode("".join(f"./{path}\0./{path}/\0" for path in asked))
        command = ("check-ignore", "--no-index", "-z", "--stdin")
        answer = self._tree.checkout.run(*command, stdin=stdin, ok=(0, 1, 128))
        return {path[2:].rstrip("/") for path in os.fsdecode(answer).split("\0") if path}

    def in_code(self, wanted: Collection[str], *, whole_words: bool = False) -> set[str]:
        """Return those of the texts that the code holds."""
        left = {text.encode() if whole_words else os.fsencode(text): text for text in wanted}
        if not left:
            return set()
        for data in self._code():
            searched = set(data.translate(_WORD_BYTES).split()) if whole_words else data
            left = {encoded: text for encoded, text in left.items() if encoded not in searched}
            if not left:
                break
        return set(wanted).difference(left.values())

    @cached_property
    def _endings(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name in {path.rpartition("/")[2] for path in self.files}:
            for dot in re.finditer(r"\.", name):
                found.setdefault(name[: dot.start()], set()).add(name[dot.start() :])
        return found

    def _code(self) -> Iterator[bytes]:
        paths = (path for path in self.files if not path.endswith(PROSE) or "CMakeLists" in path)
        for file in self._tree.read_all(paths):
            if file.data[:2] in (b"\xff\xfe", b"\xfe\xff"):
                yield decoded(file.data).encode(errors="replace")
            elif b"\0" not in file.data[:8000]:
                yield file.data


_MAX_PATHS = 300
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


class History:
    """Asks git about the past. In a shallow clone, the oldest commit stands for all that came before it."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._blames: dict[str, dict[int, str]] = {}
        self._listings: dict[str, Listing] = {}

    def written_at(self, path: str, line: int) -> str:
        """Return the commit that last changed a line, HEAD for a newer line, or "" before any commit."""
        if not self._head or self._is_partial:
            return self._head
        if path not in self._blames:
            options = ("--incremental", "-w", "--no-textconv", "--ignore-revs-file=")
            output = self._checkout.run("blame", *options, "--", path, ok=(0, 128))
            self._blames[path] = {
                number: commit.decode()
                for commit, first, count in _BLAMED.findall(output)
                if commit.strip(b"0")
                for number in range(int(first), int(first) + int(count))
            }
        return self._blames[path].get(line, self._head)

    def listing(self, commit: str) -> Listing:
        if commit not in self._listings:
            names = self._checkout.names("ls-tree", "-r", "-z", "--name-only", commit) if commit else ()
            self._listings[commit] = Listing(names)
        return self._listings[commit]

    def deleted(self, paths: Collection[str]) -> set[str]:
        """Return those of the paths that some commit deleted, or moved away."""
        if not paths or not self._head or self._is_partial:
            return set()
        options = ("--diff-filter=D", "--no-renames", "--name-only", "-z", "--format=", "--no-show-signature")
        # Every path costs time at every commit, and the command line has its limits.
        named = (f":(literal){path}" for path in sorted(paths)[:_MAX_PATHS])
        output = self._checkout.run("log", *options, "HEAD", "--", *named, ok=(0, 128))
        return set(os.fsdecode(output).split("\0")).intersection(paths)

    def lines_with(self, commit: str, words: Collection[str]) -> list[tuple[str, str]]:
        """Return the path and text of each line of code that held one of the words."""
        if not commit or not words:
            return []
        patterns = "".join(f"{word}\n" for word in words).encode()
        skipped = (f":!*{ending}" for ending in PROSE)
        options = ("-I", "-z", "-w", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        output = self._checkout.run("grep", *options, commit, "--", *skipped, stdin=patterns, ok=(0, 1, 128))
        rows = (row.partition("\0") for row in output.decode(errors="replace").split("\n") if row)
        return [(name.partition(":")[2], text) for name, _, text in rows]

    @cached_property
    def _head(self) -> str:
        return self._checkout.commit()

    @cached_property
    def _is_partial(self) -> bool:
        """Reading old commits of a partial clone would fetch them."""
        return any(key.endswith((".promisor", ".partialclone")) for key in self._checkout.config())
