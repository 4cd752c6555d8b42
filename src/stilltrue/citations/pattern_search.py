"""Searches the files of a glob for a pattern, leaving out the contents in which it was searched for before.

A search returns a *finding*, which is plain data for the cache. It has one of these:

- `problem`: why the pattern cannot be searched for.
- `path`, `line` and `text`: where it first occurs.
- `searched` and `obstacle`: the folders that had text, and what could not be searched.

It `is_unsettled` if a file was saved during the search. It must then not be cached.
"""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from stilltrue.base import budget, digests, fields, globs, textfile
from stilltrue.citations import cache
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.git import CommitTree, Tree, snapshots
from stilltrue.git.trees import citable_bytes, is_notebook

RETRY_SECONDS = 300
"""A pattern that ran out of time is tried again after this long, since the machine may have been slow."""
MAX_KEPT_BYTES = 64 * 2**20
_MAX_PATTERNS = 1000
_MAX_LEDGERS = 64
_IMPORT_COST = 100
_BINARY = 1
_OUT_OF_REACH = (snapshots.SKIPPED, snapshots.UNREADABLE)
# These only keep a folder in git, and may stay behind when its files move.
_PLACEHOLDERS = (".gitkeep", "/.keep")
_NOT_TEXT = r"[\x00-\x08\x0e-\x1a\ufffd]"


class _Ledger:
    """Records which patterns have been searched for in which contents. The patterns of a glob share one.

    A content goes by a short name, and has one bit for `_BINARY` and then one for each pattern in `hits`.
    """

    def __init__(self, saved: Any, ids: dict[str, str]) -> None:
        saved = saved if saved and len(saved["hits"]) < _MAX_PATTERNS else {"hits": {}, "contents": {}}
        self.hits: dict[str, dict[str, fields.Json]] = saved["hits"]
        """For each pattern, the contents in which it occurs or ran out of time."""
        self.names = {path: _name(path, id) for path, id in ids.items() if snapshots.is_content(id)}
        self.unread = [path for path, id in ids.items() if id.startswith(_OUT_OF_REACH)]
        self.paths = {name: path for path, name in reversed(self.names.items())}
        """The first file that has each content."""
        self._groups = {int(bits, 16): set(names) for bits, names in saved["contents"].items()}
        # Some contents that are gone are kept, as another branch or worktree may have them.
        if sum(map(len, self._groups.values())) > 2 * len(self.paths) + 100:
            for names in self._groups.values():
                names.intersection_update(self.paths)
            for hits in self.hits.values():
                for name in hits.keys() - self.paths.keys():
                    del hits[name]
        self._bits = {name: bits for bits, names in self._groups.items() for name in names}
        self._groups[0] = self.paths.keys() - self._bits.keys()

    def bit(self, pattern: str) -> int:
        self.hits.setdefault(pattern, {})
        return 2 << list(self.hits).index(pattern)

    def to_visit(self, pattern: str) -> list[str]:
        """Return the files that are new to a pattern or hold a hit, in the order of search."""
        done = self.bit(pattern) | _BINARY
        names = set(self.hits[pattern]).union(
            *(each for bits, each in self._groups.items() if not bits & done)
        )
        return sorted(sorted(self.paths[name] for name in names if name in self.paths), key=is_notebook)

    def mark(self, name: str, bit: int) -> None:
        before = self._bits.get(name, 0)
        self._groups[before].discard(name)
        self._bits[name] = before | bit
        self._groups.setdefault(before | bit, set()).add(name)

    def texts(self) -> Iterator[str]:
        return (path for path, name in self.names.items() if self._bits.get(name) != _BINARY)

    def as_json(self) -> fields.Json:
        contents = {f"{bits:x}": list(names) for bits, names in self._groups.items() if bits and names}
        return {"hits": self.hits, "contents": contents}


def _name(path: str, id: str) -> str:
    """Return a content's name. A notebook is searched in another way than the same bytes in another file."""
    return id[:20] + (".ipynb" if is_notebook(path) else "")


