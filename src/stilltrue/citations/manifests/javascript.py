"""JavaScript: package.json and the lock files of npm, Yarn and pnpm."""

import re
from collections.abc import Iterator
from typing import Any

from stilltrue.base import yamltext
from stilltrue.citations.manifests.formats import clauses, json, table


def package(text: str, name: str) -> Iterator[str]:
    data = json(text)
    for section in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"):
        if name in table(data, section):
            yield clauses(data[section][name])


def npm_lock(text: str, name: str) -> Iterator[str]:
    data = json(text)
    if "packages" not in data:
        yield from _nested(data, name)
    for path, locked in table(data, "packages").items():
        if f"/{path}".endswith(f"/node_modules/{name}"):
            yield locked.get("version", "")


def _nested(parent: Any, name: str) -> Iterator[str]:
    """The first lock file format nests each package under the one that needs it."""
    for key, locked in table(parent, "dependencies").items():
        if key == name:
            yield locked.get("version", "")
        yield from _nested(locked, name)


def yarn_lock(text: str, name: str) -> Iterator[str]:
    """Yarn 1 writes something like YAML and later versions write YAML; this reads what they share."""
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
