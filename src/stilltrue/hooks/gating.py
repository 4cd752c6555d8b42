"""Asks the gate about a tool call. Unlike memory, this fails closed, and answers before the host's timeout.

Most repositories have no contract, so the gate itself is imported only once one is found.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING

from stilltrue import config, system
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.git.places import holding, without_programs
from stilltrue.hooks import host_answers, own_work, places
from stilltrue.hosts.host import Host

if TYPE_CHECKING:
    from stilltrue.gate.decide import Decider, Outcome
    from stilltrue.gate.model import Call
    from stilltrue.tasks.store import TaskStore

DEADLINE_SECONDS, LAST_SECONDS = 10, 15
"""The first is a signal. The second is for a wait that no signal ends, and for systems that have none."""
_TOO_SLOW = f"stilltrue denies this: the gate did not decide within {DEADLINE_SECONDS} seconds"


class _OutOfTime(BaseException):
    """The deadline has passed. This is no `Exception`, so that nothing on its way up recovers from it."""


class _Clone(NamedTuple):
    """This is a clone whose gate may have a say in a call."""

    worktrees: tuple[Checkout, ...]
    """Those that the session is in or started in come first, and then those that the call reaches."""
    is_visited: bool
    """Whether only the call reaches it, and the session is elsewhere."""
    starter: str = ""
    """How long the starter contract holds in it."""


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
            gated = _gated_clones(host, folder, project, starter)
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
        for checkout in (clone.worktrees[0] for clone in _clones(host, folder, project)):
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
    gated: Sequence[_Clone], host: Host, folder: str, bad_payload: str, *, can_ask: bool
) -> tuple[str, str]:
    """Ask each gate in turn. A question does not end that, since a yes to it must not lift a denial."""
    warnings, questions = "", []
    for clone in gated:
        checkout = clone.worktrees[0]
        if can_ask:
            host_answers.forget(checkout, host)
        outcome = _ask_gate(clone, host, folder, bad_payload)
        if not outcome:
            continue
        if outcome.verdict.decision != "allow":
            decision, message = _refusal(outcome, host, can_ask, checkout.root if clone.is_visited else "")
            if decision != "ask":
                return decision, message
            host_answers.expect(checkout, host, outcome.verdict.request)
            questions.append(message)
        elif outcome.verdict.warning:
            warnings += f"[stilltrue] Warning: {outcome.verdict.warning}\n"
    return ("ask", " ".join(questions)) if questions else ("", warnings)


def _gated_clones(host: Host, folder: str, project: str, starter: str) -> list[_Clone]:
    starter_clone = places.home(host, project).common_dir if starter else None
    gated = []
    for clone in _clones(host, folder, project):
        if clone.worktrees[0].common_dir == starter_clone:
            gated.append(clone._replace(starter=starter))
        elif any(map(_shows_a_gate if clone.is_visited else enabled.has_gate, clone.worktrees)):
            gated.append(clone)
    return gated


def _shows_a_gate(checkout: Checkout) -> bool:
    """Do not search the default branch of every repository that a call reaches, as that starts git."""
    signs = (checkout.root, enabled.CONTRACT), (checkout.state_folder, enabled.DATABASE)
    return any(os.path.lexists(os.path.join(*each)) for each in signs)


def _clones(host: Host, folder: str, project: str) -> list[_Clone]:
    """Return each clone that holds the agent's folder, the folder that it started in, or a file of its call.

    An agent that changes to another repository, or makes one inside this, must not leave the gate behind.
    """
    starts = [folder, project or os.environ.get(host.project_variable, "")]
    if not project:
        with suppress(OSError):
            starts.append(os.getcwd())
    own = [each for start in dict.fromkeys(filter(None, starts)) for each in holding(start)]
    reached = [each for around in places.reached(host, folder) for each in around]
    by_clone: dict[str, list[Checkout]] = {}
    for checkout in dict.fromkeys((*own, *reached)):
        by_clone.setdefault(checkout.common_dir, []).append(checkout)
    return [_Clone(tuple(found), is_visited=found[0] not in own) for found in by_clone.values()]


def _ask_gate(clone: _Clone, host: Host, folder: str, bad_payload: str) -> "Outcome | None":
    """Return what one clone's gate says, or None if it is lifted or the call is none of its business."""
    from stilltrue.gate.decide import Outcome
    from stilltrue.gate.model import DENY, Call, Verdict
    from stilltrue.gate.state import callers
    from stilltrue.hooks import actions

    call, problem = None, bad_payload
    try:
        call = None if bad_payload else actions.of(host, folder)
    except InputError as error:
        problem = str(error)
    if call and clone.is_visited:
        from stilltrue.hooks import gate_places

        call = gate_places.part_in(call, clone.worktrees[0])
    if not call and not problem:
        return None
    with ExitStack() as opened:
        if clone.is_visited:
            opened.enter_context(without_programs(*clone.worktrees))
        decider = _decider(clone, call, host.text(*host.session_keys), opened)
        opened.callback(decider.close)
        with suppress(StilltrueError):
            if decider.is_lifted():
                return None
        agent = os.environ.get("STILLTRUE_AGENT") or host.name
        caller = callers.identify(decider.store, agent.strip().lower())
        if not call:
            denial = Verdict(DENY, "error", problem)
            return Outcome(decider.refuse(Call("unknown", {}, folder), caller, denial))
        outcome = decider.decide(call, caller)
        if outcome.verdict.decision != DENY:
            own_work.before_tool(decider.checkout, host, call, has_starter=bool(clone.starter))
        return outcome


