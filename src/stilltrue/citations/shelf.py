"""Keeps parsed files for one pass, so that none of its processes parses a file again.

They are in a temporary file that has no name and that only the user can read, so nothing is left of it
however the pass ends. The file is only ever added to. Each process finds what the others have added by
reading on from where it last stopped. Losing an entry only costs a parse.
"""

import marshal
import os
import struct
import tempfile
import weakref
import zlib
from contextlib import suppress

from stilltrue import system
from stilltrue.base import digests
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import Views

MAX_BYTES = 2**30
_HEADER = struct.Struct("<32sII")
"""An entry starts with its key, and the length and the checksum of its data."""


class Shelf:
    def __init__(self, descriptor: int | None = None) -> None:
        """Make a new shelf, or use that of another process by its inherited `descriptor`."""
        self.descriptor = _new_file() if descriptor is None else descriptor
        self._entries: dict[bytes, tuple[int, int, int]] = {}
        self._known_bytes = 0
        if self.descriptor is not None:
            weakref.finalize(self, os.close, self.descriptor)

    def get(self, document: Document) -> Views | None:
        with suppress(OSError):
            if entry := self._find(document):
                start, length, checksum = entry
                data = self._read(start, length)
                if zlib.crc32(data) == checksum:
                    return Views.unpack(marshal.loads(data))
        return None

    def put(self, document: Document, views: Views) -> None:
        with suppress(OSError):
            if self.descriptor is not None and not self._find(document) and self._known_bytes < MAX_BYTES:
                data = marshal.dumps(views.pack())
                os.lseek(self.descriptor, 0, os.SEEK_END)
                os.write(self.descriptor, _HEADER.pack(_key(document), len(data), zlib.crc32(data)) + data)

    def _find(self, document: Document) -> tuple[int, int, int] | None:
        size = 0 if self.descriptor is None else os.fstat(self.descriptor).st_size
        while (start := self._known_bytes + _HEADER.size) <= size:
            key, length, checksum = _HEADER.unpack(self._read(self._known_bytes, _HEADER.size))
            if start + length > size:
                break  # Another process is still writing it.
            self._entries[key] = start, length, checksum
            self._known_bytes = start + length
        return self._entries.get(_key(document))

    def _read(self, start: int, length: int) -> bytes:
        assert self.descriptor is not None
        return system.read_at(self.descriptor, start, length)


def _key(document: Document) -> bytes:
    return bytes.fromhex(digests.sha256(ascii((document.format, document.blob)).encode()))


def _new_file() -> int | None:
    with suppress(OSError), tempfile.TemporaryFile("a+b", buffering=0) as file:
        system.append_only(file.fileno())
        return os.dup(file.fileno())
    return None
