"""Provides `Repository.folders`, which lists, restores and saves folder stores."""

import os
from collections.abc import Callable, Sequence
from typing import TypedDict, Unpack

from stilltrue.base.fields import Json
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.work.cache import cache_folder
from stilltrue.work.folders import disk, model, stores
from stilltrue.work.folders.cache_memory import CacheMemory
from stilltrue.work.folders.comment_memory import CommentMemory
from stilltrue.work.folders.model import KINDS, FolderStore, FolderTransfer, Kind, PartialSaveError
from stilltrue.work.folders.repo_memory import RepoMemory
from stilltrue.workspace import Workspace

Memory = RepoMemory | CacheMemory | CommentMemory
Step = Callable[[Memory], FolderTransfer]

# For each option, this gives gh-aw's key and the kinds of store that have it.
_KEYS = {
    "branch": ("branch-name", ("repo",)),
    "issue": ("target", ("comment",)),
    "key": ("key", ("cache",)),
    "globs": ("file-glob", ("repo", "cache")),
    "extensions": ("allowed-extensions", ("repo", "cache")),
    "max_file_size": ("max-file-size", ("repo", "cache")),
    "max_file_count": ("max-file-count", ("repo",)),
    "max_patch_size": ("max-patch-size", ("repo",)),
    "retention_days": ("retention-days", ("repo", "cache")),
}


class Options(TypedDict, total=False):
    dir: str | os.PathLike[str]
    workflow: str | os.PathLike[str]
    kind: Kind
    branch: str
    issue: str
    key: str
    globs: Sequence[str]
    extensions: Sequence[str]
    max_file_size: int
    max_file_count: int
    max_patch_size: int
    retention_days: int
    confined: bool
    """Whether an agent chose the folder, which must then be in the work tree, away from code and settings."""


