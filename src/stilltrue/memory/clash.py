"""Defines a clash. Hooks seldom meet one and each record costs start-up time, so it is not in `model.py`."""

from stilltrue.base.records import NamedTuple

_MAX_QUOTED = 160


class Clash(NamedTuple):
    """This is another memory that gives the same thing another value."""

    id: str
    text: str
    written: str
    """When its wording was first written. A hook leaves both dates empty if it would have to ask git."""
    newer: bool
    """Whether that was later than `own_written`."""
    own_written: str
    """When the wording of the memory that has this clash was first written."""

    def describe(self) -> str:
        """Say which of the two is newer, with both dates, and how the other is worded."""
        text = " ".join(self.text.split())
        quoted = text if len(text) <= _MAX_QUOTED else f"{text[: _MAX_QUOTED - 1]}…"
        if not self.written:
            return (
                f"Clashes with {self.id[:8]} ('stilltrue show {self.id[:8]}' says which is newer): {quoted}"
            )
        which = "newer" if self.newer else "older"
        dates = f"{self.written[:10]}; this one is from {self.own_written[:10]}"
        return f"Clashes with the {which} {self.id[:8]} ({dates}): {quoted}"
