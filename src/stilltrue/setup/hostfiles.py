"""Adds our hooks and our MCP server to the text of a host's settings files, and takes them out again.

An entry that a person wrote or changed is theirs, and is left alone.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

import tomlkit

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.hosts.host import Host
from stilltrue.setup import commands, jsonc
from stilltrue.setup.commands import SERVER
from stilltrue.setup.edits import Edits
from stilltrue.setup.jsonc import JsonText, Keys


def servers_file(host: type[Host], edits: Edits) -> str:
    return next((path for path in host.servers_files if edits.read(path) is not None), host.servers_files[0])


def added(host: type[Host], path: str, text: str | None) -> str:
    if path.endswith(".toml"):
        return _add_toml_server(text or "", path, host.servers_key)
    file = _json(host, path, text)
    if path == host.hooks_file:
        _add_hooks(file, host)
    if path in host.servers_files:
        _add_server(file, host.servers_key)
    return file.text


def removed(host: type[Host], path: str, text: str, original: str | None = None) -> str | None:
    """Return the text without our entries, or None if nothing is left. `original` is from before `init`."""
    if text == original:
        return text
    rest = _without(host, path, text, original)
    if rest == text:
        return text
    if original is not None:
        unchanged = _without(host, path, added(host, path, original), original)
        return original if rest == unchanged else rest
    return None if rest.strip() in ("", "{}") else rest


def hooked_events(host: type[Host], edits: Edits) -> list[str]:
    return _hooked_events(_json(host, host.hooks_file, edits.read(host.hooks_file)), host)


def has_server(host: type[Host], edits: Edits) -> bool:
    path = servers_file(host, edits)
    if path.endswith(".toml"):
        return _has_our_toml_server(edits.read(path) or "", path, host.servers_key)
    return _has_our_server(_json(host, path, edits.read(path)), host.servers_key)


def has_other_servers(host: type[Host], path: str, edits: Edits) -> bool:
    return _has_other_servers(_json(host, path, edits.read(path)), host.servers_key)


def _without(host: type[Host], path: str, text: str, original: str | None) -> str:
    if path.endswith(".toml"):
        return _remove_toml_server(text, path, host.servers_key)
    file, earlier = _json(host, path, text), _json(host, path, original)
    if path in host.servers_files:
        _remove_server(file, host.servers_key, earlier)
    if path == host.hooks_file:
        _remove_hooks(file, host, earlier)
    return file.text if text.strip() else text


def _json(host: type[Host], path: str, text: str | None) -> JsonText:
    return JsonText(text or "", path, comments=host.allows_json_comments)


_COMMAND_FIELDS = ("command", "commandWindows", "bash", "powershell")


def _add_hooks(file: JsonText, host: type[Host]) -> None:
    """Add what is missing and renew old commands. A changed timeout, or a person's own command, stays."""
    file.require(("hooks",), dict)
    if host.hooks_file_version and file.get(("version",)) is None:
        file.put(("version",), host.hooks_file_version)
    for name, event in host.hook_events.items():
        file.require(("hooks", name), list)
        handler = host.hook_entry(event, commands.for_each_shell(host.name, event))
        present = list(_calling(file, host, name))
        if not present:
            file.append(("hooks", name), {"hooks": [handler]} if host.groups_hooks else handler)
        for keys in (keys for keys in present if _is_generated(file.get(keys))):
            for field in _COMMAND_FIELDS:
                if field in handler and file.get((*keys, field)) != handler[field]:
                    file.put((*keys, field), handler[field])


def _remove_hooks(file: JsonText, host: type[Host], original: JsonText) -> None:
    """Take out our entries, and the lists and objects that this empties unless `original` had them."""
    events = file.get(("hooks",))
    if not isinstance(events, dict):
        return
    ours = [keys for name in events for keys in _calling(file, host, name) if _is_generated(file.get(keys))]
    for keys in reversed(ours):
        alone_in_group = host.groups_hooks and len(file.get(keys[:-1])) == 1
        file.remove(keys[:3] if alone_in_group else keys)
        for emptied in (keys[:2], keys[:1]):
            if file.is_empty(emptied) and original.get(emptied) is None:
                file.remove(emptied)
    if (
        ours
        and file.get(()) == {"version": host.hooks_file_version or 1}
        and original.get(("version",)) is None
    ):
        file.remove(("version",))


def _hooked_events(file: JsonText, host: type[Host]) -> list[str]:
    """Return the host's names of the events that call stilltrue."""
    return [name for name in host.hook_events if any(_calling(file, host, name))]


def _calling(file: JsonText, host: type[Host], name: str) -> Iterator[Keys]:
    entries = _entries(file, ("hooks", name))
    if host.groups_hooks:
        entries = [keys for group in entries for keys in _entries(file, (*group, "hooks"))]
    return (keys for keys in entries if commands.call(host.name, "") in _command_lines(file.get(keys)))


def _entries(file: JsonText, keys: Keys) -> list[Keys]:
    found = file.get(keys)
    listed = found if isinstance(found, list) else []
    return [(*keys, at) for at, entry in enumerate(listed) if isinstance(entry, dict)]


def _command_lines(handler: Json) -> str:
    return "\n".join(str(handler.get(field, "")) for field in _COMMAND_FIELDS)


def _is_generated(handler: Json) -> bool:
    return commands.is_generated(_command_lines(handler))


def _add_server(file: JsonText, key: str) -> None:
    file.require((key,), dict)
    if file.get((key,)) is None and any(map(_is_server, file.get(()).values())):
        # Copilot reads that form too, and would stop seeing them.
        raise InputError(f"{file.name} has its servers at the top level; move them under '{key}'")
    if not _has_our_server(file, key):
        file.put((key, "stilltrue"), SERVER)


def _remove_server(file: JsonText, key: str, original: JsonText) -> None:
    if file.get((key, "stilltrue")) == SERVER and not _has_our_server(original, key):
        file.remove((key, "stilltrue"))
        if file.is_empty((key,)) and original.get((key,)) is None:
            file.remove((key,))


def _has_our_server(file: JsonText, key: str) -> bool:
    return file.get((key, "stilltrue")) is not None


def _has_other_servers(file: JsonText, key: str) -> bool:
    listed = file.get((key,)) or file.get(())
    return isinstance(listed, dict) and any(_is_server(each) and each != SERVER for each in listed.values())


def _is_server(value: object) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)


_NAME = "stilltrue"


def _add_toml_server(text: str, name: str, key: str) -> str:
    if _has_our_toml_server(text, name, key):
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


def _remove_toml_server(text: str, name: str, key: str) -> str:
    if _toml_servers(text, name, key).get(_NAME) != SERVER:
        return text
    # Cut as text where it stands as it was written: tomlkit would take the comments that follow it too.
    table = r"\r?\n".join(map(re.escape, _table(key).splitlines()))
    cut = re.sub(rf"(\A|\r?\n){table}(\r?\n)?\Z|(?m:^)(\r?\n)?{table}\r?\n", "", text, count=1)
    if not _has_our_toml_server(cut, name, key):
        return cut
    document = tomlkit.parse(text)
    del document[key][_NAME]
    return document.as_string()


def _has_our_toml_server(text: str, name: str, key: str) -> bool:
    return _NAME in _toml_servers(text, name, key)


def _table(key: str) -> str:
    return tomlkit.dumps({key: {_NAME: SERVER}})


def _toml_servers(text: str, name: str, key: str) -> Json:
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
