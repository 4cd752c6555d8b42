"""Finds the definitions that code refers to, in its own file or another, by name and with no compiler.

The nearest definition wins: the same type, the same file, an imported file, and then the only one there is.
Between equal candidates none is chosen.
"""

import re
from functools import cached_property, lru_cache
from itertools import islice
from posixpath import basename, dirname, join
from typing import NamedTuple

from stilltrue.base.lazyregex import lazy
from stilltrue.citations import words
from stilltrue.citations.code import accessors
from stilltrue.citations.code.fingerprints import per_stream
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import statements
from stilltrue.citations.evidence.statements import SELF, Statement, Variable
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines, Span, Stream, Symbol, own_name
from stilltrue.citations.search import module_of

_MAX_HOLDERS = 60
_MAX_PARSED = 4
_NOT_PRODUCT = lazy(
    r"(?:^|[/_.-])(?:tests?|specs?|fixtures|examples?|dist|min)[/_.-]|Tests?\.\w+$|\.d\.ts$|\.pyi$"
)
# What may stand before a name that is being defined: keywords, modifiers and types, and Go's receiver.
_BEFORE_NAME = lazy(
    r"\s*(?!(?:return|new|else|await|throw|yield|raise|if|import|from)\b)"
    r"(?:func \([^()]*\) |pub\(\w+\) )?(?:[\w*&<>\[\],.?@:$# \t]*[ \t*&.:])?"
)


class Definition(NamedTuple):
    document: Document
    stream: Stream
    symbol: Symbol

    @property
    def unit(self) -> Statement:
        known, span = _units(self.stream), self.symbol.span
        if span not in known:
            known[span] = statements.holding(statements.tree_of(self.stream), span)
        return known[span]

    @property
    def is_import(self) -> bool:
        """Return whether it only names an import. A function or type never does, so it is not arranged."""
        return self.symbol.role == "value" and self.unit.is_import

    @property
    def lines(self) -> Lines:
        return self.stream.lines(self.symbol.span)


@per_stream
def _units(stream: Stream) -> dict[Span, Statement]:
    """Return the statements that have been looked up, by the spans of their symbols."""
    return {}


def definitions(document: Document | None, name: str) -> list[Definition]:
    """Return the definitions of a qualified name in a file."""
    stream = document.view(document.symbol_view) if document else None
    return [Definition(document, stream, each) for each in stream.named(name)] if document and stream else []


def functions(document: Document | None) -> list[Definition]:
    stream = document.view("code") if document else None
    if not document or not stream:
        return []
    return [Definition(document, stream, each) for each in stream.symbols if each.role == "function"]


class _Import(NamedTuple):
    name: str
    """What the imported name is called where it is defined."""
    words: frozenset[str]
    """All the words of the statement."""
    is_relative: bool


