"""Checks what is about to be stored: its sizes, kind, globs and citations, and that it holds no secret."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stilltrue import screen
from stilltrue.base import fields, globs, textfile
from stilltrue.citations import Anchor, Checker, Target
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.config import MAX_DAYS
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.git.moment import Progress, Work
from stilltrue.journal import Event, intake
from stilltrue.memory import tombstones, verdicts
from stilltrue.memory.model import KINDS
from stilltrue.memory.record import VERSIONS, Content, Origin, Version

MAX_CHARACTERS = {"text": 4000, "reason": 2000}
MAX_NAME_CHARACTERS = 200
MAX_ENTRIES = 20


class Draft(NamedTuple):
    """This is a memory that has been checked and not stored yet."""

    content: Content
    anchors: tuple[Anchor, ...]
    pinned: bool = False


def content_of(given: fields.Json) -> Content:
    """Read the fields that a person wrote in a file. Null means absent, and a lone value is a list of one."""
    present = {name: value for name, value in given.items() if value is not None}
    lists = {name: fields.list_of(given, name, str) for name in ("scope", "hidden_from")}
    return fields.record(Content, present | lists)


def checked(content: Content, *, cited: bool, pinned: bool = False) -> Content:
    """Return the content as it will be stored, or raise an error that names the faulty field."""
    cleaned: dict[str, Any] = {}
    for name, value in content._asdict().items():
        if isinstance(value, str):
            cleaned[name] = _clean_text(name, value)
        else:
            cleaned[name] = [_clean_text(name, each) for each in limit_entries(name, value)]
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


def check_event(event: Event) -> Content | None:
    """Refuse an outside event that replay could not read, or that `remember` would not have written.

    Return the event's content if it is a version of a memory.
    """
    if verdicts.is_verdict(event):
        verdicts.check(event)
    elif not tombstones.known([event]):
        return None
    if event.type not in tombstones.FINAL:
        # The time of an erasure decides nothing, so a wrong clock must not keep it from working.
        intake.check_time(event)
    author, agent, _ = Origin.of(event)
    if len(author) > 100 or len(agent) > 64 or not (author + agent).isprintable():
        raise InputError("its author or agent is not a name")
    tombstones.covered_steps(event)
    for key in ("retires", "everywhere", "where_stale"):
        fields.list_of(event.data, key, str)
    for key in ("confirms", "branch"):
        fields.optional(event.data, key, str, None)
    if not 0 <= fields.optional(event.data, "lasts_days", int, 0) <= MAX_DAYS:
        raise InputError("'lasts_days' is out of range")
    if event.type == tombstones.PRUNE and tombstones.unused_since(event) > event.time:
        raise InputError("'unused_since' is later than the event")
    if event.type == tombstones.PROGRESS:
        fields.record(Progress, event.data)
    if event.type not in VERSIONS:
        return None
    fields.record(Work, fields.optional(event.data, "work", dict, {}))
    _, content, cited, _ = Version.of(event)
    if checked(content, cited=bool(cited)) != content or len(cited) > MAX_ENTRIES:
        raise InputError("its fields are not as stilltrue writes them")
    for anchor in cited:
        if isinstance(anchor, PatternAnchor):
            globs.clean(anchor.glob)
    return content


def targets(cites: Sequence[str], checkout: Checkout, folder: str) -> list[Target]:
    for cite in limit_entries("citations", cites):
        _require_storable("a citation", cite)
    return list(dict.fromkeys(Target.parse(cite, checkout, folder) for cite in cites))


def anchors(cited: Sequence[Target], checker: Checker, sentence: str = "") -> tuple[Anchor, ...]:
    return tuple(dict.fromkeys(checker.make(target, sentence) for target in cited))


def limit_entries(name: str, values: Sequence[str]) -> Sequence[str]:
    if len(values) > MAX_ENTRIES:
        raise InputError(f"'{name}' has {len(values)} entries, and the limit is {MAX_ENTRIES}")
    return values


def _clean_text(name: str, value: str) -> str:
    if not value:
        return value
    value = value.replace("\r\n", "\n").strip()
    limit = MAX_CHARACTERS.get(name, MAX_NAME_CHARACTERS)
    if len(value) > limit:
        raise InputError(f"the {name} has {len(value)} characters, and the limit is {limit}; shorten it")
    _require_storable(f"the {name}", value)
    return value


def _require_storable(field: str, value: str) -> None:
    if "\0" in value or not textfile.is_valid(value):
        raise InputError(f"{field} is not valid text; give it as UTF-8 with no NUL characters")
    screen.refuse(field, value)
