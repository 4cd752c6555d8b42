"""Reading a contract's `policy`: the rules of each action, and of each of its arguments."""

import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

from stilltrue import shell
from stilltrue.errors import InputError
from stilltrue.gate import values
from stilltrue.gate.contract import registries
from stilltrue.gate.contract.model import Argument, Entry, Limit, Lists, Rules, Source
from stilltrue.gate.contract.yaml_node import Node
from stilltrue.gate.model import ALLOW, DECISIONS, SUBJECTS

_LISTS = (*DECISIONS, "default")
_BOUNDS = ("min", "max", "ask_above")
_SHORT_FORMS = ("max_amount_usd", "require_human_above_usd", "allowed_vendors")
_ARGUMENT_KEYS = ("type", "optional", "many", *_BOUNDS, "pattern", "equals", "at_most", *_LISTS)
_NUMBERS = ("number", "integer")
_MISTAKEN = {name: name for name in SUBJECTS} | {"bash": "shell", "webfetch": "fetch", "multiedit": "write"}


def checked(node: Node, check: Callable[[str], object], value: str = "") -> None:
    try:
        check(value or node.text())
    except (InputError, re.error, OverflowError) as error:
        node.fail(f"cannot be used: {error}")


class Reader:
    def __init__(self, sources: Mapping[str, Source], records: Collection[str]) -> None:
        self._sources = sources
        self._records = records

    def policy(self, node: Node | None, *, role: str = "", agent: str = "") -> list[Rules]:
        return (
            [self._rules(name, each)._replace(role=role, agent=agent) for name, each in node.items()]
            if node
            else []
        )

    def _rules(self, action: str, node: Node) -> Rules:
        if meant := _MISTAKEN.get(action.lower() if action not in SUBJECTS else ""):
            node.fail(f"would match nothing, as hosts' tools are mapped to actions; write '{meant}'")
        if not isinstance(node.value, dict):
            return Rules(action, node.where, always=node.choice(*DECISIONS))
        own = _LISTS if action in SUBJECTS else ("default", "args", "other_args", *_SHORT_FORMS)
        keys = node.mapping((*own, "rate", "total"))
        arguments = (
            [self._argument(name, each) for name, each in keys["args"].items()] if "args" in keys else []
        )
        arguments += self._short_forms(keys)
        limits = [
            self._limit(each, key) for key in ("rate", "total") if key in keys for each in keys[key].several()
        ]
        # What is added up must be there, and be a number that is not negative.
        arguments += (Argument(limit.of, limit.rule, "number") for limit in limits if limit.of)
        return Rules(
            action,
            node.where,
            lists=self._lists(keys, SUBJECTS.get(action, "")),
            arguments=tuple(arguments),
            other_arguments=keys["other_args"].choice(*DECISIONS) if "other_args" in keys else ALLOW,
            limits=tuple(limits),
        )

    def _short_forms(self, keys: dict[str, Node]) -> list[Argument]:
        most, ask_above, vendors = map(keys.get, _SHORT_FORMS)
        found = []
        if most:
            found.append(Argument("amount", most.where, "number", max=most.number()))
        if ask_above:
            found.append(Argument("amount", ask_above.where, "number", ask_above=ask_above.number()))
        if vendors:
            found.append(
                Argument("vendor", vendors.where, lists=self._lists({"allow": vendors}, "string", "deny"))
            )
        return found

    def _argument(self, name: str, node: Node) -> Argument:
        keys = node.mapping(_ARGUMENT_KEYS) if isinstance(node.value, dict) else {"type": node}
        numeric = [key for key in (*_BOUNDS, "at_most") if key in keys]
        kind = keys["type"].choice(*values.TYPES) if "type" in keys else "number" if numeric else "string"
        if numeric and kind not in _NUMBERS:
            keys[numeric[0]].fail(f"is for a number, and this is a {kind}")
        if "pattern" in keys:
            checked(keys["pattern"], re.compile)
        for key in (key for key in ("pattern", *DECISIONS) if key in keys):
            if kind == "any" or (key == "pattern" and kind in (*_NUMBERS, "boolean")):
                keys[key].fail(f"cannot be used with the type {kind}")
        for key in ("equals", "at_most"):
            if key in keys and keys[key].text() not in self._records:
                keys[key].fail("must name one of 'records'")
        more: dict[str, Any] = {key: keys[key].number() for key in _BOUNDS if key in keys}
        more |= {key: keys[key].switch() for key in ("optional", "many") if key in keys}
        more |= {key: keys[key].text() for key in ("pattern", "equals", "at_most") if key in keys}
        # With a list of what passes, nothing else does.
        lists = self._lists(keys, kind, "deny" if "allow" in keys else ALLOW)
        return Argument(name, node.where, kind, lists=lists, **more)

    def _lists(self, keys: Mapping[str, Node], kind: str, default: str = "") -> Lists:
        allow, ask, deny = (
            tuple(self._entry(each, key, kind) for each in keys[key].several()) if key in keys else ()
            for key in DECISIONS
        )
        return Lists(allow, ask, deny, keys["default"].choice(*DECISIONS) if "default" in keys else default)

    def _entry(self, node: Node, decision: str, kind: str) -> Entry:
        check = shell.check_rule if kind == "command" else lambda value: values.check_entry(kind, value)
        if isinstance(node.value, str) and node.value.startswith("from_"):
            if not (source := self._sources.get(node.value.removeprefix("from_"))):
                node.fail("names no registry; for that text itself, write {value: ...}")
            for each in source.entries:
                checked(node, check, each.value)
            return Entry(registry=source.name)
        entry = registries.entry(node)
        if entry.review and decision != ALLOW:
            node.fail("has a review date, which only what is allowed can have")
        checked(node, check, entry.value)
        return entry

    def _limit(self, node: Node, kind: str) -> Limit:
        needed = ("max", "per", *(["of"] if kind == "total" else []))
        keys = node.mapping((*needed, "over"))
        if not keys.keys() >= set(needed):
            node.fail(f"needs {', '.join(needed)}")
        if Decimal(keys["max"].number()) < 0:
            keys["max"].fail("cannot be negative")
        over = keys["over"].choice("ask", "deny") if "over" in keys else "deny"
        of = keys["of"].text() if "of" in keys else ""
        return Limit(node.where, keys["max"].number(), keys["per"].seconds(), of, over)
