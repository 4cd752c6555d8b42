"""Records what became of each of the hosts' notes in this clone. It holds no text, and is never shared."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import fields, files
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout


class Entry(NamedTuple):
    host: str
    file: str
    after: str
    """The key of the note before it in its file, by which a note that is rewritten in place is known."""
    memory: str = ""
    """The id of the memory that it became. It is empty for a note that was declined or skipped."""


def load(checkout: Checkout) -> dict[str, Entry]:
    """Return the entries by their notes' keys. If the file is damaged, notes are merely offered again."""
    with suppress(OSError, ValueError, AttributeError, InputError), open(_path(checkout), "rb") as file:
        return {key: fields.record(Entry, entry) for key, entry in json.load(file).items()}
    return {}


def save(checkout: Checkout, entries: Mapping[str, Entry]) -> None:
    path = _path(checkout)
    try:
        os.makedirs(checkout.state_folder, mode=0o700, exist_ok=True)
        files.write(path, json.dumps({key: entry._asdict() for key, entry in entries.items()}).encode())
    except OSError as error:
        raise OutsideError(f"cannot write {path}: {error.strerror}; notes may be offered again") from None


def _path(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, "host-notes.json")
