"""YAML. An alias stands for the value of its anchor, so a change there is a change here."""

import re
from textwrap import dedent

from tree_sitter import Node

from stilltrue import yamltext
from stilltrue.citations.documents import data
from stilltrue.citations.documents.data import Value, children
from stilltrue.citations.documents.stream import Stream
from stilltrue.citations.documents.syntax import source_of

# YAML 1.1 parsers are still common, and read these as booleans or numbers unless they are quoted.
_TYPED_IN_1_1 = re.compile(r"(?i)yes|no|on|off|[-+]?[\d_:.]+")


def read(text: str) -> dict[str, Stream]:
    return data.read("tree_sitter_yaml", text, lambda root: [_value(node, {}) for node in children(root)])


def _value(node: Node, anchors: dict[str, Value]) -> Value:
    """The value in a node that only wraps it: a document, a list item, or a place for an anchor and a tag."""
    parts = {child.type: child for child in children(node) if not child.type.endswith("_directive")}
    anchor, tag = parts.pop("anchor", None), parts.pop("tag", None)
    value = _content(parts.popitem()[1], anchors) if parts else Value(node, data.scalar(None))
    value.tag = source_of(tag) or value.tag
    if anchor:
        anchors[source_of(anchor)[1:]] = value
    return value


def _content(node: Node, anchors: dict[str, Value]) -> Value:
    match node.type:
        case "block_node" | "flow_node" | "block_sequence_item":
            return _value(node, anchors)
        case "block_sequence" | "flow_sequence":
            return Value(node, [_content(child, anchors) for child in children(node)])
        case "block_mapping" | "flow_mapping":
            return _mapping(node, children(node), anchors)
        case "flow_pair":
            return _mapping(node, [node], anchors)
        case "alias":
            target = anchors.get(source_of(node)[1:])
            return Value(node, f"*{target.digest}" if target else source_of(node))
    return Value(node, _scalar(node))


def _mapping(node: Node, pairs: list[Node], anchors: dict[str, Value]) -> Value:
    mapping = Value(node, {})
    for pair in pairs:
        key, value = pair.child_by_field_name("key") or pair, pair.child_by_field_name("value")
        content = _value(value, anchors) if value else Value(key, data.scalar(None))
        mapping.put(source_of(key).strip("'\""), content, key)
    return mapping


def _scalar(node: Node) -> str:
    text = source_of(node)
    if node.type == "block_scalar":
        header, _, body = text.partition("\n")
        style, lines = header.partition("#")[0].strip(), dedent(body).rstrip("\n").split("\n")
        if re.search(r"[\d+]", style):
            return style + body
        text = style + "".join(f"\n {line}" for line in lines) + "\n"
    elif node.type == "plain_scalar":
        if _TYPED_IN_1_1.fullmatch(text):
            return text
        if "\n" not in text and node.children[0].type == "string_scalar":
            return data.scalar(text)
    return data.scalar(yamltext.load(text))
