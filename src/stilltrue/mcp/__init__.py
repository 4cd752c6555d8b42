"""Holds the MCP server. The SDK and pydantic are slow to load, so this file imports neither."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.mcp.tool import Tool

# Whether each group of tools is served by default. The module of the same name has the group's `TOOLS`.
GROUPS = {
    "memory": True,
    "tasks": True,
    "queues": False,
    "state": False,
    "cache": False,
    "series": False,
    "folders": False,
}


def tools(groups: Iterable[str] = ()) -> "dict[str, Tool]":
    """Return the tools of the named groups, or of the default ones."""
    chosen = list(groups) or [name for name, default in GROUPS.items() if default]
    for name in chosen:
        if name not in GROUPS:
            raise InputError(f"'{name}' is not a group of tools; use {', '.join(GROUPS)}")
    return {tool.name: tool for name in chosen for tool in import_module(f"{__name__}.{name}").TOOLS}
