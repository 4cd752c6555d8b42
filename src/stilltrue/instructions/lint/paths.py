"""Finds the paths that an instruction file names and the repository does not hold."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from stilltrue.instructions.files import join, parent, resolve, within
from stilltrue.instructions.lint import claims, drawings, spellings
from stilltrue.instructions.lint.corpus import PROSE, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import Listing, Present
from stilltrue.instructions.mentions import Mention, Sighting, has_ending
from stilltrue.instructions.sources import fits

# What tools and people make on their own machines, whether or not git is told to ignore it.
_LOCAL = re.compile(
    r"(?:^|/)(?:node_modules|dist|build|out|target|tmp|temp|coverage|logs?|\.?venv|\.git|generated)(?:/|$)"
    r"|(?:^|/)Build$|(?:^|/)\.env|\.local\b"
)
_SETTINGS = re.compile(r"(?:^|/)\.\w+/(?:settings|mcp|launch|config)\.\w+$")
_COMMON_NAME = re.compile(r"(?:index|main|mod|page|route|types|utils|config|settings|__init__|[A-Z]+)\.")
_MODULES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".py", ".rs", ".go", ".rb")
_FOLDER = re.compile(r"(?<![^\s`(*])([\w.@/-]*(?:\w/|/[\w-]+))(?=[\s`):*]|$)")
_CD = re.compile(r"\bcd +([\w./-]+)")
_LABEL = re.compile(r"[*| ]*+|\*\*[^*`]{1,40}\*\*[ :(-]*")
_MAX_PATH = 300
_SKILL_PARTS = ("references/", "reference/", "scripts/", "assets/")


class _Suspect(NamedTuple):
    page: Page
    sighting: Sighting
    tail: str
    """The path without what makes it relative, and without any part that is a glob."""
    readings: list[str]
    """What it means from each folder that it may count from."""
    placed: str
    """What it means in the folder that its heading, its list or a `cd` names, if there is one."""


def missing(pages: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    named = [_narrowed(each, history) for page in pages for each in _suspects(page, present, history)]
    odd = {(each.page.path, each.sighting.mention) for each in _odd_ones_out(named, present)}
    suspects = [each for each in named if not any(map(present.may_hold, each.readings))]
    ignored = present.ignored({path for each in suspects for path in each.readings})
    # Beside a page in an ignored folder everything is ignored, which then proves nothing.
    private = present.ignored({parent(page.path) for page in pages})
    ignored = {path for path in ignored if not any(within(path, folder) for folder in private)}
    english = {page.path for page in pages if claims.readable(page.source.body)}
    for each in suspects:
        if not ignored.isdisjoint(each.readings) or _may_be_absent(each) or _is_data(each, present):
            continue
        mention = each.sighting.mention
        is_odd = (each.page.path, mention) in odd
        if _found(each, present):
            if was := _moved(each, present, history):
                yield gone(each.page, mention, was, present, history)
            elif is_odd and _is_elsewhere(each, present):
                yield Finding(each.page.path, mention.line, f"{each.placed} does not exist", "path")
        elif was := _once(each, history):
            if not is_read_if_there(was, present):
                yield gone(each.page, mention, was, present, history)
        elif (each.page.path in english or each.sighting.form == "link") and _never(
            each, present, is_odd=is_odd
        ):
            yield _absent(each, present)
    yield from _emptied(pages, present, history)


def gone(page: Page, mention: Mention, was: str, present: Present, history: History) -> Finding:
    """Return the finding for a mention of what was once at the path `was`."""
    commit = history.written_at(page.path, mention.line)
    then, name = history.listing(commit), was.rpartition("/")[2]
    # A file that was already there beside it is not where it went.
    namesakes = [path for path in present.ending_in(name) if _is_telling(name) and path not in then]
    if place := history.moved_to(was):
        more = f"; it was moved to {place}"
    elif len(namesakes) == 1:
        more = f"; is it now {namesakes[0]}?"
    else:
        more = f" (it did at {commit[:8]})" if was in then else ""
    shown = was if was.endswith(f"/{mention.path.rstrip('/')}") else mention.path
    return Finding(page.path, mention.line, f"{shown} no longer exists{more}", "path")


def is_read_if_there(path: str, present: Present) -> bool:
    """Return whether it is a file of settings or data that the program still looks for."""
    name = path.rpartition("/")[2]
    if not name.endswith((".json", ".yaml", ".yml", ".toml", ".ini")) or present.ending_in(name):
        return False
    return any(not is_test(hit.path) and hit.path.endswith(_MODULES) for hit in present.code.find(name))


def is_local(path: str) -> bool:
    return bool(_LOCAL.search(path))


def _suspects(page: Page, present: Present, history: History) -> Iterator[_Suspect]:
    bases = dict.fromkeys((parent(page.path), parent(page.source.path), page.folder, ""))
    drawn = {entry.line for passage in page.passages for entry in drawings.entries(passage)}
    # The first mention on a line stands for any repeats there.
    firsts = {each.mention: each for each in reversed((*page.sightings, *spellings.more_paths(page)))}
    for sighting in reversed(firsts.values()):
        path = sighting.mention.path
        if not 0 < len(path) <= _MAX_PATH or (
            sighting.mention.line in drawn and not _is_in_comment(sighting)
        ):
            continue
        if "*" in path:
            path = parent(path.partition("*")[0])
        aliased = [join(page.folder, "src")] if path.startswith("@/") else []
        path = path.removeprefix("@/").removeprefix("@")
        readings = [found for base in (*bases, *aliased) if (found := resolve(base, path))]
        tail = re.sub(r"^(?:\.{0,2}/)+", "", path).rstrip("/")
        folder = _context(page, sighting, present, history) if tail else ""
        placed = (resolve(folder, path) or "") if folder else ""
        if (readings or placed) and tail:
            yield _Suspect(page, sighting, tail, [*filter(None, [placed]), *readings], placed)


def _narrowed(suspect: _Suspect, history: History) -> _Suspect:
    """Take the head of an item to mean what its list's folder once held, whatever else has that name."""
    is_listed = _is_head(suspect.sighting) and _FOLDER.match(
        suspect.sighting.passage.lead.rpartition("\n")[2].lstrip("*`")
    )
    if is_listed and suspect.placed and suspect.placed in history.gone:
        return suspect._replace(readings=[suspect.placed])
    return suspect


