"""Reads MSBuild projects, and follows them through imports, properties and central package versions."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stilltrue.citations.manifests.formats import (
    load_json,
    load_xml,
    short_variables,
    table,
)
from stilltrue.citations.manifests.project import (
    MAX_INCLUDES,
    Found,
    Project,
    Variables,
    above,
    beside,
)

if TYPE_CHECKING:
    pass

_ITEMS = ("PackageReference", "PackageVersion", "GlobalPackageReference")


def msbuild_project(text: str, name: str) -> Iterator[str]:
    root = load_xml(text)
    properties = short_variables({each.tag: each.text or "" for each in root.iterfind(".//PropertyGroup/*")})
    for element in root.iter():
        if element.tag in ("PackageReference", "PackageVersion", "GlobalPackageReference"):
            # MSBuild ignores case, and takes metadata as attributes or as children.
            pairs = [*element.items(), *((child.tag, child.text or "") for child in element)]
            fields = {key.lower(): value for key, value in pairs}
            if fields.get("include", fields.get("update", "")).lower() == name.lower():
                version = fields.get("versionoverride", fields.get("version", ""))
                version = re.sub(r"\$\((\w+)\)", lambda use: properties.get(use[1], use[0]), version, count=8)
                yield "".join(version.split())


class _Build:
    """This is a project with all that it imports, read in MSBuild's order."""

    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._visited: set[str] = set()
        self.variables = Variables(r"\$\((\w+)\)")
        self.items: list[tuple[str, str, dict[str, str]]] = []
        for name in ("Directory.Build.props", "Directory.Packages.props"):
            self._read(project.nearest(path, name))
        self._read(path)
        self._read(project.nearest(path, "Directory.Build.targets"))

    def _read(self, path: str) -> None:
        if not path or path in self._visited or len(self._visited) > MAX_INCLUDES:
            return
        self._visited.add(path)
        root = self._project.load(path, load_xml, load_xml("<Project/>"))
        chosen = {each for choice in root.iter("Choose") for each in choice.iter()}
        for element in root.iter():
            if element.tag == "PropertyGroup":
                for each in element:
                    is_conditional = (
                        "Condition" in element.attrib or "Condition" in each.attrib or each in chosen
                    )
                    self.variables.set(
                        each.tag, path, _from_root(path, each.text or ""), is_alternative=is_conditional
                    )
            elif element.tag == "Import":
                self._read(self._imported(path, element.get("Project", "")))
            elif element.tag in _ITEMS:
                pairs = [*element.items(), *((child.tag, child.text or "") for child in element)]
                self.items.append((path, element.tag, {key.lower(): value for key, value in pairs}))

    def _imported(self, path: str, target: str) -> str:
        target = self.variables.expand(path, _from_root(path, target)).value.replace("\\", "/")
        name = re.search(r"(?<![\w.-])[\w.-]+\.(?:props|targets)", target)
        if name and "OfFileAbove" in target:
            return next(
                (each for each in above(path, name[0]) if each != path and self._project.has(each)), ""
            )
        return beside(path, target).lstrip("/") if "$" not in target else ""


def _from_root(path: str, value: str) -> str:
    return value.replace("$(MSBuildThisFileDirectory)", posixpath.join("/", posixpath.dirname(path), ""))


def follow_project(project: Project, path: str, name: str) -> Iterator[Found]:
    build = _Build(project, path)
    own: list[Found] = []
    central: list[Found] = []
    is_named = False
    for place, tag, fields in build.items:
        if name.lower() in map(str.strip, fields.get("include", fields.get("update", "")).lower().split(";")):
            is_named |= place == path or (tag != "PackageVersion" and "include" in fields)
            if version := fields.get("versionoverride", fields.get("version", "")):
                (central if tag == "PackageVersion" else own).append(build.variables.version(place, version))
    if not is_named:
        return
    locked = [
        Found(beside(path, "packages.lock.json"), each["resolved"])
        for packages in table(
            project.data(beside(path, "packages.lock.json"), load_json), "dependencies"
        ).values()
        for key, each in packages.items()
        if key.lower() == name.lower() and "resolved" in each
    ]
    asked = own or central or [Found(path, "")]
    yield from (each for each in asked if not locked or "$" not in each.value)
    yield from locked
