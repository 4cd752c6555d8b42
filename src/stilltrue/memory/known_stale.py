"""Lets a recall pass over the matches that the same query found stale in the same tree.

After a folder is deleted, hundreds of stale memories may rank above the first that holds. Once a recall has
enough of them to report, it need not load the others. This can only leave a memory out, never serve one.
"""

import os

from stilltrue.citations import Checker, CodeAnchor, anchors, cache
from stilltrue.memory import status
from stilltrue.memory.record import Record
from stilltrue.memory.store import MemoryStore

_MAX_MEMORIES = 5000


class KnownStale:
    def __init__(self, checker: Checker, query: str) -> None:
        self._checker = checker
        self._key = cache.key("known stale", query, checker.branches.current)
        self._found: list[tuple[MemoryStore, Record]] = []
        self._ids: dict[str, set[str]] = {}
        saved = checker.results.get(self._key)
        self._saved = saved if saved and self._is_same_tree(saved["trees"], saved["exists"]) else None

    def has(self, store: MemoryStore, id: str) -> bool:
        """Return whether no version of a memory held, and it has gained none since."""
        if not self._saved:
            return False
        if store.tier not in self._ids:
            then = self._saved["versions"].get(store.tier, {})
            now = store.versions(then) if then else {}
            self._ids[store.tier] = {each for each in now if now[each] == then[each]}
        return id in self._ids[store.tier]

    def add(self, store: MemoryStore, record: Record) -> None:
        if len(self._found) < _MAX_MEMORIES:
            self._found.append((store, record))

    def save(self) -> None:
        """Keep what was added, if the pass has already had to learn the state of the files that decide it."""
        if not self._found:
            return
        from stilltrue.citations import languages  # A query that is asked again adds nothing.

        saved = self._saved or {"trees": {}, "exists": {}, "versions": {}}
        tree, is_new = self._checker.tree, False
        for store, record in self._found:
            cited, named = self._deciding_paths(record)
            globs = {path: languages.glob_like(path) for path in cited}
            if not cited or not all(map(tree.has_snapshot, globs.values())):
                continue
            # The state of a tree says nothing about a file that git ignores.
            unlisted = [path for path in cited if path not in tree.snapshot(globs[path]).ids]
            if not any(map(self._exists, unlisted)):
                saved["trees"] |= {glob: tree.state(glob) for glob in globs.values()}
                saved["exists"] |= {path: self._exists(path) for path in (*unlisted, *named)}
                saved["versions"].setdefault(store.tier, {})[record.id] = list(record.state)
                is_new = True
        if is_new:
            self._checker.results.put(self._key, saved)

    def _deciding_paths(self, record: Record) -> tuple[list[str], list[str]]:
        """Return the files whose content keeps a memory stale, and the paths whose existence does.

        Both are empty if anything else could make it hold.
        """
        checker = self._checker
        cited: list[str] = []
        named: list[str] = []
        for version in record.versions:
            if not version.is_plainly_here(checker.branches):
                return [], []
            own = status.anchors_of(version, checker)
            if not any(checker.check(anchor).status in ("changed", "missing") for anchor in own):
                return [], []
            for anchor in own:
                if not isinstance(anchor, CodeAnchor) or any(g.role == "script" for g in anchor.evidence):
                    return [], []
                # An old anchor gains evidence, which may overrule it, if its commit is fetched.
                if anchor.rules != anchors.EVIDENCE_RULES:
                    return [], []
                cited += [anchor.path, *anchors.evidence_paths(anchor)]
                named += [ground.path for ground in anchor.evidence if ground.role == "path"]
        return cited, named

    def _is_same_tree(self, states: dict[str, str], exists: dict[str, bool]) -> bool:
        is_same = all(self._checker.tree.state(glob) == state for glob, state in states.items())
        return is_same and all(self._exists(path) == existed for path, existed in exists.items())

    def _exists(self, path: str) -> bool:
        return os.path.exists(f"{self._checker.tree.checkout.root}/{path}")
