"""Checking what is about to be stored: sizes, kinds, globs, citations and the screen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stilltrue import screen
from stilltrue.base import fields, globs, textfile
from stilltrue.citations import Anchor, Checker, Target
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.memory.model import KINDS
from stilltrue.memory.record import Content

MAX_CHARACTERS = {"text": 4000, "reason": 2000}
MAX_NAME_CHARACTERS = 200
MAX_ENTRIES = 20


class Draft(NamedTuple):
    content: Content
    anchors: tuple[Anchor, ...]
    pinned: bool = False


def content_of(given: fields.Json) -> Content:
    """The fields that a person wrote in a file. An empty one is absent, and a lone value is a list of one."""
    present = {name: value for name, value in given.items() if value is not None}
    lists = {name: fields.list_of(given, name, str) for name in ("scope", "hidden_from")}
    return fields.record(Content, present | lists)


def checked(content: Content, *, cited: bool, pinned: bool = False) -> Content:
    """The content as it will be stored, or an error that names the field."""
    cleaned: dict[str, Any] = {
        name: _text(name, value) if isinstance(value, str) else [_text(name, v) for v in few(name, value)]
        for name, value in content._asdict().items()
    }
    content = Content(**cleaned)._replace(kind=cleaned["kind"].lower())
    if not content.text:
        raise InputError("the text is empty; say what should be remembered")
    if content.kind not in KINDS:
        raise InputError(f"the kind must be one of {', '.join(KINDS)}")
    if content.kind == "preference" and cited and not content.session:
        raise InputError("a preference follows you across repositories, so it cannot cite; use another kind")
    if content.session and pinned:
        raise InputError("a session note ends with its session and cannot be pinned")
    agents = (agent.strip().lower() for names in content.hidden_from for agent in names.split(","))
    return content._replace(
        scope=tuple(dict.fromkeys(map(globs.clean, content.scope))),
        hidden_from=tuple(sorted(set(filter(None, agents)))),
    )


def targets(cites: Sequence[str], checkout: Checkout, folder: str) -> list[Target]:
    for cite in few("citations", cites):
        _storable("a citation", cite)
    return list(dict.fromkeys(Target.parse(cite, checkout, folder) for cite in cites))


def anchors(cited: Sequence[Target], checker: Checker) -> tuple[Anchor, ...]:
    return tuple(dict.fromkeys(map(checker.make, cited)))


def few(name: str, values: Sequence[str]) -> Sequence[str]:
    if len(values) > MAX_ENTRIES:
        raise InputError(f"'{name}' has {len(values)} entries, and the limit is {MAX_ENTRIES}")
    return values


def _text(name: str, value: str) -> str:
    if not value:
        return value
    value = value.replace("\r\n", "\n").strip()
    most = MAX_CHARACTERS.get(name, MAX_NAME_CHARACTERS)
    if len(value) > most:
        raise InputError(f"the {name} has {len(value)} characters, and the limit is {most}; shorten it")
    _storable(f"the {name}", value)
    return value


def _storable(field: str, value: str) -> None:
    if "\0" in value or not textfile.is_valid(value):
        raise InputError(f"{field} is not valid text; give it as UTF-8 with no NUL characters")
    screen.refuse(field, value)
