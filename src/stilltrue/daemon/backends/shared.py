"""Holds what both backends do: start our MCP server, gather an answer, run our tools and name failures."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from stilltrue import config, screen
from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Observer, Setup, Tool
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.gate import enabled
from stilltrue.hooks import run
from stilltrue.hooks.run import error_message
from stilltrue.sessions.model import INSIDE

SERVER = "stilltrue"
"""As `init` names it, so that the session's entry takes the place of the repository's."""


def mcp_server(setup: Setup) -> Json:
    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    arguments = ["-P", "-m", "stilltrue", "mcp"]
    return {"command": sys.executable, "args": arguments, "env": {enabled.STARTER: setup.starter}}


def environment(setup: Setup, conversation: str) -> dict[str, str]:
    own = {run.MANAGED: conversation, INSIDE: setup.name}
    return own | ({config.MEMORY_OFF: "1"} if setup.memory is False else {})


NOBODY_TO_ASK = "This needs a person's approval, and this session runs without one. Do without it."
_MAX_CHARACTERS = 500


class AnswerBuffer:
    """Says what the main agent says. The answer is its last words before each stop."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._endings = [""]

    def begin(self) -> None:
        self._endings = [""]

    def hear(self, text: str) -> None:
        if text.strip():
            self._endings[-1] = text
            self._observer.said(text)

    def held_up(self) -> None:
        """Or the reply to our own request for lessons would take the place of the answer."""
        self._endings.append("")

    @property
    def answer(self) -> str:
        return "\n\n".join(filter(None, self._endings))


async def run_tool(tool: Tool, arguments: object) -> tuple[str, bool]:
    """Return what the agent is told, and whether the tool failed."""
    if not isinstance(arguments := arguments or {}, dict):
        return "the arguments must be a JSON object", True
    try:
        return await tool.run(arguments), False
    except StilltrueError as error:
        return str(error), True
    except Exception as error:
        warn(error_message(error))
        return f"unexpected {type(error).__name__}; go on without this", True


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """The SDKs raise plain exceptions of many kinds."""
    try:
        yield
    except StilltrueError:
        raise
    except Exception as error:
        raise OutsideError(f"{what}: {quoted(str(error) or type(error).__name__)}") from error


def quoted(message: str) -> str:
    """Return one bounded line. A provider's error may repeat the key that it refused."""
    return " ".join(screen.mask(message).split())[:_MAX_CHARACTERS]
