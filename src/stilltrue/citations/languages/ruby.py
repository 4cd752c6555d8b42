"""Reads Ruby."""

import re

from tree_sitter import Node

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.stream import Unparsable
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, named, types, without
from stilltrue.citations.parsing.text import remove_margin
from stilltrue.citations.parsing.trees import source_in, source_of

_HEREDOC_OPENING = lazy(r"""<<[~-]?(?:\w+|["'`][^"'`]*)""")
_MAX_LABEL_CHARACTERS = 250


def _guard(text: str) -> None:
    """Refuse a line whose heredoc labels are so long that the grammar would overrun a buffer."""
    if any(len("".join(_HEREDOC_OPENING.findall(line))) > _MAX_LABEL_CHARACTERS for line in text.split("\n")):
        raise Unparsable


def _string(node: Node, parts: list[Part]) -> list[Part]:
    """Spell a string with double quotes, and read what is in `#{...}` as code."""
    if node.children[0].text == b"'":
        return [syntax.double_quoted(source_of(node), "#(?=[{$@])")]
    kept: list[Part] = []
    at = node.start_byte
    for child in node.children:
        if child.type == "interpolation":
            kept += [source_in(node, at, child.start_byte), child]
            at = child.end_byte
    return [*kept, source_in(node, at, node.end_byte)]


def _words(node: Node, parts: list[Part]) -> list[Part]:
    """Give `%w[a b]` one spelling, whatever its brackets."""
    return [source_of(node.children[0])[:2], *parts[1:-1]]


def _heredoc(node: Node, parts: list[Part]) -> list[Part]:
    body, _, label = source_of(node).rpartition("\n")
    around = node.parent or node
    above = source_in(around, around.start_byte, node.start_byte)
    openings = re.findall(rf"""<<([~-]?)['"`]?{re.escape(label.strip())}(?!\w)""", above)
    if openings[-1:] != ["~"]:
        return [body]
    return [remove_margin(body, min(map(len, re.findall(r"(?m)^[ \t]*+(?=.)", body)), default=0))]


def _attributes(node: Node) -> Definitions:
    arguments = node.child_by_field_name("arguments")
    if not arguments or not source_of(node.child_by_field_name("method")).startswith("attr_"):
        return []
    return [(source_of(name)[1:], "mention") for name in arguments.children if name.type == "simple_symbol"]


def _constant(node: Node) -> Definitions:
    left = node.child_by_field_name("left")
    return [(source_of(left), "value")] if left and left.type == "constant" else []


RUBY = Language(
    "tree_sitter_ruby",
    defines={
        **named("function", "method singleton_method"),
        **named("type", "class module"),
        "assignment": _constant,
        "call": _attributes,
    },
    rewrites={
        **dict.fromkeys(("argument_list", "method_parameters"), syntax.drop_parentheses),
        "parenthesized_statements": syntax.drop_parentheses,
        **dict.fromkeys(("then", "do"), lambda node, parts: without(parts, node.type)),
        **dict.fromkeys(("string_array", "symbol_array"), _words),
        "block_parameters": syntax.keep_separators,
        "string": _string,
        "chained_string": lambda node, parts: parts,
        "heredoc_beginning": lambda node, parts: ["<<" + source_of(node).lstrip("<~-")],
        "heredoc_body": _heredoc,
    },
    separators=types(", ;"),
    blocks=types("program body_statement block_body then"),
    lists=types("argument_list method_parameters else begin ensure do left_assignment_list"),
    suffixes=types("heredoc_body"),
    directives=("# frozen_string_literal:",),
    guard=_guard,
)
