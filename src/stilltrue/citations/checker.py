"""Checks a citation: whether the tree still says what was cited.

The file reads in the order of a check, and the first step that has an answer ends it:

1. The kind of anchor. The other steps are for code: a file, some lines or a symbol.
2. The unchanged file.
3. The cache. Up to here no parser is loaded and no process starts, which is what keeps hooks fast.
4. The cited place, where the same tokens may still stand.
5. The rest of the file, where they may stand edited.
6. A move elsewhere, edited or not: of the whole file, by git's renames, or else by a search for words.
7. The verdict, with its diff.
8. The evidence, which can overrule that verdict either way. It is checked in the `evidence` package.

`Citations` and `Checker`, at the end, are how other packages come in.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.base import budget, digests, fields, textfile
from stilltrue.citations import anchors, cache
from stilltrue.citations.anchors import Anchor, Citation, CodeAnchor, Ground
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError
from stilltrue.git import Checkout, CommitTree, Tree, WorkTree, refs
from stilltrue.git.checkout import read_git_file

if TYPE_CHECKING:
    from stilltrue.citations.code.counterparts import Counterpart
    from stilltrue.citations.code.matches import Match
    from stilltrue.citations.documents import Document
    from stilltrue.citations.evidence.checking import EvidenceCheck
    from stilltrue.citations.kept import KeptDocuments
    from stilltrue.citations.search import Question

_MAX_WATCHED = 8
"""A hasty check notices edits to the files that a failed search looked in, if they are no more than this."""
_MAX_RECENT = 32
"""One memory's anchors are asked about several times in a row."""
_COST_OF_CHECKING, _COST_OF_EXPLAINING = 12, 60
"""These are for the work on files that are already parsed."""


def _check(anchor: Anchor, files: Files, hasty: bool) -> Citation:
    """Step 1: choose the check by the kind of anchor. A kind's module is imported only when it is met."""
    if isinstance(anchor, CodeAnchor):
        return (
            _check_evidence(anchor, files, hasty)
            if _has_evidence(anchor)
            else _check_code(anchor, files, hasty)
        )
    from stilltrue.citations import other_anchors

    if isinstance(anchor, other_anchors.ExistsAnchor):
        from stilltrue.citations import exists

        return exists.check(anchor, files)
    if isinstance(anchor, other_anchors.DependencyAnchor):
        from stilltrue.citations import dependency

        return dependency.check(anchor, files)
    if isinstance(anchor, other_anchors.PatternAnchor):
        from stilltrue.citations import pattern

        return pattern.check(anchor, files)
    if isinstance(anchor, other_anchors.UnpinnedAnchor):
        return Citation(anchor.cite, anchor.status, "", note=anchor.note)
    return Citation(f"{anchor.kind}:", "unavailable", "", note="only a newer stilltrue can check this")


def _has_evidence(anchor: CodeAnchor) -> bool:
    return bool(anchor.evidence) and anchor.rules == anchors.EVIDENCE_RULES


def _check_evidence(anchor: CodeAnchor, files: Files, hasty: bool) -> Citation:
    """Steps 2 and 3 for all the files of the evidence, and otherwise the other steps and then step 8."""
    tree = files.tree
    stored = [(anchor.path, anchor.blob), *((each.path, each.blob) for each in anchor.evidence if each.blob)]
    blobs = [(path, tree.blob(path)) for path, _ in stored]
    gone = [each.path for each in anchor.evidence if each.role == "path" and not tree.exists(each.path)]
    if blobs == stored and not gone:
        return anchor.citation("valid")
    key = cache.key(anchor, tree.blob(anchor.path))
    seen = [key, blobs, gone]
    # Where the evidence holds, it is beside the point whether the very same tokens have turned up elsewhere.
    last_known = _check_code(anchor, files, hasty=True, key=key)
    found = _overruled(anchor, last_known, files, hasty, seen)
    if hasty or found.status == "valid":
        return found
    by_tokens = _check_code(anchor, files, hasty, key)
    return found if by_tokens == last_known else _overruled(anchor, by_tokens, files, hasty, seen)


