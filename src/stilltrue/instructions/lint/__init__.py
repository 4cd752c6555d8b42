"""Finds what has gone stale in instruction files. A check that is unsure says nothing."""

from collections.abc import Sequence

from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.instructions.lint import overlaps, paths, reach, symbols
from stilltrue.instructions.lint.pages import Finding, chosen, pages
from stilltrue.instructions.lint.present import History, Present

__all__ = ["Finding", "checked", "findings"]


def findings(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[Finding]:
    """Return the findings in the order of files and lines.

    `wanted` names files and folders from the root. With none, every instruction file is checked.
    """
    with citations.checker() as checker:
        present, history = Present(checker.tree), History(checkout)
        known = pages(checkout, present.files)
        found = chosen(checkout, known, present.files, wanted)
        reported = {
            *paths.missing(found, present, history),
            *symbols.missing(found, present, history),
            *reach.dead_globs(found, present),
            *reach.oversized(found),
            *overlaps.repeated(known, present),
            *overlaps.conflicting(known, present),
        }
    silenced = {page.path: page.silenced for page in found}
    return sorted(each for each in reported if each.path in silenced and each.line not in silenced[each.path])


def checked(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[str]:
    """Return the files that `findings` checks."""
    with citations.checker() as checker:
        listed = checker.tree.paths()
    return sorted(page.path for page in chosen(checkout, pages(checkout, listed), listed, wanted))


def stale(checkout: Checkout, citations: Citations, wanted: Sequence[str] = ()) -> list[Finding]:
    """Return the findings that say a line no longer matches the code."""
    found = findings(checkout, citations, wanted)
    return [each for each in found if each.kind not in ("duplicate", "setting", "size")]
