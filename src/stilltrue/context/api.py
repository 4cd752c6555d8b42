"""Implements `Repository.context`: the brief, instruction files, saved output, and reports on hooks."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

from stilltrue import instructions
from stilltrue.base import clock
from stilltrue.context import brief, respond
from stilltrue.context.hook_log import HookLog
from stilltrue.context.model import Brief, Given, HostUse, NearMiss, Stats
from stilltrue.context.pack import STALE, Pack
from stilltrue.errors import InputError
from stilltrue.hosts import HOSTS
from stilltrue.instructions import Instruction
from stilltrue.memory import audit, lifetime, read_counts
from stilltrue.memory.api import Names, in_play, several
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.instructions.lint import Finding


class Context:
    """Says what an agent is told. Paths are relative to the folder that was opened, or else to the root."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tiers = Tiers.of(workspace)

    def brief(self, query: str = "", *, paths: Names = (), budget: int | None = None) -> Brief:
        """Return what to know before starting, in `budget` tokens, without what the agent's host loads."""
        if budget is not None and budget < 1:
            raise InputError("the budget must be at least 1")
        workspace, (paths,) = self._workspace.where(several(paths))
        if workspace is not self._workspace:
            return Context(workspace).brief(query, paths=paths, budget=budget)
        from_root = in_play(workspace, paths)
        on = lifetime.start_read(self._tiers)
        host = workspace.agent if workspace.agent in HOSTS else ""
        rules = [each for each in self.rules(paths, agent=host) if host not in each.loaded_by]
        pack = Pack(budget or workspace.settings.context.start_tokens)
        with workspace.citations.checker() as checker:
            candidates = Candidates(self._tiers, checker)
            task = respond.current_task(workspace) if on else None
            add_task = task.add_short_form if task else None
            relevant = brief.about(candidates, query, from_root)
            brief.fill(
                pack, candidates, relevant, rules=rules, paths=from_root, add_task=add_task, within=from_root
            )
            brief.count_others(pack, candidates)
        text = pack.close(asked_for=True)
        brief.count_and_renew(candidates, pack.items)
        too_long = [item for item in pack.items if item.kind == "long"]
        return Brief(
            text=text,
            memories=tuple(item.name for item in pack.items if item.is_served),
            stale=tuple(item.name for item in pack.items if item.state == STALE),
            omitted=len(pack.left_out) + pack.unread + len(too_long),
        )

    def rules(self, paths: Names = (), *, agent: str = "") -> list[Instruction]:
        """Return the instruction files that apply to the paths, and to an agent, the most specific first."""
        workspace, (paths,) = self._workspace.where(several(paths))
        checkout, folder, from_root = workspace.checkout, workspace.folder, in_play(workspace, paths)
        return instructions.applying(checkout, from_root, agent, checkout.relative(folder, folder))

    def lint(self, paths: Names = ()) -> "list[Finding]":
        """Return what is stale, at odds or repeated in instruction files, or in these files and folders."""
        from stilltrue.instructions import lint  # Its patterns would slow the start of every brief.

        return lint.findings(
            self._workspace.checkout, self._workspace.citations, existing(self._workspace, paths)
        )

    def lint_files(self, paths: Names = ()) -> list[str]:
        """Return the files that `lint` checks when it is given these paths."""
        from stilltrue.instructions import lint

        return lint.checked(
            self._workspace.checkout, self._workspace.citations, existing(self._workspace, paths)
        )

    def output(self, handle: str, *, start: int = 1, lines: int = 200, search: str = "") -> str:
        """Return a page of a long tool output that a hook saved, or the lines of it that contain `search`."""
        from stilltrue.context import outputs

        self._tiers.require_on(for_people=True)
        folder = respond.outputs_folder(self._workspace)
        return outputs.read(folder, handle, start=start, lines=lines, search=search)

    def stats(self) -> Stats:
        """Return what memory has done in this clone lately, and what each host's hooks have cost."""
        from stilltrue.context import unused

        days, folder = read_counts.DAYS, self._workspace.checkout.state_folder
        since = clock.real() - days * clock.DAY
        hosts = tuple(_use_by_host(folder, since))
        written, wrong = audit.written_and_wrong(self._tiers, since)
        served, withheld = read_counts.totals(folder)
        found = tuple(unused.memories(self._tiers, since))
        return Stats(days, written, served, withheld, wrong, hosts, found)

    def why(self, session: str = "") -> list[Given]:
        """Return what hooks gave a session, in order. Its id may be shortened, and defaults to the latest."""
        from stilltrue.context import why

        self._tiers.require_on(for_people=False)
        return why.given(self._tiers, session)

    def near_misses(self, session: str = "") -> list[NearMiss]:
        """Return the memories that hooks nearly gave a session, in order. It is named as for `why`."""
        from stilltrue.context import why

        self._tiers.require_on(for_people=False)
        return why.near_misses(self._tiers, session)


def _use_by_host(state_folder: str, since: float) -> Iterator[HostUse]:
    with closing(HookLog(state_folder)) as hook_log:
        query = "SELECT host, time, event, ms, tokens, error FROM calls WHERE time >= ? ORDER BY host, time"
        rows = hook_log.rows(query, since)
    for host, calls in groupby(rows, lambda row: row[0]):
        _, times, events, durations, tokens, errors = zip(*calls, strict=True)
        ms = sorted(map(round, durations))
        failures = [error for error in errors if error]
        last_fired = dict(zip(events, times, strict=True))
        yield HostUse(
            host=host,
            calls=len(ms),
            tokens=sum(tokens),
            median_ms=ms[len(ms) // 2],
            slowest_ms=ms[-1],
            errors=len(failures),
            last_error=failures[-1] if failures else "",
            fired={event: clock.iso(time) for event, time in last_fired.items()},
        )


def existing(workspace: Workspace, paths: Names) -> list[str]:
    """Return the files and folders that a caller named, from the root."""
    from_root = [path.rstrip("/") for path in in_play(workspace, paths)]
    for path in from_root:
        if not os.path.exists(os.path.join(workspace.checkout.root, path)):
            raise InputError(f"{path} does not exist; name a file or folder in this repository")
    return from_root
