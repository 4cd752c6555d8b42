"""Says what an argument of each type must look like, and when an entry of a list matches it."""

import os
from typing import TYPE_CHECKING, Any

from stilltrue.base import globs
from stilltrue.base.paths import expanduser, folded, join
from stilltrue.errors import InputError
from stilltrue.gate.contract import path_entries
from stilltrue.gate.model import Matches

if TYPE_CHECKING:
    from decimal import Decimal

DESTINATIONS = ("host", "url", "email", "links")
NUMBERS = ("number", "integer")
TYPES = ("string", *NUMBERS, "boolean", "path", *DESTINATIONS, "any")
LARGEST_EXPONENT = 308
LONGEST_PATH = 4096


def matchers(kind: str, value: Any, root: str, folder: str) -> list[Matches]:
    """Return a matcher for each thing in the value that must pass. A text can have any number of links.

    Raises InputError, which says what the value should have been.
    """
    if kind == "any":
        return []
    if kind in NUMBERS:
        exact = number(value, whole=kind == "integer")
        return [lambda entry, _: exact == type(exact)(entry)]
    if kind == "boolean":
        if not isinstance(value, bool):
            raise InputError("must be true or false")
        return [lambda entry, _: entry == str(value).lower()]
    if not isinstance(value, str):
        raise InputError("must be text")
    if kind == "path":
        if not is_path(value):
            raise InputError(f"must be a path, of {LONGEST_PATH:,} characters at most")
        return [path_entries.matcher(join(folder, expanduser(value)), root)]
    if kind in DESTINATIONS:
        from stilltrue.gate.contract import destinations

        return destinations.matchers(kind, value)
    loose = folded(value).split()
    return [lambda entry, restricts: entry == value or (restricts and folded(entry).split() == loose)]


def is_path(text: str) -> bool:
    try:
        return 0 < len(text) <= LONGEST_PATH and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def check_entry(kind: str, entry: str) -> None:
    if kind == "path":
        if ", " in entry or "\xa0" in entry:
            raise InputError("it has a comma and a space, or a no-break space; list each glob by itself")
        globs.clean(path_entries.expanded(entry).lstrip("/") or ".")
    elif kind in DESTINATIONS:
        from stilltrue.gate.contract import destinations

        destinations.check_entry(kind, entry)
    elif kind == "boolean" and entry not in ("true", "false"):
        raise InputError("it must be true or false")
    elif kind in NUMBERS and not entry.removeprefix("-").replace(".", "", 1).isdecimal():
        raise InputError("it must be a number")


def number(value: Any, *, whole: bool = False) -> "Decimal":
    """A float counts as the decimal that it prints as."""
    from decimal import Decimal

    if type(value) not in (int, float, Decimal):
        raise InputError("must be a number")
    exact = Decimal(repr(value) if isinstance(value, float) else value)
    # What no double can hold would reach most programs as infinity or zero.
    if not exact.is_finite() or (exact and abs(exact.adjusted()) >= LARGEST_EXPONENT):
        raise InputError("must be a finite number")
    if whole and exact != exact.to_integral_value():
        raise InputError("must be a whole number")
    return exact
