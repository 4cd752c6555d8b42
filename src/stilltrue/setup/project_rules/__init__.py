"""Reads a project for the rules that its contract needs, and writes them into the contract's text.

`host_lists` and `prescribed` find what the hosts' settings and the instruction files name. `choosing` says
which of that becomes a rule, by putting each to the contract. Nothing here runs a command or writes a file.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from stilltrue import screen
from stilltrue.errors import InputError
from stilltrue.gate import idle_rules
from stilltrue.gate.contract import load, starter
from stilltrue.gate.contract.editing import ContractText, quoted
from stilltrue.gate.contract_tests import Trial
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import ALLOW, SUBJECTS
from stilltrue.gate.state.personal_rules import PersonalRule
from stilltrue.setup.project_rules import choosing, host_lists, prescribed, tasks
from stilltrue.setup.project_rules.choosing import COVERED, LEFT_OUT, PERSONAL, TAKEN, Found

MAX_FROM_HOSTS, MAX_FROM_INSTRUCTIONS = 100, 30
"""A person has to read the allow rules that are taken, and anyone may have written an instruction file."""


class Reading(NamedTuple):
    text: str
    """The contract, with the rules that were taken."""
    tasks: Sequence[tasks.TaskFile]
    found: Sequence[Found]

    @property
    def personal(self) -> list[PersonalRule]:
        return [PersonalRule(each.action, each.rule) for each in self.found if each.outcome == PERSONAL]


def add(decider: Decider, text: str) -> Reading:
    """Return a contract with the project's rules. What restricts goes in first, as it may rule out others."""
    checkout, found = decider.checkout, list[Found]()
    entries, unread = host_lists.read(checkout)
    found += (Found(path, "", LEFT_OUT, why=why) for path, why in unread)
    restricting = [each for each in entries if each.permission.decision != ALLOW]
    allowing = [each for each in entries if each.permission.decision == ALLOW]
    commands, forbidden = prescribed.read(checkout)
    steps: list[tuple[Callable[[Trial], list[Found]], int]] = [
        (lambda trial: [choosing.restriction(trial, each) for each in restricting], len(restricting)),
        (lambda trial: [one for each in allowing for one in choosing.allowance(trial, each)], MAX_FROM_HOSTS),
        (lambda trial: choosing.commands(trial, commands, forbidden), MAX_FROM_INSTRUCTIONS),
    ]
    for choose, most in steps:
        chosen = _capped(choose(Trial(decider, text)), most)
        chosen = [_if_writable(text, each) if each.outcome == TAKEN else each for each in chosen]
        chosen = _once_each(chosen, checkout.root)
        if taken := [each for each in chosen if each.outcome == TAKEN]:
            text = _with_rules(text, taken)
            # What could have no rule of its own may now be covered by another's.
            covered = {each.written for each in choose(Trial(decider, text)) if each.outcome == COVERED}
            chosen = [
                each._replace(outcome=COVERED, why="") if each.why and each.written in covered else each
                for each in chosen
            ]
        found += chosen
    if any(each.outcome == TAKEN and each.decision != ALLOW for each in found):
        text = _without_overruled(decider, text)
    shown = [each._replace(written=screen.mask(each.written), why=screen.mask(each.why)) for each in found]
    return Reading(text, tasks.summed_up(Trial(decider, text)), shown)


def _capped(found: list[Found], most: int) -> list[Found]:
    """Keep the rules that are named most often."""
    counts = Counter((each.action, each.rule) for each in found if each.outcome == TAKEN)
    kept = dict(counts.most_common(most))
    why = f"only {most} rules are taken from such files"
    return [
        each._replace(outcome=LEFT_OUT, why=why)
        if each.outcome == TAKEN and (each.action, each.rule) not in kept
        else each
        for each in found
    ]


def _once_each(found: list[Found], root: str) -> list[Found]:
    """Drop what is said twice, and each new rule that another new one covers."""
    distinct: dict[tuple[str, ...], Found] = {}
    for each in found:
        is_rule = each.outcome in (TAKEN, PERSONAL)
        distinct.setdefault(
            (each.outcome, each.decision, each.action, each.rule if is_rule else each.written), each
        )
    taken = [each for each in distinct.values() if each.outcome == TAKEN]
    return [
        each._replace(outcome=COVERED)
        if each in taken and any(choosing.takes_in(other, each, root) for other in taken if other != each)
        else each
        for each in distinct.values()
    ]


def _if_writable(text: str, found: Found) -> Found:
    try:
        _with_rules(text, [found])
    except InputError as error:
        return found._replace(outcome=LEFT_OUT, why=f"{error}; add it by hand")
    return found


def _with_rules(text: str, taken: Sequence[Found]) -> str:
    edited = ContractText(text)
    for source, same in groupby(taken, lambda each: each.source):
        rules = list(same)
        comment = f"From {source}." if source.isprintable() else f"From {source!a}."
        for action, decision in dict.fromkeys((each.action, each.decision) for each in rules):
            values = [
                quoted(each.rule) for each in rules if (each.action, each.decision) == (action, decision)
            ]
            if action in SUBJECTS:
                edited.add(("policy", action, decision), values, comment)
            else:
                edited.put(("policy",), f"{quoted(action)}: {decision} # {comment}")
    return edited.text


def _without_overruled(decider: Decider, text: str) -> str:
    """Take out the starter's own entries and tests that the project's stricter rules have overruled."""
    trial, edited = Trial(decider, text), ContractText(text)
    ours, examples = ContractText(starter.text()), load.examples(starter.text())
    for keys, places in groupby(idle_rules.shadowed(trial), lambda place: tuple(map(str, place[:-1]))):
        items = edited.items(keys)
        numbers = (place[-1] for place in places if isinstance(place[-1], int))
        edited.remove(keys, [at for at in numbers if at < len(items) and items[at] in ours.items(keys)])
    own = [(each.action, each.arguments, each.expect) for each in examples]
    tried = enumerate(trial.tests())
    failing = [
        at for at, each in tried if not each.passed and (each.action, each.arguments, each.expect) in own
    ]
    edited.remove(("tests",), failing)
    return edited.text
