"""Reads a prompt as the words that tell its topic, and the symbols and files that it names.

A path counts only as a path, and a traceback only for its error and its innermost frame in a cited file.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from stilltrue.git.trees import Tree
from stilltrue.memory import function_words, terms

MAX_CHARACTERS = 200_000
_MAX_FRAMES = 200
_MAX_NAME = 300
"""A longer word is data, such as base64."""
_MAX_PARAGRAPH = 2000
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
_LIBRARIES = """
    /node_modules/ /site-packages/ /dist-packages/ /lib/python /vendor/ /gems/ /pkg/mod/ /local/go/ /.cargo/
    /rustc/
""".split()
_TOKEN = r"(?:\w+:/+(?:[\w.-]+:\d+)?)?(?:/[(\[]+[\w.-]+[)\]]+|[\w.@~+/-])+(?:#L[\dL-]+)?"
"""A word, a path or a URL. A folder may be in brackets, as in `app/[id]/page.tsx`."""

CitedAs = Callable[[str], Collection[str]]
"""Returns the cited paths whose last part is this file name."""


class Prompt:
    def __init__(self, text: str, tree: Tree, cited_as: CitedAs) -> None:
        self._tree, self._cited_as = tree, cache(cited_as)
        self.files: set[str] = set()
        """The cited files that it names."""
        self.symbols: set[str] = set()
        """The terms for the symbols that it names."""
        text = self._without_frames(_normalized(text, tree.checkout.root))
        if len(text) > _MAX_PARAGRAPH:
            from stilltrue.memory import pastes

            text = pastes.abridged(text)
        text = self._without_paths(text)
        code = dict.fromkeys(word for word in text.split() if _looks_like_code(word))
        self.symbols |= terms.names_in(" ".join(code))
        self.wholes = _wholes(code)
        """For each part of a compound name, the terms of the names that it is a part of."""
        self.passages = list(dict.fromkeys(_passages(text)))
        """Its telling words, a few sentences at a time, so that a long paste cannot drown the request."""
        self.size = sum(map(self.count, self.passages))

    def count(self, passage: Sequence[str]) -> int:
        """Count the words of a passage, and each compound name as one."""
        return sum(word not in self.wholes for word in passage)

    def _without_frames(self, text: str) -> str:
        if "\n" not in text:
            return text
        from stilltrue.memory import tracebacks

        text, frames = tracebacks.split(text)
        for path, symbol in list(dict.fromkeys(frames))[:_MAX_FRAMES]:
            if self._note_file(path):
                self.symbols |= terms.of_names([symbol])
                break
        return text

    def _without_paths(self, text: str) -> str:
        # Only quotes show where a path with spaces starts.
        for quoted in {each for quote in "\"'`" for each in text.split(quote)[1:-1]}:
            path = quoted.removeprefix("./")
            if " " in path and _has_ending(path) and path in self._namesakes(path):
                self.files.add(path)
                text = text.replace(quoted, "")
        if not any(map(_may_be_path, text.split())):
            return text  # Most prompts are spared compiling the pattern.
        return re.sub(_TOKEN, lambda found: self._as_words(found[0]), text)

    def _as_words(self, token: str) -> str:
        """Note a token if it is a cited path, and return what is left of it as words."""
        if not _may_be_path(token):
            return token
        path = token.partition("#")[0].removeprefix("@").rstrip(".")
        is_cited, is_library = self._note_file(path), _is_library(path)
        if not (is_cited or is_library or _is_file(path)):
            return token.replace("/", " ")
        # A memory may speak of a file that it does not cite.
        is_local = is_cited or not (is_library or _is_absolute(path))
        term = terms.of_file_name(path.rpartition("/")[2]) if is_local else ""
        return f"{term}." if token.endswith(".") else term

    def _note_file(self, written: str) -> bool:
        """Note the cited file that a path stands for, and return whether there is exactly one."""
        found = self._cited_files(written.removeprefix("file://").removeprefix("./"))
        if len(found) == 1:
            self.files.update(found)
        return len(found) == 1

    def _cited_files(self, path: str) -> list[str]:
        cited = self._namesakes(path)
        if not cited or path in cited:
            return [path] if cited else []
        if _is_library(path):
            # A Python project may be installed, as tox does it, and its import name is its own.
            inside = path.partition("-packages/")[2]
            return [each for each in cited if "/" in inside and inside in (each, each.removeprefix("src/"))]
        if not _is_absolute(path) and self._tree.exists(path):
            return []
        if shortened := [each for each in cited if each.endswith(f"/{path}")]:
            return shortened
        folder = os.path.basename(self._tree.checkout.root)
        return sorted((each for each in cited if _is_copy(path, each, folder)), key=len)[-1:]

    def _namesakes(self, path: str) -> Collection[str]:
        name = path.rpartition("/")[2]
        return self._cited_as(name) if name and path.isprintable() else ()


def _is_copy(path: str, cited: str, folder: str) -> bool:
    """Return whether a path is that of a cited file in a diff, in another checkout or on a server."""
    if not path.endswith(f"/{cited}"):
        return False
    before = path.removesuffix(f"/{cited}")
    if before in ("a", "b") or f"/{before}".endswith(f"/{folder}"):
        return True
    if path.startswith("http") and "://localhost" not in path:
        return f"/{folder}/blob/" in before
    return "/" in cited and _is_absolute(path)


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~", "../")) or ":" in path


def _is_library(path: str) -> bool:
    return any(folder in f"/{path}" for folder in _LIBRARIES)


def _may_be_path(word: str) -> bool:
    """Return whether a word has a folder or an ending, or is like `Makefile`."""
    return "/" in word or "." in word.strip(".") or "file" in word[1:]


def _is_file(path: str) -> bool:
    """Return whether a path is surely that of a file. `Node.js` and `and/or` are none."""
    if "/" in path:
        return _has_ending(path)
    return path[:1].islower() and "." in path and path.rpartition(".")[2] in terms.ENDINGS.split("|")


def _has_ending(path: str) -> bool:
    _, dot, ending = path.rpartition(".")
    return bool(dot) and ending.isalnum() and ending[0].isalpha()


def _normalized(text: str, root: str) -> str:
    """Return a text of bounded length, without colours, and with the paths under the root made relative."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    text, root = text.replace("\\\\", "/").replace("\\", "/"), root.replace("\\", "/")
    return re.sub(rf"(?<![\w.-]){re.escape(root)}/", "./", text) if root in text else text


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


