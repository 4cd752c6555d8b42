"""Searches source code for the names that instruction files use, and passes over comments and documents."""

import re
from collections.abc import Iterator, Mapping, Set
from functools import lru_cache
from typing import NamedTuple

PROSE = (".md", ".mdc", ".mdx", ".markdown", ".rst", ".txt", ".cursorrules", ".windsurfrules", ".clinerules")
"""Changelogs and old plans go on naming what the code has lost, so they are no evidence."""

_NOT_CODE = re.compile(
    r"(?:\.(?:lock|lockb|sum|log|jsonl|bak|backup|orig|old|patch|diff|map|svg|min\.js|tsbuildinfo|adoc|png|jpe?g"
    r"|gif|ico|webp|pdf|woff2?|ttf|mp[34]|zip|gz|wasm|bin|db|cast)|[-.]lock\.(?:json|yaml))$"
    r"|\.(?:md|bak|backup)\.|(?:^|/)(?:node_modules|[._]?archived?|\.specstory|\.yarn|\.next)/"
)
_CODE_AS_TEXT = re.compile(r"(?:CMakeLists|requirements|constraints)[^/]*\.txt$|requirements/")
_TEST = re.compile(
    r"(?i:(?:^|/)_*(?:tests?|specs?|e2e|fixtures?|mocks?|testdata|snapshots|examples?)_*/|[._-](?:test|spec)s?\.|(?:^|/)test_)"
    r"|Tests?[./]"
)
_WORD_BYTES = bytes(bytes([c]).lower()[0] if re.match(rb"\w", bytes([c])) else 32 for c in range(256))
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
# The first group is a comment. Strings are matched too, so that nothing inside them starts one.
_SLASHES = re.compile(rf"((?<![:\\])//.*|(?<![\w/*.])/\*[\s\S]*?\*/)|{_STRING}")
_HASHES = re.compile(rf"((?<!\S)#.*)|{_STRING}")
_PYTHON = re.compile(rf'(#.*|^[ \t]*r?"""[\s\S]*?""")|"""[\s\S]*?"""|{_STRING}', re.MULTILINE)
_COMMENTS = {
    **dict.fromkeys(
        "c cc cjs cpp cs cts dart go gradle h hpp java js jsonc jsx kt kts mjs".split(), _SLASHES
    ),
    **dict.fromkeys("mts php prisma proto rs scala scss sol svelte swift ts tsx vue zig".split(), _SLASHES),
    **dict.fromkeys(
        "bash cfg Dockerfile ex exs ini Makefile mk nix ps1 rb sh toml yaml yml".split(), _HASHES
    ),
    **dict.fromkeys(("py", "pyi"), _PYTHON),
}
_WITHIN_A_WORD = re.compile(r"\w\w", re.ASCII)
_MAX_LINE = 400


class Hit(NamedTuple):
    path: str
    text: str
    """The line, or the part of a long one that is around what was found."""


def is_code(path: str) -> bool:
    return (not path.lower().endswith(PROSE) or bool(_CODE_AS_TEXT.search(path))) and not _NOT_CODE.search(
        path
    )


@lru_cache(maxsize=2**14)
def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def words_of(data: bytes) -> set[bytes]:
    """Return the words of a text, in lower case."""
    return set(data.translate(_WORD_BYTES).split())


def uncommented(path: str, text: str) -> str:
    pattern = _COMMENTS.get(re.split(r"[./]", path)[-1])
    if not pattern:
        return text
    return pattern.sub(lambda found: "\n" * found[1].count("\n") if found[1] else found[0], text)


class Corpus:
    """Holds the texts of files. Words of the vocabulary are found through an index, and others by a scan."""

    def __init__(self, files: Mapping[str, bytes], vocabulary: Set[bytes]) -> None:
        self._files, self._vocabulary = files, vocabulary
        self._texts: dict[str, str] = {}
        self._holders: dict[bytes, set[str]] = {}
        for path, data in files.items():
            for word in words_of(data) & vocabulary:
                self._holders.setdefault(word, set()).add(path)

    def text(self, path: str) -> str:
        """Return a file without its comments, or an empty string for one that is not code."""
        if path not in self._texts:
            text = self._files.get(path, b"").decode(errors="replace").replace("\r\n", "\n")
            self._texts[path] = uncommented(path, text)
        return self._texts[path]

    def holders(self, text: str, *, any_case: bool = False) -> list[str]:
        """Return the files that may hold a text, if only in a comment."""
        wanted = text.encode(errors="replace")
        indexed = [self._holders.get(word, set()) for word in words_of(wanted) & self._vocabulary]
        paths = set.intersection(*sorted(indexed, key=len)) if indexed else self._files
        return sorted(path for path in paths if any_case or wanted in self._files[path])

    def find(self, text: str, *, any_case: bool = False) -> Iterator[Hit]:
        """Yield each line of code that holds a text, unless as a part of a longer word."""
        for path in self.holders(text, any_case=any_case):
            yield from (Hit(path, line) for line in lines_with(text, self.text(path), any_case=any_case))

    def contains(self, text: str) -> bool:
        """Return whether a text is anywhere at all, also in a comment or a longer word."""
        wanted = text.encode(errors="replace")
        return any(wanted in data for data in self._files.values())

    def mentions(self, word: str) -> bool:
        """Return whether the code holds a word in any case, also within a longer one."""
        wanted = word.lower().encode(errors="replace")
        holders = (path for path, data in self._files.items() if wanted in data.lower())
        return any(word.lower() in self.text(path).lower() for path in holders)

    def has(self, text: str, *, any_case: bool = False) -> bool:
        return any(self.find(text, any_case=any_case))


def lines_with(wanted: str, text: str, *, any_case: bool = False) -> Iterator[str]:
    if not wanted:
        return
    # A pattern that starts with plain text is searched for much faster than one that first looks behind.
    pattern = re.escape(wanted) + (r"(?!\w)" if re.match(r"\w", wanted[-1]) else "")
    for found in re.finditer(pattern, text, re.ASCII | (re.IGNORECASE if any_case else 0)):
        start, end = found.span()
        if not (start and _WITHIN_A_WORD.match(text, start - 1)):
            before = text[max(0, start - _MAX_LINE) : start].rpartition("\n")[2]
            yield before + found[0] + text[end : end + _MAX_LINE].partition("\n")[0]
