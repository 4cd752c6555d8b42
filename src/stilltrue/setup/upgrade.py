"""Offers a contract that has no guards what the starter has gained, and leaves the user's own text alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from stilltrue import repository, wiring
from stilltrue.errors import InputError
from stilltrue.gate import contract_tests, idle_rules
from stilltrue.gate.contract import load, starter
from stilltrue.gate.contract.editing import ContractText, quoted
from stilltrue.gate.contract.model import FILE, Contract, Lists
from stilltrue.gate.contract_tests import Trial, Tried
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import ALLOW, ASK, DECISIONS, DENY, SUBJECTS
from stilltrue.gate.state import callers, personal_rules
from stilltrue.git import Checkout
from stilltrue.setup import project_rules
from stilltrue.setup.edits import Edits
from stilltrue.setup.scopes import Project

_ONLY_GUARDS = "It is offered only what restricts"


class Offer(NamedTuple):
    before: str
    after: project_rules.Reading
    note: str
    """Why it has less than the starter, if it has."""
    failing: Sequence[Tried]
    """The tests that the new contract fails. With any, it cannot be written."""
    idle: Sequence[idle_rules.IdleRule]

    @property
    def diff(self) -> list[str]:
        old, new = (
            text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            for text in (self.before, self.after.text)
        )
        return list(unified_diff(old, new, f"a/{FILE}", f"b/{FILE}", lineterm=""))


def offer(checkout: Checkout) -> Offer | None:
    """Return what this worktree's contract is offered. Raises InputError if it has none that loads."""
    with repository.open(checkout.root) as opened:
        decider = wiring.decider(repository.workspace_of(opened))
        now = Trial(decider)
        if not contract_tests.can_be_upgraded(contract_tests.written(checkout)[1]):
            return None
        before, offers = Edits(Project(checkout)).read(FILE) or "", []
        for after, note in _candidates(decider, now, before):
            with suppress(InputError):
                trial = Trial(decider, after.text)
                if load.names_guards(after.text):
                    failing = [each for each in trial.tests() if not each.passed]
                    offers.append(Offer(before, after, note, failing, idle_rules.find(trial)))
                    if not failing:
                        break
    if not offers:
        raise InputError(f"the layout of {FILE} cannot be edited; add 'guards' by hand")
    return min(offers, key=lambda each: len(each.failing))


def may_write(checkout: Checkout) -> bool:
    with repository.open(checkout.root) as opened:
        return not callers.is_agent(repository.workspace_of(opened).agent)


def write(checkout: Checkout, offered: Offer) -> None:
    """Write the new contract for a person. It is not pinned until they accept it."""
    edits = Edits(Project(checkout))
    if not may_write(checkout):
        raise InputError("only a person can upgrade the contract, and this process is an agent's")
    if offered.failing:
        raise InputError("the new contract fails its tests, so nothing was written; correct them first")
    if edits.read(FILE) != offered.before:
        raise InputError(f"{FILE} has changed since the diff was made; run 'stilltrue gate upgrade' again")
    edits.write(FILE, offered.after.text)
    edits.apply(())
    if offered.after.personal:
        with repository.open(checkout.root) as opened:
            store = wiring.decider(repository.workspace_of(opened)).store
            personal_rules.add(store, offered.after.personal, request="", session="")


def _candidates(decider: Decider, now: Trial, text: str) -> Iterator[tuple[project_rules.Reading, str]]:
    """Yield the contracts to offer, from the one that has most of the starter's changes."""
    note = f"{_ONLY_GUARDS}, since it allows no list of commands, or denies the others."
    if not _is_strict(now.contract):
        note = f"{_ONLY_GUARDS}, since its tests rule out the rest."
        try:
            upgraded = _Upgrade(decider, now, text).in_full()
            yield project_rules.add(decider, upgraded), ""
            yield project_rules.Reading(upgraded, (), ()), "Its tests rule out what the project names."
        except InputError as error:
            note = f"{_ONLY_GUARDS}, since the rest cannot be written: {error}."
    yield project_rules.Reading(_Upgrade(decider, now, text).restricting(), (), ()), note


def _is_strict(contract: Contract) -> bool:
    """Return whether a contract has no list of commands, or denies someone the commands that it omits."""
    shell = [each for each in contract.rules if each.action in ("shell", "*")]
    defaults = [_lists(contract, "shell").default or contract.default]
    defaults += (each.default for each in contract.parties)
    defaults += (each.lists.default for each in shell)
    return DENY in defaults or not _lists(contract, "shell").allow


def _lists(contract: Contract, action: str) -> Lists:
    """Return the lists that hold for everyone."""
    own = (each for each in contract.rules if each.action == action and not each.role and not each.agent)
    return next((each.lists for each in own), Lists())


def _values(contract: Contract, action: str, decision: str) -> list[str]:
    """An entry that has an owner or a review date is the user's own, and so has no value here."""
    entries = getattr(_lists(contract, action), decision)
    return ["" if each.owner or each.review else each.value for each in entries]


def _would_allow(contract: Contract, command: str) -> bool:
    """Return whether a default or a rule, for any caller, may allow what a stricter entry now stops."""
    shell = [each for each in contract.rules if each.action in ("shell", "*")]
    defaults = [contract.default, *(each.default for each in contract.parties)]
    defaults += (each for rules in shell for each in (rules.lists.default, rules.always))
    allowed = (entry.value.split() for rules in shell for entry in rules.lists.allow)
    words = command.split()
    return ALLOW in defaults or any(all(map(fnmatchcase, words, each)) for each in allowed)


