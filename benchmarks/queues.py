"""Claim-and-done at 10,000 and 100,000 items. Exits 0 if it is flat, with the queue new or nearly drained."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import stilltrue

SIZES = (10_000, 100_000)
ROUNDS = 500
MAX_GROWTH = 1.3


def filled(root: str, size: int) -> stilltrue.Repository:
    subprocess.run(["git", "init", "-q", folder := f"{root}/{size}"], check=True)
    repository = stilltrue.open(folder)
    started = time.perf_counter()
    repository.queues.add("work", (f"record-{number}" for number in range(size)))
    print(f"add {size:,}: {time.perf_counter() - started:.2f} s")
    return repository


def is_flat(stage: str, repositories: list[stilltrue.Repository]) -> bool:
    """The sizes take turns, so that other load on the machine falls on both alike."""
    times: list[list[float]] = [[] for _ in repositories]
    for _ in range(ROUNDS):
        for repository, own in zip(repositories, times, strict=True):
            started = time.perf_counter()
            (claim,) = repository.queues.claim("work")
            repository.queues.done(claim)
            own.append(time.perf_counter() - started)
    small, large = (statistics.median(each) * 1000 for each in times)
    print(f"claim and done, {stage}: {small:.2f} ms and {large:.2f} ms, ratio {large / small:.2f}")
    return large / small <= MAX_GROWTH


def drain(repository: stilltrue.Repository, size: int) -> None:
    count, started = size * 9 // 10, time.perf_counter()
    for _ in range(count // 500):
        repository.queues.done(*repository.queues.claim("work", 500))
    print(f"batches of 500, of {size:,}: {count / (time.perf_counter() - started):,.0f} items a second")


def main() -> int:
    with tempfile.TemporaryDirectory() as root, ExitStack() as opened:
        os.environ["HOME"] = root
        Path(root, ".gitconfig").write_text("[user]\nname = Benchmark\n")
        repositories = [opened.enter_context(filled(root, size)) for size in SIZES]
        when_new = is_flat("new", repositories)
        for repository, size in zip(repositories, SIZES, strict=True):
            drain(repository, size)
        return int(not (is_flat("90% done", repositories) and when_new))


if __name__ == "__main__":
    sys.exit(main())
