"""Under the starter contract, an everyday call loads only what it needs, and starts no process."""

import json
import subprocess
import sys

from stilltrue import shell
from stilltrue.gate.catalog import common, records, tables
from stilltrue.gate.contract import starter
from stilltrue.gate.contract.model import GUARDS
from stilltrue.git import Checkout

# What is loaded stays loaded, so each group is held to its own list and to those of the later groups.
GROUPS = [
    ([{"tool_name": name, "tool_input": {"file_path": "src/pay.py"}} for name in ("Read", "Edit")], "shell"),
    (["ls", "cat src/pay.py", "sed -n 1,5p src/pay.py", "git status", "pytest -q"], "gate.reads.files"),
    (["rg charge", "git diff", "git add src/pay.py", "git commit -m 'Fix it'"], "gate.guards.runners"),
    (["npm test", "python -m pytest"], "gate.catalog.tables gate.guards.lost_work gate.personal gate.api"),
]
LIBRARIES = "argparse ast dataclasses hashlib pathlib subprocess threading tree_sitter yaml_rs".split()
SCRIPT = """
import json, sys
from stilltrue.hooks import run

started = []
events = ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.system")
sys.addaudithook(lambda event, args: event in events and started.append(event))
for bodies in json.load(sys.stdin):
    answers = [run.run("claude", "pre-tool", json.dumps(body).encode()) for body in bodies]
    print(json.dumps([answers, started, list(sys.modules)]))
"""


def test_everyday_calls_load_little_and_start_nothing(repo, claude):
    repo.write(".stilltrue/contract.yaml", starter.text())
    repo.write("package.json", '{"scripts": {"test": "vitest run"}}')
    repo.commit()

    def body(call):
        return claude.payload("pre-tool", **{"tool_input": {"command": call}} if type(call) is str else call)

    bodies = [list(map(body, calls)) for calls, _ in GROUPS]
    command = [sys.executable, "-c", SCRIPT]
    for _ in range(2):  # The first pass fills the caches.
        lines = subprocess.check_output(command, input=json.dumps(bodies), text=True).splitlines()
    assert len(lines) == len(GROUPS)
    for at, (answers, started, loaded) in enumerate(map(json.loads, lines)):
        needless = [f"stilltrue.{name}" for _, names in GROUPS[at:] for name in names.split()]
        assert not any("permissionDecision" in answer for answer in answers)
        assert (started, set(loaded) & {*needless, *LIBRARIES}) == ([], set()), GROUPS[at]


def test_no_guard_objects_to_what_is_spared_their_tables(repo):
    assert not any(map(tables.has, ("python", "python3", "node")))
    text = "git commit -m a; git commit -am a; npm test; pnpm test; yarn test; cargo test; python a.py"
    effects = shell.effects(text, str(repo.path))
    assert all(map(common.needs_no_guard, effects.runs))
    line = records.Line(text, effects, Checkout.find(str(repo.path)), lambda _: False)
    assert not list(tables.objections(line, GUARDS))
    for text in ("git commit -m a -n", "HUSKY=0 git commit -m a", "git commit -m $A", "python a/manage.py"):
        assert not all(map(common.needs_no_guard, shell.effects(text, "/").runs)), text
