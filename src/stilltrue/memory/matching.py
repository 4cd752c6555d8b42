"""Weighs how much of a prompt each memory shares. A word weighs more the fewer memories have it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from math import log

from stilltrue.memory.prompts import Prompt
from stilltrue.memory.store import MemoryStore

MAX_WEIGHED = 200
_MAX_LOOKED_UP = 150_000
"""Of a long paste, the commonest words are left out if more memories than this have its words in all."""
_MAX_COUNTED = 100_000
"""Once the passages of a paste have led to this many memories, the rest go by their rare words alone."""
_ROUNDING = 1e-9
_ASSUMED_SIZE = 50
"""A smaller store is weighed as if it had this many memories, since it cannot tell which words are rare."""
_WEAK = frozenset(
    """
    back call case check empty end error example fail failed failing fails file files first line lines list
    name open resume retry second set start stop time times turn update value wait write
    """.split()
)
"""These words are common in any talk about code, however few memories have them."""
_WEAK_SHARE, _PART_SHARE = 0.5, 0.3
_PLAIN_PART, _LEAST_IF_PLAIN = 0.75, 0.6
"""If a memory has this part of a prompt's words, each weighs at least this, however many others have it."""
_PASSAGES_OF_PASTE, _LEAST_OF_REQUEST = 20, 5


class Match:
    def __init__(self, store: MemoryStore, id: str, weight: float, chance: float, words: list[str]) -> None:
        self.store = store
        self.id = id
        self.weight = weight
        """The weight of what it shares with the prompt. A word that only one memory has weighs 1."""
        self.chance = chance
        """The weight that an unrelated memory may well share with a prompt of this length."""
        self.words = words
        """The words that it shares, the rarest first. There are none if it only cites what is named."""
        self.is_named = False
        """Whether it cites a file or a symbol that the prompt names."""
        self.is_cited = False


def matches(stores: Sequence[MemoryStore], prompt: Prompt, promoted: Collection[str] = ()) -> list[Match]:
    """Return the memories that share anything with a prompt, the most telling first.

    Those that are `promoted` are in two stores, and count once towards how common a word is.
    """
    wanted = prompt.symbols.union(*prompt.passages)
    if not wanted and not prompt.files:
        return []
    holders = [_holders(store, prompt, wanted) for store in stores]
    size = 0
    counts: dict[str, int] = defaultdict(int)
    for store, each in zip(stores, holders, strict=True):
        copies = store.rows_of(promoted) if store.tier == "repository" else set()
        size += store.size() - len(copies)
        for term, rows in each.items():
            counts[term] += len(set(rows) - copies if copies else rows)
    weights = {term: _weight(term, max(1, count), max(_ASSUMED_SIZE, size)) for term, count in counts.items()}
    found = [
        m
        for store, each in zip(stores, holders, strict=True)
        for m in _matches_in(store, prompt, each, weights)
    ]
    return sorted(found, key=lambda match: match.chance - match.weight)


def _holders(store: MemoryStore, prompt: Prompt, wanted: set[str]) -> dict[str, list[int]]:
    """Return the rows that have each word, symbol or file of a prompt. Its two ends are looked up whole."""
    sure = prompt.symbols.union(*prompt.passages[:1], *prompt.passages[-1:])
    counts = store.counts(wanted - sure)
    room = _MAX_LOOKED_UP
    rare = [
        term for term in sorted(sorted(counts), key=counts.__getitem__) if (room := room - counts[term]) >= 0
    ]
    # The index has one term for `index.js` in any folder, so files are looked up by their paths.
    files = {f"/{path}": store.rows_citing(path) for path in prompt.files}
    return store.holders([*sorted(sure), *rare]) | files


def _weight(term: str, count: int, size: int) -> float:
    rarity = log((size + 1) / (count + 0.5)) / log((size + 1) / 1.5)
    return rarity * _WEAK_SHARE if term in _WEAK else rarity


