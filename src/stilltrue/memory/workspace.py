"""What every memory operation works in: the checkout, the three tiers, and who is acting."""

import os
from collections.abc import Sequence
from functools import cached_property

from stilltrue import clock, config, fields
from stilltrue.citations import Citations
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.journal import Event, Journal
from stilltrue.memory.record import FORGET, PRUNE, RENEW, Content, Record
from stilltrue.memory.store import Store
from stilltrue.memory.tables import MemoryTables

SESSION_DAYS = 7
SHORTEST_ID = 4


class Workspace:
    def __init__(
        self,
        checkout: Checkout,
        folder: str,
        settings: config.Config,
        journal: Journal,
        citations: Citations,
        agent: str,
    ) -> None:
        self.checkout = checkout
        self.folder = folder
        self.settings = settings.memory
        self.citations = citations
        self.agent = agent.strip().lower()
        if self.agent and not (len(self.agent) <= 64 and self.agent.isprintable()):
            raise InputError("an agent's name must be one line of at most 64 characters")
        # Preferences and notes have journals of their own, so that sharing the repository's cannot leak them.
        personal = Journal(os.path.join(settings.data_folder, "personal.db"), [MemoryTables()])
        notes = Journal(os.path.join(checkout.state_folder, "sessions.db"), [MemoryTables(tombstones=False)])
        self.repository = Store("repository", journal, self.settings.expire_days, self.settings.expire_days)
        self.personal = Store(
            "personal", personal, settings.personal.expire_days, settings.personal.expire_days
        )
        self.session = Store("session", notes, SESSION_DAYS, 0)

    def close(self) -> None:
        self.citations.close()
        for store in (self.repository, self.personal, self.session):
            store.journal.close()

    def stores(self, *, notes: bool = True) -> list[Store]:
        """The tiers that hold anything, the most trusted first."""
        tiers = (self.repository, self.personal, self.session)[: 2 + notes]
        return [store for store in tiers if store.journal.exists()]

    def store_for(self, content: Content) -> Store:
        if content.session:
            return self.session
        return self.personal if content.kind == "preference" else self.repository

    def shows(self, record: Record, session: str | None = None) -> bool:
        """Whether the acting agent may see a memory, in one session or with None in any."""
        content = record.content
        return self.agent not in content.hidden_from and (session is None or content.session in ("", session))

    def find(self, id: str) -> tuple[Store, Record]:
        """The memory whose id starts with `id`."""
        prefix = id.strip().lower()
        if len(prefix) < SHORTEST_ID or not (prefix.isascii() and prefix.isalnum()):
            raise InputError(f"a memory's id, or its first {SHORTEST_ID} or more characters, is needed")
        found = [
            (store, record)
            for store in self.stores()
            for record in store.records(store.starting_with(prefix))
            if self.shows(record)
        ]
        if not found:
            raise InputError(f"no memory has the id {prefix[:16]}; 'stilltrue list' shows the ids")
        if len(found) > 1:
            raise InputError(f"{prefix} could be {' or '.join(r.id for _, r in found)}; give more of the id")
        return found[0]

    def event(
        self, store: Store, type: str, record: Record | None, body: fields.Json, at: float | None = None
    ) -> Event:
        """The next event of a memory, or the first of a new one."""
        # Renewals are dropped as newer ones arrive, so nothing may depend on them for its order.
        seen: Sequence[Event] = [event for event in record.events if event.type != RENEW] if record else ()
        id = record.id if record else os.urandom(8).hex()
        if type not in (FORGET, PRUNE):
            body = {**body, "lasts_days": store.days}
        body = {"agent": self._screened_agent, **body} if self.agent else body
        return Event.new(type, id, seen, at or clock.now(), self.author, body)

    @cached_property
    def author(self) -> str:
        from stilltrue import screen

        name = self.checkout.user_name().partition("<")[0].partition("@")[0].strip()
        return name[:100] if name and name.isprintable() and not screen.find(name) else "unknown"

    @cached_property
    def _screened_agent(self) -> str:
        from stilltrue import screen

        screen.refuse("the agent's name", self.agent)
        return self.agent
