"""A host's tool call, as the action that the gate decides."""

import json
import os

from stilltrue import system
from stilltrue.errors import InputError
from stilltrue.gate.model import POWERSHELL, Call
from stilltrue.hosts.host import Host, text_of

# These talk to the user or keep the agent's own notes. What a subagent or a skill does is gated in its turn.
_NO_ACTIONS = frozenset(
    """
    Agent AskUserQuestion BashOutput EnterPlanMode ExitPlanMode Skill Task TaskCreate TaskGet TaskList
    TaskOutput TaskUpdate TodoWrite ToolSearch activate_skill ask_user close_agent complete_task
    enter_plan_mode exit_plan_mode invoke_agent list_agents list_bash read_agent read_bash report_intent
    request_user_input skill spawn_agent task task_complete tool_search update_plan update_todo wait_agent
    write_todos
    """.split()  # noqa: SIM905
)
_LONGEST_NAME, _MAX_SUBJECTS = 500, 1000
_LISTINGS = frozenset(("Glob", "LS", "glob", "list_directory", "read_many_files"))
_FETCHES = frozenset(("WebFetch", "web_fetch", "fetch"))
_TYPING = {"write_bash": "input", "write_stdin": "chars", "Monitor": "command"}
"""Tools that send a shell more to run, each with the argument that holds it."""


def of(host: Host, folder: str) -> Call | None:
    """None for a tool that does nothing by itself, and for ours, whose server puts them to the gate."""
    tool, arguments, seen = host.tool, host.arguments, host.call()
    if not tool:
        raise InputError("the payload names no tool")
    if len(tool) > _LONGEST_NAME:
        raise InputError(f"the tool's name is over {_LONGEST_NAME} characters")
    if tool in _NO_ACTIONS or host.is_own_tool:
        return None
    if tool in _TYPING:
        return Call("shell", {"command": arguments.get(_TYPING[tool], "")}, folder)
    if seen.action == "shell":
        is_bash = tool.lower() == "bash" or (system.IS_POSIX and tool.lower() != "powershell")
        command, folder = _command(arguments.get("command")), os.path.join(folder, seen.folder)
        return Call("shell", {"command": command}, folder, detail="" if is_bash else POWERSHELL)
    if seen.action == "write":
        # An approval is for this very change. Gemini rewords its `instruction` on a retry.
        change = json.dumps(
            {key: value for key, value in arguments.items() if key != "instruction"}, ensure_ascii=False
        )
        return _each("write", "path", seen.paths, folder)._replace(detail=change)
    if seen.action in ("read", "search") or tool in _LISTINGS:
        places = (*seen.paths, *(arguments.get(key) for key in ("dir_path", "path") if arguments.get(key)))
        places += tuple(named) if isinstance(named := arguments.get("include"), list) else ()
        return _each("read", "path", places or (() if seen.action == "read" else (".",)), folder)
    if tool in _FETCHES:
        words = text_of(arguments.get("prompt")).split()
        urls = (
            [arguments["url"]]
            if "url" in arguments
            else [w.strip("<>()[],.'\"") for w in words if "://" in w]
        )
        return _each("fetch", "url", tuple(urls), folder)
    name, *aliases = host.action_names()
    return Call(name, arguments, folder, tuple(aliases))


def _command(given: object) -> object:
    if isinstance(given, list) and all(isinstance(word, str) for word in given):
        import shlex

        return shlex.join(given)
    return given


def _each(action: str, key: str, values: tuple[object, ...], folder: str) -> Call:
    """With no value at all, the gate says that it is missing."""
    if len(values) > _MAX_SUBJECTS:
        raise InputError(f"the call names over {_MAX_SUBJECTS:,} files or URLs; split it")
    distinct = [value for at, value in enumerate(values) if value not in values[:at]]
    first, *more = (Call(action, {key: value}, folder) for value in distinct or [None])
    return first._replace(more=tuple(more))
