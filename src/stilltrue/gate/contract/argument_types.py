"""Says what an argument of each type must look like, and when an entry of a list matches it."""

import os
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.gate.model import Matches
from stilltrue.git.checkout import other_worktree

if TYPE_CHECKING:
    from decimal import Decimal

    from stilltrue.shell import Selection

DESTINATIONS = ("host", "url", "email", "links")
NUMBERS = ("number", "integer")
TYPES = ("string", *NUMBERS, "boolean", "path", *DESTINATIONS, "any")
LARGEST_EXPONENT = 308
LONGEST_PATH = 4096


def matchers(kind: str, value: Any, root: str, folder: str) -> list[Matches]:
    """Return a matcher for each thing in the value that must pass. A text can have any number of links.

    Raises InputError, which says what the value should have been.
    """
    if kind == "any":
        return []
    if kind in NUMBERS:
        exact = number(value, whole=kind == "integer")
        return [lambda entry, _: exact == type(exact)(entry)]
    if kind == "boolean":
        if not isinstance(value, bool):
            raise InputError("must be true or false")
        return [lambda entry, _: entry == str(value).lower()]
    if not isinstance(value, str):
        raise InputError("must be text")
    if kind == "path":
        if not is_path(value):
            raise InputError(f"must be a path, of {LONGEST_PATH:,} characters at most")
        return [path_matcher(os.path.join(folder, os.path.expanduser(value)), root)]
    if kind in DESTINATIONS:
        from stilltrue.gate.contract import destinations

        return destinations.matchers(kind, value)
    loose = folded(value).split()
    return [lambda entry, restricts: entry == value or (restricts and folded(entry).split() == loose)]


def is_path(text: str) -> bool:
    try:
        return 0 < len(text) <= LONGEST_PATH and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def folded(text: str) -> str:
    """Return one form for any case, and for any of the ways in which Unicode can write a letter."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFKC", text).casefold()


def check_entry(kind: str, entry: str) -> None:
    if kind == "path":
        if ", " in entry or "\xa0" in entry:
            raise InputError("it has a comma and a space, or a no-break space; list each glob by itself")
        globs.clean(os.path.expanduser(entry).lstrip("/") or ".")
    elif kind in DESTINATIONS:
        from stilltrue.gate.contract import destinations

        destinations.check_entry(kind, entry)
    elif kind == "boolean" and entry not in ("true", "false"):
        raise InputError("it must be true or false")
    elif kind in NUMBERS and not entry.removeprefix("-").replace(".", "", 1).isdecimal():
        raise InputError("it must be a number")


def number(value: Any, *, whole: bool = False) -> "Decimal":
    """A float counts as the decimal that it prints as."""
    from decimal import Decimal

    if type(value) not in (int, float, Decimal):
        raise InputError("must be a number")
    exact = Decimal(repr(value) if isinstance(value, float) else value)
    # What no double can hold would reach most programs as infinity or zero.
    if not exact.is_finite() or (exact and abs(exact.adjusted()) >= LARGEST_EXPONENT):
        raise InputError("must be a finite number")
    if whole and exact != exact.to_integral_value():
        raise InputError("must be a whole number")
    return exact


def path_matcher(path: str, root: str, *, whole_tree: bool = False) -> Matches:
    """What allows must match where the path really leads. What restricts may also match how it is spelled."""
    real, spelled = os.path.realpath(path), os.path.normpath(path)
    here = _path_matcher(real, spelled, root, whole_tree)
    if not (worktree := other_worktree(real, root)):
        return here
    there = _path_matcher(real, spelled, worktree.root, whole_tree)
    return lambda entry, restricts: there(entry, restricts) or here(entry, restricts)


def selection_matcher(folder: str, root: str, selection: "Selection") -> Matches:
    """What restricts must match the folder, or a file below it that is selected and there now."""
    itself, tree = path_matcher(folder, root), path_matcher(folder, root, whole_tree=True)
    on_disk = cache(lambda below: selection.on_disk(folder, below))

    def matches(entry: str, restricts: bool) -> bool:
        if itself(entry, restricts) or not restricts:
            return itself(entry, restricts)
        glob = os.path.expanduser(entry)
        for start in globs.fixed_starts(glob):
            below = os.path.relpath(os.path.join(root, start), folder)
            if set(below.split("/")) <= {".", ".."} or "[" in below:
                below = ""
            elif below.startswith("../"):
                continue
            taken = on_disk(below)
            if taken is None:
                return tree(entry, restricts)
            paths = (folded(os.path.join(folder, each)) for each in taken)
            if any(_takes_in(folded(glob), each, folded(root), anywhere=True) for each in paths):
                return True
        return False

    return matches


def _path_matcher(real: str, spelled: str, root: str, whole_tree: bool) -> Matches:
    # Some file systems ignore case, and Windows takes a backslash for a slash.
    forms, top = {folded(each).replace("\\", "/") for each in (real, spelled)}, folded(root)

    def matches(entry: str, restricts: bool) -> bool:
        if not restricts:
            return _takes_in(entry, real, root, anywhere=False)
        glob = folded(_expanded(entry))
        for each in forms:
            if _takes_in(glob, each, top, anywhere=True):
                return True
        if not whole_tree:
            return False
        fixed = os.path.join(top, glob).partition("*")[0]
        return fixed != f"{top}/" and any(fixed.startswith(os.path.join(each, "")) for each in forms)

    return matches


def _expanded(entry: str) -> str:
    """Put in the home folder. Every path meets every entry, so the result is kept."""
    return _with_home(entry, os.environ.get("HOME")) if entry.startswith("~") else entry


@lru_cache(maxsize=512)
def _with_home(entry: str, _home: str | None) -> str:
    return os.path.expanduser(entry)


def _takes_in(entry: str, path: str, root: str, *, anywhere: bool) -> bool:
    glob = _expanded(entry)
    if os.path.isabs(glob):
        glob, path = f"./{glob}", path.lstrip("/")
    elif f"{path}/".startswith(f"{root.removesuffix(os.sep)}{os.sep}"):
        path = path[len(root) :].lstrip("/") or "."
    elif anywhere and glob.startswith("*"):
        path = path.lstrip("/")
    else:
        return False
    return globs.may_match(glob, path) and globs.matches(globs.clean(glob), path)
