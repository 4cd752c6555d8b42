"""A branch of plain files: fetching it, and adding a commit to it, with no checkout."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.sharing import network
from stilltrue.work.folders.bases import digest
from stilltrue.work.folders.model import MAX_BYTES, Files, FolderStore

_FILE, _TREE = "100644", "040000"


class Entry(NamedTuple):
    mode: str
    kind: str
    oid: str
    size: int = 0

    @property
    def is_plain(self) -> bool:
        return self.mode.startswith("100") and self.size <= MAX_BYTES


class Tip(NamedTuple):
    commit: str
    """Empty if there is no branch yet."""
    entries: Mapping[str, Entry]
    """By path, and folders are not among them."""
    trees: Mapping[str, Entry]


class Branch:
    def __init__(self, checkout: Checkout, share: ShareSettings, store: FolderStore) -> None:
        self._git, self._share, self._store = checkout, share, store
        self._config = checkout.config()
        self._ref = f"refs/heads/{store.branch}"
        self.remote = self._remote()
        self.identity = digest(self.remote, store.branch)
        self._local = f"refs/stilltrue-folders/{self.identity}"

    def open(self) -> Tip:
        """The first fetch, which refuses a branch that has another use."""
        store, wanted = self._store, self._ref.casefold()
        if not store.wiki and not store.target_repo:
            checked_out = re.findall(r"(?m)^branch (.*)", self._git.text("worktree", "list", "--porcelain"))
            checked_out.append(f"refs/heads/{os.environ.get('GITHUB_HEAD_REF', '')}")
            if wanted in map(str.casefold, checked_out):
                raise self._taken("checked out")
        if wanted in (self._share.ref.casefold(), ShareSettings().ref):
            raise self._taken("the journal's branch")
        listed = self._network("ls-remote", "--symref", self.remote, "HEAD", self._ref)
        if listed.problem:
            raise self._unreachable(listed.problem)
        # A remote does not name a default branch that has no commit yet.
        defaults = re.findall(r"(?m)^ref: (\S+)\tHEAD$", listed.output) or [
            "refs/heads/main",
            "refs/heads/master",
        ]
        if not store.wiki and wanted in map(str.casefold, defaults):
            raise self._taken("the default branch")
        tip = self.fetch() if f"\t{self._ref}\n" in listed.output else Tip("", {}, {})
        is_unmarked = store.create_orphan and not store.branch.startswith("memory/")
        if tip.commit and is_unmarked and self._git.merge_base(tip.commit, "HEAD"):
            raise self._taken("a branch of the code")
        return tip

    def fetch(self) -> Tip:
        # Only we write this ref, one at a time, so a lock on it was left by a run that was killed.
        with suppress(FileNotFoundError):
            os.remove(os.path.join(self._git.common_dir, f"{self._local}.lock"))
        quietly = ("-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        span = f"+{self._ref}:{self._local}"
        problem = self._network("fetch", *quietly, "--no-filter", "--refmap=", self.remote, span).problem
        if "couldn't find remote ref" in problem:
            return Tip("", {}, {})
        if problem:
            raise self._unreachable(problem)
        commit = self._git.require_commit(self._local)
        entries: dict[str, Entry] = {}
        trees: dict[str, Entry] = {}
        for row in self._git.names("ls-tree", "-rtlz", commit):
            details, _, name = row.partition("\t")
            mode, kind, oid, size = details.split()
            (trees if kind == "tree" else entries)[name] = Entry(mode, kind, oid, int(size.strip("-") or 0))
        return Tip(commit, entries, trees)

    def read(self, tip: Tip, names: Iterable[str]) -> Files:
        """Those that are plain files at the tip."""
        oids = {name: entry.oid for name in names if (entry := tip.entries.get(name)) and entry.is_plain}
        found = dict(self._git.objects(list(oids.values())))
        if "" in found:
            raise OutsideError(f"this clone lacks a file of {self._store.branch}; run 'git fsck'")
        return {name: found[oid] for name, oid in oids.items()}

    def holds(self, tip: Tip, commit: str) -> bool:
        return bool(tip.commit) and self._git.merge_base(commit, tip.commit) == commit

    def unchanged_since(self, tip: Tip, time: float) -> set[str]:
        if not tip.commit:
            return set()
        plainly = ("-z", "--root", "-m", "--name-only", "--no-renames", "--no-show-signature")
        recent, when = set(), 0
        # No path starts with a slash, so that marks a commit's time.
        for word in self._git.names("log", *plainly, "--format=/%ct", tip.commit, "--"):
            if word.startswith("/"):
                when = int(word[1:])
            elif when >= time:
                recent.add(word.removeprefix("\n"))
        return {name for name, entry in tip.entries.items() if entry.is_plain} - recent

    def commit(self, tip: Tip, changes: Mapping[str, bytes | None]) -> str:
        run = os.environ.get("GITHUB_RUN_ID", "")
        subject = "Update repo memory" + f" from workflow run {run}" * run.isdecimal()
        # Two writers that add the same row in the same second must not make the same commit.
        message = f"{subject}\n\nSave-Id: {os.urandom(8).hex()}"
        signs = self._config.get("commit.gpgsign", "false").lower() not in ("false", "no", "off", "0")
        fallback = {"user.name": "stilltrue", "user.email": "stilltrue@localhost"}
        identity = {key: value for key, value in fallback.items() if key not in self._config}
        parent = ["-p", tip.commit] if tip.commit else []
        args = ("commit-tree", *["-S"] * signs, *parent, "-m", message, self._tree(tip, changes))
        done = network.run(self._git, args, identity, self._share.timeout_seconds)
        if done.problem:
            raise OutsideError(f"cannot commit: {network.reason(done.problem)}; nothing was lost")
        return done.output.strip()

    def push(self, commit: str) -> str:
        """Never forced, so it fails if the branch has moved on. Returns what git said then."""
        plainly = ("-q", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
        return self._network("push", *plainly, self.remote, f"{commit}:{self._ref}").problem

    def _tree(self, tip: Tip, changes: Mapping[str, bytes | None]) -> str:
        """Only the folders above a change are written again."""
        folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        for path, entry in (*tip.trees.items(), *tip.entries.items()):
            if path not in changes or entry.kind == "tree":
                folders[path.rpartition("/")[0]][path] = entry
        for path, oid in self._blobs({n: data for n, data in changes.items() if data is not None}).items():
            mode = tip.entries[path].mode if path in tip.entries else _FILE
            folders[path.rpartition("/")[0]][path] = Entry(mode, "blob", oid)
        for path in sorted({above for name in changes for above in parents(name)}, key=len, reverse=True):
            siblings = folders[path.rpartition("/")[0]]
            if folders[path]:
                siblings[path] = Entry(_TREE, "tree", self._level(folders[path]))
            elif path in siblings and siblings[path].kind == "tree":
                del siblings[path]
        return self._level(folders[""])

    def _level(self, entries: Mapping[str, Entry]) -> str:
        rows = (f"{e.mode} {e.kind} {e.oid}\t{path.rpartition('/')[2]}\0" for path, e in entries.items())
        return self._git.run("mktree", "-z", "--missing", stdin=os.fsencode("".join(rows))).decode().strip()

    def _blobs(self, files: Files) -> dict[str, str]:
        with tempfile.TemporaryDirectory() as scratch:
            paths = [os.path.join(scratch, str(number)) for number in range(len(files))]
            for path, data in zip(paths, files.values(), strict=True):
                with open(path, "wb") as file:
                    file.write(data)
            listed = os.fsencode("".join(f"{path}\n" for path in paths))
            oids = self._git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed)
        return dict(zip(files, oids.decode().split(), strict=True))

    def _remote(self) -> str:
        """Only a remote that the clone has, since a name in a workflow file could send memory anywhere."""
        store, name = self._store, self._share.remote
        urls = {
            found[1]: re.sub(r"(\.git)?/*$", "", url).casefold()
            for key, url in self._config.items()
            if (found := re.fullmatch(r"remote\.([^-].*)\.url", key))
        }
        if name not in urls:
            raise InputError(f"this clone has no remote '{name}'; add it, or set share.remote")
        if not store.target_repo and not store.wiki:
            return name
        wanted = (store.target_repo or "/".join(re.split("[/:]", urls[name])[-2:])) + ".wiki" * store.wiki
        for other, url in urls.items():
            if url.endswith((f"/{wanted.casefold()}", f":{wanted.casefold()}")):
                return other
        raise InputError(f"the store '{store.id}' is kept in {wanted}; add that with 'git remote add'")

    def _network(self, *args: str) -> network.Done:
        options = {f"remote.{self.remote}.mirror": "false"}
        return network.run(self._git, args, options, self._share.timeout_seconds)

    def _taken(self, why: str) -> InputError:
        store = self._store
        return InputError(f"{store.branch} is {why}; give the store its own, such as memory/{store.id}-files")

    def _unreachable(self, problem: str) -> OutsideError:
        return OutsideError(f"cannot fetch from {self.remote}: {network.reason(problem)}; nothing was lost")


def parents(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]
