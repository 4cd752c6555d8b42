"""Says when an entry of a list of paths matches a path, through links and in any spelling."""

import os
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from stilltrue.base import globs
from stilltrue.base.paths import (
    ON_WINDOWS,
    expanduser,
    folded,
    is_within,
    isabs,
    join,
    normpath,
    realpath,
    relpath,
    slashed,
    upwards,
)
from stilltrue.gate.contract.model import FILE
from stilltrue.gate.model import Matches
from stilltrue.git.checkout import other_worktree
from stilltrue.git.places import folder_of

if TYPE_CHECKING:
    from stilltrue.shell import Selection

_WILDCARDS = str.maketrans("?[{", "***")
_MOST_LINKS = 40


def matcher(path: str, root: str, *, whole_tree: bool = False) -> Matches:
    """What allows must match where the path really leads. What restricts may also match how it is spelled."""
    real, spelled = realpath(path), normpath(path)
    forms = {real, spelled}
    if real != spelled:  # A link may lead into the work tree, and another out of it again.
        forms.update(normpath(join(realpath(each), relpath(spelled, each))) for each in upwards(spelled))
    # Some file systems ignore case, and some programs take a backslash for a slash.
    forms = {folded(each).replace("\\", "/") for each in forms}
    here = _matcher(real, forms, root, whole_tree)
    if not (worktree := other_worktree(real, root)):
        return here
    there = _matcher(real, forms, slashed(worktree.root), whole_tree)
    fence, is_linked = folder_of(worktree.root, root), real != spelled and is_within(spelled, root)

    def matches(entry: str, restricts: bool) -> bool:
        # A rule for `.claude` is not about the worktrees in there, unless it names their folder.
        counts_here = not fence or is_linked or entry.removeprefix("./").startswith(fence)
        return there(entry, restricts) or (counts_here and here(entry, restricts))

    return matches


def selection_matcher(folder: str, root: str, selection: "Selection") -> Matches:
    """What restricts must match the folder, or a file below it that is selected and there now."""
    itself, tree = matcher(folder, root), matcher(folder, root, whole_tree=True)
    on_disk = cache(lambda below: selection.on_disk(folder, below))
    real = realpath(folder)
    if worktree := other_worktree(real, root):
        root = slashed(worktree.root)

    def matches(entry: str, restricts: bool) -> bool:
        if itself(entry, restricts) or not restricts:
            return itself(entry, restricts)
        for start in globs.fixed_starts(expanded(entry)):
            below = relpath(realpath(join(root, start)), real)
            if set(below.split("/")) <= {".", ".."} or "[" in below:
                below = ""
            elif below.startswith("../") or isabs(below):
                continue
            taken = on_disk(below)
            if taken is None:
                return tree(entry, restricts)
            paths = (folded(join(top, each)) for each in taken for top in {folder, real})
            if any(_restricts(entry, each, folded(root)) for each in paths):
                return True
        return False

    return matches


def expanded(entry: str) -> str:
    """Put in the home folder and, on Windows, a leading variable such as `%TEMP%`."""
    if ON_WINDOWS:
        return join(expanduser(os.path.expandvars(entry) if entry.startswith("%") else entry))
    return expanduser(entry) if entry.startswith("~") else entry


@lru_cache(maxsize=512)
def restricted(entry: str) -> tuple[str, ...]:
    """Return the folded globs that an entry under `ask` or `deny` stands for: itself, and where it leads."""
    glob = expanded(entry)
    led_to = (_moved(start, rest) for start, rest in _starts(entry) if realpath(start) != start)
    return tuple(map(folded, (glob, *led_to)))


def forget_links() -> None:
    """Every path meets every entry, so where entries lead is kept. That holds for one evaluation."""
    restricted.cache_clear()
    _allowed.cache_clear()


def as_seen_by(glob: str, path: str) -> str:
    """Return a path without its drive if the glob has none, so that `/**` holds on every drive."""
    return os.path.splitdrive(path)[1] if glob.startswith("/") and not glob.startswith("//") else path


def _matcher(real: str, forms: set[str], root: str, whole_tree: bool) -> Matches:
    top = folded(root)

    def matches(entry: str, restricts: bool) -> bool:
        if not restricts:
            if _allows(expanded(entry), real, root):
                return True
            return any(_allows(glob, real, root) for glob in _allowed(entry, root))
        if any(_restricts(entry, each, top) for each in forms):
            return True
        if not whole_tree:
            return False
        starts = (folded(join(top, glob)).partition("*")[0] for glob in restricted(entry))
        return any(fixed != f"{top}/" and is_within(fixed, *forms) for fixed in starts)

    return matches


def _allows(glob: str, real: str, root: str) -> bool:
    if ON_WINDOWS:
        glob, real, root = glob.lower(), real.lower(), root.lower()
    return _takes_in(glob, real, root, anywhere=False)


def _restricts(entry: str, path: str, root: str) -> bool:
    return any(_takes_in(glob, path, root, anywhere=True) for glob in restricted(entry))


@lru_cache(maxsize=512)
def _allowed(entry: str, root: str) -> tuple[str, ...]:
    """Return the globs that an entry under `allow` leads to, through links that no agent can have made."""
    moved = ((start, rest) for start, rest in _starts(entry) if realpath(start) != start)
    return tuple(_moved(start, rest) for start, rest in moved if _has_only_settled_links(start, root))


def _starts(entry: str) -> list[tuple[str, str]]:
    """Cut each choice of an absolute entry into the path before its first wildcard, and the rest."""
    glob, found = expanded(entry), []
    if not isabs(glob):
        return []
    # The starter has dozens of choices in the home folder, and a hook cannot afford to look at each.
    for choice in [glob] if entry.startswith("~") else map("/".join, globs.choices(glob)):
        fixed, wildcard, _ = choice.translate(_WILDCARDS).partition("*")
        start = fixed.rpartition("/")[0] if wildcard else fixed.rstrip("/")
        if isabs(start):
            found.append((start, choice[len(start) :]))
    return found


def _moved(start: str, rest: str) -> str:
    plain = "".join(f"[{char}]" if char in "*?[" else char for char in realpath(start))
    return plain.rstrip("/") + rest or "/"


def _has_only_settled_links(path: str, root: str) -> bool:
    """Return whether each link on the way is the system's, or was there when the contract was written."""
    waiting = [normpath(path)]
    for _ in range(_MOST_LINKS):
        for each in upwards(waiting.pop()):
            try:
                target = os.readlink(each)
            except (OSError, ValueError):
                continue
            folder = realpath(os.path.dirname(each))
            if os.access(folder, os.W_OK) and not _precedes_contract(each, folder, root):
                return False
            waiting.append(os.path.join(folder, target))
        if not waiting:
            return True
    return False


def _precedes_contract(link: str, folder: str, root: str) -> bool:
    contract = join(root, FILE)
    if is_within(folder, root) or other_worktree(folder, root) or not os.path.exists(contract):
        return False
    return os.lstat(link).st_ctime_ns <= os.stat(contract).st_mtime_ns


def _takes_in(glob: str, path: str, root: str, *, anywhere: bool) -> bool:
    if isabs(glob):
        glob, path = f"./{glob}", as_seen_by(glob, path).lstrip("/")
    elif f"{path}/".startswith(f"{root.removesuffix('/')}/"):
        path = path[len(root) :].lstrip("/") or "."
    elif anywhere and glob.startswith("*"):
        path = path.lstrip("/")
    else:
        return False
    return globs.may_match(glob, path) and globs.matches(globs.clean(glob), path)
