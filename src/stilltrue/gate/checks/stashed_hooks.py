"""Asks before `git stash` takes away hook settings that are not committed yet, and the gate with them."""

import os
import time
from collections.abc import Iterator

from stilltrue.base.paths import join
from stilltrue.gate import protected
from stilltrue.gate.model import ASK, Verdict
from stilltrue.gate.rules import shorten
from stilltrue.git import Checkout, unsaved
from stilltrue.hosts import HOSTS
from stilltrue.shell import Run
from stilltrue.shell.rules import read_options

_OURS = "stilltrue hook"
_SECONDS = 3


def verdicts(run: Run, checkout: Checkout) -> Iterator[Verdict]:
    options = read_options("git", list(run.details), widen=False)
    words = [each.value for each in options.operands]
    # What a stash of named paths changes is judged as a write.
    if words not in (["stash"], ["stash", "push"]) and words[:2] != ["stash", "save"]:
        return
    files = [host.hooks_file for host in HOSTS.values()]
    present = [path for path in files if os.path.isfile(join(checkout.root, path))]
    until = time.monotonic() + _SECONDS
    for change in unsaved.changes(checkout, until, present) if present else ():
        if change.code == unsaved.IGNORED:
            is_taken = options.has("a")
        elif change.code == unsaved.UNTRACKED:
            is_taken = options.has("u", "a")
        else:
            before = unsaved.ask(checkout, until, "show", f"HEAD:{change.path}", may_fail=True)
            is_taken = _OURS not in (before or "")
        if is_taken:
            why = (
                f"{shorten(run.text)} would take away {change.path}, and with it the hooks that ask the gate"
            )
            yield Verdict(ASK, protected.RULE, why, safer="commit that file first, or stash only named paths")
