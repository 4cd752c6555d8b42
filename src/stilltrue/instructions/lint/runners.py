"""Reads which scripts, targets or tasks a file offers to the program that runs them."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from stilltrue.base import yamltext


def table(path: str, text: str, *keys: str) -> dict[str, Any]:
    """Return what a JSON, TOML or YAML file has under a chain of keys. What is malformed has nothing."""
    try:
        if path.endswith(".toml"):
            found: object = tomllib.loads(text)
        else:
            found = json.loads(text) if path.endswith((".json", ".jsonc")) else yamltext.load_any(text)
    except (ValueError, RecursionError):
        return {}
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return {str(key): value for key, value in found.items()} if isinstance(found, dict) else {}


def _under(*chains: str) -> Callable[[str, str], set[str]]:
    return lambda path, text: {name for chain in chains for name in table(path, text, *chain.split("."))}


def _make(_: str, text: str) -> set[str]:
    heads = re.findall(r"(?m)^([^\s:=#][^:=#\n]*)::?(?!:?=)", text.replace("\\\n", " "))
    return {name for head in heads for name in head.split()}


def _just(_: str, text: str) -> set[str]:
    recipes = re.findall(r"(?m)^@?([\w-]+)[^\n]*?:(?!=)", text)
    return {*recipes, *re.findall(r"(?m)^(?:alias|mod\??) +([\w-]+)", text)}


def _tasks(path: str, text: str) -> set[str]:
    tasks = table(path, text, "tasks")
    aliases = [task.get("aliases") or task.get("alias") for task in tasks.values() if isinstance(task, dict)]
    return {*tasks, *re.findall(r"[\w:-]+", str(list(filter(None, aliases))))}


def _tox(path: str, text: str) -> set[str]:
    listed = " ".join(re.findall(r"(?m)^env_?list *=(.*(?:\n[ \t]+.*)*)", text))
    sections = " ".join(re.findall(r"(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)(.*)\]", text))
    return {*re.findall(r"[\w.-]+", f"{listed} {sections}"), *_under("tool.tox.env", "env")(path, text)}


def _nox(_: str, text: str) -> set[str]:
    return set(re.findall(r"""(?:\bdef |\bname=["'])([\w-]+)""", text))


def _cargo_names(_: str, text: str) -> set[str]:
    return set(re.findall(r"""(?m)^name *= *["']([\w-]+)""", text))


def _features(path: str, text: str) -> set[str]:
    return _under("features")(path, text) | set(re.findall(r"(?m)^([\w-]+) *=.*\boptional *= *true", text))


def body(path: str, text: str, name: str) -> str:
    """Return the commands of a package script, a make target or a recipe, with what it needs first."""
    if path.endswith("package.json"):
        return str(table(path, text, "scripts").get(name, ""))
    if not re.search(r"(?i)(?:makefile|justfile|\.mk)$", path):
        return ""
    rule = re.search(rf"(?m)^{re.escape(name)}(?: [^:\n]*)?:(?!=)(.*)((?:\n[ \t].*)*)", text)
    return (f"make {rule[1]}" if rule[1].strip() else "") + rule[2] if rule else ""


class Runner(NamedTuple):
    noun: str
    files: str
    """A pattern for the names of the files that it reads."""
    read: Callable[[str, str], set[str]]
    is_open: str = r"\A"
    """A pattern for a file that may offer more than it lists. By default any file may."""


_NEVER = r"(?!)"
RUNNERS = {
    "npm": Runner("script", r"package\.json", _under("scripts"), _NEVER),
    "composer": Runner("script", r"composer\.json", _under("scripts")),
    "deno": Runner("task", r"deno\.jsonc?|package\.json", _under("tasks", "scripts")),
    "make": Runner(
        "make target",
        r"(?:GNU)?[mM]akefile(?:\..*)?|.*\.mk",
        _make,
        r"(?m)^[-s]?include |^(?:%|\.DEFAULT) *:|^[^\s:=]*[$%][^:=\n]*:(?!=)|\$\(eval",
    ),
    "just": Runner("recipe", r"(?i:\.?justfile)|.*\.just", _just, r"(?m)^import"),
    "task": Runner("task", r"[tT]askfile.*\.ya?ml", _tasks, r"(?m)^includes:|\*.*:$"),
    "mise": Runner("task", r"\.?mise(?:\..*)?\.toml|config\.toml", _tasks),
    "poe": Runner("task", r"pyproject\.toml", _under("tool.poe.tasks")),
    "pdm": Runner("script", r"pyproject\.toml", _under("tool.pdm.scripts")),
    "entry": Runner("command", r"pyproject\.toml", _under("project.scripts", "tool.poetry.scripts")),
    "extra": Runner(
        "extra or group",
        r"pyproject\.toml",
        _under(
            "project.optional-dependencies", "dependency-groups", "tool.poetry.extras", "tool.poetry.group"
        ),
    ),
    "tox": Runner("tox environment", r"tox\.(?:ini|toml)|pyproject\.toml|setup\.cfg", _tox),
    "nox": Runner("nox session", r"noxfile\.py", _nox),
    "crate": Runner("crate or binary", r"Cargo\.toml", _cargo_names),
    "feature": Runner("feature", r"Cargo\.toml", _features),
    "compose": Runner("service", r"(?:docker-)?compose.*\.ya?ml", _under("services")),
    "member": Runner("package", r"package\.json", lambda path, text: {str(table(path, text).get("name"))}),
}
