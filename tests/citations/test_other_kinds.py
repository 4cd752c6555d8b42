"""Citations of something other than a stretch of code."""

import pytest

from stilltrue import InputError

PACKAGE = (
    '{"scripts": {"test": "vitest", "test:e2e": "playwright test"}, "dependencies": {"@acme/ui": "^2.1.0"}}'
)
MAKEFILE = "lint:\n\truff check\n\ntest: lint\n\tpytest -q\n"


def test_a_dependency_holds_until_its_version_changes(repo):
    repo.write("pyproject.toml", '[project]\ndependencies = ["Requests>=2.31", "rich"]\n')
    now = repo.cite("dep:requests")
    repo.write("pyproject.toml", '[project]\ndependencies = [\n  "requests >= 2.31",\n]\n')
    assert now().status == "valid"
    repo.write("pyproject.toml", '[project]\ndependencies = ["requests>=3"]\n')
    assert (now().status, now().diff) == (
        "changed",
        "-pyproject.toml: requests >=2.31\n+pyproject.toml: requests >=3",
    )
    assert repo.memory.confirm(repo.memory.list()[0].id).memory.status == "valid"
    repo.write("pyproject.toml", "[project]\n")
    assert now().status == "missing"


def test_the_locked_version_counts_too(repo):
    repo.write("pyproject.toml", '[project]\ndependencies = ["requests"]\n')
    repo.write("uv.lock", '[[package]]\nname = "requests"\nversion = "2.31.0"\n')
    now = repo.cite("dep:requests")
    repo.write("uv.lock", '[[package]]\nname = "requests"\nversion = "2.32.0"\n')
    assert now().status == "changed"


def test_a_dependency_is_followed_when_its_project_moves(repo):
    repo.write("package.json", PACKAGE)
    anywhere, only_here = repo.cite("dep:@acme/ui"), repo.cite("dep:package.json::@acme/ui")
    repo.remove("package.json")
    repo.write("web/package.json", PACKAGE)
    assert (anywhere().status, anywhere().path, only_here().status) == (
        "valid",
        "web/package.json",
        "missing",
    )


def test_a_script_holds_until_its_own_command_changes(repo):
    repo.write("package.json", PACKAGE)
    now = repo.cite("script:test:e2e")
    repo.write("package.json", PACKAGE.replace("vitest", "jest"))
    assert now().status == "valid"
    repo.write("package.json", PACKAGE.replace("playwright", "cypress"))
    assert now().status == "changed"


def test_a_make_target_holds_until_its_rule_or_a_prerequisite_changes(repo):
    repo.write("Makefile", MAKEFILE)
    now = repo.cite("make:test")
    repo.write("Makefile", "# Tasks\n" + MAKEFILE + "docs:\n\tmkdocs build\n")
    assert (now().status, now().start) == ("valid", 5)
    repo.write("Makefile", MAKEFILE.replace("ruff check", "flake8"))
    assert now().status == "changed"
    assert "flake8" in now().diff
    repo.write("Makefile", MAKEFILE + "\tmypy\n")
    assert now().status == "changed"


def test_existence_holds_whatever_the_content(repo):
    repo.write("src/a.py", "def run():\n    return 1\n")
    folder, symbol = repo.cite("exists:src"), repo.cite("exists:src/a.py::run")
    repo.write("src/a.py", "\ndef run(fast):\n    return 2\n")
    assert (folder().status, symbol().status, symbol().start) == ("valid", "valid", 2)
    repo.write("src/a.py", "def walk(): ...\n")
    assert (folder().status, symbol().status) == ("valid", "missing")
    (repo.path / "src").rename(repo.path / "lib")
    assert folder().status == "missing"


def test_a_pattern_that_must_not_occur(repo):
    repo.write("src/a.py", "import httpx\n")
    repo.write("tests/a.py", "import requests\n")
    now = repo.cite(r"absent:src/**::^\s*(import|from) requests")
    repo.write("src/deep/new.py", "import os\n\nfrom requests import get\n")
    assert now()[1:5] == ("changed", "src/deep/new.py", 3, 3)
    assert now().diff == "+from requests import get"
    with pytest.raises(InputError, match="does not hold now"):
        repo.memory.confirm(repo.memory.list()[0].id)
    (repo.path / "src").rename(repo.path / "lib")
    assert now().status == "missing"


def test_a_pattern_that_must_occur(repo):
    repo.write("src/a.rs", "use std::io;\n")
    now = repo.cite("present:*.rs::std::io")
    repo.write("src/a.rs", "use tokio::io;\n")
    assert now().status == "changed"


@pytest.mark.slow
def test_a_pattern_cannot_hang_a_read(repo):
    repo.write("a.txt", "fine\n")
    now = repo.cite("absent:*.txt::(a|aa)+$")
    repo.write("a.txt", "a" * 200 + "!")
    assert (now().status, now().note) == ("unavailable", "the pattern takes too long; simplify it")


@pytest.mark.parametrize(
    ("citation", "message"),
    [
        ("dep:left-pad", "no readable manifest"),
        ("dep:Makefile::x", "does not name"),
        ("script:deploy", "no script 'deploy' in package.json"),
        ("make:deploy", "no make target 'deploy' in Makefile"),
        ("exists:nope", "no file or folder"),
        ("absent:src/**", "has no pattern"),
        ("absent:nope/**::x", "no file matches"),
        ("absent:Makefile::(", "not a regular expression"),
        ("absent:Makefile::((a{999}){999}){999}", "takes too long"),
        ("absent:Makefile::pytest", "occurs at Makefile:5"),
        ("present:../**::x", "not a glob inside"),
    ],
)
def test_evidence_must_hold_when_it_is_cited(repo, citation, message):
    repo.write("package.json", PACKAGE)
    repo.write("Makefile", MAKEFILE)
    with pytest.raises(InputError, match=message):
        repo.cite(citation)


def test_outside_a_sparse_checkout_is_unavailable_not_missing(repo, cli):
    repo.write("web/package.json", PACKAGE)
    repo.write("web/app.js", "const A = 1\n")
    repo.write("api/app.py", "A = 1\n")
    repo.commit()
    for citation in ("web/app.js::A", "exists:web", "dep:@acme/ui", "absent:web/**::eval"):
        repo.cite(citation)
    repo.git("sparse-checkout", "set", "api")
    assert {each.status for each in repo.memory.verify()} == {"unavailable"}
    assert repo.served("web") == []
    assert cli("verify").status == 0
    recalled = cli("recall", "web").err
    assert "cannot be checked in this checkout" in recalled and "forget" not in recalled
    repo.git("sparse-checkout", "disable")
    assert {each.status for each in repo.memory.verify()} == {"valid"}


def test_a_lock_file_that_appears_later_counts(repo):
    repo.write("requirements.txt", "requests==2.31.0\n")
    now = repo.cite("dep:requests")
    repo.write("uv.lock", '[[package]]\nname = "requests"\nversion = "3.0.0"\n')
    assert (now().status, now().diff) == ("changed", "+uv.lock: requests 3.0.0")
    repo.write(".gitignore", "uv.lock\n")
    assert now().status == "valid"


def test_a_pattern_passes_over_a_large_binary_but_not_over_large_text(repo):
    repo.write("src/a.py", "import os\n")
    now = repo.cite("absent:src/**::requests")
    repo.write("src/big", b"\0" * 5_000_000)
    assert now().status == "valid"
    repo.write("src/big", b"x" * 5_000_000)
    assert now().status == "unavailable"
