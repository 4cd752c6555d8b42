"""Provides `Repository.sharing`, the commands that send the journal to others and receive theirs."""

from collections.abc import Callable, Sequence
from typing import Literal

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.git import Checkout, CommitTree, WorkTree, refs
from stilltrue.journal import Event, Journal
from stilltrue.sharing import background, lines, outbox
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import OUTBOX, ChooseRemote, Part, SetAside, Synced, is_erased
from stilltrue.sharing.outgoing import Outgoing


class Sharing:
    def __init__(
        self,
        checkout: Checkout,
        settings: ShareSettings,
        journal: Journal,
        parts: Callable[[], Sequence[Part]],
        remote: ChooseRemote,
        may_share_unattended: Callable[[], bool],
    ) -> None:
        self._checkout, self._settings, self._journal = checkout, settings, journal
        self._parts, self._remote, self._may_share_unattended = parts, remote, may_share_unattended
        self._outgoing = Outgoing(checkout, settings.remote, journal)

    def sync(self) -> Synced:
        """Pull what others have shared, and push what they lack. Raises OutsideError when offline."""
        pulled = self.pull().pulled if outbox.newly_merged(self._checkout, self._journal) else 0
        synced = self._remote().sync()
        return synced._replace(pulled=pulled + synced.pulled)

    def pull(self) -> Synced:
        """Store what others have shared or merged into the default branch's outbox, and push nothing."""
        pulled = self._remote().pull()
        if not (folder := outbox.newly_merged(self._checkout, self._journal)):
            return pulled
        collected = self.collect(refs.default_commit(self._checkout))
        outbox.note_collected(self._journal, folder)
        return pulled._replace(pulled=pulled.pulled + collected.pulled, waiting=collected.waiting)

    def pending(self) -> Synced:
        """Report what was waiting or set aside as of the last pull, without contacting the remote."""
        return Mirror(self._journal).report()

    def move(self, to: Literal["git", "postgres"]) -> Synced:
        """Pull from one remote and sync with the other. The first is only read, so this can be repeated."""
        if to not in ("git", "postgres"):
            raise InputError("a store can move to git or to postgres")
        source, target = self._remote("postgres" if to == "git" else "git"), self._remote(to)
        pulled, synced = source.pull(), target.sync()
        if synced.read_only:
            raise OutsideError(f"cannot move to {to}, as these credentials may not push; nothing was lost")
        if count := len(pulled.set_aside):
            warn(f"lines that are set aside may have stayed behind: {count}; --json lists them")
        set_aside = pulled.set_aside + synced.set_aside
        return synced._replace(pulled=pulled.pulled + synced.pulled, set_aside=set_aside)

    def leave(self) -> Synced:
        """Write this clone's unshared events under `.stilltrue/outbox`, to be committed with the code.

        This is for an agent that may push no other branch. Erased events are taken out of earlier files.
        """
        checkout, journal, parts = self._checkout, self._journal, self._parts()
        tree = WorkTree(checkout)
        for path, data in outbox.files(tree):
            rows = [line for _, line in lines.numbered(data or b"")]
            kept = []
            for line in rows:
                row = lines.parse(line)
                id, record = lines.id_at(row, "id"), lines.record_of(line, row)
                if journal.has(id) or not is_erased(parts, record):
                    kept.append(line)
            if len(kept) < len(rows):
                tree.write(path, b"".join(line + b"\n" for line in kept))
        packed = lines.pack(self._outgoing.lines(outbox.not_yet_left(checkout, journal, parts)))
        written = [tree.write(f"{OUTBOX}/{name}", data) for name, data in packed]
        return Synced(waiting=len(Mirror(journal).waiting()), files=tuple(written))

    def collect(self, ref: str = "") -> Synced:
        """Check and store what `leave` wrote, from the work tree or from a ref. A sync then shares it."""
        checkout, journal, parts = self._checkout, self._journal, self._parts()
        commit = ref and checkout.require_commit(ref)
        new: dict[str, Event] = {}
        problems: list[SetAside] = []
        files = dict(outbox.files(CommitTree(checkout, commit, OUTBOX) if commit else WorkTree(checkout)))
        for path, data in files.items():
            contents = outbox.read(data, journal, parts)
            new |= {event.id: event for event in contents.new}
            problems += [problem.in_file(path) for problem in contents.problems]
        journal.append(new.values(), mine=False)
        self._outgoing.record_arrived(new.values())
        kept = [event for event in new.values() if journal.has(event.id)]
        if kept:
            for part in parts:
                part.arrived(kept)
        lines.warn_set_aside(problems)
        return Mirror(journal).report(len(kept))._replace(set_aside=tuple(problems), files=tuple(files))

    def at(self, moment: Literal["start", "end"]) -> Synced:
        """If `share.auto` is on, pull at the start of a run and sync at its end. Failures only warn."""
        if moment not in ("start", "end"):
            raise InputError("the moment must be start or end")
        if not self._settings.auto or not self._may_share_unattended():
            return Synced()
        try:
            if moment == "end":
                return self.sync()
            background.at(moment, self._checkout.root)
        except StilltrueError as error:
            warn(str(error))
        return Synced()
