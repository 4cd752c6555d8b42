"""Reads go.mod, and follows it into the go.work that uses it."""

import re
from collections.abc import Iterator

from stilltrue.citations.manifests.project import Found, Project, beside


def go_mod(text: str, name: str) -> Iterator[str]:
    """Yield the required version, or whatever replaces it."""
    required, replaced = [], {}
    for verb, *words in _go_directives(text):
        if verb == "require":
            path, version = words
            if path == name:
                required.append(version)
        elif verb == "replace":
            arrow = words.index("=>")
            old, new = words[:arrow], words[arrow + 1 :]
            if old[0] == name:
                replaced["".join(old[1:])] = " ".join(new[1:] if new[0] == name else new)
    for version in required or replaced:
        yield replaced.get(version, replaced.get("", version))


def _go_directives(text: str) -> Iterator[list[str]]:
    """Yield the words of each directive, with a block's verb put before each of its lines."""
    block: list[str] = []
    for line in text.splitlines():
        words = line.partition("//")[0].replace("(", " ( ").replace(")", " ) ").replace('"', "").split()
        if words == [")"]:
            block = []
        elif words[1:] == ["("]:
            block = words[:1]
        elif words and words[1:] != ["(", ")"]:
            yield block + words
    if block:
        raise ValueError("a block is not closed")


def follow_module(project: Project, path: str, name: str) -> Iterator[Found]:
    if not (own := project.found_by(go_mod, path, name)):
        return
    work = project.nearest(path, "go.work")
    modules = _modules(project, work) if work else []
    yield from _in_workspace(project, work, modules, name) if path in modules else own


def follow_workspace(project: Project, path: str, name: str) -> Iterator[Found]:
    modules = _modules(project, path)
    if any(project.found_by(go_mod, each, name) for each in (path, *modules)):
        yield from _in_workspace(project, path, modules, name)


def _in_workspace(project: Project, work: str, modules: list[str], name: str) -> Iterator[Found]:
    """Yield what all the modules of a workspace get: the highest version that any requires, as replaced."""
    if any([name] in _arguments(project, each, "module") for each in modules):
        yield Found(work, "workspace")
        return
    required = [
        Found(each, words[1])
        for each in modules
        for words in _arguments(project, each, "require")
        if words[0] == name
    ]
    highest = max(required, key=lambda each: _order(each.value), default=None)
    for file in (work, *modules):
        for words in sorted(_arguments(project, file, "replace"), key=lambda each: -each.index("=>")):
            old, new = words[: words.index("=>")], words[words.index("=>") + 1 :]
            if old[0] == name and (not highest or old[1:] in ([], [highest.value])):
                yield Found(file, " ".join(new[1:] if new[0] == name else new))
                return
    if highest:
        yield highest


def _modules(project: Project, work: str) -> list[str]:
    return [beside(work, f"{words[0]}/go.mod") for words in _arguments(project, work, "use")]


def _arguments(project: Project, path: str, verb: str) -> list[list[str]]:
    directives: list[list[str]] = project.load(path, _listed_directives, [])
    return [words[1:] for words in directives if words[0] == verb]


def _listed_directives(text: str) -> list[list[str]]:
    return list(_go_directives(text))


def _order(version: str) -> tuple[list[int], bool, list[str]]:
    """Return a key that sorts semantic versions, with a prerelease before its release."""
    release, _, prerelease = version.partition("+")[0].partition("-")
    parts = [each.zfill(20) if each.isdigit() else each for each in prerelease.split(".")]
    return [int(each) for each in re.findall(r"\d+", release)], not prerelease, parts
