"""Reads Gradle's build scripts, and follows them through properties, `ext` variables and version catalogs.

A script is a program, so only literal coordinates, and variables that are set to a literal, are read.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from stilltrue.citations.manifests.formats import (
    expand,
    load_toml,
    short_variables,
    table,
)
from stilltrue.citations.manifests.project import (
    MAX_INCLUDES,
    Found,
    Project,
    Unfollowable,
    Variables,
    above,
    beside,
)

_SCRIPTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_VALUE = r'"[^"\n]*+"|[A-Za-z_][\w.]*+'
_MENTIONS = (
    r'"([\w.-]++):([\w.-]++)(?::([^":@\n]*+)[^"\n]*+)?"',
    r'\bgroup\s*[:=]\s*"([\w.-]+)",\s*name\s*[:=]\s*"([\w.-]+)"(?:,\s*version\s*[:=]\s*"([^"\n]*))?',
    r'\bid[ (]+"()([\w.-]+)"\)?(?:[ .]+version[ (]+"([^"\n]*))?',
)
_ASSIGNMENT = re.compile(
    rf'\b(\w++)(?:"\]|:[ \t]*+String)?[ \t]*+(?:=|by extra[ ({{]++)[ \t]*+({_VALUE})(?![ \t]*+[(+])'
    r'|\b(\w++)"?[ \t]*+(?::|to\b)[ \t]*+("[^"\n]*+")|\bset\("([\w.-]++)",\s*+("[^"\n]*+")'
)


def gradle(text: str, name: str) -> Iterator[str]:
    code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""", r"\1", text).replace("'", '"')
    variables = short_variables(dict(re.findall(r'\b(\w++)\s*+=\s*+"([^"\n]*)"', code)))
    for pattern in (
        r'"([\w.-]++):([\w.-]++)(?::([^":@\n]*+)[^"\n]*+)?"',
        r'\bgroup\s*[:=]\s*"([\w.-]+)",\s*name\s*[:=]\s*"([\w.-]+)"(?:,\s*version\s*[:=]\s*("[^"\n]*|\w+))?',
        r'\bid[ (]+"()([\w.-]+)"\)?(?: +version[ (]+("[^"\n]*|\w+))?',
    ):
        for group, artifact, version in re.findall(pattern, code):
            if name in (artifact, f"{group}:{artifact}"):
                yield expand(variables.get(version, version.lstrip('"')), variables)


def gradle_catalog(text: str, name: str) -> Iterator[str]:
    return _in_catalog(load_toml(text), name)


def _in_catalog(data: dict[str, Any], name: str) -> Iterator[str]:
    for section, parts in (("libraries", 2), ("plugins", 1)):
        for alias, value in table(data, section).items():
            if isinstance(value, str):
                words = value.split(":")
                module, version = ":".join(words[:parts]), "".join(words[parts : parts + 1])
            else:
                module = value.get("module") or value.get("id") or f"{value['group']}:{value['name']}"
                version = value.get("version", "")
            if name in (alias, module, module.rpartition(":")[2]):
                yield _catalog_version(version, table(data, "versions"))


def _catalog_version(version: str | dict[str, str], shared: dict[str, str | dict[str, str]]) -> str:
    if not isinstance(version, str) and "ref" in version:
        version = shared[version["ref"]]
    if not isinstance(version, str):
        version = ";".join(version[key] for key in ("strictly", "require", "prefer") if version.get(key))
    return "".join(version.split())


def follow_script(project: Project, path: str, name: str) -> Iterator[Found]:
    own = _with_applied(project, [path])
    outer = _with_applied(project, [each for script in _SCRIPTS for each in above(path, script)])
    outer = sorted((each for each in outer if each not in own), key=lambda each: -each.count("/"))
    outer += [each for each in project.ending_in(".kt") if "buildSrc/src/main/" in each][:MAX_INCLUDES]
    code = "\n".join(project.load(each, _code, "") for each in own)
    catalogs = {each: project.data(each, load_toml) for each in _catalog_paths(project, path)}
    asked = [each for script in own for each in _mentions(project.load(script, _code, ""), script, name)]
    for catalog, data in catalogs.items():
        asked += _used_from_catalog(code, catalog, data, name)
    for script in outer:
        # Coordinates are often kept in a map or an object elsewhere, and used as `deps.okhttp`.
        for key, value in _assigned(project, script):
            if (found := list(_mentions(f'"{value}"', script, name))) and re.search(rf"\b{key}\b", code):
                asked += found
    if not asked:
        return
    for script in outer:
        if not any(each.value for each in asked):
            asked += _mentions(project.load(script, _code, ""), script, name)
    variables = _variables(project, path, own + outer, catalogs)
    found = [variables.version(place, value) for place, value in asked if value]
    locked = list(follow_lock(project, beside(path, "gradle.lockfile"), name))
    if not found and not locked:
        raise Unfollowable("no file in the repository gives it a version (a platform or a plugin may)")
    yield from (each for each in found if not locked or "$" not in each.value)
    yield from locked


def follow_catalog(project: Project, path: str, name: str) -> list[Found]:
    return project.found_by(gradle_catalog, path, name)


def follow_lock(project: Project, path: str, name: str) -> Iterator[Found]:
    for group, artifact, version in re.findall(
        r"(?m)^([\w.-]+):([\w.-]+):([^=\s]+)", project.text(path) or ""
    ):
        if name in (artifact, f"{group}:{artifact}"):
            yield Found(path, version)


