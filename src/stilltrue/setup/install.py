"""Adds the hooks, MCP settings and skill of some hosts, and takes them out again."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue.base import files
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.gate.enabled import CONTRACT
from stilltrue.git import Checkout
from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host
from stilltrue.setup import commands, contracts, hostfiles, skill
from stilltrue.setup.edits import Change, Edits


class Originals(NamedTuple):
    texts: dict[str, str]
    """Files as they were, but only those that taking our entries out would not give back."""
    folders: set[str]
    """The folders that were there, and empty."""


def _load_originals(checkout: Checkout) -> Originals:
    """Another clone has no record, so a damaged one is no reason to stop either."""
    with suppress(OSError, ValueError, TypeError), open(_path(checkout), "rb") as file:
        match json.load(file):
            case {"texts": dict(texts), "folders": list(folders)}:
                return Originals({k: v for k, v in texts.items() if isinstance(v, str)}, set(folders))
    return Originals({}, set())


def _save_originals(checkout: Checkout, originals: Originals) -> None:
    if originals == _load_originals(checkout):
        return
    path = _path(checkout)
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


def _path(checkout: Checkout) -> str:
    return os.path.join(checkout.git_dir, "stilltrue", "setup.json")


def install(
    checkout: Checkout, hosts: Sequence[type[Host]], *, contract: str, dry_run: bool
) -> tuple[Change, ...]:
    """`contract` is the text of one to write, if any."""
    edits, record = Edits(checkout), _load_originals(checkout)
    if contract and not contracts.exists(checkout):
        edits.write(CONTRACT, contract)
    shared = {path for host in _set_up(edits) for path in host.servers_files}
    for host in hosts:
        _put_in(edits, record, host, host.hooks_file)
        _add_server(edits, record, host, shared)
    _write_skill(edits, _set_up(edits))
    _clear_skill(edits, _set_up(edits))
    record.folders.update(edits.empty_folders())
    if not dry_run:
        _save_originals(checkout, record)
        edits.apply(record.folders)
    _warn_of_ignored(checkout, edits.changes())
    return edits.changes()


def uninstall(checkout: Checkout, hosts: Sequence[type[Host]], *, dry_run: bool) -> tuple[Change, ...]:
    edits, record = Edits(checkout), _load_originals(checkout)
    staying = [host for host in _set_up(edits) if host not in hosts]
    served = [host for host in staying if _has_server(host, edits)]
    for host in hosts:
        for path in dict.fromkeys((host.hooks_file, *host.servers_files)):
            if edits.mentions(path, "stilltrue"):
                _take_out(edits, record, host, path)
    # Two hosts may have been sharing one entry.
    for host in served:
        if not _has_server(host, edits):
            _put_in(edits, record, host, hostfiles.servers_file(host, edits))
    if _clear_skill(edits, staying):
        _write_skill(edits, staying)
    if not dry_run:
        edits.apply(record.folders)
        _save_originals(checkout, record if staying else Originals({}, set()))
    needed = {hostfiles.servers_file(host, edits) for host in served}
    hooked = _set_up(edits)
    for host in hosts:
        if host in hooked or (_has_server(host, edits) and hostfiles.servers_file(host, edits) not in needed):
            warn(f"{host.name} still runs stilltrue, through an entry that init did not write")
    return edits.changes()


def _put_in(edits: Edits, record: Originals, host: type[Host], path: str) -> None:
    before = edits.read(path)
    after = hostfiles.added(host, path, before)
    edits.write(path, after)
    if after != before and not commands.is_generated(before or ""):
        record.texts.pop(edits.real(path), None)
        if before is not None and hostfiles.removed(host, path, after) != before:
            record.texts[edits.real(path)] = before


def _take_out(edits: Edits, record: Originals, host: type[Host], path: str) -> None:
    if (text := edits.read(path)) is None:
        return
    rest = hostfiles.removed(host, path, text, record.texts.get(edits.real(path)))
    if rest != text:
        edits.write(path, rest)
        record.texts.pop(edits.real(path), None)


def _has_server(host: type[Host], edits: Edits) -> bool:
    with suppress(InputError):
        return hostfiles.has_server(host, edits)
    return False


def _add_server(edits: Edits, record: Originals, host: type[Host], shared: Collection[str]) -> None:
    """`shared` has the servers' files of the hosts that were set up already."""
    path = hostfiles.servers_file(host, edits)
    text = edits.read(path)
    if text is None and (hidden := _hidden_by(edits, path)):
        reader, other = hidden
        warn(
            f"{host.name} gets no MCP server, as {reader.name} ignores {other} once there is a {path}; "
            f"move its servers to {path}, and run init again"
        )
        return
    is_untouched = all(change.path != edits.real(path) for change in edits.changes())
    if text and is_untouched and path not in shared and _has_server(host, edits):
        # With no hooks beside it, the entry is the user's own, and must outlast an uninstall.
        record.texts[edits.real(path)] = text
    _put_in(edits, record, host, path)


def _hidden_by(edits: Edits, path: str) -> tuple[type[Host], str] | None:
    """Return the host that would stop reading another file of servers if this were made, and that file."""
    for host in HOSTS.values():
        first, *others = host.servers_files
        for other in others:
            if first == path and hostfiles.has_other_servers(host, other, edits):
                return host, other
    return None


def _warn_of_ignored(checkout: Checkout, changes: Sequence[Change]) -> None:
    paths = "".join(f"{change.path}\0" for change in changes).encode()
    ignored = checkout.run("check-ignore", "-z", "--stdin", stdin=paths, ok=(0, 1, 128)) if paths else b""
    if ignored:
        names = ", ".join(os.fsdecode(ignored).split("\0")[:-1])
        warn(f"git ignores {names}, so teammates will not get that unless you add it with 'git add -f'")


def _set_up(edits: Edits) -> list[type[Host]]:
    """Return the hosts that have hooks. A fault in one host's file must not stop the work on another."""
    found = []
    for host in HOSTS.values():
        with suppress(InputError):
            if commands.call(host.name, "") in (edits.read(host.hooks_file) or ""):
                found.append(host)
    return found


def _write_skill(edits: Edits, hosts: Sequence[type[Host]]) -> None:
    for path in skill.paths_for(hosts):
        found = edits.read(path)
        if found is None or (skill.is_unedited(found) and found.replace("\r\n", "\n") != skill.text()):
            edits.write(path, skill.text())


def _clear_skill(edits: Edits, hosts: Sequence[type[Host]]) -> bool:
    """Remove the copies that these hosts can do without, and say whether there were any."""
    wanted, cleared = {edits.real(path) for path in skill.paths_for(hosts)}, False
    for path in skill.every_path():
        with suppress(InputError):
            if edits.real(path) in wanted or (found := edits.read(path)) is None:
                continue
            if skill.is_unedited(found):
                edits.write(path, None)
                cleared = True
            else:
                warn(f"{path} stays, because it is not as init wrote it")
    return cleared
