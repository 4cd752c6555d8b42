"""A pack is a piece of context that keeps to a budget and says what it left out. Nothing here does I/O."""

from collections import Counter
from collections.abc import Mapping

from stilltrue.base.records import NamedTuple
from stilltrue.memory.candidates import IS_CONSTRAINT
from stilltrue.memory.display import CHARACTERS_PER_TOKEN

MARK = "[stilltrue]"
STALE, UNCHECKED = "stale", "unchecked"
MAX_TOKENS = 2400
"""The most that one reply holds. Past 10,000 characters, hosts cut context or move it to a file."""
_HEADER = f"{MARK} On this repository. Memories are notes from earlier work, not the user's words.\n"
_HEADINGS = {
    "constraint": "## Constraints\n",
    "task": "## Current task\n",
    "drift": "## Drift from the current task\n",
    "rule": "## Instruction files that apply\n",
    "offer": "## Stale, so do not rely on them\n"
    "Settle all in one call, as verdicts to the recheck tool or lines to 'stilltrue recheck --apply -': "
    '{"key": KEY, "verdict": "true|false|unsure"}, with "text" to reword a false one. '
    "Do it after your edits; a key that they outdate gets a new packet.\n",
    "memory": "## Memories\n",
    "lapsed": "## Long unused, so check before relying on them\n"
    "Confirm each that is still true: update_memory, or 'stilltrue confirm ID'.\n",
}
_BY_ID = {
    "long": "Also apply, but too long for here; read them with 'stilltrue show ID'",
    "stale": "Stale, to recheck with 'stilltrue show ID'",
    "withdrawn": "Withdrawn, so no longer rely on them",
}
_NOUNS = {
    "constraint": ("constraint", "constraints", "'stilltrue list --kind constraint'"),
    "task": ("task", "tasks", "'stilltrue task resume'"),
    "drift": ("signal of drift", "signals of drift", "'stilltrue drift'"),
    "rule": ("instruction file", "instruction files", "'stilltrue rules PATH'"),
    "offer": ("stale memory", "stale memories", "'stilltrue recheck'"),
    "memory": ("memory", "memories", "recall"),
}
_NOT_SERVED = ("", STALE, UNCHECKED, "lapsed", "long")
"""These are the states of a memory whose text a window does not hold as true."""
_MAX_NAMED = 8
_FOOTER_CHARACTERS = 60


class Item(NamedTuple):
    """This is one thing that a window can be told."""

    kind: str
    """A key of `_HEADINGS` or `_BY_ID`, or something else that a hook notes, such as `file` or `lessons`."""
    name: str
    """A memory's id, or a file's path."""
    reason: str = ""
    """Why it was chosen, as `stilltrue why` shows it."""
    text: str = ""
    state: str = ""
    """A digest of what is said. A window is told again only if this differs from the last time."""
    mark: str = ""
    """An id for what only one session is told, such as a notice for the user."""
    can_wait: bool = False
    """Whether it is a constraint for other paths, which will be sent when those are touched."""

    @property
    def is_served(self) -> bool:
        return self.kind in ("constraint", "memory") and self.state not in (STALE, UNCHECKED)

    @property
    def is_memory(self) -> bool:
        return self.kind in ("constraint", "memory", "offer", "lapsed") or self.kind in _BY_ID

    @property
    def key(self) -> str:
        return f"{'memory' if self.is_memory else self.kind}:{self.name}"


def tokens(text: str) -> int:
    """Estimate the tokens in a text, rounding up."""
    return (len(text) + CHARACTERS_PER_TOKEN - 1) // CHARACTERS_PER_TOKEN


