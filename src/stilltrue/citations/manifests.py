"""Reads which versions of a dependency a manifest or lock file asks for.

A kind of manifest is one reader here and one entry in `_READERS`, at the end. A reader takes the file's text
and a dependency's name, and yields one string for each mention, which is empty if it gives no version.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from stilltrue.base import yamltext

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_Reader = Callable[[str, str], Iterable[str]]


def is_manifest(path: str) -> bool:
    """Return whether `versions` can read the file at this repository-relative POSIX path."""
    return _reader(path) is not None


def versions(path: str, text: str, name: str) -> tuple[str, ...]:
    """Return the distinct requirements on `name`, sorted, with `*` for a mention that has no version.

    Raise ValueError if the file is malformed.
    """
    reader = _reader(path)
    if reader is None:
        raise ValueError(f"{path} is not a known kind of manifest")
    try:
        found = {_without_credentials(each) or "*" for each in reader(text.removeprefix("\ufeff"), name)}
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


# What the readers share. A hook imports this module, so the TOML and XML parsers load on first use.


def _load_toml(text: str) -> dict[str, Any]:
    import tomllib

    # The parser takes quadratic time and memory over the parts of one key.
    if re.search(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""", text):
        raise ValueError("a key is nested too deeply")
    return tomllib.loads(text)


def _load_json(text: str) -> dict[str, Any]:
    return _table(json.loads(text))


def _load_xml(text: str) -> "Element":
    """Return the root element, with namespaces dropped from every tag."""
    from xml.etree.ElementTree import fromstring

    if "<!ENTITY" in text:
        raise ValueError("entities can expand without bound")
    root = fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _short_variables(variables: dict[str, str]) -> dict[str, str]:
    """Keep the variables that are short enough to be part of a version, as each use of one is a copy."""
    return {name: value for name, value in variables.items() if len(value) <= 500}


