"""What a branch has taken from its base without a merge: by a cherry-pick, or by checking out a file."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from stilltrue.git import Checkout, reflog
from stilltrue.git.changes import Content, sides_of

_MAX_PATHS, _MAX_COMMITS = 200, 1000


class Version(NamedTuple):
    content: Content
    commit: str
    time: int


def versions(
    checkout: Checkout, revisions: Sequence[str], paths: Collection[str]
) -> dict[str, list[Version]]:
    """What some commits made of each path."""
    options = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-follow", "--no-show-signature")
    limits = ("--full-history", "--no-merges", f"-{_MAX_COMMITS}", "--format=%H %ct")
    literal = [f":(literal){path}" for path in paths] if len(paths) <= _MAX_PATHS else []
    rows = iter(checkout.names("log", *options, *limits, *revisions, "--", *literal))
    found: dict[str, list[Version]] = defaultdict(list)
    commit = time = ""
    for row in map(str.strip, rows):
        if not row.startswith(":"):
            commit, time = row.split()
        elif (path := next(rows)) in paths:
            found[path].append(Version(sides_of(row)[1], commit, int(time)))
    return found


def picked(checkout: Checkout, head: str, tip: str, path: str) -> set[str]:
    """The commits of the base that changed a file, and that HEAD has a copy of."""
    form = "--format=%m%x01%H%x01%at%x01%ct%x01%ae %s%x01%b"
    options = ("-z", "--left-right", "--cherry-mark", "--no-merges", "--no-follow", "--no-show-signature")
    output = checkout.names("log", *options, form, f"{head}...{tip}", "--", f":(literal){path}")
    rows = [row.split("\x01", 5) for row in output]
    found = {id for side, id, *_ in rows if side == "="}
    # Settling a conflict changes the patch, but a copy keeps its author, date and subject.
    made_by_pick = {each.new for each in reflog.of_head(checkout) if "cherry-pick" in each.message[:20]}
    copies = set()
    for side, id, authored, committed, label, body in rows:
        if side == "<":
            found.update(re.findall(r"\(cherry picked from commit (\w+)\)", body))
            if authored != committed or id in made_by_pick:
                copies.add((authored, label))
    return found | {id for _, id, authored, _, label, _ in rows if (authored, label) in copies}
