"""Checks a read, a write or a fetch, whether a tool of the host makes it or a shell command does."""

import os
from typing import TYPE_CHECKING

from stilltrue.base.paths import join, normpath, realpath, relpath, without
from stilltrue.errors import InputError
from stilltrue.gate import protected, reasons
from stilltrue.gate.checks import agent_files
from stilltrue.gate.checks.context import Context, Finding, Findings, not_understood
from stilltrue.gate.contract import argument_types, path_entries
from stilltrue.gate.model import ALLOW, ASK, DENY, NOT_UNDERSTOOD, SUBJECTS, Call, Verdict
from stilltrue.gate.rules import shorten

if TYPE_CHECKING:
    from stilltrue.gate.reads.checks import ReadChecks
    from stilltrue.shell import Effects, File, Selection


def check_file(file: "File", context: Context) -> Findings:
    """Check a file that a shell command reads or writes."""
    if file.path is None and file.writes:
        verdict = not_understood("it writes to a path that is not known until it runs", context)
        yield verdict._replace(safer="spell the path out, or make a patch or list in a call of its own")
    elif file.path is None:
        if any(each.lists.deny or each.lists.ask for each in context.rules.named("read")):
            why = "it reads a path that is not known until it runs, and some are denied"
            yield Verdict(ASK, NOT_UNDERSTOOD, why)
    elif file.writes:
        if _is_unguarded_sweep(file, context):
            yield not_understood("it destroys files that are not known until it runs", context)
        yield from check_write(
            file.path,
            context,
            is_own_action=file.redirect,
            whole_tree=file.whole_tree,
            selection=file.selection,
        )
    else:
        yield from reads(context).file(file.path, file)


def _is_unguarded_sweep(file: "File", context: Context) -> bool:
    """Return whether a command destroys whatever another lists, while no guard looks at what that is.

    `find -delete` is left to the rules, which can name it. None can name `find … | xargs rm`.
    """
    if not file.is_listed or not file.loss or "-delete" in file.loss.command.split():
        return False
    return not context.contract.guards.decision("lost-work")


def check_git_folder(file: "File", effects: "Effects", context: Context) -> list[Finding]:
    """Return the findings on the files that git would really change in a folder.

    With none, the folder is judged as a whole, as it is where no guard looks at what would be lost.
    """
    is_guarded = context.contract.guards.decision("lost-work")
    if not (is_guarded and file.path and file.loss and file.loss.kind == "git"):
        return []
    from stilltrue.gate.guards import lost_work

    paths = lost_work.changed_by_git(file.loss.command, file.path, effects, context.facts, context.started)
    if paths is None or context.protected_paths.covers(file.path):
        return []
    findings: list[Finding] = [Verdict(ALLOW, "shell", "git changes only what may be written")]
    for path in paths:
        findings += check_write(path, context, is_own_action=False, whole_tree=os.path.isdir(path))
    refused = [each for each in findings if isinstance(each, Verdict) and each.rule == protected.RULE]
    if not refused:
        return findings
    # The command does not name them, so a person may well want it to go ahead.
    root = context.facts.checkout.root
    names = reasons.some_of([without(root, path) for path in paths if context.protected_paths.covers(path)])
    why = f"{shorten(file.loss.command)} would change the gate's own files ({names or file.path})"
    asked = Verdict(ASK, protected.RULE, why, safer="name only the paths that it should change")
    return [asked, *(each for each in findings if each not in refused)]


def check_new_worktree(file: "File", effects: "Effects", context: Context) -> list[Finding]:
    """Return the findings on a new folder beside the project that `git worktree add` makes, if this is one.

    It needs no `write` rule under `common-tools`, since nothing is there to lose.
    """
    adding = (run for run in effects.runs if run.program == "git" and run.args[:2] == ("worktree", "add"))
    named = (join(run.folder, word) for run in adding for word in run.args if word and run.folder)
    if not file.path or file.redirect or file.path not in map(normpath, named):
        return []
    beside = relpath(realpath(file.path), os.path.dirname(context.facts.checkout.root))
    if "common-tools" not in context.contract.trust or os.path.lexists(file.path) or beside.startswith("."):
        return []
    verdicts = (each for each in check_file(file, context) if isinstance(each, Verdict))
    kept = (each for each in verdicts if each.decision == DENY or not reasons.is_default(each))
    return [Verdict(ALLOW, "trust.common-tools", "git makes a new worktree beside the project"), *kept]


def check_write(
    path: str,
    context: Context,
    *,
    is_own_action: bool,
    whole_tree: bool = False,
    selection: "Selection | None" = None,
) -> Findings:
    """A program's operand is no action of its own, so it needs a rule only if the contract names `write`."""
    if selection:
        yield from context.protected_paths.write_some(path, selection)
    else:
        yield from context.protected_paths.write(path, whole_tree=whole_tree)
    if is_own_action or context.rules.named("write"):
        findings = _check_lists("write", path, context, whole_tree=whole_tree, selection=selection)
        yield from findings if whole_tree else agent_files.allowing(path, findings, context)
    if context.contract.scope == "off":
        return
    for problem in context.facts.scope_problems(path):
        if context.contract.enforces_scope:
            yield Verdict(context.contract.scope, "scope", problem)
        else:
            yield Verdict(ALLOW, "scope", problem, warning=problem)


def _check_lists(
    action: str, path: str, context: Context, *, whole_tree: bool, selection: "Selection | None" = None
) -> Findings:
    """Check an absolute path against the contract's lists for `read` or `write`."""
    if action == "read" and context.loads_env and os.path.basename(path).startswith(".env"):
        return
    root = context.facts.checkout.root
    call = Call(action, {"path": path}, root)
    shown = without(root, normpath(path))
    yield from context.rules.limits(call)
    matches = path_entries.matcher(path, root, whole_tree=whole_tree)
    if selection:
        matches = path_entries.selection_matcher(path, root, selection)
    yield from context.rules.check_subject(call, shown, matches)


def check_path_or_url(call: Call, context: Context) -> Findings:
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


def is_unreadable(path: str, context: Context) -> bool:
    if not context.rules.named("read"):
        return False
    findings = _check_lists("read", path, context, whole_tree=False)
    return any(isinstance(each, Verdict) and each.decision != ALLOW for each in findings)


def reads(context: Context) -> "ReadChecks":
    from stilltrue.gate.reads.checks import ReadChecks

    def check_lists(path: str, whole_tree: bool) -> Findings:
        return _check_lists("read", path, context, whole_tree=whole_tree)

    return ReadChecks(
        context.contract, context.facts, context.rules, check_lists, context.started, context.line
    )
