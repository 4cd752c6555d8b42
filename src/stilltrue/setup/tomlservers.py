"""Adds and removes our MCP server in a TOML file."""

import re
import tomllib
from contextlib import suppress

import tomlkit

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.setup import jsonc
from stilltrue.setup.commands import SERVER

_NAME = "stilltrue"


def add(text: str, name: str, key: str) -> str:
    if installed(text, name, key):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    table = _table(key)
    appended = text + (f"\n{table}" if text else table).replace("\n", newline)
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(appended)
        return appended
    # The servers are an inline table, which no later header may extend.
    document, entry = tomlkit.parse(text), tomlkit.inline_table()
    entry.update(SERVER)
    document[key][_NAME] = entry
    return document.as_string()


def remove(text: str, name: str, key: str) -> str:
    if _servers(text, name, key).get(_NAME) != SERVER:
        return text
    # Cut as text where it stands as it was written: tomlkit would take the comments that follow it too.
    table = r"\r?\n".join(map(re.escape, _table(key).splitlines()))
    cut = re.sub(rf"(\A|\r?\n){table}(\r?\n)?\Z|(?m:^)(\r?\n)?{table}\r?\n", "", text, count=1)
    if not installed(cut, name, key):
        return cut
    document = tomlkit.parse(text)
    del document[key][_NAME]
    return document.as_string()


def installed(text: str, name: str, key: str) -> bool:
    return _NAME in _servers(text, name, key)


def _table(key: str) -> str:
    return tomlkit.dumps({key: {_NAME: SERVER}})


def _servers(text: str, name: str, key: str) -> Json:
    try:
        servers = tomllib.loads(text).get(key, {})
    except ValueError as error:
        raise InputError(f"{name}: not TOML ({_explained(text, str(error))}); correct it") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply; correct it") from None
    if not isinstance(servers, dict):
        raise InputError(f"{name}: '{key}' must be a table; correct it")
    return servers


def _explained(text: str, message: str) -> str:
    if not (place := re.search(r"\(at line (\d+), column (\d+)\)", message)):
        return message
    line = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1]
    cause = jsonc.name_bad_character(line, int(place[2]) - 1)
    return f"{cause} {place[0]}" if cause else message
