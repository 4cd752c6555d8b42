"""Defines `stilltrue ci`, which runs the steps of the GitHub Action."""

from collections.abc import Callable

from stilltrue.ci import folders, memories, plans, report, runner
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.cli.folders import add_save_options, add_store_options, store_settings
from stilltrue.repository import Repository


def setup_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: runner.setup(opened))


def drift_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: plans.pull_drift(opened))


def memories_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: memories.stale(opened))


def recheck_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: memories.recheck(opened))


def plan_(parser: Parser) -> Run:
    parser.option("--task", "TASK", "(default: the current task)")
    return _step(parser, lambda opened, args: plans.plan(opened, args.task))


def load_(parser: Parser) -> Run:
    parser.option("--expect", "DIGEST", "the plan job's output; required")
    return _step(parser, lambda opened, args: plans.load(opened, args.expect))


def evidence_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: plans.evidence(opened))


def locate_(parser: Parser) -> Run:
    add_store_options(parser)
    return _step(parser, lambda opened, args: folders.locate(opened, args.id, store_settings(args)))


def restore_(parser: Parser) -> Run:
    add_store_options(parser)
    return _step(parser, lambda opened, args: folders.restore(opened, args.id, store_settings(args)))


def save_(parser: Parser) -> Run:
    add_save_options(parser)
    return _step(
        parser, lambda opened, args: folders.save(opened, args.id, store_settings(args), args.delete_missing)
    )


def _step(parser: Parser, step: Callable[[Repository, Args], report.Report]) -> Run:
    def run(opened: Repository, args: Args) -> int:
        found = report.of(lambda: step(opened, args))
        if args.json:
            printing.document(found)
        else:
            print(*report.log(found), sep="\n")
        report.deliver(found)
        return found.status

    return parser.with_repository(run)
