"""The `stilltrue task` commands that carry a task elsewhere: to a job, a surface or a pull request."""

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.cli.tasks import print_task
from stilltrue.tasks.api import Tasks
from stilltrue.tasks.changes import HANDOFF_FILE, PLAN_FILE


def plan_(parser: Parser) -> Run:
    parser.option("--output", "FILE", f"where to write it (default: {PLAN_FILE})", PLAN_FILE)

    def run(tasks: Tasks, args: Args) -> None:
        plan = tasks.plan(args.output, task=args.task)
        printing.document(plan) if args.json else print(plan.digest)
        printing.say(f"Wrote {plan.path}; 'stilltrue task load {plan.path} --expect DIGEST' loads it.")

    return parser.with_tasks(run)


def handoff_(parser: Parser) -> Run:
    parser.option("--output", "FILE", f"where to write it (default: {HANDOFF_FILE})", HANDOFF_FILE)
    parser.option("--to", "SURFACE", "where it is going, for the record")
    parser.option("--note", "TEXT", "what whoever goes on should know")
    parser.option("--branch", "NAME", "first commit all local changes on this new branch")

    def run(tasks: Tasks, a: Args) -> None:
        written = tasks.handoff(a.output, to=a.to, note=a.note, branch=a.branch, task=a.task)
        if a.json:
            printing.document(written)
        printing.say(f"Wrote {written.path}; 'stilltrue task load {written.path}' loads it.")

    return parser.with_tasks(run)


def load_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", help="a plan or a hand-off")
    parser.option("--expect", "DIGEST", "refuse any plan but this one", None)
    return parser.with_tasks(
        lambda tasks, args: print_task(tasks.load(args.file, expect=args.expect), args), named=False
    )


def publish_(parser: Parser) -> Run:
    parser.option("--pr", "URL", "(default: the task's, or else this branch's)")

    def run(tasks: Tasks, args: Args) -> None:
        task = tasks.publish(args.pr, task=args.task)
        printing.document(task) if args.json else printing.lines([task.pull])

    return parser.with_tasks(run)


def trailer_(parser: Parser) -> Run:
    parser.add_argument("file", metavar="FILE", nargs="?", default="", help="a commit message to add them to")
    parser.option("--session", "ID", "(default: the one that the agent's host names)")

    def run(tasks: Tasks, args: Args) -> None:
        lines = tasks.trailers(args.file, session=args.session, task=args.task)
        if args.json:
            printing.document(trailers=lines)
        elif not args.file:
            printing.lines(lines)

    return parser.with_tasks(run)
