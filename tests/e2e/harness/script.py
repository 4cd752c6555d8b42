"""What the model does, in words that suit every host. Each step answers one request.

The exception is a subagent on Codex, which takes two: one to start it, and one to wait for it.
"""

from dataclasses import dataclass, field

# In a call's arguments, each stands for what its pattern finds in the result of the call before.
AGENT_ID, HANDLE = "<agent id>", "<handle>"
PLACEHOLDERS = {AGENT_ID: r'"agent_id":"([^"]+)"', HANDLE: r"long output saved as (\w+)"}


@dataclass(frozen=True)
class Say:
    """Ends the turn. A script that has run out says "Done."."""

    text: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Read:
    path: str
    lines: tuple[int, int] | None = None
    """The first and the last line, if the read is not of the whole file."""


@dataclass(frozen=True)
class Edit:
    """Replaces whole lines. Claude edits only a file that it has read."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Mcp:
    """One of stilltrue's tools."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Subagent:
    """The subagent's requests are told by its prompt, so no other prompt may contain that."""

    prompt: str
    script: tuple | list = ()


@dataclass(frozen=True)
class Compact:
    """Runs a trivial command and reports a full context window, so the host compacts before the next step.

    Copilot does so in the background, and takes at least one more step with the old history.
    Gemini cannot compact within a turn.
    """


@dataclass(frozen=True)
class Call:
    """A tool by the host's own name. The arguments are a string for a free-form tool."""

    tool: str
    arguments: dict | str
    namespace: str = ""


@dataclass(frozen=True)
class Reply:
    """A step as it goes on the wire: text or a call, and the size of the context so far."""

    text: str = ""
    call: Call | None = None
    tokens: int = 100
    status: int = 200
