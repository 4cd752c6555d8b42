"""Turns a host's tool call into the action that the gate decides."""

import json
import os
from collections.abc import Iterator
from typing import TypeVar

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.gate.model import POWERSHELL, SEARCH, Call
from stilltrue.hooks import subjects
from stilltrue.hooks.subjects import Subject
from stilltrue.hosts.events import WHOLE, ToolCall
from stilltrue.hosts.host import Host, text_of

T = TypeVar("T")

_MAX_NAME_CHARACTERS = 500
_MAX_SUBJECTS = 1000
_IGNORE_CASE = ("grep_search", "search_file_content")
_SEARCH_SWITCHES = {
    "-i": "--ignore-case",
    "multiline": "--multiline",
    "fixed_strings": "--fixed-strings",
    "no_ignore": "--no-ignore",
}


def of(host: Host, folder: str) -> Call | None:
    """Return the call to decide, or None for an ungated tool and for ours, whose server asks the gate."""
    if not host.tool:
        raise InputError("the payload names no tool")
    if len(host.tool) > _MAX_NAME_CHARACTERS:
        raise InputError(f"the tool's name is over {_MAX_NAME_CHARACTERS} characters")
    if host.kind in ("ungated", "own"):
        return None
    if host.payload.keys().isdisjoint(host.arguments_keys):
        raise InputError("the payload has no arguments where they are expected")
    others = subjects.unread(host, folder)
    call = _as_classified(host, folder, [each.value for each in others if each.kind == "path"])
    more = [*call.more, *_for_subjects(host, folder, call, _within_limit(others))]
    return call._replace(more=tuple(more))


def _as_classified(host: Host, folder: str, other_paths: list[str]) -> Call:
    """Return the call that a tool's kind makes of it."""
    tool, kind, arguments, seen = host.tool, host.kind, host.arguments, host.call()
    if kind == "shell":
        command = arguments.get(host.command_key)
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            import shlex

            # These words are quoted for bash, whichever shell the host has.
            tool, command = "bash", shlex.join(command)
        return _shell(host, tool, command, os.path.join(folder, seen.folder))
    if kind == "input":
        return _shell(host, tool, arguments.get(host.shell_input_tools[tool], ""), folder)
    if kind == "write":
        # The change goes into the call, so that an approval is for this very change.
        change = {key: value for key, value in arguments.items() if key not in host.reworded_keys}
        detail = json.dumps(change, ensure_ascii=False)
        first = _one_call_each("write", "path", [*(seen.paths or [None]), *other_paths], folder)
        more = tuple(each._replace(loss=_loss(each, tool, seen)) for each in first.more)
        return first._replace(detail=detail, loss=_loss(first, tool, seen), more=more)
    if kind in ("read", "search", "listing"):
        places = [*seen.paths, *(arguments[key] for key in ("dir_path", "path") if arguments.get(key))]
        if isinstance(arguments.get("include"), list):
            places += arguments["include"]
        if kind == "listing":
            places = places or list(other_paths)
        gathers = tool == "read_many_files"
        if gathers or (not places and kind != "read"):
            places.append(".")
        call = _one_call_each("read", "path", [*(places or [None]), *other_paths], folder)
        if not gathers and kind != "search":
            return call
        detail = SEARCH + json.dumps(_as_ripgrep(tool, arguments), ensure_ascii=False)
        return call._replace(detail=detail, more=tuple(each._replace(detail=detail) for each in call.more))
    if kind == "fetch":
        return _one_call_each("fetch", "url", list(map(_as_http, host.urls())), folder)
    name, *aliases = host.action_names()
    return Call(name, arguments, folder, tuple(aliases))


def _for_subjects(host: Host, folder: str, call: Call, others: list[Subject]) -> Iterator[Call]:
    """Yield what a tool may do with the arguments that `call` does not account for."""
    if not others:
        return
    from stilltrue.gate import protected

    commands = [each for each in others if each.kind == "command"]
    runs = call.action == "shell" or any(not each.is_inferred for each in commands)
    folders = [folder]
    for each in others:
        if each.kind == "url":
            yield Call("fetch", {"url": _as_http(each.value)}, folder)
        elif each.kind == "path" and call.action not in ("read", "write"):
            path = os.path.join(folder, os.path.expanduser(each.value))
            if os.path.isdir(path):
                folders.append(path)
                if runs:
                    continue
            yield Call("read", {"path": each.value}, folder)
            if each.is_target or (host.kind == "unknown" and not protected.only_looks(host.tool)):
                yield Call("write", {"path": each.value}, folder)
    if call.action == "shell":
        yield from (call._replace(folder=each) for each in folders[1:])
    for each, place in _within_limit([(each, place) for each in commands for place in folders]):
        yield _shell(host, host.tool, each.value, place)._replace(is_inferred=each.is_inferred)


def _shell(host: Host, tool: str, command: object, folder: str) -> Call:
    return Call("shell", {"command": command}, folder, detail=POWERSHELL if host.is_powershell(tool) else "")


def _as_http(url: object) -> object:
    """A WebSocket is opened by an HTTP request, so the lists for `fetch` decide it."""
    is_socket = isinstance(url, str) and url.lower().startswith(("ws://", "wss://"))
    return f"http{str(url)[2:]}" if is_socket else url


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
    given = (value for key, value in arguments.items() if key.lower().startswith(("glob", "include")))
    for text in (text for value in given for text in _texts(value)):
        # Claude Code cuts a list of globs at blanks, and at commas outside braces.
        globs = [glob for word in text.split() for glob in ([word] if "{" in word else word.split(","))]
        words += (f"--glob={glob}" for glob in (globs if tool == "Grep" else [text]) if glob)
    return words


def _texts(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _within_limit(values: list[T]) -> list[T]:
    if len(values) > _MAX_SUBJECTS:
        raise InputError(f"the call names over {_MAX_SUBJECTS:,} files or URLs; split it")
    return values


def _one_call_each(action: str, key: str, values: list[object], folder: str) -> Call:
    """Return the call for the first value, with the others under it. The gate reports a missing value."""
    distinct = [value for at, value in enumerate(_within_limit(values)) if value not in values[:at]]
    first, *more = (Call(action, {key: value}, folder) for value in distinct or [None])
    return first._replace(more=tuple(more))
