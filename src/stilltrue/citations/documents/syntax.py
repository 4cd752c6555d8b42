"""From a tree-sitter syntax tree to a stream, under one language's rules for what does not count.

Markers carry no node names, and a node with one child leaves none. So `(a)` equals `a` while `(a + b) * c`
differs from `a + b * c`, and JavaScript keeps its fingerprint when its file becomes TypeScript.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from stilltrue.citations.documents import text as plain_text
from stilltrue.citations.documents.stream import (
    CLOSERS,
    END_GROUP,
    END_ITEM,
    GROUP,
    ITEM,
    MAX_DEPTH,
    Lines,
    Role,
    Stream,
    Unparsable,
    qualify,
)
from stilltrue.citations.documents.trees import parse, source_of

Part = Node | str
Rewrite = Callable[[Node, list[Part]], Sequence[Part]]
"""Given a node and the children that would be kept, what to keep instead. A string is a token."""
Definitions = list[tuple[str, Role]]
Define = Callable[[Node], Definitions]

_LITERAL = re.compile(r"string|heredoc_body|nowdoc_body|char|rune|regex|template_literal_type")
_OPEN, _CLOSE = frozenset("([{"), frozenset(")]}")
_CONTINUATION = re.compile(rb"(?<=\s)\\\n|\\\n(?=\s)")
_ERROR = "\ufffd"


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
    suffixes: frozenset[str] = frozenset()
    """Nodes that belong to the statement before them, such as the body of a Ruby heredoc."""
    closures: frozenset[str] = frozenset()
    """Nameless functions. The values defined in them are local, and so are not symbols."""
    is_docstring: Callable[[Node, Node], bool] = lambda block, first: False
    directives: tuple[str, ...] = ()
    """How the comments that are really code begin."""
    guard: Callable[[str], None] = lambda text: None
    """Raises `Unparsable` for text that would crash the grammar."""

    def __call__(self, text: str) -> dict[str, Stream]:
        self.guard(text)
        reader = _Reader(self, text)
        reader.visit(parse(self.grammar, reader.source), _Context("", False, 0), False, False)
        return {"code": reader.stream, "comments": plain_text.comments(reader.comments)}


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
        if context.depth > MAX_DEPTH:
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
        brackets, prefixed, lines = 0, None, None
        for at, part in enumerate(parts):
            if isinstance(part, str):
                lines = lines or self._lines_of_run(node, parts, at)
                stream.add(part, *lines)
                continue
            lines = None
            if not part.is_named and not part.child_count:
                if kind not in language.unstructured:
                    brackets += (part.type in _OPEN) - (part.type in _CLOSE)
                # C lets white space into `# define`.
                if token := b"".join(self.source[part.start_byte : part.end_byte].split()):
                    stream.add(token.decode(errors="replace"), self._line(part.start_byte))
            elif part.type in language.suffixes:
                self._append(part, context)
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

    def _append(self, suffix: Node, context: _Context) -> None:
        """Add a node inside whatever has just been closed, and so to the symbols that end there."""
        stream, end = self.stream, len(self.stream.tokens)
        ended, closers = [], []
        while stream.symbols and stream.symbols[-1].span.last == end:
            ended.append(stream.symbols.pop())
        while stream.tokens and stream.tokens[-1] in CLOSERS:
            closers.append(stream.pop())
        self.visit(suffix, context, False, False)
        for marker in reversed(closers):
            stream.close(marker)
        for name, role, span in reversed(ended):
            stream.define(name, role, span.first)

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
        rewrite, separators = self.language.rewrites.get(kind), self.language.separators
        parts: list[Part] = []
        if node.has_error and self._note_errors(node) and kind not in self.language.blocks:
            # The rules assume a sound node. In any other, everything counts.
            rewrite, separators, parts = None, frozenset(), [_ERROR]
        if node.child_count and (rewrite or not _is_literal(kind)):
            parts += self._code(node, kind, separators)
        elif node.end_byte > node.start_byte:
            parts.append(self.source[node.start_byte : node.end_byte].decode(errors="replace"))
        return rewrite(node, parts) if rewrite and parts else parts

    def _code(self, node: Node, kind: str, separators: frozenset[str]) -> list[Part]:
        """The children that count, and any text that the grammar hides between them."""
        language, source = self.language, self.source
        parts: list[Part] = []
        at, may_be_docstring = node.start_byte, kind in language.blocks
        for child in node.children:
            if source[at : child.start_byte].strip():
                parts += _hidden(source[at : child.start_byte])
            at, child_kind = child.end_byte, child.type
            if "comment" in child_kind and not source_of(child).startswith(language.directives):
                self.comments.append((self._line(child.start_byte), source_of(child)))
            elif may_be_docstring and language.is_docstring(node, child):
                self.comments.append((self._line(child.start_byte), source_of(child)))
                may_be_docstring = False
            elif child_kind not in separators and not child.is_missing:
                parts.append(child)
                may_be_docstring = False
        return parts + _hidden(source[at : node.end_byte]) if at < node.end_byte else parts

    def _note_errors(self, node: Node) -> bool:
        """Record the errors that are a node's own, and say whether there are any."""
        faulty = [child for child in node.children if child.has_error]
        # With no faulty child, what is missing is a token that the grammar hides, such as a line break.
        own = [node] if node.is_error or not faulty else [child for child in faulty if child.is_missing]
        self.stream.errors += [Lines(self._line(each.start_byte), self._line(each.end_byte)) for each in own]
        return bool(own) or any(child.is_error for child in faulty)

    def _lines_of_run(self, node: Node, parts: Sequence[Part], first: int) -> Lines:
        """Tokens that a rule made stand for the text between the nodes on either side of them."""
        if len(parts) == 1:
            return Lines(self._line(node.start_byte), self._line(node.end_byte - 1))
        before = parts[first - 1] if first else None
        start = before.end_byte if isinstance(before, Node) else node.start_byte
        later = (parts[at] for at in range(first, len(parts)))
        end = next((part.start_byte for part in later if isinstance(part, Node)), node.end_byte)
        text = self.source[start:end]
        if not text.strip():
            return Lines(self._line(start), self._line(start))
        return Lines(self._line(end - len(text.lstrip())), self._line(start + len(text.rstrip()) - 1))

    def _line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def _last_line(self, node: Node) -> int:
        """The line of a closing parenthesis that left no token. Trailing comments are not part of a node."""
        return self._line(node.end_byte - 1) if self.source[node.end_byte - 1] in b");" else 0


def _hidden(gap: bytes) -> list[Part]:
    text = _CONTINUATION.sub(b"", gap).strip()
    return [text.decode(errors="replace")] if text else []


@cache
def _is_literal(kind: str) -> bool:
    return bool(_LITERAL.search(kind))
