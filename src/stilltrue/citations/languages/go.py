"""Reads Go. A method is named by its receiver, as in `Server.Close`."""

import re

from tree_sitter import Node

from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, named, types
from stilltrue.citations.parsing.trees import source_of


def _method(node: Node) -> Definitions:
    receiver = re.findall(r"\w+", source_of(node.child_by_field_name("receiver")).partition("[")[0])
    return [(".".join([*receiver[-1:], source_of(node.child_by_field_name("name"))]), "function")]


def _raw_string(node: Node, parts: list[Part]) -> list[Part]:
    body = source_of(node)[1:-1].replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return [f'"{body}"']


GO = Language(
    "tree_sitter_go",
    defines={
        **named("function", "function_declaration"),
        **named("type", "type_spec type_alias"),
        **named("value", "const_spec var_spec field_declaration method_elem"),
        "method_declaration": _method,
    },
    rewrites={
        **dict.fromkeys(("parenthesized_expression", "parenthesized_type"), syntax.drop_parentheses),
        "raw_string_literal": _raw_string,
        "for_clause": syntax.keep_separators,
    },
    separators=types(", ;") | {"\n"},
    blocks=types("source_file statement_list"),
    wrappers=types("const_declaration type_declaration var_declaration"),
    prefixes=types("comment"),
    closures=types("func_literal"),
    directives=("//go:", "//export "),
)
