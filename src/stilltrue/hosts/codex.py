"""Describes Codex."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.hosts.events import Action, Reply, ToolCall
from stilltrue.hosts.host import TIMEOUT_SECONDS, Host, Project, is_all_text, text_of

if TYPE_CHECKING:
    from stilltrue.hosts.headless import Answer, Job, Launch
    from stilltrue.hosts.permissions import Permission

_ALREADY_CUT = ("Warning: truncated output", "Total output lines: ")
_TRANSCRIPT_TAIL_BYTES = 2**19
# Given a longer timeout for the end of a session, Codex warns at every start.
_MAX_SECONDS_AT_END = 3
_DECISIONS = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}
_MAX_ALTERNATIVES = 200
_OFF_WHEN_HEADLESS = """apps browser_use computer_use goals hooks image_generation memories multi_agent
    multi_agent_v2 plugins shell_snapshot tool_suggest unbounded_connection_retries view_image"""
_UNGATED = {
    "": """create_goal environment_info exec get_context_remaining get_goal list_agent_models
        list_available_plugins_to_install list_mcp_resource_templates list_mcp_resources new_context
        request_permissions request_user_input request_user_input_async send_message_to_user_async tool_search
        update_goal update_plan wait wait_for_environment
        close_agent followup_task interrupt_agent list_agents resume_agent send_input send_message spawn_agent
        stop_agent wait_agent""",
    "clock": "curr_time sleep",
    "collaboration": """followup_task interrupt_agent list_agents send_message spawn_agent stop_agent
        wait_agent create_channel get_channels list_threads post read_post read_thread search_posts subscribe
        unsubscribe""",
    "history": "list_items list_windows read_item search_contents",
    "memories": "add_ad_hoc_note list read search",
    "multi_agent_v1": "close_agent resume_agent send_input spawn_agent wait_agent",
    "notes": "append_to_file list_files_by_prefix read_file search_contents write_file",
    "skills": "list read",
}
"""The tools by their namespace, which a hook sees before the tool's name with nothing between them."""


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
    permission_files = (".codex/rules/*.rules", "~/.codex/rules/*.rules")
    trust = "start Codex here, trust the project, and approve each stilltrue hook in /hooks"
    user_trust = "start it again, and approve each stilltrue hook in /hooks"
    project_signs = (".codex", "AGENTS.override.md")
    programs = ("codex",)

    agent_variables = ("CODEX_THREAD_ID", "CODEX_SANDBOX")
    session_variables = ("CODEX_SESSION_ID",)
    home_variable = "CODEX_HOME"
    agent_files = ("memories",)

    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    instruction_kind = "agents"
    instruction_rank = 20
    max_instruction_bytes = 32 * 1024
    skill_folders = (".agents", ".codex")

    tools: Mapping[str, Action] = {"Bash": "shell", "apply_patch": "write", "view_image": "read"}
    shell_input_tools: Mapping[str, str] = {"write_stdin": "chars"}
    ungated_tools = tuple(space + tool for space, names in _UNGATED.items() for tool in names.split())
    named_tools = """image_genimagegen multi_env_copy_file read_mcp_resource request_plugin_install web_search
        webrun""".split()

    login = "run 'codex login', or set CODEX_API_KEY"
    provider = "OpenAI"

    @classmethod
    def read_permissions(cls, document: object) -> "Iterator[Permission]":
        """A file of rules is in Starlark, whose calls with literal arguments read as Python's do."""
        import ast
        import shlex
        from itertools import islice, product

        from stilltrue.hosts import permissions as lists

        for node in ast.walk(ast.parse(str(document))):
            if not isinstance(node, ast.Call) or ast.unparse(node.func) != "prefix_rule":
                continue
            given = dict(zip(("pattern", "decision"), node.args, strict=False))
            given |= {str(each.arg): each.value for each in node.keywords}
            try:
                decision = _DECISIONS[ast.literal_eval(given["decision"]) if "decision" in given else "allow"]
                # A list in place of a word holds its alternatives.
                choices = product(*map(lists.texts, ast.literal_eval(given["pattern"])))
            except (ValueError, TypeError, KeyError):
                yield lists.Permission("ask", ast.unparse(node))
                continue
            for words in islice(choices, _MAX_ALTERNATIVES):
                yield lists.Permission(decision, shlex.join(words), "shell", shlex.join(words))

    @classmethod
    def launch(cls, job: "Job") -> "Launch":
        """Codex reads files through its shell, so its sandbox is what keeps the run read-only."""
        from stilltrue.hosts.headless import Launch

        readable = (":minimal", ":workspace_roots", _installation(job))
        budget = f"enabled=true,limit_tokens={job.max_tokens},reminder_at_remaining_tokens=[]"
        settings = [
            # This mode alone could read the whole disk. The profile after it takes its place.
            'sandbox_mode="read-only"',
            'default_permissions="stilltrue"',
            "permissions.stilltrue.filesystem=" + _toml_table(dict.fromkeys(readable, '"read"')),
            *('approval_policy="never"', 'web_search="disabled"', "notify=[]", "project_doc_max_bytes=0"),
            *("allow_login_shell=false", 'shell_environment_policy.inherit="core"'),
            *("agents.enabled=false", "skills.include_instructions=false"),
            "mcp_servers=" + _toml_table(dict.fromkeys(_server_names(), "{enabled=false}")),
            *(f"features.{name}=false" for name in _OFF_WHEN_HEADLESS.split()),
            f"features.rollout_budget={{{budget}}}",
        ]
        # A rule of the user's could let a command out of the sandbox.
        arguments = ["exec", "--json", "--ephemeral", "--ignore-rules"]
        arguments += (f"--config={each}" for each in settings)
        if job.model:
            arguments.append(f"--model={job.model}")
        return Launch([*arguments, "-"], job.prompt)

    @classmethod
    def read_answer(cls, job: "Job", out: str, err: str) -> "Answer":
        from stilltrue.hosts.headless import Answer, mapping_at, objects_in, text_at, total

        text, tokens, error = "", 0, ""
        commands = []
        for event in objects_in(out):
            tokens += total(mapping_at(event, "usage"), "input_tokens", "output_tokens")
            if text_at(event, "item", "type") == "agent_message":
                text = text_at(event, "item", "text")
            elif event.get("type") == "turn.failed":
                error = text_at(event, "error", "message")
            elif event.get("type") == "item.completed" and "exit_code" in mapping_at(event, "item"):
                commands.append(event["item"])
        outputs = [text_at(each, "aggregated_output") for each in commands if each["exit_code"]]
        broken = [output for output in outputs if output.startswith(("bwrap: ", "sandbox-exec: "))]
        if broken and len(outputs) == len(commands):
            # The model could open no file, so its answer is not to be relied on.
            error = f"its sandbox does not start ({broken[0].strip()})"
        return Answer(text, tokens, error, capped=error == "budget reached")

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


