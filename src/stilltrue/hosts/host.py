"""Defines what stilltrue knows about a host. The defaults follow Claude Code, which most hosts copy.

A subclass describes its host in class attributes and class methods. An instance reads the payload of one
hook call, and words the answer. Every hook imports every host, so a host's file imports little, and has no
records or compiled patterns of its own.

Read every attribute below, since a default that does not fit raises no error. A host whose payloads differ
sets the `_keys`. One whose answers differ overrides `answer` and `format_decision`, and one whose results
differ overrides `with_result`. Where stilltrue is missing, the hook's command denies by exit status 2, so a
host must honour that for the gate to fail closed.
"""

import json
import os
import sys
from binascii import crc32
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, Protocol

from stilltrue import system
from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.hosts.events import WHOLE, Action, HookEvent, Kind, Reply, ToolCall

if TYPE_CHECKING:
    from stilltrue.hosts.headless import Answer, Job, Launch
    from stilltrue.hosts.permissions import Permission

OWN_TOOLS = {
    "recall": "query paths id",
    "remember": "text citations kind reason scope keep_both",
    "update_memory": "id action text citations reason scope",
    "brief": "query paths",
    "read_output": "handle start lines search",
    "recheck": "ids paths verdicts",
    "start_task": "name goal steps criteria scope watch require issue",
    "resume_task": "name pr",
    "update_task": "action number text reason forbid paths",
    "check_task": "run",
    "add_items": "name items shared",
    "claim_items": "name count lease shared",
    "update_claim": "name item token action error lease",
    "retry_items": "name items shared",
    "report_queue": "name shared",
    "get_state": "key history shared",
    "set_state": "key value if_version shared",
    "add_to_counter": "key amount shared",
    "get_cached": "key offset",
    "set_cached": "key value ttl preset",
    "add_point": "name value at",
    "get_trend": "name windows chart",
    "restore_folder": "id dir kind branch issue workflow",
    "save_folder": "id dir kind branch issue workflow",
}
"""Our MCP tools, each with the names of its arguments."""
TIMEOUT_SECONDS = 30
"""How long a host is told to wait for a hook."""
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Project(Protocol):
    """A host works out from these files which instructions it loads. Paths count from the root."""

    folders_to_cwd: list[str]
    """The root, which is an empty string, and each folder down to the one in which the host started."""

    def has(self, folder: str, name: str) -> bool: ...
    def size(self, folder: str, name: str) -> int: ...
    def text(self, path: str) -> str: ...
    def user_text(self, absolute_path: str) -> str: ...


