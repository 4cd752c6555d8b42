"""Says where a file that is gone may be now. This is worked out once for all citations, and cached.

It only tells a check where to look. Whether code has moved there is still decided by `code/moves.py`.
"""

from functools import cached_property, reduce
from posixpath import basename

from stilltrue.citations import cache, languages
from stilltrue.git import Checkout, CommitTree, Tree, refs, renames

MAX_COMMITS = 300
"""How far back a first look goes. Later ones add the new commits to what is known."""
_MAX_RENAMES = 20_000


class RenamedFiles:
    def __init__(self, tree: Tree, results: cache.ResultCache) -> None:
        self._tree = tree
        self._results = results
        # These two are by the glob of a family of languages, since code is followed only within one.
        self._holders: dict[str, dict[str, str]] = {}
        self._renames: dict[str, renames.Renames] = {}

    def only_holder(self, like: str, blob: str) -> str:
        """Return the one file in the language of `like` that has a content, or else an empty string."""
        glob = languages.glob_like(like)
        if glob not in self._holders:
            found: dict[str, str] = {}
            for path, content in self._tree.contents(glob).items():
                found[content] = "" if content in found else path
            self._holders[glob] = found
        return self._holders[glob].get(blob, "")

    def by_git(self, path: str) -> tuple[str, bool]:
        """Return what git takes a file to be renamed to, and whether no rename changed its content."""
        new_path, is_exact = self._renamed(path)
        return (new_path, is_exact) if new_path and self._tree.blob(new_path) else ("", False)

    def left_out(self, path: str) -> str:
        """Return what a file was renamed to, if a sparse checkout leaves that out."""
        new_path = self._renamed(path)[0]
        return (
            new_path
            if new_path and not self._tree.exists(new_path) and self._tree.unavailable(new_path)
            else ""
        )

    def _renamed(self, path: str) -> tuple[str, bool]:
        if self._tree.exists(path):
            return "", False
        glob = languages.glob_like(path)
        if glob not in self._renames:
            self._renames[glob] = self._all(glob)
        return self._renames[glob].get(path, ("", False))

    def _all(self, glob: str) -> renames.Renames:
        tree = self._tree
        if isinstance(tree, CommitTree):
            return self._committed(tree.commit)
        head = refs.head(tree.checkout)
        key = cache.key("uncommitted renames", head, glob, tree.state(glob))
        steps = self._results.get(key)
        is_new = steps is None
        if is_new:
            steps = [*renames.staged(self._offline, head)] if head else []
            steps.append(renames.unstaged(tree.checkout, tree.contents(glob)))
        found = reduce(renames.joined, steps, self._committed(head) if head else {})
        if is_new:
            self._note_former_paths(found, tree.contents(glob))
            self._results.put(key, steps)
        return found

    def _note_former_paths(self, found: renames.Renames, contents: dict[str, str]) -> None:
        """Keep what `Checker.former_paths` reads. A file that kept its name is found by that."""
        former: dict[str, list[str]] = {}
        for path, (new_path, _) in found.items():
            if new_path in contents and basename(path) != basename(new_path):
                former.setdefault(new_path, []).append(path)
        for new_path, paths in former.items():
            if self._results.get(key := cache.key("former paths", new_path)) != paths:
                self._results.put(key, paths)

    def _committed(self, commit: str) -> renames.Renames:
        known: renames.Renames | None = self._results.get(cache.key("renames", commit))
        if known is not None:
            return known
        commits = renames.ancestry(self._offline, commit, MAX_COMMITS)
        for at, ancestor in enumerate(commits):
            if (known := self._results.get(cache.key("renames", ancestor))) is not None:
                commits = commits[: at + 1]
                break
        found = reduce(renames.joined, renames.committed(self._offline, commits), known or {})
        found = dict(list(found.items())[-_MAX_RENAMES:])
        if commits:
            self._results.put(cache.key("renames", commits[0]), found)
        return found

    @cached_property
    def _offline(self) -> Checkout:
        from stilltrue.git.offline import Offline  # This loads `subprocess`, which cached answers do without.

        return Offline(*self._tree.checkout)
