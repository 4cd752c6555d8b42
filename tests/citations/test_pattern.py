"""What `absent:` sees, and what it says where it cannot see."""

import shutil

import pytest

from stilltrue import InputError
from stilltrue.citations import Citations
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.git import Checkout

ALLOW = ("-c", "protocol.file.allow=always")


@pytest.mark.slow
def test_a_pattern_is_seen_in_nested_submodules_that_are_checked_out(repo, make_repo):
    inner, outer = make_repo("inner"), make_repo("outer")
    inner.write("net.py", "import json\n")
    inner.commit()
    outer.git(*ALLOW, "submodule", "add", "-q", str(inner.path), "inner")
    outer.commit()
    repo.write("src/a.py", "x = 1\n")
    repo.git(*ALLOW, "submodule", "add", "-q", str(outer.path), "src/lib")
    repo.commit()
    with pytest.raises(InputError, match="the submodule src/lib/inner is not checked out"):
        repo.cite("absent:src/**::requests")
    repo.git(*ALLOW, "submodule", "update", "-q", "--init", "--recursive")
    now, beside = repo.cite("absent:src/**::requests"), repo.cite("absent:src/*.py::requests")
    with Citations(Checkout.find(str(repo.path))).checker("HEAD") as checker:
        assert checker.check(PatternAnchor("absent", "src/**", "json")).path == "src/lib/inner/net.py"
    repo.write("src/lib/inner/new.py", "import requests\n")
    assert now()[1:3] == ("changed", "src/lib/inner/new.py")
    repo.git("submodule", "deinit", "-q", "-f", "src/lib")
    assert (now().status, beside().status) == ("unavailable", "valid")


def test_a_pattern_is_seen_in_a_nested_repository_without_running_its_programs(repo, make_repo):
    repo.write("src/a.py", "x = 1\n")
    now = repo.cite("absent:*.py::requests")
    nested = make_repo("repo/src/vendor")
    nested.write("net.py", "import requests\n")
    nested.commit()
    nested.git("config", "core.fsmonitor", "touch ran; false")
    assert now()[1:3] == ("changed", "src/vendor/net.py")
    assert not (nested.path / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "password =\r\n  'Zq9xk3Jd8Hs0Lp2Vw5Y'\r\n",
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{'MIIEowIBAAKCAQEA' * 4}\nZq9xk3Jd8Hs0Lp2Vw5Y=\n",
    ],
)
def test_a_line_that_is_part_of_a_secret_is_neither_shown_nor_cached(repo, text):
    repo.write("src/settings.txt", "")
    now = repo.cite("absent:src/**::Zq9")
    repo.write("src/settings.txt", text)
    assert now().status == "changed" and "[redacted]" in now().diff
    assert not any(b"Hs0Lp2" in path.read_bytes() for path in repo.state.glob("checks.db*"))


def test_a_glob_does_not_outlive_one_of_its_folders(repo):
    for path in ("src/a.py", "src/.gitkeep", "lib/a.py"):
        repo.write(path, "")
    repo.write("src/logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1")
    one, several = repo.cite("absent:src/**::eval"), repo.cite("absent:{src,lib,never}/**::eval")
    shutil.move(repo.path / "src/a.py", repo.path / "a.py")
    assert (one().status, several().status) == ("missing", "missing")


def test_text_that_git_takes_for_binary_is_searched(repo):
    repo.write("src/a.cs", "using System;\n")
    now = repo.cite("absent:src/**::^using Legacy;$")
    text = "// Größe\r\nusing Legacy;\r\n"
    for data in (
        *map(text.encode, ("utf-16", "utf-16-le", "utf-16-be")),
        text.encode("utf-16") + b"!",
        text.encode() + b"\0",
    ):
        repo.write("src/b.cs", data)
        assert now()[1:4] == ("changed", "src/b.cs", 2), data
    repo.write("src/b.cs", ("x" * 3_000_000).encode("utf-16"))
    assert now().status == "unavailable"
