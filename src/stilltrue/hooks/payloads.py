"""Reads what a host has sent to a hook."""

import json
import os
from contextlib import suppress

from stilltrue import hosts
from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.hooks import unknown
from stilltrue.hosts.events import EVENTS
from stilltrue.hosts.host import Host

MAX_BYTES = 64 * 2**20


def read(name: str, event: str, data: bytes) -> tuple[Host, str, str]:
    """Return the host's adapter, the agent's folder, and what is wrong with the payload, if anything.

    A bad payload raises no error, because the gate must still be able to deny the call. Whatever we do not
    know in a payload is logged here, since the gate may end the hook and memory may be off.
    """
    named = hosts.get(name)
    if event not in EVENTS:
        unknown.log(_working_folder(), name, f"the unknown event {unknown.shown(event)}")
        raise InputError(f"the event must be one of {', '.join(EVENTS)}")
    try:
        payload = _parse(data)
        host = hosts.sender(named, payload)(event, payload)
        folder = host.folder()
        unknown.look_at(host, folder)
        return host, folder, ""
    except InputError as error:
        problem = f"bad payload: {error}"
        unknown.log(_working_folder(), name, f"a {event} payload that cannot be read ({error})")
    except FileNotFoundError:
        problem = "the working folder no longer exists"
    return named(event, {}), _working_folder(), problem


def _parse(data: bytes) -> Json:
    if len(data) > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES // 2**20} MiB")
    try:
        payload = json.loads(data.decode("utf-8", errors="replace").removeprefix("\ufeff"))
    except ValueError:
        raise InputError("it is not JSON") from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    if not isinstance(payload, dict):
        raise InputError("it is not a JSON object")
    return payload


def _working_folder() -> str:
    """Return this process's folder or, if that has been deleted, the nearest one above it that is left."""
    with suppress(FileNotFoundError):
        return os.getcwd()
    folder = os.path.join(os.sep, os.environ.get("PWD", ""))
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder
