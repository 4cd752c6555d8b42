"""Declares and reads the options of the commands that can put their questions to a host."""

from typing import Any

from stilltrue import hosts
from stilltrue.cli.arguments import Args, Parser
from stilltrue.errors import InputError
from stilltrue.headless import model


def add_host_options(parser: Parser, *, batches: bool, max_tokens: int = model.MAX_TOKENS) -> None:
    parser.add_argument(
        "--with",
        dest="host",
        metavar="HOST",
        choices=hosts.with_headless_runs(),
        help=f"have this host judge them, on your login: {', '.join(hosts.with_headless_runs())}",
    )
    parser.option("--model", "NAME", "the host's model (default: the one that it is set to)", None)
    parser.number("--max-tokens", f"stop at about this many tokens (default: {max_tokens})")
    if batches:
        parser.number("--batch", f"how many packets to ask about at once (default: {model.BATCH})")
    parser.option("--timeout", "TIME", f"how long one question may take (default: {model.TIMEOUT})", None)


def host_options(args: Args) -> dict[str, Any]:
    """Return the options that were given for a run through a host. There are none without `--with`."""
    names = ("host", "model", "max_tokens", "batch", "timeout")
    given = {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}
    if given and not args.host:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} needs --with HOST")
    return given
