"""Tells who is calling. Across a process boundary only a token proves that, and a name is a mere claim."""

import os

from stilltrue.errors import InputError
from stilltrue.gate.model import Caller
from stilltrue.gate.state.store import Store

VARIABLE = "STILLTRUE_GATE_TOKEN"


def identify(store: Store, claimed: str) -> Caller:
    if not (token := os.environ.get(VARIABLE)):
        return Caller(claimed)
    owners = [agent for agent, kept in (store.note("tokens") or {}).items() if kept == digest(token)]
    if not owners:
        raise InputError(f"{VARIABLE} is no agent's token; a person must run 'stilltrue gate token'")
    return Caller(owners[0], True)


def is_agent(claimed: str) -> bool:
    return bool(claimed or os.environ.get(VARIABLE))


def issue(store: Store, agent: str) -> str:
    """Return a token that replaces the agent's earlier one. Only its digest is kept."""
    token = f"stg_{os.urandom(24).hex()}"
    with store.writing():
        store.set_note("tokens", (store.note("tokens") or {}) | {agent: digest(token)})
    return token


def digest(token: str) -> str:
    import hashlib

    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
