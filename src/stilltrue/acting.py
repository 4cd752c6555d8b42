"""Tells who is running this process: a person, or the agent from whose shell it was started."""

import os

from stilltrue import hosts

NAMED = "STILLTRUE_AGENT"
# The cloud agent has Copilot CLI's variables as well as its own, so it comes first.
_HOSTS = sorted(hosts.HOSTS.values(), key=lambda host: not host.pushing_tool)
HOST_VARIABLES = {
    **{name: host.name for host in _HOSTS for name in host.agent_variables},
    # OpenCode has no hooks here, but its agent must not pass for a person.
    "OPENCODE": "opencode",
    # Other hosts share this one. Its value has a version in it, and differs from host to host.
    "AI_AGENT": "agent",
}
"""The variables that show an agent's shell, each with the agent's name."""


def variable() -> str:
    """Return the variable that shows an agent to be acting, or an empty string for a person."""
    return next((name for name in (NAMED, *HOST_VARIABLES) if os.environ.get(name, "").strip()), "")


def agent() -> str:
    """Return the agent's name, or an empty string for a person."""
    name = variable()
    return os.environ[NAMED] if name == NAMED else HOST_VARIABLES.get(name, "")
