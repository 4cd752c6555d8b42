"""Keeps memories, which are facts with citations that are served only while the work tree backs them."""

from stilltrue.memory.model import (
    KINDS,
    TIERS,
    AuditEntry,
    Change,
    Imported,
    Memory,
    MemoryStatus,
    NearDuplicateError,
    Recalled,
    Similar,
    Wording,
    Written,
)

__all__ = [
    "KINDS",
    "TIERS",
    "AuditEntry",
    "Change",
    "Imported",
    "Memory",
    "MemoryStatus",
    "NearDuplicateError",
    "Recalled",
    "Similar",
    "Wording",
    "Written",
]
