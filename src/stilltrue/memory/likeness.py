"""Finds texts that are much alike, and so may say the same. Only a judge can tell whether they do.

Nothing is refused or withheld for being alike, so the measure is generous, and the same in every language.
"""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from stilltrue.memory import terms

NEAR = 0.45
"""The share of their words that two alike texts have in common, out of the geometric mean of their sizes."""
MAX_COMPARED = 25
_MIN_SHARED = 2
_MAX_LOOKED_UP = 8
_STEM_LENGTH = 5
_MIN_OWN_WORDS = 3


def alike(texts: Mapping[str, str], wanted: Container[str]) -> dict[str, list[str]]:
    """Return, for each wanted text, those before it that are much like it, with the closest first."""
    words: dict[str, tuple[str, ...]] = {}  # For 100,000 texts, sets would take 150 MB more.
    holders: dict[str, list[str]] = {}
    near = {}
    for id, text in texts.items():
        own = _stems(terms.of_text(text))
        words[id] = tuple(own)
        if id in wanted:
            closeness = {other: _closeness(own, words[other]) for other in _sharing_rare_words(own, holders)}
            close = (other for other, share in closeness.items() if share >= NEAR)
            close = (other for other in close if not _share_only_a_lead(text, texts[other]))
            near[id] = sorted(close, key=closeness.__getitem__, reverse=True)
        for word in own:
            holders.setdefault(word, []).append(id)
    return near


def unless_apart(near: Mapping[str, list[str]], cited: Mapping[str, set[str]]) -> dict[str, list[str]]:
    """Leave out the pairs that cite different files. They are distinct, so neither needs to be read."""
    return {
        id: [each for each in others if not (id in cited and each in cited) or cited[id] & cited[each]]
        for id, others in near.items()
    }


def crowding(indexed: Sequence[str], most_alike: int) -> set[int]:
    """Return the places of the memories that are much like `most_alike` before them, by indexed words."""
    ahead: list[frozenset[str]] = []
    places = set()
    for at, words in enumerate(indexed):
        own = _stems(words.split())
        if sum(_closeness(own, other) >= NEAR for other in ahead) < most_alike:
            ahead.append(own)
        else:
            places.add(at)
    return places


def closeness(one: str, other: str) -> float:
    """Return the share of their words that two texts have in common, which can be compared with `NEAR`."""
    return _closeness(_stems(terms.of_text(one)), _stems(terms.of_text(other)))


def without_shared_lead(one: str, other: str) -> tuple[str, str]:
    """Return two texts without the headings that both start with, as the imported items of a list do."""
    while ": " in one and other.startswith(lead := one.partition(": ")[0] + ": "):
        one, other = one.removeprefix(lead), other.removeprefix(lead)
    return one, other


def _share_only_a_lead(one: str, other: str) -> bool:
    """Return whether two texts go on to say different things. A few words after a colon are only a value."""
    rests = without_shared_lead(one, other)
    if rests[0] == one:
        return False
    own, others = (_stems(terms.of_text(each)) for each in rests)
    return min(len(own), len(others)) >= _MIN_OWN_WORDS and _closeness(own, others) < NEAR


def _sharing_rare_words(own: frozenset[str], holders: Mapping[str, list[str]]) -> list[str]:
    """Return the few texts that are worth comparing with one, so that a large store costs little more."""
    rarest = sorted((len(holders[word]), word) for word in own if word in holders)[:_MAX_LOOKED_UP]
    shared = Counter(chain.from_iterable(holders[word][: -MAX_COMPARED - 1 : -1] for _, word in rarest))
    return [id for id, count in shared.most_common(MAX_COMPARED) if count >= _MIN_SHARED]


def _closeness(one: frozenset[str], other: Collection[str]) -> float:
    shared = len(one.intersection(other))
    return shared / (len(one) * len(other)) ** 0.5 if shared >= _MIN_SHARED else 0


def _stems(words: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(_stem, words)))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """Return a word's start, as most languages inflect at the end. Japanese does so in hiragana."""
    if not word.isalpha():
        return word
    if "\u3041" <= word[-1] <= "\u309f" or "\u3041" <= word[0] <= "\u309f":
        return ""
    ending = next((each for each in ("ing", "ed", "es", "e", "s") if word[3:].endswith(each)), "")
    return word.removesuffix(ending)[:_STEM_LENGTH]
