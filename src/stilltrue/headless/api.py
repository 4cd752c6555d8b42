"""Provides `Repository.headless`, the only part of memory that calls a model."""

from collections.abc import Callable, Sequence

from stilltrue.base import clock
from stilltrue.context.api import existing
from stilltrue.errors import InputError
from stilltrue.git import WorkTree
from stilltrue.headless import copy, linting, rechecking
from stilltrue.headless.kinds import Rechecks
from stilltrue.headless.learning import asking, offer, planning, proposals
from stilltrue.headless.learning.model import Learned, LearnPlan, Proposal, Reviewed
from stilltrue.headless.linting import Linted
from stilltrue.headless.model import BATCH, MAX_LINT_TOKENS, MAX_TOKENS, TIMEOUT, Rechecked
from stilltrue.headless.runner import Runner
from stilltrue.instructions import lint
from stilltrue.memory import audit, clones, learned
from stilltrue.memory.api import several
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


class Headless:
    def __init__(self, workspace: Workspace, check_constraints: Callable[[], None]) -> None:
        self._workspace, self._check_constraints = workspace, check_constraints

    def recheck(
        self,
        host: str,
        ids: str | Sequence[str] = (),
        *,
        paths: str | Sequence[str] | None = None,
        model: str = "",
        max_tokens: int = MAX_TOKENS,
        batch: int = BATCH,
        timeout: str = TIMEOUT,
        progress: Callable[[Rechecked], object] | None = None,
    ) -> Rechecked:
        """Have a host judge what `Repository.rechecks.packets` lists, and apply its verdicts.

        `timeout` is for one batch. `progress` is called before the first batch, and after each. If the host
        fails, this raises RecheckError, and the batches before that are kept.
        """
        _require_count("the limit on tokens", max_tokens)
        _require_count("the size of a batch", batch)
        runner = self._runner(host, model, timeout)
        rechecks = Rechecks(self._workspace)
        if not any(rechecks.packets(ids, judge=host, paths=paths).values()):
            return Rechecked(host)
        with runner.ready(self._unreadable(host)):
            # Another run may have settled some while this one waited for its turn.
            packets = rechecks.packets(ids, judge=host, paths=paths)
            tiers = Tiers.of(self._workspace).for_judge(host)
            audit.log_action(tiers, tiers.repository, "recheck")
            report = progress or (lambda _: None)
            return rechecking.run(tiers, runner, packets, max_tokens=max_tokens, size=batch, progress=report)

    def lint(
        self,
        host: str,
        paths: str | Sequence[str] = (),
        *,
        model: str = "",
        max_tokens: int = MAX_LINT_TOKENS,
        timeout: str = TIMEOUT,
        progress: Callable[[Linted], object] | None = None,
    ) -> Linted:
        """Return lint's findings, with those of a host that checks each statement against the code.

        `timeout` is for one question, and `progress` is called before each. If the host fails, the result
        has its `error`, and what was found before that.
        """
        _require_count("the limit on tokens", max_tokens)
        workspace, runner = self._workspace, self._runner(host, model, timeout)
        checkout, wanted = workspace.checkout, existing(workspace, paths)
        tree = WorkTree(checkout)
        due = linting.sendable(linting.parts(checkout, wanted), tree, host, workspace.read_check(host))
        found = tuple(lint.findings(checkout, workspace.citations, wanted))
        done = Linted(host, found, left=tuple(part.name for part in due))
        if not due:
            return done
        with runner.ready(self._unreadable(host)):
            if (tiers := Tiers.of(workspace)).switch().on:
                audit.log_action(tiers.for_judge(host), tiers.repository, "lint")
            report = progress or (lambda _: None)
            return linting.run(tree, runner, done, due, max_tokens=max_tokens, progress=report)

    def plan_learning(
        self,
        host: str,
        sources: str | Sequence[str] = (),
        *,
        model: str = "",
        max_tokens: int = MAX_TOKENS,
        timeout: str = TIMEOUT,
    ) -> LearnPlan:
        """Return what `learn` would send to a host. Nothing is sent or changed.

        `sources` narrows it to the sessions of some hosts, and to "commits". `timeout` is for one question.
        """
        tiers = self._for_person()
        _require_count("the limit on tokens", max_tokens)
        self._runner(host, model, timeout).program()
        names = several(sources) or planning.SOURCES
        if not set(names) <= set(planning.SOURCES):
            raise InputError(f"a source must be one of {', '.join(planning.SOURCES)}")
        return planning.plan(tiers, host, names, model=model, max_tokens=max_tokens, timeout=timeout)

    def learn(self, plan: LearnPlan, *, progress: Callable[[Learned], object] | None = None) -> Learned:
        """Send what a plan holds. The proposals that pass the checks wait for `keep` or `reject`.

        `progress` is called before the first question, and after each. If the host fails, this raises
        LearnError, and the proposals from before that still wait.
        """
        tiers = self._for_person()
        if not plan.questions:
            return Learned(plan.host)
        runner = self._runner(plan.host, plan.model, plan.timeout)
        with runner.ready(self._unreadable(plan.host), masked=True):
            audit.log_action(tiers.for_judge(plan.host), tiers.repository, "learn")
            clones.note(self._workspace)
            return asking.run(tiers, runner, plan, progress or (lambda _: None))

    def proposals(self, ids: str | Sequence[str] = ()) -> list[Proposal]:
        """Return the proposals that wait, oldest first, or those named."""
        tiers = self._for_person()
        waiting = (
            proposals.named(tiers, several(ids)) if ids else learned.load(self._workspace.checkout).waiting
        )
        return [proposals.shown(each) for each in waiting]

    def keep(self, ids: str | Sequence[str]) -> list[Reviewed]:
        """Store proposals as memories. One that is refused goes on waiting, and does not stop the others."""
        kept = proposals.keep(self._for_person(), several(ids))
        if any(each.memory and each.proposal.kind == "constraint" for each in kept):
            self._check_constraints()
        return kept

    def reject(self, ids: str | Sequence[str]) -> list[Reviewed]:
        """Drop proposals, which are then not proposed again."""
        return proposals.reject(self._for_person(), several(ids))

    def reset_learning(self) -> None:
        """Erase the proposals, and the record of what was read and rejected. Memories stay."""
        self._workspace.require_person("run learn")
        learned.clear(self._workspace.checkout.state_folder)

    def host_to_learn_with(self) -> str:
        """Return an installed host if this repository has an unread session, and else an empty string."""
        return offer.host_to_offer(Tiers.of(self._workspace))

    def _for_person(self) -> Tiers:
        self._workspace.require_person("run learn")
        tiers = Tiers.of(self._workspace)
        tiers.require_on(for_people=True)
        return tiers

    def _runner(self, host: str, model: str, timeout: str) -> Runner:
        seconds = clock.required_duration("the timeout", timeout)
        return Runner(self._workspace.checkout, host, model=model, seconds=seconds)

    def _unreadable(self, host: str) -> set[str]:
        """Return the files that the contract would not let a host read by itself."""
        may_read = self._workspace.read_check(host)
        if not may_read:
            return set()
        return {path for path in copy.paths(self._workspace.checkout) if not may_read(path)}


def _require_count(name: str, number: int) -> None:
    if type(number) is not int or not 0 < number < 10**12:
        raise InputError(f"{name} must be a whole number of at least 1, with at most 12 digits")
