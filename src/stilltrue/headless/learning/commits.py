"""Finds the repository's reverts and fixes, and words each with the start of its diff."""

import difflib
import re
from collections.abc import Container
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from stilltrue.base import digests, textfile
from stilltrue.errors import OutsideError
from stilltrue.git import Checkout
from stilltrue.git.offline import Offline
from stilltrue.headless.learning.model import COMMITS, Piece
from stilltrue.headless.learning.withholding import Withholder, shortened

_SEARCHED = 2000
_MAX_FILE_BYTES = 2**18
_MESSAGE_WIDTH, _ROW_WIDTH, _MAX_ROWS, _MAX_FILES, _MAX_CHANGED_LINES = 700, 120, 12, 2, 200
_REVERT = re.compile(
    r"(?im)\A\W*(?:revert|roll ?back|undo|back out|откат|回滚|回退|撤销|되돌|롤백)|^This reverts commit"
    r"|\A.*(?:rückgängig|差し戻|元に戻)"
)
_FIX = re.compile(
    r"(?i)\b(?:(?:bug|hot|ge)?fix(?:e[sd]|t)?|regression|work ?around|bug)\b"
    r"|\b(?:corrig|correç|correcci|corre(?:tt|gg)|arregl|solucion|répar|beheb|behob|korrigier|napraw|popraw)"
    r"|исправ|почин|виправ|düzelt|sửa lỗi|perbaik|修复|修復|修正|解决|不具合|수정|해결|🐛"
)
"""Git's own words for a revert are always English, and many teams write `fix:` in any language."""
_TRIVIAL = re.compile(r"(?i)\b(?:typos?|spelling|whitespace|formatting|lint|changelog)\b")
_TRAILER = re.compile(r"(?m)^[A-Z]\w*(?:-\w+)+: .*$")
_GENERATED = re.compile(r"(?:[.-]lock(?:\.\w+)?|\.sum|\.snap|\.min\.\w+|\.map|\.svg|\.ipynb)$")
_DIFF = ("diff-tree", "-r", "--no-commit-id", "--no-renames", "--no-ext-diff", "--no-textconv")


class Commit(NamedTuple):
    id: str
    date: str
    message: str

    @property
    def mark(self) -> str:
        """A rebase changes a commit's id, and keeps its date and message."""
        return digests.of_parts(self.date, self.message)[:16]


def unread(checkout: Checkout, read: Container[str]) -> list[Commit]:
    """Return the reverts and then the fixes among the latest commits of HEAD, each newest first."""
    if not checkout.commit():
        return []
    options = (f"-{_SEARCHED}", "-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8")
    log = checkout.run("log", *options, "--format=%H %aI %B", "HEAD", "--").decode(errors="replace")
    commits = (Commit(*record.split(" ", 2)) for record in log.split("\0")[:-1])
    found = [commit for commit in commits if _may_teach(commit.message) and commit.mark not in read]
    return sorted(found, key=lambda commit: not _REVERT.search(commit.message))


def piece(
    checkout: Checkout, commit: Commit, present: Container[str], withholder: Withholder
) -> Piece | None:
    """Return a commit as it is sent, or None if it touches a file that the host may not read.

    Only files that are still `present` have their diff shown, since a fix may have removed a private one.
    """
    git = Offline(*checkout)
    paths = git.names(*_DIFF, "--root", "-z", "--name-only", commit.id)
    if not all(map(withholder.may_read, paths)):
        return None
    lines = [f"message: {shortened(withholder.cleaned(_TRAILER.sub('', commit.message)), _MESSAGE_WIDTH)}"]
    lines.append(f"files: {shortened(withholder.cleaned(', '.join(paths)), 2 * _ROW_WIDTH)}")
    # A partial clone may lack the old files, and the message is then enough.
    with suppress(OutsideError):
        for path in _worth_showing(git, commit, present)[:_MAX_FILES]:
            lines += _changed_rows(git, commit, path, withholder)
    return Piece(COMMITS, commit.id[:8], commit.date[:10], commit.mark, "\n".join(lines))


def _may_teach(message: str) -> bool:
    subject = message.partition("\n")[0]
    return bool(_REVERT.search(message) or (_FIX.search(subject) and not _TRIVIAL.search(subject)))


def _worth_showing(git: Checkout, commit: Commit, present: Container[str]) -> list[str]:
    paths = []
    for row in git.names(*_DIFF, "-z", "--numstat", commit.id):
        added, removed, path = row.split("\t", 2)
        is_small = added.isdigit() and int(added) + int(removed) <= _MAX_CHANGED_LINES
        if is_small and path in present and "\n" not in path and not _GENERATED.search(path):
            paths.append(path)
    return sorted(paths, key=lambda path: "test" in path or path.endswith(".md"))


def _changed_rows(git: Checkout, commit: Commit, path: str, withholder: Withholder) -> list[str]:
    """Each side is masked as a whole file, as a secret may begin above the lines that changed."""
    (_, old), (_, new) = git.objects([f"{commit.id}^:{path}", f"{commit.id}:{path}"])
    if max(len(old), len(new)) > _MAX_FILE_BYTES:
        return []
    before, after = (withholder.cleaned(textfile.lenient(data)).split("\n") for data in (old, new))
    diff = islice(difflib.unified_diff(before, after, n=0, lineterm=""), 2, None)
    rows = (f"{row[0]} {shortened(row[1:], _ROW_WIDTH)}" for row in diff if row[0] != "@" and row[1:].strip())
    return [f"diff of {shortened(withholder.cleaned(path), _ROW_WIDTH)}:", *islice(rows, _MAX_ROWS)]