class _Upgrade:
    """Makes in a user's contract the changes that lead from the first starter to today's."""

    def __init__(self, decider: Decider, now: Trial, text: str) -> None:
        self._decider, self._now, self._text = decider, now, text
        self._edited, self._starter = ContractText(text), ContractText(starter.text())
        self._old, self._new = (load.load(each, str) for each in (starter.first_text(), starter.text()))
        self._root = decider.checkout.root

    def restricting(self) -> str:
        """Return the contract with the guards, and with the new denials if it denies any reads."""
        self._add_key("guards")
        if _lists(self._now.contract, "read").deny:
            with suppress(InputError):
                self._add_new("read", DENY)
        return self._edited.text

    def in_full(self) -> str:
        if self._text.replace("\r\n", "\n").strip() == starter.first_text().strip():
            return self._starter.text.replace("\n", "\r\n" if "\r\n" in self._text else "\n")
        self._add_key("trust")
        # A trusted program's files are judged only if the contract names these actions.
        for action in ("read", "write"):
            if not self._edited.has(("policy", action)):
                self._edited.put(("policy",), self._starter.source(("policy", action)))
        self.restricting()
        if not self._began_as_starter():
            return self._edited.text
        self._add_key("sandbox")
        self._keep_asking()
        self._remove_replaced(ALLOW)
        self._remove_replaced(ASK, DENY)
        for action in SUBJECTS:
            for decision in DECISIONS:
                if decision != ALLOW or self._is_as_open(action):
                    self._add_new(action, decision)
        self._renew_tests()
        return self._edited.text

    def _began_as_starter(self) -> bool:
        """Return whether it has the first starter's opening line, or half of its shell rules."""
        old, own = (
            {(decision, each) for decision in DECISIONS for each in _values(contract, "shell", decision)}
            for contract in (self._old, self._now.contract)
        )
        return starter.first_text().partition("\n")[0] in self._text or len(old & own) * 2 >= len(old)

    def _is_as_open(self, action: str) -> bool:
        """Return whether the user has left an action's allow list as wide as it was."""
        own = _values(self._now.contract, action, ALLOW)
        is_whole = set(_values(self._old, action, ALLOW)) <= set(own)
        return is_whole and _lists(self._now.contract, action).default != DENY

    def _add_key(self, key: str) -> None:
        if self._starter.has((key,)) and not self._edited.has((key,)):
            self._edited.put((), self._starter.source((key,)), before="policy")

    def _add_new(self, action: str, decision: str) -> None:
        so_far = Trial(self._decider, self._edited.text).contract
        known = {*_values(self._old, action, decision), *_values(so_far, action, decision)}
        new = [quoted(each) for each in _values(self._new, action, decision) if each not in known]
        self._edited.add(("policy", action, decision), new)

    def _keep_asking(self) -> None:
        """Trust must not bring back what the user took out of the first starter's allow list."""
        own = [
            each for decision in DECISIONS for each in _values(self._now.contract, "shell", decision) if each
        ]
        trusting, kept = Trial(self._decider, self._edited.text), []
        for rule in (each for each in _values(self._old, "shell", ALLOW) if each not in own):
            call = trusting.call("shell", {"command": rule})
            is_loosened = self._now.verdict(call).decision == ASK and trusting.verdict(call).decision == ALLOW
            if is_loosened and not any(idle_rules.covers("command", rule, each, self._root) for each in own):
                kept.append(quoted(rule))
        self._edited.add(
            ("policy", "shell", ASK), kept, "These were not allowed here, and `trust` would allow them."
        )

    def _remove_replaced(self, *decisions: str) -> None:
        """Take out the first starter's entries that today's lacks, unless a user's test or rule needs one."""
        theirs = [_gist(each) for each in load.examples(starter.first_text())]
        tests = [each for each in self._now.tests() if each.passed and _gist(each) not in theirs]
        comments = {line.strip() for line in starter.first_text().split("\n")}
        contract = Trial(self._decider, self._edited.text).contract
        for action, decision in product(SUBJECTS, decisions):
            gone = set(_values(self._old, action, decision)) - set(_values(self._new, action, decision))
            gone -= {each for each in gone for test in tests if self._rests_on(test, each, decision)}
            if action == "shell" and decision != ALLOW:
                gone = {each for each in gone if not _would_allow(contract, each)}
            places = [at for at, each in enumerate(_values(contract, action, decision)) if each in gone]
            self._edited.remove(("policy", action, decision), places, comments)

    def _rests_on(self, test: Tried, entry: str, decision: str) -> bool:
        return decision != ALLOW and f"matches '{entry}' under {decision}" in test.verdict.reason

    def _renew_tests(self) -> None:
        if not self._edited.has(("tests",)):
            return
        old, new, own = (
            [_gist(each) for each in load.examples(text)]
            for text in (starter.first_text(), starter.text(), self._text)
        )
        sources = zip(new, self._starter.items(("tests",)), strict=True)
        trial = Trial(self._decider, self._edited.text)
        holds = [each for each in (*old, *new) if trial.verdict(trial.call(*each[:2])).decision == each[2]]
        self._edited.add(
            ("tests",), [text for each, text in sources if each in holds and each not in (*old, *own)]
        )
        # The first starter's tests go once they fail, also where the user's own rules are the cause.
        outdated = [at for at, each in enumerate(own) if each in old and each not in holds]
        self._edited.remove(("tests",), outdated)


def _gist(test: load.Example | Tried) -> tuple[str, dict[str, object], str]:
    return test.action, test.arguments, test.expect
