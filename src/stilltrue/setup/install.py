"""Adds the hooks, MCP settings and skill of some hosts, and takes them out again."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import files
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.hosts import owner_of_hooks
from stilltrue.hosts.host import Host
from stilltrue.setup import borrowed_hooks, cloud, commands, hostfiles, skill
from stilltrue.setup.edits import Change, Edits
from stilltrue.setup.scopes import Scope, Target


class Originals(NamedTuple):
    texts: dict[str, str]
    """Files as they were, but only those that taking our entries out would not give back."""
    folders: set[str]
    """The folders that were there, and empty."""


def _load_originals(scope: Scope) -> Originals:
    """Another clone has no record, so a damaged one is no reason to stop either."""
    with suppress(OSError, ValueError, TypeError), open(scope.record, "rb") as file:
        match json.load(file):
            case {"texts": dict(texts), "folders": list(folders)}:
                return Originals({k: v for k, v in texts.items() if isinstance(v, str)}, set(folders))
    return Originals({}, set())


def _save_originals(scope: Scope, originals: Originals) -> None:
    if originals == _load_originals(scope):
        return
    path = scope.record
    try:
        if not any(originals):
            os.remove(path)
            return
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        record = {"texts": originals.texts, "folders": sorted(originals.folders)}
        # A host's settings may hold a token.
        files.write(path, json.dumps(record).encode(), private=True)
    except OSError as error:
        raise OutsideError(f"cannot write {path}: {error.strerror}") from None


def install(edits: Edits, hosts: Sequence[type[Host]], *, dry_run: bool) -> tuple[Change, ...]:
    """Whatever `edits` holds already is written with the rest."""
    record = _load_originals(edits.scope)
    shared = {path for target in _set_up(edits) for path in target.servers_files}
    for target in _targets(edits, hosts):
        _put_in(edits, record, target, target.hooks_file)
        _add_server(edits, record, target, shared)
        borrowed_hooks.add(target, edits, hosts)
        for host in hosts:
            if host.runs_hooks_of == target.host.name and not target.source:
                _add_server(
                    edits, record, target._replace(host=host, servers_files=host.servers_files), shared
                )
    cloud.add(edits, hosts)
    _write_skill(edits, _set_up(edits))
    _clear_skill(edits, _set_up(edits))
    record.folders.update(edits.empty_folders())
    if not dry_run:
        _save_originals(edits.scope, record)
        edits.apply(record.folders)
    return edits.changes()


def uninstall(scope: Scope, hosts: Sequence[type[Host]], *, dry_run: bool) -> tuple[Change, ...]:
    edits, record = Edits(scope), _load_originals(scope)
    going = [target for target in _targets(edits, hosts) if borrowed_hooks.remove(target, edits, hosts)]
    cloud.remove(edits, hosts)
    staying = [target for target in _set_up(edits) if target not in going]
    served = [target for target in staying if _has_server(target, edits)]
    for target in going:
        for path in dict.fromkeys((target.hooks_file, *target.servers_files)):
            if edits.mentions(path, "stilltrue"):
                _take_out(edits, record, target, path)
    # Two hosts may have been sharing one entry.
    for target in served:
        if not _has_server(target, edits):
            _put_in(edits, record, target, hostfiles.servers_file(target, edits))
    if _clear_skill(edits, staying):
        _write_skill(edits, staying)
    if not dry_run:
        edits.apply(record.folders)
        _save_originals(scope, record if staying else Originals({}, set()))
    needed = {hostfiles.servers_file(target, edits) for target in served}
    hooked = _set_up(edits)
    for target in going:
        is_served = _has_server(target, edits) and hostfiles.servers_file(target, edits) not in needed
        if target in hooked or is_served:
            warn(f"{target.host.name} still runs stilltrue, through an entry that init did not write")
    return edits.changes()


def _targets(edits: Edits, hosts: Sequence[type[Host]]) -> list[Target]:
    return [target for target in edits.scope.targets() if target.host in map(owner_of_hooks, hosts)]


def _put_in(edits: Edits, record: Originals, target: Target, path: str) -> None:
    before = edits.read(path)
    after = hostfiles.added(target, path, before)
    edits.write(path, after)
    if after != before and not commands.is_generated(before or ""):
        record.texts.pop(edits.real(path), None)
        if before is not None and hostfiles.removed(target, path, after) != before:
            record.texts[edits.real(path)] = before


def _take_out(edits: Edits, record: Originals, target: Target, path: str) -> None:
    if (text := edits.read(path)) is None:
        return
    rest = hostfiles.removed(target, path, text, record.texts.get(edits.real(path)))
    if rest != text:
        edits.write(path, rest)
        record.texts.pop(edits.real(path), None)


def _has_server(target: Target, edits: Edits) -> bool:
    with suppress(InputError):
        return hostfiles.has_server(target, edits)
    return False


def _add_server(edits: Edits, record: Originals, target: Target, shared: Collection[str]) -> None:
    """`shared` has the servers' files of the hosts that were set up already."""
    path = hostfiles.servers_file(target, edits)
    text = edits.read(path)
    if text is None and (hidden := _hidden_by(edits, path)):
        reader, other = hidden
        warn(
            f"{target.host.name} gets no MCP server, as {reader.name} ignores {other} once there is a "
            f"{path}; move its servers to {path}, and run init again"
        )
        return
    is_untouched = all(change.path != edits.real(path) for change in edits.changes())
    if text and is_untouched and path not in shared and _has_server(target, edits):
        # With no hooks beside it, the entry is the user's own, and must outlast an uninstall.
        record.texts[edits.real(path)] = text
    _put_in(edits, record, target, path)


def _hidden_by(edits: Edits, path: str) -> tuple[type[Host], str] | None:
    """Return the host that would stop reading another file of servers if this were made, and that file."""
    for target in edits.scope.targets():
        first, *others = target.servers_files
        for other in others:
            if first == path and hostfiles.has_other_servers(target, other, edits):
                return target.host, other
    return None


def _set_up(edits: Edits) -> list[Target]:
    """Return the hosts that have hooks. A fault in one host's file must not stop the work on another."""
    found = []
    for target in edits.scope.targets():
        with suppress(InputError):
            if commands.call(target.host.name, "") in (edits.read(target.hooks_file) or ""):
                found.append(target)
    return found


def _write_skill(edits: Edits, targets: Sequence[Target]) -> None:
    for path in skill.paths_for(edits.scope, [target.host for target in targets]):
        found = edits.read(path)
        if found is None or (skill.is_unedited(found) and found.replace("\r\n", "\n") != skill.text()):
            edits.write(path, skill.text())


def _clear_skill(edits: Edits, targets: Sequence[Target]) -> bool:
    """Remove the copies that these hosts can do without, and say whether there were any."""
    wanted = {edits.real(path) for path in skill.paths_for(edits.scope, [target.host for target in targets])}
    cleared = False
    for path in skill.every_path(edits.scope):
        with suppress(InputError):
            if edits.real(path) in wanted or (found := edits.read(path)) is None:
                continue
            if skill.is_unedited(found):
                edits.write(path, None)
                cleared = True
            else:
                warn(f"{path} stays, because it is not as init wrote it")
    return cleared
