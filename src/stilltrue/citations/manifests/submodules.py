"""Reads .gitmodules. The version of a submodule is its commit."""

import posixpath
import re
from collections.abc import Iterator

from stilltrue.citations.manifests.project import Found, Project, beside

GITMODULES = ".gitmodules"


def follow_submodule(project: Project, path: str, name: str) -> Iterator[Found]:
    """Follow a submodule that is named by its folder, with or without the folders above it."""
    for folder in _folders(project) if path == GITMODULES else ():
        if name in (folder, posixpath.basename(folder)):
            yield from _commits(project, folder)


def behind(project: Project, found: Found) -> Iterator[Found]:
    """Yield the commit of the submodule that a value leads into, if the value is a local path."""
    target = beside(found.path, re.sub(r"^(?:file|link|portal|path):", "", found.value))
    for folder in _folders(project):
        if f"{target}/".startswith(f"{folder}/") and not found.path.startswith(f"{folder}/"):
            yield from _commits(project, folder)


def _folders(project: Project) -> list[str]:
    listed = re.findall(r"(?m)^[ \t]*path[ \t]*=([^#;\n]+)", project.text(GITMODULES) or "")
    folders = (posixpath.normpath(each.strip().strip('"')) for each in listed)
    return [each for each in folders if not each.startswith(("/", ".."))]


def _commits(project: Project, folder: str) -> list[Found]:
    return [Found(GITMODULES, commit) for commit in project.submodule_commits(folder)]
