"""One host's settings files, as text with our entries and without."""

from stilltrue.setup import hooks, servers, tomlservers
from stilltrue.setup.edits import Edits
from stilltrue.setup.host import Host
from stilltrue.setup.jsonc import JsonText


def servers_file(host: Host, edits: Edits) -> str:
    return next((path for path in host.servers_files if edits.read(path) is not None), host.servers_files[0])


def added(host: Host, path: str, text: str | None) -> str:
    if path.endswith(".toml"):
        return tomlservers.add(text or "", path)
    file = _json(host, path, text)
    if path == host.hooks_file:
        hooks.add(file, host)
    if path in host.servers_files:
        servers.add(file)
    return file.text


def removed(host: Host, path: str, text: str, original: str | None = None) -> str | None:
    """The text without our entries, or None if they were all of it. `original` is the file before `init`."""
    if text == original:
        return text
    rest = _without(host, path, text, original)
    if rest == text:
        return text
    if original is not None:
        unchanged = _without(host, path, added(host, path, original), original)
        return original if rest == unchanged else rest
    return None if rest.strip() in ("", "{}") else rest


def hooked_events(host: Host, edits: Edits) -> list[str]:
    return hooks.installed(_json(host, host.hooks_file, edits.read(host.hooks_file)), host)


def has_server(host: Host, edits: Edits) -> bool:
    path = servers_file(host, edits)
    if path.endswith(".toml"):
        return tomlservers.installed(edits.read(path) or "", path)
    return servers.installed(_json(host, path, edits.read(path)))


def has_other_servers(host: Host, path: str, edits: Edits) -> bool:
    return servers.has_others(_json(host, path, edits.read(path)))


def _without(host: Host, path: str, text: str, original: str | None) -> str:
    if path.endswith(".toml"):
        return tomlservers.remove(text, path)
    file, earlier = _json(host, path, text), _json(host, path, original)
    if path in host.servers_files:
        servers.remove(file, earlier)
    if path == host.hooks_file:
        hooks.remove(file, host, earlier)
    return file.text if text.strip() else text


def _json(host: Host, path: str, text: str | None) -> JsonText:
    return JsonText(text or "", path, comments=host.comments)
