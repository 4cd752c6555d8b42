"""Runs `init`, which sets hosts up and then offers what the repository and its hosts already know."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stilltrue import config, hosts, repository, status, wiring
from stilltrue.errors import InputError, warn
from stilltrue.gate import folder_trust
from stilltrue.gate.contract import starter
from stilltrue.gate.enabled import CONTRACT
from stilltrue.git import Checkout
from stilltrue.hosts.host import Host
from stilltrue.instructions.lint import Finding
from stilltrue.setup import checks, configfile, contracts, install, project_rules
from stilltrue.setup.edits import Change, Edits
from stilltrue.setup.scopes import Project, User
from stilltrue.sharing import remotes, unread
from stilltrue.sharing.branch import Branch


class InitResult(NamedTuple):
    hosts: Sequence[type[Host]]
    changes: Sequence[Change]
    findings: Sequence[Finding]
    unread: str
    """Where shared memory waits that this clone has never read, if any does."""
    is_sharing: bool
    checks: Sequence[checks.Proposal]
    starter: project_rules.Reading | None
    """The contract that it writes, with what it took from the project."""


def run(checkout: Checkout, names: Sequence[str], *, gate: bool, share: bool, dry_run: bool) -> InitResult:
    """Set the hosts up, and find what to offer. With `share`, first refuse a clone that could not share."""
    chosen = hosts.named(names) if names else _hosts_in_use(checkout.root)
    # Whatever may refuse comes before the first write.
    with repository.open(checkout.root) as opened:
        workspace = repository.workspace_of(opened)
        settings = workspace.settings
        if share:
            _require_shareable(checkout, opened, settings)
        findings = opened.context.lint()
        waiting = status.unread_memory(workspace, ask=True, keep=not dry_run)
        is_wanted = gate and not contracts.exists(checkout)
        reading = project_rules.add(wiring.decider(workspace), starter.text()) if is_wanted else None
    proposed = checks.propose(checkout, settings.checks)
    edits = Edits(Project(checkout, is_gated=gate or contracts.exists(checkout)))
    if reading:
        edits.write(CONTRACT, reading.text)
    changes = install.install(edits, chosen, dry_run=dry_run)
    _warn_of_ignored(checkout, changes)
    return InitResult(chosen, changes, findings, waiting, settings.share.auto, proposed, reading)


def run_for_user(names: Sequence[str], *, dry_run: bool) -> tuple[Sequence[type[Host]], Sequence[Change]]:
    """Set hosts up in the user's own settings, and return them with the changes. No project is touched."""
    edits = Edits(User())
    possible = [host for host in hosts.HOSTS.values() if hosts.owner_of_hooks(host).user_files()]
    possible = [host for host in possible if not host.pushing_tool]
    chosen = hosts.named(names) if names else list(filter(is_on_this_machine, possible))
    if not chosen:
        raise InputError(f"found no agent on this machine; pass --host {'|'.join(h.name for h in possible)}")
    for host in chosen:
        if host not in possible:
            raise InputError(f"{host.name} reads no settings of yours; set it up in a repository, with init")
    return chosen, install.install(edits, chosen, dry_run=dry_run)


@contextmanager
def accepting_starter(checkout: Checkout, result: InitResult, *, dry_run: bool) -> Iterator[None]:
    """Pin a new starter contract when the block ends, so that the pin has the settings that it adds."""
    try:
        yield
    finally:
        if result.starter and not dry_run:
            contracts.accept_starter(checkout, result.starter)


def add_checks(checkout: Checkout, proposed: Sequence[checks.Proposal], *, dry_run: bool) -> Sequence[Change]:
    return _configure(checkout, "checks", {each.name: each.command for each in proposed}, dry_run)


def turn_sharing_on(checkout: Checkout, *, dry_run: bool) -> Sequence[Change]:
    """Have hooks sync from now on. This itself sends nothing."""
    is_on = config.load(checkout.root).share.auto
    changes = () if is_on else _configure(checkout, "share", {"auto": True}, dry_run)
    if not dry_run:
        unread.set_declined(checkout, False)
        folder_trust.note(checkout)
    return changes


def pull(checkout: Checkout) -> int:
    with repository.open(checkout.root) as opened:
        return opened.sharing.pull().pulled


def decline_sharing(checkout: Checkout) -> None:
    unread.set_declined(checkout, True)


def is_on_this_machine(host: type[Host]) -> bool:
    is_here = any(map(shutil.which, host.programs)) or os.path.isdir(host.home())
    return is_here and not host.pushing_tool


def _configure(
    checkout: Checkout, section: str, values: Mapping[str, str | bool], dry_run: bool
) -> Sequence[Change]:
    edits = Edits(Project(checkout))
    configfile.add(edits, section, values)
    if not dry_run:
        edits.apply(())
    return edits.changes()


def _warn_of_ignored(checkout: Checkout, changes: Sequence[Change]) -> None:
    paths = "".join(f"{change.path}\0" for change in changes).encode()
    ignored = checkout.run("check-ignore", "-z", "--stdin", stdin=paths, ok=(0, 1, 128)) if paths else b""
    if ignored:
        names = ", ".join(os.fsdecode(ignored).split("\0")[:-1])
        warn(f"git ignores {names}, so teammates will not get that unless you add it with 'git add -f'")


def _require_shareable(checkout: Checkout, opened: repository.Repository, settings: config.Config) -> None:
    if settings.sharing_refused_by:
        raise InputError(f"'share.auto' is false in {settings.sharing_refused_by}; change it there to share")
    if not (memory := opened.memory.status()).enabled:
        raise InputError(f"memory is off, because of {memory.decided_by}; leave out --share")
    if not remotes.postgres_url():
        Branch(checkout, settings.share)  # This refuses a remote or a branch that cannot be used.


def _hosts_in_use(root: str) -> list[type[Host]]:
    found = [
        host
        for host in hosts.HOSTS.values()
        if is_on_this_machine(host) or any(os.path.exists(os.path.join(root, s)) for s in host.project_signs)
    ]
    if not found:
        names = "|".join(hosts.HOSTS)
        raise InputError(f"found no agent in this project or on this machine; pass --host {names}")
    return found
