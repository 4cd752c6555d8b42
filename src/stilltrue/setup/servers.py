"""Adds and removes our MCP server in a JSON file. An entry that a person wrote or changed is left alone."""

from stilltrue.errors import InputError
from stilltrue.setup.commands import SERVER
from stilltrue.setup.jsonc import JsonText


def add(file: JsonText, key: str) -> None:
    file.require((key,), dict)
    if file.get((key,)) is None and any(map(_is_server, file.get(()).values())):
        # Copilot reads that form too, and would stop seeing them.
        raise InputError(f"{file.name} has its servers at the top level; move them under '{key}'")
    if not installed(file, key):
        file.put((key, "stilltrue"), SERVER)


def remove(file: JsonText, key: str, original: JsonText) -> None:
    if file.get((key, "stilltrue")) == SERVER and not installed(original, key):
        file.remove((key, "stilltrue"))
        if file.is_empty((key,)) and original.get((key,)) is None:
            file.remove((key,))


def installed(file: JsonText, key: str) -> bool:
    return file.get((key, "stilltrue")) is not None


def has_others(file: JsonText, key: str) -> bool:
    listed = file.get((key,)) or file.get(())
    return isinstance(listed, dict) and any(_is_server(each) and each != SERVER for each in listed.values())


def _is_server(value: object) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)