def _code(text: str) -> str:
    """Return a script without comments, with one kind of quote, and with each variable spelled `${name}`."""
    code = re.sub(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""", r"\1", text).replace("'", '"')
    getters = r"findProperty|property|gradleProperty|extra\.get|ext\.get"
    lookup = rf'\b(?:\w++\.){{0,4}}(?:(?:{getters})\(|\w++\[)"([\w.-]++)"[])]'
    code = re.sub(lookup + r"(?![ \t]*=)", lambda use: use[1].replace("-", "_"), code)
    code = re.sub(r"\.get\(\)|\.toString\(\)| as String\b", "", code)
    code = re.sub(r"\$([A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+)", r"${\1}", code)
    code = re.sub(r':"\s*+\+\s*+([\w.]++)', r':${\1}"', code)
    code = re.sub(
        r'(",\s*+version\s*+[:=]\s*+|"\)?[ .]++version[ (]++)([A-Za-z_][\w.]*+)', r'\1"${\2}"', code
    )
    # This is the long form, as in `implementation("a:b") { version { strictly("1") } }`.
    rich = r'("[\w.-]++:[\w.-]++)(?::[^"\n]*+)?"\)?\s*+\{\s*+version\s*+\{\s*+\w++[ (]++"([^"\n]*+")'
    code = re.sub(rich, r"\1:\2", code)
    return re.sub(r'\bkotlin\("([\w.-]++)"\)(?= version)', r'id("org.jetbrains.kotlin.\1")', code)


def _assigned(project: Project, script: str) -> list[tuple[str, str]]:
    return project.load(script, _assignments, [])


def _assignments(text: str) -> list[tuple[str, str]]:
    pairs = ([group for group in groups if group] for groups in _ASSIGNMENT.findall(_code(text)))
    return [(key, value[1:-1] if value.startswith('"') else f"${{{value}}}") for key, value in pairs]


def _mentions(code: str, path: str, name: str) -> Iterator[Found]:
    for pattern in _MENTIONS:
        for group, artifact, version in re.findall(pattern, code):
            if name in (artifact, f"{group}:{artifact}"):
                yield Found(path, version)


def _with_applied(project: Project, scripts: list[str]) -> list[str]:
    """Return the scripts that exist, and those that they apply."""
    found = list(filter(project.has, scripts))
    for script in found:
        for target in re.findall(
            r'\bapply[ (]+from\s*[:=]\s*[\w.(]*"([^"\n]+)"', project.load(script, _code, "")
        ):
            plain = re.sub(r"^\$\{[\w.]+\}/", "", target)
            places = [beside(each, plain) for each in above(script, ".")]
            other = next(filter(project.has, places), "")
            if other and other not in found and len(found) < MAX_INCLUDES:
                found.append(other)
    return found


def _variables(
    project: Project, path: str, scripts: list[str], catalogs: dict[str, dict[str, Any]]
) -> Variables:
    """Return the variables by their own names, so `rootProject.ext.a` and `versions.a` both find `a`."""
    variables = Variables(r"\$\{([\w.]+)\}")
    for file in reversed(above(path, "gradle.properties")):
        for key, value in re.findall(r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*)", project.text(file) or ""):
            variables.set(key.replace("-", "_"), file, value)
    for script in reversed(scripts):
        seen: set[str] = set()
        for key, value in _assigned(project, script):
            # A map of coordinates often has the same keys as the map of versions.
            if ":" not in value and not re.fullmatch(rf"\$\{{(?:[\w.]+\.)?{re.escape(key)}\}}", value):
                variables.set(key, script, value, is_alternative=key in seen)
                seen.add(key)
    for catalog, data in catalogs.items():
        for key, value in table(data, "versions").items():
            variables.set(_accessor(catalog, "versions", key), catalog, _catalog_version(value, {}))
    for script in scripts:
        texts = (
            project.load(script, _code, ""),
            *(value for _, value in _assigned(project, script)),
        )
        for use in set(re.findall(r"\$\{([\w.]+)\}", "\n".join(texts))):
            tails = (use.split(".", at)[-1] for at in range(use.count(".") + 1))
            if found := next(filter(None, map(variables.get, tails)), None):
                variables.set(use, *found)
    return variables


def _catalog_paths(project: Project, path: str) -> list[str]:
    """Return the catalogs of the build that a script is in. Of those with one name the nearest counts."""
    names = {"libs.versions.toml", *map(posixpath.basename, project.ending_in(".versions.toml"))}
    found = (project.nearest(path, f"gradle/{name}") or project.nearest(path, name) for name in sorted(names))
    return list(filter(None, found))


def _accessor(catalog: str, section: str, alias: str) -> str:
    parts = (posixpath.basename(catalog).partition(".")[0], "" if section == "libraries" else section, alias)
    return re.sub(r"[-_]", ".", ".".join(filter(None, parts)))


def _used_from_catalog(code: str, path: str, data: dict[str, Any], name: str) -> Iterator[Found]:
    used = set(re.findall(r"\b\w++(?:\.\w++)++", code))
    bundles = (
        each for key, each in table(data, "bundles").items() if _accessor(path, "bundles", key) in used
    )
    used |= {_accessor(path, "libraries", alias) for bundle in bundles for alias in bundle}
    chosen = {
        section: {
            key: value for key, value in table(data, section).items() if _accessor(path, section, key) in used
        }
        for section in ("libraries", "plugins")
    }
    return (Found(path, each) for each in _in_catalog({**data, **chosen}, name))
