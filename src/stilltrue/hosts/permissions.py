"""Defines an entry of a host's own allow, ask or deny list, and reads the forms that several hosts share."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class Permission(NamedTuple):
    decision: str
    written: str
    """The entry as the host's file has it."""
    action: str = ""
    """`shell`, `read`, `write`, `fetch`, or `tool` for an MCP tool. It is empty if no rule can say this."""
    value: str = ""
    """A command, a glob from the root, a host, or `server.tool`. It is empty for the whole action."""
    is_prefix: bool = True
    """False for a command that the host matches only with no further arguments."""


def under(document: object, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def texts(value: object) -> list[str]:
    """Return the texts in a list. A lone one counts as a list of one."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def calls(document: object, keys: Mapping[str, str]) -> Iterator[tuple[str, str, str, str]]:
    """Yield each entry of the form `Tool(what)` in the lists with these keys and decisions.

    Each comes as its decision, its text, the tool, and what is in the brackets.
    """
    for key, decision in keys.items():
        for written in texts(under(document, key)):
            found = re.fullmatch(r"(?s)([^()]+)\((.*)\)", written.strip())
            yield decision, written, found[1] if found else written.strip(), found[2].strip() if found else ""


def command(decision: str, written: str, pattern: str, *, is_prefix: bool) -> Permission:
    """Read a command that may end with `:*` or ` *`, which stand for any further arguments."""
    words = re.sub(r"(?:^|:| +)\*+$|(?:(?<= -)|(?<= --))([\w-]+)\*$", r"\1", pattern).strip()
    return Permission(decision, written, "shell", words, is_prefix or pattern.endswith("*"))


def ignore_pattern(pattern: str) -> str:
    """Return the glob for a pattern in the style of .gitignore, where a bare name is at any depth."""
    if pattern.startswith(("/", "./")):
        return pattern.partition("/")[2]
    is_bare_name = pattern and "/" not in pattern.rstrip("/") and not pattern.startswith(("*", "~"))
    return f"**/{pattern}" if is_bare_name else pattern
