"""Tells whether an architecture decision record still stands, as adr-tools and MADR word that."""

import re
from collections.abc import Iterator

from stilltrue.base import textfile
from stilltrue.git import Tree

_LEAD = r"(?i)[\W_]*+(?:status[\W_]*+)?"
_ENDED = r"(?i)(?<!not )\b(?:super[sc]eded|deprecated)\b(?![\W_]*+by[\W_]*+(?:none|n/?a|null|tbd)?[\W_]*+$)"
_ENDS_ANOTHER = _LEAD + r"(?:accepted\W+)?super[sc]edes\b.*"
_NOT_IN_FORCE = _LEAD + r"(?:proposed|draft|rejected)\W*$"
_STATUS_LABEL = r"[\W_]*(?:(?i:status)[*_\s]*[:|]|Super[sc]eded.[Bb]y|super[sc]eded.by:)"
# A title such as "Drop deprecated status codes" is not one.
_STATUS_HEADING = (
    r"(?i)[\W\d_]*+(?:\w+ )?status(?:[*_\s]*+(?:$|[^\w\s])| (?:of|and|history|is|accepted|super[sc]eded)\b)"
)


def ended(tree: Tree, path: str) -> str:
    """Return the line that says it is superseded or deprecated, or an empty string."""
    if not tree.exists(path):
        return "" if tree.unavailable(path) else "the file is gone"
    if line := next((line for line in _about_status(_lines(tree, path)) if re.search(_ENDED, line)), ""):
        return line.strip()
    name = path.rpartition("/")[2]
    number = re.match(r"(?i)(?:adr\W?)?0*(\d+)", name)
    named = re.escape(name) + (rf"|(?<![\w.-])(?:adr\W?)?0*{number[1]}(?!\d|-\d\d\b)" if number else "")
    if "/" not in path:
        return ""
    for other in sorted(tree.beside(path)):
        lines = _lines(tree, other) if other != path and other.endswith((".md", ".rst", ".adoc")) else []
        if any(re.match(_NOT_IN_FORCE, line) for line in lines):
            continue
        for line in lines:
            if re.match(_ENDS_ANOTHER, line) and re.search(named, line, re.I):
                return f"{other}: {line.strip()}"
    return ""


def _about_status(lines: list[str]) -> Iterator[str]:
    """Yield the labelled lines and those under a status heading, since prose may use the same words."""
    is_under = False
    for line in lines:
        if line.startswith("#") or re.fullmatch(r"(?i)[\W_]*(?:status|context|decision)[\W_]*", line):
            is_under = bool(re.match(_STATUS_HEADING, line))
        if is_under or re.match(_STATUS_LABEL, line):
            yield line


def _lines(tree: Tree, path: str) -> list[str]:
    file = tree.read(path)
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", (file and textfile.source(file.data)) or "")
    return [line[:300] for line in text.split("\n")]
