"""Cursor, from its documentation alone."""

import json
import os
from contextlib import suppress
from typing import Any

from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.hosts import claude
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.host import Host, is_all_text, text_of

_TOOLS: dict[str, Action] = {**claude.TOOLS, "Shell": "shell", "Delete": "write", "StrReplace": "write"}


class Cursor(Host):
    name = "cursor"
    tools = _TOOLS
    # It names an MCP tool without its server.
    own_tools = "MCP:"
    heard_at = ("session-start", "post-tool")
    own_hooks = ".cursor/hooks.json"

    def moment(self) -> HookEvent:
        moment = super().moment()
        return moment._replace(
            session=self.text("conversation_id") or moment.session,
            heard=moment.heard and "error_message" not in self.payload,
            emptied="compact" if self.event == "pre-compact" else "",
            continued=bool(self.payload.get("loop_count")) or self.text("status") not in ("", "completed"),
        )

    def folder(self) -> str:
        folders = (self.text("cwd"), *fields.list_of(self.payload, "workspace_roots", str))
        return next(map(os.path.abspath, filter(os.path.isdir, folders)), None) or os.getcwd()

    def ruling(self, decision: str, reason: str) -> Json:
        return {"permission": decision, "user_message": reason, "agent_message": reason}

    def action_names(self) -> tuple[str, ...]:
        return self.tool.removeprefix("MCP:"), self.tool

    def with_result(self, call: ToolCall) -> ToolCall:
        if "error_message" in self.payload:
            return call._replace(output=self.text("error_message"), failed=True)
        result: Any = self.payload.get("tool_output")
        with suppress(ValueError, TypeError):
            result = json.loads(result)
        if isinstance(result, dict) and call.action == "shell":
            output = text_of([result.get(key) for key in ("output", "stdout", "stderr")])
            return call._replace(output=output, failed=bool(result.get("exitCode")))
        return call._replace(
            output=text_of(result),
            failed=False,
            replaceable=self.tool.startswith("MCP:") and is_all_text(result),
        )

    def answer(self, reply: Reply) -> Json:
        said = {
            "additional_context": reply.context,
            "updated_mcp_tool_output": reply.output and {"content": [{"type": "text", "text": reply.output}]},
            "followup_message": reply.request,
        }
        return {name: value for name, value in said.items() if value}
