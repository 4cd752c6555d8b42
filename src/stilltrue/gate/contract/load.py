"""From a contract's text to a `Contract`. Anything that is not understood is refused."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from stilltrue import shell
from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.gate import policies
from stilltrue.gate.contract import registries
from stilltrue.gate.contract.model import FILE, Contract, Credential, Party, Source
from stilltrue.gate.contract.yaml_node import Node, located
from stilltrue.gate.model import DECISIONS, SUBJECTS

_KEYS = (
    *("agent_id", "role", "default", "mode", "scope", "policy", "roles", "agents"),
    *("registries", "records", "credentials", "sandbox", "approvals", "notify", "tests"),
)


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
    """Of a contract that has loaded."""
    return list(_examples(_top(text)))


def _top(text: str) -> dict[str, Node]:
    document = Node.parsed(text)
    if not document.value:
        raise InputError("it is empty; write at least 'default: deny'")
    return document.mapping(_KEYS)


def _contract(top: dict[str, Node], read: Callable[[str], str]) -> Contract:
    def section(key: str, *known: str) -> dict[str, Node]:
        return {} if key not in top else top[key].mapping(known) if known else dict(top[key].items())

    sources = tuple(registries.source(name, node, read) for name, node in section("registries").items())
    records = tuple(_source(name, node, "function", "command") for name, node in section("records").items())
    reader = policies.Reader({each.name: each for each in sources}, {each.name for each in records})
    rules, parties = reader.policy(top.get("policy")), []
    for name, node in section("roles").items():
        role = node.mapping(("default", "policy"))
        parties.append(Party("", name.lower(), _decision(role)))
        rules += reader.policy(role.get("policy"), role=name.lower())
    for name, node in section("agents").items():
        agent = node.mapping(("role", "default", "policy"))
        parties.append(
            Party(name.lower(), agent["role"].text().lower() if "role" in agent else "", _decision(agent))
        )
        rules += reader.policy(agent.get("policy"), agent=name.lower())
        if "role" in agent and parties[-1].role not in {
            *map(str.lower, section("roles")),
            _name(top, "role"),
        }:
            agent["role"].fail("is not one of 'roles'")
    list(_examples(top))
    sandbox, approvals = section("sandbox", "network"), section("approvals", "expire")
    notify, usual = section("notify", "command", "webhook"), Contract()
    return Contract(
        _name(top, "agent_id"),
        _name(top, "role"),
        _decision(top) or usual.default,
        "mode" in top and top["mode"].choice("enforce", "observe") == "observe",
        top["scope"].choice("off", "warn", "ask", "deny") if "scope" in top else usual.scope,
        tuple(rules),
        tuple(parties),
        sources,
        records,
        tuple(_credential(name, node) for name, node in section("credentials").items()),
        "network" in sandbox and sandbox["network"].switch(),
        approvals["expire"].seconds() if "expire" in approvals else usual.approval_seconds,
        notify["command"].text() if "command" in notify else "",
        _webhook(notify["webhook"]) if "webhook" in notify else "",
    )


def _name(keys: dict[str, Node], key: str) -> str:
    return keys[key].text().lower() if key in keys else ""


def _decision(keys: dict[str, Node]) -> str:
    return keys["default"].choice(*DECISIONS) if "default" in keys else ""


def _source(name: str, node: Node, *kinds: str, beside: tuple[str, ...] = ()) -> Source:
    keys = node.mapping((*kinds, *beside))
    given: dict[str, Any] = {kind: keys[kind].text() for kind in kinds if kind in keys}
    if len(given) != 1:
        node.fail(f"needs exactly one of {', '.join(kinds)}")
    return Source(name, **given)


def _credential(name: str, node: Node) -> Credential:
    beside = ("as", "actions", "commands")
    source, keys = (
        _source(name, node, "env", "file", "command", "function", beside=beside),
        dict(node.items()),
    )
    if "as" not in keys or not re.fullmatch(r"[A-Za-z_]\w*", keys["as"].text()):
        node.fail("needs 'as': the name of the argument or variable that carries it")
    actions, commands = (
        [each.text() for each in keys[key].several()] if key in keys else [] for key in beside[1:]
    )
    if not actions and not commands:
        node.fail("needs 'actions' or 'commands', to say what it is for")
    for each in keys["commands"].several() if commands else ():
        policies.checked(each, shell.check_rule)
    for each in keys["actions"].several() if actions else ():
        policies.checked(each, globs.clean)
    return Credential(source, keys["as"].text(), tuple(actions), tuple(commands))


def _webhook(node: Node) -> str:
    if not re.fullmatch(r"https?://\S+|\$[A-Za-z_]\w*", node.text()):
        node.fail("must be a URL, or $NAME for a variable that holds one")
    return node.text()


def _examples(top: dict[str, Node]) -> Iterator[Example]:
    for node in top["tests"].several() if "tests" in top else ():
        keys = node.mapping(("action", "args", "shell", "read", "write", "fetch", "expect", "agent"))
        short = [(key, subject) for key, subject in SUBJECTS.items() if key in keys]
        if "expect" not in keys or len(short) + ("action" in keys) != 1 or (short and "args" in keys):
            node.fail(
                "needs 'expect', and either 'action' with 'args' or one of shell, read, write and fetch"
            )
        arguments = {key: each.value for key, each in keys["args"].items()} if "args" in keys else {}
        action = keys["action"].text() if "action" in keys else short[0][0]
        arguments |= {subject: keys[key].text() for key, subject in short}
        yield Example(action, arguments, keys["expect"].choice(*DECISIONS), _name(keys, "agent"), node.where)
