"""Writes the code part of a packet, from which a judge can tell whether a sentence is still true.

It has the changes to the evidence, the deciding lines as they are now, and what `leads.py` finds elsewhere.
`layout.py` then cuts that down.
"""

from stilltrue.citations.anchors import Citation, CodeAnchor
from stilltrue.citations.evidence import comparing, layout, leads, references, slices
from stilltrue.citations.evidence.checking import EvidenceCheck
from stilltrue.citations.evidence.layout import Part
from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Lines
from stilltrue.citations.words import Claim


def parts_of(anchor: CodeAnchor, check: EvidenceCheck, claim: Claim, files: Files) -> list[Part]:
    """Return all that could be shown for one citation."""
    now, title = check.citation, _title(anchor, check.citation)
    if files.tree.ignored(now.path) or anchor.view == "bytes":
        return [layout.remark(title)]
    cited = comparing.cited_section(anchor, check, files)._replace(title=title)
    parts = [Part(cited, 0, is_needed=True)]
    for change in check.changes:
        if not change.ground.blob:
            parts.append(layout.remark(change.note))
        elif change.found or change.ground.role == "script" or now.status == "valid":
            # Where the cited code holds, this is why the memory is in doubt.
            parts.append(Part(comparing.step_section(change, files), -1, is_needed=now.status == "valid"))
    shown = [found.unit for found in check.found if not found.holds or found is check.cited]
    for definition in leads.new_definitions([part.section for part in parts], check, claim, files):
        if definition.unit not in shown:
            shown.append(definition.unit)
            parts.append(Part(leads.definition_section(definition, claim, "newly used"), 2))
    for overload in references.definitions(files.document(now.path), anchor.symbol):
        if overload.unit not in shown and not overload.lines.overlaps(Lines(now.start or 0, now.end or 0)):
            parts.append(
                Part(leads.definition_section(overload, claim, f"also on line {overload.lines.start}"), 0)
            )
    for found in check.found:
        symbol = found.unit.symbol
        if (
            symbol
            and found.unit not in shown
            and found.slice
            and slices.with_terms(found.slice.kept, claim.terms)
        ):
            side = comparing.side_of(found, only_deciding=True)
            parts.append(
                Part(comparing.as_it_is(f"{found.document.path}::{symbol.name}, as before", side), -2)
            )
    if now.status == "missing":
        parts += leads.traces(anchor, cited, claim, files)
    return [*parts, *leads.other_changes(anchor, check, [part.section for part in parts], claim, files)]


def _title(anchor: CodeAnchor, now: Citation) -> str:
    lines = f" (lines {now.start}-{now.end})" if anchor.kind == "symbol" and now.status != "missing" else ""
    has_moved = (now.path, now.symbol) != (anchor.path, anchor.name)
    was = f", was {anchor.citation('valid').cite}" if has_moved else ""
    return (
        f"{now.cite}{lines}{was}: {'what bears on this is as before' if now.status == 'valid' else now.note}"
    )
