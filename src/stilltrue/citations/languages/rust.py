"""Rust. A method is named by the type that it is implemented for, as in `Parser.next`."""

import re

from tree_sitter import Node

from stilltrue.citations.documents.syntax import (
    Definitions,
    Language,
    Part,
    dotted,
    keep_separators,
    named,
    no_parentheses,
    source_of,
    type_of,
    types,
)


def _impl(node: Node) -> Definitions:
    return [(name, "mention") for name in re.findall(r"\w+", dotted(node.child_by_field_name("type")))[-1:]]


def _macro_arguments(node: Node, parts: list[Part]) -> list[Part]:
    """A macro's tokens have no structure, so its commas count, except the last."""
    parts = keep_separators(node, parts)
    if len(parts) > 2 and type_of(parts[-2]) == ",":
        del parts[-2]
    return parts


def _unbraced(node: Node, parts: list[Part]) -> list[Part]:
    """rustfmt adds and removes braces around the one expression of a match arm or a closure."""
    body = parts[-1]
    if isinstance(body, Node) and body.type == "block" and body.named_child_count == 1:
        only = body.named_children[0]
        if not source_of(only).endswith(";") and "comment" not in only.type:
            return [*parts[:-1], only.children[0] if only.type == "expression_statement" else only]
    return parts


def _string(node: Node, parts: list[Part]) -> list[Part]:
    return [re.sub(r"\\\n\s*|(\\.)", lambda found: found[1] or "", source_of(node))]


def _raw_string(node: Node, parts: list[Part]) -> list[Part]:
    prefix, _, rest = source_of(node).partition('"')
    body = rest.rpartition('"')[0].replace("\\", "\\\\").replace('"', '\\"')
    return [f'{prefix.rstrip("#")[:-1]}"{body}"']


RUST = Language(
    "tree_sitter_rust",
    defines={
        **named("function", "function_item function_signature_item macro_definition"),
        **named("type", "struct_item enum_item union_item trait_item type_item mod_item"),
        **named("value", "const_item static_item field_declaration enum_variant associated_type"),
        "impl_item": _impl,
    },
    rewrites={
        **dict.fromkeys(("match_arm", "closure_expression"), _unbraced),
        "parenthesized_expression": no_parentheses,
        "token_tree": _macro_arguments,
        "string_literal": _string,
        "raw_string_literal": _raw_string,
    },
    blocks=types("source_file"),
    lists=types("where_clause"),
    unstructured=types("token_tree token_tree_pattern"),
    prefixes=types("attribute_item"),
)
