"""Decides whether a memory is about a prompt, a command or an error. It is strict, since nobody asked."""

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
    """.split()
)
_WEAK = frozenset(("check", "file", "resume", "retry", "start", "stop", "update", "wait"))
"""These words count only beside others: "retry" alone says nothing, but "payment retry" does."""
_COMMANDS_THAT_ARE_WORDS = frozenset(
    ("make", "just", "task", "bundle", "mix", "time", "watch", "open", "kill")
)
_COMMON_ERRORS = (
    "no module named|command not found|no such file or directory|most recent call last|has no attribute|"
    "cannot find module|cannot import name|exit code|exit status|syntax error|build failed|tests failed"
)
"""Many errors share these phrases, so they are no match. One string lets a part of a phrase be found too."""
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
        if len(words) > MAX_TERMS:
            words = words[: MAX_TERMS // 2] + words[-MAX_TERMS // 2 :]
        code = [word for word in text.split() if _looks_like_code(word)]
        names = frozenset(terms.names_in(" ".join(code[:MAX_TERMS])))
        return cls(() if _WEAK.issuperset(words) else tuple(words), names)

    def match_reason(self, indexed: str, other_matches: int) -> str:
        """Return why a memory with these indexed terms is worth sending unasked, or else an empty string."""
        own = set(indexed.split())
        if own & self.names:
            return "cites what the prompt names"
        stems = {_stem(word) for word in own}
        strong = {_stem(word) for word in self.words if word not in _WEAK}
        shared = {_stem(word) for word in self.words} & stems
        # They must share a third of the shorter text, rounded up, but at least two words and at most four.
        third = (min(len(strong), len(stems)) + 2) // 3
        needed = min(max(2, third), 4)
        # A prompt of one strong word can share no more, so there the word must be rare, and not a short one.
        is_rare = len(strong) == 1 and other_matches < 3 and max(map(len, set(self.words) - _WEAK)) > 4
        if shared & strong and (len(shared) >= needed or is_rare):
            return f"shares {len(shared)} {'word' if len(shared) == 1 else 'words'} with the prompt"
        return ""


def mentions(text: str, command: Sequence[str]) -> bool:
    """Return whether the text has the command's words in a row, as whole words."""
    if len(command) == 1 and command[0] in _COMMANDS_THAT_ARE_WORDS:
        return f"`{command[0]}`" in text
    words = f" {' '.join(word.rpartition('/')[2] for word in _words(text))} "
    return f" {' '.join(command).lower()} " in words


def quotations(errors: Collection[str]) -> dict[str, str]:
    """Map each piece of the error lines that a memory could quote to the phrase to search the index for."""
    found = {}
    for piece in (piece for line in errors for piece in _pieces(line)):
        phrase = terms.of_query(piece)
        words = [word for word in phrase if not word.isdigit()]
        if len(words) >= min(2, len(piece.split())) and piece.lower() not in _COMMON_ERRORS:
            found[piece.lower()] = " ".join(phrase)
    return dict(list(found.items())[:MAX_TERMS])


def quotes(text: str, pieces: Collection[str]) -> bool:
    words = f" {' '.join(_words(text))} "
    return any(f" {piece} " in words for piece in pieces)


def _pieces(line: str) -> Iterator[str]:
    """Yield error codes such as ENOSPC or TS2345, runs of three words, and whole clauses of two."""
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
    """Stem a word roughly. This is only for counting, as the index's stemmer has already found the memory."""
    for _ in range(2):
        if word.endswith(_ENDINGS):
            ending = next(ending for ending in _ENDINGS if word.endswith(ending))
            word = word[: -len(ending)] if len(word) - len(ending) >= 3 else word
    if len(word) > 3 and word[-1] == word[-2]:
        word = word[:-1]
    return word[:6]
