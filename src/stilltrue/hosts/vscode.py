"""Describes the agent that is built into VS Code. It runs Copilot CLI's hooks, with payloads of its own.

VS Code can also start Copilot CLI, Claude Code or Codex, and each of those is then its own host.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from stilltrue.base.fields import Json
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.events import Action, HookEvent, Kind, Reply, ToolCall
from stilltrue.hosts.host import Host, Project, text_of, whole_number, without_empty

_RENAMED = {
    "filePath": "file_path",
    "dirPath": "absolute_path",
    "uri": "path",
    "oldString": "old_string",
    "newString": "new_string",
    "startLine": "start_line",
    "endLine": "end_line",
}
_IGNORED = ("command", "explanation")
"""A file tool does nothing with these. The first would be taken for its patch."""
_SUBAGENT_TOOLS = ("runSubagent", "search_subagent", "explore_subagent", "execution_subagent")
_CHANGED_FILES = "git diff HEAD; git ls-files --others --exclude-standard | xargs cat"
"""This command shows what the tool `get_changed_files` does."""
_SKIPPED = "The user chose to skip the tool call"
_FAILED = "Command exited with code "
_MAX_SERVER_CHARACTERS = 13
"""VS Code keeps this much of a server's name in the names of its tools."""
_SERVERS_FILES = (".mcp.json", ".vscode/mcp.json")
_USER_FOLDERS = ("Code/User", "Code - Insiders/User", ".vscode-server/data/Machine")


