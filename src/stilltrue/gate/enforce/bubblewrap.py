"""Translates a confinement into bubblewrap's options."""

import os
from collections.abc import Iterator

from stilltrue.base.paths import above, is_within
from stilltrue.errors import OutsideError
from stilltrue.gate.enforce.confinement import Confinement

# A new session has no controlling terminal, so nothing can be typed into the user's.
_ISOLATION = ("--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL")
_MAX_OPTIONS = 8500


def options(confinement: Confinement) -> list[str]:
    """Return the options for all but a `listed` network, which they leave closed."""
    network = ["--share-net"] if confinement.egress.network == "all" else []
    found = [*_ISOLATION, *network, *_mounts(confinement)]
    if len(found) > _MAX_OPTIONS:
        why = "the contract's read and write lists match more paths than bubblewrap can mount"
        raise OutsideError(f"{why}, so nothing ran; name their folders in place of the files")
    return found


def _mounts(confinement: Confinement) -> Iterator[str]:
    hidden, readable, writable, read_only, unreadable, *_ = confinement
    fixed = list(filter(os.path.exists, read_only))
    # A folder that is a mount point cannot be renamed, which would free the name of a file in it.
    held = {up for each in (*fixed, *unreadable, *hidden) for top in writable for up in above(each, top)}
    mounts: dict[str, tuple[str, ...]] = {each: ("--ro-bind", each) for each in (*readable, *fixed)}
    mounts |= {each: ("--bind", each) for each in (*writable, *held) if not is_within(each, *fixed)}
    mounts |= dict.fromkeys(unreadable, ("--ro-bind", os.devnull))
    mounts |= {path: ("--ro-bind", stand_in) for path, stand_in in confinement.replaced}
    emptied = list(filter(os.path.isdir, unreadable))
    mounts |= dict.fromkeys((*hidden, *emptied), ("--tmpfs",))
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    # Sorted, a folder comes before what is in it.
    for path in sorted(mounts):
        yield from (*mounts[path], path)
    for path in emptied:
        yield from ("--remount-ro", path)
