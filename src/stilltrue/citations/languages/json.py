"""Reads JSON, with the comments and trailing commas that configuration files allow."""

import json

from tree_sitter import Node

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import data
from stilltrue.citations.parsing.data import Value, children
from stilltrue.citations.parsing.stream import Views
from stilltrue.citations.parsing.trees import source_of

_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_TRAILING_COMMA = lazy(rf"""("(?:[^"\\]|\\.)*+"?|{_COMMENT})|,(?=(?:\s|(?>{_COMMENT}))*+[]}}])""")


def read(text: str) -> Views:
    text = _TRAILING_COMMA.sub(r"\1", text)
    return data.read("tree_sitter_json", text, lambda root: [_value(node) for node in children(root)])


def _value(node: Node) -> Value:
    if node.type == "array":
        return Value(node, [_value(child) for child in children(node)])
    if node.type != "object":
        return Value(node, data.scalar(json.loads(source_of(node))))
    mapping = Value(node, {})
    for pair in children(node):
        key, value = children(pair)
        mapping.put(str(json.loads(source_of(key))), _value(value), key)
    return mapping
