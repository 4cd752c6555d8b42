"""PHP."""

import re

from tree_sitter import Node

from stilltrue.citations.documents.syntax import (
    Definitions,
    Language,
    Part,
    named,
    no_parentheses,
    source_of,
    types,
)


def _single_quoted(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node)
    if not text.startswith("'"):
        return [text]
    body = re.sub(r"\\([\\'])", r"\1", text[1:-1])
    return ['"' + re.sub(r'([\\"$])', r"\\\1", body) + '"']


def _constant(node: Node) -> Definitions:
    return [(source_of(name), "value") for name in node.named_children[:1]]


PHP = Language(
    "tree_sitter_php:language_php",
    defines={
        **named("function", "function_definition method_declaration"),
        **named("type", "class_declaration interface_declaration trait_declaration enum_declaration"),
        **named("value", "property_element enum_case"),
        "const_element": _constant,
    },
    rewrites={"parenthesized_expression": no_parentheses, "string": _single_quoted},
    blocks=types("program"),
    wrappers=types("const_declaration property_declaration"),
)
