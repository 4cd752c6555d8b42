"""Whether cited code still says what it said: first in its own place, then wherever it may have moved."""

from posixpath import basename

from stilltrue import screen
from stilltrue.base import textfile
from stilltrue.citations import cache, hashed
from stilltrue.citations.anchors import Citation, CodeAnchor
from stilltrue.citations.code import counterparts, matches, moves
from stilltrue.citations.code.counterparts import Counterpart
from stilltrue.citations.code.matches import Match
from stilltrue.citations.documents import Document
from stilltrue.citations.documents.stream import Lines
from stilltrue.citations.files import WORD, Files

# The repository may have grown since the citation was made.
_MAX_CANDIDATES = 2 * moves.MAX_CANDIDATES


def check(anchor: CodeAnchor, files: Files) -> Citation:
    tree = files.tree
    blob = tree.blob(anchor.path)
    if not blob and tree.unavailable(anchor.path):
        return anchor.citation("unavailable")._replace(note="the file cannot be read in this checkout")
    key = cache.key(anchor, blob)
    earlier = files.results.get(key)
    anchor = _with_names(anchor, files)
    search = _Search(anchor, files)
    if not earlier and search.home and (found := search.in_place(search.home)):
        if search.home.blob == blob:
            files.results.put(key, {"citation": found, "seen": {}, "final": True})
        return found

    routes = moves.candidates(anchor, anchor.probes, files, _MAX_CANDIDATES)
    namesakes = search.namesakes()
    twins = {twin.path for twin in anchor.twins}
    seen = {path: tree.blob(path) for path in namesakes.union(twins, *routes.values())}
    if earlier and earlier["seen"] == seen:
        return Citation(*earlier["citation"])
    found = search.elsewhere(moves.follow(anchor, routes, files), namesakes)
    # A move stands for as long as both files and the twins do, so that reading it again needs no search.
    # Any other answer depends on the whole repository.
    if found.status == "valid":
        seen = {path: tree.blob(path) for path in (found.path, *twins)}
    files.results.put(key, {"citation": found, "seen": seen, "final": found.status == "valid"})
    return found


def _with_names(anchor: CodeAnchor, files: Files) -> CodeAnchor:
    """Names that were shared as hashes, found again in the cited file or in those that it may have become."""
    if not hashed.is_hash(anchor.symbol) and not hashed.is_hash(anchor.scope):
        return anchor
    paths = [anchor.path]
    if not files.tree.exists(anchor.path):
        paths = sorted(set().union(*moves.candidates(anchor, anchor.probes, files, _MAX_CANDIDATES).values()))
    names: dict[str, str] = {}
    for document in filter(None, map(files.document, paths)):
        if stream := document.view(anchor.view):
            # Two names can have one hash, so the nearest to the cited lines is taken.
            for symbol in sorted(
                stream.symbols, key=lambda s: abs(stream.lines(s.span).start - anchor.start)
            ):
                names.setdefault(hashed.name(symbol.name), symbol.name)
    return anchor._replace(
        symbol=names.get(anchor.symbol, anchor.symbol), scope=names.get(anchor.scope, anchor.scope)
    )


