"""Picks out the words and phrases of a line, and the ways in which code may spell each."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from stilltrue.instructions.lint.corpus import words_of
from stilltrue.instructions.lint.pages import Line
from stilltrue.instructions.mentions import COMPOUND, Sighting, has_ending

_SPELT = "two three four five six seven eight nine ten eleven twelve".split()
SPELT = f"(?ai:{'|'.join(_SPELT)})"
_WORD = re.compile(r"(?<![\w-])-*_*[A-Za-z]\w*(?:[-.]\w+)*", re.ASCII)
_PHRASE = re.compile(r"(?<![\w-])(?=([A-Z]\w+ [A-Z]\w+)(?![\w-]))", re.ASCII)
_PART = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_ADDRESS = re.compile(r"\b\w+://\S+|\]\([^)]*\)|<[\w -]+>")


class Term(NamedTuple):
    line: Line
    start: int
    text: str
    form: str
    """It is `span`, `block` or `prose`."""

    @property
    def sighting(self) -> Sighting:
        return self.line.sighting(self.start, self.start + len(self.text))

    @property
    def is_marked(self) -> bool:
        """Whether the way in which it is written shows that it is a name, and no ordinary word."""
        if self.form == "span" or COMPOUND.search(self.text) or has_ending(self.text):
            return True
        return self.form == "block" and "-" in self.text and "#" not in self.line.text[: self.start]

    @property
    def is_whole_span(self) -> bool:
        """Whether it stands alone in backticks, or starts a path that does."""
        before, after = self.line.text[: self.start], self.line.text[self.start + len(self.text) :]
        return before.rstrip("./").endswith("`") and after.startswith(("`", "/"))


def terms(line: Line) -> Iterator[Term]:
    text = _ADDRESS.sub(lambda found: " " * len(found[0]), line.text)
    in_code = {index for at, span in line.code() for index in range(at, at + len(span))}
    found = [(each.start(), each[1]) for each in _PHRASE.finditer(text)]
    for word in _WORD.finditer(text):
        pieces = re.finditer(r".+" if has_ending(word[0]) else r"[^.]+", word[0])
        found += [(word.start() + each.start(), each[0]) for each in pieces]
    for written, start in {written: start for start, written in reversed(found)}.items():
        if len(written.strip("-_")) > 2:
            form = "span" if start in in_code else "prose"
            yield Term(line, start, written, "block" if line.passage.fenced else form)


def vocabulary(lines: Iterable[Line]) -> set[bytes]:
    """Return the words that a search for any spelling of these lines' terms will look up."""
    written = {term.text for line in lines for term in terms(line)}
    return words_of(" ".join(each for text in written for each in spellings(text)).encode())


def parts(text: str) -> list[str]:
    """Split a name into its words, in lower case."""
    return [part.lower() for part in _PART.findall(text)]


@lru_cache(maxsize=2**14)
def spellings(text: str) -> tuple[str, ...]:
    """Return a name in lower case with each of the usual separators."""
    joined = () if has_ending(text) else (separator.join(parts(text)) for separator in ("", "_", "-", " "))
    return tuple(dict.fromkeys((text.lower().lstrip("-"), *joined)))


def value_of(number: str) -> int:
    """Return the value of a whole number, which may be spelt out."""
    return _SPELT.index(number.lower()) + 2 if number[0].isalpha() else int(number.replace(",", ""))
