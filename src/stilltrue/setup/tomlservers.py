"""Our entry among the MCP servers of a TOML file."""

import re
import tomllib
from contextlib import suppress

import tomlkit

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.setup import culprits
from stilltrue.setup.host import SERVER

_SERVERS, _NAME = "mcp_servers", "stilltrue"
_TABLE = tomlkit.dumps({_SERVERS: {_NAME: SERVER}})


def add(text: str, name: str) -> str:
    if installed(text, name):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    appended = text + (f"\n{_TABLE}" if text else _TABLE).replace("\n", newline)
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(appended)
        return appended
    # The servers are an inline table, which no later header may extend.
    document, entry = tomlkit.parse(text), tomlkit.inline_table()
    entry.update(SERVER)
    document[_SERVERS][_NAME] = entry
    return document.as_string()


def remove(text: str, name: str) -> str:
    if _servers(text, name).get(_NAME) != SERVER:
        return text
    # Cut as text where it stands as it was written: tomlkit would take the comments that follow it too.
    table = r"\r?\n".join(map(re.escape, _TABLE.splitlines()))
    cut = re.sub(rf"(\A|\r?\n){table}(\r?\n)?\Z|(?m:^)(\r?\n)?{table}\r?\n", "", text, count=1)
    if not installed(cut, name):
        return cut
    document = tomlkit.parse(text)
    del document[_SERVERS][_NAME]
    return document.as_string()


def installed(text: str, name: str) -> bool:
    return _NAME in _servers(text, name)


def _servers(text: str, name: str) -> Json:
    try:
        servers = tomllib.loads(text).get(_SERVERS, {})
    except ValueError as error:
        raise InputError(f"{name}: not TOML ({_explained(text, str(error))}); correct it") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply; correct it") from None
    if not isinstance(servers, dict):
        raise InputError(f"{name}: '{_SERVERS}' must be a table; correct it")
    return servers


def _explained(text: str, message: str) -> str:
    if not (place := re.search(r"\(at line (\d+), column (\d+)\)", message)):
        return message
    cause = culprits.at(text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1], int(place[2]) - 1)
    return f"{cause} {place[0]}" if cause else message
