"""`stilltrue task` and `stilltrue drift`: planning a task, recording progress, and ending it."""

import sys
from functools import partial
from typing import Any

from stilltrue.cli import erasing, printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.tasks import display, progress
from stilltrue.tasks.api import Tasks
from stilltrue.tasks.model import Task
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
        print_task(
            tasks.start(args.name, request=args.request, since=getattr(args, "from"), **_outline(args)), args
        )

    return parser.with_tasks(run, named=False)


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
        print_task(tasks.edit(**given, reason=args.reason, task=args.task), args)

    return parser.with_tasks(run)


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

    return parser.with_tasks(run, named=False)


def show_(parser: Parser) -> Run:
    parser.task_name()
    return parser.with_tasks(lambda tasks, args: print_task(tasks.get(args.name or args.task), args))


def log_(parser: Parser) -> Run:
    parser.task_name()

    def run(tasks: Tasks, args: Args) -> None:
        entries = tasks.log(args.name or args.task)
        if args.json:
            printing.document(log=entries)
        else:
            printing.lines(
                f"{e.time}  {e.action:10}  {who(e.author, e.agent)}  {e.detail}".rstrip() for e in entries
            )

    return parser.with_tasks(run)


def resume_(parser: Parser) -> Run:
    parser.task_name()
    parser.option("--pr", "URL", "rebuild it from this pull request, its issue, commits and checks")
    _offline(parser)

    def run(tasks: Tasks, args: Args) -> None:
        resumed = tasks.resume(args.name or args.task, pull=args.pr, offline=args.offline)
        if args.json:
            printing.document(resumed.task, **{k: v for k, v in resumed._asdict().items() if k != "task"})
        else:
            sys.stdout.write(display.resumed(resumed))

    return parser.with_tasks(run)


def leave_(parser: Parser) -> Run:
    def run(tasks: Tasks, args: Args) -> None:
        tasks.leave()
        printing.document() if args.json else printing.say("This worktree has no current task.")

    return parser.with_tasks(run, named=False)


def step_(parser: Parser) -> Run:
    parser.add_argument("action", choices=progress.STEP_STATES, help="what has become of it")
    _number(parser, "step")
    parser.option("--note", "TEXT", "what whoever goes on should know")
    return parser.with_tasks(
        lambda tasks, a: _noted(tasks.step(a.action, a.number, note=a.note, task=a.task), a, a.number)
    )


def decide_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="the decision; saying it again updates it")
    parser.option("--reason", "TEXT", "why")
    parser.repeated("--cite", "CITATION", "code that it rests on, as for 'remember'")
    parser.option("--forbid", "REGEX", "a pattern that no added line may match")
    parser.option("--adr", "PATH", "its decision record, which must not be superseded")

    def run(tasks: Tasks, a: Args) -> None:
        _noted(
            tasks.decide(a.text, reason=a.reason, cite=a.cite or (), forbid=a.forbid, adr=a.adr, task=a.task),
            a,
        )

    return parser.with_tasks(run)


def ask_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="the question")
    return parser.with_tasks(lambda tasks, a: _noted(tasks.ask(a.text, task=a.task), a))


def answer_(parser: Parser) -> Run:
    _number(parser, "question")
    parser.add_argument("text", metavar="TEXT", help="the answer")
    return parser.with_tasks(lambda tasks, a: _noted(tasks.answer(a.number, a.text, task=a.task), a))


def evidence_(parser: Parser) -> Run:
    _number(parser, "criterion")
    parser.add_argument("text", metavar="TEXT", nargs="?", default="", help="how it is known to be met")
    parser.option("--check", "NAME", "the check whose passing shows it")
    return parser.with_tasks(
        lambda tasks, a: _noted(tasks.evidence(a.number, a.text, check=a.check, task=a.task), a)
    )


