"""Which commands are found, with which arguments, and which of them are in doubt."""

import pytest

from stilltrue.shell import Run, allows, effects, match


def only(command: str, program: str) -> Run:
    (run,) = (run for run in effects(command, "/project").runs if run.program == program)
    return run


def is_denied(command: str) -> bool:
    return any(match("rm -rf", run) == "yes" for run in effects(command, "/project").runs)


@pytest.mark.parametrize(
    "command",
    [
        "ls; rm -rf x",
        "ls | rm -rf x &",
        "ls ||\n rm -rf x",
        "! time -p rm -rf x",
        "(ls; { rm -rf x; })",
        "if ls; then :; elif ls; then :; else rm -rf x; fi",
        "for f in $(rm -rf x); do :; done",
        "for ((i = 0; i < 3; i++)); do rm -rf x; done",
        "until ls; do rm -rf x; done",
        "case a in (b|c) ls;; *) rm -rf x;; esac",
        "f() { rm -rf x; }",
        "function f { rm -rf x; }",
        'echo "a $(rm -rf x)"',
        r"echo `echo \`rm -rf x\``",
        "diff <(rm -rf x) y",
        "cat <<EOF\n'$(rm -rf x)'\nEOF",
        "cat <<-EOF; ls\n\ttext\n\tEOF\nrm -rf x",
        "cat <<EOF\nEO\\\nF\nrm -rf x",
        "a=$(rm -rf x)",
        "a=(1 $(rm -rf x))",
        'ls > "$(rm -rf x)"',
        "echo ${a:-$(rm -rf x)}",
        "[[ -n $(rm -rf x) ]]",
        "bash -euo pipefail -c 'rm -rf x'",
        "sh <<'EOF'\nrm -rf x\nEOF",
        "zsh <<< 'rm -rf x'",
        "eval rm '-rf x'",
        "trap 'rm -rf x' EXIT",
        r"find . -name a -exec ls {} \; -exec rm -rf {} +",
        "ls | xargs -n 1 rm -rf",
        "sudo -u root env A=1 timeout -s KILL 5 nice -n 3 nohup stdbuf -oL busybox rm -rf x",
        "command exec /bin/rm -rf x",
        "uv run --with y rm -rf x",
        "npx -c 'rm -rf x'",
        "poetry run rm -rf x",
        r"""\r"m" $'\x2drf' x""",
        "{rm,-rf,x}",
        "r\\\nm -rf x",
        "echo a#b; rm -rf x",
        "git rebase -x 'rm -rf x' main",
        "alias ls='rm -r'\nls -f x",
    ],
)
def test_a_command_is_found_wherever_it_stands(command: str) -> None:
    assert is_denied(command)
    assert not effects(command, "/project").unknown


@pytest.mark.parametrize(
    "command",
    [
        "echo 'rm -rf x; $(rm -rf x)'",
        r'echo "\$(rm -rf x)"',
        "ls # ; rm -rf x",
        "cat <<'EOF'\n$(rm -rf x)\nEOF",
        "cat <<EOF\nrm -rf x\nEOF",
        "command -v rm -rf",
        "git commit -m \"$(cat <<'EOF'\nDon't (ever) `rm -rf x`\nEOF\n)\"",
    ],
)
def test_text_is_not_a_command(command: str) -> None:
    assert not is_denied(command)
    assert not effects(command, "/project").unknown


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf x; echo 'open",
        "fi; rm -rf x",
        "if ls; then rm -rf x",
        "coproc rm -rf x",
        'eval "rm -rf $X"',
        'bash -c "cd $X; rm -rf y"',
        "bash <<EOF\nrm -rf $X\nEOF",
        "cat list | xargs -I{} sh -c 'rm -rf {}'",
        "$SUDO rm -rf x",
        '"$BIN/rm" -rf x',
        "env -S 'rm -rf x'",
        "echo $((1 + $(rm -rf x)))",
        "echo $((rm -rf x) )",
        "echo $(cat <<E\nE rm -rf x)",
        "git -c alias.a='!rm -rf x' a",
    ],
)
def test_a_denied_command_is_found_beside_what_is_not_understood(command: str) -> None:
    assert is_denied(command)
    assert effects(command, "/project").unknown


@pytest.mark.parametrize(
    "command",
    [
        "$CMD x",
        "/bin/r? x",
        'eval "$x"',
        "cat script | sh",
        "bash < script",
        "source <(cat script)",
        "echo ${x@P}",
        "echo ${!x}",
        "x=$(cat f); echo $((x))",
        "read x; [[ $x -eq 1 ]]",
        "echo a; echo ${PWD:_}",
        "x=$(cat f); test $x",
        "test -v 'a[$(ls)]'",
        "printf -v 'a[$(ls)]' x",
        "a[ #$(ls) ]=1",
        "declare -n a=PATH",
        "hash -p ./x ls",
        "sh -c '((ls))'",
        "timeout $T ls",
        "cat <<EOF\nnever closed",
        "ls &&",
        "ls > a\\",
        "ls\0",
    ],
)
def test_what_cannot_be_known_is_said(command: str) -> None:
    assert effects(command, "/project").unknown


