"""Claude Code."""

from stilltrue.base.fields import Json
from stilltrue.setup import commands
from stilltrue.setup.host import TIMEOUT_SECONDS, Host


def _handler(event: str) -> Json:
    return {"type": "command", "command": commands.either("claude", event), "timeout": TIMEOUT_SECONDS}


HOST = Host(
    name="claude",
    hooks_file=".claude/settings.json",
    events={
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt",
        "PreToolUse": "pre-tool",
        "PostToolUse": "post-tool",
        "PostToolUseFailure": "post-tool",
        "SubagentStart": "subagent-start",
        "PreCompact": "pre-compact",
        "Stop": "stop",
        "SessionEnd": "session-end",
    },
    handler=_handler,
    grouped=True,
    servers_files=(".mcp.json",),
    skill_folders=(".claude",),
    trust="start Claude Code here, trust the folder, and approve the stilltrue MCP server",
    project_signs=(".claude", "CLAUDE.md", "CLAUDE.local.md"),
    programs=("claude",),
)
