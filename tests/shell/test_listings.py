"""Which files a command reaches when find, git or a search lists them for it."""

import os
import subprocess
from pathlib import Path

import pytest

from stilltrue.base.paths import relpath
from stilltrue.shell import effects

FILES = (
    "a.py B.PY .env notes.md src/b.py src/b.pyc src/cache/c.pyc src/cache/d.txt lib/src/e.py lib/.env/f.py"
)


@pytest.fixture
def tree(tmp_path: Path) -> Path:
    for name in FILES.split():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text("x\n")
    return tmp_path.resolve() / "tree"


def reached(command: str, tree: Path) -> set[str]:
    """The files that the command reads or writes, with `?` for an unknown one."""
    names = set()
    for file in effects(command, str(tree)).files:
        if file.path is None:
            names.add("?")
            continue
        for name in FILES.split():
            below = relpath(tree / name, file.path)
            is_below = file.whole_tree and not below.startswith("..")
            if below == "." or (is_below and (not file.selection or file.selection.takes(below))):
                names.add(name)
    return names


def test_a_listed_name_stands_for_the_files_that_it_may_be(tree: Path) -> None:
    table = {
        "find . -name '*.pyc' -delete": "src/b.pyc src/cache/c.pyc",
        "find . -name cache -exec rm -rf {} +": "src/cache/c.pyc src/cache/d.txt",
        "find . -name cache -delete": "",
        "find src/cache -name cache -exec rm -r {} +": "src/cache/c.pyc src/cache/d.txt",
        "find src -delete -name '*.pyc'": "src/b.py src/b.pyc src/cache/c.pyc src/cache/d.txt",
        "find . -name a.py -o -name '*.md' -delete": "notes.md",
        "find .env -exec cat {} ';'": ".env",
        "find lib -name e.py -execdir cat {} +": "lib/src/e.py",
        "find . -maxdepth 1 -iname '*.py' | sort | head -3 | xargs cat": "a.py B.PY",
        "find . -name '*.py' | grep -v lib | xargs -I{} cat {}": "a.py src/b.py",
        "find src -name '*.py' | xargs grep -l x | xargs sed -i s/x/y/": "src/b.py",
        "git ls-files '*.md' | xargs cat": "notes.md",
        "git diff --name-only main | grep '\\.md$' | xargs cat": "notes.md",
        "fd -e md | xargs cat": "notes.md",
        "ls | xargs cat": "a.py B.PY notes.md",
        "ls -t *.md | xargs rm": "notes.md",
        "ls src | xargs rm": "?",
        "find . | sed s/a/b/ | xargs rm": "?",
        "find . | grep -o src | xargs rm": "?",
        "find . -printf %f | xargs rm": "?",
        "find -L . -name a.py -exec rm {} +": "?",
        "find . -name a.py -exec rm {}.bak ';'": "?",
        "git ls-files -s | xargs rm": "?",
    }
    assert {command: reached(command, tree) for command in table} == {
        command: set(names.split()) for command, names in table.items()
    }


@pytest.mark.parametrize(
    "expression",
    [
        ". -path ./src -prune -o -name '*.py' -print",
        ". -name src -prune -o -print",
        ". -type d -name .env -prune -o -print",
        ". -not -path '*/.env/*' -not -name '*.pyc'",
        "./ -not -path './src/*'",
        "src lib -path 'src/*' -name '*.py*'",
        r". \( -name '*.md' -o -name '*.txt' \) -print",
        r". ! \( -name '*.md' -o -name '*.py' \)",
        ". -name '*.md' -o -name '*.txt'",
    ],
)
@pytest.mark.posix
def test_the_selection_is_what_find_finds(tree: Path, expression: str) -> None:
    lines = subprocess.check_output(f"find {expression}", shell=True, cwd=tree, text=True).split()
    found = {os.path.normpath(line) for line in lines if (tree / line).is_file()}
    assert reached(f"find {expression} | xargs cat", tree) == found


def test_a_name_that_would_fall_apart_or_be_an_option_is_unknown(tree: Path) -> None:
    (tree / "src copy.bak").touch()
    assert "?" in reached("find . -name '*.bak' | xargs rm -r", tree)
    assert "?" not in reached("find . -name '*.bak' -print0 | xargs -0 rm -r", tree)
    (tree / "-rf").touch()
    assert "?" in reached("ls | xargs cat", tree)
