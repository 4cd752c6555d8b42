"""The checkpoint events, and what a sound one looks like."""

import json
from typing import Any

from stilltrue import screen
from stilltrue.base import fields, strictjson
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.journal.event import FORMAT
from stilltrue.work.transactions import check_name, check_number

SET, ADD = "state.set", "state.add"
VALUE_BYTES = 256 * 2**10
MAX_AMOUNT = 10**12


def is_known(event: Event) -> bool:
    return event.type in (SET, ADD) and event.format == FORMAT


def check_shape(event: Event) -> None:
    data = event.data
    check_name("'key'", fields.required(data, "key", str))
    check_number("'version'", fields.required(data, "version", int), 2**53)
    fields.optional(data, "agent", str, "")
    if event.type == ADD:
        check_amount(fields.required(data, "amount", int))
        return
    if "value" not in data:
        raise InputError("'value' is missing")
    fields.list_of(data, "replaces", str)
    fields.optional(data, "counted", int, 0)


def check(event: Event) -> None:
    if is_known(event):
        check_shape(event)
        plain(event.data.get("value"))


def check_amount(amount: int) -> None:
    if type(amount) is not int or abs(amount) > MAX_AMOUNT:
        raise InputError(f"the amount must be a whole number within ±{MAX_AMOUNT:,}")


def parse(text: str) -> Any:
    try:
        return strictjson.loads(text)
    except ValueError as error:
        is_bare = text.strip()[:1].isalnum()
        advice = """text needs its quotes, as in '"text"'""" if is_bare else "give one JSON value alone"
        raise InputError(f"the value is not JSON that can be stored ({error}); {advice}") from None


def plain(value: object) -> Any:
    """The value as every clone will read it. It is screened as text, where a key can give a secret away."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the value cannot be stored as JSON: {error}") from None
    if size > VALUE_BYTES:
        raise InputError(f"the value is over {VALUE_BYTES // 2**10} KiB; keep a long list in a queue")
    screen.refuse("the value", text)
    return json.loads(text)
