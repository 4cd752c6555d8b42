"""Reads the manifests and lock files of pip, uv, Poetry, PDM and Pipenv."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from stilltrue.citations.manifests.formats import (
    array,
    load_json,
    load_toml,
    normal_range,
    table,
    toml_versions,
    with_revision,
)
from stilltrue.citations.manifests.project import (
    MAX_INCLUDES,
    Found,
    Project,
    Unfollowable,
    above,
    beside,
    is_member,
)

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
_INCLUDE = re.compile(r"(?m)^[ \t]*(?:(-r|--requirement)|-c|--constraint)[ \t=]*(\S+)")


def pyproject(text: str, name: str) -> Iterator[str]:
    data = load_toml(text)
    for group in (
        table(data, "project").get("dependencies", []),
        table(data, "build-system").get("requires", []),
        table(data, "tool", "uv").get("dev-dependencies", []),
        *table(data, "project", "optional-dependencies").values(),
        *table(data, "dependency-groups").values(),
    ):
        for line in array(group):
            if not isinstance(line, dict):  # A table includes another group, which is read anyway.
                yield from _requirement(line, name)
    poetry = table(data, "tool", "poetry")
    groups = [table(group, "dependencies") for group in table(poetry, "group").values()]
    groups += table(poetry, "dependencies"), table(poetry, "dev-dependencies")
    yield from _python_tables(groups, name)


def requirements(text: str, name: str) -> Iterator[str]:
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--", raw.strip())[0].strip()
        line = re.sub(r"^(?:-e|--editable)[ =]+", "", line)
        if re.match(r"[\w+]+:|[./~$]|[\w.-]+/", line):  # A URL or a path, which may name its project.
            egg = re.search(r"[#&]egg=([\w.-]+)", line)
            if egg and _python_name(egg[1]) == _python_name(name):
                yield line.partition("#")[0]
        elif line and not line.startswith("-"):
            yield from _requirement(line, name)


def pipfile(text: str, name: str) -> Iterator[str]:
    data = load_toml(text)
    sections = data.keys() - {"source", "requires", "scripts", "pipenv"}
    return _python_tables((table(data, key) for key in sections), name)


def pipfile_lock(text: str, name: str) -> Iterator[str]:
    data = load_json(text)
    return _python_tables((table(data, key) for key in data.keys() - {"_meta"}), name)


def python_lock(text: str, name: str) -> Iterator[str]:
    for package in array(load_toml(text).get("package", [])):
        if _python_name(package["name"]) == _python_name(name):
            yield package.get("version", "")


def _python_tables(tables: Iterable[dict[str, Any]], name: str) -> Iterator[str]:
    for dependencies in tables:
        for key, value in dependencies.items():
            if _python_name(key) == _python_name(name):
                yield from toml_versions(value)


def _requirement(line: str, name: str) -> Iterator[str]:
    """Read one requirement. Extras and environment markers are no part of its version."""
    match = re.match(r"\s*+(\w[\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+(?:@\s*(\S+)|([(<>=!~][^;]*)?(?:;|$))", line)
    if not match:
        raise ValueError("not a requirement")
    if _python_name(match[1]) == _python_name(name):
        yield match[2].rstrip(";") if match[2] else normal_range(re.sub(r"[\s()]", "", match[3] or ""))


def _python_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def follow_pyproject(project: Project, path: str, name: str) -> Iterator[Found]:
    data = project.data(path, load_toml)
    asked = project.found_by(pyproject, path, name)
    for group in table(data, "tool", "pdm", "dev-dependencies").values():
        asked += [Found(path, each) for each in requirements("\n".join(group), name)]
    for file in _dynamic_files(data):
        asked += follow_pip(project, beside(path, file), name)
    if not asked and not any(_steering(project, path, name)):
        return
    yield from asked
    root = _workspace_root(project, path)
    for each in {path, root}:
        yield from _steering(project, each, name)
    yield from _sources(project, path, name) or _sources(project, root, name)
    member = table(data, "project").get("name", "")
    locked = [each for lock in _LOCKS for each in follow_lock(project, beside(root, lock), name, member)]
    if locked and not any(each.value for each in locked):
        raise Unfollowable(f"{locked[0].path} has no version for it, as that is worked out when it is built")
    yield from locked


def _dynamic_files(data: dict[str, Any]) -> Iterator[str]:
    """Yield the requirements files from which setuptools or Hatch takes the dependencies."""
    dynamic = table(data, "tool", "setuptools", "dynamic")
    hatch = table(data, "tool", "hatch", "metadata", "hooks", "requirements_txt")
    for each in (table(dynamic, "dependencies"), *table(dynamic, "optional-dependencies").values(), hatch):
        files = each.get("file", each.get("files", []))
        yield from [files] if isinstance(files, str) else files


def _workspace_root(project: Project, path: str) -> str:
    for root in above(path, "pyproject.toml")[1:]:
        workspace = table(project.data(root, load_toml), "tool", "uv", "workspace")
        excluded = [f"!{each}" for each in workspace.get("exclude", [])]
        if is_member(path, root, [*workspace.get("members", []), *excluded]):
            return root
    return path


def _steering(project: Project, path: str, name: str) -> Iterator[Found]:
    """Yield the constraints and overrides on a dependency."""
    tools = table(project.data(path, load_toml), "tool")
    for key in ("constraint-dependencies", "override-dependencies"):
        for line in table(tools, "uv").get(key, []):
            yield from (Found(path, each) for each in _requirement(line, name))
    for each in _python_tables([table(tools, "pdm", "resolution", "overrides")], name):
        yield Found(path, each)


def _sources(project: Project, path: str, name: str) -> list[Found]:
    """Return where uv is told to take a dependency from, unless that is an index."""
    found = []
    for key, value in table(project.data(path, load_toml), "tool", "uv", "sources").items():
        if _python_name(key) == _python_name(name):
            for source in value if isinstance(value, list) else [value]:
                local = "workspace" if source.get("workspace") else source.get("path", "")
                found += [Found(path, each) for each in (local, *toml_versions(source)) if each]
    return found


def follow_lock(project: Project, path: str, name: str, member: str = "") -> Iterator[Found]:
    data = project.data(path, load_toml)
    packages = array(data.get("package", data.get("packages", [])))
    # Where uv locks several versions, it notes beside each member which ones that uses.
    used = {
        each.get("version")
        for package in packages
        if _python_name(package["name"]) == _python_name(member) and path.endswith("uv.lock")
        for group in (
            package.get("dependencies", []),
            *table(package, "optional-dependencies").values(),
            *table(package, "dev-dependencies").values(),
        )
        for each in group
        if _python_name(each["name"]) == _python_name(name)
    }
    for package in packages:
        version = package.get("version", "")
        if _python_name(package["name"]) == _python_name(name) and (used <= {None} or version in used):
            source = {**package, **table(package, "vcs"), **table(package, "source")}
            revision = (
                source[key] for key in ("resolved_reference", "revision", "commit-id", "git") if key in source
            )
            yield Found(path, with_revision(version, next(revision, "")))


def follow_pip(project: Project, path: str, name: str) -> Iterator[Found]:
    asked: list[Found] = []
    constraints: list[Found] = []
    lost = []
    waiting = [(path, True)]
    for file, is_required in waiting:
        (asked if is_required else constraints).extend(project.found_by(requirements, file, name))
        for requires, other in _INCLUDE.findall(project.text(file) or ""):
            entry = beside(file, other.strip("\"'")), is_required and bool(requires)
            if "://" in other or not project.has(entry[0]):
                lost.append(file)
            elif entry not in waiting and len(waiting) < MAX_INCLUDES:
                waiting.append(entry)
    if not asked:
        return
    if path.endswith(".in"):
        constraints += project.found_by(requirements, path.removesuffix(".in") + ".txt", name)
    if lost and not any(re.match(r"==[^*]+$|.*://", each.value) for each in asked + constraints):
        raise Unfollowable(f"it is not pinned, and {lost[0]} includes a file that is not in the repository")
    yield from asked + constraints


def follow_pipfile(project: Project, path: str, name: str) -> Iterator[Found]:
    lock = beside(path, "Pipfile.lock")
    if path != lock:
        if not (asked := project.found_by(pipfile, path, name)):
            return
        yield from asked
    yield from project.found_by(pipfile_lock, lock, name)
