"""Ending an exchange that would go on for ever, as between two agents that allow each other."""

from stilltrue.sessions.chatsettings import fold

MAX_PROMPTS, REST_SECONDS = 50, 3600


class Streaks:
    """A limit on the rate would only slow such a loop, so a streak lasts until the sender has rested."""

    def __init__(self) -> None:
        self._senders: dict[str, tuple[int, float]] = {}

    def extend(self, nick: str, now: float) -> int:
        """Its length with this request. One beyond the limit does not put off the end of the rest."""
        self._senders = {name: each for name, each in self._senders.items() if now - each[1] < REST_SECONDS}
        length, last = self._senders.get(fold(nick), (0, now))
        self._senders[fold(nick)] = length + 1, now if length < MAX_PROMPTS else last
        return length + 1

    def forgive(self) -> None:
        self._senders.clear()
