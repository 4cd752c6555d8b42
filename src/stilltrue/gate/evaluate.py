"""Makes the gate's decision, as a function from a call and a contract to a value. Nothing here writes.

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
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.gate import model, protected, reasons
from stilltrue.gate.contract import argument_types
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import (
    ALLOW,
    ASK,
    DENY,
    NOT_UNDERSTOOD,
    SUBJECTS,
    Call,
    Facts,
    LimitedCall,
    Uncovered,
    Verdict,
)
from stilltrue.gate.rules import RuleMatcher, shorten

# The code that reads shell commands is imported where it is used, so that a file edit does not wait for it.
if TYPE_CHECKING:
    from stilltrue.gate.reads.checks import ReadChecks
    from stilltrue.shell import Effects, File, Run, Selection

STARTER_NAME = "the starter contract, which holds a session until a person accepts another"
_DIFFERS_IN_POWERSHELL = frozenset("\\`$(){}@,<*%!^#")
_MAX_DEPTH = 4
_GIT_SHOWS_FILES = frozenset(
    """add annotate archive blame cat-file diff diff-files diff-index diff-tree fast-export format-patch grep
    log range-diff reflog show stash whatchanged -p --patch -v -vv --verbose""".split()
)

_Finding = Verdict | Uncovered | LimitedCall
_Findings = Iterator[_Finding]
"""What each check yields: its verdicts, what each default was about, and the limits that apply."""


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


class _Context(NamedTuple):
    contract: Contract
    facts: Facts
    rules: RuleMatcher
    protected_paths: protected.Protected
    followed: dict[tuple[str, str], bool]
    """The commands that the guard `runners` has found in tasks and behind wrappers."""
    started: float
    depth: int = 0
    """How many stilltrue commands have led to this call, as `task check` leads to a check's command."""
    is_one_command: bool = True
    """False once a line has several stilltrue commands, as one of them may change what the next does."""
    loads_env: bool = False
    """True in the body of a task, which may load `.env` as a test may."""


def evaluate(call: Call, contract: Contract, facts: Facts, agent: str = "") -> Evaluation:
    """Return what a contract says of an agent's call. Raises StilltrueError if a look-up fails."""
    contract_files = [*facts.pin["files"], *(each.file for each in contract.registries if each.file)]
    rules = RuleMatcher(contract, agent, facts)
    protected_paths = protected.Protected(facts.checkout, contract_files)
    context = _Context(contract, facts, rules, protected_paths, {}, time.monotonic())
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
    """A name that is only claimed must pass both as that agent and as an unnamed one."""
    if not any(party.agent == caller.name for party in contract.parties if party.agent):
        return [""]
    return [caller.name] if caller.proven else ["", caller.name]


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


def _check_call(call: Call, context: _Context) -> _Findings:
    subject = call.arguments.get(SUBJECTS.get(call.action, ""))
    if context.depth > _MAX_DEPTH:
        yield Verdict(DENY, "arguments", "the command runs itself, through a check")
    elif call.action == "shell" and isinstance(subject, str):
        yield from _check_command(call, subject, context)
    elif call.action == "shell":
        yield Verdict(DENY, "arguments", "'command' must be text")
    elif call.action == "write" and isinstance(subject, str) and argument_types.is_path(subject):
        path = os.path.join(call.folder, os.path.expanduser(subject))
        yield from _check_write(path, context, is_own_action=True)
        if call.loss and (decision := _lost_work_decision(context)) and os.path.lexists(path):
            from stilltrue.gate.guards import lost_work

            for each in lost_work.to_write(call, path, context.facts):
                yield Verdict(decision, f"guards.{each.guard}", each.reason, safer=each.safer)
    elif call.action in SUBJECTS:
        yield from _check_path_or_url(call, context)
        if call.action == "read" and isinstance(subject, str) and argument_types.is_path(subject):
            yield from _reads(context).hosts_tool(call, subject)
    else:
        yield from context.protected_paths.mentioned(call.action, call.arguments, call.folder)
        yield from context.rules.limits(call)
        yield from context.rules.check_tool(call)
    # An MCP tool that is named as one of the hosts' own must pass that one's lists too.
    for name in call.aliases:
        if SUBJECTS.get(name) in call.arguments and context.rules.named(name):
            yield from _check_call(Call(name, call.arguments, call.folder), context)
    for other in call.more:
        yield from _check_call(other, context)


