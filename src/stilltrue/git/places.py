"""Says which checkout a path belongs to, among worktrees, submodules and other repositories.

Every hook asks, so this looks at a few files in place of starting git.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stilltrue.base.paths import is_within, upwards
from stilltrue.errors import InputError
from stilltrue.git.checkout import IMPOSED, Checkout, has_dot_git, read_git_file, top_of

_SIGNS_OF_USE = ("journal.db", "gate.db", "opted-out")
_NAMES_A_PROGRAM = ("fsmonitor", "[filter", "[diff", "[include", "[hook", "program")
_NAMES_ONE_TO_FETCH = ("command", "uploadpack", "helper", "proxy", "askpass", "[protocol")
_RUNS_A_PROGRAM = r"filter\..*|.*\.(textconv|command|external|driver|program)"


def holding(path: str) -> Iterator[Checkout]:
    """Yield the checkouts around a path, which need not exist: the nearest of each clone, innermost first."""
    seen = set()
    for folder in filter(has_dot_git, upwards(os.path.realpath(path))):
        try:
            found = Checkout.find(folder)
        except (InputError, OSError):
            continue
        if found.common_dir not in seen:
            seen.add(found.common_dir)
            yield found


def project(folder: str) -> Checkout:
    """Return the checkout whose memory serves a folder. A submodule with none of its own has its parent's."""
    checkout = Checkout.find(folder)
    while (outer := superproject(checkout)) and not is_in_use(checkout):
        checkout = outer
    return checkout


def superproject(checkout: Checkout) -> Checkout | None:
    """Return the checkout that has this one as a submodule, if there is one."""
    outer = next(holding(os.path.dirname(checkout.root)), None)
    if not outer:
        return None
    folder = os.path.relpath(checkout.root, outer.root).replace(os.sep, "/")
    return outer if folder in _submodules_of(outer.root) else None


def submodules_below(folder: str) -> Iterator[str]:
    """Yield the root of each submodule that is checked out below a folder, however deeply it is nested."""
    folder = os.path.realpath(folder)
    top = top_of(folder)
    for name in _submodules_of(top) if top else ():
        root = os.path.realpath(os.path.join(top, name))
        if root != folder and is_within(root, folder) and has_dot_git(root):
            yield root
            yield from submodules_below(root)


def _submodules_of(root: str) -> set[str]:
    settings = (line.partition("=") for line in read_git_file(root, ".gitmodules").splitlines())
    return {value.strip().strip('"').rstrip("/") for key, _, value in settings if key.strip() == "path"}


def is_in_use(checkout: Checkout) -> bool:
    """Return whether stilltrue has been set up in a checkout, or has stored anything for it."""
    signs = [os.path.join(checkout.state_folder, name) for name in _SIGNS_OF_USE]
    if any(map(os.path.exists, (*signs, os.path.join(checkout.root, ".stilltrue")))):
        return True
    from stilltrue.hosts import HOSTS

    return any("stilltrue" in read_git_file(checkout.root, host.hooks_file) for host in HOSTS.values())


def is_safe_to_visit(checkout: Checkout) -> bool:
    """Return whether a repository's own settings give git no program to run. It may have been downloaded."""
    files = (checkout.common_dir, "config"), (checkout.git_dir, "config.worktree")
    lines = (line.strip().lower() for each in files for line in read_git_file(*each).splitlines())
    # Neither a section's quoted name nor a value is the name of a setting.
    names = " ".join(re.sub(r'"[^"]*"|=.*', "", line) for line in lines if line != "fsmonitor = true")
    may_fetch = "promisor" in names or "partialclone" in names
    return not any(word in names for word in _NAMES_A_PROGRAM + (_NAMES_ONE_TO_FETCH if may_fetch else ()))


@contextmanager
def without_programs(*worktrees: Checkout) -> Iterator[None]:
    """Meanwhile, let git fetch nothing and run none of the programs that a repository's settings name."""
    if all(map(is_safe_to_visit, worktrees)):
        yield
        return
    keys = [key for each in worktrees for key in each.config() if re.fullmatch(_RUNS_A_PROGRAM, key)]
    settings = dict.fromkeys((*keys, "core.fsmonitor"), "") | {"core.hooksPath": os.devnull}
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_ALLOW_PROTOCOL": "", "GIT_CONFIG_COUNT": str(first + len(settings))}
    for at, (key, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    before = IMPOSED.set(variables)
    try:
        yield
    finally:
        IMPOSED.reset(before)


def is_ignored(checkout: Checkout, real: str) -> bool:
    """Return whether git ignores a path. In a submodule, only that one's git can tell. This starts git."""
    inner = next(holding(os.path.dirname(real)), checkout)
    asked = inner if inner != checkout and superproject(inner) else checkout
    path = os.path.relpath(real, asked.root).replace(os.sep, "/")
    return bool(asked.run("-c", "core.fsmonitor=false", "check-ignore", "--", f"./{path}", ok=(0, 1, 128)))


def other_worktrees(checkout: Checkout) -> list[Checkout]:
    """Return the other worktrees of a clone that are still on disk."""
    linked = os.path.join(checkout.common_dir, "worktrees")
    folders = [os.path.dirname(checkout.common_dir)]
    for name in sorted(os.listdir(linked)) if os.path.isdir(linked) else ():
        dot_git = os.path.join(linked, name, read_git_file(linked, name, "gitdir").strip())
        folders.append(os.path.dirname(dot_git))
    found = []
    for folder in filter(has_dot_git, folders):
        with suppress(InputError):
            found.append(Checkout.find(folder))
    return [each for each in found if each.common_dir == checkout.common_dir and each != checkout]


def has_lost_its_worktree(checkout: Checkout, branch: str) -> bool:
    """Return whether no worktree that is left is on a branch, or has ever moved away from it."""
    return not any(
        read_git_file(each.git_dir, "HEAD").strip() == f"ref: refs/heads/{branch}"
        or f"moving from {branch} to " in read_git_file(each.git_dir, "logs", "HEAD")
        for each in (checkout, *other_worktrees(checkout))
    )


def folder_of(worktree: str, root: str) -> str:
    """Return the folder of a worktree inside `root`, as a rule would name it: `.claude/worktrees`, say."""
    if not is_within(worktree, root):
        return ""
    inside = os.path.relpath(worktree, root).replace(os.sep, "/")
    return inside.rpartition("/")[0] or inside
