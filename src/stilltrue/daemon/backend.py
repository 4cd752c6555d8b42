"""Defines what a session asks of the agent that it drives, whichever SDK that is."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from stilltrue.base.fields import Json
from stilltrue.gate.enabled import UNTIL_PINNED


class Tool(NamedTuple):
    """This is a tool that the session gives the agent. It returns text, or raises StilltrueError."""

    name: str
    description: str
    schema: Json
    run: Callable[[Json], Awaitable[str]]
    acts: bool = False
    """It acts outside the session, so a contract judges it, by name. None can lock out the rest."""


class Use(NamedTuple):
    tool: str
    arguments: Json
    output: str
    failed: bool
    changes_files: bool


class Usage(NamedTuple):
    """This is the use of the context window. Zero means unknown."""

    tokens: int = 0
    limit: int = 0


class Answer(NamedTuple):
    text: str
    usage: Usage = Usage()


class Observer(Protocol):
    """Its methods must be called on the thread of the event loop."""

    def used(self, use: Use) -> str:
        """Return what the agent is to be told with the result, such as a whisper."""

    def said(self, text: str) -> None: ...

    def identified(self, conversation: str) -> None:
        """Note the runtime's id for the conversation, once it can be resumed and whenever it changes."""


class Setup(NamedTuple):
    name: str
    """The name is new each time a session is made, so that a deleted one's history is never merged in."""
    conversation: str
    """The id to resume, or empty to begin a new one."""
    folder: str
    """The working directory."""
    model: str
    mode: Literal["default", "empty"]
    """`empty` loads no instruction files, skills or MCP servers from the repository or the user."""
    memory: bool | None
    """This switches our memory and the runtime's own. None leaves that to the runtime and the settings."""
    instructions: str
    """These are added to the system prompt."""
    tools: Sequence[Tool]
    observer: Observer
    starter: str = UNTIL_PINNED
    """This says until when the starter contract holds. It is empty if the user has turned that off."""


class Backend(Protocol):
    """It is made from a `Setup`. It puts every tool call to the gate, and delivers the brief and memories.

    A method raises InputError for what no retry can mend, such as a failed login, and otherwise OutsideError.
    """

    async def open(self) -> None: ...

    async def turn(self, prompt: str) -> Answer: ...

    async def interrupt(self) -> None:
        """End the turn that is running, so that `turn` returns."""

    async def compact(self, keep: str) -> None:
        """Return once it has really happened. The brief goes with the next prompt at the latest."""

    async def clear(self) -> None:
        """Drop all history, and otherwise do as `compact` does."""

    async def close(self) -> None:
        """End the agent, and leave no process behind."""
