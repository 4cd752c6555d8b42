"""Decides what `trust: [project-scripts]` covers: scripts in the work tree, tasks, and what runners start."""

import json
import os
import re
import sys
from collections.abc import Iterator

from stilltrue.base.paths import is_within, isabs, join, normpath, realpath, upwards
from stilltrue.gate import catalog
from stilltrue.gate.trust import common_tools
from stilltrue.git.checkout import has_dot_git, other_worktree
from stilltrue.shell import Run, interpreters, launchers, settings, task_calls
from stilltrue.shell.programs import family_of, is_followed
from stilltrue.shell.records import Arg, path_doubt

_TOOL_FOLDERS = ("/node_modules/.bin", "/vendor/bin", "venv/bin", "/env/bin", "venv/Scripts", "/env/Scripts")
# The rest of the standard library's commands serve files, connect somewhere or run code that they are given.
_PLAIN_MODULES = """unittest doctest venv py_compile compileall json ast dis tokenize tabnanny platform site
    sysconfig""".split()
_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "optionalDependencies")
_PYTHON_MANIFESTS = ("pyproject.toml", "requirements.txt", "requirements-dev.txt", "Pipfile")
_MAX_MANIFEST_BYTES = 2**20


def is_tool(program: str) -> bool:
    """Return whether stilltrue knows this program, so that it cannot be taken for a project's own."""
    return bool(
        family_of(program)
        or program in task_calls.RUNNERS
        or program in launchers.LAUNCHERS
        or interpreters.language_of(program)
        or catalog.is_known(program)
    )


def standing_alone(run: Run, root: str) -> Run:
    """Return a run as it is to be judged. Neither a runner nor `.venv/bin` hides a tool that we know."""
    is_package = bool(run.runner) and run.path.startswith("@")
    if run.path and (is_package or _is_installed(run, root)) and is_tool(run.program):
        doubt = "" if run.doubt == path_doubt(run.path) else run.doubt
        return run._replace(path="", doubt=doubt, needs_rule=True, runner=run.runner if is_package else run)
    if run.runner and not is_package and (run.path or is_tool(run.program)):
        return run._replace(needs_rule=True)
    return run


def covers(run: Run, root: str) -> bool:
    """Return whether `project-scripts` trusts a run in the work tree at `root`."""
    if run.doubt != path_doubt(run.path):
        return False
    if run.doubt:
        if not is_in_project(run.path, run.folder, root):
            return False
        if run.program not in task_calls.RUNNERS:
            return True
    if launch := launchers.launch_of(run.program, run.details):
        return _covers_launch(launch, run, root)
    source = interpreters.source_of(run)
    if source and source.kind == interpreters.FILE:
        return is_in_project(source.code.value, run.folder, root) and not _preloads_from_outside(run)
    if source and source.kind == interpreters.MODULE:
        top = source.code.known_text.partition(".")[0]
        return bool(top) and (top not in sys.stdlib_module_names or top in _PLAIN_MODULES)
    if run.program == "node" and "--test" in run.args and not source:
        return True
    call = None if source else task_calls.task_call(run)
    return bool(call and _covers_task(call, run, root))


def is_in_project(path: str | None, folder: str | None, root: str) -> bool:
    """Return whether a path really leads into this work tree or another of its clone. It need not exist."""
    if path is None or "://" in path or (folder is None and not isabs(path)):
        return False
    real = realpath(join(folder or "/", path))
    if is_within(real, root):
        return "/.git/" not in real[len(root) :]
    return bool(other_worktree(real, root))


def _is_installed(run: Run, root: str) -> bool:
    """Return whether a program is given by its path in a folder that a package manager fills."""
    if settings.is_tool_folder(os.path.dirname(run.path)):
        return True
    if run.folder is None and not isabs(run.path):
        return False
    folder = os.path.dirname(normpath(join(run.folder or "/", run.path)))
    above = os.path.dirname(folder)
    is_tool_folder = folder.endswith(_TOOL_FOLDERS) or os.path.exists(f"{above}/pyvenv.cfg")
    # Worktrees often share one environment through a link, so that itself may lead elsewhere.
    return is_tool_folder and is_in_project(os.path.dirname(above), "/", root)


def _preloads_from_outside(run: Run) -> bool:
    """Node takes code as a URL too, as in `--import data:text/javascript,…`."""
    return any(word and "data:text/" in word for word in run.args)


def _covers_task(call: task_calls.TaskCall, run: Run, root: str) -> bool:
    if not call.is_plain or None in call.names or call.file in (None, "-"):
        return False
    if run.folder is None or call.folder is None:
        return not call.file
    folder = join(run.folder, call.folder)
    if not is_in_project(call.file or ".", folder, root):
        return False
    name = call.names[0] if call.names else None
    if name and call.may_be_program and "/" in name:
        return is_in_project(name, folder, root)
    if not name or not call.may_be_program or not call.args or name == "test" or not is_tool(name):
        return True
    if name in _package_keys(folder, root, "scripts"):
        return True
    # With no such script, `pnpm curl` is curl, and what it reads, writes and fetches has not been followed.
    alone = run._replace(program=name, args=tuple(each.value for each in call.args), details=call.args)
    return not is_followed(name) and (common_tools.covers(alone, root) or covers(alone, root))


def _covers_launch(launch: launchers.Launch, run: Run, root: str) -> bool:
    """The command that it starts is a run of its own, so only what it would download is judged here."""
    packages = launch.downloads
    if not all(is_tool(words[0].known_text) for words in launch.commands if words):
        packages = [*packages, *launch.additions]
    return all(_is_at_hand(package, run.folder or root, root) for package in packages)


def _is_at_hand(package: Arg, folder: str, root: str) -> bool:
    """Return whether a package is a tool that we know, or one that the project has installed or declares."""
    text = package.value or ""
    if text.startswith(".") or isabs(text):
        return is_in_project(text, folder, root)
    name = text[:1] + text[1:].replace("==", "@").partition("@")[0]
    if not name or ":" in text or "/" in text[len(name) :]:  # It comes from an address.
        return False
    if is_tool(name) or name in _package_keys(folder, root, *_DEPENDENCY_TABLES):
        return True
    places = ("node_modules/.bin", "node_modules", ".venv/bin", ".venv/Scripts")
    if any(
        os.path.lexists(f"{each}/{place}/{name}") for each in _up_to_top(folder, root) for place in places
    ):
        return True
    requirement = re.compile(rf"""(?im)(?:^|["']){re.escape(name)}(?:\[[\w,-]*\])? *(?:[<>=~!;"']|\r?$)""")
    paths = (f"{each}/{file}" for each in _up_to_top(folder, root) for file in _PYTHON_MANIFESTS)
    return any(requirement.search(_text(path)) for path in paths)


def _package_keys(folder: str, root: str, *tables: str) -> Iterator[str]:
    for each in _up_to_top(folder, root):
        try:
            manifest = json.loads(_text(f"{each}/package.json"))
            yield from (key for table in tables for key in manifest.get(table) or ())
        except (ValueError, AttributeError, TypeError, RecursionError):
            continue


def _up_to_top(folder: str, root: str) -> Iterator[str]:
    """Yield a folder and those above it, as far as the top of its work tree."""
    for each in upwards(normpath(folder)):
        yield each
        if each == root or has_dot_git(each):
            return


def _text(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        return file.read(_MAX_MANIFEST_BYTES).decode(errors="replace").removeprefix("\ufeff")
