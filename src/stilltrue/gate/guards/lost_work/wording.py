"""Says what would be lost, and how to keep it."""

import os
import shlex
from collections.abc import Sequence

from stilltrue.base.paths import isabs, realpath, slashed, without
from stilltrue.base.words import plural
from stilltrue.gate.guards.lost_work import look
from stilltrue.gate.guards.lost_work.look import Risk
from stilltrue.gate.guards.model import Objection
from stilltrue.gate.state.footprints import GUARD

_MOST_NAMED = 3
# For each kind, with the gravest first: what is lost, and the safer way.
_COPY = "leave {them} alone, or ask the user to copy {them} first"
_KINDS = {
    look.IGNORED: ("{names}, which git ignores and no build makes again", _COPY),
    look.OUTSIDE: ("{names}, which no repository holds", _COPY),
    look.CHANGED: ("the uncommitted changes in {names}", "set them aside with `git stash push{paths}`"),
    look.STAGED: ("the staged changes in {names}", "set them aside with `git stash push{paths}`"),
    look.UNTRACKED: ("the untracked {files} {names}", "set the work aside with `git stash push -u{paths}`"),
    look.REPOSITORY: ("commits or stashes that only {names} has", "push them first, or keep the folder"),
    look.COMMITS: (
        "{commits} that no other branch, tag or remote has ({names})",
        "keep the work on a branch first, with `git branch backup-{id} {id}`",
    ),
    look.STASH: (
        "the changes that are only in {names}",
        "leave the stash, or commit it after `git stash branch NAME`",
    ),
    look.SHARED: ("the files that other programs keep in {names}", "delete your own files there by name"),
    look.UNKNOWN: ("", "run the earlier steps first, and then this one alone, with plain names"),
}


def objection(subject: str, risks: Sequence[Risk], folder: str, is_cut: bool) -> Objection:
    """Word the risks of a call that `subject` names. Paths are shown as they count from its folder."""
    names = {kind: [_shown(each.name, folder) for each in risks if each.kind == kind] for kind in _KINDS}
    values = {kind: _values(found, is_cut) for kind, found in names.items() if found}
    first = next(iter(values))
    if first == look.UNKNOWN:
        reason = f"{subject} may lose work, and the gate cannot tell, as {names[first][0]}"
    else:
        parts = (_KINDS[kind][0].format(**values[kind]) for kind in values if kind != look.UNKNOWN)
        reason = f"{subject} would lose {', and '.join(parts)}"
    if first in (look.CHANGED, look.STAGED):  # one stash takes them all
        untracked = names[look.UNTRACKED]
        together = _values([*names[look.CHANGED], *names[look.STAGED], *untracked], False)
        return Objection(GUARD, reason, _KINDS[look.UNTRACKED if untracked else first][1].format(**together))
    return Objection(GUARD, reason, _KINDS[first][1].format(**values[first]))


def _values(names: list[str], is_cut: bool) -> dict[str, str]:
    # A long way to a folder outside the project is spelled out once.
    is_outside = len(names) > 1 and all(map(isabs, names)) and len({name[0] for name in names}) == 1
    folder = slashed(os.path.commonpath(names)).rstrip("/") if is_outside else ""
    *others, last = (without(folder, name) if folder else name for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        others, last = [*others, last], f"{'at least ' if is_cut else ''}{len(names) - _MOST_NAMED} more"
    listed = f"{', '.join(others)} and {last}" if others else last
    return {
        "names": f"{listed} in {folder}" if folder else listed,
        "files": "file" if len(names) == 1 else "files",
        "commits": plural(len(names), "commit"),
        "paths": f" -- {shlex.join(names)}" if len(names) <= _MOST_NAMED else "",
        "them": "it" if len(names) == 1 else "them",
        "id": names[0].partition(" ")[0],
    }


def _shown(name: str, folder: str) -> str:
    name = without(realpath(folder), name)
    return name if name.isprintable() else ascii(name)
