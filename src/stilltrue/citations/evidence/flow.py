"""Finds the statements that decide whether some others run, and with what values.

Each function takes the *core* of a slice. No types are known, so variables are compared by name.
"""

from collections.abc import Iterable, Iterator

from stilltrue.base.lazyregex import lazy
from stilltrue.citations import words
from stilltrue.citations.anchors import Ground
from stilltrue.citations.evidence.statements import SELF, Statement, Variable
from stilltrue.citations.parsing.stream import own_name

CASE = lazy(r"case|_default$|_arm$|switch_block_statement_group|switch_rule|switch_section|^when$")
_LOOP = lazy(r"for|while|do_|loop|switch")
_JUMPS = ("break", "continue", "next")


def setting_fields(unit: Statement, names: Iterable[str]) -> list[Statement]:
    """Return the statements that give some fields their first values, in a type's body or constructor."""
    wanted = set(names)
    return [each for each in unit.field_setters if not wanted.isdisjoint(each.fields_set)]


def earlier_members(core: list[Statement]) -> Iterator[Statement]:
    """Yield the members of an enumeration that decide the value of a later one by standing before it."""
    latest = {each.parent: each for each in core if each.parent and _is_counted(each)}
    for parent, member in latest.items():
        yield from parent.children[: parent.children.index(member)]


def _is_counted(statement: Statement) -> bool:
    tokens = statement.tokens
    if statement.role == "member":
        return "=" not in tokens or "iota" in tokens
    return tokens[-3:] == ["auto", "(", ")"]


def handlers(core: list[Statement]) -> Iterator[Statement]:
    """Yield Ruby's `rescue` and `ensure`, which follow what they guard and do not hold it."""
    for parent in {block.parent for each in core for block in each.with_blocks() if block.parent}:
        yield from (each for each in parent.children if each.kind in ("rescue", "ensure"))


def returning(core: list[Statement]) -> Iterator[Statement]:
    """Yield the statements that return what the core sets."""
    for home, assigned in _assignments(each for each in core if each.role != "parameter").items():
        returns = (each for each in home.body if each.tokens[:1] == ["return"])
        yield from (each for each in returns if assigned.keys() & each.variables)


def unread(core: list[Statement]) -> list[str]:
    """Return the variables that the core sets and its function does not read, since those decide nothing."""
    found = []
    for home, assigned in _assignments(each for each in core if "=" in each.tokens).items():
        read = {variable[0] for each in home.body for variable in each.reads}
        found += [
            name for name, *fields in assigned if not fields and name not in read and home.is_local(name)
        ]
    return sorted(found)


def exits_before(core: list[Statement]) -> Iterator[Statement]:
    """Yield the returns, raises and jumps that can keep one of the core from running."""
    running = (each for each in core if each.role != "parameter" and not each.is_definition)
    latest = {(block.parent, block.branch): block for each in running for block in each.with_blocks()}
    for (parent, branch), block in latest.items():
        for sibling in parent.children[: parent.children.index(block)] if parent else []:
            if sibling.branch == branch and not CASE.search(sibling.kind):
                yield from _exits_in(sibling, in_loop=False)


def _exits_in(statement: Statement, in_loop: bool) -> Iterator[Statement]:
    if statement.is_exit and not (in_loop and statement.tokens[0] in _JUMPS):
        yield statement
    if not statement.is_definition:
        for child in (each for each in statement.children if not each.is_in_closure):
            yield from _exits_in(child, in_loop or bool(_LOOP.search(statement.kind)))


def guards_after(core: list[Statement]) -> Iterator[Statement]:
    """Yield the exits whose condition tests what the core sets."""
    for home, assigned in _assignments(each for each in core if each.role != "parameter").items():
        for each in home.body:
            condition = each.parent
            if each.is_exit and condition and condition is not home and assigned.keys() & condition.variables:
                yield each


def feeding(core: list[Statement]) -> Iterator[Statement]:
    """Yield the earlier statements that set a variable that the core or a condition round it reads."""
    blocks = {block for each in core if not each.is_definition for block in each.with_blocks()}
    in_order = sorted(blocks, key=lambda block: block.span)
    last_read = {(block.home, read): block.span.first for block in in_order for read in block.reads}
    for (home, read), last in last_read.items():
        for each, written in home.writers.get(read[0], ()):
            if each.span.first < last and _overlap(written, read) and each.has_value:
                yield each


def overwriting(core: list[Statement], ground: Ground) -> Iterator[Statement]:
    """Yield the later statements that set again what the core sets, or a part of it that is spoken of."""
    fields: dict[Statement, list[str]] = {}
    for each in core:
        if each.symbol and each.home.owner is each.home and not each.is_definition:
            fields.setdefault(each.home, []).append(own_name(each.symbol.name))
    for owner, names in fields.items():
        yield from setting_fields(owner, names)
    yield from _handing_over(core)
    tables = {each.parent for each in core if each.role == "row" and each.parent}
    for home, assigned in _assignments([*core, *tables]).items():
        for variable, first in assigned.items():
            for each, written in home.writers.get(variable[0], ()):
                is_part = words.shared(each.words, ground.terms)
                is_whole = written == variable or (len(written) < len(variable) and "=" in each.tokens)
                if each.span.first > first and _overlap(written, variable) and (is_whole or is_part):
                    yield each


def _handing_over(core: list[Statement]) -> Iterator[Statement]:
    """Yield the later calls that have no result, and are given an object whose field the core sets."""
    for home, assigned in _assignments(each for each in core if "=" in each.tokens).items():
        objects = {name[:1]: first for name, first in assigned.items() if name[1:] and name[0] not in SELF}
        for each in home.body:
            is_call = each.kind == "expression_statement" and "=" not in each.tokens and not each.is_message
            if is_call and any(
                each.span.first > objects.get(name, each.span.first) for name in each.variables
            ):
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
