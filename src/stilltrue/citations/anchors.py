"""Defines what is stored for a citation (an anchor), and what a check of it reports (a citation).

Fields are stored by name, and cache keys hold the `repr` of these records, so none of them can be renamed.
"""

import re
from typing import TYPE_CHECKING, Literal
from zlib import crc32

from stilltrue.base import digests, fields
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError

Status = Literal["valid", "changed", "missing", "unavailable"]
Side = Literal["before", "after"]
View = Literal["code", "keys", "comments", "text", "bytes"]
"""A way to read a file. A language's reader gives the first three, and the others need no parser.

`code` is the tokens that count, `keys` is a data file with every mapping sorted, and `comments` is the words
of comments. `text` is plain lines, and `bytes` is one token for the whole content.
"""

Closed = Literal["", "statements", "rows"]
"""What makes a sentence doubtful by being added anywhere, because it says that something is absent.

A denial is closed to new statements. A sentence with "only" or "all" is closed to new rows of a table too.
"""

EVIDENCE_RULES = 1
"""Raise this when the same `Ground` would get another digest. Old anchors then get new evidence."""
SIDES: tuple[Side, ...] = ("before", "after")
WORD = re.compile(r"\w+")
_HASH_MARK = "~#"
_MAX_COUNT = 2**26
_MAX_PROBES = 16
_MAX_GROUNDS = 256


class Citation(NamedTuple):
    """This is a citation as it stands in the work tree now."""

    cite: str
    """How to write it for `remember`."""
    status: Status
    path: str
    start: int | None = None
    end: int | None = None
    symbol: str = ""
    note: str = ""
    """Why it does not hold, or where it moved from."""
    diff: str = ""
    places: tuple[str, ...] = ()
    """The other files in which something that the sentence rests on has changed."""


class Fingerprint(NamedTuple):
    """This is what finds a run of tokens again without holding them."""

    digest: str = ""
    length: int = 0
    landmark: int = 0
    """A 16-bit hash of the run's rarest token, to look up."""
    offset: int = 0
    """Where that token is in the run."""
    lead: int = 0
    trail: int = 0
    """Each is 1 if the run starts or ends inside an expression, and so takes in one more token there."""


class Place(NamedTuple):
    path: str
    scope: str = ""


class Probe(NamedTuple):
    """This is one kind of evidence for a move, and words that a file must have to be worth parsing for it."""

    route: Literal["code", "scope", "before", "after", "file", "filename"]
    words: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """For the `file` route, names that the cited file defined."""


class Ground(NamedTuple):
    """This is one piece of a citation's evidence: the statements of one symbol that a sentence rests on."""

    role: Literal["cited", "callee", "constant", "field", "mention", "script", "name", "path", "place"]
    """A `mention` is the statements that have a name, and a `script` is what a cited command runs in a file.

    The last three are named in the sentence, and need only stay where they are. `place` is the cited one.
    """
    path: str
    symbol: str = ""
    """The symbol that holds the statements, which is empty for the whole file."""
    blob: str = ""
    digest: str = ""
    """The digest of the statements, which a check chooses again by the fields that follow."""
    terms: tuple[str, ...] = ()
    """The words that choose them. For a field, a script or a place, these are names."""
    least: int = 1
    """How many of them a statement must have, unless it has a value or an identifier."""
    whole: bool = False
    """Every statement counts, whatever its words."""
    closed: Closed = ""
    ordered: bool = False
    """The order and the number of a chosen row's fellows count."""
    typed: bool = False
    """Type annotations count."""
    seeds: tuple[str, ...] = ()
    """For cited lines, the hashes that find their statements again."""
    via: str = ""
    """How the cited code refers to the symbol, as in `util.write`.

    For the cited code, this lists the symbols whose names are among the terms, and are not the sentence's.
    """
    named: bool = False
    """The sentence has the whole path, or it names the symbol, whose move to another file then counts."""
    snippet: str = ""
    """The text of a short symbol, for the diff."""


