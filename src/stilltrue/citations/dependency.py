"""Makes and checks citations of the version that the manifests and lock files give a dependency."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.citations import manifests
from stilltrue.citations.anchors import Citation, Declared, DependencyAnchor, hash_value, is_hash, written
from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

if TYPE_CHECKING:
    from stilltrue.citations.documents import Document

MAX_MANIFESTS = 20


def make(target: Target, files: Files) -> DependencyAnchor:
    if target.path:
        files.require(target.path)
        declared = _read_declared(target.name, [target.path], files)
    else:
        declared = _search_tree(target.name, files)
    if not declared:
        where = f"{target.path} does not name" if target.path else "no readable manifest or lock file names"
        raise InputError(f"{where} the dependency '{target.name}'")
    if len(declared) > MAX_MANIFESTS:
        raise InputError(f"{len(declared)} manifests name '{target.name}'; choose one with dep:PATH::NAME")
    return DependencyAnchor("dep", target.name, tuple(declared), target.path)


def check(anchor: DependencyAnchor, files: Files) -> Citation:
    paths = [each.path for each in anchor.declared]
    found = Citation(written(anchor), "valid", paths[0], symbol=anchor.name)
    now = _read_declared(anchor.name, paths, files)
    anchor = _restore_versions(anchor, now)
    if not anchor.path:
        now += _declared_in_new_manifests(anchor, files)
    if now == list(anchor.declared):
        return found
    lost = set(paths) - {each.path for each in now}
    if any(not files.tree.blob(path) and files.tree.unavailable(path) for path in lost):
        return found._replace(status="unavailable", note="a manifest cannot be read in this checkout")
    if lost and not anchor.path:
        # The project may have moved, or changed its package manager.
        now = _search_tree(anchor.name, files)
        anchor = _restore_versions(anchor, now)
        if _versions(now) == _versions(anchor.declared):
            return found._replace(path=now[0].path)
    if not now:
        note = "it is no longer a dependency, or its manifest is malformed"
        return found._replace(status="missing", note=note)
    rows = [f"-{_diff_line(anchor, each)}" for each in anchor.declared if each not in now]
    rows += [f"+{_diff_line(anchor, each)}" for each in now if each not in anchor.declared]
    diff = "\n".join(rows)
    return found._replace(status="changed", path=now[0].path, note="its version changed", diff=diff)


def _restore_versions(anchor: DependencyAnchor, now: list[Declared]) -> DependencyAnchor:
    """Find again the versions that were shared as hashes, among those that are declared now."""
    versions = {hash_value(version): version for version in _versions(now)}
    declared = (
        each._replace(versions=tuple(versions.get(version, version) for version in each.versions))
        for each in anchor.declared
    )
    return anchor._replace(declared=tuple(declared))


def _declared_in_new_manifests(anchor: DependencyAnchor, files: Files) -> list[Declared]:
    """Return other versions that a newer lock file sets. One that git ignores is this clone's own."""
    paths = {each.path for each in anchor.declared}
    beside = {other for path in paths for other in files.tree.beside(path) if manifests.is_manifest(other)}
    added = _read_declared(anchor.name, sorted(beside - paths), files)
    known = _versions(anchor.declared)
    return [each for each in added if set(each.versions) - known and not files.tree.ignored(each.path)]


def _search_tree(name: str, files: Files) -> list[Declared]:
    """Return what the manifests in the root folder declare, or else what those in other folders do."""
    paths = sorted(path for path in files.tree.paths() if manifests.is_manifest(path))
    declared = _read_declared(name, [path for path in paths if textfile.is_valid(path)], files)
    return [each for each in declared if "/" not in each.path] or declared


def _read_declared(name: str, paths: list[str], files: Files) -> list[Declared]:
    def read(document: "Document") -> list[str]:
        from stilltrue import screen

        try:
            return list(map(screen.mask, manifests.versions(document.path, document.text or "", name)))
        except ValueError:
            return []

    answers = ((path, files.cached_answer(path, ("dep", name), read)) for path in paths)
    return [Declared(path, tuple(versions)) for path, versions in answers if versions]


def _versions(declared: Iterable[Declared]) -> set[str]:
    return {version for each in declared for version in each.versions}


def _diff_line(anchor: DependencyAnchor, declared: Declared) -> str:
    versions = ("(a version that was not shared)" if is_hash(v) else v for v in declared.versions)
    return f"{declared.path}: {anchor.name} {' '.join(versions)}"
