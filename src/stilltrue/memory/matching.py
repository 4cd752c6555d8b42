"""Whether a memory is about a prompt, a command or an error. Hooks speak unasked, so these are strict."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from stilltrue.memory import terms

MAX_TERMS = 32
MAX_CHARACTERS = 4000
_FILLER = frozenset(
    """
    actually add ahead alright anyway bad carry change code continue cool correct done else fine finish fix
    get give go going good got great help hello hey hi keep know left let lets lgtm like look looks make need
    new next nice nope now oh ok okay one perfect pls proceed really right run see show something sorry sound
    sounds still sure tell thank thanks thing think try use want way well work works wrong y yeah yep yes yup
    """.split()  # noqa: SIM905
)
_WEAK = frozenset(("check", "file", "resume", "retry", "start", "stop", "update", "wait"))
"""These count only beside others: "retry" alone says nothing, but "payment retry" does."""
_ALSO_WORDS = frozenset(("make", "just", "task", "bundle", "mix", "time", "watch", "open", "kill"))
_STOCK = (
    "no module named|command not found|no such file or directory|most recent call last|has no attribute|"
    "cannot find module|cannot import name|exit code|exit status|syntax error|build failed|tests failed"
)
"""Words that many different errors share."""
_ENDINGS = ("ies", "ied", "ing", "ed", "es", "s", "y", "e")


class Prompt(NamedTuple):
    words: tuple[str, ...]
    names: frozenset[str]
    """The terms for the paths and symbols that it names."""

    @classmethod
    def of(cls, text: str) -> "Prompt":
        # What is asked stands before or after a pasted log.
        half = MAX_CHARACTERS // 2
        text = text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n{text[-half:]}"
        every = dict.fromkeys(terms.of_query(text))
        words = [word for word in every if word not in _FILLER and not word.isdigit()]
        words = words[: MAX_TERMS // 2] + words[MAX_TERMS // 2 :][-MAX_TERMS // 2 :]
        code = [word for word in text.split() if _looks_like_code(word)]
        names = frozenset(terms.names_in(" ".join(code[:MAX_TERMS])))
        return cls(() if _WEAK.issuperset(words) else tuple(words), names)

    def why(self, indexed: str, rivals: int) -> str:
        """Why a memory with these terms is worth sending unasked, if it is. `rivals` others matched too."""
        own = set(indexed.split())
        if own & self.names:
            return "cites what the prompt names"
        stems = {_stem(word) for word in own}
        telling = {_stem(word) for word in self.words if word not in _WEAK}
        shared = {_stem(word) for word in self.words} & stems
        needed = min(max(2, -(-min(len(telling), len(stems)) // 3)), 4)
        # A prompt of one telling word can share no more, so there the word must be rare, and not a short one.
        is_rare = len(telling) == 1 and rivals < 3 and max(map(len, set(self.words) - _WEAK)) > 4
        if shared & telling and (len(shared) >= needed or is_rare):
            return f"shares {len(shared)} word{'s' * (len(shared) > 1)} with the prompt"
        return ""


def mentions(text: str, command: Sequence[str]) -> bool:
    """Whether the text has the command's words in a row, as words."""
    if len(command) == 1 and command[0] in _ALSO_WORDS:
        return f"`{command[0]}`" in text
    words = f" {' '.join(word.rpartition('/')[2] for word in _words(text))} "
    return f" {' '.join(command).lower()} " in words


def quotations(errors: Collection[str]) -> dict[str, str]:
    """The pieces of error lines that a memory could quote, each with the phrase to search the index for."""
    found = {}
    for piece in (piece for line in errors for piece in _pieces(line)):
        phrase = terms.of_query(piece)
        if (
            sum(not word.isdigit() for word in phrase) >= min(2, len(piece.split()))
            and piece.lower() not in _STOCK
        ):
            found[piece.lower()] = " ".join(phrase)
    return dict(list(found.items())[:MAX_TERMS])


def quotes(text: str, pieces: Collection[str]) -> bool:
    words = f" {' '.join(_words(text))} "
    return any(f" {piece} " in words for piece in pieces)


def _pieces(line: str) -> Iterator[str]:
    """Error codes such as ENOSPC or TS2345, runs of three words, and whole clauses of two."""
    yield from re.findall(r"\b(?!ERROR|EXCEPTION)(?:E[A-Z_]{4,}|[A-Z]{1,4}\d{3,5})\b", line)
    for clause in line.split(": "):
        words = _words(clause, keep_case=True)
        if len(words) == 2:
            yield " ".join(words)
        yield from (" ".join(words[at : at + 3]) for at in range(len(words) - 2))


def _words(text: str, keep_case: bool = False) -> list[str]:
    bare = (word.strip("`'\"()[]{}<>,.;:!?*") for word in (text if keep_case else text.lower()).split())
    return [word for word in bare if word]


def _looks_like_code(word: str) -> bool:
    inner = word.strip("'\"(),.;:!?")
    is_camel = inner[1:] != inner[1:].lower() and not inner.isupper()
    return is_camel or word.endswith("()") or any(mark in inner for mark in "`_./")


def _stem(word: str) -> str:
    """Rougher than the index's stemmer, which has already found the memory. This only counts."""
    for _ in range(2):
        if word.endswith(_ENDINGS):
            ending = next(ending for ending in _ENDINGS if word.endswith(ending))
            word = word[: -len(ending)] if len(word) - len(ending) >= 3 else word
    return (word[:-1] if len(word) > 3 and word[-1] == word[-2] else word)[:6]
