"""Finds the files that never load, because their globs match nothing, and large ones that always do."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.base.globs import MAX_CHARACTERS
from stilltrue.hosts import HOSTS
from stilltrue.instructions.files import join, parent, within
from stilltrue.instructions.lint.pages import Finding, Page
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.sources import fits

_CHARACTERS_PER_TOKEN = 4
_MAX_BYTES = min(host.max_instruction_bytes for host in HOSTS.values() if host.max_instruction_bytes)


def dead_globs(pages: Sequence[Page], present: Present) -> Iterator[Finding]:
    for page in pages:
        wanted = [(line, glob) for line, glob in page.source.globs if not glob.startswith("!")]
        dead = [(line, glob) for line, glob in wanted if not _matches(glob, page.folder, present)]
        if dead and len(dead) == len(wanted):
            message = f"no file matches {', '.join(glob for _, glob in dead)}, so this rule never applies"
            yield Finding(page.path, dead[0][0], message, "glob")
            continue
        by_line: dict[int, list[str]] = {}
        for line, glob in dead:
            # Beside a live glob, a spare one such as `**/*.jsx` is foresight. One that names a place is not.
            if (place := _fixed_part(glob)) and "/" in glob and not present.ending_in(place):
                by_line.setdefault(line, []).append(glob)
        for line, globs in by_line.items():
            yield Finding(page.path, line, f"no file matches {', '.join(globs)}", "glob")


def oversized(pages: Sequence[Page]) -> Iterator[Finding]:
    for page in pages:
        source = page.source
        # Past what was read of it, only the file's size is known.
        size = source.size if source.size > 4 * _MAX_BYTES else len(source.body.encode(errors="replace"))
        if source.always and source.trigger == "folder" and size > _MAX_BYTES:
            tokens = round(size // _CHARACTERS_PER_TOKEN, -2)
            cost = f"about {tokens:,} tokens are loaded on every request"
            how = "by moving parts to rules for their paths, or to skills"
            yield Finding(page.path, 1, f"{cost}; keep it under {_MAX_BYTES // 1024} KiB {how}", "size")


def overlap(one: Page, other: Page, present: Present) -> bool:
    """Return whether there is a path for which an agent is given both files without asking."""
    if not {one.source.trigger, other.source.trigger} <= {"folder", "globs"}:
        return False
    if not within(one.folder, other.folder) and not within(other.folder, one.folder):
        return False
    if not one.source.globs and not other.source.globs:
        return True
    return not present.covered(one.source).isdisjoint(present.covered(other.source))


def _matches(glob: str, folder: str, present: Present) -> bool:
    if len(glob) > MAX_CHARACTERS:
        return False
    prefix = f"{folder}/"
    # Hosts differ on where a glob with no slash may match, so anywhere will do.
    loose = glob if "/" in glob.rstrip("/") else f"**/{glob}"
    inside = (path for path in present.files if within(path, folder))
    if any(fits(loose, path) or (folder and fits(loose, path.removeprefix(prefix))) for path in inside):
        return True
    # The hosts' own matchers know patterns such as `@(a|b)`, which we do not.
    if re.search(r"[@+?!*]\(", glob):
        return True
    fixed = _fixed_part(glob)
    sample = join(folder, re.sub(r"\*+|\?", "x", glob.lstrip("./") if glob.startswith(("./", "/")) else glob))
    unlisted = fixed and fixed not in present.folders and present.may_hold(join(folder, fixed))
    return bool(unlisted or (".." not in sample.split("/") and present.ignored([sample])))


def _fixed_part(glob: str) -> str:
    fixed, *rest = re.split(r"[*?\[{]", glob.removeprefix("./").strip("/"), maxsplit=1)
    return parent(fixed) if rest else fixed
