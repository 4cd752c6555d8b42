"""Chooses the statements of one symbol that a sentence rests on, and takes their digest.

The same choice is made when a memory is written and when it is checked. So a statement that has been added,
removed or edited changes the digest exactly if it is one that would be chosen.

The *core* is the statements that have the sentence's words. To it are added the conditions and blocks round
it, the exits before it, and the statements that set what it reads or set again what it sets.

Digests are stored, so any change to the choice needs a new `EVIDENCE_RULES`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from stilltrue.base import digests
from stilltrue.citations import words
from stilltrue.citations.anchors import Ground
from stilltrue.citations.evidence.statements import SELF, Statement, Variable
from stilltrue.citations.parsing.stream import END_ITEM, ITEM, MARKERS, own_name

_SHORT_BLOCK = 5
_SMALL_MAPPING = 6
_TERMS_NEAR_LINES = 3
"""Code that was not cited needs this many of the sentence's words in one statement to count."""
_CASE = re.compile(r"case|_default$|_arm$|switch_block_statement_group|switch_rule|switch_section|^when$")
_LOOP = re.compile(r"for|while|do_|loop|switch")
_SWITCH = re.compile(r"(?:if|when|condition|enabled|disabled|continue-on-error|allow_failure):")
_MESSAGES = frozenset(words.stems("message text wording"))
_JUMPS = ("break", "continue", "next")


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
    region = list(unit.walk())
    if ground.role == "mention":
        found = [each for each in region if words.shared(each.words, ground.terms) and not each.is_import]
        return Slice(found, set(found), [], _digest(sorted(each.tokens for each in found)))
    if ground.role == "field":
        core = [each for each in region if _sets_field(each, ground.terms)]
        kept = {*core, *(each for each in _feeding(core) if each.role == "parameter")}
        return Slice(core, kept, [], _digest(_Writer(unit, ground, kept, set()).tokens()))

    seeds = _find_seeds(region, ground.seeds)
    if ground.seeds and not seeds:
        return None
    if seeds:
        region = region[region.index(seeds[0]) : region.index(seeds[-1]) + 1]
    core = _core(unit, region, ground)
    kept = {*core, *_earlier_members(core), *_handlers(core), *_feeding(core), *_overwriting(core, ground)}
    kept.update(_returning(core))
    if ground.role == "cited" and unit.parent and not seeds:
        kept.add(unit)
    exits = {*_exits_before(core), *_guards_after(core)} - kept
    used = {variable[0] for each in core for variable in each.variables if not words.is_keyword(variable[0])}
    imports = _imports_of(unit, used)
    tokens = [
        *_Writer(unit, ground, kept, exits).tokens(),
        *_libraries(imports, used, ground),
        *_unread(core),
    ]
    return Slice(core, kept | exits, seeds, _digest([tokens, _shapes(region, ground)]), imports)


def _digest(value: object) -> str:
    return digests.of_parts(value)[:16]


def seed_of(statement: Statement) -> str:
    """Return a hash that finds a statement again. It tells apart equal ones under different conditions."""
    parent = statement.parent
    above = [] if not parent or parent.is_definition or parent.symbol else parent.tokens[: statement.branch]
    return digests.of_parts(above, statement.tokens)[:6]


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
    matched = {each: found for each in statements if (found := words.shared(each.words, terms))}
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
    if _CASE.search(statement.kind) and len(inside) == 1 and statement.parent:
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
    return [each for each in root.imports if any(used.intersection(part.tokens) for part in each.walk())]


def _libraries(imports: list[Statement], used: set[str], ground: Ground) -> list[str]:
    """Return the sentence's words that say where the names that are used come from."""
    tokens = {token for each in imports for part in each.walk() for token in part.tokens}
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


def _sets_field(statement: Statement, names: tuple[str, ...]) -> bool:
    """Return whether a statement gives a field its first value, in its type's body or constructor."""
    home = statement.home.symbol
    if not home or home.role != "function":
        symbol = statement.symbol
        return bool(symbol and symbol.role == "value" and own_name(symbol.name) in names)
    scope, _, name = home.name.rpartition(".")
    if name not in ("__init__", "__post_init__", "constructor", "initialize", "__construct", own_name(scope)):
        return False
    return statement.role != "parameter" and any(variable[-1] in names for variable in statement.writes)


