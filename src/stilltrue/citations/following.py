"""Follows one dependency from the manifests of a tree, and caches each answer by the files that it read."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.base import textfile
from stilltrue.citations import cache, manifests
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import Followed

if TYPE_CHECKING:
    from stilltrue.citations.manifests.project import Project

MAX_LOCK_BYTES = 64 * 2**20
"""The lock file of a large workspace is often over the limit for other files."""
MAX_ENTRIES = 4_000_000
"""No cap on memory holds while a manifest is read, and its parser takes about 100 bytes for each entry."""
_STARTS_OF_ENTRIES = (b",", b":", b"=", b"[", b"{", b"<", b"- ")


class Trail(NamedTuple):
    """This is where one manifest leads."""

    rows: tuple[Followed, ...] = ()
    problem: str = ""
    is_unreadable: bool = False

    @property
    def is_named(self) -> bool:
        return bool(self.rows or self.problem)


class Follower:
    def __init__(self, name: str, files: Files, named: Iterable[str] = ()) -> None:
        """Files that git ignores are this clone's own, and do not count unless they are `named`."""
        self._name, self._files = name, files
        self._named = set(named)
        self._trails: dict[str, Trail] = {}

    def rows(self, starts: Iterable[str]) -> list[Followed]:
        return [row for start in starts for row in self.trail(start).rows]

    def choose(self, paths: list[str], *, central: bool = True) -> list[str]:
        """Return the manifests that name the dependency, and the central files that they do not reach."""
        kinds = [(path, kind) for path in paths if (kind := manifests.kind_of(path))]
        chosen = [path for path, kind in kinds if not kind.is_central and self.trail(path).is_named]
        for path, kind in kinds if central else ():
            reached = {row.path for row in self.rows(chosen)}
            if kind.is_central and path not in reached and self.trail(path).is_named:
                chosen.append(path)
        return chosen

    def trail(self, start: str) -> Trail:
        if start not in self._trails:
            self._trails[start] = self._cached(start)
        return self._trails[start]

    def _cached(self, start: str) -> Trail:
        key = cache.key("follow", self._name, start, self._state(start), start in self._named)
        known = self._files.results.get(key)
        if known and all(self._state(path) == state for path, state in known["seen"].items()):
            rows = (Followed(start, path, tuple(versions)) for _, path, versions in known["rows"])
            return Trail(tuple(rows), known["problem"])
        trail, asked = self._follow(start)
        if not trail.is_unreadable:
            seen = {path: self._state(path) for path in asked}
            self._files.results.put(key, {"rows": trail.rows, "problem": trail.problem, "seen": seen})
        return trail

    def _state(self, path: str) -> str:
        tree = self._files.tree
        if path.endswith("/"):
            return " ".join(tree.submodule_commits(path.removesuffix("/")))
        if blob := tree.blob(path):
            return blob
        if not tree.exists(path):
            return ""
        return tree.blob_within(path, MAX_LOCK_BYTES) or "unreadable"

    def _follow(self, start: str) -> tuple[Trail, set[str]]:
        """Return where a manifest leads, and the paths that this depends on."""
        from stilltrue.citations.manifests.project import Malformed, Unfollowable, Unreadable, above

        project = self._project
        project.asked = set()
        try:
            found = manifests.follow(project, start, self._name)
            paths = dict.fromkeys(path for path, _ in found)
            rows = (
                Followed(start, path, tuple(each.value for each in found if each.path == path))
                for path in paths
            )
            trail = Trail(tuple(rows))
        except (Malformed, Unreadable) as error:
            # A broken sample elsewhere in the repository must not stand in the way of every citation.
            is_named = error.path != start and _letters(self._name) in _letters(project.text(start) or "")
            trail = Trail(problem=str(error) if is_named else "", is_unreadable=isinstance(error, Unreadable))
        except Unfollowable as error:
            trail = Trail(problem=str(error))
        present = filter(self._files.tree.exists, project.asked)
        return trail, project.asked | {rules for path in present for rules in above(path, ".gitignore")}

    @cached_property
    def _project(self) -> "Project":
        from stilltrue.citations.manifests.project import Project

        tree = self._files.tree
        return Project(self._read, lambda: filter(textfile.is_valid, tree.paths()), tree.submodule_commits)

    def _read(self, path: str) -> str | None:
        from stilltrue.citations.manifests.project import Malformed, Unreadable

        tree = self._files.tree
        file = tree.read(path, MAX_LOCK_BYTES)
        if not file and not tree.unavailable(path):
            return None
        if path not in self._named and tree.ignored(path):
            return None
        if not file:
            raise Unreadable(path)
        if len(file.data) > MAX_ENTRIES and _count_entries(file.data) > MAX_ENTRIES:
            raise Malformed(path, f"has over {MAX_ENTRIES:,} lines or entries")
        return textfile.source(file.data) or ""


def _count_entries(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r"), sum(map(data.count, _STARTS_OF_ENTRIES)))


def _letters(text: str) -> str:
    """Return text without what differs between the spellings of one name."""
    return text.lower().translate(str.maketrans("", "", "-_."))
