"""Finds the paths that an instruction file names and the repository does not hold."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from stilltrue.instructions.files import parent, resolve, within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import PROSE, History, Listing, Present
from stilltrue.instructions.mentions import Sighting, has_ending

# What tools and people make on their own machines, whether or not git is told to ignore it.
_LOCAL = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|out|target|tmp|temp|coverage|logs?|\.?venv|\.git|generated)(?:/|$)"
    r"|(?:^|/)\.env|\.local\b"
)
_SETTINGS = re.compile(r"(?:^|/)\.\w+/(?:settings|mcp|launch|config)\.\w+$")
_COMMON_NAME = re.compile(r"(?:index|main|mod|page|route|types|utils|config|settings|__init__|[A-Z]+)\.")
_SKILL_PARTS = ("references/", "reference/", "scripts/", "assets/")


class _Suspect(NamedTuple):
    page: Page
    sighting: Sighting
    tail: str
    """The path without what makes it relative, and without any part that is a glob."""
    readings: list[str]
    """What it means from each folder that it may count from."""


def missing(pages: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    suspects = [each for page in pages for each in _suspects(page) if not _found(each, present)]
    ignored = present.ignored({path for each in suspects for path in each.readings})
    # Beside a page in an ignored folder everything is ignored, which then proves nothing.
    private = present.ignored({parent(page.path) for page in pages})
    ignored = {path for path in ignored if not any(within(path, folder) for folder in private)}
    unproven = []
    for each in suspects:
        if not ignored.isdisjoint(each.readings) or _may_be_absent(each):
            continue
        commit = history.written_at(each.page.path, each.sighting.mention.line)
        if _was_there(each, history.listing(commit)):
            what = f"no longer exists (it did at {commit[:8]})"
            yield _finding(each, present, what, then=history.listing(commit))
        elif _is_plainly_a_path(each) and claims.asserted(each.sighting):
            unproven.append(each)
    english = {page.path for page in pages if claims.readable(page.source.body)}
    unproven = [each for each in unproven if each.page.path in english or each.sighting.form == "link"]
    deleted = history.deleted({path for each in unproven if "/" in each.tail for path in each.readings})
    for each in unproven:
        if deleted & {*each.readings}:
            yield _finding(each, present, "no longer exists")
    unproven = [each for each in unproven if not deleted & {*each.readings} and _belongs_here(each, present)]
    # A file that the code names may be one that it writes.
    in_code = present.in_code({each.tail for each in unproven if each.sighting.form != "link"})
    for each in unproven:
        if each.sighting.form == "link" or each.tail not in in_code:
            yield _finding(each, present, "does not exist")


def _suspects(page: Page) -> Iterator[_Suspect]:
    bases = dict.fromkeys((parent(page.path), parent(page.source.path), page.folder, ""))
    for sighting in page.sightings:
        path = sighting.mention.path
        if "*" in path:
            path = parent(path.partition("*")[0])
        path = path.removeprefix("@/").removeprefix("@")
        readings = [found for base in bases if (found := resolve(base, path))]
        tail = re.sub(r"^(?:\.{0,2}/)+", "", path).rstrip("/")
        if readings and tail:
            yield _Suspect(page, sighting, tail, readings)


def _found(suspect: _Suspect, present: Present) -> bool:
    tail = suspect.tail
    if any(map(present.may_hold, suspect.readings)) or present.ending_in(tail):
        return True
    # An import leaves out the ending, and TypeScript writes `.js` for `.ts`.
    stem = tail.removesuffix(".js") if has_ending(tail) else tail
    return any(present.ending_in(stem + ending) for ending in present.endings(stem.rpartition("/")[2]))


def _may_be_absent(suspect: _Suspect) -> bool:
    page, sighting, tail, _ = suspect
    # Git keeps no empty folder, and one that holds `specs/<name>.md` is empty now and then.
    is_filled_later = any(f"{tail}/{mark}" in page.source.body for mark in "<{")
    is_made = sighting.form != "link" and has_ending(tail) and claims.transient(sighting)
    return bool(_LOCAL.search(tail)) or is_filled_later or is_made or claims.denied(sighting)


def _was_there(suspect: _Suspect, then: Listing) -> bool:
    sighting = suspect.sighting
    if sighting.form != "link" and claims.illustrative(sighting):
        return False
    # A string in sample code is data, whatever file had that name.
    if sighting.passage.fenced and sighting.passage.text[: sighting.start].endswith(("'", '"')):
        return False
    if any(path in then.files for path in suspect.readings):
        return True
    if folder := next((path for path in suspect.readings if path in then.folders), None):
        # A folder of notes, such as an inbox, goes whenever it is emptied.
        inside = (path for path in then.files if within(path, folder))
        return claims.pointed_at(sighting) or not all(path.endswith((*PROSE, "keep")) for path in inside)
    # A short name that once matched some file far away may never have meant it.
    matched = [path for path in then.ending_in(suspect.tail) if within(path, suspect.page.folder)]
    return len(matched) == 1 and not sighting.passage.fenced and has_ending(suspect.tail)


def _is_plainly_a_path(suspect: _Suspect) -> bool:
    """Tell a plain path from one such as `api/users`, which may be a route, a package or a branch."""
    written = suspect.sighting.mention.path
    is_folder = "/" in suspect.tail and (written.endswith("/") or "/*" in written)
    return (is_folder or has_ending(suspect.tail)) and not _SETTINGS.search(suspect.tail)


def _belongs_here(suspect: _Suspect, present: Present) -> bool:
    """Return whether it is a file of this repository, not of a package, a server or the user's project."""
    page, sighting, tail, readings = suspect
    written = sighting.mention.path
    if written.startswith(("/", "@")) or (sighting.form == "command" and not claims.is_run(sighting)):
        return False
    if sighting.form == "link":
        return not page.is_skill or resolve(parent(page.path), written) is not None
    if page.is_skill:
        # Skills are often copied from elsewhere, so only their own files are known to be meant.
        own = f"{parent(page.path)}/{tail.partition('/')[0]}"
        return tail.startswith(_SKILL_PARTS) and own in present
    if sighting.form == "import":
        return page.source.place.expands_imports or "/" in tail
    below_first = len(tail) - len(tail.partition("/")[0])
    # A folder is often named before anything has been put in it.
    if not below_first or not (has_ending(tail) or claims.pointed_at(sighting)):
        return False
    return any(path[:-below_first] in present.folders for path in readings) or (
        sighting.form == "span" and claims.pointed_at(sighting) and not written.startswith("..")
    )


def _finding(suspect: _Suspect, present: Present, what: str, then: Container[str] = ()) -> Finding:
    line, written, _ = suspect.sighting.mention
    name = suspect.tail.rpartition("/")[2]
    telling = has_ending(name) and not _COMMON_NAME.match(name)
    # A file that was already there beside it is not where it went.
    namesakes = [path for path in present.ending_in(name) if telling and path not in then]
    if not then and (folders := set(suspect.tail.split("/")[:-1])):
        namesakes = [path for path in namesakes if folders.intersection(path.split("/"))]
    hint = f"; is it now {namesakes[0]}?" if len(namesakes) == 1 else ""
    return Finding(suspect.page.path, line, f"{written} {what}{hint}", "path")