class CodeAnchor(NamedTuple):
    """This is a cited file, range of lines or symbol, with all it takes to find it without its commit."""

    kind: Literal["file", "lines", "symbol"]
    path: str
    start: int
    end: int
    blob: str
    """The id that git gives the content that the file had."""
    view: View
    fingerprint: Fingerprint
    text_fingerprint: Fingerprint = Fingerprint()
    """The same lines as plain text, for when their file does not parse."""
    unparsed: bool = False
    """The file had syntax errors when it was cited."""
    symbol: str = ""
    """The symbol that the code is. Lines that cover exactly one symbol have it too."""
    scope: str = ""
    """The symbol that the code is in."""
    before: str = ""
    after: str = ""
    """Digests of the tokens on each side."""
    branch: int = 0
    """A hash of the conditions and other headers that the code stands under."""
    copies: int = 1
    copy: int = 0
    """How often the same code stood in this scope, and which of those was cited."""
    shared: tuple[Side, ...] = ()
    """The sides that do not tell the cited copy from the others."""
    probes: tuple[Probe, ...] = ()
    twins: tuple[Place, ...] = ()
    """The other places where the same code already stood."""
    margin: int = 0
    """How many lines of comments and blanks were cited before the first token."""
    snippet: str = ""
    evidence: tuple[Ground, ...] = ()
    """What the sentence rests on. Without any, all that is cited counts and nothing else does."""
    rules: int = 0
    """The value of `EVIDENCE_RULES` when the evidence was chosen, or 0 if none ever was."""
    sentence: str = ""
    """A digest of the sentence for which it was chosen."""

    def citation(
        self, status: Status, path: str = "", lines: tuple[int, int] | None = None, note: str = ""
    ) -> Citation:
        """Report the code at a path and lines, which by default are the cited ones."""
        path = path or self.path
        start, end = lines or (self.start, self.end)
        suffix = {"file": "", "symbol": f"::{self.symbol}", "lines": f":{start}-{end}"}[self.kind]
        return Citation(path + suffix, status, path, start=start, end=end, symbol=self.name, note=note)

    @property
    def name(self) -> str:
        """Return the symbol that the code is, or is in, unless that was shared only as a hash."""
        name = self.symbol or self.scope
        return "" if is_hash(name) else name


if TYPE_CHECKING:
    from stilltrue.citations.other_anchors import OtherAnchor

    Anchor = CodeAnchor | OtherAnchor
else:
    Anchor = tuple  # Every anchor is one, and a hook does not load the other kinds for an annotation.


def anchor_from_json(data: fields.Json) -> Anchor:
    """Read a stored anchor. It may come from another clone, so nothing in it is trusted."""
    kind = fields.required(data, "kind", str)
    anchor: Anchor
    if kind in ("file", "lines", "symbol"):
        anchor = fields.record(CodeAnchor, data)
        if not _is_plausible(anchor):
            raise InputError("a citation's lines or fingerprint are out of range")
        named = [*places(anchor), *anchor.twins, *(Place(ground.path) for ground in anchor.evidence)]
    else:
        from stilltrue.citations.other_anchors import KINDS, DependencyAnchor, NewerAnchor

        anchor = fields.record(KINDS.get(kind, NewerAnchor), data)
        if isinstance(anchor, DependencyAnchor) and not anchor.declared:
            raise InputError("'declared' is empty")
        named = places(anchor)
    for path, _ in named:
        if path.startswith("/") or ".." in path.split("/"):
            raise InputError("a citation's path leads outside the repository")
    return anchor


def _is_plausible(anchor: CodeAnchor) -> bool:
    counts = *anchor.fingerprint[1:], *anchor.text_fingerprint[1:], anchor.copies, anchor.copy
    return (
        anchor.blob.isalnum()
        and 1 <= anchor.start <= anchor.end < _MAX_COUNT
        and abs(anchor.margin) < _MAX_COUNT
        and min(counts) >= 0
        and max(counts) < _MAX_COUNT
        and len(anchor.probes) <= _MAX_PROBES
        and len(anchor.evidence) <= _MAX_GROUNDS
        and all(ground.blob.isalnum() or not ground.blob for ground in anchor.evidence)
    )


def places(anchor: Anchor) -> list[Place]:
    """Return the files that an anchor names, each with the symbol or dependency that it names there."""
    if isinstance(anchor, CodeAnchor):
        return [Place(anchor.path, anchor.name)]
    from stilltrue.citations.other_anchors import named_files

    return [Place(*each) for each in named_files(anchor)]


def evidence_paths(anchor: Anchor) -> list[str]:
    """Return the files, other than the cited one, that hold code that an anchor's sentence rests on."""
    if not isinstance(anchor, CodeAnchor):
        return []
    paths = (ground.path for ground in anchor.evidence if ground.blob)
    return [path for path in dict.fromkeys(paths) if path != anchor.path]


def written(anchor: Anchor) -> str:
    """Return the citation as a person would have written it when it was made."""
    if isinstance(anchor, CodeAnchor):
        return anchor.citation("valid").cite
    from stilltrue.citations.other_anchors import as_written

    return as_written(anchor)


def hash_name(text: str) -> str:
    """Hash a word or name that may not be shared. The hash narrows a search, and is too short to leak it."""
    return text if is_hash(text) else f"{_HASH_MARK}{crc32(text.encode(errors='replace')) & 0xFFFF:04x}"


def hash_value(text: str) -> str:
    """Hash a value that may not be shared. It decides a check, so no other value may pass for it."""
    return text if is_hash(text) else _HASH_MARK + digests.sha256(text.encode(errors="replace"))[:12]


def is_hash(text: str) -> bool:
    return text.startswith(_HASH_MARK)
