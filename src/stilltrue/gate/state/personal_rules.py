"""Keeps a person's own rules, and for each request the rules that would make its approval last.

Both are notes, so the database keeps the format that earlier releases open.
"""

import hashlib
import json
import time
from collections.abc import Iterable

from stilltrue.base import clock
from stilltrue.base.records import NamedTuple
from stilltrue.gate.state.store import Store

SESSION_SECONDS = 12 * 3600
_RULE, _OFFER = "personal:", "offer:"


class PersonalRule(NamedTuple):
    action: str
    value: str
    """A program and its subcommand, a path or a host. For a tool, it has only any signs of harm."""
    agent: str = ""
    """The agent of the contract that it is for. With none, it is for the callers that it does not name."""
    fits_contract: bool = False
    """The same words would do as a rule of the contract, on any machine."""
    id: str = ""
    """This and the rest are empty until the rule is added."""
    session: str = ""
    """The host's session that it is for, if it is not for always."""
    added: str = ""
    expires: str = ""
    request: str = ""
    uses: int = 0

    @property
    def text(self) -> str:
        return f"{self.action} {self.value}".rstrip()


class Offer(NamedTuple):
    """Says how the approval of one request could last."""

    rules: tuple[PersonalRule, ...] = ()
    why_not: str = ""
    """Why there are no rules."""
    session: str = ""
    """The session that last asked, if that is known."""


def listed(store: Store) -> list[PersonalRule]:
    """Return the rules that have not expired, oldest first."""
    now = clock.iso(time.time())
    return [each for each in _stored(store) if not each.expires or each.expires > now]


def add(store: Store, rules: Iterable[PersonalRule], request: str, session: str) -> list[PersonalRule]:
    """Add rules for a session, or with none for always. A rule that is there already is renewed."""
    now, added = time.time(), []
    expires = clock.iso(now + SESSION_SECONDS) if session else ""
    with store.writing():
        remove(store, set(_stored(store)) - set(listed(store)))
        for each in rules:
            id = hashlib.sha256(json.dumps([each.text, each.agent, session]).encode()).hexdigest()[:8]
            rule = each._replace(
                id=id, session=session, added=clock.iso(now), expires=expires, request=request
            )
            store.set_note(_RULE + id, rule._asdict())
            added.append(rule)
    return added


def remove(store: Store, rules: Iterable[PersonalRule]) -> None:
    with store.writing() as db:
        db.executemany("DELETE FROM notes WHERE key = ?", [(_RULE + each.id,) for each in rules])


def count_use(store: Store, rules: Iterable[PersonalRule]) -> None:
    """This brings back no rule that has been revoked since it was read."""
    change = (
        "UPDATE notes SET value = json_set(value, '$.uses', json_extract(value, '$.uses') + 1) WHERE key = ?"
    )
    with store.writing() as db:
        db.executemany(change, [(_RULE + each.id,) for each in rules])


def keep_offer(store: Store, request: str, offer: Offer) -> None:
    """Keep an offer as long as its request. Its rules never change, as a person may be reading them."""
    with store.writing() as db:
        kept = store.note(_OFFER + request) or offer._asdict() | {
            "rules": [each._asdict() for each in offer.rules]
        }
        store.set_note(_OFFER + request, kept | {"session": offer.session or kept["session"]})
        orphans = "DELETE FROM notes WHERE key GLOB ? AND substr(key, ?) NOT IN (SELECT id FROM requests)"
        db.execute(orphans, (f"{_OFFER}*", len(_OFFER) + 1))


def offers(store: Store) -> dict[str, Offer]:
    """Return the offers by their requests' ids."""
    found = {}
    for key, note in store.rows("SELECT key, value FROM notes WHERE key GLOB ?", f"{_OFFER}*"):
        kept = json.loads(note)
        rules = tuple(PersonalRule(**each) for each in kept["rules"])
        found[key.removeprefix(_OFFER)] = Offer(rules, kept["why_not"], kept["session"])
    return found


def _stored(store: Store) -> list[PersonalRule]:
    rows = store.rows("SELECT value FROM notes WHERE key GLOB ? ORDER BY rowid", f"{_RULE}*")
    return [PersonalRule(**json.loads(note)) for (note,) in rows]
