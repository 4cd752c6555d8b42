"""Keeps from an agent the code of files that the contract does not let it read.

A diff or a packet is made from several files and from stored text, so it is shown whole or not at all.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from stilltrue.citations import Anchor, Checker, Citation
from stilltrue.citations.anchors import evidence_paths, places
from stilltrue.errors import InputError
from stilltrue.git.refs import Branches

Rules = Callable[[], Callable[[str], bool] | None]
"""This loads the test of whether a path may be read. It returns None if every path may be."""


class UnreadableError(InputError):
    """A packet would show a file that its judge may not read."""


def screened(rules: Rules | None, checker: Checker, anchor: Anchor, now: Citation) -> Citation:
    """Return a citation without its diff and its note, if those could quote a file that may not be read."""
    if now.status != "valid" and (path := unreadable(rules, checker, paths_of(anchor, now))):
        return now._replace(diff="", note=f"the change is not shown, as the contract keeps {path} from you")
    return now


def check_packet(
    rules: Rules | None, checker: Checker, id: str, anchors: Sequence[Anchor], code: Sequence[str]
) -> None:
    """Refuse a packet that rests on a file which may not be read, or whose `code` has lines of one."""
    if not rules or not _loaded(rules, checker.branches):
        return
    paths = [path for anchor in anchors for path in paths_of(anchor, checker.check(anchor))]
    # A packet may add code that is newly used, under a title that starts with its path.
    titles = (row for row in code if not row.startswith("  "))
    titled = {row[1 : end.start()] for row in titles for end in re.finditer(r"[:,]| \(|$", row)}
    if path := unreadable(rules, checker, [*paths, *filter(checker.tree.exists, sorted(titled))]):
        why = f"as the contract does not let its judge read {path}"
        raise UnreadableError(f"{id[:8]} is not sent, {why}; a person must confirm or revise it")


def paths_of(anchor: Anchor, now: Citation) -> list[str]:
    """Return the files that a citation rests on, or did when it was made."""
    return [now.path, *now.places, *(place.path for place in places(anchor)), *evidence_paths(anchor)]


def unreadable(rules: Rules | None, checker: Checker, paths: Iterable[str]) -> str:
    """Return the first of some paths that may not be read, or an empty string."""
    may_read = _loaded(rules, checker.branches) if rules else None
    return next((path for path in paths if path and not may_read(path)), "") if may_read else ""


@lru_cache(maxsize=1)
def _loaded(rules: Rules, operation: Branches) -> Callable[[str], bool] | None:
    """Load the rules once for each operation, since the contract may change while a server runs."""
    may_read = rules()
    return lru_cache(maxsize=None)(may_read) if may_read else None
