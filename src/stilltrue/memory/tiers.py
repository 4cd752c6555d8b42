"""Holds a workspace's tiers of memory, and decides which of their memories the acting agent may see."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from stilltrue import config
from stilltrue.base import clock, fields
from stilltrue.errors import InputError
from stilltrue.journal import Event, Journal, UnwritableError
from stilltrue.memory import tombstones
from stilltrue.memory.facts.index import Facts
from stilltrue.memory.record import REVISE, Content, Record, Version
from stilltrue.memory.status import is_unmerged, versions_here
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tables import MemoryTables
from stilltrue.workspace import Workspace, agent_name

SESSION_DAYS = 7
MIN_GRACE_DAYS = 28
MIN_ID_LENGTH = 4
MAX_STEPS = 2000
"""A tombstone lists at most this many steps, which keeps it within the size of an event."""


class Tiers:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        checkout, settings = workspace.checkout, workspace.settings
        self.settings = settings.memory
        # Preferences and notes have journals of their own, so that sharing the repository's cannot leak them.
        personal = Journal(
            os.path.join(settings.data_folder, "personal.db"), [MemoryTables()], is_in_git=False
        )
        notes_path = os.path.join(checkout.state_folder, "sessions.db")
        notes = Journal(notes_path, [MemoryTables(keeps_tombstones=False)])
        days, own_days = self.settings.expire_days, settings.personal_days
        grace_days, review = max(days, MIN_GRACE_DAYS), self.settings.review.on
        self.facts = Facts(workspace)
        amend, rules = self.facts.unless_deleted, workspace.read_check
        self.repository = MemoryStore(
            "repository", workspace.journal, days, grace_days, review, amend=amend, read_rules=rules
        )
        self.personal = MemoryStore("personal", personal, own_days, max(own_days, MIN_GRACE_DAYS))
        self.session = MemoryStore("session", notes, SESSION_DAYS, grace_days=0, read_rules=rules)

    @staticmethod
    def of(workspace: Workspace) -> "Tiers":
        return workspace.resource(Tiers)

    def for_judge(self, agent: str) -> "Tiers":
        """Return the same stores as an agent sees and writes them, with paths starting at the root."""
        from copy import copy

        tiers = copy(self)
        tiers.workspace = copy(self.workspace)
        tiers.workspace.agent = agent_name(agent)
        tiers.workspace.folder = self.workspace.checkout.root
        vars(tiers).pop("_screened_agent", None)
        return tiers

    def for_verdicts(self, judge: str | None) -> "Tiers":
        """Return the stores as `judge` writes them, or else the acting agent, or else some model."""
        self.require_on(for_people=True)
        acting = self.workspace.agent
        return self.for_judge((judge or "").strip() or acting or ("" if judge == "" else "model"))

    def close(self) -> None:
        for store in (self.facts.store, self.personal, self.session):
            store.journal.close()

    def switch(self) -> config.Switch:
        """Return whether memory is on, and what decided that. Opting out only ever turns it off."""
        if self.settings.enabled.on:
            if os.path.exists(self.opt_out_file(everywhere=True)):
                return config.Switch(False, "your 'opt-out --everywhere'")
            if os.path.exists(self.opt_out_file(everywhere=False)):
                return config.Switch(False, "your 'opt-out' in this clone")
        return self.settings.enabled

    def require_on(self, *, for_people: bool) -> None:
        """Refuse an agent if memory is off. A person may still manage what is stored, unless `for_people`."""
        on, reason = self.switch()
        if not on and (for_people or self.workspace.agent):
            raise InputError(f"memory is off, because of {reason}")

    def opt_out_file(self, *, everywhere: bool) -> str:
        folder = self.workspace.settings.user_folder if everywhere else self.workspace.checkout.state_folder
        return os.path.join(folder, "opted-out")

    def is_shared(self) -> bool:
        """Return whether other clones may be using this one's memories."""
        from stilltrue.sharing.mirror import Mirror

        return Mirror(self.repository.journal).exists()

    def written_stores(self, *, notes: bool = True) -> list[MemoryStore]:
        """Return the stores that have been written to, the most trusted first. Promoted facts are not one."""
        stores = (self.repository, self.personal, self.session) if notes else (self.repository, self.personal)
        return [store for store in stores if store.journal.exists()]

    def stores(self, *, notes: bool = True) -> list[MemoryStore]:
        """Return the store of promoted facts, brought up to date with the work tree, and then the others."""
        self.facts.refresh()
        written = self.written_stores(notes=notes)
        if self.repository in written:
            if self.facts.just_loaded:
                self._note_promotions(self.facts.just_loaded)
                self.facts.just_loaded = []
            self.facts.promotions = self.repository.promotions()
        return [self.facts.store, *written] if self.facts.reviewed else written

    def store_for(self, content: Content) -> MemoryStore:
        if content.session:
            return self.session
        return self.personal if content.kind == "preference" else self.repository

    def is_visible(self, record: Record, session: str | None = None) -> bool:
        """Return whether the acting agent may see a memory in one session, or with None in any."""
        if self.workspace.agent in record.content.hidden_from:
            return False
        return session is None or record.content.session in ("", session)

    def is_listed(self, record: Record, session: str | None = None) -> bool:
        """Return what `is_visible` does, but for only one of a promoted fact and its original memory."""
        if record.id in self.facts.reviewed and bool(record.file) != self._prefers_file(record.id):
            return False
        return self.is_visible(record, session)

    def may_inject(self, record: Record, session: str) -> bool:
        """Return whether a memory's text may be put before someone who did not ask for it."""
        return self.is_listed(record, session) and record.trusts(record.versions[0])

    def is_promoted(self, record: Record) -> bool:
        """Return whether a memory was ever written to a file, which this checkout may lack."""
        return self.repository.journal.exists() and bool(self.repository.last_promotion(record.id))

    def learn_promotions(self) -> None:
        """Find the promotions that git shows and the journal lacks, as when the promoter has not synced."""
        from stilltrue.memory.facts import history

        self._note_promotions(history.filed(self.workspace.checkout).ids)

    def unfiled_revision(self, record: Record) -> Version | None:
        """Return a revision made since the memory was promoted, in a checkout that lacked the file."""
        revision = next((version for version in record.versions if version.event.type == REVISE), None)
        fact = self.facts.get(record.id) if revision else None
        if not revision or not fact or fact.content == revision.content._replace(task=fact.content.task):
            return None
        # Ids start with the time.
        promotion = self.repository.last_promotion(record.id)
        if not promotion or revision.event.id <= promotion:
            return None
        with self.workspace.citations.checker() as checker:
            return revision if revision in versions_here(record, checker) else None

    def find(self, id: str) -> tuple[MemoryStore, Record]:
        """Return the one memory whose id starts with `id`, and its store."""
        prefix = _prefix(id)
        every = ((s, record) for s in self.stores() for record in s.records(s.starting_with(prefix)))
        found = [(store, record) for store, record in every if self.is_listed(record)]
        _require_one(prefix, [record.id for _, record in found])
        return found[0]

    def find_even_if_erased(self, id: str) -> str:
        """Return the whole id of one of the repository's memories, even if it has been forgotten."""
        prefix = _prefix(id)
        query = "SELECT DISTINCT record FROM events WHERE record >= ? AND record < ? LIMIT 6"
        ids = [row[0] for row in self.repository.rows(query, prefix, f"{prefix}~")]
        memories = [id for id in ids if tombstones.known(self.repository.journal.events(id))]
        return _require_one(prefix, memories)

    def event(self, store: MemoryStore, type: str, record: Record | None, body: fields.Json) -> Event:
        """Make a memory's next event, which counts as a use of it, or the first event of a new record."""
        events = record.events if record else ()
        return self._event(type, events, {**body, "lasts_days": store.days}, clock.now())

    def tombstone(self, type: str, events: Sequence[Event], **body: object) -> Event:
        covers = fields.as_json(tombstones.steps(tombstones.known(events))[-MAX_STEPS:], defaults=False)
        return self._event(type, events, {**body, "covers": covers}, clock.earliest())

    def _event(self, type: str, events: Sequence[Event], body: fields.Json, at: float) -> Event:
        # Renewals are dropped as newer ones arrive, so nothing may depend on them for its order.
        seen = [event for event in events if event.type != tombstones.RENEW]
        id = events[0].record if events else os.urandom(8).hex()
        body = {"agent": self._screened_agent, **body} if self.workspace.agent else body
        return Event.new(type, id, seen, at, self.workspace.author, body)

    def _note_promotions(self, prefixes: Sequence[str]) -> None:
        store = self.repository
        filed = {id for prefix in prefixes for id in store.starting_with(prefix)}
        if unknown := filed - store.promotions().keys():
            with suppress(UnwritableError):
                store.note_promotions(unknown)

    def _prefers_file(self, id: str) -> bool:
        """Return whether a promoted fact's file is served in place of the stored memory.

        It is once the file is reviewed, or if the memory has expired, has gone or waits for a branch. A
        revision made in this clone that has not reached the file counts as an edit of the file would.
        """
        record = self.repository.find(id)
        if not record or record.is_expired(self.repository.days, clock.now()):
            return True
        if not self.facts.reviewed[id] and id not in self.facts.once_reviewed:
            with self.workspace.citations.checker() as checker:
                return is_unmerged(record, checker)
        revision = self.unfiled_revision(record)
        return not (revision and revision.event.mine)

    @cached_property
    def _screened_agent(self) -> str:
        from stilltrue import screen

        screen.refuse("the agent's name", self.workspace.agent)
        return self.workspace.agent


def _prefix(id: str) -> str:
    prefix = id.strip().lower()
    if len(prefix) < MIN_ID_LENGTH or not (prefix.isascii() and prefix.isalnum()):
        raise InputError(f"a memory's id, or its first {MIN_ID_LENGTH} or more characters, is needed")
    return prefix


def _require_one(prefix: str, ids: Sequence[str]) -> str:
    if not ids:
        raise InputError(f"no memory has the id {prefix[:16]}; 'stilltrue list' shows the ids")
    if len(ids) > 1:
        raise InputError(f"{prefix} could be {' or '.join(ids)}; give more of the id")
    return ids[0]
