"""Judges what a task, a script or an unknown wrapper would run: by its body and by its name."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from stilltrue import shell
from stilltrue.base.paths import isabs, normpath, relpath
from stilltrue.base.records import NamedTuple
from stilltrue.gate import reasons, risky_names, task_bodies
from stilltrue.gate.catalog import untrusted
from stilltrue.gate.guards import Command
from stilltrue.gate.model import ALLOW, DECISIONS, Uncovered, Verdict
from stilltrue.gate.rules import shorten
from stilltrue.gate.trust.project_scripts import is_in_project, is_tool
from stilltrue.shell import Run, interpreters, settings
from stilltrue.shell.records import GAP, Arg, spelled
from stilltrue.shell.task_calls import RUNNERS, TaskCall, task_call

RULE = "guards.runners"
_UNREAD = ("trust.project-scripts", "trust.inline-code")
_MAX_COMMANDS = 500
_MAX_NESTING = 12
_OUTPUTS = ("bin/", "build/", "dist/", "out/", "target/", "./", "/")
_PRINTERS = ("cat ", "head ", "tail ", "less ", "more ", "bat ", "grep -r", "grep -R")
# We know these, but not in the uses in which they run another command.
_WRAPPERS = """xcrun coverage direnv nix nix-shell devbox op doppler infisical dotenv dotenvx sops aws-vault
    railway rustup stack cabal""".split()
# After a wrapper, these are its own words far more often than they are programs.
_COMMON_WORDS = """. source exec eval command test set env time watch export read wait type help local open
    mail console service security defaults""".split()
_INSTALLING = ("install", "uninstall", "install-strip", "install/strip", "reinstall")
_UNKNOWN_TARGET = "writes to a path that is not known until it runs"
_TAKE_A_COMMAND = ("-c", "--command", "--run", "--exec", "-x")

Found = list[Verdict | Uncovered]
"""These are verdicts, each default among them followed by what it was about."""


class Judge(NamedTuple):
    """This puts the commands that the guard finds through the contract."""

    decision: str
    """What the contract says to do about this guard's own objections."""
    findings: Callable[[str, str, bool], Found]
    """Takes a command, its folder, and whether it may load `.env`."""
    followed: dict[tuple[str, str], bool]
    """The commands that were judged for this call, each with whether that is still under way."""
    is_excepted: Callable[[Run], bool]
    """Tells whether the contract takes a command away from the guards."""


def findings(command: Command, judge: Judge, others: Sequence[Verdict]) -> Iterator[Verdict | Uncovered]:
    """Yield what stops a command's tasks, scripts and wrappers. `others` are the other guards' verdicts."""
    for run in command.effects.runs:
        source = interpreters.source_of(run)
        call = None if source else task_call(run)
        if call:
            stops, name, why = _of_tasks(call, run, command, judge)
        else:
            name, why = _risky_script(run, source, command.facts.checkout.root)
            stops = [
                stop for text in _wrapped(run, source) for stop in _of_wrapped(text, run, command, judge)
            ]
        yield from stops
        # A question that "always" can answer does not stand in for the one about the name.
        causes = [each for each in stops if isinstance(each, Verdict) and _is_binding(each)]
        causes += (each for each in others if shorten(run.text) in each.reason)
        is_covered = any(DECISIONS.index(each.decision) >= DECISIONS.index(judge.decision) for each in causes)
        if why and not is_covered:
            reason = f"{shorten(run.text)} runs '{name}', whose name says that it {why}"
            yield Verdict(
                judge.decision, RULE, reason, safer="read what it does, and try its dry run if it has one"
            )


