"""What every runtime is given: our MCP server, and variables for the programs that it starts."""

import sys

from stilltrue import config
from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Setup
from stilltrue.gate import enabled
from stilltrue.hooks import run
from stilltrue.sessions.model import INSIDE

SERVER = "stilltrue"
"""As `init` names it, so that the session's entry takes the place of the repository's."""


def server(setup: Setup) -> Json:
    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    arguments = ["-P", "-m", "stilltrue", "mcp"]
    return {"command": sys.executable, "args": arguments, "env": {enabled.STARTER: setup.starter}}


def environment(setup: Setup, conversation: str) -> dict[str, str]:
    own = {run.MANAGED: conversation, INSIDE: setup.name}
    return own | ({config.MEMORY_OFF: "1"} if setup.memory is False else {})
