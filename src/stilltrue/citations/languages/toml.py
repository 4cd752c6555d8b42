"""Reads TOML. Tables, inline tables and dotted keys that give the same data are the same."""

import tomllib

from tree_sitter import Node

from stilltrue.citations.parsing import data
from stilltrue.citations.parsing.data import Value, children
from stilltrue.citations.parsing.stream import MAX_DEPTH, Unparsable, Views
from stilltrue.citations.parsing.trees import source_of


def read(text: str) -> Views:
    return data.read("tree_sitter_toml", text, lambda root: [_value(root)])


def _value(node: Node) -> Value:
    if node.type == "array":
        return Value(node, [_value(child) for child in children(node)])
    if node.type not in ("document", "inline_table"):
        return Value(node, data.scalar(tomllib.loads(f"value = {source_of(node)}")["value"]))
    table = Value(node, {})
    _fill(table, children(node))
    return table


def _fill(table: Value, nodes: list[Node]) -> None:
    for node in nodes:
        key, *rest = children(node)
        *outer, name = _names(key)
        parent = table
        for step in outer:
            parent = _subtable(parent, step, key)
        if node.type == "pair":
            parent.put(name, _value(rest[0]), key)
        elif node.type == "table":
            _fill(_subtable(parent, name, key), rest)
        else:
            _fill(_append_table(parent, name, key), rest)


def _names(key: Node) -> list[str]:
    if key.type == "bare_key":
        return [source_of(key)]
    names, nested = [], tomllib.loads(f"{source_of(key)} = {{}}")
    while nested:
        name, nested = nested.popitem()
        names.append(name)
    if len(names) > MAX_DEPTH // 3:
        raise Unparsable
    return names


def _entry(table: Value, name: str, key: Node, empty: list[Value] | dict[str, Value]) -> Value:
    if not isinstance(table.content, dict):
        raise Unparsable
    return table.content.setdefault(name, Value(key, empty))


def _subtable(table: Value, name: str, key: Node) -> Value:
    """Return the table with this name, or the latest one if the name is an array of tables."""
    found = _entry(table, name, key, {})
    return found.content[-1] if isinstance(found.content, list) and found.content else found


def _append_table(table: Value, name: str, key: Node) -> Value:
    elements = _entry(table, name, key, []).content
    if not isinstance(elements, list):
        raise Unparsable
    elements.append(Value(key, {}))
    return elements[-1]
