"""Gives the gate the commands of a project's tasks, from a cache for as long as their files are the same.

Reading a makefile or a manifest takes parsers that a hook cannot afford to import for every `npm test`.
"""

import json
import os
from contextlib import suppress
from typing import Any

from stilltrue.base import digests, files
from stilltrue.base.paths import is_within, join, normpath, realpath, relpath, upwards
from stilltrue.base.records import NamedTuple
from stilltrue.gate.model import as_native, with_slashes
from stilltrue.git import Checkout
from stilltrue.git.checkout import other_worktree
from stilltrue.shell.task_calls import TaskCall

_FORMAT = 1
"""Raise this when a change to the readers would give other commands for the same files."""
_MAX_ENTRIES = 100
_MAX_FILE_BYTES = 4 * 2**20
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
TASK_FILES = {
    "make": _MAKEFILES,
    "just": ("justfile", "Justfile"),
    "npm": ("package.json",),
    "deno": ("deno.json", "deno.jsonc", "package.json"),
    "composer": ("composer.json",),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "pdm": ("pyproject.toml",),
    "poe": ("pyproject.toml",),
    "pipenv": ("Pipfile",),
    "mise": ("mise.toml", ".mise.toml", ".config/mise.toml"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
}
ARGUMENTS = "${arguments}"
"""This stands in a command where the task takes its arguments."""


class Body(NamedTuple):
    name: str
    folder: str
    commands: list[str]


def run_by(call: TaskCall, folder: str, checkout: Checkout) -> list[Body] | None:
    """Return the tasks that a call in a folder runs, as far as they can be found. None means too many."""
    folder = realpath(join(folder, call.folder or "."))
    if not is_within(folder, checkout.root):
        if not (other := other_worktree(folder, checkout.root)):
            return []
        checkout = with_slashes(other)
    root = checkout.root
    start = folder[len(root) :].lstrip("/")
    sought = _places(call, start)
    nearest = next((path for path in sought if os.path.isfile(join(root, path))), "")
    if not nearest and not (call.members and sought):
        return []
    if call.runner == "just" and not call.file:
        start = os.path.dirname(nearest)
    key = ascii((_FORMAT, call.runner, start, call.names, call.file, call.members, call.variables))
    path = join(checkout.git_dir, "stilltrue", "tasks.json")
    saved = _load(path)
    entry = saved.get(key)
    if not entry or any(_digest(root, each) != digest for each, digest in entry["rests on"].items()):
        entry = _read(call, start, sought, checkout)
        kept = [*saved.items(), (key, entry)][-_MAX_ENTRIES:]
        with suppress(OSError):
            files.make_folders(os.path.dirname(path))
            files.write(path, json.dumps(dict(kept)).encode())
    found = entry["tasks"]
    return found and [Body(name, join(root, place), commands) for name, place, commands in found]


def _places(call: TaskCall, start: str) -> list[str]:
    """Return the paths at which the runner looks for its file, the nearest first."""
    if call.runner in ("make", "just") and call.file:
        return [normpath(join(start, call.file))]
    folders = [start] if call.runner == "make" else upwards(start)
    return [join(folder, name) for folder in folders for name in TASK_FILES.get(call.runner, ())]


def _load(path: str) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}


def _digest(root: str, path: str) -> str:
    """Return a digest of a file. For `FOLDER/*/NAME` it is one of the entries that have such a file."""
    folder, star, name = join(root, path).partition("/*")
    try:
        if star:
            entries = (each for each in os.listdir(folder) if os.path.lexists(f"{folder}/{each}{name}"))
            return digests.sha1(ascii(sorted(entries)).encode())
        if os.path.isfile(folder):
            with open(folder, "rb") as file:
                return digests.sha1(file.read(_MAX_FILE_BYTES + 1))
    except (OSError, ValueError):
        pass
    return ""


def _read(call: TaskCall, start: str, sought: list[str], checkout: Checkout) -> dict[str, Any]:
    from stilltrue.citations.cache import ResultCache
    from stilltrue.citations.files import Files
    from stilltrue.citations.scripts import bodies, commands
    from stilltrue.git import WorkTree

    project = Files(WorkTree(as_native(checkout)), ResultCache(os.devnull))
    reader = bodies.Tasks(project)
    names = tuple(name for name in call.names if name)
    variables = {name: bodies.UNKNOWN if value is None else value for name, value in call.variables}
    file = relpath(sought[0], start or ".") if call.file else ""
    found = reader.run_by(commands.Call(call.runner, start, names, call.members, file), variables)
    paths = {*sought, *project.opened}
    if call.members:  # A package may be added beside any other.
        packages = {os.path.dirname(path) for path in reader.packages()}
        paths |= {join(os.path.dirname(each), "*", "package.json") for each in packages}
    elif call.runner in ("make", "just"):  # So may a file that is included by a pattern.
        paths |= {join(os.path.dirname(path), "*") for path in project.opened if "/" in path}
    digests_by_path = {path: _digest(checkout.root, path) for path in sorted(paths)}
    # A file that was saved while it was being read must not stand for the commands that were found.
    saved = (
        path
        for path in project.opened
        if (read := project.document(path)) and read.blob != project.tree.blob(path)
    )
    digests_by_path |= dict.fromkeys(saved, "changed")
    tasks = None if found is None else [(each.name, each.folder, each.commands) for each in found]
    return {"rests on": digests_by_path, "tasks": tasks}
