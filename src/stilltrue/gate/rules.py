"""What one contract says of a call, for one caller. This keeps no state: limits are only collected."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from stilltrue.errors import InputError
from stilltrue.gate import values
from stilltrue.gate.contract.model import Argument, Contract, Entry, Limit, Lists, Rules, Source
from stilltrue.gate.contract.resolvers import Functions, resolve
from stilltrue.gate.model import ALLOW, ASK, DENY, SUBJECTS, Call, Verdict
from stilltrue.gate.state import log
from stilltrue.gate.values import Matches

_SHOWN = 80


class Judge:
    def __init__(
        self, contract: Contract, agent: str, root: str, functions: Functions, vet: Callable[[Source], None]
    ) -> None:
        """`vet` raises InputError for a source whose command may not be run."""
        self._vet = vet
        self._contract = contract
        self._root = root
        self._functions = functions
        self._agent = agent or contract.agent_id
        own = [each for each in contract.parties if each.agent and each.agent == self._agent]
        self._role = next((each.role for each in own if each.role), contract.role)
        role = [each for each in contract.parties if not each.agent and each.role == self._role]
        self._default = next((each.default for each in (*own, *role) if each.default), contract.default)
        self.limits: list[tuple[Limit, Call]] = []
        """Those of the rules that were met, with the call that counts towards each."""

    def rules_for(self, *names: str) -> list[Rules]:
        """The most specific first: an agent's, a role's, and then by name before by glob."""
        found = [
            each
            for each in self._contract.rules
            if each.agent in ("", self._agent) and each.role in ("", self._role)
            if each.action in names
            or ("*" in each.action and any(fnmatchcase(n, each.action) for n in names))
        ]
        return sorted(found, key=lambda each: (not each.agent, not each.role, "*" in each.action))

    def action(self, call: Call) -> Iterator[Verdict]:
        """Any but `shell`."""
        if call.action in SUBJECTS:
            subject = SUBJECTS[call.action]
            value = call.arguments.get(subject)
            try:
                matches = values.matchers(subject, value, self._root, call.folder)
            except InputError as error:
                yield Verdict(DENY, "arguments", f"'{subject}' {error}")
            else:
                yield from self.subject(call, str(value), matches[0])
            return
        rules = self.met(call)
        yield from self.unconditional(rules, call)
        if any(map(_grants, rules)) and not self._own_default(rules):
            yield Verdict(ALLOW, rules[0].rule, f"{call.action} is within its rules")
        elif not any(each.always for each in rules):
            yield self.fallback(rules, call.action)

    def subject(
        self, call: Call, shown: str, matches: Matches, *, needs_rule: bool = True
    ) -> Iterator[Verdict]:
        """For an action that is about one thing: a program's run, a path or a URL."""
        rules, what = self.met(call), f"{call.action} {shorten(shown)}"
        yield from self.unconditional(rules, call)
        found = [
            verdict for each in rules for verdict in self._listed(each.lists, each.rule, what, matches, call)
        ]
        yield from found
        if needs_rule and not found and not any(each.always for each in rules):
            lapsed = "".join(self._lapsed(each.lists, matches, call) for each in rules)
            verdict = self.fallback(rules, what)
            yield verdict._replace(reason=verdict.reason + lapsed)

    def met(self, call: Call) -> list[Rules]:
        rules = self.rules_for(call.action, *(name for name in call.aliases if name not in SUBJECTS))
        self.limits += ((limit, call) for each in rules for limit in each.limits)
        return rules

    def unconditional(self, rules: Sequence[Rules], call: Call) -> Iterator[Verdict]:
        named = {argument.name.partition(".")[0] for each in rules for argument in each.arguments}
        for each in rules:
            if each.always:
                yield Verdict(each.always, each.rule, f"{call.action} is set to {each.always}")
            if each.other_arguments != ALLOW and (others := sorted(map(str, call.arguments.keys() - named))):
                yield Verdict(
                    each.other_arguments, f"{each.rule}.other_args", f"no rule names {shorten(others[0])}"
                )
            for argument in each.arguments:
                try:
                    yield from self._argument(argument, call)
                except InputError as error:
                    yield Verdict(DENY, argument.rule, f"'{argument.name}' {error}")

    def fallback(self, rules: Sequence[Rules], what: str) -> Verdict:
        own = self._own_default(rules)
        decision, rule = (own.lists.default, f"{own.rule}.default") if own else (self._default, "default")
        return Verdict(decision, rule, f"no rule covers {what}, and the default is {decision}")

    def _own_default(self, rules: Sequence[Rules]) -> Rules | None:
        return next((each for each in rules if each.lists.default), None)

    def _argument(self, argument: Argument, call: Call) -> Iterator[Verdict]:
        value = value_of(argument.name, call)
        if value is None:
            if not argument.optional:
                raise InputError("is missing")
            return
        for each in value if argument.many and isinstance(value, list | tuple) else [value]:
            yield from self._value(argument, each, call)

    def _value(self, argument: Argument, value: Any, call: Call) -> Iterator[Verdict]:
        matchers = values.matchers(argument.type, value, self._root, call.folder)
        is_number = argument.type in ("number", "integer")
        shown = "[redacted]" if log.is_secret(argument.name) else value if is_number else shorten(str(value))
        what = f"'{argument.name}' {shown}"
        if is_number:
            yield from self._bounds(argument, value, what, call)
        if argument.pattern:
            import re

            if not re.fullmatch(argument.pattern, value):
                yield Verdict(DENY, argument.rule, f"{what} does not have the form that it must")
        if argument.equals:
            real = self._resolved(self._contract.records, argument.equals, call)
            differs = (
                values.number(value) != _recorded(real)
                if is_number
                else (type(real), real) != (type(value), value)
            )
            if differs:
                yield Verdict(DENY, argument.rule, f"{what} is not what the record '{argument.equals}' has")
        for matches in matchers:
            found = list(self._listed(argument.lists, argument.rule, what, matches, call))
            yield from (verdict for verdict in found if verdict.decision != ALLOW)
            if not found and argument.lists.default not in ("", ALLOW):
                lapsed = self._lapsed(argument.lists, matches, call)
                yield Verdict(
                    argument.lists.default, argument.rule, f"{what} is not among those allowed{lapsed}"
                )

    def _bounds(self, argument: Argument, value: Any, what: str, call: Call) -> Iterator[Verdict]:
        number = values.number(value, whole=argument.type == "integer")
        exact = type(number)
        if number < exact(argument.min or 0):
            yield Verdict(
                DENY,
                argument.rule,
                f"{what} is below {argument.min}" if argument.min else f"{what} is negative",
            )
        if argument.max and number > exact(argument.max):
            yield Verdict(DENY, argument.rule, f"{what} is over the limit of {argument.max}")
        if argument.ask_above and number > exact(argument.ask_above):
            yield Verdict(ASK, argument.rule, f"{what} is above {argument.ask_above}, so a person decides")
        if argument.at_most and number > _recorded(
            self._resolved(self._contract.records, argument.at_most, call)
        ):
            yield Verdict(DENY, argument.rule, f"{what} is more than the record '{argument.at_most}' has")

    def _listed(self, lists: Lists, rule: str, what: str, matches: Matches, call: Call) -> Iterator[Verdict]:
        today = time.strftime("%Y-%m-%d", time.gmtime())
        for decision, entries in ((DENY, lists.deny), (ASK, lists.ask), (ALLOW, lists.allow)):
            in_force = (
                e for e in self.entries(entries, call) if decision != ALLOW or (e.review or today) >= today
            )
            if entry := next((each for each in in_force if matches(each.value, decision != ALLOW)), None):
                yield Verdict(
                    decision, f"{rule}.{decision}", f"{what} matches '{entry.value}' under {decision}"
                )
                return

    def _lapsed(self, lists: Lists, matches: Matches, call: Call) -> str:
        for entry in self.entries(lists.allow, call):
            if entry.review and matches(entry.value, False):
                owner = f" by {entry.owner}" if entry.owner else ""
                return f"; '{entry.value}' was due for review{owner} on {entry.review}"
        return ""

    def entries(self, listed: Sequence[Entry], call: Call) -> Iterator[Entry]:
        for entry in listed:
            source = next((each for each in self._contract.registries if each.name == entry.registry), None)
            if not source:
                yield entry
            elif source.function or source.command:
                yield from _fetched(source, self._resolved(self._contract.registries, source.name, call))
            else:
                yield from source.entries

    def _resolved(self, sources: Sequence[Source], name: str, call: Call) -> Any:
        source = next(each for each in sources if each.name == name)
        try:
            if source.command:
                self._vet(source)
            return resolve(source, call.arguments, self._functions, self._root)
        except InputError as error:
            raise InputError(f"cannot be checked: {error}") from None


