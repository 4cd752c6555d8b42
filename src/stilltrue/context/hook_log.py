"""Keeps each session's state, and what hooks sent and cost. If it is lost, something is only sent again.

The state holds ids and paths, the masked excerpts that `lessons.py` keeps, and no memory. The attributes of
`Window` and `HookState` are written to `hooks.db` by name, so renaming one changes the stored format.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from zlib import crc32

from stilltrue.base import clock, digests, sqlite
from stilltrue.base.textfile import escape_controls
from stilltrue.context.pack import Item, tokens
from stilltrue.errors import OutsideError
from stilltrue.hosts.events import HookEvent, Lines
from stilltrue.memory.candidates import Basis
from stilltrue.memory.read_counts import DAYS

T = TypeVar("T")

_TABLES = """
CREATE TABLE IF NOT EXISTS sessions (
    host TEXT, session TEXT, time REAL, state TEXT, PRIMARY KEY (host, session));
CREATE TABLE IF NOT EXISTS given (
    time REAL, host TEXT, session TEXT, window INTEGER, subagent TEXT, event TEXT,
    kind TEXT, name TEXT, reason TEXT, tokens INTEGER, mark TEXT);
CREATE INDEX IF NOT EXISTS given_by_mark ON given (mark) WHERE mark != '';
CREATE TABLE IF NOT EXISTS calls (time REAL, host TEXT, event TEXT, ms REAL, tokens INTEGER, error TEXT);
"""
_SETTINGS = "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON"
_FORMAT = sqlite.Format(version=1, tables=_TABLES, settings=_SETTINGS, wait_seconds=5)
_MAX_WINDOWS, _MAX_FILES, _RECENT_PATHS = 50, 300, 5
_MAX_NEAR_MISSES = 100
_QUOTATIONS = (("shares only '", "' with "), ("mentions `", "`"))
"""These stand before and after the words, in each reason that quotes a memory."""


def word_mark(word: str) -> str:
    """Return 12 bits of a digest, which can pick a word out of its memory, but not out of a language."""
    return f"#{crc32(word.lower().encode(errors='replace')) & 0xFFF:03x}"


def without_words(reason: str) -> str:
    """Return a reason as the log may keep it, with a mark in place of each word that it quotes."""
    start, words, end = split_at_quotation(reason)
    return f"{start}{' '.join(map(word_mark, words))}{end}"


def split_at_quotation(reason: str) -> tuple[str, list[str], str]:
    """Return what precedes the words that a reason quotes from its memory, the words, and what follows."""
    for opening, closing in _QUOTATIONS:
        start, found, rest = reason.partition(opening)
        if found and start in ("", "has lapsed, and "):  # Anywhere else it is part of a path.
            words, _, end = rest.rpartition(closing)
            return start + opening, words.split(), closing + end
    return reason, [], ""


class Window:
    """This is one context window, from a start, compaction or clear until the next."""

    def __init__(self, number: int = 0, owed: bool = False) -> None:
        self.number = number
        self.owed = owed
        """Whether the brief has yet to be delivered."""
        self.briefed = False
        self.spent: dict[str, int] = {}
        """The tokens sent at each kind of event."""
        self.sent: dict[str, list[str]] = {}
        """For the key of each item that was sent, the event that sent it and the item's state then."""
        self.relies_on: dict[str, Basis] = {}
        """The memories that the window holds as true."""
        self.paths: list[str] = []
        """The files last touched, newest first."""
        self.loaded: dict[str, str] = {}
        """The instruction files that it holds, each with the commit at which its lines were looked up."""
        self.topic: dict[str, float] | None = None
        """How much each memory, by short id, has to do with the prompts. It is None until there is one."""
        self.task_topic: tuple[int, dict[str, float]] = (0, {})
        """A digest of the current task's words, and the same for those."""
        self.earlier: list[str] = []
        """The memories that the window before a compaction held."""
        self.postponed: dict[str, str] = {}
        """The memories that were wanted and could not be checked in time, each with why it was wanted."""
        self.postponed_files: dict[str, Lines] = {}
        """The files that have such memories, each with the lines that were touched."""
        self.catch_ups = 0
        """How many hooks in a row have tried what was postponed, and had to postpone some of it again."""
        self.given_up: list[str] = []
        """The memories that the worker has not made cheap. Only an edit or a new turn asks it again."""
        self.is_late = False
        """Whether no start was seen, and the standing instruction has yet to be given."""
        self.lint_runs = 0
        self.stamp_asked = (0, 0)
        """When the worker was asked whether lint's result stands, and the session's `work` at that time."""
        self.awaits_drift = False
        """Whether a look for drift was left to the worker, and its result has yet to be told."""
        self.ground = 0
        """This is a digest of what the current task relied on when last seen. Its name is a stored key."""

    def told(self) -> dict[str, str]:
        """Return the state of each item that was sent, by its key."""
        return {key: state for key, (_, state) in self.sent.items()}

    def tokens_spent(self) -> int:
        return sum(self.spent.values())

    def touch(self, paths: Collection[str]) -> None:
        self.paths = list(dict.fromkeys((*paths, *self.paths)))[:_RECENT_PATHS]

    def forget(self, events: Collection[str]) -> None:
        """Forget what was sent at these events, because the host dropped it when it resumed the session."""
        self.sent = {key: each for key, each in self.sent.items() if each[0] not in events}
        self.spent = {event: spent for event, spent in self.spent.items() if event not in events}
        if events:
            self.briefed, self.loaded = False, {}


