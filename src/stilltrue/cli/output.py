"""Printing. Results go to standard output, and messages to standard error."""

import io
import json
import sys
from collections.abc import Iterable
from contextlib import suppress

from stilltrue import fields
from stilltrue.memory import Memory, Recalled, Similar, display


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(message: str) -> None:
    # Keeps the order right when both streams go to one pipe.
    with suppress(OSError):
        sys.stdout.flush()
    print(display.harmless(message), file=sys.stderr)


def document(value: object = (), **more: object) -> None:
    """Print a record, and any further fields, as one JSON object."""
    own = fields.as_json(value) if value else {}
    print(json.dumps(own | {name: fields.as_json(item) for name, item in more.items()}))


def memories(found: Iterable[Memory], *, diffs: bool = True) -> None:
    for memory in found:
        sys.stdout.write(display.entry(memory, diffs=diffs))


def recalled(result: Recalled, as_json: bool) -> None:
    if as_json:
        document(result)
        return
    memories(result.memories)
    if result.withheld:
        say(f"Withheld {len(result.withheld)}, to confirm, revise or forget:")
        memories(result.withheld)
    if result.omitted:
        say(f"{result.omitted} more did not fit the budget.")
    elif not result.memories and not result.withheld:
        say("Nothing is known about that.")


def similar(found: Iterable[Similar]) -> None:
    for each in found:
        relation = (
            "is a near-duplicate of" if each.why == "near-duplicate" else f"may contradict ({each.why})"
        )
        say(f"{each.id[:8]} {relation} {each.other[:8]}: {each.text[:100]}")


def events(number: int) -> str:
    return f"{number} event{'s' * (number != 1)}"


def count(number: int) -> str:
    return f"{number} {'memory' if number == 1 else 'memories'}"
