"""Makes the checks that any event from outside must pass, whatever its type."""

import math
from collections.abc import Iterator

from stilltrue import screen
from stilltrue.base import clock, textfile
from stilltrue.errors import InputError
from stilltrue.journal.event import MAX_BYTES, Event

MAX_DEPTH = 16
EARLIEST = clock.parse("2020-01-01")
_DIGEST_LENGTHS = (8, 16, 24, 25, 40)


class EarlyError(InputError):
    """The event is dated in the future. If this machine's clock is the wrong one, it will pass later."""

    def __init__(self, event: Event) -> None:
        super().__init__("it is dated in the future; check the clocks")
        self.until = event.time - clock.MAX_SKEW


def check(event: Event) -> None:
    text = "\n\n".join(_strings(event.data, 0))
    if len(event.line().encode()) > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 2**10} KiB")
    if not textfile.is_valid(text):
        raise InputError("it is not valid text")
    if kind := screen.find(text):
        raise InputError(f"it seems to contain {kind}")


def check_time(event: Event) -> None:
    if event.time < EARLIEST:
        raise InputError("it is dated far in the past; check the clocks")
    if event.time > clock.latest_plausible():
        raise EarlyError(event)


def _strings(value: object, depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise InputError("it is nested too deeply")
    if isinstance(value, str):
        # An id or a digest that happens to be all digits could pass for a card number.
        if len(value) not in _DIGEST_LENGTHS or value.strip("0123456789abcdef"):
            yield value
    elif isinstance(value, dict):
        yield from (key for key in value if len(key) > 16 or not key.isidentifier())
        for item in value.values():
            yield from _strings(item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InputError("it holds a number that is not finite")
