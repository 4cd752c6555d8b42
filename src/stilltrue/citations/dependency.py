"""Makes and checks citations of the version that a project really uses of a dependency.

An anchor holds two readings. `followed` has the real values, and decides. `declared` has what each file says
by itself, which is all that an anchor of format 1 may have, and decides only then.
"""

import posixpath
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from stilltrue.base import textfile
from stilltrue.citations import cache, manifests
from stilltrue.citations.anchors import Citation, hash_value, is_hash, written
from stilltrue.citations.files import Files
from stilltrue.citations.following import Follower
from stilltrue.citations.other_anchors import Declared, DependencyAnchor, Followed
from stilltrue.citations.target import Target
from stilltrue.errors import InputError
from stilltrue.git.trees import folders_of

if TYPE_CHECKING:
    from stilltrue.citations.documents import Document

Row = TypeVar("Row", Declared, Followed)

MAX_MANIFESTS = 20
# These stand for whatever is newest, so they stay the same through every upgrade.
_OPEN_ENDED = frozenset(("*", "x", "+", "latest", "latest.release", "latest.integration", "release", "next"))


def make(target: Target, files: Files) -> DependencyAnchor:
    name, follower = target.name, Follower(target.name, files, [target.path])
    path, starts = _choose(target, follower, files)
    if len(starts) > MAX_MANIFESTS:
        raise InputError(f"{len(starts)} manifests name '{name}'; choose one with dep:PATH::NAME")
    if path not in starts:
        starts += _newcomers(starts, follower.rows(starts), follower, files)
    _require_version(name, starts, follower)
    followed = follower.rows(starts)
    read = {*starts, *(row.path for row in followed)}
    if not path:
        read |= {other for each in read for other in _manifests_beside(each, files, shared_only=True)}
    declared = _read_declared(name, sorted(read, key=lambda each: (each not in starts, each)), files)
    declared = declared or [Declared(followed[0].path, followed[0].versions)]
    return DependencyAnchor("dep", name, tuple(declared), path, tuple(followed))


def upgraded(anchor: DependencyAnchor, then: Files, now: Files) -> DependencyAnchor | None:
    """Return an anchor that was stored without the real values, with those that it had when it was made.

    They are taken from `then`. The result is None if its manifests do not say what the cited ones did.
    """
    declared = _read_declared(anchor.name, [each.path for each in anchor.declared], then)
    if declared != _restored(anchor.declared, declared):
        return None
    try:
        followed = make(Target("dep", anchor.path, anchor.name), then).followed
    except InputError:
        return anchor
    # A lock file that the commit lacks may have been there all along, and is no sign of an upgrade.
    today = Follower(anchor.name, now).rows(_starts(followed))
    known = {each.path for each in _read_declared(anchor.name, _late_arrivals(anchor, now), now)}
    late = [
        row
        for row in today
        if _is_lock(row.path) and not then.tree.exists(row.path) and row.path not in known
    ]
    return anchor._replace(followed=tuple(sorted((*followed, *late))))


def check(anchor: DependencyAnchor, files: Files) -> Citation:
    return _check_followed(anchor, files) if anchor.followed else _check_declared(anchor, files)


# Choosing the manifests to start from


def _choose(target: Target, follower: Follower, files: Files) -> tuple[str, list[str]]:
    """Return the path that says from the root what a target means, and the manifests to start from."""
    name = target.name
    if target.path:
        if files.tree.is_folder(target.path):
            starts = follower.choose(_manifests_beside(f"{target.path}/.", files))
        else:
            if not files.tree.exists(target.path):
                files.require(target.path)
            starts = follower.choose([target.path])
        if not starts:
            raise InputError(f"{target.path} does not name the dependency '{name}', or is malformed")
        return target.path, starts
    packages: list[str] = []
    for folder in folders_of(f"{target.folder}/."):
        paths = _manifests_beside(f"{folder}/.", files, shared_only=True)
        if starts := follower.choose(paths, central=not packages):
            return starts[0] if len(starts) == 1 else folder, starts
        packages += paths
    if packages:
        # A lock file at the root also lists what only other packages use.
        if starts := follower.choose(_manifests_beside(".", files), central=False):
            return starts[0] if len(starts) == 1 else "", starts
        package = posixpath.dirname(packages[0])
        raise InputError(f"the package {package} does not name '{name}'; name a file with dep:PATH::NAME")
    if starts := _search_tree(follower, files):
        return "", starts
    raise InputError(f"no readable manifest or lock file names the dependency '{name}'")