class Resolver:
    """Resolves the names that are used in one scope of one file."""

    def __init__(self, document: Document, scope: str, files: Files) -> None:
        self._document = document
        self._scope = scope
        self._files = files
        self._resolved: dict[tuple[Variable, bool], Definition | None] = {}
        self._is_product = not _NOT_PRODUCT.search(document.path)

    @cached_property
    def _imports(self) -> dict[str, _Import]:
        stream = self._document.view("code")
        return _imports(stream) if stream else {}

    @cached_property
    def _known(self) -> set[str]:
        """Return the names of the modules and types that this file has to do with."""
        stream = self._document.view("code")
        return _known_names(stream) if stream else set()

    def holders(self, name: str) -> list[str]:
        """Return the files that have a word, until they are too many. Tests count only for a test."""
        unless = _NOT_PRODUCT.pattern if self._is_product else ""
        return self._files.search.first(self._document.path, [name], _MAX_HOLDERS, unless)

    def _imported_holders(self, name: str, imported: _Import) -> list[str]:
        paths = self._files.search.in_modules(self._document.path, name, sorted(imported.words))
        wanted = (path for path in paths if not (self._is_product and _NOT_PRODUCT.search(path)))
        return [path for path in wanted if self._is_imported(path, imported)]

    def has_moved_on(self, variable: Variable, path: str, name: str) -> bool:
        """Return whether this file now defines a name itself, or imports another than `name` from `path`."""
        if path == self._document.path:
            return len(variable) == 1 and self._is_shadowed(name)
        own = self.in_own_file(variable)
        if own and not own.is_import and not self._is_shadowed(variable[0]):
            return True
        imported = self._imports.get(variable[0])
        if not imported:
            return False
        return not self._is_imported(path, imported) or (len(variable) == 1 and imported.name != name)

    def _is_shadowed(self, name: str) -> bool:
        """Return whether an import further down replaces a definition at the top level of this file."""
        own = self.in_own_file((name,))
        stream = self._document.view("code")
        if not own or _owner(own) or not stream or not self._document.format.redefines:
            return False
        root = statements.tree_of(stream)
        later = (each for each in root.imports if each.parent is root and each.span > own.symbol.span)
        return any(_binds(stream.content(each.span), name) for each in later)

    def resolve(self, variable: Variable, *, anywhere: bool = False) -> Definition | None:
        """Return what a name means in this file. With `anywhere`, the file need not be able to reach it."""
        if (variable, anywhere) not in self._resolved:
            self._resolved[variable, anywhere] = self._resolve(variable, anywhere)
        return self._resolved[variable, anywhere]

    def _resolve(self, variable: Variable, anywhere: bool) -> Definition | None:
        found = self.in_own_file(variable)
        if found and not found.is_import and not (len(variable) == 1 and self._is_shadowed(variable[0])):
            return found
        *owner, name = variable
        if imported := self._imports.get(variable[0]):
            name = name if owner else imported.name
            modules = self._imported_holders(name, imported)
            found = self._in_files(modules, owner, name)
            # What is imported from outside the repository must not be taken for a namesake inside it.
            folders = set(self._document.path.split("/")[:-1]) - {"com", "org", "java", "src"}
            if found or not (modules or imported.is_relative or folders & imported.words):
                return found
        elif owner and owner[-1] not in SELF and not owner[-1][:1].isupper() and len(words.stems(name)) < 2:
            return None  # A method such as `get` could be any object's.
        elif not owner and not anywhere and self._imports_all_it_uses:
            return None  # It is built in.
        paths = self.holders(name)
        return self._in_files(paths, owner, name) if len(paths) <= _MAX_HOLDERS else None

    @cached_property
    def _imports_all_it_uses(self) -> bool:
        if self._document.format.family == "python":
            return "import *" not in (self._document.text or "")
        return self._document.format.family == "javascript" and bool(self._imports)

    def in_own_file(self, variable: Variable) -> Definition | None:
        *owner, name = variable
        if not (found := _named(self._document, name)):
            return None
        if owner and owner[-1] not in SELF:
            return _only([each for each in found if _owner(each) == owner[-1]])
        scope = self._scope
        while scope:
            inside = [each for each in found if each.symbol.name == f"{scope}.{name}"]
            if inside and (owner or self._reaches(inside[0])):
                return _only(inside)
            scope = scope.rpartition(".")[0]
        return _only([each for each in found if bool(_owner(each)) == bool(owner)])

    def _reaches(self, definition: Definition) -> bool:
        """Return whether a bare name can mean a definition. Some languages need `self` for a member."""
        home = definition.unit.home.symbol
        is_member = home and home.role == "type" and home.name != self._scope
        return not is_member or self._document.format.family not in ("python", "javascript", "php", "rust")

    def _in_files(self, paths: list[str], owner: list[str], name: str) -> Definition | None:
        nearest_first = sorted(paths[:_MAX_HOLDERS], key=self._nearness, reverse=True)
        likely = (path for path in nearest_first if self._may_define(path, name))
        found: list[Definition] = []
        best: list[Definition] = []
        for path in islice(likely, _MAX_PARSED):
            if best and self._nearness(path) < self._nearness(best[0].document.path):
                break
            if document := self._files.document(path):
                found += [each for each in _named(document, name) if not each.is_import]
            # No later file could settle a tie between the best, and copies of a package make many ties.
            best = self._nearest(self._fitting(found, owner))
            if len({each.document.path for each in best}) > 1:
                return None
        if best or not owner:
            return _only(best)
        if owner[-1] in SELF:
            found = [each for each in found if _owner(each) in self._known]
        return _only(self._nearest(found))

    def _fitting(self, found: list[Definition], owner: list[str]) -> list[Definition]:
        if owner:
            return [each for each in found if _owner(each) == owner[-1]]
        # A bare name reaches into a type only by inheritance, or if that is one of C's enumerations.
        reached = ("", "exports", *self._known)
        return [each for each in found if _owner(each) in reached or each.unit.role == "member"]

    def _nearest(self, found: list[Definition]) -> list[Definition]:
        nearest = max((self._nearness(each.document.path) for each in found), default=None)
        return [each for each in found if self._nearness(each.document.path) == nearest]

    def _is_imported(self, path: str, imported: _Import) -> bool:
        """Return whether an import may be of a file, and not of a library that has the same name."""
        family, module = self._document.format.family, module_of(path)
        if family == "go":
            return basename(dirname(path)) in imported.words
        if module not in imported.words or imported.is_relative:
            return module in imported.words
        if family == "python":
            package = dirname(dirname(path) if basename(path).startswith("__init__.") else path)
            return basename(package) in imported.words or not self._files.tree.exists(
                join(package, "__init__.py")
            )
        return family != "javascript" or not imported.words.isdisjoint(path.split("/")[:-1])

    def _may_define(self, path: str, name: str) -> bool:
        """Return whether a file is worth parsing for a definition."""
        return self._files.search.has_after(path, name, _leads_to_definition)

    def _nearness(self, path: str) -> tuple[bool, bool, bool]:
        own = self._document.path
        return path == own, module_of(path) in self._known, path.rpartition("/")[0] == own.rpartition("/")[0]


