"""What the gate is asked, and what it answers."""

from collections.abc import Iterable
from typing import NamedTuple

from stilltrue.base.fields import Json
from stilltrue.errors import StilltrueError

ALLOW, ASK, DENY = DECISIONS = ("allow", "ask", "deny")
SUBJECTS = {"shell": "command", "read": "path", "write": "path", "fetch": "url"}
"""The actions that hosts' tools are mapped to, each with the argument that its lists are about."""
OWN_TOOL = "through an MCP tool of stilltrue"
"""The detail of a call that stands for one of those, and for which no shell is run."""
POWERSHELL = "in PowerShell"
"""The detail of a command that is not for bash."""


class Call(NamedTuple):
    action: str
    arguments: Json
    folder: str
    """What relative paths count from."""
    aliases: tuple[str, ...] = ()
    """Other names that a rule may know it by: for an MCP tool, its name without the server's."""
    more: tuple["Call", ...] = ()
    """What else it does, such as write the other files of a patch. All are decided as one."""
    detail: str = ""
    """Anything else that an approval must be bound to, such as the text that is to be written."""


class Caller(NamedTuple):
    name: str = ""
    proven: bool = False
    """A name that is only claimed can make a verdict stricter, and never looser."""


class Verdict(NamedTuple):
    decision: str
    """`allow`, `ask` or `deny`."""
    rule: str
    reason: str
    request: str = ""
    """The id of the request that a person must approve, or that they did."""
    warning: str = ""
    """About an action that is allowed all the same."""


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    """Of equals, the first."""
    return max(verdicts, key=lambda verdict: DECISIONS.index(verdict.decision))


def why_undecided(error: Exception) -> str:
    """An unexpected error's own text is left out, as it may quote a secret."""
    if isinstance(error, RecursionError):
        return "the call is nested too deeply"
    return str(error) if isinstance(error, StilltrueError) else f"the gate failed with {type(error).__name__}"


def name_words(name: str) -> list[str]:
    """The words of a tool's or an argument's name, in whatever style it is written."""
    pairs = zip(f" {name}", name, strict=False)
    spaced = (
        f" {c}" if before.islower() and c.isupper() else c if c.isalnum() else " " for before, c in pairs
    )
    return "".join(spaced).lower().split()
