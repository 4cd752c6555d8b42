"""Calls a route with a JSON body, and returns its result and any warnings as JSON."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pydantic import ValidationError

import stilltrue
from stilltrue import screen
from stilltrue.base import signatures
from stilltrue.errors import InputError, StilltrueWarning
from stilltrue.web.routes import Route

_NOTICES: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def answer(root: str, route: Route, body: bytes) -> bytes:
    arguments = _arguments(route, body)
    notices: list[str] = []
    _NOTICES.set(notices)
    # It is opened for each call, so that a change to the settings applies without a restart.
    with stilltrue.open(root) as repository:
        result = route(repository, **arguments)
    reply = {"result": _as_json(result), "notices": list(dict.fromkeys(notices))}
    return json.dumps(reply, separators=(",", ":")).encode()


@contextmanager
def collecting_notices() -> Iterator[None]:
    """Send our warnings to the call that caused them.

    Warning filters belong to the whole process, so they are set once, and each thread has its own list.
    """
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, *rest: Any, **named: Any) -> None:
            notices = _NOTICES.get()
            if notices is not None and isinstance(message, StilltrueWarning):
                notices.append(screen.mask(str(message)))
            else:
                usual(message, *rest, **named)

        warnings.simplefilter("always", StilltrueWarning)
        warnings.showwarning = show
        yield


def _arguments(route: Route, body: bytes) -> dict[str, Any]:
    try:
        given = signatures.given(signatures.model_of(route).model_validate_json(body))
    except ValidationError as error:
        raise InputError(signatures.problem(error)) from None
    for name, value in given.items():
        if value is None:
            raise InputError(f"'{name}' cannot be null; leave it out")
    return given


def _as_json(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: _as_json(each) for name, each in value.items()}
    return [_as_json(each) for each in value] if isinstance(value, tuple | list) else value
