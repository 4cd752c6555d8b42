"""Describes Cursor, from its documentation and the hook runner in its SDK."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.host import (
    OWN_TOOLS,
    TIMEOUT_SECONDS,
    Host,
    Project,
    is_all_text,
    text_of,
    whole_number,
    without_empty,
)

if TYPE_CHECKING:
    from stilltrue.hosts.permissions import Permission


class Cursor(Host):
    name = "cursor"

    hooks_file = ".cursor/hooks.json"
    # Its subagentStart can add no context, so it gets no hook.
    hook_events: Mapping[str, str] = {
        "sessionStart": "session-start",
        "beforeSubmitPrompt": "user-prompt",
        "preToolUse": "pre-tool",
        "postToolUse": "post-tool",
        "postToolUseFailure": "post-tool",
        "preCompact": "pre-compact",
        "stop": "stop",
        "sessionEnd": "session-end",
    }
    groups_hooks = False
    hooks_file_version = 1
    servers_files = (".cursor/mcp.json",)
    allows_json_comments = True
    permission_files = (
        *(".cursor/cli.json", ".cursor/permissions.json"),
        *("~/.cursor/cli-config.json", "~/.cursor/permissions.json"),
    )
    trust = "open this folder in Cursor, trust the workspace, and enable stilltrue in the MCP settings"
    project_signs = (".cursor", ".cursorrules")
    programs = ("cursor", "cursor-agent")

    agent_variables = ("CURSOR_AGENT",)
    home_variable = "CURSOR_DATA_DIR"
    agent_files = ("plans", "projects/*/{agent-notes,agent-tools,assets,canvases}")

    instruction_files = (".cursorrules",)
    rules_folder = ".cursor/rules"
    rules_ending = ".mdc"
    rules_globs_key = "globs"
    rules_always_key = "alwaysApply"
    skill_folders = (".agents", ".claude", ".codex", ".cursor")

    cwd_keys = ("cwd", "workspace_roots")

    tools: Mapping[str, Action] = {**Claude.tools, "Shell": "shell", "Delete": "write", "StrReplace": "write"}
    listing_tools = ("Glob", "LS", "List", "ReadLints", "SemanticSearch")
    fetch_tools = ("Fetch", "WebFetch")
    ungated_tools = "AskQuestion Await CreatePlan ListMcpResources SwitchMode Task TodoWrite".split()
    # A hook is told only how much WriteShellStdin types, and not what.
    named_tools = "ComputerUse FetchMcpResource GenerateImage RecordScreen WebSearch WriteShellStdin".split()
    own_tool_prefix = "MCP:"

    # Its SDK takes context at more events, but only these are documented for the editor.
    context_events = ("session-start", "post-tool")

    @classmethod
    def read_permissions(cls, document: object) -> "Iterator[Permission]":
        """The command line has `permissions`, and the editor has two lists of its own."""
        from stilltrue.hosts import permissions as lists

        entries = list(lists.calls(lists.under(document, "permissions"), {"allow": "allow", "deny": "deny"}))
        for key, kind in (("terminalAllowlist", "Shell"), ("mcpAllowlist", "Mcp")):
            entries += (("allow", each, kind, each) for each in lists.texts(lists.under(document, key)))
        for decision, written, tool, what in entries:
            if tool == "Shell":
                # A colon right after the program parts it from a pattern for its arguments.
                program, space, rest = what.partition(" ")
                yield lists.command(
                    decision, written, program.replace(":", " ", 1) + space + rest, is_prefix=True
                )
            elif tool == "Mcp":
                server, _, name = what.replace(",", ":").partition(":")
                yield lists.Permission(decision, written, "tool", f"{server.strip()}.{name.strip() or '*'}")
            else:
                action = {"Read": "read", "Write": "write", "WebFetch": "fetch"}.get(tool, "")
                yield lists.Permission(decision, written, action, what)

    @classmethod
    def hook_entry(cls, event: str, commands: Mapping[str, str]) -> Json:
        return {"command": commands["either"], "timeout": TIMEOUT_SECONDS}

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        """Its variable moves its data, but not its settings."""
        folder = os.path.join(os.path.expanduser("~"), ".cursor")
        return os.path.join(folder, "hooks.json"), os.path.join(folder, "mcp.json")

    @classmethod
    def user_server(cls, server: Json) -> Json:
        """An editor starts a server from the user's settings outside the project."""
        return {**server, "args": [*server["args"], "--folder", "${workspaceFolder}"]}

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        return name == "AGENTS.md" or (name == "CLAUDE.md" and not folder)

    def read_event(self) -> HookEvent:
        event = super().read_event()
        return event._replace(
            session=self.text("conversation_id") or event.session,
            accepts_context=event.accepts_context and "error_message" not in self.payload,
            prompts_get_context=False,
            reset_by="compact" if self.event == "pre-compact" else "",
            continued=bool(self.payload.get("loop_count")) or self.text("status") not in ("", "completed"),
        )

    def folder(self) -> str:
        for folder in (self.text("cwd"), *fields.list_of(self.payload, "workspace_roots", str)):
            if os.path.isdir(folder):
                return os.path.abspath(folder)
        return os.getcwd()

    @property
    def is_own_tool(self) -> bool:
        """Cursor names an MCP tool without its server, so only the arguments tell ours from a namesake."""
        ours = OWN_TOOLS.get(self.tool.removeprefix(self.own_tool_prefix), "").split()
        return super().is_own_tool and self.arguments.keys() <= set(ours)

    def action_names(self) -> tuple[str, ...]:
        return self.tool.removeprefix("MCP:"), self.tool

    def lines_asked_for(self, arguments: Json) -> tuple[int, int]:
        """A negative offset counts back from the end of the file."""
        offset, limit = whole_number(arguments.get("offset")), whole_number(arguments.get("limit"))
        if offset >= 0:
            return super().lines_asked_for(arguments)
        return offset, min(-1, offset + limit - 1) if limit > 0 else -1

    def with_result(self, call: ToolCall) -> ToolCall:
        if "error_message" in self.payload:
            return call._replace(output=self.text("error_message"), failed=True)
        result: Any = self.payload.get("tool_output")
        with suppress(ValueError, TypeError):
            result = json.loads(result)
        if isinstance(result, dict) and call.action == "shell":
            output = text_of([result.get(key) for key in ("output", "stdout", "stderr")])
            return call._replace(output=output, failed=bool(result.get("exitCode")))
        is_replaceable = self.tool.startswith("MCP:") and is_all_text(result)
        return call._replace(output=text_of(result), failed=False, replaceable=is_replaceable)

    def answer(self, reply: Reply) -> Json:
        result = {"content": [{"type": "text", "text": reply.output}]} if reply.output else None
        return without_empty(
            additional_context=reply.context, updated_mcp_tool_output=result, followup_message=reply.request
        )

    def format_decision(self, decision: str, reason: str) -> Json:
        return {"permission": decision, "user_message": reason, "agent_message": reason}
