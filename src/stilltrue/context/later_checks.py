"""Checks memories for the hooks, which then find the results cached. These are jobs of `hooks/worker.py`."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from zlib import crc32

from stilltrue.citations import Checker, cache
from stilltrue.context import later
from stilltrue.memory import lifetime, packets
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

_MAX_PACKETS = 4
"""A touch brings only the first few packets. The hook that needs more asks for them."""


def check(workspace: Workspace, words: Sequence[str]) -> None:
    """Check what a hook could not. The words are its session, the ids in one string, and the files."""
    session, ids, *paths = words
    tiers = Tiers.of(workspace)
    lifetime.renew_awaited(tiers)
    with workspace.citations.checker() as checker:
        candidates = Candidates(tiers, checker, session)
        # The hook may have got no further than opening the stores, and its brief is then still to come.
        _verify(candidates, candidates.constraints() + candidates.lasting())
        groups = [candidates.at(path) + candidates.resting_on(path) for path in paths]
        groups.append([each for id in ids.split() for each in candidates.of(id, "")])
        for group in groups:
            for id in _verify(candidates, group)[:_MAX_PACKETS]:
                packets.packet_for(*candidates.stored_form(id), checker)
            checker.results.save()


def sweep(workspace: Workspace, _: Sequence[str], until: float) -> None:
    """Check the memories of the files that have changed, before any hook asks. Those with most go first.

    This is done once for a commit, and goes on where it last stopped. It ends at the time `until`, and gives
    way to any other job.
    """
    tiers, checkout = Tiers.of(workspace), workspace.checkout
    with workspace.citations.checker() as checker:
        key = cache.key("swept", crc32(os.fsencode(checkout.git_dir)), checker.branches.head)
        done, count = checker.results.get(key) or (0, 1)
        if done >= count or time.monotonic() > until:
            return
        candidates, paths = Candidates(tiers, checker), _changed_files(tiers, checker)
        while done < len(paths) and time.monotonic() < until and not later.is_deleted(checkout):
            if any(not name.startswith("sweep-") for name in later.queued(checkout)):
                later.queue(checkout, "sweep", str(time.time_ns()))
                break
            _verify(candidates, candidates.at(paths[done]))
            checker.results.save()
            done += 1
        checker.results.put(key, (done, len(paths)))


def _changed_files(tiers: Tiers, checker: Checker) -> list[str]:
    counts = Counter[str]()
    for store in tiers.stores(notes=False):
        for path, blob in store.cited_files():
            if blob and blob != checker.tree.blob(path):
                counts[path] = len(store.citing([path]))
    return sorted(counts, key=lambda path: (-counts[path], path))


def _verify(candidates: Candidates, wanted: Iterable[Candidate]) -> list[str]:
    """Find out all that a hook could want to know of some memories, and return the ids of the stale ones."""
    stale = {}
    for candidate in wanted:
        if later.is_deleted(candidates.tree.checkout):
            return []
        memory = candidates.verify(candidate)
        candidates.keep_standing(candidate)
        if memory:
            candidates.with_clashes(candidates.wordings(memory)[0])
            if memory.stale and not memory.verdict:
                stale[memory.id] = True
    return list(stale)
