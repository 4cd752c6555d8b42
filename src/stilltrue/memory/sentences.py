"""Reads a sentence into the words that carry its meaning, so that two wordings can be compared.

A word counts unless it is known not to. The lists here are therefore only a help with English, and in any
other language every word, ending and negation tells two sentences apart.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

NOT = "not"
_KANA, _HAN = "\u3041-\u309f", "\u3005\u3400-\u9fff\U00020000-\U0002ffff"
_KATAKANA, _HANGUL, _THAI = "\u30a1-\u30fa\u30fc-\u30ff", "\uac00-\ud7af", "\u0e00-\u0eff"
# `\w` lacks the combining marks, with which Indian scripts, Hebrew and Arabic write their vowels.
_LETTER = (
    r"(?:[^\W\u0e00-\u0eff\u3000-\ud7af\U00020000-\U0002ffff]|[\u0300-\u036f\u0591-\u05c7\u064b-\u0dff])"
)
_TOKEN = re.compile(
    rf"(?P<ending>[{_KANA}]+)|(?P<unspaced>[{_KATAKANA}]+|[{_HANGUL}]+|[{_HAN}{_THAI}])"
    r"|(?P<number>(?<![A-Za-z_])v?\d+(?:[.,]\d+)*(?:\.x)?(?![\d_]|[-./:][A-Za-z\d])"
    r"(?=(?:[kKmMgGtT]i?[bB]|ms|min|px|[smhd])?(?![A-Za-z])))"
    rf"|(?P<word>(?:--?|[.~$@/*]+)?{_LETTER}+(?:[-./:=@*']+{_LETTER}+)*(?:\+\+|#|/\**)?)"
    r"|(?P<sign>[^\s`\"'\u201c\u201d.,;:()\u3001\u3002\u300c\u300d\u2013\u2014]|(?<!\S)\.+(?![^\s`]))"
)
_RUN = r"(?:run|runs|running|execute|executes|invoke|invokes)"
_ROUTINE = r"lint|format|type[ -]?check|spell[ -]?check"
_OF_ROUTINE = r"(?:t?ers?|t?ing)?(?: (?:checks?|target|script|task))?(?![-./:\w])"
_REWRITES = tuple(
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in (
        (r"(?<![/*])\*\*(?=[\w\0])([^*]+)(?<!/)\*\*", r"\1"),
        (r"(?<=\w)!(?=\s|$)", "."),
        (r"^(?:note|important|remember|reminder|rule)(?::| that) ", ""),
        (r"\b(?:be sure|make sure|remember|(?:do not|don't|never) forget) to\b", ""),
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\b(?:not (?:have|need) to|need not)\b", "needlessly"),
        (r"\bnot (always|all|every)\b", r"not-\1"),
        (r"\b(?:have to|has to|needs? to|should|shall)\b", "must"),
        # An order is the same without it, but "tokens must be escaped" is not "tokens are escaped".
        (r"\b(?:you|we) must\b", ""),
        (r"\b(?:prior to|ahead of)\b", "before"),
        (r",? \b(?:instead of|rather than|and not|and never)\b", ", not"),
        (r"\b(?:times?|timed|timing)[ -]out\b", "timeout"),
        # A routine check goes by the name of its tool, of its activity, or of the target that runs it.
        (rf"\b({_RUN} (?:the )?(?:{_ROUTINE})){_OF_ROUTINE}", r"\1"),
        (r"\btest suite\b", "tests"),
    )
)
_MAY_BE_REWRITTEN = re.compile(
    r"\*\*|!|important|remember|reminder|rule|sure to|n't|not|never|need|have to|has to|should|shall|must"
    r"|prior|ahead|instead|rather| out|-out|lint|format|check|suite"
)
"""A text in lower case ASCII needs one of these for any rewrite to apply. Most have none."""
_QUOTED = re.compile(r"`[^`]*`")
_REORDERINGS = (
    (re.compile(r"(?i)^((?:before|after|when|if|in|on|for) [^,;]+), ([^,;]+?)\.?$"), r"\2 \1"),
    (re.compile(r"(?i)^(?:always |we )?use ([^\s,;]+) (?:to|for) ([^,;]+?)\.?$"), r"\2 with \1"),
)
_RUNNER = re.compile(rf"(`|\b(?i:{_RUN}) )(make|(?<=`)just|(?<=`)task|(?:npm|pnpm|yarn|bun) run) (?=\w)")
_GRAMMAR = frozenset(
    """
    a an the is are be been do does always please you we our it its this that
    every each any all
    """.split()
)
_SYNONYMS = {
    word: words.split()[0]
    for words in (
        "not never",
        "run ran execute executes executed executing invoke invokes invoked invoking",
        "in on at inside",
        "with using via",
        "when whenever",
        "folder folders directory directories dir",
        "repo repository",
        "database databases db",
        "config configuration",
        "dependency dependencies deps",
        "postgres postgresql",
        "node nodejs node.js",
        "production prod",
        "maximum max",
        "minimum min",
    )
    for word in words.split()
}
_SMALL = "in to of for with by as and or use run has have will was were must your"
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|e|(?<!s)s|y)$")


class Word(NamedTuple):
    stem: str
    written: str
    kind: str
    """One of `word`, `grammar`, `number`, `sign`, `name` for a path, flag or identifier, `ending` for
    Japanese hiragana, and `unspaced` for the rest of Chinese, Japanese, Korean and Thai."""


def plain(text: str) -> str:
    """Return a text with its usual English turns of phrase put in one way."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("\u2019", "'").split())
    # Code is taken as it is written.
    quoted = iter(_QUOTED.findall(text))
    prose = _QUOTED.sub("\0", text.replace("\0", ""))
    if not prose.isascii() or _MAY_BE_REWRITTEN.search(prose.lower()):
        for pattern, replacement in _REWRITES:
            prose = pattern.sub(replacement, prose)
    text = re.sub("\0", lambda _: next(quoted, ""), prose).strip()
    if ". " not in text:
        for pattern, replacement in _REORDERINGS:
            text = pattern.sub(replacement, text)
    return text


