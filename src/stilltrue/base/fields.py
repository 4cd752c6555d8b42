"""Reads typed values from a JSON or YAML mapping, so that dictionaries stop at the edge."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, cast

from stilltrue.errors import InputError

T = TypeVar("T")
Json = Mapping[str, Any]

NAMES = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "a mapping"}
_PLAIN = frozenset((str, int, bool))


def optional(data: Json, key: str, kind: type[T], default: T) -> T:
    value = data.get(key)
    if value is None:
        return default
    if type(value) is not kind:
        raise InputError(f"'{key}' must be {NAMES[kind]}")
    return value


def required(data: Json, key: str, kind: type[T]) -> T:
    if data.get(key) is None:
        raise InputError(f"'{key}' is missing")
    return optional(data, key, kind, data[key])


def list_of(data: Json, key: str, kind: type[T]) -> tuple[T, ...]:
    """Return a list of one kind of value. A lone value counts as a list of one."""
    value = data.get(key)
    if value is None:
        return ()
    values = value if isinstance(value, (list, tuple)) else (value,)
    for item in values:
        if type(item) is not kind:
            raise InputError(f"each entry of '{key}' must be {NAMES[kind]}")
    return tuple(values)


def record(kind: type[T], data: Json) -> T:
    """Build a named tuple from its JSON form, checking every field. Unknown fields are passed over."""
    return cast(T, _checked(kind, data, ""))


def _checked(shape: Any, value: Any, key: str) -> Any:
    if type(value) is shape:
        return value
    if isinstance(value, dict) and hasattr(shape, "_fields"):
        known = shape.__annotations__
        # Most fields are plain values, and a hook reads hundreds of them.
        given = {
            name: item if type(item) is known[name] else _checked(known[name], item, name)
            for name, item in value.items()
            if name in known
        }
        try:
            return shape(**given)
        except TypeError:
            absent = next(name for name in shape._fields if name not in given)
            raise InputError(f"'{absent}' is missing") from None
    origin = getattr(shape, "__origin__", None)
    if origin is tuple and isinstance(value, (list, tuple)):
        each = shape.__args__[0]
        return tuple([item if type(item) is each else _checked(each, item, key) for item in value])
    if origin is Literal and value in shape.__args__:
        return value
    raise InputError(f"'{key}' has a value of the wrong kind")


def as_json(value: Any, *, defaults: bool = True) -> Any:
    """Do the reverse of `record`. Fields that have their default value can be left out."""
    if names := getattr(value, "_fields", None):
        usual = {} if defaults else value._field_defaults
        return {
            name: item if type(item) in _PLAIN else as_json(item, defaults=defaults)
            for name, item in zip(names, value, strict=True)
            if name not in usual or item != usual[name]
        }
    if isinstance(value, (tuple, list)):
        return [item if type(item) in _PLAIN else as_json(item, defaults=defaults) for item in value]
    return value


def as_object(record: object = (), **more: object) -> dict[str, Any]:
    """Return a record, and any further fields, as one JSON object."""
    return {**(as_json(record) if record else {}), **{name: as_json(item) for name, item in more.items()}}
