"""Reads from git what the fact files have been, and so which promoted facts were deleted."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.base import textfile
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout, refs, statefiles
from stilltrue.memory.facts import FOLDER

_ID = re.compile(r"""(?m)^id:\s*["']?([0-9a-f]{8})[0-9a-f]{8}""")
_ID_IN_NAME = re.compile(r"\b([0-9a-f]{8})\.md$")


class Change(NamedTuple):
    commit: str
    path: str
    old: tuple[str, ...]
    """The ids of the file's content in the commit's parents that have it."""
    new: str
    """The id of its content in the commit, or an empty string if that deleted it."""


class Filed(NamedTuple):
    """This is what one commit's history shows of promoted facts."""

    commit: str
    ids: tuple[str, ...] = ()
    """The short id of each fact that has ever had a file."""
    edges: tuple[str, ...] = ()
    since: int = 0
    """The commits at which a shallow clone's history stops, and the time of the latest."""


def changes(checkout: Checkout, *revisions: str, ok: tuple[int, ...] = (0, 128)) -> list[Change]:
    """Return the changes to fact files in some history, newest first. `ok` has the statuses git may give."""
    options = ("--format=%H", "--raw", "-c", "--root", "-z", "--no-abbrev", "--no-renames", "--topo-order")
    plain = ("--no-show-signature", "--no-follow", "--no-color")
    output = checkout.run("log", *options, *plain, *revisions, "--", FOLDER, ok=ok)
    rows = iter(os.fsdecode(output).split("\0"))
    commit, found = "", []
    for row in map(str.strip, rows):
        if row.startswith(":"):
            *old, new = (each if each.strip("0") else "" for each in row.split() if len(each) >= 40)
            found.append(Change(commit, next(rows, ""), tuple(filter(None, old)), new))
        elif row:
            commit = row
    return found


def last_texts(checkout: Checkout, commit: str) -> dict[str, bytes]:
    """Return, by its short id, what the file of each promoted fact last held in a commit's history."""
    return dict(reversed(list(_with_ids(checkout, commit)))) if commit else {}


def filed(checkout: Checkout) -> Filed:
    """Return what HEAD's history shows. Git is asked once for each commit."""
    head = refs.head(checkout)
    known = statefiles.load(checkout, "filed", Filed)
    if known and known.commit == head and all(map(checkout.is_shallow_edge, known.edges)):
        return known
    found = Filed(head, tuple(last_texts(checkout, head)))
    if head and checkout.is_shallow():
        rows = checkout.text("rev-list", "--max-parents=0", "--timestamp", head, "--").split("\n")
        edges = {
            commit: int(time) for time, commit in map(str.split, rows) if checkout.is_shallow_edge(commit)
        }
        found = found._replace(edges=tuple(edges), since=max(edges.values(), default=0))
    statefiles.save(checkout, "filed", found)
    return found


def _with_ids(checkout: Checkout, commit: str) -> Iterator[tuple[str, bytes]]:
    from stilltrue.git.offline import Offline  # A hook finds its answer in the state file.

    offline = Offline(*checkout)
    written = [change for change in changes(offline, commit) if change.new]
    try:
        texts = [data for _, data in offline.objects([change.new for change in written])]
    except OutsideError:
        # A partial clone lacks old files, but `promote` also puts the id in the name.
        texts = [b""] * len(written)
    for change, data in zip(written, texts, strict=True):
        if found := _ID.search(textfile.source(data) or "") or _ID_IN_NAME.search(change.path):
            yield found[1], data
