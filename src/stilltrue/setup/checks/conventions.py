"""Gives the usual commands of the build tools and linters that a project is set up for."""

import re
from collections.abc import Iterator

from stilltrue.setup.checks.project import Candidate, Project
from stilltrue.setup.checks.scripts import python_prefix

# Each row has a file that shows a tool to be in use, a kind of check, and its command.
_BY_FILE = (
    ("go.mod", "test", "go test ./..."),
    (".golangci.yml", "lint", "golangci-lint run"),
    (".golangci.yaml", "lint", "golangci-lint run"),
    ("go.mod", "lint", "go vet ./..."),
    ("go.mod", "build", "go build ./..."),
    (".rspec", "test", "bundle exec rspec"),
    (".rubocop.yml", "lint", "bundle exec rubocop"),
    ("phpunit.xml", "test", "vendor/bin/phpunit"),
    ("phpunit.xml.dist", "test", "vendor/bin/phpunit"),
    ("mix.exs", "test", "mix test"),
    ("Package.swift", "test", "swift test"),
)
# Each row has a tool's table in pyproject.toml, its own files, a kind of check, and its command.
_PYTHON = (
    ("pytest", ("pytest.ini", "conftest.py", "tests/conftest.py"), "test", "pytest"),
    ("ruff", ("ruff.toml", ".ruff.toml"), "lint", "ruff check ."),
    ("flake8", (".flake8",), "lint", "flake8"),
    ("mypy", ("mypy.ini", ".mypy.ini"), "types", "mypy ."),
    ("pyright", ("pyrightconfig.json",), "types", "pyright"),
    ("ruff.format", (), "format", "ruff format --check ."),
    ("black", (), "format", "black --check ."),
)


def candidates(project: Project) -> Iterator[Candidate]:
    yield from _python(project)
    if project.has("Cargo.toml"):
        every = " --workspace" if "workspace" in project.table("Cargo.toml") else ""
        yield Candidate("test", f"cargo test{every}", "Cargo.toml")
        yield Candidate("lint", f"cargo clippy{every}", "Cargo.toml")
        yield Candidate("format", "cargo fmt --all --check", "Cargo.toml")
    if path := project.has("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"):
        gradle = "./gradlew" if project.has("gradlew") else "gradle"
        yield Candidate("test", f"{gradle} test", path)
        if "spotless" in project.text(path):
            yield Candidate("format", f"{gradle} spotlessCheck", path)
    if project.has("pom.xml"):
        yield Candidate("test", f"{'./mvnw' if project.has('mvnw') else 'mvn'} test", "pom.xml")
    solutions = [path for path in project.files.tree.beside(".") if path.endswith((".sln", ".slnx"))]
    if len(solutions) == 1:
        yield Candidate("test", "dotnet test", solutions[0])
        yield Candidate("build", "dotnet build", solutions[0])
    yield from (Candidate(kind, command, path) for path, kind, command in _BY_FILE if project.has(path))


def _python(project: Project) -> Iterator[Candidate]:
    prefix, settings = python_prefix(project), project.text("pyproject.toml")
    for table, files, kind, command in _PYTHON:
        is_set_up = re.search(rf"(?m)^\[tool\.{re.escape(table)}[.\]]", settings)
        if path := "pyproject.toml" if is_set_up else project.has(*files):
            # Given a path, mypy would ignore the files that its settings name.
            has_files = table == "mypy" and {"files", "packages"} & project.table(path, "tool", table).keys()
            yield Candidate(kind, prefix + ("mypy" if has_files else command), path)