class Folders:
    """Each method takes one store by its id, or with `workflow` and no id all that the file declares."""

    def __init__(self, workspace: Workspace, share: ShareSettings) -> None:
        self._workspace, self._share = workspace, share

    def list(self, id: str = "", **options: Unpack[Options]) -> tuple[FolderStore, ...]:
        """Return the stores, with every default filled in. Nothing is fetched or written."""
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unexpected option '{min(unknown)}'")
        given: Json = {name: each for name, each in options.items() if each not in (None, "", [], ())}
        kind, file = given.get("kind"), os.fspath(given.get("workflow", ""))
        if kind not in (None, *KINDS):
            raise InputError(f"a store's kind is one of {', '.join(KINDS)}")
        if file:
            if given.get("confined"):
                self._workspace.checkout.relative(self._absolute(file), self._workspace.folder)
            workflow, chosen = self._declared(file, kind, id)
        elif id:
            usual: Kind = "cache" if "key" in given else "repo"
            kind = kind or ("comment" if "issue" in given else usual)
            id_key = "memory-id" if kind == "comment" else "id"
            workflow, chosen = stores.Workflow(), [(kind, {id_key: id})]
        else:
            raise InputError("name a store by its id, or give a workflow file")
        if id and "dir" in given and len(chosen) > 1:
            raise InputError(f"{file} has several stores called '{id}'; choose one by its kind")
        for name in sorted(given.keys() & _KEYS.keys()):
            _, kinds = _KEYS[name]
            if not any(kind in kinds for kind, _ in chosen):
                raise InputError(f"'{name}' is only for {' and '.join(kinds)} memory; leave it out")
        found = []
        for kind, keys in chosen:
            more = {
                key: given[name] for name, (key, kinds) in _KEYS.items() if name in given and kind in kinds
            }
            if keys.get("validation"):
                warn(f"the validation of the store '{stores.id_of(keys)}' is not run")
            store = stores.build(kind, {**keys, **more}, workflow)
            found.append(store._replace(dir=self._dir(store, os.fspath(given.get("dir", "")), id, file)))
        return tuple(found)

    def restore(self, id: str = "", **options: Unpack[Options]) -> tuple[FolderTransfer, ...]:
        """Bring each store's files into its folder, merging them with any unsaved work there."""
        chosen = self.list(id, **options)
        return self._run_on_each(chosen, "Restored", lambda memory: memory.restore(), options)

    def save(
        self, id: str = "", *, delete_missing: bool = False, **options: Unpack[Options]
    ) -> tuple[FolderTransfer, ...]:
        """Merge into each store what has changed in its folder since the last restore or save.

        With `delete_missing`, every stored file that the folder lacks is deleted, even if it looks wiped.
        Raises PartialSaveError, once the rest is saved, if a limit or the screen left a file out.
        """
        chosen = [store for store in self.list(id, **options) if not store.restore_only]
        done = self._run_on_each(chosen, "Saved", lambda memory: memory.save(delete_missing), options)
        if any(each.unsaved for each in done):
            raise PartialSaveError(done)
        return done

    def _declared(self, file: str, wanted: Kind | None, id: str) -> tuple[stores.Workflow, stores.Declared]:
        """Read a workflow file, and return its stores that have the kind and the id, if those are given."""
        workflow, declared = stores.read_workflow(self._absolute(file))
        named = [(kind, keys) for kind, keys in declared if id in ("", stores.id_of(keys))]
        chosen = [(kind, keys) for kind, keys in named if wanted in (None, kind)]
        if not chosen:
            known = ", ".join(f"{kind} '{stores.id_of(keys)}'" for kind, keys in declared) or "none"
            raise InputError(f"{file} declares no such store under 'tools:'; it has {known}")
        return workflow, chosen

    def _run_on_each(
        self, chosen: Sequence[FolderStore], verb: str, step: Step, options: Options
    ) -> tuple[FolderTransfer, ...]:
        """Run a step on each store. One store's failure does not stop the others."""
        done, failures, confined = [], [], options.get("confined", False)
        opened = [(store, self._open(store, confined)) for store in chosen]
        for store, memory in opened:
            try:
                done.append(step(memory))
            except OSError as error:
                failures.append(f"cannot use {error.filename or store.dir}: {error.strerror}")
            except StilltrueError as error:
                if len(chosen) == 1:
                    raise
                failures.append(f"{store.kind} memory '{store.id}': {error}")
        if failures:
            for each in done:
                for line in (model.headline(each, verb), *model.remarks(each)):
                    warn(line)
            raise OutsideError("; ".join(failures))
        return tuple(done)

    def _open(self, store: FolderStore, confined: bool) -> Memory:
        workspace = self._workspace
        own_prefix = os.path.join(workspace.checkout.state_folder, "cache-")
        is_own = store.kind == "cache" and store.dir.startswith(own_prefix)
        if is_own and not confined and not os.path.islink(store.dir):
            return CacheMemory(workspace, store, disk.Folder(store.dir))
        folder = disk.locate(workspace.checkout, store.dir, confined=confined)
        if store.kind == "cache":
            # Saving a cache moves files out of its folder.
            disk.refuse_tracked(workspace.checkout, folder.path)
            return CacheMemory(workspace, store, folder)
        if store.kind == "repo":
            return RepoMemory(workspace, self._share, store, folder)
        return CommentMemory(workspace, store, folder)

    def _dir(self, store: FolderStore, given: str, id: str, file: str) -> str:
        if given and id:
            return self._absolute(given)
        if not file:
            if store.kind != "cache":
                raise InputError("give the store's folder, with --dir")
            return cache_folder(self._workspace, store.id)
        folder = f"{given or disk.GH_AW}/{store.kind}-memory"
        if store.kind == "repo":
            folder += f"/{store.id}"
        elif store.kind == "cache" and store.id != "default":
            folder += f"-{store.id}"
        return self._absolute(folder)

    def _absolute(self, path: str) -> str:
        if "\0" in path:
            raise InputError("a path cannot hold a NUL character")
        return os.path.normpath(os.path.join(self._workspace.folder, path))
