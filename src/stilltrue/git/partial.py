"""Fetches the few objects that are needed from those that a partial clone lacks.

Left to itself, git makes one request for each object that a command happens to look at.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from stilltrue.base import budget, clock
from stilltrue.base.records import NamedTuple
from stilltrue.errors import OutsideError
from stilltrue.git import network, statefiles
from stilltrue.git.checkout import Checkout, read_git_file
from stilltrue.git.offline import Offline

MAX_OBJECTS = 200
"""So many files are fetched for one look at a commit, and the folders of so many commits for one walk."""
SECONDS, HOOK_SECONDS = 60, 4
_STATE = "hung"
_OPTIONS = "-q --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules --filter=blob:none"


class NotFetchedError(OutsideError):
    """A partial clone lacks something, and it could not be fetched or is too much to fetch."""


class _Hung(NamedTuple):
    time: float = 0.0
    seconds: int = 0


class Lacking:
    """Knows which files of a commit this clone lacks. A treeless clone first fetches their names."""

    def __init__(self, checkout: Checkout, commit: str, seconds: int, *, is_bounded: bool) -> None:
        """Each fetch may take so many `seconds`. With `is_bounded`, they bring `MAX_OBJECTS` at most."""
        self._checkout, self._commit, self._seconds = checkout, commit, seconds
        self._allowed = MAX_OBJECTS if is_bounded else float("inf")
        self.ids = self._missing()
        tree = checkout.text("cat-file", "commit", commit).split()[1]
        if tree in self.ids:
            _fetch(checkout, [tree], seconds)
            self.ids = self._missing()

    def listing(self, folder: str) -> list[str]:
        """Return the rows of `ls-tree -l`, which would fetch each file for its size. A lacking one has 0."""
        listed = self._checkout.names("ls-tree", "-z", "-r", "-t", self._commit, "--", folder)
        rows = [(*details.split(), path) for details, _, path in (row.partition("\t") for row in listed)]
        present = _lines(id for _, kind, id, _ in rows if kind == "blob" and id not in self.ids)
        answers = self._checkout.run("cat-file", "--batch-check", stdin=present).decode()
        sizes = {words[0]: words[-1] for words in map(str.split, answers.splitlines())}
        return [f"{mode} {kind} {id} {sizes.get(id, 0)}\t{path}" for mode, kind, id, path in rows]

    def fetch(self, ids: Iterable[str]) -> None:
        """Fetch those of the files that are lacking."""
        wanted = sorted(self.ids.intersection(ids))
        if len(wanted) > self._allowed:
            raise NotFetchedError(
                f"this would fetch over {MAX_OBJECTS} files of {self._commit[:12]} into a partial clone; "
                "run it in a full clone"
            )
        _fetch(self._checkout, wanted, self._seconds)
        self._allowed -= len(wanted)
        self.ids.difference_update(wanted)

    def _missing(self) -> set[str]:
        options = ("--no-walk", "--objects", "--quiet", "--missing=print")
        listed = self._checkout.text("rev-list", *options, self._commit, "--")
        return {row[1:] for row in listed.split() if row.startswith("?")}


def fetch(checkout: Checkout, ids: Collection[str]) -> None:
    """Fetch together those of some files or folders that a partial clone lacks."""
    if ids and checkout.is_partial():
        _fetch(checkout, sorted(set(ids) - _present(checkout, ids)), SECONDS)


def obtainable(checkout: Checkout, ids: Collection[str]) -> set[str]:
    """Fetch what can be fetched of some files, and return the ids of those that the clone then has."""
    with suppress(NotFetchedError):
        fetch(checkout, ids)
    return _present(checkout, ids)


def fetch_commit(checkout: Checkout, commit: str, seconds: int) -> None:
    """Fetch all the files of a commit that a partial clone lacks."""
    if checkout.is_partial():
        lacking = Lacking(checkout, commit, seconds, is_bounded=False)
        lacking.fetch(lacking.ids)


def for_walk(checkout: Checkout, *revisions: str) -> Checkout:
    """Return a checkout in which to ask which files the commits of a history changed.

    A treeless clone fetches the folders of the newest commits, in one request. Git stops with the status 128
    where a walk goes past what the clone has.
    """
    if not _is_treeless(checkout):
        return checkout
    with suppress(NotFetchedError):
        fetch_folders(checkout, f"-{MAX_OBJECTS}", *revisions)
    return Offline(*checkout)


def fetch_folders(checkout: Checkout, *revisions: str) -> None:
    """In a treeless clone, fetch together the names of the files in some commits and their parents."""
    if _is_treeless(checkout):
        rows = checkout.text("rev-list", "--boundary", "--format=%T", *revisions, "--", ok=(0, 128))
        fetch(checkout, [row for row in rows.splitlines() if not row.startswith("commit ")])


def _is_treeless(checkout: Checkout) -> bool:
    return bool(re.search(r"(?i)partialclonefilter *=.*tree", read_git_file(checkout.common_dir, "config")))


def _present(checkout: Checkout, ids: Collection[str]) -> set[str]:
    options = ("--objects", "--no-object-names", "--filter=tree:0", "--missing=allow-any", "--ignore-missing")
    return set(checkout.run("rev-list", *options, "--stdin", stdin=_lines(ids)).decode().split())


def _fetch(checkout: Checkout, ids: Sequence[str], seconds: int) -> None:
    for first in range(0, len(ids), 2 * MAX_OBJECTS):
        if problem := _unless_just_hung(checkout, ids[first : first + 2 * MAX_OBJECTS], seconds):
            raise NotFetchedError(
                f"this partial clone lacks files that are needed, and cannot fetch them ({problem}); "
                "try again when the remote can be reached"
            )


def _unless_just_hung(checkout: Checkout, ids: Sequence[str], seconds: int) -> str:
    """Try to fetch, unless the remote has just kept another process or step waiting as long in vain."""
    seconds = min(seconds, HOOK_SECONDS) if budget.is_limited() else seconds
    hung = statefiles.load(checkout, _STATE, _Hung)
    if hung and hung.seconds >= seconds and 0 <= clock.real() - hung.time < SECONDS:
        return "the remote has just failed to answer"
    began = clock.real()
    problem = _try_remotes(checkout, ids, seconds)
    if problem and clock.real() - began >= HOOK_SECONDS:
        statefiles.save(checkout, _STATE, _Hung(clock.real(), seconds))
    return problem


def _try_remotes(checkout: Checkout, ids: Sequence[str], seconds: int) -> str:
    """Ask each remote that has promised objects until one sends them, or else return the last reason."""
    if os.environ.get("GIT_NO_LAZY_FETCH", "").lower() not in ("", "0", "false", "no", "off"):
        return "GIT_NO_LAZY_FETCH is set"
    config = checkout.config()
    names = [found[1] for key in config if (found := re.fullmatch(r"remote\.(.+)\.promisor", key))]
    problem = "no remote has promised them"
    for remote in names or filter(None, [config.get("extensions.partialclone")]):
        args = ["fetch", *_OPTIONS.split(), "--", remote, *ids]
        problem = network.run(checkout, args, {"fetch.negotiationAlgorithm": "noop"}, seconds).problem
        if not problem:
            break
    return network.reason(problem).removesuffix(" (share.timeout_seconds)")


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{id}\n" for id in ids).encode()
