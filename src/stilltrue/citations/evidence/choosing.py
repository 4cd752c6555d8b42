"""Decides how the statements of the cited code are to be chosen for a sentence."""

from collections.abc import Iterable, Iterator

from stilltrue.base.records import NamedTuple
from stilltrue.citations import words
from stilltrue.citations.anchors import CodeAnchor, Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import references, slices, statements
from stilltrue.citations.evidence.references import Resolver
from stilltrue.citations.evidence.slices import Slice
from stilltrue.citations.evidence.statements import Statement, Variable
from stilltrue.citations.parsing.stream import Lines, own_name
from stilltrue.citations.words import Claim

_SHORT = 5
_SHORT_IF_CLOSED = 8
"""Cited code of so few statements counts whole."""
_TINY = 3
"""In cited code of so few statements, every callee and constant may be the one that is meant."""
_COMMON_SHARE = 1 / 3
_ALWAYS_TELLING = 3
"""A word chooses nothing if more than that share of the statements have it, unless they are this few."""
_MAX_SEEDS = 200
_MAX_NAMES_TRIED = 30


class Cited(NamedTuple):
    """This is the cited code, and what was chosen of it."""

    ground: Ground
    document: Document
    unit: Statement
    slice: Slice
    is_vague: bool
    """The sentence picks out no statement, or the code is so short that any may be the one."""


def choose(anchor: CodeAnchor, document: Document, claim: Claim, resolver: Resolver) -> Cited | None:
    """Choose the cited statements that bear on a claim. Return None if it or the file has no parts."""
    stream = document.view(anchor.view)
    has_statements = stream and (anchor.view == "keys" or (anchor.view == "code" and stream.kinds))
    if not stream or not has_statements or claim.is_label:
        return None
    if stream.errors and document.format.indented:
        return None
    lines, name = Lines(anchor.start, anchor.end), anchor.symbol or anchor.scope
    named = (each for each in references.definitions(document, name) if each.lines.overlaps(lines))
    unit = next((each.unit for each in named), statements.tree_of(stream))
    if unit.span.last - unit.span.first > statements.MAX_TOKENS:
        return None
    is_part = anchor.kind == "lines" and not anchor.symbol
    near = unit.around(range(*stream.span(lines) or (0, 0))) if is_part else unit.walk()
    cited = [each for each in near if not is_part or each.is_on(lines)]
    if not cited or (is_part and len(cited) > _MAX_SEEDS):
        return None
    terms = telling_terms(claim, list(unit.walk()) if unit.parent else cited)
    names = [] if document.format.is_data else _names_with_terms(cited, claim, resolver)
    terms += tuple(words.term_of(name) for name in names)
    hits = [each for each in slices.with_terms(cited, terms) if each is not unit or is_part]
    # A symbol's own name says which code is meant, and not which part of it.
    own = words.words_of([own_name(name)])
    has_handle = any(words.shared(each.words, terms) - own - {words.RESULT} for each in hits)
    length = sum(each.role != "parameter" for each in cited)
    is_enum = any(each.role == "member" for each in cited)
    is_short = not is_enum and length <= (_SHORT_IF_CLOSED if claim.closed else _SHORT)
    whole = is_short or not has_handle or len(claim.terms) == words.MAX_TERMS
    is_vague = not has_handle or length <= _TINY
    seeds = cited if whole else hits
    if claim.closed and not whole:
        # The first and the last mark out the lines to which nothing may be added.
        seeds = [cited[0], *hits, cited[-1]]
    ground = Ground(
        "cited",
        document.path,
        symbol=name,
        blob=document.blob,
        terms=terms,
        via=" ".join(names),
        whole=whole,
        closed="" if whole else claim.closed,
        ordered=claim.ordered and not whole,
        typed=_counts_types(claim, cited, cited if whole else hits),
        seeds=tuple(map(slices.seed_of, dict.fromkeys(seeds))) if is_part else (),
    )
    taken = slices.take(unit, ground)
    return Cited(ground._replace(digest=taken.digest), document, unit, taken, is_vague) if taken else None


def _names_with_terms(cited: list[Statement], claim: Claim, resolver: Resolver) -> list[str]:
    """Return the constants and callees that have a number or words which the cited code lacks.

    The statements that use them then count as if they had those themselves.
    """
    written = " ".join(token for each in cited for token in each.tokens)
    lacking = set(claim.terms) - words.shared(statements.words_in(cited), claim.terms)
    numbers = [term for term in lacking if term[0].isdigit() and words.is_exact(term) and " " not in term]
    numbers = [number for number in numbers if not words.has_number(written, number)]
    if not numbers and len(lacking) < 2:
        return []
    names = sorted(dict.fromkeys(used_in(cited)), key=lambda name: not name[-1].isupper())[:_MAX_NAMES_TRIED]
    found, wanted = [], tuple(lacking)
    for definition in filter(None, map(resolver.resolve, names)):
        role = definition.symbol.role
        has_number = role == "value" and any(
            words.has_number(" ".join(definition.unit.tokens), each) for each in numbers
        )
        if has_number or (role == "function" and _has_two_of(definition.unit, wanted)):
            found.append(own_name(definition.symbol.name))
    return [name for name in dict.fromkeys(found) if words.term_of(name)]


def _has_two_of(function: Statement, terms: tuple[str, ...]) -> bool:
    """Return whether one of a function's statements has two of some terms, and is no message."""
    if len(words.shared(function.possible_words, terms)) < 2:
        return False
    return any(len(words.shared(each.words, terms)) > 1 and not each.has_prose for each in function.walk())


def telling_terms(claim: Claim, among: list[Statement]) -> tuple[str, ...]:
    """Return the terms that tell some statements from the others. One that many of them have does not."""
    most = max(_ALWAYS_TELLING, _COMMON_SHARE * len(among))
    wanted = frozenset(claim.joined)
    joined = {word for each in among if not wanted.isdisjoint(each.words) for word in each.words & wanted}
    terms = tuple(dict.fromkeys([*claim.terms, *sorted(joined)]))
    if len(among) <= most:
        return terms
    spellings = words.spellings_of(terms)
    found = [
        term
        for each in among
        if not spellings.isdisjoint(each.words)
        for term in words.shared(each.words, terms)
    ]
    return tuple(term for term in terms if term == words.RESULT or found.count(term) <= most)


def _counts_types(claim: Claim, among: list[Statement], chosen: list[Statement]) -> bool:
    """Return whether a sentence may be about types: it says so, names one, or cannot be read at all."""
    code = statements.words_in(among)
    in_code = words.shared(code, claim.terms)
    in_types = words.words_of(token for each in among for token in each.types).intersection(claim.terms)
    if claim.is_about_types or not (in_code or claim.is_english) or in_types - in_code - words.VAGUE_TYPES:
        return True
    if claim.type_words & {"type", "types"} and code.isdisjoint(words.stems("type")):
        return True
    annotated = {block for each in chosen for block in (each, *each.ancestors()) if block.types}
    # In a model or a data class, a field's annotation is what declares it.
    has_field = any(
        each.home.owner is each.home and each.tokens[1:3] in ([], ["=", "Field"]) for each in annotated
    )
    return has_field or any(words.may_be_of_type(claim, each.tokens, each.types) for each in annotated)


def used_in(chosen: Iterable[Statement]) -> Iterator[Variable]:
    """Yield the names that some statements read, and that are not their function's own variables."""
    for statement in sorted(chosen, key=lambda each: each.span):
        yield from statement.outer_names
