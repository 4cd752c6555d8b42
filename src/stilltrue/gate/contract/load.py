"""Turns a contract's text into a `Contract`. Anything that is not understood is refused."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from stilltrue import shell
from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.gate.contract import argument_types, model, registries
from stilltrue.gate.contract.model import FILE, Argument, Contract, Limit, ListEntry, Lists, Rules, Source
from stilltrue.gate.contract.yaml_node import YamlNode, located
from stilltrue.gate.model import ALLOW, DECISIONS, SUBJECTS

_KEYS = """agent_id role default mode scope trust guards policy roles agents registries records credentials
    sandbox approvals notify tests""".split()
_LISTS = (*DECISIONS, "default")
_BOUNDS = ("min", "max", "ask_above")
_SHORT_FORMS = ("max_amount_usd", "require_human_above_usd", "allowed_vendors")
_ARGUMENT_KEYS = ("type", "optional", "many", *_BOUNDS, "pattern", "equals", "at_most", *_LISTS)
_MISTAKEN = {name: name for name in SUBJECTS} | {"bash": "shell", "webfetch": "fetch", "multiedit": "write"}


class Example(NamedTuple):
    action: str
    arguments: dict[str, Any]
    expect: str
    agent: str
    where: str


def load(text: str, read: Callable[[str], str]) -> Contract:
    """`read` gives the text of a registry's file. Raises InputError, with the line."""
    try:
        return _contract(_top(text), read)
    except (InputError, ValueError, RecursionError) as error:
        raise located(FILE, text, error) from None


def examples(text: str) -> list[Example]:
    """Return the `tests` of a contract that is known to load."""
    return list(_examples(_top(text)))


def names_guards(text: str) -> bool:
    """Return whether a contract that is known to load has the key `guards`, even with none under it."""
    return "guards" in _top(text)


def _top(text: str) -> dict[str, YamlNode]:
    document = YamlNode.parsed(text)
    if not document.value:
        raise InputError("it is empty; write at least 'default: deny'")
    return document.mapping(_KEYS)


def _contract(top: dict[str, YamlNode], read: Callable[[str], str]) -> Contract:
    def section(key: str, *known: str) -> dict[str, YamlNode]:
        if key not in top:
            return {}
        return top[key].mapping(known) if known else dict(top[key].items())

    sources = tuple(registries.read_source(name, node, read) for name, node in section("registries").items())
    records = tuple(_source(name, node, "function", "command") for name, node in section("records").items())
    reader = _PolicyReader({each.name: each for each in sources}, {each.name for each in records})
    rules, parties = reader.policy(top.get("policy")), []
    for name, node in section("roles").items():
        role = node.mapping(("default", "policy"))
        parties.append(model.Party("", name.lower(), _decision(role)))
        rules += reader.policy(role.get("policy"), role=name.lower())
    for name, node in section("agents").items():
        agent = node.mapping(("role", "default", "policy"))
        parties.append(model.Party(name.lower(), _name(agent, "role"), _decision(agent)))
        rules += reader.policy(agent.get("policy"), agent=name.lower())
        roles = {*map(str.lower, section("roles")), _name(top, "role")}
        if "role" in agent and parties[-1].role not in roles:
            agent["role"].fail("is not one of 'roles'")
    list(_examples(top))
    sandbox, approvals = section("sandbox", "network", "hosts"), section("approvals", "expire")
    notify, usual = section("notify", "command", "webhook"), Contract()
    return Contract(
        agent_id=_name(top, "agent_id"),
        role=_name(top, "role"),
        default=_decision(top) or usual.default,
        observes="mode" in top and top["mode"].choice("enforce", "observe") == "observe",
        scope=top["scope"].choice("off", "warn", "ask", "deny") if "scope" in top else usual.scope,
        trust=tuple(each.choice(*model.TRUSTED) for each in _listed(top, "trust")),
        guards=_guards(section("guards", "ask", "deny", "except")),
        rules=tuple(rules),
        parties=tuple(parties),
        registries=sources,
        records=records,
        credentials=tuple(_credential(name, node) for name, node in section("credentials").items()),
        sandbox=reader.sandbox(sandbox),
        approval_seconds=approvals["expire"].seconds() if "expire" in approvals else usual.approval_seconds,
        notify_command=notify["command"].text() if "command" in notify else "",
        notify_webhook=_webhook(notify["webhook"]) if "webhook" in notify else "",
    )


