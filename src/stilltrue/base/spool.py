"""Holds a long list in little memory, by pickling its values to a temporary file that has no name."""

import pickle
from array import array
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Generic, Self, TypeVar

from stilltrue.errors import OutsideError

_MAX_BYTES_IN_MEMORY = 8 * 2**20

T = TypeVar("T")


class Spool(Generic[T]):
    """A value is copied as it is stored, and again each time that it is read."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        self._offsets = array("q", [0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Closing tries again to write what `add` could not.
            self._file.close()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, at: int) -> T:
        self._file.seek(self._offsets[at])
        value: T = pickle.loads(self._file.read(self._offsets[at + 1] - self._offsets[at]))
        return value

    def add(self, value: T) -> int:
        """Store a value, and return its position."""
        try:
            self._file.seek(self._offsets[-1])
            self._file.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
            self._file.flush()
        except OSError as error:
            advice = "make room for it, or set TMPDIR to another folder"
            raise OutsideError(f"cannot write a temporary file: {error.strerror}; {advice}") from None
        self._offsets.append(self._file.tell())
        return len(self) - 1
