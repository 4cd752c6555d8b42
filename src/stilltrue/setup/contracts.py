"""Accepts the starter contract for `init`, and finds what is wrong with a contract for `doctor`."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from warnings import catch_warnings

from stilltrue import repository
from stilltrue.errors import InputError, warn
from stilltrue.gate import api, contract_tests, enabled
from stilltrue.gate.contract.model import FILE, Contract
from stilltrue.gate.state import callers, personal_rules, pins
from stilltrue.gate.state.store import Store
from stilltrue.git import Checkout, WorkTree
from stilltrue.setup import project_rules
from stilltrue.setup.edits import Edits
from stilltrue.setup.scopes import Project


def exists(checkout: Checkout) -> bool:
    return os.path.lexists(os.path.join(checkout.root, FILE)) or WorkTree(checkout).exists(FILE)


def accept_starter(checkout: Checkout, written: project_rules.Reading) -> None:
    """A person who asks for the starter accepts it. An agent who does cannot."""
    with repository.open(checkout.root) as opened:
        workspace = repository.workspace_of(opened)
        # It may have been edited while `init` waited for an answer.
        if callers.is_agent(workspace.agent) or Edits(Project(checkout)).read(FILE) != written.text:
            warn(f"{FILE} can only restrict, until a person runs 'stilltrue gate accept'")
            return
        with closing(Store(checkout.state_folder)) as store:
            api.accept_starter(checkout, store, workspace.author)
            personal_rules.add(store, written.personal, request="", session="")


def is_pinned(checkout: Checkout) -> bool:
    """Return whether a contract is pinned, in which case an edit of `checks` or `share` must be accepted."""
    if not enabled.has_gate(checkout):
        return False
    with closing(Store(checkout.state_folder)) as store:
        return pins.has_contract(pins.current(checkout, store))


def problems(checkout: Checkout) -> Iterator[str]:
    """Yield the contract's problems, each ending with what to do. This pins nothing."""
    with closing(Store(checkout.state_folder)) as store:
        if store.rows("PRAGMA quick_check(1)") not in ([], [("ok",)]):
            raise InputError("the gate's database is damaged; run 'stilltrue gate accept'")
        pin = pins.current(checkout, store)
    try:
        contract, version = contract_tests.written(checkout)
    except InputError as error:
        raise InputError(f"{error}; every call is denied until you fix it") from None
    if not pins.has_contract(pin):
        yield "nobody has accepted the contract; see 'stilltrue gate status', and then 'gate accept'"
    elif not contract and pin["origin"] != pins.ACCEPTED:
        yield f"{pin['origin']} has {FILE}, and this worktree does not; merge it"
    elif any(pin[key] != version[key] for key in ("files", "checks", "share")):
        yield "this worktree differs from the pin; see 'stilltrue gate status', and then 'gate accept'"
    if contract and (lapsed := sorted(set(_past_review(contract)))):
        yield f"past review, and no longer allowed: {', '.join(lapsed)}; renew or remove each"


def notices(checkout: Checkout) -> list[str]:
    """Return what could be better in a contract that works."""
    found = []
    # Unusable settings are reported by a check of their own.
    with suppress(InputError), catch_warnings(action="ignore"), repository.open(checkout.root) as opened:
        found = [each.message for each in opened.gate.idle_rules()]
    if contract_tests.can_be_upgraded(contract_tests.written(checkout)[1]):
        found.append("it has no guards, and 'stilltrue gate upgrade' offers them as a diff")
    return found


def is_in_use(checkout: Checkout) -> bool:
    if exists(checkout):
        return True
    with closing(Store(checkout.state_folder)) as store:
        if pins.has_contract(pins.current(checkout, store)):
            return True
        held = store.note(pins.held_key(checkout))
    return bool(held) and pins.still_holds(checkout, held)


def _past_review(contract: Contract) -> Iterator[str]:
    today = time.strftime("%Y-%m-%d", time.gmtime())
    registries = {source.name: source.entries for source in contract.registries}
    for rules in contract.rules:
        for lists in (rules.lists, *(argument.lists for argument in rules.arguments)):
            for entry in (
                each for listed in lists.allow for each in registries.get(listed.registry, [listed])
            ):
                if entry.review and entry.review < today:
                    yield f"{entry.value} ({', '.join(filter(None, (entry.owner, entry.review)))})"
