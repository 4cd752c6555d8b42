"""Defines `stilltrue series`, which keeps numbers over time. Exports and charts go to standard output."""

import re
import sys
from functools import partial

from stilltrue.base.words import plural
from stilltrue.cli import erasing, printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.work.series import display


def add_(parser: Parser) -> Run:
    _allow_negatives(parser)
    _name(parser)
    parser.add_argument("value", metavar="VALUE", help="a number")
    parser.option("--at", "DATE", "such as 2030-01-31 or 2030-01-31T09:00Z (default: now)")

    def run(repository: Repository, args: Args) -> None:
        point = repository.series.add(args.name, args.value, at=args.at)
        printing.outcome(args.json, f"Added {point.value:.15g} at {point.at}.", point)

    return parser.with_repository(run)


def import_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("file", metavar="FILE", help="CSV or JSON Lines; - is standard input")
    parser.option("--column", "COLUMN", "the heading or number of the column of values")
    parser.option("--date-column", "COLUMN", "the same for the dates")
    parser.option("--dates", "ORDER", "day-first, month-first, year-first or serial-1904")
    parser.option("--decimal", "MARK", "point or comma")

    def run(repository: Repository, args: Args) -> None:
        choices = {key: getattr(args, key) for key in ("column", "date_column", "dates", "decimal")}
        file = "/dev/stdin" if args.file == "-" else args.file
        result = repository.series.import_file(args.name, file, **choices)
        printing.outcome(args.json, display.imported(result), result)

    return parser.with_repository(run)


def export_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--format", "FORMAT", "csv (the default) or jsonl", "csv")

    def run(repository: Repository, args: Args) -> None:
        if args.json:
            printing.document(points=repository.series.points(args.name))
        else:
            sys.stdout.write(repository.series.export(args.name, format=args.format))

    return parser.with_repository(run)


def list_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> None:
        names = repository.series.list()
        if args.json:
            printing.document(series=names)
        else:
            printing.lines(
                names, empty="No series is here; 'series add' starts one, and 'sync' fetches others'."
            )

    return parser.with_repository(run)


def trend_(parser: Parser) -> Run:
    _windows(parser)

    def run(repository: Repository, args: Args) -> None:
        trend = repository.series.trend(args.name, windows=args.window or ())
        if args.json:
            printing.document(trend, windows={label: each._asdict() for label, each in trend.windows.items()})
        else:
            sys.stdout.write(display.trend(trend))

    return parser.with_repository(run)


def chart_(parser: Parser) -> Run:
    _windows(parser)
    parser.switch("--svg", "print an SVG document")

    def run(repository: Repository, args: Args) -> None:
        chart = repository.series.chart(args.name, windows=args.window or (), svg=args.svg)
        printing.result(args.json, chart, chart=chart)

    return parser.with_repository(run)


def remove_(parser: Parser) -> Run:
    _allow_negatives(parser)
    _name(parser)
    parser.option("--at", "DATE", "the point's time, or its date in UTC")
    parser.option("--value", "VALUE", "the point's value", None)
    parser.switch("--all", "every point that matches, if there are several")
    erasing.add_options(parser)

    def run(repository: Repository, args: Args) -> None:
        remove = partial(repository.series.remove, args.name, at=args.at, value=args.value, all=args.all)
        erasing.run(remove, args, "point")

    return parser.with_repository(run)


def rotate_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--older-than", "TIME", "drop the points older than this, such as 90d")
    parser.number("--keep", "drop all but the newest N")

    def run(repository: Repository, args: Args) -> None:
        dropped = repository.series.rotate(args.name, older_than=args.older_than, keep=args.keep)
        printing.outcome(args.json, f"Dropped {plural(dropped, 'point')}.", dropped=dropped)

    return parser.with_repository(run)


def _allow_negatives(parser: Parser) -> None:
    """Make the parser read -1e-5 and -3% as values. Left to itself, argparse takes them for options."""
    vars(parser)["_negative_number_matcher"] = re.compile(r"-[\d.]")


def _name(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the series")


def _windows(parser: Parser) -> None:
    _name(parser)
    parser.repeated("--window", "DAYS", "the length of a moving average (default: 7d and 30d)")
