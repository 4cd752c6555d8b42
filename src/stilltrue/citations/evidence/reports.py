"""Reports on a citation whose evidence has been checked: its verdict, its whole diff and its state."""

from stilltrue.base import digests
from stilltrue.citations import diffs
from stilltrue.citations.anchors import Citation, CodeAnchor
from stilltrue.citations.evidence import comparing
from stilltrue.citations.evidence.checking import EvidenceCheck
from stilltrue.citations.evidence.choosing import used_in
from stilltrue.citations.evidence.references import Definition, Resolver
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines

_MAX_NOTES = 3
_MAX_NAMES = 60


def verdict(anchor: CodeAnchor, check: EvidenceCheck, files: Files) -> Citation:
    """Return the citation's status, with a note on each change and a short diff of the first."""
    now = check.citation
    if now.status in ("missing", "unavailable"):
        return now
    if now.status == "valid" and (path := check.unavailable()):
        note = f"it rests on {path}, which cannot be read in this checkout"
        return now._replace(status="unavailable", note=note)
    changes = check.changes
    if now.status == "valid" and not changes:
        return now
    terms = check.ground.terms if check.ground else ()
    notes = [change.note for change in changes]
    diff = now.diff
    if now.status == "changed":
        notes.insert(0, now.note)
        diff = diff or comparing.cited_section(anchor, check, files).short_diff(terms)
    for change in changes:
        diff = diff or comparing.step_section(change, files).short_diff(terms)
    paths = (each.found.document.path if each.found else each.ground.path for each in changes)
    places = tuple(path for path in dict.fromkeys(paths) if path != now.path)
    return now._replace(status="changed", note="; ".join(notes[:_MAX_NOTES]), diff=diff, places=places)


def whole_diff(anchor: CodeAnchor, check: EvidenceCheck, files: Files) -> str:
    """Return every change to the cited code and to its evidence, each of the latter under a title."""
    parts = []
    if check.citation.status != "valid":
        parts.append(diffs.whole(comparing.cited_section(anchor, check, files).rows))
    for change in check.changes:
        section = comparing.step_section(change, files)
        if section.has_changes:
            parts += [f"@ {section.title}", diffs.whole(section.rows)]
    return "\n".join(filter(None, parts))


def state(anchor: CodeAnchor, check: EvidenceCheck, files: Files) -> tuple[str, set[str]]:
    """Return a digest of the tokens that a verdict would be about, and the files that it took in."""
    now = check.citation
    parts: list[object] = [now.status, now.path]
    if now.status != "missing" and (document := files.document(now.path)):
        stream = document.view(anchor.view) or document.view("bytes")
        span = stream and (stream.span(Lines(now.start or 1, now.end or 1)) or stream.whole)
        parts.append(stream.content(span) if stream and span else ())
    for found in check.found:
        is_function = found.unit.symbol and found.unit.symbol.role == "function"
        parts.append([each.tokens for each in found.unit.walk()] if is_function else ())
        if found.slice:
            parts += [
                found.slice.digest,
                [part.tokens for each in found.slice.imports for part in each.walk()],
            ]
    used = _used_now(check, files)
    parts += [each.stream.content(each.symbol.span) for each in used]
    digest = digests.of_parts(*parts, *check.scripts, *(change.note for change in check.changes))
    return digest, {*check.paths, *(each.document.path for each in used)}


def _used_now(check: EvidenceCheck, files: Files) -> list[Definition]:
    """Return the constants and callees of the code that changed, since a packet may show the new ones."""
    used = []
    for found in check.found:
        if found.holds or not found.unit.symbol or found.document.format.is_data:
            continue
        chosen = (
            found.slice.kept if found.slice and found.unit.symbol.role != "function" else found.unit.walk()
        )
        names = list(dict.fromkeys(used_in(chosen)))[:_MAX_NAMES]
        resolver = Resolver(found.document, found.unit.symbol.name, files)
        used += [each for each in map(resolver.resolve, names) if each and each.symbol.role != "type"]
    return used
