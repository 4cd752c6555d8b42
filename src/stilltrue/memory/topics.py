"""Reduces a sentence to topics, each with a value, by which its repeats and its clashes are looked up.

Two sentences are one rule if they share the topic of their whole wording. They clash if they share another
topic and give it different values. The functions take what `sentences.plain` returns, and a change to what
they return needs a new version of `MemoryTables`.
"""

import re
from collections.abc import Iterator, Sequence

from stilltrue.base import digests
from stilltrue.memory import sentences
from stilltrue.memory.sentences import NOT, Word, stems

_MAX_WORDS = 30
"""A longer clause says too much for one value to be its point."""
_MAX_WORDS_AFTER = 3
_MIN_LEAD, _MIN_NOTE = 4, 8
"""Notes that agree in this many words before a number, and in this many in all, are about one thing."""
_MAX_NUMBERS = 4
_SENTENCE_END = re.compile(r"[.!?] |\u3002")
_QUANTIFIERS = ("all", "any", "each", "every", "always")

# A reason, an aside or a rejected choice may follow the statement itself.
_AFTERTHOUGHT = re.compile(
    r"(?i)(?<!\be\.g)(?<!\bi\.e)[.;] |\u3002| [-\u2013\u2014]+ "
    r"|,? (?:because|since|so that)\b|, (?:so|as|not|never) "
)
_ASIDE = re.compile(r" \((?:(?:not|never|was) [^()]+|(?:[^() ]+ ){2,}[^()]+)\)")
_EVERYWHERE = re.compile(
    r"(?i) (?:(?:in|for) (?:this|the|our) (?:repo|repository|project|codebase)"
    r"|for everything|everywhere)\b(?! \w)"
)
_PASSIVE = re.compile(r"(?i)^(\S+(?: v?\d[\d.]*)?) is used\b")
NEGATIONS = stems("not no avoid nicht nie niemals nunca jamais pas não mai non не никогда")
ALWAYS = stems("ever immer siempre toujours ne sempre всегда")
_OF_POLARITY = NEGATIONS | ALWAYS | {"must"}
_CONDITIONS = stems("if when unless until that which")
_NOT_ALONE = stems("support also too can may work compatible add added fix fixed remove drop")
"""With one of these, a sentence is true of one value without being false of another."""
_LINKS = stems(
    """is are be use uses run require requires need needs on in at to of with after every return returns
    pin pinned pins target targets within than allow allows prefer must"""
) | {"=", "always", "now", "currently"}
_FILLERS = stems(
    """run use require need listen serve set pin pinned target allow prefer now currently still here in to of
    with for after as has have by default project repo codebase version value limit rate must your"""
) | {"="}
_KINDS_OF_PRODUCT = stems("database server engine runtime environment instance package manager runner")
_LABELS = stems("port version")
_ORDINALS = stems(
    """issue pr step phase stage number no item line row column case test task ticket note rule part chapter
    section sprint round level tier option table figure milestone wave batch week day adr rfc bug
    status code error exit region zone shard worker slot replica partition"""
) | {"#", "\u7b2c"}
_UNITS = {
    stem: (dimension, factor)
    for dimension, factor, names in (
        ("time", 1, "ms millisecond milliseconds"),
        ("time", 1000, "s sec secs second seconds"),
        ("time", 60_000, "min mins minute minutes"),
        ("time", 3_600_000, "h hr hrs hour hours"),
        ("time", 86_400_000, "d day days"),
        ("time", 604_800_000, "week weeks"),
        ("size", 1, "byte bytes"),
        ("size", 2**10, "kb kib"),
        ("size", 2**20, "mb mib"),
        ("size", 2**30, "gb gib"),
        ("share", 1, "% percent"),
    )
    for stem in names.split()
}
_NUMBER_WORDS = {
    stem: str(number)
    for names, numbers in (
        ("two three four five six seven eight nine ten eleven twelve", range(2, 13)),
        ("fifteen twenty thirty forty fifty sixty ninety", (15, 20, 30, 40, 50, 60, 90)),
    )
    for name, number in zip(names.split(), numbers, strict=True)
    for stem in stems(name)
}
_CHOICES = {
    stem: family
    for family in (
        "npm pnpm yarn bun",
        "pip poetry uv pipenv pdm conda",
        "maven gradle",
        "jest vitest mocha",
        "pytest unittest",
        "webpack vite rollup parcel",
        "postgres mysql mariadb sqlite mongodb",
        "tabs spaces",
        "camelcase snake_case kebab-case pascalcase",
        "master main trunk",
        "true false",
        "enabled disabled",
        "monday tuesday wednesday thursday friday saturday sunday",
    )
    for stem in stems(family)
}
"""A project picks one from each of these families for one purpose."""


def of_wording(plain: str) -> tuple[str, str]:
    """Return the topic of a whole wording, and as its value the runners and the code that it spells out."""
    bare, runners = sentences.without_runners(plain)
    said = _said(sentences.words(bare)) or [plain]
    code = sentences.code(bare)
    return _digest(said), f"{runners}|{_digest([code]) if code else ''}"


def _said(words: Sequence[Word]) -> list[str]:
    """Return the words that tell one wording from another."""
    said: list[str] = []
    for word in words:
        # "Do not run all tests" is not "do not run any tests", and "plan A" is not "a plan".
        is_telling = (NOT in said and word.stem in _QUANTIFIERS) or (said and word.written == "A")
        if word.kind != "grammar" or is_telling:
            # What is blocked does not block.
            is_participle = word.written.endswith("ed") and not word.stem.endswith("ed")
            said.append(f"{word.stem}ed" if is_participle else word.stem)
    return said


