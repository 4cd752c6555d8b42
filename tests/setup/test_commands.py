"""The committed hook commands, under real shells."""

import io
import os
import shutil
import subprocess

import pytest

from stilltrue.setup import commands

pytestmark = pytest.mark.posix

PAYLOAD = '{"prompt": "naïve $HOME `x` \\"y\\""}\n'.encode()
SHELLS = {name: shutil.which(name) for name in ("sh", "bash", "pwsh")}


@pytest.fixture(autouse=True)
def quiet_powershell(monkeypatch):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")


def in_shell(shell, line):
    assert SHELLS[shell], f"{shell} is not on PATH"
    return [
        SHELLS[shell],
        *(["-NoProfile", "-NonInteractive", "-Command"] if shell == "pwsh" else ["-c"]),
        line,
    ]


@pytest.fixture(
    params=[
        ("sh", "sh"),
        ("sh", "either"),
        pytest.param(("pwsh", "powershell"), marks=pytest.mark.hosts),
    ],
    ids="-".join,
)
def hook(request, repo, programs):
    shell, field = request.param

    def run(event, folder=repo.path, payload=PAYLOAD):
        arguments = in_shell(shell, commands.for_each_shell("claude", event)[field])
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(arguments, cwd=folder, **pipes) as process:
            # Unlike `communicate`, this fails if the command leaves the payload unread.
            process.stdin.write(payload)
            process.stdin.close()
            return process.wait(60), process.stdout.read(), process.stderr.read().decode()

    return run


@pytest.mark.parametrize("event", ["pre-tool", "stop"])
def test_the_payload_and_the_answer_pass_through(hook, programs, event):
    programs("stilltrue", 'echo "$@"; cat')
    assert hook(event) == (0, f"hook claude {event}\n".encode() + PAYLOAD, "")


@pytest.mark.parametrize("event", ["pre-tool", "stop"])
def test_a_teammate_without_stilltrue_notices_nothing(hook, event):
    assert hook(event, payload=b"x" * 300_000) == (0, b"", "")


def test_a_crash_blocks_nothing_without_a_contract(hook, programs):
    programs("stilltrue", "exit 1")
    assert [hook(event)[0] for event in ("pre-tool", "stop")] == [0, 0]


@pytest.mark.parametrize("script", [None, "exit 1", "exit 2", "kill -9 $$"])
def test_a_contract_denies_tools_when_stilltrue_cannot_judge(hook, repo, programs, script):
    repo.write(commands.CONTRACT, "default: allow\n")
    submodule = repo.write("a b/[id]/.git", "gitdir: elsewhere\n").parent
    if script:
        programs("stilltrue", script)
    status, out, err = hook("pre-tool", submodule)
    assert (status, out) == (2, b"")
    assert "Install or repair stilltrue" in err
    assert hook("stop")[0] == 0


def test_a_call_that_stilltrue_allows_passes_under_a_contract(hook, repo, programs):
    repo.write(commands.CONTRACT, "default: allow\n")
    programs("stilltrue", "cat >/dev/null")
    assert hook("pre-tool") == (0, b"", "")


def test_the_hook_runs_where_git_cannot_read_the_repository(hook, repo, programs):
    repo.write(".git/config", "[broken")
    programs("stilltrue", "cat")
    assert hook("pre-tool") == (0, PAYLOAD, "")


def test_a_contract_outside_the_repository_does_not_count(hook, repo):
    repo.write(f"../{commands.CONTRACT}", "default: allow\n")
    assert hook("pre-tool") == (0, b"", "")


def test_the_search_for_a_contract_ends_outside_any_repository(hook, home):
    assert hook("pre-tool", home) == (0, b"", "")


# How Cursor puts a command and its payload together, on each system.
TRANSPORTS = {
    "appended": ("bash", "{command} <<'END'\n{payload}\nEND"),
    "piped": ("pwsh", "@'\n{payload}\n'@ | & {command}; exit $LASTEXITCODE"),
    "from-a-file": ("pwsh", "Get-Content -Raw payload.json | & {{ $input | {command} }}; exit $LASTEXITCODE"),
}


@pytest.mark.parametrize(
    "transport",
    ["appended", *(pytest.param(each, marks=pytest.mark.hosts) for each in ("piped", "from-a-file"))],
)
def test_a_payload_that_cursor_joins_to_the_command_arrives(repo, programs, transport):
    shell, form = TRANSPORTS[transport]
    payload = repo.write("payload.json", PAYLOAD.decode().strip()).read_text()

    def run(event):
        line = form.format(command=commands.for_each_shell("cursor", event)["either"], payload=payload)
        done = subprocess.run(
            in_shell(shell, line), cwd=repo.path, input=b"", capture_output=True, check=False
        )
        return done.returncode, done.stdout.decode().strip()

    assert run("pre-tool") == (0, "")
    repo.write(commands.CONTRACT, "default: allow\n")
    assert run("pre-tool") == (2, "")
    programs("stilltrue", "cat")
    assert run("pre-tool") == run("stop") == (0, payload)


def test_what_git_sets_for_its_alias_reaches_no_child_of_a_hook(repo, cli, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'user.name'='Kept'")
    shown = repo.git("-c", "alias.in-sh=!printenv GIT_CONFIG_PARAMETERS", "in-sh")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", shown.strip())
    monkeypatch.setenv("GIT_DIR", str(repo.path / ".git"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
    assert cli("hook", "claude", "stop").status == 0
    assert (os.environ["GIT_CONFIG_PARAMETERS"], os.environ.get("GIT_DIR")) == ("'user.name'='Kept'", None)
