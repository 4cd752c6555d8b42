"""Works out one record of the confinement that the contracts in force ask for, whatever the engine."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from typing import NamedTuple

from stilltrue import system
from stilltrue.base import paths
from stilltrue.base.paths import is_within
from stilltrue.errors import OutsideError
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.enforce import (
    access_lists,
    certificates,
    credentials,
    egress,
    matching,
    protecting,
    toolchains,
)
from stilltrue.gate.enforce.access_lists import Access
from stilltrue.gate.model import Caller, Facts
from stilltrue.git import Checkout

_TEMPORARY = ("/tmp", "/var/tmp", "/run", "/var/run")
_PRIVATE = """HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR CARGO_HOME
    GRADLE_USER_HOME""".split()
_SYSTEM = """/bin /boot /dev /etc /lib /lib64 /opt /proc /run /sbin /sys /usr /var/cache /var/lib /var/spool
    /Applications /Library /System""".split()


class Confinement(NamedTuple):
    """Paths are real and absolute. What none of them covers can be read and not written."""

    hidden: tuple[str, ...]
    """Folders whose contents are not shown, apart from the readable and the writable paths in them."""
    readable: tuple[str, ...]
    writable: tuple[str, ...]
    read_only: tuple[str, ...]
    """Paths within writable ones. They need not exist."""
    unreadable: tuple[str, ...]
    egress: egress.Egress
    notes: tuple[str, ...] = ()
    """Where this is stricter than the contract in a way that would surprise."""
    replaced: tuple[tuple[str, str], ...] = ()
    """Files, each with another that bubblewrap shows in its place."""

    def shows(self, path: str) -> bool:
        is_there = is_within(path, *self.readable, *self.writable) or not is_within(path, *self.hidden)
        return is_there and not is_within(path, *self.unreadable)


@contextmanager
def prepared(contracts: Sequence[Contract], caller: Caller, facts: Facts) -> Iterator[Confinement]:
    """Yield the confinement, with the folders that it needs. Afterwards, undo what it cannot stop."""
    checkout, root, hidden = facts.checkout, facts.checkout.root, _hidden()
    if root in hidden or root == "/":
        raise OutsideError(f"the sandbox must hide {root}, so it cannot be the work tree")
    reads, writes = (_binding(action, contracts, caller, facts) for action in ("read", "write"))
    # Where there is a network, the resolver's settings are often a link into /run.
    lent = [
        each
        for each in (*toolchains.needed(hidden, root), *paths.real(["/etc/resolv.conf"]))
        if is_within(each, *hidden)
    ]
    bundles = [each for each in certificates.public_files() if is_within(each, *hidden)]
    # To close all that is in a folder, and all that could be put there, is to close the folder.
    unwritable = [f"{entry}*" if entry.endswith("/*") else entry for each in writes for entry in each.closed]
    with protecting.placeholder_folders(checkout, _placeholders(writes, unwritable, root)):
        outside, notes = _outside(writes, checkout, hidden, lent)
        writable = reduce(paths.shared, (_writable(each, root, outside) for each in writes), [root, *outside])
        trees = [root, *(each for each in writable if not is_within(each, root))]
        shown = [*lent, *bundles, *trees, *paths.real([checkout.git_dir, checkout.common_dir])]

        def is_seen(path: str) -> bool:
            return is_within(path, *shown) or not is_within(path, *hidden)

        def closed_to_writing() -> list[str]:
            return matching.closed(unwritable, root, trees, is_seen)

        denied, near = [entry for each in reads for entry in each.closed], _neighbours(checkout, is_seen)
        secret = paths.real(matching.closed(denied, root, [*trees, *bundles], is_seen))
        beside = matching.closed(denied, root, near, is_seen) if near else []
        secret += (each for each in paths.real(beside) if not is_within(root, each))
        secret = paths.outermost([*secret, *_unlisted(reads, root), *_credential_files(contracts, root)])
        if is_within(root, *secret):
            raise OutsideError("the contract's read rules close the whole work tree, so nothing ran")
        fixed = [*closed_to_writing(), *matching.literal(unwritable, root)]
        fixed += (each for each in (checkout.git_dir, checkout.common_dir) if not is_within(root, each))
        fixed += (path for tree in trees for path in protecting.governing(tree, contracts))
        locked = paths.outermost(map(os.path.realpath, fixed))

        def unless_secret(found: Iterable[str]) -> tuple[str, ...]:
            return tuple(each for each in found if not is_within(os.path.realpath(each), *secret))

        confinement = Confinement(
            hidden=unless_secret(paths.real([checkout.state_folder])) + tuple(hidden),
            readable=unless_secret(shown),
            writable=unless_secret(each for each in writable if not is_within(each, *locked)),
            read_only=unless_secret(each for each in locked if is_within(each, *writable)),
            unreadable=tuple(each for each in secret if is_seen(each)),
            egress=egress.work_out(contracts, caller, facts),
            notes=tuple(notes),
        )
        with protecting.undoing_changes(trees, writable, fixed, closed_to_writing):
            yield confinement


def _binding(action: str, contracts: Sequence[Contract], caller: Caller, facts: Facts) -> list[Access]:
    """Return what each contract says of reading or writing. One that only observes stops nothing."""
    found = [
        a for each in contracts if not each.observes for a in access_lists.of(action, each, caller, facts)
    ]
    if name := next((name for each in found for name in each.unlisted), ""):
        raise OutsideError(
            f"the sandbox cannot tell which paths the registry '{name}' closes to {action}, so nothing ran; "
            "make it a list or a file"
        )
    return found or [Access()]


def _hidden() -> list[str]:
    # On macOS, the user's temporary files are in a folder of their own.
    names = _PRIVATE if system.IS_LINUX else [*_PRIVATE, "TMPDIR"]
    folders = [*_TEMPORARY, *(os.environ.get(name, "") for name in names), system.account_home()]
    return sorted({each for each in paths.real(folders) if each != "/" and os.path.isdir(each)})


def _neighbours(checkout: Checkout, is_seen: Callable[[str], bool]) -> list[str]:
    """Return the main worktree and the files above this one, where programs look for settings like `.env`."""
    main, name = os.path.split(checkout.common_dir)
    found = [main] if name == ".git" and main != checkout.root else []
    for folder in filter(is_seen, paths.above(checkout.root, "/")):
        with suppress(OSError), os.scandir(folder) as entries:
            found += (each.path for each in entries if each.is_file())
    return list(filter(is_seen, found))


def _placeholders(writes: Sequence[Access], unwritable: Sequence[str], root: str) -> list[str]:
    # Nothing can be made in a read-only folder, so an output folder has to be there first.
    limited = (each for each in writes if not each.is_open and not each.is_shut)
    entries = [*unwritable, *(entry for each in limited for entry in each.allowed if entry.endswith("/**"))]
    folders = (path for path, is_folder in matching.literal(entries, root).items() if is_folder)
    sealed = (os.path.join(root, each) for each in protecting.SEALED)
    return [*sealed, *(each for each in folders if each != root and is_within(each, root))]


def _outside(
    writes: Sequence[Access], checkout: Checkout, hidden: Sequence[str], lent: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the safe paths outside the work tree that `write` allows, and notes on the others."""
    root, temporary = checkout.root, paths.real([*_TEMPORARY, os.environ.get("TMPDIR", "")])
    homes = [each for each in hidden if each not in temporary]
    run_outside = [*_SYSTEM, *lent, *os.get_exec_path(), sys.prefix, __file__, checkout.common_dir, root]
    run_outside = paths.real(run_outside)
    safe, notes = [], []
    for path in matching.literal((entry for each in writes for entry in each.allowed), root):
        # The sandbox has temporary folders of its own, and a contract may name those of another system.
        is_temporary = path in temporary or path.removeprefix("/private") in (*_TEMPORARY, "/var/folders")
        if is_temporary or is_within(path, root, "/dev"):
            continue
        is_settings = any(path.startswith((f"{home}/.", f"{home}/Library")) for home in homes)
        if (
            is_settings
            or is_within(path, *run_outside)
            or any(is_within(each, path) for each in (*hidden, *run_outside))
        ):
            notes.append(f"the sandbox keeps {path} from being written, as it may hold settings or programs")
        elif paths.real([path]) != [path]:
            notes.append(f"the sandbox cannot let {path} be written, as it is missing or is behind a link")
        else:
            safe.append(path)
    return safe, notes


def _writable(access: Access, root: str, outside: Sequence[str]) -> list[str]:
    if access.is_shut:
        return []
    named = matching.literal(access.allowed, root)
    if access.is_open:
        return [root, *outside]
    return [*matching.allowed(access.allowed, root), *paths.shared(outside, named)]


def _unlisted(reads: Sequence[Access], root: str) -> Iterator[str]:
    """Yield what is unreadable in the work tree because no entry allows it."""
    for access in reads:
        if access.is_shut:
            yield root
        elif not access.is_open and (allowed := matching.allowed(access.allowed, root)) != [root]:
            ways = {root, *(folder for each in allowed for folder in paths.above(each, root))}
            inside = {os.path.join(folder, name) for folder in ways for name in os.listdir(folder)}
            # A link is judged by where it leads.
            yield from (each for each in inside.difference(ways, allowed) if not os.path.islink(each))


def _credential_files(contracts: Sequence[Contract], root: str) -> list[str]:
    sources = (each.source for each in credentials.named(contracts) if each.source.file)
    return [each for each in paths.real(credentials.path(s, root) for s in sources) if os.path.isfile(each)]
