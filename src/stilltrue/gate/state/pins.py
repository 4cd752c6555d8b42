"""Decides which contracts, scripts and settings the gate trusts.

A *version* is what one tree holds: the contract, its registries' files, and `checks` and `share` from the
config. The *pin* is the version that was last reviewed. It comes from the default branch or from a person,
and from nowhere else. Any other version is in force beside the pin, so it can only restrict.

A hook usually finds the stored pin unchanged, so what parses a contract is imported only where it is used.
"""

import os
import re
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from stilltrue import config
from stilltrue.base import digests, fields, textfile
from stilltrue.base.fields import Json
from stilltrue.base.paths import relpath
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate import folder_trust
from stilltrue.gate.contract.model import FILE, Contract, Source
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, CommitTree, File, Tree, WorkTree, refs

PINNED, _LOCAL = "pinned", "local"
"""The keys of the notes that hold the pin, and the work tree's version as it was last parsed."""
ACCEPTED = "accepted by a person"
FIRST_SEEN = "as first seen"
"""An origin that older stores have. Such a pin is examined before it is used."""
FORM = 3
"""Raise this when `Contract` changes, and stored ones are read again from their text."""
TERMS = ("files", "checks", "share")
"""The parts of a version that a person reviews."""
MAX_BYTES = 2**20


class InForce(NamedTuple):
    named: dict[str, Contract]
    """The contracts by what a verdict calls each, the pinned one first."""
    pin: Json
    is_own: bool = False
    """With no contract pinned, this says that the one here was written in this clone."""

    @property
    def contracts(self) -> tuple[Contract, ...]:
        return tuple(self.named.values())


# The contracts in force.


def in_force(checkout: Checkout, store: Store) -> InForce:
    """Return the pinned contract and those that differ from it. Raises InputError for an unusable one."""
    pin = pinned(checkout, store)
    ours = _work_tree_version(checkout, store, pin)
    if ours["error"]:
        raise InputError(ours["error"])
    if pin["error"]:
        raise InputError(f"{pin['error']} (in the pinned one; a person must run 'gate accept')")
    held = _hold_unaccepted(checkout, store, pin, ours)
    versions = {"the pinned contract": pin}
    for name, version in (("this worktree's contract", ours), ("the contract as it was before", held)):
        if version and all(version["files"] != each["files"] for each in versions.values()):
            versions[name] = version
    named = {name: contract(version) for name, version in versions.items() if has_contract(version)}
    return InForce(named, pin, is_own=bool(held and held["is_own"]))


def _work_tree_version(checkout: Checkout, store: Store, pin: Json) -> Json:
    tree = WorkTree(checkout)
    if _has_same_files(pin, tree):
        return pin
    local: Json | None = store.note(_LOCAL)
    if not local or local["form"] != FORM or not _has_same_files(local, tree):
        local = read_version(tree)
        store.set_note(_LOCAL, local)
    return local


def _hold_unaccepted(checkout: Checkout, store: Store, pin: Json, ours: Json) -> Json | None:
    """Keep an unaccepted contract while its branch is checked out, so that an edit cannot loosen it."""
    key = held_key(checkout)
    is_unaccepted = has_contract(ours) and not has_contract(pin)
    before: Json | None = store.note(key)
    if before:
        if before["files"] != ours["files"]:
            if still_holds(checkout, before):
                return before
        elif not has_contract(pin) and before["place"] == _place(checkout):
            return before
    if not is_unaccepted:
        if before:
            store.set_note(key, None)
        return None
    with store.writing():
        held = _with_provenance(checkout, ours)
        store.set_note(key, held)
    return held


def _with_provenance(checkout: Checkout, version: Json) -> Json:
    """Add to a version where it was seen, and how it came there."""
    status, branch = _git_status(checkout, FILE), refs.branch(checkout)
    is_untracked = status in ("??", "!!")
    return {
        **version,
        "place": _place(checkout),
        "is_staged": not is_untracked and bool(status[:1].strip()),
        "is_own": is_untracked or (bool(branch) and branch == refs.default_branch(checkout)),
    }


