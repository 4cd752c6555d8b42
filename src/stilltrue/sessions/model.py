"""Defines what the session API returns. Later releases may add fields, so read them by name."""

from typing import Literal, NamedTuple

from stilltrue.base.fields import Json

PERSON, AGENT, SUPERVISOR, CHAT = "person", "agent", "supervisor", "chat"
INSIDE = "STILLTRUE_SESSION"
"""This variable tells an agent's own commands which session they run in."""


class Settings(NamedTuple):
    backend: str
    identity: str
    """Differs between two sessions that have had the same name."""
    folder: str
    """The working directory, from git's common directory, so that the clone can be moved."""
    created: str
    model: str = ""
    mode: Literal["default", "empty"] = "default"
    memory: Literal["on", "off", "unset"] = "unset"
    gate: bool = True
    """Whether the starter contract holds where no other is pinned."""


class Session(NamedTuple):
    name: str
    state: str
    """With a process: `starting`, `idle`, `working`, `restarting` or `paused`.
    Without one: `stopped`, `crashed` or `damaged`."""
    reason: str
    pid: int | None = None
    queued: int = 0
    """What is not finished, the job in flight included."""
    backend: str = ""
    model: str = ""
    mode: str = ""
    memory: bool | None = None
    """This says whether memory was on at the last start. None leaves that to the runtime and the settings."""
    turns: int = 0
    tokens: int = 0
    token_limit: int = 0
    working_folder: str = ""
    folder: str = ""
    """Holds `plan.md`, `checkpoints` and `files`."""
    created: str = ""
    chat: Json | None = None
    gate: bool = True
    """False if its user has turned off the starter contract, which holds where no other is pinned."""


class SessionJob(NamedTuple):
    id: int
    kind: str
    """`prompt`, `compact` or `clear`."""
    source: str
    state: str
    """`queued`, `running`, and then `done`, `interrupted`, `failed` or `skipped`."""
    deliveries: int
    text: str
    """The text is dropped once the job is finished, as it is not masked."""
    answer: str
    """The agent's, or why it is not done."""

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")


class SessionEvent(NamedTuple):
    id: int
    time: str
    kind: str
    text: str
