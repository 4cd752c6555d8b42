"""Keeps a session's state between hooks. It holds ids and paths, and no prompt or memory.

The attributes of both classes are written to `hooks.db` by name, so renaming one changes the stored format.
"""

import json
from collections.abc import Collection, Iterable

from stilltrue.hosts.events import HookEvent
from stilltrue.memory.candidates import Basis

_MAX_WINDOWS, _MAX_FILES, _RECENT_PATHS = 50, 300, 5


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
        self.ground = 0
        """A digest of what the current task relies on, as it was last seen."""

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
            self.briefed = False


class HookState:
    def __init__(self, stored: str = "") -> None:
        self.windows: dict[str, Window] = {}
        """The current window of each subagent. The main agent's has an empty name."""
        self.delegating = False
        """Whether a subagent is running whose hooks look just like its parent's."""
        self.held: list[str] = []
        """The memories that matched a prompt, on a host that takes no context then."""
        self.checked: dict[str, str] = {}
        """For each file touched, the content at which all its stale memories had been offered."""
        self.written: dict[str, bool] = {}
        """The files changed, newest last, and whether a stop has looked at each since."""
        self.offered: list[str] = []
        """The versions of the stale memories that have been shown with their diff."""
        self.answered = False
        """Whether the agent has finished a turn, so that a prompt can be a correction of it."""
        self.failing: list[list[int]] = []
        """For each command that failed, digests of the ways to run it again."""
        self.lesson = ""
        """Why there may be something to learn, if there is."""
        self.asked = False
        """Whether the agent has been asked for its lessons."""
        self.drift: dict[str, bool] = {}
        """The signals that have been sent, and whether each has held up a stop."""
        self.rests_until = 0.0
        """Until this time, tool hooks do not look for drift."""
        data = json.loads(stored or "{}")
        for name, fields in data.pop("windows", {}).items():
            self.windows[name] = Window()
            vars(self.windows[name]).update(fields)
        vars(self).update(data)

    def enter(self, hook: HookEvent) -> tuple[str, Window]:
        """Return the subagent, if any, and the window that an event belongs to, opening one if need be."""
        delegates = hook.call.action == "delegate"
        starts_delegating = delegates and hook.event == "pre-tool"
        if delegates or hook.event not in ("pre-tool", "post-tool", "pre-compact"):
            self.delegating = starts_delegating
        subagent = hook.subagent or ("subagent" if self.delegating else "")
        window = former = self.windows.get(subagent)
        if not window or hook.reset_by or starts_delegating:
            number = max((each.number for each in self.windows.values()), default=0) + 1
            # A subagent is owed a brief even if its start was missed.
            window = self.windows[subagent] = Window(number, owed=bool(subagent or hook.reset_by))
        if former and hook.reset_by == "compact":
            window.touch(former.paths)
        if hook.event == "session-start":
            window.forget(hook.lost)
            window.owed = True
        return subagent, window

    def note_written(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.written.pop(path, None)
            self.written[path] = False

    def to_json(self) -> str:
        """Drop the oldest subagents and files beyond the limits, and return the stored form."""
        subagents = [name for name in self.windows if name]
        for name in subagents[:-_MAX_WINDOWS]:
            del self.windows[name]
        for files in (self.checked, self.written):
            for path in list(files)[:-_MAX_FILES]:
                del files[path]
        return json.dumps(self, default=vars)