def _name(keys: dict[str, YamlNode], key: str) -> str:
    return keys[key].text().lower() if key in keys else ""


def _listed(keys: Mapping[str, YamlNode], key: str) -> list[YamlNode]:
    return keys[key].as_list() if key in keys else []


def _items(keys: Mapping[str, YamlNode], key: str) -> Iterable[tuple[str, YamlNode]]:
    return keys[key].items() if key in keys else ()


def _decision(keys: Mapping[str, YamlNode]) -> str:
    return keys["default"].choice(*DECISIONS) if "default" in keys else ""


def _guards(keys: Mapping[str, YamlNode]) -> model.Guards:
    for each in _listed(keys, "except"):
        _check(each, shell.check_rule)
    return model.Guards(
        ask=tuple(each.choice(*model.GUARDS) for each in _listed(keys, "ask")),
        deny=tuple(each.choice(*model.GUARDS) for each in _listed(keys, "deny")),
        excepted=tuple(each.text() for each in _listed(keys, "except")),
    )


def _source(name: str, node: YamlNode, *kinds: str, beside: tuple[str, ...] = ()) -> Source:
    keys = node.mapping((*kinds, *beside))
    given: dict[str, Any] = {kind: keys[kind].text() for kind in kinds if kind in keys}
    if len(given) != 1:
        node.fail(f"needs exactly one of {', '.join(kinds)}")
    return Source(name, **given)


def _credential(name: str, node: YamlNode) -> model.Credential:
    beside = ("as", "actions", "commands")
    source = _source(name, node, "env", "file", "command", "function", beside=beside)
    keys = dict(node.items())
    if "as" not in keys or not re.fullmatch(r"[A-Za-z_]\w*", keys["as"].text()):
        node.fail("needs 'as': the name of the argument or variable that carries it")
    actions = [each.text() for each in _listed(keys, "actions")]
    commands = [each.text() for each in _listed(keys, "commands")]
    if not actions and not commands:
        node.fail("needs 'actions' or 'commands', to say what it is for")
    for each in _listed(keys, "commands"):
        _check(each, shell.check_rule)
    for each in _listed(keys, "actions"):
        _check(each, globs.clean)
    return model.Credential(source, keys["as"].text(), tuple(actions), tuple(commands))


def _webhook(node: YamlNode) -> str:
    if not re.fullmatch(r"https?://\S+|\$[A-Za-z_]\w*", node.text()):
        node.fail("must be a URL, or $NAME for a variable that holds one")
    return node.text()


def _examples(top: dict[str, YamlNode]) -> Iterator[Example]:
    for node in _listed(top, "tests"):
        keys = node.mapping(("action", "args", "shell", "read", "write", "fetch", "expect", "agent"))
        short = [(key, subject) for key, subject in SUBJECTS.items() if key in keys]
        has_one_action = len(keys.keys() & {"action", *SUBJECTS}) == 1
        if "expect" not in keys or not has_one_action or (short and "args" in keys):
            why = "needs 'expect', and either 'action' with 'args' or one of shell, read, write and fetch"
            node.fail(why)
        arguments = {key: each.value for key, each in _items(keys, "args")}
        action = keys["action"].text() if "action" in keys else short[0][0]
        arguments |= {subject: keys[key].text() for key, subject in short}
        yield Example(action, arguments, keys["expect"].choice(*DECISIONS), _name(keys, "agent"), node.where)


def _check(node: YamlNode, check: Callable[[str], object], value: str = "") -> None:
    try:
        check(value or node.text())
    except (InputError, re.error, OverflowError) as error:
        node.fail(f"cannot be used: {error}")