def _effects(command: str, folder: str, contract: Contract, root: str) -> "Effects":
    from stilltrue import shell

    effects = shell.effects(command, folder, root if "project-scripts" in contract.trust else "")
    if "inline-code" in (*contract.trust, *contract.guards.ask, *contract.guards.deny):
        from stilltrue.shell import interpreters

        if any(map(interpreters.may_have_inline_code, effects.runs)):
            from stilltrue.gate import inline

            return inline.with_files(effects)
    return effects


def _check_command(call: Call, command: str, context: _Context) -> _Findings:
    rules, effects = (
        context.rules,
        _effects(command, call.folder, context.contract, context.facts.checkout.root),
    )
    if [run.program for run in effects.runs].count("stilltrue") > 1:
        context = context._replace(is_one_command=False)
    yield from rules.limits(call)
    if not (rules.applying_to(call) or context.contract.trust) and call.detail != model.OWN_TOOL:
        yield rules.default([], "shell")
        yield Uncovered(call)
    if call.detail == model.POWERSHELL and _DIFFERS_IN_POWERSHELL.intersection(command):
        yield _not_understood("PowerShell is understood only where it reads as bash does", context)
    for run in effects.runs:
        yield from _check_program(call, run, context)
    for file in effects.files:
        yield from _check_git_folder(file, effects, context) or _check_file(file, context)
    if any(run.program == "git" and not _GIT_SHOWS_FILES.isdisjoint(run.args) for run in effects.runs):
        yield from _reads(context).git(effects.runs)
    if rules.named("fetch"):
        for url in effects.urls:
            yield from _check_url(url, call.folder, context)
    for why in effects.unknown:
        yield _not_understood(why, context)
    if context.contract.guards.ask or context.contract.guards.deny:
        yield from _check_guards(command, call.folder, effects, context)
    yield from rules.check_arguments(call)
    yield Verdict(ALLOW, "shell", "it runs nothing that needs a rule")


def _check_url(url: str | None, folder: str, context: _Context) -> _Findings:
    """A URL with an unknown port or path is judged by its host, unless a rule could depend on the rest."""
    from stilltrue.shell.records import GAP

    if url and url.endswith(GAP):
        restricts = any(each.lists.deny or each.lists.ask for each in context.rules.named("fetch"))
        if "common-tools" in context.contract.trust:
            yield from _check_url(url.removesuffix(GAP), folder, context)
            if not restricts:
                return
        url = None
    if url is None:
        yield Verdict(ASK, NOT_UNDERSTOOD, "it fetches a URL that is not known until it runs")
    else:
        yield from _check_path_or_url(Call("fetch", {"url": url}, folder), context)


def _check_guards(text: str, folder: str, effects: "Effects", context: _Context) -> _Findings:
    from stilltrue import shell
    from stilltrue.gate import guards

    named = context.contract.guards
    decisions = dict.fromkeys(named.ask, ASK) | dict.fromkeys(named.deny, DENY)
    runs = tuple(run for run in effects.runs if not any(shell.allows(rule, run) for rule in named.excepted))
    # What an excepted program destroys is excepted with it, but not what its output is redirected over.
    excepted = {run.text for run in effects.runs} - {run.text for run in runs}
    files = tuple(
        each._replace(loss=None)
        if each.loss and each.loss.command in excepted and not each.redirect
        else each
        for each in effects.files
    )
    is_unreadable = partial(_is_unreadable, context=context)
    effects = effects._replace(runs=runs, files=files)
    command = guards.Command(text, folder, effects, context.facts, is_unreadable)
    verdicts = [
        Verdict(decisions[each.guard], f"guards.{each.guard}", each.reason, safer=each.safer)
        for each in guards.objections(command, decisions)
        if each.guard in decisions
    ]
    yield from verdicts
    if "runners" in decisions and any(map(guards.may_run_more, runs)):
        from stilltrue.gate.guards import runners

        judge = runners.Judge(decisions["runners"], partial(_judge_inner, context=context), context.followed)
        yield from runners.verdicts(command, judge, verdicts)


