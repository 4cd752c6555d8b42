"""A stand-in for the runner: jobs in scratch clones, with the GITHUB_* files."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from stilltrue.base import yamltext
from stilltrue.cli import main

ROOT = Path(__file__).parents[2]


class Step(NamedTuple):
    status: int
    log: str
    outputs: dict
    summary: str


class Job:
    def __init__(self, clone, event, monkeypatch, capsys):
        self.clone, self._monkeypatch, self._capsys = clone, monkeypatch, capsys
        self.temp = clone.path.with_name(f"{clone.path.name} temp")
        self.temp.mkdir()
        self.files = self.temp / "stilltrue"
        names = ("EVENT_PATH", "OUTPUT", "ENV", "PATH", "STEP_SUMMARY")
        self._env = {f"GITHUB_{name}": str(self.temp / name) for name in names}
        self._env |= {"RUNNER_TEMP": str(self.temp), "GITHUB_ACTION_PATH": str(ROOT)}
        (self.temp / "EVENT_PATH").write_text(json.dumps(event))

    def read(self, name):
        return (self.temp / name).read_text()

    def ci(self, *args):
        """Run a step's command in this process, which is quicker."""
        self._clear()
        with self._monkeypatch.context() as patch:
            for name, value in self._env.items():
                patch.setenv(name, value)
            patch.chdir(self.clone.path)
            return self._step(main(["ci", *args]), "".join(self._capsys.readouterr()))

    def action(self, *, installed=True, **inputs):
        """Run the steps of action.yml with bash, as the runner would."""
        self._clear()
        action = yamltext.load((ROOT / "action.yml").read_text())
        defaults = {name: each.get("default") for name, each in action["inputs"].items()}
        inputs = defaults | {"token": os.environ["GITHUB_TOKEN"]} | inputs
        program = self.temp / "stilltrue-install/bin/stilltrue"
        if installed and not program.exists():
            program.parent.mkdir(parents=True)
            program.symlink_to(Path(sys.executable).with_name("stilltrue"))
        log, status, known = "", 0, {f"inputs.{name}": value for name, value in inputs.items()}

        def filled(mapping):
            return {
                name: known.get(re.fullmatch(r"\$\{\{ (\S+) }}", value)[1], "")
                for name, value in mapping.items()
            }

        for step in action["runs"]["steps"]:
            condition = step.get("if", "")
            if status and not condition.startswith("always()"):
                continue
            if condition:
                name, sign, value = re.fullmatch(
                    r"(?:always\(\) && )?(\S+) ([=!])= '(.*)'", condition
                ).groups()
                if (known.get(name, "") == value) != (sign == "="):
                    continue
            if "uses" in step:
                self._use_cache(step["uses"], filled(step["with"]))
                continue
            assert "${{" not in step["run"]
            self._clear()
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=self.clone.path,
                env=os.environ | {"GITHUB_TOKEN": ""} | self._env | filled(step.get("env", {})),
                capture_output=True,
                text=True,
                check=False,
            )
            log, status = log + done.stdout + done.stderr, done.returncode
            outputs = self._step(status, log).outputs
            known |= {f"steps.{step.get('id')}.outputs.{name}": each for name, each in outputs.items()}
        step = self._step(status, log)
        assert step.outputs.keys() <= action["outputs"].keys()
        return step

    def _use_cache(self, action, given):
        """As actions/cache does: entries never change, and the newest with the prefix is restored."""
        entries = self.clone.path.with_name("actions-cache")
        entries.mkdir(exist_ok=True)
        if action.startswith("actions/cache/save@"):
            shutil.copytree(given["path"], entries / given["key"])
        elif found := list(entries.glob(f"{given['restore-keys']}*")):
            shutil.copytree(max(found, key=os.path.getctime), given["path"], dirs_exist_ok=True)

    def _clear(self):
        for name in ("OUTPUT", "STEP_SUMMARY"):
            (self.temp / name).write_text("")

    def _step(self, status, log):
        outputs = dict(line.split("=", 1) for line in self.read("OUTPUT").splitlines())
        return Step(status, log, outputs, self.read("STEP_SUMMARY"))


@pytest.fixture
def job(team, make_repo, fake_github, monkeypatch, capsys):
    """Makes a job whose checkout is one commit deep: of a ref, or of a pull request's merge commit."""

    def make(pull="", ref=""):
        event = {"pull_request": fake_github.item(pull)} if pull else {}
        if pull and not ref:
            ref, head = "refs/pull/1/merge", event["pull_request"]["head"]["sha"]
            tree = team.origin.git("merge-tree", "--write-tree", "main", head).strip()
            merge = team.origin.git("commit-tree", tree, "-p", "main", "-p", head, "-m", "Merge").strip()
            team.origin.git("update-ref", ref, merge)
        clone = make_repo(f"job-{os.urandom(4).hex()}")
        clone.git("remote", "add", "origin", team.origin.path.as_uri())
        local = f"refs/remotes/{ref.removeprefix('refs/')}" if pull else "refs/remotes/origin/main"
        clone.git("fetch", "-q", "--no-tags", "--depth=1", "origin", f"+{ref or 'main'}:{local}")
        clone.git("checkout", "-q", *(["--detach"] if pull else ["-B", "main"]), local)
        return Job(clone, event, monkeypatch, capsys)

    return make


@pytest.fixture
def propose(team, repo, fake_github):
    """Commits files on a new branch, and opens its pull request."""

    def make(files):
        repo.git("switch", "-qc", "retry")
        for name, text in files.items():
            repo.write(name, text)
        repo.commit()
        repo.git("push", "-q", "origin", "retry")
        return fake_github.pull("retry", clone=repo)

    return make