def _is_head(sighting: Sighting) -> bool:
    """Return whether it starts an item or a row, after any label in bold."""
    return bool(_LABEL.fullmatch(sighting.passage.text, 0, sighting.start))


def _is_in_comment(sighting: Sighting) -> bool:
    return bool(re.search(r"\s(?:#|//|←)", sighting.passage.text[: sighting.start].rpartition("\n")[2]))


def _context(page: Page, sighting: Sighting, present: Present, history: History) -> str:
    """Return the folder that the headings and list items above a mention lead to."""
    passage = sighting.passage
    above = "\n".join((*passage.headings, passage.lead[-1000:]))
    before = passage.text[max(0, sighting.start - 1000) : sighting.start]
    folder = ""
    for name in (*_FOLDER.findall(above), *_CD.findall(before)):
        tried = (resolve(base, name) for base in (folder, page.folder, ""))
        known = [path for path in tried if path and (path in present.folders or path in history.gone.folders)]
        known = known or [path for path in present.ending_in(name.strip("/")) if path in present.folders]
        folder = known[0] if known else folder
    return folder


def _found(suspect: _Suspect, present: Present) -> bool:
    tail = suspect.tail
    if present.ending_in(tail):
        return True
    # An import leaves out the ending, and TypeScript writes `.js` for `.ts`.
    stem = tail.removesuffix(".js") if has_ending(tail) else tail
    return any(present.ending_in(stem + ending) for ending in present.endings(stem.rpartition("/")[2]))


def _may_be_absent(suspect: _Suspect) -> bool:
    page, sighting, tail, *_ = suspect
    # Git keeps no empty folder, and one that holds `specs/<name>.md` is empty now and then.
    is_filled_later = any(f"{tail}/{mark}" in page.source.body for mark in "<{")
    is_made = sighting.form != "link" and has_ending(tail) and claims.transient(sighting)
    return is_local(tail) or is_filled_later or is_made


def _is_data(suspect: _Suspect, present: Present) -> bool:
    """Return whether it is a string in sample code that is short, or that the real code has too."""
    passage, start = suspect.sighting.passage, suspect.sighting.start
    if not passage.fenced:
        return passage.text.endswith('`"', 0, start) and not has_ending(suspect.tail)
    is_quoted = passage.text.endswith(("'", '"'), 0, start) and not passage.text.startswith("@/", start)
    return is_quoted and ("/" not in suspect.tail or present.code.has(suspect.tail))


