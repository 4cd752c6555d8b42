"""Keeps small records that belong to one worktree. They are never shared, and a damaged one is ignored."""

import json
import os
from contextlib import suppress
from typing import TypeVar

from stilltrue.base import budget, fields, files
from stilltrue.errors import InputError
from stilltrue.git.checkout import Checkout

T = TypeVar("T")

_SMALL_BYTES = 2**18
_COST_OF_A_BYTE = 1 / 2000


def load(checkout: Checkout, name: str, kind: type[T]) -> T | None:
    with suppress(OSError, ValueError, InputError), open(_path(checkout, name), "rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > _SMALL_BYTES:
            budget.spend(size * _COST_OF_A_BYTE)
        return fields.record(kind, json.load(file))
    return None


def save(checkout: Checkout, name: str, record: object) -> None:
    """Write a record if possible. These only prevent false alarms, so a read-only `.git` is no error."""
    path = _path(checkout, name)
    with suppress(OSError):
        files.make_folders(os.path.dirname(path))
        files.write(path, json.dumps(fields.as_json(record, defaults=False)).encode())


def remove(checkout: Checkout, name: str) -> None:
    with suppress(OSError):
        os.remove(_path(checkout, name))


def _path(checkout: Checkout, name: str) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", f"{name}.json")