def _judge_inner(command: str, folder: str, loads_env: bool, context: _Context) -> list[Verdict]:
    """Judge a command that a task or a wrapper runs. Only the outer call counts towards limits."""
    call = Call("shell", {"command": command}, folder)
    findings = _check_command(call, command, context._replace(loads_env=loads_env))
    return [each for each in findings if isinstance(each, Verdict)]


def _is_unreadable(path: str, context: _Context) -> bool:
    if not context.rules.named("read"):
        return False
    findings = _check_lists("read", path, context, whole_tree=False)
    return any(isinstance(each, Verdict) and each.decision != ALLOW for each in findings)


def _check_program(call: Call, run: "Run", context: _Context) -> _Findings:
    from stilltrue import shell
    from stilltrue.gate import bypasses
    from stilltrue.shell.records import path_doubt

    if (run.runner or run.path) and "project-scripts" in context.contract.trust:
        from stilltrue.gate.trust import project_scripts

        run = project_scripts.standing_alone(run, context.facts.checkout.root)
    rules, needs_rule = context.rules, run.needs_rule
    if run.program == "stilltrue":
        from stilltrue.gate import own_commands

        own = own_commands.effects(run, context.facts, context.contract, context.is_one_command)
        yield from _check_own_command(own.steps, own.gated_call, context._replace(depth=context.depth + 1))
        needs_rule = needs_rule and (own.needs_rule or bool(run.doubt))
    # A program that fetches is trusted only because its URLs are judged.
    is_judged = shell.family_of(run.program) != "web" or rules.named("fetch")
    if needs_rule and context.contract.trust and is_judged:
        from stilltrue.gate import trust

        if kind := trust.kind_of(run, context.contract.trust, context.facts):
            yield Verdict(ALLOW, f"trust.{kind}", f"{shorten(run.text)} is trusted under {kind}")
            needs_rule = False
    has_unknown_words = None in run.args or any(arg.pattern for arg in run.details)

    def matches(entry: str, restricts: bool) -> bool:
        if not restricts:
            return shell.allows(entry, run)
        match = shell.match(entry, run)
        # With every word known, the doubt is only over an option's value, as in `aws --profile p s3 rm`.
        return match == "yes" or (match == "maybe" and not has_unknown_words)

    yield from rules.check_subject(call, run.text, matches, needs_rule=needs_rule, run=run)
    if has_unknown_words:
        for each in rules.named("shell"):
            for entry in rules.expand((*each.lists.deny, *each.lists.ask), call):
                if shell.match(entry.value, run) == "maybe":
                    yield Verdict(ASK, each.rule, f"{shorten(run.text)} may turn out to be '{entry.value}'")
    if run.doubt and run.doubt != path_doubt(run.path):
        yield _not_understood(run.doubt, context)
    yield from bypasses.verdicts(run, context.protected_paths)


def _check_own_command(
    steps: Sequence[Verdict | Call], gated_call: Call | None, context: _Context
) -> _Findings:
    """Check a stilltrue command by the calls that it would make."""
    for step in steps:
        if isinstance(step, Call):
            yield from _check_call(step, context)
        else:
            yield step
    if gated_call:
        # It puts this call to the gate itself, so asking or counting here would do either twice.
        for finding in _check_call(gated_call, context):
            if isinstance(finding, Verdict) and finding.decision == DENY:
                yield finding


def _lost_work_decision(context: _Context) -> str:
    named = context.contract.guards
    return DENY if "lost-work" in named.deny else ASK if "lost-work" in named.ask else ""


