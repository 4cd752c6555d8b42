"""Runs lint for the hooks, in a process of its own, and saves the result that `stale_lines.py` reads."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress

from stilltrue import screen, system
from stilltrue.base import files
from stilltrue.citations import Citations
from stilltrue.context import stale_lines
from stilltrue.context.stale_lines import Result
from stilltrue.git import Checkout, WorkTree, refs
from stilltrue.instructions import lint
from stilltrue.instructions.lint.pages import Page, pages
from stilltrue.instructions.lint.present import Listing

MAX_SECONDS = 120
_MAX_WATCHED = 150
"""A start looks at each of these, so their number is its cost. A tiny repository is watched whole."""
_MAX_LINES = 200
_MAX_NAMESAKES = 3
_MANIFESTS = ("package.json", "Makefile", "justfile", "pyproject.toml", "Cargo.toml", "go.mod")


def save_result(checkout: Checkout, loaded: Sequence[str]) -> None:
    """Lint the work tree. `loaded` are the files that a hook asks about, which lint may not take."""
    commit, tree = refs.head(checkout) or "none", WorkTree(checkout)
    listing = Listing(tree.paths())
    known = pages(checkout, listing.files)
    asked_before = filter(tree.blob, stale_lines.saved(checkout).get("files", ()))
    paths = (path for page in known for path in (page.path, page.source.path))
    blobs = {path: tree.blob(path) for path in (*paths, *loaded, *asked_before)}
    watched = list(dict.fromkeys(_worth_watching(known, listing)))[:_MAX_WATCHED]
    # This comes before the stamp, because git may refresh its index to answer.
    uncommitted = checkout.changed_since(commit) if commit != "none" else []
    before = stale_lines.stamp(checkout, watched)
    result = {"commit": commit, "files": blobs, "watched": watched, "stamp": before, "lines": []}

    def give_up() -> None:
        # The empty result keeps every start from trying again on the same files.
        _write(checkout, result, MAX_SECONDS)
        system.end(os.getpid(), group=True, forcibly=True)

    with system.deadline(MAX_SECONDS, give_up), closing(Citations(checkout)) as citations:
        try:
            found = lint.stale(checkout, citations)
        except Exception:
            _write(checkout, result, MAX_SECONDS)
            raise
        order = {page.path: at for at, page in enumerate(known)}
        found = sorted(found, key=lambda each: order.get(each.path, 0))[:_MAX_LINES]
        named = [sorted(set(_paths_in(each.message, listing))) for each in found]
        lines = [
            (each.path, each.line, screen.mask(each.message), list(_meant(its_paths, listing)))
            for each, its_paths in zip(found, named, strict=True)
        ]
        # A line is also mended by putting back what it misses, or by undoing an edit.
        mending = [*(path for each in named for path in each), *(path for line in lines for path in line[3])]
        mending += uncommitted if found else []
        more = [path for path in dict.fromkeys(mending) if path not in watched][:_MAX_WATCHED]
        after = stale_lines.stamp(checkout, [*watched, *more])
        if stale_lines.stamp(checkout, watched) == before:
            result |= {"watched": [*watched, *more], "stamp": after, "lines": lines}
        # Time on the processor says how long the next run will take, however busy the machine was.
        _write(checkout, result, sum(os.times()[:4]))


def _worth_watching(known: Sequence[Page], listing: Listing) -> Iterator[str]:
    """Yield the paths whose change, while it is not staged, may make a line stale. The likeliest go first."""
    if len(listing.files) + len(listing.folders) <= _MAX_WATCHED:
        yield from sorted(listing.files | listing.folders)
    yield from filter(listing.files.__contains__, _MANIFESTS)
    for page in known:
        yield from _meant((each.mention.path for each in page.sightings), listing)


def _meant(written: Iterable[str], listing: Listing) -> Iterator[str]:
    """Yield the files and folders that some paths may mean, as people shorten them."""
    for path in written:
        tail = path.removeprefix("./").strip("/")
        yield from [tail] if tail and tail in listing else listing.ending_in(tail)[:_MAX_NAMESAKES]


def _paths_in(message: str, listing: Listing) -> Iterator[str]:
    for word in re.findall(r"[^\s`'\",;:]+", message):
        path = word.lstrip("(").rstrip(".)")
        if ("." in path or "/" in path or listing.ending_in(path)) and ".." not in path:
            yield path


def _write(checkout: Checkout, result: Result, seconds: float) -> None:
    whole = result | {"version": stale_lines.VERSION, "seconds": float(seconds)}
    with suppress(OSError):
        files.write(stale_lines.result_file(checkout), json.dumps(whole).encode())


if __name__ == "__main__":
    save_result(Checkout.find("."), sys.argv[1:])
