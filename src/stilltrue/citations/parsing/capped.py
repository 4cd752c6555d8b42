"""Runs the readers of languages under a cap on memory and time.

tree-sitter can take memory that grows with the square of a file's length. It takes most of it in one step at
the end of the file, calls nothing back during that step, and crashes if it is refused. So all but the
shortest texts are read in another process, which is started for the first of them and ends with the pass.
"""

import _thread
import atexit
import os
from typing import TYPE_CHECKING, Any

from stilltrue.base import budget
from stilltrue.citations import languages
from stilltrue.citations.parsing.stream import MAX_TOKENS, TooCostly, Unparsable, Views
from stilltrue.errors import OutsideError

if TYPE_CHECKING:
    from stilltrue.system.confined import Confined

MAX_MEGABYTES = 400
MAX_SECONDS = 10
HARMLESS_BYTES = 1024
"""The worst that is known for a text of this length is 40 MB and a tenth of a second."""
_SECONDS_PER_CHARACTER = 0.000_005
_SECONDS_IN_A_HOOK = 0.1
_LARGE = 2**18
"""A text so long gets a fresh process, so that its fate does not depend on what was read before."""
_LONGEST_BUT_NOTEBOOKS = 4 * 2**20
_COPIES_OF_A_NOTEBOOK = 5


def run(function: str, text: str) -> Any:
    """Call a `module:name` of the `languages` package on a text. Raise `TooCostly` if it passes the cap."""
    if len(text) <= HARMLESS_BYTES and len(text.encode()) <= HARMLESS_BYTES:
        return languages.load(function)(text)
    from stilltrue.system.confined import OutOfMemory, OutOfTime

    megabytes = MAX_MEGABYTES + _COPIES_OF_A_NOTEBOOK * max(len(text) - _LONGEST_BUT_NOTEBOOKS, 0) // 2**20
    is_hasty = budget.is_limited()
    seconds = (_SECONDS_IN_A_HOOK if is_hasty else MAX_SECONDS) + len(text) * _SECONDS_PER_CHARACTER
    try:
        kind, result = _process.call(function, text, megabytes, seconds)
    except OutOfMemory:
        raise TooCostly(f"its parser needs over {megabytes} MB of memory, or crashes") from None
    except OutOfTime:
        if is_hasty:
            raise budget.Spent from None
        raise TooCostly(f"its parser needs over {seconds:.0f} seconds") from None
    if kind == "failed":
        raise RuntimeError(f"{function} failed: {result}")
    if kind == "unparsable":
        raise TooCostly(result) if result else Unparsable
    return Views.unpack(result) if kind == "views" else result


def answer(function: str, text: str) -> tuple[str, object]:
    """Do the work of `run` in the other process, and return what it gave as plain data."""
    try:
        result = languages.load(function)(text)
        if isinstance(result, Views) and any(
            len(each.tokens) > MAX_TOKENS for each in result.streams.values()
        ):
            raise TooCostly(f"it has over {MAX_TOKENS:,} tokens")
    except TooCostly as error:
        return "unparsable", str(error)
    except (Unparsable, RecursionError):
        return "unparsable", ""
    except MemoryError:
        raise
    except Exception:
        from traceback import format_exc

        return "failed", format_exc()
    return ("views", result.pack()) if isinstance(result, Views) else ("plain", result)


def stop() -> None:
    """End the process, if there is one. The next text starts another."""
    with _process.lock:
        _process.close()


class _Process:
    """This is the one process that all threads take turns to use, so that they share one cap."""

    def __init__(self) -> None:
        self.lock = _thread.allocate_lock()  # A hook does not pay for importing `threading`.
        self._running: Confined | None = None

    def call(self, function: str, text: str, megabytes: int, seconds: float) -> Any:
        with self.lock:
            try:
                return self._call(function, text, megabytes, seconds)
            except OutsideError:  # It was killed from outside, which should not end a long import.
                return self._call(function, text, megabytes, seconds)

    def _call(self, function: str, text: str, megabytes: int, seconds: float) -> Any:
        from stilltrue.system.confined import Confined

        if len(text) > _LARGE:
            self.close()
        running, self._running = self._running or Confined(f"{__name__}:answer", megabytes << 20), None
        result = running.call(seconds, function, text)
        self._running = running
        if len(text) > _LARGE:
            self.close()
        return result

    def close(self) -> None:
        running, self._running = self._running, None
        if running:
            running.close()

    def leave_to_parent(self) -> None:
        if self._running:
            self._running.disown()
        self.lock, self._running = _thread.allocate_lock(), None


_process = _Process()
atexit.register(_process.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.leave_to_parent)
