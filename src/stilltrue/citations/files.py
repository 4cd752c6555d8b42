"""Gives one pass of checks the files of a tree, parsing each at most once."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stilltrue.base import fields
from stilltrue.citations import cache
from stilltrue.errors import InputError
from stilltrue.git import CommitTree, File, Tree
from stilltrue.git.trees import citable_bytes

# A hook that finds its answers in the cache needs none of these, so they are imported on first use.
if TYPE_CHECKING:
    from stilltrue.citations.documents import Document
    from stilltrue.citations.kept import KeptDocuments
    from stilltrue.citations.pattern_search import PatternSearch
    from stilltrue.citations.renames import RenamedFiles
    from stilltrue.citations.search import WordSearch


class Files:
    def __init__(self, tree: Tree, results: cache.ResultCache) -> None:
        self.tree = tree
        self.results = results
        self.opened: set[str] = set()
        """The paths whose documents have been asked for."""
        self._blobs_read: dict[str, set[str]] = {}
        self._lost_blobs: set[str] = set()
        self._commit: tuple[str, Files | None] | None = None

    @cached_property
    def search(self) -> "WordSearch":
        from stilltrue.citations.search import WordSearch

        return WordSearch(self.tree)

    @cached_property
    def renames(self) -> "RenamedFiles":
        from stilltrue.citations.renames import RenamedFiles

        return RenamedFiles(self.tree, self.results)

    @cached_property
    def patterns(self) -> "PatternSearch":
        from stilltrue.citations.pattern_search import PatternSearch

        return PatternSearch(self.results)

    @cached_property
    def kept(self) -> "KeptDocuments":
        from stilltrue.citations.kept import KeptDocuments

        return KeptDocuments(self.results)

    def document(self, path: str) -> "Document | None":
        """Return a file, or None if it cannot be read. The most recently used ones are kept."""
        self.opened.add(path)
        if document := self.kept.get(path):
            return document
        if not (file := self.tree.read(path, citable_bytes(path))):
            return None
        document = self.kept.add(file)
        self._blobs_read.setdefault(path, set()).add(document.blob)
        return document

    def release(self) -> None:
        """Free the files that are no longer kept. No check may be under way."""
        if "kept" in vars(self):
            self.kept.release()

    def _is_as_hashed(self, path: str) -> bool:
        """Return whether a file that was read is the one that was hashed. It may have been saved between."""
        return all(blob == self.tree.blob(path) for blob in self._blobs_read.get(path, ()))

    def keep(self, key: bytes, result: fields.Json, paths: Collection[str]) -> None:
        """Cache a result that rests on some files. If one passed the cap on parsing, it soon lapses."""
        if all(map(self._is_as_hashed, paths)):
            is_lasting = "kept" not in vars(self) or self.kept.parses.refused.isdisjoint(paths)
            self.results.put(key, result if is_lasting else cache.lapsing(result, cache.REFUSAL_SECONDS))

    def require(self, path: str) -> "Document":
        """Return the file that a new citation names, or raise an error that says why it cannot be cited."""
        if document := self.document(path):
            return document
        if self.tree.exists(path):
            cause = "not a file"
            if self.tree.unavailable(path):
                cause = f"unreadable or over {citable_bytes(path) // 2**20} MiB"
            raise InputError(f"{path or '.'} is {cause}; cite that it is there with exists:{path}")
        if self.tree.unavailable(path):
            raise InputError(f"{path} is not checked out here; check it out to cite it")
        ending = "/" + path.rpartition("/")[2]
        namesakes = [each for each in self.tree.paths() if f"/{each}".endswith(ending)]
        meant = sorted(filter(self.tree.exists, namesakes))
        if 0 < len(meant) < 4:
            raise InputError(f"{path} does not exist; did you mean {' or '.join(meant)}?")
        raise InputError(f"{path} does not exist; cite PATH, PATH:START-END or PATH::SYMBOL")

    def earlier(self, path: str, blob: str) -> "Document | None":
        """Return a version of a file by the id of its content, if git has it."""
        if blob == self.tree.blob(path):
            return self.document(path)
        if not blob or blob in self._lost_blobs:
            return None
        if document := self.kept.get(path, blob):
            return document
        if data := self.tree.checkout.run("cat-file", "blob", blob, ok=(0, 128)):
            return self.kept.add(File(path, data), blob)
        self._lost_blobs.add(blob)
        return None

    def at(self, commit: str) -> "Files | None":
        """Return the files of a commit, if git has it. Words are searched for here, which is quicker."""
        if not self._commit or self._commit[0] != commit:
            checkout, then = self.tree.checkout, None
            if commit.isalnum() and checkout.commit(commit):
                then = Files(CommitTree(checkout, commit), self.results)
                then.search = self.search
                then.kept.max_bytes //= 4
            self._commit = commit, then
        return self._commit[1]

    def cached_answer(self, path: str, question: object, answer: Callable[["Document"], Any]) -> Any:
        """Answer a question about a file, from the cache if it has been answered for the same content."""
        key = cache.key("answer", question, path, self.tree.blob(path))
        known = self.results.get(key)
        if not known or cache.has_lapsed(known):
            document = self.document(path)
            if not document:
                return None
            known = {"answer": answer(document)}
            self.keep(key, known, [path])
        return known["answer"]
