"""Cursor, from its documentation alone. Its subagentStart can add no context, so it gets no hook."""

from stilltrue.base.fields import Json
from stilltrue.setup import commands
from stilltrue.setup.host import TIMEOUT_SECONDS, Host


def _handler(event: str) -> Json:
    return {"command": commands.either("cursor", event), "timeout": TIMEOUT_SECONDS}


HOST = Host(
    name="cursor",
    hooks_file=".cursor/hooks.json",
    events={
        "sessionStart": "session-start",
        "beforeSubmitPrompt": "user-prompt",
        "preToolUse": "pre-tool",
        "postToolUse": "post-tool",
        "postToolUseFailure": "post-tool",
        "preCompact": "pre-compact",
        "stop": "stop",
        "sessionEnd": "session-end",
    },
    handler=_handler,
    grouped=False,
    servers_files=(".cursor/mcp.json",),
    comments=True,
    skill_folders=(".agents", ".claude"),
    trust="open this folder in Cursor, trust the workspace, and enable stilltrue in the MCP settings",
    project_signs=(".cursor", ".cursorrules"),
    programs=("cursor", "cursor-agent"),
)