def drop_(parser: Parser) -> Run:
    parser.add_argument("kind", choices=progress.KINDS, help="what it is")
    _number(parser, "entry")
    parser.option("--reason", "TEXT", "why, for the log")
    return parser.with_tasks(
        lambda tasks, a: _noted(tasks.drop(a.kind, a.number, reason=a.reason, task=a.task), a)
    )


def check_(parser: Parser) -> Run:
    parser.add_argument("names", metavar="CHECK", nargs="*", help="(default: those that the task needs)")

    def run(tasks: Tasks, args: Args) -> int:
        results = tasks.check(args.names, echo=sys.stderr.write, task=args.task)
        if args.json:
            printing.document(checks=results)
        else:
            printing.lines(map(display.check, results))
        return any(result.state != "passed" for result in results)

    return parser.with_tasks(run)


def checkpoint_(parser: Parser) -> Run:
    parser.add_argument("note", metavar="NOTE", nargs="?", default="", help="where things stand")
    return parser.with_tasks(lambda tasks, a: _noted(tasks.checkpoint(a.note, task=a.task), a))


def anchor_(parser: Parser) -> Run:
    parser.option("--reason", "TEXT", "why the plan still holds, or what was changed")
    parser.option("--from", "REF", "also count changes from this commit")

    def run(tasks: Tasks, args: Args) -> None:
        _noted(tasks.anchor(args.reason, since=getattr(args, "from"), task=args.task), args)
        printing.say(f"Logged: {tasks.log(args.task)[-1].detail}")

    return parser.with_tasks(run)


def done_(parser: Parser) -> Run:
    parser.task_name()
    parser.option("--reason", "TEXT", "finish or abandon it despite drift, and log why")
    _offline(parser)
    return parser.with_tasks(
        lambda tasks, a: _noted(tasks.done(reason=a.reason, offline=a.offline, task=a.name or a.task), a)
    )


def reopen_(parser: Parser) -> Run:
    parser.task_name()
    return parser.with_tasks(lambda tasks, args: _noted(tasks.reopen(args.name or args.task), args))


def forget_(parser: Parser) -> Run:
    parser.add_argument("name", metavar="TASK", help="the task")
    parser.switch("--history", "keep it as it stands; erase its log, replaced text and dropped entries")
    erasing.options(parser)

    def run(tasks: Tasks, args: Args) -> None:
        forget = partial(tasks.forget, args.name, history=args.history)
        if args.history:
            erasing.run(forget, args, "task's history", "tasks' histories")
        else:
            erasing.run(forget, args, "task", "tasks")

    return parser.with_tasks(run, named=False)


def drift_(parser: Parser) -> Run:
    parser.switch(
        "--final", "also what must be true at the end: checks have passed, and criteria have evidence"
    )
    parser.switch("--if-task", "succeed when there is no current task, as a git hook should")
    _offline(parser)

    def run(tasks: Tasks, args: Args) -> int:
        if args.if_task and not (args.task or tasks.current()):
            printing.document(signals=[], unchecked=[]) if args.json else printing.say(
                "There is no current task."
            )
            return 0
        drift = tasks.drift(final=args.final, offline=args.offline, task=args.task)
        printing.document(drift) if args.json else sys.stdout.write(display.drift(drift))
        return bool(drift.signals)

    return parser.with_tasks(run)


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
    same = ("goal", "scope", "watch", "require", "depends_on", "issue", "base")
    given = {"steps": args.step, "criteria": args.criterion} | {name: getattr(args, name) for name in same}
    return {name: value for name, value in given.items() if value is not None}


def _number(parser: Parser, what: str) -> None:
    parser.add_argument("number", metavar="N", type=int, help=f"the {what}'s number, from 1")


def _offline(parser: Parser) -> None:
    parser.switch("--offline", "do not read the task's issue")


def print_task(task: Task, args: Args) -> None:
    printing.document(task) if args.json else sys.stdout.write(display.task(task))


def _noted(task: Task, args: Args, step: int = 0) -> None:
    if args.json:
        printing.document(task)
    else:
        printing.say(display.noted(task, step))
