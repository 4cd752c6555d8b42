"""Matches a call against one contract's rules. `evaluate.py` says which of these checks a call gets."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from stilltrue.errors import InputError
from stilltrue.gate.contract import argument_types
from stilltrue.gate.contract.model import Argument, Contract, ListEntry, Lists, Rules, Source
from stilltrue.gate.model import (
    ALLOW,
    ASK,
    DENY,
    SUBJECTS,
    Call,
    Facts,
    LimitedCall,
    Matches,
    Uncovered,
    Verdict,
)
from stilltrue.gate.state import log

if TYPE_CHECKING:
    from stilltrue.shell import Run

_SHOWN_CHARACTERS = 80


class RuleMatcher:
    def __init__(self, contract: Contract, agent: str, facts: Facts) -> None:
        self._contract = contract
        self._facts = facts
        self._agent = agent or contract.agent_id
        own = [each for each in contract.parties if each.agent and each.agent == self._agent]
        self._role = next((each.role for each in own if each.role), contract.role)
        role = [each for each in contract.parties if not each.agent and each.role == self._role]
        self._default = next((each.default for each in (*own, *role) if each.default), contract.default)

    def named(self, *actions: str) -> list[Rules]:
        """Return these actions' rules: an agent's before a role's, and those by name before those by glob."""

        def covers(pattern: str) -> bool:
            return pattern in actions or ("*" in pattern and any(fnmatchcase(a, pattern) for a in actions))

        found = [
            each
            for each in self._contract.rules
            if each.agent in ("", self._agent) and each.role in ("", self._role) and covers(each.action)
        ]
        return sorted(found, key=lambda each: (not each.agent, not each.role, "*" in each.action))

    def applying_to(self, call: Call) -> list[Rules]:
        """Return the rules for a call's action and its aliases, the most specific first."""
        return self.named(call.action, *(name for name in call.aliases if name not in SUBJECTS))

    def limits(self, call: Call) -> list[LimitedCall]:
        return [(limit, call) for each in self.applying_to(call) for limit in each.limits]

    def check_tool(self, call: Call) -> Iterator[Verdict | Uncovered]:
        """Check an action other than shell, read, write and fetch."""
        rules = self.applying_to(call)
        yield from self.check_arguments(call)
        if any(map(_allows_by_naming, rules)) and not any(each.lists.default for each in rules):
            yield Verdict(ALLOW, rules[0].rule, f"{call.action} is within its rules")
        elif not any(each.always for each in rules):
            yield self.default(rules, call.action)
            # A default that is set for this very tool is the contract's rule for it.
            if not any(each.lists.default and "*" not in each.action for each in rules):
                yield Uncovered(call)

    def check_subject(
        self, call: Call, shown: str, matches: Matches, *, needs_rule: bool = True, run: "Run | None" = None
    ) -> Iterator[Verdict | Uncovered]:
        """Check one program, path or URL against the lists. With `needs_rule`, no match means the default."""
        rules, what = self.applying_to(call), f"{call.action} {shorten(shown)}"
        yield from self.check_arguments(call)
        listed = [self._first_match(each.lists, each.rule, what, matches, call) for each in rules]
        yield from (verdict for verdict in listed if verdict)
        if needs_rule and not any(listed) and not any(each.always for each in rules):
            overdue = "".join(self._overdue_review(each.lists, matches, call) for each in rules)
            verdict = self.default(rules, what)
            yield verdict._replace(reason=verdict.reason + overdue)
            if not overdue:
                yield Uncovered(call, run)

    def check_arguments(self, call: Call) -> Iterator[Verdict]:
        """Check what holds for the call as a whole: a fixed decision, and the rules for its arguments."""
        rules = self.applying_to(call)
        named = {argument.name.partition(".")[0] for each in rules for argument in each.arguments}
        for each in rules:
            if each.always:
                yield Verdict(each.always, each.rule, f"{call.action} is set to {each.always}")
            if each.other_arguments != ALLOW and (others := sorted(map(str, call.arguments.keys() - named))):
                why = f"no rule names {shorten(others[0])}"
                yield Verdict(each.other_arguments, f"{each.rule}.other_args", why)
            for argument in each.arguments:
                try:
                    yield from self._check_argument(argument, call)
                except InputError as error:
                    yield Verdict(DENY, argument.rule, f"'{argument.name}' {error}")

    def default(self, rules: Sequence[Rules], what: str) -> Verdict:
        """Return the verdict for what no rule covers: the action's own default, or else the agent's."""
        own = next((each for each in rules if each.lists.default), None)
        decision, rule = (own.lists.default, f"{own.rule}.default") if own else (self._default, "default")
        return Verdict(decision, rule, f"no rule covers {what}, and the default is {decision}")

    def expand(self, entries: Sequence[ListEntry], call: Call) -> Iterator[ListEntry]:
        """Yield the entries, with a registry's own in place of each that names one."""
        for entry in entries:
            source = next((each for each in self._contract.registries if each.name == entry.registry), None)
            if not source:
                yield entry
            elif source.function or source.command:
                yield from _registry_entries(source, self._resolve(source, call))
            else:
                yield from source.entries

    def _check_argument(self, argument: Argument, call: Call) -> Iterator[Verdict]:
        value = call.argument(argument.name)
        if value is None:
            if not argument.optional:
                raise InputError("is missing")
        elif argument.many and isinstance(value, list | tuple):
            for each in value:
                yield from self._check_value(argument, each, call)
        else:
            yield from self._check_value(argument, value, call)

    def _check_value(self, argument: Argument, value: Any, call: Call) -> Iterator[Verdict]:
        matchers = argument_types.matchers(argument.type, value, self._facts.checkout.root, call.folder)
        is_number = argument.type in argument_types.NUMBERS
        if log.is_secret(argument.name):
            what = f"'{argument.name}' [redacted]"
        else:
            what = f"'{argument.name}' {value if is_number else shorten(str(value))}"
        if is_number:
            yield from self._check_bounds(argument, value, what, call)
        if argument.pattern and not re.fullmatch(argument.pattern, value):
            yield Verdict(DENY, argument.rule, f"{what} does not have the form that it must")
        if argument.equals:
            recorded = self._record(argument.equals, call)
            if is_number:
                is_equal = argument_types.number(value) == _recorded_number(recorded)
            else:
                is_equal = type(recorded) is type(value) and recorded == value
            if not is_equal:
                yield Verdict(DENY, argument.rule, f"{what} is not what the record '{argument.equals}' has")
        for matches in matchers:
            listed = self._first_match(argument.lists, argument.rule, what, matches, call)
            if listed and listed.decision != ALLOW:
                yield listed
            elif not listed and argument.lists.default not in ("", ALLOW):
                overdue = self._overdue_review(argument.lists, matches, call)
                why = f"{what} is not among those allowed{overdue}"
                yield Verdict(argument.lists.default, argument.rule, why)

    def _check_bounds(self, argument: Argument, value: Any, what: str, call: Call) -> Iterator[Verdict]:
        from decimal import Decimal

        number = argument_types.number(value, whole=argument.type == "integer")
        if number < Decimal(argument.min or 0):
            problem = f"is below {argument.min}" if argument.min else "is negative"
            yield Verdict(DENY, argument.rule, f"{what} {problem}")
        if argument.max and number > Decimal(argument.max):
            yield Verdict(DENY, argument.rule, f"{what} is over the limit of {argument.max}")
        if argument.ask_above and number > Decimal(argument.ask_above):
            yield Verdict(ASK, argument.rule, f"{what} is above {argument.ask_above}, so a person decides")
        if argument.at_most and number > _recorded_number(self._record(argument.at_most, call)):
            yield Verdict(DENY, argument.rule, f"{what} is more than the record '{argument.at_most}' has")

    def _first_match(
        self, lists: Lists, rule: str, what: str, matches: Matches, call: Call
    ) -> Verdict | None:
        """Search deny, then ask, then allow. An entry whose review is overdue allows nothing."""
        for decision, entries in ((DENY, lists.deny), (ASK, lists.ask), (ALLOW, lists.allow)):
            restricts = decision != ALLOW
            for entry in self.expand(entries, call):
                is_overdue = entry.review and entry.review < self._facts.today
                if (restricts or not is_overdue) and matches(entry.value, restricts):
                    why = f"{what} matches '{entry.value}' under {decision}"
                    return Verdict(decision, f"{rule}.{decision}", why)
        return None

    def _overdue_review(self, lists: Lists, matches: Matches, call: Call) -> str:
        """Return the end of a reason, naming an entry that would allow this but for its review date."""
        for entry in self.expand(lists.allow, call):
            if entry.review and matches(entry.value, False):
                owner = f" by {entry.owner}" if entry.owner else ""
                return f"; '{entry.value}' was due for review{owner} on {entry.review}"
        return ""

    def _record(self, name: str, call: Call) -> Any:
        return self._resolve(next(each for each in self._contract.records if each.name == name), call)

    def _resolve(self, source: Source, call: Call) -> Any:
        try:
            return self._facts.resolve(source, call.arguments)
        except InputError as error:
            raise InputError(f"cannot be checked: {error}") from None


