"""Which versions of a dependency a manifest or lock file asks for."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from stilltrue.citations.manifests import dotnet, go, java, javascript, php, python, ruby, rust

# Given a file's text and a dependency's name, a reader yields one string per mention, empty for no version.
_Reader = Callable[[str, str], Iterable[str]]

# Each pattern is matched against as many trailing parts of the path as it has itself.
_READERS: dict[str, _Reader] = {
    "pyproject.toml": python.pyproject,
    "requirements*.txt": python.requirements,
    "requirements*.in": python.requirements,
    "*[-_]requirements.txt": python.requirements,
    "requirements/*.txt": python.requirements,
    "constraints*.txt": python.requirements,
    "Pipfile": python.pipfile,
    "Pipfile.lock": python.pipfile_lock,
    "uv.lock": python.lock,
    "poetry.lock": python.lock,
    "pdm.lock": python.lock,
    "package.json": javascript.package,
    "package-lock.json": javascript.npm_lock,
    "npm-shrinkwrap.json": javascript.npm_lock,
    "yarn.lock": javascript.yarn_lock,
    "pnpm-lock.yaml": javascript.pnpm_lock,
    "Cargo.toml": rust.manifest,
    "Cargo.lock": rust.lock,
    "go.mod": go.module,
    "Gemfile": ruby.gemfile,
    "Gemfile.lock": ruby.lock,
    "composer.json": php.manifest,
    "composer.lock": php.lock,
    "pom.xml": java.pom,
    "build.gradle": java.gradle,
    "build.gradle.kts": java.gradle,
    "libs.versions.toml": java.catalog,
    "*.csproj": dotnet.project,
    "Directory.Packages.props": dotnet.project,
}
_ENDINGS = tuple(pattern.rpartition("*")[2].rpartition("]")[2] for pattern in _READERS)


def is_manifest(path: str) -> bool:
    """Whether `versions` can read the file at this repository-relative POSIX path."""
    return _reader(path) is not None


def versions(path: str, text: str, name: str) -> tuple[str, ...]:
    """The distinct requirements on `name`, sorted: `("*",)` if it has no version, `()` if it is not named.

    Raises ValueError if the file is malformed.
    """
    reader = _reader(path)
    if reader is None:
        raise ValueError(f"{path} is not a known kind of manifest")
    try:
        found = {
            _without_credentials(version) or "*" for version in reader(text.removeprefix("\ufeff"), name)
        }
    except (ValueError, TypeError, AttributeError, LookupError, SyntaxError, RecursionError) as error:
        # Readers assume the documented shape. A parser's own message is left out, as it may quote a secret.
        raise ValueError(f"{path} is malformed") from error
    return tuple(sorted(found))


def _reader(path: str) -> _Reader | None:
    # Callers ask about every file in a repository, and most can be ruled out by their ending.
    if not path.endswith(_ENDINGS):
        return None
    parts = path.split("/")
    for pattern, reader in _READERS.items():
        if fnmatchcase("/".join(parts[-1 - pattern.count("/") :]), pattern):
            return reader
    return None


def _without_credentials(version: str) -> str:
    """Drop a URL's user, password and query. Only a query that picks a revision is kept."""
    version = re.sub(r"(?<=://)(?:[^/]*@|[^/:@]*:(?!\d+/)[^@:]*@)", "", version)
    return re.sub(r"\?(?!(?:rev|tag|branch|ref)=[^&#?]*(?:#|$))[^#]*", "", version)
