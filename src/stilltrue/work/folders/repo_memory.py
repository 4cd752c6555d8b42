"""Keeps repo memory, a folder whose files are stored as they are on a branch."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import clock
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git import Checkout, network
from stilltrue.git.branch import FILE_MODE, TREE_MODE, RemoteBranch, TreeEntry, require_remote
from stilltrue.git.trees import folders_of
from stilltrue.work.folders import merging, rules
from stilltrue.work.folders.disk import FilteredFile, Folder, SkippedFile, recording
from stilltrue.work.folders.merge_base import MergeBase, digest, swept_files
from stilltrue.work.folders.model import MAX_BYTES, Changes, Files, FolderStore, FolderTransfer, file_notes
from stilltrue.workspace import Workspace


class Tip(NamedTuple):
    commit: str = ""
    """It is empty if there is no branch yet."""
    entries: Mapping[str, TreeEntry] = {}
    """Everything but the folders, by path."""
    trees: Mapping[str, TreeEntry] = {}


class StoreBranch:
    """Reads and writes the branch on which a store keeps its files."""

    def __init__(self, checkout: Checkout, share: ShareSettings, store: FolderStore) -> None:
        self._checkout, self._share, self._store = checkout, share, store
        config = checkout.config()
        self.remote = _choose_remote(config, share.remote, store)
        self.identity = digest(self.remote, store.branch)
        self._ref, self._local_ref = f"refs/heads/{store.branch}", f"refs/stilltrue-folders/{self.identity}"
        timeout = share.timeout_seconds
        self._git = RemoteBranch(checkout, config, self.remote, self._ref, self._local_ref, timeout)

    def open(self) -> Tip:
        """Fetch the branch for the first time, and refuse it if it has another use."""
        store, wanted = self._store, self._ref.casefold()
        if not store.wiki and not store.target_repo:
            worktrees = self._checkout.text("worktree", "list", "--porcelain")
            checked_out = re.findall(r"(?m)^branch (.*)", worktrees)
            checked_out.append(f"refs/heads/{os.environ.get('GITHUB_HEAD_REF', '')}")
            if wanted in map(str.casefold, checked_out):
                raise self._in_use_error("checked out")
        if wanted in (self._share.ref.casefold(), ShareSettings().ref):
            raise self._in_use_error("the journal's branch")
        listed = self._git.run("ls-remote", "--symref", self.remote, "HEAD", self._ref)
        if listed.problem:
            raise network.failure(f"fetch from {self.remote}", listed.problem)
        # A remote does not name a default branch that has no commit yet.
        usual = ["refs/heads/main", "refs/heads/master"]
        defaults = re.findall(r"(?m)^ref: (\S+)\tHEAD$", listed.output) or usual
        if not store.wiki and wanted in map(str.casefold, defaults):
            raise self._in_use_error("the default branch")
        tip = self.fetch() if f"\t{self._ref}\n" in listed.output else Tip()
        is_unmarked = store.create_orphan and not store.branch.startswith("memory/")
        if tip.commit and is_unmarked and self._checkout.merge_base(tip.commit, "HEAD"):
            raise self._in_use_error("a branch of the code")
        return tip

    def fetch(self) -> Tip:
        # The fetch is never shallow, because `holds`, `unchanged_since` and `open` all read the history.
        if not self._git.fetch("fetch"):
            return Tip()
        commit = self._checkout.require_commit(self._local_ref)
        entries, trees = {}, {}
        for row in self._checkout.names("ls-tree", "-rtlz", commit):
            details, _, name = row.partition("\t")
            mode, kind, oid, size = details.split()
            if kind == "tree":
                trees[name] = TreeEntry(TREE_MODE, oid)
            else:
                entries[name] = TreeEntry(mode, oid, int(size.strip("-") or 0))
        return Tip(commit, entries, trees)

    def read(self, tip: Tip, names: Iterable[str]) -> Files:
        """Return the content of each of the named files that is a plain file at the tip."""
        oids = {name: entry.oid for name in names if (entry := tip.entries.get(name)) and _is_plain(entry)}
        found = dict(self._checkout.objects(list(oids.values())))
        if "" in found:
            raise OutsideError(f"this clone lacks a file of {self._store.branch}; run 'git fsck'")
        return {name: found[oid] for name, oid in oids.items()}

    def holds(self, tip: Tip, commit: str) -> bool:
        return bool(tip.commit) and self._checkout.merge_base(commit, tip.commit) == commit

    def unchanged_since(self, tip: Tip, time: float) -> set[str]:
        """Return the plain files that no commit has changed since `time`."""
        if not tip.commit:
            return set()
        options = ("-z", "--root", "-m", "--name-only", "--no-renames", "--no-show-signature")
        recent, when = set(), 0
        # No path starts with a slash, so that marks a commit's time.
        for word in self._checkout.names("log", *options, "--format=/%ct", tip.commit, "--"):
            if word.startswith("/"):
                when = int(word[1:])
            elif when >= time:
                recent.add(word.removeprefix("\n"))
        return {name for name, entry in tip.entries.items() if _is_plain(entry)} - recent

    def commit(self, tip: Tip, changes: Mapping[str, bytes | None]) -> str:
        run = os.environ.get("GITHUB_RUN_ID", "")
        subject = f"Update repo memory from workflow run {run}" if run.isdecimal() else "Update repo memory"
        # Two writers that add the same row in the same second must not make the same commit.
        message = f"{subject}\n\nSave-Id: {os.urandom(8).hex()}"
        return self._git.commit(self._write_trees(tip, changes), tip.commit, message)

    def push(self, commit: str) -> str:
        """Push without force, which fails if the branch has moved. Return git's complaint, if any."""
        return self._git.push(commit)

    def _write_trees(self, tip: Tip, changes: Mapping[str, bytes | None]) -> str:
        """Write again the folders that lie above a change, and return the id of the top one."""
        folders: defaultdict[str, dict[str, TreeEntry]] = defaultdict(dict)
        for path, entry in (*tip.trees.items(), *tip.entries.items()):
            if path not in changes or entry.mode == TREE_MODE:
                folder, _, name = path.rpartition("/")
                folders[folder][name] = entry
        written = {path: data for path, data in changes.items() if data is not None}
        for path, oid in self._git.write_blobs(written).items():
            folder, _, name = path.rpartition("/")
            mode = tip.entries[path].mode if path in tip.entries else FILE_MODE
            folders[folder][name] = TreeEntry(mode, oid)
        for path in sorted({above for each in changes for above in folders_of(each)}, key=len, reverse=True):
            folder, _, name = path.rpartition("/")
            siblings = folders[folder]
            if folders[path]:
                siblings[name] = TreeEntry(TREE_MODE, self._git.write_tree(folders[path]))
            elif name in siblings and siblings[name].mode == TREE_MODE:
                del siblings[name]
        return self._git.write_tree(folders[""])

    def _in_use_error(self, use: str) -> InputError:
        store = self._store
        return InputError(f"{store.branch} is {use}; give the store its own, such as memory/{store.id}-files")


