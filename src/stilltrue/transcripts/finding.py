"""Finds the transcripts that are both the user's own and of this repository, and reads them."""

import glob
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from stilltrue import system
from stilltrue.errors import InputError
from stilltrue.transcripts import claude, codex, copilot, gemini
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import UNKNOWN_FORMAT, Entry, Transcript, TranscriptError, Unreadable


class Reader(Protocol):
    """A module with these names reads one host's transcripts."""

    PATTERNS: tuple[str, ...]
    """The globs, from the host's folder, of the transcripts of main sessions."""

    def home(self) -> str:
        """Return the user's folder for this host."""

    def folder_of(self, path: str, own: OwnFolders) -> str:
        """Return the folder in which a session began. It is empty if no user spoke, or it is not ours."""

    def may_be_ours(self, path: str, own: OwnFolders) -> bool:
        """Guess whether a transcript whose start cannot be read is worth a message. Nothing is sent on it."""

    def entries(self, path: str) -> Iterator[Entry]: ...


_MAX_EMPTY_BYTES = 2**18
"""A session in which nothing was said is small, so in a larger one we failed to find what was."""
READERS: dict[str, Reader] = {"claude": claude, "copilot": copilot, "codex": codex, "gemini": gemini}


def find(
    own: OwnFolders, hosts: Iterable[str], *, most: int | None = None
) -> Iterator[Transcript | Unreadable]:
    """Yield this repository's transcripts, newest first. Only the start of each file is read.

    With `most`, only that many of the user's files are looked at.
    """
    files = [(info, host, path) for host in hosts for path, info in _own_files(READERS[host])]
    for info, host, path in sorted(files, key=lambda file: (-file[0].st_mtime, file[2]))[:most]:
        reader = READERS[host]
        try:
            with _explained():
                folder = reader.folder_of(path, own)
        except TranscriptError as error:
            if reader.may_be_ours(path, own):
                yield Unreadable(host, path, str(error))
            continue
        if not own.root_of(folder):
            continue
        if own.holds(path):
            yield Unreadable(host, path, "it lies inside the repository, where others could have written it")
        else:
            yield Transcript(host, path, folder, info.st_mtime, info.st_size)


def read(transcript: Transcript, own: OwnFolders) -> Iterator[Entry]:
    """Yield what was said and done while the session was in this repository, or raise TranscriptError."""
    previous = None
    with _explained():
        for entry in READERS[transcript.host].entries(transcript.path):
            folder = os.path.join(transcript.folder, entry.folder).rstrip("/")
            # Some versions record a prompt in two ways.
            is_repeat = entry.kind == "user" and entry == previous
            previous = entry
            if own.root_of(folder) and not is_repeat:
                yield entry._replace(folder=folder)
    if previous is None and transcript.size > _MAX_EMPTY_BYTES:
        raise TranscriptError(UNKNOWN_FORMAT)


def _own_files(reader: Reader) -> Iterator[tuple[str, os.stat_result]]:
    home = os.path.abspath(reader.home())
    for pattern in reader.PATTERNS:
        for name in glob.iglob(pattern, root_dir=home, recursive=True):
            with suppress(OSError):
                info = os.stat(path := os.path.join(home, name))
                if stat.S_ISREG(info.st_mode) and system.is_users_own(info):
                    yield path, info


@contextmanager
def _explained() -> Iterator[None]:
    """Readers take a known record to have its known shape, so one that has not is of another format."""
    try:
        yield
    except OSError as error:
        raise TranscriptError(f"it cannot be opened ({error.strerror})") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError, InputError):
        raise TranscriptError(UNKNOWN_FORMAT) from None
