"""All that `init` does: set hosts up, then look at what the repository already knows."""

from collections.abc import Sequence
from typing import NamedTuple

from stilltrue import repository
from stilltrue.git import Checkout
from stilltrue.instructions.lint import Finding
from stilltrue.setup import hosts, importing, install
from stilltrue.setup.edits import Change
from stilltrue.setup.host import Host


class FirstDay(NamedTuple):
    hosts: Sequence[Host]
    changes: Sequence[Change]
    findings: Sequence[Finding]
    offers: Sequence[importing.Offer]


def begin(checkout: Checkout, names: Sequence[str], *, gate: bool, dry_run: bool) -> FirstDay:
    chosen = hosts.named(names) if names else hosts.in_use(checkout.root)
    # Whatever may refuse comes before the first write.
    with repository.open(checkout.root) as opened:
        findings = opened.context.lint()
    offers = importing.offers(checkout)
    return FirstDay(chosen, install.install(checkout, chosen, gate=gate, dry_run=dry_run), findings, offers)
