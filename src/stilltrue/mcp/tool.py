"""A tool's declaration, from which come both its entry in the tool list and the check of its arguments."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from stilltrue.base import fields
from stilltrue.errors import InputError

_SCHEMAS: dict[type, fields.Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    list: {"type": "array", "items": {"type": "string"}},
}
_HINTS = {
    "reads": {"readOnlyHint": True},
    "adds": {"destructiveHint": False},
    "changes": {"destructiveHint": True},
}


class Argument(NamedTuple):
    kind: type
    """`str`, `int`, `bool`, or `list` for several strings."""
    description: str = ""
    required: bool = False
    choices: tuple[str, ...] = ()

    def schema(self) -> fields.Json:
        details = {"enum": list(self.choices), "description": self.description}
        return {**_SCHEMAS[self.kind], **{key: value for key, value in details.items() if value}}


SHARED = Argument(bool, "through the remote, for all machines")


class Tool(NamedTuple):
    name: str
    description: str
    effect: Literal["reads", "adds", "changes"]
    arguments: Mapping[str, Argument]
    run: Callable[..., str]
    """Takes the repository, and by name the arguments that were given."""
    reaches_out: bool = False
    """It may use the network, which is what a client assumes unless told otherwise."""
    as_command: Callable[..., Sequence[str]] = lambda **_: ()
    """For the gate: the subcommand that does the same, if the call runs, writes or moves a scope."""

    def listing(self) -> fields.Json:
        """Every request to the model pays for this, so it holds nothing that a model does not need."""
        schema = {"type": "object", "properties": {n: each.schema() for n, each in self.arguments.items()}}
        required = [name for name, each in self.arguments.items() if each.required]
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": {**schema, "required": required} if required else schema,
            "annotations": _HINTS[self.effect] | ({} if self.reaches_out else {"openWorldHint": False}),
        }

    def checked(self, given: fields.Json) -> dict[str, Any]:
        """The arguments to run it with. An empty one is absent, since some models fill in every field."""
        try:
            for name in given:
                if name not in self.arguments:
                    raise InputError(f"'{name}' is not an argument")
            present = {name: value for name, value in given.items() if value not in (None, "", [])}
            return {
                name: _value(present, name, each)
                for name, each in self.arguments.items()
                if each.required or name in present
            }
        except InputError as error:
            names = (name + " (required)" * each.required for name, each in self.arguments.items())
            raise InputError(f"{error}; {self.name} takes {', '.join(names)}") from None


def _value(given: fields.Json, name: str, argument: Argument) -> object:
    if argument.kind is list:
        return fields.list_of(given, name, str)
    value: object = fields.required(given, name, argument.kind)
    if argument.choices and value not in argument.choices:
        raise InputError(f"'{name}' must be one of {', '.join(argument.choices)}")
    return value
