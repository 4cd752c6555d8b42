"""Fetches, commits to and pushes a branch of a remote, with no checkout.

The shared journal and the folder stores both write through this. Each lays out its own tree, and has its own
loop of fetching, deciding and pushing.
"""

import glob
import os
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import sqlite
from stilltrue.base.paths import join
from stilltrue.errors import InputError
from stilltrue.git import network, partial
from stilltrue.git.checkout import Checkout

FILE_MODE, TREE_MODE = "100644", "40000"
_MAX_FETCHES = 3
_VANISHED = ("not our ref", "did not send all necessary objects", "bad object")
_OBJECT_TYPES = {TREE_MODE: "tree", "160000": "commit"}
_FALLBACK_IDENTITY = {"user.name": "stilltrue", "user.email": "stilltrue@localhost"}
# These keep the user's settings from making a fetch or a push touch anything but the ref that it names.
_FETCH_OPTIONS = (
    "--no-tags --no-prune-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules --refmap=".split()
)
_PUSH_OPTIONS = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no")


GitConfig = Mapping[str, str]


class TreeEntry(NamedTuple):
    mode: str
    oid: str
    size: int = 0

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class RemoteBranch:
    """This is the branch `ref` of a remote, which is fetched to `local_ref`.

    The caller must hold a lock that keeps other processes of ours from fetching to the same `local_ref`.
    """

    def __init__(
        self, checkout: Checkout, config: GitConfig, remote: str, ref: str, local_ref: str, timeout: int
    ) -> None:
        self._checkout, self._config, self._timeout = checkout, config, timeout
        self._remote, self._ref, self._local_ref = remote, ref, local_ref

    def fetch(self, verb: str, *, shallow: bool = False, also: str = "") -> bool:
        """Move the local ref to the branch's tip, and return whether the remote has the branch.

        `verb` names the action in an error. With `shallow`, a shallow clone may get the tip and no history.
        `also` is a folder of refs that only we write, which the same request makes equal to the remote's.
        """
        # The git of a run that was killed may still be fetching, and get to the ref first.
        for _ in range(_MAX_FETCHES):
            problem = self._try_fetch(shallow, also)
            if also and any(sign in problem for sign in (also, *_VANISHED)):
                # One of those refs went while the remote was listing them, and the branch matters more.
                problem = self._try_fetch(shallow, "")
            if not network.is_race(problem):
                break
        if "couldn't find remote ref" in problem:
            return False
        if problem:
            raise network.failure(f"{verb} from {self._remote}", self._explain(problem))
        # A partial clone came with this branch but not its files, and a fetch brings no commit twice.
        partial.fetch_commit(self._checkout, self._local_ref, self._timeout)
        return True

    def fetch_commits(self, commits: Collection[str]) -> bool:
        """Fetch commits by their ids without changing any ref, and return whether that worked."""
        return not self.run("fetch", "-q", *_FETCH_OPTIONS, self._remote, *commits).problem

    def write_blob(self, data: bytes) -> str:
        return self._write("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    def write_blobs(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Store many files with one git process, and return the id of each."""
        with tempfile.TemporaryDirectory() as scratch:
            paths = [os.path.join(scratch, str(number)) for number in range(len(files))]
            for path, data in zip(paths, files.values(), strict=True):
                with open(path, "wb") as file:
                    file.write(data)
            listed = os.fsencode("".join(f"{path}\n" for path in paths))
            oids = self._write("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed)
        return dict(zip(files, oids.split(), strict=True))

    def write_tree(self, entries: Mapping[str, TreeEntry]) -> str:
        """Store one folder's entries, given by name, and return the tree's id."""
        rows = (
            f"{entry.mode} {_OBJECT_TYPES.get(entry.mode, 'blob')} {entry.oid}\t{name}\0"
            for name, entry in entries.items()
        )
        return self._write("mktree", "-z", "--missing", stdin=os.fsencode("".join(rows)))

    def commit(self, tree: str, parent: str, message: str) -> str:
        """Make a commit as the user would, and return its id. An empty `parent` starts a new history."""
        args = ["commit-tree"]
        # Unlike `git commit`, `commit-tree` does not read this setting itself.
        if self._config.get("commit.gpgsign", "false").lower() not in ("false", "no", "off", "0"):
            args.append("-S")
        if parent:
            args += ["-p", parent]
        # A fresh CI runner has no identity, and that is no reason to fail.
        identity = {key: value for key, value in _FALLBACK_IDENTITY.items() if key not in self._config}
        result = network.run(self._checkout, [*args, "-m", message, tree], identity, self._timeout)
        if result.problem:
            raise network.failure("commit", self._explain(result.problem))
        return result.output.strip()

    def push(self, commit: str, *, replacing: str | None = None) -> str:
        """Push a commit, and return git's complaint or an empty string.

        The push is a fast-forward, unless `replacing` is given. Then it is forced, but only if the branch is
        still at that commit, or still does not exist where `replacing` is empty.
        """
        lease = [] if replacing is None else [f"--force-with-lease={self._ref}:{replacing}"]
        refspec = f"{commit}:{self._ref}"
        problem = self.run("push", "-q", *_PUSH_OPTIONS, *lease, self._remote, refspec).problem
        if not problem:
            return ""
        url = self._config.get(f"remote.{self._remote}.pushurl") or self._config[f"remote.{self._remote}.url"]
        return self._explain(problem, url.removeprefix("file://"))

    def set_refs(self, targets: Mapping[str, str]) -> bool:
        """Point other refs of the remote at objects, or delete those given none. Return whether it worked."""
        refspecs = (f"{oid}:{ref}" for ref, oid in targets.items())
        return not self.run("push", "-q", *_PUSH_OPTIONS, self._remote, *refspecs).problem

    def run(self, *args: str) -> network.Result:
        """Run a git command that may contact the remote, which is never treated as a mirror."""
        return network.run(self._checkout, args, {f"remote.{self._remote}.mirror": "false"}, self._timeout)

    def _try_fetch(self, shallow: bool, also: str) -> str:
        # Only we write this ref, one process at a time, so a lock on it was left by one that was killed.
        folder = self._checkout.common_dir
        for lock in (
            f"{self._local_ref}.lock",
            *(glob.glob(f"{also}/*.lock", root_dir=folder) if also else ()),
        ):
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folder, lock))
        depth = ["--depth=1"] if shallow and self._can_limit_depth() else []
        what = [self._remote, f"+{self._ref}:{self._local_ref}"]
        if also:
            what = ["--prune", *what, f"+{also}/*:{also}/*"]
        return self.run("fetch", "-q", "--no-filter", *_FETCH_OPTIONS, *depth, *what).problem

    def _can_limit_depth(self) -> bool:
        shallow = os.path.join(self._checkout.common_dir, "shallow")
        if not os.path.exists(shallow) or os.path.exists(f"{shallow}.lock"):
            return False
        # A depth takes a lock that a kill would leave in the user's way, so only the first fetch has one.
        return not self._checkout.commit(self._local_ref)

    def _explain(self, problem: str, *other_folders: str) -> str:
        """Add to git's complaint that a disk of this machine is full, since git does not always say so."""
        folders = (self._checkout.common_dir, *other_folders)
        paths = (join(self._checkout.root, folder) for folder in folders)
        if not network.is_disk_full(problem) and any(map(sqlite.is_full, paths)):
            return f"No space left on device\n{problem}"
        return problem

    def _write(self, *args: str, stdin: bytes) -> str:
        return self._checkout.run(*args, stdin=stdin).decode().strip()


def require_remote(config: GitConfig, name: str) -> None:
    """Refuse all but the name of a remote of this clone, since a URL in a file could send memory anywhere."""
    if name.startswith("-") or f"remote.{name}.url" not in config:
        raise InputError(f"this clone has no remote '{name}'; add it, or set share.remote")


def is_unsafe_name(name: str) -> bool:
    """Return whether a tree entry's name could escape a checkout. Servers refuse a tree that has one."""
    return name.lower().rstrip(". ") in ("", ".git", "git~1") or "/" in name or "\\" in name
