"""Claude Code."""

import os

from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, Reply, ToolCall
from stilltrue.hosts.host import Host, is_all_text, text_of

TOOLS: dict[str, Action] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "Edit": "write",
    "MultiEdit": "write",
    "NotebookEdit": "write",
    "Write": "write",
    "Grep": "search",
}
_LONGEST_WHOLE_MCP_RESULT = 50_000


def really_run_by(payload: Json) -> str:
    """Copilot and Cursor also run the hooks in Claude Code's settings."""
    if "cursor_version" in payload:
        return "cursor"
    under_copilot = os.environ.get("COPILOT_CLI") and not os.environ.get("CLAUDECODE")
    return "copilot" if under_copilot or "timestamp" in payload else "claude"


class Claude(Host):
    name = "claude"
    tools = TOOLS
    can_ask = True

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("tool_response")
        if self._has_failed():
            return call._replace(
                output=self.text("error"), failed=not self.payload.get("is_interrupt") or None
            )
        if isinstance(result, dict) and "stdout" in result:
            output = "\n".join(filter(None, (text_of(result["stdout"]), text_of(result.get("stderr")))))
            is_whole = not (result.get("persistedOutputPath") or result.get("isImage"))
            has_ended = not (result.get("interrupted") or result.get("backgroundTaskId"))
            return call._replace(output=output, failed=False if has_ended else None, replaceable=is_whole)
        output = text_of(result)
        # Its own tools each want a result in their own shape, and a longer result it saves by itself.
        is_whole = self.tool.startswith("mcp__") and len(output) <= _LONGEST_WHOLE_MCP_RESULT
        return call._replace(output=output, replaceable=is_whole and is_all_text(result))

    def answer(self, reply: Reply) -> Json:
        if not reply.output:
            return super().answer(reply)
        result = self.payload["tool_response"]
        output: object = [{"type": "text", "text": reply.output}]
        if isinstance(result, dict) and "stdout" in result:
            output = {**result, "stdout": reply.output, "stderr": ""}
        return self.specific(additionalContext=reply.context, updatedToolOutput=output)

    def event_name(self) -> str:
        return "PostToolUseFailure" if self._has_failed() else super().event_name()

    def _has_failed(self) -> bool:
        return self.payload.get("hook_event_name") == "PostToolUseFailure"
