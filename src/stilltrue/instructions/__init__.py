"""Works out which instruction files apply to a path and an agent, and which each host loads by itself."""

from stilltrue.instructions.selection import AGENTS, Instruction, applying, merged, with_copies

__all__ = ["AGENTS", "Instruction", "applying", "merged", "with_copies"]
