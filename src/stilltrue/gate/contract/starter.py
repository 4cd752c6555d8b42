"""Gives the starter contract, which `init` writes and which holds a session that has no other."""

from functools import cache
from importlib import resources

from stilltrue.gate.contract import load
from stilltrue.gate.contract.model import Contract, Rules
from stilltrue.gate.model import ALLOW
from stilltrue.hosts import HOSTS


def text() -> str:
    logins = [path for host in HOSTS.values() for path in host.credential_files]
    return _shipped("starter.yaml").replace("$HOST_LOGINS", ", ".join(logins))


def first_text() -> str:
    """Return the starter as it was before there were guards, by which an upgrade knows its entries."""
    return _shipped("first_starter.yaml")


def _shipped(name: str) -> str:
    return resources.files("stilltrue.gate.contract").joinpath(name).read_text("utf-8")


@cache
def for_sessions() -> Contract:
    """A session has the chat tools only if its user has named a server, so they need no further leave."""
    contract = load.load(text(), lambda _: "")
    chat = (Rules(name, f"policy.{name}", always=ALLOW) for name in ("irc_read", "irc_send"))
    return contract._replace(rules=(*contract.rules, *chat))