def _moved(suspect: _Suspect, present: Present, history: History) -> str:
    """Return the path that was meant, if what now bears its name is somewhere else and came later."""
    page, sighting, tail, readings, placed = suspect
    is_exact = "/" in tail or sighting.form == "link" or claims.is_run(sighting)
    meant = [path for path in readings if path in history.gone and (is_exact or path == placed)]
    if not meant or not (elsewhere := present.ending_in(tail)):
        return ""
    if (
        meant[0] == placed
        and not _is_head(sighting)
        and any(within(path, parent(placed)) for path in elsewhere)
    ):
        return ""
    then = history.listing(history.written_at(page.path, sighting.mention.line))
    if readings == [placed]:
        return placed if claims.outdated(sighting, held_then=placed in then) else ""
    if meant[0] not in then or (meant[0] != placed and any(path in then for path in elsewhere)):
        return ""
    return meant[0] if claims.outdated(sighting, held_then=True) else ""


def _once(suspect: _Suspect, history: History) -> str:
    """Return the path that was meant, if history has it."""
    page, sighting, tail, readings, _ = suspect
    then = history.listing(history.written_at(page.path, sighting.mention.line))
    for listing in (then, history.gone):
        was = _meant(suspect, listing)
        if was and claims.outdated(sighting, held_then=listing is then):
            # A name such as `config.json` may mean any file, once it is clear that it did not mean that one.
            is_vague = "/" not in tail and not suspect.placed and not _is_telling(tail)
            is_foreign = page.is_skill and (was not in readings or "/" not in tail)
            is_vague = is_vague or ("/" not in tail and not claims.asserted(sighting))
            if listing is then or not (is_vague or is_foreign or claims.is_placeholder(tail)):
                return was
    return ""


def _meant(suspect: _Suspect, then: Listing) -> str:
    page, sighting, tail, readings, _ = suspect
    # An import leaves out the ending, and TypeScript writes `.js` for `.ts`.
    stem = tail.removesuffix(".js")
    tails = [tail, *(stem + ending for ending in _MODULES if "/" in tail and not has_ending(stem))]
    matched = [path for each in tails for path in then.ending_in(each) if within(path, page.folder)]
    # A short name that once matched some folder far away may never have meant it.
    is_loose = "/" in tail or has_ending(tail) or sighting.mention.path == f"{tail}/"
    was = next((path for path in readings if path in then), matched[0] if matched and is_loose else "")
    if was in then.folders and not claims.pointed_at(sighting):
        # A folder of notes, such as an inbox, goes whenever it is emptied.
        inside = [path for path in then.files if within(path, was)]
        if len(inside) < 3 and all(path.endswith((*PROSE, "keep")) for path in inside):
            return ""
    return was


def _never(suspect: _Suspect, present: Present, *, is_odd: bool) -> bool:
    """Return whether a path that history does not know is wrong, by its wording or by the paths around it."""
    page, sighting, tail, *_ = suspect
    if sighting.form == "guess" or _SETTINGS.search(tail):
        return False
    is_asserted = claims.asserted(sighting)
    is_ours = is_asserted and _is_plainly_a_path(suspect) and _belongs_here(suspect, present)
    if not is_ours and not page.is_skill and not sighting.mention.path.startswith(("/", "@", "..")):
        is_meant = claims.outdated(sighting, held_then=False) and not claims.is_to_be_made(sighting)
        is_meant = is_meant and not claims.illustrative(sighting)
        is_ours = is_meant and (
            _skips_a_folder(suspect, present) or (is_odd and claims.is_about_here(sighting))
        )
        is_ours = is_ours or (is_asserted and bool(_lookalike(tail, present)))
    # A file that the code names may be one that it writes.
    written = suspect.tail if has_ending(suspect.tail) or "/" in suspect.tail else f"{suspect.tail}/"
    return is_ours and (sighting.form == "link" or not present.code.has(written))


def _skips_a_folder(suspect: _Suspect, present: Present) -> bool:
    """Return whether it is `src/tools/` for what is at `src/app/tools/`."""
    top, _, rest = suspect.tail.partition("/")
    if (
        not rest
        or top not in present.folders
        or suspect.sighting.form != "span"
        or not _is_plainly_a_path(suspect)
    ):
        return False
    # Within a package, `src/` is that package's own.
    is_unique = [path for path in present.ending_in(top) if path == top or not is_test(path)] == [top]
    return is_unique and sum(within(path, top) for path in present.ending_in(rest)) == 1