def of_statement(plain: str) -> dict[str, str]:
    """Return the topics to which a sentence gives a value, each with that value."""
    clause = _AFTERTHOUGHT.split(_ASIDE.sub("", plain), 1)[0]
    statement = sentences.words(_EVERYWHERE.sub("", _PASSIVE.sub(r"use \1", clause)))
    found = [*_polarity(statement), *_values(statement)] if len(statement) <= _MAX_WORDS else []
    return {_digest(topic): value for topic, value in (*found, *_numbers_in_a_note(plain))}


def _numbers_in_a_note(plain: str) -> Iterator[tuple[list[str], str]]:
    """Yield the numbers of a long note, each under all the other words up to the end of its sentence."""
    before: list[Word] = []
    for sentence in _SENTENCE_END.split(plain) if re.search(r"\d", plain) else ():
        words = sentences.words(sentence)
        is_exclusive = not any(word.stem in NEGATIONS or word.stem in _NOT_ALONE for word in words)
        numbers = [at for at, word in enumerate(words) if word.kind == "number"] if is_exclusive else []
        for at in numbers[:_MAX_NUMBERS]:
            lead, rest = _content((*before, *words[:at])), _content(words[at + 1 :])
            if len(lead) >= _MIN_LEAD and len(lead + rest) >= _MIN_NOTE and lead[-1] not in _ORDINALS:
                yield ["note", *lead, "", *rest], words[at].stem.replace(",", "")
        before += words


def _digest(parts: Sequence[str]) -> str:
    return digests.sha256(ascii(parts).encode())[:15]


def _polarity(words: Sequence[Word]) -> Iterator[tuple[list[str], str]]:
    """Yield the statement without its negation, and whether it had one."""
    negations = [at for at, word in enumerate(words) if word.stem in NEGATIONS]
    rest = [w.stem for w in words if w.kind != "grammar" and w.stem not in _OF_POLARITY]
    # Two rules can cover the two sides of a condition.
    is_conditional = negations and any(word.stem in _CONDITIONS for word in words[: negations[0]])
    if len(rest) > 1 and len(negations) < 2 and not is_conditional:
        yield ["whether", *rest], NOT if negations else ""


def _values(words: Sequence[Word]) -> Iterator[tuple[list[str], str]]:
    """Yield, for each number, choice of a tool or setting, what the rest of the statement is about."""
    if any(word.stem in NEGATIONS or word.stem in _NOT_ALONE for word in words):
        return
    for at, word in enumerate(words):
        before, after = words[:at], words[at + 1 :]
        if word.kind == "number" or word.stem in _NUMBER_WORDS:
            yield from _number(before, _NUMBER_WORDS.get(word.stem, word.stem), after)
        elif family := _CHOICES.get(word.stem.casefold()):
            is_subject = not before and after and after[0].written.isascii()
            if not is_subject and not (after and after[0].kind == "number"):
                yield [family, *_about((*before, *after), _KINDS_OF_PRODUCT)], word.stem.casefold()
        elif word.kind == "name" and not after and _gives_a_setting(before):
            yield ["name", *_about(before)], word.written


def _gives_a_setting(before: Sequence[Word]) -> bool:
    """Return whether some words lead up to the one value of a thing, as "the staging host is" does."""
    said = [word.stem for word in before]
    is_one_thing = len(said) > 1 and (said[0] == "the" or before[0].kind == "name")
    return is_one_thing and (said[-1] in ("is", "=") or said[-2:] == ["default", "to"])


def _number(before: Sequence[Word], number: str, after: Sequence[Word]) -> Iterator[tuple[list[str], str]]:
    """Yield the topic of a number, unless it only says which thing is meant, as in "worker 2 sends mail"."""
    if not before or before[-1].stem in _ORDINALS:
        return
    last, unit = before[-1], _UNITS.get(after[0].written.casefold()) if after else None
    if unit and re.fullmatch(r"\d+(\.\d+)?", number):
        if about := _about((*before, *after[1:])):
            yield [unit[0], *about], f"{float(number) * unit[1]:g}"
    elif _is_product(before):
        # Japanese ends in its verb, which here only says that the version is in use.
        if [word.kind for word in after] == ["ending", "unspaced", "ending"] and len(after[1].stem) == 1:
            after = ()
        yield ["version", *_about((*before, *after), _KINDS_OF_PRODUCT)], number.removesuffix(".x")
    elif _is_stated(before, after) and (about := _about((*before, *after))):
        yield ["version" if last.stem == "version" else "number", *about], number.replace(",", "")


def _is_product(before: Sequence[Word]) -> bool:
    """Return whether the words before a number end in the name of something that is used in a version."""
    name, earlier = before[-1], [word for word in before[:-1] if word.stem not in ("a", "an", "the")]
    if not earlier or name.kind not in ("word", "name") or name.stem in _LINKS | _LABELS:
        return False
    return earlier[-1].stem in _LINKS or (
        name.written.isascii() and earlier[-1].kind in ("ending", "unspaced")
    )


def _is_stated(before: Sequence[Word], after: Sequence[Word]) -> bool:
    """Return whether a number stands where a sentence gives a value, which in any language is late in it."""
    last = before[-1]
    if last.stem in _LINKS or last.kind == "ending":
        return True
    if len(_content(before)) < 2 and not (last.stem in _LABELS and before[:-1] and before[0].kind == "word"):
        return False
    if last.stem in _LABELS:
        return True
    if last.kind == "unspaced":
        return len(_content(after)) <= _MAX_WORDS_AFTER
    return len(after) <= 1


def _content(words: Sequence[Word]) -> list[str]:
    return [word.stem for word in words if word.kind not in ("grammar", "ending")]


def _about(words: Sequence[Word], also_without: frozenset[str] = frozenset()) -> list[str]:
    return sorted(set(_content(words)) - _FILLERS - also_without)
