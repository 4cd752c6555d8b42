"""Runs lint for the hooks, in a process of its own, and saves the result that `stale_lines.py` reads."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress

from stilltrue import screen, system
from stilltrue.base import digests, files
from stilltrue.base.paths import relpath
from stilltrue.citations import Citations
from stilltrue.context import stale_lines
from stilltrue.context.stale_lines import Result
from stilltrue.gate import folder_trust
from stilltrue.git import Checkout, WorkTree, refs
from stilltrue.instructions import lint
from stilltrue.instructions.lint.pages import Page, pages
from stilltrue.instructions.lint.present import Listing
from stilltrue.instructions.recheck import verdicts

MAX_SECONDS = 120
_MAX_WATCHED = 150
"""Where no line is stale, a start looks at no more paths than this. A tiny repository is watched whole."""
_MAX_LINES = 200
_MAX_NAMESAKES = 3
_MANIFESTS = ("package.json", "Makefile", "justfile", "pyproject.toml", "Cargo.toml", "go.mod")
_NOTHING: Result = {"commit": "", "files": {}, "watched": [], "stamp": 0, "lines": []}
"""This result stands for no commit."""


def save_result(checkout: Checkout, loaded: Sequence[str]) -> None:
    """Lint the work tree. `loaded` are the files that a hook asks about, which lint may not take."""
    last = stale_lines.saved(checkout)
    asked = [*loaded, *filter(WorkTree(checkout).blob, last.get("files", ()))]
    # With this in its place, hooks do not go on checking the old result while they wait.
    _write(checkout, _NOTHING, last.get("seconds", 0))

    def give_up() -> None:
        _write(checkout, _NOTHING, MAX_SECONDS)
        system.end(os.getpid(), group=True, forcibly=True)

    try:
        with system.deadline(MAX_SECONDS, give_up):
            result = _result(checkout, asked)
    except Exception:
        # A failure counts as slow, so that lint rests and is not started again by every hook.
        _write(checkout, _NOTHING, max(_seconds_used(), stale_lines.SLOW_SECONDS))
        raise
    _write(checkout, result, _seconds_used())


def _seconds_used() -> float:
    """Time on the processor says how long the next run will take, however busy the machine was."""
    return sum(os.times()[:4])


def _result(checkout: Checkout, asked: Sequence[str]) -> Result:
    """Return the stale lines, and what must stay as it is for them to be named.

    Any edit may mend a line, so a result with lines watches everything. One without can only be late with
    a line, so it watches what is cheap to look at.
    """
    commit, tree = refs.head(checkout) or "none", WorkTree(checkout)
    listing = Listing(tree.paths())
    known = pages(checkout, listing.files)
    paths = (path for page in known for path in (page.path, page.source.path))
    blobs = {path: tree.blob(path) for path in (*paths, *asked)}
    judged = relpath(verdicts.database(checkout), checkout.root)
    everything = sorted({*listing.files, *listing.folders, judged})
    likeliest = list(dict.fromkeys(_worth_watching(checkout, known, listing)))[:_MAX_WATCHED]
    stamp_of_everything, stamp = (files.stamp(checkout.root, each) for each in (everything, likeliest))

    found = _stale(checkout, known)
    result = {"commit": commit, "files": blobs, "watched": likeliest, "stamp": stamp, "lines": []}
    if not found:
        return result
    # What a line misses may come back in a folder that git ignores, or that is empty.
    missed = sorted({path for each in found for path in _paths_in(each.message)}.difference(everything))
    stamp = files.stamp(checkout.root, [*everything, *missed])
    is_same_listing = set(WorkTree(checkout).paths()) == listing.files
    if not is_same_listing or files.stamp(checkout.root, everything) != stamp_of_everything:
        return _NOTHING
    lines = [
        (each.path, each.line, screen.mask(each.message), listing.named_in(each.message)) for each in found
    ]
    return result | {"watched": [*everything, *missed], "stamp": stamp, "lines": lines}


def _stale(checkout: Checkout, known: Sequence[Page]) -> list[lint.Finding]:
    """Return the findings that no recheck has overruled, in the order in which hosts read the files."""
    with closing(Citations(checkout)) as citations:
        found = lint.stale(checkout, citations)
    overruled = verdicts.overruled(checkout)
    found = [each for each in found if (each.path, digests.of_parts(each.message)) not in overruled]
    order = {page.path: at for at, page in enumerate(known)}
    return sorted(found, key=lambda each: order.get(each.path, 0))[:_MAX_LINES]


def _worth_watching(checkout: Checkout, known: Sequence[Page], listing: Listing) -> Iterator[str]:
    """Yield the paths whose change may make a line stale. The likeliest go first."""
    yield relpath(os.path.join(checkout.git_dir, "index"), checkout.root)
    if len(listing.files) + len(listing.folders) < _MAX_WATCHED:
        yield from sorted(listing.files | listing.folders)
    yield from filter(listing.files.__contains__, _MANIFESTS)
    for page in known:
        yield from _meant((each.mention.path for each in page.sightings), listing)


def _meant(written: Iterable[str], listing: Listing) -> Iterator[str]:
    """Yield the files and folders that some paths may mean, as people shorten them."""
    for path in written:
        tail = path.removeprefix("./").strip("/")
        yield from [tail] if tail and tail in listing else listing.ending_in(tail)[:_MAX_NAMESAKES]


def _paths_in(message: str) -> Iterator[str]:
    for word in re.findall(r"[^\s`'\",;:]+", message):
        path = word.lstrip("(").rstrip(".)")
        if ("." in path or "/" in path) and ".." not in path:
            yield path


def _write(checkout: Checkout, result: Result, seconds: float) -> None:
    whole = result | {"version": stale_lines.VERSION, "seconds": float(seconds)}
    with suppress(OSError):
        files.write(stale_lines.result_file(checkout), json.dumps(whole).encode())


if __name__ == "__main__":
    with folder_trust.restraining_git("."):
        save_result(Checkout.find("."), sys.argv[1:])
