"""Reads PHP."""

import re
from itertools import pairwise

from tree_sitter import Node

from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, named, type_of, types
from stilltrue.citations.parsing.text import remove_margin
from stilltrue.citations.parsing.trees import source_in, source_of


def _single_quoted(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node)
    return [syntax.double_quoted(text, r"\$") if text.startswith("'") else text]


def _double_quoted(node: Node, parts: list[Part]) -> list[Part]:
    """Read what is in `{$...}` as code. In the rest, a backslash that escapes nothing stands for itself."""
    kept: list[Part] = []
    at = node.start_byte
    for before, child in pairwise(node.children):
        if before.type == "{":
            kept += [_escape(source_in(node, at, before.end_byte)), child]
            at = child.end_byte
    return [*kept, _escape(source_in(node, at, node.end_byte))]


def _escape(text: str) -> str:
    return re.sub(r'(\\[nrtvef\\$"0-7{]|\\x[0-9a-fA-F]|\\u\{)|\\', lambda found: found[1] or "\\\\", text)


def _heredoc(node: Node, parts: list[Part]) -> list[Part]:
    """Remove the closing label's indentation from every line, as PHP does."""
    opening, _, rest = source_of(node).partition("\n")
    body, _, closing = rest.rpartition("\n")
    return [re.sub(r'[\s"]', "", opening) + "\n" + remove_margin(body, len(closing) - len(closing.lstrip()))]


def _inline_text(node: Node, parts: list[Part]) -> list[Part]:
    """Keep all that is between `?>` and `<?php`, because it is output."""
    text = source_of(node)
    return [text if type_of(parts[-1]) == "php_tag" else text.rstrip("\n")]


def _list(node: Node, parts: list[Part]) -> list[Part]:
    """Keep all commas but a last one, because `[, $a]` skips an element."""
    parts = syntax.keep_separators(node, parts)
    return [*parts[:-2], parts[-1]] if type_of(parts[-2]) == "," else parts


def _new(node: Node, parts: list[Part]) -> list[Part]:
    last = parts[-1]
    has_empty_arguments = isinstance(last, Node) and last.type == "arguments" and last.child_count == 2
    return parts[:-1] if has_empty_arguments else parts


def _property(node: Node) -> Definitions:
    return [(source_of(node.child_by_field_name("name")).lstrip("&$"), "value")]


def _constant(node: Node) -> Definitions:
    return [(source_of(name), "value") for name in node.named_children[:1]]


PHP = Language(
    "tree_sitter_php:language_php",
    defines={
        **named("function", "function_definition method_declaration"),
        **named("type", "class_declaration interface_declaration trait_declaration enum_declaration"),
        **named("value", "enum_case"),
        "property_element": _property,
        "const_element": _constant,
    },
    rewrites={
        **dict.fromkeys(("heredoc", "nowdoc"), _heredoc),
        **dict.fromkeys(("boolean", "null"), lambda node, parts: [source_of(node).lower()]),
        "parenthesized_expression": syntax.drop_parentheses,
        "string": _single_quoted,
        "encapsed_string": _double_quoted,
        "text_interpolation": _inline_text,
        "list_literal": _list,
        "object_creation_expression": _new,
    },
    blocks=types("program"),
    wrappers=types("const_declaration property_declaration"),
)
