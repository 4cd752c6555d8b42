"""Finds the hosts' own allow, ask and deny lists. Each host reads its own format."""

import glob
import os
import tomllib
import warnings
from typing import NamedTuple

from stilltrue import config
from stilltrue.base import textfile
from stilltrue.base.paths import relpath
from stilltrue.errors import InputError
from stilltrue.git import Checkout, WorkTree
from stilltrue.hosts import HOSTS
from stilltrue.hosts.permissions import Permission
from stilltrue.setup import jsonc

_MAX_ENTRIES = 1000


class Entry(NamedTuple):
    source: str
    is_shared: bool
    """The file is the team's. Nothing from a person's own may enter the contract, which is committed."""
    permission: Permission


def read(checkout: Checkout) -> tuple[list[Entry], list[tuple[str, str]]]:
    """Return the entries, and each file that could not be read in full, with the reason."""
    entries, unread, shared = list[Entry](), [], set(WorkTree(checkout).paths())
    for host in HOSTS.values():
        for source, path in (each for pattern in host.permission_files for each in _files(pattern, checkout)):
            real = relpath(os.path.realpath(path), checkout.root)
            is_shared = all(each in shared and ".local." not in each for each in (source, real))
            try:
                with warnings.catch_warnings(action="ignore"):
                    found = list(host.read_permissions(_document(path)))
            except (OSError, InputError, ValueError, SyntaxError, RecursionError, MemoryError) as error:
                unread.append((source, f"it cannot be read: {getattr(error, 'strerror', '') or error}"))
                continue
            found.sort(key=lambda each: each.decision == "allow")
            entries += (Entry(source, is_shared, each) for each in found[:_MAX_ENTRIES])
            if len(found) > _MAX_ENTRIES:
                unread.append((source, f"only its first {_MAX_ENTRIES:,} entries are read"))
    return sorted(entries, key=lambda each: not each.is_shared), unread


def _files(pattern: str, checkout: Checkout) -> list[tuple[str, str]]:
    """Return the name by which each matching file is shown, and its path."""
    start, top = ("~/", os.path.expanduser("~")) if pattern.startswith("~/") else ("", checkout.root)
    names = sorted(glob.glob(pattern.removeprefix("~/"), root_dir=top))
    return [(start + name, f"{top}/{name}") for name in names if os.path.isfile(f"{top}/{name}")]


def _document(path: str) -> object:
    with open(path, "rb") as file:
        text = textfile.strict(file.read(config.MAX_BYTES + 1), config.MAX_BYTES, os.path.basename(path))
    if path.endswith(".json"):
        return jsonc.lenient(text)
    return tomllib.loads(text) if path.endswith(".toml") else text