def _search_tree(follower: Follower, files: Files) -> list[str]:
    """Return the manifests in the root folder that name a dependency, or else those in other folders."""
    paths = _all_manifests(files)
    in_root = follower.choose([path for path in paths if "/" not in path])
    if not all(map(_is_lock, in_root)):
        return in_root
    starts = follower.choose(paths)
    if in_root:
        # The root only locks it, so the members of its workspace are the ones that ask for it.
        members = [each for each in starts if any(row.path in in_root for row in follower.rows([each]))]
        starts = follower.choose(sorted({*members, *in_root}))
    central = follower.choose(in_root or list(filter(_is_lock, paths)))
    return central if len(starts) > MAX_MANIFESTS and central else starts


def _all_manifests(files: Files) -> list[str]:
    listed = files.tree.snapshot(manifests.GLOB).ids
    return [path for path in listed if manifests.kind_of(path) and textfile.is_valid(path)]


def _newcomers(starts: list[str], known: Sequence[Followed], follower: Follower, files: Files) -> list[str]:
    """Return the manifests beside the cited ones that give it another version."""
    reached = {*starts, *(row.path for row in known)}
    others = sorted({other for each in starts for other in _manifests_beside(each, files)} - reached)
    return [each for each in others if _values(follower.rows([each])) - _values(known)]


def _manifests_beside(path: str, files: Files, *, shared_only: bool = False) -> list[str]:
    found = sorted(
        each for each in files.tree.beside(path) if manifests.kind_of(each) and textfile.is_valid(each)
    )
    return [each for each in found if not (shared_only and files.tree.ignored(each))]


def _is_lock(path: str) -> bool:
    kind = manifests.kind_of(path)
    return bool(kind and kind.is_central)


def _require_version(name: str, starts: list[str], follower: Follower) -> None:
    """Refuse a citation that no upgrade could ever make stale."""
    for start in starts:
        problem = follower.trail(start).problem
        together = [each for each in starts if posixpath.dirname(each) == posixpath.dirname(start)]
        if not problem and {each.lower() for each in _values(follower.rows(together))} <= _OPEN_ENDED:
            problem = f"{start} gives it no version, and no lock file in the repository does"
        if problem:
            word = name.rpartition(":")[2]
            advice = f"to say only that it is used, cite 'present:{start}::{word}'"
            raise InputError(f"the version of '{name}' cannot be followed: {problem}; {advice}")


# Checking


def _check_followed(anchor: DependencyAnchor, files: Files) -> Citation:
    follower = Follower(anchor.name, files, [anchor.path])
    starts = _starts(anchor.followed)
    found = Citation(written(anchor), "valid", starts[0], symbol=anchor.name)
    now = follower.rows(starts)
    before = _restored(anchor.followed, now)
    if anchor.path not in starts:
        starts += _newcomers(starts, [*before, *now], follower, files)
        now = follower.rows(starts)
    if _by_start(now) == _by_start(before):
        return found
    for trail in map(follower.trail, starts):
        if trail.problem:
            note = f"it was {_listed(before)}, and can no longer be followed: {trail.problem}"
            return found._replace(status="unavailable" if trail.is_unreadable else "changed", note=note)
    lost = {path for row in before for path in (row.start, row.path)} - {row.path for row in now}
    if any(not files.tree.blob(path) and files.tree.unavailable(path) for path in lost):
        return found._replace(status="unavailable", note="a manifest cannot be read in this checkout")
    kept = _by_start(now).items() <= _by_start(before).items()
    if not anchor.path and (kept or not set(_starts(before)) & set(_starts(now))):
        # The project may have moved, or changed its package manager.
        elsewhere = follower.rows(_search_tree(follower, files))
        before, now = _restored(before, elsewhere), elsewhere or now
        if now and all(map(_is_lock, _starts(now))) and not all(map(_is_lock, _starts(before))):
            note = f"it was {_listed(before)}, and now only {now[0].start} lists it, as {_listed(now)}"
            return found._replace(status="changed", note=note)
        if _values(now) == _values(before):
            return found._replace(path=now[0].start)
    return _difference(found, anchor.name, _by_file(before), _by_file(now))


