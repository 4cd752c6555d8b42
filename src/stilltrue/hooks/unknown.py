"""Logs the payloads that are new to us or have changed, so that `doctor` can show them.

Only a payload's shape is kept: the names of its event, its tool and its keys. Each finding is one small file,
so logging takes no lock that could hold up the gate. Nothing here can fail a hook.
"""

import os
from binascii import crc32
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from stilltrue.base import clock
from stilltrue.errors import StilltrueError
from stilltrue.gate import enabled
from stilltrue.git import Checkout, places
from stilltrue.hooks import subjects
from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host

_FOLDER = "unknown-payloads"
_DAYS, _MOST_KEPT, _MOST_SHOWN = 7, 50, 5
_MOST_KEYS, _LONGEST_NAME = 20, 60


def look_at(host: Host, folder: str) -> None:
    """Log whatever in a payload is not as the host's adapter expects."""
    with suppress(Exception):
        for finding in _findings(host, folder):
            log(folder, host.name, finding)


def log(folder: str, host: str, finding: str) -> None:
    line = f"{host} sent {finding}"
    with suppress(StilltrueError, OSError):
        checkout = places.project(folder)
        place = os.path.join(checkout.state_folder, _FOLDER)
        path = os.path.join(place, f"{crc32(line.encode()):08x}")
        if os.path.exists(path):
            os.utime(path)
            return
        if not _is_in_use(checkout):
            return
        from stilltrue import screen
        from stilltrue.base import files

        files.make_folders(os.path.dirname(place), place)
        files.write(path, screen.mask(line).encode())
        for _, oldest in _newest_first(place)[_MOST_KEPT:]:
            os.remove(oldest)


def notice(checkout: Checkout) -> str:
    """Say what was logged in the last days and what to do about it. It is empty if nothing was."""
    lines = []
    with suppress(OSError):
        for time, path in _newest_first(os.path.join(checkout.state_folder, _FOLDER)):
            if time > clock.real() - _DAYS * clock.DAY:
                with open(path, encoding="utf-8", errors="replace") as file:
                    lines.append(file.read())
    if not lines:
        return ""
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN} more"]
    advice = "a host may have changed, so upgrade stilltrue, and report this if it goes on"
    return f"in the last {_DAYS} days, {'; '.join(lines)}; {advice}"


def shown(name: object, punctuation: str = "_-") -> str:
    """Return a name as the log may keep it. Anything that does not look like one may be a value."""
    if not isinstance(name, str) or len(name) > _LONGEST_NAME or not name.isascii():
        return "?"
    return name if all(char.isalnum() or char in punctuation for char in name) else "?"


def _is_in_use(checkout: Checkout) -> bool:
    """With memory off and no contract, hooks write nothing."""
    if os.path.lexists(os.path.join(checkout.root, enabled.CONTRACT)):
        return True
    from stilltrue import config, wiring
    from stilltrue.memory.tiers import Tiers

    settings = config.load(checkout.root, config.parse_cache(checkout.state_folder).load)
    with closing(wiring.open_workspace(checkout, checkout.root, "", settings)) as workspace:
        return Tiers.of(workspace).switch().on


def _findings(host: Host, folder: str) -> Iterator[str]:
    payload, event = host.payload, host.event
    # Hosts run each other's hooks, under those hooks' names for the events.
    name = payload.get("hook_event_name")
    if name and not any(each.hook_events.get(str(name)) == event for each in HOSTS.values()):
        yield f"the unknown event {shown(name)} to the {event} hook"
    if missing := [keys[0] for keys in _needed_keys(host) if payload.keys().isdisjoint(keys)]:
        yield f"a {event} payload without {', '.join(missing)} (it has {_listed(payload)})"
    elif event == "pre-tool" and host.kind == "unknown":
        yield f"the unknown tool {shown(host.tool, '_-.:/')}({_listed(host.arguments)})"
    elif event == "pre-tool" and _has_changed(host, folder):
        yield f"the tool {shown(host.tool)} with unexpected arguments ({_listed(host.arguments)})"


def _needed_keys(host: Host) -> Iterator[tuple[str, ...]]:
    yield from (host.session_keys, host.cwd_keys)
    if host.event == "user-prompt":
        yield ("prompt",)
    if host.event in ("pre-tool", "post-tool"):
        yield from (host.tool_keys, host.arguments_keys)
    if host.event == "post-tool":
        yield tuple(host.result_keys)


def _has_changed(host: Host, folder: str) -> bool:
    """Tell whether a known tool lacks the argument that we go by, or has another one of that sort."""
    kind = host.kind
    if kind in ("named", "listing"):
        return False
    if kind == "shell" and host.command_key not in host.arguments:
        return True
    if kind in ("read", "write") and not host.call().paths:
        return True
    if kind == "fetch" and not any(host.urls()) and "prompt" not in host.arguments:
        return True
    return bool(subjects.unread(host, folder))


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(sorted(set(map(shown, keys)))[:_MOST_KEYS])


def _newest_first(place: str) -> list[tuple[float, str]]:
    with os.scandir(place) as entries:
        return sorted(((entry.stat().st_mtime, entry.path) for entry in entries), reverse=True)
