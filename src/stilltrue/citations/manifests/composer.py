"""Reads composer.json and composer.lock."""

from collections.abc import Iterator

from stilltrue.citations.manifests.formats import array, load_json, normal_range, table, with_revision
from stilltrue.citations.manifests.project import Found, Project, beside


def composer_json(text: str, name: str) -> Iterator[str]:
    data = load_json(text)
    for section in ("require", "require-dev"):
        # PHP writes an empty table as `[]`.
        for key, requirement in table(data.get(section) or {}).items():
            if key.lower() == name.lower():
                yield normal_range(requirement)


def composer_lock(text: str, name: str) -> Iterator[str]:
    data = load_json(text)
    for section in ("packages", "packages-dev"):
        for package in array(data.get(section) or []):
            if package["name"].lower() == name.lower():
                yield package["version"]


def follow_manifest(project: Project, path: str, name: str) -> Iterator[Found]:
    if asked := project.found_by(composer_json, path, name):
        yield from asked
        yield from follow_lock(project, beside(path, "composer.lock"), name)


def follow_lock(project: Project, path: str, name: str) -> Iterator[Found]:
    data = project.data(path, load_json)
    for package in (*array(data.get("packages") or []), *array(data.get("packages-dev") or [])):
        if package["name"].lower() == name.lower():
            version, origin = package["version"], package.get("source") or package.get("dist") or {}
            is_branch = version.startswith("dev-") or version.endswith("-dev")
            yield Found(path, with_revision(version, origin.get("reference") or "") if is_branch else version)
