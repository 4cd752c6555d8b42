"""Reads Gemfile and Gemfile.lock."""

import re
from collections.abc import Iterator

from stilltrue.citations.manifests.formats import (
    normal_range,
    with_revision,
)
from stilltrue.citations.manifests.project import Found, Project, relative

_SOURCE = re.compile(r'\b(?:github|git|ref|tag|branch|path)(?::|\s*=>)\s*"([^"\n]*)"')


def gemfile(text: str, name: str) -> Iterator[str]:
    """Read only the literal arguments of `gem`, because a Gemfile is a program."""
    code = re.sub(r"(?m)(?:^|[ \t])#.*", "", text).replace("'", '"')
    for call in re.finditer(rf'\bgem[ \t(]\s*"{re.escape(name)}"((?:\s*+,[\s\[]*+"[^"\n]*")*)', code):
        yield normal_range(call[1].replace('"', "").replace("[", ""))


def gemfile_lock(text: str, name: str) -> Iterator[str]:
    if re.search(r"(?m)^[^A-Z\s]", text):
        raise ValueError("not the heading of a section")
    # Locked gems are indented by four spaces. What follows a hyphen is the platform.
    yield from re.findall(rf"(?m)^    {re.escape(name)} \(([^)\s-]+)", text)


def follow_gemfile(project: Project, path: str, name: str) -> Iterator[Found]:
    code = re.sub(r"(?m)(?:^|[ \t])#(?!\{).*", "", project.text(path) or "").replace("'", '"')
    # Only Ruby could work out an interpolation, and the lock file has its result.
    asked = [Found(path, "" if "#" in each else each) for each in gemfile(code, name)]
    for call in re.findall(rf'\bgem[ \t(]\s*"{re.escape(name)}"((?:,\s*+|[^,\n]++)*+)', code):
        if (source := "#".join(_SOURCE.findall(call))) and "#{" not in source:
            asked.append(Found(path, source))
    if re.search(r"(?m)^[ \t]*gemspec\b", code):
        for spec in project.ending_in(".gemspec"):
            if not relative(spec, path) and spec.startswith(path.removesuffix("Gemfile")):
                calls = re.sub(r"\w*\.add_\w*dependency\b", "gem", project.text(spec) or "")
                asked += [Found(spec, "" if "#" in each else each) for each in gemfile(calls, name)]
    if asked:
        yield from asked
        yield from follow_lock(project, f"{path}.lock", name)


def follow_lock(project: Project, path: str, name: str) -> list[Found]:
    return project.found_by(_locked, path, name)


def _locked(text: str, name: str) -> Iterator[str]:
    for section in re.split(r"(?m)^(?=[A-Z])", text):
        revision = re.search(r"(?m)^  revision: (\w+)", section)
        yield from (
            with_revision(each, revision[1] if revision else "") for each in gemfile_lock(section, name)
        )
