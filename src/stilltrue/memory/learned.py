"""Keeps what `learn` has read, and its proposals, in one file that never leaves this clone."""

import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import fields, files, sqlite
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git import Checkout

_NAME = "learned.json"


class Waiting(NamedTuple):
    id: str
    host: str
    text: str
    kind: str
    reason: str
    scope: tuple[str, ...]
    source: str
    anchors: tuple[dict, ...]  # type: ignore[type-arg]
    """The cited code as it was when the model read it."""
    quote: str = ""
    """The words of a record that back a proposal which cites nothing."""


class Rejected(NamedTuple):
    text: str
    host: str


class State(NamedTuple):
    read: tuple[str, ...] = ()
    """The marks of the turns, commits and whole transcripts that a model has answered for."""
    waiting: tuple[Waiting, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    stored: tuple[str, ...] = ()
    """The fingerprints of what was kept or forgotten, which is not to be proposed again."""


def load(checkout: Checkout) -> State:
    path = _path(checkout)
    try:
        with open(path, "rb") as file:
            return fields.record(State, json.loads(file.read()))
    except FileNotFoundError:
        return State()
    except OSError as error:
        raise OutsideError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, InputError):
        raise OutsideError(f"{path} is damaged; mend it, or run 'stilltrue learn --reset'") from None


def update(checkout: Checkout, change: Callable[[State], State]) -> None:
    path = _path(checkout)
    try:
        with sqlite.lock(path):
            data = json.dumps(fields.as_json(change(load(checkout)))).encode()
            with files.draft(path, data, private=True, durable=True) as draft:
                files.replace(draft, path)
    except (OSError, sqlite3.OperationalError) as error:
        raise OutsideError(f"cannot write {path}: {error}") from None


def clear(state_folder: str) -> None:
    path = os.path.join(state_folder, _NAME)
    try:
        with suppress(FileNotFoundError):
            os.remove(path)
    except OSError as error:
        raise OutsideError(f"cannot delete {path}: {error.strerror}") from None


def forget(checkout: Checkout, texts: Sequence[str]) -> None:
    """Erase the proposals that repeat a memory which was just erased, and never propose it again."""
    from stilltrue.memory import repeats  # Its patterns are slow to compile.

    def is_erased(text: str) -> bool:
        return any(repeats.says(each, text) or repeats.says(text, each) for each in texts)

    def without_them(state: State) -> State:
        return state._replace(
            waiting=tuple(each for each in state.waiting if not is_erased(each.text)),
            rejected=tuple(each for each in state.rejected if not is_erased(each.text)),
            stored=tuple(dict.fromkeys((*state.stored, *map(repeats.fingerprint, texts)))),
        )

    if texts and os.path.exists(_path(checkout)):
        try:
            update(checkout, without_them)
        except OutsideError as error:
            warn(f"a proposal may still have the erased words: {error}")


def _path(checkout: Checkout) -> str:
    return os.path.join(checkout.state_folder, _NAME)