def _overruled(anchor: CodeAnchor, by_tokens: Citation, files: Files, hasty: bool, seen: object) -> Citation:
    """Step 8: check the evidence, unless that has been done for the same content."""
    if by_tokens.status == "unavailable" or (
        by_tokens.status == "missing" and not files.tree.blob(anchor.path)
    ):
        return by_tokens
    key = cache.key(by_tokens, files.tree.blob(by_tokens.path), seen)
    cached = files.results.get(key)
    if cached and _stands(cached, key, files, hasty):
        return _cached_citation(cached)

    budget.spend(_COST_OF_CHECKING)
    from stilltrue.citations.evidence import checking, reports

    with files.search.recording() as asked:
        check = checking.EvidenceCheck(anchor, by_tokens, files)
    found = reports.verdict(anchor, check, files)
    if found.status != "unavailable":
        blobs = {path: files.tree.blob(path) for path in check.paths}
        paths = [anchor.path, *anchors.evidence_paths(anchor), *check.paths]
        files.keep(key, _result(found, blobs, [] if check.is_final else asked, files), paths)
    return found


def _cached_citation(cached: fields.Json) -> Citation:
    found = Citation(*cached["citation"])
    return found._replace(places=tuple(found.places))


def _check_code(anchor: CodeAnchor, files: Files, hasty: bool, key: bytes = b"") -> Citation:
    """Steps 2 and 3: answer from the file's hash or the cache if possible, and otherwise parse."""
    blob = files.tree.blob(anchor.path)
    if blob == anchor.blob:
        return anchor.citation("valid")
    key = key or cache.key(anchor, blob)
    cached = files.results.get(key)
    if cached and cache.has_lapsed(cached):
        cached = None
    if cached and _stands(cached, key, files, hasty):
        return _cached_citation(cached)
    if not blob and files.tree.unavailable(anchor.path):
        return anchor.citation("unavailable", note="the file cannot be read in this checkout")
    if not blob and files.tree.checkout.is_sparse() and (new_path := files.renames.left_out(anchor.path)):
        return anchor.citation("unavailable", note=f"the file is now {new_path}, which is not checked out")

    budget.spend(_COST_OF_CHECKING)
    check = _CodeCheck(anchor, files, key)
    document = check.document
    # A cached result that could not be reused shows that the cited file does not settle the question.
    if document and not cached and (found := check.cited_place(document) or check.rest_of_file(document)):
        files.keep(key, _result(found, {}, [], files), [anchor.path])
        return found
    return check.elsewhere()


def _result(found: Citation, seen: dict[str, str], asked: list["Question"], files: Files) -> fields.Json:
    """Return what to cache. `seen` has the hashes of the other files that a citation's status rests on.

    `asked` is the questions of a search that failed, to which a new or edited file could be an answer.
    """
    result: dict[str, object] = {"citation": found, "seen": seen}
    if asked:
        result |= {"asked": asked, "answers": files.search.digest(asked), "trees": files.search.states(asked)}
    return result


def _stands(cached: fields.Json, key: bytes, files: Files, hasty: bool) -> bool:
    """Return whether a cached result stands. A hasty check takes it that a failed search would fail again.

    If the tree has changed, that search's questions are put to the word index, which reads only what is new.
    """
    if not _is_reusable(cached, files.tree):
        return False
    if hasty or all(files.tree.state(glob) == state for glob, state in cached.get("trees", {}).items()):
        return True
    if files.search.digest(cached["asked"]) != cached["answers"]:
        return False
    files.results.put(key, {**cached, "trees": files.search.states(cached["asked"])})
    return True


def _is_reusable(cached: fields.Json, tree: Tree) -> bool:
    is_same = all(tree.blob(path) == blob for path, blob in cached["seen"].items())
    return is_same and not cache.has_lapsed(cached)