def _choose_remote(config: Mapping[str, str], usual: str, store: FolderStore) -> str:
    """Return a store's remote. The clone must have it, or a workflow file could send memory anywhere."""
    require_remote(config, usual)
    if not store.target_repo and not store.wiki:
        return usual
    urls = {
        found[1]: re.sub(r"(\.git)?/*$", "", url).casefold()
        for key, url in config.items()
        if (found := re.fullmatch(r"remote\.([^-].*)\.url", key))
    }
    wanted = store.target_repo or "/".join(re.split("[/:]", urls.get(usual, ""))[-2:])
    if store.wiki:
        wanted += ".wiki"
    for name, url in urls.items():
        if url.endswith((f"/{wanted.casefold()}", f":{wanted.casefold()}")):
            return name
    raise InputError(f"the store '{store.id}' is kept in {wanted}; add that with 'git remote add'")


def _is_plain(entry: TreeEntry) -> bool:
    return entry.is_file and entry.size <= MAX_BYTES


def _local_changes(store: FolderStore, folder: Folder, base: Files) -> tuple[Changes, dict[str, SkippedFile]]:
    """Return how the folder differs from its base, and why any file that differs is left out."""
    changes: Changes = {}
    left_out, present = {}, set(folder.names())
    for name in sorted(present | base.keys()):
        try:
            if (data := folder.read(name)) == base.get(name):
                if data is None:
                    raise SkippedFile("it is not a plain file")
                continue
            rules.check_name(store, name)
            if data is not None:
                rules.check_size(store, data)
                rules.check_content(name, data, base.get(name, b""))
            changes[name] = data
        except SkippedFile as reason:
            left_out[name] = rules.first_reason(store, name, reason)
    return changes, left_out


