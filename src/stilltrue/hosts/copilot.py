"""Copilot CLI, with its own payloads or with those that imitate Claude Code's."""

import json
from contextlib import suppress

from stilltrue.base.fields import Json
from stilltrue.hosts import claude
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.host import Host, text_of

_TOOLS: dict[str, Action] = {
    **claude.TOOLS,
    "bash": "shell",
    "powershell": "shell",
    "view": "read",
    "apply_patch": "write",
    "create": "write",
    "edit": "write",
    "grep": "search",
    "rg": "search",
}
_ALREADY_CUT = "Output too large to read at once"


class Copilot(Host):
    name = "copilot"
    tools = _TOOLS
    own_tools = "stilltrue-"
    can_ask = True
    own_hooks = ".github/hooks/stilltrue.json"

    def moment(self) -> HookEvent:
        moment = super().moment()
        return moment._replace(
            # Inside a subagent, the session's id is the subagent's own.
            session=self.text("parentAgentId", "parent_agent_id") or moment.session,
            # Nothing fires after a compaction, so the brief goes out at the first chance after this.
            emptied="compact" if self.event == "pre-compact" else moment.emptied,
            lost=("session-start", "pre-tool") if self.text("source") == "resume" else (),
        )

    @property
    def arguments(self) -> Json:
        given = self.payload.get("toolArgs")
        if isinstance(given, str) and given.startswith("{"):
            with suppress(ValueError):
                return dict(json.loads(given))
        return super().arguments

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("toolResult", self.payload.get("tool_result"))
        if not isinstance(result, dict):
            return call._replace(output=self.text("error"), failed=bool(self.text("error")) or None)
        output = text_of(result.get("textResultForLlm", result.get("text_result_for_llm")))
        _, has_ended, status = output[-100:].rstrip().rpartition("with exit code ")
        return call._replace(
            output=output,
            failed=status != "0>" if has_ended and status.endswith(">") else None,
            replaceable=not output.startswith(_ALREADY_CUT),
        )

    def ruling(self, decision: str, reason: str) -> Json:
        flat = {"permissionDecision": decision, "permissionDecisionReason": reason}
        return {**flat, **super().ruling(decision, reason)} if "tool_name" in self.payload else flat

    def action_names(self) -> tuple[str, ...]:
        """It joins a server's name and a tool's with a hyphen, which either may also hold."""
        cuts = [(self.tool[:at], self.tool[at + 1 :]) for at, mark in enumerate(self.tool) if mark == "-"]
        return (*(f"{server}.{tool}" for server, tool in cuts), *(tool for _, tool in cuts), self.tool)

    def answer(self, reply: Reply) -> Json:
        if reply.request:
            return super().answer(reply)
        result = {"resultType": "success", "textResultForLlm": reply.output}
        said = {"additionalContext": reply.context, "modifiedResult": reply.output and result}
        return {name: value for name, value in said.items() if value}
