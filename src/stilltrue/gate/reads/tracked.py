"""Knows which denied files a repository tracks or ever did, and starts git only after a change."""

import os
from collections.abc import Iterable
from itertools import pairwise

from stilltrue.base.paths import join, slashed
from stilltrue.errors import OutsideError
from stilltrue.gate.reads.denied_files import Denied, OutOfTime
from stilltrue.git import Checkout
from stilltrue.git.checkout import read_git_file

_HISTORY_SECONDS, _BRIEF_SECONDS = 2.5, 0.2
PLAIN_LOG = ("--format=", "-z", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color")

Blobs = dict[str, list[str]]
"""The ids of the contents that each path from the root has had."""


def blobs(checkout: Checkout, denied: Denied, briefly: bool = False) -> Blobs | None:
    """Return the denied files in the index and in all history, or None if that is too long to read."""
    in_index = _in_index(checkout, denied)
    if (in_history := _in_history(checkout, denied, briefly)) is None:
        return None
    return {path: in_index.get(path, []) + in_history.get(path, []) for path in in_index | in_history}


def git(checkout: Checkout, args: Iterable[str], seconds: float, stdin: str = "") -> list[str]:
    """Return the entries that git prints with `-z`. Raises OutOfTime, or OutsideError if git fails."""
    from stilltrue.git.offline import Offline

    words = ["-c", "diff.relative=false", *args]
    try:
        status, output, _ = Offline(*checkout).finish(words, {}, stdin.encode(), seconds)
    except TimeoutError:
        raise OutOfTime from None
    if status not in (0, 1):
        raise OutsideError("git could not list the files")
    return [entry.lstrip("\n") for entry in os.fsdecode(output).split("\0") if entry]


def _in_index(checkout: Checkout, denied: Denied) -> Blobs:
    stamps = denied.stamps(checkout.root)

    def read() -> tuple[tuple[Blobs], list[str]]:
        rows = (row.partition("\t") for row in git(checkout, ["ls-files", "-z", "-s"], denied.seconds_left()))
        found = _denied_among(((path, about.split()[1]) for about, _, path in rows), checkout, denied)
        return (found,), stamps.relative([join(checkout.git_dir, "index")])

    return stamps.remembered(("index", denied.globs), read)[0]


def _in_history(checkout: Checkout, denied: Denied, briefly: bool) -> Blobs | None:
    stamps, name = denied.stamps(checkout.root), ("history", denied.globs)
    saved: tuple[Blobs, list[str], dict[str, int], str] = stamps.load(name) or ({}, [], {}, "")
    found, read_tips, rests_on, given_up_on = saved
    attempt = f"{denied.facts.today} briefly" if briefly else denied.facts.today
    if given_up_on in (denied.facts.today, attempt):
        return None
    if rests_on and not stamps.changed(rests_on):
        return found
    stamp = stamps.clock()
    fetched = [line.partition("\t")[0] for line in read_git_file(checkout.git_dir, "FETCH_HEAD").splitlines()]
    walk = ["--ignore-missing", "--stdin"]
    listing = ["rev-list", "--no-walk", "--all", "--reflog", *walk]
    tips = "".join(
        git(checkout, listing, denied.seconds_left(), "".join(f"{each}\n" for each in fetched))
    ).split()
    # A clone that was made deeper has more history behind the same tips.
    shallow = stamps.relative([join(checkout.common_dir, "shallow")])[0]
    read_tips = [] if stamp(shallow) != rests_on.get(shallow) else read_tips
    if new := set(tips).difference(read_tips):
        wanted = "".join(f"{each}\n" for each in (*new, *(f"^{tip}" for tip in read_tips)))
        log = ["log", *PLAIN_LOG, "--raw", "--no-abbrev", "--no-renames", "--root", "-c", *walk]
        try:
            seconds = _BRIEF_SECONDS if briefly else _HISTORY_SECONDS
            entries = git(checkout, log, min(seconds, denied.seconds_left()), wanted)
        except (OutOfTime, OutsideError):
            stamps.save(name, (found, read_tips, rests_on, attempt))
            return None
        pairs = pairwise(entries)
        changes = ((path, about.split()[-2]) for about, path in pairs if about[:1] == ":" and " " in about)
        for path, ids in _denied_among(changes, checkout, denied).items():
            found[path] = sorted({*found.get(path, ()), *ids})
    stamps.save(
        name, (found, tips, {path: stamp(path) for path in stamps.relative(_ref_files(checkout))}, "")
    )
    return found


def _ref_files(checkout: Checkout) -> list[str]:
    """Return the files and folders of which one changes whenever a commit becomes reachable."""
    paths = [join(checkout.git_dir, name) for name in ("HEAD", "FETCH_HEAD", "logs/HEAD", "reftable")]
    paths += (join(checkout.common_dir, name) for name in ("packed-refs", "shallow", "reftable"))
    return paths + [slashed(folder) for folder, _, _ in os.walk(join(checkout.common_dir, "refs"))]


def _denied_among(entries: Iterable[tuple[str, str]], checkout: Checkout, denied: Denied) -> Blobs:
    from stilltrue.gate.reads.sieve import Sieve

    ids: Blobs = {}
    for path, id in entries:
        ids.setdefault(path, []).append(id)
    sieve, found = Sieve(denied.globs, checkout.root), {}
    likely = ids if sieve.holds_path(checkout.root) else filter(sieve.holds_path, ids)
    for path in likely:
        denied.seconds_left()
        if denied.listed(join(checkout.root, path)):
            found[path] = [id for id in ids[path] if id.strip("0")]
    return found
