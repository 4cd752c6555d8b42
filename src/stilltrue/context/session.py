"""What hooks remember of one session between calls. It holds ids and paths, and no text of any kind."""

import json
from collections.abc import Collection, Iterable

from stilltrue.hosts.events import HookEvent
from stilltrue.memory.candidates import Basis

_MAX_WINDOWS, _MAX_FILES, _RECENT_PATHS = 50, 300, 5


class Window:
    """One context window, from a start, compaction or clear until the next."""

    def __init__(self, number: int = 0, owed: bool = False) -> None:
        self.number = number
        self.owed = owed
        """The brief has yet to be delivered."""
        self.briefed = False
        self.spent: dict[str, int] = {}
        """Tokens, by the event at which they were sent."""
        self.sent: dict[str, list[str]] = {}
        """For the key of each thing that was sent, that event and its state then."""
        self.relies_on: dict[str, Basis] = {}
        """The memories that it holds as true."""
        self.paths: list[str] = []
        """The files last touched, newest first."""
        self.ground = 0
        """A digest of what the current task relies on, as it was last seen."""

    def told(self) -> dict[str, str]:
        return {key: state for key, (_, state) in self.sent.items()}

    def touch(self, paths: Collection[str]) -> None:
        self.paths = list(dict.fromkeys((*paths, *self.paths)))[:_RECENT_PATHS]

    def lose(self, events: Collection[str]) -> None:
        self.sent = {key: each for key, each in self.sent.items() if each[0] not in events}
        self.spent = {event: spent for event, spent in self.spent.items() if event not in events}
        self.briefed = self.briefed and not events


class Session:
    def __init__(self, stored: str = "") -> None:
        self.windows: dict[str, Window] = {}
        """The current one of each subagent, and under an empty name the main agent's."""
        self.delegating = False
        self.held: list[str] = []
        """Memories that matched a prompt, on a host that takes no context then."""
        self.checked: dict[str, str] = {}
        """For each file touched, the content at which all its stale memories had been offered."""
        self.written: dict[str, bool] = {}
        """The files changed, newest last, and whether a stop has looked at them since."""
        self.offered: list[str] = []
        self.answered = False
        self.failing: list[list[int]] = []
        """For each command that failed, digests of the ways to run it again."""
        self.lesson = ""
        """Why there may be something to learn."""
        self.asked = False
        self.drift: dict[str, bool] = {}
        """The signals that have been told, and whether each has held up a stop."""
        self.rests_until = 0.0
        data = json.loads(stored or "{}")
        for name, fields in data.pop("windows", {}).items():
            self.windows[name] = Window()
            vars(self.windows[name]).update(fields)
        vars(self).update(data)

    def enter(self, moment: HookEvent) -> tuple[str, Window]:
        """The subagent, if any, and the window that a moment belongs to."""
        delegates = moment.call.action == "delegate"
        if delegates or moment.event not in ("pre-tool", "post-tool", "pre-compact"):
            self.delegating = delegates and moment.event == "pre-tool"
        subagent = moment.subagent or ("subagent" if self.delegating else "")
        window = former = self.windows.get(subagent)
        if not window or moment.emptied or (delegates and self.delegating):
            # A subagent is owed a brief even if its start was missed.
            window = self._open(subagent, owed=bool(subagent or moment.emptied))
        if former and moment.emptied == "compact":
            window.touch(former.paths)
        if moment.event == "session-start":
            window.lose(moment.lost)
            window.owed = True
        return subagent, window

    def note_written(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.written.pop(path, None)
            self.written[path] = False

    def _open(self, subagent: str, *, owed: bool) -> Window:
        number = max((window.number for window in self.windows.values()), default=0) + 1
        self.windows[subagent] = Window(number, owed)
        return self.windows[subagent]

    def stored(self) -> str:
        for name in [name for name in self.windows if name][:-_MAX_WINDOWS]:
            del self.windows[name]
        for files in (self.checked, self.written):
            for path in list(files)[:-_MAX_FILES]:
                del files[path]
        return json.dumps(self, default=vars)
