"""Warm, validated recall over 1,000 memories, beside memcite. Needs `pip install memcite==1.0.1`."""

import json
import statistics
import sys
import time

import corpus
from agentic_memory import FileRef, Memory

import stilltrue

COUNT, RESULTS, ROUNDS = 1000, 5, 100
# memcite wants every word of a query in a memory, so these are ones for which both find enough.
QUERIES = ("document", "schema", "error", "task", "module")


def main() -> bool:
    cited = corpus.sample(corpus.SMALL.projects, COUNT)
    with corpus.repository(corpus.SMALL) as (root, source), stilltrue.open(root) as repository:
        # Lines are the only citation that both can make.
        peer, rows = Memory(root), []
        for each in cited:
            text = corpus.sentence(each)
            peer.add(text, evidence=FileRef(each.path, lines=(each.start, each.end)))
            rows.append({"text": text, "citations": [f"{each.path}:{each.start}-{each.end}"]})
        source.write_text("\n".join(map(json.dumps, rows)))
        repository.memory.import_file(source)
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
