"""What the checkpoints' API returns and raises."""

from typing import Any, NamedTuple

from stilltrue.errors import StilltrueError


class StateWrite(NamedTuple):
    version: int
    """The version that it made in its writer's clone, so concurrent writes can share one."""
    action: str
    """`set` or `add`."""
    value: Any
    """The value that was set, or the amount that was added."""
    time: str
    author: str
    agent: str


class Checkpoint(NamedTuple):
    key: str
    value: Any
    version: int
    """How many writes this clone knows of. It is 0 for a key that was never written."""
    conflicts: tuple[StateWrite, ...] = ()
    """Concurrent writes that disagree, with the one behind `value` first. The next `set` ends them."""


class VersionConflictError(StilltrueError):
    """Someone else wrote first, and nothing was written. `current` is what is there now."""

    exit_status = 1

    def __init__(self, current: Checkpoint) -> None:
        self.current = current
        super().__init__(f"'{current.key}' is now at version {current.version}; get it, and decide again")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.current,)
