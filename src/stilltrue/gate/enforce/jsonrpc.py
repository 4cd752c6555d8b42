"""Handles each JSON-RPC line that passes through the proxy. What has two readings is refused."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from stilltrue.base import strictjson
from stilltrue.base.fields import Json
from stilltrue.errors import StilltrueError
from stilltrue.gate import exactjson
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.enforce import credentials
from stilltrue.gate.enforce.authorize import Allowed, Authorizer, StoppedError
from stilltrue.gate.enforce.masking import Mask
from stilltrue.gate.exactjson import member
from stilltrue.gate.model import Call, Caller, why_undecided
from stilltrue.gate.state import approvals

CALL = "tools/call"
UNPARSABLE, INVALID = -32700, -32600
_ENVELOPE = ("jsonrpc", "id", "method", "params", "result", "error")
_PARAMETERS = ("name", "arguments", "_meta", "requestState", "inputResponses")
_REVISION = "io.modelcontextprotocol/protocolVersion"
Send = Callable[[bytes], None]
_CONTINUATION_SECONDS = 600
_MAX_BATCHED = 100


def encode(value: object) -> str:
    """Encode a message on one line, in ASCII, with exact numbers and with keys in the order given."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{encode(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(encode, value))}]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def leniently(line: bytes) -> Any:
    """Parse a line as most programs would, or return None. Nothing that is read so reaches the server."""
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
    """Yield the keys that differ from known ones only by case, which servers in Go would take for those."""
    spellings = {_folded(each): each for each in known}
    for key in given:
        if key not in known and _folded(key) in spellings:
            yield f"'{key[:50]}' must be spelled '{spellings[_folded(key)]}'"


def respelled(arguments: Json, names: Collection[str], tool: str, tools: Collection[str]) -> Iterator[str]:
    """Yield where a call differs only by case from a rule's dotted names, or from the offered tools."""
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
    """Return the reply to a message that is not passed on. A notification or a response gets none."""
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
        if isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each


