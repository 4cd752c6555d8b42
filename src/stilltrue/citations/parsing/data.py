"""Builds the streams for JSON, YAML and TOML, which compare by value and are named by key."""

from collections.abc import Callable
from functools import cached_property

from tree_sitter import Node

from stilltrue.base import digests
from stilltrue.citations.parsing import trees
from stilltrue.citations.parsing.stream import ITEM, MAX_DEPTH, Comments, Stream, Unparsable, Views, qualify


class Value:
    """This is a scalar, a list or a mapping, and its lines. A value in a mapping starts at its key."""

    def __init__(self, node: Node, content: "str | list[Value] | dict[str, Value]", tag: str = "") -> None:
        self.content = content
        self.tag = tag
        self.start = node.start_point[0] + 1
        self.bracketed = node.type.startswith(("object", "array", "flow_", "inline_"))
        self.end = node.end_point[0] + 1
        if isinstance(content, str):
            self.end = self.start + trees.source_of(node).rstrip().count("\n")

    def put(self, key: str, value: "Value", at: Node) -> None:
        if not isinstance(self.content, dict) or key in self.content:
            raise Unparsable
        value.start = min(value.start, at.start_point[0] + 1)
        self.content[key] = value

    @cached_property
    def digest(self) -> str:
        stream = Stream()
        _add(stream, self, "", sort=True)
        return digests.sha256(ascii(stream.tokens).encode())


def scalar(value: object) -> str:
    """Return one spelling for equal values, which keeps `1` apart from `"1"`."""
    return f'"{value}' if isinstance(value, str) else repr(value)


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def read(grammar: str, source: str, values: Callable[[Node], list[Value]]) -> Views:
    """Return the views of a data file. `values` turns its syntax tree into one value for each document."""
    documents, comments = _parse(grammar, source, values)
    views = {"code": Stream(), "keys": Stream()}
    for name, stream in views.items():
        for document in documents:
            stream.add(ITEM, document.start)
            _add(stream, document, "", sort=name == "keys")
            stream.close()
    return Views(views, comments)


def _parse(grammar: str, source: str, values: Callable[[Node], list[Value]]) -> tuple[list[Value], Comments]:
    """The syntax tree ends with this call, since that of a large lock file leaves no room for the streams."""
    root = trees.parse(grammar, source.encode() + b"\n")
    comments, waiting = [], [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        if node.has_error or depth > MAX_DEPTH:
            raise Unparsable
        if node.type == "comment":
            comments.append((node.start_point[0] + 1, trees.source_of(node)))
        waiting += [(child, depth + 1) for child in node.children]
    try:
        return values(root), comments
    except ValueError:
        raise Unparsable from None


def _add(stream: Stream, value: Value, scope: str, sort: bool) -> None:
    content = value.content
    if value.tag:
        stream.add(value.tag, value.start)
    if isinstance(content, str):
        stream.add(content, value.start, value.end)
        return
    if not content:
        stream.add(repr(content), value.start, value.end)
    if isinstance(content, dict):
        entries = [(key, f"{key}:", content[key]) for key in (sorted(content) if sort else content)]
    else:
        entries = [(str(index), "-", element) for index, element in enumerate(content)]
    for name, token, child in entries:
        first = len(stream.tokens)
        stream.add(ITEM, child.start)
        stream.add(token, child.start)
        _add(stream, child, qualify(scope, name), sort)
        # A bracket that closes the value is part of its lines. A comment after it is not.
        stream.close(line=child.end if child.bracketed else 0)
        stream.define(qualify(scope, name), "value", first)
