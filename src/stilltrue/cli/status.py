"""Defines `stilltrue status`, which shows on one screen what needs attention."""

import os
import sys
from collections.abc import Iterator

from stilltrue.base.textfile import escape_controls
from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.errors import OutsideError
from stilltrue.repository import Repository
from stilltrue.status import UNREADABLE, Overview, StatusItem, gather

_ROWS, _COLUMNS, _MAX_DETAILS = 22, 104, 5
_INDENT = "    "
_EPILOG = """It uses no network. It exits 0 whatever needs attention, and 4 if a part cannot be read.
With --json, each entry of "attention" has a kind, message, details and command. The kinds:
  memory      stale, conflict, unreviewed, withdrawn, unconfirmed, expiring, deleting, constraints, unfiled,
              clash, repeats
  the gate    approval, contract
  work        drift, queue-errors, session-paused, session-crashed, session-damaged
  hosts       host-notes
  sharing     unread (until this clone has synced), unshared, set-aside (once it has)
  any part    unreadable"""


def status_(parser: Parser) -> Run:
    parser.switch("--all", "every detail, even if that takes more than a screen")
    parser.epilog = _EPILOG

    def run(repository: Repository, args: Args) -> int:
        with progress.shown("Checking", at_once=False):
            found = gather(repository)
        if args.json:
            printing.document(found)
        else:
            print(*_screen(found, args.all), sep="\n")
        is_incomplete = any(each.kind == UNREADABLE for each in found.attention)
        return OutsideError.exit_status if is_incomplete else 0

    return parser.with_repository(run)


def _screen(found: Overview, show_all: bool) -> Iterator[str]:
    heading = [escape_controls(f"{name:10}{value}") for name, value in _heading(found) if value]
    yield from (*heading, "")
    if not found.attention:
        yield printing.paint("Nothing needs attention.", "good")
        return
    # Each item has a line for itself and one for its command, and they share the rest.
    room = min(max((_ROWS - len(heading)) // len(found.attention) - 2, 0), _MAX_DETAILS)
    for each in found.attention:
        yield printing.paint(escape_controls(each.message), "bad" if each.kind == UNREADABLE else "notice")
        yield from (_INDENT + line for line in _details(each, None if show_all else room))
        yield f"  {printing.paint(escape_controls(f'$ {each.command}'), 'strong')}"


def _heading(found: Overview) -> Iterator[tuple[str, str]]:
    if memory := found.memory:
        yield "memory", f"{'on' if memory.enabled else 'off'}, by {memory.decided_by}"
        yield "mode", f"{memory.mode}, by {memory.mode_decided_by}"
        counts = ", ".join(f"{number} {status}" for status, number in memory.counts.items())
        if counts:
            yield "memories", counts
        elif memory.enabled:
            yield "memories", "none yet; 'stilltrue remember --help' shows how"
    yield "task", found.task
    if found.waiting and not any(each.kind == "unshared" for each in found.attention):
        yield "sharing", f"never synced: {plural(found.waiting, 'event')} in this clone only"


def _details(item: StatusItem, room: int | None) -> list[str]:
    """Return an item's details, cut to `room` lines and the terminal's width unless `room` is None."""
    lines = [escape_controls(line) for line in item.details]
    if room is None or item.kind == UNREADABLE:
        return lines
    width = max(_terminal_width() - len(_INDENT), 20)
    lines = [line if len(line) <= width else f"{line[: width - 1]}…" for line in lines]
    if len(lines) <= room or room < 2:
        return lines[:room]
    return [*lines[: room - 1], f"and {len(lines) - room + 1} more; 'stilltrue status --all' lists them"]


def _terminal_width() -> int:
    """Return the number of columns. A line that wrapped would push the top of the screen out of sight."""
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or _COLUMNS
    except OSError:
        return _COLUMNS
