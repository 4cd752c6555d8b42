"""Globs, expanded against the real file system with a bound on the work."""

import os
from fnmatch import fnmatchcase

from stilltrue.shell.records import Findings

MAX_ENTRIES = 5000
_MAX_PATTERN = 512


def matches(pattern: str, folder: str, findings: Findings) -> list[str | None]:
    """The names that a glob becomes. None stands for any that were not worked out."""
    if "[:" in pattern or "[=" in pattern or "[." in pattern or len(pattern) > _MAX_PATTERN:
        return [None]
    names, seen = ["/" if pattern.startswith("/") else ""], 0
    for piece in filter(None, pattern.replace("[^", "[!").split("/")):
        found = []
        for name in names:
            if not any(char in piece for char in "*?["):
                found.append(os.path.join(name, piece))
                continue
            entries = _entries(os.path.join(folder, name))
            seen += len(entries) + 1
            findings.spend(50 + len(entries))
            if seen > MAX_ENTRIES:
                return [None]
            visible = (entry for entry in entries if entry[0] != "." or piece[0] == ".")
            found += [os.path.join(name, entry) for entry in visible if fnmatchcase(entry, piece)]
        names = found
    return [name for name in names if os.path.lexists(os.path.join(folder, name))]


def _entries(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.name for _, entry in zip(range(MAX_ENTRIES), entries, strict=False))
    except (OSError, ValueError):
        return []
