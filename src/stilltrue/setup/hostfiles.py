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
from stilltrue.setup import commands, jsonc
from stilltrue.setup.commands import SERVER
from stilltrue.setup.edits import Edits
from stilltrue.setup.jsonc import JsonText, Keys
from stilltrue.setup.scopes import Target


def servers_file(target: Target, edits: Edits) -> str:
    return next(
        (path for path in target.servers_files if edits.read(path) is not None), target.servers_files[0]
    )


def added(target: Target, path: str, text: str | None) -> str:
    if path.endswith(".toml"):
        return _add_toml_server(text or "", path, target.host.servers_key)
    file = _json(target, path, text)
    if path == target.hooks_file:
        _add_hooks(file, target)
    if path in target.servers_files:
        _add_server(file, target.host.servers_key, target.server)
    return file.text


def removed(target: Target, path: str, text: str, original: str | None = None) -> str | None:
    """Return the text without our entries, or None if nothing is left. `original` is from before `init`."""
    if text == original:
        return text
    rest = _without(target, path, text, original)
    if rest == text:
        return text
    if original is not None:
        unchanged = _without(target, path, added(target, path, original), original)
        return original if rest == unchanged else rest
    return None if rest.strip() in ("", "{}") else rest


def hooked_events(target: Target, edits: Edits) -> list[str]:
    return _hooked_events(_json(target, target.hooks_file, edits.read(target.hooks_file)), target)


def is_outdated(target: Target, edits: Edits) -> bool:
    """Return whether `init` would renew a hook that is there."""
    file = _json(target, target.hooks_file, edits.read(target.hooks_file))
    return any(any(_renewals(file, target, name)) for name in target.host.hook_events)


def has_server(target: Target, edits: Edits) -> bool:
    path = servers_file(target, edits)
    if path.endswith(".toml"):
        return _has_our_toml_server(edits.read(path) or "", path, target.host.servers_key)
    return _has_our_server(_json(target, path, edits.read(path)), target.host.servers_key)


def has_other_servers(target: Target, path: str, edits: Edits) -> bool:
    return _has_other_servers(_json(target, path, edits.read(path)), target.host.servers_key)


def _without(target: Target, path: str, text: str, original: str | None) -> str:
    if path.endswith(".toml"):
        return _remove_toml_server(text, path, target.host.servers_key)
    file, earlier = _json(target, path, text), _json(target, path, original)
    if path in target.servers_files:
        _remove_server(file, target.host.servers_key, target.server, earlier)
    if path == target.hooks_file:
        _remove_hooks(file, target, earlier)
    return file.text if text.strip() else text


def _json(target: Target, path: str, text: str | None) -> JsonText:
    return JsonText(text or "", path, comments=target.host.allows_json_comments)


_COMMAND_FIELDS = ("command", "commandWindows", "bash", "powershell")


def entry(target: Target, event: str) -> Json:
    """Return the hook for one of our events, in the host's form."""
    host = target.host
    handler = host.hook_entry(event, commands.for_each_shell(host.name, event, target.source))
    return {**handler, **host.denies_on_failure} if target.is_gated and event == "pre-tool" else handler


def _add_hooks(file: JsonText, target: Target) -> None:
    """Add what is missing and renew old commands. A changed timeout, or a person's own command, stays."""
    file.require(("hooks",), dict)
    if target.host.hooks_file_version and file.get(("version",)) is None:
        file.put(("version",), target.host.hooks_file_version)
    for name, event in target.host.hook_events.items():
        file.require(("hooks", name), list)
        if not any(_calling(file, target, name)):
            handler = entry(target, event)
            file.append(("hooks", name), {"hooks": [handler]} if target.host.groups_hooks else handler)
        for keys, value in list(_renewals(file, target, name)):
            file.put(keys, value)


def _renewals(file: JsonText, target: Target, name: str) -> Iterator[tuple[Keys, object]]:
    """Yield each field of an event's generated hooks that differs from what we write now, with our value."""
    handler = entry(target, target.host.hook_events[name])
    for keys in _calling(file, target, name):
        if _is_generated(file.get(keys)):
            for field in (*_COMMAND_FIELDS, *target.host.denies_on_failure):
                if field in handler and file.get((*keys, field)) != handler[field]:
                    yield (*keys, field), handler[field]


def _remove_hooks(file: JsonText, target: Target, original: JsonText) -> None:
    """Take out our entries, and the lists and objects that this empties unless `original` had them."""
    events = file.get(("hooks",))
    if not isinstance(events, dict):
        return
    ours = [keys for name in events for keys in _calling(file, target, name) if _is_generated(file.get(keys))]
    for keys in reversed(ours):
        alone_in_group = target.host.groups_hooks and len(file.get(keys[:-1])) == 1
        file.remove(keys[:3] if alone_in_group else keys)
        for emptied in (keys[:2], keys[:1]):
            if file.is_empty(emptied) and original.get(emptied) is None:
                file.remove(emptied)
    if (
        ours
        and file.get(()) == {"version": target.host.hooks_file_version or 1}
        and original.get(("version",)) is None
    ):
        file.remove(("version",))


def _hooked_events(file: JsonText, target: Target) -> list[str]:
    """Return the host's names of the events that call stilltrue."""
    return [name for name in target.host.hook_events if any(_calling(file, target, name))]


def _calling(file: JsonText, target: Target, name: str) -> Iterator[Keys]:
    entries = _entries(file, ("hooks", name))
    if target.host.groups_hooks:
        entries = [keys for group in entries for keys in _entries(file, (*group, "hooks"))]
    return (keys for keys in entries if commands.call(target.host.name, "") in _command_lines(file.get(keys)))


def _entries(file: JsonText, keys: Keys) -> list[Keys]:
    found = file.get(keys)
    listed = found if isinstance(found, list) else []
    return [(*keys, at) for at, entry in enumerate(listed) if isinstance(entry, dict)]


def _command_lines(handler: Json) -> str:
    return "\n".join(str(handler.get(field, "")) for field in _COMMAND_FIELDS)


def _is_generated(handler: Json) -> bool:
    return commands.is_generated(_command_lines(handler))


def _add_server(file: JsonText, key: str, server: Json) -> None:
    file.require((key,), dict)
    if file.get((key,)) is None and any(map(_is_server, file.get(()).values())):
        # Copilot reads that form too, and would stop seeing them.
        raise InputError(f"{file.name} has its servers at the top level; move them under '{key}'")
    if not _has_our_server(file, key):
        file.put((key, "stilltrue"), server)


def _remove_server(file: JsonText, key: str, server: Json, original: JsonText) -> None:
    if file.get((key, "stilltrue")) == server and not _has_our_server(original, key):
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
