"""Finds what has gone stale in instruction files. A check that is unsure says nothing."""

from collections.abc import Iterator, Sequence

from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.instructions.lint import (
    claims,
    counts,
    dependencies,
    figures,
    overlaps,
    paths,
    programs,
    reach,
    scripts,
    signatures,
    symbols,
    terms,
    trees,
    values,
    vanished,
)
from stilltrue.instructions.lint.corpus import words_of
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Page, chosen, lines_of, pages
from stilltrue.instructions.lint.present import Present

__all__ = ["Finding", "checked", "findings"]

_CHECKS = (
    scripts.missing,
    programs.missing,
    dependencies.changed,
    symbols.missing,
    signatures.changed,
    values.changed,
    counts.changed,
    figures.changed,
    vanished.missing,
)


def findings(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[Finding]:
    """Return the findings in the order of files and lines.

    `wanted` names files and folders from the root. With none, every instruction file is checked.
    """
    with citations.checker() as checker:
        present = Present(checker.tree)
        known = pages(checkout, present.files)
        found = chosen(checkout, known, present.files, wanted)
        reported = {
            *_stale(found, present, History(checkout, present, found)),
            *reach.dead_globs(found, present),
            *reach.oversized(found),
            *overlaps.repeated(known, present),
            *overlaps.conflicting(known, present),
        }
    silenced = {page.path: page.silenced for page in found}
    return sorted(each for each in reported if each.path in silenced and each.line not in silenced[each.path])


def _stale(found: Sequence[Page], present: Present, history: History) -> Iterator[Finding]:
    ours = [page for page in found if not page.is_skill or _knows_this_repository(page, present)]
    parts = ((page, passage) for page in ours for passage in page.passages if not claims.is_record(passage))
    lines = [line for page, passage in parts for line in lines_of(page, passage)]
    present.vocabulary |= terms.vocabulary(line for line in lines if not line.page.is_skill)
    for page in found:
        present.vocabulary |= words_of(page.source.body.encode(errors="replace"))
    dead = [*paths.missing(found, present, history), *trees.missing(ours, present, history)]
    yield from dead
    # What a sparse checkout leaves out may hold anything.
    if present.is_sparse:
        return
    explained = {(each.path, each.line) for each in dead}
    for check in _CHECKS:
        # Two checks often see one change, and the earlier says it better.
        new = [each for each in check(lines, present, history) if (each.path, each.line) not in explained]
        explained |= {(each.path, each.line) for each in new}
        yield from new


def _knows_this_repository(page: Page, present: Present) -> bool:
    """A skill that names none of our files is about some library, whose names ours may share by chance."""
    named = (each.mention.path for each in page.sightings if "/" in each.mention.path)
    return any(path in present.files for path in named)


def checked(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[str]:
    """Return the files that `findings` checks."""
    with citations.checker() as checker:
        listed = checker.tree.paths()
    return sorted(page.path for page in chosen(checkout, pages(checkout, listed), listed, wanted))


def stale(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[Finding]:
    """Return the findings that say a line no longer matches the code."""
    found = findings(checkout, citations, wanted)
    return [each for each in found if each.kind not in ("duplicate", "setting", "size")]
