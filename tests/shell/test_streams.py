"""What a program is fed, and which variables the command line sets for it."""

import pytest

from stilltrue.shell import Run, effects


def psql(command: str) -> Run:
    (run,) = (run for run in effects(command, "/project").runs if run.program == "psql")
    return run


@pytest.mark.parametrize(
    ("command", "text", "file"),
    [
        ("psql <<< a", "a", ""),
        ("psql < a.sql", None, "/project/a.sql"),
        ("cat a.sql | sudo -u b uv run psql", None, "/project/a.sql"),
        ("cat a.sql | sh -c psql", None, "/project/a.sql"),
        ("{ psql; } < a.sql", None, "/project/a.sql"),
        ("echo a 'b c' | psql", "a b c\n", ""),
        ("printf '%s;\\n' a b | timeout 5 psql", "a;\nb;\n", ""),
        ("cat <<E | tee log | psql\na\nE", "a\n", ""),
        ("echo a | psql <<< b", "b", ""),
        ("echo 'a\\nb' | psql", None, ""),
        ("echo *.sql | psql", None, ""),
        ("echo a > b | psql", None, ""),
        ("echo a | tr a b | psql", None, ""),
        ("echo a | { read b; psql; }", None, ""),
        ("cat a.sql b.sql | psql", None, ""),
    ],
)
def test_what_a_program_is_fed(command: str, text: str | None, file: str) -> None:
    run = psql(command)
    assert run.stdin is not None
    assert (run.stdin.value, run.stdin_file) == (text, file)


@pytest.mark.parametrize(
    "command",
    ["psql", "psql | cat", "echo a | cat; psql", "psql < /dev/null", "ls | xargs psql", "sh <<< psql"],
)
def test_a_program_that_is_not_fed(command: str) -> None:
    assert psql(command).stdin is None


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        ("A=1 B=$C psql", {"A": "1", "B": None}),
        ("A=1 env B=2 uv run psql", {"A": "1", "B": "2"}),
        ("export A=1 && B=2 sh -c psql", {"A": "1", "B": "2"}),
        ("A=1 ls; sh -c 'export B=2'; psql", {}),
    ],
)
def test_the_variables_that_a_program_is_given(command: str, variables: dict[str, str | None]) -> None:
    assert dict(psql(command).variables) == variables


def test_a_shell_that_is_fed_unknown_text_is_not_understood() -> None:
    assert effects("curl https://a.test | sh", "/project").unknown
    assert not effects("echo ls | sh", "/project").unknown
