"""Chooses the statements of one symbol that a sentence rests on, and takes their digest.

The same choice is made when a memory is written and when it is checked. So a statement that has been added,
removed or edited changes the digest exactly if it is one that would be chosen.

The *core* is the statements that have the sentence's words. To it are added the conditions and blocks round
it, the exits before it, and the statements that set what it reads or set again what it sets.

Digests are stored, so any change to the choice, here or in `flow.py` or `writing.py`, needs a
new `EVIDENCE_RULES`.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from stilltrue.base import digests
from stilltrue.base.lazyregex import lazy
from stilltrue.base.records import NamedTuple
from stilltrue.citations import words
from stilltrue.citations.anchors import Ground
from stilltrue.citations.evidence import flow
from stilltrue.citations.evidence.statements import Statement
from stilltrue.citations.evidence.writing import Writer
from stilltrue.citations.parsing.stream import own_name

_SHORT_BLOCK = 5
_SMALL_MAPPING = 6
_TERMS_NEAR_LINES = 3
"""Code that was not cited needs this many of the sentence's words in one statement to count."""
_SWITCH = lazy(r"(?:if|when|condition|enabled|disabled|continue-on-error|allow_failure):")


class Slice(NamedTuple):
    core: list[Statement]
    kept: set[Statement]
    """The core and all that was added to it, without the blocks round them."""
    seeds: list[Statement]
    """For cited lines, the statements on them that were chosen."""
    digest: str
    imports: Sequence[Statement] = ()
    """The imports of the names that the core uses."""


def take(unit: Statement, ground: Ground) -> Slice | None:
    """Return the statements that a ground means in a symbol, or None if its cited lines are not there."""
    if ground.role == "mention":
        near = unit.having(words.having_any(ground.terms))
        found = [each for each in near if words.shared(each.words, ground.terms) and not each.is_import]
        return Slice(found, set(found), [], _digest(sorted(each.tokens for each in found)))
    if ground.role == "field":
        core = flow.setting_fields(unit, ground.terms)
        kept = {*core, *(each for each in flow.feeding(core) if each.role == "parameter")}
        return Slice(core, kept, [], _digest(Writer(unit, ground, kept, set()).tokens()))

    region = list(unit.walk())
    seeds = _find_seeds(region, ground.seeds)
    if ground.seeds and not seeds:
        return None
    if seeds:
        region = region[region.index(seeds[0]) : region.index(seeds[-1]) + 1]
    core = _core(unit, region, ground)
    if not core and ground.role != "cited":
        # Most callees have none of the words, and then nothing can be added either.
        return Slice([], set(), seeds, _digest([[], _shapes(region, ground)]), [])
    kept = {
        *core,
        *flow.earlier_members(core),
        *flow.handlers(core),
        *flow.feeding(core),
        *flow.overwriting(core, ground),
    }
    kept.update(flow.returning(core))
    if ground.role == "cited" and unit.parent and not seeds:
        kept.add(unit)
    exits = {*flow.exits_before(core), *flow.guards_after(core)} - kept
    used = {variable[0] for each in core for variable in each.variables if not words.is_keyword(variable[0])}
    imports = _imports_of(unit, used)
    tokens = [
        *Writer(unit, ground, kept, exits).tokens(),
        *_libraries(imports, used, ground),
        *flow.unread(core),
    ]
    return Slice(core, kept | exits, seeds, _digest([tokens, _shapes(region, ground)]), imports)


def _digest(value: object) -> str:
    return digests.of_parts(value)[:16]


def seed_of(statement: Statement) -> str:
    """Return a hash that finds a statement again. It tells apart equal ones under different conditions."""
    if not statement.seed:
        parent = statement.parent
        above = [] if not parent or parent.symbol else parent.tokens[: statement.branch]
        statement.seed = digests.of_parts(above, statement.tokens)[:6]
    return statement.seed


def _find_seeds(statements: list[Statement], wanted: tuple[str, ...]) -> list[Statement]:
    """Return the shortest run of statements that has the wanted hashes in order."""
    hashes = [seed_of(each) for each in statements] if wanted else []
    best: list[int] = []
    for start in (at for at, each in enumerate(hashes) if each == wanted[0]):
        found = [start]
        try:
            for seed in wanted[1:]:
                found.append(hashes.index(seed, found[-1] + 1))
        except ValueError:
            break
        if not best or found[-1] - start < best[-1] - best[0]:
            best = found
    return [statements[at] for at in best]


