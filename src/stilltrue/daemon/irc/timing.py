"""How long chat waits, in seconds."""

from typing import NamedTuple


class Timing(NamedTuple):
    login: float = 60
    silence: float = 90
    """After this much, the server is sent a PING. After as much again, it counts as gone."""
    first_retry: float = 1
    last_retry: float = 60
    rejoin: float = 60
    pace: float = 1
    burst: int = 5
    patience: float = 10
    """How long a caller is kept waiting for something that then goes on without it."""
    farewell: float = 3