def still_holds(checkout: Checkout, held: Json) -> bool:
    """Return whether the work goes on in which a since edited or deleted contract was seen.

    One that was only staged, as in a merge that is then given up, belongs to no branch.
    """
    branch, commit = held["place"]
    branch_now, commit_now = _place(checkout)
    if held["is_staged"] or branch != branch_now:
        return False
    return commit in ("", commit_now) or checkout.merge_base(commit, "HEAD") == str(commit)


def held_key(checkout: Checkout) -> str:
    """Return the key of the note that holds this worktree's unaccepted contract."""
    return f"held:{os.path.relpath(checkout.git_dir, checkout.common_dir)}"


def _place(checkout: Checkout) -> list[str]:
    return [refs.branch(checkout), refs.head(checkout)]


def _git_status(checkout: Checkout, path: str) -> str:
    """Return git's two letters for how a file stands in the index and in the work tree."""
    options = ("--porcelain", "--no-renames", "--ignored", "--untracked-files=all")
    return checkout.run("status", *options, "--", path, ok=(0, 128))[:2].decode()


# Making and moving the pin.


def pinned(checkout: Checkout, store: Store) -> Json:
    """Return the stored pin, after bringing it up to date if the default branch has moved."""
    pin: Json | None = store.note(PINNED)
    commit = refs.default_commit(checkout)
    if pin and pin["form"] == FORM and pin["commit"] == commit and pin["origin"] != FIRST_SEEN:
        return pin
    return refresh(checkout, store)


def refresh(checkout: Checkout, store: Store) -> Json:
    """Work out the pin afresh, and store it."""
    if store.is_read_only():
        return current(checkout, store)
    try:
        with store.writing():
            pin = current(checkout, store)
            store.set_note(PINNED, pin)
    except OutsideError:
        pin = current(checkout, store)
        # Where no contract is pinned, a store that cannot be written must not close the gate.
        if has_contract(pin):
            raise
    return pin


def current(checkout: Checkout, store: Store) -> Json:
    """Return the pin as it should stand, and store nothing. One with no origin has no contract."""
    pin, commit = store.note(PINNED), refs.default_commit(checkout)
    if pin and pin["form"] != FORM:
        pin |= _parse_contract(pin["files"].get)
    if pin and pin["origin"] == FIRST_SEEN:
        pin = _if_once_on_default_branch(checkout, pin, commit)
    if not pin or not pin["origin"]:
        pin = _first_pin(checkout, commit)
    elif commit and commit != pin["commit"] and _was_fetched(checkout, pin, commit):
        from stilltrue.git.partial import HOOK_SECONDS, NotFetchedError

        try:
            theirs = read_version(CommitTree(checkout, commit, seconds=HOOK_SECONDS))
        except NotFetchedError:
            # The new contract has not arrived, so the pin stands as before the fetch. A later call retries.
            return dict(pin)
        if has_contract(theirs) and _terms(theirs) != pin["reviewed"]:
            pin = _as_pin(checkout, theirs, _default_origin(checkout), _terms(theirs))
    return {**pin, "commit": commit}


def accept(checkout: Checkout, store: Store, ours: Json) -> None:
    """Pin a version that a person has accepted."""
    if ours["error"]:
        raise InputError(f"{ours['error']}; nothing was accepted")
    commit = refs.default_commit(checkout)
    reviewed = _terms(read_version(CommitTree(checkout, commit))) if commit else None
    with store.writing():
        pin = _as_pin(checkout, ours, ACCEPTED, reviewed)
        store.set_note(PINNED, pin | {"commit": commit, "accepted_at": refs.head(checkout)})
        store.set_note(held_key(checkout), None)
    folder_trust.note(checkout)


def _first_pin(checkout: Checkout, commit: str) -> Json:
    nothing = _parse_contract(lambda _: None)
    theirs = read_version(CommitTree(checkout, commit)) if commit else nothing | _no_settings()
    # With no remote, no fetch would ever replace a contract that does not load.
    if has_contract(theirs) and (refs.remote(checkout) or not theirs["error"]):
        return _as_pin(checkout, theirs, _default_origin(checkout), _terms(theirs))
    return {**theirs, **nothing, "origin": "", "reviewed": None, "remote": [], "is_provisional": True}


