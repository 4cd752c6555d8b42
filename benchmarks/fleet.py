"""Workers, each a process with its own clone, drain one queue, and so does a plain loop on the same server.

Needs the `postgres` extra and PostgreSQL's server programs. It starts a server of its own, with the default
durability, and crashes and restarts it when half of the items are done. Exits 0 if no item is claimed twice
or missed, the history is whole, batches reach a twentieth of the plain loop's rate, and no worker starves.
"""

import argparse
import json
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

import stilltrue

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.sharing.cluster import Cluster

URL = "STILLTRUE_POSTGRES_URL"
CLAIM = """UPDATE plain SET state = 'claimed' WHERE n = ANY(ARRAY(
    SELECT n FROM plain WHERE state = 'todo' ORDER BY n LIMIT %s FOR UPDATE SKIP LOCKED)) RETURNING n"""
TARGET = 20
Worker = Callable[[str, int], Iterator[list[str]]]
shared: dict[str, Any] = {}


class Load(NamedTuple):
    workers: int
    items: int
    batch: int


class Drained(NamedTuple):
    rate: float
    is_sound: bool
    fewest: int
    """The items of the worker that got the fewest."""


def with_stilltrue(clone: str, batch: int) -> Iterator[list[str]]:
    with stilltrue.open(clone) as repository:
        queues = repository.queues
        while claims := queues.claim("work", batch, lease="1h", shared=True):
            queues.done(*claims)
            yield [claim.item for claim in claims]


def with_skip_locked(url: str, batch: int) -> Iterator[list[str]]:
    with psycopg.connect(url, autocommit=True) as connection:
        while numbers := [n for (n,) in connection.execute(CLAIM, [batch])]:
            connection.execute("UPDATE plain SET state = 'done' WHERE n = ANY(%s)", [numbers])
            yield [f"item-{n}" for n in numbers]


def join(start: Any, done: Any) -> None:
    shared.update(start=start, done=done)


def work(worker: Worker, place: str, batch: int) -> tuple[list[str], float, float]:
    """Returns the items that it claimed, when it began, and when it last recorded some as done."""
    shared["start"].wait()
    claimed, began = [], time.time()
    last = began
    for items in worker(place, batch):
        claimed += items
        last = time.time()
        with shared["done"].get_lock():
            shared["done"].value += len(items)
    return claimed, began, last


def drain(name: str, worker: Worker, places: list[str], load: Load, crash: Any = None) -> Drained:
    context = multiprocessing.get_context("spawn")
    start, done = context.Barrier(len(places)), context.Value("i")
    with ProcessPoolExecutor(len(places), context, join, (start, done)) as pool:
        running = [pool.submit(work, worker, place, load.batch) for place in places]
        if crash:
            while done.value < load.items // 2 and not all(each.done() for each in running):
                time.sleep(0.02)
            name += f", server crashed after {done.value:,}"
            stopped = time.monotonic()
            crash.stop(crash=True)
            crash.start()
            name += f" and away for {time.monotonic() - stopped:.1f} s of the time"
        taken, began, ended = zip(*(each.result() for each in running), strict=True)
    claimed, seconds = [item for each in taken for item in each], max(ended) - min(began)
    twice, missed = len(claimed) - len(set(claimed)), load.items - len(set(claimed))
    shares = sorted(map(len, taken))
    print(
        f"{name}: {load.items:,} items in {seconds:.1f} s, {load.items / seconds:,.0f} a second; {twice} "
        f"claimed twice, {missed} missed; load {os.getloadavg()[0]:.0f}\n  each worker's share: {shares}",
        flush=True,
    )
    return Drained(load.items / seconds, not twice and not missed, shares[0])


