"""Checks a proposed wording, and turns proposed edits into a file's new bytes and a diff for `git apply`."""

import difflib
import io
import json
import os
import re
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import files
from stilltrue.base.textfile import escape_controls
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.instructions.recheck.packets import MAX_CHARACTERS

_MARGIN = re.compile(r"[ \t]*(?:(?:[-*+>]|\d{1,9}[.)])[ \t]+)*")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BOM = "\ufeff"


class Edit(NamedTuple):
    """This is a proposed edit to a statement of an instruction file."""

    path: str
    """The file that holds the text, after any symlink."""
    line: int
    end: int
    old: str
    new: str
    """It is empty if the statement is to be taken out."""


def wording(old: str, proposed: str) -> str:
    """Return the lines that are to replace a statement, with its indentation and its list marker."""
    if len(proposed) > MAX_CHARACTERS:
        raise InputError(f"the text is over {MAX_CHARACTERS} characters; change only what is wrong")
    screen.refuse("the text", proposed)
    if "[redacted]" in proposed and "[redacted]" not in old:
        raise InputError("the text would replace a masked value with '[redacted]'; give no text")
    # Some scripts need invisible characters, which the packet has spelled out.
    own_invisibles = {each for each in old if unicodedata.category(each) in ("Cf", "Zs")}
    for each in own_invisibles:
        proposed = proposed.replace(escape_controls(each), each)
    rows = proposed.splitlines()
    if any(escape_controls(each) != each for each in set("".join(rows)) - own_invisibles):
        raise InputError("the text has a control character or an invisible one; take it out")
    if not old.lstrip().startswith(">") and all(row.startswith("> ") for row in rows):
        rows = [row[2:] for row in rows]  # A judge may copy the packet's own margin.
    margin, own = (_margin(each) for each in (old, rows[0]))
    first = margin + rows[0][len(own) :] if margin.strip() else margin + rows[0].lstrip()
    text = "\n".join((first, *rows[1:]))
    if text.split() == old.split():
        raise InputError("the text is the one that was judged false; give a new wording, or none")
    return text


def _margin(line: str) -> str:
    found = _MARGIN.match(line)
    return found[0] if found else ""


def applied(data: bytes, edits: Sequence[Edit]) -> bytes:
    """Return a file with some edits made. Its encoding, its line ends and all its other bytes are kept."""
    encoding = _encoding(data)
    text = data.decode(encoding)
    lines = _LINE.findall(text.removeprefix(_BOM))
    usual = _ending(lines[0]) if lines else ""
    for edit in sorted(edits, reverse=True):
        old = lines[edit.line - 1 : edit.end]
        if "\n".join(line.rstrip("\r\n") for line in old) != edit.old:
            raise InputError(f"{edit.path}:{edit.line} has changed meanwhile; run 'stilltrue recheck' again")
        new = edit.new.replace("\n", _ending(old[0]) or usual or "\n") + _ending(old[-1])
        lines[edit.line - 1 : edit.end] = [new] if edit.new else []
    try:
        return "".join((_BOM if text.startswith(_BOM) else "", *lines)).encode(encoding)
    except UnicodeEncodeError:
        raise InputError(f"{edits[0].path} cannot hold a character of the text; save it as UTF-8") from None


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _encoding(data: bytes) -> str:
    """Return the codec that gives back the same bytes, and so leaves a byte order mark in the text."""
    name = json.detect_encoding(data).removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        name += "-le" if data.startswith(b"\xff\xfe") else "-be"
    try:
        data.decode(name)
    except UnicodeDecodeError:
        return "latin-1"
    return name


def read(checkout: Checkout, path: str) -> bytes:
    try:
        with open(os.path.join(checkout.root, path), "rb") as file:
            return file.read()
    except OSError as error:
        raise OutsideError(f"cannot read {path}: {error.strerror}") from None


def diff(checkout: Checkout, edits: Sequence[Edit]) -> bytes:
    """Return the edits as a unified diff, in the bytes of their files."""
    rows = []
    for path, before, after in _versions(checkout, edits):
        old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        # Git ends a line only at a line feed.
        sides = (io.BytesIO(before).readlines(), io.BytesIO(after).readlines())
        hunks = list(difflib.diff_bytes(difflib.unified_diff, *sides))[2:]
        rows.append(b"diff --git %b %b\n--- %b\n+++ %b\n" % (old, new, old, new))
        rows += [row if row.endswith(b"\n") else row + b"\n\\ No newline at end of file\n" for row in hunks]
    return b"".join(rows)


def write(checkout: Checkout, edits: Sequence[Edit]) -> None:
    for path, _, after in list(_versions(checkout, edits)):
        whole = os.path.join(checkout.root, path)
        try:
            with files.draft(whole, after) as written:
                os.chmod(written, stat.S_IMODE(os.stat(whole).st_mode))
                files.replace(written, whole)
        except OSError as error:
            raise OutsideError(f"cannot write {path}: {error.strerror}") from None


def _versions(checkout: Checkout, edits: Sequence[Edit]) -> Iterator[tuple[str, bytes, bytes]]:
    """Yield each file's path, its content, and its content once it is edited."""
    for path in sorted({each.path for each in edits}):
        before = read(checkout, path)
        yield path, before, applied(before, [each for each in edits if each.path == path])


def _quoted(path: str) -> bytes:
    """Return a path as git writes it in a diff."""
    raw = os.fsencode(path)
    if re.fullmatch(rb"[\w./@+-]+", raw):
        return raw
    return b'"%b"' % re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % ord(odd[0]), raw)
