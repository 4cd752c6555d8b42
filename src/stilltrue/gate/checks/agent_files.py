"""Lets an agent write the plans and notes that its host keeps outside the project, with no rule for them."""

import os

from stilltrue.base import globs
from stilltrue.gate import reasons
from stilltrue.gate.checks.context import Context, Findings
from stilltrue.gate.model import ALLOW, ASK, Uncovered, Verdict
from stilltrue.git import Checkout
from stilltrue.hosts import HOSTS

_ALLOWED = Verdict(ALLOW, "host", "the host keeps its agent's plans and notes there")


def allowing(path: str, findings: Findings, context: Context) -> Findings:
    """Pass on what the lists say of a write, but allow such a file where only the default would ask."""
    is_allowed = False
    for each in findings:
        if isinstance(each, Verdict) and each.decision == ASK and reasons.is_default(each):
            is_allowed = _is_one(os.path.realpath(path), context.facts.checkout)
            yield _ALLOWED if is_allowed else each
        elif not (is_allowed and isinstance(each, Uncovered)):
            yield each


def _is_one(real: str, checkout: Checkout) -> bool:
    for host in HOSTS.values():
        below = _below(host.home(), real) if host.agent_files else ""
        if below and globs.any_overlap(host.agent_files, [below]):
            return True
    if not real.endswith(".md"):
        return False
    from stilltrue.notes import places

    # The user's settings may name another folder for notes.
    return any(_below(place.folder, real) for place in places.find(checkout))


def _below(folder: str, real: str) -> str:
    """Return a path as it counts from a folder, or an empty string if it is not in there."""
    start = os.path.join(os.path.realpath(folder), "")
    return real[len(start) :].replace(os.sep, "/") if real.startswith(start) else ""
