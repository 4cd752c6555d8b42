"""Puts the files of a long pass in an order in which few are needed again after they were put away."""

from collections.abc import Sequence
from posixpath import basename

from stilltrue.git import Tree

_MAX_GROWTH = 1.03
"""A file that has the name of another, and is no more than this much larger, is taken for a copy of it."""


def by_file(tree: Tree, paths: Sequence[str]) -> list[tuple[str, int]]:
    """Return the positions of some paths in order, each after the first path among its file's likely copies.

    Files go by folder, since neighbours use the same definitions. Copies come together, wherever they are,
    since a citation of one is also looked for in all the others.
    """
    namesakes: dict[str, list[str]] = {}
    for path in set(paths):
        namesakes.setdefault(basename(path), []).append(path)
    first: dict[str, str] = {}
    for each in namesakes.values():
        for copies in _by_size(tree, each) if len(each) > 1 else [each]:
            first |= dict.fromkeys(copies, min(copies))
    positions = sorted(range(len(paths)), key=lambda at: (first[paths[at]], paths[at]))
    return [(first[paths[at]], at) for at in positions]


def _by_size(tree: Tree, paths: list[str]) -> list[list[str]]:
    sizes = {path: len(file.data) if (file := tree.read(path)) else 0 for path in paths}
    groups: list[list[str]] = []
    for path in sorted(paths, key=sizes.__getitem__):
        if not groups or sizes[path] > sizes[groups[-1][0]] * _MAX_GROWTH:
            groups.append([])
        groups[-1].append(path)
    return groups
