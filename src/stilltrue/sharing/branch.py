"""Shares the journal through a git branch. A push is a compare-and-swap, and its loser gets in line."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from stilltrue.base.words import plural
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError
from stilltrue.git import Checkout, network
from stilltrue.git.branch import FILE_MODE, TREE_MODE, RemoteBranch, TreeEntry, is_unsafe_name, require_remote
from stilltrue.git.trees import tree_entries
from stilltrue.journal import Event, Journal
from stilltrue.sharing import lines
from stilltrue.sharing.exchange import Exchange
from stilltrue.sharing.mirror import Mirror, TipFile
from stilltrue.sharing.model import Decide, Part, Synced
from stilltrue.sharing.outgoing import Outgoing
from stilltrue.sharing.turns import TICKETS, Line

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
_INVALID_REF = r"\.\.|\.(lock)?(/|$)|^refs/(tags|remotes|replace|pull)/"
_MAX_MOVED_BRANCHES = 8
_WORDS_PER_SEARCH = 200
MAX_FILE_BYTES = 32 * 2**20


class Tip(NamedTuple):
    commit: str = ""
    """It is empty if there is no branch yet."""
    root: Mapping[str, TreeEntry] = {}
    files: Mapping[str, TreeEntry] = {}
    """The entries of the events folder."""


class GitRemote:
    def __init__(
        self, checkout: Checkout, settings: ShareSettings, journal: Journal, parts: Sequence[Part]
    ) -> None:
        self._branch = Branch(checkout, settings)
        self._settings, self._journal, self._parts = settings, journal, parts
        self._mirror = Mirror(journal)
        self._outgoing = Outgoing(checkout, settings.remote, journal, self._branch.tips_now)
        search = self._branch.lines_in_history
        self._exchange = Exchange(journal, parts, self._outgoing, read=self._read, search=search)

    def pull(self) -> Synced:
        with self._journal.lock("sync"):
            return self._mirror.report(self._load(self._branch.fetch()))

    def sync(self, decide: Decide = tuple, *, erase_history: bool = False) -> Synced:
        with self._journal.lock("sync"), closing(self._branch.line()) as line:
            deadline = time.monotonic() + self._settings.timeout_seconds
            pulled, tries, futile, previous = 0, 0, 0, None
            while True:
                started = time.monotonic()
                tip = self._branch.fetch()
                pause = line.pause(time.monotonic() - started)
                # Reading on near the front of the line leaves little to read in our turn.
                if not pause or line.is_near_front():
                    pulled += self._load(tip)
                if pause:
                    time.sleep(max(started + pause - time.monotonic(), 0))
                    deadline += time.monotonic() - started
                    continue
                for part in self._parts:
                    part.tidy()
                decided = decide()
                if line.is_busy() and (decided or self._mirror.waiting()) and line.join():
                    continue
                pushed, problem = self._try_push(tip, decided, erase_history)
                if not problem:
                    return self._mirror.report(pulled)._replace(pushed=pushed)
                if network.is_denied(problem) and not decided:
                    return self._mirror.report(pulled)._replace(read_only=True)
                tries += 1
                futile = futile + 1 if tip.commit == previous else 0
                # Servers word a lost race in many ways, but then the branch has moved.
                is_race = network.is_race(problem) or self._branch.fetch().commit != tip.commit
                if not is_race or futile == network.MAX_FUTILE_PUSHES or time.monotonic() > deadline:
                    raise network.failure(f"push to {self._settings.remote}", problem)
                previous = tip.commit
                if not line.join():
                    network.back_off(time.monotonic() - started, tries)

    def _load(self, tip: Tip) -> int:
        """Store what is new at the tip, and return how many events that added."""
        self._mirror.create()
        known, due = self._mirror.files(), self._exchange.due()
        entries = {f"{FOLDER}/{name}": entry for name, entry in tip.files.items()}
        unsafe = {name: entry for name, entry in tip.root.items() if is_unsafe_name(name)}
        entries |= {name: entry for name, entry in unsafe.items() if name not in entries}
        loaded = {name: file.oid for name, file in known.items() if name not in due}
        changed = [name for name, entry in entries.items() if loaded.get(name) != entry.oid]
        sizes = self._branch.sizes(entries[name].oid for name in changed)
        files = {name: TipFile(entries[name].oid, sizes.get(entries[name].oid, 0)) for name in changed}
        contents = {}
        for name, (_, size) in files.items():
            inside = name.removeprefix(f"{FOLDER}/")
            is_well_named = inside != name and name.endswith(".jsonl") and not is_unsafe_name(inside)
            if not is_well_named or not entries[name].is_file:
                contents[name] = lines.refused("it is not a file of events")
            elif size > MAX_FILE_BYTES:
                contents[name] = lines.refused(f"it is over {MAX_FILE_BYTES // 2**20} MiB")
        readable = {name: file for name, file in files.items() if name not in contents}
        contents |= self._exchange.contents(zip(readable, self._blobs(readable.values()), strict=True))
        return self._exchange.load(files, contents, known.keys() - entries.keys())

    def _read(self, names: Sequence[str]) -> Iterator[bytes]:
        known = self._mirror.files()
        return self._blobs(known[name] for name in names)

    def _blobs(self, files: Iterable[TipFile]) -> Iterator[bytes]:
        """Read files, the large ones singly, since a small push can hold gigabytes that compress well."""
        for is_large, group in groupby(files, lambda file: file.size > 4 * lines.FILE_BYTES):
            oids = [file.oid for file in group]
            batches = [[oid] for oid in oids] if is_large else [oids]
            for batch in batches:
                yield from self._branch.read(batch)

    def _try_push(self, tip: Tip, decided: Sequence[Event], erase_history: bool) -> tuple[int, str]:
        """Push once. Return how many events that carried, and git's complaint if it failed."""
        push = self._exchange.plan(self._exchange.small_files())
        leaving, rewritten = [*push.events, *decided], push.kept
        # A purge must push even with no events, since another sync may have carried its tombstone.
        has_history_to_erase = erase_history and tip.commit
        if not leaving and not rewritten and not has_history_to_erase:
            return 0, ""
        kept = (line for each in rewritten.values() for line in each)
        added = dict(lines.pack(dict.fromkeys((*kept, *self._outgoing.lines(leaving)))))
        files = {name: entry for name, entry in tip.files.items() if f"{FOLDER}/{name}" not in rewritten}
        files |= {name: self._branch.write_file(data) for name, data in added.items()}
        message = f"Add {plural(len(leaving), 'event')}" if leaving else "Compact"
        new = self._branch.commit(tip, files, message, orphan=erase_history)
        if problem := self._branch.push(new, tip):
            return 0, problem
        if erase_history:
            self._branch.release_history(new)
        stored = {f"{FOLDER}/{name}": (files[name].oid, data) for name, data in added.items()}
        self._exchange.record_push(decided, stored, set(rewritten))
        return len(leaving), ""