class HookState:
    def __init__(self, stored: str = "") -> None:
        self.windows: dict[str, Window] = {}
        """The current window of each subagent. The main agent's has an empty name."""
        self.delegating = False
        """Whether a subagent is running whose hooks look just like its parent's."""
        self.prompts_due = 0
        """How many such subagents have started and have yet to be given their task, as a prompt."""
        self.held: list[str] = []
        """The memories that matched a prompt, on a host that takes no context then."""
        self.checked: dict[str, str] = {}
        """For each file touched, the content at which its memories were last checked."""
        self.written: dict[str, bool] = {}
        """The files changed, newest last, and whether a stop has looked at each since."""
        self.shown: dict[str, str] = {}
        """For each stale memory that the agent has seen beside its change, the version that it saw."""
        self.unshown: dict[str, list[str]] = {}
        """The stale memories that are known and have yet to be shown, each with the files that bring it."""
        self.just_read: list[str] = []
        """The files and commands, by call, that were answered before it ran, until it has run."""
        self.creating: list[str] = []
        """The files that a tool is about to create, on a host that takes no context then."""
        self.prompted = False
        """Whether the user has given a prompt, so that the next can be a correction."""
        self.work = 0
        """How much the session has done, counted in tool calls."""
        self.later_prompts: list[str] = []
        self.last_prompt_kept = False
        """Whether the last of those is the last that the host sent, and no stop has come since."""
        self.failures: list[tuple[list[int], str]] = []
        """For each command that failed, digests of the ways to run it again, and what it said."""
        self.overcome: list[str] = []
        """A line on each command that failed and then passed."""
        self.asked = False
        """Whether the agent has been asked for its lessons, or has stored one unasked."""
        self.drift: dict[str, bool] = {}
        """The signals that have been sent, and whether each has held up a stop."""
        self.near_misses: dict[str, tuple[float, str, str, str]] = {}
        """For each `WINDOW:ID` that nearly went, the last such time, subagent, event and reason."""
        self.relied_on: list[str] = []
        """The memories that the agent has named or looked up, or whose code, names or commands it used."""
        self.brought_by: dict[str, list[int]] = {}
        """For each memory that a call brought, the places in its text of what that call already had."""
        data = json.loads(stored or "{}")
        for name, fields in data.pop("windows", {}).items():
            self.windows[name] = Window()
            vars(self.windows[name]).update(fields)
        vars(self).update(data)

    def enter(self, hook: HookEvent) -> tuple[str, Window]:
        """Return the subagent, if any, and the window that an event belongs to, opening one if need be."""
        delegates = hook.call.action == "delegate"
        starts_delegating = delegates and hook.event != "post-tool"
        if hook.event == "user-prompt" and self.prompts_due:
            self.prompts_due -= 1
        elif delegates or hook.event not in ("pre-tool", "post-tool", "pre-compact"):
            self.delegating = starts_delegating
            self.prompts_due = self.prompts_due + (hook.event == "subagent-start") if starts_delegating else 0
        subagent = hook.subagent or ("subagent" if self.delegating else "")
        window = former = self.windows.get(subagent)
        if not window or hook.reset_by or starts_delegating:
            number = max((each.number for each in self.windows.values()), default=0) + 1
            # A window is owed a brief even if its start was missed.
            window = self.windows[subagent] = Window(number, owed=True)
            window.is_late = not (subagent or hook.reset_by or hook.event == "session-start")
            if subagent and "" in self.windows:
                window.topic = self.windows[""].topic
        if former and hook.reset_by == "compact":
            window.touch(former.paths)
            window.topic, window.earlier = (
                former.topic,
                [*former.relies_on, *([] if former.briefed else former.earlier)],
            )
        if hook.event == "session-start":
            window.forget(hook.lost)
            # A window that was briefed before its start may still be owed the instruction.
            window.owed, window.is_late = True, window.is_late and window.briefed
        return subagent, window

    def note_written(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.written.pop(path, None)
            self.written[path] = False

    def drop_excerpts(self) -> None:
        """Drop the words that were kept of prompts and commands."""
        self.later_prompts, self.failures, self.overcome = [], [], []

    def to_json(self) -> str:
        """Drop the oldest subagents and files beyond the limits, and return the stored form."""
        subagents = [name for name in self.windows if name]
        for name in subagents[:-_MAX_WINDOWS]:
            del self.windows[name]
        for files in (self.checked, self.written, self.unshown):
            for path in list(files)[:-_MAX_FILES]:
                del files[path]
        for key in list(self.near_misses)[:-_MAX_NEAR_MISSES]:
            del self.near_misses[key]
        return json.dumps(self, default=vars)


class _UnusableError(OutsideError):
    """The log cannot be read or written."""


class HookLog:
    def __init__(self, state_folder: str) -> None:
        self._path = os.path.join(state_folder, "hooks.db")
        self.is_keeping = True
        """Whether the next hook will learn what this one did, as far as is known."""
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def update(self, host: str, session: str, change: Callable[[HookState], T]) -> T:
        """Change a session's state as if no other hook were running, though hosts run several at once.

        Where git's folder is read-only or full, the state is kept in a temporary file, or else not at all.
        """
        known = ""
        with suppress(_UnusableError):
            known = self._state(host, session)
            return self._update(host, session, change, known)
        with suppress(_UnusableError):
            self._move_to_temporary_file()
            return self._update(host, session, change, self._state(host, session) or known)
        self.is_keeping = False
        return change(HookState(known))

    def _update(self, host: str, session: str, change: Callable[[HookState], T], before: str) -> T:
        """Run the change with no lock, as it may be slow, and again only if another hook wrote meanwhile."""
        state = HookState(before)
        result = change(state)
        with self._writing() as db:
            latest = self._state(host, session)
            if latest and latest != before:
                state = HookState(latest)
                result = change(state)
            row = sqlite.bindable((host, session, clock.real(), state.to_json()))
            db.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", row)
        return result

    def drop_excerpts(self) -> None:
        """Drop the words that were kept of every session's prompts and commands."""
        if not os.path.exists(self._path):
            return
        with self._writing() as db:
            for row, stored in self.rows("SELECT rowid, state FROM sessions"):
                state = HookState(stored)
                if state.later_prompts or state.failures or state.overcome:
                    state.drop_excerpts()
                    db.execute("UPDATE sessions SET state = ? WHERE rowid = ?", (state.to_json(), row))

    def _move_to_temporary_file(self) -> None:
        from stilltrue.system import temporary

        self.close()
        try:
            folder = temporary.own_folder()
        except OSError as error:
            raise _UnusableError(str(error)) from None
        self._path = os.path.join(folder, f"hooks-{digests.sha256(os.fsencode(self._path))[:24]}.db")

    def was_offered(self, mark: str) -> bool:
        """Return whether any session has been sent an item with this mark."""
        with suppress(_UnusableError):
            return bool(self.rows("SELECT 1 FROM given WHERE mark = ? AND mark != ''", mark))
        return False

    def note_given(self, hook: HookEvent, window: int, subagent: str, items: Sequence[Item]) -> None:
        if not items:
            return
        where = (clock.real(), hook.host, hook.session, window, subagent, hook.event)
        with self._writing() as db:
            for item in items:
                reason = without_words(item.reason) if item.is_memory else item.reason
                name, reason = escape_controls(item.name), escape_controls(reason)
                row = sqlite.bindable((*where, item.kind, name, reason, tokens(item.text), item.mark))
                db.execute("INSERT INTO given VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def note_call(self, host: str, event: str, ms: float, tokens_sent: int, error: str) -> None:
        with self._writing() as db:
            row = sqlite.bindable((clock.real(), host, event, ms, tokens_sent, error))
            db.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", row)

    def prune(self) -> None:
        """Delete old rows. That reads every row, so it waits until the oldest is a day overdue."""
        oldest = clock.real() - DAYS * clock.DAY
        if any(time < oldest - clock.DAY for (time,) in self.rows("SELECT time FROM calls LIMIT 1")):
            with self._writing() as db:
                for table in ("sessions", "given", "calls"):
                    db.execute(f"DELETE FROM {table} WHERE time < ?", (oldest,))

    def rows(self, query: str, *values: object) -> list[Any]:
        if not self._db and not os.path.exists(self._path):
            return []
        with self._connection() as db:
            return db.execute(query, sqlite.bindable(values)).fetchall()

    def _state(self, host: str, session: str) -> str:
        rows = self.rows("SELECT state FROM sessions WHERE host = ? AND session = ?", host, session)
        return str(rows[0][0]) if rows else ""

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, sqlite.writing(db):
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            self._db = self._db or self._open_or_replace()
            yield self._db
        except sqlite.NewerFormatError as error:
            raise _UnusableError(str(error)) from None
        except (sqlite3.Error, OSError) as error:
            if sqlite.is_damage(error):
                self._discard()
            raise _UnusableError(f"cannot use {self._path}: {sqlite.explained(self._path, error)}") from None

    def _open_or_replace(self) -> sqlite3.Connection:
        try:
            return sqlite.connect_or_create(self._path, _FORMAT)
        except sqlite3.Error as error:
            if not sqlite.is_damage(error):
                raise
        self._discard()
        return sqlite.connect_or_create(self._path, _FORMAT)

    def _discard(self) -> None:
        self.close()
        with suppress(OSError):
            sqlite.remove(self._path)
