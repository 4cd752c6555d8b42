"""Arranges a stream as a tree of statements, which are the parts that can count or not on their own.

A parameter, a member and a row of a table are statements too. Type annotations are set aside.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Literal

from stilltrue.citations import words
from stilltrue.citations.code.fingerprints import per_stream
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import (
    CLOSERS,
    END_GROUP,
    GROUP,
    ITEM,
    MARKERS,
    OPENERS,
    Lines,
    Span,
    Stream,
    Symbol,
    own_name,
)
from stilltrue.citations.parsing.syntax import is_body_type

SELF = ("self", "this", "cls", "$this", "super")
MIN_TABLE_ROWS = 5
_STATEMENT = re.compile(r"(?:statement|declaration|definition|_case|_default|preproc_\w+)$")
_KEYED = ("pair", "keyed_element", "field_initializer", "initializer_pair")
_TYPE_AFTER_NAME = ("let_declaration", "static_item", "const_item", "parameter")
_TYPE_BEFORE_NAME = frozenset(
    """
    declaration field_declaration constant_declaration local_variable_declaration local_declaration_statement
    formal_parameter parameter parameter_declaration public_field_definition property_declaration
    """.split()
)
_PARAMETERS = re.compile(r"parameters$|parameter_list$")
_CLOSURE = re.compile(r"lambda|arrow_function|function_expression|func_literal|closure|do_block")
_ENUM = re.compile(r"^enum(?!_body_declarations)\w*(?:body|list)$|^const_declaration$")
_ASSIGNS = re.compile(r"(?:[-+*/%&|^:.]|<<|>>|\*\*|//|\|\||&&|\?\?)?=|\+\+|--")
_ALTERS_COLLECTION = re.compile(
    r"add|append|clear|delete|discard|extend|insert|pop|push|put|remove|reverse|set$|setdefault|shift|sort"
    r"|splice|unshift|update"
)
_NAME = re.compile(r"[@$#]?[^\W\d][\w$]*")
_DOTS = (".", "->", "?.", "::")
_EXITS = frozenset("return raise throw goto assert break continue next".split())
_EXITING_CALLS = frozenset("panic bail ensure exit abort die Exit Fatal Fatalf".split())
_LOGGING = ("log", "logger", "console", "warn")
_IMPORTS = frozenset("import from use using #include require require_relative".split())

Role = Literal["statement", "parameter", "row", "member"]
"""A member is one of an enumeration, whose value can depend on its position."""
Variable = tuple[str, ...]
"""A name, with the fields and constant keys after it, as in `("self", "limit")`."""


class Statement:
    def __init__(self, span: Span, all_lines: Lines, kind: str, role: Role, symbol: Symbol | None) -> None:
        self.span = span
        self.all_lines = all_lines
        self.kind = kind
        self.role = role
        self.symbol = symbol
        self.parent: Statement | None = None
        self.pieces: list[str | Statement] = []
        """Its own tokens and the statements inside it, in order."""
        self.types: list[str] = []
        """The tokens of its annotations."""
        self.lines: set[int] = set()
        """The lines of its own tokens."""
        self.branch = 0
        """Statements in one block of their parent have the same number."""
        self.is_in_closure = False
        """It is in a nameless function among its parent's own tokens, so a `return` leaves only that."""
        self.inner_exit = ""
        """A token such as `return` or Rust's `?` among its own, if that can leave its function."""

    @cached_property
    def children(self) -> list["Statement"]:
        return [piece for piece in self.pieces if isinstance(piece, Statement)]

    @cached_property
    def tokens(self) -> list[str]:
        return [piece for piece in self.pieces if isinstance(piece, str) and piece not in MARKERS]

    @cached_property
    def words(self) -> frozenset[str]:
        return words.words_of(self.tokens)

    @property
    def is_definition(self) -> bool:
        return self.symbol is not None and self.symbol.role != "value"

    @property
    def is_exit(self) -> bool:
        """Return whether it leaves its function or loop, as `return` and `sys.exit()` do."""
        if self.role != "statement" or self.is_definition or not self.variables:
            return False
        if self.inner_exit:
            return True
        return self.tokens[0] in _EXITS or (
            self.variables[0][-1] in _EXITING_CALLS and "=" not in self.tokens
        )

    @property
    def is_import(self) -> bool:
        if self.role != "statement" or self.is_definition or not self.tokens:
            return False
        is_required = "=" in self.tokens and "require" in self.tokens[: self.tokens.index("=") + 2]
        return (
            is_required
            or (self.tokens[0] in _IMPORTS and "(" not in self.tokens[1:2])
            or "import" in self.kind
        )

    @property
    def has_value(self) -> bool:
        """Return whether it does more than declare a name, as a parameter with no default does."""
        return "=" in self.tokens or not (self.role == "parameter" or self.kind.endswith("declaration"))

    @property
    def is_message(self) -> bool:
        """Return whether it raises an error or logs, so that any prose in it is only for people to read."""
        called = words.words_of(self.variables[0]) if self.variables else frozenset()
        return self.tokens[:1] in (["raise"], ["throw"]) or (
            "=" not in self.tokens and not called.isdisjoint(_LOGGING)
        )

    @cached_property
    def has_prose(self) -> bool:
        return any(" " in token for token in self.tokens)

    @cached_property
    def body(self) -> list["Statement"]:
        """Return the statements of which it is the home."""
        found, waiting = [], self.children[::-1]
        while waiting:
            statement = waiting.pop()
            found.append(statement)
            if not statement.is_definition:
                waiting += reversed(statement.children)
        return found

    @cached_property
    def imports(self) -> list["Statement"]:
        return [each for each in self.walk() if each.is_import]

    @cached_property
    def writers(self) -> dict[str, list[tuple["Statement", Variable]]]:
        """Return the statements of its body that set a variable, by the first part of that one's name."""
        found: dict[str, list[tuple[Statement, Variable]]] = {}
        for statement in self.body:
            for variable in statement.writes:
                found.setdefault(variable[0], []).append((statement, variable))
        return found

    @cached_property
    def member_names(self) -> frozenset[str]:
        return frozenset(own_name(each.symbol.name) for each in self.children if each.symbol)

    def is_local(self, name: str) -> bool:
        """Return whether it is a function that has a variable of this name."""
        if not self.symbol or self.symbol.role != "function":
            return False
        if not (sets := self.writers.get(name)):
            return False
        if name in self.home.member_names and all(each.kind == "expression_statement" for each, _ in sets):
            return False  # Some languages set a field by its bare name.
        return any(
            len(variable) == 1 and (each.role == "parameter" or "=" in each.tokens) for each, variable in sets
        )

    def with_blocks(self) -> Iterator["Statement"]:
        """Yield it and the blocks round it, up to its home."""
        yield self
        yield from takewhile(lambda each: each is not self.home, self.ancestors())

    @cached_property
    def home(self) -> "Statement":
        """Return the function or type that it is in, or else the file."""
        parent = self.parent
        if not parent:
            return self
        return parent if parent.is_definition else parent.home

    @property
    def owner(self) -> "Statement | None":
        """Return the innermost type that it is, or is in."""
        outer = (self, *self.ancestors())
        return next((each for each in outer if each.symbol and each.symbol.role == "type"), None)

    def walk(self) -> Iterator["Statement"]:
        """Yield it and every statement inside it, in order."""
        waiting = [self]
        while waiting:
            statement = waiting.pop()
            yield statement
            waiting += reversed(statement.children)

    def ancestors(self) -> Iterator["Statement"]:
        statement = self.parent
        while statement:
            yield statement
            statement = statement.parent

    def is_on(self, lines: Lines) -> bool:
        return any(lines.start <= line <= lines.end for line in self.lines)

    @cached_property
    def variables(self) -> list[Variable]:
        return _variables(self.tokens)

    @cached_property
    def reads(self) -> list[Variable]:
        found = list(self.variables)
        if self.role == "parameter" or "=" in self.tokens:
            for written in self.writes:
                if written in found:
                    found.remove(written)
        return found

    @cached_property
    def writes(self) -> list[Variable]:
        """Return the variables that it may set or alter."""
        tokens = self.tokens
        if self.is_definition or self.role in ("row", "member"):
            return []
        depth = 0
        for at, token in enumerate(tokens):
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
            if not depth and _ASSIGNS.fullmatch(token):
                return self._targets(tokens[:at] or tokens)
        if self.role == "parameter" or tokens[:1] in (["del"], ["delete"]):
            return self._targets(tokens)
        # A method that is called for no result alters its object: all of a collection, or else one part.
        first = self.variables[0] if self.variables else ()
        if len(first) < 2 or not first[0] or first[-2] in SELF or self.tokens[0] != first[0]:
            return []
        return [first[:-1] if _ALTERS_COLLECTION.match(first[-1]) else first]

    def _targets(self, tokens: list[str]) -> list[Variable]:
        """Return the variables that are set, without the keywords and types that stand beside them."""
        if ":" in tokens and self.kind in _TYPE_AFTER_NAME:
            tokens = tokens[: tokens.index(":")]
        found = [
            each for each in _variables(tokens, outermost=True) if each[1:] or not words.is_keyword(each[0])
        ]
        return found[-1:] if self.kind in _TYPE_BEFORE_NAME else found


