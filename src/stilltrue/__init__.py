"""Memory for AI coding agents that is served only while the code still backs it.

Start with `stilltrue.open(path)`. Everything outside `__all__` is private.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stilltrue.citations import Citation
    from stilltrue.errors import InputError, OutsideError, StilltrueError, StilltrueWarning
    from stilltrue.memory import (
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
    from stilltrue.repository import Repository, open
    from stilltrue.sharing import SetAside, Synced

__all__ = [
    "AuditEntry",
    "Change",
    "Citation",
    "Imported",
    "InputError",
    "Memory",
    "MemoryStatus",
    "NearDuplicateError",
    "OutsideError",
    "Recalled",
    "Repository",
    "SetAside",
    "Similar",
    "StilltrueError",
    "StilltrueWarning",
    "Synced",
    "Wording",
    "Written",
    "open",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every command is a fresh process, so importing the package must cost nothing.
        if name in __all__:
            from importlib import import_module

            for part in ("errors", "citations", "memory", "repository", "sharing"):
                if found := getattr(import_module(f"stilltrue.{part}"), name, None):
                    return found
        raise AttributeError(f"module 'stilltrue' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
