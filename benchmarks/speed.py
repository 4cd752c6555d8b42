"""Cold recall against Python's own start-up, and how import and verify grow. Exits 0 if the targets hold."""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import corpus

MAX_RATIO = {10_000: 3.0, 100_000: 5.0}
MAX_MEGABYTES = 60
MAX_GROWTH = 1.3
"""The cost of each memory in the large store, as a multiple of that in the small one."""
ROUNDS = 9
COMMAND = str(Path(sys.executable).with_name("stilltrue"))
YARDSTICK = (sys.executable, "-c", "import json, sqlite3")
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def cpu(root: Path, *command: str | Path) -> float:
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited {process.returncode}")
    return usage.ru_utime + usage.ru_stime


def recall(root: Path) -> tuple[float, float]:
    """The slowest query's median ratio to the yardstick, and the highest peak of memory in megabytes."""
    ratios, peaks = [], []
    for query in corpus.QUERIES:
        command = (COMMAND, "recall", query)
        lines = subprocess.check_output([sys.executable, "-c", PEAK, *command], cwd=root).splitlines()
        if len(lines) < 10:
            sys.exit(f"recall found too little for '{query}'")
        peaks.append(int(lines[-1]) / (2**20 if sys.platform == "darwin" else 2**10))
        ratios.append(statistics.median(cpu(root, *command) / cpu(root, *YARDSTICK) for _ in range(ROUNDS)))
    return max(ratios), max(peaks)


def main() -> bool:
    holds, seconds = True, {}
    for count, most in MAX_RATIO.items():
        with corpus.scratch() as root:
            source = corpus.import_file(root, corpus.write(root, count))
            taken = {"import": cpu(root, COMMAND, "import", source), "verify": cpu(root, COMMAND, "verify")}
            ratio, megabytes = recall(root)
            for path in (root / "src").iterdir():
                path.write_text("import os\n" + path.read_text())
            taken["verify after editing every file"] = cpu(root, COMMAND, "verify")
            edited, _ = recall(root)
        print(f"{count} memories: recall {ratio:.1f}x, {edited:.1f}x after edits, {megabytes:.0f} MB")
        holds = holds and max(ratio, edited) <= most and megabytes <= MAX_MEGABYTES
        seconds[count] = taken
    (few, small), (many, large) = seconds.items()
    for name in small:
        growth = (large[name] / many) / (small[name] / few)
        print(f"{name}: {small[name]:.1f} s and {large[name]:.1f} s, {growth:.2f}x for each memory")
        holds = holds and growth <= MAX_GROWTH
    return holds


if __name__ == "__main__":
    sys.exit(not main())
