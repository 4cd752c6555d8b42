"""The sync command."""

from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.sharing import Sharing, Synced


def sync_(parser: Parser) -> Run:
    one = parser.add_mutually_exclusive_group()
    one.add_argument("--pull", action="store_true", help="only read the remote")
    one.add_argument("--at", choices=("start", "end"), help="do what share.auto asks at this point of a run")
    one.add_argument("--leave", action="store_true", help="write unshared events to a file in the work tree")
    one.add_argument(
        "--move-to", choices=("git", "postgres"), help="copy the store there from the other kind of remote"
    )
    one.add_argument(
        "--collect",
        metavar="REF",
        nargs="?",
        const="",
        help="read the events left in the work tree, or at REF",
    )

    def run(repository: Repository, args: Args) -> None:
        with progress.shown("Syncing"):
            result, said = _sync(repository.sharing, args)
        if args.json:
            printing.document(result)
        if said:
            printing.say(said)

    return parser.with_repository(run)


def _sync(sharing: Sharing, args: Args) -> tuple[Synced, str]:
    if args.leave:
        result = sharing.leave()
        files = ", ".join(result.files)
        return result, f"Commit {files} with your work." if files else "Nothing new to leave."
    if args.collect is not None:
        result = sharing.collect(args.collect)
        return result, f"Collected {printing.events(result.pulled)}; 'stilltrue sync' shares them."
    if args.move_to:
        result = sharing.move(args.move_to)
        verb = "Unset" if args.move_to == "git" else "Set"
        return result, f"{_summary(result)} {verb} STILLTRUE_POSTGRES_URL wherever this repository is used."
    if args.at:
        result = sharing.at(args.at)
        return result, _summary(result) * any(result)
    result = sharing.pull() if args.pull else sharing.sync()
    return result, _summary(result)


def _summary(result: Synced) -> str:
    said = f"Pulled {printing.events(result.pulled)} and pushed {result.pushed}."
    if result.waiting:
        why = ", as these credentials may not push" if result.read_only else ""
        said += f" Waiting to be pushed: {printing.events(result.waiting)}{why}."
    return said + (
        f" Set aside: {len(result.set_aside)}; see 'stilltrue status'." if result.set_aside else ""
    )