def with_terms(statements: Iterable[Statement], terms: tuple[str, ...], least: int = 1) -> list[Statement]:
    """Return the statements that have a value or an identifier of the sentence, or `least` of its words.

    One word alone is not enough where other code has that word together with more.
    """
    spellings = words.spellings_of(terms)
    matched = {
        each: words.shared(each.words, terms) for each in statements if not spellings.isdisjoint(each.words)
    }
    # A message may repeat the whole sentence, and does not take the place of the code that it is about.
    in_company = {
        term for each, found in matched.items() if len(found) > 1 and not each.has_prose for term in found
    }

    def is_enough(found: frozenset[str]) -> bool:
        return len(found) >= least and (len(found) > 1 or found.isdisjoint(in_company))

    return [each for each, found in matched.items() if is_enough(found) or any(map(words.is_exact, found))]


def _core(unit: Statement, region: list[Statement], ground: Ground) -> list[Statement]:
    if ground.whole:
        chosen = set(region)
    else:
        chosen = set(
            with_terms(region if ground.seeds or len(region) == 1 else region[1:], ground.terms, ground.least)
        )
        overloads = {
            each
            for each in {hit.home for hit in chosen} | chosen
            if each is not unit and _is_mere_overload(each, ground.terms)
        }
        chosen -= {inner for each in overloads for inner in each.walk()}
    if not chosen and not ground.seeds:
        return []
    everything = list(unit.walk())
    if ground.seeds:
        # A copy of a cited statement counts too, or it could pass for the one that is gone.
        chosen.update(each for each in everything if seed_of(each) in ground.seeds)
        if unit.symbol and unit.symbol.role == "function":
            chosen.update(with_terms(everything[1:], ground.terms, _TERMS_NEAR_LINES))
    chosen.update([under for each in chosen - {unit} for under in _under(each, chosen)])
    chosen.update(list(_fellow_rows(chosen, unit, ground)))
    return [each for each in everything if each in chosen]


def _under(statement: Statement, chosen: set[Statement]) -> list[Statement]:
    """Return what happens under a condition that the sentence names, or what is in a list that it names."""
    inside = list(statement.walk())
    if flow.CASE.search(statement.kind) and len(inside) == 1 and statement.parent:
        later = statement.parent.children[statement.parent.children.index(statement) :]
        return list(next((each for each in later if each.children), statement).walk())  # It falls through.
    is_list = chosen.isdisjoint(inside[1:]) and all(row.role == "row" for row in statement.children)
    if len(inside) <= _SHORT_BLOCK or is_list:
        return inside
    return [] if statement.is_definition else [each for each in statement.children if each.is_exit]


def _fellow_rows(chosen: set[Statement], unit: Statement, ground: Ground) -> Iterator[Statement]:
    """Yield the other rows of a table, or parameters, where the sentence is about them as a whole."""
    for table in {each.parent for each in chosen if each.role != "statement" and each.parent}:
        rows = [each for each in table.children if each.role != "statement"]
        is_listed = rows[0].role != "parameter" and 2 * len(chosen.intersection(rows)) > len(rows)
        # The keys of a small mapping in a data file, such as a step of a job, decide one thing together.
        is_one_setting = not rows[0].kind and table is not unit and len(rows) <= _SMALL_MAPPING
        if ground.ordered or is_listed or (is_one_setting and table.symbol):
            yield from rows
    for outer in {above for each in chosen if not each.kind for above in each.ancestors()}:
        yield from (
            row for row in outer.children if not row.kind and _SWITCH.fullmatch(" ".join(row.tokens[:1]))
        )


def _shapes(region: list[Statement], ground: Ground) -> list[tuple[object, ...]]:
    """Return what changes when code is added anywhere or calls something else, and not with another value."""
    counted = [
        each for each in region if ground.closed == "rows" or (ground.closed and each.role == "statement")
    ]
    return [
        (len(each.tokens), *(name for name, after in pairwise(each.tokens) if after == "("))
        for each in counted
    ]


def _imports_of(unit: Statement, used: set[str]) -> list[Statement]:
    *_, root = unit, *unit.ancestors()
    return [each for each in root.imports if not used.isdisjoint(each.all_tokens)]


def _libraries(imports: list[Statement], used: set[str], ground: Ground) -> list[str]:
    """Return the sentence's words that say where the names that are used come from."""
    tokens = {token for each in imports for token in each.all_tokens}
    return sorted(words.words_of(tokens - used).intersection(ground.terms) - words.words_of(used))


def _is_mere_overload(statement: Statement, terms: tuple[str, ...]) -> bool:
    """Return whether a definition only declares or calls its namesake, and has no other term."""
    symbol, parent = statement.symbol, statement.parent
    if not symbol or not parent or not (statement.is_definition or statement.kind.endswith("signature")):
        return False
    name = own_name(symbol.name)
    body = [each for each in statement.children if each.role == "statement"]
    if len(body) > 1 or any(name not in each.tokens and each.tokens != ["..."] for each in body):
        return False
    spoken = {term for each in statement.walk() for term in words.shared(each.words, terms)}
    namesakes = [each for each in parent.children if each.symbol and each.symbol.name == symbol.name]
    return len(namesakes) > 1 and spoken <= words.shared(words.words_of([name]), terms)
