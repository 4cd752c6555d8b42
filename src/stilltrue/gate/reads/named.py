"""Judges a command that names a denied file, for a contract with the guard `secrets`.

Such a command need not show the file. It may measure it, list its settings' names, load it or copy it.
"""

import os

from stilltrue.base.paths import is_within, join, realpath
from stilltrue.gate.model import DENY, Verdict
from stilltrue.gate.reads import denied_files, doubtful, env_files, reader_options
from stilltrue.gate.reads.denied_files import Denied
from stilltrue.gate.rules import shorten
from stilltrue.git.checkout import other_worktree
from stilltrue.shell.records import Run

_LOADERS = ("export $(", "env $(", 'eval "$(', "eval $(")


def verdict(path: str, run: Run, listed: Verdict, line: str, denied: Denied) -> Verdict | None:
    """Return what takes the place of the lists' verdict on a file, or None if the run may go ahead."""
    if reader_options.only_measures(run):
        return None
    if run.program in ("cp", "mv") and (target := reader_options.of(run).copies_to):
        return _copying(path, target, run, listed, denied)
    if not doubtful.is_settings(path):
        return listed
    name = denied.shown(path).strip("`")
    if _tells_only_names(path, run):
        return None
    if run.program == "sed" and "-i" in run.args:
        reason = f"{shorten(run.text)} would edit {shorten(name)} unseen"
        return Verdict(denied.guard, denied_files.GUARD, reason, safer="set the variable on the command line")
    if line.count(run.text) == sum(line.count(start + run.text) for start in _LOADERS) > 0:
        reason = f"{shorten(run.text)} loads {shorten(name)} in a way that can print it or the environment"
        return Verdict(denied.guard, denied_files.GUARD, reason, safer=f"use `set -a; source {name}; set +a`")
    listing = f", list the names with `cut -d= -f1 {name}`" if _has_no_loose_secret(path) else ""
    safer = f"test for a setting with `grep -q '^NAME=' {name}`{listing}, or load it with `source {name}`"
    return listed._replace(safer=safer)


def _tells_only_names(path: str, run: Run) -> bool:
    *words, last = [word or "" for word in run.args] or [""]
    if None in run.args or last.startswith("-"):
        return False
    if env_files.tests_for_a_name(run.program, words):
        # Without an `=`, a pattern could also match a line of a value that goes on over several.
        return "=" in "".join(words) or _has_no_loose_secret(path)
    picks_by_value = run.program == "awk" and "/" in "".join(words)
    return (
        env_files.keeps_only_names(run.program, words) and not picks_by_value and _has_no_loose_secret(path)
    )


def _has_no_loose_secret(path: str) -> bool:
    return not os.path.lexists(path) or env_files.has_only_settings(path)


def _copying(path: str, target: str, run: Run, listed: Verdict, denied: Denied) -> Verdict | None:
    """A copy that is denied too shows nothing. But one in `public/` or of a login may be on its way out."""
    is_folder = os.path.isdir(target) or (run.args[-1] or "").endswith("/")
    copy = join(target, os.path.basename(path)) if is_folder else target
    there = denied.listed(copy)
    if there is None or (listed.decision == DENY and there.decision != DENY):
        return listed._replace(safer="copy it into another folder under the same name")
    root = denied.facts.checkout.root
    source = _work_tree(path, root)
    is_beside = os.path.dirname(copy) == os.path.dirname(path)
    if source and doubtful.is_settings(path) and (is_beside or _work_tree(copy, root) != source):
        return None
    reason = f"{shorten(run.text)} would put what is in {denied.shown(path)} into {denied.shown(copy)}"
    return Verdict(denied.guard, denied_files.GUARD, reason, safer="let the program load it where it is")


def _work_tree(path: str, root: str) -> str:
    """Return the root of this clone's worktree that holds a path, or an empty string."""
    folder = realpath(os.path.dirname(path))
    if other := other_worktree(folder, root):
        return other.root
    return root if is_within(folder, root) else ""
