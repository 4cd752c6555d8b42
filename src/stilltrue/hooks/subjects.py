"""Finds the commands, paths and URLs in a tool's arguments that our reading of the tool does not take in.

They are how the gate judges a tool that is new, or whose arguments have been renamed. Most are told by the
name of their argument. Every call of a tool passes here, with or without a contract, so this loads no gate.
"""

import os
from collections.abc import Iterator

from stilltrue.base.records import NamedTuple
from stilltrue.hosts.host import Host, patched_files

_COMMANDS = ("command", "commands", "commandline", "command_line", "cmd", "cmdline", "argv")
_PATHS = ("path", "paths", "file", "files", "filename", "file_name", "dir", "directory", "folder", "cwd")
_URLS = ("url", "urls", "uri", "uris")
_TARGETS = ("dest", "download", "out", "save", "target")
_NO_SUBJECTS = (
    *("body", "content", "description", "explanation", "message", "prompt", "query", "text", "title"),
    *("exclude", "glob", "ignore", "include", "pattern"),
)
_SCHEMES = ("http://", "https://", "ws://", "wss://")


class Subject(NamedTuple):
    kind: str
    """`command`, `path` or `url`."""
    value: str
    is_target: bool = False
    """Whether the argument says that this path is written."""
    is_inferred: bool = False
    """Whether only its first word suggests that this is a command."""


def unread(host: Host, folder: str) -> list[Subject]:
    """Return what a call of a built-in tool names, besides what the tool's kind has us look at."""
    kind, arguments = host.kind, host.arguments
    if kind in ("mcp", "own", "ungated", "delegate"):
        return []
    texts = list(_texts("", arguments))
    found = [each for key, text in texts for each in _by_name(key, text)]
    if kind == "named":
        return [each for each in dict.fromkeys(found) if each.kind == "path"]
    if kind in ("unknown", "search", "listing"):
        plain = ((key, text) for key, text in texts if not key.endswith(_NO_SUBJECTS))
        found += (each for key, text in plain for each in _by_value(key, text, folder))
    if kind == "unknown":
        plain = ((key, text) for key, text in texts if not key.endswith(_NO_SUBJECTS + _PATHS + _COMMANDS))
        found += (
            Subject("command", text, is_inferred=True) for _, text in plain if _starts_with_a_program(text)
        )
        return list(dict.fromkeys(found))
    if kind == "input" and host.shell_input_tools[host.tool] not in arguments:
        typed = (text for key, text in texts if not key.endswith(("id", "description")))
        found += (Subject("command", text) for text in typed)
    call = host.call()
    key = host.shell_input_tools[host.tool] if kind == "input" else host.command_key
    taken = [*call.paths, call.folder, call.patch, arguments.get("dir_path"), *host.urls()]
    if kind in ("shell", "input"):
        taken += (text for _, text in _texts(key, arguments.get(key)))
    elif kind in ("read", "write"):
        # A file tool may have its verb, such as `view`, under the name `command`.
        taken += (each.value for each in found if each.kind == "command" and each.value.isidentifier())
    known = {each for each in taken if isinstance(each, str)}
    return [each for each in dict.fromkeys(found) if each.value not in known]


def _texts(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield each text with its argument's name in lower case. The words of a command come as one text."""
    if isinstance(value, str) and value:
        yield key, value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(name.lower(), each)
        if isinstance(value.get("command"), str) and isinstance(value.get("args"), list):
            yield "command", f"{value['command']} {_joined(value['args'])}"
    elif isinstance(value, list) and key.endswith(("command", "cmd", "argv")):
        yield key, _joined(value)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(key, each)


def _joined(words: list[object]) -> str:
    import shlex

    return shlex.join(map(str, words))


def _by_name(key: str, text: str) -> Iterator[Subject]:
    if key.endswith(_COMMANDS) or key == "script":
        if not text.startswith("*** "):
            yield Subject("command", text)
    elif key.endswith(_PATHS + _URLS) and "\n" not in text:
        if text.lower().startswith(_SCHEMES):
            yield Subject("url", text)
        elif text.startswith("file://"):
            from urllib.parse import unquote

            yield Subject("path", unquote(text.removeprefix("file://")))
        elif "://" not in text:
            yield Subject("path" if key.endswith(_PATHS) else "url", text, key.startswith(_TARGETS))


def _by_value(key: str, text: str, folder: str) -> Iterator[Subject]:
    """Under any other name, a text counts if it is a patch, a URL, or the path of something that exists."""
    if text.startswith("*** "):
        yield from (Subject("path", path, True) for path in patched_files(text))
    elif text.lower().startswith((*_SCHEMES, "file://")) and " " not in text:
        yield from _by_name("url", text)
    elif not key.endswith(_COMMANDS) and _names_a_file(text, folder):
        yield Subject("path", text, key.startswith(_TARGETS))


def _starts_with_a_program(text: str) -> bool:
    import shutil

    first, *others = text.split(maxsplit=1) or [""]
    return bool(others) and first.isprintable() and shutil.which(first) is not None


def _names_a_file(text: str, folder: str) -> bool:
    is_like_a_path = ("." in text or "/" in text) and text.isprintable()
    return is_like_a_path and os.path.lexists(os.path.join(folder, os.path.expanduser(text)))
