"""Reads a prompt as the words that tell its topic, and the symbols and files that it names.

A path counts only as a path, and a traceback only for its error and its innermost frame in this repository.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from stilltrue.memory import function_words, terms

MAX_CHARACTERS = 40_000
_PASSAGE_WORDS = 24
_FILLER = frozenset(
    """
    actually add ahead alright anyway bad carry change code continue cool correct done else fine finish fix
    get give go going good got great help hello hey hi keep know left let lets lgtm like look looks make need
    new next nice nope now oh ok okay one perfect pls proceed really right run see show something sorry sound
    sounds still sure tell thank thanks thing think try use want way well work works wrong y yeah yep yes yup
    already another anything around behind below comes even ever every everyone everything few gets getting
    given goes gone instead makes maybe mean means never nothing off once ones only out per put rather say
    says seems shows since someone things through under until up used uses using via whether whole within
    without
    """.split()
)
_INSTALLED = ("/node_modules/", "/site-packages/", "/dist-packages/", "/vendor/", "/gems/", "/pkg/mod/")
# These are compiled on first use, since most prompts have no path and no traceback.
_PATH = r"(?<![\w.@~+/:-])(?:\w+:/+)?[\w.@~+-]*(?:/[\w.@~+-]+)+\.[A-Za-z]\w{0,5}(?![\w/])(?:[:#]L?\d+)*"
_PYTHON_FRAME = (
    r'\s*File "(?P<path>[^"]+)", line \d+(?:, in (?P<symbol>\S+))?|(?P<short>\S+\.py):\d+: in (\w+)'
)
_OTHER_FRAME = (
    r"(?:^|\s)(?:at|from) (?:async |new )?(?:(?P<symbol>[^\s(]+) ?(?:\[as \w+\] )?\()?(?P<path>[^\s()]+?)"
    r":(?:line )?\d+(?::\d+)?(?:\)|:in [`'](?P<method>[^']+)'|$)|^\s+(?P<alone>/\S+):\d+ \+0x"
)

CitedAs = Callable[[str], Iterable[str]]
"""Returns the cited paths whose last part is this file name."""


class Prompt:
    def __init__(self, text: str, cited_as: CitedAs) -> None:
        self._cited_as = cited_as
        self.names: set[str] = set()
        """The terms for the files and symbols that it names."""
        text = _ends(text).replace("\\", "/")
        if "\n" in text:
            text = "\n".join(self._without_frames(text.splitlines()))
        if "/" in text:
            text = re.sub(_PATH, lambda found: self._name_file(found[0]), text)
        code = dict.fromkeys(word for word in text.split() if _looks_like_code(word))
        self.names |= terms.names_in(" ".join(code))
        self.wholes = _wholes(code)
        """For each part of a compound name, the terms of the names that it is a part of."""
        self.passages = list(_passages(text))
        """Its telling words, a few sentences at a time, so that a long paste cannot drown the request."""
        self.size = sum(map(self.count, self.passages))

    def count(self, passage: Sequence[str]) -> int:
        """Count the words of a passage, and each compound name as one."""
        return sum(word not in self.wholes for word in passage)

    def _without_frames(self, lines: list[str]) -> Iterator[str]:
        """Yield the lines that are no part of a stack, and note the innermost frame that is ours."""
        innermost: set[str] = set()
        depth = -1
        for line in lines:
            indent = len(line) - len(line.lstrip())
            if python := (".py" in line and re.match(_PYTHON_FRAME, line)):
                # Python lists the innermost frame last, and shows the source under each.
                path, symbol = python["path"] or python["short"], python["symbol"] or python[4] or ""
                innermost, depth = self._frame_names(path, symbol) or innermost, indent
            elif other := (
                ("at " in line or "from " in line or "+0x" in line) and re.search(_OTHER_FRAME, line)
            ):
                path, symbol = other["path"] or other["alone"], other["symbol"] or other["method"] or ""
                innermost = innermost or self._frame_names(path, symbol)
            elif depth < 0 or indent <= depth:
                depth = -1
                yield line.replace("Traceback (most recent call last)", "")
        self.names |= innermost

    def _frame_names(self, path: str, symbol: str) -> set[str]:
        files = self._own_files(path)
        return terms.of_names([*files, re.split("[.#]", symbol)[-1]]) if files else set()

    def _name_file(self, written: str) -> str:
        """Note a path if it is a cited one, and return what is left of it as words."""
        path = re.sub(r"(?:[:#]L?\d+)+$", "", written)
        self.names |= terms.of_names(self._own_files(path))
        # A memory may speak of a file that it does not cite.
        is_local = not path.startswith(("/", "~")) and ":" not in path and not _installed_part(path)
        return terms.of_file_name(path.rpartition("/")[2]) if is_local else ""

    def _own_files(self, path: str) -> list[str]:
        return [cited for cited in self._cited_as(path.rpartition("/")[2]) if _is_same_file(path, cited)]


def _is_same_file(written: str, cited: str) -> bool:
    """Return whether a path in a prompt can be a cited one, here or in an installed copy of this project."""
    written = written.removeprefix("./")
    if inside := _installed_part(written):
        return "/" in inside and f"/{cited}".endswith(f"/{inside}")
    if written.startswith(("/", "~", "../")) or ":" in written:
        return "/" in cited and written.endswith(f"/{cited}")
    return f"/{cited}".endswith(f"/{written}") or written in (f"a/{cited}", f"b/{cited}")


def _installed_part(path: str) -> str:
    """Return what follows the folder of installed packages in a path, if it has one."""
    ends = [at + len(folder) for folder in _INSTALLED if (at := f"/{path}".rfind(folder)) >= 0]
    return f"/{path}"[max(ends) :] if ends else ""


def _wholes(code: Iterable[str]) -> dict[str, set[str]]:
    wholes: dict[str, set[str]] = {}
    for word in code:
        found = terms.of_text(word)
        for at, whole in enumerate(found):
            # A compound's term follows those of its parts.
            for part in reversed(found[:at]):
                if part == whole or part not in whole:
                    break
                wholes.setdefault(part, set()).add(whole)
    return wholes


def _passages(text: str) -> Iterator[list[str]]:
    """Yield the words of each paragraph. A long one is cut into pieces that overlap by half."""
    paragraphs = [_telling(each) for each in text.split("\n\n")]
    whole = list(dict.fromkeys(word for words in paragraphs for word in words))
    for words in [whole] if len(whole) <= _PASSAGE_WORDS else paragraphs:
        step = _PASSAGE_WORDS // 2
        for first in range(0, max(1, len(words) - step), step):
            if passage := words[first : first + _PASSAGE_WORDS]:
                yield passage


def _telling(text: str) -> list[str]:
    every = dict.fromkeys(function_words.telling_terms(text))
    return [word for word in every if word not in _FILLER and not word.isdigit()]


def _ends(text: str) -> str:
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _looks_like_code(word: str) -> bool:
    inner = word.strip("'\"(),.;:!?")
    is_camel = inner[1:] != inner[1:].lower() and not inner.isupper()
    return is_camel or word.endswith("()") or any(mark in inner for mark in "`_.")
