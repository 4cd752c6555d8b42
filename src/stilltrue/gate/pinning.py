"""Making and moving the pin. It comes from the default branch or from a person, and from nowhere else."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stilltrue import config
from stilltrue.base import digests, fields
from stilltrue.base.fields import Json
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate import pins
from stilltrue.gate.contract import load
from stilltrue.gate.contract.model import FILE
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, CommitTree, Tree, refs


def refresh(checkout: Checkout, store: Store) -> Json:
    if store.is_read_only():
        return current(checkout, store)
    try:
        with store.writing():
            store.set_note(pins.PINNED, pin := current(checkout, store))
    except OutsideError:
        # Where no contract is pinned, a store that cannot be written must not close the gate.
        if pins.has_contract(pin := current(checkout, store)):
            raise
    return pin


def current(checkout: Checkout, store: Store) -> Json:
    """The pin as it should now stand. This stores nothing. With no origin, it has no contract."""
    pin, commit = store.note(pins.PINNED), refs.default_commit(checkout)
    if pin and pin["form"] != pins.FORM:
        pin |= _compiled(pin["files"].get)
    if pin and pin["origin"] == pins.FIRST_SEEN:
        pin = _once_on_default_branch(checkout, pin, commit)
    if not pin or not pin["origin"]:
        pin = _first(checkout, commit)
    elif commit and commit != pin["commit"] and _was_fetched(checkout, pin, commit):
        theirs = version(CommitTree(checkout, commit))
        if pins.has_contract(theirs) and _terms(theirs) != pin["reviewed"]:
            pin = _pin(checkout, theirs, _default_origin(checkout), _terms(theirs))
    return {**pin, "commit": commit}


def accept(checkout: Checkout, store: Store, ours: Json) -> None:
    if ours["error"]:
        raise InputError(f"{ours['error']}; nothing was accepted")
    commit = refs.default_commit(checkout)
    reviewed = _terms(version(CommitTree(checkout, commit))) if commit else None
    with store.writing():
        pin = _pin(checkout, ours, pins.ACCEPTED, reviewed)
        store.set_note(pins.PINNED, pin | {"commit": commit, "accepted_at": refs.head(checkout)})
        store.set_note(pins.held_key(checkout), None)


def version(tree: Tree) -> dict[str, Any]:
    """A tree's contract, its registries' files, and the commands and remote that its config names."""
    return _compiled(lambda path: pins.read(tree, path)) | settings(tree)


def settings(tree: Tree) -> dict[str, Any]:
    return settings_in(pins.read(tree, config.REPOSITORY_FILE) or "")


def settings_in(text: str) -> dict[str, Any]:
    # A config that does not load can run nothing.
    with suppress(InputError):
        layer = config.parsed(text, config.REPOSITORY_FILE)
        share = {key: value for key, value in layer.share.items() if key != "timeout_seconds"}
        return {"checks": dict(layer.checks), "share": share}
    return {"checks": {}, "share": {}}


def _first(checkout: Checkout, commit: str) -> Json:
    nothing = _compiled(lambda _: None)
    theirs = version(CommitTree(checkout, commit)) if commit else nothing | settings_in("")
    # With no remote, no fetch would ever replace a contract that does not load.
    if pins.has_contract(theirs) and (refs.remote(checkout) or not theirs["error"]):
        return _pin(checkout, theirs, _default_origin(checkout), _terms(theirs))
    return {**theirs, **nothing, "origin": ""}


def _once_on_default_branch(checkout: Checkout, pin: Json, commit: str) -> Json | None:
    """A stored pin that was only the first one seen counts if the default branch has ever had it."""
    if not commit or pin["error"]:
        return None
    for each in checkout.text("rev-list", commit, "--", *pin["files"]).split():
        if pins.is_same(pin, CommitTree(checkout, each)):
            return {**pin, **settings(CommitTree(checkout, commit)), "origin": _default_origin(checkout)}
    return None


def _default_origin(checkout: Checkout) -> str:
    return "the remote's default branch" if refs.remote(checkout) else "the default branch"


def _compiled(read: Callable[[str], str | None]) -> dict[str, Any]:
    files: dict[str, str | None] = {}

    def text_of(path: str) -> str:
        text = files[path] = read(path)
        if text is None or text.startswith("\0"):
            raise InputError(text[1:] if text else f"{path} is not there")
        return text

    contract, error = None, ""
    try:
        contract = fields.as_json(load.load(text_of(FILE), text_of), defaults=False)
    except InputError as problem:
        error = "" if files[FILE] is None else str(problem)
    return {"form": pins.FORM, "files": files, "contract": contract, "error": error}


def _pin(checkout: Checkout, version: Json, origin: str, reviewed: object) -> dict[str, Any]:
    """`reviewed` is what the remote had then, so that only a change there moves the pin again."""
    return {**version, "origin": origin, "reviewed": reviewed, "remote": _remote(checkout)}


def _terms(version: Json) -> list[object]:
    return [version[key] for key in ("files", "checks", "share")]


def _remote(checkout: Checkout) -> list[str]:
    """All that decides what a fetch of the default branch brings."""
    name = refs.remote(checkout)
    settings = checkout.config().items()
    own = [
        f"{key}={value}"
        for key, value in settings
        if re.match(rf"url\.|remote\.{re.escape(name)}\.(url|fetch)$", key)
    ]
    return [digests.of_parts(sorted(own)), refs.default_branch(checkout)] if name else []


def _was_fetched(checkout: Checkout, pin: Json, commit: str) -> bool:
    """An agent can move a remote-tracking branch too: by a push, by hand, or by a fetch from elsewhere."""
    name, branch = refs.remote(checkout), refs.default_branch(checkout)
    if not name or pin["remote"] != _remote(checkout):
        return False
    options = ("-g", "-1", "--no-show-signature", "--format=%H %gs", f"refs/remotes/{name}/{branch}", "--")
    entry = checkout.text("log", *options, ok=(0, 128))
    return bool(re.fullmatch(rf"{commit} (?:fetch|pull)\b[^:]*: [\w -]+", entry))
