"""Defines the commands about instruction files."""

from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.hosts import HOSTS
from stilltrue.instructions import AGENTS, Instruction
from stilltrue.repository import Repository


def rules_(parser: Parser) -> Run:
    parser.add_argument(
        "paths", metavar="PATH", nargs="*", help="a file or folder (default: only what always applies)"
    )
    parser.add_argument("--for", dest="reader", metavar="AGENT", choices=AGENTS, help=", ".join(AGENTS))

    def run(repository: Repository, args: Args) -> None:
        found = repository.context.rules(args.paths, agent=args.reader or "")
        if args.json:
            printing.document(rules=found)
            return
        for each in found:
            about = [f"{each.name}: {each.description}"] if each.name else []
            details = (*about, each.why, _loaded(each, args.reader))
            printing.lines((each.path, *(f"    {line}" for line in details)))
        if not found:
            printing.say("No instruction file applies.")

    return parser.with_repository(run)


def lint_(parser: Parser) -> Run:
    about = "a file, or a folder of Markdown files (default: every instruction file)"
    parser.add_argument("paths", metavar="PATH", nargs="*", help=about)

    def run(repository: Repository, args: Args) -> int:
        with progress.shown("Linting"):
            found = repository.context.lint(args.paths)
            files = repository.context.lint_files(args.paths)
        if args.json:
            printing.document(findings=found, files=files)
        elif found:
            printing.lines(f"{each.path}:{each.line}: {each.message}" for each in found)
            printing.say(
                f"{len(found)} to look at. To keep a line as it is, end it with <!-- stilltrue: ignore -->"
            )
        elif files:
            printing.say(f"Nothing to fix in {plural(len(files), 'file')}.")
        elif args.paths:
            printing.say(f"Found no file to check: there is no Markdown text in {', '.join(args.paths)}.")
        else:
            printing.say("Found no instruction file to check. To check others, run 'stilltrue lint PATH'.")
        return bool(found)

    return parser.with_repository(run)


def _loaded(instruction: Instruction, agent: str | None) -> str:
    if agent in HOSTS:
        return f"{agent} {'loads it itself' if agent in instruction.loaded_by else 'does not load it itself'}"
    return f"loaded by {', '.join(instruction.loaded_by) or 'no host here'}"
