"""Finds the files that a patch changes, for `git apply` and `patch`."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from stilltrue.shell import contents
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.records import UNKNOWN, Arg

_QUOTED = r'"(?:[^"\\]|\\[0-7abfnrtv"\\])*"'
_MOVES = ("rename from ", "rename to ", "rename old ", "rename new ", "copy to ")


def changed(call: Invocation, patches: Sequence[Arg], strip: Arg | None) -> list[Arg]:
    """Return the names in these patches, or else in the input, without their first `strip` folders.

    With no `strip`, a name is given both whole and without any folder, since versions of `patch` differ.
    """
    texts = [text for patch in patches or [Arg("-")] for text in _texts(call, patch)]
    if not all(texts) or (strip and not (strip.value or "").isdecimal()):
        return [UNKNOWN]
    found: list[str] = []
    prefix = "b/" if strip and int(strip.known_text) else ""  # which the names of a move are written without
    for text in filter(None, texts):
        call.found.spend(len(text) // 20)
        if not (names := [name for name in _names(text, prefix) if name != "/dev/null"]):
            return [UNKNOWN]
        for name in names:
            parts = re.split("/+", name)
            found += ["/".join(parts[int(strip.known_text) :] or parts[-1:])] if strip else [name, parts[-1]]
    return [Arg(name) for name in dict.fromkeys(found)]


def _texts(call: Invocation, patch: Arg) -> list[str | None]:
    paths: list[str | None]
    if patch.value != "-":
        paths = call.found.paths(patch, call.folders)
    elif call.stdin and call.stdin.file:
        paths = [call.stdin.file]
    else:
        return [call.stdin.value if call.stdin else None]
    texts = [path and contents.text_of(path, call.found.files, call.found.runs) for path in paths]
    # After a `cd` that may fail, the patch is usually in only one of the folders.
    written = {file.path for file in call.found.files if file.writes}
    there = [path is None or os.path.lexists(path) or not written.isdisjoint((path, None)) for path in paths]
    return [text for text, is_there in zip(texts, there, strict=True) if is_there] or [None]


def _names(text: str, prefix: str) -> Iterator[str]:
    """Yield every name in a header. Hunks are not skipped by their counts, which are often wrong."""
    lines = [line.lstrip(" \tX").rstrip("\r") for line in text.split("\n")]  # `patch` ignores an indent
    for line, following in pairwise([*lines, ""]):
        is_old = line.startswith(("--- ", "*** ")) and following.startswith(("+++ ", "--- ", "@@ -", "****"))
        if is_old or line.startswith(("+++ ", "Index: ")):
            name = line.partition(" ")[2].lstrip()
            if quoted := re.match(_QUOTED, name):
                yield unquoted(quoted[0])
            elif "\t" in name:
                yield name.partition("\t")[0]
            else:  # a blank may be part of the name, or come before a date
                yield from (name.rstrip(), name.partition(" ")[0])
        elif line.startswith(_MOVES):
            yield prefix + unquoted(line.split(" ", 2)[2])
        elif line.startswith("diff --git "):
            # A change of mode or a binary file has no other header. Unless it moves, its names are alike.
            both = line.removeprefix("diff --git ")
            old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
            if old.partition("/")[2] == new.partition("/")[2]:
                yield unquoted(new)


def unquoted(name: str) -> str:
    """Return a name that git may have put in quotes, with escapes for its odd characters."""
    if not re.fullmatch(_QUOTED, name):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
