"""Tells when a file was created. Python's `stat` has that everywhere but on Linux."""

import ctypes
import os
import struct

from stilltrue.system import IS_LINUX

# From linux/fcntl.h and linux/stat.h.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80


def birth_time(path: str) -> int:
    """Return nanoseconds, or zero if the file system or the C library does not give the time."""
    if not IS_LINUX:
        found = os.lstat(path)
        return int(getattr(found, "st_birthtime", found.st_ctime) * 10**9)
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)