class Host:
    name: str
    """The name that users type, and under which the agent's work is recorded."""
    client_names: tuple[str, ...] = ()
    """Any other names, in lower case, by which the host's agent introduces itself to an MCP server."""

    # Set-up. The gate keeps agents from changing any settings that are named here.

    runs_hooks_of: str = ""
    """The name of the host whose file of hooks serves this one too, so that `init` writes no other."""
    hooks_file: str
    """The JSON file, from the root, in which `init` puts the hooks."""
    hook_events: Mapping[str, str]
    """The events that get a hook. Each of the host's names maps to one of `events.EVENTS`."""
    groups_hooks: bool = True
    """Whether an event's hooks stand in groups. Otherwise they stand alone."""
    hooks_file_version: int = 0
    """The `version` that the file of hooks must have. Zero means that it has none."""
    denies_on_failure: Mapping[str, object] = {}
    """The fields that make the host deny a call whose hook cannot start, or times out."""
    servers_files: tuple[str, ...]
    """The JSON or TOML files that list MCP servers. The host reads only the first that exists."""
    servers_key: str = "mcpServers"
    allows_json_comments: bool = False
    other_settings: tuple[str, ...] = ()
    """Any other files, from the root or the user's home, that could turn a hook off or add a server."""
    user_settings: tuple[str, ...] = ()
    """How the paths of any more such files end, if these lie at a different place on each system."""
    hook_folders: tuple[str, ...] = ()
    """The folders, from the root or the user's home, in which any file may define a hook."""
    credential_files: tuple[str, ...] = ()
    """The files that hold the user's login, which the starter contract keeps agents from reading."""
    permission_files: tuple[str, ...] = ()
    """Globs, from the root or from `~`, for the files with its allow lists. See `read_permissions`."""
    trust: str
    """What a person must do before the host runs the project's hooks."""
    user_trust: str = "start it again"
    """What a person must do before it runs those in their own settings."""
    project_signs: tuple[str, ...] = ()
    """The files and folders which show that a project uses the host."""
    programs: tuple[str, ...] = ()
    """The programs which show, if they are on PATH, that a machine has the host."""

    # The environment.

    agent_variables: tuple[str, ...] = ()
    """The variables that the host sets in its agent's shell, and never in a person's terminal."""
    session_variables: tuple[str, ...] = ()
    """The variables that hold the session's id in the agent's shell."""
    home_variable: str = ""
    """The variable that moves the host's folder in the user's home."""
    project_variable: str = "CLAUDE_PROJECT_DIR"
    """The variable that tells a hook in which folder the session began."""
    agent_files: tuple[str, ...] = ()
    """Globs, from `home()`, for the plans and notes that the host tells its agent to write."""

    # Instruction files and skills.

    instruction_files: tuple[str, ...] = ()
    """The host's own files, strongest first. Each lies in the folder that it covers, or one folder down."""
    instruction_kind: str = ""
    """The kind under which those files are reported, if that is not the host's name."""
    instruction_rank: int = 100
    """In one folder, the files of a host with a lower rank outrank those of other hosts."""
    max_instruction_bytes: int = 0
    """How much of its instruction files the host reads. Zero means no limit."""
    expands_imports: bool = False
    """Whether `@path` in an instruction file brings in another file."""
    rules_folder: str = ""
    """The folder of rules, which are files that say in their front matter to which paths they apply."""
    rules_ending: str = ".md"
    rules_globs_key: str = "paths"
    rules_always_key: str = ""
    """The key that makes a rule always apply. If there is one, a rule with no globs must be asked for."""
    obeys_exclude_agent: bool = False
    """Whether the host skips a rule whose `excludeAgent` names the coding agent."""
    skill_folders: tuple[str, ...] = ()
    """The folders whose `skills` the host loads. The first is one that `init` may write to."""

    # Payloads. Of each of these lists of keys, the first that the payload has is used.

    session_keys: tuple[str, ...] = ("session_id", "sessionId", "conversation_id")
    cwd_keys: tuple[str, ...] = ("cwd",)
    tool_keys: tuple[str, ...] = ("tool_name", "toolName")
    arguments_keys: tuple[str, ...] = ("tool_input", "toolArgs")
    result_keys: Sequence[str] = (
        "tool_response toolResult tool_result tool_output error error_message".split()
    )

    # Tools. Every built-in one belongs in a list here. Any other is logged, and judged by its arguments.

    tools: Mapping[str, Action]
    """The tools that run a command, or that read, write or search files."""
    listing_tools: tuple[str, ...] = ()
    """The tools that list or gather files, which the gate decides as reads."""
    fetch_tools: tuple[str, ...] = ()
    shell_input_tools: Mapping[str, str] = {}
    """The tools that send a shell more to run, each with the argument that holds it."""
    ungated_tools: Sequence[str] = ()
    """The tools that talk to the user, keep the agent's notes, or start work whose own calls are gated."""
    named_tools: Sequence[str] = ()
    """The tools that reach the outside, schedule work, publish or remove. A contract knows them by name."""
    special_uses: Mapping[str, tuple[str, object, Kind]] = {}
    """The tools whose kind can differ from their list's, each with the argument, its value and that kind."""
    own_tool_prefix: str = "mcp__stilltrue__"
    """What the host puts before the names of our MCP tools."""
    command_key: str = "command"
    """The argument in which a shell tool has its command."""
    path_keys: Sequence[str] = "file_path path paths notebook_path absolute_path target_file".split()
    """The arguments in which a tool names files."""
    folder_keys: tuple[str, ...] = ("workdir", "dir_path", "working_directory", "cwd")
    """The arguments in which a shell tool names the folder to run in."""
    reworded_keys: tuple[str, ...] = ()
    """The arguments of a write that the model rewords on a retry, and that an approval must ignore."""
    default_read_lines: int = 0
    """How many lines a read tool shows if it is given no limit. Zero means all of them."""

    # Answers.

    context_events: Sequence[str] = "session-start subagent-start user-prompt pre-tool post-tool".split()
    """The events at which context in a hook's answer reaches the model."""
    can_ask: bool = False
    """Whether a hook can have the host ask the user about a tool call."""
    without_a_person: str = ""
    """What to tell an agent that needs an approval, if no person can ever reach its machine."""
    pushing_tool: str = ""
    """The tool that commits and pushes all work, on a host whose machine is thrown away afterwards."""

    # Headless runs. A host that has them also overrides `launch` and `read_answer`.

    login: str = ""
    """How a person logs in. It is empty for a host that cannot be run headless and read-only."""
    provider: str = ""
    """Whose model the host uses unless the user chooses another's."""

    @classmethod
    def launch(cls, job: "Job") -> "Launch":
        """Say how to run the host so that it can only read the job's folder, with no hook, server or web."""
        raise NotImplementedError

    @classmethod
    def read_answer(cls, job: "Job", out: str, err: str) -> "Answer":
        """Read what a headless run printed on standard output and standard error."""
        raise NotImplementedError

    @classmethod
    def saved_runs(cls, job: "Job") -> set[str]:
        """Return the folders in which the host saved headless runs, if it would offer them to the user."""
        return set()

    @classmethod
    def hook_entry(cls, event: str, commands: Mapping[str, str]) -> Json:
        """Return the entry in the file of hooks for one of our events.

        `commands` has the command line for `sh`, for `powershell`, and for `either` of them.
        """
        return {"type": "command", "command": commands["either"], "timeout": TIMEOUT_SECONDS}

    @classmethod
    def home(cls) -> str:
        """Return the folder of the user's own settings."""
        return os.environ.get(cls.home_variable) or os.path.join(os.path.expanduser("~"), f".{cls.name}")

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        """Return the user's own file of hooks and that of MCP servers, or nothing if there are none."""
        names = map(os.path.basename, (cls.hooks_file, cls.servers_files[0]))
        return tuple(os.path.join(cls.home(), name) for name in names)

    @classmethod
    def user_server(cls, server: Json) -> Json:
        """Return the entry for our MCP server in the user's own settings, given that for a project."""
        return server

    @classmethod
    def settings_files(cls) -> tuple[str, ...]:
        return cls.hooks_file, *cls.servers_files, *cls.other_settings

    @classmethod
    def read_permissions(cls, document: object) -> "Iterable[Permission]":
        """Read one of `permission_files`. JSON and TOML come parsed, and any other file comes as text."""
        return ()

    @classmethod
    def instruction_names(cls, project: Project) -> Sequence[str]:
        """Return the names of the instruction files that the host looks for in this project."""
        return cls.instruction_files

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        """Tell whether the host loads an instruction file or a rule that belongs to another host."""
        return False

    @classmethod
    def is_overridden(cls, project: Project, folder: str, name: str) -> bool:
        """Tell whether another file takes this one's place, so that the host's agent is not to get it."""
        return False

    @classmethod
    def reaches(cls, project: Project, folder: str) -> bool:
        """Tell whether the host loads the instruction files of a folder at all."""
        return True

    @classmethod
    def real_sender(cls, payload: Json) -> str:
        """Name the host that sent a payload to this host's hook, since some hosts run another's hooks."""
        return cls.name

    # The rest reads the payload of one hook call, and words the answer.

    def __init__(self, event: str, payload: Json) -> None:
        self.event = event
        self.payload = payload

    def read_event(self) -> HookEvent:
        """Return the payload in the form that is the same for every host."""
        source = self.text("source") if self.event == "session-start" else ""
        resets: dict[str, Literal["compact", "clear"]] = {"compact": "compact", "clear": "clear"}
        return HookEvent(
            host=self.name,
            event=self.event,
            # With no id, nothing can be known to have been sent, so the call counts as a new session.
            session=self.text(*self.session_keys) or os.urandom(8).hex(),
            cwd=self.folder(),
            subagent=self.text("agent_id", "agentId"),
            accepts_context=self.event in self.context_events,
            reset_by=resets.get(source, ""),
            prompt=self.text("prompt") if self.event == "user-prompt" else "",
            call=self.call() if self.event in ("pre-tool", "post-tool") else ToolCall(),
            said=self._said() if self.event in ("post-tool", "stop") else "",
            continued=bool(self.payload.get("stop_hook_active")),
        )

    def _said(self) -> str:
        """Return an answer, or a call's arguments without paths and without the lines that an edit keeps."""
        if self.event == "stop":
            return text_of(self.payload.get("last_assistant_message") or self.payload.get("prompt_response"))
        arguments = self.arguments
        edits = arguments.get("edits")
        lines: list[str] = []
        for part in (arguments, *(edits if isinstance(edits, list) else ())):
            if isinstance(part, dict):
                kept = set(text_of(part.get("old_string") or part.get("old_str")).split("\n"))
                values = (text_of(value) for key, value in part.items() if key not in self.path_keys)
                lines += (line for value in values for line in value.split("\n") if line not in kept)
        if "*** Begin Patch" in lines:
            lines = [line for line in lines if line.startswith("+")]
        return "\n".join(lines)

    def folder(self) -> str:
        """Return the folder in which the agent is working."""
        folder = self.text(*self.cwd_keys)
        return os.path.abspath(folder) if os.path.isdir(folder) else os.getcwd()

    @property
    def tool(self) -> str:
        return self.text(*self.tool_keys)

    @property
    def arguments(self) -> Json:
        given = next((self.payload[key] for key in self.arguments_keys if key in self.payload), None)
        if given is None:
            return {}
        if isinstance(given, str) and given.startswith("{"):
            with suppress(ValueError):
                return dict(json.loads(given))
        # Any other value is kept, so that the gate does not take it for an empty command.
        return given if isinstance(given, dict) else {self.command_key: given}

    @property
    def is_own_tool(self) -> bool:
        prefix = self.own_tool_prefix
        return self.tool.startswith(prefix) and self.tool.removeprefix(prefix) in OWN_TOOLS

    @property
    def kind(self) -> Kind:
        """Return what the call does. Only this host's lists count, and none of them for an MCP tool."""
        tool = self.tool
        if self.is_own_tool:
            return "own"
        if self.action_names()[0] != tool:
            return "mcp"
        if tool in self.special_uses:
            key, value, special = self.special_uses[tool]
            if self.arguments.get(key) == value:
                return special
        lists: dict[Kind, Iterable[str]] = {
            "listing": self.listing_tools,
            "fetch": self.fetch_tools,
            "input": self.shell_input_tools,
            "ungated": self.ungated_tools,
            "named": self.named_tools,
        }
        return self.tools.get(tool) or next((kind for kind in lists if tool in lists[kind]), "unknown")

    def urls(self) -> list[object]:
        """Return what a fetch tool is to open."""
        return [self.arguments["url"]] if "url" in self.arguments else []

    def action_names(self) -> tuple[str, ...]:
        """Return the names by which a contract may know the tool. An MCP tool's first is `server.tool`."""
        server, _, tool = self.tool.removeprefix("mcp__").partition("__")
        if self.tool.startswith("mcp__") and tool:
            return f"{server}.{tool}", tool, self.tool
        return (self.tool,)

    def call(self) -> ToolCall:
        arguments, action = self.arguments, self.kind
        if action == "own":
            call = ToolCall("own", self.tool.removeprefix(self.own_tool_prefix))
        elif action == "shell":
            folder = next((arguments[key] for key in self.folder_keys if arguments.get(key)), "")
            command = text_of(arguments.get(self.command_key))
            call = ToolCall(
                action, command, folder=text_of(folder), in_powershell=self.is_powershell(self.tool)
            )
        elif action == "read":
            call = ToolCall(action, paths=self._paths(arguments), lines=(self.lines_asked_for(arguments),))
        elif action == "write":
            call = self._with_change(ToolCall(action, paths=self._paths(arguments)), arguments)
        elif action in ("search", "delegate"):
            call = ToolCall(action, paths=self._paths(arguments))
        else:
            call = ToolCall()
        return self.with_result(call) if self.event == "post-tool" else call

    def is_powershell(self, tool: str) -> bool:
        """Tell whether a tool's commands are PowerShell, as most are on Windows."""
        if tool in ("Bash", "Monitor"):  # Other hosts give Claude's name to whichever shell they have.
            return not system.IS_POSIX and self.name != "claude"
        return "powershell" in tool.lower() or not (system.IS_POSIX or "bash" in tool.lower())

    def call_name(self) -> str:
        """Name a call by the host's id for it, or else by its arguments. Its folder may change as it runs."""
        call = self.payload.get("tool_use_id") or [self.tool, self.arguments]
        name = json.dumps([self.text(*self.session_keys), call], sort_keys=True, default=str)
        return f"{crc32(name.encode()):08x}"

    def has_run(self) -> bool:
        """Tell whether the tool of a post-tool event was started, even if it then failed."""
        return True

    def lines_asked_for(self, arguments: Json) -> tuple[int, int]:
        """Return the first and the last line that a read tool's arguments ask for."""
        span = arguments.get("view_range")
        if not isinstance(span, list) or len(span) != 2:
            span = [arguments.get("start_line", arguments.get("offset")), arguments.get("end_line")]
        first, last = max(1, whole_number(span[0])), whole_number(span[1])
        if last >= first:
            return first, last
        limit = max(0, whole_number(arguments.get("limit"))) or self.default_read_lines
        return first, first + limit - 1 if limit else sys.maxsize

    def with_result(self, call: ToolCall) -> ToolCall:
        """Add the output of a call that has ended, whether it failed, and whether it can be replaced."""
        return call._replace(output=text_of(self.payload.get("tool_response")))

    def answer(self, reply: Reply) -> Json:
        """Return a reply in the host's form, which is empty if there is nothing to say."""
        if reply.request:
            return {"decision": "block", "reason": reply.request}
        notice = without_empty(systemMessage=reply.notice)
        return {**notice, **self.hook_specific_output(additionalContext=reply.context)}

    def format_decision(self, decision: str, reason: str) -> Json:
        """Return `ask` or `deny` in the host's form.

        To allow a call, a hook says nothing, so that the host's own approval still applies.
        """
        return self.hook_specific_output(permissionDecision=decision, permissionDecisionReason=reason)

    def hook_specific_output(self, **values: object) -> Json:
        if not any(values.values()):
            return {}
        return {"hookSpecificOutput": {"hookEventName": self.event_name(), **without_empty(**values)}}

    def event_name(self) -> str:
        """Return the host's name for the event that is being answered."""
        if self.event == "pre-tool" and (given := self.payload.get("hook_event_name")):
            # A host drops an answer that names another event, and with it a denial.
            return str(given)
        return next(name for name, event in self.hook_events.items() if event == self.event)

    def text(self, *keys: str) -> str:
        """Return the payload's text under the first of these keys that has any."""
        return next(filter(None, (fields.optional(self.payload, key, str, "") for key in keys)), "")

    def _with_change(self, call: ToolCall, arguments: Json) -> ToolCall:
        """Add what a write tool's arguments say about the place of its change."""
        if patch := self._patch(arguments):
            return call._replace(patch=patch)
        if "insert_line" in arguments:
            above = max(0, whole_number(arguments["insert_line"]))
            text = _first_text(arguments, "new_str", "insert_text")
            if self.event == "post-tool":
                return call._replace(lines=((above + 1, above + 1 + text.rstrip("\n").count("\n")),))
            return call._replace(lines=((max(1, above), above + 1),))
        listed = arguments.get("edits")
        given = (
            [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else [arguments]
        )
        edits = tuple(_edit(each) for each in given if "old_string" in each or "old_str" in each)
        # An edit with no old text makes a new file.
        makes_file = arguments.get("old_string") == ""
        if makes_file or self.tool == "Delete" or arguments.keys() & {"content", "contents", "file_text"}:
            return call._replace(lines=tuple(WHOLE))
        return call._replace(edits=edits)

    def _patch(self, arguments: Json) -> str:
        text = text_of(arguments.get(self.command_key) or arguments.get("input"))
        return text if "*** " in text else ""

    def _paths(self, arguments: Json) -> tuple[str, ...]:
        paths: list[object] = []
        for key in self.path_keys:
            value = arguments.get(key)
            paths += value if isinstance(value, list) else [value]
        paths += patched_files(self._patch(arguments))
        return tuple(path for path in paths if path and isinstance(path, str))


def patched_files(patch: str) -> list[str]:
    """Several hosts take the patches that OpenAI's models write, which name each file in a header."""
    headers = (line for line in patch.split("\n") if line.lstrip().startswith(_PATCH_HEADERS))
    return [line.partition(": ")[2].strip() for line in headers]


def _first_text(arguments: Json, *keys: str) -> str:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), "")


