"""Arranges a stream as a tree of statements, which are the parts that can count or not on their own.

A parameter, a member and a row of a table are statements too. Type annotations are set aside.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress, count
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from stilltrue.base.lazyregex import lazy
from stilltrue.citations import words
from stilltrue.citations.code.fingerprints import per_stream
from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import (
    END_GROUP,
    GROUP,
    ITEM,
    MARKERS,
    Lines,
    Span,
    Stream,
    Symbol,
    is_body_type,
    own_name,
)

SELF = ("self", "this", "cls", "$this", "super")
MIN_TABLE_ROWS = 5
MAX_TOKENS = 300_000
"""More code than this is not arranged all at once, as a statement takes over a kilobyte."""
_STATEMENT = lazy(r"(?:statement|declaration|definition|_case|_default|preproc_\w+)$")
_KEYED = ("pair", "keyed_element", "field_initializer", "initializer_pair")
_TYPE_AFTER_NAME = ("let_declaration", "static_item", "const_item", "parameter")
_TYPE_BEFORE_NAME = frozenset(
    """
    declaration field_declaration constant_declaration local_variable_declaration local_declaration_statement
    formal_parameter parameter parameter_declaration public_field_definition property_declaration
    """.split()
)
_PARAMETERS = lazy(r"parameters$|parameter_list$")
_CLOSURE = lazy(r"lambda|arrow_function|function_expression|func_literal|closure|do_block")
_ENUM = lazy(r"^enum(?!_body_declarations)\w*(?:body|list)$|^const_declaration$")
_ASSIGNS = frozenset("= -= += *= /= %= &= |= ^= := .= <<= >>= **= //= ||= &&= ??= ++ --".split())
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_ALTERS_COLLECTION = lazy(
    r"add|append|clear|delete|discard|extend|insert|pop|push|put|remove|reverse|set$|setdefault|shift|sort"
    r"|splice|unshift|update"
)
_NAME = lazy(r"[@$#]?[^\W\d][\w$]*")
_DOTS = (".", "->", "?.", "::")
_EXITS = frozenset("return raise throw goto assert break continue next".split())
_LEAVING = frozenset(("return", "raise", "throw", "?"))
_EXITING_CALLS = frozenset("panic bail ensure exit abort die Exit Fatal Fatalf".split())
_CONSTRUCTORS = ("__init__", "__post_init__", "constructor", "initialize", "__construct")
_LOGGING = ("log", "logger", "console", "warn")
_IMPORTS = frozenset("import from use using #include require require_relative".split())

Role = Literal["statement", "parameter", "row", "member"]
"""A member is one of an enumeration, whose value can depend on its position."""
Variable = tuple[str, ...]
"""A name, with the fields and constant keys after it, as in `("self", "limit")`."""


if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """This does without the lock that Python 3.11 takes, which costs more than most of these values."""

        def __init__(self, compute: Callable[["Statement"], object]) -> None:
            self._compute = compute

        def __get__(self, statement: "Statement", owner: type) -> object:
            value = self._compute(statement)
            setattr(statement, self._compute.__name__, value)
            return value


class _Arranged:
    """This stands for an attribute of a statement until the builder has set it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, statement: "Statement", owner: type) -> object:
        statement._builder.fill(statement)
        return getattr(statement, self._name)


