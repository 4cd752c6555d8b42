"""Records what a worktree held when a task came to it. It names uncommitted files, so it is not shared."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stilltrue.git import Checkout, WorkTree, lines, reflog, statefiles
from stilltrue.tasks.record import Record, id_of

_MAX_TEXT_BYTES = 16 * 2**20


class Edit(NamedTuple):
    """A file went from one content to another."""

    path: str
    old: str = ""
    new: str = ""


class Place(NamedTuple):
    """This says which branches are the task's, and where in HEAD's reflog it came here."""

    branches: tuple[str, ...] = ()
    """An empty name is a detached HEAD."""
    second: int = 0
    entries: int = 0
    """How many entries of that second came before it."""
    switched: str = ""
    """When HEAD was last switched before it. While that stands, the reflog need not be read."""
    confirmed: tuple[str, ...] = ()
    """Branches that it has taken since, and on which its progress was recorded."""

    def position(self, entries: Sequence[reflog.Entry]) -> int:
        """Return how many entries came before it. Git drops old ones, so no index can be kept."""
        return sum(entry.time < self.second for entry in entries) + self.entries

    def since(self, checkout: Checkout) -> list[reflog.Entry]:
        entries = reflog.of_head(checkout)
        return entries[self.position(entries) :]


class Earlier(NamedTuple):
    edits: tuple[Edit, ...] = ()
    """The edits that the task did not make."""
    left: tuple[str, ...] = ()
    """The files that it had changed when it last stopped being current."""


class _Text(NamedTuple):
    content: str
    lines: str


class _Texts(NamedTuple):
    texts: tuple[_Text, ...] = ()


class Arrival:
    """Stores one task's notes in this worktree, in three files, since most callers need only a small one."""

    def __init__(self, checkout: Checkout, name: str) -> None:
        self._checkout = checkout
        self._prefix = f"task-{id_of(name)}"

    def place(self) -> Place | None:
        return statefiles.load(self._checkout, f"{self._prefix}-place", Place)

    def set_place(self, place: Place) -> None:
        statefiles.save(self._checkout, f"{self._prefix}-place", place)

    def earlier(self) -> Earlier | None:
        return statefiles.load(self._checkout, f"{self._prefix}-earlier", Earlier)

    def set_earlier(self, earlier: Earlier) -> None:
        statefiles.save(self._checkout, f"{self._prefix}-earlier", earlier)

    def texts(self) -> dict[str, str]:
        """Return the checksums of the lines of each content that git may not have."""
        stored = statefiles.load(self._checkout, f"{self._prefix}-lines", _Texts) or _Texts()
        return {text.content: text.lines for text in stored.texts}

    def add(self, earlier: Earlier, edits: Iterable[Edit]) -> Earlier:
        """Note edits that are in the work tree now as someone else's."""
        known = set(earlier.edits)
        # Where there is too much to keep, tracked files come first.
        new = sorted((edit for edit in edits if edit not in known), key=lambda edit: not edit.old)
        if new:
            self._keep_lines({edit.path: edit.new for edit in new})
        earlier = earlier._replace(edits=(*earlier.edits, *new))
        self.set_earlier(earlier)
        return earlier

    def _keep_lines(self, contents: Mapping[str, str]) -> None:
        texts, room = self.texts(), _MAX_TEXT_BYTES
        for file in WorkTree(self._checkout).read_all(contents):
            texts[contents[file.path]] = lines.of(file.data)
            room -= len(file.data)
            if room < 0:
                break
        stored = _Texts(tuple(_Text(*each) for each in texts.items()))
        statefiles.save(self._checkout, f"{self._prefix}-lines", stored)


def edits_in(diff: Mapping[str, tuple[str, str]]) -> list[Edit]:
    return [Edit(path, old, new) for path, (old, new) in diff.items()]


def began(record: Record) -> float:
    """Return when the task was started. An event's time has whole seconds, and its id the milliseconds."""
    if not record.events:
        return 0
    first = record.events[0]
    return min(max(first.time, int(first.id[:11], 16) / 1000), first.time + 1)


def last_touched(checkout: Checkout, path: str) -> float:
    """Return when a file was last written or moved. For a deleted one, when its folder last changed."""
    real = os.path.join(checkout.root, path)
    while not os.path.lexists(real):
        real = os.path.dirname(real)
    info = os.lstat(real)
    return max(info.st_mtime, info.st_ctime)