def shorten(text: str) -> str:
    """Quote a text for a reason. A long one is masked first, as a secret that is cut is not recognised."""
    if len(text) > _SHOWN_CHARACTERS:
        text = log.mask_text(text[:1000], personal=False)[:_SHOWN_CHARACTERS] + "…"
    return "`" + text.replace("\n", "\\n") + "`"


def _allows_by_naming(rules: Rules) -> bool:
    """Naming an action allows it within its bounds. A glob that only adds limits allows nothing."""
    if rules.always:
        return True
    if "*" not in rules.action:
        return bool(rules.arguments or rules.limits)
    limits = {limit.rule for limit in rules.limits}
    return any(not each.optional and each.rule not in limits for each in rules.arguments)


def _recorded_number(value: Any) -> Any:
    try:
        return argument_types.number(value)
    except InputError:
        raise InputError("cannot be checked: its record is not a number") from None


def _registry_entries(source: Source, answer: Any) -> list[ListEntry]:
    """Read what a registry's function or command gave."""
    from stilltrue.gate.contract import registries
    from stilltrue.gate.contract.yaml_node import YamlNode

    if not isinstance(answer, list | tuple | set | frozenset):
        raise InputError(f"cannot be checked: the registry '{source.name}' is not a list")
    node = YamlNode(list(answer), ("cannot be checked:", source.name))
    return [registries.read_entry(each) for each in node.as_list()]
