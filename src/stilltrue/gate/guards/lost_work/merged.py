"""Tells whether the changes of some commits are also in others, as after a squash merge or a rebase."""

from collections.abc import Callable, Iterator, Sequence

_PATCH = "-p -U0 --full-index --no-renames --no-color --no-ext-diff --no-textconv --no-relative".split()
_LOG = ("log", "--format=", "--no-show-signature", "--full-history", "--max-count=500")
_MOST_FILES = 500


def is_merged(git: Callable[..., str], tip: str, kept: Sequence[str]) -> bool:
    """Return whether the `kept` revisions have all that `tip` adds, as a whole or commit by commit."""
    listed = git("rev-list", "--boundary", "--parents", tip, "--not", *kept, "--").splitlines()
    forks = [line[1:].split()[0] for line in listed if line.startswith("-")]
    if not forks:
        return False
    base = git("merge-base", "--independent", *forks).split()[0] if forks[1:] else forks[0]
    names = git("diff-tree", "-r", "-z", "--name-only", base, tip).split("\0")[:-1]
    if not 0 < len(names) <= _MOST_FILES:
        return False
    paths = (f":(top,literal){name}" for name in names)
    theirs = _changes(git(*_LOG, *_PATCH, *kept, "--not", tip, "--", *paths))
    marks = {mark for change in theirs for mark in change}
    if not marks:
        return False

    def has_all(*args: str) -> bool:
        return all(not marks.isdisjoint(change) for change in _changes(git(*args)))

    # A merge commit may hold work of its own, which a log does not show.
    has_merges = any(len(line.split()) > 2 for line in listed if not line.startswith("-"))
    return has_all("diff", *_PATCH, base, tip, "--") or (
        not has_merges and has_all(*_LOG, "--max-count=-1", *_PATCH, tip, "--not", *kept, "--")
    )


def _changes(patch: str) -> Iterator[list[tuple[str, ...]]]:
    """Yield two marks for each change to a file, which are its result and the lines that it changes."""
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        head, _, hunks = part.partition("\n@@ ")
        name, *facts = head.strip().split("\n")
        result = [fact.split()[1].partition("..")[2] for fact in facts if fact.startswith("index ")]
        lines = [line for line in hunks.split("\n") if line.startswith(("+", "-"))]
        yield [(name, *(result or facts)), *([(name, *lines)] if lines else [])]
