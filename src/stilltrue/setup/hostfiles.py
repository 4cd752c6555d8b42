"""Gives the text of a host's settings files with our entries, and without them."""

from stilltrue.hosts.host import Host
from stilltrue.setup import hooks, servers, tomlservers
from stilltrue.setup.edits import Edits
from stilltrue.setup.jsonc import JsonText


def servers_file(host: type[Host], edits: Edits) -> str:
    return next((path for path in host.servers_files if edits.read(path) is not None), host.servers_files[0])


def added(host: type[Host], path: str, text: str | None) -> str:
    if path.endswith(".toml"):
        return tomlservers.add(text or "", path, host.servers_key)
    file = _json(host, path, text)
    if path == host.hooks_file:
        hooks.add(file, host)
    if path in host.servers_files:
        servers.add(file, host.servers_key)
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
    return hooks.installed(_json(host, host.hooks_file, edits.read(host.hooks_file)), host)


def has_server(host: type[Host], edits: Edits) -> bool:
    path = servers_file(host, edits)
    if path.endswith(".toml"):
        return tomlservers.installed(edits.read(path) or "", path, host.servers_key)
    return servers.installed(_json(host, path, edits.read(path)), host.servers_key)


def has_other_servers(host: type[Host], path: str, edits: Edits) -> bool:
    return servers.has_others(_json(host, path, edits.read(path)), host.servers_key)


def _without(host: type[Host], path: str, text: str, original: str | None) -> str:
    if path.endswith(".toml"):
        return tomlservers.remove(text, path, host.servers_key)
    file, earlier = _json(host, path, text), _json(host, path, original)
    if path in host.servers_files:
        servers.remove(file, host.servers_key, earlier)
    if path == host.hooks_file:
        hooks.remove(file, host, earlier)
    return file.text if text.strip() else text


def _json(host: type[Host], path: str, text: str | None) -> JsonText:
    return JsonText(text or "", path, comments=host.allows_json_comments)
