"""Runs the real agent hosts against a scripted model, with no account and no network."""

from .claude import Claude
from .codex import Codex
from .copilot import Copilot
from .gemini import Gemini
from .script import HANDLE, Call, Compact, Edit, Mcp, Read, Say, Shell, Subagent

HOSTS = {host.name: host for host in (Claude, Codex, Copilot, Gemini)}

__all__ = ["HANDLE", "HOSTS", "Call", "Compact", "Edit", "Mcp", "Read", "Say", "Shell", "Subagent"]
