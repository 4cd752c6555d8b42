"""Defines what every check is given, and what it yields."""

from collections.abc import Callable, Iterator

from stilltrue.base.records import NamedTuple
from stilltrue.gate import protected
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import ASK, DENY, NOT_UNDERSTOOD, Call, Facts, LimitedCall, Uncovered, Verdict
from stilltrue.gate.rules import RuleMatcher

Finding = Verdict | Uncovered | LimitedCall
"""This is a verdict, what the default before it was about, or a limit that applies."""
Findings = Iterator[Finding]


class Context(NamedTuple):
    contract: Contract
    facts: Facts
    rules: RuleMatcher
    protected_paths: protected.Protected
    check: Callable[[Call, "Context"], Findings]
    """Checks another call that this one leads to."""
    followed: dict[tuple[str, str], bool]
    """The commands that the guard `runners` has found in tasks and behind wrappers."""
    started: float
    depth: int = 0
    """How many stilltrue commands have led to this call, as `task check` leads to a check's command."""
    is_one_command: bool = True
    """False once a line has several stilltrue commands, as one of them may change what the next does."""
    loads_env: bool = False
    """True in the body of a task, which may load `.env` as a test may."""
    line: str = ""
    """The shell command that is being checked."""
    script: str = ""
    """The temporary script that holds that command. A script that it runs in its turn is not read."""


def not_understood(why: str, context: Context) -> Verdict:
    """What is not understood is never allowed: it is denied if the shell's default is, and else asked."""
    default = context.rules.default(context.rules.named("shell"), "").decision
    return Verdict(DENY if default == DENY else ASK, NOT_UNDERSTOOD, why)
