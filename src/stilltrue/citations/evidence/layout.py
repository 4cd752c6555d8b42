"""Chooses the rows of a packet by how much they have to do with the sentence, and lays them out."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.base.lazyregex import lazy
from stilltrue.base.records import NamedTuple
from stilltrue.base.words import plural
from stilltrue.citations import diffs, words
from stilltrue.citations.diffs import Row
from stilltrue.citations.evidence.comparing import Section
from stilltrue.citations.words import Claim

MAX_CHARACTERS = 1950
_FILLED_CHARACTERS = 900
_MIN_WEIGHT = 2.6
"""A lighter row is shown only while the packet is short."""
_ONLY_BRACKETS = lazy(r"[\s)\]{};,]*")
_PRAGMA = lazy(r"\s+(?:#|//) ?(?:type:|noqa|pragma|pylint|eslint).*")


class Part(NamedTuple):
    section: Section
    weight: float
    """This is added to the weight of each of its rows."""
    is_needed: bool = False
    """Its title is shown even if there is no room for its rows."""


def remark(text: str) -> Part:
    return Part(Section(text, [], set(), set()), 0, is_needed=True)


def weigh(row: Row, section: Section, claim: Claim) -> float:
    """Return how much a row has to do with a sentence."""
    terms = words.shared(words.words_of([row.text]), claim.terms)
    weight = 1.5 * min(len(terms) + sum(map(words.is_exact, terms)), 4)
    # Whatever is added may undo a denial.
    weight += {"+": 3.5 if claim.closed else 2.5, "-": 0.5, " ": 0}[row.sign]
    return weight + (2.5 if section.is_deciding(row) else 0) - len(row.text.strip()) / 80


def render(parts: Sequence[Part], claim: Claim) -> str:
    """Return the weightiest rows of some sections, with those that have changes first."""
    by_title = {part.section.title: part for part in parts}
    parts = _without_repeats([part._replace(section=_tidied(part.section)) for part in by_title.values()])
    weights = {
        (number, at): part.weight + weight
        for number, part in enumerate(parts)
        for at, weight in enumerate(_spread([weigh(row, part.section, claim) for row in part.section.rows]))
    }
    chosen: list[set[int]] = [set() for _ in parts]
    room = MAX_CHARACTERS - sum(len(part.section.title) + 1 for part in parts if part.is_needed)
    for number, at in sorted(weights, key=lambda each: -weights[each]):
        part = parts[number]
        if weights[number, at] < _MIN_WEIGHT and MAX_CHARACTERS - room > _FILLED_CHARACTERS:
            break
        more = {at, *_headers(part.section.rows, at)} - chosen[number]
        cost = sum(len(part.section.rows[each].text) + 4 for each in more)
        if not chosen[number] and not part.is_needed:
            cost += len(part.section.title) + 1
        if cost <= room:
            chosen[number] |= more
            room -= cost
        if room < 8:
            break
    shown = [(part, rows) for part, rows in zip(parts, chosen, strict=True) if rows or part.is_needed]
    shown.sort(key=lambda each: not each[0].section.has_changes)
    return "\n".join(line for part, rows in shown for line in _lines(part.section, rows, claim))


def _without_repeats(parts: list[Part]) -> list[Part]:
    """Drop the sections of one symbol that another has whole, and the removed rows that only moved."""
    added = {row.text.strip() for part in parts if part.weight > 0 for row in part.section.rows}
    kept: list[Part] = []
    for part in sorted(parts, key=lambda part: not part.is_needed):
        rows = [row for row in part.section.rows if row.sign != "-" or row.text.strip() not in added]
        lines = {(row.number, row.text.strip()) for row in rows}
        known = ({(row.number, row.text.strip()) for row in each.section.rows} for each in kept)
        if not rows or not any(lines <= each for each in known):
            kept.append(part._replace(section=part.section._replace(rows=rows)))
    return kept


def _tidied(section: Section) -> Section:
    """Drop closing brackets and unchanged imports, and indent the other rows by one space for each level."""
    rows = [row._replace(text=_PRAGMA.sub("", row.text)) for row in section.rows]
    rows = [row for row in rows if not _ONLY_BRACKETS.fullmatch(row.text)]
    rows = [row for row in rows if row.is_change or not is_import(row)]
    levels = sorted({_indent(row) for row in rows})
    rows = [row._replace(text=" " * levels.index(_indent(row)) + row.text.strip()) for row in rows]
    return section._replace(rows=diffs.clipped(rows))


def is_import(row: Row) -> bool:
    return bool(re.match(r"\s*(?:from|import|use) ", row.text))


def _indent(row: Row) -> int:
    text = row.text.expandtabs(4)
    return len(text) - len(text.lstrip())


def _spread(weights: list[float]) -> Iterator[float]:
    """Give each row some of its neighbours' weight, as a line is hard to judge without the next."""
    for at, weight in enumerate(weights):
        yield max(
            weight, 0.7 * max(weights[max(at - 1, 0) : at + 2]), 0.45 * max(weights[max(at - 2, 0) : at + 3])
        )


def _headers(rows: list[Row], at: int) -> Iterator[int]:
    """Yield the rows that open the blocks round a row, in that row's version."""
    other = "+" if rows[at].sign == "-" else "-"
    indent = _indent(rows[at])
    for above in range(at - 1, -1, -1):
        if not indent:
            return
        if rows[above].sign != other and _indent(rows[above]) < indent:
            indent = _indent(rows[above])
            yield above


def _lines(section: Section, chosen: set[int], claim: Claim) -> list[str]:
    """Return a section's title and chosen rows. The title says if there are changes that had no room."""
    hidden = [
        row for at, row in enumerate(section.rows) if row.is_change and at not in chosen and row.sign == "+"
    ]
    is_aside = not any(words.shared(words.words_of([row.text]), claim.terms) for row in hidden)
    left_out = f"{plural(len(hidden), 'new line')}{' with none of its words' if is_aside else ''} not shown"
    title = f"{section.title} ({left_out})" if hidden else section.title
    ending = ["..."] if chosen and len(section.rows) - 1 not in chosen else []
    return [title, *diffs.render(section.rows, chosen), *ending]
