"""Replaces a file in one step, so that no reader ever sees half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def write(path: str, data: bytes, *, private: bool = False) -> None:
    """Put `data` at `path`, whose folder must exist. A `private` file can be read by its owner alone."""
    with draft(path, data, private=private) as written:
        os.replace(written, path)


@contextmanager
def draft(beside: str, data: bytes, *, private: bool = False, durable: bool = False) -> Iterator[str]:
    """Write a temporary file whose name starts with `beside`, and yield its path.

    Move it into place with `os.replace`. If it is still there when the block ends, it is deleted.
    A `durable` draft is on the disk before the block starts.
    """
    path = f"{beside}.{os.urandom(4).hex()}"
    mode = 0o600 if private else 0o666
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield path
    finally:
        with suppress(OSError):
            os.remove(path)


def stamp(path: str) -> tuple[int, ...]:
    """Return what changes whenever a file or a folder does. It is empty if there is none."""
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return ()
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
