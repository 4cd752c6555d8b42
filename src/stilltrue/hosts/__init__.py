"""Each agent host's hook contract: what its payloads mean, and the form in which it takes an answer."""

from importlib import import_module

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.hosts.host import Host

NAMES = ("claude", "copilot", "codex", "gemini", "cursor")


def adapter(name: str, event: str, payload: Json) -> Host:
    if name not in NAMES:
        raise InputError(f"the host must be one of {', '.join(NAMES)}")
    kind: type[Host] = getattr(import_module(f"stilltrue.hosts.{name}"), name.title())
    return kind(event, payload)
