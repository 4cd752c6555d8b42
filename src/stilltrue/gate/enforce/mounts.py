"""Decides what a sandboxed command sees of the file system, and protects the paths that no mount can."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from stilltrue import system
from stilltrue.errors import OutsideError, warn
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.enforce import credentials
from stilltrue.gate.protected import ENDINGS, FOLDERS, HOOK_FOLDERS
from stilltrue.git import Checkout

_SHARED = ("", ".github")
"""Folders that hold ordinary work too, and so cannot be read-only as a whole."""
_LOOSE = [each for each in ENDINGS if os.path.dirname(each) in _SHARED]
SEALED = sorted({os.path.dirname(each) for each in ENDINGS if each not in _LOOSE} | set(HOOK_FOLDERS))
"""Folders of settings. Each is read-only as a whole, so that no file can be added to it."""
_NOT_SEARCHED = (".git", "node_modules", "__pycache__")
_PROGRAMS = ("bin", "sbin", "shims")
# Not the whole parent: `~/.cargo` and `~/.local/share` hold logins too.
_BESIDE = """bin lib lib64 libexec include pkg pyvenv.cfg versions version installs plugins pyenv.d
    rbenv.d""".split()


def governing(root: str, contracts: Sequence[Contract]) -> list[str]:
    """Return the paths in the work tree that no command may change. Those at its top need not exist."""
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
    lent = [*_needed_by_programs(programs, hidden, root), *_real(["/etc/resolv.conf"])]
    sources = (each.source for each in credentials.named(contracts) if each.source.file)
    secret = [each for each in _real([credentials.path(s, root) for s in sources]) if os.path.isfile(each)]
    fixed = [each for each in _real(governed) if is_within(each, root)]
    fixed += _real([checkout.git_dir, checkout.common_dir])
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
    return [each for each in _real(filter(os.path.isabs, folders)) if each != "/" and os.path.isdir(each)]


def _real(paths: Iterable[str]) -> list[str]:
    return [os.path.realpath(each) for each in paths if os.path.exists(each)]


def _above(path: str, root: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != root and is_within(path, root):
        yield path


def is_within(path: str, *folders: str) -> bool:
    return any(os.path.join(path, "").startswith(os.path.join(each, "")) for each in folders)


def _needed_by_programs(entries: Iterable[str], hidden: Sequence[str], root: str) -> list[str]:
    """Return the outermost hidden paths that programs on PATH need, such as pyenv's or nvm's."""
    found: list[str] = []
    parts = {part for folder in _reached(entries, hidden, root) for part in _parts(folder, hidden, root)}
    for path in sorted(parts):
        exposes = any(is_within(each, os.path.realpath(path)) for each in hidden)
        if os.path.exists(path) and is_within(path, *hidden) and not exposes and not is_within(path, *found):
            found.append(path)
    return found


def _reached(entries: Iterable[str], hidden: Sequence[str], root: str) -> set[str]:
    """Return the folders and where their links lead, as from a virtual environment to its interpreter."""
    seen: set[str] = set()
    waiting = [os.path.normpath(each) for each in entries if os.path.isabs(each)]
    while waiting:
        folder = waiting.pop()
        real = os.path.realpath(folder)
        # An agent can make links in the work tree, so the name is what keeps one from opening `~/.ssh`.
        if folder in seen or os.path.basename(real) not in _PROGRAMS or not is_within(real, root, *hidden):
            continue
        seen.add(folder)
        waiting.append(real)
        with suppress(OSError), os.scandir(folder) as files:
            targets = (os.path.join(real, os.readlink(each)) for each in files if each.is_symlink())
            waiting += (os.path.dirname(os.path.normpath(each)) for each in targets)
    return seen


def _parts(folder: str, hidden: Sequence[str], root: str) -> Iterator[str]:
    parent = os.path.dirname(folder)
    if is_within(folder, root) or is_within(os.path.realpath(parent), root):
        return
    yield folder
    if parent not in hidden:
        yield from (os.path.join(parent, name) for name in _BESIDE)
    if os.path.basename(parent) == ".cargo":
        yield os.path.join(os.path.dirname(parent), ".rustup")


@contextmanager
def placeholder_folders(checkout: Checkout, folders: Sequence[str]) -> Iterator[None]:
    """Create any of these folders that is missing, so that it can be mounted read-only. Git ignores it.

    Removing one would undo its mount in every sandbox, so that is left to the last that ends.
    """
    known = sorted({each for folder in folders for each in (folder, os.path.dirname(folder))} - {""})
    notes = os.path.join(checkout.git_dir, "stilltrue")
    os.makedirs(notes, exist_ok=True)
    with open(os.path.join(notes, "sandbox.lock"), "a+") as made:
        system.lock(made, shared=True)
        for name in known:
            with suppress(FileExistsError, NotADirectoryError, FileNotFoundError):
                os.mkdir(os.path.join(checkout.root, name))
                print(name, file=made, flush=True)
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                system.lock(made, wait=False)
                made.seek(0)
                for name in sorted(set(made.read().split()) & set(known), reverse=True):
                    with suppress(OSError):
                        os.rmdir(os.path.join(checkout.root, name))
                made.truncate(0)


@contextmanager
def undoing_changes(root: str, paths: Sequence[str]) -> Iterator[None]:
    """Afterwards, set aside whatever took a vacant name or a link's place, and put the link back."""
    links = {each: os.readlink(each) for each in _links(root, paths)}
    vacant = [each for each in paths if not os.path.lexists(each)]
    vacant += (os.path.realpath(each) for each in links if not os.path.exists(each))
    try:
        yield
    finally:
        for path, target in sorted(links.items()):
            if not os.path.islink(path) or os.readlink(path) != target:
                _set_aside(root, path)
                with suppress(OSError):
                    os.symlink(target, path)
        for path in vacant:
            _set_aside(root, path)


def _links(root: str, paths: Iterable[str]) -> set[str]:
    """Return the links in the work tree that are on the way to any of the paths."""
    found: set[str] = set()
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        if path.startswith(f"{root}/") and path not in found:
            waiting.append(os.path.dirname(path))
            if os.path.islink(path):
                found.add(path)
                waiting.append(os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path))))
    return found


def _set_aside(root: str, path: str) -> None:
    # The command may have made a link of a folder on the way, and nothing outside is ours to move.
    while not f"{os.path.realpath(os.path.dirname(path))}/".startswith(f"{root}/"):
        if not os.path.lexists(path) or not path.startswith(f"{root}/"):
            return
        path = os.path.dirname(path)
    if os.path.lexists(path):
        aside = f"{path}.refused-{os.urandom(2).hex()}"
        # It may also have taken away the permission that this needs.
        with suppress(OSError):
            os.chmod(os.path.dirname(path), os.stat(os.path.dirname(path)).st_mode | 0o700)
        os.rename(path, aside)
        warn(f"only a person may write {os.path.relpath(path, root)}; it is now {os.path.basename(aside)}")
