"""Globs over repository paths.

`*` and `?` stay within one folder and `**` crosses folders. `[abc]` and `{a,b}` choose. A glob that matches
a folder matches all that is in it, and one such as `*.py`, with no slash, matches at any depth.

This is hand-written for the hook's start-up time: importing pathspec costs as much as starting Python.
"""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile

from stilltrue.errors import InputError

MAX_CHARACTERS = 1000
MAX_CHOICES = 64


def clean(glob: str) -> str:
    """Return the usual spelling of a glob that stays inside the repository."""
    glob = glob.strip().replace("\\", "/")
    if len(glob) > MAX_CHARACTERS:
        raise InputError(f"a glob has {len(glob)} characters, and the limit is {MAX_CHARACTERS}; shorten it")
    if "\0" in glob:
        raise InputError("a glob cannot hold a NUL character")
    if glob.startswith(("/", "~", "!")) or ".." in glob.split("/") or not glob:
        raise InputError(f"'{glob}' is not a glob inside the repository; write one such as 'src/**'")
    glob = "/".join(part for part in glob.split("/") if part not in ("", ".")) or "**"
    choices(glob)
    return glob


def matches(glob: str, path: str) -> bool:
    parts = path.split("/")
    return any(_fits(choice, parts) for choice in choices(glob))


def may_match(glob: str, path: str) -> bool:
    """Return False for most paths that a glob does not match, without cleaning or expanding the glob."""
    if not path or path.endswith("/"):
        return True
    needed, one_of = _literal_pieces(glob)
    return all(map(path.__contains__, needed)) and any(map(path.__contains__, one_of))


@lru_cache(maxsize=512)
def _literal_pieces(glob: str) -> tuple[list[str], list[str]]:
    """Return the texts that a matching path must all have, and those of which its first braces need one."""
    plain = glob.strip().partition("[")[0].replace("\\", "/").replace("?", "/").replace("*", "/")
    head, _, rest = plain.partition("{")
    options, closed, _ = rest.partition("}")
    needed = [piece for piece in head.split("/") if piece not in ("", ".")]
    if not closed or "{" in options:
        return needed, [""]
    return needed, [max(option.split("/"), key=len).strip(".") for option in options.split(",")]


def likely(glob: str, paths: Collection[str]) -> list[str]:
    """Return the paths that `matches` could accept. It rules out most others for a fraction of the cost."""
    found = [path for path in paths if path.endswith("/")]
    for start, end in _literal_ends(glob):
        found += [path for path in paths if path.startswith(start) and end in f"{path}/"]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=512)
def _literal_ends(glob: str) -> set[tuple[str, str]]:
    """Return how a path must start for each choice of a glob, and how one of its names must end."""
    texts = ("/".join(steps) for steps in choices(glob))
    pieces = (text.translate(str.maketrans("?[]", "***")).split("*") for text in texts)
    return {(each[0].rstrip("/"), f"{each[-1].lstrip('/')}/") for each in pieces}


def any_overlap(globs: Iterable[str], paths: Collection[str]) -> bool:
    """Return whether a glob matches one of the paths, or could match part of one. Folders end in "/"."""
    return any(matches(glob, path) for glob in globs for path in paths)


def fixed_starts(glob: str) -> list[str]:
    """Return the path that each choice of a glob names before its first wildcard, which may be empty."""
    fixed = (takewhile(lambda step: "*" not in step and "?" not in step, steps) for steps in choices(glob))
    return sorted(set(map("/".join, fixed)))


def _fits(pattern: list[str], parts: list[str]) -> bool:
    # Tracking every depth at once keeps a glob with many `**` from backtracking.
    depths = {0}
    for step in pattern:
        if not parts[-1] and len(parts) - 1 in depths:
            return True
        if step == "**":
            depths = set(range(min(depths), len(parts) + 1))
        else:
            depths = {n + 1 for n in depths if n < len(parts) and names(step, parts[n])}
        if not depths:
            return False
    return True


def names(step: str, part: str) -> bool:
    """Return whether one step of a glob matches a name. The usual steps are spared a regular expression."""
    start, star, end = step.partition("*")
    if "?" in step or "[" in step or "*" in end:
        # Web frameworks name folders `[id]`, so a step also matches itself.
        return step == part or fnmatchcase(part, step)
    return part.startswith(start) and part[len(start) :].endswith(end) if star else step == part


@lru_cache(maxsize=512)
def choices(glob: str) -> list[list[str]]:
    """Return the steps of each glob without braces that this one stands for."""
    done, waiting = [], [glob]
    while waiting:
        text = waiting.pop()
        head, closed, after = text.partition("}")
        before, opened, options = head.rpartition("{")
        if opened and closed:
            waiting += [before + option + after for option in options.split(",")]
        elif text.startswith("*") and "/" not in text:
            done.append(["**", text])
        else:
            done.append(text.split("/"))
        if len(done) + len(waiting) > MAX_CHOICES:
            raise InputError(f"'{glob}' has over {MAX_CHOICES} alternatives; split it into several globs")
    return done
