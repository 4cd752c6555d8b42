"""Racing clones, one new event beside plain git, and how a first sync grows. Exits 0 if the targets hold."""

import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
from measuring import COMMAND

CLONES, ROUNDS = 16, 21
SIZES = (corpus.SMALL, corpus.LARGE)
MAX_RATIO = 3.0
MAX_GROWTH = 1.3


def timed(folder: Path, *commands: tuple[str | Path, ...]) -> float:
    started = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def publish(root: Path) -> None:
    timed(
        root,
        ("git", "commit", "--allow-empty", "-m", "Start"),
        ("git", "clone", "--bare", ".", "../origin.git"),
        ("git", "remote", "add", "origin", (root.parent / "origin.git").as_uri()),
    )


def clone(root: Path, name: str) -> Path:
    timed(root.parent, ("git", "clone", "--single-branch", (root.parent / "origin.git").as_uri(), name))
    return root.parent / name


def count(root: Path) -> int:
    return subprocess.check_output([COMMAND, "export"], cwd=root).count(b"\n")


def race() -> bool:
    with corpus.scratch() as root, ThreadPoolExecutor(CLONES) as pool:
        publish(root)
        clones = [clone(root, f"clone{n}") for n in range(CLONES)]
        for each in clones:
            timed(each, (COMMAND, "remember", f"Learned in {each.name}"))
        slowest = max(pool.map(lambda each: timed(each, (COMMAND, "sync")), clones))
        timed(root, (COMMAND, "sync"))
        arrived = count(root)
    print(f"{CLONES} clones at once: {arrived} memories arrived, and the slowest sync took {slowest:.1f} s")
    return arrived == CLONES


def one_event(root: Path) -> bool:
    """Plain git works on the same remote, in a clone of the same code."""
    plain, ours, theirs = clone(root, "plain"), [], []
    for n in range(ROUNDS):
        timed(root, (COMMAND, "remember", f"Learned in round {n}"))
        ours.append(timed(root, (COMMAND, "sync")))
        (plain / f"note{n}").write_text(f"Learned in round {n}\n")
        steps = (("fetch",), ("add", f"note{n}"), ("commit", "-m", "Note"), ("push",))
        theirs.append(timed(plain, *(("git", *step) for step in steps)))
    sync, git = statistics.median(ours), statistics.median(theirs)
    print(f"one new event: sync {1000 * sync:.0f} ms, plain git {1000 * git:.0f} ms: {sync / git:.1f}x")
    return sync / git <= MAX_RATIO


def main() -> bool:
    holds, seconds = race(), []
    for size in SIZES:
        with corpus.repository(size) as (root, source):
            publish(root)
            timed(root, (COMMAND, "import", source), (COMMAND, "sync"))
            fresh = clone(root, "fresh")
            seconds.append(timed(fresh, (COMMAND, "sync")))
            print(f"{size.memories} events: a fresh clone's first sync took {seconds[-1]:.1f} s")
            holds = count(fresh) == size.memories and holds
            if size == SIZES[-1]:
                holds = one_event(root) and holds
    growth = (seconds[1] / SIZES[1].memories) / (seconds[0] / SIZES[0].memories)
    print(f"first sync: {growth:.2f}x for each event")
    return holds and growth <= MAX_GROWTH


if __name__ == "__main__":
    sys.exit(not main())
