"""Reads Python. Literals compare by value, so quotes, escapes and the splitting of strings do not count."""

import re
from itertools import pairwise

from tree_sitter import Node

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import syntax
from stilltrue.citations.parsing.stream import Unparsable
from stilltrue.citations.parsing.syntax import Definitions, Language, Part, drop_parentheses, named, type_of
from stilltrue.citations.parsing.trees import source_of

_ESCAPE = lazy(r"\\(?:[\n\\'\"abfnrtv]|([0-7]{1,3})|x[0-9a-fA-F]{2})")
_UNICODE_ESCAPE = lazy(
    _ESCAPE.pattern + r"|\\u[0-9a-fA-F]{4}|\\U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|\\N\{[-A-Za-z0-9 ]+\}"
)
_MAX_INDENTS = 200


def _guard(text: str) -> None:
    """Refuse text with so many levels of indentation that the grammar would overrun a buffer."""
    if len(set(re.findall(r"(?m)^(?:[ \t\f]|\\\n)*+", text))) > _MAX_INDENTS:
        raise Unparsable


def _string(node: Node, parts: list[Part]) -> list[Part]:
    if node.child_count == 3 and (written := source_of(node))[0] in "'\"" and "\\" not in written:
        start, content, end = node.children
        if content.type == "string_content":
            return ['"' + written[content.start_byte - start.start_byte : content.end_byte - end.end_byte]]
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
    return escape.sub(_unescape, content)


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 8))
    return escape[0].encode().decode("unicode_escape", "backslashreplace")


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
    is_single = len(node.children_by_field_name("subscript")) == 1
    return syntax.keep_separators(node, parts) if is_single else parts


def _generic_type(node: Node, parts: list[Part]) -> list[Part]:
    """Give `a[b]` the shape that it has in parentheses, where the grammar does not take it for a type."""
    inside = syntax.code_in(node.children[-1])
    return [parts[0], *(inside if len(inside) <= 4 else syntax.without(inside, ","))]


def _case(node: Node, parts: list[Part]) -> list[Part]:
    is_single = [*map(type_of, parts)].count("case_pattern") == 1
    return syntax.keep_separators(node, parts) if is_single else parts


def _changes_meaning(parentheses: Node, content: Node) -> bool:
    """Keep parentheses where the grammar is wrong: it binds `^` before `&`, and `**` before `await`."""
    operator = type_of(content.child_by_field_name("operator"))
    if operator not in ("^", "**") or not (parent := parentheses.parent):
        return False
    return ("&" if operator == "^" else "await") in map(type_of, parent.children)


def _block(node: Node, parts: list[Part]) -> list[Part]:
    """Mark a statement that is out of line with the others, which the grammar accepts and Python does not."""
    if len({part.start_point[1] if isinstance(part, Node) else None for part in parts}) == 1:
        return parts
    kept = parts[:1]
    for before, part in pairwise(parts):
        if isinstance(before, Node) and isinstance(part, Node) and part.start_point[0] > before.end_point[0]:
            first = parts[0] if isinstance(parts[0], Node) else part
            if part.start_point[1] != first.start_point[1]:
                kept.append("\t")
        kept.append(part)
    return kept


def _class(node: Node, parts: list[Part]) -> list[Part]:
    bases = node.child_by_field_name("superclasses")
    return syntax.without(parts, "argument_list") if bases and not bases.named_child_count else parts


def _is_docstring(block: Node, first: Node) -> bool:
    if first.type != "expression_statement" or first.child_count != 1:
        return False
    if first.children[0].type not in ("string", "concatenated_string"):
        return False
    owner = block.parent
    documented = owner is None or owner.type in ("function_definition", "class_definition")
    return documented and bool(re.match(r"[rRuU]?['\"]", source_of(first)))


def _annotates(node: Node, parent: str) -> bool:
    """Return whether a type is only a hint. One with a call in it, as in `Annotated[int, Gt(0)]`, is run."""
    return parent != "type_alias_statement" and not re.search(r"\w\(", source_of(node))


def _assignment(node: Node) -> Definitions:
    left = node.child_by_field_name("left")
    if not left:
        return []
    targets = left.named_children if left.type in ("pattern_list", "tuple_pattern", "type") else [left]
    return [(source_of(target), "value") for target in targets if target.type == "identifier"]


PYTHON = Language(
    "tree_sitter_python",
    defines={
        **named("function", "function_definition"),
        **named("type", "class_definition"),
        "assignment": _assignment,
        "type_alias_statement": _assignment,
    },
    rewrites={
        **dict.fromkeys(("string", "concatenated_string"), _string),
        **dict.fromkeys(("integer", "float"), _number),
        **dict.fromkeys(("tuple", "with_clause", "import_from_statement"), drop_parentheses),
        **dict.fromkeys(("pattern_list", "expression_statement"), syntax.keep_lone_comma),
        "tuple_pattern": lambda node, parts: syntax.keep_lone_comma(node, drop_parentheses(node, parts)),
        "parenthesized_expression": syntax.drop_parentheses_unless(_changes_meaning),
        "block": _block,
        "generic_type": _generic_type,
        "case_clause": _case,
        "interpolation": _interpolation,
        "format_specifier": lambda node, parts: [source_of(node)],
        "subscript": _subscript,
        "class_definition": _class,
    },
    separators=syntax.types(", ; line_continuation"),
    blocks=syntax.types("module block"),
    lists=syntax.types("tuple expression_list with_clause import_from_statement"),
    wrappers=syntax.types("decorated_definition expression_statement"),
    annotations={"type": _annotates},
    is_docstring=_is_docstring,
    guard=_guard,
)
