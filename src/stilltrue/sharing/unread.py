"""Tells a clone that has never synced whether its remote has memory, unless the user has said no to that."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import fields, files
from stilltrue.config import ShareSettings
from stilltrue.errors import InputError, OutsideError, StilltrueError
from stilltrue.git import Checkout, network
from stilltrue.journal import Journal
from stilltrue.sharing import remotes
from stilltrue.sharing.branch import Branch
from stilltrue.sharing.mirror import Mirror

MAX_SECONDS = 5
COMMAND = "stilltrue sync --pull"


class _Known(NamedTuple):
    asked: str = ""
    """The remote that was last asked, without its URL, which may hold a password."""
    has_memory: bool = False
    is_declined: bool = False


def message(checkout: Checkout, share: ShareSettings, journal: Journal, *, ask: bool, keep: bool) -> str:
    """Say where memory waits that this clone has never read, or return an empty string.

    With `ask`, a remote is contacted where git's own refs cannot tell. With `keep`, its answer is stored.
    """
    known = _load(checkout)
    if known.is_declined or Mirror(journal).has_pulled():
        return ""
    is_postgres = bool(remotes.postgres_url())
    waiting = f"{'PostgreSQL' if is_postgres else share.remote} has memory that this clone has never read"
    if not is_postgres:
        try:
            Branch(checkout, share)
        except InputError:
            return ""
        branch = share.ref.removeprefix("refs/heads/")
        if checkout.commit(f"refs/remotes/{share.remote}/{branch}"):
            return waiting
    remote = f"postgres {remotes.store_name()}" if is_postgres else f"git {share.remote} {share.ref}"
    if ask and (answer := _ask(checkout, share)) is not None:
        known = _Known(remote, answer)
        if keep:
            with suppress(OutsideError):
                _save(checkout, known)
    if known.asked == remote:
        return waiting if known.has_memory else ""
    return "PostgreSQL is set up for sharing, and this clone has never read it" if is_postgres else ""


def set_declined(checkout: Checkout, is_declined: bool) -> None:
    known = _load(checkout)
    if known.is_declined != is_declined:
        _save(checkout, known._replace(is_declined=is_declined))


def _ask(checkout: Checkout, share: ShareSettings) -> bool | None:
    """Return whether the remote has memory, or None if it was not asked or did not answer."""
    seconds = min(share.timeout_seconds, MAX_SECONDS)
    if remotes.postgres_url():
        with suppress(StilltrueError):
            return remotes.postgres_has_events(checkout, share, seconds)
        return None
    fetched = checkout.text("config", "--get-all", f"remote.{share.remote}.fetch", ok=(0, 1))
    if "refs/heads/*:" in fetched and share.ref.startswith("refs/heads/") and not checkout.is_shallow():
        return None
    listed = network.run(checkout, ["ls-remote", share.remote, share.ref], {}, seconds, may_prompt=False)
    return None if listed.problem else bool(listed.output.strip())


def _load(checkout: Checkout) -> _Known:
    with suppress(OSError, ValueError, InputError), open(_path(checkout), "rb") as file:
        return fields.record(_Known, json.load(file))
    return _Known()


def _save(checkout: Checkout, known: _Known) -> None:
    try:
        os.makedirs(checkout.state_folder, mode=0o700, exist_ok=True)
        files.write(_path(checkout), json.dumps(known._asdict()).encode())
    except OSError as error:
        raise OutsideError(f"cannot write {_path(checkout)}: {error.strerror}") from None


def _path(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, "unread.json")
