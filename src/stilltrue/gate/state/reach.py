"""Says which files a tool call may change, so that other changes during it are not put down to it."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stilltrue.base.records import NamedTuple
from stilltrue.gate.model import Call

if TYPE_CHECKING:
    from stilltrue.shell import Run

_ONLY_LOOK = """ls cd pwd echo printf sleep date which du df ps tr seq basename dirname realpath uname true
    false exit test [ set export""".split()
_GIT_REWRITES = "am apply cherry-pick clone init merge mv pull rebase restore revert stash".split()
_TEST_WORDS = """test tests spec e2e pytest unittest jest vitest mocha rspec phpunit ctest tox nox
    playwright""".split()
_REWRITE_WORDS = """fmt format fix write gen generate codegen add install uninstall remove update upgrade tidy
    lock sync init new create makemigrations black isort autopep8 yapf gofmt gofumpt goimports rustfmt
    prettier autocorrect swiftformat ktlint spotlessapply shfmt protoc commit""".split()
_ELSEWHERE = "gh glab curl wget docker kubectl helm aws gcloud az stilltrue".split()
"""What these create or update is not in the work tree."""
_INTERPRETERS = "python node tsx ts-node ruby perl php sh bash zsh".split()
_FORMATTERS = {
    "black isort autopep8 yapf ruff": "*.py *.pyi *.ipynb",
    "gofmt gofumpt goimports go:fmt": "*.go",
    "rustfmt cargo:fmt": "*.rs",
    "prettier eslint biome rubocop shfmt swiftformat ktlint clang-format": "*",
}
"""Each comes with the files that it changes."""
_WITH_SUBCOMMAND = ("ruff", "go", "cargo", "biome")
_FLAGS = "-w --write --fix -i -l -q --quiet -a -A -s --unsafe-fixes".split()
_INSTALLERS = "npm pnpm yarn bun uv pip pip3 poetry pdm pipenv cargo bundle go composer mvn mvnw".split()
_INSTALLING = "add install i get require uninstall remove update upgrade lock sync tidy".split()
_MANIFESTS = """package.json *.lock *.lockb *-lock.* npm-shrinkwrap.json pnpm-workspace.yaml .pnp.* .yarn/*
    .husky/_/* pyproject.toml Pipfile Cargo.toml Gemfile go.mod go.sum composer.json vendor/*
    generated/*""".split()
_LEADING_WORDS = 4
_TESTS, _BUILDS, _REWRITES = "tests", "builds", "rewrites"


class Reach(NamedTuple):
    written: Sequence[str] = ()
    offered: Sequence[str] = ()
    """The words that a program is given which name nothing yet, and so may be where it puts its result."""
    moves: Sequence[tuple[str, str]] = ()
    makes_output: bool = False
    """It may create files that it does not name, as a build or a test suite does."""
    rewrites: bool = False
    """It may also change any file that is there, as a formatter or a script does."""
    stashes: bool = False
    only: Sequence[str] = ()
    """Globs for the real paths of the files that it rewrites, unless that may be any."""


def of(call: Call) -> Reach:
    if call.action == "write":
        given = (os.path.expanduser(each.arguments["path"]) for each in (call, *call.more))
        return Reach(written=[os.path.join(call.folder, each) for each in given])
    from stilltrue import shell

    effects = shell.effects(call.in_bash(), call.folder)
    stashing = [run.args for run in effects.runs if run.program == "git" and "stash" in run.args]
    if stashing and all({"pop", "apply", "branch"} & set(args) for args in stashing):
        return Reach()  # what comes back from a stash that an earlier call made may be anyone's
    writes = [file for file in effects.files if file.writes]
    losses = [(file.path, file.loss) for file in writes if file.path and file.loss]
    # A copy takes the place of its source if the line also moves, deletes or overwrites that.
    leaving = {path for path, _ in losses}
    moves = [
        (loss.other, path)
        for path, loss in losses
        if loss.kind == "copies" and loss.other and loss.other in leaving
    ]
    programs = [run for run in effects.runs if _writes_unnamed_files(run)]
    offered = []
    for run in programs:
        words = [word.rpartition("=")[2] for word in run.args if word and "\n" not in word]
        paths = [os.path.join(run.folder, word) for word in words if run.folder and word[:1] not in "-"]
        offered += [path for path in paths if not os.path.lexists(path)]
        if run.program == "git" and len(paths) == 3 and words[0] == "mv":
            moves.append((paths[1], paths[2]))
    kinds = set(map(_kind, programs))
    runners = {run.runner for run in effects.runs}
    scopes = [_scope(run) for run in programs if _kind(run) == _REWRITES and run not in runners]
    kept = (file for file in writes if not file.loss or file.loss.kind != "deletes")
    for file in (each for each in kept if each.whole_tree or not each.path):
        kinds.add(_REWRITES)
        scopes.append(_below(file.path, ["*"]) if file.path else [])
    only = [glob for scope in scopes for glob in scope] if all(scopes) else []
    # People go on editing while tests run, so a line with tests rewrites nothing, whatever else is in it.
    rewrites = _REWRITES in kinds and _TESTS not in kinds
    written = [file.path for file in writes if file.path]
    return Reach(written, offered, moves, bool(kinds), rewrites, bool(stashing), only)


def _scope(run: "Run") -> list[str]:
    """Return globs for the files that a formatter or an install changes, or none if that may be any."""
    if _installs(run):
        return [f"*/{name}" for name in _MANIFESTS]
    first = run.args[0] if run.args else ""
    named = (run.program, f"{run.program}:{first}")
    names = next((names for key, names in _FORMATTERS.items() if set(named) & set(key.split())), "")
    if not names:
        return []
    words = [word or "" for word in run.args]
    # Where a word may be an option's value, or names nothing, the other words may not be all that it takes.
    options = [word for word in words if word.startswith("-") and "=" not in word and word not in _FLAGS]
    operands = [word for word in words[run.program in _WITH_SUBCOMMAND :] if not word.startswith("-")]
    paths = [os.path.join(run.folder or "", word) for word in operands]
    if not paths or options or "" in words or not run.folder or not all(map(os.path.exists, paths)):
        return names.split()
    return [glob for path in paths for glob in _below(path, names.split())]


def _installs(run: "Run") -> bool:
    words = run.args[1:] if run.args[:1] in (("pip",), ("mod",), ("clean",)) else run.args
    return run.program in _INSTALLERS and bool(words) and words[0] in _INSTALLING


def _below(path: str, names: Sequence[str]) -> list[str]:
    real = "".join(f"[{char}]" if char in "*?[" else char for char in os.path.realpath(path))
    return [real, *(f"{real}/{name}" for name in names)]


def _writes_unnamed_files(run: "Run") -> bool:
    from stilltrue import shell

    if run.program == "git":
        takes_files = "checkout" in run.args and "--" in run.args[2:]
        return takes_files or any(word in _GIT_REWRITES for word in run.args[:_LEADING_WORDS])
    if run.program in _INTERPRETERS:
        return run.needs_rule
    return run.program not in _ONLY_LOOK and not shell.is_followed(run.program)


def _kind(run: "Run") -> str:
    """Go by the first telling word, so that `black tests` rewrites and `pytest -k format` does not."""
    from stilltrue import shell
    from stilltrue.gate.catalog import common

    if run.program == "git" or _installs(run):
        return _REWRITES
    if run.program == "rubocop" and {"-a", "-A", "-x"}.intersection(run.args):
        return _REWRITES
    if run.program in _ELSEWHERE:
        return _BUILDS
    only_checks = any((word or "").endswith(("-check", ":check")) for word in run.args)
    for text in (run.path or run.program, *run.args[:_LEADING_WORDS]):
        if text and len(text.split()) == 1:
            for word in "".join(each if each.isalnum() else " " for each in text.lower()).split():
                if word in _TEST_WORDS:
                    return _TESTS
                if word in _REWRITE_WORDS:
                    return _BUILDS if only_checks else _REWRITES
    is_script = (
        run.program.rstrip("0123456789.") in _INTERPRETERS
        or (run.program in ("go", "cargo", "deno") and run.args[:1] == ("run",))
        or not (shell.family_of(run.program) or common.uses_of(run.program))
    )
    return _REWRITES if is_script else _BUILDS
