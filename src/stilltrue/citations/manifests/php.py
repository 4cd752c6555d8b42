"""PHP: composer.json and composer.lock."""

from collections.abc import Iterator

from stilltrue.citations.manifests.formats import array, clauses, json, table


def manifest(text: str, name: str) -> Iterator[str]:
    data = json(text)
    for section in ("require", "require-dev"):
        # PHP writes an empty table as `[]`.
        for key, requirement in table(data.get(section) or {}).items():
            if key.lower() == name.lower():
                yield clauses(requirement)


def lock(text: str, name: str) -> Iterator[str]:
    data = json(text)
    for section in ("packages", "packages-dev"):
        for package in array(data.get(section) or []):
            if package["name"].lower() == name.lower():
                yield package["version"]
