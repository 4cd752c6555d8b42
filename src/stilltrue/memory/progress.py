"""Tells other clones how a branch's work went on, since they may only ever see its squash."""

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.git.landing import Landing
from stilltrue.journal import Event
from stilltrue.memory import tables, unmerged
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.tombstones import PROGRESS

_MAX_MEMORIES = 200


def report(tiers: Tiers) -> None:
    """Add newer marks to what this clone has learned on branches, where the stored ones no longer fit."""
    store, events = tiers.repository, []
    with tiers.workspace.citations.checker() as checker:
        for record in store.records(store.with_key(tables.OWN_WORK, _MAX_MEMORIES)):
            for version in record.versions:
                if not (version.event.mine and version.is_of_branch and "work" in version.event.data):
                    continue
                moment = unmerged.moment_of(record, version)
                # The author's clone is the one that knows, and the answer changes only when these move.
                branches = checker.branches
                tips = branches.tips(moment.branch) if moment.branch else branches.head
                key = unmerged.notes_key(f"reported at {tips}", moment)
                if checker.results.get(key):
                    continue
                landing = Landing(branches, moment, unmerged.seen_commits(moment, checker))
                if progress := landing.progress(screen.find):
                    # It counts neither as a use nor as a person's touch.
                    body = {"agent": version.event.data.get("agent"), "lasts_days": record.lasts_days}
                    body |= {"version": version.event.id, **fields.as_json(progress)}
                    given = {name: value for name, value in body.items() if value}
                    author = version.event.author
                    events.append(Event.new(PROGRESS, record.id, [version.event], record.used, author, given))
                else:
                    checker.results.put(key, True)
    if events:
        store.journal.append(events)
