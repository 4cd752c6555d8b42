"""`drift` on 50,000 files, against twice `git status` plus a cold recall, in the same run."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import corpus
from corpus import git
from measuring import COMMAND

import stilltrue

FILES, RUNS = 50_000, 15
SIZE = corpus.SMALL._replace(memories=1000)


def cost(root: Path, *command: str | Path) -> tuple[float, float]:
    """Wall and CPU time, in milliseconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=root, capture_output=True, check=False)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        sys.exit(done.stderr.decode())
    return 1000 * wall, 1000 * (sum(after[:2]) - sum(before[:2]))


def fill(root: Path, source: Path) -> None:
    """A task under way: a check, two decisions, five commits, a merge, a base that has moved, and edits."""

    def edit(folder: int, count: int) -> None:
        for n in range(count):
            with (root / f"lib/{folder // 25}/{folder}/f{n}.py").open("a") as file:
                file.write(f"B = {os.urandom(2)!r}\n")

    # Git only looks at the size and time of an unchanged file, so short ones can make up the number.
    for n in range(FILES - len(corpus.sources(SIZE, "old"))):
        path = root / f"lib/{n // 2500}/{n // 100}/f{n % 100}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"A = {n}\n")
    (root / ".stilltrue").mkdir()
    (root / ".stilltrue/config.yaml").write_text("checks: {unit: 'true'}\n")
    corpus.commit(root, "start")
    git(root, "checkout", "-qb", "work")
    with stilltrue.open(root) as repository:
        repository.memory.import_file(source)
        tasks = repository.tasks
        tasks.start("work", goal="Measure", scope="lib/0/**", watch="sphinx/config.py", require="unit")
        tasks.decide("No floats", forbid=r"float\(")
        tasks.decide("Stays", cite="sphinx/application.py::Sphinx.build")
        for folder in range(5):
            edit(folder, 4), git(root, "commit", "-qam", "Work")
        for is_merged in (True, False):
            git(root, "checkout", "-q", "main"), edit(100, 20), git(root, "commit", "-qam", "Theirs")
            git(root, "checkout", "-q", "work")
            if is_merged:
                git(root, "merge", "-q", "--no-edit", "main")
        tasks.check(), edit(6, 10), edit(200, 1)
        if [signal.kind for signal in tasks.drift(final=True).signals] != ["scope", "check-stale"]:
            sys.exit("drift did not find what was planted")
    # Until the index is newer than the files, git reads them all.
    time.sleep(1.1)
    git(root, "status")


def main() -> bool:
    commands = (("git", "status"), (COMMAND, "recall", corpus.QUERIES[0]), (COMMAND, "drift", "--final"))
    with corpus.repository(SIZE) as (root, source):
        fill(root, source)
        rounds = [[cost(root, *command) for command in commands] for _ in range(RUNS)]
    ratios = []
    for at, name in enumerate(("wall", "CPU")):
        status, recall, drift = (statistics.median(each[n][at] for each in rounds) for n in range(3))
        ratios.append(drift / (2 * status + recall))
        times = f"status {status:.0f} ms, recall {recall:.0f} ms, drift {drift:.0f} ms"
        print(f"{name}: {times}: {ratios[-1]:.2f} of the limit")
    return max(ratios) <= 1


if __name__ == "__main__":
    sys.exit(not main())
