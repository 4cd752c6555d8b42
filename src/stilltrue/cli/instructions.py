"""Defines the commands about instruction files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.errors import OutsideError
from stilltrue.hosts import HOSTS
from stilltrue.instructions import AGENTS, Instruction
from stilltrue.repository import Repository

if TYPE_CHECKING:
    from stilltrue.headless.linting import Linted
    from stilltrue.instructions.lint import Finding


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
    # `rules` does without these.
    from stilltrue.cli.host_options import add_host_options, host_options
    from stilltrue.headless.model import MAX_LINT_TOKENS

    about = "a file, or a folder of Markdown files (default: every instruction file)"
    parser.add_argument("paths", metavar="PATH", nargs="*", help=about)
    add_host_options(parser, batches=False, max_tokens=MAX_LINT_TOKENS)

    def run(repository: Repository, args: Args) -> int:
        options = host_options(args)
        files = repository.context.lint_files(args.paths)
        if options and files:
            return _lint_with_host(repository, args, options, files)
        with progress.shown("Linting"):
            found = repository.context.lint(args.paths)
        if args.json:
            printing.document(findings=found, files=files)
        elif found:
            _print_findings(found)
        elif files:
            printing.say(
                f"Found nothing in {plural(len(files), 'file')}. '--with HOST' has your agent look too."
            )
        elif args.paths:
            printing.say(f"Found no file to check: there is no Markdown text in {', '.join(args.paths)}.")
        else:
            printing.say("Found no instruction file to check. To check others, run 'stilltrue lint PATH'.")
        return bool(found)

    return parser.with_repository(run)


def _lint_with_host(repository: Repository, args: Args, options: dict[str, Any], files: list[str]) -> int:
    def show(done: "Linted") -> None:
        printing.say(
            f"Asking {done.host}, with {plural(len(done.left), 'part')} left; {done.tokens:,} tokens so far."
        )

    done = repository.headless.lint(paths=args.paths, progress=show, **options)
    if args.json:
        printing.document(done, files=files)
    elif done.findings:
        _print_findings(done.findings)
    printing.say(f"{plural(len(done.findings), 'finding')}, {done.unbacked} dropped; {done.tokens:,} tokens.")
    if done.left:
        advice = " Name those files, or raise --max-tokens." if done.stopped == "limit" else ""
        printing.say(f"{done.host} has not checked {', '.join(done.left)}.{advice}")
    if done.error:
        raise OutsideError(done.error)
    return bool(done.findings or done.left)


def _print_findings(found: Sequence["Finding"]) -> None:
    printing.lines(f"{each.path}:{each.line}: {each.message}" for each in found)
    printing.say(f"{len(found)} to look at. To keep a line as it is, end it with <!-- stilltrue: ignore -->")


def _loaded(instruction: Instruction, agent: str | None) -> str:
    if agent in HOSTS:
        return f"{agent} {'loads it itself' if agent in instruction.loaded_by else 'does not load it itself'}"
    return f"loaded by {', '.join(instruction.loaded_by) or 'no host here'}"
