"""Parses the formats that manifests are written in, and spells versions in one way."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from stilltrue.base import jsonc, yamltext

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_TOML_TABLES = 400_000
"""The parser takes nearly a kilobyte for each table, list and part of a dotted key."""


def load_toml(text: str) -> dict[str, Any]:
    import tomllib

    # The parser takes quadratic time and memory over the parts of one key.
    if re.search(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""", text):
        raise ValueError("a key is nested too deeply")
    if len(text) > MAX_TOML_TABLES:
        bare = re.sub(r"""#.*|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?""", "", text)
        if sum(map(bare.count, ".[")) > MAX_TOML_TABLES:
            raise ValueError("it has too many tables")
    return tomllib.loads(text)


def load_json(text: str) -> dict[str, Any]:
    return table(json.loads(text))


def load_xml(text: str) -> "Element":
    """Return the root element, with namespaces dropped from every tag."""
    from xml.etree.ElementTree import fromstring

    if "<!ENTITY" in text:
        raise ValueError("entities can expand without bound")
    root = fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def short_variables(variables: dict[str, str]) -> dict[str, str]:
    """Keep the variables that are short enough to be part of a version, as each use of one is a copy."""
    return {name: value for name, value in variables.items() if len(value) <= 500}


def table(data: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, which is empty if one of them is missing."""
    for key in keys:
        data = data.get(key, {})
    if not isinstance(data, dict):
        raise ValueError("expected a table")
    return data


def array(data: Any) -> list[Any]:
    if not isinstance(data, list):
        raise ValueError("expected an array")
    return data


def normal_range(requirement: str) -> str:
    """Return one spelling of a range: `>= 2.0, <3` and `<3 >=2.0` both give `<3,>=2.0`."""
    if "/" in requirement or ":" in requirement:
        return requirement.strip()
    tight = re.sub(r"(?<=[<>=~^]) ", "", " ".join(requirement.split())).replace(" - ", "\0")
    clauses = (set(choice.replace(",", " ").split()) for choice in re.split(r"\|\|?", tight))
    choices = {",".join(sorted(each)) for each in clauses}
    return "||".join(sorted(choices)).replace("\0", " - ")


def toml_versions(value: Any) -> Iterator[str]:
    """Read a dependency as TOML manifests give it: a range, a table with a version or source, or several."""
    if isinstance(value, list):
        for item in value:
            yield from toml_versions(item)
    elif isinstance(value, str):
        yield normal_range(value)
    elif "git" in table(value):
        revision = [value[key] for key in ("rev", "ref", "tag", "branch") if key in value]
        yield "#".join([value["git"], *revision[:1]])
    else:
        yield normal_range(value.get("version", value.get("url", "")))


def expand(value: str, variables: dict[str, str]) -> str:
    """Substitute `${name}` and `$name`. The bounds stop variables that refer to themselves."""
    for _ in range(8):
        if "$" not in value or len(value) > 500:
            break
        value = re.sub(r"\$\{([\w.-]+)\}|\$(\w+)", lambda use: variables.get(use[1] or use[2], use[0]), value)
    return "".join(value.split())


def load_jsonc(text: str) -> dict[str, Any]:
    return table(jsonc.loads(text))


def load_yaml(text: str) -> dict[str, Any]:
    """Load the last document of a file. pnpm may put one about its own version first."""
    loaded = yamltext.load_any(text)
    return table((loaded[-1] if isinstance(loaded, list) and loaded else loaded) or {})


def with_revision(version: str, source: str) -> str:
    """Add the commit that a locked git source ends in. The rest of a URL is only where it is fetched from."""
    revision = source.rpartition("#")[2].removeprefix("commit=").partition("&")[0]
    if in_archive := re.search(r"/(?:tar\.gz|tarball|archive)/([0-9a-f]{7,64})", source):
        revision = in_archive[1]
    return f"{version}#{revision}" if re.fullmatch(r"[\w.-]+", revision) else version