def through_remote(name: str, folder: Path, load: Load, crash: Any = None) -> Drained:
    def git(*args: str) -> None:
        subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True)

    folder.mkdir()
    git("init", "first")
    git("-C", "first", "commit", "--allow-empty", "-m", folder.name)
    git("clone", "--bare", "first", "origin.git")
    *clones, adder, observer = [str(folder / f"clone{n}") for n in range(load.workers + 2)]
    for clone in (*clones, adder, observer):
        git("clone", (folder / "origin.git").as_uri(), clone)
    items = [f"item-{n}" for n in range(load.items)]
    with stilltrue.open(adder) as repository:
        repository.queues.add("work", items, shared=True)
    # The server's recovery should not be timed replaying and writing this set-up.
    if crash:
        with psycopg.connect(crash.url(), autocommit=True) as connection:
            connection.execute("CHECKPOINT")
    os.sync()
    drained = drain(name, with_stilltrue, clones, load, crash)
    return drained._replace(is_sound=is_history_whole(observer, items) and drained.is_sound)


def is_history_whole(fresh_clone: str, items: list[str]) -> bool:
    with stilltrue.open(fresh_clone) as repository:
        repository.sharing.sync()
        done = repository.queues.report("work").done
    with closing(sqlite3.connect(Path(fresh_clone, ".git/stilltrue/journal.db"))) as journal:
        events = [json.loads(line) for (line,) in journal.execute("SELECT line FROM events")]
    found = Counter((event["type"], event.get("item")) for event in events)
    once = sum(found["queue.claim", item] == found["queue.done", item] == 1 for item in items)
    print(f"  in a fresh clone: {done:,} done, {once:,} with one claim and one completion", flush=True)
    return done == once == len(items)


def plainly(url: str, load: Load) -> Drained:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS plain")
        connection.execute("CREATE TABLE plain (n int PRIMARY KEY, state text DEFAULT 'todo')")
        connection.execute("CREATE INDEX ON plain (n) WHERE state = 'todo'")
        connection.execute("INSERT INTO plain SELECT generate_series(0, %s - 1)", [load.items])
        connection.execute("ANALYZE plain")
    return drain("SKIP LOCKED, with no crash", with_skip_locked, [url] * load.workers, load)


def compare(folder: Path, cluster: Cluster, load: Load) -> tuple[float, bool]:
    """Returns how many times faster the plain loop is, and whether both were sound."""
    print(f"Batches of {load.batch}", flush=True)
    ours = through_remote("PostgreSQL", folder, load, cluster)
    # The plain loop is over in a moment, so one run of it is mostly noise.
    plain = sorted(plainly(cluster.url(), load) for _ in range(3))[1]
    print(f"ratio: 1/{plain.rate / ours.rate:.1f} of the plain loop's rate\n", flush=True)
    return plain.rate / ours.rate, ours.is_sound and plain.is_sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("workers", 16), ("items", 10_000), ("batch", 100), ("single-items", 2000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parts = ("batches", "singles", "git")
    parser.add_argument("--only", choices=parts, help="run one of the three parts")
    options = parser.parse_args()
    load, chosen = Load(options.workers, options.items, options.batch), options.only or parts
    print(f"{load.workers} workers, {os.cpu_count()} cores", flush=True)
    holds = []
    with tempfile.TemporaryDirectory() as name, Cluster() as cluster:
        folder = Path(name)
        for variable in [
            each for each in os.environ if each.startswith(("STILLTRUE_", "GIT_", "XDG_", "PG"))
        ]:
            del os.environ[variable]
        (folder / ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n")
        os.environ.update({"HOME": name, URL: cluster.url()})
        if "batches" in chosen:
            ratio, is_sound = compare(folder / "batches", cluster, load)
            holds += [is_sound, ratio <= TARGET]
        if "singles" in chosen:
            holds.append(compare(folder / "singles", cluster, Load(load.workers, options.single_items, 1))[1])
        del os.environ[URL]
        if "git" in chosen:
            drained = through_remote(f"git, batches of {load.batch}", folder / "git", load)
            holds += [drained.is_sound, drained.fewest > 0]
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