def _edit(arguments: Json) -> tuple[str, str, bool]:
    old = _first_text(arguments, "old_string", "old_str")
    new = _first_text(arguments, "new_string", "new_str")
    is_everywhere = arguments.get("replace_all") or arguments.get("allow_multiple")
    return old, new, bool(is_everywhere) or whole_number(arguments.get("expected_replacements")) > 1


def whole_number(value: object) -> int:
    """Return an argument as a whole number, which a model may also write as text, or else 0."""
    text = str(value).strip().removesuffix(".0") if isinstance(value, int | float | str) else ""
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 15 else 0


def text_of(result: Any) -> str:
    """Return the text of a string, of MCP's list of content blocks, or of a result that has such a list."""
    if isinstance(result, dict):
        return text_of(result.get("content", result.get("text")))
    if isinstance(result, list):
        return "\n".join(filter(None, map(text_of, result)))
    return result if isinstance(result, str) else ""


def is_all_text(result: Any) -> bool:
    """Tell whether a preview could replace a tool's result without losing, say, an image."""
    blocks = result.get("content") if isinstance(result, dict) else result
    return isinstance(blocks, str) or (isinstance(blocks, list) and all(map(text_of, blocks)))


def without_empty(**values: object) -> Json:
    return {name: value for name, value in values.items() if value}
