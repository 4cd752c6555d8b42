"""Reads and writes a fact file: YAML front matter, the text, and a comment that holds fingerprints."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stilltrue.base import fields, markdown, yamltext
from stilltrue.citations import Anchor, CodeAnchor, anchor_from_json
from stilltrue.citations.anchors import written
from stilltrue.errors import InputError, warn
from stilltrue.memory import drafts
from stilltrue.memory.facts import FOLDER
from stilltrue.memory.record import Content, Origin

MAX_BYTES = 2**20
_MAX_SNIPPET_CHARACTERS = 600
_FIELDS = ("id", "kind", "subject", "reason", "scope", "hidden_from", "citations", "author", "agent")
_OPENING = "<!-- Fingerprints of the cited code. 'stilltrue confirm' renews them."
_FINGERPRINTS = re.compile(r"(?ms)^<!-- Fingerprints of the cited code\.[^\n]*+(.*?)(?:^[ \t]*-->|\Z)")


class Fact(NamedTuple):
    id: str
    content: Content
    origin: Origin
    cites: tuple[str, ...]
    anchors: Mapping[str, Anchor]
    """The anchor of each citation that has a fingerprint."""


def name_for(id: str, content: Content) -> str:
    words = re.findall(r"[^\W_]+", (content.subject or content.text).lower())[:6]
    prefix = "".join(f"{word}-" for word in words)[:48]
    return f"{FOLDER}/{prefix}{id[:8]}.md"


def render(id: str, content: Content, origin: Origin, anchors: Sequence[Anchor]) -> str:
    values = {"id": id, **content._asdict(), "citations": tuple(map(written, anchors)), **origin._asdict()}
    lines = ["---"]
    for name in filter(values.get, _FIELDS):
        value = values[name]
        if isinstance(value, tuple):
            lines += [f"{name}:", *(f"  - {_quoted(each)}" for each in value)]
        else:
            lines.append(f"{name}: {_quoted(value)}")
    lines += ["---", "", content.text]
    if anchors:
        stored = (fields.as_json(_trimmed(each), defaults=False) for each in anchors)
        rows = (json.dumps(each, separators=(",", ":")) for each in stored)
        lines += ["", _OPENING, *(row.replace(">", "\\u003e") for row in rows), "-->"]
    return "\n".join(lines) + "\n"


def parse(text: str, path: str = "a fact") -> Fact:
    """Read a fact. With an empty `path`, as for a file's earlier states, nothing is warned of."""
    front, anchors = {}, {}
    if parts := markdown.front_matter(text):
        front, text = _mapping(parts.header_in_place()), parts.body
    elif re.match(r"\s*---", text):
        raise InputError("the front matter needs an opening and a closing '---', each on its own line")
    if re.search(r"(?m)^(<{7}|>{7}) ", text):
        raise InputError("it has the markers of a merge conflict")
    if found := _FINGERPRINTS.search(text):
        anchors = {written(anchor): anchor for anchor in _anchors(found[1])}
        # People add to a file at its end, which is below the comment.
        text = f"{text[: found.start()].rstrip()}\n\n{text[found.end() :].lstrip()}"
    for name in [name for name in front if name not in _FIELDS]:
        del front[name]
        _report_unknown_field(path, str(name)[:40])
    id, author, agent = (fields.optional(front, name, str, "") for name in ("id", "author", "agent"))
    if id and not re.fullmatch(r"[0-9a-f]{16,64}", id):
        raise InputError("'id' is a memory's whole id; leave it out of a new fact")
    cites = tuple(drafts.limit_entries("citations", fields.list_of(front, "citations", str)))
    content = drafts.checked(drafts.content_of({**front, "text": text}), cited=bool(cites))
    if content.kind == "preference":
        raise InputError("a preference is personal, and cannot be a fact of the repository")
    return Fact(id, content, Origin(author, agent.lower(), commit=""), cites=cites, anchors=anchors)


def _report_unknown_field(path: str, name: str) -> None:
    """Warn of a field that a newer release may have added. Refuse a misspelling that would widen the fact."""
    from difflib import get_close_matches

    limiting = {each: each for each in ("citations", "hidden_from", "scope", "agent")} | {"cite": "citations"}
    if close := get_close_matches(name.lower(), limiting, 1, 0.7):
        raise InputError(f"'{name}' is not a field; did you mean '{limiting[close[0]]}'?")
    if path:
        warn(f"{path}: ignoring '{name}', which this version does not know; it knows {', '.join(_FIELDS)}")


def _mapping(text: str) -> dict[str, object]:
    try:
        loaded = yamltext.load(text) or {}
    except ValueError as error:
        raise InputError(str(error)) from None
    if not isinstance(loaded, dict):
        raise InputError("the front matter must be 'name: value' lines")
    return loaded


def _anchors(rows: str) -> list[Anchor]:
    try:
        return [anchor_from_json(json.loads(row)) for row in rows.split("\n") if row.strip()]
    except (ValueError, AttributeError, RecursionError, InputError):
        raise InputError("its fingerprints are damaged; restore the last comment, or delete it") from None


def _quoted(value: str) -> str:
    """Quote a value, unless YAML is sure to read it back bare as the same text."""
    is_plain = re.fullmatch(r"[A-Za-z][\w ./:-]*\w", value) and ": " not in value
    is_word = value.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    return value if is_plain and not is_word else json.dumps(value, ensure_ascii=not value.isprintable())


def _trimmed(anchor: Anchor) -> Anchor:
    """Drop a long snippet, which would swamp the review. Git has the text if a diff is needed."""
    if isinstance(anchor, CodeAnchor) and len(anchor.snippet) > _MAX_SNIPPET_CHARACTERS:
        return anchor._replace(snippet="")
    return anchor
