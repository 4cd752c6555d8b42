"""Keeps the journal, which is the immutable events in SQLite from which every table is derived."""

from stilltrue.journal.event import Event, ancestors, in_causal_order
from stilltrue.journal.journal import Journal, Projection, UnwritableError

__all__ = ["Event", "Journal", "Projection", "UnwritableError", "ancestors", "in_causal_order"]
