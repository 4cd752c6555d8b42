"""Keeps known secrets out of text, streams and a function's results, in their common spellings."""

import base64
import copy
import gc
import json
import re
import traceback
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from stilltrue.errors import OutsideError

MASK = b"[redacted]"
_SHORTEST_FRAGMENT = 6
# Through these the whole program can be reached, and they are not data.
_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
_RUNNING = (types.FrameType, types.TracebackType, types.CodeType)


class Mask:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = frozenset(secrets)
        forms = {form for secret in self.secrets for form in _forms(secret) if form}
        self._forms = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._forms)) or b"(?!)")

    def data(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK, data)

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """Split a chunk into what can be shown, and the end that the next one could make into a secret."""
        first = max(0, len(data) - len(self._forms[0])) if self._forms else len(data)
        unfinished = (
            at
            for at in range(first, len(data))
            if any(len(form) > len(data) - at and form.startswith(data[at:]) for form in self._forms)
        )
        cut = next(unfinished, len(data))
        for match in self._pattern.finditer(data):
            if match.start() < cut < match.end():
                return self.data(data[: match.start()]) + MASK, data[match.end() :]
        return self.data(data[:cut]), data[cut:]


def _forms(secret: str) -> Iterator[bytes]:
    raw = secret.encode(errors="surrogateescape")
    yield raw
    for text in (quote(raw), quote(raw, safe=""), quote(raw, safe="!*'()"), quote_plus(raw)):
        yield text.encode()
        yield re.sub("%..", lambda escape: escape[0].lower(), text).encode()
    escaped = json.dumps(secret)[1:-1]
    for text in (escaped, escaped.replace("/", "\\/"), repr(secret)[1:-1], repr(raw)[2:-1], raw.hex()):
        yield text.encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        for whole in (encode(raw), encode(raw + b"\n")):
            yield from (whole, whole.rstrip(b"="))
            for width in (64, 76):
                yield b"\n".join(whole[at : at + width] for at in range(0, len(whole), width))
        # Inside a longer text, as in `user:secret`, it may start at any of three offsets.
        for offset in range(3):
            inner = encode(bytes(offset) + raw)[(offset * 4 + 2) // 3 : (offset + len(raw)) * 4 // 3]
            if len(inner) >= _SHORTEST_FRAGMENT:
                yield inner


def mask_result(value: Any, mask: Mask) -> Any:
    """Return the same object if it holds no secret, and otherwise a masked copy."""
    if not mask.secrets or not _holds(value, mask):
        return value
    with suppress(Exception):
        if not _holds(masked := _masked(value, mask), mask):
            return masked
    raise OutsideError(
        f"the call ran, but its {type(value).__name__} holds a credential that cannot be masked; "
        "return plain data"
    )


def mask_error(error: BaseException, mask: Mask) -> BaseException:
    """Return the same exception, masked, or else one that stands for it."""
    for each in _chain(error):
        traceback.clear_frames(each.__traceback__)
        for name in ("args", *_attributes(each), "filename", "filename2", "strerror"):
            with suppress(Exception):
                if _holds(value := getattr(each, name), mask):
                    setattr(each, name, _masked(value, mask))
    shown = "".join(traceback.format_exception(error))
    if mask.text(shown) == shown and not _holds(error, mask):
        return error
    summary = traceback.format_exception_only(error)[0].strip()
    return OutsideError(mask.text(f"the call failed with {summary}"))


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    waiting: list[BaseException | None] = [error]
    while waiting:
        if (each := waiting.pop()) is not None and id(each) not in seen:
            seen.add(id(each))
            yield each
            waiting += (each.__cause__, each.__context__)
            waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()


def _holds(value: object, mask: Mask) -> bool:
    seen: dict[int, object] = {}
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, (*_CODE, *_RUNNING)):
            continue
        seen[id(each)] = each
        if isinstance(each, str) and mask.text(each) != each:
            return True
        if isinstance(each, bytes | bytearray) and mask.data(bytes(each)) != each:
            return True
        # The collector does not report a dictionary's text keys.
        waiting += (*gc.get_referents(each), *(each if isinstance(each, dict) else ()))
    return False


def _masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, str):
        return mask.text(value)
    if isinstance(value, bytes | bytearray):
        return type(value)(mask.data(bytes(value)))
    if not _holds(value, mask):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return getattr(value, "_make", type(value))([_masked(each, mask) for each in value])
    twin = copy.copy(value)
    if twin is value:
        raise TypeError("it cannot be copied")
    if isinstance(value, dict):
        twin.clear()
        twin.update({_masked(key, mask): _masked(each, mask) for key, each in value.items()})
    for name in _attributes(value):
        object.__setattr__(twin, name, _masked(getattr(value, name), mask))
    return twin


def _attributes(value: object) -> list[str]:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    own = (name for name in slots if not name.startswith("__") and hasattr(value, name))
    return [*getattr(value, "__dict__", ()), *own]
