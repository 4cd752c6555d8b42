"""Finds the code outside the evidence that a judge would otherwise have to open a file for."""

import re
from collections.abc import Iterator

from stilltrue.citations import words
from stilltrue.citations.anchors import WORD, CodeAnchor, Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import checking, comparing, layout, references, slices, statements
from stilltrue.citations.evidence.checking import EvidenceCheck
from stilltrue.citations.evidence.comparing import Section, Side
from stilltrue.citations.evidence.layout import Part, weigh
from stilltrue.citations.evidence.references import Definition, Resolver
from stilltrue.citations.evidence.statements import Statement
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import own_name
from stilltrue.citations.words import Claim

_MAX_NEW_NAMES = 3
_MAX_LOOKED_UP = 20
_MAX_FILES_SEARCHED = 8
_MAX_OTHER_STATEMENTS = 5
_SHORT_BLOCK = 4


def new_definitions(
    sections: list[Section], check: EvidenceCheck, claim: Claim, files: Files
) -> list[Definition]:
    """Return the callees and constants that added lines use, and no old line did."""
    document = files.document(check.citation.path)
    if not document or not document.view("code"):
        return []
    rows = [row for section in sections for row in section.rows]
    code = (row for row in rows if row.sign != "+" and not layout.is_import(row))
    old = {word for row in code for word in WORD.findall(row.text)}
    weights: dict[tuple[str, ...], float] = {}
    for section in sections:
        for row in (row for row in section.rows if row.sign == "+"):
            for name in re.findall(r"[A-Za-z_][\w.]*(?=\()|\b[A-Z][A-Z\d_]{2,}\b", row.text):
                variable = tuple(name.split("."))
                if variable[-1] not in old and not words.is_keyword(variable[-1]) and all(variable):
                    weights[variable] = max(
                        weights.get(variable, 0),
                        weigh(row, section, claim)
                        + len(words.shared(words.words_of(variable[-1:]), claim.terms)),
                    )
    wanted = sorted(weights, key=lambda variable: -weights[variable])[:_MAX_LOOKED_UP]
    resolver = Resolver(document, check.citation.symbol, files)
    found = (each for each in map(resolver.resolve, wanted) if each and not each.is_import)
    return [
        each
        for each in found
        if each.symbol.role != "type" or slices.with_terms(each.unit.walk(), claim.terms, 2)
    ][:_MAX_NEW_NAMES]


def definition_section(definition: Definition, claim: Claim, why: str) -> Section:
    ground = Ground("cited", definition.document.path, terms=claim.terms)
    found = checking.Found(definition.document, definition.unit, slices.take(definition.unit, ground), True)
    title = f"{definition.document.path}::{definition.symbol.name}, {why}"
    return comparing.as_it_is(title, comparing.side_of(found))


def traces(anchor: CodeAnchor, cited: Section, claim: Claim, files: Files) -> Iterator[Part]:
    """Yield what is left of code that is gone: the names that no file has, and the likeliest function."""
    removed = [row for row in cited.rows if row.sign == "-"]
    removed.sort(key=lambda row: -weigh(row, cited, claim))
    old_words = dict.fromkeys(word for row in removed for word in WORD.findall(row.text))
    own = [own_name(name) for name in (anchor.symbol, *claim.names)]
    names = [
        word
        for word in dict.fromkeys([*own, *old_words])
        if len(words.stems(word)) > 1 or (word and word == own[0])
    ]
    names = names[:_MAX_LOOKED_UP]
    holders = dict(zip(names, files.search.holding(anchor.path, [[name] for name in names]), strict=True))
    if absent := [name for name in names if not holders[name] and (name in old_words or name in own)]:
        yield layout.remark(f"No file in this language has {', '.join(absent[:5])} any more.")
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
        yield Part(definition_section(best, claim, "the nearest thing to it now"), 3)


def other_changes(
    anchor: CodeAnchor, check: EvidenceCheck, sections: list[Section], claim: Claim, files: Files
) -> Iterator[Part]:
    """Yield the few statements elsewhere that are new and have the sentence's words, or have a new name."""
    document = files.document(check.citation.path)
    if not document or document.format.is_data or not document.view("code"):
        return
    rows = [(row, section) for section in sections for row in section.rows]
    old = {word for row, _ in rows if row.sign != "+" for word in WORD.findall(row.text)}
    added = [(row, section) for row, section in rows if row.sign == "+" and not layout.is_import(row)]
    added.sort(key=lambda each: -weigh(each[0], each[1], claim))
    fresh = [
        word
        for row, _ in added
        for word in WORD.findall(row.text)
        if word not in old and len(words.stems(word)) > 1
    ]
    names = list(dict.fromkeys(fresh))[:_MAX_LOOKED_UP]
    holders = files.search.holding(document.path, [[name] for name in names], _MAX_NEW_NAMES)
    rare = {name: paths for name, paths in zip(names, holders, strict=True) if len(paths) <= _MAX_NEW_NAMES}
    paths = dict.fromkeys([document.path, *(path for each in rare.values() for path in sorted(each))])
    shown = {row.text.strip() for row, _ in rows}
    earlier = files.earlier(anchor.path, anchor.blob)
    known = {tuple(each.tokens) for each in statements.in_file(earlier)}

    scores: dict[tuple[Document, Statement], float] = {}
    for other in filter(None, map(files.document, list(paths)[:_MAX_FILES_SEARCHED])):
        for each in statements.in_file(other):
            if not each.lines or each.is_import or other.lines[min(each.lines) - 1].strip() in shown:
                continue
            terms = words.shared(each.words, claim.terms)
            score = len(terms) + sum(map(words.is_exact, terms))
            if not rare.keys().isdisjoint(token.strip('"') for token in each.tokens):
                scores[other, each] = score + (1 if each.is_message else 2)
            elif other.path == anchor.path and earlier and tuple(each.tokens) not in known:
                scores[other, each] = score
    best = sorted((each for each in scores if scores[each] >= 2), key=lambda each: -scores[each])
    best = best[:_MAX_OTHER_STATEMENTS]
    for other in dict.fromkeys(other for other, _ in best):
        chosen = [each for place, each in best if place is other]
        deciding = {line for each in chosen for line in _with_short_body(each)}
        around = {min(block.lines) for each in chosen for block in each.ancestors() if block.lines}
        side = Side(other, sorted(deciding | around), deciding)
        yield Part(comparing.as_it_is(f"{other.path}, elsewhere", side), 0.5)


def _with_short_body(statement: Statement) -> set[int]:
    inside = list(statement.walk())
    if len(inside) > _SHORT_BLOCK:
        return {min(statement.lines)}
    return {line for each in inside for line in each.lines}