class Relay:
    def __init__(
        self, authorizer: Authorizer, server: str, folder: str, to_server: Send, to_client: Send
    ) -> None:
        self._authorizer = authorizer
        self._server = server
        self._folder = folder
        self._to_server = to_server
        self._to_client = to_client
        self.mask = Mask()
        """It covers every secret that the server has been given, as it may repeat one at any time."""
        self._listings: dict[object, bool] = {}
        """The `tools/list` requests under way, and whether each is for a first page."""
        self._running: dict[object, Allowed] = {}
        self._paused: dict[str, tuple[Allowed, float]] = {}
        self._offered: dict[str, Json] = {}

    def from_client(self, line: bytes | None) -> None:
        if line is None:
            self._refuse(None, "the message is too long")
            return
        if not line.strip():
            return
        try:
            batch, fault = _each(exactjson.loads(line.decode())), ""
        except ValueError as error:
            batch = _each(leniently(line))
            fault = str(error) if isinstance(error, strictjson.RefusedError) else "the message is not JSON"
        if len(batch) > _MAX_BATCHED:
            self._refuse(None, f"a batch may have {_MAX_BATCHED} messages at most")
            return
        for message in batch:
            try:
                if fault:
                    self._refuse(message, fault, UNPARSABLE)
                else:
                    self._pass_on(message)
            except Exception as error:
                self._reply(message, why_undecided(error))

    def from_server(self, line: bytes | None) -> None:
        if line is None:
            return
        read, is_changed = leniently(line), False
        for reply in _each(read):
            if has_id(reply) and "method" not in reply:
                is_changed |= self._note(reply["id"], member(reply, "result"))
        if read is None:
            line = self.mask.data(line)
        elif is_changed or self.mask.secrets:
            try:
                line = encode(masked(read, self.mask)).encode()
            except RecursionError:
                line = self.mask.data(line)
        self._to_client(line)

    def _pass_on(self, message: Any) -> None:
        if problem := next(problems(message), ""):
            self._refuse(message, problem)
            return
        if message.get("method") == CALL:
            message = self._admitted(message)
        elif message.get("method") == "tools/list" and has_id(message):
            self._listings[message["id"]] = not member(message, "params").get("cursor")
        self._to_server(encode(message).encode())

    def _admitted(self, message: dict[str, Any]) -> dict[str, Any]:
        authorizer, params, call = self._authorizer, message["params"], self._call(message)
        contracts = authorizer.contracts(call)
        wanted = credentials.for_action(contracts, call.action)
        authorizer.refuse_supplied(call, wanted)
        names, tools = _ruled(contracts, call), list(self._offered)
        if problem := next(respelled(call.arguments, names, params["name"], tools), ""):
            authorizer.deny(call, "arguments", problem)
        # A server that asked for more input has not finished, so the call that brings it is the same call.
        continues = "inputResponses" in params or "requestState" in params
        paused = self._paused.pop(_continuation(call, params), None) if continues else None
        if paused and paused[1] > time.time():
            allowed = authorizer.granted(paused[0])
        else:
            allowed = authorizer.decide(call, wanted)
        secrets = authorizer.secrets(allowed)
        if not self.mask.secrets.issuperset(secrets.values()):
            self.mask = Mask([*self.mask.secrets, *secrets.values()])
        self._running[message["id"]] = allowed
        return message | {"params": params | {"arguments": {**call.arguments, **secrets}}}

    def _call(self, message: object) -> Call:
        params = member(message, "params")
        tool = name if isinstance(name := params.get("name"), str) else "?"
        return Call(f"{self._server}.{tool}", member(params, "arguments"), self._folder, aliases=(tool,))

    def _refuse(self, message: object, why: str, code: int = INVALID) -> None:
        try:
            # The arguments stay out of the log, as it is not known which of them carry secrets.
            self._authorizer.deny(self._call(message)._replace(arguments={}), "arguments", why)
        except StoppedError as error:
            self._reply(message, str(error), code)

    def _reply(self, message: object, text: str, code: int = INVALID) -> None:
        if reply := refusal(message, self.mask.text(f"stilltrue: {text}"), code):
            self._to_client(encode(reply).encode())

    def _note(self, id: object, result: dict[str, Any]) -> bool:
        """Take note of a result. Returns whether that changed it."""
        if (allowed := self._running.pop(id, None)) and result.get("resultType") == "input_required":
            # With no pause on record, the call that continues it is decided afresh.
            with suppress(RecursionError):
                until = time.time() + _CONTINUATION_SECONDS
                self._paused[_continuation(allowed.call, result)] = allowed, until
        is_first, tools = self._listings.pop(id, None), result.get("tools")
        if is_first is None or not isinstance(tools, list):
            return False
        decider, is_changed = self._authorizer.decider, False
        offered = {} if is_first else dict(self._offered)
        # If the gate cannot be read, every call is denied, and says why.
        with suppress(StilltrueError):
            contracts = decider.in_force().contracts
            for tool in tools:
                if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                    action = f"{self._server}.{tool['name']}"
                    for each in credentials.for_action(contracts, action):
                        is_changed |= _hide(member(tool, "inputSchema"), each.given_as)
                    offered[tool["name"]] = _described(action, tool)
            self._offered = offered
            # Writing would make the database, and with it a gate where there has never been a contract.
            if contracts:
                plain = masked(list(offered.values()), self.mask)
                decider.store.set_note(f"offered:{self._server}", plain)
        return is_changed


def _each(read: object) -> list[Any]:
    """A batch is taken apart, and its messages go on one by one."""
    return read if isinstance(read, list) and read else [read]


def _ruled(contracts: Sequence[Contract], call: Call) -> set[str]:
    return {
        argument.name
        for contract in contracts
        for rules in contract.rules
        if any(fnmatchcase(name, rules.action) for name in (call.action, *call.aliases))
        for argument in rules.arguments
    }


def _continuation(call: Call, holder: Json) -> str:
    return approvals.binding(call._replace(detail=exactjson.dumps(holder.get("requestState"))), Caller())


def _hide(schema: dict[str, Any], name: str) -> bool:
    if is_required := isinstance(schema.get("required"), list) and name in schema["required"]:
        schema["required"] = [each for each in schema["required"] if each != name]
    return member(schema, "properties").pop(name, None) is not None or is_required


def _described(action: str, tool: Json) -> Json:
    properties = member(member(tool, "inputSchema"), "properties")
    return {
        "name": action,
        "annotations": {k: v for k, v in member(tool, "annotations").items() if isinstance(v, str | bool)},
        "arguments": {name: _type(member(properties, name)) for name in properties},
    }


def _type(schema: Json) -> str:
    """Return the one type that a value has when it is given, or else nothing."""
    stated, choices = schema.get("type"), schema.get("anyOf")
    kinds = list(stated) if isinstance(stated, list) else [stated]
    if isinstance(choices, list):
        kinds += (each.get("type") for each in choices if isinstance(each, dict))
    found = {each for each in kinds if isinstance(each, str)} - {"null"}
    return found.pop() if len(found) == 1 else ""
