"""JSON-RPC messages as the proxy reads and writes them. What has two readings is refused."""

import json
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from stilltrue.base.fields import Json
from stilltrue.gate.masking import Mask

CALL = "tools/call"
UNPARSABLE, INVALID = -32700, -32600
_ENVELOPE = ("jsonrpc", "id", "method", "params", "result", "error")
_PARAMETERS = ("name", "arguments", "_meta", "requestState", "inputResponses")
_REVISION = "io.modelcontextprotocol/protocolVersion"


def encode(value: object) -> str:
    """On one line, in ASCII, with exact numbers and with keys in the order given."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{encode(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(encode, value))}]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def leniently(line: bytes) -> Any:
    """As most programs would read it, or None. Nothing that is read this way reaches the server."""
    try:
        return json.loads(line.decode(errors="replace"), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        return None


def problems(message: object) -> Iterator[str]:
    if not isinstance(message, dict):
        yield "a message must be an object"
        return
    if any(isinstance(each, Decimal) and not each.is_finite() for each in _parts(message)):
        yield "a number is not finite"
    yield from _respelled(message, _ENVELOPE)
    method, params = message.get("method", ""), message.get("params")
    if not isinstance(method, str) or (method != CALL and _folded(method) == CALL):
        yield "the method is not spelled as the protocol has it"
    if method != CALL:
        return
    if not has_id(message):
        yield "a call needs an id, as text or a whole number"
    if not isinstance(params, dict) or not isinstance(params.get("name"), str) or not params["name"]:
        yield "a call needs its tool's name"
        return
    yield from _respelled(params, _PARAMETERS)
    if not isinstance(params.get("arguments"), dict | None):
        yield "the arguments must be an object"
    for each in _parts(params):
        if isinstance(each, dict) and len(set(map(_folded, each))) < len(each):
            yield "two keys differ only by case"


def _respelled(given: Collection[str], known: Collection[str]) -> Iterator[str]:
    """Some servers, such as those in Go, match keys whatever their case."""
    spellings = {_folded(each): each for each in known}
    for key in given:
        if key not in known and _folded(key) in spellings:
            yield f"'{key[:50]}' must be spelled '{spellings[_folded(key)]}'"


def respelled(arguments: Json, names: Collection[str], tool: str, tools: Collection[str]) -> Iterator[str]:
    """Where a call differs only by case from a rule's dotted names, or from the tools that are offered."""
    yield from _respelled([tool], tools)
    for name in names:
        level: object = arguments
        for key in name.split("."):
            if isinstance(level, dict):
                yield from _respelled(level, [key])
                level = level.get(key)


def has_id(message: object) -> bool:
    return isinstance(message, dict) and type(message.get("id")) in (str, int)


def refusal(message: Any, text: str, code: int = INVALID) -> Json | None:
    """The reply to a message that is not passed on. A notification or a response gets none."""
    if not has_id(message):
        if isinstance(message, dict) and "id" not in message:
            return None
        return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": text}}
    if "result" in message or "error" in message:
        return None
    if message.get("method") != CALL:
        return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": code, "message": text}}
    result = {"content": [{"type": "text", "text": text}], "isError": True}
    if _REVISION in member(member(message, "params"), "_meta"):
        result["resultType"] = "complete"
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def member(value: object, key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def masked(value: Any, mask: Mask) -> Any:
    if isinstance(value, dict):
        return {mask.text(key): masked(each, mask) for key, each in value.items()}
    if isinstance(value, list):
        return [masked(each, mask) for each in value]
    if isinstance(value, str):
        return mask.text(value)
    return mask.text(str(value)) if str(value) in mask.secrets else value


def _folded(key: str) -> str:
    return key.partition("\0")[0].strip().upper().casefold()


def _parts(value: object) -> Iterator[object]:
    waiting = [value]
    while waiting:
        yield (each := waiting.pop())
        waiting += each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
