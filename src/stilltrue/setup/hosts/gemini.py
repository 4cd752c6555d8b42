"""Gemini CLI. Its PreCompress fires before every request, compaction or not, so it gets no hook."""

from stilltrue.base.fields import Json
from stilltrue.setup import commands
from stilltrue.setup.host import TIMEOUT_SECONDS, Host


def _handler(event: str) -> Json:
    return {
        "name": f"stilltrue-{event}",
        "type": "command",
        "command": commands.either("gemini", event),
        "timeout": TIMEOUT_SECONDS * 1000,
    }


HOST = Host(
    name="gemini",
    hooks_file=".gemini/settings.json",
    events={
        "SessionStart": "session-start",
        "BeforeAgent": "user-prompt",
        "BeforeTool": "pre-tool",
        "AfterTool": "post-tool",
        "AfterAgent": "stop",
        "SessionEnd": "session-end",
    },
    handler=_handler,
    grouped=True,
    servers_files=(".gemini/settings.json",),
    comments=True,
    skill_folders=(".agents",),
    trust="start Gemini here and trust the folder; with -p, set GEMINI_CLI_TRUST_WORKSPACE=true",
    project_signs=(".gemini", "GEMINI.md"),
    programs=("gemini",),
)
