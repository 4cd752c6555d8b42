"""Turns a tree-sitter syntax tree into a stream, under one language's rules for what does not count.

Markers carry no node names, and a node with one child leaves none. So `(a)` equals `a` while `(a + b) * c`
differs from `a + b * c`, and JavaScript keeps its fingerprint when its file becomes TypeScript.

`Language` comes first, then the rules that several languages share, and last the reader that applies them.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node

from stilltrue.base.lazyregex import lazy
from stilltrue.base.records import NamedTuple
from stilltrue.citations.parsing.stream import (
    CLOSERS,
    END_GROUP,
    END_ITEM,
    GROUP,
    ITEM,
    MAX_DEPTH,
    Comments,
    Lines,
    Role,
    Stream,
    Unparsable,
    Views,
    is_body_type,
    qualify,
)
from stilltrue.citations.parsing.trees import parse, source_of

Part = Node | str
Rewrite = Callable[[Node, list[Part]], Sequence[Part]]
"""Takes a node and the children that would be kept, and returns what to keep. A string is a token."""
Definitions = list[tuple[str, Role]]
Define = Callable[[Node], Definitions]
"""Takes a node, and returns the names that it defines, without their scope."""

_LITERAL = lazy(r"string|heredoc_body|nowdoc_body|char|rune|regex|template_literal_type")
_BRACKET_STEPS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_CONTINUATION = lazy(rb"(?<=\s)\\\n|\\\n(?=\s)")
_ERROR = "\ufffd"
_TYPE_ARGUMENTS = lazy(r"(?<=\w)(?<!operator)<[^<>]*>")
_OPEN_ENDED_ESCAPE = lazy(r'\\(?:x[0-9a-fA-F]*|[0-7]{1,2})"$')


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

    def __call__(self, text: str) -> Views:
        self.guard(text)
        reader = _Reader(self, text)
        root = parse(self.grammar, reader.source)
        reader.visit(root, reader.kind_of(root), scope=("", False), depth=0)
        return Views({"code": reader.stream}, reader.comments)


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
    if plain.isidentifier():
        return plain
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
    if node.child_count == 1:
        return parts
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


class _Kind:
    """This is all that a language says about one type of node, so that a node costs one look-up."""

    def __init__(self, language: Language, node: Node) -> None:
        name = self.name = node.type
        self.is_named = node.is_named
        self.rewrite = language.rewrites.get(name)
        self.define = language.defines.get(name)
        self.annotates = language.annotations.get(name)
        self.is_block = name in language.blocks
        self.is_list = name in language.lists
        self.is_wrapper = name in language.wrappers
        self.is_closure = name in language.closures
        self.is_prefix = name in language.prefixes
        self.is_suffix = name in language.suffixes
        self.is_structured = name not in language.unstructured
        self.is_body = self.is_block or is_body_type(name)
        self.is_statement = name.endswith(("_statement", "_declaration"))
        self.is_opaque = not self.rewrite and bool(_LITERAL.search(name))
        self.is_comment = "comment" in name
        self.may_not_count = self.is_comment or name in language.separators
        self.bracket_step = _BRACKET_STEPS.get(name, 0)
        self.has_rules = any(
            (self.rewrite, self.define, self.annotates, self.is_prefix, self.is_suffix, self.is_statement)
        ) or (self.is_block or self.is_list)


_Scope = tuple[str, bool]
"""The qualified name of the symbol that a node is in, and whether values there are local, so no symbols."""
_KINDS: dict[str, dict[int, _Kind]] = {}
"""The types of node that have been met, by their grammar and their number in it."""


class _Reader:
    """Walks a syntax tree. This is most of the cost of a citation, so the common cases are written out."""

    def __init__(self, language: Language, text: str) -> None:
        self.language = language
        # Some grammars report an error when the last line is not ended.
        self.source = text.encode() + b"\n"
        self.line_of: list[int] = []
        """The line of each byte."""
        for number, line in enumerate(self.source.split(b"\n"), 1):
            self.line_of += [number] * (len(line) + 1)
        self.stream = Stream()
        self.comments: Comments = []
        self.kinds = _KINDS.setdefault(language.grammar, {})
        # Equal tokens share one string, which saves both decoding and memory.
        self.words: dict[bytes, str] = {}
        self.signs: dict[bytes, str] = {}

    def kind_of(self, node: Node) -> _Kind:
        return self.kinds.get(node.kind_id) or self.kinds.setdefault(node.kind_id, _Kind(self.language, node))

    def visit(
        self, node: Node, kind: _Kind, scope: _Scope, depth: int, item: bool = False, wrapped: bool = False
    ) -> Definitions:
        """Add a node's tokens. If it is `wrapped`, return what it defines for the wrapper to name."""
        if depth > MAX_DEPTH:
            raise Unparsable
        parts = self._parts(node, kind)
        if not parts:
            return []
        stream = self.stream
        tokens, starts, ends = stream.tokens, stream.starts, stream.ends
        first = len(tokens)
        defined: Definitions = []
        if kind.define or kind.is_closure:
            defined, scope = self._enter(node, kind, scope)
        is_item = not kind.is_block and (item or (kind.is_statement and not wrapped))
        is_marked = is_item or (not kind.is_block and (len(parts) > 1 or kind.is_list))
        if is_marked:
            stream.kinds[first] = kind.name
            line = self.line_of[node.start_byte]
            tokens.append(ITEM if is_item else GROUP)
            starts.append(line)
            ends.append(line)

        # An only child shares this node's markers, so its own children are added directly.
        inside = node
        while is_item and len(parts) == 1 and not kind.is_list:
            if isinstance(parts[0], str) or (only := self.kind_of(parts[0])).is_block:
                break
            inside, kind, depth = parts[0], only, depth + 1
            parts = self._parts(inside, kind)
            if kind.define or kind.is_closure:
                more, scope = self._enter(inside, kind, scope)
                defined += more
        self._children(inside, kind, parts, scope, depth + 1, defined)

        if is_marked:
            # A last `)` or `;` may leave no token, and still its line counts. That of a comment does not.
            line, last = ends[-1], node.end_byte - 1
            if self.line_of[last] > line and self.source[last] in b");":
                line = self.line_of[last]
            tokens.append(END_ITEM if is_item else END_GROUP)
            starts.append(line)
            ends.append(line)
        if not defined or (wrapped and not is_item):
            return defined
        for name, role in defined:
            stream.define(name, role, first)
        return []

    def _children(
        self, node: Node, kind: _Kind, parts: Sequence[Part], scope: _Scope, depth: int, defined: Definitions
    ) -> None:
        """Add the parts of a node, and add to `defined` what they leave for it to name."""
        stream, source, line_of, kinds = self.stream, self.source, self.line_of, self.kinds
        tokens, starts, ends = stream.tokens, stream.starts, stream.ends
        all_items = kind.is_block or kind.is_list
        is_sound = depth <= MAX_DEPTH and not node.has_error
        brackets, at, lines = 0, -1, None
        prefixed = None  # This is where an item began with a prefix, for as long as that item is open.
        for part in parts:
            at += 1
            if type(part) is str:
                lines = lines or self._lines_of_run(node, parts, at)
                stream.add(part, *lines)
                continue
            if TYPE_CHECKING:
                assert isinstance(part, Node)
            lines = None
            own = kinds.get(part.kind_id) or self.kind_of(part)
            if own.is_named:
                if kind.is_body:
                    stream.statements.add(len(tokens))
                if is_sound and not own.has_rules and prefixed is None and not part.child_count:
                    # This is what `visit` would do for a mere name or number.
                    start, end = part.start_byte, part.end_byte
                    if end > start:
                        written, line, last = source[start:end], line_of[start], line_of[end - 1]
                        token = self.words.get(written) or self._word(written)
                        if all_items or brackets > 0:
                            stream.kinds[len(tokens)] = own.name
                            tokens += (ITEM, token, END_ITEM)
                            starts += (line, line, last)
                            ends += (line, last, last)
                        else:
                            tokens.append(token)
                            starts.append(line)
                            ends.append(last)
                    continue
            first = len(tokens)
            if not own.is_named and not part.child_count:
                if own.bracket_step and kind.is_structured:
                    brackets += own.bracket_step
                start = part.start_byte
                written = source[start : part.end_byte]
                if token := self.signs.get(written) or self._sign(written):
                    line = line_of[start]
                    tokens.append(token)
                    starts.append(line)
                    ends.append(line)
            elif own.is_suffix:
                self._append(part, scope, depth)
            elif own.is_prefix and (all_items or brackets):
                if prefixed is None:
                    prefixed = first
                    stream.add(ITEM, line_of[part.start_byte])
                self.visit(part, own, scope, depth, wrapped=True)
            elif prefixed is not None:
                names = self.visit(part, own, scope, depth, wrapped=True)
                stream.close()
                for name, role in names:
                    stream.define(name, role, prefixed)
                prefixed = None
            elif names := self.visit(part, own, scope, depth, all_items or brackets > 0, kind.is_wrapper):
                defined += names
            if own.annotates and own.annotates(part, kind.name):
                # A prefix may have opened the item that it belongs to, which is no part of the annotation.
                stream.annotations[first + 1 if prefixed == first else first] = len(tokens)
        if prefixed is not None:
            stream.close()

    def _word(self, written: bytes) -> str:
        return self.words.setdefault(written, written.decode(errors="replace"))

    def _sign(self, written: bytes) -> str:
        # C lets white space into `# define`.
        return self.signs.setdefault(written, b"".join(written.split()).decode(errors="replace"))

    def _append(self, suffix: Node, scope: _Scope, depth: int) -> None:
        """Add a node inside whatever has just been closed, and so to the symbols that end there."""
        stream, end = self.stream, len(self.stream.tokens)
        ended, closers = [], []
        while stream.symbols and stream.symbols[-1].span.last == end:
            ended.append(stream.symbols.pop())
        while stream.tokens and stream.tokens[-1] in CLOSERS:
            closers.append(stream.pop())
        self.visit(suffix, self.kind_of(suffix), scope, depth)
        for marker in reversed(closers):
            stream.close(marker)
        for name, role, span in reversed(ended):
            stream.define(name, role, span.first)

    def _enter(self, node: Node, kind: _Kind, scope: _Scope) -> tuple[Definitions, _Scope]:
        """Return what a node defines, and the scope of its children."""
        outer, is_local = scope
        found: Definitions = []
        for name, role in kind.define(node) if kind.define else ():
            if name:
                qualified = qualify(outer, name)
                if not is_local or role in ("function", "type"):
                    found.append((qualified, role))
        if found:
            outer, role = found[0]
            is_local = role == "function"
        return found, (outer, is_local or kind.is_closure)

    def _parts(self, node: Node, kind: _Kind) -> Sequence[Part]:
        """Return the children that count, and any text that the grammar hides between them."""
        source, kinds, rewrite = self.source, self.kinds, kind.rewrite
        parts: list[Part] = []
        has_error, is_faulty, is_opaque = node.has_error, False, kind.is_opaque
        if has_error and self._note_errors(node) and not kind.is_block:
            # The rules assume a sound node. In any other, everything counts.
            rewrite, is_faulty, is_opaque, parts = None, True, bool(_LITERAL.search(kind.name)), [_ERROR]
        at, end = node.start_byte, node.end_byte
        if is_opaque or not (children := node.children):
            if end > at:
                parts.append(self._word(source[at:end]))
            return rewrite(node, parts) if rewrite and parts else parts
        may_be_docstring = kind.is_block
        for child in children:
            start = child.start_byte
            if start > at and not source[at:start].isspace():
                parts += _hidden_text(source[at:start])
            at = child.end_byte
            own = kinds.get(child.kind_id) or self.kind_of(child)
            if not (own.may_not_count or may_be_docstring or has_error):
                parts.append(child)
            elif own.is_comment and not source_of(child).startswith(self.language.directives):
                self.comments.append((self.line_of[start], source_of(child)))
            elif may_be_docstring and self.language.is_docstring(node, child):
                self.comments.append((self.line_of[start], source_of(child)))
                may_be_docstring = False
            elif (is_faulty or own.name not in self.language.separators) and not child.is_missing:
                parts.append(child)
                may_be_docstring = False
        if at < end:
            parts += _hidden_text(source[at:end])
        return rewrite(node, parts) if rewrite and parts else parts

    def _note_errors(self, node: Node) -> bool:
        """Record the errors that are a node's own, and say whether there are any."""
        faulty = [child for child in node.children if child.has_error]
        # With no faulty child, what is missing is a token that the grammar hides, such as a line break.
        own = [node] if node.is_error or not faulty else [child for child in faulty if child.is_missing]
        self.stream.errors += [Lines(self._line(each.start_byte), self._line(each.end_byte)) for each in own]
        return bool(own) or any(child.is_error for child in faulty)

    def _lines_of_run(self, node: Node, parts: Sequence[Part], first: int) -> tuple[int, int]:
        """Return the lines of tokens that a rule made: those of the text between the nodes on either side."""
        if len(parts) == 1:
            return self.line_of[node.start_byte], self._line(node.end_byte - 1)
        before = parts[first - 1] if first else None
        start = before.end_byte if isinstance(before, Node) else node.start_byte
        later = (parts[at] for at in range(first, len(parts)))
        end = next((part.start_byte for part in later if isinstance(part, Node)), node.end_byte)
        text = self.source[start:end]
        if not text.strip():
            return self._line(start), self._line(start)
        return self._line(end - len(text.lstrip())), self._line(start + len(text.rstrip()) - 1)

    def _line(self, offset: int) -> int:
        return self.line_of[offset] if offset >= 0 else 0


def _hidden_text(gap: bytes) -> list[Part]:
    text = _CONTINUATION.sub(b"", gap).strip()
    return [text.decode(errors="replace")] if text else []
