"""Rules that two files both give for the same paths. They cost twice, and drift apart when one is edited."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.instructions.lint import reach
from stilltrue.instructions.lint.finding import Finding
from stilltrue.instructions.lint.pages import Page
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.mentions import without_code
from stilltrue.instructions.passages import Passage

_FEWEST_WORDS = 4
_MAX_LINES_LISTED = 5
_GENERATED = re.compile(
    r"(?:auto-?)?generated (?:by|from|file)|do not edit (?:this file|directly)", re.IGNORECASE
)
_BOILERPLATE = re.compile(r"^this (?:file|document) |^(?:see|read|refer to|applies to) |last updated")
_ORDER = re.compile(
    r"\b(?:always|never|must|should|do not|don.t|avoid|prefer|use|keep|run|write|follow)\b", re.IGNORECASE
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_]+|[<>=!]+")


def repeated(pages: Sequence[Page], present: Present) -> Iterator[Finding]:
    """One finding for each pair of files, on the first rule that they share."""
    seen: dict[str, list[tuple[Page, int]]] = {}
    for page in pages:
        if page.is_skill or _GENERATED.search(page.source.body[:400]):
            continue
        shared: dict[str, list[tuple[int, int]]] = {}
        for rule, line in _rules(page).items():
            earlier = seen.setdefault(rule, [])
            if twin := next(((p, n) for p, n in earlier if _together(p, page, present)), None):
                shared.setdefault(twin[0].path, []).append((line, twin[1]))
            else:
                earlier.append((page, line))
        whole = {each.line for each in page.passages if _stands_alone(each.text)}
        for other, lines in shared.items():
            # Two files share a stray label or list entry by chance, but not several.
            if len(lines) > 2 or any(line in whole for line, _ in lines):
                yield Finding(page.path, lines[0][0], _message(other, lines), "duplicate")


def _stands_alone(text: str) -> bool:
    """Whether it is an order, or a whole sentence."""
    words = without_code(text).replace("\0", "").strip("*_ ")
    is_sentence = words[:1].isupper() and words.endswith((".", "!")) and len(words.split()) >= _FEWEST_WORDS
    return is_sentence or (len(text.split()) >= _FEWEST_WORDS and bool(_ORDER.search(words)))


def _together(one: Page, other: Page, present: Present) -> bool:
    # An override has to repeat what it keeps of the file that it replaces.
    overrides = one.folder == other.folder and one.source.place.kind == other.source.place.kind == "agents"
    return not overrides and reach.overlap(one, other, present)


def _rules(page: Page) -> dict[str, int]:
    found: dict[str, int] = {}
    for passage in page.passages:
        if passage.line not in page.silenced and (rule := _wording(passage)):
            found.setdefault(rule, passage.line)
    return found


def _wording(passage: Passage) -> str:
    """A rule without its markup, case and wrapping. Empty for what is not a rule."""
    text = passage.text.rstrip("*_ ")
    if passage.kind != "prose" or text.endswith(":") or text.startswith(("<", "@", "![")):
        return ""
    words = _WORD.findall(re.sub(r"\]\([^)]{0,500}+\)", "", text).casefold())
    wording = " ".join(words)
    return wording if len(words) >= _FEWEST_WORDS and not _BOILERPLATE.search(wording) else ""


def _message(other: str, lines: list[tuple[int, int]]) -> str:
    (_, there), *more = lines
    listed = ", ".join(str(line) for line, _ in more[:_MAX_LINES_LISTED])
    unlisted = f" and {len(more) - _MAX_LINES_LISTED} more" * (len(more) > _MAX_LINES_LISTED)
    also = f", and that file also has line{'s' * (len(more) > 1)} {listed}{unlisted}" * bool(more)
    return f"this rule is also at {other}:{there}{also}; keep each rule in one place"
