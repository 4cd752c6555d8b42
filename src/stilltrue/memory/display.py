"""Renders memories as plain text. It is below the front ends because token budgets are measured on it."""

from stilltrue.base.textfile import escape_controls
from stilltrue.citations import Citation
from stilltrue.memory.model import Memory
from stilltrue.workspace import who

CHARACTERS_PER_TOKEN = 4
_INDENT, _DEEPER = " " * 10, "  "
DIFF_INDENT = _INDENT + _DEEPER


def entry(memory: Memory, *, diffs: bool = True) -> str:
    """Render a memory. Only the first line starts at the margin, so stored text cannot pass for an entry."""
    first, *more = memory.text.split("\n")
    label = "" if memory.served else f"[{memory.status}] "
    details = [*more, byline(memory)]
    for number, side in enumerate(memory.conflicts, 1):
        details.append(f"{number}. {side.text} ({who(side.author, side.agent)})")
    details += [clash.describe() for clash in memory.clashes]
    for citation in memory.citations:
        details.append(cited(citation))
        if diffs and citation.diff:
            details += [_DEEPER + row for row in citation.diff.split("\n")]
    lines = [f"{memory.id[:8]}  {label}{first}", *(_INDENT + line for line in details)]
    return "".join(f"{escape_controls(line)}\n" for line in lines)


def byline(memory: Memory) -> str:
    kind = "session note" if memory.session else memory.kind
    author = who(memory.author, memory.agent)
    parts = [f"{kind} by {author}" if author else kind]
    if memory.file:
        parts.append(f"{'reviewed' if memory.reviewed else 'proposed'} in {memory.file}")
    elif memory.pinned:
        parts.append("pinned")
    if not memory.citations:
        parts.append("uncited")
    if memory.status == "unmerged":
        parts.append(f"learned on branch {memory.branch}" if memory.branch else "learned on a detached HEAD")
    if memory.verdict == "false" and memory.kind == "constraint" and memory.stale:
        parts.append("judged false of the code and still in force")
    elif memory.verdict:
        parts.append(f"judged {memory.verdict}")
    return ", ".join(parts)


def cited(citation: Citation) -> str:
    has_lines = citation.start and "::" in citation.cite and citation.cite.startswith(citation.path)
    lines = f" (lines {citation.start}-{citation.end})" if has_lines and citation.status != "missing" else ""
    return f"{citation.cite}{lines}" + (f": {citation.note}" if citation.note else "")


def tokens(memory: Memory) -> int:
    """Estimate how many tokens a memory's entry takes, rounding up."""
    return (len(entry(memory)) + CHARACTERS_PER_TOKEN - 1) // CHARACTERS_PER_TOKEN
