"""Decorates a function, so that it runs only if the gate allows, and with exactly what was checked."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from inspect import Parameter
from pathlib import PurePath
from typing import Any
from uuid import UUID

from stilltrue.errors import InputError
from stilltrue.gate import exactjson
from stilltrue.gate.enforce import credentials, masking
from stilltrue.gate.enforce.authorize import Authorizer
from stilltrue.gate.enforce.masking import Mask
from stilltrue.gate.model import Call

_SCALARS = (type(None), bool, int, float, str, bytes, Decimal)
_GATHERING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def guarded(function: Callable[..., Any], action: str, authorizer: Authorizer, folder: str) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(guarded(function.__func__, action, authorizer, folder))
    if not callable(function) or not (action := action or getattr(function, "__name__", "")):
        raise InputError('guard needs a function and its action, as in guard("pay")(function)')
    bodies = (function, inspect.unwrap(function), type(function).__call__)
    if any(inspect.isgeneratorfunction(each) or inspect.isasyncgenfunction(each) for each in bodies):
        raise InputError(f"{action} is a generator, which would act after its grant ended; return a list")
    signature, receiver = inspect.signature(function), _receiver(function)

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Attempt:
        bound = signature.bind_partial(*args, **kwargs)
        return _Attempt(authorizer, Call(action, {}, folder), bound, receiver)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        attempt = begin(args, kwargs)
        mask = attempt.admit()
        try:
            result = function(*attempt.bound.args, **attempt.bound.kwargs)
        except BaseException as error:
            if not mask.secrets or (failure := masking.mask_error(error, mask)) is error:
                raise
        else:
            return masking.mask_result(result, mask)
        finally:
            attempt.bound.arguments.clear()
        raise failure

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        import asyncio

        attempt = begin(args, kwargs)
        mask = await asyncio.to_thread(attempt.admit)
        try:
            result = await function(*attempt.bound.args, **attempt.bound.kwargs)
        except BaseException as error:
            if not mask.secrets or (failure := masking.mask_error(error, mask)) is error:
                raise
        else:
            return masking.mask_result(result, mask)
        finally:
            attempt.bound.arguments.clear()
        raise failure

    return call_async if any(map(inspect.iscoroutinefunction, (function, bodies[2]))) else call


class _Attempt:
    """This is one call. Its arguments are copied at once, so the caller keeps no way to change them."""

    def __init__(
        self, authorizer: Authorizer, call: Call, bound: inspect.BoundArguments, receiver: str
    ) -> None:
        self._authorizer = authorizer
        self._call = call
        self.bound = bound
        self._parameters = bound.signature.parameters
        self._rest = next((p.name for p in self._parameters.values() if p.kind is p.VAR_KEYWORD), "")
        given = set(bound.arguments)
        bound.apply_defaults()
        self._defaults = bound.arguments.keys() - given
        self._checked: dict[str, Any] = {}
        self._problem = ""
        for name, value in list(bound.arguments.items()):
            if name == receiver:
                continue
            try:
                bound.arguments[name] = own = copy.deepcopy(value)
                plain = _plain(own)
            except Exception:
                bound.arguments[name] = value
                # A default, such as a sentinel or a client, is the function's own choice.
                if value is not self._parameters[name].default:
                    self._problem = f"'{name}' is not plain data, so it cannot be checked"
                continue
            named = plain if name == self._rest else {name: plain}
            if twice := named.keys() & self._checked.keys():
                self._problem = f"'{min(twice)}' is given in two ways"
            self._checked |= named

    def admit(self) -> Mask:
        """Put the call to the gate, and add its credentials to the arguments."""
        authorizer, arguments = self._authorizer, self.bound.arguments
        wanted = credentials.for_action(authorizer.contracts(self._call), self._call.action)
        by_name = {name for name, each in self._parameters.items() if each.kind not in _GATHERING}
        wanted = [each for each in wanted if self._rest or each.given_as in by_name]
        carriers = {each.given_as for each in wanted}
        if missing := by_name - arguments.keys() - carriers:
            raise TypeError(f"{self._call.action}() is missing the argument '{min(missing)}'")
        unsupplied = carriers & self._defaults - set(arguments.get(self._rest, ()))
        call = self._call._replace(arguments={k: v for k, v in self._checked.items() if k not in unsupplied})
        authorizer.refuse_supplied(call, wanted)
        if self._problem:
            authorizer.deny(call, "arguments", self._problem)
        secrets = authorizer.secrets(authorizer.decide(call, wanted))
        for name, secret in secrets.items():
            (arguments if name in by_name else arguments[self._rest])[name] = secret
        if withheld := by_name - arguments.keys():
            why = "the call was only observed, or the contracts in force differ on it"
            authorizer.deny(call, "credentials", f"the credential for '{min(withheld)}' is withheld: {why}")
        return Mask(secrets.values())


def _receiver(function: Callable[..., Any]) -> str:
    """Return the name of a method's `self` or `cls`, which is no argument of the action."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    first = next(iter(inspect.signature(function).parameters), "")
    return first if first in ("self", "cls") and owner and not owner.endswith("<locals>") else ""


def _plain(value: Any) -> Any:
    """Return a value as the contract sees it. Raises TypeError for one whose content cannot be told."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, PurePath | UUID | date | time | timedelta):
        return str(value)
    if isinstance(value, dict):
        found = {k if type(k) is str else exactjson.dumps(_plain(k)): _plain(v) for k, v in value.items()}
        if len(found) == len(value):
            return found
    elif isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    elif isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=exactjson.dumps)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    elif hasattr(type(value), "model_fields"):
        # A pydantic model yields its fields as they are, where `model_dump` may leave some out.
        return _plain(dict(value))
    raise TypeError(type(value).__name__)
