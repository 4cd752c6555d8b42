"""Defines the records of what a hook is told and what it answers, which are the same for every host."""

import sys
from typing import Literal

from stilltrue.base.records import NamedTuple

EVENTS = (
    *("session-start", "subagent-start", "user-prompt", "pre-tool", "post-tool"),
    *("pre-compact", "stop", "session-end"),
)

Action = Literal["shell", "read", "write", "search", "own", "delegate", "other"]
Kind = Action | Literal["listing", "fetch", "input", "ungated", "named", "mcp", "unknown"]
"""What a tool does, as the gate sees it. `Host.kind` says which of a host's lists gives each."""
Lines = list[tuple[int, int]]
"""Ranges that count from 1 and include both ends, in the file as it is on disk when the hook runs."""
WHOLE = [(1, sys.maxsize)]


class ToolCall(NamedTuple):
    action: Action = "other"
    """`own` is one of our MCP tools. `delegate` runs a subagent whose hooks look just like its parent's."""
    command: str = ""
    """The shell command, the name of our tool, or the subagent's task."""
    paths: tuple[str, ...] = ()
    folder: str = ""
    """The folder in which the command runs. It is empty if that is the session's folder."""
    output: str = ""
    failed: bool | None = None
    """Whether the call failed. It is None if the host does not say."""
    replaceable: bool = False
    """Whether the host can show the model something in place of the output, and has not cut it already."""
    lines: tuple[tuple[int, int], ...] = ()
    """The ranges of lines that the call reads or writes. They count from 1, or back from -1 at the end."""
    edits: tuple[tuple[str, str, bool], ...] = ()
    """Each text that the call replaces, its replacement, and whether it is replaced wherever it stands."""
    patch: str = ""
    """The patch that the call applies, or the unified diff that its result reports."""
    in_powershell: bool = False


class HookEvent(NamedTuple):
    host: str
    event: str
    session: str
    cwd: str
    subagent: str = ""
    accepts_context: bool = True
    """Whether context in the answer to this event reaches the model."""
    prompts_get_context: bool = True
    """Whether the host lets a hook add context to a prompt."""
    reset_by: Literal["", "compact", "clear"] = ""
    """What has reset the context window, or is about to with no further event."""
    lost: tuple[str, ...] = ()
    """The events whose context the host dropped when it resumed the session."""
    prompt: str = ""
    call: ToolCall = ToolCall()
    said: str = ""
    """The agent's own words: what it gave to a tool that has ended, or its answer at a stop."""
    continued: bool = False
    """Whether the agent must be let go at this stop, as it only ran on because a stop hook asked it to."""
    continues_by_prompt: bool = False
    """Whether the host passes what a stop hook asks to the prompt hook, as if the user had said it."""
    takes_rules: bool = True
    """Whether the session is to be given instruction files."""
    keeps_answer: bool = False
    """Whether the user gets all that the agent said in a turn, and never its last message alone."""


class Reply(NamedTuple):
    context: str = ""
    output: str = ""
    """What the model sees in place of the tool's output."""
    request: str = ""
    """What the agent should do before it stops."""
    notice: str = ""
    """What the user is shown, on hosts that can do that."""
