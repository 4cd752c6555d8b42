"""Gemini CLI. It has no sign of a compaction: PreCompress fires before every request."""

from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.host import Host, is_all_text, text_of

_TOOLS: dict[str, Action] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "replace": "write",
    "write_file": "write",
    "grep_search": "search",
    "search_file_content": "search",
}
_EVENT_NAMES = {
    "session-start": "SessionStart",
    "user-prompt": "BeforeAgent",
    "pre-tool": "BeforeTool",
    "post-tool": "AfterTool",
}
_DELEGATES = "invoke_agent"


class Gemini(Host):
    name = "gemini"
    tools = _TOOLS
    own_tools = "mcp_stilltrue_"
    event_names = _EVENT_NAMES
    # With -p, context from the start is put before the prompt, and a resumed session then drops both.
    # So the brief waits for the first prompt, with which it reaches the same request.
    heard_at = ("user-prompt", "post-tool")

    def moment(self) -> HookEvent:
        moment = super().moment()
        prompt = moment.prompt
        return moment._replace(
            prompt=prompt.partition("</hook_context>")[2] if prompt.startswith("<hook_context>") else prompt,
            heard=moment.heard or moment.emptied == "clear" or self.tool == _DELEGATES,
        )

    def call(self) -> ToolCall:
        if self.tool == _DELEGATES:
            return ToolCall("delegate", text_of(self.arguments.get("prompt")))
        return super().call()

    def with_result(self, call: ToolCall) -> ToolCall:
        response = self.payload.get("tool_response")
        result = response.get("llmContent") if isinstance(response, dict) else response
        output = text_of(result).removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        if call.action == "shell":
            output = output.removeprefix("Output: ")
            ending = output.split("\n")[-4:]
            has_failed = any(line.startswith("Exit Code: ") and line != "Exit Code: 0" for line in ending)
            call = call._replace(failed=has_failed if has_failed or "PGID: " in ending[-1] else None)
        return call._replace(output=output, replaceable=is_all_text(result))

    def ruling(self, decision: str, reason: str) -> Json:
        return {"decision": decision, "reason": reason}

    def action_names(self) -> tuple[str, ...]:
        mcp = self.payload.get("mcp_context")
        if isinstance(mcp, dict):
            server, tool = text_of(mcp.get("server_name")), text_of(mcp.get("tool_name"))
        else:
            server, _, tool = self.tool.removeprefix("mcp_").partition("_")
        return (f"{server}.{tool}", tool, self.tool) if self.tool.startswith("mcp_") else (self.tool,)

    def answer(self, reply: Reply) -> Json:
        if reply.output:
            # This is the only way to replace a result, and context beside it would be dropped.
            return {"decision": "deny", "reason": f"The tool ran.\n{reply.output}{reply.context}"}
        if reply.context and self.event == "pre-tool":
            # A subagent fires no event of its own, so its brief follows its task.
            task = f"{text_of(self.arguments.get('prompt'))}\n\n{reply.context}"
            return self.specific(tool_input={**self.arguments, "prompt": task})
        return super().answer(reply)
