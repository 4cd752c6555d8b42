"""Says which files a contract keeps unread, and words a verdict on some of them."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from stilltrue.base.paths import join, relpath, without
from stilltrue.base.records import NamedTuple
from stilltrue.gate.model import ASK, DECISIONS, NOT_UNDERSTOOD, Facts, Verdict
from stilltrue.gate.reads import doubtful
from stilltrue.gate.rules import shorten

if TYPE_CHECKING:
    from stilltrue.git.stamps import Stamps

GUARD = "guards.secrets"
SECONDS = 4
"""How long the search for denied files may take for one command. The gate denies by itself after 10."""
MOST_FILES = 20
"""A look ends once it has found this many."""
_NAMED_FILES = 3
_LARGEST_FILE = 2**20


class OutOfTime(Exception):
    """A look at the disk or at git's history did not end in time."""


class Denied(NamedTuple):
    """Says which files one contract keeps unread."""

    globs: tuple[str, ...]
    """The entries under `deny` and `ask`."""
    listed: Callable[[str], Verdict | None]
    """Gives the verdict of those lists on an absolute path, if one of them has it."""
    guard: str
    """The decision of the guard `secrets`, or an empty string if it does not judge this command."""
    facts: Facts
    deadline: float

    def verdict(self, path: str) -> Verdict | None:
        """Return why a file stays unread, with a reason that follows its name and "which"."""
        if found := self.listed(path):
            return found._replace(reason=found.reason.rpartition("` ")[2])
        if not self.guard:
            return None
        if not doubtful.includes(path) or os.path.isdir(path):
            return None
        if os.path.basename(path) in doubtful.PROFILES and not os.path.lexists(path):
            return None  # Agents try each shell's profile in turn.
        if (data := content(path)) is None:
            return Verdict(self.guard, GUARD, "often holds secrets, and could not be checked")
        text = data.decode("utf-16" if is_utf16(data) else "utf-8", "replace")
        if doubtful.is_gits(path) and not _may_hold_login(text):
            return None  # Every search of a work tree comes here, and the screen is slow to load.
        return Verdict(self.guard, GUARD, "holds a secret") if holds_secret(text) else None

    def objection(self, action: str, found: Sequence[tuple[str, Verdict]], safer: str = "") -> Verdict:
        """Return the strictest verdict on some files. `action` is a clause that their names complete."""
        (path, verdict), *others = sorted(found, key=lambda each: -DECISIONS.index(each[1].decision))
        reason = f"{action} {self.shown(path)}, which {verdict.reason}"
        if others:
            reason += ", as well as " + ", ".join(self.shown(each) for each, _ in others[: _NAMED_FILES - 1])
            reason += " and more" if len(found) > _NAMED_FILES else ""
        return Verdict(verdict.decision, verdict.rule, reason, safer=safer)

    def shown(self, path: str) -> str:
        return shorten(without(self.facts.checkout.root, path))

    def stamps(self, root: str) -> "Stamps":
        """Return the cache for what is learned about the files below a folder."""
        from stilltrue.git.stamps import Stamps

        checkout = self.facts.checkout
        folder = join(checkout.git_dir, "stilltrue", "snapshots")
        return Stamps(root, folder, prefix=f"denied below {relpath(root, checkout.root)}")

    def seconds_left(self) -> float:
        """Return the seconds until the deadline. Raises OutOfTime once it has passed."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def among(self, paths: Iterable[str]) -> list[tuple[str, Verdict]]:
        """Return the first few of some absolute paths that stay unread, each with its verdict."""
        found = []
        for path in paths:
            self.seconds_left()
            if verdict := self.verdict(path):
                found.append((path, verdict))
            if len(found) == MOST_FILES:
                break
        return found


def too_much(what: str, safer: str) -> Verdict:
    reason = f"{what} reaches too many files to tell in time whether a denied one is among them"
    return Verdict(ASK, NOT_UNDERSTOOD, reason, safer=safer)


def content(path: str) -> bytes | None:
    """Return what is in a file, or None if it is large, cannot be read, or is a pipe that would block."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
            return None
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def _may_hold_login(settings: str) -> bool:
    has_user = any("@" in word.partition("://")[2] for word in settings.split())
    return has_user or any(word in settings.lower() for word in ("header", "token", "pass", "secret"))


def holds_secret(text: str) -> bool:
    from stilltrue import screen

    return screen.mask(text, personal=False) != text


def is_utf16(data: bytes) -> bool:
    return data.startswith((b"\xff\xfe", b"\xfe\xff"))
