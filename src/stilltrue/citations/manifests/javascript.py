"""Reads package.json, and follows it through workspaces, catalogs and overrides."""

import re
from collections.abc import Iterator
from typing import Any

from stilltrue.citations.manifests import javascript_locks
from stilltrue.citations.manifests.formats import (
    array,
    load_json,
    load_yaml,
    normal_range,
    table,
)
from stilltrue.citations.manifests.javascript_locks import LOCKS, SECTIONS, Asker
from stilltrue.citations.manifests.project import (
    Found,
    Project,
    Unfollowable,
    above,
    beside,
    is_member,
    relative,
)

_SETTINGS = ("pnpm-workspace.yaml", ".yarnrc.yml")
_EXACT = re.compile(r"(?:npm:.+@)?[=v]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?|.*#[0-9a-f]{7,}")


def package_json(text: str, name: str) -> Iterator[str]:
    data = load_json(text)
    for section in SECTIONS:
        if name in table(data, section):
            yield normal_range(data[section][name])


def follow_package(project: Project, path: str, name: str) -> Iterator[Found]:
    data = project.data(path, load_json)
    asked = _asked(project, path, name)
    if not asked:
        yield from follow_settings(project, path, name)
        return
    root = _workspace_root(project, path)
    asked = [_from_catalog(project, path, name, each) for each in asked]
    overrides = [
        _from_catalog(project, path, name, each)
        for file in (root, beside(root, "pnpm-workspace.yaml"))
        for each in _overrides(project, file, name, data.get("name", ""))
    ]
    yield from (Found(place, normal_range(value)) for place, value in asked + overrides)
    ranges = tuple(value for _, value in overrides or asked)
    if local := [each for each in ranges if each.startswith(("workspace:", "link:", "file:", "portal:"))]:
        yield from _local_version(project, path, root, name, local[0])
        return
    asker = Asker(relative(path, root), data.get("name", ""), ranges)
    locks = [lock for lock in (beside(root, each) for each in LOCKS) if project.has(lock)]
    locked = [each for lock in locks for each in javascript_locks.follow_lock(project, lock, name, asker)]
    # npm and Yarn link a member of the workspace that is asked for by a plain range.
    yield from locked or _local_version(project, path, root, name, "")
    if (
        not locks
        and not all(map(_EXACT.fullmatch, ranges))
        and project.has(binary := beside(root, "bun.lockb"))
    ):
        advice = "'bun install --save-text-lockfile' writes one that can be read"
        raise Unfollowable(f"its version is locked in {binary}, which is binary ({advice})")


def follow_settings(project: Project, path: str, name: str) -> Iterator[Found]:
    """Follow a dependency that a file only puts in a catalog or overrides."""
    found = [Found(path, str(each[name])) for each in _catalogs(project, path).values() if name in each]
    found += [_from_catalog(project, path, name, each) for each in _overrides(project, path, name, None)]
    yield from (Found(place, normal_range(value)) for place, value in found)
    for lock in LOCKS if found else ():
        yield from javascript_locks.follow_lock(project, beside(path, lock), name)


def _load(project: Project, path: str) -> dict[str, Any]:
    return project.data(path, load_json if path.endswith(".json") else load_yaml)


def _asked(project: Project, path: str, name: str) -> list[Found]:
    data = _load(project, path)
    return [Found(path, data[section][name]) for section in SECTIONS if name in table(data, section)]


def _members(project: Project, root: str) -> list[str]:
    """Return the patterns for the members of the workspace that has this package.json at its root."""
    if project.has(settings := beside(root, "pnpm-workspace.yaml")):
        return array(_load(project, settings).get("packages") or ["**"])
    listed = _load(project, root).get("workspaces", [])
    return array(listed.get("packages", []) if isinstance(listed, dict) else listed)


def _workspace_root(project: Project, path: str) -> str:
    """Return the package.json beside the lock file that counts. It need not exist."""
    if any(project.has(beside(path, each)) for each in (*LOCKS, "bun.lockb")):
        return path
    roots = above(path, "package.json")[1:]
    return next((root for root in roots if is_member(path, root, _members(project, root))), path)


def _catalogs(project: Project, path: str) -> dict[str, dict[str, Any]]:
    data = _load(project, path)
    catalogs: dict[str, dict[str, Any]] = {}
    for scope in (data, data.get("workspaces")):
        if isinstance(scope, dict):
            catalogs |= {str(key): each or {} for key, each in (scope.get("catalogs") or {}).items()}
            if scope.get("catalog"):
                catalogs["default"] = scope["catalog"]
    return catalogs


def _from_catalog(project: Project, path: str, name: str, asked: Found) -> Found:
    if not asked.value.startswith("catalog:"):
        return asked
    wanted = asked.value.removeprefix("catalog:").strip() or "default"
    for manifest in above(path, "package.json"):
        for file in (*(beside(manifest, each) for each in _SETTINGS), manifest):
            if name in (catalog := _catalogs(project, file).get(wanted, {})):
                return Found(file, str(catalog[name]))
    raise Unfollowable(f"{asked.path} takes it from the catalog '{wanted}', which does not list it")


def _overrides(project: Project, path: str, name: str, parent: str | None) -> Iterator[Found]:
    """Yield the overrides that apply where the package `parent` asks for a name, or with None all of them."""
    data = _load(project, path)
    waiting = [data.get("overrides"), data.get("resolutions"), table(data, "pnpm").get("overrides")]
    for overrides in waiting:
        for key, entry in (overrides or {}).items():
            *parents, last = _packages_in(key)
            if isinstance(entry, dict) and parent in (None, last):
                waiting.append(entry)
            value = entry.get(".") if isinstance(entry, dict) else entry
            if last == name and value is not None and (parent is None or set(parents) <= {"**", parent}):
                is_reference = str(value).startswith("$")
                yield from (
                    _asked(project, beside(path, "package.json"), value[1:])
                    if is_reference
                    else [Found(path, str(value))]
                )


def _packages_in(key: str) -> list[str]:
    """Return the names in a key such as `a@1>@b/c`, `**/@b/c` or `a/c@npm:^2`, without their ranges."""
    steps = re.split(r"(?<![ @|])>(?![ =\d])", key)
    names = (
        re.match(r"(?:@[^/@]++/)?[^/@]*+", each)
        for step in steps
        for each in re.findall(r"(?:@[^/@]++/)?[^/]++", step)
    )
    return [each[0] for each in names if each] or [""]


def _local_version(project: Project, path: str, root: str, name: str, asked: str) -> Iterator[Found]:
    """Yield the version of the package in the repository that a dependency links to."""
    protocol, _, target = asked.partition(":")
    if protocol in ("link", "file", "portal") or target.startswith("."):
        candidates, name = [beside(path, f"{target}/package.json")], ""
    else:
        name = target.rpartition("@")[0] or name
        patterns = _members(project, root)
        listed = project.ending_in("/package.json") if patterns else []
        inside = (each for each in listed if each.startswith(root.removesuffix("package.json")))
        candidates = [each for each in inside if each == root or is_member(each, root, patterns)]
    for each, data in project.search(candidates, name, load_json):
        if name in ("", data.get("name")) and "version" in data:
            yield Found(each, data["version"])
            return
