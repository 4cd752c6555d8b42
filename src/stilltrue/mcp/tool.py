"""Declares a tool. Its function's signature gives both its entry in the tool list and its argument check."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from stilltrue.base import signatures
from stilltrue.base.fields import Json
from stilltrue.errors import InputError

Strings = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: tuple(value) if isinstance(value, list | tuple) else (value,)),
]
"""A list of strings. A lone string counts as a list of one."""
Shared = Annotated[bool, Field(description="through the remote, for all machines")]
Effect = Literal["reads", "adds", "changes"]

_HINTS = {
    "reads": {"readOnlyHint": True},
    "adds": {"destructiveHint": False},
    "changes": {"destructiveHint": True},
}


class Tool(NamedTuple):
    name: str
    description: str
    effect: Effect
    run: Callable[..., str]
    """It takes the repository, and then the tool's arguments."""
    uses_network: bool = False
    """It may use the network, which is what a client assumes unless told otherwise."""
    as_command: Callable[..., Sequence[str]] | None = None
    """It takes the arguments, and returns any command that the gate must judge in the call's place."""

    def listing(self) -> Json:
        """Return the entry in the tool list. Every request to the model pays for it, so it is minimal."""
        schema = signatures.model_of(self.run).model_json_schema(schema_generator=_MinimalSchema)
        del schema["title"], schema["additionalProperties"]
        hints = _HINTS[self.effect] if self.uses_network else _HINTS[self.effect] | {"openWorldHint": False}
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": schema,
            "annotations": hints,
        }

    def validate(self, arguments: Json) -> dict[str, Any]:
        """Return the checked arguments. An empty one is absent, since some models fill in every field."""
        model = signatures.model_of(self.run)
        fields = model.model_fields
        present = {
            name: value
            for name, value in arguments.items()
            if name not in fields or value not in (None, "", [])
        }
        for name, field in fields.items():
            # A list that is required may still be empty.
            if field.is_required() and field.annotation == tuple[str, ...]:
                present.setdefault(name, [])
        try:
            return signatures.given(model.model_validate(present))
        except ValidationError as error:
            names = (f"{name} (required)" if field.is_required() else name for name, field in fields.items())
            raise InputError(f"{signatures.problem(error)}; {self.name} takes {', '.join(names)}") from None


def tool(
    effect: Effect,
    description: str,
    *,
    uses_network: bool = False,
    as_command: Callable[..., Sequence[str]] | None = None,
) -> Callable[[Callable[..., str]], Tool]:
    """Return a decorator that makes a function into the tool of the same name."""
    return lambda run: Tool(
        run.__name__, description, effect, run, uses_network=uses_network, as_command=as_command
    )


class _MinimalSchema(GenerateJsonSchema):
    """Leaves out the titles, defaults and nulls, which a model does not need."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: core_schema.NullableSchema) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])
