"""Which values variables, substitutions and loops give to a command."""

from pathlib import Path

import pytest

from stilltrue.base.paths import relpath
from stilltrue.shell import effects, match


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    root = tmp_path.resolve() / "project"
    for name in ("a.py", "b.py", "log-17", "src/c.py", ".git/HEAD"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    monkeypatch.setenv("TMPDIR", str(root / "tmp"))
    monkeypatch.delenv("CDPATH", raising=False)
    return root


def written(command: str, project: Path) -> set[str]:
    found = effects(command, str(project))
    assert not found.unknown, command
    return {relpath(file.path, project) if file.path else "?" for file in found.files if file.writes}


def test_the_files_that_values_name(project: Path) -> None:
    table = {
        'x=a; y="$x.txt"; rm $y': "a.txt",
        'x="a b"; rm $x': "a b",
        "x='*.py'; rm $x": "a.py b.py",
        'for f in x *.py; do touch "${f%.py}.md"; done': "x.md a.md b.md",
        "for d in . src; do for f in $d/*.py; do rm $f; done; done": "a.py b.py src/c.py",
        "for i in $(seq 2); do touch n$i; done": "n1 n2",
        "for i in $(seq 500); do touch log-$i; done": "log-17",
        "i=1; while p; do i=$((i + 1)); touch n$i; done": "n0",
        "if p; then x=a; else x=b; fi; rm $x": "a b",
        "if p; then x=a; fi; rm $x": "a ?",
        "p && x=a && rm $x": "a",
        'p && x=a; rm -r "$x"/*': "a/* ?",
        'rm -r "$UNSET"/*': "?",
        "x=a; (x=b); rm $x": "a",
        "x=a; source s; rm $x": "?",
        "x=a; sh -c 'rm $x'": "?",
        "export x=a; sh -c 'rm $x $1' sh b": "a b",
        "export x=a; env -i sh -c 'rm $x'": "?",
        "d=$(mktemp -d); trap 'rm -r $d' EXIT; touch $d/a": "tmp/tmp.XXXXXXXXXX tmp/tmp.XXXXXXXXXX/a",
        "x=a; trap 'rm $x' EXIT; x=b": "a b",
        'touch "$(mktemp src/nXXX.md)" ${TMPDIR:-/tmp}/$$': "src/nXXX.md tmp/00000",
        "find src -name '*.py' -exec cp {} . ';'": "c.py",
        "d=$(mktemp -d); cp $d/x src": "src/x",
        "rm log-$(date +%s)": "log-17",
        'cd src && touch "$(git rev-parse --show-toplevel)/a" $(pwd)/b': "a src/b",
        "touch $(dirname src/c.py)/$(basename src/c.py .py)": "src/c",
        "cd src && cd - && touch a": "a",
        "pushd src && popd && touch a": "a",
        'clean_up() { local f=$1; shift; rm "$f" "$@"; }; clean_up a b': "a b",
        'never_called() { rm "$1"; }': "?",
        "find src -name '*.py' | while read -r f; do rm \"$f\"; done": "src",
        "while IFS= read -r -d '' f; do rm \"$f\"; done < <(find src -print0)": "src",
        'for f in $(find src -name "*.py"); do rm $f; done': "src",
        "find src -exec sh -c 'for f; do rm \"$f\"; done' sh {} +": "src",
        'for f in $(find src); do rm "$f/.."; done': "?",
    }
    assert {command: written(command, project) for command in table} == {
        command: set(names.split()) for command, names in table.items()
    }


def test_a_here_document_in_a_substitution_is_known_text() -> None:
    runs = effects("git commit -m \"$(cat <<'EOF'\nFix $it\n\nWhy.\nEOF\n)\"", "/p").runs
    assert runs[-1].args == ("commit", "-m", "Fix $it\n\nWhy.")


@pytest.mark.parametrize(
    ("command", "rule", "answer"),
    [
        ("git log -n $N", "git push", "no"),
        ("git -C $D log", "git push", "maybe"),
        ("git stash -m $M list", "git stash drop", "maybe"),
        ("make test -j $(nproc)", "make deploy", "no"),
        ("make test -j $N", "make deploy", "maybe"),
        ('git push origin "$(git branch --show-current)"', "git push --force", "no"),
        ('git push origin "$B"', "git push --force", "maybe"),
    ],
)
def test_an_unknown_word_matters_only_where_it_could_match(command: str, rule: str, answer: str) -> None:
    assert match(rule, effects(command, "/p").runs[-1]) == answer


def test_which_settings_put_a_run_in_doubt(project: Path) -> None:
    table = {
        'PATH="$PWD/node_modules/.bin:$PATH" p': False,
        "export PATH=~/.cargo/bin:$PATH; p": False,
        "export PYTHONPATH=$PYTHONPATH:$(pwd); p": False,
        "NODE_OPTIONS=--max-old-space-size=4096 GIT_SEQUENCE_EDITOR=: p": False,
        "set -a; unset PYTHONPATH; p": False,
        "unset PATH; p": True,
        "PATH=/tmp:$PATH p": True,
        "cd /tmp && PATH=bin:$PATH p": True,
        "PATH=$PWD/../bin:$PATH p": True,
        "PATH=$OTHER:$PATH p": True,
        "NODE_OPTIONS='--no-warnings --require=/tmp/x' p": True,
        "q && p() { :; }; p": True,
    }
    doubts = {command: bool(effects(command, str(project), str(project)).runs[-1].doubt) for command in table}
    assert doubts == table
    assert effects("PATH=bin:$PATH p", str(project)).runs[-1].doubt