class VSCode(Host):
    name = "vscode"
    client_names = ("visual studio code",)

    runs_hooks_of = "copilot"
    hooks_file = ".github/hooks/stilltrue.json"
    hook_events: Mapping[str, str] = {
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt",
        "PreToolUse": "pre-tool",
        "PostToolUse": "post-tool",
        "SubagentStart": "subagent-start",
        "PreCompact": "pre-compact",
        "Stop": "stop",
    }
    # VS Code reads both of `_SERVERS_FILES`, and other hosts read this one too.
    servers_files = (".mcp.json",)
    # `chat.useHooks` and `chat.hookFilesLocations` turn hooks off, from the project's settings or the user's.
    other_settings = (".vscode/settings.json", ".vscode/mcp.json")
    user_settings = tuple(f"{each}/{name}.json" for each in _USER_FOLDERS for name in ("settings", "mcp"))
    trust = "open this folder in VS Code, trust it, and leave the setting chat.useHooks on"
    user_trust = (
        "start it again; for the MCP tools, run: code --add-mcp "
        """'{"name": "stilltrue", "command": "stilltrue", """
        """"args": ["mcp", "--folder", "${workspaceFolder}"]}'"""
    )
    project_signs = (".vscode/mcp.json",)
    programs = ("code", "code-insiders")

    agent_variables = ("COPILOT_AGENT",)

    skill_folders = (".agents", ".claude", ".github")

    tools: Mapping[str, Action] = {
        "run_in_terminal": "shell",
        "create_and_run_task": "shell",
        "read_file": "read",
        "view_image": "read",
        "copilot_getNotebookSummary": "read",
        "read_notebook_cell_output": "read",
        "apply_patch": "write",
        "create_directory": "write",
        "create_file": "write",
        "edit_notebook_file": "write",
        "insert_edit_into_file": "write",
        "multi_replace_string_in_file": "write",
        "replace_string_in_file": "write",
        "vscode_renameSymbol": "write",
        "grep_search": "search",
        "semantic_search": "search",
    }
    listing_tools = ("list_dir",)
    fetch_tools = ("fetch_webpage", "navigate_page", "open_browser_page")
    shell_input_tools: Mapping[str, str] = {"send_to_terminal": "command", "get_changed_files": "command"}
    ungated_tools = (
        *_SUBAGENT_TOOLS,
        *"""create_new_jupyter_notebook create_new_workspace file_search get_errors get_project_setup_info
        get_search_view_results get_task_output get_terminal_output get_vscode_api hover_element
        await_terminal kill_terminal list_browser_pages manage_todo_list memory read_page
        read_project_structure resolve_memory_file_uri screenshot_page search_workspace_symbols
        session_store_sql skill switch_agent task_complete terminal_last_command terminal_selection
        testFailure test_failure test_search tool_search vscode_askQuestions vscode_get_confirmation
        vscode_get_confirmation_with_options vscode_get_terminal_confirmation vscode_listCodeUsages
        vscode_reviewPlan vscode_searchExtensions_internal""".split(),
    )
    named_tools = """click_element drag_element github_repo github_text_search handle_dialog install_extension
        run_notebook_cell run_playwright_code run_task runTests run_vscode_command type_in_page""".split()
    own_tool_prefix = "mcp_stilltrue_"
    default_read_lines = 2000

    can_ask = True

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        """It runs the hooks in Copilot's folder, and keeps its servers in a profile."""
        return ()

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        """By default, VS Code reads only the files at the root of the workspace."""
        main_files = (".github/copilot-instructions.md", "AGENTS.md", *Claude.instruction_files)
        rules = (".github/instructions/", f"{Claude.rules_folder}/")
        return not folder and (name in main_files or name.startswith(rules))

    def read_event(self) -> HookEvent:
        event = super().read_event()
        # A subagent's calls look just like its parent's, so its id at the start is of no use.
        if self.event == "subagent-start":
            return event._replace(subagent="", call=ToolCall("delegate"))
        return event._replace(
            # Nothing fires after a compaction, so the brief goes out at the first chance after this.
            reset_by="compact" if self.event == "pre-compact" else "",
            # Context for a subagent's call would reach the parent.
            accepts_context=event.accepts_context and event.call.action != "delegate",
        )

    @property
    def tool(self) -> str:
        """VS Code numbers the second server of one name, as ours is if two files list it."""
        server, _, tool = super().tool.removeprefix("mcp_").partition("_")
        is_ours = f"mcp_{server.rstrip('0123456789')}_" == self.own_tool_prefix
        return self.own_tool_prefix + tool if is_ours else super().tool

    @property
    def arguments(self) -> Json:
        """Give a built-in tool's arguments their usual names, or say in those what the tool does."""
        given, action = super().arguments, self.tools.get(self.tool)
        if self.tool in ("create_and_run_task", "run_task"):
            return self._task
        if self.tool == "list_dir":
            return {"path": _path(given.get("path"))}
        if self.tool == "get_changed_files":
            return {"command": _CHANGED_FILES}
        if self.tool in self.fetch_tools:
            return _pages(_listed(given.get("urls" if self.tool == "fetch_webpage" else "url")))
        if self.tool == "run_in_terminal":
            return {key: value for key, value in given.items() if key.lower().endswith(("command", "cwd"))}
        if action == "search":
            return _search(given, by_meaning=self.tool == "semantic_search")
        if self.tool == "multi_replace_string_in_file":
            edits = [_renamed(each) for each in _listed(given.get("replacements")) if isinstance(each, dict)]
            paths = [each.pop("file_path", None) for each in edits]
            return {"paths": paths, "edits": edits}
        return _renamed(given) if action else given

    @cached_property
    def _task(self) -> Json:
        """A saved task whose commands cannot be told keeps its arguments, and is decided by name."""
        from stilltrue.hosts import vscode_tasks

        given = super().arguments
        folder = text_of(_path(given.get("workspaceFolder")))
        if self.tool == "create_and_run_task":
            return {"command": vscode_tasks.command(given.get("task")), "cwd": folder}
        commands = vscode_tasks.saved(os.path.join(self.folder(), folder), text_of(given.get("id")))
        return {"command": commands, "cwd": folder} if commands else given

    @property
    def kind(self) -> Kind:
        if self.tool == "run_task" and self.arguments != super().arguments:
            return "shell"
        if self.tool in self.fetch_tools and not self.urls():
            if "paths" in self.arguments:
                return "read"
            if self.tool == "navigate_page" and super().arguments.get("type") in (
                "back",
                "forward",
                "reload",
            ):
                return "ungated"
        # When there are many tools, VS Code folds them into groups that the model opens by such a call.
        return "ungated" if self.tool.startswith("activate_") and not self.arguments else super().kind

    def urls(self) -> list[object]:
        return _listed(self.arguments.get("urls"))

    def action_names(self) -> tuple[str, ...]:
        """An MCP tool is `mcp_SERVER_TOOL`. Either name may hold an underscore, and the first is cut off."""
        if not self.tool.startswith("mcp_"):
            return (self.tool,)
        joined = self.tool.removeprefix("mcp_")
        splits = [(joined[:at], joined[at + 1 :]) for at, char in enumerate(joined) if char == "_"]
        servers = list(self._servers())
        whole = (f"{name}.{tool}" for cut, tool in splits for name in servers if _is_cut_from(cut, name))
        as_sent = (f"{server}.{tool}" for server, tool in splits)
        return tuple(dict.fromkeys((*whole, *as_sent, *(tool for _, tool in splits), self.tool)))

    def call(self) -> ToolCall:
        return ToolCall("delegate") if self.tool in _SUBAGENT_TOOLS else super().call()

    def has_run(self) -> bool:
        return not text_of(self.payload.get("tool_response")).startswith(_SKIPPED)

    def lines_asked_for(self, arguments: Json) -> tuple[int, int]:
        """VS Code turns a range around if its ends are in the wrong order."""
        if self.tool != "read_file":
            return 1, sys.maxsize
        first, last = sorted(whole_number(arguments.get(key)) for key in ("start_line", "end_line"))
        return (first, last) if first > 0 else super().lines_asked_for(arguments)

    def with_result(self, call: ToolCall) -> ToolCall:
        """No hook follows a tool that raised an error, and a hook cannot replace any output."""
        if not self.has_run():
            return ToolCall()
        call = super().with_result(call)
        if self.tool != "run_in_terminal":
            return call
        if any(row.startswith(_FAILED) for row in call.output[-1000:].split("\n")):
            return call._replace(failed=True)
        given = super().arguments
        may_run_on = given.get("isBackground") or given.get("mode") == "async"
        return call if may_run_on else call._replace(failed=False)

    def answer(self, reply: Reply) -> Json:
        if reply.request:
            return self.hook_specific_output(decision="block", reason=reply.request)
        return super().answer(reply)

    def _servers(self) -> Iterator[str]:
        """Yield the keys of the objects in the project's lists of servers, which may hold comments."""
        import re

        for name in _SERVERS_FILES:
            with suppress(OSError), open(os.path.join(self.folder(), name), "rb") as file:
                yield from re.findall(r'"([^"\n]+)"\s*:\s*\{', file.read(2**20).decode(errors="replace"))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _renamed(given: Json) -> dict[str, object]:
    arguments = {key: value for key, value in given.items() if key not in (*_RENAMED, *_IGNORED)}
    for theirs, ours in _RENAMED.items():
        if theirs in given:
            arguments[ours] = _path(given[theirs]) if ours.endswith("path") else given[theirs]
    return arguments