def _earlier_members(core: list[Statement]) -> Iterator[Statement]:
    """Yield the members of an enumeration that decide the value of a later one by standing before it."""
    latest = {each.parent: each for each in core if each.parent and _is_counted(each)}
    for parent, member in latest.items():
        yield from parent.children[: parent.children.index(member)]


def _is_counted(statement: Statement) -> bool:
    tokens = statement.tokens
    if statement.role == "member":
        return "=" not in tokens or "iota" in tokens
    return tokens[-3:] == ["auto", "(", ")"]


def _handlers(core: list[Statement]) -> Iterator[Statement]:
    """Yield Ruby's `rescue` and `ensure`, which follow what they guard and do not hold it."""
    for parent in {block.parent for each in core for block in each.with_blocks() if block.parent}:
        yield from (each for each in parent.children if each.kind in ("rescue", "ensure"))


def _returning(core: list[Statement]) -> Iterator[Statement]:
    """Yield the statements that return what the core sets."""
    for home, assigned in _assignments(each for each in core if each.role != "parameter").items():
        returns = (each for each in home.body if each.tokens[:1] == ["return"])
        yield from (each for each in returns if assigned.keys() & each.variables)


def _unread(core: list[Statement]) -> list[str]:
    """Return the variables that the core sets and its function does not read, since those decide nothing."""
    found = []
    for home, assigned in _assignments(each for each in core if "=" in each.tokens).items():
        read = {variable[0] for each in home.body for variable in each.reads}
        found += [
            name for name, *fields in assigned if not fields and name not in read and home.is_local(name)
        ]
    return sorted(found)


def _exits_before(core: list[Statement]) -> Iterator[Statement]:
    """Yield the returns, raises and jumps that can keep one of the core from running."""
    running = (each for each in core if each.role != "parameter" and not each.is_definition)
    latest = {(block.parent, block.branch): block for each in running for block in each.with_blocks()}
    for (parent, branch), block in latest.items():
        for sibling in parent.children[: parent.children.index(block)] if parent else []:
            if sibling.branch == branch and not _CASE.search(sibling.kind):
                yield from _exits_in(sibling, in_loop=False)


def _exits_in(statement: Statement, in_loop: bool) -> Iterator[Statement]:
    if statement.is_exit and not (in_loop and statement.tokens[0] in _JUMPS):
        yield statement
    if not statement.is_definition:
        for child in (each for each in statement.children if not each.is_in_closure):
            yield from _exits_in(child, in_loop or bool(_LOOP.search(statement.kind)))


def _guards_after(core: list[Statement]) -> Iterator[Statement]:
    """Yield the exits whose condition tests what the core sets."""
    for home, assigned in _assignments(each for each in core if each.role != "parameter").items():
        for each in home.body:
            condition = each.parent
            if each.is_exit and condition and condition is not home and assigned.keys() & condition.variables:
                yield each


def _feeding(core: list[Statement]) -> Iterator[Statement]:
    """Yield the earlier statements that set a variable that the core or a condition round it reads."""
    blocks = {block for each in core if not each.is_definition for block in each.with_blocks()}
    in_order = sorted(blocks, key=lambda block: block.span)
    last_read = {(block.home, read): block.span.first for block in in_order for read in block.reads}
    for (home, read), last in last_read.items():
        for each, written in home.writers.get(read[0], ()):
            if each.span.first < last and _overlap(written, read) and each.has_value:
                yield each


def _overwriting(core: list[Statement], ground: Ground) -> Iterator[Statement]:
    """Yield the later statements that set again what the core sets, or a part of it that is spoken of."""
    for field in (
        each for each in core if each.symbol and each.home.owner is each.home and not each.is_definition
    ):
        yield from (
            each
            for each in field.home.walk()
            if field.symbol and _sets_field(each, (own_name(field.symbol.name),))
        )
    tables = {each.parent for each in core if each.role == "row" and each.parent}
    for home, assigned in _assignments([*core, *tables]).items():
        for variable, first in assigned.items():
            for each, written in home.writers.get(variable[0], ()):
                is_part = words.shared(each.words, ground.terms)
                is_whole = written == variable or (len(written) < len(variable) and "=" in each.tokens)
                if each.span.first > first and _overlap(written, variable) and (is_whole or is_part):
                    yield each