class PatternSearch:
    """Serves one pass. It keeps the text that it has read, up to a limit, for the next pattern."""

    def __init__(self, results: cache.ResultCache) -> None:
        self._results = results
        self._ledgers: dict[bytes, _Ledger] = {}
        self._texts: dict[str, str | None] = {}
        self._kept_bytes = 0

    def in_tree(self, anchor: PatternAnchor, tree: Tree) -> fields.Json:
        ids = tree.snapshot(anchor.glob).ids
        budget.spend(len(ids) / 1000)
        key = cache.key("patterns searched", anchor.glob, tree.prefix)
        ledger = self._ledger(key, ids)
        pattern = digests.of_parts(anchor.kind, anchor.pattern, anchor.only_sources)
        if pattern not in ledger.hits and (problem := _problem(anchor)):
            return {"problem": problem}
        new: dict[str, str] = {}
        finding: fields.Json = {}
        for path in ledger.to_visit(pattern):
            hit = ledger.hits[pattern].get(ledger.names[path])
            if hit and not cache.has_lapsed(hit):
                finding = _placed(hit, tree.prefix + path)
                break
            new[path] = ids[path]
        is_unsettled = False
        if new:
            try:
                found, is_unsettled = self._search(anchor, tree, new, ledger, pattern)
            finally:
                # What was searched before the budget ran out is kept.
                self._results.put(key, ledger.as_json())
            finding = found or finding
        return {**(finding or _nothing_found(anchor, tree, ledger)), "is_unsettled": is_unsettled}

    def _search(
        self, anchor: PatternAnchor, tree: Tree, ids: dict[str, str], ledger: _Ledger, pattern: str
    ) -> tuple[fields.Json, bool]:
        """Enter files in the ledger up to the first finding. Return that, and whether it is unsettled."""
        matcher, bit, hits = _Matcher(anchor), ledger.bit(pattern), ledger.hits[pattern]
        is_unsettled = False
        for path, text, is_as_hashed in self._read(tree, ids):
            found = {} if text is None else matcher.find(path, text)
            is_unsettled |= not is_as_hashed
            if is_as_hashed:
                name = ledger.names[path]
                hits.pop(name, None)
                if found:
                    hits[name] = found
                ledger.mark(name, _BINARY if text is None else bit)
            if found:
                return _placed(found, tree.prefix + path), is_unsettled
        return {}, is_unsettled

    def _ledger(self, key: bytes, ids: dict[str, str]) -> _Ledger:
        if key not in self._ledgers:
            budget.spend(len(ids) / 50)
            if len(self._ledgers) >= _MAX_LEDGERS:
                del self._ledgers[next(iter(self._ledgers))]
            self._ledgers[key] = _Ledger(self._results.get(key), ids)
        return self._ledgers[key]

    def _read(self, tree: Tree, ids: dict[str, str]) -> Iterator[tuple[str, str | None, bool]]:
        """Yield each path in order, with its text and whether that is the content which has the id."""
        unread = [path for path, id in ids.items() if id not in self._texts]
        is_fixed = isinstance(tree, CommitTree)
        # A commit's files come from git in batches.
        batched = {path for path in unread if is_fixed and not is_notebook(path)}
        batch = tree.read_all(path for path in unread if path in batched)
        for path, id in ids.items():
            if path not in batched and id in self._texts:
                yield path, self._texts[id], True
                continue
            file = next(batch) if path in batched else tree.read_at_cost(path, citable_bytes(path))
            text = _text(file.data) if file else None
            is_as_hashed = bool(file and (is_fixed or file.blob == id))
            # Each pattern goes through the files in the same order, so dropping the oldest would keep none.
            if is_as_hashed and self._kept_bytes + sys.getsizeof(text) <= MAX_KEPT_BYTES:
                self._texts[id] = text
                self._kept_bytes += sys.getsizeof(text)
            yield path, text, is_as_hashed


class _Matcher:
    def __init__(self, anchor: PatternAnchor) -> None:
        _pay_for_regex()
        from stilltrue.citations import regexes

        self._anchor, self._pattern = anchor, regexes.compiled(anchor.pattern)
        self._regexes = regexes

    def find(self, path: str, text: str) -> fields.Json:
        """Return the finding for one text, without its path. It is empty if the pattern does not occur."""
        is_present = self._anchor.kind == "present"
        with_outputs = is_present and not self._anchor.only_sources
        try:
            hit = self._regexes.first_hit(self._pattern, path, text, with_outputs=with_outputs)
        except TimeoutError:
            return cache.lapsing({"problem": self._regexes.TOO_SLOW}, RETRY_SECONDS)
        if not hit:
            return {}
        if is_present:
            return {"line": hit[0], "text": ""}
        from stilltrue import screen

        return {"line": hit[0], "text": screen.masked_line(hit[1], hit[2]).strip()[:200]}


def _pay_for_regex() -> None:
    budget.spend(2 if "regex" in sys.modules else _IMPORT_COST)


def _problem(anchor: PatternAnchor) -> str:
    _pay_for_regex()
    from stilltrue.citations import regexes

    return regexes.problem_with(anchor.pattern)


def _placed(found: fields.Json, path: str) -> fields.Json:
    return {**found, "path": path} if "line" in found else found


def _nothing_found(anchor: PatternAnchor, tree: Tree, ledger: _Ledger) -> fields.Json:
    def has_text(folder: str) -> bool:
        paths = (tree.prefix + path for path in ledger.texts() if not path.endswith(_PLACEHOLDERS))
        return any(not folder or f"{path}/".startswith(f"{folder}/") for path in paths)

    searched = list(filter(has_text, {"", *anchor.folders, *globs.fixed_starts(anchor.glob)}))
    for path in ledger.unread:
        if _text(tree.head(path)) is not None:
            obstacle = f"{tree.prefix}{path} is not checked out, or is too large to search"
            return {"searched": searched, "obstacle": obstacle}
    return {"searched": searched}


def _text(data: bytes) -> str | None:
    """Return the text in a file, or None if it is binary. Git takes any file with a NUL for binary."""
    if (text := textfile.source(data)) is not None:
        return text
    start = data[:8000]
    for encoding in (json.detect_encoding(start), "utf-8"):
        sample = start.decode(encoding, "replace")
        # Most bytes decode as UTF-16, but only text comes out as mostly ASCII or with a mark.
        is_plausible = encoding == "utf-16" or len(sample.encode("ascii", "ignore")) > len(sample) / 2
        if (
            is_plausible
            and len(re.findall(_NOT_TEXT, sample)) <= max(1, len(sample) // 100) < len(sample) / 8
        ):
            return data.decode(encoding, "replace").replace("\r\n", "\n")
    return None
