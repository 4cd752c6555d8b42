"""A fact file: YAML front matter, the text, and a comment with the fingerprints of its citations."""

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
_NAMES = ("id", "kind", "subject", "reason", "scope", "hidden_from", "citations", "author", "agent")
_OPENING = "<!-- Fingerprints of the cited code. 'stilltrue confirm' renews them."
_FINGERPRINTS = re.compile(r"(?ms)^<!-- Fingerprints of the cited code\.[^\n]*+(.*?)(?:^[ \t]*-->|\Z)")


class Fact(NamedTuple):
    id: str
    content: Content
    origin: Origin
    cites: tuple[str, ...]
    anchors: Mapping[str, Anchor]
    """For those of the citations that have a fingerprint."""


def name_for(id: str, content: Content) -> str:
    words = re.findall(r"[^\W_]+", (content.subject or content.text).lower())[:6]
    return f"{FOLDER}/{'-'.join((*words, ''))[:48]}{id[:8]}.md"


def render(id: str, content: Content, origin: Origin, anchors: Sequence[Anchor]) -> str:
    values = {"id": id, **content._asdict(), "citations": tuple(map(written, anchors)), **origin._asdict()}
    lines = ["---"]
    for name in filter(values.get, _NAMES):
        value = values[name]
        lines += (
            [f"{name}:", *(f"  - {_quoted(each)}" for each in value)]
            if isinstance(value, tuple)
            else [f"{name}: {_quoted(value)}"]
        )
    lines += ["---", "", content.text]
    if anchors:
        rows = (
            json.dumps(fields.as_json(_trimmed(each), defaults=False), separators=(",", ":"))
            for each in anchors
        )
        lines += ["", _OPENING, *(row.replace(">", "\\u003e") for row in rows), "-->"]
    return "\n".join(lines) + "\n"


def parse(text: str, path: str = "a fact") -> Fact:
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
    for name in [name for name in front if name not in _NAMES]:
        del front[name]
        _ignore(path, str(name)[:40])
    id, author, agent = (fields.optional(front, name, str, "") for name in ("id", "author", "agent"))
    if id and not re.fullmatch(r"[0-9a-f]{16,64}", id):
        raise InputError("'id' is a memory's whole id; leave it out of a new fact")
    cites = tuple(drafts.few("citations", fields.list_of(front, "citations", str)))
    content = drafts.checked(drafts.content_of({**front, "text": text}), cited=bool(cites))
    if content.kind == "preference":
        raise InputError("a preference is personal, and cannot be a fact of the repository")
    return Fact(id, content, Origin(author, agent.lower(), ""), cites, anchors)


def _ignore(path: str, name: str) -> None:
    """A newer release may have added a field. One that is only misspelt would serve a fact too widely."""
    from difflib import get_close_matches

    limiting = {each: each for each in ("citations", "hidden_from", "scope", "agent")} | {"cite": "citations"}
    if close := get_close_matches(name.lower(), limiting, 1, 0.7):
        raise InputError(f"'{name}' is not a field; did you mean '{limiting[close[0]]}'?")
    warn(f"{path}: ignoring '{name}', which this version does not know; it knows {', '.join(_NAMES)}")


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
    """Bare where YAML is sure to read it back as the same text."""
    is_plain = re.fullmatch(r"[A-Za-z][\w ./:-]*\w", value) and ": " not in value
    is_word = value.lower() in ("true", "false", "null", "yes", "no", "on", "off")
    return value if is_plain and not is_word else json.dumps(value, ensure_ascii=not value.isprintable())


def _trimmed(anchor: Anchor) -> Anchor:
    """A long snippet would swamp the review, and git has the text for a diff."""
    is_long = isinstance(anchor, CodeAnchor) and len(anchor.snippet) > _MAX_SNIPPET_CHARACTERS
    return anchor._replace(snippet="") if isinstance(anchor, CodeAnchor) and is_long else anchor
