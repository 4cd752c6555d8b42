"""Reads C and C++."""

from tree_sitter import Node

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, code_in, named, type_of, types
from stilltrue.citations.parsing.trees import source_of

_MACRO_TOKEN = lazy(
    r"""//.*|(\w*"(?:\\.|[^"\\])*"?|\w*'(?:\\.|[^'\\])*'?|[\w.]+|[-+<>=!&|#:*/%^]=|->|([-+<>&|#:])\2|\S)"""
)


def _declaration(node: Node) -> Definitions:
    found: Definitions = []
    for declarator in node.children_by_field_name("declarator"):
        name, is_function = declarator, False
        while name.type.endswith("_declarator") and name.named_children:
            is_function = name.type == "function_declarator" or (is_function and "pointer" not in name.type)
            name = name.child_by_field_name("declarator") or name.named_children[-1]
        if node.type == "function_definition":
            found.append((syntax.dotted(name), "function"))
        elif node.type == "type_definition":
            found.append((syntax.dotted(name), "type"))
        else:
            is_extern = source_of(node.children[0]) == "extern" and declarator.type != "init_declarator"
            found.append((syntax.dotted(name), "mention" if is_function or is_extern else "value"))
    return found


def _specifier(node: Node) -> Definitions:
    """Name `struct a` only where it has a body, and not if a typedef around it has the same name."""
    name = syntax.dotted(node.child_by_field_name("name"))
    if not node.child_by_field_name("body"):
        return []
    return [] if node.parent and (name, "type") in _declaration(node.parent) else [(name, "type")]


def _macro_body(node: Node, parts: list[Part]) -> list[Part]:
    return [token for token, _ in _MACRO_TOKEN.findall(source_of(node).replace("\\\n", "")) if token]


def _changes_meaning(parentheses: Node, content: Node) -> bool:
    """Return whether parentheses matter: `decltype((a))` is a reference, and `(max)(a, b)` is no macro."""
    is_name = content.type.endswith("identifier")
    return is_name and type_of(parentheses.parent) in ("decltype", "call_expression")


C = Language(
    "tree_sitter_c",
    defines={
        **dict.fromkeys(("function_definition", "type_definition"), _declaration),
        **dict.fromkeys(("declaration", "field_declaration"), _declaration),
        **dict.fromkeys(types("struct_specifier union_specifier enum_specifier class_specifier"), _specifier),
        **named("type", "alias_declaration concept_definition"),
        **named("mention", "namespace_definition"),
        **named("value", "preproc_def preproc_function_def enumerator"),
    },
    rewrites={
        "parenthesized_expression": syntax.drop_parentheses_unless(_changes_meaning),
        "preproc_arg": _macro_body,
        "concatenated_string": lambda node, parts: syntax.join_strings(code_in(node)),
        "preproc_directive": lambda node, parts: ["".join(source_of(node).split())],
    },
    separators=frozenset((",", "\n")),
    blocks=types("translation_unit"),
    lists=types("preproc_if preproc_ifdef preproc_else preproc_elif preproc_elifdef"),
    wrappers=types("template_declaration"),
    closures=types("compound_statement"),
)
CPP = C._replace(grammar="tree_sitter_cpp")
