"""The stores that a workflow's front matter declares under `tools:`."""

import os
import re
from collections.abc import Iterator

from stilltrue.base import markdown, textfile, yamltext
from stilltrue.base.fields import Json, optional
from stilltrue.errors import InputError
from stilltrue.work.folders.model import KINDS, Kind
from stilltrue.work.folders.stores import Workflow

_MAX_BYTES = 1 << 20


def read(path: str) -> tuple[Workflow, list[tuple[Kind, Json]]]:
    text = textfile.read(path, _MAX_BYTES)
    try:
        front = yamltext.load(_front_matter(text)) or {}
        if not isinstance(front, dict):
            raise InputError("its front matter must be a mapping")
        tools = optional(front, "tools", dict, {})
        declared = [(kind, keys) for kind in KINDS for keys in _entries(kind, tools)]
        first = next((keys for kind, keys in declared if kind == "repo"), {})
        prefix = optional(first, "branch-prefix", str, "memory")
        if not re.fullmatch(r"[A-Za-z0-9_-]{4,32}", prefix) or prefix.lower() == "copilot":
            raise InputError("'branch-prefix' must be 4 to 32 letters, digits, '_' and '-', and not copilot")
        github = tools.get("github")
        integrity = optional(github, "min-integrity", str, "") if isinstance(github, dict) else ""
    except (InputError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    return Workflow(os.path.basename(path).removesuffix(".md"), prefix, integrity), declared


def id_of(keys: Json) -> str:
    return str(keys.get("memory-id") or keys.get("id") or "default")


def _front_matter(text: str) -> str:
    if not markdown.opens_front_matter(text):
        raise InputError("it has no front matter; name the workflow's .md file, not its .lock.yml")
    front = markdown.front_matter(text)
    if not front:
        raise InputError("its front matter never ends; close it with a line '---'")
    return front.header_in_place()


def _entries(kind: Kind, tools: Json) -> Iterator[Json]:
    value = tools.get(f"{kind}-memory", False)
    if value is False or (value is None and kind == "comment"):
        return
    entries = [{}] if value is True or value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in entries):
        raise InputError(f"'{kind}-memory' must be true, false, a mapping or a list of mappings")
    if len(set(map(id_of, entries))) < len(entries):
        raise InputError(f"two entries of '{kind}-memory' have one id; give each its own")
    yield from entries
