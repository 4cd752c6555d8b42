"""Generated and damaged commands: nothing raises or hangs, and bash runs nothing that was not reported."""

import os
import random
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tree_sitter
import tree_sitter_bash

from stilltrue.shell import Effects, Run, allows, effects, match
from stilltrue.shell.programs import _FAMILY_OF

# bash really runs these, so they hold no slash, tilde or endless loop, and no program but the stubs.
STUBS = ("p1", "p2", "p3")
WORDS = [
    "a",
    "'b c'",
    '"d e"',
    "$v",
    '"$v"',
    "{f,g}",
    r"\;",
    "$'h\\ti'",
    "-k",
    "'$(p3)'",
    "l#m",
    "${v:-n}",
    "''",
]
FORMS = [
    *("A; B", "A && B", "A || B", "A | B", "A\nB", "! A", "(A)", "{ A; }", "A # B", "A > out", "v=1 p1; A"),
    *("p1 $(A)", 'p2 "$(A)"', "p1 ${u:-$(A)}", 'p1 "${u:-$(A)}"', "v=$(A)", "w=(a $(A))", "p3 `p1 a`; A"),
    *("if A; then B; fi", "for v in a b; do A; done", "case a in a|b) A;; esac", "f() { A; }; f"),
    *("p1 <<E\n$(A)\nE\nB", "p1 <<'E'\n$(A)\nE\nB", "p1 <<-E\n\ta\n\tE\nA", 'p1 <<< "$(A)"', "time A"),
    *(
        "[[ a == $(A) ]]",
        "p2 $((1 + 2)); A",
        "eval Q",
        "trap Q EXIT",
        "bash -c Q",
        "cd sub; A",
        "command p1; A",
    ),
]
DAMAGE = [*"'\"`\\$(){}[]#;|<>\n\t !=*", "\\\n", "$(", "${", "<<", " p3 ", "E", "&&", "$'", "((", "))"]


def generated(rng: random.Random, depth: int = 2) -> str:
    if depth == 0 or rng.random() < 0.15:
        return " ".join([rng.choice(STUBS), *rng.choices(WORDS, k=rng.randrange(3))])
    first, second = generated(rng, depth - 1), generated(rng, depth - 1)
    return rng.choice(FORMS).translate({ord("A"): first, ord("B"): second, ord("Q"): shlex.quote(first)})


def damaged(rng: random.Random, command: str) -> str:
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(command) + 1)
        command = command[:at] + rng.choice(["", *DAMAGE]) + command[at + rng.randrange(2) :]
    return command


@pytest.mark.fuzz
def test_no_input_raises(tmp_path: Path) -> None:
    rng = random.Random(1)
    programs = [*sorted(_FAMILY_OF), "cd", "popd", "exit"]
    words = [
        *WORDS,
        *DAMAGE,
        *programs,
        "\0",
        "\ud800",
        "é",
        "~",
        "..",
        "-",
        "--",
        "{}",
        "run",
        "config",
        "push",
    ]
    words += [f"-{letter}" for letter in "cCdefiIoOmSTtux"]
    for _ in range(1000):
        soup = " ".join([rng.choice(programs), *rng.choices(words, k=rng.randrange(6))])
        for command in (soup, damaged(rng, generated(rng))):
            for run in effects(command, str(tmp_path)).runs:
                if run.program.isalnum():
                    rule = f"{run.program} push -f"
                    assert not allows(rule, run) or match(rule, run) != "no"


