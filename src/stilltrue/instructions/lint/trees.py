"""Finds the entries of a drawn tree that the repository does not hold."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stilltrue.instructions.files import join, parent, within
from stilltrue.instructions.lint import claims, drawings, paths
from stilltrue.instructions.lint.drawings import Entry
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import Listing, Present
from stilltrue.instructions.mentions import Mention, Passage, has_ending

_PATTERN = re.compile(r"[*{<,]|\.\.")
_HEDGE = re.compile(
    r"(?i)\b(?:generated|auto-\w+|created|optional|planned|future|todo|runtime|(?:git-?)?ignored|if|e\.g|"
    r"example|proposed|target|recommended|suggested|template|new|when|output|adding|creating)\b"
)
_REMOVED = re.compile(r"(?i)\b(?:removed|deleted|moved|before)\b")
# The share of its entries that must be known for a drawing to be of this repository, and to be exact.
_KNOWN, _EXACT = 0.4, 0.6


def missing(pages: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    for page in pages:
        for passage in page.passages:
            if not claims.is_record(passage) and (drawn := placed(page, passage, present, history)):
                yield from _check(page, passage, drawn, present, history)


def _check(
    page: Page, passage: Passage, drawn: dict[Entry, str], present: Present, history: History
) -> Iterator[Finding]:
    absent = {entry: path for entry, path in drawn.items() if not _is_there(path, present)}
    ignored = present.ignored(absent.values())
    unknown = [path for path in absent.values() if path not in history.gone and path not in ignored]
    introduction = f"{passage.lead[-100:]} {' '.join(passage.headings[-1:])}"
    is_exact = len(unknown) <= len(drawn) * (1 - _EXACT) and not _HEDGE.search(introduction)
    hedged = [path for entry, path in absent.items() if _HEDGE.search(entry.comment)]
    for entry, path in absent.items():
        if path in ignored or paths.is_local(path) or _REMOVED.search(entry.comment):
            continue
        if paths.is_read_if_there(path, present):
            continue
        if path in history.gone:
            yield paths.gone(page, Mention(entry.line, path, ""), path, present, history)
        elif (
            is_exact and not any(within(path, each) for each in hedged) and _is_claimed(entry, path, present)
        ):
            yield Finding(page.path, entry.line, f"{path} does not exist", "path")


def _is_there(path: str, present: Present) -> bool:
    name = path.rpartition("/")[2]
    return present.may_hold(path) or any(path + ending in present.files for ending in present.endings(name))


def _is_claimed(entry: Entry, path: str, present: Present) -> bool:
    """Return whether an entry that never existed is a mistake, and no placeholder or loose drawing."""
    name = path.rpartition("/")[2]
    is_plain = has_ending(name) or entry.parts[-1].endswith("/")
    is_deeper = any(within(each, parent(path)) for each in present.ending_in(name))
    # What the code names may be what it writes.
    is_written = present.code.has(name if has_ending(name) else "/".join(path.split("/")[-2:]))
    return (
        is_plain
        and not has_ending(parent(path))
        and not is_deeper
        and not is_written
        and not claims.is_placeholder(path)
        and not re.search(r"\[|[-_]0*\d\.", name)
    )


def placed(page: Page, passage: Passage, present: Present, history: History) -> dict[Entry, str]:
    """Return the path of each entry. One block may hold several trees, each from a folder of its own."""
    drawn = [each for each in drawings.entries(passage) if not _PATTERN.search("/".join(each.parts))]
    if not drawn:
        return {}
    listings = (present, history.listing(history.written_at(page.path, drawn[0].line)), history.gone)
    found = _best_reading(page, drawn, listings)
    for top in dict.fromkeys(each.parts[0] for each in drawn):
        tree = [each for each in drawn if each.parts[0] == top]
        if not any(found[each] in listing for each in tree if each in found for listing in listings):
            found |= _best_reading(page, tree, listings)
    return found


def _best_reading(page: Page, drawn: list[Entry], listings: Sequence[Listing]) -> dict[Entry, str]:
    """Place the entries in the folder where most of them are, or were."""
    readings = [{each: _joined(each.parts) for each in drawn}]
    if len({each.parts[0] for each in drawn}) == 1 and not drawn[0].parts[0].startswith(("$", ".config")):
        # The top may be the name of the repository, or any label.
        readings.append({each: _joined(each.parts[1:]) for each in drawn if each.parts[1:]})
    best: dict[Entry, str] = {}
    best_score = (0, 0, False, 0)
    for is_relabelled, reading in enumerate(readings):
        votes = Counter(base for path in reading.values() for base in _bases(path, listings))
        for base, count in votes.items():
            is_home = base in (page.folder, parent(page.path), "")
            if count < max(2 if is_home else 3, len(reading) * _KNOWN) or (is_relabelled and not is_home):
                continue
            when_written = sum(join(base, path) in listings[1] for path in reading.values())
            score = (
                count,
                when_written if is_home else 0,
                base == page.folder,
                sum(join(base, p) in listings[0] for p in reading.values()),
            )
            if score > best_score:
                best, best_score = {each: join(base, path) for each, path in reading.items() if path}, score
    return best


def _bases(path: str, listings: Sequence[Listing]) -> list[str]:
    ends = (each for listing in listings for each in listing.ending_in(path)) if path else ()
    return sorted({each.removesuffix(path).rstrip("/") for each in ends})


def _joined(parts: Sequence[str]) -> str:
    return "/".join(name for part in parts for name in part.split("/") if name not in ("", "."))