def _check_git_folder(file: "File", effects: "Effects", context: _Context) -> list[_Finding]:
    """Return the findings on the files that git would really change in a folder, if they are all allowed.

    Otherwise the folder is judged as a whole, as it is where no guard looks at what would be lost.
    """
    if not (file.loss and file.loss.kind == "git" and file.path and _lost_work_decision(context)):
        return []
    from stilltrue.gate.guards import lost_work

    paths = lost_work.changed_by_git(file.loss.command, file.path, effects, context.facts)
    if paths is None:
        return []
    findings: list[_Finding] = [Verdict(ALLOW, "shell", "git changes only what may be written")]
    for path in paths:
        findings += _check_write(path, context, is_own_action=False, whole_tree=os.path.isdir(path))
    return [] if any(isinstance(each, Verdict) and each.decision != ALLOW for each in findings) else findings


def _check_file(file: "File", context: _Context) -> _Findings:
    if file.path is None and file.writes:
        yield _not_understood("it writes to a path that is not known until it runs", context)
    elif file.path is None:
        if any(each.lists.deny or each.lists.ask for each in context.rules.named("read")):
            why = "it reads a path that is not known until it runs, and some are denied"
            yield Verdict(ASK, NOT_UNDERSTOOD, why)
    elif file.writes:
        yield from _check_write(
            file.path,
            context,
            is_own_action=file.redirect,
            whole_tree=file.whole_tree,
            selection=file.selection,
        )
    else:
        yield from _reads(context).file(file.path, file)


def _reads(context: _Context) -> "ReadChecks":
    from stilltrue.gate.reads.checks import ReadChecks

    def check_lists(path: str, whole_tree: bool) -> _Findings:
        return _check_lists("read", path, context, whole_tree=whole_tree)

    return ReadChecks(context.contract, context.facts, context.rules, check_lists, context.started)


def _check_write(
    path: str,
    context: _Context,
    *,
    is_own_action: bool,
    whole_tree: bool = False,
    selection: "Selection | None" = None,
) -> _Findings:
    """A program's operand is no action of its own, so it needs a rule only if the contract names `write`."""
    if selection:
        yield from context.protected_paths.write_some(path, selection)
    else:
        yield from context.protected_paths.write(path, whole_tree=whole_tree)
    if is_own_action or context.rules.named("write"):
        yield from _check_lists("write", path, context, whole_tree=whole_tree, selection=selection)
    if context.contract.scope == "off":
        return
    for problem in context.facts.scope_problems(path):
        if context.contract.enforces_scope:
            yield Verdict(context.contract.scope, "scope", problem)
        else:
            yield Verdict(ALLOW, "scope", problem, warning=problem)


def _check_lists(
    action: str, path: str, context: _Context, *, whole_tree: bool, selection: "Selection | None" = None
) -> _Findings:
    """Check an absolute path against the contract's lists for `read` or `write`."""
    if action == "read" and context.loads_env and os.path.basename(path).startswith(".env"):
        return
    root = context.facts.checkout.root
    call = Call(action, {"path": path}, root)
    shown = os.path.normpath(path).removeprefix(os.path.join(root, ""))
    yield from context.rules.limits(call)
    matches = argument_types.path_matcher(path, root, whole_tree=whole_tree)
    if selection:
        matches = argument_types.selection_matcher(path, root, selection)
    yield from context.rules.check_subject(call, shown, matches)


def _check_path_or_url(call: Call, context: _Context) -> _Findings:
    """Check a read or a fetch against the contract's lists. A value that is no path or URL is denied."""
    name = SUBJECTS[call.action]
    value = call.arguments.get(name)
    try:
        (matches,) = argument_types.matchers(name, value, context.facts.checkout.root, call.folder)
    except InputError as error:
        yield Verdict(DENY, "arguments", f"'{name}' {error}")
        return
    yield from context.rules.limits(call)
    yield from context.rules.check_subject(call, str(value), matches)


def _not_understood(why: str, context: _Context) -> Verdict:
    """What is not understood is never allowed: it is denied if the shell's default is, and else asked."""
    default = context.rules.default(context.rules.named("shell"), "").decision
    return Verdict(DENY if default == DENY else ASK, NOT_UNDERSTOOD, why)
