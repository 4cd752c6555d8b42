"""Holds the guards, which are the rules that ship with stilltrue and stop what cannot be undone.

A contract names the guards that it wants, and says whether each asks or denies. `objections` tests cheaply
whether a guard could have anything to say, and only then imports it, because a hook pays for every import.
"""

import os
from collections.abc import Collection, Iterator

from stilltrue.gate.catalog import common, patterns
from stilltrue.gate.guards.model import Command, Objection
from stilltrue.shell import Effects, Run, family_of, interpreters

__all__ = ["Command", "Objection", "may_run_more", "objections"]

_GIT_DISCARDS = """checkout switch restore reset clean rm mv read-tree checkout-index apply submodule drop
    clear remove""".split()


def objections(command: Command, wanted: Collection[str]) -> Iterator[Objection]:
    """Yield what the wanted guards have against a command. Those of other guards may come too."""
    if "lost-work" in wanted and _may_destroy(command.effects):
        from stilltrue.gate.guards import lost_work

        yield from lost_work.objections(command)
    if not all(map(common.needs_no_guard, command.effects.runs)):
        from stilltrue.gate.catalog import records, tables

        line = records.Line(command.text, command.effects, command.facts.checkout, command.is_unreadable)
        yield from (Objection(*each) for each in tables.objections(line, wanted))
    if "inline-code" in wanted and any(map(interpreters.may_have_inline_code, command.effects.runs)):
        from stilltrue.gate.guards import inline_code

        yield from inline_code.objections(command.effects.runs)
    if "secrets" in wanted:
        from stilltrue.gate.guards import secrets

        yield from secrets.objections(command)


def _may_destroy(effects: Effects) -> bool:
    if any(file.loss and file.path and os.path.lexists(file.path) for file in effects.files):
        return True
    for words in (run.args for run in effects.runs if run.program == "git"):
        options = "".join(word for word in words if word and word.startswith("-"))
        is_forced = ("branch" in words or "worktree" in words) and not set(options).isdisjoint("fDMCB")
        if is_forced or set(words) & set(_GIT_DISCARDS) or "--ab" in options or "--sk" in options:
            return True
    return False


def may_run_more(run: Run) -> bool:
    """Return False for a run that is plainly no task, script or wrapper, which `runners` need not see."""
    family = family_of(run.program)
    if run.path or family in ("runners", "shells") or run.program in ("go", "tox", "perl"):
        return True
    if family:
        return False
    return common.uses_of(run.program) != patterns.ANY
