"""Reads Cargo.toml and Cargo.lock, and follows a member into its workspace."""

from collections.abc import Iterator
from typing import Any

from stilltrue.citations.manifests.formats import array, load_toml, table, toml_versions, with_revision
from stilltrue.citations.manifests.project import (
    Found,
    Project,
    Unfollowable,
    above,
    beside,
    is_member,
    relative,
)


def cargo_toml(text: str, name: str) -> Iterator[str]:
    data = load_toml(text)
    for scope in (data, table(data, "workspace"), *table(data, "target").values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for key, value in table(scope, section).items():
                crate = value.get("package", key) if isinstance(value, dict) else key
                if _crate_name(name) not in (_crate_name(key), _crate_name(crate)):
                    continue
                inherits = isinstance(value, dict) and value.get("workspace")
                shared = table(data, "workspace", "dependencies") if inherits else {}
                yield from toml_versions(shared.get(key, value))


def cargo_lock(text: str, name: str) -> Iterator[str]:
    for package in array(load_toml(text).get("package", [])):
        if _crate_name(package["name"]) == _crate_name(name):
            yield package["version"]


def _crate_name(name: str) -> str:
    return name.replace("_", "-")


def follow_manifest(project: Project, path: str, name: str) -> Iterator[Found]:
    data = project.data(path, load_toml)
    root = _workspace_root(project, path)
    shared = table(project.data(root, load_toml), "workspace", "dependencies")
    crates = set()
    for key, entry in _entries(data):
        place, value = path, entry
        if isinstance(value, dict) and value.get("workspace"):
            if key not in shared and _crate_name(key) == _crate_name(name):
                raise Unfollowable(f"{path} inherits it from a workspace that does not list it")
            place, value = root, shared.get(key, {})
        crate = value.get("package", key) if isinstance(value, dict) else key
        if _crate_name(name) in (_crate_name(key), _crate_name(crate)):
            crates.add(crate)
            yield from _source(place, value)
    for patches in table(project.data(root, load_toml), "patch").values():
        for key, value in patches.items():
            if value.get("package", key) in crates:
                yield from _source(root, value)
    member = table(data, "package").get("name", "")
    for crate in crates:
        yield from follow_lock(project, beside(root, "Cargo.lock"), crate, member)


def _entries(data: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scope in (data, table(data, "workspace"), *table(data, "target").values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            yield from table(scope, section).items()


def _source(path: str, value: Any) -> Iterator[Found]:
    is_local = isinstance(value, dict) and "path" in value
    if is_local:
        yield Found(path, f"path:{value['path']}")
    if not is_local or "version" in value:
        yield from (Found(path, each) for each in toml_versions(value))


def _workspace_root(project: Project, path: str) -> str:
    if named := table(project.data(path, load_toml), "package").get("workspace"):
        return beside(path, f"{named}/Cargo.toml")
    for root in above(path, "Cargo.toml"):
        if "workspace" in (data := project.data(root, load_toml)):
            excluded = [f"{each.rstrip('/')}/" for each in data["workspace"].get("exclude", [])]
            is_excluded = f"{relative(path, root)}/".startswith(tuple(excluded))
            return (
                path
                if is_excluded and not is_member(path, root, data["workspace"].get("members", []))
                else root
            )
    return path


def follow_lock(project: Project, path: str, name: str, member: str = "") -> Iterator[Found]:
    """Yield the versions that a member uses, or else that any member does, or else all that are locked."""
    packages = array(project.data(path, load_toml).get("package", []))
    # A use is written as `name`, or as `name version` if several versions are locked.
    uses = [
        (package["name"], words[1])
        for package in packages
        if "source" not in package
        for words in map(str.split, package.get("dependencies", []))
        if len(words) > 1 and _crate_name(words[0]) == _crate_name(name)
    ]
    used = {version for user, version in uses if user == member} or {version for _, version in uses}
    for package in packages:
        if _crate_name(package["name"]) == _crate_name(name) and (not used or package["version"] in used):
            yield Found(path, with_revision(package["version"], package.get("source", "")))
