"""`stilltrue gate exec` and `gate proxy`, which run a command that follows `--`."""

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.gate.enforce.authorize import StoppedError
from stilltrue.repository import Repository


def exec_(parser: Parser) -> Run:
    _takes_command(parser, "[--agent NAME] [--json]")

    def run(repository: Repository, args: Args) -> int:
        try:
            return repository.gate.exec(args.after_dashes)
        except StoppedError as error:
            if args.json:
                printing.document(error.verdict)
            raise

    return parser.with_repository(run)


def proxy_(parser: Parser) -> Run:
    _takes_command(parser, "[--name SERVER] [--agent NAME]")
    parser.option("--name", "SERVER", "its tools are the actions SERVER.TOOL (default: the program's name)")
    return parser.with_repository(lambda opened, args: opened.gate.proxy(args.after_dashes, name=args.name))


def _takes_command(parser: Parser, options: str) -> None:
    parser.usage = f"%(prog)s {options} -- COMMAND..."
    parser.epilog = "One word after -- is a shell command line. Several are a program and its arguments."
    parser.set_defaults(after_dashes=[])
