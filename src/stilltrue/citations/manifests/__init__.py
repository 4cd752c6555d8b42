"""Reads which version of a dependency a project uses. Each ecosystem has one file here.

A *reader* takes one file's text and a name, and yields what that file says by itself: one string for each
mention, which is empty if it gives no version. Stored anchors hold these, so they must not change.

A *follower* starts at one file and yields the real values, each with the file where it is written. It yields
nothing if the file does not name the dependency, and raises `Unfollowable` if the value is out of reach.

A hook imports this module, so an ecosystem is loaded only when one of its files is read.
"""

import re
from fnmatch import fnmatchcase
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from stilltrue.citations.manifests.project import Found, Project


class Kind(NamedTuple):
    patterns: str
    """Each is matched against as many trailing parts of a path as it has itself."""
    module: str
    reader: str
    follower: str
    is_central: bool = False
    """It is a lock file or a catalog, which gives versions to the manifests that ask for them."""


KINDS = (
    Kind("pyproject.toml", "python", "pyproject", "follow_pyproject"),
    Kind("requirements*.txt requirements*.in *[-_]requirements.txt", "python", "requirements", "follow_pip"),
    Kind("requirements/*.txt constraints*.txt", "python", "requirements", "follow_pip"),
    Kind("requirements/*.in *[-_]requirements.in *[-_]constraints.txt", "python", "", "follow_pip"),
    Kind("Pipfile", "python", "pipfile", "follow_pipfile"),
    Kind("Pipfile.lock", "python", "pipfile_lock", "follow_pipfile", True),
    Kind("uv.lock poetry.lock pdm.lock", "python", "python_lock", "follow_lock", True),
    Kind("pylock.toml", "python", "", "follow_lock", True),
    Kind("package.json", "javascript", "package_json", "follow_package"),
    Kind("pnpm-workspace.yaml .yarnrc.yml", "javascript", "", "follow_settings", True),
    Kind("package-lock.json npm-shrinkwrap.json", "javascript_locks", "npm_lock", "follow_lock", True),
    Kind("yarn.lock", "javascript_locks", "yarn_lock", "follow_lock", True),
    Kind("pnpm-lock.yaml", "javascript_locks", "pnpm_lock", "follow_lock", True),
    Kind("bun.lock", "javascript_locks", "", "follow_lock", True),
    Kind("Cargo.toml", "cargo", "cargo_toml", "follow_manifest"),
    Kind("Cargo.lock", "cargo", "cargo_lock", "follow_lock", True),
    Kind("go.mod", "go", "go_mod", "follow_module"),
    Kind("go.work", "go", "", "follow_workspace", True),
    Kind("Gemfile", "bundler", "gemfile", "follow_gemfile"),
    Kind("Gemfile.lock", "bundler", "gemfile_lock", "follow_lock", True),
    Kind("composer.json", "composer", "composer_json", "follow_manifest"),
    Kind("composer.lock", "composer", "composer_lock", "follow_lock", True),
    Kind("pom.xml", "maven", "pom", "follow_pom"),
    Kind("build.gradle build.gradle.kts", "gradle", "gradle", "follow_script"),
    Kind("libs.versions.toml", "gradle", "gradle_catalog", "follow_catalog", True),
    Kind("*.versions.toml", "gradle", "", "follow_catalog", True),
    Kind("gradle.lockfile", "gradle", "", "follow_lock", True),
    Kind("*.csproj", "nuget", "msbuild_project", "follow_project"),
    Kind("*.fsproj *.vbproj", "nuget", "", "follow_project"),
    Kind("Directory.Packages.props", "nuget", "msbuild_project", "follow_project", True),
    Kind("Directory.Build.props", "nuget", "", "follow_project", True),
    Kind(".gitmodules", "submodules", "", "follow_submodule"),
)
_BY_PATTERN = {pattern: kind for kind in KINDS for pattern in kind.patterns.split()}
_ENDINGS = tuple(pattern.rpartition("*")[2].rpartition("]")[2] for pattern in _BY_PATTERN)
GLOB = f"**/{{{','.join(_BY_PATTERN)}}}"
"""This matches every manifest."""


def kind_of(path: str) -> Kind | None:
    """Return the kind of manifest that a repository-relative POSIX path names, if any."""
    # Callers ask about every file in a repository, and most can be ruled out by their ending.
    if not path.endswith(_ENDINGS):
        return None
    parts = path.split("/")
    for pattern, kind in _BY_PATTERN.items():
        if fnmatchcase("/".join(parts[-1 - pattern.count("/") :]), pattern):
            return kind
    return None


def is_manifest(path: str) -> bool:
    """Return whether `versions` can read the file at this path."""
    kind = kind_of(path)
    return bool(kind and kind.reader)


def versions(path: str, text: str, name: str) -> tuple[str, ...]:
    """Return the distinct requirements on `name` in one file, sorted, with `*` for a mention with no version.

    Raise ValueError if the file is malformed.
    """
    from stilltrue.citations.manifests.project import MALFORMED

    kind = kind_of(path)
    if not kind or not kind.reader:
        raise ValueError(f"{path} is not a known kind of manifest")
    reader = getattr(import_module(f"{__name__}.{kind.module}"), kind.reader)
    try:
        found = {_without_credentials(each) or "*" for each in reader(text.removeprefix("\ufeff"), name)}
    except MALFORMED as error:
        # A parser's own message is left out, as it may quote a secret.
        raise ValueError(f"{path} is malformed") from error
    return tuple(sorted(found))


def follow(project: "Project", path: str, name: str) -> list["Found"]:
    """Return the real values of a dependency for one manifest, sorted, or none if it does not name it."""
    from urllib.parse import unquote

    from stilltrue import screen
    from stilltrue.citations.manifests import submodules
    from stilltrue.citations.manifests.project import MALFORMED, Found, Unfollowable

    kind = kind_of(path)
    if not kind or project.text(path) is None:
        return []
    follower = getattr(import_module(f"{__name__}.{kind.module}"), kind.follower)
    found = set()
    try:
        for place, value in follower(project, path, name):
            # Yarn escapes the URL inside a patch, and an escaped password must go before it is unescaped.
            plain = _without_credentials(unquote(_without_credentials(value)))
            found.add(Found(place, screen.mask(plain) or "*"))
            found.update(submodules.behind(project, Found(place, plain)))
    except MALFORMED:
        if found:
            raise Unfollowable(f"a file that {path} leads to is malformed") from None
    for place, value in sorted(found):
        if "$" in value:
            raise Unfollowable(f"{place} gives it as {value[:80]}, which no file in the repository sets")
    return sorted(found)


def _without_credentials(version: str) -> str:
    """Drop a URL's user, password and query. Only a query that picks a revision is kept."""
    version = re.sub(r"(?<=://)(?:[^/]*@|[^/:@]*:(?!\d+/)[^@:]*@)", "", version)
    return re.sub(r"\?(?!(?:rev|tag|branch|ref)=[^&#?]*(?:#|$))[^#]*", "", version)
