"""Tells what the repository once held. A shallow clone knows less, and never anything that is wrong."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

from stilltrue.git import Checkout
from stilltrue.git.blame import commits_by_line
from stilltrue.instructions.files import decoded, within
from stilltrue.instructions.lint.corpus import Corpus, Hit, is_code, uncommented
from stilltrue.instructions.lint.pages import Page
from stilltrue.instructions.lint.present import Listing, Present

# These bound the time that a large repository takes. What a line was written for is read first.
_MAX_COMMITS = 4000
_MAX_SNAPSHOTS = 24
_MAX_OLD_BYTES = 64 * 2**20
_MAX_FILE_BYTES = 2**19
_MAX_VERSIONS = 60
_MAX_RENAME_SEARCHES = 40
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")


class _Change(NamedTuple):
    commit: str
    path: str
    old: str
    """The id of what the file held before."""
    status: str


class History:
    def __init__(self, checkout: Checkout, present: Present, pages: Sequence[Page]) -> None:
        self._checkout, self._present, self._pages = checkout, present, pages
        self._blames: dict[str, dict[int, str]] = {}
        self._differences: dict[str, dict[str, _Change]] = {}
        self._listings: dict[str, Listing] = {}
        self._texts: dict[str, str] = {}
        self._renames: dict[str, dict[str, str]] = {}

    def written_at(self, path: str, line: int) -> str:
        """Return the commit that last changed a line, HEAD for a newer line, or "" before any commit."""
        return self._blame(path).get(line, self._head)

    def listing(self, commit: str) -> Listing:
        if commit not in self._listings:
            names = self._checkout.names("ls-tree", "-r", "-z", "--name-only", commit) if commit else ()
            self._listings[commit] = Listing(names)
        return self._listings[commit]

    def code_at(self, commit: str, path: str) -> str:
        """Return a file as it was at a commit, without its comments."""
        change = self._since(commit).get(path)
        return self._code(change) if change else self._present.code.text(path)

    def all_code_at(self, commit: str, paths: Sequence[str]) -> list[str]:
        self._read([self._since(commit)[path] for path in paths if path in self._since(commit)])
        return [self.code_at(commit, path) for path in paths]

    def changed_since(self, commit: str) -> Set[str]:
        return self._since(commit).keys()

    def versions(self, path: str) -> list[str]:
        """Return earlier texts of a file without their comments, the newest first."""
        changes = self._by_path.get(path, [])
        chosen = changes[:: len(changes) // _MAX_VERSIONS + 1]
        chosen += [self._since(each)[path] for each in self._snapshots if path in self._since(each)]
        self._read(chosen)
        return list(dict.fromkeys(filter(None, map(self._code, chosen))))

    @cached_property
    def gone(self) -> Listing:
        """Every file that was once there and is not now, with its folders."""
        earlier = (change for commit in self._snapshots for change in self._since(commit).values())
        paths = {change.path for change in (*self._log, *earlier) if change.status == "D"}
        return Listing(paths - self._present.files)

    @cached_property
    def lost(self) -> Corpus:
        """For each file, the lines that it once had and does not have now."""
        earlier = [change for commit in self._snapshots for change in self._since(commit).values()]
        deleted = [change for change in self._log if change.status == "D"]
        wanted = (each for each in (*earlier, *deleted, *self._log) if each.status != "A")
        paths = {each.old: each.path for each in wanted if is_code(each.path)}
        lines: dict[str, set[bytes]] = {}
        for blob, data in self._checkout.objects(self._affordable(list(paths))):
            if blob and b"\0" not in data[:8000]:
                lines.setdefault(paths[blob], set()).update(data.split(b"\n"))
        texts = {}
        for path, once in lines.items():
            once.difference_update(self._present.data(path).split(b"\n"))
            # Taken out of its file, the start of a block comment would hide the lines that now follow it.
            kept = (line for line in once if not re.match(rb'\s*(?:/?\*|"""|<!--)', line))
            texts[path] = b"\n".join(sorted(kept)).replace(b'"""', b"").replace(b" /*", b" //")
        return Corpus(texts, self._present.vocabulary)

    def held(self, commit: str, hit: Hit) -> bool:
        """Return whether a line that is now lost was in its file at a commit."""
        return hit.path in self._since(commit) and hit.text.strip() in self.code_at(commit, hit.path)

    def moved_to(self, path: str) -> str:
        """Return where git saw a file or folder go, if it is still there."""
        for _ in range(5):
            removals = (each for each in self._log if each.status == "D" and within(each.path, path))
            if not (last := next(removals, None)):
                break
            moves = self._renamed_by(last.commit).items()
            inside = [(old[len(path) :], new) for old, new in moves if within(old, path)]
            places = Counter(new.removesuffix(rest) for rest, new in inside if new.endswith(rest))
            if not places or places.most_common(1)[0][1] * 2 <= len(inside):
                break
            path = places.most_common(1)[0][0]
            if path in self._present:
                return path
        return ""

    def _renamed_by(self, commit: str) -> dict[str, str]:
        if commit not in self._renames and len(self._renames) < _MAX_RENAME_SEARCHES:
            options = ("-r", "-z", "-M", "-l200", "--diff-filter=R", "--name-status", "--no-commit-id")
            fields = self._fields("diff-tree", *options, commit)
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=False))
        return self._renames.get(commit, {})

    def _blame(self, path: str) -> dict[int, str]:
        if path not in self._blames and self._has_past:
            self._blames[path] = commits_by_line(self._checkout, path)
        return self._blames.get(path, {})

    @cached_property
    def _snapshots(self) -> list[str]:
        """HEAD, and the commits that wrote the most lines."""
        pages = [page for page in self._pages if not page.is_skill][:_MAX_SNAPSHOTS]
        lines = Counter(commit for page in pages for commit in self._blame(page.path).values())
        return [self._head, *(commit for commit, _ in lines.most_common(_MAX_SNAPSHOTS))]

    def _since(self, commit: str) -> dict[str, _Change]:
        """Return how the work tree differs from a commit, by path."""
        if commit not in self._differences:
            fields = self._fields("diff-index", *_RAW, "--ignore-submodules", commit, "--") if commit else []
            self._differences[commit] = {change.path: change for change in _changes(fields)}
        return self._differences[commit]

    @cached_property
    def _log(self) -> list[_Change]:
        """The changes of recent commits, the newest first."""
        if not self._has_past:
            return []
        options = ("--format=%H", "--no-merges", "--no-show-signature", "--diff-filter=MD")
        commits = self._checkout.run("rev-list", f"-{_MAX_COMMITS}", "--no-merges", "HEAD", "--", ok=(0, 128))
        fields = self._fields("diff-tree", "--stdin", "-r", *_RAW, *options, stdin=commits)
        return list(_changes(fields))

    @cached_property
    def _by_path(self) -> dict[str, list[_Change]]:
        found: dict[str, list[_Change]] = {}
        for change in self._log:
            found.setdefault(change.path, []).append(change)
        return found

    def _code(self, change: _Change) -> str:
        self._read([change])
        return self._texts[change.old]

    def _read(self, changes: Sequence[_Change]) -> None:
        paths = {each.old: each.path for each in changes if each.old not in self._texts}
        self._texts |= dict.fromkeys(paths, "")
        # Reading old files of a partial clone would fetch them.
        blobs = [blob for blob in paths if blob.strip("0") and self._has_past]
        for blob, data in self._checkout.objects(blobs):
            if blob and len(data) <= _MAX_FILE_BYTES:
                self._texts[blob] = uncommented(paths[blob], decoded(data))

    def _affordable(self, blobs: list[str]) -> list[str]:
        if not self._has_past:
            return []
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        rows = map(
            str.split, self._checkout.run("cat-file", "--batch-check", stdin=asked).decode().splitlines()
        )
        sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob" and int(row[2]) <= _MAX_FILE_BYTES}
        fitting = takewhile(lambda total: total <= _MAX_OLD_BYTES, accumulate(sizes.values()))
        return [blob for blob, _ in zip(sizes, fitting, strict=False)]

    def _fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        return os.fsdecode(self._checkout.run(*args, stdin=stdin, ok=(0, 128))).split("\0")[:-1]

    @cached_property
    def _head(self) -> str:
        return self._checkout.commit()

    @cached_property
    def _has_past(self) -> bool:
        is_partial = any(key.endswith((".promisor", ".partialclone")) for key in self._checkout.config())
        return bool(self._head) and not is_partial


def _changes(fields: list[str]) -> Iterator[_Change]:
    """Read git's raw format, in which a commit's id comes before its changes."""
    commit, rest = "", iter(fields)
    for field in rest:
        head, colon, modes = field.partition(":")
        commit = head.strip() or commit
        if colon:
            _, _, old, _, status = modes.split()
            yield _Change(commit, next(rest, ""), old, status)
