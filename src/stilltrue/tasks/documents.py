"""Writes and reads a task as a plan or a hand-off, which are JSON documents that need no journal."""

import hashlib
import json
from typing import Any, NamedTuple

from stilltrue.base import fields, strictjson
from stilltrue.citations.concealing import concealed_in
from stilltrue.errors import InputError
from stilltrue.git import Checkout, refs
from stilltrue.git.published import Published
from stilltrue.tasks import foreign, validation
from stilltrue.tasks.changes import HANDOFF, PLAN
from stilltrue.tasks.record import LISTS, MAX_GENERATIONS, STATES, Record, State, id_of

VERSION = 1
MAX_BYTES = 4 * 2**20
_REFERENCES = ("issue", "pull", "branch", "base", "commits", "runs")
_LEFT_BEHIND = ("reported",)


class NewerDocumentError(InputError):
    """Unlike a damaged document, it must not be written over."""


class Document(NamedTuple):
    format: str
    state: State
    heads: tuple[str, ...]
    """The events that it sums up."""
    data: fields.Json
    generation: int = 0
    """How many times a task of this name had been erased before."""


def written(format: str, record: Record, checkout: Checkout, **more: object) -> dict[str, Any]:
    """It is made to leave the machine, so it quotes no code that the remote lacks."""
    state = {key: fields.as_json(value, defaults=False) for key, value in record.state._asdict().items()}
    references = {key: state.pop(key) for key in _REFERENCES}
    body = {key: value for key, value in state.items() if key not in _LEFT_BEHIND}
    if inherited := foreign.shared(record):
        body[foreign.SHARED] = fields.as_json(inherited[-validation.MAX_FILES :], defaults=False)
    if record.generation:
        body["generation"] = record.generation
    return {
        "format": format,
        "version": VERSION,
        **concealed_in(body, Published(checkout, refs.remote(checkout))),
        "references": references,
        "heads": record.heads,
        **more,
    }


def digest(data: fields.Json) -> str:
    """Digest the content, so that saving the file with other line ends or indentation changes nothing."""
    content = {key: value for key, value in data.items() if key != "digest"}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def read(text: str, name: str) -> Document:
    try:
        data = _loaded(text)
        if (version := fields.required(data, "version", int)) <= VERSION:
            generation = fields.optional(data, "generation", int, 0)
            if not 0 <= generation < MAX_GENERATIONS:
                raise InputError("'generation' is out of range")
            return Document(data["format"], _state(data), validation.ids(data, "heads"), data, generation)
    except InputError as error:
        again = "export it again with 'stilltrue task plan' or 'task handoff'"
        raise InputError(f"{name}: {error}; {again}") from None
    raise NewerDocumentError(
        f"{name}: it is of version {version}, and this stilltrue reads up to {VERSION}; upgrade stilltrue"
    )


def _loaded(text: str) -> fields.Json:
    try:
        data = strictjson.loads(text)
    except ValueError as error:
        raise InputError(f"it is not JSON that can be read ({str(error)[:100]})") from None
    if not isinstance(data, dict) or data.get("format") not in (PLAN, HANDOFF):
        raise InputError("it is neither a plan nor a hand-off")
    return data


def _state(data: fields.Json) -> State:
    references = fields.optional(data, "references", dict, {})
    given = {key: references.get(key) if key in _REFERENCES else data.get(key) for key in State._fields}
    kept = {key: value for key, value in given.items() if value is not None and key not in _LEFT_BEHIND}
    state = fields.record(State, kept | {key: fields.required(data, key, str) for key in ("name", "goal")})
    validation.check_state(state, id_of(state.name))
    validation.check_foreign(data)
    if state.status not in ("open", "done"):
        raise InputError("'status' must be open or done")
    return _told_apart(state)


def _told_apart(state: State) -> State:
    """Another program may list the same step twice, and know nothing of `repeat`."""
    lists: dict[str, Any] = {}
    for name in LISTS:
        if any(entry.state not in STATES for entry in getattr(state, name)):
            raise InputError(f"the state of each of '{name}' must be one of {', '.join(STATES)}")
        texts = [entry.text for entry in getattr(state, name)]
        lists[name] = tuple(
            e._replace(repeat=texts[:at].count(e.text)) for at, e in enumerate(getattr(state, name))
        )
    return state._replace(**lists)
