"""Reads JavaScript, TypeScript and TSX."""

import re
from itertools import pairwise

from tree_sitter import Node

from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, code_in, named, type_of, types
from stilltrue.citations.parsing.trees import source_of

_FUNCTIONS = types("function_expression arrow_function generator_function")
_KEYED = types(
    "pair pair_pattern property_signature method_definition public_field_definition enum_assignment"
)


def _string(node: Node, parts: list[Part]) -> list[Part]:
    body = re.sub(r"\\(.)", lambda m: m[1] if m[1] in "'\"" else m[0], source_of(node)[1:-1], flags=re.S)
    return [f'"{body}']


def _number(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node).lower().replace("_", "")
    if decimal := re.fullmatch(r"(\d*)\.(\d*)(e.*)?", text):
        text = f"{decimal[1] or 0}.{decimal[2].rstrip('0')}".rstrip(".") + (decimal[3] or "")
    return [text.replace("e+", "e")]


def _keyed(node: Node, parts: list[Part]) -> list[Part]:
    """Drop the quotes round a key that needs none."""
    key = node.child_by_field_name("key") or node.child_by_field_name("name")
    name = source_of(key)[1:-1] if type_of(key) == "string" else ""
    if name.replace("$", "_").isidentifier():
        return [name if part == key else part for part in parts]
    return parts


def _arrow(node: Node, parts: list[Part]) -> list[Part]:
    parameters = node.child_by_field_name("parameters")
    if parameters and re.fullmatch(r"\(\s*[\w$]+\s*(?:,\s*)?\)", source_of(parameters)):
        parts = [parameters.named_children[0] if part == parameters else part for part in parts]
    # Without its parentheses, the object in `() => ({a})` would pass for a block.
    return parts if type_of(parts[-1]) == "statement_block" else [*parts[:-1], "return", parts[-1]]


def _for(node: Node, parts: list[Part]) -> list[Part]:
    return [";" if child.type == "empty_statement" else child for child in code_in(node)]


def _changes_meaning(parentheses: Node, content: Node) -> bool:
    """Return whether parentheses matter: they end an optional chain, or stop a declaration."""
    if content.type in ("function_expression", "generator_function", "class", "object"):
        return type_of(parentheses.parent) == "expression_statement"
    # The grammar binds `as` too loosely.
    if content.type == "binary_expression":
        return type_of(parentheses.next_sibling) in ("as", "satisfies")
    if content.type in ("as_expression", "satisfies_expression"):
        return type_of(parentheses.prev_sibling) in ("await", "**")
    return syntax.ends_optional_chain(parentheses, content)


def _is_readonly(parentheses: Node, content: Node) -> bool:
    """Return whether parentheses follow `readonly`, which the grammar binds too loosely."""
    return type_of(parentheses.parent) == "readonly_type"


def _new(node: Node, parts: list[Part]) -> list[Part]:
    arguments = node.child_by_field_name("arguments")
    return syntax.without(parts, "arguments") if arguments and not arguments.named_child_count else parts


def _array(node: Node, parts: list[Part]) -> list[Part]:
    """Keep the commas of an array that skips an element, as `[a, , b]` does."""
    kinds = [type_of(part) for part in syntax.keep_separators(node, parts)]
    has_hole = any(kind == "," and before in "[," for before, kind in pairwise(kinds))
    return syntax.keep_separators(node, parts) if has_hole else parts


def _union(node: Node, parts: list[Part]) -> list[Part]:
    return parts[1:] if type_of(parts[0]) in ("|", "&") else parts


def _jsx(node: Node, parts: list[Part]) -> list[Part]:
    """Spell text as JSX renders it: white space at a line break is layout, and `{" "}` is a space."""
    source, at, text = node.text or b"", 0, ""
    kept: list[Part] = []
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        between = source[at : child.start_byte - node.start_byte].decode()
        text += " ".join(filter(None, re.split(r"(?<![ \t])[ \t]*\n[ \t\n]*", between)))
        at = child.end_byte - node.start_byte
        if source_of(child) in ('{" "}', "{' '}"):
            text += " "
        else:
            if text:
                kept.append('"' + re.sub(" +", " ", text))
            kept.append(child)
            text = ""
    return kept


def _binding(node: Node) -> Definitions:
    """Name a variable, property or assignment, which is a function or a class if that is its value."""
    target = next(filter(None, map(node.child_by_field_name, ("name", "key", "left", "property"))), None)
    value = node.child_by_field_name("value") or node.child_by_field_name("right")
    if value and value.type in (*_FUNCTIONS, "class") and source_of(target) == "module.exports":
        target = value.child_by_field_name("name") or target
    name = syntax.dotted(target).replace(".prototype.", ".").removeprefix("this.")
    if not re.fullmatch(r"[\w$#.-]+", name):
        return []
    if type_of(value) in _FUNCTIONS:
        return [(name, "function")]
    return [(name, "type" if type_of(value) == "class" else "value")]


def _annotates(node: Node, parent: str) -> bool:
    """Return whether a type is only a hint. In an interface or an alias, the types are all that is said."""
    return not parent.endswith(("_signature", "_type", "type_alias_declaration"))


def _default_export(node: Node) -> Definitions:
    return [("default", "value")] if node.child_by_field_name("value") else []


JAVASCRIPT = Language(
    "tree_sitter_javascript",
    defines={
        **named("function", "function_declaration generator_function_declaration method_definition"),
        **named("type", "class_declaration abstract_class_declaration interface_declaration"),
        **named("type", "enum_declaration type_alias_declaration internal_module module"),
        **named("value", "property_signature method_signature abstract_method_signature enum_assignment"),
        **named("mention", "function_signature"),
        **dict.fromkeys(("variable_declarator", "assignment_expression", "pair"), _binding),
        **dict.fromkeys(("field_definition", "public_field_definition"), _binding),
        "export_statement": _default_export,
    },
    rewrites={
        **dict.fromkeys(("array", "array_pattern"), _array),
        **dict.fromkeys(("union_type", "intersection_type"), _union),
        **dict.fromkeys(_KEYED, _keyed),
        "parenthesized_expression": syntax.drop_parentheses_unless(_changes_meaning),
        "parenthesized_type": syntax.drop_parentheses_unless(_is_readonly),
        "string": _string,
        "template_string": lambda node, parts: parts,
        "number": _number,
        "arrow_function": _arrow,
        "new_expression": _new,
        "for_statement": _for,
        "jsx_element": _jsx,
    },
    separators=types(", ;"),
    blocks=types("program"),
    lists=types("jsx_element jsx_opening_element jsx_self_closing_element"),
    wrappers=types(
        "export_statement expression_statement lexical_declaration variable_declaration ambient_declaration"
    ),
    prefixes=types("decorator"),
    closures=_FUNCTIONS,
    directives=("/// <reference",),
)
_TYPED = JAVASCRIPT._replace(
    annotations=dict.fromkeys(
        types("type_annotation type_predicate_annotation type_parameters type_arguments"), _annotates
    ),
)
TYPESCRIPT = _TYPED._replace(grammar="tree_sitter_typescript:language_typescript")
TSX = _TYPED._replace(grammar="tree_sitter_typescript:language_tsx")
