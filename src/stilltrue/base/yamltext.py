"""Loads YAML 1.2, and refuses duplicate keys."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from stilltrue.base import files, strictjson

_MAX_ALIASED_NODES = 10_000
_MAX_ALIASED_CHARACTERS = 2**26


def load(text: str) -> object:
    """Return a document that a person wrote for us. Raises ValueError, with a message of one line."""
    # Pasted from a web page, it looks like indentation, and YAML takes it for part of a key or a value.
    if found := re.search(r"(?m)^ *+(?:- ++)*+(?:-|[\w-]++: *+)?[\xa0\u202f\u3000]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"line {line} has a no-break or wide space; replace it with an ordinary one")
    return load_any(text)


def load_any(text: str) -> object:
    """Load another program's YAML, without the check for mistakes that people make."""
    # The parser overflows its stack on deep nesting, written out or made of aliases, and ends the process.
    if re.search(r"[?:-](?:[ \t]+[?:-]){100}|[\r\n][ \t]{200}", text):
        raise ValueError("it is nested too deeply")
    document = _on_lasting_thread(lambda: _parse(text))
    if strictjson.is_too_deep(document):
        raise ValueError("it is nested too deeply")
    return document


def _parse(text: str) -> object:
    import yaml_rs

    # Each use of an alias is a copy, and one node can be as long as the text.
    nodes = min(_MAX_ALIASED_NODES, _MAX_ALIASED_CHARACTERS // (len(text) + 1) + 1)
    limits = yaml_rs.AliasLimits(max_total_replayed_events=nodes)
    try:
        return yaml_rs.loads(text, parse_datetime=False, alias_limits=limits)
    except (ValueError, TypeError) as error:
        first, *rest = str(error).strip().splitlines()
        raise ValueError(f"{first}: {rest[-1].strip()}" if rest else first) from None


def _on_lasting_thread(work: Callable[[], object]) -> object:
    """Run `work` on a thread that never ends. yaml_rs can crash the process once one that used it has."""
    import threading

    if threading.current_thread() is threading.main_thread():
        return work()
    from concurrent.futures import Future

    result: Future[object] = Future()
    _start_worker(os.getpid())((work, result))
    return result.result()


@cache
def _start_worker(process_id: int) -> Callable[[Any], None]:
    """Start one worker for each process, as none survives a fork, and return the function that queues a job.

    It is no `ThreadPoolExecutor`, since that refuses work once the main thread has ended.
    """
    import queue
    import threading

    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            work, result = jobs.get()
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=serve, daemon=True).start()
    return jobs.put


class Cache:
    """Keeps documents as they were last parsed, by their text. A hook cannot afford to import the parser."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._saved: dict[str, object] | None = None
        self._used: dict[str, object] = {}

    def load(self, text: str) -> object:
        if self._saved is None:
            self._saved = {}
            with suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
                self._saved = dict(json.load(file))
        self._used[text] = self._saved[text] if text in self._saved else load(text)
        return self._used[text]

    def save(self) -> None:
        if self._used.keys() <= (self._saved or {}).keys():
            return
        with suppress(OSError, ValueError, TypeError):
            # JSON would turn a key such as 1 into "1".
            exact = {text: each for text, each in self._used.items() if json.loads(json.dumps(each)) == each}
            files.write(self._path, json.dumps(exact).encode())
