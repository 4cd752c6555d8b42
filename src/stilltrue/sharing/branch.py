"""The memory branch as files: fetching its tip, and pushing a new one, with no checkout."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import sqlite
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.sharing import network

FOLDER = "events"
LOCAL_REF = "refs/stilltrue-tip"
README = b"""# Memory branch

This branch is written by `stilltrue sync`. It carries what people and their coding agents have learned
about this repository, and shares no history with the code. Do not merge it.

Each file in `events/` is JSON Lines: one immutable event on each line, with its `format`, `type`,
`record`, `time` and `author`. The files at the tip are the whole state. Their names and order mean nothing.

To remove something, run `stilltrue forget ID`, or `stilltrue purge ID` to take it out of the history too.
A line that is deleted by hand comes back from any clone that still has it.
"""
_UNFIT = r"\.\.|\.(lock)?(/|$)|^refs/(tags|remotes|replace|pull)/"
_FILE, _TREE = "100644", "40000"
_MAX_FETCHES, _MAX_MOVED = 3, 8
_QUIETLY = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap=")


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Tip(NamedTuple):
    commit: str = ""
    """Empty if there is no branch yet."""
    root: Mapping[str, Entry] = {}
    files: Mapping[str, Entry] = {}
    """What is in the events folder."""


class Branch:
    def __init__(self, checkout: Checkout, settings: ShareSettings) -> None:
        self._checkout = checkout
        self._settings = settings
        self._config = checkout.config()
        remote, ref = settings.remote, settings.ref
        # Only a name is taken, since a URL in a repository's settings could send memory anywhere.
        if remote.startswith("-") or f"remote.{remote}.url" not in self._config:
            raise InputError(f"this clone has no remote '{remote}'; add it, or set share.remote")
        if not re.fullmatch(r"refs(/\w[\w.+-]*){2,}", ref) or re.search(_UNFIT, ref):
            raise InputError(f"share.branch '{settings.branch}' is not a valid branch or ref")

    def fetch(self) -> Tip:
        # The git of a sync that was killed may still be fetching, and get to the ref first.
        for _ in range(_MAX_FETCHES):
            if not network.is_race(problem := self._fetch()):
                break
        if "couldn't find remote ref" in problem:
            return Tip()
        if problem:
            reason = network.reason(self._with_cause(problem))
            raise OutsideError(f"cannot pull from {self._settings.remote}: {reason}; nothing was lost")
        return self._tip()

    def _fetch(self) -> str:
        common, remote, ref = self._checkout.common_dir, self._settings.remote, self._settings.ref
        # Only we write this ref, one sync at a time, so a lock on it was left by one that was killed.
        with suppress(FileNotFoundError):
            os.remove(os.path.join(common, f"{LOCAL_REF}.lock"))
        shallow = os.path.join(common, "shallow")
        can_cut = os.path.exists(shallow) and not os.path.exists(f"{shallow}.lock")
        # Only the first time, as a depth takes a lock that a kill would leave in the way of the user's git.
        depth = ["--depth=1"] if can_cut and not self._checkout.commit(LOCAL_REF) else []
        return self._network("fetch", "-q", "--no-filter", *_QUIETLY, *depth, remote, f"+{ref}:{LOCAL_REF}")

    def tips_now(self, remembered: Mapping[str, str]) -> list[str]:
        """Where some of the remote's branches stand, given by name with the commit that this clone last saw.

        What a clone remembers outlives a deletion, a forced push and a change of address.
        """
        remote, seconds = self._settings.remote, self._settings.timeout_seconds
        done = network.run(self._checkout, ("ls-remote", "--heads", remote), {}, seconds)
        if done.problem:
            raise OutsideError(f"cannot push to {remote}: {network.reason(done.problem)}; nothing was lost")
        rows = (row.partition("\trefs/heads/") for row in done.output.splitlines())
        heads = {name: commit for commit, _, name in rows if f"refs/heads/{name}" != self._settings.ref}
        tips = {name: heads[name] for name in remembered if name in heads}
        moved = [name for name in tips if tips[name] != remembered[name]]
        # Only a branch's new commits tell whether it still has the old ones. No ref is changed.
        fetched = [tips[name] for name in moved[:_MAX_MOVED]]
        if fetched and self._network("fetch", "-q", *_QUIETLY, remote, *fetched):
            fetched = []
        return [commit for name, commit in tips.items() if commit == remembered[name] or commit in fetched]

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        wanted = "".join(f"{oid}\n" for oid in oids).encode()
        rows = self._checkout.run("cat-file", "--batch-check", stdin=wanted).decode() if wanted else ""
        return {oid: int(size) for oid, *_, size in map(str.split, rows.splitlines()) if size.isdigit()}

    def read(self, oids: Sequence[str]) -> Iterator[bytes]:
        return (data for _, data in self._checkout.objects(oids))

    def lines_in_history(self, words: Sequence[str]) -> Iterator[bytes]:
        """The lines of each file that lost a line with one of these words."""
        plainly = (
            "--format=",
            "-U0",
            "--text",
            "--no-renames",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
        )
        for first in range(0, len(words), 200):
            pattern = "|".join(words[first : first + 200])
            changes = self._checkout.run("log", "-p", *plainly, f"-G{pattern}", LOCAL_REF, "--", ok=(0, 128))
            yield from (line[1:] for line in changes.split(b"\n") if line.startswith(b"-"))

    def store(self, data: bytes) -> Entry:
        return Entry(_FILE, self._write("hash-object", "-w", "--stdin", "--no-filters", stdin=data))

    def commit(self, tip: Tip, files: Mapping[str, Entry], message: str, *, orphan: bool) -> Tip:
        """A commit with these event files. All else at the tip stays, as a newer release may need it."""
        root = {**tip.root, FOLDER: Entry(_TREE, self._tree(files))}
        root["README.md"] = root.get("README.md") or self.store(README)
        parent = ["-p", tip.commit] if tip.commit and not orphan else []
        # Unlike `git commit`, `commit-tree` does not read this setting itself.
        signs = self._config.get("commit.gpgsign", "false").lower() not in ("false", "no", "off", "0")
        # A fresh CI runner has no identity, and that is no reason to fail.
        unset = (key for key in ("user.name", "user.email") if key not in self._config)
        identity = {key: "stilltrue" if key == "user.name" else "stilltrue@localhost" for key in unset}
        args = ("commit-tree", *["-S"] * signs, *parent, "-m", message, self._tree(root))
        done = network.run(self._checkout, args, identity, self._settings.timeout_seconds)
        if done.problem:
            reason = network.reason(self._with_cause(done.problem))
            raise OutsideError(f"cannot commit: {reason}; nothing was lost")
        return Tip(done.output.strip(), root, files)

    def push(self, new: Tip, old: Tip) -> str:
        """Move the branch only if it is still at `old`. Returns what git said if that failed."""
        remote, ref = self._settings.remote, self._settings.ref
        plainly = ("--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{old.commit}"
        problem = self._network("push", "-q", *plainly, lease, remote, f"{new.commit}:{ref}")
        url = self._config.get(f"remote.{remote}.pushurl") or self._config[f"remote.{remote}.url"]
        return problem and self._with_cause(problem, url.removeprefix("file://"))

    def let_go(self, tip: Tip) -> None:
        """Stop holding the history from before this tip, so that git can collect it."""
        self._network("update-ref", LOCAL_REF, tip.commit)

    def _network(self, *args: str) -> str:
        options = {f"remote.{self._settings.remote}.mirror": "false"}
        return network.run(self._checkout, args, options, self._settings.timeout_seconds).problem

    def _with_cause(self, problem: str, *more: str) -> str:
        """Git does not always say that a disk is full. Of one on this machine, we can find out."""
        folders = (os.path.join(self._checkout.root, each) for each in (self._checkout.common_dir, *more))
        is_full = not network.lacks_room(problem) and any(map(sqlite.is_full, folders))
        return f"No space left on device\n{problem}" if is_full else problem

    def _tip(self) -> Tip:
        names = (f"{LOCAL_REF}^{{commit}}", f"{LOCAL_REF}^{{tree}}", f"{LOCAL_REF}:{FOLDER}")
        (commit, _), (_, top), (_, folder) = self._checkout.objects(names)
        if not commit:
            raise InputError(f"{self._settings.ref} is not a commit; set share.branch to another")
        root = _entries(top, len(commit) // 2)
        has_events = FOLDER in root and root[FOLDER].mode == _TREE
        if root and self._settings.branch != ShareSettings().branch and not self._is_ours(root, has_events):
            raise InputError(f"{self._settings.ref} is not a memory branch; set share.branch to a new name")
        return Tip(commit, root, _entries(folder, len(commit) // 2) if has_events else {})

    def _is_ours(self, root: Mapping[str, Entry], has_events: bool) -> bool:
        """A slip in the settings must never commit to, or rewrite, a branch of code."""
        if not has_events or root.keys() <= {FOLDER, "README.md"}:
            return has_events
        readme = next(self.read([root["README.md"].oid])) if "README.md" in root else b""
        return readme.startswith(README.partition(b"\n")[0])

    def _tree(self, entries: Mapping[str, Entry]) -> str:
        kinds = {_TREE: "tree", "160000": "commit"}
        rows = (
            f"{mode} {kinds.get(mode, 'blob')} {oid}\t{name}\0"
            for name, (mode, oid) in entries.items()
            if not is_hostile(name)
        )
        return self._write("mktree", "-z", "--missing", stdin=os.fsencode("".join(rows)))

    def _write(self, *args: str, stdin: bytes) -> str:
        return self._checkout.run(*args, stdin=stdin).decode().strip()


def is_hostile(name: str) -> bool:
    """Names that would leave a checkout's folder, and for which a server refuses the whole tree."""
    return name.lower().rstrip(". ") in ("", ".git", "git~1") or "/" in name or "\\" in name


def _entries(tree: bytes, oid_bytes: int) -> dict[str, Entry]:
    rows = re.findall(rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % oid_bytes, tree)
    return {os.fsdecode(name): Entry(mode.decode().lstrip("0"), oid.hex()) for mode, name, oid in rows}
