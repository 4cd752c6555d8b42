"""Lists the packages and languages that a manifest asks for. It goes by lines, as old ones may not parse."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LANGUAGES = frozenset(("python", "node", "go", "rust", "ruby", "php", "java", "net"))
_VERSION = r"(?P<sign>[\^~>=v ]*)(?P<version>\d+(?:\.\d+)*)"
_PYTHON = rf"""(?P<name>[A-Za-z][\w.-]*)(?:\[[\w, -]*\])?(?: ?(?=[>=~]=){_VERSION}|(?=["'<;]|$))"""
# For each file, patterns with a `name`, or else the name that they stand for.
_READERS: dict[str, list[tuple[str, str]]] = {
    r"(?:package|composer)\.json": [
        ("", rf'"(?!version")(?P<name>[@\w][\w@/.-]*)": *"{_VERSION}'),
        ("", rf'"packageManager": *"(?P<name>\w+)@{_VERSION}'),
        ("", r'"(?P<name>[@\w][\w@/.-]*)": *"(?:catalog:|workspace:|latest"|\*")'),
    ],
    r"pnpm-workspace\.yaml": [("", rf"""^ +["']?(?P<name>[@\w][\w@/.-]*)["']?: ["']?{_VERSION}""")],
    r"pyproject\.toml|setup\.py|Pipfile": [
        ("python", rf"""(?:requires-python|python_requires) ?= ?["']{_VERSION}"""),
        ("", rf"""["'](?=[\w.\[\], -]+[>=~]=){_PYTHON}"""),
        ("", rf"""^ +"(?=[a-z][a-z\d-]{{3,}}",?$){_PYTHON}"""),
        ("", rf"""^(?!\S*version)(?P<name>[\w-]+) = (?:\{{.*version = )?"{_VERSION}"""),
    ],
    r".*requirements.*\.(?:txt|in)": [("", f"^{_PYTHON}")],
    r"Cargo\.toml": [
        ("rust", rf'^rust-version *= *"{_VERSION}'),
        ("edition", rf'^edition *= *"{_VERSION}'),
        ("", rf'^(?!\S*version|edition|resolver)(?P<name>[\w-]+) *= *(?:\{{.*version = )?"{_VERSION}'),
    ],
    r"go\.mod": [
        ("go", rf"^go {_VERSION}"),
        ("", rf"^(?:require |\t)(?P<name>[\w.-]+/\S+?)(?:/v\d+)? (?!.*// indirect){_VERSION}"),
    ],
    r".*\.gemspec": [("", rf"""_dependency[( ]["'](?P<name>[\w-]+)["'](?:, ["']{_VERSION})?""")],
    r"Gemfile": [("", rf"""^ *gem ["'](?P<name>[\w-]+)["'](?:, ["']{_VERSION})?""")],
    r".*\.(?:csproj|props)": [
        ("", rf'Include="(?P<name>[\w.]+)" Version="{_VERSION}'),
        ("net", rf"[>;]net{_VERSION}"),
    ],
    r"pom\.xml": [
        ("java", rf"<(?:java\.version|maven\.compiler\.(?:source|release))>{_VERSION}"),
        ("", rf"<artifactId>(?P<name>[\w.-]+)</artifactId>(?:\s*<version>{_VERSION})?"),
    ],
    r"build\.gradle(?:\.kts)?": [("", rf"""["'][\w.-]+:(?P<name>[\w.-]+):{_VERSION}""")],
    r"libs\.versions\.toml": [("", rf'^(?P<name>[\w-]+) *= *"{_VERSION}')],
    r"\.nvmrc|\.node-version": [("node", f"^{_VERSION}")],
    r"\.python-version": [("python", f"^{_VERSION}")],
    r"\.ruby-version": [("ruby", f"^{_VERSION}")],
    r"rust-toolchain(?:\.toml)?": [("rust", rf'^(?:channel = ")?{_VERSION}')],
    r"\.tool-versions|\.?mise\.toml": [("", rf'^(?P<name>\w+) (?:= ")?{_VERSION}')],
}
_MANIFEST = re.compile("|".join(_READERS))
_ALIASES = {"golang": "go", "msrv": "rust", "tailwindcss": "tailwind", "dotnet": "net"}


class Requirement(NamedTuple):
    path: str
    name: str
    version: str
    is_least: bool
    """Whether any later version will do."""


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(path.rpartition("/")[2]))


def read(path: str, text: str) -> Iterator[Requirement]:
    file = path.rpartition("/")[2]
    for name, pattern in next(each for files, each in _READERS.items() if re.fullmatch(files, file)):
        for found in re.finditer(pattern, text.replace("\r", ""), re.MULTILINE):
            groups = found.groupdict("")
            yield Requirement(
                path, name or groups["name"], groups.get("version", ""), ">" in groups.get("sign", "")
            )


def key(written: str) -> str:
    """Return the form in which `Next.js`, `next` and `NextJS` are the same."""
    plain = re.sub(r"[^a-z0-9]", "", written.lower())
    plain = plain.removesuffix("js") if len(plain) > 4 else plain
    return _ALIASES.get(plain, plain)


def spellings(package: str) -> set[str]:
    """Return the keys by which people call a package."""
    scope, _, last = package.rpartition("/")
    if scope == "@types":
        return set()
    is_called_by_scope = scope.startswith("@") and last in ("core", "client", "cli", "sdk", "test", scope[1:])
    return {key(package), key(scope if is_called_by_scope else last)}
