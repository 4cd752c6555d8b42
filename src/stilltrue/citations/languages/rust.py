"""Reads Rust. A method is named by the type that it is implemented for, as in `Parser.next`."""

import re

from tree_sitter import Node

from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, named, type_of, types, without
from stilltrue.citations.parsing.trees import source_of

_JUMPS = types("return_expression break_expression continue_expression")


def _impl(node: Node) -> Definitions:
    words = re.findall(r"\w+", syntax.dotted(node.child_by_field_name("type")))
    return [(words[-1], "mention")] if words else []


def _macro_arguments(node: Node, parts: list[Part]) -> list[Part]:
    """Keep a macro's commas, as its tokens have no structure. Drop a last one that makes no tuple."""
    parts = syntax.keep_separators(node, parts)
    kinds = [type_of(part) for part in parts]
    if kinds[-2:-1] == [","]:
        is_lone = kinds[0] == "(" and kinds.count(",") == 1
        if not is_lone or type_of(node.prev_sibling) in ("identifier", "!"):
            del parts[-2]
    return parts


def _statement(node: Node, parts: list[Part]) -> list[Part]:
    """Drop the semicolon after a jump, which has no value to discard."""
    return without(parts, ";") if type_of(parts[0]) in _JUMPS else parts


def _calls_field(parentheses: Node, content: Node) -> bool:
    """Return whether parentheses matter: `(a.b)()` calls a field, and `a.b()` a method."""
    return content.type == "field_expression" and type_of(parentheses.parent) == "call_expression"


def _drop_braces(node: Node, parts: list[Part]) -> list[Part]:
    """Drop the braces round the one expression of a match arm or a closure, as rustfmt may."""
    body = parts[-1]
    if isinstance(body, Node) and body.type == "block" and body.named_child_count == 1:
        only = body.named_children[0]
        value = only.children[0] if only.type == "expression_statement" else only
        is_value = not source_of(only).endswith(";") or value.type in _JUMPS
        if is_value and "comment" not in only.type and not body.has_error:
            return [*parts[:-1], value]
    return parts


def _string(node: Node, parts: list[Part]) -> list[Part]:
    return [re.sub(r"\\\n[ \t\n]*|(\\.)", lambda found: found[1] or "", source_of(node))]


def _raw_string(node: Node, parts: list[Part]) -> list[Part]:
    prefix, _, rest = source_of(node).partition('"')
    body = rest.rpartition('"')[0].replace("\\", "\\\\").replace('"', '\\"')
    return [f'{prefix.rstrip("#")[:-1]}"{body}"']


def _is_for_compiler(node: Node, parent: str) -> bool:
    """Return whether an attribute only gives the compiler a hint, and changes nothing that the code does."""
    return bool(re.match(r"#\[(?:inline|cold|allow|expect|must_use|doc)\b", source_of(node)))


RUST = Language(
    "tree_sitter_rust",
    defines={
        **named("function", "function_item function_signature_item macro_definition"),
        **named("type", "struct_item enum_item union_item trait_item type_item mod_item"),
        **named("value", "const_item static_item field_declaration enum_variant associated_type"),
        "impl_item": _impl,
    },
    rewrites={
        **dict.fromkeys(("match_arm", "closure_expression"), _drop_braces),
        **dict.fromkeys(("tuple_pattern", "tuple_type"), syntax.keep_lone_comma),
        "parenthesized_expression": syntax.drop_parentheses_unless(_calls_field),
        "expression_statement": _statement,
        "macro_definition": lambda node, parts: without(parts, ";"),
        "token_tree": _macro_arguments,
        "string_literal": _string,
        "raw_string_literal": _raw_string,
    },
    blocks=types("source_file"),
    lists=types("where_clause"),
    unstructured=types("token_tree token_tree_pattern"),
    prefixes=types("attribute_item"),
    annotations={"attribute_item": _is_for_compiler},
)
