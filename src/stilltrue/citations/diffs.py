"""Compares two versions of some lines, and cuts the result down to the rows that matter most."""

from collections.abc import Callable, Collection, Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

MAX_LINES = 16
MAX_WIDTH = 160


class Line(NamedTuple):
    number: int
    text: str
    key: Hashable
    """Lines with the same key are shown as unchanged."""


class Row(NamedTuple):
    sign: str
    number: int
    """The number of a removed line in the old version, and of any other in the new one."""
    text: str

    @property
    def is_change(self) -> bool:
        return self.sign != " "


def lines_of(text: str, start: int = 1) -> list[Line]:
    return [Line(number, line, line) for number, line in enumerate(text.split("\n"), start)] if text else []


def compare(old: Sequence[Line], new: Sequence[Line]) -> list[Row]:
    matcher = SequenceMatcher(None, [line.key for line in old], [line.key for line in new])
    rows = []
    for action, old_start, old_end, start, end in matcher.get_opcodes():
        if action != "equal":
            rows += [Row("-", line.number, line.text) for line in old[old_start:old_end]]
        rows += [Row(" " if action == "equal" else "+", line.number, line.text) for line in new[start:end]]
    return rows


def short(rows: Sequence[Row], weigh: Callable[[Row], float]) -> str:
    """Return a diff of a few lines. If it must be cut, the heaviest changes stay and weightless ones go."""
    changed = [at for at, row in enumerate(rows) if row.is_change]
    chosen = _with_context(rows, changed, 1)
    if len(render(rows, chosen)) <= MAX_LINES:
        return "\n".join(map(clipped, render(rows, chosen)))
    # A long removal must not hide what took its place, so among equals the two sides take turns.
    turns = {
        at: turn
        for sign in "-+"
        for turn, at in enumerate(each for each in changed if rows[each].sign == sign)
    }
    weights = {at: weigh(rows[at]) for at in changed}
    wanted = [at for at in changed if weights[at]] or changed
    wanted.sort(key=lambda at: (-weights[at], turns[at]))
    wanted = wanted[: 4 * MAX_LINES]
    chosen = set()
    for at in [*wanted, *sorted(_with_context(rows, wanted, 1) - set(changed))]:
        if len(render(rows, chosen | {at})) < MAX_LINES:
            chosen.add(at)
    left_out = len(set(changed) - chosen)
    ending = [f"... {left_out} more lines"] if left_out else []
    return "\n".join([*map(clipped, render(rows, chosen)), *ending])


def whole(rows: Sequence[Row]) -> str:
    changed = [at for at, row in enumerate(rows) if row.is_change]
    return "\n".join(render(rows, _with_context(rows, changed, 3)))


def render(rows: Sequence[Row], chosen: Collection[int]) -> list[str]:
    """Return the chosen rows, with `...` wherever others are left out between them."""
    shown: list[str] = []
    for at in sorted(chosen):
        if shown and at - 1 not in chosen:
            shown.append("...")
        shown.append(rows[at].sign + rows[at].text)
    return shown


def clipped(text: str) -> str:
    return text if len(text) <= MAX_WIDTH else f"{text[:MAX_WIDTH]}..."


def _with_context(rows: Sequence[Row], changed: Sequence[int], lines: int) -> set[int]:
    return {near for at in changed for near in range(max(at - lines, 0), min(at + lines + 1, len(rows)))}