class _CodeCheck:
    """Runs the steps of one check that need a parser.

    A *match* is the cited code, unchanged. A *counterpart* is what it was probably edited into.
    """

    def __init__(self, anchor: CodeAnchor, files: Files, key: bytes) -> None:
        # Parsing starts here, and a hook that has its answer already must not pay for these imports.
        from stilltrue.citations.code import counterparts, matches, moves

        self.anchor = moves.restore_names(anchor, files)
        self.files = files
        self.key = key
        self.document = files.document(anchor.path)
        self.matches = matches.MatchFinder(self.anchor)
        self.moves = moves.MoveFinder(self.anchor, files)
        self.counterparts = counterparts.CounterpartFinder(self.anchor, files)

    def cited_place(self, document: "Document") -> Citation | None:
        """Step 4: look for the same code in the cited scope, on whatever lines it stands."""
        anchor = self.anchor
        if anchor.view in ("code", "keys", "comments") and document.refusal:
            # The same lines as plain text would not show that the code round them means the same.
            return anchor.citation("unavailable", note=f"the file is not parsed, because {document.refusal}")
        copies = self.matches.in_cited_scope(document)
        if match := self.matches.pick(copies):
            return self._unless_replaced(match, document)
        if lines := self.matches.as_plain_text(document):
            return anchor.citation("valid", lines=document.whole if anchor.kind == "file" else lines)
        if len(copies) > anchor.copies:
            note = f"the same code now stands {len(copies)} times here, and any could be the cited one"
            return anchor.citation("missing", note=note)
        return None

    def _unless_replaced(self, match: "Match", document: "Document") -> Citation:
        """Accept a match, unless other code in the file has taken over its job."""
        if self.anchor.kind == "symbol" and (later := self.counterparts.redefinition(match, document)):
            return self._changed(later)._replace(note="it is defined again further down")
        if self.anchor.kind == "lines" and (other := self.counterparts.replacement(match, document)):
            return self._changed(other)
        return self._valid(match, document)

    def rest_of_file(self, document: "Document") -> Citation | None:
        """Step 5: look for a clear edit in the cited file, which outranks any copy elsewhere."""
        if named := self.counterparts.by_name(document):
            return self._changed(named)
        if not self.anchor.symbol and (near := self.counterparts.in_scope(document)) and near.is_convincing:
            return self._changed(near)
        return None

    def elsewhere(self) -> Citation:
        """Step 6: look where the cited file has gone, and then in the files that could hold the code."""
        files = self.files
        with files.search.recording() as asked:
            found, looked_in = self._with_its_file() or self._by_search()
        watched = [found.path, *(twin.path for twin in self.anchor.twins)]
        # A move stands for as long as both files and the twins do, so reading it again needs no search.
        if found.status == "valid":
            asked = []
        elif len(looked_in) <= _MAX_WATCHED:
            watched += looked_in
        seen = {path: files.tree.blob(path) for path in watched}
        files.keep(self.key, _result(found, seen, asked, files), [self.anchor.path, *watched, *looked_in])
        return found

    def _with_its_file(self) -> tuple[Citation, set[str]] | None:
        """Follow code whose file has moved unchanged: since it was cited, or after edits in its old place."""
        if path := self.moves.whole_file():
            note = f"moved from {anchors.written(self.anchor)}"
            return self.anchor.citation("valid", path, note=note), {path}
        path, is_exact = self.moves.renamed_file()
        found = self._moved(self.moves.follow(self.moves.routes_to(path))) if is_exact else None
        return (found, {path}) if found and found.status == "valid" else None

    def _by_search(self) -> tuple[Citation, set[str]]:
        """Return what a search for words finds, and the files that it looked in."""
        routes = self.moves.routes()
        looked_in: set[str] = set().union(*routes.values())
        if found := self._moved(self.moves.follow(routes)):
            return found, looked_in
        renamed, is_exact = self.moves.renamed_file()
        if is_exact and (named := self.counterparts.in_renamed_file(renamed, by_name=True)):
            return self._changed(named), looked_in | {renamed}
        paths = self.counterparts.candidate_paths().union([renamed] if renamed else [])
        return self._moved_and_edited(paths, renamed) or self._gone(), looked_in | paths

    def _moved(self, best: list["Match"]) -> Citation | None:
        """Accept a move to one place. Between equal places none is chosen."""
        if not best:
            return None
        if len(best) == 1 and (document := self.files.document(best[0].place.path)):
            return self._valid(best[0], document)
        places = " and ".join(f"{match.place.path}:{match.lines.start}" for match in best[:3])
        note = f"the code may have moved to {places}, and neither is the likelier"
        return self.anchor.citation("missing", note=note)

    def _moved_and_edited(self, paths: set[str], renamed: str) -> Citation | None:
        """Look for a less clear edit in the cited file, and then for an edited copy in other files."""
        found = self.counterparts.nearby(self.document) if self.document else None
        found = found or self.counterparts.in_other_files(paths) or self.counterparts.by_content(paths)
        found = found or self.counterparts.in_renamed_file(renamed)
        return self._changed(found) if found else None

    # Step 7: the verdicts.

    def _valid(self, match: "Match", document: "Document") -> Citation:
        anchor, scope = self.anchor, match.place.scope
        now = anchor._replace(symbol=match.symbol if anchor.symbol else "", scope=scope)
        has_moved = document.path != anchor.path or not self.matches.has_cited_keys(scope)
        note = f"moved from {anchors.written(anchor)}" if has_moved else ""
        return now.citation("valid", document.path, self.matches.with_margins(match, document), note=note)

    def _changed(self, counterpart: "Counterpart") -> Citation:
        now = self.anchor._replace(symbol=counterpart.symbol or self.anchor.symbol)
        found = now.citation("changed", counterpart.document.path, counterpart.lines)
        if self.files.tree.ignored(counterpart.document.path):
            return found._replace(note="the code changed, and git ignores its file")
        if not self.counterparts.cited_text:
            return found._replace(note="the code changed, and its earlier text was not kept")
        if diff := self.counterparts.diff(counterpart):
            return found._replace(note="the code changed", diff=diff)
        return found._replace(note="the code changed in a part that is not shown")

    def _gone(self) -> Citation:
        found = self.anchor.citation("missing", note=f"the {'code' if self.document else 'file'} is gone")
        return found._replace(diff=self.counterparts.diff(None)) if self.counterparts.cited_text else found


