"""What most hosts share, as they copy Claude Code's layout. A subclass says where its host differs."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.patches import patched_files

OWN_TOOLS = (
    *("recall", "remember", "update_memory", "brief", "read_output"),
    *("start_task", "resume_task", "update_task", "check_task"),
    *("add_items", "claim_items", "update_claim", "retry_items", "report_queue"),
    *("get_state", "set_state", "add_to_counter", "get_cached", "set_cached", "add_point", "get_trend"),
    *("restore_folder", "save_folder"),
)
_PATH_KEYS = ("file_path", "path", "paths", "notebook_path", "absolute_path", "target_file")
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory", "cwd")


class Host:
    name: ClassVar[str]
    tools: ClassVar[Mapping[str, Action]]
    own_tools: ClassVar[str] = "mcp__stilltrue__"
    """How the names of our MCP tools start."""
    heard_at: ClassVar[tuple[str, ...]] = (
        *("session-start", "subagent-start", "user-prompt", "pre-tool", "post-tool"),
    )
    event_names: ClassVar[Mapping[str, str]] = {
        "session-start": "SessionStart",
        "subagent-start": "SubagentStart",
        "user-prompt": "UserPromptSubmit",
        "pre-tool": "PreToolUse",
        "post-tool": "PostToolUse",
    }
    can_ask: ClassVar[bool] = False
    own_hooks: ClassVar[str] = ""
    """Where `init` puts its hooks, if it also runs Claude Code's."""

    def __init__(self, event: str, payload: Json) -> None:
        self.event = event
        self.payload = payload

    def moment(self) -> HookEvent:
        source = self.text("source") if self.event == "session-start" else ""
        emptied: dict[str, Literal["compact", "clear"]] = {"compact": "compact", "clear": "clear"}
        return HookEvent(
            self.name,
            self.event,
            # With no id, nothing can be known to have been sent.
            self.text("session_id", "sessionId", "conversation_id") or os.urandom(8).hex(),
            self.folder(),
            self.text("agent_id", "agentId"),
            self.event in self.heard_at,
            emptied.get(source, ""),
            prompt=self.text("prompt") if self.event == "user-prompt" else "",
            call=self.call() if self.event in ("pre-tool", "post-tool") else ToolCall(),
            continued=bool(self.payload.get("stop_hook_active")),
        )

    def folder(self) -> str:
        folder = self.text("cwd")
        return os.path.abspath(folder) if os.path.isdir(folder) else os.getcwd()

    def call(self) -> ToolCall:
        arguments, action = self.arguments, self.tools.get(self.tool, "other")
        if self.is_own_tool:
            call = ToolCall("own", self.tool.removeprefix(self.own_tools))
        elif action == "shell":
            folder = text_of(next(filter(None, map(arguments.get, _FOLDER_KEYS)), ""))
            call = ToolCall(action, text_of(arguments.get("command")), folder=folder)
        else:
            call = ToolCall(action, paths=() if action == "other" else _paths(arguments))
        return self.with_result(call) if self.event == "post-tool" else call

    def with_result(self, call: ToolCall) -> ToolCall:
        raise NotImplementedError

    def answer(self, reply: Reply) -> Json:
        """Empty if there is nothing to say."""
        if reply.request:
            return {"decision": "block", "reason": reply.request}
        notice = {"systemMessage": reply.notice} if reply.notice else {}
        return {**notice, **self.specific(additionalContext=reply.context)}

    def ruling(self, decision: str, reason: str) -> Json:
        """To ask or deny. To allow is to say nothing, so that the host's own approval still applies."""
        return self.specific(permissionDecision=decision, permissionDecisionReason=reason)

    @property
    def is_own_tool(self) -> bool:
        return self.tool.startswith(self.own_tools) and self.tool.removeprefix(self.own_tools) in OWN_TOOLS

    def action_names(self) -> tuple[str, ...]:
        """An MCP tool is `server.tool`, and is also known by its own name."""
        server, _, tool = self.tool.removeprefix("mcp__").partition("__")
        return (
            (f"{server}.{tool}", tool, self.tool) if self.tool.startswith("mcp__") and tool else (self.tool,)
        )

    def specific(self, **said: object) -> Json:
        said = {name: value for name, value in said.items() if value}
        return {"hookSpecificOutput": {"hookEventName": self.event_name(), **said}} if said else {}

    def event_name(self) -> str:
        return self.event_names[self.event]

    @property
    def tool(self) -> str:
        return self.text("tool_name", "toolName")

    @property
    def arguments(self) -> Json:
        given = self.payload.get("tool_input", self.payload.get("toolArgs"))
        # Whatever else it is stays as it is, so that the gate does not take it for an empty command.
        return given if isinstance(given, dict) else {} if given is None else {"command": given}

    def text(self, *spellings: str) -> str:
        return next(filter(None, (fields.optional(self.payload, key, str, "") for key in spellings)), "")


def text_of(result: Any) -> str:
    """The text of a string, of MCP's list of content blocks, or of a result that has such a list."""
    if isinstance(result, dict):
        return text_of(result.get("content", result.get("text")))
    if isinstance(result, list):
        return "\n".join(filter(None, map(text_of, result)))
    return result if isinstance(result, str) else ""


def is_all_text(result: Any) -> bool:
    """Whether a preview could stand for it without losing, say, an image."""
    blocks = result.get("content") if isinstance(result, dict) else result
    return isinstance(blocks, str) or (isinstance(blocks, list) and all(map(text_of, blocks)))


def _paths(arguments: Json) -> tuple[str, ...]:
    named = [arguments.get(key) for key in _PATH_KEYS]
    paths = [path for each in named for path in (each if isinstance(each, list) else [each])]
    paths += patched_files(text_of(arguments.get("command") or arguments.get("input")))
    return tuple(path for path in paths if path and isinstance(path, str))
