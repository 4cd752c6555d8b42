"""Memories: facts with citations, served only while the work tree backs them."""

from stilltrue.memory.api import Memories
from stilltrue.memory.model import (
    KINDS,
    TIERS,
    Change,
    Imported,
    Memory,
    NearDuplicateError,
    Recalled,
    Similar,
    Written,
)
from stilltrue.memory.tables import MemoryTables
from stilltrue.memory.workspace import Workspace

__all__ = [
    "KINDS",
    "TIERS",
    "Change",
    "Imported",
    "Memories",
    "Memory",
    "MemoryTables",
    "NearDuplicateError",
    "Recalled",
    "Similar",
    "Workspace",
    "Written",
]
