"""Describes Copilot CLI, which sends either payloads of its own or ones that imitate Claude Code's."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.events import Action, HookEvent, Kind, Reply, ToolCall
from stilltrue.hosts.host import TIMEOUT_SECONDS, Host, Project, text_of, whole_number, without_empty
from stilltrue.hosts.vscode import VSCode

if TYPE_CHECKING:
    from stilltrue.hosts.headless import Answer, Job, Launch
    from stilltrue.hosts.permissions import Permission

CLOUD_VARIABLES = ("COPILOT_AGENT_PROMPT", "COPILOT_AGENT_JOB_ID", "COPILOT_AGENT_ACTION")
"""Only a job of the cloud agent has these."""
_NOT_FROM_VSCODE = {"initial_prompt", "stop_reason", "reason", "tool_result", "error", "custom_instructions"}
_ALREADY_CUT = "Output too large to read at once"
_NOT_SHOWN, _READ_ON_FROM = "File too large to read at once", "[Output truncated. Use view_range=["
_USAGE_FILE = "usage.json"
_CREDITS_PER_DOLLAR, _FEWEST_CREDITS = 100, 30


class Copilot(Host):
    name = "copilot"

    hooks_file = ".github/hooks/stilltrue.json"
    # Names in camelCase select Copilot's own payloads. With PascalCase, it would imitate Claude Code's.
    hook_events: Mapping[str, str] = {
        "sessionStart": "session-start",
        "userPromptSubmitted": "user-prompt",
        "preToolUse": "pre-tool",
        "postToolUse": "post-tool",
        "postToolUseFailure": "post-tool",
        "subagentStart": "subagent-start",
        "preCompact": "pre-compact",
        "agentStop": "stop",
        "sessionEnd": "session-end",
    }
    groups_hooks = False
    hooks_file_version = 1
    servers_files = (".mcp.json", ".github/mcp.json")
    other_settings = (
        *(".copilot/config.json", ".copilot/settings.json", ".copilot/mcp-config.json"),
        *(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    )
    hook_folders = (".github/hooks", ".copilot/hooks")
    permission_files: tuple[str, ...] = (
        ".vscode/settings.json",
        ".github/copilot/settings*.json",
        "~/.copilot/settings.json",
    )
    trust = "start Copilot here and trust the folder; with -p, pass --trust-folder"
    project_signs: tuple[str, ...] = (
        ".github/copilot-instructions.md",
        ".github/instructions",
        ".github/hooks",
    )
    programs: tuple[str, ...] = ("copilot",)

    agent_variables: tuple[str, ...] = ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID")
    session_variables = ("COPILOT_AGENT_SESSION_ID",)
    home_variable = "COPILOT_HOME"

    instruction_files: tuple[str, ...] = (".github/copilot-instructions.md",)
    instruction_rank = 10
    rules_folder = ".github/instructions"
    rules_ending = ".instructions.md"
    rules_globs_key = "applyTo"
    obeys_exclude_agent = True
    skill_folders = (".agents", ".claude", ".github")

    tools: Mapping[str, Action] = {
        **Claude.tools,
        "bash": "shell",
        "powershell": "shell",
        "view": "read",
        "apply_patch": "write",
        "create": "write",
        "edit": "write",
        "str_replace_editor": "write",
        "local_shell": "shell",
        "read_file": "read",
        "grep_search": "search",
        "grep": "search",
        "rg": "search",
    }
    listing_tools = ("glob", "Glob", "file_search", "lsp")
    fetch_tools = ("web_fetch", "fetch", "WebFetch")
    shell_input_tools: Mapping[str, str] = {"write_bash": "input", "write_powershell": "input"}
    ungated_tools = """Agent AskUserQuestion Task TodoWrite ask_user context_board execution_subagent
        exit_plan_mode fetch_copilot_cli_documentation get_context_remaining list_agents list_bash
        list_canvas_capabilities list_powershell new_context read_agent read_bash read_inbox read_memories
        read_powershell report_intent search_code_subagent send_inbox session_artifacts session_history
        session_store_sql skill sql stop_bash stop_powershell store_memory submit_security_review_scope task
        task_complete tool_search_tool update_todo vote_memory write_agent""".split()
    named_tools = """WebSearch catalog_search catalog_select dynamic_workflows_manage extensions_manage
        extensions_reload invoke_canvas_action lexical_code_search manage_schedule open_canvas
        run_dynamic_workflow semantic_code_search semantic_search web_search""".split()
    special_uses: Mapping[str, tuple[str, object, Kind]] = {
        "str_replace_editor": ("command", "view", "read"),
        "lsp": ("operation", "rename", "write"),
    }
    path_keys = (*Host.path_keys, "file")
    agent_files = ("session-state/*/{plan.md,files,research}",)
    own_tool_prefix = "stilltrue-"

    can_ask = True

    login = "run 'copilot login', or set COPILOT_GITHUB_TOKEN"
    provider = "GitHub"

    @classmethod
    def read_permissions(cls, document: object) -> "Iterator[Permission]":
        """VS Code's settings list commands, where false means to ask. The command line's list URLs."""
        import re

        from stilltrue.hosts import permissions as lists

        commands = lists.under(document, "chat.tools.terminal.autoApprove")
        for written, setting in commands.items() if isinstance(commands, dict) else ():
            approves = lists.under(setting, "approve") if isinstance(setting, dict) else setting
            if not isinstance(approves, bool):
                continue
            decision = "allow" if approves else "ask"
            if not re.fullmatch(r"/.+/[a-z]*", written):
                yield lists.command(decision, written, written, is_prefix=True)
            elif plain := re.fullmatch(r"/\^([\w :-]+)(?:\\b|(\$))?/", written):
                yield lists.command(decision, written, plain[1], is_prefix=not plain[2])
            else:
                yield lists.Permission(decision, written)
        for key, decision in (("allowedUrls", "allow"), ("deniedUrls", "deny")):
            for url in lists.texts(lists.under(document, key)):
                yield lists.Permission(decision, url, "fetch", url)

    @classmethod
    def launch(cls, job: "Job") -> "Launch":
        from stilltrue.hosts.headless import DOLLARS_PER_TOKEN, Launch, mapping_at, objects_in, read_if_there

        settings = next(objects_in(read_if_there(os.path.join(cls.home(), "mcp-config.json"))), {})
        credits = round(job.max_tokens * DOLLARS_PER_TOKEN * _CREDITS_PER_DOLLAR)
        arguments = [
            *("--output-format=json", f"--usage-output-file={os.path.join(job.folder, _USAGE_FILE)}"),
            *("--available-tools=view,grep,rg,glob", "--disallow-temp-dir", "--no-ask-user"),
            *("--trust-folder", "--no-custom-instructions", "--no-remote-export", "--disable-builtin-mcps"),
            *(f"--disable-mcp-server={name}" for name in mapping_at(settings, "mcpServers")),
            f"--max-ai-credits={max(credits, _FEWEST_CREDITS)}",
        ]
        if job.model:
            arguments.append(f"--model={job.model}")
        files = {".github/copilot/settings.json": '{"disableAllHooks": true}', _USAGE_FILE: ""}
        return Launch(arguments, job.prompt, {"COPILOT_ALLOW_ALL": "false"}, files)

    @classmethod
    def read_answer(cls, job: "Job", out: str, err: str) -> "Answer":
        from stilltrue.hosts.headless import Answer, mapping_at, objects_in, read_if_there, text_at, total

        text, error = "", ""
        for event in objects_in(out):
            if event.get("type") == "assistant.message":
                text, error = text_at(event, "data", "content"), ""
            elif event.get("type") == "session.error":
                error = text_at(event, "data", "message")
        usage = next(objects_in(read_if_there(os.path.join(job.folder, _USAGE_FILE))), {})
        models = mapping_at(usage, "modelMetrics")
        counts = (total(mapping_at(models, name, "usage"), "inputTokens", "outputTokens") for name in models)
        return Answer(text, sum(counts), error)

    @classmethod
    def saved_runs(cls, job: "Job") -> set[str]:
        """Copilot cannot be told to save no session, and `--continue` takes the latest of any folder."""
        import glob

        folders = glob.glob(os.path.join(glob.escape(cls.home()), "session-state", "*"))
        return {folder for folder in folders if cls.folder_of_session(folder) == job.folder}

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        return os.path.join(cls.home(), "hooks", "stilltrue.json"), os.path.join(
            cls.home(), "mcp-config.json"
        )

    @classmethod
    def folder_of_session(cls, saved: str) -> str:
        """Return the folder in which a saved session last worked, or an empty string."""
        from stilltrue.hosts.headless import read_if_there

        rows = read_if_there(os.path.join(saved, "workspace.yaml")).splitlines()
        return next((row.removeprefix("cwd: ").strip("'\"") for row in rows if row.startswith("cwd: ")), "")

    @classmethod
    def hook_entry(cls, event: str, commands: Mapping[str, str]) -> Json:
        return {
            "type": "command",
            "bash": commands["sh"],
            "powershell": commands["powershell"],
            "timeoutSec": TIMEOUT_SECONDS,
        }

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        return name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md") or name.startswith(f"{Claude.rules_folder}/")

    @classmethod
    def real_sender(cls, payload: Json) -> str:
        """The cloud agent and VS Code also run Copilot's hooks."""
        if any(map(os.environ.get, CLOUD_VARIABLES)):
            return "copilot-cloud"
        return VSCode.name if cls is Copilot and _is_from_vscode(payload) else cls.name

    def read_event(self) -> HookEvent:
        event = super().read_event()
        return event._replace(
            # Inside a subagent, the session's id is the subagent's own.
            session=self.text("parentAgentId", "parent_agent_id") or event.session,
            # Nothing fires after a compaction, so the brief goes out at the first chance after this.
            reset_by="compact" if self.event == "pre-compact" else event.reset_by,
            continues_by_prompt=True,
            lost=("session-start", "pre-tool") if self.text("source") == "resume" else (),
        )

    def action_names(self) -> tuple[str, ...]:
        """Copilot joins the names of server and tool with a hyphen, which either name may also hold."""
        splits = [(self.tool[:at], self.tool[at + 1 :]) for at, char in enumerate(self.tool) if char == "-"]
        return (*(f"{server}.{tool}" for server, tool in splits), *(tool for _, tool in splits), self.tool)

    def has_run(self) -> bool:
        result = self.payload.get("toolResult", self.payload.get("tool_result"))
        kind = result.get("resultType", result.get("result_type")) if isinstance(result, dict) else ""
        return kind not in ("denied", "rejected")

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("toolResult", self.payload.get("tool_result"))
        if not isinstance(result, dict):
            error = self.text("error")
            return call._replace(output=error, failed=True if error else None)
        output = text_of(result.get("textResultForLlm", result.get("text_result_for_llm")))
        if call.action == "read":
            call = _with_lines_shown(call, output)
        _, has_ended, status = output[-100:].rstrip().rpartition("with exit code ")
        return call._replace(
            output=output,
            failed=status != "0>" if has_ended and status.endswith(">") else None,
            replaceable=not output.startswith(_ALREADY_CUT),
        )

    def answer(self, reply: Reply) -> Json:
        if reply.request:
            return super().answer(reply)
        result = {"resultType": "success", "textResultForLlm": reply.output} if reply.output else None
        return without_empty(additionalContext=reply.context, modifiedResult=result)

    def format_decision(self, decision: str, reason: str) -> Json:
        own_form = {"permissionDecision": decision, "permissionDecisionReason": reason}
        if "toolName" in self.payload:
            return own_form
        # The payload imitates Claude Code's, or is unreadable and may be VS Code's, which needs that form.
        return {**own_form, "hookSpecificOutput": {"hookEventName": "PreToolUse", **own_form}}


