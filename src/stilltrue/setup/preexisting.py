"""What `uninstall` could not work out from the files alone, such as an empty object that was there first."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import files
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout


class Originals(NamedTuple):
    texts: dict[str, str]
    """Files as they were, but only those that taking our entries out would not give back."""
    folders: set[str]
    """The folders that were there, and empty."""


def load(checkout: Checkout) -> Originals:
    """Another clone has no record, so a damaged one is no reason to stop either."""
    with suppress(OSError, ValueError, TypeError), open(_path(checkout), "rb") as file:
        match json.load(file):
            case {"texts": dict(texts), "folders": list(folders)}:
                return Originals({k: v for k, v in texts.items() if isinstance(v, str)}, set(folders))
    return Originals({}, set())


def save(checkout: Checkout, originals: Originals) -> None:
    if originals == load(checkout):
        return
    path = _path(checkout)
    try:
        if not any(originals):
            os.remove(path)
            return
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        record = {"texts": originals.texts, "folders": sorted(originals.folders)}
        # A host's settings may hold a token.
        files.write(path, json.dumps(record).encode(), private=True)
    except OSError as error:
        raise OutsideError(f"cannot write {path}: {error.strerror}") from None


def _path(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", "setup.json")
