"""Codex."""

from stilltrue.base.fields import Json
from stilltrue.setup import commands
from stilltrue.setup.host import TIMEOUT_SECONDS, Host

# Given more, Codex warns at every start.
_MAX_SECONDS_AT_END = 3


def _handler(event: str) -> Json:
    return {
        "type": "command",
        "command": commands.sh("codex", event),
        "commandWindows": commands.powershell("codex", event),
        "timeout": _MAX_SECONDS_AT_END if event == "session-end" else TIMEOUT_SECONDS,
    }


HOST = Host(
    name="codex",
    hooks_file=".codex/hooks.json",
    events={
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt",
        "PreToolUse": "pre-tool",
        "PostToolUse": "post-tool",
        "SubagentStart": "subagent-start",
        "PreCompact": "pre-compact",
        "Stop": "stop",
        "SessionEnd": "session-end",
    },
    handler=_handler,
    grouped=True,
    servers_files=(".codex/config.toml",),
    skill_folders=(".agents",),
    trust="start Codex here, trust the project, and approve each stilltrue hook in /hooks",
    project_signs=(".codex", "AGENTS.override.md"),
    programs=("codex",),
)