class Statement:
    """What is inside a statement is arranged when it is first asked for, since most of a file never is."""

    pieces: "list[str | Statement]"
    """Its own tokens and the statements inside it, in order."""
    children: "list[Statement]"
    tokens: list[str]
    """Its own tokens, without markers."""
    types: list[str]
    """The tokens of its annotations."""
    lines: set[int]
    """The lines of its own tokens."""
    inner_exit: str
    """A token such as `return` or Rust's `?` among its own, if that can leave its function."""

    seed = ""
    """`slices.seed_of` keeps its result here."""

    def __init__(self, builder: "_Builder", span: Span, kind: str, role: Role, symbol: Symbol | None) -> None:
        self._builder = builder
        self.span = span
        self.kind = kind
        self.role = role
        self.symbol = symbol
        self.is_definition = symbol is not None and symbol.role != "value"
        self.parent: Statement | None = None
        self.branch = 0
        """Statements in one block of their parent have the same number."""
        self.is_in_closure = False
        """It is in a nameless function among its parent's own tokens, so a `return` leaves only that."""

    if not TYPE_CHECKING:
        pieces, children, tokens, types, lines, inner_exit = (_Arranged() for _ in range(6))

    @property
    def all_lines(self) -> Lines:
        stream = self._builder.stream
        return stream.lines(self.span) if self.parent else Lines(1, max(stream.ends, default=1))

    @cached_property
    def words(self) -> frozenset[str]:
        return words.words_of(self.tokens)

    @cached_property
    def possible_words(self) -> frozenset[str]:
        """Return all the words within its span, which is quicker than arranging it to see who has them."""
        return words.words_of(set(self._builder.stream.tokens[slice(*self.span)]))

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
        stream = self._builder.stream
        kinds = {kind for kind in set(stream.kinds.values()) if "import" in kind}
        signs = [at for at, kind in stream.kinds.items() if kind in kinds]
        signs += compress(count(), map(_IMPORTS.__contains__, stream.tokens))
        return [each for each in self.around(signs) if each.is_import]

    @cached_property
    def definitions(self) -> list["Statement"]:
        """Return it and the statements inside it, in order, if they have a symbol."""
        firsts = (symbol.span.first for symbol in self._builder.stream.symbols)
        return [each for each in self.around(firsts) if each.symbol]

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
        block = self.parent
        while block and block is not self.home:
            yield block
            block = block.parent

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

    def walk(self) -> "Sequence[Statement]":
        """Return it and every statement inside it, in order."""
        return self._all if self.children else (self,)

    @cached_property
    def _all(self) -> list["Statement"]:
        found, waiting = [], [self]
        while waiting:
            statement = waiting.pop()
            found.append(statement)
            waiting += statement.children[::-1]
        return found

    @cached_property
    def all_tokens(self) -> frozenset[str]:
        """Return its own tokens and those of every statement inside it."""
        return frozenset().union(*(each.tokens for each in self.walk()))

    @cached_property
    def fields_set(self) -> list[str]:
        """Return the fields to which it gives a first value, in its type's body or constructor."""
        home = self.home.symbol
        if not home or home.role != "function":
            return [own_name(self.symbol.name)] if self.symbol and self.symbol.role == "value" else []
        if self.role == "parameter" or not _is_constructor(home):
            return []
        return [variable[-1] for variable in self.writes]

    @cached_property
    def field_setters(self) -> list["Statement"]:
        """Return those of `walk` that give a field its first value, without arranging other methods."""
        candidates = {self, *self.definitions}
        for function in {self.home, *self.definitions}:
            if function.symbol and _is_constructor(function.symbol):
                candidates.update((self if function is self.home else function).walk())
        return sorted((each for each in candidates if each.fields_set), key=lambda each: each.span.first)

    def around(self, positions: Iterable[int]) -> Iterator["Statement"]:
        """Yield what `walk` does, but only those statements inside it that hold one of some positions."""
        ordered = sorted([*positions, self.span.last])
        waiting = [self]
        while waiting:
            statement = waiting.pop()
            yield statement
            first, last = statement.span
            if ordered[bisect_left(ordered, first + bool(statement.parent))] < last:
                inside = reversed(statement.children)
                waiting += [
                    each for each in inside if ordered[bisect_left(ordered, each.span[0])] < each.span[1]
                ]

    def having(self, is_wanted: Callable[[str], bool]) -> Iterator["Statement"]:
        """Yield it and the statements inside it that hold a wanted token, however deep."""
        positions = self._builder.stream.positions
        return self.around(at for token in filter(is_wanted, positions) for at in positions[token])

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
    def outer_names(self) -> list[Variable]:
        """Return the names that it reads and the starts of those, but not its function's own variables."""
        names = (variable[:length] for variable in self.reads for length in range(len(variable), 0, -1))
        return [
            name
            for name in names
            if name[-1][:1] not in ("", '"')
            and not words.is_keyword(name[-1])
            and not (len(name) == 1 and self.home.is_local(name[0]))
        ]

    @cached_property
    def writes(self) -> list[Variable]:
        """Return the variables that it may set or alter."""
        tokens = self.tokens
        if self.is_definition or self.role in ("row", "member"):
            return []
        depth = 0
        for at, token in enumerate(tokens):
            depth += _BRACKETS.get(token, 0)
            if not depth and token in _ASSIGNS:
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


