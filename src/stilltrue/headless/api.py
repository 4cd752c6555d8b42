"""Provides `Repository.headless`, the only part of memory that calls a model."""

from collections.abc import Callable, Collection, Sequence

from stilltrue import wiring
from stilltrue.base import clock
from stilltrue.errors import InputError, warn
from stilltrue.gate.model import Caller
from stilltrue.headless import copy, rechecking
from stilltrue.headless.model import BATCH, MAX_TOKENS, TIMEOUT, Rechecked
from stilltrue.headless.runner import Runner
from stilltrue.memory import audit
from stilltrue.memory.api import Memories
from stilltrue.memory.packets import shows_file
from stilltrue.memory.results import Packet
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
        packets = self._memory.packets(ids, judge=host)
        unreadable = self._unreadable(host) if packets else set()
        if not (due := [each.memory for each in _sendable(packets, unreadable, host)]):
            return Rechecked(host)
        with runner.ready(unreadable):
            # Another run may have settled some while this one waited for its turn.
            packets = _sendable(self._memory.packets(due, judge=host), unreadable, host)
            tiers = Tiers.of(self._workspace).for_judge(host)
            audit.log_action(tiers, tiers.repository, "recheck")
            report = progress or (lambda _: None)
            return rechecking.run(
                self._memory, runner, packets, max_tokens=max_tokens, size=batch, progress=report
            )

    def _unreadable(self, host: str) -> set[str]:
        """Return the files that the contract would not let a host read by itself."""
        may_read = wiring.decider(self._workspace).read_check(Caller(host))
        return {path for path in copy.paths(self._workspace.checkout) if not may_read(path)}


def _sendable(packets: Sequence[Packet], unreadable: Collection[str], host: str) -> list[Packet]:
    """Return the packets that show none of some files, and warn of the others."""
    kept = []
    for packet in packets:
        if path := next((path for path in sorted(unreadable) if shows_file(packet, path)), ""):
            why = f"as the contract does not let {host} read {path}"
            warn(f"{packet.memory[:8]} is not sent, {why}; confirm or revise it yourself")
        else:
            kept.append(packet)
    return kept
