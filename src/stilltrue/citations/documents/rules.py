"""The rules that several languages share: for what does not count, and for naming symbols."""

import re
from collections.abc import Callable, Iterable

from tree_sitter import Node

from stilltrue.citations.documents.stream import Role
from stilltrue.citations.documents.syntax import Define, Definitions, Part, Rewrite
from stilltrue.citations.documents.trees import source_of

_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<[^<>]*>")
_OPEN_ENDED_ESCAPE = re.compile(r'\\(?:x[0-9a-fA-F]*|[0-7]{1,2})"$')


def types(names: str) -> frozenset[str]:
    return frozenset(names.split())


def type_of(part: Part | None) -> str:
    return part.type if isinstance(part, Node) else ""


def named(role: Role, node_types: str, field: str = "name") -> dict[str, Define]:
    """Nodes that define the names in one of their fields."""

    def define(node: Node) -> Definitions:
        return [(dotted(name), role) for name in node.children_by_field_name(field) if name.is_named]

    return dict.fromkeys(node_types.split(), define)


def dotted(name: Node | None) -> str:
    """`a::b<T>::c` as `a.b.c`."""
    plain, removed = "".join(source_of(name).split()), 1
    while removed:
        plain, removed = _TYPE_ARGUMENTS.subn("", plain)
    return re.sub(r"::|\\", ".", plain).strip("'\".")


def without(parts: Iterable[Part], *node_types: str) -> list[Part]:
    return [part for part in parts if type_of(part) not in node_types]


def code_in(node: Node) -> list[Node]:
    """All of a node's children but the comments."""
    return [child for child in node.children if "comment" not in child.type]


def keep_separators(node: Node, parts: list[Part]) -> list[Part]:
    return [*code_in(node)]


def keep_lone_comma(node: Node, parts: list[Part]) -> list[Part]:
    """The comma that makes one element a tuple."""
    alone = sum(isinstance(part, Node) and part.is_named for part in parts) == 1
    return [*parts, ","] if alone and "," in map(type_of, node.children) else parts


def no_parentheses(node: Node, parts: list[Part]) -> list[Part]:
    return without(parts, "(", ")") or parts


def no_parentheses_unless(needed: Callable[[Node, Node], bool]) -> Rewrite:
    """`needed` takes the parentheses and their content, and knows where the tree's shape says too little."""

    def rewrite(node: Node, parts: list[Part]) -> list[Part]:
        inside = no_parentheses(node, parts)
        return parts if isinstance(inside[0], Node) and needed(node, inside[0]) else inside

    return rewrite


def ends_optional_chain(parentheses: Node, content: Node) -> bool:
    """`(a?.b).c` fails where `a?.b.c` gives nothing."""
    is_chain = re.match("member|subscript|call|non_null|conditional_access|element|invocation", content.type)
    if not is_chain or not re.search(r"\?\s*[.[]", source_of(content)):
        return False
    return source_of(parentheses.next_sibling).startswith((".", "[", "(", "!"))


def joined_strings(parts: Iterable[Part]) -> list[Part]:
    """Plain string literals that follow each other, as one. Formatters split the long ones."""
    runs: list[Node | list[str]] = []
    for part in parts:
        text = part if isinstance(part, str) else source_of(part) if part.type == "string_literal" else ""
        last = runs[-1] if runs else None
        if isinstance(part, Node) and not _is_plain_string(text):
            runs.append(part)
        elif isinstance(last, list) and not _OPEN_ENDED_ESCAPE.search(last[-1]):
            last.append(text)
        else:
            runs.append([text])
    return [run if isinstance(run, Node) else '"' + "".join(s[1:-1] for s in run) + '"' for run in runs]


def joined_sum(node: Node, parts: list[Part]) -> list[Part]:
    """`a + "b" + "c"` as `a + "bc"`."""
    operands = _operands(node)
    if len(operands) == 1 or node.has_error:
        return parts
    terms: list[Part] = []
    for operand in operands:
        inner = joined_strings(_operands(operand))
        terms += inner if len(inner) == 1 else [operand]
    return [part for term in joined_strings(terms) for part in ("+", term)][1:]


def _operands(node: Node) -> list[Node]:
    later = []
    while (
        node.type in ("parenthesized_expression", "binary_expression") and len(inside := code_in(node)) == 3
    ):
        if node.type == "parenthesized_expression":
            node = inside[1]
        elif inside[1].type == "+":
            node = inside[0]
            later.append(inside[2])
        else:
            break
    return [node, *reversed(later)]


def _is_plain_string(text: str) -> bool:
    return text.startswith('"') and text.endswith('"') and not text.startswith('"""')


def double_quoted(single_quoted: str, special: str) -> str:
    """A Ruby or PHP string in its other quotes, in which `special` matches what must be escaped too."""
    body = re.sub(r"\\([\\'])", r"\1", single_quoted[1:-1])
    return '"' + re.sub(rf'([\\"]|{special})', r"\\\1", body) + '"'


def dedented(text: str, margin: int) -> str:
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", text)
