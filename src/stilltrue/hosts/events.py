"""What a hook is told and what it answers, in words that suit every host."""

from typing import Literal, NamedTuple

EVENTS = (
    *("session-start", "subagent-start", "user-prompt", "pre-tool", "post-tool"),
    *("pre-compact", "stop", "session-end"),
)

Action = Literal["shell", "read", "write", "search", "own", "delegate", "other"]


class ToolCall(NamedTuple):
    action: Action = "other"
    """`own` is one of our MCP tools. `delegate` runs a subagent whose hooks look just like its parent's."""
    command: str = ""
    """The shell command, the name of our tool, or the subagent's task."""
    paths: tuple[str, ...] = ()
    folder: str = ""
    """Where the command runs, if not in the session's folder."""
    output: str = ""
    failed: bool | None = None
    """None if the host does not say."""
    replaceable: bool = False
    """The host can show the model something else, and has not cut the output itself."""


class HookEvent(NamedTuple):
    host: str
    event: str
    session: str
    cwd: str
    subagent: str = ""
    heard: bool = True
    """Context that is given now reaches the model."""
    emptied: Literal["", "compact", "clear"] = ""
    """The context window has been emptied, or will be with no further event."""
    lost: tuple[str, ...] = ()
    """The events whose context the host dropped when it resumed the session."""
    prompt: str = ""
    call: ToolCall = ToolCall()
    continued: bool = False
    """At a stop: the agent must be let go, as it is only running because a stop hook asked it to."""
    takes_rules: bool = True
    """False in a session that is to load no instruction files."""


class Reply(NamedTuple):
    context: str = ""
    output: str = ""
    """What the model sees in place of the tool's output."""
    request: str = ""
    """What the agent should do before it stops."""
    notice: str = ""
    """What the user is shown, on hosts that can do that."""
