"""Writes the code part of a packet, from which a judge can tell whether a sentence is still true.

It has the changes to the evidence, the deciding lines as they are now, and the callees that are new. Rows
are chosen by how much they have to do with the sentence, until the packet is full.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.base.words import plural
from stilltrue.citations import diffs, words
from stilltrue.citations.anchors import WORD, Citation, CodeAnchor, Ground
from stilltrue.citations.diffs import Row
from stilltrue.citations.evidence import checking, comparing, references, slices
from stilltrue.citations.evidence.checking import EvidenceCheck
from stilltrue.citations.evidence.comparing import Section
from stilltrue.citations.evidence.references import Definition, Resolver
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines
from stilltrue.citations.words import Claim

MAX_CHARACTERS = 1750
_MAX_NEW_NAMES = 3
_MAX_LOOKED_UP = 20
_MAX_FILES_SEARCHED = 8
_ONLY_BRACKETS = re.compile(r"[\s)\]{};,]*")


class Part(NamedTuple):
    section: Section
    weight: float
    """This is added to the weight of each of its rows."""
    is_needed: bool = False
    """Its title is shown even if there is no room for its rows."""


def parts_of(anchor: CodeAnchor, check: EvidenceCheck, claim: Claim, files: Files) -> list[Part]:
    """Return all that could be shown for one citation."""
    now, title = check.citation, _title(anchor, check.citation)
    if files.tree.ignored(now.path) or anchor.view == "bytes":
        return [_remark(title)]
    cited = comparing.cited_section(anchor, check, files)._replace(title=title)
    parts = [Part(cited, 0, is_needed=True)]
    for change in check.changes:
        if not change.ground.blob:
            parts.append(_remark(change.note))
        elif change.found or change.ground.role == "script" or now.status == "valid":
            # Where the cited code holds, this is why the memory is in doubt.
            parts.append(Part(comparing.step_section(change, files), -1, is_needed=now.status == "valid"))
    shown = [found.unit for found in check.found if not found.holds or found is check.cited]
    for definition in _new_definitions([part.section for part in parts], check, claim, files):
        if definition.unit not in shown:
            shown.append(definition.unit)
            parts.append(Part(_definition_section(definition, claim, "newly used"), 1))
    for overload in references.definitions(files.document(now.path), anchor.symbol):
        if overload.unit not in shown and not overload.lines.overlaps(Lines(now.start or 0, now.end or 0)):
            parts.append(
                Part(_definition_section(overload, claim, f"also on line {overload.lines.start}"), 0)
            )
    for found in check.found:
        symbol = found.unit.symbol
        if (
            symbol
            and found.unit not in shown
            and found.slice
            and slices.with_terms(found.slice.kept, claim.terms)
        ):
            side = comparing.side_of(found, only_deciding=True)
            parts.append(
                Part(comparing.as_it_is(f"{found.document.path}::{symbol.name}, as before", side), -2)
            )
    return [*parts, *_traces(anchor, cited, claim, files)] if now.status == "missing" else parts


def _title(anchor: CodeAnchor, now: Citation) -> str:
    lines = f" (lines {now.start}-{now.end})" if anchor.kind == "symbol" and now.status != "missing" else ""
    has_moved = (now.path, now.symbol) != (anchor.path, anchor.name)
    was = f", was {anchor.citation('valid').cite}" if has_moved else ""
    return (
        f"{now.cite}{lines}{was}: {'what bears on this is as before' if now.status == 'valid' else now.note}"
    )


def _remark(text: str) -> Part:
    return Part(Section(text, [], set(), set()), 0, is_needed=True)


def _new_definitions(
    sections: list[Section], check: EvidenceCheck, claim: Claim, files: Files
) -> list[Definition]:
    """Return the callees and constants that added lines use, and no old line did."""
    document = files.document(check.citation.path)
    if not document or not document.view("code"):
        return []
    rows = [row for section in sections for row in section.rows]
    code = (row for row in rows if row.sign != "+" and not re.match(r"\s*(?:from|import|use)\b", row.text))
    old = {word for row in code for word in WORD.findall(row.text)}
    weights: dict[tuple[str, ...], float] = {}
    for section in sections:
        for row in (row for row in section.rows if row.sign == "+"):
            for name in re.findall(r"[A-Za-z_][\w.]*(?=\()|\b[A-Z][A-Z\d_]{2,}\b", row.text):
                variable = tuple(name.split("."))
                if variable[-1] not in old and not words.is_keyword(variable[-1]) and all(variable):
                    weights[variable] = max(
                        weights.get(variable, 0),
                        _weigh(row, section, claim)
                        + len(words.shared(words.words_of(variable[-1:]), claim.terms)),
                    )
    wanted = sorted(weights, key=lambda variable: -weights[variable])[:_MAX_LOOKED_UP]
    resolver = Resolver(document, check.citation.symbol, files)
    resolver.expect(variable[-1] for variable in wanted)
    found = (each for each in map(resolver.resolve, wanted) if each and not each.unit.is_import)
    return [
        each
        for each in found
        if each.symbol.role != "type" or slices.with_terms(each.unit.walk(), claim.terms, 2)
    ][:_MAX_NEW_NAMES]


def _definition_section(definition: Definition, claim: Claim, why: str) -> Section:
    ground = Ground("cited", definition.document.path, terms=claim.terms)
    found = checking.Found(definition.document, definition.unit, slices.take(definition.unit, ground), True)
    title = f"{definition.document.path}::{definition.symbol.name}, {why}"
    return comparing.as_it_is(title, comparing.side_of(found))


def _traces(anchor: CodeAnchor, cited: Section, claim: Claim, files: Files) -> Iterator[Part]:
    """Yield what is left of code that is gone: the names that no file has, and the likeliest function."""
    removed = [row for row in cited.rows if row.sign == "-"]
    removed.sort(key=lambda row: -_weigh(row, cited, claim))
    old_words = dict.fromkeys(word for row in removed for word in WORD.findall(row.text))
    own = [anchor.symbol.rpartition(".")[2], *(name.rpartition(".")[2] for name in claim.names)]
    names = [
        word
        for word in dict.fromkeys([*own, *old_words])
        if len(words.stems(word)) > 1 or word == own[0] != ""
    ]
    names = names[:_MAX_LOOKED_UP]
    holders = dict(zip(names, files.search.holding(anchor.path, [[name] for name in names]), strict=True))
    if absent := [name for name in names if not holders[name] and name in old_words]:
        yield _remark(f"No file in this language has {', '.join(absent[:5])} any more.")
    paths = [path for found in sorted(holders.values(), key=len) for path in sorted(found)]
    wanted = {word for word in old_words if not words.is_keyword(word)}

    def likeness(definition: Definition) -> float:
        tokens = definition.stream.content(definition.symbol.span)
        has = {word for token in tokens for word in WORD.findall(token)}
        terms = words.shared(words.words_of(tokens), claim.terms)
        return (len(has & wanted) + 2 * len(terms)) / (len(has) + len(wanted) + 20)

    documents = map(files.document, list(dict.fromkeys([anchor.path, *paths]))[:_MAX_FILES_SEARCHED])
    candidates = [each for document in documents for each in references.functions(document)]
    if best := max(candidates, key=likeness, default=None):
        yield Part(_definition_section(best, claim, "the nearest thing to it now"), 3)


def _weigh(row: Row, section: Section, claim: Claim) -> float:
    """Return how much a row has to do with a sentence."""
    terms = words.shared(words.words_of([row.text]), claim.terms)
    weight = 1.5 * min(len(terms) + sum(map(words.is_exact, terms)), 4)
    weight += {"+": 3, "-": 1, " ": 0}[row.sign] + (3 if section.is_deciding(row) else 0)
    return weight - len(row.text.strip()) / 80


def render(parts: Sequence[Part], claim: Claim) -> str:
    """Return the weightiest rows of some sections, with those that have changes first."""
    by_title = {part.section.title: part for part in parts}
    parts = [part._replace(section=_tidied(part.section)) for part in by_title.values()]
    weights = {
        (number, at): part.weight + weight
        for number, part in enumerate(parts)
        for at, weight in enumerate(_spread([_weigh(row, part.section, claim) for row in part.section.rows]))
    }
    chosen: list[set[int]] = [set() for _ in parts]
    room = MAX_CHARACTERS - sum(len(part.section.title) + 1 for part in parts if part.is_needed)
    for number, at in sorted(weights, key=lambda each: -weights[each]):
        part = parts[number]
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
    return "\n".join(line for part, rows in shown for line in _lines(part.section, rows))


def _tidied(section: Section) -> Section:
    """Drop the rows that only close brackets, and indent the others by one space for each level."""
    rows = [row for row in section.rows if not _ONLY_BRACKETS.fullmatch(row.text)]
    levels = sorted({_indent(row) for row in rows})
    rows = [row._replace(text=" " * levels.index(_indent(row)) + row.text.strip()) for row in rows]
    return section._replace(rows=diffs.clipped(rows))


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


def _lines(section: Section, chosen: set[int]) -> list[str]:
    """Return a section's title and chosen rows. The title says if there are changes that had no room."""
    hidden = sum(row.is_change for at, row in enumerate(section.rows) if at not in chosen)
    title = f"{section.title} ({plural(hidden, 'changed line')} not shown)" if hidden else section.title
    ending = ["..."] if chosen and len(section.rows) - 1 not in chosen else []
    return [title, *diffs.render(section.rows, chosen), *ending]