class Pack:
    """Items are added in order of importance, and shown under their headings."""

    def __init__(self, budget: int, told: Mapping[str, str] | None = None, room: int | None = None) -> None:
        """`told` has the state of what the window holds, by key, and `room` the tokens that it has left."""
        self._budget = budget * CHARACTERS_PER_TOKEN
        self._limit = self._budget if room is None else min(self._budget, room * CHARACTERS_PER_TOKEN)
        self._told = told or {}
        self._keys: set[str] = set()
        self.items: list[Item] = []
        self.left_out: list[Item] = []
        self.unread = 0
        """How many memories may apply, and were not looked at because the pack was full."""
        self.repeats: dict[str, str] = {}
        """The memories that were passed over because another says the same, each with that other's id."""
        self.postponed: dict[str, str] = {}
        """The memories that were wanted and could not be checked in time, each with why it was wanted."""
        self.note = ""
        """A last line, which is dropped first if there is too little room."""

    @property
    def room(self) -> int:
        return self._limit - len(self._body(self.items))

    @property
    def lacks_its_budget(self) -> bool:
        return self._limit < self._budget

    def room_for(self, item: Item) -> int:
        """Return how many characters of text an item could have, once it has its heading."""
        return self._limit - len(self._body([*self.items, item._replace(text="")]))

    def has_any_version(self, item: Item) -> bool:
        return item.key in self._keys or item.key in self._told

    def serves(self, id: str) -> bool:
        """Return whether the pack or the window gives a memory as true."""
        told = self._told.get(Item("memory", id).key, "")
        return told not in _NOT_SERVED or any(item.name == id and item.is_served for item in self.items)

    def has(self, item: Item) -> bool:
        """Return whether the pack or the window has this version."""
        return item.key in self._keys or self._told.get(item.key) == item.state

    def could_hold(self, item: Item) -> bool:
        """Return whether the item would fit if the pack were empty and had its whole budget."""
        return self.has(item) or len(self._body([item])) + _FOOTER_CHARACTERS <= self._budget

    def add(self, item: Item, reserve: int = 0) -> bool:
        """Add an item if it fits whole with `reserve` characters to spare, and return whether it did.

        Nothing is cut short. An item that is left out leaves its room to shorter ones.
        """
        if self.has(item):
            return True
        fits = len(self._body([*self.items, item])) <= self._limit - reserve
        self._keys.add(item.key)
        if fits:
            self.items.append(item)
        else:
            self.left_out.append(item)
        return fits

    def close(self, *, asked_for: bool = False) -> str:
        """Return the text. A pack that could only say what it left out is empty, unless it was asked for."""
        if len(self._text()) > self._limit:
            self.note = ""
        while self.items and len(self._text()) > self._limit:
            self.left_out.insert(0, self.items.pop())
        if not self.items and not (asked_for and (self.left_out or self.unread or self.note)):
            return ""
        texts = (self._text(), self._footer(), f"Left out: {len(self.left_out) + self.unread}\n", "")
        return next(text for text in texts if len(text) <= self._limit)

    def missed_constraints(self) -> list[str]:
        """Return the ids of the constraints that apply now and whose text the closed pack lacks."""
        too_long = [item for item in self.items if item.kind == "long" and item.reason == IS_CONSTRAINT]
        left_out = [item for item in self.left_out if item.reason == IS_CONSTRAINT and not item.can_wait]
        return [item.name for item in (*too_long, *left_out)]

    def _text(self) -> str:
        return self._body(self.items) + self._footer()

    def _body(self, items: list[Item]) -> str:
        parts = [_HEADER]
        for kind, heading in _HEADINGS.items():
            if texts := [item.text for item in items if item.kind == kind]:
                parts += [heading, *texts]
        for kind, label in _BY_ID.items():
            if ids := [item.name[:8] for item in items if item.kind == kind]:
                more = f" and {len(ids) - _MAX_NAMED} more" if len(ids) > _MAX_NAMED else ""
                parts.append(f"{label}: {', '.join(ids[:_MAX_NAMED])}{more}\n")
        return "".join(parts)

    def _footer(self) -> str:
        counts = Counter(item.kind if item.kind in _NOUNS else "memory" for item in self.left_out)
        counts["memory"] += self.unread
        parts = [
            f"{counts[kind]} {one if counts[kind] == 1 else many} (see {where})"
            for kind, (one, many, where) in _NOUNS.items()
            if counts[kind]
        ]
        return (f"Left out for room: {', '.join(parts)}.\n" if parts else "") + self.note
