"""Makes a temporary folder that one process can leave for the next, and no other user can reach."""

import os
import stat
import tempfile
from contextlib import suppress

from stilltrue.system import IS_POSIX


def own_folder() -> str:
    """Return the user's private temporary folder, or raise OSError if there can be none."""
    # Elsewhere the temporary folder is already the user's own.
    folder = os.path.join(tempfile.gettempdir(), f"stilltrue-user-{os.getuid() if IS_POSIX else 0}")
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    info = os.lstat(folder)
    if IS_POSIX and (not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid() or info.st_mode & 0o077):
        raise PermissionError(f"{folder} is not private")
    return folder
