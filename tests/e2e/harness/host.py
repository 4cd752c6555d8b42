"""What running any host involves. A subclass says how its host is started and what its tools are called."""

import json
import os
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from stilltrue import hosts
from stilltrue.git import Checkout
from stilltrue.hooks import unknown

from .isolation import run_isolated
from .request import MAIN
from .script import Call, Compact, Edit, Mcp, Read, Reply, Say, Shell, Subagent

PACKAGES = Path(__file__).parent.parent / "node_modules"


class Host:
    name: str
    program: str
    """A glob under node_modules."""
    full_window: int | None = None
    """The token count that makes this host compact within a turn. None if nothing does."""
    waits_for_server: tuple[str, ...] = ()
    """Flags that keep the first request back until the MCP server is up, as a script answers at once."""

    def __init__(self, project, home, cache):
        self.project, self.home, self.cache = project, home, cache
        self.flags, self.variables = [], {}
        """What a test adds to the host's command line and environment."""

    def run(self, prompt, *script, resume=False, installed=True):
        """One headless turn. `resume` continues this host's latest session in the project.

        Unless `installed`, stilltrue is not on PATH.
        """
        self.prepare()
        replies = defaultdict(list)
        self._translate(script, MAIN, replies)
        waiting = self.waits_for_server if any(isinstance(step, Mcp) for step in script) else ()
        env = self._common_environment(installed) | self.environment() | self.variables
        # Codex runs commands in a login shell, whose PATH the system's profile resets.
        (self.home / ".profile").write_text(f"export PATH={shlex.quote(env['PATH'])}\n")
        run = run_isolated(
            [self._program(), *waiting, *self.flags, *self.arguments(prompt, resume)],
            cwd=self.project,
            env=env,
            replies=replies,
        )
        if run.status != 0:
            ending = "timed out" if run.status is None else f"exited with {run.status}"
            raise AssertionError(f"{self.name} {ending} after {run.everything}\n{run.out}\n{run.err}")
        return run

    def started_by(self, command, *script, without=()):
        """Runs a command that finds this host on PATH and starts it. Call `prepare` first.

        `without` names the variables to leave out.
        """
        replies = defaultdict(list)
        self._translate(script, MAIN, replies)
        env = self._common_environment(installed=True) | self.environment()
        programs = self.home / "bin"
        if not programs.exists():
            programs.mkdir()
            (programs / self.name).symlink_to(self._program())
        env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
        env = {name: value for name, value in env.items() if name not in without}
        return run_isolated(command, cwd=self.project, env=env, replies=replies)

    def unclassified(self, run, more=()):
        """The tools that the model was offered in a run, or that are in `more`, and that we do not know."""
        offered = {*more, *(tool for request in run.everything for tool in request.tools)}
        assert self.shell("").tool in offered
        payloads = ({"tool_name": self.name_in_hooks(tool)} for tool in offered)
        adapters = (hosts.get(self.name)("pre-tool", payload) for payload in payloads)
        return {adapter.tool for adapter in adapters if adapter.kind == "unknown"}

    def unknown_payloads(self):
        """What the hooks have logged as new or changed."""
        return unknown.notice(Checkout.find(str(self.project)))

    def name_in_hooks(self, tool):
        return tool

    def compact(self):
        """Compacts the latest session, between turns."""
        return self.run("/compact", resume=True)

    def prepare(self):
        """Writes the user's settings, before each run."""

    def delegate(self, prompt):
        """The calls that start a subagent and wait for it."""
        return [self.subagent(prompt)]

    def hand_back(self, text):
        """A subagent's last reply."""
        return Reply(text)

    def _translate(self, script, thread, replies):
        for step in script:
            if isinstance(step, Say) and thread != MAIN:
                replies[thread].append(self.hand_back(step.text))
            else:
                replies[thread] += self._replies(step)
            if isinstance(step, Subagent):
                self._translate([*step.script, Say("Done.")], step.prompt, replies)

    def _replies(self, step):
        match step:
            case Reply():
                return [step]
            case Call():
                return [Reply(call=step)]
            case Say(text):
                return [Reply(text)]
            case Shell(command):
                return [Reply(call=self.shell(command))]
            case Read(path, None):
                return [Reply(call=self.read(str(self.project / path)))]
            case Read(path, (first, last)):
                return [Reply(call=self.read_lines(str(self.project / path), first, last))]
            case Edit(path, old, new):
                return [Reply(call=self.edit(str(self.project / path), old, new))]
            case Mcp(tool, arguments):
                return [Reply(call=self.mcp(tool, arguments))]
            case Subagent(prompt):
                return [Reply(call=call) for call in self.delegate(prompt)]
            case Compact() if self.full_window:
                return [Reply(call=self.shell("true"), tokens=self.full_window)]
        raise ValueError(f"{self.name} cannot be scripted to do {step!r}")

    def _program(self):
        program = next(PACKAGES.glob(self.program), None)
        if program is None or not shutil.which("node"):
            raise FileNotFoundError(
                f"{self.name} is not installed. With Node 20 or later, run "
                f"`npm install --ignore-scripts --no-package-lock` in {PACKAGES.parent}"
            )
        return program

    def _common_environment(self, installed):
        scratch = self.home / "tmp"
        scratch.mkdir(exist_ok=True)
        ours = [*[os.path.dirname(sys.executable)] * installed, os.path.dirname(shutil.which("node"))]
        return {
            "PATH": os.pathsep.join([*ours, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]),
            "HOME": str(self.home),
            "TMPDIR": str(scratch),
            "LANG": "C.UTF-8",
            "STILLTRUE_MODEL": "off",
        }


def update_json(path, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    former = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(former | settings))
