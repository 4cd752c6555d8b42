"""Decides who may prompt the agent, and ends an endless exchange, such as one between two agents."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from stilltrue.sessions.chatsettings import ACCOUNT, NICK_CHARACTERS, fold


class Sender(NamedTuple):
    hostmask: str
    account: str = ""
    """The one that the server says they are logged in to."""

    @property
    def nick(self) -> str:
        return self.hostmask.partition("!")[0]


def is_allowed(sender: Sender, allow: Iterable[str]) -> bool:
    return "!" in sender.hostmask and any(_matches(sender, pattern) for pattern in allow)


def mentions(text: str, nick: str) -> bool:
    """Return whether a text has the nick as a word, and not within a longer nick, a path or a channel."""
    word = rf"(?<![\w/#.{NICK_CHARACTERS}]){re.escape(fold(nick))}(?![\w/{NICK_CHARACTERS}]|\.\w)"
    return re.search(word, fold(text)) is not None


def _matches(sender: Sender, pattern: str) -> bool:
    if pattern.startswith(ACCOUNT):
        return fold(sender.account) == fold(pattern.removeprefix(ACCOUNT))
    mask = pattern if "!" in pattern else f"{pattern}!*"
    # Brackets are letters in a nick.
    return fnmatchcase(fold(sender.hostmask), fold(mask).replace("[", "[[]"))


MAX_PROMPTS, REST_SECONDS = 50, 3600


class LoopLimit:
    """A limit on the rate would only slow such a loop, so a streak lasts until the sender has rested."""

    def __init__(self) -> None:
        self._senders: dict[str, tuple[int, float]] = {}

    def extend(self, nick: str, now: float) -> int:
        """Count a request, and return how many came in a row. One over the limit does not delay the rest."""
        self._senders = {name: each for name, each in self._senders.items() if now - each[1] < REST_SECONDS}
        length, last = self._senders.get(fold(nick), (0, now))
        self._senders[fold(nick)] = length + 1, now if length < MAX_PROMPTS else last
        return length + 1

    def reset(self) -> None:
        self._senders.clear()
