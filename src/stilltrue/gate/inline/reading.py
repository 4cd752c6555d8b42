"""Defines what the reader of a language finds in inline code, and the tests that the readers share."""

from collections.abc import Iterable

from stilltrue.base.records import NamedTuple
from stilltrue.shell.records import GAP, LOOPBACK_IN_URLS

DELETES, SPAWNS, NETWORK = "deletes", "runs another program", "reaches the network"
SECRET, EVALUATES, UNREADABLE = "reaches a secret", "runs code that it builds", ""
_DESTRUCTIVE_SQL = ("drop table", "drop database", "drop schema", "delete from", "truncate ", "update ")


class Reading(NamedTuple):
    acts: tuple[tuple[str, str], ...] = ()
    """Each thing that a person should know of, with the words of the code that do it."""
    reads: tuple[str, ...] = ()
    writes: tuple[tuple[str, bool], ...] = ()
    """Each path, and whether what is there is replaced."""
    texts: tuple[str, ...] = ()
    """Literals that may be the paths of files which it opens in a way that was not followed."""


def may_be_path(text: str) -> bool:
    return 0 < len(text) < 300 and text.isprintable() and GAP not in text


def stays_on_this_machine(texts: Iterable[str]) -> bool:
    """Return whether these literals have a URL, and none but those of this machine."""
    places = [text.partition("://")[2].partition("/")[0] for text in texts if "://" in text]
    hosts = [place if place.endswith("]") else place.rpartition(":")[0] or place for place in places]
    return bool(places) and "@" not in "".join(places) and all(host in LOOPBACK_IN_URLS for host in hosts)


def destructive_sql(texts: Iterable[str]) -> str:
    """Return the start of the first statement in these literals that would destroy rows, if there is one."""
    statements = (" ".join(each.split()) for text in texts for each in text.split(";"))
    return next((each[:40] for each in statements if each.lower().startswith(_DESTRUCTIVE_SQL)), "")
