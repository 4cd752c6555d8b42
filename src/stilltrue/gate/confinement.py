"""What a sandboxed command sees of the file system, as bubblewrap's options."""

import os
from collections.abc import Iterator, Sequence

from stilltrue import system
from stilltrue.errors import OutsideError
from stilltrue.gate import credentials, toolchains
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.protected import ENDINGS, FOLDERS, HOOK_FOLDERS
from stilltrue.gate.toolchains import is_within
from stilltrue.git import Checkout

_SHARED = ("", ".github")
"""Folders that hold ordinary work too, and so cannot be read-only as a whole."""
_LOOSE = [each for each in ENDINGS if os.path.dirname(each) in _SHARED]
SEALED = sorted({os.path.dirname(each) for each in ENDINGS if each not in _LOOSE} | set(HOOK_FOLDERS))
"""Folders of settings. Each is read-only as a whole, so that no file can be added to it."""
_NOT_SEARCHED = (".git", "node_modules", "__pycache__")


def governing(root: str, contracts: Sequence[Contract]) -> list[str]:
    """The paths in the work tree that no command may change. Those at its top need not exist."""
    registries = (each.file for contract in contracts for each in contract.registries if each.file)
    found = {os.path.join(root, each) for each in (*ENDINGS, *FOLDERS, *SEALED, *registries)}
    endings = tuple(f"/{each}" for each in (*ENDINGS, *FOLDERS, *SEALED))
    for folder, folders, files in os.walk(root):
        found.update(path for name in folders + files if (path := f"{folder}/{name}").endswith(endings))
        folders[:] = [] if "pyvenv.cfg" in files else [each for each in folders if each not in _NOT_SEARCHED]
    return sorted(found)


def options(checkout: Checkout, contracts: Sequence[Contract], governed: Sequence[str]) -> Iterator[str]:
    root, hidden = checkout.root, _hidden()
    if root in hidden or root == "/":
        raise OutsideError(f"the sandbox must hide {root}, so it cannot be the work tree")
    programs = [*os.get_exec_path(), *(os.path.join(root, name, "bin") for name in (".venv", "venv"))]
    # Where there is a network, the resolver's settings are often a link into /run.
    lent = [*toolchains.needed(programs, hidden, root), *_real(["/etc/resolv.conf"])]
    sources = (each.source for each in credentials.named(contracts) if each.source.file)
    secret = [each for each in _real([credentials.path(s, root) for s in sources]) if os.path.isfile(each)]
    fixed = [
        *(each for each in _real(governed) if is_within(each, root)),
        *_real([checkout.git_dir, checkout.common_dir]),
    ]
    # A folder that is a mount point cannot be renamed, which would free the name of a file in it.
    held = {up for each in (*fixed, *secret, *hidden) for up in _above(each, root)}
    mounts = {each: ("--bind", each) for each in held if not is_within(each, *fixed)}
    mounts |= {root: ("--bind", root)}
    mounts |= {each: ("--ro-bind", each) for each in lent if is_within(each, *hidden)}
    mounts |= {each: ("--ro-bind", each) for each in fixed}
    mounts |= dict.fromkeys(secret, ("--ro-bind", os.devnull))
    emptied = [*hidden, *_real([checkout.state_folder])]
    yield from ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    # Sorted, a folder comes before what is in it.
    for path in sorted({*mounts, *emptied}):
        yield from ("--tmpfs", path) if path in emptied else (*mounts[path], path)


def _hidden() -> list[str]:
    folders = ["/tmp", "/var/tmp", "/run", "/var/run"]
    names = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR")
    folders += (os.environ.get(name, "") for name in names)
    folders.append(system.account_home())
    return [
        each for each in _real(list(filter(os.path.isabs, folders))) if each != "/" and os.path.isdir(each)
    ]


def _real(paths: Sequence[str]) -> list[str]:
    return [os.path.realpath(each) for each in paths if os.path.exists(each)]


def _above(path: str, root: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != root and is_within(path, root):
        yield path
