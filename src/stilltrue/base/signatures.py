"""Checks arguments that arrive as JSON against a function's signature, with pydantic.

pydantic is slow to import, so only the MCP server and the review page use this.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError, create_model
from pydantic_core import core_schema

from stilltrue.base.fields import NAMES

_PROBLEMS = {
    "extra_forbidden": "is not an argument",
    "missing": "is missing",
    "string_type": f"must be {NAMES[str]}",
    "int_type": f"must be {NAMES[int]}",
    "bool_type": f"must be {NAMES[bool]}",
    "list_type": f"must be {NAMES[list]}",
}


@cache
def model_of(function: Callable[..., object]) -> type[BaseModel]:
    """Return a model of the function's parameters after the first. It converts no value to another type."""
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model("Arguments", __config__=ConfigDict(strict=True, extra="forbid"), **fields)


def one_of(choices: Iterable[str]) -> GetPydanticSchema:
    """Return what `Literal` means, as an annotation for choices that are known only at run time."""
    return GetPydanticSchema(lambda _type, _handler: core_schema.literal_schema(list(choices)))


def given(arguments: BaseModel) -> dict[str, Any]:
    """Return the arguments that the caller gave, in the signature's order."""
    return {name: value for name, value in arguments if name in arguments.model_fields_set}


def problem(error: ValidationError) -> str:
    """Return one line on the first fault. It names the argument, and does not quote its value."""
    faults = error.errors()
    # A misspelled name explains a missing one, so it comes first.
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    if not fault["loc"]:
        return "the arguments must be a JSON object of valid text"
    name, *index = fault["loc"]
    subject = f"each entry of '{name}'" if index else f"'{name}'"
    if fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace("'", "").replace(" or ", ", ")
        return f"{subject} must be one of {choices}"
    return f"{subject} {_PROBLEMS.get(fault['type'], 'has a value that is not allowed')}"
