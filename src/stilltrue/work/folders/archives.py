"""Unpacking archives in memory, so that the screen can read what they hold."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from stilltrue.work.folders.disk import Unfit
from stilltrue.work.folders.model import MAX_BYTES

MAX_DEPTH = 4
MAX_MEMBERS = 10_000
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError, IndexError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


def unpacked(data: bytes) -> list[bytes]:
    """The names and contents of the files in it, or else itself. Raises Unfit if any cannot be read."""
    found, room, count, waiting = [], MAX_BYTES, 0, [(data, 0)]
    while waiting:
        (data, depth), before = waiting.pop(), count
        try:
            for name, member in _members(data):
                with member:
                    content = member.read(room + 1)
                room, count = room - len(content), count + 1
                _check(room, count, depth)
                found.append(os.fsencode(name))
                waiting.append((content, depth + 1))
        except _DAMAGE:
            raise Unfit("it is a damaged or encrypted archive, which cannot be screened") from None
        if count == before:
            found.append(data)
    return found


def _check(room: int, count: int, depth: int) -> None:
    if room < 0:
        raise Unfit("it unpacks to over 100 MiB, which is too much to screen")
    if count > MAX_MEMBERS:
        raise Unfit(f"it unpacks to over {MAX_MEMBERS:,} files, which is too many to screen")
    if depth >= MAX_DEPTH:
        raise Unfit(f"its archives are nested over {MAX_DEPTH} deep, which is too deep to screen")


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
                    raise Unfit("it is a zip file that is not deflated, which cannot be screened")
                yield entry.filename, archive.open(entry)
    elif data.startswith((b"ustar\0", b"ustar  \0"), 257):
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as bundle:
            for each in bundle:
                content = bundle.extractfile(each) if each.isfile() else None
                yield f"{each.name}\n{each.linkname}", content or io.BytesIO()
