"""Provides `Repository.headless`, the only part of memory that calls a model."""

from collections.abc import Callable, Sequence

from stilltrue.base import clock
from stilltrue.errors import InputError
from stilltrue.headless import copy, rechecking
from stilltrue.headless.kinds import Rechecks
from stilltrue.headless.model import BATCH, MAX_TOKENS, TIMEOUT, Rechecked
from stilltrue.headless.runner import Runner
from stilltrue.memory import audit
from stilltrue.memory.api import Memories
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


class Headless:
    def __init__(self, workspace: Workspace, memory: Memories) -> None:
        self._workspace, self._memory = workspace, memory

    def recheck(
        self,
        host: str,
        ids: str | Sequence[str] = (),
        *,
        model: str = "",
        max_tokens: int = MAX_TOKENS,
        batch: int = BATCH,
        timeout: str = TIMEOUT,
        progress: Callable[[Rechecked], object] | None = None,
    ) -> Rechecked:
        """Have a host judge the memories that need a recheck, or those named, and apply its verdicts.

        `timeout` is for one batch. `progress` is called before the first batch, and after each. If the host
        fails, this raises RecheckError, and the batches before that are kept.
        """
        for name, number in (("the limit on tokens", max_tokens), ("the size of a batch", batch)):
            if type(number) is not int or not 0 < number < 10**12:
                raise InputError(f"{name} must be a whole number of at least 1, with at most 12 digits")
        seconds = clock.required_duration("the timeout", timeout)
        runner = Runner(self._workspace.checkout, host, model=model, seconds=seconds)
        rechecks = Rechecks(self._workspace)
        if not any(rechecks.packets(ids, judge=host).values()):
            return Rechecked(host)
        with runner.ready(self._unreadable(host)):
            # Another run may have settled some while this one waited for its turn.
            packets = rechecks.packets(ids, judge=host)
            tiers = Tiers.of(self._workspace).for_judge(host)
            audit.log_action(tiers, tiers.repository, "recheck")
            report = progress or (lambda _: None)
            return rechecking.run(tiers, runner, packets, max_tokens=max_tokens, size=batch, progress=report)

    def _unreadable(self, host: str) -> set[str]:
        """Return the files that the contract would not let a host read by itself."""
        may_read = self._workspace.read_check(host)
        if not may_read:
            return set()
        return {path for path in copy.paths(self._workspace.checkout) if not may_read(path)}
