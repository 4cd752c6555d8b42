"""Our entry among a host's MCP servers. One of the same name that a person wrote or changed is theirs."""

from stilltrue.errors import InputError
from stilltrue.setup.host import SERVER
from stilltrue.setup.jsonc import JsonText

_SERVERS = ("mcpServers",)
_OURS = (*_SERVERS, "stilltrue")


def add(file: JsonText) -> None:
    file.require(_SERVERS, dict)
    if file.get(_SERVERS) is None and any(map(_is_server, file.get(()).values())):
        # Copilot reads that form too, and would stop seeing them.
        raise InputError(f"{file.name} has its servers at the top level; move them under 'mcpServers'")
    if not installed(file):
        file.put(_OURS, SERVER)


def remove(file: JsonText, original: JsonText) -> None:
    if file.get(_OURS) == SERVER and not installed(original):
        file.remove(_OURS)
        if file.is_empty(_SERVERS) and original.get(_SERVERS) is None:
            file.remove(_SERVERS)


def installed(file: JsonText) -> bool:
    return file.get(_OURS) is not None


def has_others(file: JsonText) -> bool:
    listed = file.get(_SERVERS) or file.get(())
    return isinstance(listed, dict) and any(_is_server(each) and each != SERVER for each in listed.values())


def _is_server(value: object) -> bool:
    return isinstance(value, dict) and ("command" in value or "url" in value)
