"""Who may prompt the agent, and whether they have."""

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
    """As a word of its own, so not within a longer nick, a path or a channel's name."""
    word = rf"(?<![\w/#.{NICK_CHARACTERS}]){re.escape(fold(nick))}(?![\w/{NICK_CHARACTERS}]|\.\w)"
    return re.search(word, fold(text)) is not None


def _matches(sender: Sender, pattern: str) -> bool:
    if pattern.startswith(ACCOUNT):
        return fold(sender.account) == fold(pattern.removeprefix(ACCOUNT))
    mask = pattern if "!" in pattern else f"{pattern}!*"
    # Brackets are letters in a nick.
    return fnmatchcase(fold(sender.hostmask), fold(mask).replace("[", "[[]"))
