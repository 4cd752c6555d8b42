"""CPU time of each hook over 10,000 memories, as a multiple of `python -c "import json, sqlite3"`."""

import itertools
import json
import resource
import statistics
import subprocess
import sys
import uuid
from pathlib import Path

import corpus

import stilltrue

COUNT, RUNS, MOST = 10_000, 21, 3.0
COMMAND = Path(sys.executable).with_name("stilltrue")
KINDS = {"constraint": 8, "decision": 200, "check": 20}
LOG = "".join(f"test {n} of the suite has passed\n" for n in range(900))
NO_START = "first touch in a session that had no start"


def cpu(command: list[str | Path], root: Path, payload: object = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        command, cwd=root, input=json.dumps(payload).encode(), capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.stderr:
        sys.exit(done.stderr.decode())
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fill(root: Path) -> None:
    """With settings, instruction files and every kind of memory, as a repository in use has."""
    source = corpus.import_file(root, corpus.write(root, COUNT))
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    kinds = (kind for kind, count in KINDS.items() for _ in range(count))
    for row, kind in zip(rows[::37], kinds, strict=False):
        row["kind"] = kind
    source.write_text("\n".join(map(json.dumps, rows)))
    with stilltrue.open(root) as repository:
        repository.memory.import_file(source)
    files = {
        ".stilltrue/config.yaml": "memory:\n  expire_days: 60\n",
        "AGENTS.md": "\n".join(corpus.sentences()[:60]),
        **{f".cursor/rules/r{n}.mdc": f"---\nglobs: src/part{n}*.py\n---\nRule {n}.\n" for n in range(5)},
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def main() -> bool:
    def shell(command: str, output: str = "") -> dict[str, object]:
        return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}

    def file(tool: str, n: int) -> dict[str, object]:
        return {"tool_name": tool, "tool_input": {"file_path": f"src/part{n}.py"}}

    usual = {
        "start": ("session-start", {}),
        "prompt": ("user-prompt", {"prompt": corpus.QUERIES[2]}),
        "before a command": ("pre-tool", shell("cd src && pytest -q | tail")),
        "first touch of a file": ("pre-tool", shell("sed -n 1,40p src/part1.py")),
        "after a read": ("post-tool", file("Read", 1)),
        "after an error": (
            "post-tool",
            shell("make", "ValueError: cannot read the file: invalid header value"),
        ),
        "stop": ("stop", {}),
    }
    rare = {
        NO_START: usual["first touch of a file"],
        "after an edit of a file with 20 citations": ("post-tool", file("Edit", 2)),
        "saving 29 KB of output": ("post-tool", shell("make", LOG)),
    }
    ratios, edits = {}, itertools.count()
    with corpus.scratch() as root:
        fill(root)
        edited = root / "src/part2.py"
        for name, (event, payload) in (usual | rare).items():
            runs = []
            for _ in range(RUNS):
                edited.write_text(f"{edited.read_text()}A{next(edits)} = 1\n")
                # A new session each time, as nothing is sent twice into one.
                session = {"session_id": uuid.uuid4().hex}
                if name not in ("start", NO_START):
                    cpu([COMMAND, "hook", "claude", "session-start"], root, session)
                hook = cpu([COMMAND, "hook", "claude", event], root, payload | session)
                runs.append(hook / cpu([sys.executable, "-c", "import json, sqlite3"], root))
            ratios[name] = statistics.median(runs)
            print(f"{name}: {ratios[name]:.1f}x", flush=True)
    return all(ratios[name] <= MOST for name in usual)


if __name__ == "__main__":
    sys.exit(not main())
