"""Copilot CLI. Event names in camelCase select its own payloads; in PascalCase it would imitate Claude's."""

from stilltrue.base.fields import Json
from stilltrue.setup import commands
from stilltrue.setup.host import TIMEOUT_SECONDS, Host


def _handler(event: str) -> Json:
    return {
        "type": "command",
        "bash": commands.sh("copilot", event),
        "powershell": commands.powershell("copilot", event),
        "timeoutSec": TIMEOUT_SECONDS,
    }


HOST = Host(
    name="copilot",
    hooks_file=".github/hooks/stilltrue.json",
    events={
        "sessionStart": "session-start",
        "userPromptSubmitted": "user-prompt",
        "preToolUse": "pre-tool",
        "postToolUse": "post-tool",
        "subagentStart": "subagent-start",
        "preCompact": "pre-compact",
        "agentStop": "stop",
        "sessionEnd": "session-end",
    },
    handler=_handler,
    grouped=False,
    servers_files=(".mcp.json", ".github/mcp.json"),
    skill_folders=(".agents", ".claude"),
    trust="start Copilot here and trust the folder; with -p, pass --trust-folder",
    project_signs=(".github/copilot-instructions.md", ".github/instructions", ".github/hooks"),
    programs=("copilot",),
)
