"""Ruby."""

import re
from textwrap import dedent

from tree_sitter import Node

from stilltrue.citations.documents.syntax import (
    Definitions,
    Language,
    Part,
    named,
    no_parentheses,
    source_of,
    types,
    without,
)


def _string(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node)
    if not text.startswith("'"):
        return [text]
    body = re.sub(r"\\([\\'])", r"\1", text[1:-1])
    return ['"' + re.sub(r'([\\"]|#(?=[{$@]))', r"\\\1", body) + '"']


def _heredoc(node: Node, parts: list[Part]) -> list[Part]:
    body, _, end = source_of(node).rpartition("\n")
    squiggly = re.search(f"<<~['\"]?{re.escape(end.strip())}", source_of(node.parent))
    return [dedent(body) if squiggly else body]


def _constant(node: Node) -> Definitions:
    left = node.child_by_field_name("left")
    return [(source_of(left), "value")] if left and left.type == "constant" else []


RUBY = Language(
    "tree_sitter_ruby",
    defines={
        **named("function", "method singleton_method"),
        **named("type", "class module"),
        "assignment": _constant,
    },
    rewrites={
        **dict.fromkeys(types("parenthesized_statements argument_list method_parameters"), no_parentheses),
        "then": lambda node, parts: without(parts, "then"),
        "string": _string,
        "string_array": lambda node, parts: ["%w", *parts[1:-1]],
        "chained_string": lambda node, parts: parts,
        "heredoc_body": _heredoc,
    },
    separators=types(", ;"),
    blocks=types("program body_statement block_body then"),
    lists=types("argument_list method_parameters else begin ensure do left_assignment_list"),
)