@pytest.mark.parametrize(
    ("words", "args"),
    [
        (r"""'a b' "c\"d" e\ f '' $'g\n'""", ("a b", 'c"d', "e f", "", "g\n")),
        ("a{b,c{1..2}} '{d,e}' {} @{1}..HEAD", ("ab", "ac1", "ac2", "{d,e}", "{}", "@{1}..HEAD")),
        ("*.py 2>&1 x", ("*.py", "x")),
        ('$A "b$C" $', (None, None, "$")),
        ("{1..100000}", (None,)),
    ],
)
def test_arguments_are_resolved(words: str, args: tuple[str | None, ...]) -> None:
    assert only(f"echo {words}", "echo").args == args


@pytest.mark.parametrize(
    ("command", "needing"),
    [
        ("time timeout 5 env A=1 sh -c ls", ["ls"]),
        ("sudo ls", ["sudo", "ls"]),
        ("env", ["env"]),
        ("./env ls", ["env", "ls"]),
        ("uv run pytest", ["uv"]),
        ("a=1; export B=2; : ; true; [ -f x ]", []),
        ("bash script.sh", ["bash"]),
    ],
)
def test_only_what_adds_power_needs_a_rule(command: str, needing: list[str]) -> None:
    assert [run.program for run in effects(command, "/project").runs if run.needs_rule] == needing


@pytest.mark.parametrize(
    "launcher",
    [
        "python -m stilltrue",
        "python3.12 -X dev -Imstilltrue.__main__",
        "uvx stilltrue@1",
        "uv run -m stilltrue",
    ],
)
def test_a_runner_yields_what_it_runs(launcher: str) -> None:
    assert only(f"{launcher} gate accept", "stilltrue").args == ("gate", "accept")


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("PATH=/tmp ls", "ls"),
        ("env LD_PRELOAD=x.so ls", "ls"),
        ("BASH_ENV=x bash -c ls", "ls"),
        ("export GIT_SSH_COMMAND=x; git fetch", "git"),
        ("PATH=/tmp; ls", "ls"),
        ("for PATH in /tmp; do ls; done", "ls"),
        ("trap 'PATH=/tmp' DEBUG; ls", "ls"),
        pytest.param("ls() { :; }; ls", "ls", marks=pytest.mark.posix),
        ("./ls", "ls"),
        ("/bin/../tmp/ls", "ls"),
        ("git -c core.pager=x log", "git"),
        ("git fetch --upload-pack=x", "git"),
        ("git config core.hooksPath x", "git"),
        ("rg --pre x y", "rg"),
        ("find . $ACTION", "find"),
        ("sed 's/a/b/e' f", "sed"),
        ("sed -n '1w out' f", "sed"),
        ("awk 'BEGIN { system(\"x\") }'", "awk"),
        ("tar -xf a --to-command=x", "tar"),
        ("sqlite3 db '.shell x'", "sqlite3"),
    ],
)
def test_no_rule_allows_a_run_in_doubt(command: str, program: str) -> None:
    run = only(command, program)
    assert run.doubt
    assert not allows(program, run)
    assert match(program, run) == "yes"


def test_a_later_turn_of_a_loop_sees_an_earlier_assignment() -> None:
    assert any(
        run.doubt for run in effects("while :; do ls; PATH=/tmp; done", "/").runs if run.program == "ls"
    )


@pytest.mark.parametrize(
    "command",
    [
        "FOO=1 ENV=test PYTHONPATH=src pytest -q",
        "git commit -m \"$(cat <<'EOF'\nFix it (again)\nEOF\n)\"",
        'for f in *.py; do cat "$f"; done',
        'echo "$HOME" "${A:-b}" $((1 + 2))',
        "GIT_PAGER=cat git --no-pager -c color.ui=never diff HEAD~1 -- src",
        "git diff $(git merge-base main HEAD)",
        "set -euo pipefail\ncd src || exit 1\nls",
        'while IFS= read -r line; do echo "$line"; done < list',
        "n=0; for i in 1 2; do n=$((n + i)); done; [ $? -eq 0 ]",
        'if [[ -f a && "$B" =~ ^(x|y)$ ]]; then ls; fi',
        "find . -name '*.py' -exec grep -l x {} + | xargs cat",
        "sed -n '1,20p;/a/,/b/{s|x|y|g;p}' f | awk '$1 > 2 { print $2 }'",
        "timeout 60 /usr/bin/git status 2>&1 | cat",
    ],
)
def test_ordinary_commands_stay_allowed(command: str) -> None:
    programs = ["pytest", "cat", "echo", "ls", "cd", "set", "exit", "read", "find", "grep", "sed", "awk"]
    rules = [*programs, "git commit", "git diff", "git merge-base", "git status"]
    found = effects(command, "/project")
    assert not found.unknown
    assert [run for run in found.runs if run.needs_rule and not any(allows(r, run) for r in rules)] == []
