"""Makes and checks citations that a regular expression occurs, or does not occur, in a glob's files.

What a search found in a repository is cached by the state of the glob's files. While that is unchanged, this
file is all that a check loads. Otherwise `pattern_search.py` looks at the files that are new to the pattern.
"""

from collections.abc import Iterator

from stilltrue.base import fields, globs
from stilltrue.citations import cache
from stilltrue.citations.anchors import Citation, written
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.citations.target import Target
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Tree, snapshots
from stilltrue.git.trees import is_notebook


def make(target: Target, files: Files) -> PatternAnchor:
    anchor = PatternAnchor("absent" if target.kind == "absent" else "present", target.path, target.name)
    now, searched = _check(anchor, files)
    if now.status != "valid":
        problem = "cannot be checked" if now.status == "unavailable" else "does not hold now"
        raise InputError(f"{now.cite} {problem}: {now.note}")
    if anchor.kind == "present" and any(map(is_notebook, files.tree.snapshot(anchor.glob).ids)):
        in_sources = anchor._replace(only_sources=True)
        return in_sources if check(in_sources, files).status == "valid" else anchor
    chosen = globs.fixed_starts(anchor.glob)
    if anchor.kind == "absent" and len(chosen) > 1:
        return anchor._replace(folders=tuple(folder for folder in chosen if folder in searched))
    return anchor


def check(anchor: PatternAnchor, files: Files) -> Citation:
    return _check(anchor, files)[0]


def _check(anchor: PatternAnchor, files: Files) -> tuple[Citation, set[str]]:
    """Return the citation, and the folders in which text was searched. The root is the empty string."""
    found = Citation(written(anchor), "valid", anchor.glob)
    searched: set[str] = set()
    obstacle = ""
    for finding in _findings(anchor, files.tree, files):
        if "problem" in finding:
            return found._replace(status="unavailable", note=finding["problem"]), searched
        if "path" in finding:
            return _occurrence(anchor, finding["path"], finding["line"], finding["text"]), searched
        searched.update(finding.get("searched", ()))
        obstacle = obstacle or finding.get("obstacle", "")
    if obstacle:
        found = found._replace(status="unavailable", note=obstacle)
    elif not searched:
        found = found._replace(status="missing", note="no file matches the glob, or none that is text")
    elif anchor.kind == "present":
        found = found._replace(status="changed", note="the pattern occurs nowhere in the glob")
    elif emptied := [folder for folder in anchor.folders if folder not in searched]:
        found = found._replace(status="missing", note=f"no file in {emptied[0]} matches the glob any more")
    return found, searched


def _findings(anchor: PatternAnchor, tree: Tree, files: Files) -> Iterator[fields.Json]:
    """Yield what a search finds in a tree, and then in each repository inside it."""
    snapshot = tree.snapshot(anchor.glob)
    key = cache.key("pattern", anchor, tree.prefix, snapshot.state)
    finding: fields.Json | None = files.results.get(key)
    if finding is None or cache.has_lapsed(finding):
        finding = files.patterns.in_tree(anchor, tree)
        if not finding.get("is_unsettled"):
            files.results.put(key, finding)
    yield finding
    for folder, kind in snapshot.repositories.items():
        place = tree.prefix + folder
        inner = tree.repository(folder)
        if inner and inner.checkout.common_dir == tree.checkout.common_dir:
            continue  # Another worktree has other work.
        if inner:
            try:
                yield from _findings(anchor, inner, files)
            except OutsideError as error:
                yield {"obstacle": f"the repository in {place} cannot be read: {error}"}
        elif kind == snapshots.SUBMODULE:
            advice = "run 'git submodule update --init --recursive', or narrow the glob"
            yield {"obstacle": f"the submodule {place} is not checked out; {advice}"}


def _occurrence(anchor: PatternAnchor, path: str, line: int, text: str) -> Citation:
    found = Citation(written(anchor), "valid", path, start=line, end=line)
    if anchor.kind == "present":
        return found
    return found._replace(status="changed", note=f"the pattern occurs at {path}:{line}", diff=f"+{text}")