class Branch:
    """This is the memory branch, which has a README and one folder of event files."""

    def __init__(self, checkout: Checkout, settings: ShareSettings) -> None:
        self._checkout, self._settings = checkout, settings
        config, remote, ref = checkout.config(), settings.remote, settings.ref
        require_remote(config, remote)
        if not re.fullmatch(r"refs(/\w[\w.+-]*){2,}", ref) or re.search(_INVALID_REF, ref):
            raise InputError(f"share.branch '{settings.branch}' is not a valid branch or ref")
        self._git = RemoteBranch(checkout, config, remote, ref, LOCAL_REF, settings.timeout_seconds)

    def fetch(self) -> Tip:
        if not self._git.fetch("pull", shallow=True, also=TICKETS):
            return Tip()
        names = (f"{LOCAL_REF}^{{commit}}", f"{LOCAL_REF}^{{tree}}", f"{LOCAL_REF}:{FOLDER}")
        (commit, _), (_, top), (_, folder) = self._checkout.objects(names)
        if not commit:
            raise InputError(f"{self._settings.ref} is not a commit; set share.branch to another")
        root = _parse_tree(top, commit)
        has_events = FOLDER in root and root[FOLDER].mode == TREE_MODE
        if root and self._settings.branch != ShareSettings().branch and not self._is_ours(root, has_events):
            raise InputError(f"{self._settings.ref} is not a memory branch; set share.branch to a new name")
        return Tip(commit, root, _parse_tree(folder, commit) if has_events else {})

    def line(self) -> Line:
        return Line(self._checkout, self._git, README)

    def tips_now(self, remembered: Mapping[str, str]) -> list[str]:
        """Ask the remote where some branches stand, given by name with the commit that this clone last saw.

        This clone still remembers a branch after its deletion, a forced push or a change of the remote's URL.
        """
        remote = self._settings.remote
        listed = self._git.run("ls-remote", "--heads", remote)
        if listed.problem:
            raise network.failure(f"push to {remote}", listed.problem)
        rows = (row.partition("\trefs/heads/") for row in listed.output.splitlines())
        heads = {name: commit for commit, _, name in rows if f"refs/heads/{name}" != self._settings.ref}
        tips = {name: heads[name] for name in remembered if name in heads}
        moved = [name for name in tips if tips[name] != remembered[name]]
        # Only a branch's new commits tell whether it still has the old ones. No ref is changed.
        fetched = [tips[name] for name in moved[:_MAX_MOVED_BRANCHES]]
        if fetched and not self._git.fetch_commits(fetched):
            fetched = []
        return [commit for name, commit in tips.items() if commit == remembered[name] or commit in fetched]

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        wanted = "".join(f"{oid}\n" for oid in oids).encode()
        rows = self._checkout.run("cat-file", "--batch-check", stdin=wanted).decode() if wanted else ""
        return {oid: int(size) for oid, *_, size in map(str.split, rows.splitlines()) if size.isdigit()}

    def read(self, oids: Sequence[str]) -> Iterator[bytes]:
        return (data for _, data in self._checkout.objects(oids))

    def lines_in_history(self, words: Sequence[str]) -> Iterator[bytes]:
        """Yield the lines removed by each change to a file that added or removed one of these words."""
        patch = ("-p", "--format=", "-U0", "--text", "--no-renames")
        unfiltered = ("--no-color", "--no-ext-diff", "--no-textconv")
        for first in range(0, len(words), _WORDS_PER_SEARCH):
            search = "-G" + "|".join(words[first : first + _WORDS_PER_SEARCH])
            changes = self._checkout.run("log", *patch, *unfiltered, search, LOCAL_REF, "--", ok=(0, 128))
            yield from (line[1:] for line in changes.split(b"\n") if line.startswith(b"-"))

    def write_file(self, data: bytes) -> TreeEntry:
        return TreeEntry(FILE_MODE, self._git.write_blob(data))

    def commit(self, tip: Tip, files: Mapping[str, TreeEntry], message: str, *, orphan: bool) -> Tip:
        """Commit these event files. All else at the tip stays, since a newer release may need it."""
        root = {**tip.root, FOLDER: TreeEntry(TREE_MODE, self._write_tree(files))}
        root["README.md"] = root.get("README.md") or self.write_file(README)
        parent = "" if orphan else tip.commit
        return Tip(self._git.commit(self._write_tree(root), parent, message), root, files)

    def push(self, new: Tip, old: Tip) -> str:
        """Move the branch only if it is still at `old`. Return git's complaint, or an empty string."""
        return self._git.push(new.commit, replacing=old.commit)

    def release_history(self, tip: Tip) -> None:
        """Point the local ref at a tip with no parent, so that git can collect the old history."""
        self._git.run("update-ref", LOCAL_REF, tip.commit)

    def _is_ours(self, root: Mapping[str, TreeEntry], has_events: bool) -> bool:
        """Return whether this is a memory branch. A wrong setting must never alter a branch of code."""
        if not has_events or root.keys() <= {FOLDER, "README.md"}:
            return has_events
        readme = next(self.read([root["README.md"].oid])) if "README.md" in root else b""
        return readme.startswith(README.partition(b"\n")[0])

    def _write_tree(self, entries: Mapping[str, TreeEntry]) -> str:
        safe = {name: entry for name, entry in entries.items() if not is_unsafe_name(name)}
        return self._git.write_tree(safe)


def _parse_tree(tree: bytes, commit: str) -> dict[str, TreeEntry]:
    rows = tree_entries(tree, commit)
    return {os.fsdecode(name): TreeEntry(mode.lstrip("0"), oid) for mode, name, oid in rows}
