"""Takes values out of other programs' documents, which may have any shape."""

from typing import Any


def table_in(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def strings_in(value: object) -> list[str]:
    """Return a string, or all the strings in nested lists."""
    if isinstance(value, list):
        return [text for each in value for text in strings_in(each)]
    return [value] if isinstance(value, str) else []