def _table(data: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, which is empty if one of them is missing."""
    for key in keys:
        data = data.get(key, {})
    if not isinstance(data, dict):
        raise ValueError("expected a table")
    return data


def _array(data: Any) -> list[Any]:
    if not isinstance(data, list):
        raise ValueError("expected an array")
    return data


def _normal_range(requirement: str) -> str:
    """Return one spelling of a range: `>= 2.0, <3` and `<3 >=2.0` both give `<3,>=2.0`."""
    if "/" in requirement or ":" in requirement:
        return requirement.strip()
    tight = re.sub(r"(?<=[<>=~^]) ", "", " ".join(requirement.split())).replace(" - ", "\0")
    clauses = (set(choice.replace(",", " ").split()) for choice in re.split(r"\|\|?", tight))
    choices = {",".join(sorted(each)) for each in clauses}
    return "||".join(sorted(choices)).replace("\0", " - ")


def _toml_versions(value: Any) -> Iterator[str]:
    """Read a dependency as TOML manifests give it: a range, a table with a version or source, or several."""
    if isinstance(value, list):
        for item in value:
            yield from _toml_versions(item)
    elif isinstance(value, str):
        yield _normal_range(value)
    elif "git" in _table(value):
        revision = [value[key] for key in ("rev", "ref", "tag", "branch") if key in value]
        yield "#".join([value["git"], *revision[:1]])
    else:
        yield _normal_range(value.get("version", value.get("url", "")))


# Python


def _pyproject(text: str, name: str) -> Iterator[str]:
    data = _load_toml(text)
    for group in (
        _table(data, "project").get("dependencies", []),
        _table(data, "build-system").get("requires", []),
        _table(data, "tool", "uv").get("dev-dependencies", []),
        *_table(data, "project", "optional-dependencies").values(),
        *_table(data, "dependency-groups").values(),
    ):
        for line in _array(group):
            if not isinstance(line, dict):  # A table includes another group, which is read anyway.
                yield from _requirement(line, name)
    poetry = _table(data, "tool", "poetry")
    groups = [_table(group, "dependencies") for group in _table(poetry, "group").values()]
    groups += _table(poetry, "dependencies"), _table(poetry, "dev-dependencies")
    yield from _python_tables(groups, name)


def _requirements(text: str, name: str) -> Iterator[str]:
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--", raw.strip())[0].strip()
        line = re.sub(r"^(?:-e|--editable)[ =]+", "", line)
        if re.match(r"[\w+]+:|[./~$]|[\w.-]+/", line):  # A URL or a path, which may name its project.
            egg = re.search(r"[#&]egg=([\w.-]+)", line)
            if egg and _python_name(egg[1]) == _python_name(name):
                yield line.partition("#")[0]
        elif line and not line.startswith("-"):
            yield from _requirement(line, name)


def _pipfile(text: str, name: str) -> Iterator[str]:
    data = _load_toml(text)
    sections = data.keys() - {"source", "requires", "scripts", "pipenv"}
    return _python_tables((_table(data, key) for key in sections), name)


def _pipfile_lock(text: str, name: str) -> Iterator[str]:
    data = _load_json(text)
    return _python_tables((_table(data, key) for key in data.keys() - {"_meta"}), name)


def _python_lock(text: str, name: str) -> Iterator[str]:
    for package in _array(_load_toml(text).get("package", [])):
        if _python_name(package["name"]) == _python_name(name):
            yield package.get("version", "")


def _python_tables(tables: Iterable[dict[str, Any]], name: str) -> Iterator[str]:
    for dependencies in tables:
        for key, value in dependencies.items():
            if _python_name(key) == _python_name(name):
                yield from _toml_versions(value)


def _requirement(line: str, name: str) -> Iterator[str]:
    """Read one requirement. Extras and environment markers are no part of its version."""
    match = re.match(r"\s*+(\w[\w.-]*+)\s*+(?:\[[^\]]*+\])?\s*+(?:@\s*(\S+)|([(<>=!~][^;]*)?(?:;|$))", line)
    if not match:
        raise ValueError("not a requirement")
    if _python_name(match[1]) == _python_name(name):
        yield match[2].rstrip(";") if match[2] else _normal_range(re.sub(r"[\s()]", "", match[3] or ""))


def _python_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


# JavaScript


def _package_json(text: str, name: str) -> Iterator[str]:
    data = _load_json(text)
    for section in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"):
        if name in _table(data, section):
            yield _normal_range(data[section][name])


def _npm_lock(text: str, name: str) -> Iterator[str]:
    data = _load_json(text)
    if "packages" not in data:
        yield from _nested_npm_lock(data, name)
    for path, locked in _table(data, "packages").items():
        if f"/{path}".endswith(f"/node_modules/{name}"):
            yield locked.get("version", "")


def _nested_npm_lock(parent: Any, name: str) -> Iterator[str]:
    """Read npm's first lock file format, which nests each package under the one that needs it."""
    for key, locked in _table(parent, "dependencies").items():
        if key == name:
            yield locked.get("version", "")
        yield from _nested_npm_lock(locked, name)


def _yarn_lock(text: str, name: str) -> Iterator[str]:
    """Read what Yarn's formats share: version 1 writes something like YAML, and later ones write YAML."""
    wanted = False
    for line in map(str.rstrip, text.splitlines()):
        if line and line[0] not in " #":
            if not line.endswith(":"):
                raise ValueError("not the heading of an entry")
            wanted = any(request.strip(' "').startswith(f"{name}@") for request in line.split(","))
        elif wanted and (version := re.match(r'  version:? "?([^"]+)', line)):
            yield version[1]


def _pnpm_lock(text: str, name: str) -> Iterator[str]:
    loaded = yamltext.load_any(text)
    for document in loaded if isinstance(loaded, list) else [loaded]:
        for key in _table(document, "packages"):
            # By format version: `/name/1.0.0_peer`, `/name@1.0.0(peer)`, `name@1.0.0`.
            if match := re.match(rf"/?{re.escape(name)}(?:@([^(]+)|/(\d[^_/]*)(?:_|$))", key):
                yield match[1] or match[2]


# Rust


def _cargo_toml(text: str, name: str) -> Iterator[str]:
    data = _load_toml(text)
    for scope in (data, _table(data, "workspace"), *_table(data, "target").values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            for key, value in _table(scope, section).items():
                crate = value.get("package", key) if isinstance(value, dict) else key
                if _crate_name(name) not in (_crate_name(key), _crate_name(crate)):
                    continue
                inherits = isinstance(value, dict) and value.get("workspace")
                shared = _table(data, "workspace", "dependencies") if inherits else {}
                yield from _toml_versions(shared.get(key, value))


def _cargo_lock(text: str, name: str) -> Iterator[str]:
    for package in _array(_load_toml(text).get("package", [])):
        if _crate_name(package["name"]) == _crate_name(name):
            yield package["version"]


def _crate_name(name: str) -> str:
    return name.replace("_", "-")


# Go


def _go_mod(text: str, name: str) -> Iterator[str]:
    """Yield the required version, or whatever replaces it."""
    required, replaced = [], {}
    for verb, *words in _go_directives(text):
        if verb == "require":
            path, version = words
            if path == name:
                required.append(version)
        elif verb == "replace":
            arrow = words.index("=>")
            old, new = words[:arrow], words[arrow + 1 :]
            if old[0] == name:
                replaced["".join(old[1:])] = " ".join(new[1:] if new[0] == name else new)
    for version in required or replaced:
        yield replaced.get(version, replaced.get("", version))


def _go_directives(text: str) -> Iterator[list[str]]:
    """Yield the words of each directive, with a block's verb put before each of its lines."""
    block: list[str] = []
    for line in text.splitlines():
        words = line.partition("//")[0].replace("(", " ( ").replace(")", " ) ").replace('"', "").split()
        if words == [")"]:
            block = []
        elif words[1:] == ["("]:
            block = words[:1]
        elif words and words[1:] != ["(", ")"]:
            yield block + words
    if block:
        raise ValueError("a block is not closed")


# Ruby


def _gemfile(text: str, name: str) -> Iterator[str]:
    """Read only the literal arguments of `gem`, because a Gemfile is a program."""
    code = re.sub(r"(?m)(?:^|[ \t])#.*", "", text).replace("'", '"')
    for call in re.finditer(rf'\bgem[ \t(]\s*"{re.escape(name)}"((?:\s*+,[\s\[]*+"[^"\n]*")*)', code):
        yield _normal_range(call[1].replace('"', "").replace("[", ""))


def _gemfile_lock(text: str, name: str) -> Iterator[str]:
    if re.search(r"(?m)^[^A-Z\s]", text):
        raise ValueError("not the heading of a section")
    # Locked gems are indented by four spaces. What follows a hyphen is the platform.
    yield from re.findall(rf"(?m)^    {re.escape(name)} \(([^)\s-]+)", text)


# PHP


def _composer_json(text: str, name: str) -> Iterator[str]:
    data = _load_json(text)
    for section in ("require", "require-dev"):
        # PHP writes an empty table as `[]`.
        for key, requirement in _table(data.get(section) or {}).items():
            if key.lower() == name.lower():
                yield _normal_range(requirement)


def _composer_lock(text: str, name: str) -> Iterator[str]:
    data = _load_json(text)
    for section in ("packages", "packages-dev"):
        for package in _array(data.get(section) or []):
            if package["name"].lower() == name.lower():
                yield package["version"]


# Java. A dependency is named by its artifact, or as `group:artifact`.


def _pom(text: str, name: str) -> Iterator[str]:
    root = _load_xml(text)
    properties = {element.tag: element.text or "" for element in root.iterfind("properties/*")}
    for key in ("groupId", "version"):
        if inherited := root.findtext(f"parent/{key}"):
            properties[f"project.parent.{key}"] = properties[f"project.{key}"] = inherited
        if own := root.findtext(key):
            properties[f"project.{key}"] = own
    properties = _short_variables(properties)
    for element in root.iter():
        if element.tag in ("dependency", "plugin", "parent"):
            coordinates = (element.findtext(key, "") for key in ("groupId", "artifactId", "version"))
            group, artifact, version = (_expand(each, properties) for each in coordinates)
            if name in (artifact, f"{group}:{artifact}"):
                yield version


def _gradle(text: str, name: str) -> Iterator[str]:
    """Read only literal coordinates and variables set to a literal, because a build script is a program."""
    code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""", r"\1", text).replace("'", '"')
    variables = _short_variables(dict(re.findall(r'\b(\w++)\s*+=\s*+"([^"\n]*)"', code)))
    for pattern in (
        r'"([\w.-]++):([\w.-]++)(?::([^":@\n]*+)[^"\n]*+)?"',
        r'\bgroup\s*[:=]\s*"([\w.-]+)",\s*name\s*[:=]\s*"([\w.-]+)"(?:,\s*version\s*[:=]\s*("[^"\n]*|\w+))?',
        r'\bid[ (]+"()([\w.-]+)"\)?(?: +version[ (]+("[^"\n]*|\w+))?',
    ):
        for group, artifact, version in re.findall(pattern, code):
            if name in (artifact, f"{group}:{artifact}"):
                yield _expand(variables.get(version, version.lstrip('"')), variables)


def _gradle_catalog(text: str, name: str) -> Iterator[str]:
    data = _load_toml(text)
    for section, parts in (("libraries", 2), ("plugins", 1)):
        for alias, value in _table(data, section).items():
            if isinstance(value, str):
                words = value.split(":")
                module, version = ":".join(words[:parts]), "".join(words[parts : parts + 1])
            else:
                module = value.get("module") or value.get("id") or f"{value['group']}:{value['name']}"
                version = value.get("version", "")
            if name in (alias, module, module.rpartition(":")[2]):
                yield _catalog_version(version, _table(data, "versions"))


def _catalog_version(version: str | dict[str, str], shared: dict[str, str | dict[str, str]]) -> str:
    if not isinstance(version, str) and "ref" in version:
        version = shared[version["ref"]]
    if not isinstance(version, str):
        version = ";".join(version[key] for key in ("strictly", "require", "prefer") if version.get(key))
    return "".join(version.split())


def _expand(value: str, variables: dict[str, str]) -> str:
    """Substitute `${name}` and `$name`. The bounds stop variables that refer to themselves."""
    for _ in range(8):
        if "$" not in value or len(value) > 500:
            break
        value = re.sub(r"\$\{([\w.-]+)\}|\$(\w+)", lambda use: variables.get(use[1] or use[2], use[0]), value)
    return "".join(value.split())


# .NET


def _msbuild_project(text: str, name: str) -> Iterator[str]:
    root = _load_xml(text)
    properties = _short_variables({each.tag: each.text or "" for each in root.iterfind(".//PropertyGroup/*")})
    for element in root.iter():
        if element.tag in ("PackageReference", "PackageVersion", "GlobalPackageReference"):
            # MSBuild ignores case, and takes metadata as attributes or as children.
            pairs = [*element.items(), *((child.tag, child.text or "") for child in element)]
            fields = {key.lower(): value for key, value in pairs}
            if fields.get("include", fields.get("update", "")).lower() == name.lower():
                version = fields.get("versionoverride", fields.get("version", ""))
                version = re.sub(r"\$\((\w+)\)", lambda use: properties.get(use[1], use[0]), version, count=8)
                yield "".join(version.split())


# Each pattern is matched against as many trailing parts of the path as it has itself.
_READERS: dict[str, _Reader] = {
    "pyproject.toml": _pyproject,
    **dict.fromkeys(("requirements*.txt", "requirements*.in", "*[-_]requirements.txt"), _requirements),
    **dict.fromkeys(("requirements/*.txt", "constraints*.txt"), _requirements),
    "Pipfile": _pipfile,
    "Pipfile.lock": _pipfile_lock,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock"), _python_lock),
    "package.json": _package_json,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    "yarn.lock": _yarn_lock,
    "pnpm-lock.yaml": _pnpm_lock,
    "Cargo.toml": _cargo_toml,
    "Cargo.lock": _cargo_lock,
    "go.mod": _go_mod,
    "Gemfile": _gemfile,
    "Gemfile.lock": _gemfile_lock,
    "composer.json": _composer_json,
    "composer.lock": _composer_lock,
    "pom.xml": _pom,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    "libs.versions.toml": _gradle_catalog,
    "*.csproj": _msbuild_project,
    "Directory.Packages.props": _msbuild_project,
}
_ENDINGS = tuple(pattern.rpartition("*")[2].rpartition("]")[2] for pattern in _READERS)
