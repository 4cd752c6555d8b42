"""Finds the commands that GitHub Actions and GitLab CI run on a change, and that can run here too."""

import re
import shlex
from collections.abc import Iterator

from stilltrue.citations.scripts.values import strings_in, table_in
from stilltrue.setup.checks import tools
from stilltrue.setup.checks.project import Candidate, Project

_ON_A_CHANGE = ("pull_request", "merge_group", "workflow_call", "push")
_NEEDS_THE_RUNNER = re.compile(r"[$`<>|;\\]|&(?!&)(?<!&&)|(?:^| )/")
_CHECKS_A_PART = re.compile(r" (?:--shard|--partition|--projects|--package|--filter|--target|-pl?|-k|-run)\b")
_SETS_THE_SCENE = re.compile(r"(?m)^\s*(?:if|for|while|case|export|source|pushd|\.) |<<")
_MAX_CHARACTERS = 160


def candidates(project: Project) -> Iterator[Candidate]:
    paths = (
        path for path in project.files.tree.beside(".github/workflows/.") if path.endswith((".yml", ".yaml"))
    )
    # The main workflow is likelier to have the plain form of a command.
    for path in sorted(paths, key=lambda path: (not re.search(r"/(?:ci|tests?|main|build)\.", path), path)):
        yield from _github(project, path)
    yield from _gitlab(project, ".gitlab-ci.yml")


def _github(project: Project, path: str) -> Iterator[Candidate]:
    workflow = project.table(path)
    events = {*strings_in(workflow.get("on")), *table_in(workflow, "on")}
    pushes = table_in(workflow, "on", "push")
    if "tags" in pushes and "branches" not in pushes:
        events.discard("push")
    if events.isdisjoint(_ON_A_CHANGE):
        return
    for name, job in table_in(workflow, "jobs").items():
        steps = table_in(job).get("steps")
        if not isinstance(steps, list) or "environment" in job or tools.has_harmful_name(name):
            continue
        defaults = table_in(workflow, "defaults", "run") | table_in(job, "defaults", "run")
        for step in (defaults | table_in(each) for each in steps):
            if isinstance(step.get("run"), str) and step.get("shell", "bash") in ("bash", "sh"):
                folder = str(step.get("working-directory", ""))
                yield from _lines(step["run"], folder, f"{path}, job {name}")


def _gitlab(project: Project, path: str) -> Iterator[Candidate]:
    for name, value in project.table(path).items():
        job = table_in(value)
        is_for_changes = "environment" not in job and job.get("when") != "manual" and name[:1] != "."
        if is_for_changes and not any(map(tools.has_harmful_name, (name, str(job.get("stage"))))):
            moves = [line for line in strings_in(job.get("before_script")) if line.startswith("cd ")]
            yield from _lines("\n".join(moves + strings_in(job.get("script"))), "", f"{path}, job {name}")


def _lines(script: str, folder: str, source: str) -> Iterator[Candidate]:
    """Yield each line that stands alone, with a `cd` before it if it does not run in the root."""
    if _SETS_THE_SCENE.search(script):
        return
    moves = [] if folder in ("", ".", "./") else [f"cd {shlex.quote(folder)}"]
    for line in re.sub(r"(?m)(?:^| )#.*", "", script).replace("\\\n", " ").split("\n"):
        command = " && ".join((*moves, " ".join(line.split())))
        is_general = not _NEEDS_THE_RUNNER.search(command) and not _CHECKS_A_PART.search(command)
        if line.strip() and is_general and len(command) <= _MAX_CHARACTERS:
            yield Candidate("", command, source)
        moves += [each.strip() for each in re.findall(r"(?:^|&&)\s*(cd [^&;]+)", line)]
