"""Defines what a host is told about one headless, read-only run, and what it reports. No hook loads this."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from stilltrue.base.fields import Json

DOLLARS_PER_TOKEN = 15 / 10**6
"""This turns tokens into money for hosts whose cap is money. It is high, so that our limit comes first."""


class Job(NamedTuple):
    program: str
    """The absolute path of the host's program."""
    folder: str
    """The folder in which the host starts. It is ours, so the host may trust the settings in it."""
    prompt: str
    model: str
    """The model's name, or an empty string for the one that the user has set in the host."""
    max_tokens: int


class Launch(NamedTuple):
    arguments: list[str]
    stdin: str
    variables: Mapping[str, str] = {}
    files: Mapping[str, str] = {}
    """The text of each file to write first, by its path from the job's folder."""


class Answer(NamedTuple):
    text: str = ""
    """The model's last message."""
    tokens: int = 0
    """The tokens read and written, cached ones included. A host that does not say gives zero."""
    error: str = ""
    capped: bool = False
    """The host stopped at its own cap on spending."""


def objects_in(text: str) -> Iterator[Json]:
    """Yield each outermost JSON object in a text, whatever stands round it."""
    decoder, at = json.JSONDecoder(), 0
    while (start := text.find("{", at)) >= 0:
        at = start + 1
        with suppress(ValueError, RecursionError):
            found, at = decoder.raw_decode(text, start)
            yield found


def text_at(value: Any, *keys: str) -> str:
    """Return the text under these keys of a host's report, or an empty string."""
    found = _at(value, keys)
    return found if isinstance(found, str) else ""


def mapping_at(value: Any, *keys: str) -> Json:
    found = _at(value, keys)
    return found if isinstance(found, dict) else {}


def total(counts: Json, *keys: str) -> int:
    """Add up those of these keys that hold a count."""
    return sum(count for key in keys if isinstance(count := counts.get(key), int) and count > 0)


def read_if_there(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
    return ""


def _at(value: Any, keys: tuple[str, ...]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