def _of_tasks(call: TaskCall, run: Run, command: Command, judge: Judge) -> tuple[Found, str, str]:
    """Return what stops the tasks' bodies, and the first risky name with what it tells."""
    if call.only_looks:
        return [], "", ""
    bodies = task_bodies.run_by(call, run.folder or command.folder, command.facts.checkout)
    if bodies is None:
        return [_too_much(run, judge)], "", ""
    bodies = [each for each in bodies if not _is_excepted(each.name, run, judge)]
    goal = next((name for name in call.names if name and name in _INSTALLING), "")
    installs = call.runner == "make" and bool(goal)
    if installs and not any(each.commands for each in bodies):
        return [], goal, "may change what is installed outside the project, and its recipe cannot be read"
    found: Found = []
    stops: Found = []
    for body in bodies:
        is_named = body.name in call.names or body is bodies[0]
        for line in body.commands:
            text = line.replace(task_bodies.ARGUMENTS, _arguments(call) if is_named else "").strip()
            loads_env = not text.startswith(_PRINTERS) or ">" in text or "xargs" in text
            judged = _judged(text, body.folder, loads_env, run, judge)
            found += judged
            stops += _stops(judged, text, run, installs)
    first = call.names[0] if call.names else None
    if first and not bodies and call.may_be_program and (is_tool(first) or "/" in first or call.args):
        return _of_wrapped(spelled([Arg(first), *call.args]), run, command, judge), *_risky_task(call, bodies)
    name, why = _risky_task(call, bodies)
    if run.program == "mix" and why == risky_names.RELEASES:  # It only assembles one.
        why = ""
    # `make release` is often only a build. It is, if the contract would allow each command outright.
    verdicts = [each for each in found if isinstance(each, Verdict)]
    is_plain = verdicts and all(each.decision == ALLOW and each.rule not in _UNREAD for each in verdicts)
    if is_plain and (why == risky_names.RELEASES or name == "reset"):
        runs = (each for body in bodies for line in body.commands for each in shell.effects(line, "/").runs)
        why = "" if all(is_tool(each.program) and not interpreters.source_of(each) for each in runs) else why
    return stops, name, why


def _is_excepted(task: str, run: Run, judge: Judge) -> bool:
    """Return whether the contract excepts a task that another leads to, as a prerequisite or a pre script."""
    spellings = ((task,), ("run", task))
    runs = (
        run._replace(args=words, details=tuple(map(Arg, words)), variables=(), stdin=None)
        for words in spellings
    )
    return any(map(judge.is_excepted, runs))


def _risky_task(call: TaskCall, bodies: list[task_bodies.Body]) -> tuple[str, str]:
    args = [each.value for each in call.args]
    asked = call.names[:1] if call.runner == "just" and bodies else call.names
    for name in filter(None, (*asked, *(each.name for each in bodies))):
        # Make's goals may be files, whose names say nothing of what is done.
        is_file = call.runner == "make" and (
            os.path.splitext(name)[1][1:].isalpha() or name.startswith(_OUTPUTS)
        )
        if not is_file and (why := risky_names.risk(name, args)):
            return name, why
    return risky_names.risky_subcommand(asked[0] or "", args) if asked else ("", "")


def _risky_script(run: Run, source: interpreters.Source | None, root: str) -> tuple[str, str]:
    """Return the name of a project's script, or its subcommand, if that is risky, with what it tells."""
    args: Sequence[str | None] = run.args
    if source and source.kind in (interpreters.FILE, interpreters.MODULE):
        if run.args[:1] in (("-n",), ("-c",), ("-l",), ("--check",)):  # It only checks the syntax.
            return "", ""
        path, args = source.code.known_text, [each.value for each in source.args]
        if source.kind == interpreters.MODULE:
            path = "" if is_tool(path) else path.replace(".", "/")
    elif run.path and run.doubt:
        folder = os.path.dirname(run.path)
        is_installed = folder.endswith(("/.bin", "env/bin", "vendor/bin")) or settings.is_tool_folder(folder)
        path = "" if is_installed and is_tool(run.program) else run.path
    elif run.runner and not is_tool(run.program) and not interpreters.language_of(run.runner.program):
        path = run.program
    else:
        path = ""
    if not path:
        return "", ""
    if isabs(path) and is_in_project(path, "/", root):
        path = relpath(path, root)
    name = os.path.basename(path.rstrip("/"))
    why = risky_names.risk_of_script(path, args)
    return (name, why) if why else risky_names.risky_subcommand(name.partition(".")[0], args)


