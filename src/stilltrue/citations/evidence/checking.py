"""Checks evidence: whether the statements that a sentence rests on are the same, wherever they stand.

This comes after the check of the cited tokens, and can overrule it either way.
"""

from collections.abc import Iterator
from posixpath import dirname, join, normpath, relpath

from stilltrue.base.records import NamedTuple
from stilltrue.citations import anchors
from stilltrue.citations.anchors import Citation, CodeAnchor, Ground
from stilltrue.citations.code import accessors
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import places, references, slices, statements
from stilltrue.citations.evidence.references import Resolver
from stilltrue.citations.evidence.slices import Slice
from stilltrue.citations.evidence.statements import Statement
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines, own_name


class Found(NamedTuple):
    """This is a ground's symbol as it is in one version of a file."""

    document: Document
    unit: Statement
    slice: Slice | None
    holds: bool

    @property
    def lines(self) -> Lines:
        return self.unit.all_lines if self.unit.parent else self.document.whole


class Change(NamedTuple):
    """This is a piece of evidence that no longer holds, and what is in its place if anything is."""

    ground: Ground
    note: str
    found: Found | None = None


def find(ground: Ground, document: Document | None, symbol: str, on: Lines | None = None) -> Found | None:
    """Look for a ground's statements in the symbol of this name, or with no name in the whole file.

    Of several definitions, this returns the one that is `on` some lines, or else one in which they hold.
    """
    stream = document.view(document.symbol_view) if document else None
    if not document or not stream:
        return None
    named = references.definitions(document, symbol)
    found = []
    for unit in [each.unit for each in named] if symbol else [statements.tree_of(stream)]:
        taken = slices.take(unit, ground) if ground.digest else None
        holds = not ground.digest or bool(taken and taken.digest == ground.digest)
        # Cited lines may be in one of several alternatives, but a symbol gives way to a later one.
        if symbol and not ground.seeds:
            holds = holds and not accessors.redefinition(document, stream, symbol, unit.span)
        found.append(Found(document, unit, taken, holds))

    def rank(each: Found) -> tuple[bool, ...]:
        return bool(on and on.overlaps(each.lines)), each.holds, bool(each.slice)

    # A later function replaces the first, whereas a later value is shown beside it.
    return max(found if ground.role == "constant" else reversed(found), key=rank, default=None)


