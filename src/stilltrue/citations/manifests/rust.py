"""Rust: Cargo.toml and Cargo.lock."""

from collections.abc import Iterator

from stilltrue.citations.manifests.formats import array, entry, table, toml


def manifest(text: str, name: str) -> Iterator[str]:
    data = toml(text)
    for scope in (data, table(data, "workspace"), *table(data, "target").values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for key, value in table(scope, section).items():
                crate = value.get("package", key) if isinstance(value, dict) else key
                if _normal(name) not in (_normal(key), _normal(crate)):
                    continue
                inherited = isinstance(value, dict) and value.get("workspace")
                yield from entry(
                    table(data, "workspace", "dependencies").get(key, value) if inherited else value
                )


def lock(text: str, name: str) -> Iterator[str]:
    for package in array(toml(text).get("package", [])):
        if _normal(package["name"]) == _normal(name):
            yield package["version"]


def _normal(name: str) -> str:
    return name.replace("_", "-")
