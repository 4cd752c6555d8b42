"""Which contracts are in force: the pinned one, and beside it those that can only restrict."""

import os
from typing import NamedTuple

from stilltrue.base import fields, textfile
from stilltrue.errors import InputError
from stilltrue.gate.contract.model import FILE, Contract, Source
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, Tree, WorkTree, refs

PINNED, _LOCAL = "pinned", "local"
ACCEPTED = "accepted by a person"
FIRST_SEEN = "as first seen"
"""An origin that older stores have. Such a pin is examined before it is used."""
FORM = 1
"""Raise this when `Contract` changes, and stored ones are read again from their text."""
MAX_BYTES = 2**20


class InForce(NamedTuple):
    named: dict[str, Contract]
    """By what a verdict calls each, the pinned one first."""
    pin: fields.Json
    is_own: bool = False
    """With none pinned: whether the contract was written in this clone, and not brought by another branch."""

    @property
    def contracts(self) -> tuple[Contract, ...]:
        return tuple(self.named.values())


def pinned(checkout: Checkout, store: Store) -> fields.Json:
    pin: fields.Json | None = store.note(PINNED)
    commit = refs.default_commit(checkout)
    if pin and pin["form"] == FORM and pin["commit"] == commit and pin["origin"] != FIRST_SEEN:
        return pin
    from stilltrue.gate import pinning

    return pinning.refresh(checkout, store)


def in_force(checkout: Checkout, store: Store) -> InForce:
    """Raises InputError for a contract that cannot be used."""
    pin = pinned(checkout, store)
    ours = _in_work_tree(checkout, store, pin)
    if ours["error"]:
        raise InputError(ours["error"])
    if pin["error"]:
        raise InputError(f"{pin['error']} (in the pinned one; a person must run 'gate accept')")
    held = _held(checkout, store, pin, ours)
    versions = {"the pinned contract": pin}
    for name, version in (("this worktree's contract", ours), ("the contract as it was before", held)):
        if version and all(version["files"] != each["files"] for each in versions.values()):
            versions[name] = version
    named = {name: contract(version) for name, version in versions.items() if has_contract(version)}
    return InForce(named, pin, bool(held and held["is_own"]))


def _in_work_tree(checkout: Checkout, store: Store, pin: fields.Json) -> fields.Json:
    tree = WorkTree(checkout)
    if is_same(pin, tree):
        return pin
    local: fields.Json | None = store.note(_LOCAL)
    if not local or local["form"] != FORM or not is_same(local, tree):
        from stilltrue.gate import pinning

        store.set_note(_LOCAL, local := pinning.version(tree))
    return local


def _held(checkout: Checkout, store: Store, pin: fields.Json, ours: fields.Json) -> fields.Json | None:
    """An unaccepted contract is kept while its branch is checked out, so that an edit cannot loosen it."""
    key = held_key(checkout)
    before: fields.Json | None = store.note(key)
    if not before and (has_contract(pin) or not has_contract(ours)):
        return None
    is_unchanged = bool(before and before["files"] == ours["files"])
    if before and is_unchanged and not has_contract(pin) and before["place"] == place(checkout):
        return before
    from stilltrue.gate import unaccepted

    if before and not is_unchanged and unaccepted.still_holds(checkout, before):
        return before
    if has_contract(pin) or not has_contract(ours):
        store.set_note(key, None)
        return None
    with store.writing():
        store.set_note(key, now := unaccepted.sighting(checkout, ours))
    return now


def held_key(checkout: Checkout) -> str:
    return f"held:{os.path.relpath(checkout.git_dir, checkout.common_dir)}"


def place(checkout: Checkout) -> list[str]:
    return [refs.branch(checkout), refs.head(checkout)]


def has_contract(version: fields.Json) -> bool:
    return bool(version) and version["files"][FILE] is not None


def contract(version: fields.Json) -> Contract:
    """An empty one, if the version has none that loads."""
    return fields.record(Contract, version.get("contract") or {})


def commands(version: fields.Json) -> set[str]:
    """Those that a version's registries and records run."""
    contract = version.get("contract") or {}
    sources = (*contract.get("registries", ()), *contract.get("records", ()))
    return {each["command"] for each in sources if each.get("command")}


def require_runnable(checkout: Checkout, pin: fields.Json, source: Source) -> None:
    """Raises InputError unless the source's command is a pinned one, with its scripts as they were."""
    from stilltrue.gate import unaccepted

    is_credential = any(each.source == source for each in contract(pin).credentials)
    if source.command not in commands(pin) and not is_credential:
        problem = "is not a pinned one"
    elif script := unaccepted.brought_script(checkout, pin, source.command):
        problem = f"names {script}, which this branch has changed"
    else:
        return
    raise InputError(f"the command of '{source.name}' {problem}; a person must run 'gate accept'")


def shares_as_pinned(checkout: Checkout, pin: fields.Json) -> bool:
    """Whether memory would go where it did when the contract was pinned."""
    from stilltrue.gate import pinning

    return not pin or pinning.settings(WorkTree(checkout))["share"] == pin["share"]


def is_same(version: fields.Json, tree: Tree) -> bool:
    return all(read(tree, path) == text for path, text in version["files"].items())


def read(tree: Tree, path: str) -> str | None:
    """A file's text, with any line ends and encoding. One that cannot be read is given as the reason why."""
    file = tree.read(path)
    try:
        if file:
            return textfile.strict(file.data, MAX_BYTES, path)
        if tree.exists(path) or (
            isinstance(tree, WorkTree) and os.path.lexists(os.path.join(tree.checkout.root, path))
        ):
            raise InputError(f"{path} is not a readable file inside the repository")
    except InputError as error:
        return f"\0{error}"
    return None
