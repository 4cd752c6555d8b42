"""Finds what has gone stale in instruction files. A check that is unsure says nothing."""

from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.instructions.lint import overlaps, paths, reach, symbols
from stilltrue.instructions.lint.pages import Finding, pages
from stilltrue.instructions.lint.present import History, Present

__all__ = ["Finding", "findings"]


def findings(checkout: Checkout, citations: Citations) -> list[Finding]:
    """Return the findings in the order of files and lines."""
    with citations.checker() as checker:
        present, history = Present(checker.tree), History(checkout)
        found = pages(checkout, present.files)
        reported = {
            *paths.missing(found, present, history),
            *symbols.missing(found, present, history),
            *reach.dead_globs(found, present),
            *reach.oversized(found),
            *overlaps.repeated(found, present),
            *overlaps.conflicting(found, present),
        }
    silenced = {page.path: page.silenced for page in found}
    return sorted(each for each in reported if each.line not in silenced[each.path])
