"""Finds the scripts, targets and tasks at a project's root whose names say that they are checks."""

import os
import re
from collections.abc import Iterable, Iterator

from stilltrue.citations.scripts.makefiles import NAMES, Makefile
from stilltrue.setup.checks import tools
from stilltrue.setup.checks.project import Candidate, Project

# The likeliest name of each kind comes first. Any of `:`, `_` and `-` may stand between words.
_NAMES = {
    "test": "test tests test-unit unit-test unit-tests unit test-ci test-run",
    "lint": "lint lint-check check-lint linting clippy vet",
    "types": "typecheck type-check check-types types-check typing mypy pyright tsc phpstan test-types",
    "format": "format-check fmt-check check-format check-fmt prettier-check lint-format format fmt",
    "build": "build",
    "": "check",
}
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PYTHON_LOCKS = {
    "uv.lock": "uv run --frozen ",  # Without the option, uv may rewrite its lock file.
    "poetry.lock": "poetry run ",
    "pdm.lock": "pdm run ",
    "Pipfile.lock": "pipenv run ",
}


def candidates(project: Project) -> Iterator[Candidate]:
    for reader in _READERS:
        yield from reader(project)


def python_prefix(project: Project) -> str:
    """Return what starts a program in the project's own environment."""
    return _PYTHON_LOCKS.get(project.has(*_PYTHON_LOCKS), "")


def _named(names: Iterable[str], runner: str, path: str) -> Iterator[Candidate]:
    spelt = {re.sub("[:_]", "-", name): name for name in names}
    for kind, wanted in _NAMES.items():
        for name in (spelt[each] for each in wanted.split() if each in spelt):
            yield Candidate(kind, f"{runner}{name}", path, is_script=True)


def _makefiles(project: Project) -> Iterator[Candidate]:
    for runner, names in (("just", NAMES[3:]), ("make", NAMES[:3])):
        if path := project.has(*names):
            rules = Makefile(path, project.files).rules
            heads = {name: found[0][1].partition("\n")[0].partition("#")[0] for name, found in rules.items()}
            yield from _named((name for name in heads if _is_usable(heads[name], runner)), f"{runner} ", path)


def _is_usable(head: str, runner: str) -> bool:
    """A check cannot give a recipe an argument, and must not depend on one that watches or installs."""
    needs_argument = runner == "just" and re.match(r"@?[\w-]+ +[+$]?\w+ *[: ]", head)
    prerequisites = re.findall(r"[\w./-]+", head.partition(":")[2])
    return not needs_argument and not any(map(tools.has_harmful_name, prerequisites))


def _taskfile(project: Project) -> Iterator[Candidate]:
    path = project.has("Taskfile.yml", "Taskfile.yaml")
    yield from _named(project.table(path, "tasks"), "task ", path)


def _package(project: Project) -> Iterator[Candidate]:
    declared = str(project.table("package.json").get("packageManager")).partition("@")[0]
    manager = declared if declared in ("npm", *_LOCKS.values()) else _LOCKS.get(project.has(*_LOCKS), "npm")
    yield from _named(project.table("package.json", "scripts"), f"{manager} run ", "package.json")


def _other_manifests(project: Project) -> Iterator[Candidate]:
    for path, keys, runner in (
        ("deno.json", ["tasks"], "deno task "),
        ("composer.json", ["scripts"], "composer run-script "),
        ("pyproject.toml", ["tool", "pdm", "scripts"], "pdm run "),
        ("pyproject.toml", ["tool", "poe", "tasks"], f"{python_prefix(project)}poe "),
    ):
        yield from _named(project.table(path, *keys), runner, path)


def _script_folder(project: Project) -> Iterator[Candidate]:
    tree = project.files.tree
    for folder in ("scripts", "script", "bin"):
        paths = [path for path in tree.beside(f"{folder}/.") if project.text(path).startswith("#!")]
        runnable = [path for path in paths if os.access(os.path.join(tree.checkout.root, path), os.X_OK)]
        by_name = {os.path.basename(path).removesuffix(".sh"): path for path in runnable}
        for found in _named(by_name, "", folder):
            # In a folder of scripts, a build is usually that of a release.
            if found.kind != "build":
                yield found._replace(command=by_name[found.command], source=by_name[found.command])


def _other_runners(project: Project) -> Iterator[Candidate]:
    for runner in project.runners:
        yield from _named(runner.tasks, f"{runner.start} ", runner.path)
        if runner.start == "tox -e" and runner.tasks["py"]:
            yield Candidate("test", "tox -e py", runner.path, is_script=True)


_READERS = (_makefiles, _taskfile, _package, _other_manifests, _script_folder, _other_runners)