def _decider(clone: _Clone, call: "Call | None", session: str, opened: ExitStack) -> "Decider":
    """Return the gate of the worktree in which a call runs."""
    from stilltrue.gate.decide import Decider

    checkout = clone.worktrees[0]
    if len(clone.worktrees) == 1 and not clone.is_visited:
        return Decider(checkout, partial(_open_tasks, checkout, opened), clone.starter, session)
    from stilltrue.hooks import gate_places

    if call:
        checkout = gate_places.where_it_runs(call, clone.worktrees)
    tasks = partial(_open_tasks, checkout, opened)
    if clone.is_visited:
        return gate_places.VisitedDecider(checkout, tasks, clone.starter, session)
    return gate_places.WorktreesDecider(checkout, tasks, clone.starter, session, clone.worktrees)


def _refusal(outcome: "Outcome", host: Host, can_ask: bool, elsewhere: str = "") -> tuple[str, str]:
    """Word a verdict that does not allow the call. Where the host cannot ask a person, it is denied.

    `elsewhere` is the root of the repository whose verdict it is, if the session is not in that.
    """
    from stilltrue.gate.reasons import some_of

    verdict = outcome.verdict
    where = f" in {elsewhere}" if elsewhere else ""
    why = f"{verdict.reason} (rule: {verdict.rule}{where})"
    if verdict.decision == "deny":
        other = "Take the safer way, or" if verdict.safer else "Do not work around it;"
        return "deny", f"stilltrue denies this: {why}. {other} tell the user if it is needed."
    needs, approve = f"stilltrue needs a person for this: {why}.", f"stilltrue gate approve {verdict.request}"
    if host.without_a_person:
        return "deny", f"{needs} {host.without_a_person}"
    rules = some_of([f"`{each}`" for each in outcome.lasting])
    if outcome.why_only_once:
        needs += f" An approval holds only once: {outcome.why_only_once}."
    if can_ask and outcome.host_may_ask:
        how = (
            f"To allow {rules} from now on: '{approve} --always'{where}."
            if rules
            else f"(request {verdict.request})"
        )
        return "ask", f"{needs} {how}"
    always = f" With --always, that allows {rules} from now on." if rules else ""
    return "deny", f"{needs} After a person runs '{approve}'{where}, a retry passes.{always}"


def _open_tasks(checkout: Checkout, opened: ExitStack) -> "TaskStore":
    from stilltrue import wiring
    from stilltrue.tasks.store import TaskStore

    settings = config.load(checkout.root, config.parse_cache(checkout.state_folder).load)
    workspace = wiring.open_workspace(checkout, checkout.root, "", settings)
    opened.callback(workspace.close)
    return TaskStore(workspace)


def _expire() -> None:
    raise _OutOfTime