def _if_once_on_default_branch(checkout: Checkout, pin: Json, commit: str) -> Json | None:
    """A stored pin that was only the first one seen counts if the default branch has ever had it."""
    if not commit or pin["error"]:
        return None
    for each in checkout.text("rev-list", commit, "--", *pin["files"]).split():
        if _has_same_files(pin, CommitTree(checkout, each)):
            return {**pin, **_settings(CommitTree(checkout, commit)), "origin": _default_origin(checkout)}
    return None


def _default_origin(checkout: Checkout) -> str:
    return "the remote's default branch" if refs.remote(checkout) else "the default branch"


def _as_pin(checkout: Checkout, version: Json, origin: str, reviewed: object) -> dict[str, Any]:
    """`reviewed` is what the remote had at the time, so that only a change there moves the pin again.

    Every release that opens this clone reads the same pin, so it has each key of format version 1.
    """
    remote = _fetch_settings(checkout)
    return {**version, "origin": origin, "reviewed": reviewed, "remote": remote, "is_provisional": False}


def _terms(version: Json) -> list[object]:
    return [version[key] for key in TERMS]


def _fetch_settings(checkout: Checkout) -> list[str]:
    """Return a digest of all that decides what a fetch of the default branch brings, and its name."""
    name = refs.remote(checkout)
    pattern = rf"url\.|remote\.{re.escape(name)}\.(url|fetch)$"
    relevant = [f"{key}={value}" for key, value in checkout.config().items() if re.match(pattern, key)]
    return [digests.of_parts(sorted(relevant)), refs.default_branch(checkout)] if name else []


def _was_fetched(checkout: Checkout, pin: Json, commit: str) -> bool:
    """Return whether a fetch from the pinned remote moved the default branch to this commit.

    An agent can move a remote-tracking branch too: by a push, by hand, or by a fetch from elsewhere.
    """
    name, branch = refs.remote(checkout), refs.default_branch(checkout)
    if not name or pin["remote"] != _fetch_settings(checkout):
        return False
    options = ("-g", "-1", "--no-show-signature", "--format=%H %gs", f"refs/remotes/{name}/{branch}", "--")
    entry = checkout.text("log", *options, ok=(0, 128))
    return bool(re.fullmatch(rf"{commit} (?:fetch|pull)\b[^:]*: [\w -]+", entry))


# Reading a version.


def read_version(tree: Tree, text: str | None = None) -> dict[str, Any]:
    """Read a tree's version, with any text for its contract. If that does not load, `error` says why."""
    parsed = _parse_contract(lambda path: text if text and path == FILE else _read(tree, path))
    return parsed | _settings(tree)


def has_contract(version: Json) -> bool:
    return bool(version) and version["files"][FILE] is not None


def contract(version: Json) -> Contract:
    """Return a version's contract, or an empty one if it has none that loads."""
    return fields.record(Contract, version.get("contract") or {})


def _parse_contract(read: Callable[[str], str | None]) -> dict[str, Any]:
    """Load the contract, and keep the text of each file that it was read from."""
    from stilltrue.gate.contract import load

    files: dict[str, str | None] = {}

    def text_of(path: str) -> str:
        text = files[path] = read(path)
        if text is None:
            raise InputError(f"{path} is not there")
        if text.startswith("\0"):
            raise InputError(text[1:])
        return text

    loaded, error = None, ""
    try:
        loaded = fields.as_json(load.load(text_of(FILE), text_of), defaults=False)
    except InputError as problem:
        error = "" if files[FILE] is None else str(problem)
    return {"form": FORM, "files": files, "contract": loaded, "error": error}


def _settings(tree: Tree) -> dict[str, Any]:
    """Read the `checks` and `share` of a tree's config."""
    text = _read(tree, config.REPOSITORY_FILE) or ""
    # A config that does not load can run nothing.
    with suppress(InputError):
        layer = config.parsed(text, config.REPOSITORY_FILE)
        share = {key: value for key, value in layer.share.items() if key != "timeout_seconds"}
        return {"checks": dict(layer.checks), "share": share}
    return _no_settings()


def _no_settings() -> dict[str, Any]:
    return {"checks": {}, "share": {}}


def _has_same_files(version: Json, tree: Tree) -> bool:
    return all(_read(tree, path) == text for path, text in version["files"].items())