def _is_from_vscode(payload: Json) -> bool:
    """Tell VS Code's payloads from those that Copilot CLI sends to a hook with a name in PascalCase.

    A tool's name counts first, so that the gate knows the tool. The environment counts last, since an editor
    inherits that of the shell which started it.
    """
    if "hook_event_name" not in payload or payload.keys() & _NOT_FROM_VSCODE:
        return False
    tool = text_of(payload.get("tool_name"))
    is_copilots = tool in (*Copilot.tools, *Copilot.fetch_tools, *Copilot.shell_input_tools)
    if (tool in VSCode.tools) != is_copilots:
        return not is_copilots
    if "copilot-chat" in text_of(payload.get("transcript_path")).lower():
        return True
    return not os.environ.get("COPILOT_CLI")


def _with_lines_shown(call: ToolCall, output: str) -> ToolCall:
    """Take from a read the lines that Copilot says it has not shown, though it reports a success."""
    if output.startswith(_NOT_SHOWN):
        return call._replace(lines=())
    last_row = output[-400:].rpartition("\n")[2]
    if last_row.startswith(_READ_ON_FROM):
        end = whole_number(last_row.removeprefix(_READ_ON_FROM).partition(",")[0])
        return call._replace(lines=tuple((first, end - 1) for first, _ in call.lines if first < end))
    return call
