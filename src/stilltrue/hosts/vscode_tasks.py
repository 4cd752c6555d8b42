"""Reads a task of VS Code as the shell commands that it runs."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from stilltrue import system
from stilltrue.base import jsonc
from stilltrue.base.fields import Json
from stilltrue.hosts.host import text_of

_PLATFORM = "linux" if system.IS_LINUX else "osx" if system.IS_POSIX else "windows"


def command(task: object) -> str | None:
    """Join a task's command and arguments as VS Code does, which quotes only an argument with a space."""
    if not isinstance(task, dict) or not isinstance(task.get("command"), str):
        return None
    words = (str(each.get("value") if isinstance(each, dict) else each) for each in _list(task.get("args")))
    return " ".join((task["command"], *(f"'{word}'" if " " in word else word for word in words)))


def saved(folder: str, task_id: str) -> str:
    """Return the commands of a task in `.vscode/tasks.json`, or an empty string if they cannot be told.

    An id is `TYPE: NAME` or a label. The commands of the tasks that it depends on come first.
    """
    try:
        text = Path(folder, ".vscode/tasks.json").read_text("utf-8-sig")
        # VS Code fills this in before it quotes, which matters where the folder's name has a space.
        file = _object(jsonc.loads(text.replace("${workspaceFolder}", json.dumps(folder)[1:-1])))
        shared = {"options": file.get("options")}
        tasks = [shared | each | _object(each.get(_PLATFORM)) for each in map(_object, _list(file["tasks"]))]
        lines, here = [], ""
        for place, line in _steps(tasks, task_id, set()):
            if place != here:
                lines.append(f"cd '{os.path.join(folder, place)}'")
            lines.append(line)
            here = place
    except (OSError, ValueError, LookupError):
        return ""
    return "\n".join(lines)


def _steps(tasks: Sequence[Json], task_id: object, seen: set[int]) -> Iterator[tuple[str, str]]:
    """Yield each command after its folder. Raises LookupError for a task that only an extension can read."""
    found = [task for task in tasks if task_id in _ids(task)]
    if not found:
        raise LookupError(task_id)
    for task in found:
        if id(task) in seen:
            continue
        seen.add(id(task))
        for other in _list(task.get("dependsOn")):
            yield from _steps(tasks, other, seen)
        if task.get("type") == "npm":
            yield text_of(task.get("path")), f"npm run {task['script']}"
        elif task.get("type", "process") in ("shell", "process") and (line := command(task)):
            options = _object(task["options"])
            shell = _object(options.get("shell"))
            if task.get("type") == "shell" and "executable" in shell:
                line = shlex.join(map(str, (shell["executable"], *_list(shell.get("args") or "-c"), line)))
            yield text_of(options.get("cwd")), line
        elif "command" in task or task.get("type", "process") not in ("shell", "process"):
            raise LookupError(task_id)


def _ids(task: Json) -> tuple[object, ...]:
    name = task.get("label") or task.get("script") or task.get("command")
    return name, f"{task.get('type')}: {name}"


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _object(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}
