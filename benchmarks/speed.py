"""Import, verify, status and cold recall on real releases, at two sizes. Exits 0 if the targets hold."""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import corpus
import measuring
from measuring import COMMAND, duration, times

MOST_MEGABYTES, MOST_RECALL_MEGABYTES = 500, 60
MOST_GROWTH = 1.3
"""The cost of each memory at the large size, as a multiple of that at the small one."""
MOST_USUAL, MOST_AGAIN = 3.0, 3.5
DAYS = {"old": "on the usual day", "later": "after the later release", "moved": "after the folder move"}
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


class Step(NamedTuple):
    ratio: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{times(self.ratio)}, {duration(self.wall)}, {self.megabytes:.0f} MB"


class Recall(NamedTuple):
    """The ratios are those of the slowest query."""

    first: float
    again: float
    megabytes: float


class Results(NamedTuple):
    size: corpus.Size
    steps: dict[str, Step]
    recalls: dict[str, Recall]


def step(root: Path, *arguments: str | Path, statuses: tuple[int, ...] = (0,)) -> Step:
    before = measuring.yardstick(root, 7)
    with measuring.sampling_memory() as samples:
        done = measuring.run(root, COMMAND, *arguments, statuses=statuses)
    unit = (before + measuring.yardstick(root, 7)) / 2
    result = Step((done.cost.cpu + done.background.cpu) / unit, done.cost.wall, max(samples))
    print(f"{arguments[0]}: {result}", file=sys.stderr)
    return result


def recall(root: Path, rounds: int) -> Recall:
    served = {}

    def ratio(query: str) -> float:
        done = measuring.run(root, COMMAND, "recall", query, "--json")
        served[query] = len(json.loads(done.output)["memories"])
        return done.cost.cpu / measuring.yardstick(root, 1)

    def megabytes(query: str) -> float:
        done = measuring.run(root, sys.executable, "-c", PEAK, COMMAND, "recall", query)
        return int(done.output.split()[-1]) / 1024

    first = max(map(ratio, corpus.QUERIES))
    again = max(statistics.median(ratio(query) for _ in range(rounds)) for query in corpus.QUERIES)
    if sum(served.values()) < len(served):
        sys.exit(f"Recall served too little to be timed: {served}")
    return Recall(first, again, max(map(megabytes, corpus.QUERIES)))


def measure(size: corpus.Size, rounds: int) -> Results:
    print(f"{size.memories:,} memories", file=sys.stderr)
    with corpus.repository(size) as (root, source):
        steps = {"Import": step(root, "import", source), "Verify, with nothing changed": step(root, "verify")}
        steps["Status, with nothing changed"] = step(root, "status")
        recalls = {"old": recall(root, rounds)}

        measuring.save_state(root, "unchanged")
        corpus.switch(root, "later")
        recalls["later"] = recall(root, rounds)
        measuring.restore_state(root, "unchanged")
        steps["Verify, after the later release"] = step(root, "verify", statuses=(1,))
        steps["Verify, again"] = step(root, "verify", statuses=(1,))
        steps["Status, after that"] = step(root, "status")

        corpus.switch(root, "moved")
        recalls["moved"] = recall(root, rounds)
    return Results(size, steps, recalls)


def report(small: Results, large: Results) -> list[str]:
    """Print the tables, and return the targets that were missed."""
    head = [f"{each.size.memories:,} memories" for each in (small, large)]
    few, many = corpus.describe(small.size), corpus.describe(large.size)
    measuring.print_table(["", *head], ([name, few[name], many[name]] for name in few))

    misses, rows = [], []
    most_growth = MOST_GROWTH * large.size.memories / small.size.memories
    for name in small.steps:
        pair = small.steps[name], large.steps[name]
        growth = pair[1].ratio / pair[0].ratio
        rows.append([name, *map(str, pair), f"{growth:.1f}"])
        if growth > most_growth:
            misses.append(f"{name}: grew {growth:.1f} times, and the limit is {most_growth:.0f}")
        if (megabytes := max(each.megabytes for each in pair)) > MOST_MEGABYTES:
            misses.append(f"{name}: took {megabytes:.0f} MB, and the limit is {MOST_MEGABYTES}")
    measuring.print_table(["CPU, wall time and peak memory", *head, "Growth"], rows)

    rows = []
    for tag, day in DAYS.items():
        pair = small.recalls[tag], large.recalls[tag]
        cells = (f"{times(each.first)}, then {times(each.again)} in {each.megabytes:.0f} MB" for each in pair)
        rows.append([day.capitalize(), *cells])
        most = MOST_USUAL if tag == "old" else MOST_AGAIN
        if (again := max(each.again for each in pair)) > most:
            misses.append(f"Recall {day}: {times(again)}, and the limit is {times(most)}")
        if (megabytes := max(each.megabytes for each in pair)) > MOST_RECALL_MEGABYTES:
            misses.append(f"Recall {day}: took {megabytes:.0f} MB, and the limit is {MOST_RECALL_MEGABYTES}")
    measuring.print_table(["Cold recall, at first and again", *head], rows)
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use 100 and 200 memories of one project")
    quick = parser.parse_args().quick
    sizes = (corpus.QUICK._replace(memories=100), corpus.QUICK) if quick else (corpus.SMALL, corpus.LARGE)
    measuring.prepare()
    measuring.finish(report(*(measure(size, 3 if quick else 9) for size in sizes)))


if __name__ == "__main__":
    main()
