"""Runs `python -m stilltrue.daemon FOLDER LOCK`, for `stilltrue session start` and `resume`."""

import sys

from stilltrue.sessions.folder import REAPER_LOCK, Folder
from stilltrue.system import reaper

if len(sys.argv) != 3 or not sys.argv[2].isdigit():
    sys.exit("This is started by 'stilltrue session start'.")
reaper.detach(Folder(sys.argv[1]).file(REAPER_LOCK), int(sys.argv[2]))

# Only now, so that the reaper stays small.
from stilltrue.daemon import backends, process  # noqa: E402

process.main(sys.argv[1], backends.make)