def _installation(job: "Job") -> str:
    """Return where Codex is installed. It starts itself again inside its sandbox, and brings its own `rg`."""
    import subprocess

    real = os.path.realpath(job.program)
    before, packages, _ = real.partition("/node_modules/")
    if packages:
        return f"{before}/node_modules"
    # A version manager's shim hides the program, but Codex gives its commands a link to itself.
    script = 'readlink "$(command -v apply_patch)"'
    asking = [job.program, "sandbox", '--config=sandbox_mode="read-only"', "--", "/bin/sh", "-c", script]
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run(asking, cwd=job.folder, input=b"", capture_output=True, timeout=30, check=True)
        if os.path.isfile(linked := os.fsdecode(said.stdout.strip())):
            real = linked
    package = os.path.dirname(os.path.dirname(real))
    return package if os.path.exists(os.path.join(package, "codex-package.json")) else real


def _server_names() -> list[str]:
    """Return the MCP servers in the user's and the machine's settings, as no switch turns them all off."""
    import tomllib

    from stilltrue.hosts.headless import mapping_at, read_if_there

    names: list[str] = []
    for folder in (Codex.home(), "/etc/codex"):
        path = os.path.join(folder, "config.toml")
        try:
            names += mapping_at(tomllib.loads(read_if_there(path)), "mcp_servers")
        except ValueError as error:
            raise InputError(f"cannot turn off the MCP servers in {path}; mend its TOML ({error})") from None
    return names


def _toml_table(values: Mapping[str, str]) -> str:
    pairs = (f"{json.dumps(key, ensure_ascii=False)}={value}" for key, value in values.items())
    return "{" + ",".join(pairs) + "}"
