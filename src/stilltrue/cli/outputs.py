"""The command that reads saved tool output."""

import sys

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository


def output_(parser: Parser) -> Run:
    parser.add_argument(
        "handle", metavar="HANDLE", help="from the first line of the preview, or the start of it"
    )
    parser.number("--start", "the first line", 1)
    parser.number("--lines", "the most lines", 200)
    parser.option("--search", "TEXT", "only the lines that contain this, in any case")

    def run(repository: Repository, args: Args) -> None:
        page = repository.context.output(args.handle, start=args.start, lines=args.lines, search=args.search)
        if args.json:
            printing.document(text=page)
        else:
            sys.stdout.write(page)

    return parser.with_repository(run)
