"""Checks what may be saved, by gh-aw's filters and size limit and by the screen, which sees into archives."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.work.folders.disk import FilteredFile, SkippedFile
from stilltrue.work.folders.merging import original_name
from stilltrue.work.folders.model import MAX_BYTES, FolderStore

MAX_ARCHIVE_DEPTH = 4
MAX_MEMBERS = 10_000
_ARCHIVE_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError, IndexError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


def check_name(store: FolderStore, name: str) -> None:
    name = original_name(name)
    if store.globs and not any(_matches(glob, name) for glob in store.globs):
        has_star = any("*" in glob for glob in store.globs)
        hint = " ('*' stops at a slash, and '**/' needs one)" if has_star else ""
        raise FilteredFile(f"it matches none of {' '.join(store.globs)}{hint}")
    if store.extensions and os.path.splitext(name)[1].lower() not in store.extensions:
        raise FilteredFile(f"its extension is none of {' '.join(store.extensions)}")


def first_reason(store: FolderStore, name: str, reason: SkippedFile) -> SkippedFile:
    """Return the filter that excludes a file if one does, since nothing else then matters, or `reason`."""
    try:
        check_name(store, name)
    except FilteredFile as filtered:
        return filtered
    return reason


def check_size(store: FolderStore, data: bytes) -> None:
    if len(data) > store.max_file_size:
        raise SkippedFile(f"it would be {len(data)} bytes, and max-file-size is {store.max_file_size}")


def check_content(name: str, data: bytes, before: bytes = b"") -> None:
    """Refuse a file in which the screen finds something, apart from lines that it held `before`."""
    if kind := screen.find(name):
        raise SkippedFile(f"its name seems to contain {kind}")
    text = _text_to_screen(data)
    kind = screen.find(text)
    with suppress(SkippedFile):
        if kind and before and screen.find(old := _text_to_screen(before)):
            known = set(old.split("\n"))
            kind = screen.find("\n".join(line for line in text.split("\n") if line not in known))
    if kind:
        raise SkippedFile(f"it seems to contain {kind}")


def _matches(glob: str, name: str) -> bool:
    """Match a glob by tracking where each part can end. A regex would backtrack at every star."""
    ends = {0}
    for part in re.split(r"(\*+)", glob):
        if not part.startswith("*"):
            ends = {at + len(part) for at in ends if name.startswith(part, at)}
            continue
        for at in range(min(ends, default=len(name)), len(name)):
            if at in ends and (part != "*" or name[at] != "/"):
                ends.add(at + 1)
    return len(name) in ends


def _text_to_screen(data: bytes) -> str:
    whole = "\n".join(map(_readable, _unpack(data)))
    return "\n".join((whole, *(_unescaped(line) for line in whole.split("\n") if "\\" in line)))


def _readable(data: bytes) -> str:
    if (text := textfile.source(data)) is not None:
        return text
    # Shorter runs of printable bytes turn up by chance. The second kind is UTF-16 with no mark.
    runs = re.findall(rb"[ -~]{16,}|(?:[ -~]\0){15,}+[ -~]?", data)
    return b"\n".join(runs).replace(b"\0", b"").decode()


def _unescaped(line: str) -> str:
    """Undo JSON's escapes, which would hide a secret in a saved command or log."""
    return re.sub(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+', lambda found: json.loads(f'"{found[0]}"'), line)


def _unpack(data: bytes) -> list[bytes]:
    """Return the names and contents of an archive's files, unpacked in memory, or else the data itself."""
    found, waiting = [], [(data, 0)]
    room, count = MAX_BYTES, 0
    while waiting:
        data, depth = waiting.pop()
        before = count
        try:
            for name, member in _members(data):
                with member:
                    content = member.read(room + 1)
                room, count = room - len(content), count + 1
                _check_archive_limits(room, count, depth)
                found.append(os.fsencode(name))
                waiting.append((content, depth + 1))
        except _ARCHIVE_ERRORS:
            raise SkippedFile("it is a damaged or encrypted archive, which cannot be screened") from None
        if count == before:
            found.append(data)
    return found


def _check_archive_limits(room: int, count: int, depth: int) -> None:
    if room < 0:
        raise SkippedFile("it unpacks to over 100 MiB, which is too much to screen")
    if count > MAX_MEMBERS:
        raise SkippedFile(f"it unpacks to over {MAX_MEMBERS:,} files, which is too many to screen")
    if depth >= MAX_ARCHIVE_DEPTH:
        raise SkippedFile(f"its archives are nested over {depth} deep, which is too deep to screen")


def _members(data: bytes) -> Iterator[tuple[str, IO[bytes] | io.BufferedIOBase]]:
    if data.startswith(b"\x1f\x8b\x08"):
        yield "", gzip.GzipFile(fileobj=io.BytesIO(data))
    elif re.match(rb"BZh[1-9]1AY&SY", data):
        yield "", bz2.BZ2File(io.BytesIO(data))
    elif data.startswith(b"\xfd7zXZ"):
        with lzma.LZMAFile(io.BytesIO(data)) as member:
            yield "", member
    elif data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                # Python unpacks the other methods with no bound on the size.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise SkippedFile("it is a zip file that is not deflated, which cannot be screened")
                yield entry.filename, archive.open(entry)
    elif data.startswith((b"ustar\0", b"ustar  \0"), 257):
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as bundle:
            for each in bundle:
                content = bundle.extractfile(each) if each.isfile() else None
                yield f"{each.name}\n{each.linkname}", content or io.BytesIO()
