"""Runs `init`, which sets hosts up and then looks at what the repository already knows."""

import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from stilltrue import hosts, repository
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.hosts.host import Host
from stilltrue.instructions.lint import Finding
from stilltrue.setup import claude_notes, install
from stilltrue.setup.edits import Change


class InitResult(NamedTuple):
    hosts: Sequence[type[Host]]
    changes: Sequence[Change]
    findings: Sequence[Finding]
    offers: Sequence[claude_notes.Offer]


def run(checkout: Checkout, names: Sequence[str], *, gate: bool, dry_run: bool) -> InitResult:
    chosen = hosts.named(names) if names else _hosts_in_use(checkout.root)
    # Whatever may refuse comes before the first write.
    with repository.open(checkout.root) as opened:
        findings = opened.context.lint()
    offers = claude_notes.offers(checkout)
    return InitResult(chosen, install.install(checkout, chosen, gate=gate, dry_run=dry_run), findings, offers)


def is_on_this_machine(host: type[Host]) -> bool:
    return any(map(shutil.which, host.programs)) or os.path.isdir(os.path.expanduser(f"~/.{host.name}"))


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
