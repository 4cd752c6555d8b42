"""Makes the gate's decision, as a function from a call and a contract to a value. It writes only caches.

`evaluate` puts a call through every check that applies, in this order, and collects their verdicts:

- a shell command: each program that it runs, each file that it touches, each URL that it fetches,
  whatever in it was not understood, and the guards that the contract names;
- a write, which a shell command may make too: the protected paths, the contract's lists, the task's scope;
- a read or a fetch: the contract's lists;
- any other tool: the protected paths that it names, and the contract's rules for its arguments.

`evaluate_all` does that for each contract in force, and `combine` picks the verdict that stands: deny over
ask over allow, and of equals the gravest.

The verdicts that need the database come from `decide.py`. Before this, it denies a call that is too large
or has no usable contract. After this, it applies the person's own rules, adds a verdict for each limit that
is exceeded, and turns an ask into an allow or a deny once a person has answered. Any error denies.
"""

import os
import time
from collections.abc import Mapping, Sequence

from stilltrue.base.paths import ON_WINDOWS, expanduser, join
from stilltrue.base.records import NamedTuple
from stilltrue.gate import model, protected, reasons
from stilltrue.gate.checks import files
from stilltrue.gate.checks.context import Context, Findings
from stilltrue.gate.contract import argument_types, path_entries
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import (
    ALLOW,
    DENY,
    SUBJECTS,
    Call,
    Facts,
    LimitedCall,
    Uncovered,
    Verdict,
)
from stilltrue.gate.rules import RuleMatcher
from stilltrue.hosts import HOSTS

STARTER_NAME = "the starter contract, which holds a session until a person accepts another"
_MAX_DEPTH = 4


class Evaluation(NamedTuple):
    """This is all that one contract says of one call, for one agent."""

    contract: Contract
    verdicts: tuple[Verdict, ...]
    limits: tuple[LimitedCall, ...]
    """The limits that the call counts towards if it goes ahead."""
    changes_scope: bool
    """The call would widen, switch or end the task."""
    agent: str
    uncovered: Mapping[int, Uncovered]
    """What each default was about, by its place among the verdicts."""


def evaluate(call: Call, contract: Contract, facts: Facts, agent: str = "") -> Evaluation:
    """Return what a contract says of an agent's call. Raises StilltrueError if a look-up fails."""
    contract_files = [*facts.pin["files"], *(each.file for each in contract.registries if each.file)]
    path_entries.forget_links()
    rules = RuleMatcher(contract, agent, facts)
    protected_paths = protected.Protected(facts.checkout, contract_files)
    context = Context(contract, facts, rules, protected_paths, _check_call, {}, time.monotonic())
    verdicts: list[Verdict] = []
    limits, uncovered = [], {}
    for finding in _check_call(call, context):
        if isinstance(finding, Verdict):
            verdicts.append(finding)
        elif isinstance(finding, Uncovered):
            uncovered[len(verdicts) - 1] = finding
        else:
            limits.append(finding)
    changes_scope = model.SCOPE_CHANGE in verdicts
    return Evaluation(contract, tuple(verdicts), tuple(limits), changes_scope, agent, uncovered)


def evaluate_all(
    call: Call, contracts: Mapping[str, Contract], facts: Facts, caller: model.Caller
) -> list[Evaluation]:
    """Evaluate a call under each contract in force. `contracts` are keyed by what a reason calls each."""
    evaluations = []
    for name, contract in contracts.items():
        for agent in agents_to_try(contract, caller):
            evaluation = evaluate(call, contract, facts, agent)
            if len(contracts) > 1 or name == STARTER_NAME:
                named = (each._replace(reason=f"{each.reason}, by {name}") for each in evaluation.verdicts)
                evaluation = evaluation._replace(verdicts=tuple(named))
            evaluations.append(evaluation)
    return evaluations


def agents_to_try(contract: Contract, caller: model.Caller) -> list[str]:
    """A name that is only claimed must pass both as that agent and as an unnamed one.

    A host with no entry of its own is also held to that of the host whose hooks it runs.
    """
    named = {party.agent for party in contract.parties if party.agent}
    if caller.name in named:
        return [caller.name] if caller.proven else ["", caller.name]
    host = HOSTS.get(caller.name)
    return ["", host.runs_hooks_of] if host and host.runs_hooks_of in named else [""]


