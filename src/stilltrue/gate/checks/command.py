"""Checks a shell command: its programs, files and URLs, what was not understood, and then the guards."""

from collections.abc import Sequence
from functools import partial

from stilltrue import shell
from stilltrue.gate import bypasses, model, reasons
from stilltrue.gate.checks import files
from stilltrue.gate.checks.context import Context, Finding, Findings, not_understood
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import ALLOW, ASK, DENY, NOT_UNDERSTOOD, Call, Uncovered, Verdict
from stilltrue.gate.rules import shorten
from stilltrue.shell import Effects, Run, interpreters
from stilltrue.shell.records import GAP, libraries_in, path_doubt

_GIT_SHOWS_FILES = frozenset(
    """add annotate archive blame cat-file diff diff-files diff-index diff-tree fast-export format-patch grep
    log range-diff reflog show stash whatchanged -p --patch -v -vv --verbose""".split()
)


def check_command(call: Call, command: str, context: Context) -> Findings:
    if call.detail == model.POWERSHELL:
        from stilltrue.shell import powershell

        translation = powershell.translate(command)
        command = translation.text
        yield from (not_understood(why, context) for why in translation.problems)
        yield from _check_cmdlets(call, translation.cmdlets, context)
    rules, context = context.rules, context._replace(line=command)
    effects = _effects(command, call.folder, context.contract, context.facts.checkout.root)
    if [run.program for run in effects.runs].count("stilltrue") > 1:
        context = context._replace(is_one_command=False)
    yield from rules.limits(call)
    if not (rules.applying_to(call) or context.contract.trust) and call.detail != model.OWN_TOOL:
        yield rules.default([], "shell")
        yield Uncovered(call)
    for run in effects.runs:
        if inner := _check_temporary_script(run, effects, context):
            yield from inner
        yield from _check_program(call, run._replace(needs_rule=False, doubt="") if inner else run, context)
    adds_worktree = any(run.args[:2] == ("worktree", "add") for run in effects.runs)
    for file in effects.files:
        yield from (
            files.check_git_folder(file, effects, context)
            or (adds_worktree and files.check_new_worktree(file, effects, context))
            or files.check_file(file, context)
        )
    if any(file.origin for file in effects.files):
        yield from files.reads(context).through_copies(effects.files)
    if any(run.program == "git" and not _GIT_SHOWS_FILES.isdisjoint(run.args) for run in effects.runs):
        yield from files.reads(context).git(effects.runs)
    if rules.named("fetch"):
        for url in effects.urls:
            yield from _check_url(url, call.folder, context)
    for why in effects.unknown:
        yield not_understood(why, context)
    if context.contract.guards.ask or context.contract.guards.deny:
        yield from _check_guards(command, call.folder, effects, context)
    yield from rules.check_arguments(call)
    yield Verdict(ALLOW, "shell", "it runs nothing that needs a rule")


def _check_cmdlets(call: Call, cmdlets: Sequence[str], context: Context) -> Findings:
    """A cmdlet is judged as its POSIX twin, and a rule under `ask` or `deny` may also name it."""
    for run in shell.effects("\n".join(cmdlets), call.folder).runs:

        def matches(entry: str, restricts: bool, run: Run = run) -> bool:
            return restricts and shell.match(entry.lower(), run) == "yes"

        yield from context.rules.check_subject(call, run.text, matches, needs_rule=False)


def _effects(command: str, folder: str, contract: Contract, root: str) -> Effects:
    effects = shell.effects(command, folder, root if "project-scripts" in contract.trust else "")
    reads_code = "inline-code" in contract.trust or contract.guards.decision("inline-code")
    if reads_code and any(map(interpreters.may_have_inline_code, effects.runs)):
        from stilltrue.gate import inline

        return inline.followed(effects)
    return effects


def _check_temporary_script(run: Run, effects: Effects, context: Context) -> list[Finding]:
    """Return the findings on the commands in a run's temporary shell script, if that can be read."""
    may_be_one = run.program in ("sh", "bash") or (run.doubt and "bin/" not in run.path)
    if not (run.needs_rule and may_be_one and "inline-code" in context.contract.trust) or context.script:
        return []
    from stilltrue.gate.inline import scripts

    path, command = scripts.shell_command(run, effects) or ("", "")
    if not path or files.is_unreadable(path, context):
        return []
    inside = context._replace(script=path, is_one_command=False)
    findings = check_command(Call("shell", {"command": command}, run.folder or ""), command, inside)
    return [
        each._replace(reason=f"in {path}, {each.reason}")
        if isinstance(each, Verdict) and each.decision != ALLOW and not reasons.is_default(each)
        else each
        for each in findings
        # The outer command has been counted already.
        if isinstance(each, Verdict | Uncovered) or each[1].action != "shell"
    ]


