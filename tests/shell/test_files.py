"""Which files and addresses a command reaches."""

from pathlib import Path

import pytest

from stilltrue.base.paths import relpath
from stilltrue.shell import File, effects
from stilltrue.shell.records import Loss


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    root = tmp_path.resolve() / "project"
    (root / "src/deep").mkdir(parents=True)
    for name in ("a.py", "b.py", ".hidden.py"):
        (root / name).touch()
    (root / "link").symlink_to("src/deep")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(root / "home"))
    monkeypatch.delenv("CDPATH", raising=False)
    return root


def reached(command: str, project: Path, writes: bool) -> set[str]:
    """Relative paths, with `?` for an unknown one and `/**` after a whole tree."""
    return {
        "?" if file.path is None else relpath(file.path, str(project)) + "/**" * file.whole_tree
        for file in effects(command, str(project)).files
        if file.writes == writes
    }


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("ls > a 2>> b &> c >| d >& e <> f", "a b c d e f"),
        ("ls > /dev/null 2>&1 >&2 2>&- > /dev/stderr > >(cat)", ""),
        ("{ ls; } > a", "a"),
        ("ls > $A", "?"),
        ("ls > ~/a > '~/b'", "home/a ~/b"),
        ("HOME=/x; ls > ~/a", "?"),
        pytest.param("ls > link/../x", "src/x", marks=pytest.mark.posix),
        ("ls > /proc/self/cwd/x", "?"),
        ("cd src && ls > a", "src/a"),
        ("cd src > a", "a"),
        ("cd src; ls > a", "a src/a"),
        ("cd src || ls > a", "a"),
        ("cd src || exit 1; ls > a", "src/a"),
        ("! cd src || ls > a", "src/a"),
        ("(cd src); sh -c 'cd src'; cd src & ls > a", "a"),
        ("eval 'cd src' && ls > a", "src/a"),
        ("if :; then cd src; fi; ls > a", "a src/a"),
        ("f() { ls > a; }; cd src && f", "src/a"),
        ("trap 'ls > a' EXIT; cd src", "a src/a"),
        ("cd $A && ls > a", "?"),
        ("cd - && ls > a", "?"),
        ("env -C src touch a", "src/a"),
        ("rm *.py '*.txt'", "a.py b.py *.txt"),
        ("rm -r src", "src/**"),
        ("tee -a x y", "x y"),
        ("cp a.py src", "src/a.py"),
        ("cp -t src *.py", "src/a.py src/b.py"),
        ("cp -r src new", "new/**"),
        ("mv a.py c.py", "a.py c.py"),
        ("ln -s b.py c.py", "b.py/** c.py"),
        ("chmod -R 700 src; chmod -x a.py", "src/** a.py"),
        ("truncate -s 0 x; dd if=a of=y; sort -o z a", "x y z"),
        ("sed -i.bak -e s/a/b/ x; sed s/a/b/ y; perl -pi -e s/a/b/ z", "x z"),
        ("find src -name a -delete", "src/**"),
        ("curl -so x a.test; wget -O y a.test; curl -O a.test/z", "x y z"),
        ("tar xfC a.tar src; unzip a.zip -d out", "src/** out/**"),
        ("rsync -a src/ out", "out/**"),
        ("patch -p1 < fix", "?"),
        ("sqlite3 -cmd .tables state.db 'select 1'", "state.db"),
        ("git -C src rm x; git checkout main -- y; git diff --output=z", "src/x/** y/** z"),
        ("git checkout main; git restore --staged x", ""),
        ("git checkout a.py", "a.py/**"),
        ("apply_patch <<'E'\n*** Update File: x\n*** Move to: y\n+*** Add File: z\nE", "x y"),
    ],
)
def test_writes(project: Path, command: str, paths: str) -> None:
    assert reached(command, project, writes=True) == set(paths.split())


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cat x - < y", "x y"),
        ("head -n 5 x", "x"),
        ("grep -A 2 pattern x; grep -e pattern y", "x y"),
        ("grep -r pattern", "./**"),
        ("source x; cp y z", "x y"),
        ("curl -d @x -F f=@y -T z a.test", "x y z"),
        ('cat "$f"', "?"),
        ("diff <(ls) x", "x"),
    ],
)
def test_reads(project: Path, command: str, paths: str) -> None:
    assert reached(command, project, writes=False) == set(paths.split())


def test_a_redirect_is_told_from_an_operand() -> None:
    assert effects("tee a > b", "/project").files == (
        File("/project/b", True, True, False, loss=Loss("replaces", command="tee a > b")),
        File("/project/a", True, False, False, loss=Loss("replaces", command="tee a > b")),
    )


def test_a_cd_in_a_loop_leaves_the_folder_unknown(project: Path) -> None:
    assert {"a", "src/a", "?"} <= reached("while :; do ls > a; cd src; done", project, writes=True)


def test_a_glob_that_becomes_an_option_is_in_doubt(project: Path) -> None:
    assert not effects("rm *", str(project)).runs[0].doubt
    (project / "-rf").touch()
    assert effects("rm *", str(project)).runs[0].doubt


@pytest.mark.parametrize(
    ("command", "urls"),
    [
        ("curl -sSL -H 'A: b' https://a.test/x --url b.test", {"https://a.test/x", "http://b.test"}),
        ("wget -qO- https://a.test", {"https://a.test"}),
        ('curl "https://$HOST"', {None}),
        ("curl 'https://{a,b}.test'", {None}),
        ("curl -x proxy.test https://a.test", {None, "https://a.test"}),
        ("wget -i list", {None}),
    ],
)
def test_urls(command: str, urls: set[str | None]) -> None:
    assert set(effects(command, "/project").urls) == urls
