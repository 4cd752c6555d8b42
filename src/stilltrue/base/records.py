"""Gives hooks a `NamedTuple` that is quick to define.

The one in `typing` compiles a constructor for each class. A hook defines fifty classes and makes few records,
so that took a tenth of its time. The records made here behave alike, but are a little slower to make with
keywords or defaults. Code that no hook loads uses the one in `typing`.
"""

from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self

__all__ = ["NamedTuple"]

_ABSENT = object()


class _Signature:
    """Shows the fields as the constructor's parameters, to `help` and to whatever else inspects it."""

    def __get__(self, _: object, record: "type[_Record]") -> object:
        from inspect import Parameter, Signature, get_annotations

        kind, defaults = Parameter.POSITIONAL_OR_KEYWORD, record._field_defaults
        parameters = [
            Parameter(name, kind, default=defaults.get(name, Parameter.empty), annotation=hint)
            for name, hint in get_annotations(record).items()
        ]
        return Signature(parameters)


class _Record(tuple[Any, ...]):
    __slots__ = ()
    __signature__ = _Signature()
    if TYPE_CHECKING:  # Otherwise these would be among the type hints of every record.
        _fields: ClassVar[tuple[str, ...]]
        _field_defaults: ClassVar[dict[str, Any]]
        _fallbacks: ClassVar[tuple[Any, ...]]
        """The default of each field, or `_ABSENT`."""

    def __new__(cls, /, *values: Any, **named: Any) -> Self:
        if named or len(values) != len(cls._fields):
            given, names = len(values), cls._fields
            values += tuple(map(named.pop, names[given:], cls._fallbacks[given:]))
            if _ABSENT in values[given : len(names) - len(cls._field_defaults)]:
                raise TypeError(f"{cls.__name__} needs a value for '{names[values.index(_ABSENT)]}'")
            if named or given > len(names):
                raise TypeError(f"{cls.__name__} takes one value for each of {', '.join(names)}")
        return tuple.__new__(cls, values)

    @classmethod
    def _make(cls, values: Any) -> Self:
        return cls(*values)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Self:
        changed = tuple.__new__(type(self), map(changes.pop, self._fields, self))
        if changes:
            raise TypeError(f"{type(self).__name__} has no field '{min(changes)}'")
        return changed

    __replace__ = _replace

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={value!r}" for name, value in zip(self._fields, self, strict=True)])
        return f"{type(self).__name__}({fields})"


def _define(name: str, body: dict[str, Any]) -> type:
    record: Any = type(name, (_Record,), {**body, "__slots__": ()})
    record._fields = record.__match_args__ = tuple(record.__annotations__)  # type: ignore[misc]
    record._field_defaults = {field: body[field] for field in record._fields if field in body}
    record._fallbacks = tuple([body.get(field, _ABSENT) for field in record._fields])
    for at, field in enumerate(record._fields):
        setattr(record, field, property(itemgetter(at)))
    return record  # type: ignore[no-any-return]


if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class _Definer(type):
        def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
            return _define(name, body) if bases else super().__new__(cls, name, bases, body)

    class NamedTuple(metaclass=_Definer):
        """A class that names this as its base becomes a tuple with a field for each of its annotations."""
