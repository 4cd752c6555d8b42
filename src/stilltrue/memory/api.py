"""Defines `Repository.memory`. Methods import what only they need, so that recall starts quickly."""

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.memory import lifetime, model, recall
from stilltrue.memory.model import Memory, Progress, Recalled
from stilltrue.memory.record import Content
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.memory import results
    from stilltrue.memory.results import Written
    from stilltrue.memory.write import Writer

Names = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""One name or path, or several of them."""


class Memories:
    """Reads and writes memories. Ids may be shortened. Paths start at the opened folder, or the root."""

    def __init__(self, tiers: Tiers, check_constraints: Callable[[], None]) -> None:
        self._tiers = tiers
        self._check_constraints = check_constraints

    def remember(
        self,
        text: str,
        *,
        cite: Names = (),
        kind: str = "fact",
        subject: str = "",
        reason: str = "",
        scope: Names = (),
        hidden_from: Names = (),
        task: str = "",
        session: str = "",
        pin: bool = False,
        keep_both: bool = False,
    ) -> "Written":
        """Store a memory. With `session` it is a note for that session, and a `preference` is personal."""
        tiers, (cites, scope) = self._where(cite, scope)
        content = Content(
            text=text,
            kind=kind,
            subject=subject,
            reason=reason,
            scope=several(scope),
            hidden_from=several(hidden_from),
            task=task,
            session=session,
        )
        with self._writer(tiers) as writer:
            written = writer.remember(content, cites, pin, keep_both)
        return self._check_if_constraint(written)

    def recall(
        self, query: str, *, k: int = 10, paths: Names = (), budget: int | None = None, session: str = ""
    ) -> Recalled:
        """Return and renew the `k` best memories that hold, and list those that were withheld."""
        tiers, (paths,) = self._where(paths)
        if not lifetime.start_read(tiers):
            return Recalled((), ())
        return recall.recall(tiers, query, k, in_play(tiers.workspace, paths), budget, session)

    def about(
        self,
        targets: Names = (),
        *,
        since: str | None = None,
        patch: str | None = None,
        budget: int | None = None,
        session: str = "",
    ) -> Recalled:
        """Return what is known about files, lines, symbols, or the files changed since a ref or in a diff."""
        from stilltrue.memory.about import about

        tiers, (names,) = self._where(targets)
        if not lifetime.start_read(tiers):
            return Recalled((), ())
        return about(tiers, names, since, patch, budget, session)

    def list(
        self,
        *,
        status: str = "",
        kind: str = "",
        tier: str = "",
        task: str = "",
        scope: str = "",
        author: str = "",
        session: str = "",
    ) -> builtins.list[Memory]:
        """Return the memories that pass every filter given, oldest first. Nothing is renewed."""
        _choose("status", status, model.STATUSES)
        kind = _choose("kind", kind.lower(), model.KINDS)
        scope = globs.clean(scope) if scope else ""
        if session and not tier:
            tier = "session"
        from stilltrue.memory import listing

        wanted = listing.Filter(kind=kind, task=task, scope=scope, author=author, session=session)
        found = listing.check_all(self._readable(), self._stores(tier), wanted)
        return [memory for memory in found if status in ("", memory.status)]

    def get(self, id: str, *, whole_diff: bool = False) -> Memory:
        """Return one memory, without renewing it. Long diffs are cut, unless `whole_diff` is set."""
        from stilltrue.memory import listing

        return listing.check_one(self._readable(), *self._tiers.find(id), whole_diff=whole_diff)

    def history(self, id: str) -> "builtins.list[results.Change]":
        """Return every version of a memory, oldest first."""
        from stilltrue.memory import listing

        return listing.history_here(self._tiers, *self._readable().find(id))

    def cited_code(self, id: str) -> "builtins.list[results.Excerpt]":
        """Return one excerpt for each of `Memory.citations`."""
        from stilltrue.memory import listing

        return listing.cited_code(self._tiers, self._readable().find(id)[1])

    def near_duplicates(self) -> "builtins.list[results.Similar]":
        """Return the pairs of memories that share most of their words. Nothing is renewed."""
        from stilltrue.memory import groups

        return groups.near_duplicates(self._readable())

    def verify(self, *, since: str | None = None, progress: Progress | None = None) -> builtins.list[Memory]:
        """Check every memory but session notes, or list only those that the branch made stale since a ref."""
        from stilltrue.base.progress import watched
        from stilltrue.memory import listing

        with watched(progress):
            if since is not None:
                return listing.made_stale(self._readable(), since)
            return [*listing.check_all(self._readable(), self._stores(""), listing.Filter())]

    def confirm(self, id: str, *, cite: Names = ()) -> "Written":
        """Say that a memory is true of the code as it is now. Earlier versions stay, for other branches."""
        tiers, (cites,) = self._where(cite)
        with self._writer(tiers) as writer:
            return writer.confirm(*tiers.find(id), cites)

    def confirm_many(self, ids: Names) -> "results.Confirmed":
        """Confirm each of several memories. One that is refused does not stop the others."""
        from stilltrue import screen

        confirmed: dict[str, Memory] = {}
        refused = {}
        with self._writer() as writer:
            for id in several(ids):
                try:
                    store, record = self._tiers.find(id)
                    if record.id not in confirmed:
                        confirmed[record.id] = writer.confirm(store, record, ()).memory
                except InputError as error:
                    refused[screen.mask(id)] = screen.mask(str(error))
        from stilltrue.memory.results import Confirmed

        return Confirmed(tuple(confirmed.values()), refused)

    def packets(
        self, ids: Names = (), *, answered: bool = False, judge: str = ""
    ) -> "builtins.list[results.Packet]":
        """Return a packet for each memory that is stale or has lapsed, or for those named. Nothing changes.

        With `answered`, those already judged false or unsure on this code are listed too. What is hidden
        from the acting agent, or from the agent that `judge` names, is left out, and so is code that the
        contract does not let either read.
        """
        from stilltrue.memory import packets

        self._tiers.require_on(for_people=True)
        return packets.listed(self._tiers, several(ids), answered=answered, judge=judge)

    def settle(
        self, verdicts: Iterable[Mapping[str, object]], *, judge: str | None = None
    ) -> "builtins.list[results.Settled]":
        """Apply verdicts, each with a packet's `key`, a `verdict`, and perhaps `evidence` and a `text`.

        They are a model's, and are recorded under the name `judge`, or else the acting agent's, or `model`.
        Only `judge=""` makes them the caller's own. A refusal does not stop the others.
        """
        from stilltrue.memory import settling

        given = [verdicts] if isinstance(verdicts, Mapping) else verdicts
        return settling.settle(self._tiers.for_verdicts(judge), given)

    def settle_file(
        self, source: str | os.PathLike[str] | IO[bytes], *, judge: str | None = None
    ) -> "builtins.list[results.Settled]":
        """Do what `settle` does with JSON Lines of verdicts. A refusal names its line."""
        from stilltrue.memory import settling

        return settling.settle_file(self._tiers.for_verdicts(judge), source)

    def revise(
        self,
        id: str,
        text: str | None = None,
        *,
        cite: Names | None = None,
        kind: str | None = None,
        subject: str | None = None,
        reason: str | None = None,
        scope: Names | None = None,
        hidden_from: Names | None = None,
    ) -> "Written":
        """Add a version with the given fields replaced, citing the code as it is now."""
        tiers, (cites, scopes) = self._where(cite or (), scope or ())
        changes: dict[str, object] = {"text": text, "kind": kind, "subject": subject, "reason": reason}
        for name, values in (("scope", None if scope is None else scopes), ("hidden_from", hidden_from)):
            changes[name] = None if values is None else several(values)
        given = {name: value for name, value in changes.items() if value is not None}
        with self._writer(tiers) as writer:
            written = writer.revise(*tiers.find(id), given, None if cite is None else cites)
        return self._check_if_constraint(written)

    def resolve(self, id: str, choice: int) -> "Written":
        """End a conflict by keeping one of `Memory.conflicts`, counting from 1."""
        with self._writer() as writer:
            return writer.resolve_conflict(*self._tiers.find(id), choice)

    def promote(self, id: str) -> "Written":
        """Write a memory as a file under `.stilltrue/facts`, to be reviewed in a pull request."""
        with self._writer() as writer:
            return writer.promote(*self._tiers.find(id))

    def pin(self, id: str) -> Memory:
        """Exempt a memory from expiry."""
        return self._pin(id, True)

    def unpin(self, id: str) -> Memory:
        return self._pin(id, False)

    def forget(
        self,
        id: str = "",
        *,
        task: str = "",
        scope: str = "",
        author: str = "",
        session: str = "",
        keep_file: bool = False,
        dry_run: bool = False,
    ) -> builtins.list[str]:
        """Erase one memory, or all that pass the filters, for good, and return their ids.

        An agent only withdraws what others wrote, or what holds on another branch. A promoted memory is
        refused without `keep_file`, as its file would still be served.
        """
        from stilltrue.memory import forgetting, listing

        wanted = listing.Filter(task=task, scope=scope, author=author, session=session)
        return forgetting.forget(self._tiers, id, wanted, keep_file=keep_file, dry_run=dry_run).ids

    def restore(self, id: str) -> Memory:
        """Undo an agent's withdrawal of a memory."""
        from stilltrue.memory import forgetting

        forgetting.restore(self._writable(), id)
        return self.get(id)

    def prune(self, *, dry_run: bool = False) -> builtins.list[str]:
        """Delete agents' memories that expired long ago by the real clock, and return their ids."""
        return lifetime.prune_all(self._tiers, dry_run=dry_run)

    def purge(self, id: str) -> str:
        """Forget a memory, replace the remote branch's history with one commit, and return the id."""
        from stilltrue.memory import forgetting

        return forgetting.purge(self._tiers, id)

    def import_file(
        self,
        source: str | os.PathLike[str] | IO[bytes],
        *,
        keep_both: bool = False,
        progress: Progress | None = None,
    ) -> "results.Imported":
        """Add all or none of the memories in a file, or those that can be stored from a Markdown folder."""
        from stilltrue.base.progress import watched
        from stilltrue.memory import importing

        with watched(progress):
            done = importing.run(self._writable(), source, keep_both)
        self._check_constraints()
        return done

    def export(self, *, tier: str = "repository") -> Iterator[str]:
        """Yield one line of JSON for each memory of a tier, with its whole history."""
        from stilltrue.memory import audit, exports

        if tier == "promoted":
            raise InputError("promoted facts are already files; copy them from .stilltrue/facts")
        self._tiers.require_on(for_people=False)
        stores = self._stores(tier or "repository")
        for store in stores:
            audit.log_action(self._tiers, store, "export")
        return (exports.line(r) for s in stores for r in s.records(s.all_ids()) if self._tiers.is_visible(r))

    def audit(
        self, *, id: str = "", action: str = "", author: str = "", since: str = "", until: str = ""
    ) -> "builtins.list[results.AuditEntry]":
        """Return who did what and when, oldest first. `since` and `until` are ISO 8601 dates or times."""
        from stilltrue.memory import audit

        return audit.entries(self._tiers, id, _choose("action", action, model.ACTIONS), author, since, until)

    def status(self) -> "results.MemoryStatus":
        """Return whether memory is on, which setting decided that, and how many memories have each status."""
        from stilltrue.memory import control

        return control.status(self._tiers)

    def opt_out(self, *, everywhere: bool = False) -> None:
        """Turn memory off for yourself, in this clone or in all."""
        from stilltrue.memory import control

        control.set_opt_out(self._tiers, out=True, everywhere=everywhere)

    def opt_in(self, *, everywhere: bool = False) -> None:
        """Undo `opt_out`. This overrides no other setting."""
        from stilltrue.memory import control

        control.set_opt_out(self._tiers, out=False, everywhere=everywhere)

    def _check_if_constraint(self, written: "Written") -> "Written":
        if written.memory.kind == "constraint":
            self._check_constraints()
        return written

    def _pin(self, id: str, pinned: bool) -> Memory:
        store, record = self._writable().find(id)
        lifetime.pin(self._tiers, store, record, pinned)
        return self.get(record.id)

    def _stores(self, tier: str) -> builtins.list[MemoryStore]:
        stores = self._tiers.stores(notes=_choose("tier", tier, model.TIERS) == "session")
        return [store for store in stores if tier in ("", store.tier)]

    def _readable(self) -> Tiers:
        self._tiers.require_on(for_people=False)
        lifetime.sweep(self._tiers)
        return self._tiers

    def _writable(self) -> Tiers:
        self._tiers.require_on(for_people=True)
        lifetime.sweep(self._tiers)
        return self._tiers

    def _where(self, *groups: Names) -> tuple[Tiers, builtins.list[Sequence[str]]]:
        """Return the stores as the worktree that some paths are in sees them, and the paths' names there."""
        workspace, names = self._tiers.workspace.where(*map(several, groups))
        return self._tiers if workspace is self._tiers.workspace else Tiers.of(workspace), names

    @contextmanager
    def _writer(self, tiers: Tiers | None = None) -> Iterator["Writer"]:
        from stilltrue.memory.write import Writer

        own = self._writable()
        tiers = tiers or own
        with tiers.workspace.citations.checker() as checker:
            yield Writer(tiers, checker)


def several(names: Names) -> tuple[str, ...]:
    each = [names] if isinstance(names, str | os.PathLike) else names
    return tuple(os.fspath(name) for name in each)


def in_play(workspace: Workspace, paths: Names) -> list[str]:
    """Return the paths that a caller gave, counted from the root and as globs expect them."""
    checkout = workspace.checkout
    return [checkout.in_play(checkout.relative(path, workspace.folder)) for path in several(paths)]


def _choose(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value and value not in choices:
        raise InputError(f"the {name} must be one of {', '.join(choices)}")
    return value
