"""Finds the required checks that have not passed on this code, and the criteria that have no evidence."""

from collections.abc import Iterator

from stilltrue.tasks import checks
from stilltrue.tasks.model import CheckResult, Signal
from stilltrue.tasks.record import live
from stilltrue.tasks.signals.inputs import DriftInputs

_SIGNALS = {
    "failed": ("check-failed", "failed"),
    "stale": ("check-stale", "ran on other code than is here now"),
    "missing": ("check-missing", "has not run"),
    "pending": ("check-missing", "has not finished"),
}


def signals(inputs: DriftInputs) -> Iterator[Signal]:
    results = checks.current_results(inputs.tasks, inputs.record, inputs.work)
    for result in results:
        if result.required and result.state != "passed" and (inputs.final or result.state == "failed"):
            yield _signal(inputs, result)
    if not inputs.final:
        return
    passed = {result.name for result in results if result.state == "passed"}
    # A check of the config's and one on GitHub may share a name.
    passed -= {result.name for result in results if result.state == "failed"}
    for number, criterion in live(inputs.record.state.criteria):
        if criterion.check:
            is_met = criterion.check in passed
            why = f"its check {criterion.check} has not passed on this code"
        else:
            is_met, why = bool(criterion.evidence), "none is recorded"
        if not is_met:
            fix = f"run 'stilltrue task evidence {number} TEXT', or name a passing check with --check"
            yield Signal("criterion", f'criterion {number}, "{criterion.text}", has no evidence', (why,), fix)


def _signal(inputs: DriftInputs, result: CheckResult) -> Signal:
    kind, happened = _SIGNALS.get(result.state, ("unknown", "could not be read"))
    fix = "run 'stilltrue task check'"
    if result.source == "github":
        fix = "once GitHub has passed this code, read that with 'stilltrue task resume --pr URL'"
    elif result.name not in inputs.tasks.checks:
        happened = "has no command here"
        fix = f"name its command under 'checks' in .stilltrue/config.yaml, and {fix}"
    elif result.state == "failed":
        fix = f"find the cause, mend it if it is in the task's work, and {fix}"
    where = " on GitHub" if result.source == "github" else ""
    evidence = f"its last result is from {result.time}" if result.time else "no result is recorded"
    return Signal(kind, f"the check {result.name}{where} {happened}", (evidence,), fix)
