"""Checks memories for the hooks, which then find the results cached. These are jobs of `hooks/worker.py`."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from zlib import crc32

from stilltrue.base import budget
from stilltrue.citations import Checker, cache
from stilltrue.context import later
from stilltrue.memory import lifetime, packets
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

_BUDGET_OF_SWEEP, _MAX_SWEPT = 30_000, 1000
"""A sweep is only a guess at what will be wanted, so it stops after a few seconds."""


def check(workspace: Workspace, words: Sequence[str]) -> None:
    """Check what a hook could not. The words are its session, the ids in one string, and the files."""
    session, ids, *paths = words
    tiers = Tiers.of(workspace)
    lifetime.renew_awaited(tiers)
    with workspace.citations.checker() as checker:
        candidates = Candidates(tiers, checker, session)
        # The hook may have got no further than opening the stores, and its brief is then still to come.
        wanted = candidates.constraints() + candidates.lasting()
        wanted += [each for id in ids.split() for each in candidates.of(id, "")]
        wanted += [each for path in paths for each in candidates.at(path) + candidates.resting_on(path)]
        stale = _verify(candidates, wanted)
        checker.results.save()
        _make_packets(candidates, checker, stale)


def sweep(workspace: Workspace, _: Sequence[str]) -> None:
    """Check the memories of the files that have changed, before any hook asks. Those with most go first.

    This is done once for a commit. It gives way to any other job, and then goes on where it was.
    """
    tiers, checkout = Tiers.of(workspace), workspace.checkout
    with workspace.citations.checker() as checker:
        key = cache.key("sweep", crc32(os.fsencode(checkout.git_dir)), checker.branches.head)
        candidates, done = Candidates(tiers, checker), checker.results.get(key) or 0
        paths = _changed_files(tiers, checker) if done < _MAX_SWEPT else []
        with budget.limited(_BUDGET_OF_SWEEP):
            for at, path in enumerate(paths[done:_MAX_SWEPT], done):
                if any(not name.startswith("sweep-") for name in later.queued(checkout)):
                    later.queue(checkout, "sweep", str(time.time_ns()))
                    checker.results.put(key, at)
                    return
                _verify(candidates, candidates.at(path))
                checker.results.save()
                if candidates.postponed:
                    break
        checker.results.put(key, _MAX_SWEPT)


def _changed_files(tiers: Tiers, checker: Checker) -> list[str]:
    counts = Counter[str]()
    for store in tiers.stores(notes=False):
        for path, blob in store.cited_files():
            if blob and blob != checker.tree.blob(path):
                counts[path] = len(store.citing([path]))
    return sorted(counts, key=lambda path: (-counts[path], path))


def _verify(candidates: Candidates, wanted: Iterable[Candidate]) -> list[str]:
    """Find out all that a hook could want to know of some memories, and return the ids of the stale ones."""
    stale = []
    for candidate in {(each.store.tier, each.id): each._replace(moved_to="") for each in wanted}.values():
        if memory := candidates.verify(candidate):
            candidates.keep_standing(candidate)
            candidates.with_clashes(candidates.wordings(memory)[0])
            stale += [memory.id] if memory.stale and not memory.verdict else []
    return stale


def _make_packets(candidates: Candidates, checker: Checker, ids: Sequence[str]) -> None:
    for id in ids:
        packets.packet_for(*candidates.stored_form(id), checker)
        checker.results.save()
