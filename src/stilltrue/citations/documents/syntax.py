"""From a tree-sitter syntax tree to a stream, under one language's rules for what does not count.

Markers carry no node names, and a node with one child leaves none. So `(a)` equals `a` while `(a + b) * c`
differs from `a + b * c`, and JavaScript keeps its fingerprint when its file becomes TypeScript.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from itertools import accumulate
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from stilltrue.citations.documents import text as plain_text
from stilltrue.citations.documents.stream import (
    END_GROUP,
    END_ITEM,
    GROUP,
    ITEM,
    MOST_DEPTH,
    Lines,
    Role,
    Stream,
    Unparsable,
    qualify,
)

Part = Node | str
Rewrite = Callable[[Node, list[Part]], Sequence[Part]]
"""Given a node and the children that would be kept, what to keep instead. A string is a token."""
Definitions = list[tuple[str, Role]]
Define = Callable[[Node], Definitions]

_LITERAL = re.compile(r"string|heredoc_body|nowdoc_body|char|rune|regex|template_literal_type")
_OPEN, _CLOSE = frozenset("([{"), frozenset(")]}")


class Language(NamedTuple):
    grammar: str
    """`module:function` of the tree-sitter grammar."""
    defines: Mapping[str, Define]
    rewrites: Mapping[str, Rewrite] = {}
    separators: frozenset[str] = frozenset(",")
    """Punctuation that the markers make redundant."""
    blocks: frozenset[str] = frozenset()
    """Nodes that are only a run of statements, and leave no marker of their own."""
    lists: frozenset[str] = frozenset()
    """Nodes whose children are items although no bracket encloses them, even when there is just one."""
    unstructured: frozenset[str] = frozenset()
    """Nodes whose children are bare tokens, and so are not items although brackets enclose them."""
    wrappers: frozenset[str] = frozenset()
    """Nodes that belong to the definition inside them, such as `export`."""
    prefixes: frozenset[str] = frozenset()
    """Nodes that belong to the sibling after them, such as an attribute."""
    closures: frozenset[str] = frozenset()
    """Nameless functions. The values defined in them are local, and so are not symbols."""
    is_docstring: Callable[[Node, Node], bool] = lambda block, first: False
    directives: tuple[str, ...] = ()
    """How the comments that are really code begin."""

    def __call__(self, text: str) -> dict[str, Stream]:
        reader = _Reader(self, text)
        reader.visit(parse(self.grammar, reader.source), _Context("", False, 0), False, False)
        return {"code": reader.stream, "comments": plain_text.comments(reader.comments)}


def parse(grammar: str, source: bytes) -> Node:
    return tree_sitter.Parser(_grammar(grammar)).parse(source).root_node


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function or "language")())


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def types(names: str) -> frozenset[str]:
    return frozenset(names.split())


def type_of(part: Part) -> str:
    return "" if isinstance(part, str) else part.type


def named(role: Role, node_types: str, field: str = "name") -> dict[str, Define]:
    """Nodes that define the names in one of their fields."""

    def define(node: Node) -> Definitions:
        return [(dotted(name), role) for name in node.children_by_field_name(field) if name.is_named]

    return dict.fromkeys(node_types.split(), define)


def dotted(name: Node | None) -> str:
    """`a::b<T>::c` as `a.b.c`."""
    plain = re.sub(r"<[^()]*?>+|\s+", "", source_of(name))
    return re.sub(r"::|\\", ".", plain).strip("'\"$")


def without(parts: Iterable[Part], *node_types: str) -> list[Part]:
    return [part for part in parts if type_of(part) not in node_types]


def no_parentheses(node: Node, parts: list[Part]) -> list[Part]:
    return without(parts, "(", ")") or parts


def keep_separators(node: Node, parts: list[Part]) -> list[Part]:
    return [child for child in node.children if "comment" not in child.type]


class _Context(NamedTuple):
    scope: str
    local: bool
    depth: int


class _Reader:
    def __init__(self, language: Language, text: str) -> None:
        self.language = language
        # Some grammars report an error when the last line is not ended.
        self.source = text.encode() + b"\n"
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.source.split(b"\n"))]
        self.stream = Stream()
        self.comments: list[tuple[int, str]] = []

    def visit(self, node: Node, context: _Context, item: bool, wrapped: bool) -> Definitions:
        """Add a node's tokens. Returns what it defines, if that is for a wrapper around it to name."""
        language, stream, kind = self.language, self.stream, node.type
        if context.depth > MOST_DEPTH:
            raise Unparsable
        first = len(stream.tokens)
        parts = self._parts(node, kind)
        if not parts:
            return []
        defined, inner = self._enter(node, kind, context)
        is_block = kind in language.blocks
        is_item = not is_block and (item or (not wrapped and kind.endswith(("_statement", "_declaration"))))
        is_group = not is_block and not is_item and (len(parts) > 1 or kind in language.lists)
        if is_item or is_group:
            stream.add(ITEM if is_item else GROUP, self._line(node.start_byte))

        # An only child shares this node's markers, so its own children are added directly.
        inside = node
        while is_item and len(parts) == 1 and kind not in language.lists:
            if isinstance(parts[0], str) or parts[0].type in language.blocks:
                break
            inside = parts[0]
            kind = inside.type
            parts = self._parts(inside, kind)
            more, inner = self._enter(inside, kind, inner)
            defined += more
        defined += self._children(inside, kind, parts, inner)

        if is_item or is_group:
            stream.close(END_ITEM if is_item else END_GROUP, self._last_line(node))
        if wrapped and not is_item:
            return defined
        for name, role in defined:
            stream.define(name, role, first)
        return []

    def _children(self, node: Node, kind: str, parts: Sequence[Part], context: _Context) -> Definitions:
        language, stream, defined = self.language, self.stream, []
        all_items, wraps = kind in language.blocks or kind in language.lists, kind in language.wrappers
        brackets, prefixed = 0, None
        for part in parts:
            if isinstance(part, str):
                stream.add(part, self._line(node.start_byte), self._line(node.end_byte - 1))
            elif not part.is_named and not part.child_count:
                if kind not in language.unstructured:
                    brackets += (part.type in _OPEN) - (part.type in _CLOSE)
                if token := self.source[part.start_byte : part.end_byte].strip():
                    stream.add(token.decode(errors="replace"), self._line(part.start_byte))
            elif part.type in language.prefixes and (all_items or brackets):
                if prefixed is None:
                    prefixed = len(stream.tokens)
                    stream.add(ITEM, self._line(part.start_byte))
                self.visit(part, context, False, True)
            elif prefixed is not None:
                names = self.visit(part, context, False, True)
                stream.close()
                for name, role in names:
                    stream.define(name, role, prefixed)
                prefixed = None
            else:
                defined += self.visit(part, context, all_items or brackets > 0, wraps)
        if prefixed is not None:
            stream.close()
        return defined

    def _enter(self, node: Node, kind: str, context: _Context) -> tuple[Definitions, _Context]:
        scope, local, depth = context
        define = self.language.defines.get(kind)
        found = [(qualify(scope, n), role) for n, role in define(node) if n] if define else []
        if local:
            found = [(name, role) for name, role in found if role in ("function", "type")]
        if found:
            scope, local = found[0][0], found[0][1] == "function"
        return found, _Context(scope, local or kind in self.language.closures, depth + 1)

    def _parts(self, node: Node, kind: str) -> Sequence[Part]:
        language, source = self.language, self.source
        if node.is_error or node.is_missing:
            self.stream.errors.append(Lines(self._line(node.start_byte), self._line(node.end_byte)))
        rewrite = language.rewrites.get(kind)
        if not node.child_count or (not rewrite and _is_literal(kind)):
            own: list[Part] = [source[node.start_byte : node.end_byte].decode(errors="replace")]
            return rewrite(node, own) if rewrite else own if own[0] else []
        parts: list[Part] = []
        at, may_be_docstring = node.start_byte, kind in language.blocks
        for child in node.children:
            # A grammar may hide some of a node's text from its children.
            if gap := source[at : child.start_byte].strip(b" \t\n\f\\"):
                parts.append(gap.decode(errors="replace"))
            at, child_kind = child.end_byte, child.type
            if child.is_missing:
                self._parts(child, child_kind)
            elif "comment" in child_kind and not source_of(child).startswith(language.directives):
                self.comments.append((self._line(child.start_byte), source_of(child)))
            elif may_be_docstring and language.is_docstring(node, child):
                self.comments.append((self._line(child.start_byte), source_of(child)))
                may_be_docstring = False
            elif child_kind not in language.separators:
                parts.append(child)
                may_be_docstring = False
        if gap := source[at : node.end_byte].strip(b" \t\n\f\\"):
            parts.append(gap.decode(errors="replace"))
        return rewrite(node, parts) if rewrite else parts

    def _line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def _last_line(self, node: Node) -> int:
        """The line of a closing parenthesis that left no token. Trailing comments are not part of a node."""
        return self._line(node.end_byte - 1) if self.source[node.end_byte - 1] in b");" else 0


@cache
def _is_literal(kind: str) -> bool:
    return bool(_LITERAL.search(kind))