def combine(evaluations: Sequence[Evaluation]) -> tuple[Verdict, Verdict]:
    """Return the verdict that stands, and the one that would if no contract were only observing.

    A contract in `observe` mode stops nothing, except a change to a protected path.
    """
    if_enforced = reasons.standing(verdict for each in evaluations for verdict in each.verdicts)
    binding = [
        verdict
        for each in evaluations
        for verdict in each.verdicts
        if not each.contract.observes or (verdict.decision == DENY and verdict.rule == protected.RULE)
    ]
    if binding:
        verdict = reasons.standing(binding)
    elif if_enforced.decision == ALLOW:
        verdict = if_enforced
    else:
        reason = f"only observing; the contract says {if_enforced.decision}: {if_enforced.reason}"
        verdict = Verdict(ALLOW, if_enforced.rule, reason)
    warning = next((each.warning for each in binding if each.warning), "")
    return verdict._replace(warning=warning if verdict.decision == ALLOW else ""), if_enforced


def _check_call(call: Call, context: Context) -> Findings:
    subject = call.arguments.get(SUBJECTS.get(call.action, ""))
    if context.depth > _MAX_DEPTH:
        yield Verdict(DENY, "arguments", "the command runs itself, through a check")
    elif call.is_inferred:
        yield from _restrictions(call._replace(is_inferred=False, more=()), context)
    elif call.action == "shell" and isinstance(subject, str):
        from stilltrue.gate.checks import command  # A file edit does not wait for the shell's reader.

        yield from command.check_command(call, subject, context)
    elif call.action == "shell":
        yield Verdict(DENY, "arguments", "'command' must be text")
    elif call.action == "write" and isinstance(subject, str) and argument_types.is_path(subject):
        path = join(call.folder, expanduser(subject))
        yield from files.check_write(path, context, is_own_action=True)
        if (
            call.loss
            and (decision := context.contract.guards.decision("lost-work"))
            and os.path.lexists(path)
        ):
            from stilltrue.gate.guards import lost_work

            for each in lost_work.to_write(call, path, context.facts):
                yield Verdict(decision, f"guards.{each.guard}", each.reason, safer=each.safer)
    elif call.action in SUBJECTS:
        yield from files.check_path_or_url(call, context)
        if call.action == "read" and isinstance(subject, str) and argument_types.is_path(subject):
            yield from files.reads(context).hosts_tool(call, subject)
    else:
        yield from context.protected_paths.mentioned(call.action, call.arguments, call.folder)
        yield from context.rules.limits(call)
        yield from context.rules.check_tool(call)
    if ON_WINDOWS and call.action in ("read", "write") and str(subject).startswith("/"):
        # A host's tool may take `/tmp/a` as Git Bash does, or for `C:/tmp/a`. Neither may be denied.
        on_drive = {"path": join(call.folder, str(subject).replace("/", "\\"))}
        if on_drive["path"][1:2] == ":":
            found = _check_call(Call(call.action, on_drive, call.folder), context)
            yield from (each for each in found if isinstance(each, Verdict) and _is_denied_by_name(each))
    # An MCP tool that is named as one of the hosts' own must pass that one's lists too.
    for name in call.aliases:
        if SUBJECTS.get(name) in call.arguments and context.rules.named(name):
            yield from _check_call(Call(name, call.arguments, call.folder), context)
    # What looks like a command may be prose, so it is not held against a tool that the contract knows.
    is_named = call.action not in SUBJECTS and any(map(context.rules.named, (call.action, *call.aliases)))
    for other in call.more:
        if not (other.is_inferred and is_named):
            yield from _check_call(other, context)


def _restrictions(call: Call, context: Context) -> Findings:
    """Yield what rules and guards say against a call, without defaults and what is only not understood."""
    yield Verdict(ALLOW, call.action, "no rule restricts it")
    for each in _check_call(call, context):
        if isinstance(each, Verdict) and each.rule != model.NOT_UNDERSTOOD and not reasons.is_default(each):
            yield each


def _is_denied_by_name(verdict: Verdict) -> bool:
    return verdict.decision == DENY and not reasons.is_default(verdict)