def _check_program(call: Call, run: Run, context: Context) -> Findings:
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
    if needs_rule and context.contract.trust and is_judged and not libraries_in(run.doubt):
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

    for finding in rules.check_subject(call, run.text, matches, needs_rule=needs_rule, run=run):
        yield _explained(finding, run) if context.contract.trust else finding
    if has_unknown_words:
        for each in rules.named("shell"):
            for entry in rules.expand((*each.lists.deny, *each.lists.ask), call):
                if shell.match(entry.value, run) == "maybe":
                    yield Verdict(ASK, each.rule, f"{shorten(run.text)} may turn out to be '{entry.value}'")
    if run.doubt and run.doubt != path_doubt(run.path) and not libraries_in(run.doubt):
        yield not_understood(run.doubt, context)
    yield from bypasses.verdicts(run, context.protected_paths)
    if run.program == "git" and "stash" in run.args:
        from stilltrue.gate.checks import stashed_hooks

        yield from stashed_hooks.verdicts(run, context.facts.checkout)


def _explained(finding: Verdict | Uncovered, run: Run) -> Verdict | Uncovered:
    """Add to a default's reason why the run is not trusted, if the catalog knows."""
    if not isinstance(finding, Verdict) or finding.decision == ALLOW or not reasons.is_default(finding):
        return finding
    from stilltrue.gate.catalog import untrusted

    why, quoted = untrusted.why(run), shorten(run.text)
    if not why:
        return finding
    return finding._replace(reason=finding.reason.replace(quoted, f"{quoted}, which {why}", 1))


def _check_own_command(
    steps: Sequence[Verdict | Call], gated_call: Call | None, context: Context
) -> Findings:
    """Check a stilltrue command by the calls that it would make."""
    for step in steps:
        if isinstance(step, Call):
            yield from context.check(step, context)
        else:
            yield step
    if gated_call:
        # It puts this call to the gate itself, so asking or counting here would do either twice.
        for finding in context.check(gated_call, context):
            if isinstance(finding, Verdict) and finding.decision == DENY:
                yield finding


def _check_url(url: str | None, folder: str, context: Context) -> Findings:
    """A URL with an unknown port or path is judged by its host, unless a rule could depend on the rest."""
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
        yield from files.check_path_or_url(Call("fetch", {"url": url}, folder), context)


def _check_guards(text: str, folder: str, effects: Effects, context: Context) -> Findings:
    from stilltrue.gate import guards

    named = context.contract.guards
    decisions = dict.fromkeys(named.ask, ASK) | dict.fromkeys(named.deny, DENY)
    runs = effects.runs
    if named.excepted:
        from stilltrue.gate.checks import exceptions

        runs = tuple(
            run
            for run in runs
            if not exceptions.lifts(
                named.excepted, run, effects, partial(_guarded, run.folder or folder, context)
            )
        )
    # What an excepted program destroys is excepted with it, but not what its output is redirected over.
    excepted = {run.text for run in effects.runs} - {run.text for run in runs}
    touched = tuple(
        each._replace(loss=None)
        if each.loss and each.loss.command in excepted and not each.redirect
        else each
        for each in effects.files
    )
    is_unreadable = partial(files.is_unreadable, context=context)
    effects = effects._replace(runs=runs, files=touched)
    command = guards.Command(text, folder, effects, context.facts, is_unreadable, context.started)
    verdicts = [
        Verdict(decisions[each.guard], f"guards.{each.guard}", each.reason, safer=each.safer)
        for each in guards.objections(command, decisions)
        if each.guard in decisions
    ]
    yield from verdicts
    if "runners" in decisions and any(map(guards.may_run_more, runs)):
        from stilltrue.gate.checks import exceptions
        from stilltrue.gate.guards import runners

        inner = partial(_judge_inner, context=context)
        is_excepted = partial(exceptions.lifts_outright, named.excepted)
        judge = runners.Judge(decisions["runners"], inner, context.followed, is_excepted)
        yield from runners.findings(command, judge, verdicts)


def _guarded(folder: str, context: Context, text: str, effects: Effects | None) -> list[Verdict]:
    """Return the guards' verdicts on a command as if the contract had no exceptions."""
    contract = context.contract._replace(guards=context.contract.guards._replace(excepted=()))
    effects = effects or _effects(text, folder, contract, context.facts.checkout.root)
    findings = _check_guards(text, folder, effects, context._replace(contract=contract, followed={}))
    return [each for each in findings if isinstance(each, Verdict)]


def _judge_inner(command: str, folder: str, loads_env: bool, context: Context) -> list[Verdict | Uncovered]:
    """Judge a command that a task or a wrapper runs. Only the outer call counts towards limits."""
    call = Call("shell", {"command": command}, folder)
    findings = check_command(call, command, context._replace(loads_env=loads_env))
    return [each for each in findings if isinstance(each, Verdict | Uncovered)]
