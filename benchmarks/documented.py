"""Finds the documented functions and classes of a source file, without the product's readers."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

JAVASCRIPT = Parser(Language(tree_sitter_javascript.language()))
DECLARATIONS = ("function_declaration", "class_declaration", "method_definition")
FUNCTIONS = ("function_expression", "arrow_function")


class Definition(NamedTuple):
    path: str
    name: str
    start: int
    end: int
    summary: str
    is_symbol: bool
    """Whether the name alone can be cited."""


def definitions(path: str, source: bytes) -> list[Definition]:
    found = list((in_python if path.endswith(".py") else in_javascript)(path, source))
    # A name also means every symbol whose name ends with it.
    parts = (each.name.split(".") for each in found)
    uses = Counter(".".join(name[at:]) for name in parts for at in range(len(name)))
    return [
        each._replace(is_symbol=each.is_symbol and uses[each.name] == 1)
        for each in found
        if 20 <= len(each.summary) <= 200
    ]


def first_sentence(documentation: str) -> str:
    paragraph = re.split(r"\n\s*(?:\n|@)", f"\n{documentation.strip()}")[0]
    return " ".join(paragraph.split()).split(". ")[0].rstrip(".")


def in_python(path: str, source: bytes) -> Iterator[Definition]:
    def inside(parent: ast.AST, prefix: str) -> Iterator[Definition]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                summary = first_sentence(ast.get_docstring(node) or "")
                yield Definition(path, prefix + node.name, node.lineno, node.end_lineno, summary, True)
                yield from inside(node, f"{prefix}{node.name}.")
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                # This has no summary, but it makes a function of the same name ambiguous.
                yield Definition(path, prefix + node.id, node.lineno, node.end_lineno, "", False)
            elif not isinstance(node, ast.expr):
                yield from inside(node, prefix)

    with warnings.catch_warnings(action="ignore"):
        return inside(ast.parse(source), "")


def in_javascript(path: str, source: bytes) -> Iterator[Definition]:
    """Yield what stands at the top of the file, and the methods of its classes."""

    def inside(parent: Node, prefix: str) -> Iterator[Definition]:
        comment = ""
        for statement in parent.named_children:
            node = statement.child_by_field_name("declaration") or statement
            if name := javascript_name(node):
                summary = first_sentence(re.sub(r"(?m)^\s*/?\*+/?|\*/$", "", comment))
                start, end = statement.start_point[0] + 1, statement.end_point[0] + 1
                is_symbol = node.type in DECLARATIONS and not root.has_error
                yield Definition(path, prefix + name, start, end, summary, is_symbol)
                if node.type == "class_declaration":
                    yield from inside(node.child_by_field_name("body"), f"{name}.")
            comment = statement.text.decode() if statement.text.startswith(b"/**") else ""

    root = JAVASCRIPT.parse(source).root_node
    return inside(root, "")


def javascript_name(node: Node) -> str:
    """Return the name that a declaration, or the assignment of a function, gives."""
    if node.type in DECLARATIONS:
        return node.child_by_field_name("name").text.decode()
    if node.type == "expression_statement":
        assignment = node.named_children[0]
        value = assignment.child_by_field_name("right")
        if assignment.type == "assignment_expression" and value.type in FUNCTIONS:
            return assignment.child_by_field_name("left").text.decode().replace(".prototype", "")
    return ""
