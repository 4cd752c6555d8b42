"""Reads the `read`, `write` and `fetch` lists as a sandbox must: whole, and with no person there to ask."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stilltrue.gate.contract.model import Contract, ListEntry
from stilltrue.gate.evaluate import agents_to_try
from stilltrue.gate.model import ALLOW, Caller, Facts
from stilltrue.gate.rules import RuleMatcher


class Access(NamedTuple):
    """This is what one contract says of one action, for one agent."""

    allowed: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    """The entries that are denied or asked about."""
    is_open: bool = True
    """What no entry covers is allowed."""
    is_shut: bool = False
    """Nothing is allowed, whatever the entries say."""
    unlisted: tuple[str, ...] = ()
    """The registries that close something, and that only a function or a command can list."""


def of(action: str, contract: Contract, caller: Caller, facts: Facts) -> list[Access]:
    """Return what a contract says for each agent that the caller must pass as."""
    return [
        _access(action, contract, RuleMatcher(contract, agent, facts), facts.today)
        for agent in agents_to_try(contract, caller)
    ]


def values(entries: Iterable[ListEntry], contract: Contract, today: str) -> tuple[str, ...]:
    """Return the entries' values and their registries', without those whose review is before `today`."""
    registries = {each.name: each.entries for each in contract.registries}
    found = (each for entry in entries for each in registries.get(entry.registry, (entry,)))
    return tuple(each.value for each in found if not each.review or each.review >= today)


def _access(action: str, contract: Contract, matcher: RuleMatcher, today: str) -> Access:
    # As in a command line, what a program touches needs a rule only if the contract names the action.
    if not (rules := matcher.named(action)):
        return Access()
    closed = [entry for each in rules for entry in (*each.lists.deny, *each.lists.ask)]
    fixed = {each.always for each in rules if each.always}
    return Access(
        allowed=values((entry for each in rules for entry in each.lists.allow), contract, today),
        closed=values(closed, contract, today=""),
        is_open=bool(fixed) or matcher.default(rules, "").decision == ALLOW,
        is_shut=bool(fixed - {ALLOW}),
        unlisted=_unlisted(closed, contract),
    )


def _unlisted(entries: Sequence[ListEntry], contract: Contract) -> tuple[str, ...]:
    names = {each.registry for each in entries}
    return tuple(
        each.name for each in contract.registries if each.name in names and (each.function or each.command)
    )