def value_of(name: str, call: Call) -> Any:
    """A dotted name reaches into an object."""
    value: Any = call.arguments
    if "." in name and name in value:
        if name.partition(".")[0] in value:
            raise InputError("is given in two ways")
        return value[name]
    for key in name.split("."):
        if value is not None and not isinstance(value, Mapping):
            raise InputError("is in something that is not an object")
        value = None if value is None else value.get(key)
    return value


def shorten(text: str) -> str:
    """It is masked first, as a secret that has been cut is no longer recognised."""
    if len(text) <= _SHOWN:
        return f"`{text}`"
    return f"`{log.masked(text[:1000], personal=False)[:_SHOWN]}…`"


def _grants(rules: Rules) -> bool:
    """Naming an action allows it within its bounds. A glob that only adds limits allows nothing."""
    if "*" not in rules.action:
        return bool(rules.always or rules.arguments or rules.limits)
    limits = {limit.rule for limit in rules.limits}
    return bool(rules.always) or any(
        not each.optional and each.rule not in limits for each in rules.arguments
    )


def _recorded(value: Any) -> Any:
    try:
        return values.number(value)
    except InputError:
        raise InputError("cannot be checked: its record is not a number") from None


def _fetched(source: Source, found: Any) -> list[Entry]:
    from stilltrue.gate.contract import registries
    from stilltrue.gate.contract.yaml_node import Node

    if not isinstance(found, list | tuple | set | frozenset):
        raise InputError(f"cannot be checked: the registry '{source.name}' is not a list")
    return [
        registries.entry(each) for each in Node(list(found), ("cannot be checked:", source.name)).several()
    ]
