"""Python: pyproject.toml, requirements files, Pipfile and the lock files."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from stilltrue.citations.manifests.formats import array, clauses, entry, json, table, toml


def pyproject(text: str, name: str) -> Iterator[str]:
    data = toml(text)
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
    yield from _named([table(poetry, "dependencies"), table(poetry, "dev-dependencies"), *groups], name)


def requirements(text: str, name: str) -> Iterator[str]:
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--", raw.strip())[0].strip()
        line = re.sub(r"^(?:-e|--editable)[ =]+", "", line)
        if re.match(r"[\w+]+:|[./~$]|[\w.-]+/", line):  # A URL or a path, which may name its project.
            egg = re.search(r"[#&]egg=([\w.-]+)", line)
            if egg and _normal(egg[1]) == _normal(name):
                yield line.partition("#")[0]
        elif line and not line.startswith("-"):
            yield from _requirement(line, name)


def pipfile(text: str, name: str) -> Iterator[str]:
    data = toml(text)
    return _named(
        (table(data, key) for key in data.keys() - {"source", "requires", "scripts", "pipenv"}), name
    )


def pipfile_lock(text: str, name: str) -> Iterator[str]:
    data = json(text)
    return _named((table(data, key) for key in data.keys() - {"_meta"}), name)


def lock(text: str, name: str) -> Iterator[str]:
    for package in array(toml(text).get("package", [])):
        if _normal(package["name"]) == _normal(name):
            yield package.get("version", "")


def _named(tables: Iterable[dict[str, Any]], name: str) -> Iterator[str]:
    for dependencies in tables:
        for key, value in dependencies.items():
            if _normal(key) == _normal(name):
                yield from entry(value)


def _requirement(line: str, name: str) -> Iterator[str]:
    """Extras and environment markers are no part of the version."""
    match = re.match(r"\s*+(\w[\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+(?:@\s*(\S+)|([(<>=!~][^;]*)?(?:;|$))", line)
    if not match:
        raise ValueError("not a requirement")
    if _normal(match[1]) == _normal(name):
        yield match[2].rstrip(";") if match[2] else clauses(re.sub(r"[\s()]", "", match[3] or ""))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
