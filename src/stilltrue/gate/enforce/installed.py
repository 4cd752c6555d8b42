"""Tells the files that came with an installed package from those that somebody has put beside them.

Packages ship certificates and test keys. A build needs to read those, and a reinstall needs to remove them,
which it could not if they were mounted over.
"""

import csv
import glob
import os
from contextlib import suppress

from stilltrue.base.paths import above

FOLDERS = ("node_modules", "site-packages")
_UNPACKING_SECONDS = 60


class Packages:
    def __init__(self) -> None:
        self._records: dict[str, set[str]] = {}

    def brought(self, path: str) -> bool:
        """Return whether a file or folder came with the package that it is in."""
        top = next((each for each in above(path, "/") if os.path.basename(each) in FOLDERS), "")
        if not top:
            return False
        if top.endswith("node_modules"):
            return _was_unpacked(path, top)
        if top not in self._records:
            self._records[top] = _recorded(top)
        return path in self._records[top]


def _was_unpacked(path: str, top: str) -> bool:
    """Node's installers keep no list of files, so this goes by when the package was unpacked."""
    steps = os.path.relpath(path, top).split("/")
    package = os.path.join(top, *steps[: 2 if steps[0].startswith("@") else 1])
    with suppress(OSError):
        return os.lstat(path).st_mtime <= os.stat(f"{package}/package.json").st_ctime + _UNPACKING_SECONDS
    return False


def _recorded(top: str) -> set[str]:
    """Return the files that Python's installers have listed, and the folders that hold them."""
    files: set[str] = set()
    for record in filter(os.path.isfile, glob.glob(f"{glob.escape(top)}/*.dist-info/RECORD")):
        with suppress(OSError, ValueError, csv.Error), open(record, encoding="utf-8", newline="") as file:
            files.update(os.path.join(top, row[0]) for row in csv.reader(file) if row)
    folders = set(map(os.path.dirname, files))
    return files.union(folders, *(above(each, top) for each in folders))
