"""Reads the lock files of npm, Yarn, pnpm and Bun."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stilltrue.base import yamltext
from stilltrue.citations.manifests.formats import (
    load_json,
    load_jsonc,
    load_yaml,
    table,
    with_revision,
)
from stilltrue.citations.manifests.project import (
    Found,
    Project,
    above,
)

LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock")
SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


class Asker(NamedTuple):
    """This is the package that asks for a dependency. Copies that other packages bring in do not count."""

    folder: str
    """Its folder as seen from the lock file."""
    name: str
    ranges: tuple[str, ...]


def npm_lock(text: str, name: str) -> Iterator[str]:
    data = load_json(text)
    if "packages" not in data:
        yield from _nested_npm_lock(data, name)
    for path, locked in table(data, "packages").items():
        if f"/{path}".endswith(f"/node_modules/{name}"):
            yield locked.get("version", "")


def _nested_npm_lock(parent: Any, name: str) -> Iterator[str]:
    """Read npm's first lock file format, which nests each package under the one that needs it."""
    for key, locked in table(parent, "dependencies").items():
        if key == name:
            yield locked.get("version", "")
        yield from _nested_npm_lock(locked, name)


def yarn_lock(text: str, name: str) -> Iterator[str]:
    """Read what Yarn's formats share: version 1 writes something like YAML, and later ones write YAML."""
    wanted = False
    for line in map(str.rstrip, text.splitlines()):
        if line and line[0] not in " #":
            if not line.endswith(":"):
                raise ValueError("not the heading of an entry")
            wanted = any(request.strip(' "').startswith(f"{name}@") for request in line.split(","))
        elif wanted and (version := re.match(r'  version:? "?([^"]+)', line)):
            yield version[1]


def pnpm_lock(text: str, name: str) -> Iterator[str]:
    loaded = yamltext.load_any(text)
    for document in loaded if isinstance(loaded, list) else [loaded]:
        for key in table(document, "packages"):
            # By format version: `/name/1.0.0_peer`, `/name@1.0.0(peer)`, `name@1.0.0`.
            if match := re.match(rf"/?{re.escape(name)}(?:@([^(]+)|/(\d[^_/]*)(?:_|$))", key):
                yield match[1] or match[2]


def follow_lock(project: Project, path: str, name: str, asker: Asker | None = None) -> Iterator[Found]:
    """Yield the version that one package gets, or with no asker every version in the lock file."""
    if path.endswith("yarn.lock"):
        versions = _in_yarn(project.load(path, _yarn_entries, []), name, asker)
    elif path.endswith("bun.lock"):
        versions = _in_bun(project.data(path, load_jsonc), name, asker)
    elif path.endswith(".yaml"):
        versions = _in_pnpm(project.data(path, load_yaml), name, asker)
    else:
        versions = _in_npm(project.data(path, load_json), name, asker)
    return (Found(path, each) for each in versions)


def _in_npm(data: dict[str, Any], name: str, asker: Asker | None) -> Iterator[str]:
    packages = table(data, "packages") or dict(_flattened(data, ""))
    if asker:
        # Node looks in the package's own folder first, and then in each one above it.
        places = above(posixpath.join(asker.folder, "package.json"), f"node_modules/{name}")
        places = [each for each in places if each in packages][:1]
    else:
        places = [each for each in packages if f"/{each}".endswith(f"/node_modules/{name}")]
    for locked in (packages[each] for each in places):
        if not locked.get("link"):
            yield _with_git_revision(locked.get("version", ""), locked.get("resolved") or "")


def _flattened(parent: dict[str, Any], folder: str) -> Iterator[tuple[str, Any]]:
    for name, locked in table(parent, "dependencies").items():
        yield f"{folder}node_modules/{name}", locked
        yield from _flattened(locked, f"{folder}node_modules/{name}/")


def _with_git_revision(version: str, source: str) -> str:
    # After a registry's URL, Yarn 1 puts a checksum where a git URL has its commit.
    is_git = re.match(r"git|ssh:|.*(?:\.git#|#commit=|/tar\.gz/)", source)
    return with_revision(version, source) if is_git else version


def _yarn_entries(text: str) -> list[tuple[list[str], dict[str, str]]]:
    """Return the requests and the fields of each entry. YAML writes a very long key as `? key` and `:`."""
    entries: list[tuple[list[str], dict[str, str]]] = []
    for line in map(str.rstrip, text.splitlines()):
        if field := re.fullmatch(r'[ :] (version|resolved|resolution):? "?([^"]+)"?', line):
            entries[-1][1][field[1]] = field[2]
        elif line and line[0] not in " #:":
            if not line.endswith(":") and not line.startswith("? "):
                raise ValueError("not the heading of an entry")
            requests = line.removeprefix("? ").removesuffix(":").split(",")
            entries.append(([each.strip(' "') for each in requests], {}))
    return entries


def _in_yarn(
    entries: list[tuple[list[str], dict[str, str]]], name: str, asker: Asker | None
) -> Iterator[str]:
    named = [entry for entry in entries if any(each.startswith(f"{name}@") for each in entry[0])]
    asked = {f"{name}@{prefix}{each}" for each in (asker.ranges if asker else ()) for prefix in ("", "npm:")}
    for _, fields in [entry for entry in named if asked.intersection(entry[0])] or named:
        source = fields.get("resolved", fields.get("resolution", ""))
        if "@workspace:" not in source:
            yield _with_git_revision(fields.get("version", ""), source)


def _in_pnpm(data: dict[str, Any], name: str, asker: Asker | None) -> Iterator[str]:
    # A lock file for a single package had no importers before version 9.
    importers = table(data, "importers") or {".": data}
    importer = (importers.get(asker.folder or ".") or {}) if asker else {}
    direct = [importer[section][name] for section in SECTIONS if name in (importer.get(section) or {})]
    versions = [str(each["version"] if isinstance(each, dict) else each) for each in direct]
    if not direct:
        keys = (re.match(rf"/?{re.escape(name)}(?:@|/(?=\d))(.+)", key) for key in table(data, "packages"))
        versions = [key[1] for key in keys if key]
    for version in versions:
        # The versions of its peers follow in parentheses, or before version 6 after an underscore.
        if not version.startswith("link:"):
            yield re.split(r"[(_]" if version[:1].isdigit() else r"\(", version)[0]


def _in_bun(data: dict[str, Any], name: str, asker: Asker | None) -> Iterator[str]:
    packages = table(data, "packages")
    if asker:
        # A version that could not be hoisted is listed under the name of the member that needs it.
        keys = [key for key in (f"{asker.name}/{name}", name) if key in packages][:1]
    else:
        keys = [key for key in packages if re.fullmatch(rf"(?:(?:@[^/]+/)?[^@/]+/)*{re.escape(name)}", key)]
    for key in keys:
        version = packages[key][0].removeprefix(f"{name}@")
        if not version.startswith("workspace:"):
            yield version
