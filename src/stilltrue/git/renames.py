"""Asks git which files were renamed: in commits, in the index, and in the work tree."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from stilltrue.base import budget
from stilltrue.errors import OutsideError
from stilltrue.git.checkout import Checkout

Renames = dict[str, tuple[str, bool]]
"""Each former path has its new one, and whether the content was the same. Otherwise it only looked alike.

The new path is empty if the file was deleted, or if several files could be it.
"""

_MAX_COMPARED = 300
"""Git compares no contents in a commit that has more removed and added files than this."""
_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--diff-filter=ADR", "-M", f"-l{_MAX_COMPARED}")
_COST_PER_COMMIT = 10
# A shallow or partial clone may lack what is asked for. Then what git did print is used.
_ANY_STATUS = (0, 1, 128)


def ancestry(checkout: Checkout, commit: str, most: int) -> list[str]:
    """Return a commit, its first parent and so on, for as far as this clone has them."""
    return checkout.text("rev-list", "--first-parent", f"-n{most}", commit, "--", ok=_ANY_STATUS).split()


def committed(checkout: Checkout, commits: Sequence[str]) -> Iterator[Renames]:
    """Yield the renames between each two commits of an ancestry, the oldest first."""
    pairs = [f"{commit} {parent}\n" for commit, parent in pairwise(commits)]
    if pairs:
        budget.spend(_COST_PER_COMMIT * len(pairs))
        stdin = "".join(reversed(pairs)).encode()
        try:
            output = checkout.run("diff-tree", "--stdin", *_RAW, stdin=stdin)
        except OutsideError:
            # Git stops at the first content that a partial clone lacks, and needs none to find exact renames.
            output = checkout.run("diff-tree", "--stdin", *_RAW, "-M100%", stdin=stdin, ok=_ANY_STATUS)
        yield from _parsed(output)


def staged(checkout: Checkout, commit: str) -> Iterator[Renames]:
    return _parsed(checkout.run("diff-index", "--cached", *_RAW, commit, "--", ok=_ANY_STATUS))


def unstaged(checkout: Checkout, contents: Mapping[str, str]) -> Renames:
    """Return the renames that the index does not know of, among files that are given with their contents."""
    rows = (row.partition("\t") for row in checkout.names("ls-files", "-z", "-t", "--stage"))
    # A file that a sparse checkout leaves out is not gone.
    index = {path: details.split()[2] for details, _, path in rows if details[0] != "S" or contents.get(path)}
    gone = {path: blob for path, blob in index.items() if contents.get(path) == ""}
    added = [(blob, path) for path, blob in contents.items() if blob and path not in index]
    counts, new_paths = Counter([*gone.values(), *(blob for blob, _ in added)]), dict(added)
    return {path: (new_paths.get(blob, "") if counts[blob] == 2 else "", True) for path, blob in gone.items()}


def joined(earlier: Renames, later: Renames) -> Renames:
    """Return where files ended up after two steps. A path that was left twice means the later file."""
    found = {}
    for path, (new_path, is_exact) in earlier.items():
        last_path, is_still_exact = later.get(new_path, (new_path, True))
        if last_path and path not in later:
            found[path] = last_path, is_exact and is_still_exact
    return found | {path: rename for path, rename in later.items() if rename[0]}


def _parsed(output: bytes) -> Iterator[Renames]:
    """Yield the renames of each commit in a raw diff."""
    fields = iter(os.fsdecode(output).split("\0"))
    rows: list[tuple[str, str, str, str]] = []
    for field in fields:
        if field.startswith(":"):
            _, _, old_blob, new_blob, status = field.split()
            old_path = next(fields, "") if status != "A" else ""
            rows.append((old_path, old_blob, next(fields, "") if status != "D" else "", new_blob))
        elif rows:
            yield _without_guesses(rows)
            rows = []


def _without_guesses(rows: list[tuple[str, str, str, str]]) -> Renames:
    """Keep no rename of a content that several files had or have, since git pairs those as it likes."""
    removed, added = Counter(row[1] for row in rows), Counter(row[3] for row in rows)
    return {
        old_path: (new_path if removed[old_blob] == added[new_blob] == 1 else "", old_blob == new_blob)
        for old_path, old_blob, new_path, new_blob in rows
        if old_path
    }
