"""Tells what the work tree holds now."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from stilltrue.git import Tree
from stilltrue.instructions.files import chain, decoded, parent, within
from stilltrue.instructions.lint.corpus import Corpus, is_code
from stilltrue.instructions.sources import Source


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

    def named_in(self, text: str) -> list[str]:
        """Return the files whose whole paths stand in a text, whatever spaces or brackets they have."""
        found = sorted(path for path in self.files if path in text)
        return [path for path in found if re.search(rf"(?<![\w-])(?<!\w/){re.escape(path)}(?![\w/-])", text)]


class Present(Listing):
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.vocabulary: set[bytes] = set()
        """The words that will be searched for. They must be given before the first search."""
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

    @cached_property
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

    def spelt_like(self, name: str) -> list[str]:
        """Return the files whose names differ from this only in case or separators, or as yml and yaml do."""
        return self._by_spelling.get(_plain(name), [])

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return those that git ignores, whether as files or as folders: they are built, or local."""
        # Git refuses the whole list if one path lies beyond a symlink.
        asked = [path for path in paths if path and self.files.isdisjoint(chain(parent(path)))]
        stdin = os.fsencode("".join(f"./{path}\0./{path}/\0" for path in asked))
        command = ("check-ignore", "--no-index", "-z", "--stdin")
        answer = self._tree.checkout.run(*command, stdin=stdin, ok=(0, 1, 128))
        return {path[2:].rstrip("/") for path in os.fsdecode(answer).split("\0") if path}

    def text(self, path: str) -> str:
        """Return any file's text, also if it is not code."""
        file = self._tree.read(path)
        return decoded(file.data) if file else ""

    def data(self, path: str) -> bytes:
        return self._data.get(path, b"")

    @cached_property
    def code(self) -> Corpus:
        return Corpus(self._data, self.vocabulary)

    @cached_property
    def names(self) -> set[str]:
        """The name of every file and folder, without its endings and in lower case."""
        return {name.lstrip(".").partition(".")[0].lower() for name in self._by_name}

    @cached_property
    def project_names(self) -> set[str]:
        """What the manifests at the root call the project, in lower case."""
        texts = map(self.text, ("package.json", "pyproject.toml", "Cargo.toml", "go.mod"))
        pattern = re.compile(r"""(?m)^(?:\s*"?name"? ?[:=] ?["']|module )(?:\S*/)?(\w+)(?:["']|\s*$)""")
        return {found[1].lower() for text in texts if (found := pattern.search(text))}

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, paths in self._by_name.items():
            found.setdefault(_plain(name), []).extend(paths)
        return found

    @cached_property
    def _endings(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name in {path.rpartition("/")[2] for path in self.files}:
            for dot in re.finditer(r"\.", name):
                found.setdefault(name[: dot.start()], set()).add(name[dot.start() :])
        return found

    @cached_property
    def _data(self) -> dict[str, bytes]:
        found = {}
        for file in self._tree.read_all(filter(is_code, self.files)):
            if file.data[:2] in (b"\xff\xfe", b"\xfe\xff"):
                found[file.path] = decoded(file.data).encode(errors="replace")
            elif b"\0" not in file.data[:8000]:
                found[file.path] = file.data.removeprefix(b"\xef\xbb\xbf")
        return found


def _plain(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower()).replace(".yaml", ".yml")
