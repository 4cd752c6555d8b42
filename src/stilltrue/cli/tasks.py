"""Defines `stilltrue task` and `stilltrue drift`, which plan a task, follow it, and hand it on."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from stilltrue.cli import erasing, printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.tasks import display, progress
from stilltrue.tasks.api import Tasks
from stilltrue.tasks.changes import HANDOFF_FILE, PLAN_FILE
from stilltrue.tasks.model import DriftError, Task
from stilltrue.workspace import who


def start_(parser: Parser) -> Run:
    parser.add_argument(
        "name", metavar="TASK", nargs="?", default="", help="yours to choose (default: issue-N)"
    )
    _outline_options(parser)
    parser.option("--request", "TEXT", "what was asked, in the asker's words")
    parser.option(
        "--from", "REF", "count all changes since this commit, uncommitted ones too (default: from now)"
    )

    def run(tasks: Tasks, args: Args) -> None:
        task = tasks.start(args.name, request=args.request, since=getattr(args, "from"), **_outline(args))
        _print_task(task, args)

    return _with_tasks(parser, run, has_task_option=False)


def edit_(parser: Parser) -> Run:
    parser.description = (
        f"{parser.description} Steps and criteria are added. Other options replace, and '' empties."
    )
    _outline_options(parser)
    parser.option("--request", "TEXT", "what was asked, in the asker's words", None)
    parser.option("--pr", "URL", "its pull request", None)
    parser.option("--reason", "TEXT", "why, for the log")

    def run(tasks: Tasks, args: Args) -> None:
        given = {"request": args.request, "pull": args.pr, **_outline(args)}
        _print_task(tasks.edit(**given, reason=args.reason, task=args.task), args)

    return _with_tasks(parser, run)


def list_(parser: Parser) -> Run:
    parser.switch("--ready", "only those that wait for no other task")
    parser.switch("--all", "finished ones too")

    def run(tasks: Tasks, args: Args) -> None:
        found = tasks.list(ready=args.ready, done=args.all)
        if args.json:
            printing.document(tasks=found)
        elif not found:
            printing.say("No open task is here; 'task start' makes one, and 'sync' fetches others'.")
        else:
            sys.stdout.writelines(map(display.row, found))

    return _with_tasks(parser, run, has_task_option=False)


def show_(parser: Parser) -> Run:
    _task_name(parser)
    return _with_tasks(parser, lambda tasks, args: _print_task(tasks.get(args.name or args.task), args))


def log_(parser: Parser) -> Run:
    _task_name(parser)

    def run(tasks: Tasks, args: Args) -> None:
        entries = tasks.log(args.name or args.task)
        if args.json:
            printing.document(log=entries)
        else:
            printing.lines(
                f"{e.time}  {e.action:10}  {who(e.author, e.agent)}  {e.detail}".rstrip() for e in entries
            )

    return _with_tasks(parser, run)


def resume_(parser: Parser) -> Run:
    _task_name(parser)
    parser.option("--pr", "URL", "rebuild it from this pull request, its issue, commits and checks")
    _offline(parser)

    def run(tasks: Tasks, args: Args) -> None:
        resumed = tasks.resume(args.name or args.task, pull=args.pr, offline=args.offline)
        more = resumed._asdict()
        task = more.pop("task")
        printing.result(args.json, display.resumed(resumed), task, **more)

    return _with_tasks(parser, run)


def leave_(parser: Parser) -> Run:
    def run(tasks: Tasks, args: Args) -> None:
        tasks.leave()
        printing.outcome(args.json, "This worktree has no current task.")

    return _with_tasks(parser, run, has_task_option=False)


def step_(parser: Parser) -> Run:
    parser.add_argument("action", choices=progress.STEP_STATES, help="what has become of it")
    _number(parser, "step")
    parser.option("--note", "TEXT", "what whoever goes on should know")

    def run(tasks: Tasks, args: Args) -> None:
        task = tasks.step(args.action, args.number, note=args.note, task=args.task)
        _say_recorded(task, args, args.number)

    return _with_tasks(parser, run)


def decide_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="the decision; saying it again updates it")
    parser.option("--reason", "TEXT", "why")
    parser.repeated("--cite", "CITATION", "code that it rests on, as for 'remember'")
    parser.option("--forbid", "REGEX", "a pattern that no added line may match")
    parser.option("--adr", "PATH", "its decision record, which must not be superseded")

    def run(tasks: Tasks, args: Args) -> None:
        task = tasks.decide(
            args.text,
            reason=args.reason,
            cite=args.cite or (),
            forbid=args.forbid,
            adr=args.adr,
            task=args.task,
        )
        _say_recorded(task, args)

    return _with_tasks(parser, run)


def ask_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="the question")
    return _with_tasks(parser, lambda tasks, args: _say_recorded(tasks.ask(args.text, task=args.task), args))


def answer_(parser: Parser) -> Run:
    _number(parser, "question")
    parser.add_argument("text", metavar="TEXT", help="the answer")

    def run(tasks: Tasks, args: Args) -> None:
        _say_recorded(tasks.answer(args.number, args.text, task=args.task), args)

    return _with_tasks(parser, run)


def evidence_(parser: Parser) -> Run:
    _number(parser, "criterion")
    parser.add_argument("text", metavar="TEXT", nargs="?", default="", help="how it is known to be met")
    parser.option("--check", "NAME", "the check whose passing shows it")

    def run(tasks: Tasks, args: Args) -> None:
        _say_recorded(tasks.evidence(args.number, args.text, check=args.check, task=args.task), args)

    return _with_tasks(parser, run)


def drop_(parser: Parser) -> Run:
    parser.add_argument("kind", choices=progress.KINDS, help="what it is")
    _number(parser, "entry")
    parser.option("--reason", "TEXT", "why, for the log")

    def run(tasks: Tasks, args: Args) -> None:
        _say_recorded(tasks.drop(args.kind, args.number, reason=args.reason, task=args.task), args)

    return _with_tasks(parser, run)


def check_(parser: Parser) -> Run:
    parser.add_argument("names", metavar="CHECK", nargs="*", help="(default: those that the task needs)")

    def run(tasks: Tasks, args: Args) -> int:
        results = tasks.check(args.names, echo=sys.stderr.write, task=args.task)
        if args.json:
            printing.document(checks=results)
        else:
            printing.lines(map(display.check, results))
        return any(result.state != "passed" for result in results)

    return _with_tasks(parser, run)


def checkpoint_(parser: Parser) -> Run:
    parser.add_argument("note", metavar="NOTE", nargs="?", default="", help="where things stand")
    return _with_tasks(
        parser, lambda tasks, args: _say_recorded(tasks.checkpoint(args.note, task=args.task), args)
    )


def anchor_(parser: Parser) -> Run:
    parser.option("--reason", "TEXT", "why the plan still holds, or what was changed")
    parser.option("--from", "REF", "also count changes from this commit")

    def run(tasks: Tasks, args: Args) -> None:
        _say_recorded(tasks.anchor(args.reason, since=getattr(args, "from"), task=args.task), args)
        printing.say(f"Logged: {tasks.log(args.task)[-1].detail}")

    return _with_tasks(parser, run)


def done_(parser: Parser) -> Run:
    _task_name(parser)
    parser.option("--reason", "TEXT", "finish or abandon it despite drift, and log why")
    _offline(parser)

    def run(tasks: Tasks, args: Args) -> None:
        _say_recorded(tasks.done(reason=args.reason, offline=args.offline, task=args.name or args.task), args)

    return _with_tasks(parser, run)


def reopen_(parser: Parser) -> Run:
    _task_name(parser)
    return _with_tasks(parser, lambda tasks, args: _say_recorded(tasks.reopen(args.name or args.task), args))


def forget_(parser: Parser) -> Run:
    parser.add_argument("name", metavar="TASK", help="the task")
    parser.switch("--history", "keep it as it stands; erase its log, replaced text and dropped entries")
    erasing.add_options(parser)

    def run(tasks: Tasks, args: Args) -> None:
        forget = partial(tasks.forget, args.name, history=args.history)
        if args.history:
            erasing.run(forget, args, "task's history", "tasks' histories")
        else:
            erasing.run(forget, args, "task")

    return _with_tasks(parser, run, has_task_option=False)


def plan_(parser: Parser) -> Run:
    parser.option("--output", "FILE", f"where to write it (default: {PLAN_FILE})", PLAN_FILE)

    def run(tasks: Tasks, args: Args) -> None:
        plan = tasks.plan(args.output, task=args.task)
        printing.result(args.json, f"{plan.digest}\n", plan)
        printing.say(f"Wrote {plan.path}; 'stilltrue task load {plan.path} --expect DIGEST' loads it.")

    return _with_tasks(parser, run)


def handoff_(parser: Parser) -> Run:
    parser.option("--output", "FILE", f"where to write it (default: {HANDOFF_FILE})", HANDOFF_FILE)
    parser.option("--to", "SURFACE", "where it is going, for the record")
    parser.option("--note", "TEXT", "what whoever goes on should know")
    parser.option("--branch", "NAME", "first commit all local changes on this new branch")

    def run(tasks: Tasks, args: Args) -> None:
        written = tasks.handoff(args.output, to=args.to, note=args.note, branch=args.branch, task=args.task)
        if args.json:
            printing.document(written)
        printing.say(f"Wrote {written.path}; 'stilltrue task load {written.path}' loads it.")

    return _with_tasks(parser, run)


def load_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", help="a plan or a hand-off")
    parser.option("--expect", "DIGEST", "refuse any plan but this one", None)
    return _with_tasks(
        parser,
        lambda tasks, args: _print_task(tasks.load(args.file, expect=args.expect), args),
        has_task_option=False,
    )


def publish_(parser: Parser) -> Run:
    parser.option("--pr", "URL", "(default: the task's, or else this branch's)")

    def run(tasks: Tasks, args: Args) -> None:
        task = tasks.publish(args.pr, task=args.task)
        if args.json:
            printing.document(task)
        else:
            printing.lines([task.pull])

    return _with_tasks(parser, run)


def trailer_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", nargs="?", default="", help="a commit message to add them to")
    parser.option("--session", "ID", "(default: the one that the agent's host names)")

    def run(tasks: Tasks, args: Args) -> None:
        lines = tasks.trailers(args.file, session=args.session, task=args.task)
        if args.json:
            printing.document(trailers=lines)
        elif not args.file:
            printing.lines(lines)

    return _with_tasks(parser, run)


def drift_(parser: Parser) -> Run:
    parser.switch(
        "--final", "also what must be true at the end: checks have passed, and criteria have evidence"
    )
    parser.switch("--if-task", "succeed when there is no current task, as a git hook should")
    _offline(parser)

    def run(tasks: Tasks, args: Args) -> int:
        if args.if_task and not (args.task or tasks.current()):
            printing.outcome(args.json, "There is no current task.", signals=[], unchecked=[])
            return 0
        drift = tasks.drift(final=args.final, offline=args.offline, task=args.task)
        printing.result(args.json, display.drift(drift), drift)
        return bool(drift.signals)

    return _with_tasks(parser, run)


def _with_tasks(
    parser: Parser, run: Callable[[Tasks, Args], int | None], *, has_task_option: bool = True
) -> Run:
    """Add the common options. Return a function that calls `run`, and prints any drift that stops it."""
    if has_task_option:
        parser.option("--task", "TASK", "act on this task, and not on the current one")

    def in_repository(repository: Repository, args: Args) -> int | None:
        try:
            return run(repository.tasks, args)
        except DriftError as error:
            printing.result(args.json, display.signals(error.signals), signals=error.signals)
            raise

    return parser.with_repository(in_repository)


def _task_name(parser: Parser) -> None:
    parser.add_argument("name", metavar="TASK", nargs="?", default="", help="(default: the current task)")


def _outline_options(parser: Parser) -> None:
    parser.option("--goal", "TEXT", "what it is for", None)
    parser.repeated("--step", "TEXT", "a step")
    parser.repeated("--criterion", "TEXT", "an acceptance criterion")
    parser.repeated("--scope", "GLOB", "what it may change, from the repository's root")
    parser.repeated("--watch", "PATH", "a file, folder or glob that the plan relies on")
    parser.repeated("--require", "CHECK", "a check from .stilltrue/config.yaml that must pass")
    parser.repeated("--depends-on", "TASK", "a task that must be done first")
    parser.option("--issue", "URL", "its GitHub issue, which supplies criteria", None)
    parser.option("--base", "BRANCH", "the branch that it will be merged into", None)


def _outline(args: Args) -> dict[str, Any]:
    """Return the fields that `start` and `edit` share, leaving out those that were not given."""
    same = ("goal", "scope", "watch", "require", "depends_on", "issue", "base")
    given = {"steps": args.step, "criteria": args.criterion} | {name: getattr(args, name) for name in same}
    return {name: value for name, value in given.items() if value is not None}


def _number(parser: Parser, what: str) -> None:
    parser.add_argument("number", metavar="N", type=int, help=f"the {what}'s number, from 1")


def _offline(parser: Parser) -> None:
    parser.switch("--offline", "do not read the task's issue")


def _print_task(task: Task, args: Args) -> None:
    printing.result(args.json, display.task(task), task)


def _say_recorded(task: Task, args: Args, step: int = 0) -> None:
    printing.outcome(args.json, display.noted(task, step), task)
