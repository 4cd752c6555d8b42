"""Describes Codex."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress

from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, Reply, ToolCall
from stilltrue.hosts.host import TIMEOUT_SECONDS, Host, Project, is_all_text, text_of

_ALREADY_CUT = ("Warning: truncated output", "Total output lines: ")
_TRANSCRIPT_TAIL_BYTES = 2**19
# Given a longer timeout for the end of a session, Codex warns at every start.
_MAX_SECONDS_AT_END = 3


class Codex(Host):
    name = "codex"

    hooks_file = ".codex/hooks.json"
    hook_events: Mapping[str, str] = {
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt",
        "PreToolUse": "pre-tool",
        "PostToolUse": "post-tool",
        "SubagentStart": "subagent-start",
        "PreCompact": "pre-compact",
        "Stop": "stop",
        "SessionEnd": "session-end",
    }
    servers_files = (".codex/config.toml",)
    servers_key = "mcp_servers"
    credential_files = ("~/.codex/auth.json",)
    trust = "start Codex here, trust the project, and approve each stilltrue hook in /hooks"
    project_signs = (".codex", "AGENTS.override.md")
    programs = ("codex",)

    agent_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    session_variables = ("CODEX_SESSION_ID",)

    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    instruction_kind = "agents"
    instruction_rank = 20
    max_instruction_bytes = 32 * 1024
    skill_folders = (".agents", ".codex")

    tools: Mapping[str, Action] = {"Bash": "shell", "apply_patch": "write", "view_image": "read"}
    shell_input_tools: Mapping[str, str] = {"write_stdin": "chars"}
    ungated_tools = "close_agent request_user_input spawn_agent tool_search update_plan wait_agent".split()

    @classmethod
    def hook_entry(cls, event: str, commands: Mapping[str, str]) -> Json:
        return {
            "type": "command",
            "command": commands["sh"],
            "commandWindows": commands["powershell"],
            "timeout": _MAX_SECONDS_AT_END if event == "session-end" else TIMEOUT_SECONDS,
        }

    @classmethod
    def is_overridden(cls, project: Project, folder: str, name: str) -> bool:
        return name == "AGENTS.md" and project.size(folder, "AGENTS.override.md") > 0

    @classmethod
    def reaches(cls, project: Project, folder: str) -> bool:
        """Codex reads one file in each folder from the root down to its own, until it has read its limit."""
        if folder not in project.folders_to_cwd:
            return False
        above = project.folders_to_cwd[: project.folders_to_cwd.index(folder)]
        sizes = (project.size(up, "AGENTS.override.md") or project.size(up, "AGENTS.md") for up in above)
        return sum(sizes) < cls.max_instruction_bytes

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("tool_response")
        output = text_of(result)
        status = self._exit_status() if call.action == "shell" else None
        return call._replace(
            # A replacement also takes the place of Codex's own line about the status.
            output=f"{output}\nExit code {status}" if status else output,
            failed=None if status is None else status != 0,
            replaceable=is_all_text(result) and not output.startswith(_ALREADY_CUT),
        )

    def answer(self, reply: Reply) -> Json:
        replacement = {"decision": "block", "reason": reply.output} if reply.output else {}
        return {**replacement, **super().answer(reply)}

    def _exit_status(self) -> int | None:
        """Find the command's exit status near the end of the transcript, since the payload lacks it."""
        call_id, path = self.text("tool_use_id"), self.text("transcript_path")
        if not call_id or not os.path.isfile(path):
            return None
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL_BYTES))
            for line in reversed(file.readlines()):
                if b'"exit_code"' in line and call_id.encode(errors="replace") in line:
                    with suppress(ValueError, LookupError, TypeError):
                        item = json.loads(line)["payload"]["item"]
                        if item["id"] == call_id:
                            return int(item["exit_code"])
        return None
