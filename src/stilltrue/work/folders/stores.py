"""Reads the stores that a gh-aw workflow declares under `tools:`, and fills in gh-aw's defaults."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.base import markdown, textfile, yamltext
from stilltrue.base.fields import Json, list_of, optional
from stilltrue.errors import InputError
from stilltrue.github.links import NAME
from stilltrue.work.folders.model import KINDS, MAX_BYTES, FolderStore, Kind

_BRANCH = r"\w[\w.+-]*(/[\w+-][\w.+-]*)*"
_INVALID_IN_BRANCH = r"\.\.|\.(lock)?(/|$)|^(refs/|HEAD$)"
_CONTEXT = ("workflow", "repository", "repository_owner", "ref_name", "event_name", "job", "actor", "sha")
_MAX_WORKFLOW_BYTES = 1 << 20

Declared = list[tuple[Kind, Json]]
"""The kind and the keys of each store in a workflow."""


class Workflow(NamedTuple):
    """Says what a store's defaults take from the workflow that declares it."""

    id: str = ""
    branch_prefix: str = "memory"
    integrity: str = ""


def read_workflow(path: str) -> tuple[Workflow, Declared]:
    text = textfile.read(path, _MAX_WORKFLOW_BYTES)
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
    if value is True or value is None:
        value = {}
    entries = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in entries):
        raise InputError(f"'{kind}-memory' must be true, false, a mapping or a list of mappings")
    if len(set(map(id_of, entries))) < len(entries):
        raise InputError(f"two entries of '{kind}-memory' have one id; give each its own")
    yield from entries


def build(kind: Kind, keys: Json, workflow: Workflow) -> FolderStore:
    """Make a store from gh-aw's keys for one kind of memory, and check them."""
    key, longest = ("memory-id", 128) if kind == "comment" else ("id", 64)
    id = optional(keys, key, str, "default")
    if not re.fullmatch(rf"[A-Za-z0-9_-]{{1,{longest}}}", id):
        raise InputError(f"a store's id must be 1 to {longest} letters, digits, '_' and '-'")
    target = _expand(optional(keys, "target-repo", str, ""))
    if target and not re.fullmatch(f"{NAME}/{NAME}", target):
        raise InputError("'target-repo' must be OWNER/REPOSITORY")
    globs = tuple(glob for each in list_of(keys, "file-glob", str) for glob in each.split())
    if any(glob.startswith("/") for glob in globs):
        raise InputError("a glob counts from the store's folder; remove its leading slash")
    extensions = tuple(f".{each.lower().lstrip('.')}" for each in list_of(keys, "allowed-extensions", str))
    store = FolderStore(id, kind, globs=globs, extensions=extensions, target_repo=target)
    if kind == "comment":
        issue = str(keys.get("target") or "triggering")
        return store._replace(issue="" if issue in ("triggering", "*") else _expand(issue))
    return _repo_store(store, keys, workflow) if kind == "repo" else _cache_store(store, keys, workflow)


def _repo_store(store: FolderStore, keys: Json, workflow: Workflow) -> FolderStore:
    wiki = optional(keys, "wiki", bool, False)
    usual = f"{workflow.branch_prefix}/{keys.get('id') or workflow.id or store.id}"
    branch = _expand(optional(keys, "branch-name", str, "master" if wiki else usual))
    if not re.fullmatch(_BRANCH, branch) or re.search(_INVALID_IN_BRANCH, branch):
        raise InputError(f"'{branch}' is not a branch's name; write one such as memory/{store.id}")
    return store._replace(
        branch=branch,
        wiki=wiki,
        max_file_size=_number(keys, "max-file-size", 102_400, MAX_BYTES),
        max_file_count=_number(keys, "max-file-count", 100, 1000),
        max_patch_size=_number(keys, "max-patch-size", 10_240 if workflow.id else 0, 1 << 20),
        retention_days=_number(keys, "retention-days", 0, 36_500),
        create_orphan=optional(keys, "create-orphan", bool, True) and not wiki,
        format_json=optional(keys, "format-json", bool, False),
    )


def _cache_store(store: FolderStore, keys: Json, workflow: Workflow) -> FolderStore:
    scope, custom = optional(keys, "scope", str, "workflow"), optional(keys, "key", str, "")
    if scope not in ("workflow", "repo"):
        raise InputError("'scope' must be workflow or repo")
    if "github.run_id" in custom:
        raise InputError("the run's id is added to 'key'; remove it")
    # With a guard policy gh-aw's key holds a digest of it, which is not reproduced here.
    level = f"{workflow.integrity}-stilltrue" if workflow.integrity else "none-nopolicy"
    shared = f"memory-{level}-" if store.id == "default" else f"memory-{level}-{store.id}-"
    name = re.sub(r"[^\w.]", "", workflow.id or os.environ.get("GITHUB_WORKFLOW", "")).lower() or "stilltrue"
    prefix = f"{_expand(custom)}-" if custom else f"{shared}{name}-"
    if not re.fullmatch(r"[^,\0-\x1f]{1,450}", prefix):
        raise InputError("'key' must be one line of under 450 characters, with no comma")
    return store._replace(
        key=prefix + os.environ.get("GITHUB_RUN_ID", "local"),
        restore_keys=(prefix, shared) if scope == "repo" and not custom else (prefix,),
        max_file_size=_number(keys, "max-file-size", MAX_BYTES, MAX_BYTES),
        retention_days=_number(keys, "retention-days", 7, 90),
        restore_only=optional(keys, "restore-only", bool, False),
    )


def _number(keys: Json, key: str, default: int, maximum: int) -> int:
    value = optional(keys, key, int, default)
    if keys.get(key) is not None and not 1 <= value <= maximum:
        raise InputError(f"'{key}' must be from 1 to {maximum}")
    return value


def _expand(text: str) -> str:
    """Expand the few `${{ }}` expressions whose value a step has in its environment, and refuse the rest."""

    def value(found: re.Match[str]) -> str:
        name = found[1].strip().removeprefix("github.")
        if not found[2] or name not in _CONTEXT or not (known := os.environ.get(f"GITHUB_{name.upper()}")):
            shown = found[0][:100]
            raise InputError(f"the value of {shown} is not known here; give the setting as an option")
        return known

    return re.sub(r"(?s)\$\{\{(.*?)(}}|\Z)", value, text)
