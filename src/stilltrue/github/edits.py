"""Finds the edits that a write replaced unseen, and makes them again.

GitHub has no conditional write, but it keeps the versions of a comment or a description.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

from stilltrue.base.fields import Json, list_of, optional, required
from stilltrue.errors import OutsideError, warn
from stilltrue.github.api import Api
from stilltrue.github.model import RefusedError, UnreadableError, reading

_MAX_VERSIONS = 20
# `Comment` covers descriptions too. `diff` is the whole text of a version, and the newest comes first.
_QUERY = """query($id: ID!, $count: Int!) {
  node(id: $id) { ... on Comment { userContentEdits(first: $count) { nodes { editedAt deletedAt diff } } } }
}"""


def overwritten(api: Api, item: Json, written: str) -> list[str]:
    """Return the versions between `item`, a comment or pull request as read, and our write, newest first."""
    try:
        with reading(api.site.host):
            if not (node := optional(item, "node_id", str, "")):
                return []
            return _between(_versions(api, node), optional(item, "body", str, ""), written)
    except OutsideError as error:
        # A server that only imitates the REST API has no history to point to.
        if not (isinstance(error, RefusedError) and error.status == 404):
            warn(f"an edit made just before this one may be left only in the edit history: {error}")
        return []


def _versions(api: Api, node: str) -> list[str]:
    found = required(api.query(_QUERY, {"id": node, "count": _MAX_VERSIONS}), "node", dict)
    edits = list_of(required(found, "userContentEdits", dict), "nodes", dict)
    newest_first = sorted(edits, key=lambda edit: optional(edit, "editedAt", str, ""), reverse=True)
    return [optional(edit, "diff", str, "") for edit in newest_first if not edit.get("deletedAt")]


def _between(versions: list[str], read: str, written: str) -> list[str]:
    texts = [_normalized(each) for each in versions]
    if not read and len(texts) < _MAX_VERSIONS:
        # A description that began empty need not be listed as a version.
        texts.append("")
    try:
        ours = texts.index(_normalized(written))
        start = texts.index(_normalized(read), ours + 1)
    except ValueError:
        raise UnreadableError("it does not list both the version that was read and the one written") from None
    return versions[ours + 1 : start]


def _normalized(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def reapply(old: str, changed: str, current: str) -> tuple[str, bool]:
    """Return `current` with what `changed` did to `old`, and whether both replaced one line. Then both stay.

    Racing writers each do this, in any order and more than once. A three-way merge would then repeat lines
    and nest its markers, so here a line that is already there, wherever it stands, is left alone.
    """
    before, after, now = (
        text.removesuffix("\n").split("\n") if text else [] for text in (old, changed, current)
    )
    was, wanted, present = Counter(before), Counter(after), Counter(now)
    missing, surplus = (wanted - was) & (wanted - present), (was - wanted) & (present - wanted)
    places = {
        start + step: place + step
        for start, place, size in SequenceMatcher(None, before, now, autojunk=False).get_matching_blocks()
        for step in range(size)
    }
    inserted: dict[int, list[str]] = {}
    dropped, clashed = set(), False
    for kind, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        for at in range(start, end):
            if at in places and _take(surplus, before[at]):
                dropped.add(places[at])
        # Blank lines and fences go with the words around them.
        lines = [line for line in after[first:last] if not _has_words(line) or _take(missing, line)]
        if any(map(_has_words, lines)):
            place = next((places[at] for at in range(end, len(before)) if at in places), len(now))
            inserted.setdefault(place, []).extend(lines)
            clashed = clashed or any(at not in places for at in range(start, end))
    if not inserted and not dropped:
        return current, False
    result = []
    for at, line in enumerate(now):
        result += inserted.get(at, [])
        if at not in dropped:
            result.append(line)
    return "".join(f"{line}\n" for line in (*result, *inserted.get(len(now), []))), clashed


def _take(lines: Counter[str], line: str) -> bool:
    """Use up one of a line's count, and return whether there was one left."""
    lines[line] -= 1
    return lines[line] >= 0


def _has_words(line: str) -> bool:
    return bool(re.search(r"[\w\x80-\U0010ffff]", line))
