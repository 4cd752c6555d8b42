"""Turns a tree-sitter syntax tree into a stream, under one language's rules for what does not count.

Markers carry no node names, and a node with one child leaves none. So `(a)` equals `a` while `(a + b) * c`
differs from `a + b * c`, and JavaScript keeps its fingerprint when its file becomes TypeScript.

`Language` comes first, then the rules that several languages share, and last the reader that applies them.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from stilltrue.citations.parsing import text as plain_text
from stilltrue.citations.parsing.stream import (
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
from stilltrue.citations.parsing.trees import parse, source_of

Part = Node | str
Rewrite = Callable[[Node, list[Part]], Sequence[Part]]
"""Takes a node and the children that would be kept, and returns what to keep. A string is a token."""
Definitions = list[tuple[str, Role]]
Define = Callable[[Node], Definitions]
"""Takes a node, and returns the names that it defines, without their scope."""

_LITERAL = re.compile(r"string|heredoc_body|nowdoc_body|char|rune|regex|template_literal_type")
_BODY = re.compile(r"(?:block|_body|compound_statement|(?<!parameter_)declaration_list|do_group)$")
_BRACKET_STEPS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_CONTINUATION = re.compile(rb"(?<=\s)\\\n|\\\n(?=\s)")
_ERROR = "\ufffd"
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<[^<>]*>")
_OPEN_ENDED_ESCAPE = re.compile(r'\\(?:x[0-9a-fA-F]*|[0-7]{1,2})"$')


class Language(NamedTuple):
    """Reads a language that has a tree-sitter grammar. Its rules name the grammar's types of node.

    Layout and comments never count. `grammar`, `defines` and `blocks` give the symbols. Until the other
    fields are filled in, a change of quotes, separators or redundant parentheses counts as a change.
    """

    grammar: str
    """The grammar's module, or `module:function` if its function is not called `language`."""
    defines: Mapping[str, Define]
    """The nodes that define symbols. `named` covers those that have their name in a field."""
    rewrites: Mapping[str, Rewrite] = {}
    """The nodes that can be written in several ways, such as strings, and how to give them one spelling."""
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
    """Says whether the first statement of a block is really a comment."""
    annotations: Mapping[str, Callable[[Node, str], bool]] = {}
    """The nodes that may only annotate a type. Given one and its parent's type, the rule says if it does."""
    directives: tuple[str, ...] = ()
    """The beginnings of the comments that are really code."""
    guard: Callable[[str], None] = lambda text: None
    """Raises `Unparsable` for text that would crash the grammar."""

    def __call__(self, text: str) -> dict[str, Stream]:
        self.guard(text)
        reader = _Reader(self, text)
        reader.visit(parse(self.grammar, reader.source), _Context(scope="", local=False, depth=0))
        return {"code": reader.stream, "comments": plain_text.comments(reader.comments)}


def types(names: str) -> frozenset[str]:
    return frozenset(names.split())


def type_of(part: Part | None) -> str:
    return part.type if isinstance(part, Node) else ""


def named(role: Role, node_types: str, field: str = "name") -> dict[str, Define]:
    """Return the rule that these types of node define the names in one of their fields."""

    def define(node: Node) -> Definitions:
        return [(dotted(name), role) for name in node.children_by_field_name(field) if name.is_named]

    return dict.fromkeys(node_types.split(), define)


def dotted(name: Node | None) -> str:
    """Spell a name such as `a::b<T>::c` as `a.b.c`."""
    plain, removed = "".join(source_of(name).split()), 1
    while removed:
        plain, removed = _TYPE_ARGUMENTS.subn("", plain)
    return re.sub(r"::|\\", ".", plain).strip("'\".")


def without(parts: Iterable[Part], *node_types: str) -> list[Part]:
    return [part for part in parts if type_of(part) not in node_types]


def code_in(node: Node) -> list[Node]:
    """Return all of a node's children but the comments."""
    return [child for child in node.children if "comment" not in child.type]


def keep_separators(node: Node, parts: list[Part]) -> list[Part]:
    return [*code_in(node)]


