"""Asks the gate about a tool call. Unlike memory, this fails closed, and answers before the host's timeout.

Most repositories have no contract, so the gate itself is imported only once one is found.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING

from stilltrue import config, system
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.hooks import host_answers, own_work
from stilltrue.hosts.host import Host

if TYPE_CHECKING:
    from stilltrue.gate.decide import Outcome
    from stilltrue.tasks.store import TaskStore

DEADLINE_SECONDS, LAST_SECONDS = 10, 15
"""The first is a signal. The second is for a wait that no signal ends, and for systems that have none."""
_TOO_SLOW = f"stilltrue denies this: the gate did not decide within {DEADLINE_SECONDS} seconds"


class _OutOfTime(BaseException):
    """The deadline has passed. This is no `Exception`, so that nothing on its way up recovers from it."""


def decide(
    host: Host,
    folder: str,
    bad_payload: str,
    project: str = "",
    starter: str = "",
    give_up: Callable[[str, str], None] | None = None,
) -> tuple[str, str]:
    """Return `ask` or `deny` and the reason, or else an empty decision and any warnings.

    A managed session gives its folder as `project`, and in `starter` how long the starter contract holds.
    If the gate is stuck, another thread calls `give_up` with a denial, which must answer and end the process.
    """
    try:
        with system.deadline(DEADLINE_SECONDS, _expire):
            gated = list(_gated_checkouts(host, folder, project, starter))
            if not gated:
                return "", ""
            with system.watchdog(LAST_SECONDS, partial(give_up, "deny", _TOO_SLOW) if give_up else None):
                return _ask_gates(gated, host, folder, bad_payload, can_ask=host.can_ask and not project)
    except _OutOfTime:
        return "deny", _TOO_SLOW
    except Exception as error:
        from stilltrue.gate.model import why_undecided

        return "deny", f"stilltrue denies this: {why_undecided(error)}"


def after_tool(host: Host, folder: str, project: str = "") -> None:
    """Tell each gate that a tool has run. This fails open, because nothing is left to stop.

    It follows every tool call, so a step must tell cheaply that it has nothing to do.
    """
    try:
        for checkout in _checkouts(host, folder, project):
            if os.path.lexists(os.path.join(checkout.state_folder, enabled.DATABASE)):
                _tell_gate(checkout, host, folder)
    except Exception as error:
        from stilltrue.gate.model import why_undecided

        warn(f"the gate could not take note of this call: {why_undecided(error)}")


def _tell_gate(checkout: Checkout, host: Host, folder: str) -> None:
    own_work.after_tool(checkout, host)
    if host.can_ask:
        host_answers.note_run(checkout, host)


def _ask_gates(
    gated: Sequence[tuple[Checkout, str]], host: Host, folder: str, bad_payload: str, *, can_ask: bool
) -> tuple[str, str]:
    warnings = ""
    for checkout, starter in gated:
        if can_ask:
            host_answers.forget(checkout, host)
        outcome = _ask_gate(checkout, starter, host, folder, bad_payload)
        if not outcome:
            continue
        if outcome.verdict.decision != "allow":
            decision, message = _refusal(outcome, can_ask)
            if decision == "ask":
                host_answers.expect(checkout, host, outcome.verdict.request)
            return decision, message
        if outcome.verdict.warning:
            warnings += f"[stilltrue] Warning: {outcome.verdict.warning}\n"
    return "", warnings


def _gated_checkouts(host: Host, folder: str, project: str, starter: str) -> Iterator[tuple[Checkout, str]]:
    """Yield each checkout whose gate has a say, with how long the starter contract holds in it."""
    starter_clone = Checkout.find(project).common_dir if starter else None
    for checkout in _checkouts(host, folder, project):
        if checkout.common_dir == starter_clone:
            yield checkout, starter
        elif enabled.has_gate(checkout):
            yield checkout, ""


def _checkouts(host: Host, folder: str, project: str) -> Iterator[Checkout]:
    """Yield one checkout of each clone that holds the agent's folder, or the folder that it started in.

    An agent that changes to another repository, or makes one inside this, must not leave the gate behind.
    """
    starts = [folder, project or os.environ.get(host.project_variable, "")]
    if not project:
        with suppress(OSError):
            starts.append(os.getcwd())
    seen = set()
    for start in dict.fromkeys(filter(None, starts)):
        place = start
        with suppress(InputError, OSError):
            while place != os.path.dirname(place):
                checkout = Checkout.find(place)
                if checkout.common_dir not in seen:
                    seen.add(checkout.common_dir)
                    yield checkout
                place = os.path.dirname(checkout.root)


def _ask_gate(
    checkout: Checkout, starter: str, host: Host, folder: str, bad_payload: str
) -> "Outcome | None":
    """Return what one checkout's gate says, or None if it is lifted or the tool is ungated."""
    from stilltrue.gate.decide import Decider, Outcome
    from stilltrue.gate.model import DENY, Call, Verdict
    from stilltrue.gate.state import callers
    from stilltrue.hooks import actions

    with ExitStack() as opened:
        session = host.text(*host.session_keys)
        decider = Decider(checkout, partial(_open_tasks, checkout, opened), starter, session)
        opened.callback(decider.close)
        with suppress(StilltrueError):
            if decider.is_lifted():
                return None
        agent = os.environ.get("STILLTRUE_AGENT") or host.name
        caller = callers.identify(decider.store, agent.strip().lower())
        try:
            if bad_payload:
                raise InputError(bad_payload)
            call = actions.of(host, folder)
        except InputError as error:
            denial = Verdict(DENY, "error", str(error))
            return Outcome(decider.refuse(Call("unknown", {}, folder), caller, denial))
        if not call:
            return None
        outcome = decider.decide(call, caller)
        if outcome.verdict.decision != DENY:
            own_work.before_tool(checkout, host, call, has_starter=bool(starter))
        return outcome


def _refusal(outcome: "Outcome", can_ask: bool) -> tuple[str, str]:
    """Word a verdict that does not allow the call. Where the host cannot ask a person, it is denied."""
    from stilltrue.gate.reasons import some_of

    verdict = outcome.verdict
    why = f"{verdict.reason} (rule: {verdict.rule})"
    if verdict.decision == "deny":
        other = "Take the safer way, or" if verdict.safer else "Do not work around it;"
        return "deny", f"stilltrue denies this: {why}. {other} tell the user if it is needed."
    needs, approve = f"stilltrue needs a person for this: {why}.", f"stilltrue gate approve {verdict.request}"
    rules = some_of([f"`{each}`" for each in outcome.lasting])
    if outcome.why_only_once:
        needs += f" An approval holds only once: {outcome.why_only_once}."
    if can_ask and outcome.host_may_ask:
        how = (
            f"To allow {rules} from now on: '{approve} --always'."
            if rules
            else f"(request {verdict.request})"
        )
        return "ask", f"{needs} {how}"
    always = f" With --always, that allows {rules} from now on." if rules else ""
    return "deny", f"{needs} After a person runs '{approve}', a retry passes.{always}"


def _open_tasks(checkout: Checkout, opened: ExitStack) -> "TaskStore":
    from stilltrue import wiring
    from stilltrue.tasks.store import TaskStore

    settings = config.load(checkout.root, config.parse_cache(checkout.state_folder).load)
    workspace = wiring.open_workspace(checkout, checkout.root, "", settings)
    opened.callback(workspace.close)
    return TaskStore(workspace)


def _expire() -> None:
    raise _OutOfTime
