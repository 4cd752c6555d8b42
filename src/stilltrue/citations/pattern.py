"""Makes and checks citations that a regular expression occurs, or does not occur, in a glob's files."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import regex

from stilltrue.base import globs, textfile
from stilltrue.citations.anchors import Citation, written
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.citations.target import Target
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Tree
from stilltrue.git.trees import citable_bytes

# A pattern may come from someone else, so it gets a deadline, which the standard `re` does not offer.
SECONDS_PER_FILE = 1.0
MAX_REPEATS = 10_000
# These only keep a folder in git, and may stay behind when its files move.
_PLACEHOLDERS = (".gitkeep", "/.keep")
_NOT_TEXT = regex.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")


def make(target: Target, files: Files) -> PatternAnchor:
    anchor = PatternAnchor("absent" if target.kind == "absent" else "present", target.path, target.name)
    search = _Search(anchor)
    now = search.run(files.tree)
    if now.status != "valid":
        problem = "cannot be checked" if now.status == "unavailable" else "does not hold now"
        raise InputError(f"{now.cite} {problem}: {now.note}")
    notebooks = filter(_is_notebook, files.tree.paths())
    if anchor.kind == "present" and any(globs.matches(anchor.glob, path) for path in notebooks):
        in_sources = anchor._replace(only_sources=True)
        return in_sources if check(in_sources, files).status == "valid" else anchor
    chosen = globs.fixed_starts(anchor.glob)
    if anchor.kind == "absent" and len(chosen) > 1:
        return anchor._replace(folders=tuple(filter(search.has_looked_in, chosen)))
    return anchor


def check(anchor: PatternAnchor, files: Files) -> Citation:
    return _Search(anchor).run(files.tree)


class _Search:
    def __init__(self, anchor: PatternAnchor) -> None:
        self._anchor = anchor
        self._searched: list[str] = []
        self._obstacles: list[str] = []

    def run(self, tree: Tree) -> Citation:
        anchor = self._anchor
        found = Citation(written(anchor), "valid", anchor.glob)
        try:
            pattern = compiled(anchor.pattern)
            with_outputs = anchor.kind == "present" and not anchor.only_sources
            for path, text in self._texts(tree, ""):
                if hit := _first_hit(pattern, path, text, with_outputs=with_outputs):
                    return _occurrence(anchor, path, *hit)
        except regex.error as error:
            note = f"the pattern is not a regular expression ({error})"
            return found._replace(status="unavailable", note=note)
        except TimeoutError:
            return found._replace(status="unavailable", note="the pattern takes too long; simplify it")
        if self._obstacles:
            return found._replace(status="unavailable", note=self._obstacles[0])
        if not self._searched:
            return found._replace(status="missing", note="no file matches the glob, or none that is text")
        if anchor.kind == "present":
            return found._replace(status="changed", note="the pattern occurs nowhere in the glob")
        if emptied := [folder for folder in anchor.folders if not self.has_looked_in(folder)]:
            return found._replace(status="missing", note=f"no file in {emptied[0]} matches the glob any more")
        return found

    def has_looked_in(self, folder: str) -> bool:
        return not folder or any(f"{path}/".startswith(f"{folder}/") for path in self._searched)

    def _texts(self, tree: Tree, prefix: str) -> Iterator[tuple[str, str]]:
        """Yield the glob's text files in a tree and in the repositories inside it, and note obstacles."""
        glob = self._anchor.glob
        listed = (*tree.paths(), *tree.too_large())
        unread = {path for path in listed if globs.matches(glob, prefix + path)}
        notebooks = sorted(filter(_is_notebook, unread))
        others = tree.read_all(sorted(unread.difference(notebooks)))
        for file in filter(None, chain(others, (tree.read(path, citable_bytes(path)) for path in notebooks))):
            unread.remove(file.path)
            if (text := _text(file.data)) is not None:
                if not file.path.endswith(_PLACEHOLDERS):
                    self._searched.append(prefix + file.path)
                yield prefix + file.path, text
        for path in sorted(unread):
            if (path in tree.too_large() or tree.unavailable(path)) and _text(tree.head(path)) is not None:
                self._obstacles.append(f"{prefix}{path} is not checked out, or is too large to search")
        for folder, inner in tree.repositories(lambda path: globs.matches(glob, f"{prefix}{path}/")):
            place = prefix + folder
            if not inner:
                advice = "run 'git submodule update --init --recursive', or narrow the glob"
                self._obstacles.append(f"the submodule {place} is not checked out; {advice}")
                continue
            try:
                yield from self._texts(inner, f"{place}/")
            except OutsideError as error:
                self._obstacles.append(f"the repository in {place} cannot be read: {error}")


def _is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def _text(data: bytes) -> str | None:
    """Return the text in a file, or None if it is binary. Git takes any file with a NUL for binary."""
    if (text := textfile.source(data)) is not None:
        return text
    start = data[:8000]
    for encoding in (json.detect_encoding(start), "utf-8"):
        sample = start.decode(encoding, "replace")
        # Most bytes decode as UTF-16, but only text comes out as mostly ASCII or with a mark.
        is_plausible = encoding == "utf-16" or len(sample.encode("ascii", "ignore")) > len(sample) / 2
        if is_plausible and len(_NOT_TEXT.findall(sample)) <= max(1, len(sample) // 100) < len(sample) / 8:
            return data.decode(encoding, "replace").replace("\r\n", "\n")
    return None


def _first_hit(
    pattern: regex.Pattern[str], path: str, text: str, *, with_outputs: bool
) -> tuple[int, str] | None:
    """Return the number and the text of the first line on which a pattern occurs."""
    if _is_notebook(path):
        from stilltrue.citations.languages import notebook
        from stilltrue.citations.parsing.stream import Unparsable

        with suppress(Unparsable):
            lines = notebook.searchable(text)
            if hit := _first_hit(pattern, "", "\n".join(line for _, line in lines), with_outputs=False):
                return lines[hit[0] - 1]
            if not with_outputs:
                return None
    if not text or not (found := pattern.search(text, timeout=SECONDS_PER_FILE)):
        return None
    line = text.count("\n", 0, found.end() - len(found[0].lstrip())) + 1
    return line, text.split("\n")[line - 1]


def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern, refusing many counted repeats: compiling unrolls them, and has no deadline."""
    repeats = 1
    for count in regex.findall(r"\{0*(\d{1,9})", pattern):
        repeats *= max(int(count), 1)
    if repeats > MAX_REPEATS:
        raise TimeoutError
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (RecursionError, ValueError, KeyError):
        raise regex.error("it cannot be compiled") from None


def _occurrence(anchor: PatternAnchor, path: str, line: int, text: str) -> Citation:
    found = Citation(written(anchor), "valid", path, start=line, end=line)
    if anchor.kind == "present":
        return found
    from stilltrue import screen

    diff = f"+{screen.mask(text).strip()[:200]}"
    return found._replace(status="changed", note=f"the pattern occurs at {path}:{line}", diff=diff)
