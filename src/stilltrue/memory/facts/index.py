"""Keeps a worktree's store of promoted facts in step with its files. The store is only a cache of them."""

import os
from collections.abc import Iterable
from contextlib import suppress

from stilltrue.base import budget, digests
from stilltrue.git import File, WorkTree, refs
from stilltrue.journal import Journal, UnwritableError, database
from stilltrue.memory.facts import FOLDER, STATE
from stilltrue.memory.record import Record
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tables import MemoryTables
from stilltrue.workspace import Workspace

_RULES = 3
"""Raise this when the same files would be loaded differently."""
_FEW = 10
"""So few files are as quickly read as stamped, and a hook can afford to load them again."""
_COST_OF_LOADING = 6


class Facts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.store = self._open_store(os.path.join(workspace.checkout.git_dir, "stilltrue", "facts.db"))
        self.reviewed: dict[str, bool] = {}
        """For the id of each fact, whether its file is on the default branch."""
        self.once_reviewed: list[str] = []
        """The facts that are proposed here, although the default branch has had them."""
        self.just_loaded: list[str] = []
        """The facts whose files were read anew, until they have been compared with the stored memories."""
        self.promotions: dict[str, str] = {}
        """For each stored memory that has ever had a file, the id of its last promotion, if that is known."""

    def refresh(self) -> None:
        workspace, tree = self._workspace, WorkTree(self._workspace.checkout)
        paths = sorted(filter(_is_fact, tree.beside(f"{FOLDER}/")))
        if not paths:
            self.reviewed = {}
            return
        default = refs.default_commit(workspace.checkout)
        try:
            self._reload_if_changed(tree, paths, default)
        except UnwritableError:
            # A sandbox may forbid writing under `.git`, and the facts must be read all the same.
            self.store.journal.close()
            self.store = self._open_store(database.IN_MEMORY)
            self._reload_if_changed(tree, paths, default)

    def get(self, id: str) -> Record | None:
        """Return a fact as it was at the last refresh."""
        return self.store.get(id) if id in self.reviewed else None

    def unless_deleted(self, record: Record) -> Record:
        """Return a stored memory, with its versions withdrawn if its promoted file has been deleted here.

        Review may have corrected the file, so the wording from before the promotion must not come back.
        """
        if record.id not in self.promotions or record.id in self.reviewed:
            return record
        ended = record.ended_by_deletion(self.promotion_mark(record.id))
        if not ended or not self._was_deleted(record):
            return record
        return record._replace(withdrawn={**record.withdrawn, **dict.fromkeys(ended, True)}, is_deleted=True)

    def promotion_mark(self, id: str) -> str:
        """Return what an event must name to bring a memory back after the deletion of its file."""
        return self.promotions.get(id) or id

    def _was_deleted(self, record: Record) -> bool:
        from stilltrue.memory.facts import history

        filed = history.filed(self._workspace.checkout)
        if record.id[:8] in filed.ids:
            return True
        # A shallow clone that does not reach back to the promotion cannot tell, and withholds.
        promotion = self.promotions[record.id]
        is_before = bool(promotion) and filed.since + 1 <= int(promotion[:11], 16) / 1000
        return (
            bool(filed.edges) and not is_before and filed.edges != (record.all_versions()[0].origin.commit,)
        )

    def _reload_if_changed(self, tree: WorkTree, paths: list[str], default: str) -> None:
        journal, is_small = self.store.journal, len(paths) <= _FEW
        blobs = _blobs(map(tree.read, paths)) if is_small else tree.blobs_of(paths)
        state = journal.events(STATE)
        if not state or state[0].data["signature"] != self._signature(default, paths, blobs):
            self._reload(tree, paths, default)
            return
        self.reviewed, self.once_reviewed = state[0].data["reviewed"], state[0].data["once_reviewed"]
        if commit := state[0].data["unsettled_at"]:
            # What could not be loaded is withheld meanwhile, so a hook need not try again until a commit.
            if not budget.is_limited() or commit != (refs.head(self._workspace.checkout) or "none"):
                self._reload(tree, paths, default)
            elif is_small:
                with suppress(budget.Spent):
                    self._reload(tree, paths, default)

    def _reload(self, tree: WorkTree, paths: list[str], default: str) -> None:
        budget.spend(len(paths) * _COST_OF_LOADING)
        from stilltrue.memory.facts import loading  # Hooks skip this unless a fact has changed.

        files = {path: tree.read(path) for path in paths}
        signature = self._signature(default, paths, _blobs(files.values()))
        with self.store.journal.writing():
            loading.Loader(self._workspace, self.store, default, files).reload(files, signature)
            state = self.store.journal.events(STATE)[0].data
        self.reviewed, self.once_reviewed = state["reviewed"], state["once_reviewed"]
        self.just_loaded = list(self.reviewed)

    def _signature(self, default: str, paths: list[str], blobs: list[str]) -> str:
        inputs = [_RULES, default, self._workspace.settings.memory.review.on, paths, blobs]
        return digests.sha256(ascii(inputs).encode())

    def _open_store(self, path: str) -> MemoryStore:
        cache, shared = Journal(path, [MemoryTables()]), self._workspace.journal
        return MemoryStore(
            "promoted",
            cache,
            days=1,
            grace_days=0,
            review=True,
            verdicts=shared,
            read_rules=self._workspace.read_check,
        )


def _blobs(files: Iterable[File | None]) -> list[str]:
    return [file.blob if file else "" for file in files]


def _is_fact(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name.endswith(".md") and name != "readme.md" and not name.startswith(".")
