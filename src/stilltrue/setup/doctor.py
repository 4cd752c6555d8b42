"""Checks of all that memory and the gate depend on. Each reports what is broken, and none dies of it."""

import os
import shutil
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Literal, NamedTuple

from stilltrue import config, screen
from stilltrue.errors import OutsideError, StilltrueError, StilltrueWarning
from stilltrue.gate import enabled, folder_trust
from stilltrue.gate.enforce import sandbox
from stilltrue.git import Checkout, network
from stilltrue.hooks import unknown as unknown_payloads
from stilltrue.hosts import HOSTS, owner_of_hooks
from stilltrue.hosts.host import Host
from stilltrue.journal import Journal
from stilltrue.memory.tables import MemoryTables
from stilltrue.notes import offers
from stilltrue.repository import Repository, workspace_of
from stilltrue.setup import cloud, connections, contracts, init
from stilltrue.sharing import branch, remotes, unread
from stilltrue.sharing.mirror import Mirror
from stilltrue.status import unread_memory

_MAX_SECONDS = 15
_ABSENT = "not installed"

Status = Literal["ok", "problem", "skipped", "notice"]
_Result = tuple[Status, str]


class Check(NamedTuple):
    name: str
    status: Status
    message: str
    """For a problem or a notice, this ends with what to do."""


def examine(checkout: Checkout) -> list[Check]:
    try:
        checkout.require_trusted()
    except OutsideError as error:
        return [_check("command", _command), Check("git", "problem", str(error))]
    checks = [_check("command", _command), _check("settings", lambda: _settings(checkout))]
    if enabled.has_gate(checkout):
        checks.append(_check("gate", lambda: _gate(checkout)))
        checks.append(_check("sandbox", lambda: _sandbox(checkout)))
    if notice := unknown_payloads.notice(checkout):
        checks.append(Check("payloads", "notice", notice))
    try:
        with warnings.catch_warnings(action="ignore", category=StilltrueWarning):
            settings = config.load(checkout.root)
    except StilltrueError:
        unknown = [Check(name, "skipped", "needs working settings") for name in ("store", "remote", "notes")]
        return [*checks, *unknown, *_hosts(checkout, None)]
    with Repository(checkout.root, "", settings) as opened:
        return [
            *checks,
            _check("store", lambda: _store(checkout, opened)),
            _check("remote", lambda: _with_unread(_remote(checkout, settings.share, opened), opened)),
            _check("notes", lambda: _notes(opened)),
            *_hosts(checkout, opened),
        ]


def _check(name: str, run: Callable[[], _Result]) -> Check:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", StilltrueWarning)
        try:
            status, message = run()
        except (StilltrueError, OSError) as error:
            status, message = "problem", str(error)
    if told := dict.fromkeys(str(each.message) for each in raised if each.category is StilltrueWarning):
        problems = [message, *told] if status == "problem" else list(told)
        status, message = "problem", "; ".join(problems)
    return Check(name, status, screen.mask(message))


def _command() -> _Result:
    if found := shutil.which("stilltrue"):
        return "ok", found
    return "problem", "stilltrue is not on PATH, so hooks do nothing; add its folder to PATH"


def _settings(checkout: Checkout) -> _Result:
    decided_by = config.load(checkout.root).memory.enabled.decided_by
    if "cannot be used" in decided_by:
        return "problem", f"memory is off, because of {decided_by}; correct it"
    return "ok", "valid"


def _gate(checkout: Checkout) -> _Result:
    if not contracts.is_in_use(checkout):
        return "skipped", "no contract is in force"
    problems, gated = list(contracts.problems(checkout)), []
    for host in HOSTS.values():
        found = [each for each in connections.of(host, checkout) if not each.is_for_another]
        # A host may have a second hook of this kind, which sees only the commands of skills.
        if any(owner_of_hooks(host)("pre-tool", {}).event_name() in each.events for each in found):
            gated.append(host.name)
        elif found:
            problems.append(f"{host.name} has no pre-tool hook; run '{found[0].command}'")
    if not gated:
        problems.append("no host puts its tool calls to the gate; run 'stilltrue init'")
    notices = list(contracts.notices(checkout))
    if problems:
        return "problem", "; ".join((*problems, *notices))
    return "notice" if notices else "ok", "; ".join(
        (f"the contract loads; hooked in {', '.join(gated)}", *notices)
    )


def _sandbox(checkout: Checkout) -> _Result:
    """Only `gate exec` needs one, so a lack is no problem."""
    is_whole, message = sandbox.describe(checkout)
    return "ok" if is_whole else "skipped", message


def _store(checkout: Checkout, opened: Repository) -> _Result:
    status = opened.memory.status()
    if not status.enabled:
        return "skipped", f"memory is off, because of {status.decided_by}"
    with _journal(checkout) as journal:
        if any(row[0] != "ok" for row in journal.rows("PRAGMA quick_check(1)")):
            return "problem", f"{journal.path} is damaged; 'stilltrue export' saves what can be read"
    written_to = next(filter(os.path.exists, (journal.path, checkout.state_folder, checkout.common_dir)))
    if not os.access(written_to, os.W_OK):
        return "problem", f"{written_to} is read-only here, so nothing can be remembered; make it writable"
    return "ok", ", ".join(f"{n} {name}" for name, n in status.counts.items()) or "no memories yet"


