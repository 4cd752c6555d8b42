"""Reads a sentence for the handles that it gives on code, and code for the words that answer to them.

A *term* is a word of the sentence, or the words of one identifier in it with spaces between them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from math import prod

from stilltrue.base.lazyregex import lazy
from stilltrue.base.records import NamedTuple
from stilltrue.citations.anchors import Closed

_PART = lazy(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|0x[0-9a-f]+|\d+(?:\.\d+)*|[^\W\d_]+")
_TOKEN = lazy(r"\d+(?:\.\d+)+|[\w$]+")
_CODE_TOKEN = lazy(r"\d+(?:\.\d+)+|[\w$]+(?:-[A-Za-z]+)*")
_SHORT_FORMS = tuple(
    """
    addr alloc app arg attr auth buf cap cert char col config conn cred cur db dec def del desc dest dir doc
    env err exc exec ext func id info init len lib max millis min num obj opt param perm prev proc proto
    ref repo req res sec sig sock spec str sync temp val var ver
    """.split()
)
_ENDING = lazy(r"(?<=...)(?:ations?|ating|ated|ates?|ions?|ing|ied|ies|ed|es|e|(?<!s)s|ly|y)$")
_DOUBLED = "bcdfghjklmnpqrtuvwxyz"
_IDENTIFIER = lazy(r"`([\w$.]+)(?:\(\))?`|(?<![\w$/.-])([A-Za-z_$][\w$]*(?:(?:\.|::)[A-Za-z_$][\w$]*)*)(\()?")
_LOOKS_LIKE_CODE = lazy(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|\w\w(?:\.|::)\w\w")
_PATH = lazy(r"(?<![\w@:/.-])(?:\./)?([\w@.-]+(?:/[\w@.-]+)*/?)")
_NUMBER_WORDS = {
    **{
        word: str(at)
        for at, word in enumerate("two three four five six seven eight nine ten eleven".split(), 2)
    },
    **{word: f"{at}0" for at, word in enumerate("twenty thirty forty fifty sixty seventy eighty".split(), 2)},
    "zero": "0",
    "twice": "2",
    "twelve": "12",
    "fifteen": "15",
    "ninety": "90",
    "hundred": "100",
}
_DENIAL = lazy(
    r"(?i)\b(?:no|not|never|without|any\w*|neither|nor|cannot|ignor\w+|whatever|regardless|lacks?"
    r"|\w+n['\u2019]t)\b"
)
_COMPLETE = lazy(r"(?i)\b(?:only|all|exactly|latest|newest|alone|nothing|any other)\b")
_MODULE = lazy(r"(\w+)`? (?:module|package|file|folder|directory)\b|\b(?:module|package) `?(\w+)")
_ORDER = lazy(
    r"(?i)\b(?:first|second|third|fourth|last|outermost|innermost|order|position\w*|just"
    r"|(?:two|three|four|five|six|seven|eight|nine|ten) (?!seconds|minutes|hours|days|times)\w+)\b"
)
_TYPE_NAMES = {
    **dict.fromkeys(("integer", "integers"), ("int", "number", "bigint")),
    **dict.fromkeys(("string", "strings"), ("str", "string")),
    "number": ("int", "float", "number"),
    "boolean": ("bool", "boolean"),
    "float": ("float", "number"),
}
_EVERYDAY_TYPE_WORDS = frozenset((*_TYPE_NAMES, "type", "types", "null", "optional", "required", "accepts"))
"""These speak of types only where the code is annotated to match."""
_TYPE_WORDS = lazy(
    r"(?i)(?<![-\w])(?<!content )(?<!media )(?<!mime )(?<!query )(?!number of)"
    r"(?:typed|typing|annotat\w+|hints?|signature(?= is| of)"
    rf"|nullable|generics?|mypy|pyright|{'|'.join(sorted(_EVERYDAY_TYPE_WORDS))})\b(?!-)"
)
_FILLER = frozenset(
    """
    a about above across actually after again against all alone along already also although always an and
    another any anything are around as at back be because become been before being below between both but by
    call can cannot case come could did do does doing done down during each either else even ever every
    everything exactly first for from further get give given go goes had has have having here how however if
    in inside instead into is it its itself just keep last later less like make many may mean means merely
    might more most much must need neither never new no nor not nothing now of off on once one only onto or
    other otherwise our out over own per put rather really same say see set should silently simply
    since so some something still such take than that the their them then there these they this those though
    through thus to too try two under unless until up upon us use used uses using very via was way we well
    were what whatever when whenever where whether which while who whose why will with within without would
    yet you your
    class const def final function let private public self static var void
    """.split()
)
_KEYWORDS = frozenset(
    """
    False None True and as assert async await break case catch char class const continue def default do elif
    else except export false final finally for from func function if import in instanceof int is isinstance
    lambda len let mut new nil not null of or pass private protected pub public raise return sizeof
    static str struct switch self this cls super throw true try typeof undefined var void while with yield
    """.split()
)


VAGUE_TYPES = frozenset(("optional", "option"))
"""Annotations have these words so often that a sentence shares them by chance."""
RESULT = "return"
"""A sentence with this term rests on every statement that returns."""
MAX_TERMS = 60
_UNITS = (1, 60, 3600, 86400, 1024, 1024**2, 1024**3)


class Claim(NamedTuple):
    """This is what a sentence says, as far as that shows in its words."""

    terms: tuple[str, ...]
    joined: tuple[str, ...]
    """Each two words in a row as one, since code writes "times out" as `timeout`."""
    names: tuple[str, ...]
    """The words that are written as code, such as `Till.charge` or `max_age`."""
    capitalised: frozenset[str]
    modules: frozenset[str]
    """The words that it calls a module, a package or the like."""
    paths: tuple[str, ...]
    """The words that could be paths."""
    closed: Closed
    is_english: bool
    is_label: bool
    """It is only a word or two such as "Note 3", and claims nothing."""
    ordered: bool
    """It gives a position or a count."""
    type_words: frozenset[str]
    """The words that speak of types, or may."""

    @property
    def is_about_types(self) -> bool:
        return not self.type_words <= _EVERYDAY_TYPE_WORDS


def claim_of(sentence: str) -> Claim:
    names = []
    for quoted, bare, called in _IDENTIFIER.findall(sentence):
        if quoted or called or _LOOKS_LIKE_CODE.search(bare):
            names.append((quoted or bare).replace("::", ".").strip("."))
    tokens = _TOKEN.findall(sentence)
    paths = [path.rstrip(".") for path in _PATH.findall(sentence)]
    paths = [path.rstrip("/") for path in paths if "/" in path or "." in path]
    closed: Closed = (
        "rows" if _COMPLETE.search(sentence) else "statements" if _DENIAL.search(sentence) else ""
    )
    terms = tuple(dict.fromkeys(filter(None, map(term_of, tokens))))[:MAX_TERMS]
    return Claim(
        terms=terms,
        joined=tuple(dict.fromkeys(_joined(tokens))),
        names=tuple(dict.fromkeys(name for name in names if all(name.split(".")))),
        capitalised=frozenset(token for token in tokens if token[0].isupper()),
        modules=frozenset(before or after for before, after in _MODULE.findall(sentence)),
        paths=tuple(dict.fromkeys(path for path in paths if path.strip("."))),
        closed=closed,
        is_english=sum(token.lower() in _FILLER for token in tokens) > len(tokens) / 6,
        is_label=len(tokens) < 3 and not any(term[0].isalpha() for term in terms),
        ordered=bool(_ORDER.search(sentence)),
        type_words=frozenset(word.lower() for word in _TYPE_WORDS.findall(sentence)),
    )


def _joined(tokens: list[str]) -> Iterator[str]:
    for one, other in pairwise(token.lower() for token in tokens):
        if f"{one}{other}".isalpha() and min(len(one), len(other)) > 1:
            for first in (one, one[:-1]) if one[-1] in "sd" else (one,):
                yield from stems(first + other)


@lru_cache(maxsize=10_000)
def term_of(word: str) -> str:
    plain = word.lower()
    if plain in _NUMBER_WORDS:
        return _NUMBER_WORDS[plain]
    if plain in _FILLER or plain.removesuffix("s") in _FILLER or (len(word) == 1 and word.isalpha()):
        return ""
    return " ".join(stems(word))


@lru_cache(maxsize=15_000)
def stems(token: str) -> tuple[str, ...]:
    """Return the words in a token of code, without their endings."""
    return tuple(map(_stem, _PART.findall(token[:2000])))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stem = _ENDING.sub("", word.lower())
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] in _DOUBLED else stem


def words_of(tokens: Iterable[str]) -> frozenset[str]:
    """Return the words in some code, and each run of words in one identifier with spaces between them."""
    return frozenset().union(*map(_runs, tokens))


@lru_cache(maxsize=15_000)
def _runs(token: str) -> frozenset[str]:
    found: set[str] = set()
    for name in _CODE_TOKEN.findall(token[:2000]):
        parts = stems(name)[:8]
        found.update(parts)
        if len(parts) > 1:
            found.update([" ".join(parts[at:end]) for end in range(len(parts) + 1) for at in range(end - 1)])
    return frozenset(found)


def shared(words: frozenset[str], terms: Iterable[str]) -> frozenset[str]:
    """Return the terms that code with these words has."""
    spellings, meanings = _by_spelling(tuple(terms))
    found = words & spellings
    return frozenset([term for word in found for term in meanings[word]]) if found else found


def spellings_of(terms: Iterable[str]) -> frozenset[str]:
    """Return the words of which code needs one to share any of some terms."""
    return _by_spelling(tuple(terms))[0]


def having_any(terms: Iterable[str]) -> Callable[[str], bool]:
    """Return a test of whether a token has one of some terms. It first looks for their letters."""
    spellings = spellings_of(terms)
    stems = {spelling.partition(" ")[0] for spelling in spellings}

    def has_any(token: str) -> bool:
        if token.isascii() and not any(map(token.lower().__contains__, stems)):
            return False
        return not spellings.isdisjoint(_runs(token))

    return has_any


@lru_cache(maxsize=1000)
def _by_spelling(terms: tuple[str, ...]) -> tuple[frozenset[str], dict[str, list[str]]]:
    """Return the words for some terms, and the terms of each. One sentence meets thousands of statements."""
    meanings: dict[str, list[str]] = {}
    for term in terms:
        for spelling in _spellings(term):
            meanings.setdefault(spelling, []).append(term)
    return frozenset(meanings), meanings


@lru_cache(maxsize=10_000)
def _spellings(term: str) -> tuple[str, ...]:
    """Return the ways in which code may write a term. It shortens words, as in `conn` for `connect`."""
    return (term, *filter(term.startswith, _SHORT_FORMS)) if term.isalpha() else (term,)


def is_exact(term: str) -> bool:
    """Return whether a term is a value or an identifier, which code does not share with it by chance."""
    return " " in term or term == RESULT or (term[0].isdigit() and term not in ("0", "1"))


def is_keyword(token: str) -> bool:
    return token in _KEYWORDS


def has_number(code: str, number: str) -> bool:
    """Return whether code has a number or a version. Its unit may be another, such as milliseconds."""
    numbers = set(re.findall(r"\d+(?:\.\d+)*", code.replace("_", "")))
    products = re.findall(r"\b[0-9]{1,9}(?: ?\* ?[0-9]{1,9}\b){1,5}", code)
    numbers.update(str(prod(map(int, each.split("*")))) for each in products)
    if any(f"{each}.".startswith(f"{number}.") for each in numbers):
        return True
    if not re.fullmatch(r"[0-9]{1,15}(?:\.[0-9]+)?", number):
        return False
    scaled = {f"{float(number) * unit:f}" for unit in _UNITS}
    return not set(map(_digits, scaled)).isdisjoint(map(_digits, numbers))


def _digits(number: str) -> str:
    """Return a number's digits without the zeros that a factor of a thousand adds."""
    whole, _, fraction = number.partition(".")
    fraction = fraction.rstrip("0")
    digits = (whole + fraction + "0" * (-len(fraction) % 3)).lstrip("0")
    return re.sub(r"(?:000)+$", "", digits)


def may_be_of_type(claim: Claim, tokens: list[str], annotation: list[str]) -> bool:
    """Return whether an everyday word such as "integer" or "required" may speak of an annotation."""
    if any(name in annotation for word in claim.type_words for name in _TYPE_NAMES.get(word, ())):
        return True
    return bool(claim.type_words - _TYPE_NAMES.keys() and shared(words_of(tokens), claim.terms))
