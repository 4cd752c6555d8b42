"""Finds what is one step from the chosen statements: the callees, constants and fields that they use."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.base.lazyregex import lazy
from stilltrue.citations import words
from stilltrue.citations.anchors import Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import slices, statements
from stilltrue.citations.evidence.choosing import Cited, telling_terms, used_in
from stilltrue.citations.evidence.references import Definition, Resolver
from stilltrue.citations.evidence.slices import Slice
from stilltrue.citations.evidence.statements import SELF, Statement, Variable
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines
from stilltrue.citations.words import Claim

MAX_STEPS = 12
MAX_SNIPPET_CHARACTERS = 200
_SHORT_CALLEE = 6
"""A callee of so few statements counts whole."""
_MAX_NAMES_TRIED = 40
_MAX_FILES_MENTIONING = 8
_LITERAL = lazy(r"[\d\"']|(?:[A-Z][A-Z\d_]+|[Tt]rue|[Ff]alse|None|null|nil|undefined|\[)$")


class Steps:
    """Follows the names in one citation's chosen statements, and in its sentence, to their definitions."""

    def __init__(self, cited: Cited, claim: Claim, resolver: Resolver, files: Files) -> None:
        self._cited, self._claim, self._files = cited, claim, files
        self._resolver = resolver
        self._named = [tuple(name.split(".")) for name in claim.names]
        core = cited.slice.core
        hits = core if cited.is_vague else slices.with_terms(core, cited.ground.terms)
        self._in_hits = set(used_in({block for each in hits for block in each.with_blocks()}))
        self._used = list(dict.fromkeys([*used_in(core), *sorted(self._in_hits)]))
        self._type = cited.unit.owner
        self._constants: list[Variable] = []
        """These count too where they only feed the core, or give a field or a constant its value."""
        self._note_constants(each for each in cited.slice.kept if each.writes)

    def grounds(self) -> list[Ground]:
        """Return the few that are likeliest to matter."""
        used = sorted(
            self._used, key=lambda name: (not self._is_in_sentence(name), name not in self._in_hits)
        )
        wanted = list(dict.fromkeys([*self._named, *used]))[:_MAX_NAMES_TRIED]
        wanted += self._constants
        found: dict[tuple[str, ...], Ground] = {}
        for variable in self._with_constants(wanted):
            for ground in self._follow(variable):
                key = (
                    ground.path,
                    ground.symbol,
                    *(ground.terms if ground.role in ("field", "mention") else ()),
                )
                if key not in found or not found[key].digest:
                    found[key] = ground._replace(named=ground.named or (key in found and found[key].named))
        return list(found.values())[:MAX_STEPS]

    def _with_constants(self, wanted: list[Variable]) -> Iterator[Variable]:
        """Yield some names, and then the constants that turn up while those are followed."""
        yield from dict.fromkeys(wanted)
        yield from [name for name in dict.fromkeys(self._constants) if name not in wanted]

    def _is_in_sentence(self, variable: Variable) -> bool:
        """Return whether the sentence has a name, or one of its words."""
        return variable in self._named or bool(words.shared(words.words_of(variable[-1:]), self._claim.terms))

    def _follow(self, variable: Variable) -> Iterator[Ground]:
        is_own = len(variable) == 2 and variable[0] in SELF
        if is_own and (field := self._field(variable)):
            yield field
        elif definition := self._resolver.resolve(variable, anywhere=variable in self._named):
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
        if not any(_LITERAL.match(token) for each in taken.kept for token in each.tokens):
            return None  # It holds another object, or whatever the caller gives.
        has_terms = slices.with_terms(taken.kept, self._claim.terms)
        if not has_terms and not self._is_in_sentence(variable) and variable not in self._in_hits:
            return None
        self._note_constants(taken.kept)
        return _completed(ground, document, self._type, taken)

    def _note_constants(self, chosen: Iterable[Statement]) -> None:
        self._constants += [name for name in used_in(chosen) if name[-1].isupper()]

    def _definition(self, variable: Variable, definition: Definition) -> Ground | None:
        claim, unit, symbol = self._claim, definition.unit, definition.symbol
        ground = Ground(
            "name",
            definition.document.path,
            symbol.name,
            via=".".join(variable),
            named=variable in self._named,
        )
        is_enumeration = symbol.role != "value" and self._uses_unnamed_member(variable, unit)
        if symbol.role == "value" and not unit.has_value:
            return None
        if symbol.role != "value" and not is_enumeration and not self._is_used_itself(variable, definition):
            return _completed(ground, definition.document, unit, None) if ground.named else None
        inside = list(unit.walk())
        terms = tuple(term for term in telling_terms(claim, inside) if term != words.RESULT)
        is_near = self._is_in_sentence(variable) or variable in self._in_hits or variable in self._constants
        if symbol.role == "value":
            if definition.document is self._cited.document and len(inside) == 1:
                self._note_constants(inside)
            is_narrowed = len(inside) > _SHORT_CALLEE or slices.with_terms(inside[1:], terms)
            ground = ground._replace(
                role="constant", whole=is_near and (not is_narrowed or bool(claim.closed))
            )
        elif is_enumeration:
            ground = ground._replace(role="constant", whole=True)
        else:
            is_short = is_near and len(inside) <= _SHORT_CALLEE
            whole = is_short or bool(ground.named and claim.closed)
            least = 1 if whole else self._terms_needed(variable, definition)
            ground = ground._replace(role="callee", whole=whole, least=least)
        ground = ground._replace(
            terms=() if ground.whole and ground.role == "constant" else terms,
            ordered=claim.ordered and ground.role == "constant",
            typed=claim.is_about_types,
        )
        return _completed(ground, definition.document, unit, slices.take(unit, ground))

    def _terms_needed(self, variable: Variable, definition: Definition) -> int:
        """Return how many of the sentence's words a statement of a long callee must have to count."""
        if definition.symbol.role == "function":
            return 1 if self._is_in_sentence(variable) else 2
        # A type has so many statements that two words meet in one by chance.
        return 2 if variable in self._named else 3

    def _uses_unnamed_member(self, variable: Variable, unit: Statement) -> bool:
        """Return whether a member of an enumeration is used that is no symbol, as in TypeScript."""
        unnamed = {
            each.tokens[0]
            for each in unit.children
            if each.role == "member" and each.tokens and not each.symbol
        }
        return any(each[:-1] == variable and each[-1] in unnamed for each in self._used)

    def _is_used_itself(self, variable: Variable, definition: Definition) -> bool:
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


@lru_cache(maxsize=4000)
def _is_secret(text: str) -> bool:
    """Screen a name or a short definition. Many citations lead to the same few."""
    return bool(screen.find(text))


def _completed(ground: Ground, document: Document, unit: Statement, taken: Slice | None) -> Ground | None:
    """Complete a ground, unless it holds a secret. Even a digest would let a guess at that be confirmed."""
    lines = sorted({line for each in (taken.kept if taken else ()) for line in each.lines})
    if not textfile.is_valid(document.path) or _is_secret(f"{ground.path}\n{ground.symbol}"):
        return None
    if any(document.has_secret_on(Lines(at, at)) for at in lines):
        return None
    ground = ground._replace(blob=document.blob, digest=taken.digest if taken else "")
    if ground.role not in ("constant", "callee"):
        return ground
    whole = unit.all_lines
    text = document.excerpt(whole)
    is_kept = (
        len(text) <= MAX_SNIPPET_CHARACTERS and not document.has_secret_on(whole) and not _is_secret(text)
    )
    return ground._replace(snippet=text) if is_kept else ground