def _path(value: object) -> object:
    """Return the path in a URI such as `file:///a%20b`, which the tools take as they do a path."""
    scheme, has_scheme, _ = value.partition(":/") if isinstance(value, str) else ("", "", "")
    if not has_scheme or len(scheme) < 2 or not scheme.replace("-", "").isalpha():
        return value
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    return url2pathname(urlsplit(str(value)).path)


def _pages(urls: list[object]) -> Json:
    """Sort what a tool is to open into pages and files."""
    files = [url for url in urls if str(url).lower().startswith(("file:", "vscode-", "/"))]
    return without_empty(urls=[url for url in urls if url not in files], paths=list(map(_path, files)))


def _search(given: Json, *, by_meaning: bool) -> Json:
    """Return a search that finds all that VS Code's might, which tries a query as text and as a regex."""
    import re

    query = text_of(given.get("query"))
    if by_meaning:
        return {"pattern": "|".join(re.findall(r"\w{3,}", query)), "-i": True}
    try:
        pattern = f"{re.compile(query).pattern}|{re.escape(query)}"
    except re.error:
        pattern = re.escape(query) if given.get("isRegexp") is False else query
    arguments = {"pattern": pattern, "-i": True, "no_ignore": bool(given.get("includeIgnoredFiles"))}
    glob = text_of(given.get("includePattern"))
    if not os.path.isabs(glob):
        return arguments | {"include_pattern": glob}
    parts = glob.replace(os.sep, "/").split("/")
    fixed = next((at for at, part in enumerate(parts) if set(part) & set("*?[{")), len(parts))
    rest = "/".join(parts[fixed:])
    return arguments | {"path": "/".join(parts[:fixed]) or "/", "include_pattern": rest and f"**/{rest}"}


def _is_cut_from(cut: str, server: str) -> bool:
    """Tell whether VS Code shortens a server's name to this, or a longer title that it announces."""
    import re

    name = re.sub(r"[^a-z0-9_-]+", "_", server.lower())
    is_title = len(cut) == _MAX_SERVER_CHARACTERS and cut.startswith((f"{name}_", f"{name}-"))
    return is_title or name[:_MAX_SERVER_CHARACTERS] in (cut, cut.rstrip("0123456789"))