def keep_lone_comma(node: Node, parts: list[Part]) -> list[Part]:
    """Keep the comma that makes one element a tuple."""
    elements = [part for part in parts if isinstance(part, Node) and part.is_named]
    return [*parts, ","] if len(elements) == 1 and "," in map(type_of, node.children) else parts


def drop_parentheses(node: Node, parts: list[Part]) -> list[Part]:
    return without(parts, "(", ")") or parts


def drop_parentheses_unless(needed: Callable[[Node, Node], bool]) -> Rewrite:
    """Return a rule that drops parentheses, unless `needed(parentheses, content)` says that they matter."""

    def rewrite(node: Node, parts: list[Part]) -> list[Part]:
        inside = drop_parentheses(node, parts)
        return parts if isinstance(inside[0], Node) and needed(node, inside[0]) else inside

    return rewrite


def ends_optional_chain(parentheses: Node, content: Node) -> bool:
    """Return whether parentheses end an optional chain: `(a?.b).c` fails where `a?.b.c` gives nothing."""
    is_chain = re.match("member|subscript|call|non_null|conditional_access|element|invocation", content.type)
    if not is_chain or not re.search(r"\?\s*[.[]", source_of(content)):
        return False
    return source_of(parentheses.next_sibling).startswith((".", "[", "(", "!"))


def join_strings(parts: Iterable[Part]) -> list[Part]:
    """Join the plain string literals that follow each other, because formatters split the long ones."""
    runs: list[Node | list[str]] = []
    for part in parts:
        if isinstance(part, Node) and not _is_plain_string(part):
            runs.append(part)
            continue
        text = part if isinstance(part, str) else source_of(part)
        last = runs[-1] if runs else None
        if isinstance(last, list) and not _OPEN_ENDED_ESCAPE.search(last[-1]):
            last.append(text)
        else:
            runs.append([text])
    return [run if isinstance(run, Node) else '"' + "".join(s[1:-1] for s in run) + '"' for run in runs]


def join_sum(node: Node, parts: list[Part]) -> list[Part]:
    """Rewrite `a + "b" + "c"` as `a + "bc"`."""
    operands = _operands(node)
    if len(operands) == 1 or node.has_error:
        return parts
    terms: list[Part] = []
    for operand in operands:
        inner = join_strings(_operands(operand))
        terms += inner if len(inner) == 1 else [operand]
    return [part for term in join_strings(terms) for part in ("+", term)][1:]


def _operands(node: Node) -> list[Node]:
    later = []
    while node.type in ("parenthesized_expression", "binary_expression"):
        inside = code_in(node)
        if len(inside) != 3:
            break
        if node.type == "parenthesized_expression":
            node = inside[1]
        elif inside[1].type == "+":
            node = inside[0]
            later.append(inside[2])
        else:
            break
    return [node, *reversed(later)]


def _is_plain_string(node: Node) -> bool:
    text = source_of(node) if node.type == "string_literal" else ""
    return text.startswith('"') and text.endswith('"') and not text.startswith('"""')


def double_quoted(single_quoted: str, special: str) -> str:
    """Put a Ruby or PHP string in double quotes. `special` matches what else must be escaped there."""
    body = re.sub(r"\\([\\'])", r"\1", single_quoted[1:-1])
    return '"' + re.sub(rf'([\\"]|{special})', r"\\\1", body) + '"'


class _Context(NamedTuple):
    scope: str
    local: bool
    """The node is inside a function, where values are not symbols."""
    depth: int


