"""Turns a host's tool call into the action that the gate decides."""

import json
import os

from stilltrue import system
from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.gate.model import POWERSHELL, SEARCH, Call
from stilltrue.hosts import HOSTS
from stilltrue.hosts.events import WHOLE, ToolCall
from stilltrue.hosts.host import Host, text_of

_MAX_NAME_CHARACTERS = 500
_MAX_SUBJECTS = 1000
# Hosts borrow each other's tools, so these names are known whichever host sends them.
_UNGATED = {tool for host in HOSTS.values() for tool in host.ungated_tools}
_LISTINGS = {tool for host in HOSTS.values() for tool in host.listing_tools}
_FETCHES = {tool for host in HOSTS.values() for tool in host.fetch_tools}
_SHELL_INPUTS = {tool: key for host in HOSTS.values() for tool, key in host.shell_input_tools.items()}
_IGNORE_CASE = ("grep_search", "search_file_content")
_SEARCH_SWITCHES = {
    "-i": "--ignore-case",
    "multiline": "--multiline",
    "fixed_strings": "--fixed-strings",
    "no_ignore": "--no-ignore",
}


def of(host: Host, folder: str) -> Call | None:
    """Return the call to decide, or None for an ungated tool and for ours, whose server asks the gate."""
    tool, arguments, seen = host.tool, host.arguments, host.call()
    if not tool:
        raise InputError("the payload names no tool")
    if len(tool) > _MAX_NAME_CHARACTERS:
        raise InputError(f"the tool's name is over {_MAX_NAME_CHARACTERS} characters")
    if seen.action == "shell":
        is_bash = tool.lower() == "bash" or (system.IS_POSIX and tool.lower() != "powershell")
        command, folder = arguments.get(host.command_key), os.path.join(folder, seen.folder)
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            import shlex

            command = shlex.join(command)
        return Call("shell", {"command": command}, folder, detail="" if is_bash else POWERSHELL)
    if seen.action == "write":
        # The change goes into the call, so that an approval is for this very change.
        change = {key: value for key, value in arguments.items() if key not in host.reworded_keys}
        detail = json.dumps(change, ensure_ascii=False)
        first = _one_call_each("write", "path", list(seen.paths), folder)
        more = tuple(each._replace(loss=_loss(each, tool, seen)) for each in first.more)
        return first._replace(detail=detail, loss=_loss(first, tool, seen), more=more)
    if seen.action in ("read", "search") or tool in _LISTINGS:
        places = [*seen.paths, *(arguments[key] for key in ("dir_path", "path") if arguments.get(key))]
        if isinstance(arguments.get("include"), list):
            places += arguments["include"]
        gathers = tool == "read_many_files"
        if gathers or (not places and seen.action != "read"):
            places.append(".")
        call = _one_call_each("read", "path", places, folder)
        if not gathers and seen.action != "search":
            return call
        detail = SEARCH + json.dumps(_as_ripgrep(tool, arguments), ensure_ascii=False)
        return call._replace(detail=detail, more=tuple(each._replace(detail=detail) for each in call.more))
    if tool in _UNGATED or host.is_own_tool:
        return None
    if tool in _SHELL_INPUTS:
        return Call("shell", {"command": arguments.get(_SHELL_INPUTS[tool], "")}, folder)
    if tool in _FETCHES:
        if "url" in arguments:
            return _one_call_each("fetch", "url", [arguments["url"]], folder)
        words = text_of(arguments.get("prompt")).split()
        return _one_call_each("fetch", "url", [w.strip("<>()[],.'\"") for w in words if "://" in w], folder)
    name, *aliases = host.action_names()
    return Call(name, arguments, folder, tuple(aliases))


def _loss(write: Call, tool: str, seen: ToolCall) -> str:
    """Return whether a tool deletes or replaces a file. A patch that deletes and adds one replaces it."""
    if not seen.patch:
        return "deletes" if tool == "Delete" else "replaces" if list(seen.lines) == WHOLE else ""
    lines = (line.strip().partition(": ") for line in seen.patch.split("\n") if "*** " in line)
    headers = {header for header, _, path in lines if path.strip() == write.arguments["path"]}
    if headers & {"*** Add File", "*** Move to"}:
        return "replaces"
    return "deletes" if "*** Delete File" in headers else ""


def _as_ripgrep(tool: str, arguments: Json) -> list[str]:
    """Return the options with which ripgrep would search as a host's tool does, or a little more widely.

    They leave out ignored files unless a glob names them. They read hidden ones, as does Gemini's where it
    finds no ripgrep.
    """
    words = ["--hidden", f"--regexp={text_of(arguments.get('pattern'))}"]
    words += (option for key, option in _SEARCH_SWITCHES.items() if arguments.get(key))
    if tool in _IGNORE_CASE and not arguments.get("case_sensitive"):
        words.append("--ignore-case")
    if kind := text_of(arguments.get("type")):
        words.append(f"--type={kind}")
    if tool == "read_many_files":
        filtering = arguments.get("file_filtering_options")
        if isinstance(filtering, dict) and filtering.get("respect_git_ignore") is False:
            words.append("--no-ignore")
        # `--only` is our own option, for a glob that does not bring in ignored files.
        wanted = [*_texts(arguments.get("include")), *_texts(arguments.get("paths"))]
        words += (f"--only=./{glob.removeprefix('./')}" for glob in wanted)
        return [*words, *(f"--glob=!./{glob}" for glob in _texts(arguments.get("exclude")))]
    for text in _texts(arguments.get("glob") or arguments.get("include_pattern") or arguments.get("include")):
        # Claude Code cuts a list of globs at blanks, and at commas outside braces.
        globs = [glob for word in text.split() for glob in ([word] if "{" in word else word.split(","))]
        words += (f"--glob={glob}" for glob in (globs if tool == "Grep" else [text]) if glob)
    return words


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _one_call_each(action: str, key: str, values: list[object], folder: str) -> Call:
    """Return the call for the first value, with the others under it. The gate reports a missing value."""
    if len(values) > _MAX_SUBJECTS:
        raise InputError(f"the call names over {_MAX_SUBJECTS:,} files or URLs; split it")
    distinct = [value for at, value in enumerate(values) if value not in values[:at]]
    first, *more = (Call(action, {key: value}, folder) for value in distinct or [None])
    return first._replace(more=tuple(more))