def _check_declared(anchor: DependencyAnchor, files: Files) -> Citation:
    paths = [each.path for each in anchor.declared]
    found = Citation(written(anchor), "valid", paths[0], symbol=anchor.name)
    now = _read_declared(anchor.name, paths, files)
    before = _restored(anchor.declared, now)
    added = _read_declared(anchor.name, _late_arrivals(anchor, files), files)
    # A lock file that git ignores is this clone's own.
    now += [each for each in added if _versions([each]) - _versions(before) and _is_shared(each.path, files)]
    if now == before:
        return found
    lost = set(paths) - {each.path for each in now}
    if any(not files.tree.blob(path) and files.tree.unavailable(path) for path in lost):
        return found._replace(status="unavailable", note="a manifest cannot be read in this checkout")
    if lost and not anchor.path:
        now = _read_declared(anchor.name, _all_manifests(files), files)
        now = [each for each in now if "/" not in each.path] or now
        before = _restored(before, now)
        if _versions(now) == _versions(before):
            return found._replace(path=now[0].path)
    return _difference(found, anchor.name, before, now)


def _is_shared(path: str, files: Files) -> bool:
    """Return whether git does not ignore a manifest. That stands while the manifests that it lists do."""
    tree = files.tree
    key = cache.key("shared manifest", path, type(tree).__name__, tree.state(manifests.GLOB))
    if (is_shared := files.results.get(key)) is None:
        is_shared = not tree.ignored(path)
        files.results.put(key, is_shared)
    return bool(is_shared)


def _late_arrivals(anchor: DependencyAnchor, files: Files) -> list[str]:
    """Return the manifests that stand beside the declared ones, unless one file was asked for."""
    paths = set() if anchor.path else {each.path for each in anchor.declared}
    return sorted({other for path in paths for other in _manifests_beside(path, files)} - paths)


def _read_declared(name: str, paths: Iterable[str], files: Files) -> list[Declared]:
    def read(document: "Document") -> list[str]:
        from stilltrue import screen

        try:
            return list(map(screen.mask, manifests.versions(document.path, document.text or "", name)))
        except ValueError:
            return []

    answers = (
        (path, files.cached_answer(path, ("dep", name), read))
        for path in filter(manifests.is_manifest, paths)
    )
    return [Declared(path, tuple(versions)) for path, versions in answers if versions]


def _restored(stored: Iterable[Row], now: Iterable[Row]) -> list[Row]:
    """Find again the versions that were shared as hashes, among those that stand now."""
    known = {hash_value(version): version for version in _versions(now)}
    return [row._replace(versions=tuple(known.get(each, each) for each in row.versions)) for row in stored]


def _starts(rows: Iterable[Followed]) -> list[str]:
    return list(dict.fromkeys(row.start for row in rows))


def _versions(rows: Iterable[Declared | Followed]) -> set[str]:
    return {version for row in rows for version in row.versions}


def _values(rows: Iterable[Followed]) -> frozenset[str]:
    """Return versions in a spelling in which a pin equals the version that it locks."""
    return frozenset(version.lstrip("=") for version in _versions(rows))


def _by_start(rows: Sequence[Followed]) -> dict[str, frozenset[str]]:
    """Return what each manifest gets. Where a value is written does not count."""
    return {start: _values(row for row in rows if row.start == start) for start in _starts(rows)}


def _by_file(rows: Sequence[Followed]) -> list[Declared]:
    """Return rows to show. Where several manifests were cited, each says which one it is for."""
    several = len(_starts(rows)) > 1
    return [
        Declared(
            f"{row.path} (for {row.start})" if several and row.start != row.path else row.path, row.versions
        )
        for row in rows
    ]


def _difference(found: Citation, name: str, before: list[Declared], now: list[Declared]) -> Citation:
    gone, new = [each for each in before if each not in now], [each for each in now if each not in before]
    rows = [f"-{each.path}: {name} {_listed([each], ' ')}" for each in gone]
    rows += [f"+{each.path}: {name} {_listed([each], ' ')}" for each in new]
    if not now:
        note = "it is no longer a dependency, or its manifest is malformed"
        return found._replace(status="missing", note=note, diff="\n".join(rows))
    note = f"its version changed from {_listed(gone or before)} to {_listed(new or now)}"
    return found._replace(status="changed", note=note, diff="\n".join(rows))


def _listed(rows: Iterable[Declared | Followed], separator: str = " and ") -> str:
    shown = (
        "(a version that was not shared)" if is_hash(each) else each for row in rows for each in row.versions
    )
    return separator.join(dict.fromkeys(shown))
