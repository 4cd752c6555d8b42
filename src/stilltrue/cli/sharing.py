"""Defines `stilltrue sync`, which shares events with other clones."""

from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.sharing.api import Sharing
from stilltrue.sharing.model import Synced


def sync_(parser: Parser) -> Run:
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--pull", action="store_true", help="only read the remote")
    modes.add_argument(
        "--at", choices=("start", "end"), help="do what share.auto asks at this point of a run"
    )
    modes.add_argument(
        "--leave", action="store_true", help="write unshared events to a file in the work tree"
    )
    modes.add_argument(
        "--move-to", choices=("git", "postgres"), help="copy the store there from the other kind of remote"
    )
    modes.add_argument(
        "--collect",
        metavar="REF",
        nargs="?",
        const="",
        help="read the events left in the work tree, or at REF",
    )

    def run(repository: Repository, args: Args) -> None:
        with progress.shown("Syncing"):
            result, message = _sync(repository.sharing, args)
        if args.json:
            printing.document(result)
        if message:
            printing.say(message)

    return parser.with_repository(run)


def _sync(sharing: Sharing, args: Args) -> tuple[Synced, str]:
    """Do what the options ask. Return the result, and a message about it that may be empty."""
    if args.leave:
        result = sharing.leave()
        files = ", ".join(result.files)
        return result, f"Commit {files} with your work." if files else "Nothing new to leave."
    if args.collect is not None:
        result = sharing.collect(args.collect)
        return result, f"Collected {plural(result.pulled, 'event')}; 'stilltrue sync' shares them."
    if args.move_to:
        result = sharing.move(args.move_to)
        verb = "Unset" if args.move_to == "git" else "Set"
        return result, f"{_summary(result)} {verb} STILLTRUE_POSTGRES_URL wherever this repository is used."
    if args.at:
        result = sharing.at(args.at)
        return result, _summary(result) if any(result) else ""
    result = sharing.pull() if args.pull else sharing.sync()
    return result, _summary(result)


def _summary(result: Synced) -> str:
    message = f"Pulled {plural(result.pulled, 'event')} and pushed {result.pushed}."
    if result.waiting:
        why = ", as these credentials may not push" if result.read_only else ""
        message += f" Waiting to be pushed: {plural(result.waiting, 'event')}{why}."
    if result.set_aside:
        message += f" Set aside: {len(result.set_aside)}; see 'stilltrue status'."
    return message