def _odd_ones_out(named: list[_Suspect], present: Present) -> Iterator[_Suspect]:
    """Yield the paths that are not there, of each line or list whose other paths are."""
    groups: dict[object, list[_Suspect]] = {}
    for each in named:
        (line, written, _), passage = each.sighting.mention, each.sighting.passage
        is_plain = written.endswith("/") or written.startswith("./") or has_ending(each.tail)
        if each.sighting.form == "span" and is_plain and each.tail[0] != ".":
            groups.setdefault((each.page.path, line), []).append(each)
            if _is_head(each.sighting):
                groups.setdefault((each.page.path, passage.headings, passage.lead), []).append(each)
    for group in groups.values():
        absent = [each for each in group if not any(path in present for path in each.readings)]
        wrong = sum(bool(each.placed) or not _found(each, present) for each in absent)
        if len(group) - wrong >= max(3, len(group) * 0.6):
            yield from absent


def _is_elsewhere(suspect: _Suspect, present: Present) -> bool:
    """Return whether the head of an item is not in its list's folder, though something has its name."""
    placed, sighting = suspect.placed, suspect.sighting
    if not placed or not _is_head(sighting) or suspect.page.is_skill or not claims.is_about_here(sighting):
        return False
    folder = placed.removesuffix(suspect.tail).rstrip("/")
    namesakes = present.ending_in(suspect.tail)
    return bool(namesakes) and not any(within(path, folder) for path in namesakes)


def _lookalike(tail: str, present: Present) -> str:
    """Return the file of which a path seems to be a misspelling."""
    folder, _, name = tail.rpartition("/")
    if len(name.lstrip(".").partition(".")[0]) < 8 or not has_ending(name):
        return ""
    if twins := [path for path in present.spelt_like(name) if parent(path).endswith(folder)]:
        return twins[0]
    alike = (path for path in sorted(present.files) if path.rpartition("/")[2].startswith(name[:6]))
    names = {path.rpartition("/")[2]: path for path in alike if parent(path).endswith(folder)}
    names = {each: path for each, path in names.items() if each.rpartition(".")[2] == name.rpartition(".")[2]}
    return next((names[each] for each in get_close_matches(name, names, 1, 0.8)), "")


def _emptied(pages: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    """Yield the globs that matched files when they were written, and match none now."""
    for page in pages:
        for sighting in page.sightings:
            line, glob, _ = sighting.mention
            if "*" not in glob or "/" not in glob or glob.startswith("*"):
                continue
            if any(fits(f"**/{glob}", path) for path in present.files):
                continue
            then = history.listing(history.written_at(page.path, line))
            was_there = any(fits(f"**/{glob}", path) for path in then.files - present.files)
            if was_there and claims.outdated(sighting, held_then=True) and not present.ignored([glob]):
                yield Finding(page.path, line, f"no file matches {glob} any more", "path")


def _is_telling(name: str) -> bool:
    return has_ending(name) and not _COMMON_NAME.match(name)


def _is_plainly_a_path(suspect: _Suspect) -> bool:
    """Tell a plain path from one such as `api/users`, which may be a route, a package or a branch."""
    written = suspect.sighting.mention.path
    is_folder = "/" in suspect.tail and (written.endswith("/") or "/*" in written)
    return is_folder or has_ending(suspect.tail)


def _belongs_here(suspect: _Suspect, present: Present) -> bool:
    """Return whether it is a file of this repository, not of a package, a server or the user's project."""
    page, sighting, tail, readings, placed = suspect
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
    # The head of an item in a list of a folder's files.
    if placed and has_ending(tail) and _is_head(sighting):
        return True
    if tail.endswith(".md") and sighting.form == "span" and claims.pointed_at(sighting):
        return True
    below_first = len(tail) - len(tail.partition("/")[0])
    # A folder is often named before anything has been put in it.
    if not below_first or not (has_ending(tail) or claims.pointed_at(sighting)):
        return False
    return any(path[:-below_first] in present.folders for path in readings) or (
        sighting.form == "span" and claims.pointed_at(sighting) and not written.startswith("..")
    )


def _absent(suspect: _Suspect, present: Present) -> Finding:
    line, written, _ = suspect.sighting.mention
    *folders, name = suspect.tail.split("/")
    namesakes = present.ending_in(name) if _is_telling(name) else []
    namesakes = [path for path in namesakes if not folders or {*folders}.intersection(path.split("/"))]
    namesakes = namesakes or list(filter(None, [_lookalike(suspect.tail, present)]))
    hint = f"; is it now {namesakes[0]}?" if len(namesakes) == 1 else ""
    return Finding(suspect.page.path, line, f"{written} does not exist{hint}", "path")