def _variables(tokens: list[str], outermost: bool = False) -> list[Variable]:
    """Return the variables in some tokens. With `outermost`, leave out those that are only an index."""
    found: list[Variable] = []
    depth, last = 0, -2
    for at, token in enumerate(tokens):
        before = tokens[at - 1] if at else ""
        depth += (token == "[" and at > 0 and last >= at - 2) - (token == "]" and depth > 0)
        is_field = before in _DOTS and _NAME.fullmatch(token)
        if last == at - 2 and found and (is_field or (before == "[" and token.startswith('"'))):
            found[-1] += (token,)
            last = at
        elif _NAME.fullmatch(token) and not (outermost and depth):
            found.append(("", token) if is_field else (token,))
            last = at
    return found


class _Node:
    """This is the part of a stream between an opening marker and its end."""

    def __init__(self, first: int, kind: str) -> None:
        self.first = self.last = first
        self.kind = kind
        self.parts: list[int | _Node] = []


@per_stream
def tree_of(stream: Stream) -> Statement:
    """Return the statement that stands for a whole file."""
    root = Statement(stream.whole, Lines(1, max(stream.ends, default=1)), "", "statement", None)
    _Builder(stream).fill(root, _nest(stream))
    return root


def in_file(document: Document | None) -> list[Statement]:
    """Return every statement of a file, in order, or none if it is not code."""
    stream = document.view("code") if document else None
    return list(tree_of(stream).walk())[1:] if stream else []


