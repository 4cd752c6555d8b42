"""The lines of a pack. Only an entry's first line starts at the margin, so stored text cannot forge one."""

import re
from typing import TYPE_CHECKING

from stilltrue.base.textfile import escape_controls
from stilltrue.memory import Memory
from stilltrue.workspace import who

if TYPE_CHECKING:
    from stilltrue.instructions import Instruction

_DOUBTS = {
    "changed": "needs a recheck, as its code changed",
    "missing": "needs a recheck, as its code is gone",
    "unavailable": "needs a recheck, as its code cannot be read here",
    "conflict": "needs a recheck, as its revisions disagree",
}
_MAX_CITED = 2
_DIFF_LINES, _DIFF_WIDTH, _MAX_CHARACTERS = 8, 100, 240
# Hosts wrap context in tags such as these, and text must not be able to close or open one.
_WRAPPER = r"(?i)<(?=\s*/?\s*(?:system|hook[_-]|untrusted[_-]|persisted[_-]|user[_-]|instructions|\|))"


def memory(found: Memory) -> str:
    cited = [citation.cite for citation in found.citations]
    more = f" and {len(cited) - _MAX_CITED} more" * (len(cited) > _MAX_CITED)
    kind = "session note" if found.session else f"{'reviewed ' * found.reviewed}{found.kind}"
    by = who(found.author, found.agent)
    details = (
        f"{kind} by {by}" if by else kind,
        ", ".join(cited[:_MAX_CITED]) + more if cited else "uncited",
        f"for {', '.join(found.scope)}" if found.scope else "",
        _DOUBTS.get(found.status, ""),
    )
    text = "\nOr: ".join(side.text for side in found.conflicts) or found.text
    if found.reason:
        text += f"\nWhy: {found.reason}"
    return entry(found.id[:8], "; ".join(filter(None, details)), text)


def stale(found: Memory) -> str:
    broken = next(citation for citation in found.citations if citation.status in ("changed", "missing"))
    rows = [row for row in broken.diff.split("\n") if row.startswith(("+", "-"))]
    if len(rows) > _DIFF_LINES:
        # Both sides, or a long removal would hide what took its place.
        removed, added = ([row for row in rows if row[0] == sign] for sign in "-+")
        removed = removed[: max(_DIFF_LINES // 2, _DIFF_LINES - len(added))]
        rows = [
            *removed,
            *added[: _DIFF_LINES - len(removed)],
            f"… 'stilltrue show {found.id[:8]}' has it all",
        ]
    details = f"{broken.cite}; {broken.note or broken.status}"
    if found.kind == "constraint":
        details += "; a constraint, which binds you until it is revised or forgotten"
    text = "\n".join((clipped(found.text), *(clipped(row, _DIFF_WIDTH) for row in rows)))
    return entry(found.id[:8], details, text)


def rule(found: "Instruction") -> str:
    """The file in full."""
    text = "\n".join(line for line in found.text.split("\n") if line.strip())
    return entry(found.path, found.why, f"\n{text}")


def pointer(found: "Instruction") -> str:
    if found.text:
        return entry(found.path, found.why, "too long to show here; read it")
    about = clipped(" ".join(found.description.split()))
    return entry(found.path, f"{found.name or found.kind}; read it when it applies", about)


def inline(text: str) -> str:
    return re.sub(_WRAPPER, "&lt;", escape_controls(text)) if "<" in text else escape_controls(text)


def entry(name: str, details: str, text: str) -> str:
    first, *more = text.split("\n")
    # An author names themselves, and must not be able to end the details early.
    lines = (f"- {name} ({details.replace('):', ') :')}): {first}", *(f"  | {line}" for line in more))
    return "".join(f"{inline(line.rstrip())}\n" for line in lines)


def clipped(text: str, most: int = _MAX_CHARACTERS) -> str:
    """As one line."""
    text = text.replace("\n", " ")
    return text if len(text) <= most else f"{text[: most - 1]}…"