class _Reader:
    def __init__(self, language: Language, text: str) -> None:
        self.language = language
        # Some grammars report an error when the last line is not ended.
        self.source = text.encode() + b"\n"
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.source.split(b"\n"))]
        self.stream = Stream()
        self.comments: list[tuple[int, str]] = []

    def visit(self, node: Node, context: _Context, item: bool = False, wrapped: bool = False) -> Definitions:
        """Add a node's tokens. If it is `wrapped`, return what it defines for the wrapper to name."""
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
            stream.kinds[first] = kind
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
        is_body = kind in language.blocks or is_body_type(kind)
        brackets, lines = 0, None
        prefixed = None  # This is where an item began with a prefix, for as long as that item is open.
        for at, part in enumerate(parts):
            if isinstance(part, str):
                lines = lines or self._lines_of_run(node, parts, at)
                stream.add(part, *lines)
                continue
            lines, first = None, len(stream.tokens)
            if is_body and part.is_named:
                stream.statements.add(first)
            if not part.is_named and not part.child_count:
                if kind not in language.unstructured:
                    brackets += _BRACKET_STEPS.get(part.type, 0)
                # C lets white space into `# define`.
                if token := b"".join(self.source[part.start_byte : part.end_byte].split()):
                    stream.add(token.decode(errors="replace"), self._line(part.start_byte))
            elif part.type in language.suffixes:
                self._append(part, context)
            elif part.type in language.prefixes and (all_items or brackets):
                if prefixed is None:
                    prefixed = len(stream.tokens)
                    stream.add(ITEM, self._line(part.start_byte))
                self.visit(part, context, wrapped=True)
            elif prefixed is not None:
                names = self.visit(part, context, wrapped=True)
                stream.close()
                for name, role in names:
                    stream.define(name, role, prefixed)
                prefixed = None
            else:
                defined += self.visit(part, context, item=all_items or brackets > 0, wrapped=wraps)
            if (annotates := language.annotations.get(part.type)) and annotates(part, kind):
                # A prefix may have opened the item that it belongs to, which is no part of the annotation.
                stream.annotations[first + 1 if prefixed == first else first] = len(stream.tokens)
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
        self.visit(suffix, context)
        for marker in reversed(closers):
            stream.close(marker)
        for name, role, span in reversed(ended):
            stream.define(name, role, span.first)

    def _enter(self, node: Node, kind: str, context: _Context) -> tuple[Definitions, _Context]:
        """Return what a node defines, and the context for its children."""
        scope, local, depth = context
        define = self.language.defines.get(kind)
        found = [(qualify(scope, n), role) for n, role in define(node) if n] if define else []
        if local:
            found = [(name, role) for name, role in found if role in ("function", "type")]
        if found:
            scope, role = found[0]
            local = role == "function"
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
        """Return the children that count, and any text that the grammar hides between them."""
        language, source = self.language, self.source
        parts: list[Part] = []
        at, may_be_docstring = node.start_byte, kind in language.blocks
        for child in node.children:
            if source[at : child.start_byte].strip():
                parts += _hidden_text(source[at : child.start_byte])
            at, child_kind = child.end_byte, child.type
            if "comment" in child_kind and not source_of(child).startswith(language.directives):
                self.comments.append((self._line(child.start_byte), source_of(child)))
            elif may_be_docstring and language.is_docstring(node, child):
                self.comments.append((self._line(child.start_byte), source_of(child)))
                may_be_docstring = False
            elif child_kind not in separators and not child.is_missing:
                parts.append(child)
                may_be_docstring = False
        return parts + _hidden_text(source[at : node.end_byte]) if at < node.end_byte else parts

    def _note_errors(self, node: Node) -> bool:
        """Record the errors that are a node's own, and say whether there are any."""
        faulty = [child for child in node.children if child.has_error]
        # With no faulty child, what is missing is a token that the grammar hides, such as a line break.
        own = [node] if node.is_error or not faulty else [child for child in faulty if child.is_missing]
        self.stream.errors += [Lines(self._line(each.start_byte), self._line(each.end_byte)) for each in own]
        return bool(own) or any(child.is_error for child in faulty)

    def _lines_of_run(self, node: Node, parts: Sequence[Part], first: int) -> Lines:
        """Return the lines of tokens that a rule made: those of the text between the nodes on either side."""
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
        """Return the line of a last `)` or `;`, which may leave no token, or else 0 to leave out comments."""
        return self._line(node.end_byte - 1) if self.source[node.end_byte - 1] in b");" else 0


def _hidden_text(gap: bytes) -> list[Part]:
    text = _CONTINUATION.sub(b"", gap).strip()
    return [text.decode(errors="replace")] if text else []


@cache
def is_body_type(kind: str) -> bool:
    """Return whether the children of this type of node are statements or members, in any grammar."""
    return bool(_BODY.search(kind))


@cache
def _is_literal(kind: str) -> bool:
    return bool(_LITERAL.search(kind))
