"""Decides whether a run is an ordinary use of a common tool. The tables are in `catalog.common`."""

import os

from stilltrue.base.paths import join, normpath, realpath
from stilltrue.gate.catalog import common, patterns
from stilltrue.shell import Run
from stilltrue.shell.programs import family_of
from stilltrue.shell.records import LOOPBACK, path_doubt

_ENVIRONMENTS = (".venv", "venv", "env")
_HAVE_ENVIRONMENTS = ("poetry", "pipenv", "pdm", "hatch", "pixi")
_TOOL_FOLDERS = (
    "/node_modules/.bin",
    "/vendor/bin",
    *(f"/{name}/{folder}" for name in _ENVIRONMENTS for folder in ("bin", "Scripts")),
)


def covers(run: Run, root: str) -> bool:
    """Return whether `common-tools` trusts a run in the work tree at `root`."""
    if run.doubt and not (run.doubt == path_doubt(run.path) and _is_installed(run, root)):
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

            return statements.is_harmless(run, databases.SQLITE_OPTIONS)
        case "psql" | "pg_dump" | "mysql" | "mariadb" | "mysqldump" | "redis-cli" | "valkey-cli":
            from stilltrue.gate.catalog import clients

            return clients.only_reads_here(run)
        case "nc":
            return _probes_a_local_port(run)
    return family_of(run.program) == "web"


def _probes_a_local_port(run: Run) -> bool:
    from stilltrue.shell.options import Options

    options = Options("z v n 4 6 w= G=", run.details)
    host = options.operands[0].value if options.operands else ""
    return options.has("z") and not options.unlisted and host in LOOPBACK


def _is_installed(run: Run, root: str) -> bool:
    from stilltrue.shell.settings import is_tool_folder

    return _is_project_tool(run.path, run, root) or is_tool_folder(os.path.dirname(run.path))


def _has_e(run: Run) -> bool:
    return any(word and word[0] == "-" and "E" in word for word in run.args)


def _is_project_tool(path: str, run: Run, root: str) -> bool:
    """Return whether a path is in a folder of the work tree that a package manager puts programs in."""
    if run.folder is None:
        return False
    folder = os.path.dirname(normpath(join(run.folder, path)))
    return folder.endswith(_TOOL_FOLDERS) and realpath(folder).startswith(join(root, ""))


def _has_environment(run: Run, root: str) -> bool:
    """Return whether pip runs in a virtual environment. One that merely exists does not count."""
    if run.path:
        return _is_project_tool(run.path, run, root)
    if run.runner:  # as in `.venv/bin/python -m pip` and `poetry run pip`
        return run.runner.program in _HAVE_ENVIRONMENTS or _has_environment(run.runner, root)
    return "VIRTUAL_ENV" in os.environ or "VIRTUAL_ENV" in dict(run.variables)