class _Search:
    def __init__(self, anchor: CodeAnchor, files: Files) -> None:
        self.anchor = anchor
        self.files = files
        self.home = files.document(anchor.path)
        self._old: str | None = None

    def in_place(self, home: Document) -> Citation | None:
        """The answer, if the cited file alone decides it."""
        anchor = self.anchor
        copies = [match for match in matches.find(anchor, home) if matches.at_home(anchor, match)]
        if match := matches.pick(anchor, copies):
            return self._unless_replaced(match, home)
        if lines := matches.as_text(anchor, home):
            return anchor.citation("valid", lines=home.whole if anchor.kind == "file" else lines)
        if len(copies) > anchor.copies:
            return self._missing(
                f"the same code now stands {len(copies)} times here, and any could be the cited one"
            )
        named = counterparts.by_name(anchor, self.old, home)
        if named:
            return self._changed(home, named)
        near = None if anchor.symbol else self._in_scope(home)
        if near and near.sides and near.likeness >= counterparts.ALIKE:
            return self._changed(home, near)
        return None

    def elsewhere(self, moved: list[Match], namesakes: set[str]) -> Citation:
        home = self.home
        if len(moved) == 1 and (document := self.files.document(moved[0].place.path)):
            return self._valid(moved[0], document)
        if moved:
            places = " and ".join(f"{match.place.path}:{match.lines.start}" for match in moved[:3])
            return self._missing(f"the code may have moved to {places}, and neither is the likelier")
        if home and (near := self._nearby(home)):
            return self._changed(home, near)
        documents = counterparts.likeliest(
            self.old, filter(None, map(self.files.document, sorted(namesakes)))
        )
        heirs = [(found, document) for document in documents if (found := self._heir(document))]
        heirs.sort(key=lambda heir: -heir[0].score)
        if heirs and (len(heirs) == 1 or heirs[0][0].score > heirs[1][0].score):
            return self._changed(heirs[0][1], heirs[0][0])
        return self._missing("the code is gone" if home else "the file is gone")

    def namesakes(self) -> set[str]:
        """Other files in which the code may stand, changed: under the same name, or in its renamed file."""
        anchor, files = self.anchor, self.files
        found: list[set[str]] = []
        if words := WORD.findall(anchor.name):
            found = files.holding(anchor.path, [words])
        elif not files.tree.exists(anchor.path):
            # An edit may have taken any one word away.
            own = anchor.probes[0].words if anchor.probes else ()
            marks = [*(probe.defines for probe in anchor.probes), own[0::2], own[1::2]]
            found = [
                files.named(basename(anchor.path), ()),
                *files.holding(anchor.path, [*filter(None, marks)]),
            ]
        few = (paths for paths in found if len(paths) <= _MAX_CANDIDATES)
        return set().union(*few) - {anchor.path, *(twin.path for twin in anchor.twins)}

    @property
    def old(self) -> str:
        """The cited text. If it was too long, held a secret or was not shared, git may have it."""
        if self._old is None:
            anchor = self.anchor
            self._old = anchor.snippet
            if not anchor.snippet and anchor.view != "bytes":
                data = self.files.tree.checkout.run("cat-file", "blob", anchor.blob, ok=(0, 128))
                lines = screen.mask(textfile.source(data) or "").split("\n")
                self._old = "\n".join(lines[anchor.start - 1 : anchor.end])
        return self._old

    def _unless_replaced(self, match: Match, home: Document) -> Citation:
        anchor, stream = self.anchor, home.view(self.anchor.view)
        if anchor.kind == "symbol" and home.format.redefines and stream:
            last = stream.named(anchor.symbol)[-1:]
            if last and last[0].span != match.span:
                redefined = self._changed(home, Counterpart(stream.lines(last[0].span), 0))
                return redefined._replace(note="it is defined again further down")
        if anchor.kind == "lines" and (line := counterparts.guarded(anchor, home, match.span)):
            return self._changed(home, line)
        if anchor.kind == "lines" and not match.sides:
            # Other code now stands between the cited code's neighbours, so this copy is only a coincidence.
            near = self._in_scope(home)
            if near and near.sides == 2 and not near.lines.overlaps(match.lines):
                return self._changed(home, near)
            if swapped := counterparts.replacement(anchor, home, match.span):
                return self._changed(home, swapped)
        return self._valid(match, home)

    def _in_scope(self, document: Document) -> Counterpart | None:
        stream, scope = document.view(self.anchor.view), self.anchor.scope
        areas = (
            [stream.lines(each.span) for each in stream.named(scope)]
            if stream and scope
            else [document.whole]
        )
        return counterparts.by_likeness(self.anchor, self.old, document, areas)

    def _nearby(self, home: Document) -> Counterpart | None:
        """What the code became in its own file, where it or its scope may have been renamed."""
        if self.anchor.kind == "symbol":
            return counterparts.renamed(self.anchor, self.old, home)
        if near := self._in_scope(home):
            return near
        near = counterparts.by_likeness(self.anchor, self.old, home, [home.whole])
        return near if near and near.sides and near.likeness >= counterparts.ALIKE else None

    def _heir(self, document: Document) -> Counterpart | None:
        anchor = self.anchor
        # The very same code is here only if it was not followed, and then it is a coincidence.
        if matches.find(anchor, document):
            return None
        named = anchor.symbol or anchor.kind == "file"
        found = counterparts.by_name(anchor, self.old, document) if named else self._in_scope(document)
        if not found or found.likeness < counterparts.ALIKE:
            return None
        return found if named or anchor.scope or found.sides else None

    def _valid(self, match: Match, document: Document) -> Citation:
        anchor, lines = self.anchor, match.lines
        # Comments and blank lines that were cited along with the code still are, if they came with it.
        start = lines.start - anchor.margin
        with_margins = Lines(start, start + anchor.end - anchor.start)
        if anchor.kind == "lines" and start > 0 and anchor.snippet == document.excerpt(with_margins):
            lines = with_margins
        now = anchor._replace(symbol=match.symbol if anchor.symbol else "", scope=match.place.scope)
        found = now.citation("valid", document.path, lines)
        moved = document.path != anchor.path or not matches.same_keys(now.scope, anchor.scope)
        return found._replace(note=f"moved from {anchor.citation('valid').cite}") if moved else found

    def _changed(self, document: Document, counterpart: Counterpart) -> Citation:
        now = self.anchor._replace(symbol=counterpart.symbol or self.anchor.symbol)
        found = now.citation("changed", document.path, counterpart.lines)
        if not self.old:
            return found._replace(note="the code changed, and its earlier text was not kept")
        stream, above = document.view(self.anchor.view), counterpart.lines.start - 1
        diff = counterparts.diff(
            self.old,
            document.screened(counterpart.lines),
            lambda lines: not stream or bool(stream.span(Lines(above + lines.start, above + lines.end))),
        )
        return found._replace(
            note="the code changed" if diff else "the code changed in a part that is not shown", diff=diff
        )

    def _missing(self, note: str) -> Citation:
        gone = note.endswith("gone") and self.old
        return self.anchor.citation("missing")._replace(
            note=note, diff=counterparts.diff(self.old, "") if gone else ""
        )