class _SavePlan:
    def __init__(self, store: FolderStore, tip: Tip, theirs: Files, base: Files | None) -> None:
        self._store, self._tip, self._theirs, self._base = store, tip, theirs, base
        self._paths = set(tip.entries)
        self._folders = Counter(above for path in tip.entries for above in folders_of(path))
        self._growth = self._count = 0
        self._merged: list[str] = []
        self._conflicts: dict[str, str] = {}
        self._left_out: dict[str, SkippedFile] = {}
        self.changes: Changes = {}
        self.next_base = dict(base or {})
        """The base after this save. It has the folder's files, not the merged ones, to tell what is newer."""

    def add(self, checkout: Checkout, ours: Changes) -> None:
        """Merge in our changes, deletions and small ones first, so that a limit leaves out the fewest."""

        def growth(name: str) -> tuple[bool, int]:
            return ours[name] is not None, len(ours[name] or b"") - len(self._theirs.get(name, b""))

        for name in sorted(ours, key=growth):
            merged = merging.merge(checkout, name, self._base, ours[name], self._unformatted(name))
            try:
                self._add_within_limits(name, merged)
            except SkippedFile as reason:
                self._left_out[name] = reason
                continue
            if merged.overlapped:
                self._merged.append(name)
            if merged.conflict:
                self._conflicts[name] = merged.conflict
            if (data := ours[name]) is None:
                del self.next_base[name]
            else:
                self.next_base[name] = data

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FilteredFile):
                rules.check_name(self._store, name)
                self._apply({name: None})

    def report(self, left_out: Mapping[str, SkippedFile]) -> FolderTransfer:
        left_out = {**left_out, **self._left_out}
        unsaved = {name: why for name, why in left_out.items() if not isinstance(why, FilteredFile)}
        return FolderTransfer(
            self._store,
            written=tuple(sorted(name for name, data in self.changes.items() if data is not None)),
            deleted=tuple(sorted(name for name, data in self.changes.items() if data is None)),
            merged=tuple(sorted(self._merged)),
            conflicts=file_notes(self._conflicts),
            left_out=file_notes(left_out),
            unsaved=file_notes(unsaved),
        )

    def _unformatted(self, name: str) -> bytes | None:
        """Return the branch's file, or the base's if only our own formatting makes them differ."""
        theirs, old = self._theirs.get(name), (self._base or {}).get(name)
        is_ours = self._store.format_json and name.lower().endswith(".json") and old is not None
        return old if is_ours and merging.pretty(old or b"") == theirs else theirs

    def _add_within_limits(self, name: str, merged: merging.Merged) -> None:
        store, data, theirs = self._store, merged.data, self._theirs.get(name)
        if name in self._tip.entries and theirs is None:
            raise SkippedFile("on the branch it is not a plain file")
        if data is not None and store.format_json and name.lower().endswith(".json"):
            data = merging.pretty(data)
        if not (changes := merged._replace(data=data).changes(name, theirs)):
            return
        if data is not None:
            rules.check_size(store, data)
            if self._folders[name] or self._paths.intersection(folders_of(name)):
                raise SkippedFile("a file and a folder would have one name on the branch")
        if store.max_file_count and self._count >= store.max_file_count:
            raise SkippedFile(f"max-file-count lets one save change {store.max_file_count} files; save again")
        # A conflict's copy is what the branch already held, so it is not counted.
        growth = self._growth + len(data or b"") - len(theirs or b"")
        # gh-aw allows a fifth more than the setting.
        if (most := store.max_patch_size) and growth > most * 6 // 5:
            raise SkippedFile(f"the save would add {growth} bytes, and max-patch-size is {most}")
        self._growth, self._count = growth, self._count + 1
        self._apply(changes)

    def _apply(self, changes: Changes) -> None:
        self.changes |= changes
        for name, data in changes.items():
            if data is None:
                self._paths.remove(name)
                self._folders.subtract(folders_of(name))
            elif name not in self._paths:
                self._paths.add(name)
                self._folders.update(folders_of(name))


