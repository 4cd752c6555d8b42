"""Reads pom.xml, and follows it through its parents, their properties and their managed versions.

A dependency is named by its artifact, or as `group:artifact`.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.citations.manifests.formats import (
    expand,
    load_xml,
    short_variables,
)
from stilltrue.citations.manifests.project import Found, Project, Unfollowable, Variables, beside

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAX_POMS = 20


def pom(text: str, name: str) -> Iterator[str]:
    root = load_xml(text)
    properties = {element.tag: element.text or "" for element in root.iterfind("properties/*")}
    for key in ("groupId", "version"):
        if inherited := root.findtext(f"parent/{key}"):
            properties[f"project.parent.{key}"] = properties[f"project.{key}"] = inherited
        if own := root.findtext(key):
            properties[f"project.{key}"] = own
    properties = short_variables(properties)
    for element in root.iter():
        if element.tag in ("dependency", "plugin", "parent"):
            coordinates = (element.findtext(key, "") for key in ("groupId", "artifactId", "version"))
            group, artifact, version = (expand(each, properties) for each in coordinates)
            if name in (artifact, f"{group}:{artifact}"):
                yield version


class _Mention(NamedTuple):
    artifact: str
    group: str
    version: Found
    is_managed: bool
    is_bom: bool

    def is_of(self, name: str) -> bool:
        return name in (self.artifact, f"{self.group}:{self.artifact}")


def follow_pom(project: Project, path: str, name: str) -> Iterator[Found]:
    poms = _lineage(project, path)
    by_pom = _mentions(project, poms)
    # What a parent depends on, its children do too. What it only manages, they do not.
    asked = [each for each in by_pom[0] if each.is_of(name)]
    for inherited in by_pom[1:]:
        asked = asked or [each for each in inherited if each.is_of(name) and not each.is_managed]
    versions = [each.version for each in asked if each.version.value]
    if any(not each.version.value for each in asked):
        versions += _managed(project, path, name, {path})
    if asked and not versions:
        outside = [each.artifact for mentions in by_pom for each in mentions if each.is_bom]
        outside += filter(None, [poms[-1][1].findtext("parent/artifactId", "").strip()])
        reason = "no file in the repository gives it a version"
        raise Unfollowable(f"{reason} (it may come with dep:{outside[0]})" if outside else reason)
    yield from versions


def _managed(project: Project, path: str, name: str, visited: set[str]) -> list[Found]:
    """Return the version that the nearest POM manages, or else that a BOM in the repository does."""
    by_pom = _mentions(project, _lineage(project, path))
    for mentions in by_pom:
        if found := [each.version for each in mentions if each.is_of(name) and each.version.value]:
            return found
    for bom in (each for mentions in by_pom for each in mentions if each.is_bom):
        other = _pom_of(project, bom.artifact, "")
        if other and other not in visited and len(visited) < _MAX_POMS:
            visited.add(other)
            if found := _managed(project, other, name, visited):
                return found
    return []


def _lineage(project: Project, path: str) -> list[tuple[str, "Element"]]:
    """Return a POM and those of its ancestors that are in the repository, the nearest first."""
    poms: dict[str, Element] = {}
    while path and path not in poms and len(poms) < _MAX_POMS:
        root = poms[path] = project.load(path, load_xml, load_xml("<project/>"))
        hint = root.findtext("parent/relativePath", "..").strip()
        hint = beside(path, hint if hint.endswith(".xml") else f"{hint}/pom.xml") if hint else ""
        path = _pom_of(project, root.findtext("parent/artifactId", "").strip(), hint)
    return list(poms.items())


def _pom_of(project: Project, artifact: str, hint: str) -> str:
    """Return the POM in the repository that builds an artifact, trying the hinted path first."""

    def among(paths: list[str]) -> str:
        poms = project.search(paths, artifact, load_xml)
        return next((path for path, root in poms if root.findtext("artifactId", "").strip() == artifact), "")

    return artifact and (among([hint]) or among(project.ending_in("/pom.xml")))


def _properties(project: Project, poms: list[tuple[str, "Element"]]) -> Variables:
    variables = Variables(r"\$\{([\w.-]+)\}")
    for path, root in reversed(poms):
        for each in root.iterfind("properties/*"):
            variables.set(each.tag, path, each.text or "")
        for each in root.iterfind("profiles/profile/properties/*"):
            variables.set(each.tag, path, each.text or "", is_alternative=True)
        for key in ("groupId", "artifactId", "version"):
            if inherited := root.findtext(f"parent/{key}"):
                variables.set(f"project.parent.{key}", path, inherited)
            if own := root.findtext(key) or inherited:
                variables.set(f"project.{key}", path, own)
    if config := project.nearest(poms[0][0], ".mvn/maven.config"):
        for key, value in re.findall(r"-D([\w.-]+)=(\S+)", project.text(config) or ""):
            variables.set(key, config, value)
    return variables


def _mentions(project: Project, poms: list[tuple[str, "Element"]]) -> list[list[_Mention]]:
    """Return what each POM mentions. A child's properties count in its parents too."""
    variables = _properties(project, poms)
    found = []
    for path, root in poms:
        managing = (*root.iter("dependencyManagement"), *root.iter("pluginManagement"))
        managed = {each for section in managing for each in section.iter()}
        found.append(
            [
                _Mention(
                    variables.expand(path, each.findtext("artifactId", "")).value,
                    variables.expand(path, each.findtext("groupId", "")).value,
                    variables.version(path, each.findtext("version", "")),
                    is_managed=each in managed,
                    is_bom=each.findtext("scope", "").strip() == "import",
                )
                for each in root.iter()
                if each.tag in ("dependency", "plugin", "parent", "extension", "path")
            ]
        )
    return found