class EvidenceCheck:
    """Checks one anchor's evidence, given what the check of its tokens has found."""

    def __init__(self, anchor: CodeAnchor, by_tokens: Citation, files: Files, thorough: bool = False) -> None:
        """A `thorough` check also reads the evidence in files that are unchanged, in order to show it."""
        self._anchor, self._files, self._thorough = anchor, files, thorough
        self.ground = next((each for each in anchor.evidence if each.role == "cited"), None)
        self.cited: Found | None = None
        """The symbol that holds the cited code now, if its statements were chosen and it can be found."""
        self.citation = by_tokens
        """The citation, as far as the cited code itself decides it."""
        self.paths = {by_tokens.path}
        """The files that the result rests on, besides those that the anchor names."""
        self.is_final = True
        """No new file could change the result."""
        self.found: list[Found] = []
        """Every piece of evidence that was looked at and is still there, changed or not."""
        self.scripts: list[str] = []
        """The digests of what a cited command runs now."""
        if self.ground and by_tokens.status != "unavailable" and not self._has_only_moved():
            self._check_cited(self.ground, by_tokens)
        self.found += filter(None, [self.cited])
        # Once the cited code is missing, no other change alters the verdict.
        self.changes = list(self._changes()) if thorough or self.citation.status != "missing" else []

    def _has_only_moved(self) -> bool:
        """Return whether every file of the evidence is as it was, so that none need be parsed."""
        if self._thorough or self.citation.status != "valid":
            return False
        if self._files.tree.blob(self.citation.path) != self._anchor.blob:
            return False
        grounds = (ground for ground in self._anchor.evidence if ground.blob)
        return all(self._files.tree.blob(self._file_of(ground)) == ground.blob for ground in grounds)

    def _file_of(self, ground: Ground) -> str:
        """Return the path of a ground's file, which is a new one if it moved along with the cited file."""
        files, cited, now = self._files, self._anchor.path, self.citation.path
        if now == cited or ground.named or files.tree.exists(ground.path):
            return ground.path
        beside = normpath(join(dirname(now), relpath(f"/{ground.path}", f"/{dirname(cited)}")))
        path = now if ground.path == cited else beside
        if files.tree.blob(path) != ground.blob and files.renames.by_git(ground.path) != (path, True):
            return ground.path
        self.paths.add(path)
        return path

    def _check_cited(self, ground: Ground, by_tokens: Citation) -> None:
        anchor, files = self._anchor, self._files
        if by_tokens.status == "valid":
            document = files.document(by_tokens.path)
            self.cited = find(ground, document, by_tokens.symbol if ground.symbol else "")
            stream = document.view(anchor.view) if document else None
            # Code that is being edited may not parse, and then its structure says nothing yet.
            around = self.cited.lines if self.cited else document.whole if document else Lines(1, 1)
            is_broken = not stream or (stream.has_error_on(around) and not anchor.unparsed)
            if not is_broken and not (self.cited and self.cited.holds):
                note = "the code is the same, and what is round it changed"
                self.citation = by_tokens._replace(status="changed", note=note)
            return
        self.cited = found = find(ground, files.document(anchor.path), ground.symbol)
        # Evidence that was chosen for other words cannot say that a change is beside the point.
        if found and found.slice and found.holds and anchor.sentence:
            seeds = found.slice.seeds
            lines = (
                Lines(min(seeds[0].lines), max(max(each.lines) for each in seeds)) if seeds else found.lines
            )
            wider = Lines(by_tokens.start or 0, by_tokens.end or 0)
            if by_tokens.status == "changed" and by_tokens.path == anchor.path and seeds:
                lines = wider if wider.start <= lines.start and lines.end <= wider.end else lines
            self.citation = anchor.citation("valid", lines=lines)

    def _changes(self) -> Iterator[Change]:
        """Yield each piece of evidence outside the cited code that no longer holds."""
        tree, now = self._files.tree, self.citation
        for ground in self._anchor.evidence:
            if ground.role == "place":
                if name := now.status != "missing" and places.lost_name(ground, now.path, now.symbol):
                    yield Change(
                        ground,
                        f"the sentence names {name}, and the code moved from {anchors.written(self._anchor)}",
                    )
            elif ground.role == "path":
                if not tree.exists(ground.path) and not tree.unavailable(ground.path):
                    yield Change(ground, f"the sentence names {ground.path}, which is gone")
            elif ground.role not in ("cited", "script") and (change := self._step(ground)):
                yield change
        yield from self._scripts()

    def unavailable(self) -> str:
        """Return a file of the evidence that cannot be read in this checkout, if there is one."""
        tree = self._files.tree
        paths = anchors.evidence_paths(self._anchor)
        return next((path for path in paths if not tree.blob(path) and tree.unavailable(path)), "")

    def _step(self, ground: Ground) -> Change | None:
        """Check a callee, constant, field or name: in its place, or where the cited code now finds it."""
        files, variable = self._files, tuple(ground.via.split("."))
        document = files.document(self.citation.path)
        is_edited = document and document.blob != self._anchor.blob
        resolver = (
            Resolver(document, self.citation.symbol, files)
            if document and ground.via and ground.symbol
            else None
        )
        path = self._file_of(ground)
        has_moved_on = (
            resolver and is_edited and resolver.has_moved_on(variable, path, own_name(ground.symbol))
        )
        if not has_moved_on and not self._thorough and files.tree.blob(path) == ground.blob:
            return None
        if files.tree.ignored(path):
            is_same = files.tree.blob(path) == ground.blob
            return None if is_same else Change(ground, f"it rests on {path}, which git now ignores")
        found = None if has_moved_on else find(ground, files.document(path), ground.symbol)
        if not found and ground.role == "mention" and ground.path == self._anchor.path:
            found = find(ground, document, "")
        elif ground.role == "field" and self.cited and (owner := self.cited.unit.owner) and owner.symbol:
            # The field is that of whichever type the cited code is in now.
            found = find(ground, self.cited.document, owner.symbol.name)
        elif not found and resolver and (definition := resolver.resolve(variable, anywhere=ground.named)):
            found = find(ground, definition.document, definition.symbol.name)
            self.paths.add(definition.document.path)
        what = _describe(ground, self.citation.path)
        if not found:
            self.is_final = False
            if (holder := files.document(ground.path)) and holder.refusal:
                return Change(ground, f"{what} cannot be checked, because {holder.refusal}")
            return Change(
                ground, f"{what} is gone" if not has_moved_on else f"{what} is no longer the one used"
            )
        self.found.append(found)
        if ground.named and found.document.path != ground.path:
            return Change(ground, f"{what}, which the sentence names, moved to {found.document.path}", found)
        return None if found.holds else Change(ground, f"{what} changed", found)

    def _scripts(self) -> Iterator[Change]:
        before = {each.path: each for each in self._anchor.evidence if each.role == "script"}
        if not before or self.citation.status == "missing":
            return
        from stilltrue.citations.evidence import commands  # Few hooks need the readers of scripts.

        now = {
            each.path: each
            for each in commands.grounds(self.citation.path, self.citation.symbol, self._files)
        }
        self.paths.update(now)
        self.scripts = [each.digest for each in now.values()]
        if sorted(each.digest for each in before.values()) == sorted(each.digest for each in now.values()):
            return
        for path in dict.fromkeys([*before, *now]):
            old, new = (each.get(path, Ground("script", path)) for each in (before, now))
            if old.digest != new.digest:
                names = tuple(dict.fromkeys([*old.terms, *new.terms]))
                yield Change(old._replace(terms=names), f"what it runs or uses in {path} changed")


def _describe(ground: Ground, cited_path: str) -> str:
    symbol = ground.symbol if ground.path == cited_path else f"{ground.path}::{ground.symbol}"
    if ground.role == "field":
        return f"the first value of {'.'.join([symbol, *ground.terms])}"
    if ground.role == "mention":
        return f"the use of {ground.via or 'a name in the sentence'} in {ground.path}"
    return symbol if ground.symbol else ground.path
