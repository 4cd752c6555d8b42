"""Gathers the evidence for a sentence: the cited statements that bear on it, and what they lead to.

Each piece is a `Ground`. The cited code comes first, then what is one step away from it, and last the places
that the sentence names. The limits here were chosen with `benchmarks/truth.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.citations import words
from stilltrue.citations.anchors import CodeAnchor, Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import commands, places, references, slices, statements
from stilltrue.citations.evidence.references import Definition, Resolver
from stilltrue.citations.evidence.slices import Slice
from stilltrue.citations.evidence.statements import SELF, Statement, Variable
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines, own_name
from stilltrue.citations.words import Claim

MAX_STEPS = 12
MAX_SNIPPET_CHARACTERS = 200
_SHORT = 5
_SHORT_IF_CLOSED = 8
_SHORT_CALLEE = 6
"""Code of so few statements counts whole."""
_COMMON_SHARE = 1 / 3
_ALWAYS_TELLING = 3
_MAX_NAMES_TRIED = 40
_MAX_FILES_MENTIONING = 8
_MAX_SEEDS = 200


class Cited(NamedTuple):
    """This is the cited code, and what was chosen of it."""

    ground: Ground
    document: Document
    unit: Statement
    slice: Slice


def gather(anchor: CodeAnchor, sentence: str, files: Files) -> tuple[Ground, ...]:
    """Return the evidence for a sentence in the code that an anchor cites, which must be where it says."""
    claim = words.claim_of(sentence)
    grounds: list[Ground] = []
    if files.tree.ignored(anchor.path):
        return ()
    if cited := choose(anchor, files.require(anchor.path), claim):
        grounds.append(cited.ground)
        if not cited.document.format.is_data:
            grounds += _Steps(cited, claim, files).grounds()
    grounds += commands.grounds(anchor.path, anchor.symbol, files)
    return (*grounds, *places.grounds(anchor, claim, files))


def choose(anchor: CodeAnchor, document: Document, claim: Claim) -> Cited | None:
    """Choose the cited statements that bear on a claim. Return None if it or the file has no parts."""
    stream = document.view(anchor.view)
    has_statements = stream and (anchor.view == "keys" or (anchor.view == "code" and stream.kinds))
    if not stream or not has_statements or not any(term[0].isalpha() for term in claim.terms):
        return None
    if stream.errors and document.format.indented:
        return None
    lines, name = Lines(anchor.start, anchor.end), anchor.symbol or anchor.scope
    named = (each for each in references.definitions(document, name) if each.lines.overlaps(lines))
    unit = next((each.unit for each in named), statements.tree_of(stream))
    is_part = anchor.kind == "lines" and not anchor.symbol
    cited = [each for each in unit.walk() if not is_part or each.is_on(lines)]
    if not cited or (is_part and len(cited) > _MAX_SEEDS):
        return None
    terms = _telling_terms(claim, list(unit.walk()) if unit.parent else cited)
    hits = [each for each in slices.with_terms(cited, terms) if each is not unit or is_part]
    # A symbol's own name says which code is meant, and not which part of it.
    own = words.words_of([own_name(name)])
    has_handle = any(words.shared(each.words, terms) - own for each in hits)
    length = sum(each.role != "parameter" for each in cited)
    whole = not has_handle or length <= (_SHORT_IF_CLOSED if claim.closed else _SHORT)
    seeds = cited if whole else [cited[0], *hits, cited[-1]] if claim.closed else hits
    ground = Ground(
        "cited",
        document.path,
        symbol=name,
        blob=document.blob,
        terms=terms,
        whole=whole,
        closed="" if whole else claim.closed,
        typed=_counts_types(claim, cited),
        seeds=tuple(map(slices.seed_of, dict.fromkeys(seeds))) if is_part else (),
    )
    taken = slices.take(unit, ground)
    return Cited(ground._replace(digest=taken.digest), document, unit, taken) if taken else None


def _telling_terms(claim: Claim, among: list[Statement]) -> tuple[str, ...]:
    """Return the terms that tell some statements from the others. One that many of them have does not."""
    most = max(_ALWAYS_TELLING, _COMMON_SHARE * len(among))
    joined = frozenset().union(*(each.words for each in among)).intersection(claim.joined)
    terms = dict.fromkeys([*claim.terms, *sorted(joined)])
    found = [words.shared(each.words, terms) for each in among]
    return tuple(term for term in terms if sum(term in each for each in found) <= most)


def _counts_types(claim: Claim, among: list[Statement]) -> bool:
    """Return whether a sentence may be about types: it says so, names one, or gives no handle at all."""
    in_code = words.shared(frozenset().union(*(each.words for each in among)), claim.terms)
    in_types = words.words_of(token for each in among for token in each.types).intersection(claim.terms)
    return claim.is_about_types or not in_code or bool(in_types - in_code - words.VAGUE_TYPES)


class _Steps:
    """Finds the callees, constants and fields that the chosen statements use, or that the sentence names."""

    def __init__(self, cited: Cited, claim: Claim, files: Files) -> None:
        self._cited, self._claim, self._files = cited, claim, files
        self._resolver = Resolver(cited.document, cited.ground.symbol, files)
        self._named = [tuple(name.split(".")) for name in claim.names]
        core = cited.slice.core
        hits = slices.with_terms(core, cited.ground.terms) or core
        self._in_hits = set(_used({block for each in hits for block in each.with_blocks()}))
        self._used = list(dict.fromkeys([*_used(core), *sorted(self._in_hits)]))
        self._type = cited.unit.owner

    def grounds(self) -> list[Ground]:
        """Return the few that are likeliest to matter."""
        used = sorted(self._used, key=lambda name: (not self._is_spoken(name), name not in self._in_hits))
        wanted = list(dict.fromkeys([*self._named, *used]))[:_MAX_NAMES_TRIED]
        self._resolver.expect(variable[-1] for variable in wanted)
        found: dict[tuple[str, ...], Ground] = {}
        for variable in wanted:
            for ground in self._follow(variable):
                key = (
                    ground.path,
                    ground.symbol,
                    *(ground.terms if ground.role in ("field", "mention") else ()),
                )
                if key not in found or not found[key].digest:
                    found[key] = ground._replace(named=ground.named or (key in found and found[key].named))
        return list(found.values())[:MAX_STEPS]

    def _is_spoken(self, variable: Variable) -> bool:
        return variable in self._named or bool(words.shared(words.words_of(variable[-1:]), self._claim.terms))

    def _follow(self, variable: Variable) -> Iterator[Ground]:
        is_own = len(variable) == 2 and variable[0] in SELF
        if is_own and (field := self._field(variable)):
            yield field
        elif definition := self._resolver.resolve(variable):
            unit, cited = definition.unit, self._cited
            if unit in (cited.unit, *cited.unit.ancestors()) or unit in cited.slice.kept or unit.is_import:
                return
            is_field = (
                definition.symbol.role == "value" and unit.home is self._type and not variable[-1].isupper()
            )
            if ground := self._field(variable) if is_field else self._definition(variable, definition):
                yield ground
        elif variable in self._named:
            yield from self._mentions(variable[-1])

    def _field(self, variable: Variable) -> Ground | None:
        """Return the first value of a field of the cited code's own type."""
        if not self._type or not self._type.symbol:
            return None
        document = self._cited.document
        ground = Ground("field", document.path, self._type.symbol.name, terms=variable[-1:])
        taken = slices.take(self._type, ground)
        if not taken or self._cited.slice.kept.issuperset(taken.core):
            return None
        has_terms = slices.with_terms(taken.kept, self._claim.terms)
        if not has_terms and not self._is_spoken(variable) and variable not in self._in_hits:
            return None
        return _completed(ground, document, self._type, taken)

    def _definition(self, variable: Variable, definition: Definition) -> Ground | None:
        claim, unit, symbol = self._claim, definition.unit, definition.symbol
        ground = Ground(
            "name",
            definition.document.path,
            symbol.name,
            via=".".join(variable),
            named=variable in self._named,
        )
        inside = list(unit.walk())
        terms = _telling_terms(claim, inside)
        is_near = self._is_spoken(variable) or variable in self._in_hits
        if symbol.role == "value":
            if not unit.has_value:
                return None
            is_narrowed = len(inside) > _SHORT_CALLEE or slices.with_terms(inside[1:], terms)
            ground = ground._replace(
                role="constant", whole=is_near and (not is_narrowed or bool(claim.closed))
            )
        elif self._is_run(variable, definition):
            is_short = is_near and len(inside) <= _SHORT_CALLEE
            whole = is_short or bool(ground.named and claim.closed)
            # In a function that the sentence speaks of, one of its words is enough for a statement to count.
            is_meant = whole or (symbol.role == "function" and self._is_spoken(variable))
            ground = ground._replace(role="callee", whole=whole, least=1 if is_meant else 2)
        else:
            return _completed(ground, definition.document, unit, None) if ground.named else None
        ground = ground._replace(terms=() if ground.whole else terms, typed=claim.is_about_types)
        return _completed(ground, definition.document, unit, slices.take(unit, ground))

    def _is_run(self, variable: Variable, definition: Definition) -> bool:
        """Return whether the chosen code uses a definition itself, and not only a member of it."""
        if definition.symbol.role == "type" and any(each[:-1] == variable for each in self._used):
            return False
        return any(variable[-1] == each[-1] for each in self._used)

    def _mentions(self, name: str) -> Iterator[Ground]:
        """Yield the statements elsewhere that have a named option or setting, if the cited code lacks it."""
        term = " ".join(words.stems(name))
        is_type = name[0].isupper() and not name.isupper()
        if is_type or " " not in term or any(term in each.words for each in self._cited.unit.walk()):
            return
        paths = self._resolver.holders(name)
        for document in map(self._files.document, paths if len(paths) <= _MAX_FILES_MENTIONING else ()):
            if document and (stream := document.view("code")):
                ground, root = (
                    Ground("mention", document.path, terms=(term,), via=name),
                    statements.tree_of(stream),
                )
                taken = slices.take(root, ground)
                if taken and taken.core and (completed := _completed(ground, document, root, taken)):
                    yield completed


