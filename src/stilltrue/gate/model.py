"""Defines what the gate is asked, what it may know, and what it answers."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from stilltrue.base.fields import Json
from stilltrue.base.paths import slashed
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, StilltrueError
from stilltrue.gate.contract.model import Limit, Source
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from stilltrue.shell import Run

ALLOW, ASK, DENY = "allow", "ask", "deny"
DECISIONS = (ALLOW, ASK, DENY)
"""The decisions, from the loosest to the strictest."""
SUBJECTS = {"shell": "command", "read": "path", "write": "path", "fetch": "url"}
"""The actions that hosts' tools are mapped to, each with the argument that its lists are about."""
OWN_TOOL = "through an MCP tool of stilltrue"
"""The detail of a shell call that stands for one of our MCP tools, so that no shell is run."""
POWERSHELL = "in PowerShell"
"""The detail of a shell call that is not for bash."""
SEARCH = "searching as rg with "
"""The start of the detail of a read by a host's search tool. The arguments follow as a JSON list."""
READ_BY = "read by the command "
"""The start of the detail of a folder's read by a shell command, which follows."""
FINDS_A_MATCH = "has a pattern that may match in"
"""These words in a reason mark a verdict that tells something about a denied file's content."""
NOT_UNDERSTOOD = "not understood"
"""The rule of a verdict on a part of a command whose effect cannot be known."""


class Call(NamedTuple):
    action: str
    arguments: Json
    folder: str
    """The folder that relative paths count from."""
    aliases: tuple[str, ...] = ()
    """Other names that a rule may know it by: for an MCP tool, its name without the server's."""
    more: tuple["Call", ...] = ()
    """What else it does, such as write the other files of a patch. All are decided as one."""
    detail: str = ""
    """Anything else that an approval must be bound to, such as the text that is to be written."""
    loss: str = ""
    """For a write that is no edit, whether it `deletes` the file or `replaces` all of it."""
    is_inferred: bool = False
    """Whether the tool only may do this. It then needs no rule, but one that restricts it holds."""

    def in_bash(self) -> str:
        """Return a shell call's command as the shell's reader takes it."""
        if self.detail != POWERSHELL:
            return str(self.arguments["command"])
        from stilltrue.shell import powershell

        return powershell.translate(self.arguments["command"]).text

    def argument(self, name: str) -> Any:
        """Return an argument's value, or None. A dotted name reaches into an object. Raises InputError."""
        if "." in name and name in self.arguments:
            if name.partition(".")[0] in self.arguments:
                raise InputError("is given in two ways")
            return self.arguments[name]
        value: Any = self.arguments
        for key in name.split("."):
            if value is None:
                return None
            if not isinstance(value, Mapping):
                raise InputError("is in something that is not an object")
            value = value.get(key)
        return value


class Caller(NamedTuple):
    name: str = ""
    proven: bool = False
    """A name that is only claimed can make a verdict stricter, and never looser."""


class Facts(NamedTuple):
    """Says what an evaluation knows besides the call, the contract and the file system."""

    checkout: Checkout
    pin: Json
    """What was last reviewed. An evaluation reads its `files` and `checks`."""
    today: str
    """The date in UTC, as an entry's `review` gives one."""
    task: str
    scope: tuple[str, ...]
    """The task and the globs that the gate holds writes to. Both are empty if there are none."""
    scope_problems: Callable[[str], Iterable[str]]
    """Gives the reasons why the task does not cover a write to a path."""
    resolve: Callable[[Source, Json], object]
    """Gives a registry or a record for a call's arguments, from its function or command."""
    checks: Callable[[str | None], tuple[Mapping[str, str], list[str] | None]]
    """Gives each check's command, and the checks that a named or the current task needs, if there is one."""
    shares_as_pinned: Callable[[], bool]
    """Tells whether `share` in the config is as it was pinned."""
    session: str = ""
    """The id of the agent's session in its host, if that is known."""
    may_search_denied: Callable[[], bool] = lambda: False
    """Tells whether a verdict may depend on whether a pattern matches in a denied file."""


class Verdict(NamedTuple):
    decision: str
    """`allow`, `ask` or `deny`."""
    rule: str
    reason: str
    request: str = ""
    """The id of the request that a person must approve, or that they did."""
    warning: str = ""
    """What the agent should know about an action that is allowed all the same."""
    safer: str = ""
    """A safer way to the same end, if one is known. The reason ends with it too."""


class Uncovered(NamedTuple):
    """This follows a default's verdict, and says what it was about, so that a person can allow that."""

    call: Call
    run: "Run | None" = None
    """The program, if it is about one in a shell command."""


SCOPE_CHANGE = Verdict(ASK, "scope", "widening, switching or ending the task needs a person")

LimitedCall = tuple[Limit, Call]
"""A limit, and a call that counts towards it."""
Matches = Callable[[str, bool], bool]
"""Tells whether an entry matches a value. The flag is for one that restricts, which matches when in doubt."""


def with_slashes(checkout: Checkout) -> Checkout:
    """Return a checkout whose paths are spelled as the gate spells all others."""
    return Checkout(*map(slashed, checkout))


def as_native(checkout: Checkout) -> Checkout:
    """Return a checkout with the system's own separators, which a `WorkTree` compares paths by."""
    return Checkout(*map(os.path.normpath, checkout))


def why_undecided(error: Exception) -> str:
    """Explain an error as a denial's reason. An unexpected one's text is left out: it may quote a secret."""
    if isinstance(error, RecursionError):
        return "the call is nested too deeply"
    return str(error) if isinstance(error, StilltrueError) else f"the gate failed with {type(error).__name__}"


def name_words(name: str) -> list[str]:
    """Split a tool's or an argument's name into lower-case words, in whatever style it is written."""
    spaced, before = [], ""
    for character in name:
        if before.islower() and character.isupper():
            spaced.append(f" {character}")
        else:
            spaced.append(character if character.isalnum() else " ")
        before = character
    return "".join(spaced).lower().split()
