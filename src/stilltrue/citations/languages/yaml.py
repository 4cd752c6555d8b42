"""Reads YAML. An alias stands for the value of its anchor, so a change there is a change here."""

import re

from tree_sitter import Node

from stilltrue.base import yamltext
from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import data
from stilltrue.citations.parsing.data import Value, children
from stilltrue.citations.parsing.stream import Unparsable, Views
from stilltrue.citations.parsing.text import remove_margin
from stilltrue.citations.parsing.trees import source_in, source_of

# YAML 1.1 parsers are still common, and read these as booleans or numbers unless they are quoted.
_TYPED_IN_1_1 = lazy(r"(?i)yes|no|on|off|[-+]?[\d_:.]+|[-+]?0[bx][\da-f_]+|\d{4}-\d\d?-\d\d?(?:[t ]\d.*)?")
# The grammar overruns a buffer at about 250 levels, and two levels can start in one column.
_TOO_DEEP = lazy(r"(?m)^(?:[ \t]|[?:-][ \t]){110}")


def read(text: str) -> Views:
    if _TOO_DEEP.search(text):
        raise Unparsable
    return data.read("tree_sitter_yaml", text, lambda root: [_value(node, {}) for node in children(root)])


def _value(node: Node, anchors: dict[str, Value]) -> Value:
    """Return the value in a node that only wraps it: a document, a list item, or one with a tag."""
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
        name = source_of(key)
        if name.startswith(("'", '"')):
            name = str(yamltext.load_any(name))
        elif name == "<<" or _TYPED_IN_1_1.fullmatch(name) or name.lower() in ("true", "false", "null", "~"):
            content.tag = f"?{content.tag}"  # This key is not a string, as it would be in quotes.
        mapping.put(name, content, key)
    return mapping


def _block(node: Node) -> str:
    """Return a block scalar as a document of its own, without the indentation of its key or dash."""
    header, _, body = source_of(node).partition("\n")
    style, holder = header.partition("#")[0].strip(), node.parent and node.parent.parent
    if "+" in style:
        root = node
        while root.parent:
            root = root.parent
        below = source_in(root, node.end_byte, root.end_byte)
        body += below[: len(below) - len(below.lstrip())].rpartition("\n")[0]
    if not holder or holder.type == "document":
        return f"{style}\n" + re.sub("(?m)^", " ", body) + "\n"
    return f"- {style}\n{remove_margin(body, holder.start_point[1])}\n"


def _scalar(node: Node) -> str:
    text = source_of(node)
    if node.type == "block_scalar":
        loaded = yamltext.load_any(_block(node))
        return data.scalar(loaded[0] if isinstance(loaded, list) else loaded)
    if node.type == "plain_scalar":
        if _TYPED_IN_1_1.fullmatch(text):
            return text
        if "\n" not in text and node.children[0].type == "string_scalar":
            return data.scalar(text)
    return data.scalar(yamltext.load_any(text))
