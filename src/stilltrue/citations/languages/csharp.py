"""Reads C#. Namespaces are left out of names, so both ways of declaring one give the same symbols."""

from tree_sitter import Node

from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Language, Part, named, types
from stilltrue.citations.parsing.text import remove_margin
from stilltrue.citations.parsing.trees import source_of


def _raw_string(node: Node, parts: list[Part]) -> list[Part]:
    """Remove the closing quotes' indentation from every line, as the compiler does."""
    text = source_of(node)
    last = text.rpartition("\n")[2]
    return [remove_margin(text, len(last) - len(last.lstrip()))]


CSHARP = Language(
    "tree_sitter_c_sharp",
    defines={
        **named("function", "method_declaration constructor_declaration local_function_statement"),
        **named("function", "property_declaration event_declaration"),
        **named("type", "class_declaration struct_declaration interface_declaration enum_declaration"),
        **named("type", "record_declaration delegate_declaration"),
        **named("value", "variable_declarator enum_member_declaration"),
    },
    rewrites={
        **dict.fromkeys(("array_rank_specifier", "type_argument_list"), syntax.keep_separators),
        "parenthesized_expression": syntax.drop_parentheses_unless(syntax.ends_optional_chain),
        "binary_expression": syntax.join_sum,
        "raw_string_literal": _raw_string,
    },
    blocks=types("compilation_unit"),
    lists=types("file_scoped_namespace_declaration"),
    wrappers=types("field_declaration event_field_declaration variable_declaration"),
    closures=types("lambda_expression block"),
)