@lru_cache(maxsize=10_000)
def _leads_to_definition(before: str) -> bool:
    return bool(_BEFORE_NAME.fullmatch(re.split("[{;]", before)[-1]))


@per_stream
def _imports(stream: Stream) -> dict[str, _Import]:
    """Return the import that each word of a file's imports is in."""
    found = {}
    for statement in statements.tree_of(stream).imports:
        tokens = stream.content(statement.span)
        written = [word for token in tokens for word in re.findall(r"[\w$-]+", token)]
        is_relative = tokens[:2] == ["from", "."] or any(re.match(r'"[.@~]+/', token) for token in tokens)
        is_relative |= not {"crate", "super"}.isdisjoint(tokens)
        all_words = frozenset(written)
        for at, word in enumerate(written):
            name = written[at - 2] if at > 1 and written[at - 1] == "as" else word
            found[word] = _Import(name, all_words, is_relative)
    return found


def _binds(tokens: list[str], name: str) -> bool:
    """Return whether an import gives a name a meaning, and does not just have it in the path of a module."""
    names = tokens[tokens.index("import") + 1 :] if "import" in tokens else tokens
    triples = zip(["", *names], names, [*names[1:], ""], strict=False)
    return any(
        token == name and before != "." and after not in (".", "as") for before, token, after in triples
    )


@per_stream
def _known_names(stream: Stream) -> set[str]:
    """Return the words in a file's imports, and in the headers of its types."""
    types = (
        each for each in statements.tree_of(stream).definitions if each.symbol and each.symbol.role == "type"
    )
    return {*_imports(stream), *(token for each in types for token in each.tokens)}


def _named(document: Document, name: str) -> list[Definition]:
    stream = document.view("code")
    if not stream or not (symbols := stream.with_own_name(name)):
        return []
    return [Definition(document, stream, each) for each in symbols if each.role != "mention"]


def _owner(definition: Definition) -> str:
    return own_name(definition.symbol.name.rpartition(".")[0])


def _only(found: list[Definition]) -> Definition | None:
    """Return the definition if there is one name in one file. Of overloads, take the longest."""
    if len(found) < 2:
        return found[0] if found else None
    if len({(each.document.path, each.symbol.name) for each in found}) > 1:
        return None
    if found[0].document.format.redefines:
        getters = [
            each for each in found if not accessors.kind_of(each.stream, each.symbol.name, each.symbol.span)
        ]
        return (getters or found)[-1]
    return max(found, key=lambda each: each.symbol.span.last - each.symbol.span.first)