def _matches_in(
    store: MemoryStore, prompt: Prompt, holders: Mapping[str, list[int]], weights: Mapping[str, float]
) -> Iterator[Match]:
    """Yield a store's matches, each weighed by the one passage of the prompt that suits it best."""
    named: dict[int, float] = defaultdict(float)
    for names in (prompt.symbols, {f"/{path}" for path in prompt.files}):
        rarest_last = sorted(names & holders.keys(), key=weights.__getitem__)
        for row, weight in {row: weights[name] for name in rarest_last for row in holders[name]}.items():
            named[row] += weight
    # Lines of a log that differ only in their ids are one chance to match, and not many.
    known = [tuple(word for word in passage if word in weights) for passage in prompt.passages]
    sizes = list(map(prompt.count, prompt.passages))
    tries = len(set(known))
    usual_chance = _chance(max(sizes, default=1), tries)
    chances: dict[tuple[str, ...], float] = {}
    for passage, size in zip(known, sizes, strict=True):
        chances[passage] = min(_chance(size, tries), chances.get(passage, usual_chance))

    rows = _likeliest(chances, holders, weights, named, usual_chance)
    chosen = set(rows)
    having = {term: chosen.intersection(each) for term, each in holders.items()}

    @cache
    def weigh(request_size: int, *words: str) -> float:
        least = _LEAST_IF_PLAIN if _is_plain(words, request_size, prompt) else 0
        return sum(max(least, weights[word]) * _share(word, words, prompt) for word in words)

    # What stands before or after a paste is the request, and the paste does not count among its words.
    is_paste = len(known) > _PASSAGES_OF_PASTE
    requests = {known[at]: sizes[at] for at in (0, -1) if is_paste and sizes[at] >= _LEAST_OF_REQUEST}
    best: dict[int, tuple[float, float, list[str]]] = {}
    for passage, chance in chances.items():
        for row, words in _shared(passage, holders, having, weights).items():
            weight = weigh(requests.get(passage, prompt.size), *words)
            if row not in best or weight - chance > best[row][0] - best[row][1]:
                best[row] = weight, chance, words

    for row, (id, is_cited) in store.by_row(rows).items():
        weight, chance, words = best.get(row, (0, usual_chance, []))
        match = Match(store, id, weight + named.get(row, 0), chance, words)
        match.is_named, match.is_cited = row in named, is_cited
        yield match


def _likeliest(
    chances: Mapping[tuple[str, ...], float],
    holders: Mapping[str, list[int]],
    weights: Mapping[str, float],
    named: Mapping[int, float],
    usual_chance: float,
) -> list[int]:
    """Return the rows that are worth weighing, with the newest of equals first."""
    best = {row: weight - usual_chance for row, weight in named.items()}
    room = _MAX_COUNTED
    # A request is usually at one end of a paste, or shorter than the passages of the paste.
    passages = list(chances)
    ends = [*passages[:1], *passages[1:][-1:]]
    for passage in (*ends, *sorted(passages[1:-1], key=chances.__getitem__)):
        words = [word for word in passage if word in holders]
        if room < 0 and passage not in ends:
            words = [word for word in words if len(holders[word]) <= MAX_WEIGHED]
        room -= sum(len(holders[word]) for word in words)
        for row, total in _totals(words, holders, weights, named).items():
            lead = total + named.get(row, 0) - chances[passage]
            if row not in best or lead > best[row]:
                best[row] = lead
    return sorted(sorted(best, reverse=True), key=best.__getitem__, reverse=True)[:MAX_WEIGHED]


def _totals(
    words: Sequence[str],
    holders: Mapping[str, list[int]],
    weights: Mapping[str, float],
    named: Collection[int],
) -> dict[int, float]:
    """Add up the weight of the words that each row has. Only the heaviest rows are sure to be there."""
    totals: dict[int, float] = {}
    words = sorted(words, key=weights.__getitem__, reverse=True)
    takes_new_rows = True
    for at, word in enumerate(words):
        added = {row: totals[row] + weights[word] for row in totals.keys() & holders[word]}
        if takes_new_rows:
            totals |= dict.fromkeys(holders[word], weights[word])
        elif named:
            totals |= {row: weights[word] for row in holders[word] if row in named}
        totals |= added
        if len(totals) > MAX_WEIGHED:
            needed = sorted(totals.values())[-MAX_WEIGHED] - sum(weights[each] for each in words[at + 1 :])
            if needed > _ROUNDING:
                takes_new_rows = False
                needed -= _ROUNDING
                totals = {row: total for row, total in totals.items() if total >= needed or row in named}
    return totals


def _is_plain(shared: Sequence[str], request_size: int, prompt: Prompt) -> bool:
    """Return whether a memory has nearly all that a request says, which is more than one word."""
    if len(shared) < _PLAIN_PART * request_size:
        return False
    return prompt.count([word for word in shared if word not in _WEAK]) > 1


def _shared(
    passage: Sequence[str],
    holders: Mapping[str, list[int]],
    having: Mapping[str, set[int]],
    weights: Mapping[str, float],
) -> dict[int, list[str]]:
    """Return the words of a passage that each memory has. Two forms of one word count once."""
    forms = {(word[:4], len(holders[word]), holders[word][0]): word for word in passage if word in holders}
    shared = defaultdict(list)
    for word in sorted(forms.values(), key=weights.__getitem__, reverse=True):
        for row in having[word]:
            shared[row].append(word)
    return shared


def _share(word: str, shared: Sequence[str], prompt: Prompt) -> float:
    """Return how much of its weight a word adds. The parts of `maxRetries` say little beside the whole."""
    return _PART_SHARE if any(whole in shared for whole in prompt.wholes.get(word, ())) else 1


def _chance(words: int, passages: int) -> float:
    """Return what `Match.chance` is. The factors were fitted to `benchmarks/delivery/tuning.jsonl`."""
    return 0.64 * log(max(1, words) + 1) + 0.26 * log(max(1, passages))
