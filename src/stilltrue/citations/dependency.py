"""A citation of the version that the manifests and lock files give a dependency."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.citations import hashed, manifests
from stilltrue.citations.anchors import Citation, Declared, DependencyAnchor, written
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.citations.documents import Document

MAX_MANIFESTS = 20


def make(target: Target, files: Files) -> DependencyAnchor:
    if target.path:
        files.require(target.path)
    declared = _declared(target.name, [target.path] if target.path else _manifests(files), files)
    declared = [each for each in declared if "/" not in each.path] or declared
    if not declared:
        where = f"{target.path} does not name" if target.path else "no readable manifest or lock file names"
        raise InputError(f"{where} the dependency '{target.name}'")
    if len(declared) > MAX_MANIFESTS:
        raise InputError(f"{len(declared)} manifests name '{target.name}'; choose one with dep:PATH::NAME")
    return DependencyAnchor("dep", target.name, tuple(declared), target.path)


def check(anchor: DependencyAnchor, files: Files) -> Citation:
    paths = [each.path for each in anchor.declared]
    found = Citation(written(anchor), "valid", paths[0], symbol=anchor.name)
    now = _declared(anchor.name, paths, files)
    anchor = _with_versions(anchor, now)
    if not anchor.path:
        # A lock file that appeared later can set another version. One that git ignores is this clone's own.
        beside = {
            other for path in paths for other in files.tree.beside(path) if manifests.is_manifest(other)
        }
        added = _declared(anchor.name, sorted(beside.difference(paths)), files)
        known = _versions(anchor.declared)
        now += [each for each in added if _versions([each]) - known and not files.tree.ignored(each.path)]
    if now == list(anchor.declared):
        return found
    lost = set(paths) - {each.path for each in now}
    if any(not files.tree.blob(path) and files.tree.unavailable(path) for path in lost):
        return found._replace(status="unavailable", note="a manifest cannot be read in this checkout")
    if lost and not anchor.path:
        # The project may have moved, or changed its package manager.
        now = _declared(anchor.name, _manifests(files), files)
        now = [each for each in now if "/" not in each.path] or now
        anchor = _with_versions(anchor, now)
        if _versions(now) == _versions(anchor.declared):
            return found._replace(path=now[0].path)
    if not now:
        return found._replace(
            status="missing", note="it is no longer a dependency, or its manifest is malformed"
        )
    diff = [f"-{_line(anchor, each)}" for each in anchor.declared if each not in now]
    diff += [f"+{_line(anchor, each)}" for each in now if each not in anchor.declared]
    return found._replace(
        status="changed", path=now[0].path, note="its version changed", diff="\n".join(diff)
    )


def _with_versions(anchor: DependencyAnchor, now: list[Declared]) -> DependencyAnchor:
    """Versions that were shared as hashes, found again among those that are declared now."""
    versions = {hashed.value(version): version for version in _versions(now)}
    declared = (
        each._replace(versions=tuple(versions.get(version, version) for version in each.versions))
        for each in anchor.declared
    )
    return anchor._replace(declared=tuple(declared))


def _manifests(files: Files) -> list[str]:
    return sorted(
        path for path in files.tree.paths() if manifests.is_manifest(path) and textfile.is_valid(path)
    )


def _declared(name: str, paths: list[str], files: Files) -> list[Declared]:
    def read(document: "Document") -> list[str]:
        from stilltrue import screen

        try:
            return [
                screen.mask(each) for each in manifests.versions(document.path, document.text or "", name)
            ]
        except ValueError:
            return []

    return [
        Declared(path, tuple(found)) for path in paths if (found := files.once(path, ("dep", name), read))
    ]


def _versions(declared: Iterable[Declared]) -> set[str]:
    return {version for each in declared for version in each.versions}


def _line(anchor: DependencyAnchor, declared: Declared) -> str:
    versions = ("(a version that was not shared)" if hashed.is_hash(v) else v for v in declared.versions)
    return f"{declared.path}: {anchor.name} {' '.join(versions)}"
