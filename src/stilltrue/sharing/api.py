"""Provides `Repository.sharing`, the commands that send the journal to others and receive theirs."""

from collections.abc import Callable, Sequence
from typing import Literal

from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.git import Checkout
from stilltrue.journal import Journal
from stilltrue.sharing.mirror import Mirror
from stilltrue.sharing.model import ChooseRemote, Part, Synced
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
        self._checkout = checkout
        self._settings = settings
        self._journal = journal
        self._parts = parts
        self._remote = remote
        self._may_share_unattended = may_share_unattended
        self._outgoing = Outgoing(checkout, settings.remote, journal)

    def sync(self) -> Synced:
        """Pull what others have shared, and push what they lack. Raises OutsideError when offline."""
        return self._remote().sync()

    def pull(self) -> Synced:
        """Store what others have shared, and push nothing."""
        return self._remote().pull()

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
        if pulled.set_aside:
            warn(
                f"lines that are set aside may have stayed behind: {len(pulled.set_aside)}; --json lists them"
            )
        return synced._replace(
            pulled=pulled.pulled + synced.pulled, set_aside=pulled.set_aside + synced.set_aside
        )

    def leave(self) -> Synced:
        """Write this clone's unshared events under `.stilltrue/outbox`, to be committed with the code."""
        from stilltrue.sharing import outbox

        return outbox.leave(self._checkout, self._journal, self._parts(), self._outgoing)

    def collect(self, ref: str = "") -> Synced:
        """Store the events that `leave` wrote, from the work tree or from a ref. A sync shares them."""
        from stilltrue.sharing import outbox

        return outbox.collect(self._checkout, self._journal, self._parts(), self._outgoing, ref)

    def at(self, moment: Literal["start", "end"]) -> Synced:
        """If `share.auto` is on, pull at the start of a run and sync at its end. Failures only warn."""
        if moment not in ("start", "end"):
            raise InputError("the moment must be start or end")
        if not self._settings.auto or not self._may_share_unattended():
            return Synced()
        try:
            if moment == "end":
                return self.sync()
            from stilltrue.sharing import background

            background.at(moment, self._checkout.root)
        except StilltrueError as error:
            warn(str(error))
        return Synced()
