"""Defines `stilltrue folder`, which restores and saves folders of free-form files."""

from collections.abc import Callable, Sequence
from typing import Any

from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository
from stilltrue.work.folders import model
from stilltrue.work.folders.api import Folders

_LIMITS = {
    "max-file-size": "bytes in one file (default: 102400 on a branch)",
    "max-file-count": "files that one save may change (default: 100)",
    "max-patch-size": "bytes that one save may add",
    "retention-days": "for a cache, idle days (default: 7); on a branch, days that an unchanged file stays",
}


def restore_(parser: Parser) -> Run:
    add_store_options(parser)
    return _with_transfer(
        parser,
        lambda folders, args: folders.restore(args.id, **store_settings(args)),
        "Restoring",
        "Restored",
    )


def save_(parser: Parser) -> Run:
    add_save_options(parser)

    def save(folders: Folders, args: Args) -> Sequence[model.FolderTransfer]:
        return folders.save(args.id, delete_missing=args.delete_missing, **store_settings(args))

    return _with_transfer(parser, save, "Saving", "Saved")


def list_(parser: Parser) -> Run:
    add_store_options(parser)

    def run(opened: Repository, args: Args) -> None:
        found = opened.folders.list(args.id, **store_settings(args))
        if args.json:
            printing.document(stores=found)
        else:
            printing.lines(
                f"{s.kind:8}{s.id}  {s.dir}  {s.branch or s.key or s.issue}".rstrip() for s in found
            )

    return parser.with_repository(run)


def add_store_options(parser: Parser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", default="", help="(default: all in the workflow)")
    parser.option("--dir", "DIR", "the store's folder; with no ID, what replaces /tmp/gh-aw")
    parser.option("--workflow", "FILE", "take the stores from this gh-aw workflow's front matter")
    parser.option(
        "--kind", "KIND", "repo, cache or comment (default: repo, unless --issue or --key is given)"
    )
    parser.option("--branch", "BRANCH", "for repo memory (default: memory/ID)")
    parser.option("--issue", "URL", "for comment memory: an issue or pull request, or its number")
    parser.option("--key", "KEY", "for cache memory; the run's id is added")
    parser.repeated("--glob", "GLOB", "save only the files that match")
    parser.repeated("--extension", "EXT", "save only the files that end so")
    for name, help in _LIMITS.items():
        parser.number(f"--{name}", help)


def add_save_options(parser: Parser) -> None:
    add_store_options(parser)
    parser.switch("--delete-missing", "delete every stored file that the folder lacks, even if it was wiped")


def store_settings(args: Args) -> dict[str, Any]:
    same = ("dir", "workflow", "kind", "branch", "issue", "key", *(n.replace("-", "_") for n in _LIMITS))
    return {"globs": args.glob, "extensions": args.extension} | {name: getattr(args, name) for name in same}


def _with_transfer(
    parser: Parser, act: Callable[[Folders, Args], Sequence[model.FolderTransfer]], doing: str, did: str
) -> Run:
    def run(opened: Repository, args: Args) -> int:
        try:
            with progress.shown(doing):
                done, status = act(opened.folders, args), 0
        except model.PartialSaveError as error:
            done, status = error.transfers, error.exit_status
        if args.json:
            printing.document(transfers=done)
        for each in done:
            for line in (model.headline(each, did), *model.remarks(each)):
                printing.say(line)
        return status

    return parser.with_repository(run)