@pytest.mark.parametrize(
    "piece",
    ["(", "$(", "${a:-", '"$((', "eval ", "env ", "f() ", "{a,b}", "$a ", "for a in b; do cd c; ", "<<E "],
)
def test_deep_or_long_input_is_cut_short(piece: str) -> None:
    assert effects(piece * (3_000 // len(piece)), "/project").unknown


def test_a_long_here_document_is_read_in_full() -> None:
    found = effects("cat > notes <<'E'\n" + "a line of text\n" * 10_000 + "E\nls", "/project")
    assert [run.program for run in found.runs] == ["cat", "ls"]
    assert not found.unknown


@pytest.mark.fuzz
def test_every_command_that_tree_sitter_sees_is_reported() -> None:
    rng = random.Random(2)
    language = tree_sitter.Language(tree_sitter_bash.language())
    names = tree_sitter.Query(language, "(command_name) @name")
    for _ in range(300):
        command = generated(rng)
        root, found = tree_sitter.Parser(language).parse(command.encode()).root_node, effects(command, "/p")
        if not root.has_error and not found.unknown:
            seen = {node.text for node in tree_sitter.QueryCursor(names).captures(root).get("name", [])}
            seen &= {stub.encode() for stub in STUBS}  # after `time` or `!`, it takes keywords for programs
            assert seen <= {run.program.encode() for run in found.runs}, command


def read_and_run(command: str, scratch: Path) -> tuple[Effects, list[list[str]]]:
    """The effects of a command, and the calls of the stubs that bash then made."""
    work, log = scratch / "work", scratch / "log"
    shutil.rmtree(work, ignore_errors=True)
    (work / "sub").mkdir(parents=True)
    log.write_text("")
    found = effects(command, str(work))
    environment = {"PATH": str(scratch / "bin"), "HOME": str(work), "LOG": str(log)}
    subprocess.run(
        [scratch / "bin/bash", "--norc", "-c", command],
        cwd=work,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=10,
        check=False,
    )
    return found, [record.split("\x1f") for record in log.read_text().split("\x1e")[:-1]]


def unreported(command: str, scratch: Path) -> list[object]:
    """What bash ran or wrote that `effects` did not report."""
    work = scratch / "work"
    found, calls = read_and_run(command, scratch)
    missed: list[object] = []
    for program, *args in calls:
        runs = [run for run in found.runs if run.program == program]
        vague = any(arg.value is None or arg.pattern for run in runs for arg in run.details)
        if not any(vague or run.doubt or list(run.args) == args for run in runs):
            missed.append([program, *args])
    written = {file.path for file in found.files if file.writes}
    if None not in written:
        missed += [path for path in work.rglob("*") if path.is_file() and str(path) not in written]
    return missed


@pytest.fixture
def scratch(tmp_path: Path) -> Path:
    bash = shutil.which("bash")
    if bash is None or os.name == "nt":
        pytest.skip("needs bash")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(bash)
    for name in STUBS:
        stub = tmp_path / "bin" / name
        record = f'line={name}; for arg; do line="$line\x1f$arg"; done; printf "%s\x1e" "$line" >> "$LOG"'
        stub.write_text(f"#!/bin/sh\n{record}\n")
        stub.chmod(0o755)
    return tmp_path.resolve()


@pytest.mark.fuzz
def test_bash_runs_and_writes_nothing_that_was_not_reported(scratch: Path) -> None:
    rng, compared = random.Random(3), 0
    for index in range(400):
        command = damaged(rng, generated(rng)) if index % 4 else generated(rng)
        if not effects(command, str(scratch)).unknown:
            compared += 1
            assert unreported(command, scratch) == [], command
    assert compared > 150


VALUES = [
    "a",
    "'b c'",
    "''",
    "d.e",
    "$x",
    '"$y"',
    "${x}f",
    "$1",
    "$(echo g  $y)",
    "${x%.e}",
    "${y:-h}",
    "$((1 + 1))",
]
USES = [
    "$x",
    '"$x"',
    "i$y",
    '"$x$y"',
    '"$@"',
    "$1",
    "${x}{j,k}",
    "$x{j,k}",
    '"${y#b}"',
    "${x/./l}",
    '"$(pwd)"',
]
SETTERS = [
    *(
        "x=V",
        "y=V",
        "x=V y=V",
        "export x=V",
        "export y",
        "x=V p2",
        "x=V :",
        "x+=V",
        "unset x",
        "read y <<< V",
    ),
    *("local x=V", "declare -u x", "readonly y", "shift", "set -- V", "break", "continue", "return", "false"),
    *("cd sub", "cd -", ": ${x:=m}", "printf -v x n", "x[1]=o", "((y = 3))", "env x=V p2", "export -n x"),
]
FLOWS = [
    *(
        "A; B",
        "A; B",
        "A; B; C",
        "A && B",
        "A || B",
        "{ A; } && { B; } || { C; }",
        "{ A; } | { B; }",
        "(A); B",
    ),
    *("if A; then B; fi", "if A; then B; else C; fi", "for x in V V; do A; B; done", "for y; do A; done"),
    *(
        "f() { A; }; B; f V V",
        "case V in a) A;; *) B;; esac",
        "eval Q; B",
        "bash -c Q bash V",
        "x=V bash -c Q",
    ),
    *("trap Q EXIT; B", "p2 $(A); B", "{ A; } < missing; B", "while ((n++ < 2)); do A; B; done"),
]


def with_values(rng: random.Random, depth: int = 3) -> str:
    if depth == 0:
        use = f"p1 {rng.randrange(10**6)} {rng.choice(USES)}"
        form = rng.choice([use, f"{rng.choice(SETTERS)}; {use}", rng.choice(SETTERS)])
    else:
        form = rng.choice(FLOWS)

    def fill(found: re.Match[str]) -> str:
        if found[0] == "V":
            return rng.choice(VALUES)
        inner = with_values(rng, rng.randrange(depth))
        return shlex.quote(inner) if found[0] == "Q" else inner

    return re.sub(r"\b[ABCQV]\b", fill, form)


def may_be(run: Run, args: list[str]) -> bool:
    """Return whether these arguments agree with all that is claimed of a run's."""
    unknown = {True: "(\x1f.*)?", False: "\x1f{}[^\x1f]*"}
    pattern = "".join(
        unknown[arg.splits].format(re.escape(arg.start))
        if arg.value is None
        else "\x1f" + re.escape(arg.value)
        for arg in run.details
    )
    return bool(re.fullmatch(pattern, "".join(f"\x1f{arg}" for arg in args), re.DOTALL))


@pytest.mark.fuzz
def test_bash_gives_no_argument_a_value_other_than_those_claimed(scratch: Path) -> None:
    rng, known = random.Random(4), 0
    for _ in range(600):
        command = f"x=p y=q.e; {with_values(rng)}; p1 0 $x $y"
        if effects(command, str(scratch)).unknown:
            continue
        found, calls = read_and_run(command, scratch)
        for program, *args in calls:
            runs = [run for run in found.runs if run.program == program and may_be(run, args)]
            assert runs, (command, args)
            known += program == "p1" and all(None not in run.args for run in runs)
    assert known > 400


def test_an_ordinary_command_loads_no_rare_module() -> None:
    code = "import sys; from stilltrue.shell import effects; effects('cd a && ls | head', '/'); "
    output = subprocess.check_output([sys.executable, "-c", code + "print(*sys.modules)"], text=True)
    loaded = {name.rpartition(".")[2] for name in output.split() if name.startswith(("stilltrue", "tree_"))}
    assert not loaded & {"option_tables", "tree_sitter"}
