"""Says which programs need no rule of their own, under the kinds that a contract lists in `trust`.

Trust only takes the place of an `allow` rule. The contract's other rules and its guards still apply.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from stilltrue.gate.model import Facts
from stilltrue.gate.trust import common_tools
from stilltrue.shell import interpreters

if TYPE_CHECKING:
    from stilltrue.shell import Run


def kind_of(run: "Run", trusted: Collection[str], facts: Facts) -> str:
    """Return the trusted kind that covers a run, or an empty string."""
    if "common-tools" in trusted and common_tools.covers(run, facts.checkout.root):
        return "common-tools"
    if "project-scripts" in trusted:
        from stilltrue.gate.trust import project_scripts

        if project_scripts.covers(run, facts.checkout.root):
            return "project-scripts"
    if "inline-code" in trusted and interpreters.may_have_inline_code(run):
        from stilltrue.gate import inline

        if inline.is_harmless(run):
            return "inline-code"
    return ""
