"""Describes Gemini CLI."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, HookEvent, Reply, ToolCall
from stilltrue.hosts.host import TIMEOUT_SECONDS, Host, Project, is_all_text, text_of, whole_number

if TYPE_CHECKING:
    from stilltrue.hosts.headless import Answer, Job, Launch
    from stilltrue.hosts.permissions import Permission

_SUBAGENT_TOOL = "invoke_agent"
_SETTINGS = ".gemini/settings.json"
_TOKENS_PER_TURN = 8000
"""About the least that a request costs, as each carries Gemini's own prompt."""


class Gemini(Host):
    name = "gemini"

    hooks_file = _SETTINGS
    # Nothing tells of a compaction. PreCompress fires before every request, so it gets no hook.
    hook_events: Mapping[str, str] = {
        "SessionStart": "session-start",
        "BeforeAgent": "user-prompt",
        "BeforeTool": "pre-tool",
        "AfterTool": "post-tool",
        "AfterAgent": "stop",
        "SessionEnd": "session-end",
    }
    servers_files = (_SETTINGS,)
    allows_json_comments = True
    other_settings = (".gemini/trustedfolders.json", ".gemini/extensions/extension-enablement.json")
    hook_folders = (".gemini/extensions/stilltrue",)
    credential_files = ("~/.gemini/oauth_creds.json",)
    permission_files = (_SETTINGS, ".gemini/policies/*.toml", f"~/{_SETTINGS}", "~/.gemini/policies/*.toml")
    trust = "start Gemini here and trust the folder; with -p, set GEMINI_CLI_TRUST_WORKSPACE=true"
    project_signs = (".gemini", "GEMINI.md")
    programs = ("gemini",)

    agent_variables = ("GEMINI_CLI",)
    agent_files = ("tmp/*/plans", "tmp/*/*/plans", "tmp/*/memory")

    instruction_files = ("GEMINI.md",)
    expands_imports = True
    skill_folders = (".agents", ".gemini")

    tools: Mapping[str, Action] = {
        "run_shell_command": "shell",
        "read_file": "read",
        "replace": "write",
        "write_file": "write",
        "grep_search": "search",
        "search_file_content": "search",
    }
    listing_tools = ("glob", "list_directory", "read_many_files")
    fetch_tools = ("web_fetch",)
    ungated_tools = f"""{_SUBAGENT_TOOL} activate_skill ask_user complete_task enter_plan_mode exit_plan_mode
        get_internal_docs list_background_processes list_mcp_resources read_background_output
        tracker_add_dependency tracker_create_task tracker_get_task tracker_list_tasks tracker_update_task
        tracker_visualize update_topic write_todos""".split()
    named_tools = ("google_web_search", "read_mcp_resource")
    own_tool_prefix = "mcp_stilltrue_"
    reworded_keys = ("instruction",)
    default_read_lines = 2000

    # With -p, context from the start is put before the prompt, and a resumed session then drops both.
    # So the brief waits for the first prompt, with which it reaches the same request.
    context_events = ("user-prompt", "post-tool")
    # It asks in a terminal, but with -p a question ends or hangs the run, and both look the same to a hook.
    can_ask = False

    login = "run 'gemini' and sign in, or set GEMINI_API_KEY"
    provider = "Google"

    @classmethod
    def read_permissions(cls, document: object) -> "Iterator[Permission]":
        from stilltrue.hosts import permissions as lists

        decisions = {"allowed": "allow", "confirmationRequired": "ask", "exclude": "deny"}
        entries = list(lists.calls(lists.under(document, "tools"), decisions))
        entries += lists.calls(document, {"allowedTools": "allow", "excludeTools": "deny"})
        for decision, written, tool, what in entries:
            is_shell = tool in ("run_shell_command", "ShellTool")
            yield lists.Permission(decision, written, "shell" if is_shell else "", what)
        rules = lists.under(document, "rule")
        yield from _policy(
            [each for each in rules if isinstance(each, dict)] if isinstance(rules, list) else []
        )

    @classmethod
    def launch(cls, job: "Job") -> "Launch":
        from stilltrue.hosts.headless import Launch

        settings = {
            "tools": {"core": ["read_file", "grep_search", "glob", "list_directory"], "discoveryCommand": ""},
            "hooksConfig": {"enabled": False},
            "skills": {"enabled": False},
            "experimental": {"enableAgents": False},
            # Its only cap is on the number of requests.
            "model": {"maxSessionTurns": max(1, job.max_tokens // _TOKENS_PER_TURN)},
        }
        arguments = ["--output-format=json", "--approval-mode=default", "--extensions=none"]
        # An empty list would allow every server, so this names one that nobody has.
        arguments.append("--allowed-mcp-server-names=stilltrue-allows-none")
        if job.model:
            arguments.append(f"--model={job.model}")
        # Without the backslash, an @word in the prompt would bring in the files that match it.
        prompt = job.prompt.replace("@", "\\@")
        if "@" in prompt:
            prompt = f"A backslash before an at sign below is not part of the text.\n{prompt}"
        trust = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return Launch(arguments, prompt, trust, {_SETTINGS: json.dumps(settings)})

    @classmethod
    def read_answer(cls, job: "Job", out: str, err: str) -> "Answer":
        from stilltrue.hosts.headless import Answer, mapping_at, objects_in, text_at, total

        result = next((each for each in objects_in(out + err) if "session_id" in each), {})
        models = mapping_at(result, "stats", "models")
        tokens = sum(total(mapping_at(models, name, "tokens"), "total") for name in models)
        is_capped = text_at(result, "error", "type") == "FatalTurnLimitedError"
        # The model may copy the backslash that `launch` added, and doubles it in JSON.
        text = re.sub(r"\\{1,2}@", "@", text_at(result, "response"))
        return Answer(text, tokens, text_at(result, "error", "message"), is_capped)

    @classmethod
    def hook_entry(cls, event: str, commands: Mapping[str, str]) -> Json:
        entry = super().hook_entry(event, commands)
        return {"name": f"stilltrue-{event}", **entry, "timeout": TIMEOUT_SECONDS * 1000}

    @classmethod
    def home(cls) -> str:
        """Its variable stands for the user's home, and in its sandbox for macOS it writes under `.cache`."""
        user = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
        is_sandboxed = os.environ.get("SANDBOX") == "sandbox-exec"
        return os.path.join(user, ".cache/.gemini" if is_sandboxed else ".gemini")

    @classmethod
    def instruction_names(cls, project: Project) -> Sequence[str]:
        """The project's settings, or else the user's, may name other files than GEMINI.md."""
        return (
            _configured_names(project.text(_SETTINGS))
            or _configured_names(project.user_text(os.path.join(cls.home(), "settings.json")))
            or cls.instruction_files
        )

    def read_event(self) -> HookEvent:
        event = super().read_event()
        prompt = event.prompt
        return event._replace(
            prompt=prompt.partition("</hook_context>")[2] if prompt.startswith("<hook_context>") else prompt,
            continues_by_prompt=True,
            accepts_context=event.accepts_context or event.reset_by == "clear" or self.tool == _SUBAGENT_TOOL,
        )

    def action_names(self) -> tuple[str, ...]:
        mcp = self.payload.get("mcp_context")
        if isinstance(mcp, dict):
            server, tool = text_of(mcp.get("server_name")), text_of(mcp.get("tool_name"))
        elif self.tool.startswith("mcp_"):
            server, _, tool = self.tool.removeprefix("mcp_").partition("_")
        else:
            return (self.tool,)
        return f"{server}.{tool}", tool, self.tool

    def urls(self) -> list[object]:
        words = text_of(self.arguments.get("prompt")).split()
        return super().urls() or [word.strip("<>()[],.'\"") for word in words if "://" in word]

    def call(self) -> ToolCall:
        if self.tool == _SUBAGENT_TOOL:
            return ToolCall("delegate", text_of(self.arguments.get("prompt")))
        call = super().call()
        if call.action != "search":
            return call
        # A search names what it finds from where it looked.
        place = os.path.join(self.folder(), text_of(self.arguments.get("dir_path")))
        return call._replace(folder=os.path.dirname(place) if os.path.isfile(place) else place)

    def lines_asked_for(self, arguments: Json) -> tuple[int, int]:
        """Gemini's `start_line` counts from 1, but the `offset` of its earlier versions counts from 0."""
        return super().lines_asked_for({**arguments, "offset": whole_number(arguments.get("offset")) + 1})

    def with_result(self, call: ToolCall) -> ToolCall:
        response = self.payload.get("tool_response")
        result = response.get("llmContent") if isinstance(response, dict) else response
        output = text_of(result).removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        if call.action == "shell":
            output = output.removeprefix("Output: ")
            last_lines = output.split("\n")[-4:]
            if any(line.startswith("Exit Code: ") and line != "Exit Code: 0" for line in last_lines):
                call = call._replace(failed=True)
            elif "PGID: " in last_lines[-1]:
                call = call._replace(failed=False)
        elif isinstance(response, dict) and call.action in ("read", "write"):
            call = _with_lines_reported(call, response)
        return call._replace(output=output, replaceable=is_all_text(result))

    def answer(self, reply: Reply) -> Json:
        if reply.output:
            # This is the only way to replace a result, and context beside it would be dropped.
            return {"decision": "deny", "reason": f"The tool ran.\n{reply.output}{reply.context}"}
        if reply.context and self.event == "pre-tool":
            # A subagent fires no event of its own, so its brief follows its task.
            task = f"{text_of(self.arguments.get('prompt'))}\n\n{reply.context}"
            return self.hook_specific_output(tool_input={**self.arguments, "prompt": task})
        return super().answer(reply)

    def format_decision(self, decision: str, reason: str) -> Json:
        return {"decision": decision, "reason": reason}


def _with_lines_reported(call: ToolCall, response: Json) -> ToolCall:
    """Add the lines that the result of a read says were shown, or the diff in the result of an edit."""
    display = response.get("returnDisplay")
    if response.get("error"):
        return call._replace(failed=True)
    if isinstance(display, dict) and call.edits:
        return call._replace(patch=text_of(display.get("fileDiff")))
    if isinstance(display, str) and display.startswith("Read lines "):
        first, _, last = display.split(" ")[2].partition("-")
        is_range = 0 < whole_number(first) <= whole_number(last)
        return call._replace(lines=((whole_number(first), whole_number(last)),) if is_range else ())
    return call


def _configured_names(settings_text: str) -> list[str]:
    """Return the names of the instruction files that Gemini's settings give."""
    # Most settings have neither `fileName` nor `contextFileName`, and a hook is spared the parsing.
    if "ileName" not in settings_text:
        return []
    string_or_comment = r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)'
    try:
        settings = json.loads(re.sub(string_or_comment, r"\1", settings_text, flags=re.DOTALL))
        names = settings.get("context", {}).get("fileName") or settings.get("contextFileName")
    except (ValueError, AttributeError, RecursionError):
        return []
    listed = names if isinstance(names, list) else [names]
    # As with imports, only Markdown is passed from one host to another.
    return [name for name in listed if isinstance(name, str) and name.lower().endswith(".md")]


def _policy(rules: list[Json]) -> "Iterator[Permission]":
    """Read the rules of a policy file. Of those that match a call, the one with the highest priority wins."""
    from stilltrue.hosts import permissions as lists

    found = []
    for rule in rules:
        decision = {"allow": "allow", "deny": "deny"}.get(text_of(rule.get("decision")), "ask")
        tools, server = lists.texts(rule.get("toolName")) or ["*"], text_of(rule.get("mcpName"))
        if prefixes := lists.texts(rule.get("commandPrefix")):
            entries = [lists.Permission(decision, each, "shell", each.strip()) for each in prefixes]
        elif server:
            entries = [
                lists.Permission(decision, f"{server} {each}", "tool", f"{server}.{each}") for each in tools
            ]
        else:
            entries = [lists.Permission(decision, text_of(rule.get("commandRegex")) or ", ".join(tools))]
        has_conditions = rule.keys() & {"argsPattern", "modes", "subagent", "toolAnnotations", "interactive"}
        priority = whole_number(rule.get("priority"))
        found += [(priority, each._replace(action="") if has_conditions else each) for each in entries]
    for priority, entry in found:
        # In a contract the strictest rule wins, so one cannot have exceptions.
        above = (each for higher, each in found if higher > priority and each.decision == "allow")
        has_exception = any(each.value.startswith(entry.value.rstrip("*")) for each in above)
        yield entry._replace(action="") if has_exception and entry.decision != "allow" else entry
