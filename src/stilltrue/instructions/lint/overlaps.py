"""Finds where two instruction files repeat each other, or give a setting different values."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.instructions.lint import reach
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.mentions import Passage, without_code

_FEWEST_WORDS = 4
_MAX_LINES_LISTED = 5
_GENERATED = re.compile(r"(?i)(?:auto-?)?generated (?:by|from|file)|do not edit (?:this file|directly)")
_BOILERPLATE = re.compile(r"^this (?:file|document) |^(?:see|read|refer to|applies to) |last updated")
_ORDER = re.compile(
    r"\b(?:always|never|must|should|do not|don.t|avoid|prefer|use|keep|run|write|follow)\b", re.IGNORECASE
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W_]+|[<>=!]+")


def repeated(pages: Sequence[Page], present: Present) -> Iterator[Finding]:
    """Yield one finding for each pair of files, on the first rule that they share."""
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
    """Return whether it is an order, or a whole sentence."""
    words = without_code(text).replace("\0", "").strip("*_ ")
    is_sentence = words[:1].isupper() and words.endswith((".", "!")) and len(words.split()) >= _FEWEST_WORDS
    return is_sentence or (len(text.split()) >= _FEWEST_WORDS and bool(_ORDER.search(words)))


def _together(one: Page, other: Page, present: Present) -> bool:
    # An override has to repeat what it keeps of the file that it replaces.
    overrides = one.folder == other.folder and {one.source.place.kind, other.source.place.kind} == {"agents"}
    return not overrides and reach.overlap(one, other, present)


def _rules(page: Page) -> dict[str, int]:
    found: dict[str, int] = {}
    for passage in page.passages:
        if passage.line not in page.silenced and (rule := _wording(passage)):
            found.setdefault(rule, passage.line)
    return found


def _wording(passage: Passage) -> str:
    """Return a rule without its markup, case and wrapping, or an empty string for what is not a rule."""
    text = passage.text.rstrip("*_ ")
    if passage.kind != "prose" or text.endswith(":") or text.startswith(("<", "@", "![")):
        return ""
    words = _WORD.findall(re.sub(r"\]\([^)]{0,500}+\)", "", text).casefold())
    wording = " ".join(words)
    return wording if len(words) >= _FEWEST_WORDS and not _BOILERPLATE.search(wording) else ""


def _message(other: str, lines: list[tuple[int, int]]) -> str:
    (_, there), *more = lines
    listed = ", ".join(str(line) for line, _ in more[:_MAX_LINES_LISTED])
    unlisted = f" and {len(more) - _MAX_LINES_LISTED} more" if len(more) > _MAX_LINES_LISTED else ""
    noun = "lines" if len(more) > 1 else "line"
    also = f", and that file also has {noun} {listed}{unlisted}" if more else ""
    return f"this rule is also at {other}:{there}{also}; keep each rule in one place"


_IS = r"\s*(?:[:=|(]|is|of|at|to|(?:must|should) be)?\s*"
_MAX = r"(?:max(?:imum)?\.?|limit|under|at most|up to)?\s*"
_TOOLS = (
    r"python|node|java|go|ruby|php|rust|typescript|react|vue|angular|next\.js|django|rails|symfony|laravel"
)
# Each pattern's last matched group is the value. In one that has a group `name`, that is the setting.
_SETTINGS = {
    "line length": rf"\bline[- _]?(?:length|width)(?: limit)?{_IS}{_MAX}(\d+)"
    r"|\b(\d+)[- ]char(?:acter)?s? (?:per line|line|max(?:imum)? line)"
    r"|\b(?:wrap(?: lines)? at|lines (?:under|to|at most)) (\d+) (?:char|col)",
    "indentation": r"\b(\d[- ]space|tab)s? (?:for )?indent"
    r"|\bindent(?:ation)?(?: with| using| is|:) (\d space|tab)",
    "quote style": r"\b(?:use|prefer|quotes:) (single|double)(?:[- ]quote|$)",
    "package manager": r"\bpackage manager(?::| is) (npm|pnpm|yarn|bun)\b"
    r"|\buse (npm|pnpm|yarn|bun)(?: as| for|,? not|,? never| only| instead|\.?$)",
    "test coverage": rf"\bcoverage(?: target| threshold| minimum)?{_IS}(?:>=?|≥|at least|above)?\s*(\d+) ?%"
    r"|\b(?:at least|minimum(?: of)?) (\d+) ?% (?:test |code )?coverage",
    "version": rf"\b(?P<name>{_TOOLS})(?:\.js)?(?: version)?(?::| is| \|)?"
    r" v?(\d+(?:\.\d+)*)(?![\d.]*[\w%+-])",
    "": r"^(?:set |the )?(?P<name>(?:[a-z]+[ _-]){0,3}"
    r"(?:timeout|limit|retries|port|threshold|size|ttl|workers))"
    r"\s*(?:[:=]|is|to)\s*(\d+(?:\.\d+)?(?: ?(?:ms|s|seconds?|minutes?|[kmg]i?b)\b)?)\W*$",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _SETTINGS.items()}
_LANGUAGE = re.compile(
    r"\b(python|py|typescript|javascript|tsx?|jsx?|rust|golang|java|ruby|php|markdown|md|ya?ml|json|html|css"
    r"|sql|shell|bash|makefiles?|commits?|docstrings?|comments?|frontend|backend)\b"
)
_SAME_LANGUAGE = {"py": "python", "md": "markdown", "yml": "yaml"}
_SAME_LANGUAGE |= dict.fromkeys(("typescript", "ts", "tsx", "js", "jsx"), "javascript")
_QUALIFIED = re.compile(
    r"\b(?:if|when|unless|except|overrid\w+|unlike|legacy|old|was|from|since|before|until|example|e\.g|"
    r"currently|or (?:later|newer|higher|above)|(?:not|never|don.t) use|avoid|"
    r"requires?|supports?|compatib\w+)\b"
)


class _Value(NamedTuple):
    page: Page
    line: int
    text: str
    about: frozenset[str]
    """The languages or parts that its sentence, heading or globs name."""


def conflicting(pages: Sequence[Page], present: Present) -> Iterator[Finding]:
    stated: dict[str, list[_Value]] = {}
    reported: set[tuple[str, frozenset[str]]] = set()
    for page in pages:
        for name, value in _values(page):
            earlier = stated.setdefault(name, [])
            other = next((each for each in earlier if _conflict(name, each, value, present)), None)
            # Once for each pair of values, however many files take sides.
            if other and (pair := (name, frozenset((other.text, value.text)))) not in reported:
                reported.add(pair)
                message = f"{name} is {value.text} here, but {other.text} at {other.page.path}:{other.line}"
                yield Finding(page.path, value.line, message, "setting")
            earlier.append(value)


def _values(page: Page) -> Iterator[tuple[str, _Value]]:
    found: dict[tuple[str, frozenset[str]], list[_Value]] = {}
    globs = " ".join(glob for _, glob in page.source.globs)
    if page.is_skill:
        return
    for passage in (each for each in page.passages if not each.fenced):
        for line, written in enumerate(passage.text.split("\n"), passage.line):
            text = re.sub(r"[*`]", "", written[:1000]).lower().strip("| ")
            if line in page.silenced or _QUALIFIED.search(text):
                continue
            for name, value in _stated(text):
                context = (text, passage.lead, *reversed(passage.headings), globs)
                about = next(filter(None, map(_languages, context)), frozenset())
                about = frozenset() if name.endswith("version") else about
                found.setdefault((name, about), []).append(_Value(page, line, value, about))
    for (name, _), values in found.items():
        # A file that gives several values is telling cases apart in a way that we cannot see.
        if all(_agree(name, values[0].text, each.text) for each in values):
            yield name, values[0]


def _stated(text: str) -> Iterator[tuple[str, str]]:
    for label, pattern in _PATTERNS.items():
        for match in pattern.finditer(text):
            name = re.sub("[_-]", " ", f"{match.groupdict().get('name', '')} {label}").strip()
            value = re.sub(r"[- ]space", " spaces", match[match.lastindex or 0])
            yield name, "tabs" if value == "tab" else value


def _languages(text: str) -> frozenset[str]:
    return frozenset(_SAME_LANGUAGE.get(word, word) for word in _LANGUAGE.findall(text.lower()))


def _conflict(name: str, one: _Value, other: _Value, present: Present) -> bool:
    same_subject = one.about & other.about or not (one.about and other.about)
    return bool(
        one.page is not other.page
        # The nearest file wins, so a nested one may differ on purpose.
        and one.page.folder == other.page.folder
        and same_subject
        and not _agree(name, one.text, other.text)
        and reach.overlap(one.page, other.page, present)
    )


def _agree(name: str, one: str, other: str) -> bool:
    if name.endswith("version"):
        return all(a == b for a, b in list(zip(one.split("."), other.split("."), strict=False))[:2])
    (a, a_unit), (b, b_unit) = (re.findall(r"([\d.]*) ?(.*)", each)[0] for each in (one, other))
    # Values in different units are left alone: 60 s may be 1 minute.
    return (a == b or a_unit[:2].rstrip("e") != b_unit[:2].rstrip("e")) if a and b else one == other