@lru_cache(maxsize=15_000)
def _is_name(token: str) -> bool:
    return bool(_NAME.fullmatch(token))


def _is_constructor(symbol: Symbol) -> bool:
    scope, _, name = symbol.name.rpartition(".")
    return symbol.role == "function" and (name in _CONSTRUCTORS or name == own_name(scope))


def _variables(tokens: list[str], outermost: bool = False) -> list[Variable]:
    """Return the variables in some tokens. With `outermost`, leave out those that are only an index."""
    found: list[Variable] = []
    depth, last, before = 0, -2, ""
    for at, token in enumerate(tokens):
        if token == "[":
            depth += at > 0 and last >= at - 2
        elif token == "]":
            depth -= depth > 0
        elif _is_name(token):
            if before in _DOTS and last == at - 2 and found:
                found[-1] += (token,)
                last = at
            elif not (outermost and depth):
                found.append(("", token) if before in _DOTS else (token,))
                last = at
        elif before == "[" and last == at - 2 and found and token.startswith('"'):
            found[-1] += (token,)
            last = at
        before = token
    return found


@per_stream
def tree_of(stream: Stream) -> Statement:
    """Return the statement that stands for a whole file."""
    return Statement(_Builder(stream), stream.whole, "", "statement", None)


def take_apart(stream: Stream) -> None:
    """Free what was derived from a stream, without the collector. Its statements are useless afterwards."""
    waiting = [each for each in stream.derived.values() if isinstance(each, Statement)]
    stream.derived.clear()
    while waiting:
        attributes = vars(waiting.pop())
        waiting += attributes.get("children", ())
        attributes.clear()


def in_file(document: Document | None) -> list[Statement]:
    """Return every statement of a file, in order, or none if it is not code or has too many."""
    stream = document.view("code") if document else None
    return list(tree_of(stream).walk())[1:] if stream and len(stream.tokens) <= MAX_TOKENS else []


