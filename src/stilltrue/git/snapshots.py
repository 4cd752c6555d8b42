"""Says what the files of a glob hold, and saves that so that the next process need only look at stamps.

A snapshot stamps three kinds of path. *Rules* are the files that decide what git lists: the index, the ignore
files and the settings. *Folders* are those in which a file of the glob could appear. *Files* are the glob's
own. If no stamp has changed, nothing else is loaded. Otherwise `refreshing.py` brings it up to date.
"""

import marshal
import os
from collections.abc import Callable
from typing import Any

from stilltrue.base import budget, digests

# These stand in place of an id, for a listed path that has no content to read.
GONE = "-gone"
SKIPPED = "-skipped"
UNREADABLE = "-unreadable"
"""The file is too large, or reading it is not allowed. A digest of its start follows."""
FAILED = f"{UNREADABLE} for now"
FOLDER = "-folder"
SUBMODULE = "-submodule"

_GIT_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class Snapshot:
    """This is the part of one tree that a glob matches."""

    def __init__(self, state: str, repositories: dict[str, str], packed_ids: bytes) -> None:
        self.state = state
        """A digest of `ids`."""
        self.repositories = repositories
        """The listed folders that the glob reaches into, each with `FOLDER` or `SUBMODULE`."""
        self.packed_ids = packed_ids
        self._ids: dict[str, str] | None = None

    @classmethod
    def of(cls, ids: dict[str, str]) -> "Snapshot":
        ids = dict(sorted(ids.items()))
        state = digests.sha1("\0".join((*ids, *ids.values())).encode(errors="surrogatepass"))
        repositories = {path: id for path, id in ids.items() if id in (FOLDER, SUBMODULE)}
        return cls(state, repositories, marshal.dumps(ids))

    @property
    def ids(self) -> dict[str, str]:
        """Return the id of each path's content, or the reason why it has none, in the order of the paths."""
        if self._ids is None:
            budget.spend(len(self.packed_ids) / 50_000)
            self._ids = marshal.loads(self.packed_ids)
        return self._ids


def is_content(id: str) -> bool:
    return not id.startswith("-")


def name(glob: str) -> object:
    """Return the name of a glob's record. The variables that choose git's settings are part of it."""
    given = os.environ.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_PARAMETERS")
    settings = sorted(each for each in os.environ.items() if "GIT_CONFIG_" in each[0]) if given else []
    return "snapshot", glob, [os.environ.get(each) for each in _GIT_VARIABLES], settings


def unchanged(saved: Any, changed: Callable[[dict[str, int]], list[str]]) -> Snapshot | None:
    """Return the snapshot in a record, if all its stamps still hold."""
    if saved and not any(changed(saved[kind]) for kind in ("rules", "folders", "files")):
        return Snapshot(saved["state"], saved["repositories"], saved["ids"])
    return None
