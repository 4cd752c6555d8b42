"""Python. Literals compare by value, so quotes, escapes and splitting a string over lines do not count."""

import re

from tree_sitter import Node

from stilltrue.citations.documents.syntax import (
    Definitions,
    Language,
    Part,
    keep_separators,
    named,
    no_parentheses,
    source_of,
    type_of,
    types,
    without,
)

_ESCAPE = re.compile(r"\\(?:[\n\\'\"abfnrtv]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2})")
_UNICODE_ESCAPE = re.compile(_ESCAPE.pattern + r"|\\u[0-9a-fA-F]{4}|\\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}")


def _string(node: Node, parts: list[Part]) -> list[Part]:
    strings = [node] if node.type == "string" else [p for p in parts if isinstance(p, Node) and p.is_named]
    pieces: list[Part] = []
    text, kinds = "", set()
    for string in strings:
        prefix = source_of(string.child(0) if string.child_count else None).rstrip("'\"").lower()
        kinds |= set(prefix) - set("ru")
        for child in string.children:
            if child.type == "string_content":
                text += _value(source_of(child), prefix)
            elif child.type == "string_end":
                # The grammar counts a raw string's last backslashes as part of its closing quote.
                text += source_of(child).rstrip("'\"")
            elif child.type != "string_start":
                pieces += [f'"{text}', child]
                text = ""
    return [*sorted(kinds), *pieces, f'"{text}']


def _value(content: str, prefix: str) -> str:
    if "f" in prefix or "t" in prefix:
        content = content.replace("{{", "{").replace("}}", "}")
    if "r" in prefix:
        return content
    escape = _ESCAPE if "b" in prefix else _UNICODE_ESCAPE
    return escape.sub(lambda found: found[0].encode().decode("unicode_escape"), content)


def _interpolation(node: Node, parts: list[Part]) -> list[Part]:
    # `f"{x = }"` prints its own spacing.
    return [source_of(node)] if "=" in map(type_of, parts) else parts


def _number(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node).lower()
    try:
        return [repr(float(text)) if node.type == "float" else text.replace("_", "")]
    except ValueError:
        return [text]


def _subscript(node: Node, parts: list[Part]) -> list[Part]:
    # `a[1,]` has a tuple for its key.
    return keep_separators(node, parts) if len(node.children_by_field_name("subscript")) == 1 else parts


def _class(node: Node, parts: list[Part]) -> list[Part]:
    bases = node.child_by_field_name("superclasses")
    return without(parts, "argument_list") if bases and not bases.named_child_count else parts


def _is_docstring(block: Node, first: Node) -> bool:
    if first.type != "expression_statement" or first.child_count != 1:
        return False
    owner = block.parent
    documented = owner is None or owner.type in ("function_definition", "class_definition")
    is_text = first.children[0].type in ("string", "concatenated_string")
    return documented and is_text and bool(re.match(r"[rRuU]?['\"]", source_of(first)))


def _assigned(node: Node) -> Definitions:
    left = node.child_by_field_name("left")
    targets = (
        left.named_children if left and left.type in ("pattern_list", "tuple_pattern", "type") else [left]
    )
    return [(source_of(target), "value") for target in targets if target and target.type == "identifier"]


PYTHON = Language(
    "tree_sitter_python",
    defines={
        **named("function", "function_definition"),
        **named("type", "class_definition"),
        "assignment": _assigned,
        "type_alias_statement": _assigned,
    },
    rewrites={
        **dict.fromkeys(("string", "concatenated_string"), _string),
        **dict.fromkeys(("integer", "float"), _number),
        **dict.fromkeys(
            types("parenthesized_expression tuple tuple_pattern with_clause import_from_statement"),
            no_parentheses,
        ),
        "interpolation": _interpolation,
        "format_specifier": lambda node, parts: [source_of(node)],
        "subscript": _subscript,
        "class_definition": _class,
    },
    separators=types(", ; line_continuation"),
    blocks=types("module block"),
    lists=types("tuple expression_list tuple_pattern pattern_list with_clause import_from_statement"),
    wrappers=types("decorated_definition expression_statement"),
    is_docstring=_is_docstring,
)