def _passages(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the words of each paragraph. A long one is cut into pieces that overlap by half."""
    pieces = [_telling(each) for each in dict.fromkeys(_pieces(text))]
    whole = list(dict.fromkeys(word for words in pieces for word in words))
    step = _PASSAGE_WORDS // 2
    for words in [whole] if len(whole) <= _PASSAGE_WORDS else pieces:
        for first in range(0, max(1, len(words) - step), step):
            if passage := words[first : first + _PASSAGE_WORDS]:
                yield tuple(passage)


def _pieces(text: str) -> Iterator[str]:
    """Yield each paragraph, or each line and sentence of one that is so long that it must be a paste."""
    for paragraph in text.split("\n\n"):
        if len(paragraph) <= _MAX_PARAGRAPH:
            yield paragraph
        else:
            yield from paragraph.replace(". ", "\n").split("\n")


def _telling(text: str) -> list[str]:
    every = dict.fromkeys(function_words.telling_terms(text))
    return [word for word in every if word not in _FILLER and not word.isdigit()]


def _looks_like_code(word: str) -> bool:
    inner = word.strip("'\"(),.;:!?")
    if len(inner) > _MAX_NAME or not inner.strip("_"):
        return False
    is_camel = inner[1:] != inner[1:].lower() and not inner.isupper()
    return is_camel or word.endswith("()") or any(mark in inner for mark in ("`", "_", ".", "::"))
