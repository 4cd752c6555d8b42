"""Defines `stilltrue ci`, which runs the steps of the GitHub Action."""

from collections.abc import Callable

from stilltrue.ci import report, steps
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.cli.folders import add_save_options, add_store_options, store_settings
from stilltrue.cli.host_options import add_host_options, host_options
from stilltrue.repository import Repository


def setup_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: steps.setup(opened))


def drift_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: steps.pull_drift(opened))


def memories_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: steps.stale(opened))


def recheck_(parser: Parser) -> Run:
    add_host_options(parser, batches=True)
    return _step(parser, lambda opened, args: steps.recheck(opened, host_options(args)))


def plan_(parser: Parser) -> Run:
    parser.option("--task", "TASK", "(default: the current task)")
    return _step(parser, lambda opened, args: steps.plan(opened, args.task))


def load_(parser: Parser) -> Run:
    parser.option("--expect", "DIGEST", "the plan job's output; required")
    return _step(parser, lambda opened, args: steps.load(opened, args.expect))


def evidence_(parser: Parser) -> Run:
    return _step(parser, lambda opened, _: steps.evidence(opened))


def locate_(parser: Parser) -> Run:
    add_store_options(parser)
    return _step(parser, lambda opened, args: steps.locate(opened, args.id, store_settings(args)))


def restore_(parser: Parser) -> Run:
    add_store_options(parser)
    return _step(parser, lambda opened, args: steps.restore(opened, args.id, store_settings(args)))


def save_(parser: Parser) -> Run:
    add_save_options(parser)
    return _step(
        parser, lambda opened, args: steps.save(opened, args.id, store_settings(args), args.delete_missing)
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
