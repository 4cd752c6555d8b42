"""Describes Claude Code."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.hosts.events import WHOLE, Action, Kind, Reply, ToolCall
from stilltrue.hosts.host import Host, Project, is_all_text, text_of, whole_number

if TYPE_CHECKING:
    from stilltrue.hosts.headless import Answer, Job, Launch
    from stilltrue.hosts.permissions import Permission

_MAX_WHOLE_MCP_RESULT = 50_000
_PLUGIN_TOOL = "mcp__plugin_stilltrue_stilltrue__"


class Claude(Host):
    name = "claude"

    hooks_file = ".claude/settings.json"
    hook_events: Mapping[str, str] = {
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt",
        "PreToolUse": "pre-tool",
        # The commands in the text of a skill or a slash command get no PreToolUse.
        "PreSkillShellCommand": "pre-tool",
        "PostToolUse": "post-tool",
        "PostToolUseFailure": "post-tool",
        "SubagentStart": "subagent-start",
        "PreCompact": "pre-compact",
        "Stop": "stop",
        "SessionEnd": "session-end",
    }
    denies_on_failure: Mapping[str, object] = {"onFailure": "block"}
    servers_files = (".mcp.json",)
    other_settings = (".claude/settings.local.json", ".claude.json", ".claude/plugins/installed_plugins.json")
    hook_folders = (".claude/plugins/cache/stilltrue", ".claude/plugins/marketplaces/stilltrue")
    credential_files = ("~/.claude/.credentials.json",)
    permission_files = (".claude/settings.json", ".claude/settings.local.json", "~/.claude/settings.json")
    trust = "start Claude Code here, trust the folder, and approve the stilltrue MCP server"
    project_signs = (".claude", "CLAUDE.md", "CLAUDE.local.md")
    programs = ("claude",)

    agent_variables = ("CLAUDECODE",)
    session_variables = ("CLAUDE_CODE_SESSION_ID",)
    home_variable = "CLAUDE_CONFIG_DIR"
    agent_files = ("plans", "projects/*/memory", "agent-memory")

    instruction_files = ("CLAUDE.local.md", "CLAUDE.md", ".claude/CLAUDE.md")
    instruction_rank = 30
    expands_imports = True
    rules_folder = ".claude/rules"
    skill_folders = (".claude",)

    tools: Mapping[str, Action] = {
        "Bash": "shell",
        "PowerShell": "shell",
        "Read": "read",
        "Edit": "write",
        "MultiEdit": "write",
        "NotebookEdit": "write",
        "Write": "write",
        "Grep": "search",
    }
    listing_tools = ("Glob", "LS", "LSP", "SendUserFile")
    fetch_tools = ("WebFetch",)
    shell_input_tools: Mapping[str, str] = {"Monitor": "command"}
    ungated_tools: Sequence[str] = """Agent AskUserQuestion BashOutput CronList DeferredToolPlaceholder
        EndConversation EnterPlanMode EnterWorktree ExitPlanMode KillShell ListAgents ListMcpResourcesTool
        OfferChromeSetup ProposeGoal PushNotification ReadNotifications RefreshMcpTools ReportFindings
        SendMessage SendUserMessage SetGoal ShowOnboardingRolePicker Skill StructuredOutput SubagentHandback
        Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch WaitForMcpServers
        propose_skills""".split()
    named_tools: Sequence[str] = """Artifact ClaudeDesign CronCreate CronDelete ExitWorktree Projects
        ReadMcpResourceDirTool ReadMcpResourceTool RemoteTrigger ScheduleWakeup SendFeedback
        ShareOnboardingGuide WebSearch Workflow""".split()
    special_uses: Mapping[str, tuple[str, object, Kind]] = {
        "Agent": ("isolation", "remote", "named"),
        "ExitWorktree": ("action", "keep", "ungated"),
        "ScheduleWakeup": ("stop", True, "ungated"),
    }

    can_ask = True

    login = "run 'claude auth login', or set ANTHROPIC_API_KEY"
    provider = "Anthropic"

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        servers = os.path.join(os.environ.get(cls.home_variable) or os.path.expanduser("~"), ".claude.json")
        return os.path.join(cls.home(), "settings.json"), servers

    @classmethod
    def read_permissions(cls, document: object) -> "Iterator[Permission]":
        from stilltrue.hosts import permissions as lists

        decisions = {name: name for name in ("allow", "ask", "deny")}
        for decision, written, tool, what in lists.calls(lists.under(document, "permissions"), decisions):
            action = cls.tools.get(tool)
            if tool == "Bash":
                yield lists.command(decision, written, what, is_prefix=False)
            elif action in ("read", "write"):
                # One slash starts at the project's root, and two at that of the file system.
                glob = what[1:] if what.startswith("//") else lists.ignore_pattern(what)
                yield lists.Permission(decision, written, action, glob)
            elif tool == "WebFetch":
                yield lists.Permission(decision, written, "fetch", what.removeprefix("domain:"))
            elif tool.startswith("mcp__") and not what:
                server, _, name = tool.removeprefix("mcp__").partition("__")
                yield lists.Permission(decision, written, "tool", f"{server}.{name or '*'}")
            else:
                yield lists.Permission(decision, written)

    @classmethod
    def launch(cls, job: "Job") -> "Launch":
        from stilltrue.hosts.headless import DOLLARS_PER_TOKEN, Launch

        settings = '{"disableAllHooks": true, "permissions": {"blockReadsOutsideWorkingDirectories": true}}'
        arguments = [
            *("--print", "--output-format=json", "--no-session-persistence"),
            # The user's settings may hold the login, so --restricted, which ignores them, will not do.
            *("--safe-mode", "--setting-sources=user", f"--settings={settings}", "--strict-mcp-config"),
            *("--tools=Read,Grep,Glob", "--permission-mode=dontAsk"),
            # Its own prompt, which is about writing code, would cost more than most questions do.
            "--system-prompt=You answer questions about a repository, whose files you can read and search.",
            f"--max-budget-usd={job.max_tokens * DOLLARS_PER_TOKEN:.6f}",
        ]
        if job.model:
            arguments.append(f"--model={job.model}")
        # Otherwise an @path in the prompt would bring in that file.
        return Launch(arguments, job.prompt, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})

    @classmethod
    def read_answer(cls, job: "Job", out: str, err: str) -> "Answer":
        from stilltrue.hosts.headless import Answer, mapping_at, objects_in, text_at, total

        result = next((each for each in objects_in(out) if each.get("type") == "result"), {})
        models = mapping_at(result, "modelUsage")
        kinds = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        tokens = sum(total(mapping_at(models, name), *kinds) for name in models)
        text, ending = text_at(result, "result"), text_at(result, "subtype")
        if result.get("is_error"):
            return Answer("", tokens, text or ending, capped=ending == "error_max_budget_usd")
        return Answer(text, tokens)

    @classmethod
    def real_sender(cls, payload: Json) -> str:
        """Copilot and Cursor also run the hooks in Claude Code's settings."""
        if "cursor_version" in payload:
            return "cursor"
        # The signs below would silence this hook if Claude Code's own payloads ever came to show them.
        if text_of(payload.get("transcript_path")).startswith(os.path.join(cls.home(), "projects")):
            return cls.name
        under_copilot = os.environ.get("COPILOT_CLI") and not os.environ.get("CLAUDECODE")
        return "copilot" if under_copilot or "timestamp" in payload else cls.name

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        """Claude Code falls back on AGENTS.md where it finds no file of its own."""
        folders = (*project.folders_to_cwd, folder)
        own_files = (project.has(each, own) for each in folders for own in cls.instruction_files)
        return name == "AGENTS.md" and not any(own_files)

    @property
    def tool(self) -> str:
        """Our tools have the same names whether the plugin or the settings started their server."""
        tool = super().tool
        return (
            self.own_tool_prefix + tool.removeprefix(_PLUGIN_TOOL) if tool.startswith(_PLUGIN_TOOL) else tool
        )

    def __init__(self, event: str, payload: Json) -> None:
        super().__init__(event, payload)
        if event == "pre-tool" and self.event_name() != "PreToolUse":
            # Before a skill's command, nobody is asked and context is dropped.
            self.can_ask, self.context_events = False, ()

    @property
    def kind(self) -> Kind:
        """Monitor opens a WebSocket in place of running a command."""
        return "fetch" if self.tool == "Monitor" and self.arguments.get("ws") else super().kind

    def urls(self) -> list[object]:
        socket = self.arguments.get("ws")
        return [socket.get("url")] if isinstance(socket, dict) else super().urls()

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("tool_response")
        if self._has_failed():
            was_interrupted = self.payload.get("is_interrupt")
            return call._replace(output=self.text("error"), failed=None if was_interrupted else True)
        if isinstance(result, dict) and "stdout" in result:
            output = "\n".join(filter(None, (text_of(result["stdout"]), text_of(result.get("stderr")))))
            is_whole = not (result.get("persistedOutputPath") or result.get("isImage"))
            has_ended = not (result.get("interrupted") or result.get("backgroundTaskId"))
            return call._replace(output=output, failed=False if has_ended else None, replaceable=is_whole)
        if isinstance(result, dict) and call.action in ("read", "write"):
            call = _with_lines_reported(call, result)
        output = text_of(result)
        if isinstance(result, dict) and call.action == "search":
            output = output or text_of(result.get("filenames"))
        # Each built-in tool wants a result in its own shape, and Claude Code saves a longer one by itself.
        is_whole = self.tool.startswith("mcp__") and len(output) <= _MAX_WHOLE_MCP_RESULT
        return call._replace(output=output, replaceable=is_whole and is_all_text(result))

    def answer(self, reply: Reply) -> Json:
        if not reply.output:
            return super().answer(reply)
        result = self.payload["tool_response"]
        output: object = [{"type": "text", "text": reply.output}]
        if isinstance(result, dict) and "stdout" in result:
            output = {**result, "stdout": reply.output, "stderr": ""}
        return self.hook_specific_output(additionalContext=reply.context, updatedToolOutput=output)

    def event_name(self) -> str:
        return "PostToolUseFailure" if self._has_failed() else super().event_name()

    def _has_failed(self) -> bool:
        return self.payload.get("hook_event_name") == "PostToolUseFailure"


def _with_lines_reported(call: ToolCall, result: Json) -> ToolCall:
    """Add the lines that the result of a read says were shown, or the hunks in the result of an edit."""
    file, hunks = result.get("file"), result.get("structuredPatch")
    if isinstance(file, dict) and file.get("filePath") in call.paths and "numLines" in file:
        first, count = max(1, whole_number(file.get("startLine"))), whole_number(file["numLines"])
        if first == 1 and count == file.get("totalLines"):
            return call._replace(lines=tuple(WHOLE))
        return call._replace(lines=((first, first + count - 1),) if count > 0 else ())
    if isinstance(hunks, list) and call.edits:
        hunks = [hunk for hunk in hunks if isinstance(hunk, dict)]
        rows = (
            f"@@ -0 +{whole_number(hunk.get('newStart'))}\n{text_of(hunk.get('lines'))}" for hunk in hunks
        )
        return call._replace(patch="\n".join(rows))
    return call