def _with(anchor: CodeAnchor, evidence: tuple[Ground, ...], sentence: str) -> CodeAnchor:
    return anchor._replace(evidence=evidence, rules=anchors.EVIDENCE_RULES, sentence=_digest(sentence))


def _digest(sentence: str) -> str:
    return f"{crc32(' '.join(sentence.split()).encode(errors='replace')):08x}"


class Checker:
    """Makes and checks citations in one pass over one tree, remembering the files that it has read."""

    def __init__(self, files: Files, hasty: bool = False) -> None:
        self._files = files
        self._hasty = hasty
        self._recent: dict[Anchor, Citation] = {}
        self.tree = files.tree
        self.results = files.results
        self.branches = refs.Branches(files.tree.checkout)

    @property
    def kept(self) -> "KeptDocuments":
        return self._files.kept

    def check(self, anchor: Anchor) -> Citation:
        if anchor not in self._recent:
            if len(self._recent) >= _MAX_RECENT:
                self._recent.clear()
            self._files.release()
            self._recent[anchor] = _check(anchor, self._files, self._hasty)
        return self._recent[anchor]

    def accept(self, found: Iterable[tuple[Anchor, Citation]]) -> None:
        """Take the results for the next memory of a long pass, which another process may have found."""
        self._recent = dict(found)

    def former_paths(self, path: str) -> list[str]:
        """Return the other names that git says a file has had, once a check has looked for a lost file."""
        return list(self.results.get(cache.key("former paths", path)) or ())

    def at(self, commit: str) -> "Checker":
        """Return a checker for a commit, which shares this one's cache and its search for words."""
        files = self._files.at(commit)
        if not files:
            raise InputError(f"this clone lacks the commit {commit[:8]}; fetch it")
        return Checker(files)

    def with_evidence(self, anchor: Anchor, sentence: str, commit: str) -> Anchor:
        """Return a stored anchor with evidence that fits its sentence. `commit` is where it was made."""
        if isinstance(anchor, CodeAnchor) and anchor.rules == anchors.EVIDENCE_RULES:
            # If a fact's file was reworded by hand, the old evidence counts and so does all that is cited.
            return anchor if anchor.sentence == _digest(sentence) else anchor._replace(sentence="")
        from stilltrue.citations.other_anchors import DependencyAnchor

        if not isinstance(anchor, CodeAnchor) and not (
            isinstance(anchor, DependencyAnchor) and not anchor.followed
        ):
            return anchor
        key = cache.key("upgrade", anchors.EVIDENCE_RULES, anchor, sentence, commit)
        if cached := self._files.results.get(key):
            return anchors.anchor_from_json(cached)
        if self._hasty:
            return anchor
        # An attempt that failed can succeed once the citation holds again, or git has more commits.
        failure = cache.key(key, self.check(anchor).status, self._history)
        if self._files.results.get(failure):
            return anchor
        from stilltrue.citations.evidence import upgrading

        upgraded: Anchor | None
        if isinstance(anchor, DependencyAnchor):
            upgraded = upgrading.followed(anchor, commit, self._files)
        elif upgrading.is_raw_notebook(anchor):
            cited = upgrading.by_sources(anchor, self.check(anchor), sentence, commit, self._files)
            upgraded = _with(cited, cited.evidence, sentence) if cited else None
        else:
            evidence = upgrading.evidence(anchor, self.check(anchor), sentence, commit, self._files)
            upgraded = None if evidence is None else _with(anchor, evidence, sentence)
        if not upgraded:
            self._files.results.put(failure, True)
            return anchor
        self._files.results.put(key, fields.as_json(upgraded, defaults=False))
        return upgraded

    @cached_property
    def _history(self) -> str:
        """Return a digest that changes when this clone gains commits by a commit or a fetch."""
        checkout = self.tree.checkout
        fetched = read_git_file(checkout.git_dir, "FETCH_HEAD"), read_git_file(checkout.common_dir, "shallow")
        return digests.of_parts(self.branches.head, fetched)

    def explain(self, cited: Sequence[Anchor], sentence: str) -> str:
        """Return what a judge needs to tell whether a sentence is still true of what its anchors cite."""
        now = list(map(self.check, cited))
        key = cache.key("explain", cited, sentence, now, list(map(self.state, cited)))
        cached = self._files.results.get(key)
        if cached and _is_reusable(cached, self.tree):
            return str(cached["text"])
        budget.spend(_COST_OF_EXPLAINING)
        self._files.opened.clear()
        text = self._explain(cited, sentence)
        shown = {path: self.tree.blob(path) for path in self._files.opened if path in text}
        self._files.keep(key, {"text": text, "seen": shown}, shown)
        return text

    def _explain(self, cited: Sequence[Anchor], sentence: str) -> str:
        from stilltrue.citations import words
        from stilltrue.citations.evidence import layout, packets

        claim, parts, others = words.claim_of(sentence), [], []
        for anchor in cited:
            if isinstance(anchor, CodeAnchor):
                parts += packets.parts_of(anchor, self._examine(anchor), claim, self._files)
            else:
                found = self.check(anchor)
                others += [f"{found.cite}: {found.note or 'it holds'}", found.diff]
        return "\n".join(filter(None, [*others, layout.render(parts, claim)]))

    def whole_diff(self, anchor: Anchor) -> str:
        """Return the changes to the cited code and to its evidence, with nothing cut."""
        from stilltrue.citations.evidence import reports

        if isinstance(anchor, CodeAnchor) and (
            diff := reports.whole_diff(anchor, self._examine(anchor), self._files)
        ):
            return diff
        return self.check(anchor).diff

    def state(self, anchor: Anchor) -> str:
        """Return a digest of the code that an anchor is about now. It is the same in every clone."""
        found = self.check(anchor)
        if not isinstance(anchor, CodeAnchor):
            return digests.of_parts(found.status, found.path, found.note, found.diff)
        paths = sorted({anchor.path, found.path, *found.places, *anchors.evidence_paths(anchor)})
        key = cache.key("state", anchor, found, list(map(self.tree.blob, paths)))
        cached = self._files.results.get(key)
        if cached and _is_reusable(cached, self.tree):
            return str(cached["state"])
        from stilltrue.citations.evidence import reports

        state, read = reports.state(anchor, self._examine(anchor), self._files)
        self._files.keep(key, {"state": state, "seen": {path: self.tree.blob(path) for path in read}}, read)
        return state

    def advice(self, cited: Sequence[Anchor], sentence: str) -> list[str]:
        """Return what a writer should know about how well new anchors back a sentence."""
        if not cited:
            return []
        from stilltrue.citations.evidence import advice

        return advice.advise(cited, sentence, self._files)

    def _examine(self, anchor: CodeAnchor) -> "EvidenceCheck":
        budget.spend(_COST_OF_CHECKING)
        from stilltrue.citations.evidence.checking import EvidenceCheck

        by_tokens = _check_code(anchor, self._files, self._hasty)
        usable = anchor if _has_evidence(anchor) else anchor._replace(evidence=())
        return EvidenceCheck(usable, by_tokens, self._files, thorough=True)

    def make(self, target: Target, sentence: str = "") -> Anchor:
        """Return the anchor to store for a target, or raise an error that says why it cannot be cited.

        `sentence` is what the citation is to back, and chooses the evidence.
        """
        self._files.release()
        if not textfile.is_valid(target.path):
            raise InputError(f"the name {textfile.escaped(target.path)} is not UTF-8; rename it to cite it")
        if target.kind == "exists":
            from stilltrue.citations import exists

            return exists.make(target, self._files)
        if target.kind == "dep":
            from stilltrue.citations import dependency

            return dependency.make(target, self._files)
        if target.kind in ("present", "absent"):
            from stilltrue.citations import pattern

            return pattern.make(target, self._files)
        from stilltrue.citations.code import making

        anchor = making.make(target, self._files)
        if not sentence:
            return anchor
        from stilltrue.citations.evidence import gathering

        return _with(anchor, gathering.gather(anchor, sentence, self._files), sentence)

    def is_ambiguous(self, target: Target) -> bool:
        """Return whether a symbol's name means several overloads, in a language that keeps them all."""
        document = self._files.document(target.path)
        return bool(document and not document.format.redefines and len(document.symbols(target.name)) > 1)

    def lines_of(self, path: str, name: str) -> list[tuple[int, int]]:
        """Return the lines of each symbol that a name could mean."""
        document = self._files.document(path)
        if not document:
            return []
        return [lines for symbol in document.symbols(name) if (lines := document.lines_of(symbol.name))]

    def screened(self, citation: Citation) -> list[str]:
        """Return the lines that a citation points at, with secrets masked, unless git ignores the file."""
        is_whole_file = citation.cite == citation.path
        if not citation.path or citation.status == "missing" or not (citation.start or is_whole_file):
            return []
        document = self._files.document(citation.path)
        if not document or not document.text or self.tree.ignored(citation.path):
            return []
        lines = document.whole._replace(start=citation.start or 1, end=citation.end or len(document.lines))
        return document.screened(lines).removesuffix("\n").split("\n")


class Citations:
    """Hands out the checkers of one checkout, and keeps their results in `checks.db`."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._results = cache.ResultCache(os.path.join(checkout.state_folder, "checks.db"))

    @contextmanager
    def checker(self, commit: str = "", *, hasty: bool = False) -> Iterator[Checker]:
        """Yield a checker for the work tree as it is now, or for a commit.

        With `hasty` it does not search the repository again for code that was not found the last time.
        So it may withhold code that has turned up since, but it never serves what is stale.
        """
        tree = CommitTree(self._checkout, commit) if commit else WorkTree(self._checkout)
        try:
            yield Checker(Files(tree, self._results), hasty)
        finally:
            # Unless something was parsed, there is no process to end, and no import to pay for.
            if capped := sys.modules.get("stilltrue.citations.parsing.capped"):
                capped.stop()
            self._results.save()

    def forget_results(self) -> None:
        """Empty the cache. Its diffs quote the snippets of memories, so they must go when one is erased."""
        self._results.clear()

    def close(self) -> None:
        self._results.close()