def _read(tree: Tree, path: str) -> str | None:
    """Return a file's text, None if it is absent, or a null character and the reason if it is unreadable."""
    file = tree.read(path) or _left_out(tree, path)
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


def _left_out(tree: Tree, path: str) -> File | None:
    """Return a registry's file that a sparse checkout leaves out."""
    if not isinstance(tree, WorkTree) or not tree.checkout.is_sparse() or tree.exists(path):
        return None
    from stilltrue.git import sparse

    data = sparse.read(tree.checkout, path)
    return None if data is None else File(path, data)


# Scripts and settings that a branch has changed.


def require_runnable(checkout: Checkout, pin: Json, source: Source) -> None:
    """Raise InputError unless the source's command is a pinned one, with its scripts as they were."""
    reviewed = contract(pin)
    commands = [each.command for each in (*reviewed.registries, *reviewed.records)]
    is_credential = any(each.source == source for each in reviewed.credentials)
    if source.command not in commands and not is_credential:
        problem = "is not a pinned one"
    elif script := changed_script(checkout, pin, source.command):
        problem = f"names {script}, which this branch has changed"
    else:
        return
    raise InputError(f"the command of '{source.name}' {problem}; a person must run 'gate accept'")


def changed_script(checkout: Checkout, pin: Json, command: str) -> str:
    """Return a file that a pinned command names and that this branch has changed, if there is one."""
    words = (os.path.normpath(word) for word in re.split(r"[\s;&|()<>='\"]+", command) if word)
    paths = [relpath(os.path.join(checkout.root, word), checkout.root) for word in words]
    inside = (path for path in paths if not path.startswith("..") and not os.path.isabs(path))
    paths = [path for path in inside if os.path.isfile(os.path.join(checkout.root, path))]
    if not paths:
        return ""
    changed: list[str] = []
    for base in filter(None, (pin["commit"], pin.get("accepted_at"))):
        # Only what the branch itself did counts, so one that is merely behind still works.
        fork = checkout.merge_base(base, "HEAD") or base
        names = checkout.names("diff", "--name-only", "-z", "--no-renames", fork, "HEAD")
        changed = [path for path in names if path in paths]
        if not changed:
            break
    return changed[0] if changed else ""


def shares_as_pinned(checkout: Checkout, pin: Json) -> bool:
    """Return whether memory would go where it did when the contract was pinned."""
    return not pin or _settings(WorkTree(checkout))["share"] == pin["share"]


def may_share(checkout: Checkout) -> bool:
    """Return whether memory may go unattended to where the config says. Raises StilltrueError."""
    share = _settings(WorkTree(checkout))["share"]
    with closing(Store(checkout.state_folder)) as store:
        pin = current(checkout, store)
    if share == pin["share"]:
        return True
    if has_contract(pin):
        return False
    return share == own_settings(checkout)["share"] or _is_clone_of_one_branch(checkout)


def own_settings(checkout: Checkout) -> dict[str, Any]:
    """Return `checks` and `share`, with the default branch's in place of any that another branch brought."""
    name = refs.default_branch(checkout)
    tips = (refs.default_commit(checkout), checkout.commit(f"refs/heads/{name}") if name else "")
    trusted = [_settings(CommitTree(checkout, tip)) for tip in dict.fromkeys(tips) if tip] or [_no_settings()]
    ours = _settings(WorkTree(checkout))
    # An edit made here is the user's own, unless it is an edit of what another branch brought.
    head = refs.head(checkout)
    base = _settings(CommitTree(checkout, head)) if head else trusted[0]
    is_edited = _git_status(checkout, config.REPOSITORY_FILE) in ("??", "!!", " M", " D")
    for key, value in ours.items():
        allowed = [each[key] for each in trusted]
        if value not in allowed and not (is_edited and base[key] in allowed):
            ours[key] = trusted[0][key]
    return ours


def _is_clone_of_one_branch(checkout: Checkout) -> bool:
    """A CI runner's clone has no default branch to go by, and what it does not share is lost with it."""
    if refs.default_commit(checkout):
        return False
    branches = checkout.text("for-each-ref", "--count=2", "--format=%(refname)", "refs/heads").split()
    return set(branches) <= {f"refs/heads/{refs.branch(checkout)}"}
