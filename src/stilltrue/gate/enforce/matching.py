"""Finds the files and folders that a contract's globs match now, as an engine confines by path."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import translate
from itertools import takewhile

from stilltrue.base import globs
from stilltrue.base.paths import is_within, outermost
from stilltrue.gate.contract import path_entries
from stilltrue.gate.enforce import installed

_KERNEL = ("/proc", "/dev")


def closed(
    entries: Sequence[str], root: str, trees: Sequence[str], is_seen: Callable[[str], bool]
) -> list[str]:
    """Return the outermost paths that `deny` or `ask` entries match.

    The trees are searched, and any other folder that an entry names and that `is_seen` in the sandbox.
    What came with an installed package is matched only by an entry that names the folder of packages.
    """
    patterns = [steps for entry in entries for steps in _patterns(entry, root)]
    named = {path for steps in patterns for path in _named(steps) if not is_within(path, *_KERNEL)}
    deep = (path for steps in patterns if "**" in steps for path in _named(steps))
    searched = {*trees, *(each for each in deep if each != "/" and each in named and is_seen(each))}

    packages = installed.Packages()
    for_packages = [entry for entry in entries if any(name in entry for name in installed.FOLDERS)]

    def matches(path: str) -> bool:
        if not (applying := for_packages if path not in named and packages.brought(path) else entries):
            return False
        matcher = path_entries.matcher(path, root)
        return any(matcher(entry, True) for entry in applying)

    found = {each for each in {*named, *trees} if matches(each)}
    if patterns:
        skipped = () if any("**" in steps for steps in patterns) else installed.FOLDERS
        found.update(path for top in searched - found for path in _search(top, patterns, matches, skipped))
    return outermost(found)


def allowed(entries: Sequence[str], root: str) -> list[str]:
    """Return the outermost paths in the work tree that `allow` entries match. A link matches none."""

    def matches(path: str) -> bool:
        matcher = path_entries.matcher(path, root)
        return not os.path.islink(path) and any(matcher(entry, False) for entry in entries)

    if matches(root):
        return [root]
    patterns = [steps for entry in entries for steps in _patterns(entry, root)]
    named = (path for steps in patterns for path in _named(steps) if path == os.path.realpath(path))
    found = [each for each in named if is_within(each, root) and matches(each)]
    return outermost([*found, *_search(root, patterns, matches, installed.FOLDERS)]) if patterns else []


def literal(entries: Iterable[str], root: str) -> dict[str, bool]:
    """Return each path that an entry names outright, which need not exist, and whether it is for a folder."""
    found = {}
    for entry in entries:
        for steps in _patterns(entry, root):
            if not any("*" in step or "?" in step for step in steps):
                path = os.path.join("/", *steps)
                found[path] = entry.endswith(("/**", "/")) or "." not in os.path.basename(path)
    return found


def _patterns(entry: str, root: str) -> Iterator[list[str]]:
    """Yield the steps from `/` of each choice of an entry. All that is in a folder stands for the folder."""
    entry = os.path.expanduser(entry)
    top = [] if os.path.isabs(entry) else root.split("/")[1:]
    for choice in globs.choices(globs.clean(f"./{entry}")):
        steps = [*top, *choice]
        while len(steps) > len(top) and steps[-1] == "**":
            steps.pop()
        yield steps


def _named(steps: Sequence[str]) -> set[str]:
    """Return what exists of a pattern's steps before any `**`. A step such as `[id]` is a name as well."""
    found = {"/"}
    for step in takewhile(lambda each: each != "**", steps):
        inside = (
            (top, name)
            for top in found
            for name in (step, *glob.glob(step, root_dir=top, include_hidden=True))
        )
        found = {path for top, name in inside if os.path.lexists(path := os.path.join(top, name))}
    return found


def _search(
    top: str, patterns: Sequence[Sequence[str]], matches: Callable[[str], bool], skipped: Sequence[str]
) -> Iterator[str]:
    """Yield the outermost matches below a folder. Only a name that could end a pattern is worth the test."""
    last = {steps[-1] for steps in patterns if steps}
    ends = re.compile("|".join(f"{translate(each)}|{re.escape(each)}$" for each in last), re.IGNORECASE)
    for folder, folders, files in os.walk(top):
        likely = (name for name in (*folders, *files) if ends.match(name) or not name.isascii())
        found = {name for name in likely if matches(os.path.join(folder, name))}
        yield from (os.path.join(folder, name) for name in found)
        folders[:] = [each for each in folders if each not in found and each not in (*skipped, ".git")]
