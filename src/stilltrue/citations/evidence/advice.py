"""Tells a writer what the citations do not back, and what would be better to cite."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.base.lazyregex import lazy
from stilltrue.citations import anchors, words
from stilltrue.citations.anchors import Anchor, CodeAnchor, Ground
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import checking, commands, references, slices, statements
from stilltrue.citations.evidence.references import Resolver
from stilltrue.citations.evidence.statements import Statement
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import DependencyAnchor
from stilltrue.citations.parsing.stream import Lines, own_name
from stilltrue.citations.words import Claim

WIDE_LINES = 60
_MAX_UNBACKED = 3
_MAX_BLOCK = 15
# A value is a number, a quoted text, or a word with a digit in it such as `small-1`.
_VALUE = lazy(
    r"""(?<![\w.,/#-])(?<!RFC )(?<!PEP )(?<!ISO )(?!(?<=in )(?:19|20)\d\d\b)"""
    r"""(\d+(?:[.,]\d+)*(?![-/\dx]|\.\d)|[a-z]+-\d[\w.-]*\w|[a-z]+-\d)|"([^"]{1,60})\""""
)


def advise(cited: Sequence[Anchor], sentence: str, files: Files) -> list[str]:
    claim = words.claim_of(sentence)
    # A revision keeps an old anchor where its code cannot be cited anew, and nothing can be said of that.
    code = [
        each for each in cited if isinstance(each, CodeAnchor) and files.tree.blob(each.path) == each.blob
    ]
    code = [anchor for anchor in code if not files.tree.ignored(anchor.path)]
    wide = [advice for anchor in code if (advice := _if_too_wide(anchor, claim, files))]
    # Other kinds say that something is there or is not, and hold no values to compare.
    if not cited or not all(anchor in code or isinstance(anchor, DependencyAnchor) for anchor in cited):
        return wide
    text = "\n".join(line for anchor in cited for line in _backing(anchor, files))
    unbacked = [
        name for name in claim.names if not _has_name(text, name) and not _is_only_a_word(name, code, files)
    ]
    unbacked += [value for value in _values(sentence) if not _has_value(text, value)]
    return [*(_unbacked(each, code, claim, files) for each in unbacked[:_MAX_UNBACKED]), *wide]


def unbacked_values(anchor: CodeAnchor, sentence: str, files: Files) -> int:
    """Count the values of a sentence that are nowhere in an anchor's evidence."""
    text = "\n".join(_backing(anchor, files))
    return sum(not _has_value(text, value) for value in _values(sentence))


def _backing(anchor: Anchor, files: Files) -> Iterator[str]:
    """Yield all the text that a citation watches."""
    yield anchors.written(anchor)
    if isinstance(anchor, DependencyAnchor):
        yield from (version for each in anchor.declared for version in each.versions)
        yield from (version for each in anchor.followed for version in each.versions)
    if not isinstance(anchor, CodeAnchor):
        return
    document = files.require(anchor.path)
    stream = document.view(anchor.view)
    span = stream and stream.span(Lines(anchor.start, anchor.end))
    yield anchor.scope
    yield " ".join(stream.content(span)) if stream and span else ""
    for ground in anchor.evidence:
        if ground.role != "name" or own_name(ground.symbol)[:1].isupper():  # A type may only say whose it is.
            yield f"{ground.path} {ground.symbol}"
        yield from _chosen_code(ground, files)


def _chosen_code(ground: Ground, files: Files) -> Iterator[str]:
    document = files.document(ground.path) if ground.digest else None
    if document and ground.role == "script":
        yield from (document.excerpt(Lines(line, line)) for line in commands.lines_of(document, ground.terms))
    elif (found := checking.find(ground, document, ground.symbol)) and found.slice:
        for statement in {block for each in found.slice.kept for block in (each, *each.ancestors())}:
            yield " ".join(statement.tokens)
            if statement.role == "member" and statement.parent:
                position = statement.parent.children.index(statement)
                yield f"{position} {position + 1}"


def _values(sentence: str) -> list[str]:
    found = (number or quoted for number, quoted in _VALUE.findall(sentence))
    return [value for value in dict.fromkeys(found) if value not in ("0", "1")]


def _has_name(text: str, name: str) -> bool:
    last = name.rpartition(".")[2]
    return name in text or last in text or " ".join(words.stems(last)) in words.words_of(text.split())


def _is_only_a_word(name: str, code: list[CodeAnchor], files: Files) -> bool:
    """Return whether a name such as `PostgreSQL` or `macOS` may be a word, and is no symbol here."""
    is_product = re.fullmatch(r"[A-Z][A-Za-z\d]*(?:\.js)?|[a-z]+[A-Z]{2,}", name)
    return bool(is_product) and not (code and _definition(name, code[0], files))


def _has_value(text: str, value: str) -> bool:
    plain = value.replace(",", "")
    return (
        words.has_number(text, plain) if plain.replace(".", "").isdecimal() else value.lower() in text.lower()
    )


def _unbacked(word: str, code: list[CodeAnchor], claim: Claim, files: Files) -> str:
    problem = f"{word!r} is nowhere in the evidence, so a change to it would go unnoticed"
    for anchor in code:
        if word in claim.names and (definition := _definition(word, anchor, files)):
            return f"{problem}; also cite {definition.document.path}::{definition.symbol.name}"
        document = files.require(anchor.path)
        having = [each for each in statements.in_file(document) if _has_value(" ".join(each.tokens), word)]
        best = max(having, key=lambda each: len(words.shared(each.words, claim.terms)), default=None)
        if best and words.shared(best.words | best.home.words, set(claim.terms) - {word}):
            return f"{problem}; also cite {_cite(document, best)}"
    if claim.closed and word in claim.names and len(words.stems(word)) > 1:
        return f"{problem}; if it must stay absent, cite 'absent:GLOB::{re.escape(word.rpartition('.')[2])}'"
    return f"{problem}; check the sentence, and cite the code or the dep: that has it"


def _definition(name: str, anchor: CodeAnchor, files: Files) -> references.Definition | None:
    return Resolver(files.require(anchor.path), anchor.name, files).resolve(
        tuple(name.split(".")), anywhere=True
    )


def _if_too_wide(anchor: CodeAnchor, claim: Claim, files: Files) -> str:
    """Return advice on a long citation in which the sentence picks out nothing, or a great deal."""
    document, cited = files.require(anchor.path), Lines(anchor.start, anchor.end)
    inside = [each for each in statements.in_file(document) if each.is_on(cited)]
    length = anchor.end - anchor.start + 1
    if (len({line for each in inside for line in each.lines}) or length) <= WIDE_LINES:
        return ""
    ground = next((each for each in anchor.evidence if each.role == "cited"), None)
    found = checking.find(ground, document, ground.symbol) if ground and not ground.closed else None
    if (
        found
        and found.slice
        and len({line for each in found.slice.kept for line in each.lines}) <= WIDE_LINES // 2
    ):
        return ""
    problem = f"{anchors.written(anchor)} has {length} lines, and most edits to them will withhold this"
    scores: dict[Statement, set[str]] = {}
    for each in slices.with_terms(inside, claim.terms, 2):
        owner = (
            each if each.is_definition or not each.home.symbol or each.home.all_lines == cited else each.home
        )
        if owner is each and not each.is_definition:
            short = [block for block in each.with_blocks() if len(list(block.walk())) <= _MAX_BLOCK]
            owner = short[-1] if short else each
        if owner.all_lines.end - owner.all_lines.start < WIDE_LINES and not each.is_import:
            scores.setdefault(owner, set()).update(words.shared(each.words, claim.terms))
    if scores and not any(each.role == "place" and anchor.kind == "file" for each in anchor.evidence):
        best = max(scores, key=lambda each: len(scores[each]))
        return f"{problem}; cite only what decides it, such as {_cite(document, best)}"
    place = anchors.written(anchor) if anchor.kind != "lines" else anchor.path
    return f"{problem}; cite only the lines that decide it, or exists:{place} if it says where something is"


def _cite(document: Document, statement: Statement) -> str:
    symbol, (start, end) = statement.symbol, statement.all_lines
    if symbol and len(document.symbols(symbol.name)) == 1:
        return f"{document.path}::{symbol.name}"
    return f"{document.path}:{start}-{end}"