def _used(chosen: "list[Statement] | set[Statement]") -> Iterator[Variable]:
    """Yield the names that some statements read, and that are not their function's own variables."""
    for statement in sorted(chosen, key=lambda each: each.span):
        for variable in statement.reads:
            for length in range(len(variable), 0, -1):
                name = variable[:length]
                is_local = length == 1 and statement.home.is_local(name[0])
                if name[-1][:1] not in ("", '"') and not words.is_keyword(name[-1]) and not is_local:
                    yield name


def _completed(ground: Ground, document: Document, unit: Statement, taken: Slice | None) -> Ground | None:
    """Complete a ground, unless it holds a secret. Even a digest would let a guess at that be confirmed."""
    lines = sorted({line for each in (taken.kept if taken else ()) for line in each.lines})
    if not textfile.is_valid(document.path) or screen.find(f"{ground.path}\n{ground.symbol}"):
        return None
    if any(document.excerpt(Lines(at, at)) != document.screened(Lines(at, at)) for at in lines):
        return None
    ground = ground._replace(blob=document.blob, digest=taken.digest if taken else "")
    if ground.role not in ("constant", "callee"):
        return ground
    whole = unit.all_lines
    text = document.excerpt(whole)
    is_kept = (
        len(text) <= MAX_SNIPPET_CHARACTERS and text == document.screened(whole) and not screen.find(text)
    )
    return ground._replace(snippet=text) if is_kept else ground
