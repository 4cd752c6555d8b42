"""Reads Java."""

from textwrap import dedent

from tree_sitter import Node

from stilltrue.citations.parsing.syntax import Language, Part, drop_parentheses, join_sum, named, types
from stilltrue.citations.parsing.trees import source_of


def _string(node: Node, parts: list[Part]) -> list[Part]:
    """Remove a text block's indentation, as the compiler does."""
    text = source_of(node)
    return ['"""' + dedent(text.partition("\n")[2]) if text.startswith('"""') else text]


def _is_for_checkers(node: Node, parent: str) -> bool:
    """Return whether an annotation only speaks to the compiler or a linter. `@NotNull` may be validated."""
    name = source_of(node.child_by_field_name("name"))
    return name in ("Nullable", "NonNull", "Nonnull", "Override", "SuppressWarnings", "SuppressLint")


JAVA = Language(
    "tree_sitter_java",
    defines={
        **named("function", "method_declaration constructor_declaration compact_constructor_declaration"),
        **named("type", "class_declaration interface_declaration enum_declaration record_declaration"),
        **named("type", "annotation_type_declaration"),
        **named("value", "variable_declarator enum_constant annotation_type_element_declaration"),
    },
    rewrites={
        "parenthesized_expression": drop_parentheses,
        "binary_expression": join_sum,
        "string_literal": _string,
    },
    blocks=types("program enum_body_declarations"),
    wrappers=types("field_declaration constant_declaration"),
    closures=types("lambda_expression block"),
    annotations=dict.fromkeys(("marker_annotation", "annotation"), _is_for_checkers),
)