def words_in(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset().union(*(each.words for each in statements))


class _Builder:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._symbols: dict[tuple[int, int], Symbol] = {
            symbol.span: symbol for symbol in reversed(stream.symbols)
        }

    def fill(self, statement: Statement) -> None:
        """Arrange a statement's own tokens, and mark out the statements directly inside it."""
        statement.types, statement.lines, statement.inner_exit = [], set(), ""
        first, last = statement.span
        if statement.parent:
            first, last = first + 1, last - 1
        pieces = self._pieces(statement, first, last, statement.kind, in_closure=False)
        statement.pieces = pieces[1:-1] if _is_one_group(pieces) else pieces
        statement.children, statement.tokens = [], []
        children, tokens = statement.children, statement.tokens
        for piece in statement.pieces:
            if isinstance(piece, Statement):
                piece.parent, piece.branch = statement, len(tokens)
                children.append(piece)
            elif piece not in MARKERS:
                tokens.append(piece)

    def _pieces(
        self, owner: Statement, first: int, last: int, kind: str, in_closure: bool
    ) -> list[str | Statement]:
        """Return the pieces of the node whose markers enclose the positions `first:last`."""
        stream = self.stream
        tokens, after, annotations = stream.tokens, stream.after, stream.annotations
        in_closure = in_closure or _is_closure(kind)
        is_body = _is_body(kind)
        found: list[str | Statement] = []
        sizes: list[int] = []  # How many of those each part of the node has given.
        is_table = None
        skip_to, following = 0, first
        while following < last:
            at, token = following, tokens[following]
            following = after[at] or at + 1
            if at < skip_to:
                continue
            if at in annotations:
                skip_to = annotations[at]
                owner.types += stream.content(Span(at, skip_to))
                if sizes[-1:] == [1] and found[-1] in (":", "->"):
                    del found[-1], sizes[-1]
                continue
            if token not in MARKERS:
                if is_body and token in ("{", "}"):
                    continue
                if token in _LEAVING and not in_closure and _leaves(token, kind):
                    owner.inner_exit = token
                if (line := stream.starts[at]) == stream.ends[at]:
                    owner.lines.add(line)
                else:
                    owner.lines.update(range(line, stream.ends[at] + 1))
                found.append(token)
                sizes.append(1)
                continue
            own_kind = stream.kinds.get(at, "")
            if _is_body(own_kind):
                # Braces round a block make no difference.
                pieces = self._pieces(owner, at + 1, following - 1, own_kind, in_closure)
                pieces = pieces[1:-1] if _is_one_group(pieces) else pieces
            else:
                symbol = self._symbols.get((at, following))
                role: Role | None = "statement" if symbol and symbol.role != "value" else None
                if token == ITEM and not (role := self._role(at, own_kind, kind, symbol)):
                    if is_table is None:
                        is_table = self._is_table(first, last)
                    role = "row" if is_table else None
                if role:
                    statement = Statement(self, Span(at, following), own_kind, role, symbol)
                    statement.is_in_closure = in_closure
                    pieces = [statement]
                else:
                    pieces = self._pieces(owner, at + 1, following - 1, own_kind, in_closure)
            if pieces:
                found += pieces
                sizes.append(len(pieces))
        return [GROUP, *found, END_GROUP] if len(sizes) > 1 and not is_body else found

    def _role(self, first: int, kind: str, parent: str, symbol: Symbol | None) -> Role | None:
        """Return the role of an item that is a statement of its own, however few its neighbours are."""
        role = _role_by_kind(kind, parent)
        if role == "member" and symbol and symbol.role == "function":
            return "statement"
        if role:
            return role
        if first in self.stream.statements or (symbol and symbol.role != "value"):
            return "statement"
        # The keys of a data file are symbols too, and have no kinds.
        return "row" if kind in _KEYED or (symbol and not kind) else None

    def _is_table(self, at: int, last: int) -> bool:
        tokens, after, rows = self.stream.tokens, self.stream.after, 0
        while at < last and rows < MIN_TABLE_ROWS:
            rows += tokens[at] == ITEM
            at = after[at] or at + 1
        return rows == MIN_TABLE_ROWS


@cache
def _role_by_kind(kind: str, parent: str) -> Role | None:
    if _ENUM.search(parent) and kind != "enum_body_declarations":
        return "member"
    if _PARAMETERS.search(parent):
        return "parameter"
    return "statement" if _STATEMENT.search(kind) else None


_is_body = cache(is_body_type)


@cache
def _is_closure(kind: str) -> bool:
    return bool(_CLOSURE.search(kind))


def _leaves(token: str, kind: str) -> bool:
    return token != "?" or kind in ("try_expression", "expression_statement")


def _is_one_group(pieces: list[str | Statement]) -> bool:
    if not pieces or pieces[0] != GROUP or pieces[-1] != END_GROUP:
        return False
    # The first group ends at the first closing marker that has no more opening ones before it than closing.
    at = depth = 0
    while True:
        end = pieces.index(END_GROUP, at)
        depth += pieces[at:end].count(GROUP) - 1
        at = end + 1
        if not depth:
            return at == len(pieces)


def holding(root: Statement, span: Span) -> Statement:
    """Return the innermost statement that holds a span."""
    at = bisect_right(root.children, span.first, key=attrgetter("span.first"))
    if at and span.last <= root.children[at - 1].span.last:
        return holding(root.children[at - 1], span)
    return root
