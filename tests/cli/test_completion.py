import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each script prints what its shell would offer at the end of the command line in $LINE.
SCRIPTS = {
    "bash": r"""eval "$(stilltrue completion bash)"
        COMP_LINE=$LINE COMP_POINT=${#LINE}
        $(complete -p stilltrue | sed 's/.*-F //; s/ .*//') stilltrue
        printf '%s\n' "${COMPREPLY[@]% }" """,
    "zsh": """compdef() { completer=$1 }; _describe() { print -rl -- ${(P)3} }
        eval "$(stilltrue completion zsh)"
        words=("${(@s: :)LINE}"); CURRENT=$#words; PREFIX=$words[-1]
        $completer""",
    "fish": "stilltrue completion fish | source; complete -C $LINE",
}
ZSH, FISH = (pytest.param(shell, marks=pytest.mark.tools) for shell in ("zsh", "fish"))


def offered(folder, line, shell="bash", **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LINE": f"stilltrue {line}"} | variables
    command = [shell, "-c", SCRIPTS[shell]]
    ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=True)
    assert ran.stderr == ""
    return [line for line in ran.stdout.splitlines() if line]


@pytest.mark.parametrize("shell", ["bash", ZSH, FISH])
def test_a_real_shell_offers_stored_names_and_files(repo, shell):
    repo.write("notes.md", "")
    repo.commit()
    repo.tasks.start("retries", goal="Retry")
    described = {"bash": "retries", "zsh": "retries:Retry", "fish": "retries\tRetry"}
    assert offered(repo.path, "task resume re", shell) == [described[shell]]
    assert [each.rstrip(":\t") for each in offered(repo.path, "import no", shell)] == ["notes.md"]


@pytest.mark.slow
def test_commands_flags_values_and_stored_names(repo, cli):
    id = repo.remember("Alpha is one")
    cli("queue", "add", "sizes", "a")
    repo.write("script.sh", "")
    for line, expected in {
        "rem": ["remember"],
        "help rem": ["remember"],
        "gate ap": ["approve"],
        "recall words --b": ["--budget"],
        "list --status ch": ["changed"],
        "list --status=ch": ["changed"],
        "task step b": ["begin"],
        "show ": [id[:8]],
        "queue claim --lease 5m ": ["sizes"],
        "queue run -- s": ["script.sh"],
        "nonsense s": ["script.sh"],
        "gate status ": ["-h", "--help", "--agent", "--json"],
    }.items():
        assert offered(repo.path, line) == expected, line


def test_a_stored_name_that_is_not_plain_text_is_not_offered(repo, cli):
    for key in ("cursor", "cur $(date)"):
        cli("state", "set", key, "1")
    assert offered(repo.path, "state get cu") == ["cursor"]


def test_outside_a_repository_it_offers_no_names_and_says_nothing(home):
    assert offered(home, "show ") == []


@pytest.mark.slow
def test_a_flag_with_a_fixed_set_of_values_offers_them(repo):
    for words, value in (
        ("audit --action", "purge"),
        ("folder save --kind", "repo"),
        ("ci save --kind", "repo"),
    ):
        assert value in offered(repo.path, f"{words} ")


def test_it_writes_to_no_file_that_a_variable_names(repo):
    assert offered(repo.path, "rem", _ARGCOMPLETE_STDOUT_FILENAME="answer.txt") == ["remember"]
    assert not (repo.path / "answer.txt").exists()