def _assignments(statements: Iterable[Statement]) -> dict[Statement, dict[Variable, int]]:
    """Return, for each function, the variables that some statements set and where each is first set."""
    found: dict[Statement, dict[Variable, int]] = {}
    for each in sorted(statements, key=lambda each: each.span):
        for variable in each.writes:
            found.setdefault(each.home, {}).setdefault(variable, each.span.first)
    return found


def _overlap(one: Variable, other: Variable) -> bool:
    """Return whether one variable is the other or a part of it."""
    is_object = any(len(each) == 1 and each[0] in SELF for each in (one, other))
    return one[: len(other)] == other[: len(one)] and not is_object


def _is_plain_exit(statement: Statement) -> bool:
    """Return whether an exit has no condition of its own. What it returns or says is another matter."""
    first = statement.tokens[0]
    is_inner = statement.inner_exit not in ("", "?", first)
    return not is_inner and {"assert", "ensure", "if", "unless"}.isdisjoint(statement.tokens)


class _Writer:
    """Writes out chosen statements under the blocks round them, as the tokens to take a digest of."""

    def __init__(self, unit: Statement, ground: Ground, kept: set[Statement], exits: set[Statement]) -> None:
        self._unit, self._ground = unit, ground
        self._kept, self._exits = kept, exits
        self._outside = {each for each in unit.ancestors() if each.symbol or not each.parent}
        self._shown = {block for each in kept | exits for block in (each, *each.ancestors())}

    def tokens(self) -> list[str]:
        return [token for each in self._shown if not each.parent for token in self._write(each)]

    def _write(self, statement: Statement) -> list[str]:
        inside = {each: self._write(each) for each in statement.children if each in self._shown}
        ordered = iter(_in_order(inside))
        if self._is_only_a_place(statement):
            return [token for tokens in ordered for token in tokens]
        if statement in self._exits and not inside and _is_plain_exit(statement):
            return [ITEM, statement.inner_exit or statement.tokens[0], END_ITEM]
        pieces = statement.pieces
        if inside and statement not in self._kept and statement.tokens[:1] in (["if"], ["unless"]):
            # The branches after the last chosen one have no say in whether it runs.
            pieces = pieces[: max(map(pieces.index, inside)) + 1]
        name = own_name(statement.symbol.name) if statement is self._unit and statement.symbol else None
        tokens = [ITEM]
        for piece in pieces:
            if isinstance(piece, Statement):
                tokens += next(ordered) if piece in inside else ()
            elif (
                piece != name
                and not self._is_aside(statement, piece)
                and (piece not in MARKERS or not statement.is_definition)
            ):
                tokens.append(piece)
        return [*tokens, *(statement.types if self._ground.typed else ()), END_ITEM]

    def _is_aside(self, statement: Statement, token: str) -> bool:
        """Return whether a token is the wording of a message that the sentence is not about."""
        if token.count(" ") < 2 or not token.startswith('"') or not statement.is_message:
            return False
        terms = self._ground.terms
        found = words.shared(words.words_of([token]), terms)
        return (
            bool(terms)
            and len(found) < 2
            and not any(map(words.is_exact, found))
            and not _MESSAGES & {*terms}
        )

    def _is_only_a_place(self, statement: Statement) -> bool:
        """Return whether a statement says only where the chosen code is, so that a move keeps the digest."""
        if statement in self._outside or not statement.parent:
            return True
        if not statement.symbol or not statement.is_definition or statement in self._kept:
            return False
        return self._ground.role == "field" or (
            statement is self._unit and statement.symbol.role != "function"
        )


def _in_order(written: dict[Statement, list[str]]) -> list[list[str]]:
    """Return the tokens of some statements, with the definitions sorted, since their order says nothing."""
    definitions = iter(sorted(tokens for each, tokens in written.items() if each.is_definition))
    return [next(definitions) if each.is_definition else tokens for each, tokens in written.items()]