def without_runners(text: str) -> tuple[str, str]:
    """Return a text without the programs that only run a target, such as `make`, and those programs."""
    return _RUNNER.sub(r"\1", text), " ".join(runner for _, runner in _RUNNER.findall(text))


@lru_cache(maxsize=4)
def words(text: str) -> tuple[Word, ...]:
    """Return the words of a text that `plain` has returned. Each sort of topic asks for the same text."""
    return tuple([_word(token[0], token.lastgroup) for token in _TOKEN.finditer(text)])


def key_words(text: str) -> list[Word]:
    """Return the words by which a text that `plain` has returned is compared."""
    said = [w for w in words(text) if w.kind not in ("grammar", "sign") and w.stem not in stems(_SMALL)]
    # A Chinese character is too common to say anything alone, so it counts with the one after it.
    return [
        word._replace(stem=word.stem + after.stem) if _is_character(word) and _is_character(after) else word
        for word, after in pairwise([*said, Word("", "", "word")])
        if word.kind != "ending"
    ]


def _is_character(word: Word) -> bool:
    return word.kind == "unspaced" and len(word.stem) == 1


def code(text: str) -> str:
    """Return what a text has between backticks, where a letter's case or a plural makes another name."""
    return " ".join(text.split("`")[1::2])


@lru_cache(maxsize=50_000)
def _word(written: str, group: str | None) -> Word:
    if group == "number":
        return Word(written.removeprefix("v"), written, "number")
    if group and group != "word":
        return Word(written, written, group)
    lower = written.casefold()
    is_camel = written[1:] != written[1:].lower() and not written.isupper()
    if lower not in _SYNONYMS and (is_camel or re.search(r"^-|[\d_./:=@*$+#]", written)):
        return Word(written, written, "name")
    if lower in _GRAMMAR:
        return Word(lower, written, "grammar")
    return Word(_stem(_SYNONYMS.get(lower, lower)), written, "word")


def _stem(word: str) -> str:
    if not word.isascii():
        return word
    stem = _ENDING.sub("", word)
    if stem != word and stem in (NOT, "non"):
        # A note is no negation.
        return f"{stem}e"
    is_doubled = word.endswith(("ing", "ed")) and len(stem) > 3 and stem[-1] == stem[-2] not in "lsz"
    return stem[:-1] if is_doubled else stem


@lru_cache
def stems(listed: str) -> frozenset[str]:
    """Return the stems of some English words, which are set apart by spaces."""
    return frozenset(_stem(_SYNONYMS.get(word, word)) for word in listed.split())
