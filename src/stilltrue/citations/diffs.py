"""Compares two versions of some lines, and cuts the result down to the rows that matter most."""

from collections.abc import Callable, Collection, Iterator, Sequence

from stilltrue.base.records import NamedTuple

MAX_LINES = 16
MAX_WIDTH = 160
_CONTEXT = 40
_MAX_LONG_ROWS = 100


class Line(NamedTuple):
    number: int
    text: str
    key: str | tuple[str, ...]
    """Its text or its tokens. Lines with the same key are shown as unchanged."""
    depth: int = 0
    """How many statements it is in."""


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
    from difflib import SequenceMatcher  # A hook that finds the code unchanged does not pay for it.

    matcher = SequenceMatcher(None, [line.key for line in old], [line.key for line in new])
    rows: list[Row] = []
    for action, old_start, old_end, start, end in matcher.get_opcodes():
        if action == "equal":
            rows += _alike(old[old_start:old_end], new[start:end])
        elif _is_rewrapped(old[old_start:old_end], new[start:end]):
            rows += [Row(" ", line.number, line.text) for line in new[start:end]]
        else:
            rows += [Row("-", line.number, line.text) for line in old[old_start:old_end]]
            rows += [Row("+", line.number, line.text) for line in new[start:end]]
    return rows


def _is_rewrapped(old: Sequence[Line], new: Sequence[Line]) -> bool:
    """Return whether two runs of lines have the same tokens, broken at other places."""
    if not old or not new or not all(isinstance(line.key, tuple) for line in (*old, *new)):
        return False
    before, after = ([token for line in lines for token in line.key] for lines in (old, new))
    return before == after and old[0].depth == new[0].depth


def _alike(old: Sequence[Line], new: Sequence[Line]) -> Iterator[Row]:
    """Yield lines that have the same tokens. One that has left the block of those before it is a change."""
    shift = new[0].depth - old[0].depth
    for before, after in zip(old, new, strict=True):
        if after.depth - before.depth in (0, shift):
            yield Row(" ", after.number, after.text)
        else:
            yield from (Row("-", before.number, before.text), Row("+", after.number, after.text))


def short(rows: Sequence[Row], weigh: Callable[[Row], float]) -> str:
    """Return a diff of a few lines. If it must be cut, the heaviest changes stay and weightless ones go."""
    changed = [at for at, row in enumerate(rows) if row.is_change]
    whole_rows, rows = rows, clipped(rows)
    chosen = _with_context(rows, changed, 1)
    if len(render(rows, chosen)) <= MAX_LINES:
        return "\n".join(render(rows, chosen))
    # A long removal must not hide what took its place, so among equals the two sides take turns.
    turns = {
        at: turn
        for sign in "-+"
        for turn, at in enumerate(each for each in changed if rows[each].sign == sign)
    }
    weights = {at: weigh(whole_rows[at]) for at in changed}
    wanted = [at for at in changed if weights[at]] or changed
    wanted.sort(key=lambda at: (-weights[at], turns[at]))
    wanted = wanted[: 4 * MAX_LINES]
    chosen = set()
    for at in [*wanted, *sorted(_with_context(rows, wanted, 1) - set(changed))]:
        if len(render(rows, chosen | {at})) < MAX_LINES:
            chosen.add(at)
    left_out = len(set(changed) - chosen)
    ending = [f"... {left_out} more lines"] if left_out else []
    return "\n".join([*render(rows, chosen), *ending])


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


def clipped(rows: Sequence[Row]) -> list[Row]:
    """Shorten long rows. A changed one keeps the place where it first differs from its other version."""
    long = [row for row in rows if row.is_change and len(row.text) > MAX_WIDTH][:_MAX_LONG_ROWS]

    def clip(row: Row) -> Row:
        others = [each.text for each in long if row.is_change and each.sign != row.sign]
        same = max((_common_start(row.text, other) for other in others), default=0)
        text = row.text
        if same > MAX_WIDTH - _CONTEXT:
            text = f"{text[:_CONTEXT]}...{text[same - _CONTEXT :]}"
        return row._replace(text=text if len(text) <= MAX_WIDTH else f"{text[:MAX_WIDTH]}...")

    return [clip(row) if len(row.text) > MAX_WIDTH else row for row in rows]


def _common_start(one: str, other: str) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]),
        min(len(one), len(other)),
    )


def _with_context(rows: Sequence[Row], changed: Sequence[int], lines: int) -> set[int]:
    return {near for at in changed for near in range(max(at - lines, 0), min(at + lines + 1, len(rows)))}