def _wrapped(run: Run, source: interpreters.Source | None) -> list[str]:
    """Return the commands that a program which we do not know, or a shell script, seems to be given."""
    if source and source.kind == interpreters.FILE and source.language == "shell":
        words = list(source.args)
    elif run.program in _WRAPPERS or not is_tool(run.program):
        words = list(run.details)
    else:
        return []
    if run.program in ("concurrently", "conc"):
        scripts = (each.value for each in words if each.value and not each.value.startswith("-"))
        return [f"npm run {each[4:]}" if each.startswith("npm:") else each for each in scripts]
    for at, word in enumerate(words):
        text, rest = word.known_text, words[at + 1 :]
        if text == "--" and rest:
            return [spelled(rest)]
        sets_variable = "=" in text and text.partition("=")[0].isupper()
        if sets_variable and rest and rest[0].known_text.startswith("./"):
            return [spelled(rest)]
        if text in _TAKE_A_COMMAND and rest and " " in rest[0].known_text:
            return [rest[0].value or rest[0].sketch]
        # In `--type task --labels release`, a runner's name is only the value of an option.
        ends_options = Arg("--") in rest or (text in RUNNERS and (not rest or rest[0].known_text[:2] == "--"))
        is_value = at and words[at - 1].known_text.startswith("-") and ends_options
        if word.value and text not in _COMMON_WORDS and not is_value and is_tool(_program_in(text)):
            return [spelled(words[at:])]
    return []


def _program_in(word: str) -> str:
    """Return the program that a word names. A path names one only in a `bin` folder, or as `./gradlew`."""
    folder, _, name = word.rpartition("/")
    return name if not folder or folder.endswith("bin") or (folder == "." and name in RUNNERS) else ""


def _of_wrapped(text: str, run: Run, command: Command, judge: Judge) -> Found:
    return _stops(_judged(text, run.folder or command.folder, False, run, judge), text, run)


def _judged(text: str, folder: str, loads_env: bool, run: Run, judge: Judge) -> Found:
    key = (text, normpath(folder))
    if key in judge.followed:
        return []
    if len(judge.followed) >= _MAX_COMMANDS or sum(judge.followed.values()) >= _MAX_NESTING:
        return [_too_much(run, judge)]
    judge.followed[key] = True
    found = judge.findings(*key, loads_env)
    judge.followed[key] = False
    return found


def _too_much(run: Run, judge: Judge) -> Verdict:
    reason = f"{shorten(run.text)} leads to more tasks and commands than can be read in time"
    return Verdict(judge.decision, RULE, reason, safer="run its parts one at a time")


def _stops(found: Found, text: str, run: Run, installs: bool = False) -> Found:
    """Return the findings on an inner command that stop the outer one. A default does if it is outward.

    In a task that `installs`, so does one for what leaves the project.
    """
    stops: Found = []
    for each, about in zip_longest(found, found[1:]):
        if not isinstance(each, Verdict) or each.decision == ALLOW:
            continue
        if _is_binding(each):
            stops.append(_attributed(each, text, run))
        elif isinstance(about, Uncovered) and about.run and untrusted.is_outward(about.run):
            what = f"{shorten(about.run.text)}, which {untrusted.why(about.run)}"
            reason = f"{shorten(run.text)} runs {what} and has no rule, so the default is {each.decision}"
            stops += (each._replace(reason=reason), about)
        elif installs and isinstance(about, Uncovered) and _leaves_project(about):
            stops += (_attributed(each, text, run), about)
        elif installs and each.reason.endswith(_UNKNOWN_TARGET):
            stops.append(_attributed(each, text, run))
    return stops


def _leaves_project(thing: Uncovered) -> bool:
    if not (run := thing.run):
        return thing.call.action == "write"
    return bool(untrusted.why(run)) or run.program == "cmake"


def _is_binding(verdict: Verdict) -> bool:
    """Return whether a verdict is that of a guard, a rule or a protected path."""
    is_built_in = verdict.rule.startswith(("guards.", "protected"))
    return verdict.decision != ALLOW and (is_built_in or reasons.is_listed(verdict))


def _attributed(verdict: Verdict, text: str, run: Run) -> Verdict:
    """Return a verdict on an inner command, with a reason that begins with the command that was typed."""
    outer, reason = shorten(run.text), verdict.reason.removeprefix("shell ")
    quoted, is_quoted, rest = reason.partition("` ")
    if reason.startswith(outer):
        return verdict
    if reason.startswith("`") and is_quoted:
        return verdict._replace(reason=f"{outer} runs {quoted}`, which {rest}")
    return verdict._replace(reason=f"{outer} runs {shorten(text)}, where {reason}")


def _arguments(call: TaskCall) -> str:
    if call.runner == "just":  # It puts in the bare text, and a parameter that is left out has a default.
        return " ".join(each.value or GAP for each in call.args) or GAP
    return spelled(call.args)