def words_in(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset().union(*(each.words for each in statements))


def _nest(stream: Stream) -> _Node:
    opened = [_Node(-1, "")]
    for at, token in enumerate(stream.tokens):
        if token in OPENERS:
            node = _Node(at, stream.kinds.get(at, ""))
            opened[-1].parts.append(node)
            opened.append(node)
        elif token not in CLOSERS:
            opened[-1].parts.append(at)
        elif len(opened) > 1:
            opened.pop().last = at + 1
    return opened[0]


class _Builder:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._symbols = {symbol.span: symbol for symbol in reversed(stream.symbols)}

    def fill(self, statement: Statement, node: _Node) -> None:
        pieces = self._pieces(statement, node)
        statement.pieces = pieces[1:-1] if _is_one_group(pieces) else pieces
        branch = 0
        for piece in statement.pieces:
            if isinstance(piece, Statement):
                piece.parent, piece.branch = statement, branch
            elif piece not in MARKERS:
                branch += 1

    def _pieces(self, owner: Statement, node: _Node, in_closure: bool = False) -> list[str | Statement]:
        stream = self._stream
        found: list[list[str | Statement]] = []
        in_closure = in_closure or bool(_CLOSURE.search(node.kind))
        is_body = is_body_type(node.kind)
        rows = [part for part in node.parts if isinstance(part, _Node) and stream.tokens[part.first] == ITEM]
        skip_to = 0
        pieces: list[str | Statement]
        for part in node.parts:
            first = part if isinstance(part, int) else part.first
            if first < skip_to:
                continue
            if first in stream.annotations:
                skip_to = stream.annotations[first]
                owner.types += stream.content(Span(first, skip_to))
                if found[-1:] in ([[":"]], [["->"]]):
                    found.pop()
                continue
            if isinstance(part, int):
                if is_body and stream.tokens[part] in ("{", "}"):
                    continue
                pieces = [stream.tokens[part]]
                if not in_closure and _leaves(stream.tokens[part], node.kind):
                    owner.inner_exit = stream.tokens[part]
                owner.lines.update(range(stream.starts[part], stream.ends[part] + 1))
            elif is_body_type(part.kind):
                # Braces round a block make no difference.
                pieces = self._pieces(owner, part, in_closure)
                pieces = pieces[1:-1] if _is_one_group(pieces) else pieces
            elif role := self._role(part, node, len(rows)):
                span = Span(part.first, part.last)
                statement = Statement(span, stream.lines(span), part.kind, role, self._symbols.get(span))
                statement.is_in_closure = in_closure
                self.fill(statement, part)
                pieces = [statement]
            else:
                pieces = self._pieces(owner, part, in_closure)
            if pieces:
                found.append(pieces)
        flat: list[str | Statement] = [piece for pieces in found for piece in pieces]
        return [GROUP, *flat, END_GROUP] if len(found) > 1 and not is_body else flat

    def _role(self, node: _Node, parent: _Node, rows: int) -> Role | None:
        """Return the role of a node that is a statement of its own."""
        stream = self._stream
        symbol = self._symbols.get(Span(node.first, node.last))
        if stream.tokens[node.first] != ITEM:
            return "statement" if symbol and symbol.role != "value" else None
        if _ENUM.search(parent.kind) and node.kind != "enum_body_declarations":
            return "statement" if symbol and symbol.role == "function" else "member"
        if _PARAMETERS.search(parent.kind):
            return "parameter"
        if (
            node.first in stream.statements
            or _STATEMENT.search(node.kind)
            or (symbol and symbol.role != "value")
        ):
            return "statement"
        # The keys of a data file are symbols too, and have no kinds.
        is_keyed = node.kind in _KEYED or (symbol and not node.kind)
        return "row" if is_keyed or rows >= MIN_TABLE_ROWS else None


def _leaves(token: str, kind: str) -> bool:
    return token in ("return", "raise", "throw") or (
        token == "?" and kind in ("try_expression", "expression_statement")
    )


def _is_one_group(pieces: list[str | Statement]) -> bool:
    depth = 0
    for at, piece in enumerate(pieces):
        depth += (piece == GROUP) - (piece == END_GROUP)
        if not depth:
            return at > 0 and at == len(pieces) - 1
    return False


def holding(root: Statement, span: Span) -> Statement:
    """Return the innermost statement that holds a span."""
    for child in root.children:
        if child.span.first <= span.first and span.last <= child.span.last:
            return holding(child, span)
    return root
