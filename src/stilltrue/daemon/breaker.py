"""How long to wait before restarting an agent that has crashed, and when to give up."""

FIRST_SECONDS = 1.0
MAX_IN_A_ROW, MAX_IN_WINDOW, WINDOW_SECONDS = 5, 10, 600


class Breaker:
    def __init__(self) -> None:
        self._in_a_row = 0
        self._times: list[float] = []

    def crashed(self, now: float) -> float | None:
        """The seconds to wait, or None if it is not to be restarted."""
        self._in_a_row += 1
        self._times = [*(each for each in self._times if now - each < WINDOW_SECONDS), now]
        if self._in_a_row >= MAX_IN_A_ROW or len(self._times) >= MAX_IN_WINDOW:
            return None
        return FIRST_SECONDS * 2.0 ** (self._in_a_row - 1)

    def worked(self) -> None:
        self._in_a_row = 0
