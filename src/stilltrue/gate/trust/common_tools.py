"""Decides whether a run is an ordinary use of a common tool. The tables are in `catalog.common`."""

import os

from stilltrue.gate.catalog import common, patterns
from stilltrue.shell import Run
from stilltrue.shell.programs import family_of
from stilltrue.shell.records import path_doubt

_ENVIRONMENTS = (".venv", "venv", "env")
_TOOL_FOLDERS = ("/node_modules/.bin", "/vendor/bin", *(f"/{name}/bin" for name in _ENVIRONMENTS))


def covers(run: Run, root: str) -> bool:
    """Return whether `common-tools` trusts a run in the work tree at `root`."""
    if run.doubt and not (run.doubt == path_doubt(run.path) and _is_project_tool(run.path, run, root)):
        return False
    uses = common.uses_of(run.program)
    return (
        bool(uses and patterns.certainly(uses, run)) or _is_ordinary(run, root) or common.asks_for_help(run)
    )


def _is_ordinary(run: Run, root: str) -> bool:
    first = (run.args[0] or "") if run.args else ""
    match run.program:
        case "gh" | "glab" if first == "api":
            from stilltrue.gate.catalog import requests

            return requests.of_api(run).only_reads
        case "pip" | "pip3":
            return patterns.certainly(common.INTO_ENVIRONMENT, run) and _has_environment(run, root)
        case "source" | ".":
            return len(run.args) == 1 and first.endswith("/activate") and _is_project_tool(first, run, root)
        case "ps":  # `ps e`, and `ps -E` on macOS, print the environment of each process
            return None not in run.args[:1] and ("e" not in first or first[0] == "-") and not _has_e(run)
        case "kill":
            return not patterns.ends_many(run)
        case "sqlite3":
            from stilltrue.gate.catalog import databases, statements

            return statements.only_queries(run, databases.SQLITE_OPTIONS)
    return family_of(run.program) == "web"


def _has_e(run: Run) -> bool:
    return any(word and word[0] == "-" and "E" in word for word in run.args)


def _is_project_tool(path: str, run: Run, root: str) -> bool:
    """Return whether a path is in a folder of the work tree that a package manager puts programs in."""
    if run.folder is None:
        return False
    folder = os.path.dirname(os.path.normpath(os.path.join(run.folder, path)))
    return folder.endswith(_TOOL_FOLDERS) and os.path.realpath(folder).startswith(os.path.join(root, ""))


def _has_environment(run: Run, root: str) -> bool:
    if run.path:
        return _is_project_tool(run.path, run, root)
    if run.runner and _has_environment(run.runner, root):  # as in `.venv/bin/python -m pip`
        return True
    folders = (os.path.join(base, name) for base in (root, run.folder or root) for name in _ENVIRONMENTS)
    return "VIRTUAL_ENV" in os.environ or any(os.path.isfile(f"{each}/pyvenv.cfg") for each in folders)
