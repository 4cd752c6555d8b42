"""Warm, validated recall over 1,000 memories, beside memcite. Needs `pip install memcite==1.0.1`."""

import statistics
import sys
import time

import corpus
from agentic_memory import FileRef, Memory

import stilltrue

COUNT, RESULTS, ROUNDS = 1000, 5, 100
# memcite wants every word of a query in a memory, so these are ones for which both find enough.
QUERIES = ("socket", "encoding", "error", "header", "list return")


def main() -> bool:
    with corpus.scratch() as root, stilltrue.open(root) as repository:
        rows = corpus.write(root, COUNT)
        repository.memory.import_file(corpus.import_file(root, rows))
        peer = Memory(root)
        for text, path, start, end in rows:
            peer.add(text, evidence=FileRef(path, lines=(start, end)))
        recalls = {
            "stilltrue": lambda query: repository.memory.recall(query, k=RESULTS).memories,
            "memcite": lambda query: peer.query(query, limit=RESULTS).memories,
        }
        times: dict[str, list[float]] = {name: [] for name in recalls}
        for query in QUERIES * ROUNDS:
            for name, recall in recalls.items():
                started = time.perf_counter()
                found = recall(query)
                times[name].append(time.perf_counter() - started)
                if len(found) != RESULTS:
                    sys.exit(f"{name} found {len(found)} memories for '{query}'")
    ours, theirs = (1000 * statistics.median(each) for each in times.values())
    print(f"stilltrue {ours:.2f} ms, memcite {theirs:.2f} ms: {ours / theirs:.2f}x")
    return ours < theirs


if __name__ == "__main__":
    sys.exit(not main())
