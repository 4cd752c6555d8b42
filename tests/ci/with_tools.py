"""These need actionlint, shellcheck and access to packages, so they run only when this file is named."""

import shutil
import subprocess
from pathlib import Path

import pytest

from stilltrue.base import yamltext

ROOT = Path(__file__).parents[2]
REAL_HOME = str(Path.home())


def tool(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH")


@pytest.mark.parametrize("example", sorted((ROOT / "examples/workflows").iterdir()), ids=lambda p: p.name)
def test_an_example_is_clean_and_gives_only_inputs_that_the_action_has(repo, example):
    def lint(text):
        repo.write(".github/workflows/example.yml", text)
        command = [tool("actionlint"), "-shellcheck", tool("shellcheck")]
        return subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=False)

    repo.write("action.yml", (ROOT / "action.yml").read_text())
    local = example.read_text().replace("OWNER/stilltrue@main", "./")
    assert (done := lint(local)).returncode == 0, done.stdout + done.stderr
    assert 'input "comand" is not defined' in lint(local.replace("command:", "comand:")).stdout


def test_the_scripts_of_the_action_are_clean():
    for step in yamltext.load((ROOT / "action.yml").read_text())["runs"]["steps"]:
        script = step.get("run", "")
        subprocess.run([tool("shellcheck"), "--shell=bash", "-"], input=script, text=True, check=True)


def test_the_action_installs_itself_without_running_the_checked_out_code(job, monkeypatch):
    run = job()
    for name in ("venv.py", "pip.py"):
        run.clone.write(name, "raise SystemExit('imported')\n")
    # pip's settings are there.
    monkeypatch.setenv("HOME", REAL_HOME)
    step = run.action(command="setup", installed=False)
    assert (step.status, step.outputs) == (0, {"result": "ok"}), step.log
    assert [path.name for path in Path(run.read("PATH").strip()).iterdir()] == ["stilltrue"]
