"""Adds and removes our entries in a host's file of hooks."""

from collections.abc import Iterator

from stilltrue.base.fields import Json
from stilltrue.hosts.host import Host
from stilltrue.setup import commands
from stilltrue.setup.jsonc import JsonText, Keys

_COMMAND_FIELDS = ("command", "commandWindows", "bash", "powershell")


def add(file: JsonText, host: type[Host]) -> None:
    """Add what is missing and renew old commands. A changed timeout, or a person's own command, stays."""
    file.require(("hooks",), dict)
    if not host.groups_hooks and file.get(("version",)) is None:
        file.put(("version",), 1)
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


def remove(file: JsonText, host: type[Host], original: JsonText) -> None:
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
    if ours and file.get(()) == {"version": 1} and original.get(("version",)) is None:
        file.remove(("version",))


def installed(file: JsonText, host: type[Host]) -> list[str]:
    """Return the host's names of the events that call stilltrue."""
    return [name for name in host.hook_events if any(_calling(file, host, name))]


def _calling(file: JsonText, host: type[Host], name: str) -> Iterator[Keys]:
    entries = _entries(file, ("hooks", name))
    if host.groups_hooks:
        entries = [keys for group in entries for keys in _entries(file, (*group, "hooks"))]
    return (keys for keys in entries if commands.call(host.name, "") in _commands(file.get(keys)))


def _entries(file: JsonText, keys: Keys) -> list[Keys]:
    found = file.get(keys)
    listed = found if isinstance(found, list) else []
    return [(*keys, at) for at, entry in enumerate(listed) if isinstance(entry, dict)]


def _commands(handler: Json) -> str:
    return "\n".join(str(handler.get(field, "")) for field in _COMMAND_FIELDS)


def _is_generated(handler: Json) -> bool:
    return commands.is_generated(_commands(handler))
