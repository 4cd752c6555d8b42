"""Has a host recheck the shared memories in a workflow, and pushes its verdicts."""

from collections.abc import Mapping
from typing import Any

from stilltrue import screen
from stilltrue.ci.report import Finding, Report, Section
from stilltrue.errors import OutsideError
from stilltrue.headless import model
from stilltrue.headless.model import Rechecked, RecheckError
from stilltrue.memory.results import Settled
from stilltrue.repository import Repository

_READ_ONLY = (
    "the verdicts cannot be pushed; give the job 'contents: write', and keep the checkout's credentials"
)


def judge_and_push(repository: Repository, options: Mapping[str, Any]) -> Report:
    """Push after each batch, since a runner's disk goes with its job and every batch has been paid for.

    A push comes before the first batch too. It carries the run's entry in the audit trail, so a job that
    cannot push finds that out before it pays.
    """
    memory = repository.memory
    # A verdict on a promoted fact changes its file. No job commits that, so every run would pay for it again.
    ids = [each.memory for each in memory.packets() if memory.get(each.memory).tier == "repository"]
    if not ids:
        return Report("ok", "No host was needed.")
    latest = Rechecked(options["host"], left=len(ids))

    def push(done: Rechecked) -> None:
        nonlocal latest
        latest = done
        if repository.sharing.sync().read_only:
            raise OutsideError(_READ_ONLY)

    failure = ""
    try:
        latest = repository.headless.recheck(ids=ids, progress=push, **options)
    except RecheckError as error:
        latest, failure = error.rechecked, str(error)
    except OutsideError as error:
        failure = str(error)
    sections = [Section("Verdicts", tuple(_verdict(repository, each) for each in latest.verdicts))]
    if failure:
        sections.append(Section("Error", (Finding(screen.mask(failure), level="error"),)))
    elif latest.left:
        sections.append(Section("Left", (Finding(model.what_is_left(latest), level="warning"),)))
    status = OutsideError.exit_status if failure else 0
    return Report("ok", model.summary(latest), tuple(sections), status=status)


def _verdict(repository: Repository, settled: Settled) -> Finding:
    if settled.refused:
        return Finding(f"{settled.key[:8]} refused: {settled.refused}", level="warning")
    memory = repository.memory.get(settled.memory)
    outcome = "revised to" if settled.verdict == "false" and memory.served else settled.verdict
    return Finding(f"{memory.id[:8]} {outcome}: {memory.text}")