class _PolicyReader:
    """Reads a `policy`, which holds the rules of each action and of each of its arguments."""

    def __init__(self, sources: Mapping[str, Source], records: Collection[str]) -> None:
        self._sources = sources
        self._records = records

    def policy(self, node: YamlNode | None, *, role: str = "", agent: str = "") -> list[Rules]:
        if not node:
            return []
        return [self._rules(name, each)._replace(role=role, agent=agent) for name, each in node.items()]

    def sandbox(self, keys: Mapping[str, YamlNode]) -> model.Sandbox:
        given = keys["network"].value if "network" in keys else False
        if not isinstance(given, bool) and given != "listed":
            keys["network"].fail("must be true, false or listed")
        if "hosts" in keys and given != "listed":
            keys["hosts"].fail("needs 'network: listed' beside it")
        hosts = tuple(self._entry(each, ALLOW, "host") for each in _listed(keys, "hosts"))
        return model.Sandbox({True: "all", False: "none"}.get(given, "listed"), hosts)

    def _rules(self, action: str, node: YamlNode) -> Rules:
        if meant := _MISTAKEN.get(action.lower() if action not in SUBJECTS else ""):
            node.fail(f"would match nothing, as hosts' tools are mapped to actions; write '{meant}'")
        if not isinstance(node.value, dict):
            return Rules(action, node.where, always=node.choice(*DECISIONS))
        own = _LISTS if action in SUBJECTS else ("default", "args", "other_args", *_SHORT_FORMS)
        keys = node.mapping((*own, "rate", "total"))
        arguments = [self._argument(name, each) for name, each in _items(keys, "args")]
        arguments += self._short_forms(keys)
        limits = [self._limit(each, key) for key in ("rate", "total") for each in _listed(keys, key)]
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

    def _short_forms(self, keys: dict[str, YamlNode]) -> list[Argument]:
        most, ask_above, vendors = map(keys.get, _SHORT_FORMS)
        found = []
        if most:
            found.append(Argument("amount", most.where, "number", max=most.number()))
        if ask_above:
            found.append(Argument("amount", ask_above.where, "number", ask_above=ask_above.number()))
        if vendors:
            lists = self._lists({"allow": vendors}, "string", "deny")
            found.append(Argument("vendor", vendors.where, lists=lists))
        return found

    def _argument(self, name: str, node: YamlNode) -> Argument:
        keys = node.mapping(_ARGUMENT_KEYS) if isinstance(node.value, dict) else {"type": node}
        numeric = [key for key in (*_BOUNDS, "at_most") if key in keys]
        kind = "number" if numeric else "string"
        if "type" in keys:
            kind = keys["type"].choice(*argument_types.TYPES)
        if numeric and kind not in argument_types.NUMBERS:
            keys[numeric[0]].fail(f"is for a number, and this is a {kind}")
        if "pattern" in keys:
            _check(keys["pattern"], re.compile)
        for key in (key for key in ("pattern", *DECISIONS) if key in keys):
            if kind == "any" or (key == "pattern" and kind in (*argument_types.NUMBERS, "boolean")):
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

    def _lists(self, keys: Mapping[str, YamlNode], kind: str, default: str = "") -> Lists:
        allow, ask, deny = (
            tuple(self._entry(each, key, kind) for each in _listed(keys, key)) for key in DECISIONS
        )
        return Lists(allow, ask, deny, _decision(keys) or default)

    def _entry(self, node: YamlNode, decision: str, kind: str) -> ListEntry:
        check = shell.check_rule if kind == "command" else partial(argument_types.check_entry, kind)
        if isinstance(node.value, str) and node.value.startswith("from_"):
            if not (source := self._sources.get(node.value.removeprefix("from_"))):
                node.fail("names no registry; for that text itself, write {value: ...}")
            for each in source.entries:
                _check(node, check, each.value)
            return ListEntry(registry=source.name)
        entry = registries.read_entry(node)
        if entry.review and decision != ALLOW:
            node.fail("has a review date, which only what is allowed can have")
        _check(node, check, entry.value)
        return entry

    def _limit(self, node: YamlNode, kind: str) -> Limit:
        needed = ("max", "per", *(["of"] if kind == "total" else []))
        keys = node.mapping((*needed, "over"))
        if not keys.keys() >= set(needed):
            node.fail(f"needs {', '.join(needed)}")
        if Decimal(keys["max"].number()) < 0:
            keys["max"].fail("cannot be negative")
        over = keys["over"].choice("ask", "deny") if "over" in keys else "deny"
        of = keys["of"].text() if "of" in keys else ""
        return Limit(node.where, keys["max"].number(), keys["per"].seconds(), of, over)
