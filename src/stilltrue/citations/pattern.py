"""Makes and checks citations that a regular expression occurs, or does not occur, in a glob's files."""

import regex

from stilltrue.base import globs, textfile
from stilltrue.citations.anchors import Citation, PatternAnchor, written
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

# A pattern may come from someone else, so it gets a deadline, which the standard `re` does not offer.
SECONDS_PER_FILE = 1.0
MAX_REPEATS = 10_000


def make(target: Target, files: Files) -> PatternAnchor:
    anchor = PatternAnchor("absent" if target.kind == "absent" else "present", target.path, target.name)
    now = check(anchor, files)
    if now.status != "valid":
        problem = "cannot be checked" if now.status == "unavailable" else "does not hold now"
        raise InputError(f"{now.cite} {problem}: {now.note}")
    return anchor


def check(anchor: PatternAnchor, files: Files) -> Citation:
    found = Citation(written(anchor), "valid", anchor.glob)
    paths = [path for path in files.tree.paths() if globs.matches(anchor.glob, path)]
    searched = set()
    try:
        pattern = compiled(anchor.pattern)
        for file in files.tree.read_all(sorted(paths)):
            searched.add(file.path)
            text = textfile.source(file.data)
            if text and (hit := pattern.search(text, timeout=SECONDS_PER_FILE)):
                return _occurrence(anchor, file.path, hit)
    except regex.error as error:
        return found._replace(status="unavailable", note=f"the pattern is not a regular expression ({error})")
    except TimeoutError:
        return found._replace(status="unavailable", note="the pattern takes too long; simplify it")
    for path in paths:
        is_unread = path not in searched and files.tree.unavailable(path)
        if is_unread and b"\0" not in files.tree.head(path):  # A binary file is never searched.
            note = f"{path} is not checked out, or is too large to search"
            return found._replace(status="unavailable", note=note)
    if not searched:
        return found._replace(status="missing", note="no file matches the glob")
    if anchor.kind == "present":
        return found._replace(status="changed", note="the pattern occurs nowhere in the glob")
    return found


def compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern, refusing many counted repeats: compiling unrolls them, and has no deadline."""
    repeats = 1
    for count in regex.findall(r"\{0*(\d{1,9})", pattern):
        repeats *= max(int(count), 1)
    if repeats > MAX_REPEATS:
        raise TimeoutError
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (RecursionError, ValueError, KeyError):
        raise regex.error("it cannot be compiled") from None


def _occurrence(anchor: PatternAnchor, path: str, hit: regex.Match[str]) -> Citation:
    line = hit.string.count("\n", 0, hit.end() - len(hit[0].lstrip())) + 1
    found = Citation(written(anchor), "valid", path, start=line, end=line)
    if anchor.kind == "present":
        return found
    from stilltrue import screen

    text = screen.mask(hit.string.split("\n")[line - 1]).strip()[:200]
    return found._replace(status="changed", note=f"the pattern occurs at {path}:{line}", diff=f"+{text}")
