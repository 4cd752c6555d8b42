"""What may be saved: gh-aw's filters and size limit, and the screen."""

import json
import os
import re
from contextlib import suppress

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.work.folders import archives
from stilltrue.work.folders.disk import Filtered, Unfit
from stilltrue.work.folders.merging import original_name
from stilltrue.work.folders.model import FolderStore


def check_name(store: FolderStore, name: str) -> None:
    name = original_name(name)
    if store.globs and not any(_matches(glob, name) for glob in store.globs):
        hint = " ('*' stops at a slash, and '**/' needs one)" * any("*" in glob for glob in store.globs)
        raise Filtered(f"it matches none of {' '.join(store.globs)}{hint}")
    if store.extensions and os.path.splitext(name)[1].lower() not in store.extensions:
        raise Filtered(f"its extension is none of {' '.join(store.extensions)}")


def first_reason(store: FolderStore, name: str, reason: Unfit) -> Unfit:
    """What else is wrong with a file does not matter if a filter excludes it."""
    try:
        check_name(store, name)
    except Filtered as filtered:
        return filtered
    return reason


def check_size(store: FolderStore, data: bytes) -> None:
    if len(data) > store.max_file_size:
        raise Unfit(f"it would be {len(data)} bytes, and max-file-size is {store.max_file_size}")


def check_content(name: str, data: bytes, before: bytes = b"") -> None:
    """What the store already held does not keep a file from being changed."""
    if kind := screen.find(name):
        raise Unfit(f"its name seems to contain {kind}")
    text = _text(data)
    kind = screen.find(text)
    with suppress(Unfit):
        if kind and before and screen.find(old := _text(before)):
            known = set(old.split("\n"))
            kind = screen.find("\n".join(line for line in text.split("\n") if line not in known))
    if kind:
        raise Unfit(f"it seems to contain {kind}")


def _matches(glob: str, name: str) -> bool:
    """By the places where each part can end, as a regular expression would backtrack at every star."""
    ends = {0}
    for part in re.split(r"(\*+)", glob):
        if not part.startswith("*"):
            ends = {at + len(part) for at in ends if name.startswith(part, at)}
            continue
        for at in range(min(ends, default=len(name)), len(name)):
            if at in ends and (part != "*" or name[at] != "/"):
                ends.add(at + 1)
    return len(name) in ends


def _text(data: bytes) -> str:
    whole = "\n".join(map(_readable, archives.unpacked(data)))
    return "\n".join((whole, *(_unescaped(line) for line in whole.split("\n") if "\\" in line)))


def _readable(data: bytes) -> str:
    if (text := textfile.source(data)) is not None:
        return text
    # Shorter runs of printable bytes turn up by chance. The second kind is UTF-16 with no mark.
    runs = re.findall(rb"[ -~]{16,}|(?:[ -~]\0){15,}+[ -~]?", data)
    return b"\n".join(runs).replace(b"\0", b"").decode()


def _unescaped(line: str) -> str:
    """JSON's escapes would hide a secret in a saved command or log."""
    return re.sub(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+', lambda found: json.loads(f'"{found[0]}"'), line)
