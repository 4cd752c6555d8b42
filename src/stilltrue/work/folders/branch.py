"""Reads and writes the branch on which a repo memory store keeps its files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout, network
from stilltrue.git.branch import FILE_MODE, TREE_MODE, RemoteBranch, TreeEntry, require_remote
from stilltrue.work.folders.merge_base import digest
from stilltrue.work.folders.model import MAX_BYTES, Files, FolderStore


class Tip(NamedTuple):
    commit: str = ""
    """It is empty if there is no branch yet."""
    entries: Mapping[str, TreeEntry] = {}
    """Everything but the folders, by path."""
    trees: Mapping[str, TreeEntry] = {}


class StoreBranch:
    def __init__(self, checkout: Checkout, share: ShareSettings, store: FolderStore) -> None:
        self._checkout, self._share, self._store = checkout, share, store
        config = checkout.config()
        self.remote = _choose_remote(config, share.remote, store)
        self.identity = digest(self.remote, store.branch)
        self._ref, self._local_ref = f"refs/heads/{store.branch}", f"refs/stilltrue-folders/{self.identity}"
        self._git = RemoteBranch(
            checkout, config, self.remote, self._ref, self._local_ref, share.timeout_seconds
        )

    def open(self) -> Tip:
        """Fetch the branch for the first time, and refuse it if it has another use."""
        store, wanted = self._store, self._ref.casefold()
        if not store.wiki and not store.target_repo:
            checked_out = re.findall(
                r"(?m)^branch (.*)", self._checkout.text("worktree", "list", "--porcelain")
            )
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
        for path in sorted({above for each in changes for above in parents(each)}, key=len, reverse=True):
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


def parents(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]