class RepoMemory:
    def __init__(
        self, workspace: Workspace, share: ShareSettings, store: FolderStore, folder: Folder
    ) -> None:
        self._workspace, self._store, self._folder = workspace, store, folder
        self._timeout = share.timeout_seconds
        self._branch = StoreBranch(workspace.checkout, share, store)
        self._base = MergeBase(workspace.checkout.state_folder, self._branch.identity, folder)

    def restore(self) -> FolderTransfer:
        with self._workspace.journal.lock(f"folder-{self._branch.identity}"):
            tip, base = self._open()
            theirs = self._branch.read(tip, tip.entries)
            self._folder.create()
            return self._update_folder(tip, base, theirs)

    def save(self, delete_missing: bool) -> FolderTransfer:
        if not os.path.isdir(self._folder.path):
            raise InputError(f"{self._store.dir} does not exist, so nothing was saved; restore it first")
        with self._workspace.journal.lock(f"folder-{self._branch.identity}"):
            tip, base = self._open(delete_missing)
            if not tip.commit and not self._store.create_orphan:
                raise InputError(f"{self._store.branch} does not exist and may not be created; push it first")
            ours, left_out = _local_changes(self._store, self._folder, base or {})
            swept = set()
            if base and not delete_missing:
                swept = swept_files(base, ours)
                for name in swept:
                    del base[name], ours[name]
            if self._base.is_wiped or swept:
                warn(
                    f"{self._store.dir} looks wiped, so this save deletes nothing from {self._store.branch}; "
                    "restore it to get the stored files back, or save with --delete-missing if they should go"
                )
            return self._push(tip, base, ours, delete_missing).report(left_out)

    def _open(self, on_purpose: bool = False) -> tuple[Tip, Files | None]:
        tip = self._branch.open()
        self._base.settle(lambda commit: self._branch.holds(tip, commit))
        # A branch that has gone is no reason to delete what may be the last copy of its files.
        return tip, self._base.load(on_purpose=on_purpose) if tip.commit else {}

    def _update_folder(self, tip: Tip, base: Files | None, theirs: Files) -> FolderTransfer:
        """Merge the branch's files into the folder."""
        folder, next_base = self._folder, dict(base or {})
        unread = tip.entries.keys() - theirs.keys()
        left_out = dict.fromkeys(unread, "it is no plain file, or is over 100 MiB")
        planned: dict[str, tuple[merging.Merged, Changes]] = {}
        # Deletions go first, since a folder may take a file's name.
        for name in (*sorted(next_base.keys() - tip.entries.keys()), *theirs):
            try:
                ours = folder.read(name)
            except SkippedFile as reason:
                left_out[name] = str(reason)
                continue
            # A missing file comes back, as the folder may have been wiped since.
            merged = merging.Merged(theirs.get(name))
            if ours is not None:
                merged = merging.merge(self._workspace.checkout, name, base, ours, theirs.get(name))
            planned[name] = merged, merged.changes(name, ours)
        written, deleted, overlapped, conflicts = [], [], [], {}
        paths = [path for _, changes in planned.values() for path in changes]
        with recording(self._workspace.checkout, folder, paths):
            for name, (merged, changes) in planned.items():
                try:
                    for path, data in changes.items():
                        if data is None:
                            folder.remove(path)
                            deleted.append(path)
                        else:
                            folder.write(path, data)
                            written.append(path)
                except SkippedFile as reason:
                    left_out[name] = str(reason)
                    continue
                if merged.overlapped:
                    overlapped.append(name)
                if merged.conflict:
                    conflicts[name] = merged.conflict
                if name in theirs:
                    next_base[name] = theirs[name]
                else:
                    del next_base[name]
        self._base.replace(next_base)
        return FolderTransfer(
            self._store,
            written=tuple(written),
            deleted=tuple(deleted),
            merged=tuple(overlapped),
            conflicts=file_notes(conflicts),
            left_out=file_notes(left_out),
        )

    def _push(self, tip: Tip, base: Files | None, ours: Changes, delete_missing: bool) -> _SavePlan:
        """Commit and push our changes, and merge again after each race that is lost."""
        branch, deadline = self._branch, time.monotonic() + self._timeout
        tries = futile = 0
        while True:
            started = time.monotonic()
            save = self._plan_save(tip, base, ours, delete_missing)
            if not save.changes:
                self._base.replace(save.next_base)
                return save
            commit = branch.commit(tip, save.changes)
            self._base.propose(save.next_base, commit)
            if not (problem := branch.push(commit)):
                self._base.accept()
                return save
            tries += 1
            if network.is_race(problem):
                network.back_off(time.monotonic() - started, tries)
            previous, tip = tip.commit, branch.fetch()
            if branch.holds(tip, commit):
                self._base.accept()
                return save
            futile = futile + 1 if tip.commit == previous else 0
            allowed = network.MAX_FUTILE_PUSHES if network.is_race(problem) else 0
            if futile > allowed or time.monotonic() > deadline:
                raise OutsideError(
                    f"cannot push {self._store.branch} to {branch.remote}: {network.reason(problem)}; "
                    "the folder is as it was, so save again"
                )

    def _plan_save(self, tip: Tip, base: Files | None, ours: Changes, delete_missing: bool) -> _SavePlan:
        save = _SavePlan(self._store, tip, self._branch.read(tip, ours), base)
        if days := self._store.retention_days:
            old = self._branch.unchanged_since(tip, clock.earliest() - days * clock.DAY)
            # Only files that this folder was given expire, so a save with no restore still deletes nothing.
            untouched = (base or {}).keys() - ours.keys()
            save.delete(name for name in old & untouched if self._agrees_with(base, name))
        if delete_missing:
            save.delete(name for name in tip.entries.keys() - ours.keys() if self._agrees_with({}, name))
        save.add(self._workspace.checkout, ours)
        return save

    def _agrees_with(self, base: Files | None, name: str) -> bool:
        """Return whether the folder holds, or lacks, a file as `base` does. An unreadable file does not."""
        try:
            return self._folder.read(name) == (base or {}).get(name)
        except SkippedFile:
            return False