def _remote(checkout: Checkout, share: config.ShareSettings, opened: Repository) -> _Result:
    """A remote has to answer only once the user has chosen to share."""
    if remotes.postgres_url():
        store, pending = remotes.reach_postgres(checkout, share, _MAX_SECONDS), opened.sharing.pending()
        if pending.set_aside:
            return "problem", "some rows in PostgreSQL cannot be used; 'stilltrue status' lists them"
        return "ok", f"PostgreSQL answers for the store {store}; unshared events: {pending.waiting}"
    with _journal(checkout) as journal:
        has_synced = Mirror(journal).has_pulled()
    if share == config.ShareSettings() and not has_synced:
        return "skipped", "memory is not shared; 'stilltrue sync' shares it"
    branch.Branch(checkout, share)  # Refuses a remote or a branch that cannot be used.
    if not share.auto and not has_synced:
        return "skipped", f"nothing has been shared through {share.remote} yet; 'stilltrue sync' does that"
    seconds = min(share.timeout_seconds, _MAX_SECONDS)
    if problem := network.run(checkout, ["ls-remote", share.remote, share.ref], {}, seconds).problem:
        return "problem", f"cannot reach {share.remote}: {network.reason(problem)}; check its URL and access"
    pending = opened.sharing.pending()
    if pending.set_aside:
        return "problem", f"some lines on {share.branch} cannot be used; 'stilltrue status' lists them"
    return "ok", f"{share.remote} answers; unshared events: {pending.waiting}"


def _with_unread(result: _Result, opened: Repository) -> _Result:
    """Turn the remote's result into a notice if memory waits there. Leaving it there is no problem."""
    status, text = result
    if status == "problem" or not (message := unread_memory(workspace_of(opened), ask=True)):
        return result
    advice = f"{message}; '{unread.COMMAND}' reads it, and 'stilltrue init --share' turns sharing on"
    return "notice", f"{text}; {advice}" if status == "ok" else advice


def _notes(opened: Repository) -> _Result:
    # A note that cannot be read is its host's affair, and no problem of this set-up.
    with warnings.catch_warnings(action="ignore", category=StilltrueWarning):
        waiting = offers.waiting(workspace_of(opened))
    if not waiting:
        return "ok", "no host has new notes on this project"
    return "notice", f"{offers.summary(waiting)}; 'stilltrue notes' shows and imports them"


def _journal(checkout: Checkout) -> "closing[Journal]":
    return closing(Journal(os.path.join(checkout.state_folder, "journal.db"), [MemoryTables()]))


def _hosts(checkout: Checkout, opened: Repository | None) -> list[Check]:
    checks = [_check(host.name, partial(_host, host, checkout, opened)) for host in HOSTS.values()]
    if all(check.message == _ABSENT for check in checks):
        checks.append(Check("hooks", "problem", "no host is set up; run 'stilltrue init'"))
    return checks


def _host(host: type[Host], checkout: Checkout, opened: Repository | None) -> _Result:
    found = connections.of(host, checkout)
    if not found or (all(each.is_for_another for each in found) and not _has_fired(host, opened)):
        return "skipped", _ABSENT
    for each in found:
        if each.missing:
            return "problem", f"lacks {', '.join(each.missing)}; run '{each.command}'"
    if host.pushing_tool:
        return cloud.examine(checkout)
    status, message = _working(host, found[0].trust, opened)
    if others := [each.source for each in found if each.source]:
        message += f"; set up {'also ' if len(others) < len(found) else ''}by {' and '.join(others)}"
    if status != "problem" and len(others) == len(found) and opened and _waits_to_share(checkout, opened):
        return "notice", f"{message}; they sync here only after you run 'stilltrue init --share'"
    if status != "problem" and (old := next((each for each in found if each.is_outdated), None)):
        return (
            "notice",
            f"{message}; its commands are from an earlier release, and '{old.command}' renews them",
        )
    return status, message


def _waits_to_share(checkout: Checkout, opened: Repository) -> bool:
    settings = workspace_of(opened).settings
    return settings.share.auto and not (settings.user_shares or folder_trust.is_trusted(checkout))


def _has_fired(host: type[Host], opened: Repository | None) -> bool:
    return bool(opened and any(use.host == host.name and use.fired for use in opened.context.stats().hosts))


def _working(host: type[Host], trust: str, opened: Repository | None) -> _Result:
    if not opened:
        return "skipped", "installed; whether its hooks fire cannot be told without working settings"
    if not opened.memory.status().enabled:
        return "skipped", "installed; memory is off, so its hooks serve and record nothing"
    stats = opened.context.stats()
    uses = {use.host: use for use in stats.hosts if use.fired}
    if not (use := uses.get(host.name)):
        # A repository is set up for the whole team's hosts, and most people run one.
        if uses and not init.is_on_this_machine(host):
            return "skipped", "installed, but the host is not on this machine and no hook has fired"
        return "problem", f"installed, but no hook has fired in the last {stats.days} days; {trust}"
    message = f"hooks last fired at {max(use.fired.values())}"
    if silent := [event for event in dict.fromkeys(host.hook_events.values()) if event not in use.fired]:
        message += f"; not yet {', '.join(silent)}"
    if not use.errors:
        return "ok", message
    status: Status = "problem" if use.errors >= use.calls else "ok"
    return status, f"{message}; {use.errors} of {use.calls} calls failed, the last with: {use.last_error}"
