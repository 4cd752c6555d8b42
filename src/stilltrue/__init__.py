"""Memory for AI coding agents that is served only while the code still backs it.

Start with `stilltrue.open(path)`. Everything outside `__all__` is private.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stilltrue.citations import Citation
    from stilltrue.errors import InputError, OutsideError, StilltrueError, StilltrueWarning
    from stilltrue.memory import Change, Imported, Memory, NearDuplicateError, Recalled, Similar, Written
    from stilltrue.repository import Repository, open

__all__ = [
    "Change",
    "Citation",
    "Imported",
    "InputError",
    "Memory",
    "NearDuplicateError",
    "OutsideError",
    "Recalled",
    "Repository",
    "Similar",
    "StilltrueError",
    "StilltrueWarning",
    "Written",
    "open",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every command is a fresh process, so importing the package must cost nothing.
        if name in __all__:
            from importlib import import_module

            for part in ("errors", "citations", "memory", "repository"):
                if found := getattr(import_module(f"stilltrue.{part}"), name, None):
                    return found
        raise AttributeError(f"module 'stilltrue' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
