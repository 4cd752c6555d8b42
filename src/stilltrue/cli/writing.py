"""The commands that change memory."""

from typing import Any

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory import KINDS, Written, forgetting
from stilltrue.memory.api import Memories
from stilltrue.memory.listing import Filter
from stilltrue.memory.tiers import Tiers
from stilltrue.repository import Repository, workspace_of

_FORGET = """A person's forget erases, with no undo. An agent erases only what agents wrote in this clone and
what holds on no other branch. It withdraws anything else, and 'stilltrue restore ID' undoes that."""

_CITATIONS = """citations:
  PATH  PATH:START-END  PATH::SYMBOL    a file, some lines, or a symbol, key or heading
  dep:NAME                              a dependency's version
  script:NAME  make:TARGET              a package script or a make target
  exists:PATH  exists:PATH::SYMBOL      that it is there, whatever it says
  present:GLOB::REGEX                   a pattern that must occur
  absent:GLOB::REGEX                    a pattern that must not occur"""


def remember_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="one fact, in a sentence or two")
    _content_options(parser)
    parser.option("--task", "TASK", "the task in which it was learned")
    parser.option("--session", "ID", "keep it as a note for this session only")
    parser.switch("--pin", "exempt it from expiry")
    parser.switch("--keep-both", "store an agent's memory although a near-duplicate exists")

    def run(memory: Memories, args: Args) -> None:
        given = {name: value for name, value in _content(args).items() if value is not None}
        written = memory.remember(
            args.text, **given, task=args.task, session=args.session, pin=args.pin, keep_both=args.keep_both
        )
        _report(written, args)

    return parser.with_memory(run)


def confirm_(parser: Parser) -> Run:
    parser.memory_id()
    parser.repeated("--cite", "CITATION", "cite this instead, as when the code is gone")
    return parser.with_memory(
        lambda memory, args: _report(memory.confirm(args.id, cite=args.cite or ()), args)
    )


def revise_(parser: Parser) -> Run:
    parser.memory_id()
    parser.add_argument("text", metavar="TEXT", nargs="?", help="the new wording")
    _content_options(parser)
    parser.description = f"{parser.description} Each option replaces that field, and '' empties it."
    return parser.with_memory(
        lambda memory, args: _report(memory.revise(args.id, args.text, **_content(args)), args)
    )


def resolve_(parser: Parser) -> Run:
    parser.memory_id()
    parser.add_argument("choice", metavar="N", type=int, help="the version to keep, as 'show' numbers them")
    return parser.with_memory(lambda memory, args: _report(memory.resolve(args.id, args.choice), args))


def promote_(parser: Parser) -> Run:
    parser.memory_id()

    def run(memory: Memories, args: Args) -> None:
        written = memory.promote(args.id)
        _report(written, args)
        printing.say(f"Commit {written.memory.file}; it counts as reviewed once it is on the default branch.")

    return parser.with_memory(run)


def pin_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _report(Written(memory.pin(args.id)), args))


def unpin_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _report(Written(memory.unpin(args.id)), args))


def forget_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", nargs="?", default="", help="the memory's id, or the start of it")
    parser.filters()
    parser.switch("--keep-file", "forget a promoted memory although its file is still served")
    parser.switch("--dry-run", "only list the ids")
    parser.epilog = _FORGET

    def run(repository: Repository, args: Args) -> None:
        wanted = Filter("", args.task, args.scope, args.author, args.session)
        done = forgetting.forget(
            Tiers.of(workspace_of(repository)),
            args.id,
            wanted,
            keep_file=args.keep_file,
            dry_run=args.dry_run,
        )
        if args.json:
            printing.document(ids=done.ids, withdrawn=done.withdrawn)
        else:
            printing.lines(done.ids)
        if done.erased or not done.withdrawn:
            _say_count(done.erased, "forgotten", args)
        if done.withdrawn:
            _say_count(done.withdrawn, f"withdrawn. {forgetting.NOT_ERASED}", args)

    return parser.with_repository(run)


def restore_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _report(Written(memory.restore(args.id)), args))


def prune_(parser: Parser) -> Run:
    parser.switch("--dry-run", "only list the ids")

    def run(memory: Memories, args: Args) -> None:
        ids = memory.prune(dry_run=args.dry_run)
        if args.json:
            printing.document(ids=ids)
        else:
            printing.lines(ids)
        _say_count(ids, "pruned", args)

    return parser.with_memory(run)


def _content_options(parser: Parser) -> None:
    parser.epilog = _CITATIONS
    parser.repeated("--cite", "CITATION", "what backs it, as below")
    parser.option("--kind", "KIND", f"{', '.join(KINDS)}; a preference is personal", None)
    parser.option("--subject", "S", "what it is about; two memories on one subject are reported", None)
    parser.option("--reason", "R", "why it is so, or why it matters", None)
    parser.repeated("--scope", "GLOB", "the paths that it applies to")
    parser.repeated("--hide-from", "AGENT", "an agent that is not shown it")


def _content(args: Args) -> dict[str, Any]:
    lists = {"cite": args.cite, "scope": args.scope, "hidden_from": args.hide_from}
    cleared: dict[str, object] = {
        name: [] if values == [""] and "id" in args else values for name, values in lists.items()
    }
    return {"kind": args.kind, "subject": args.subject, "reason": args.reason, **cleared}


def _report(written: Written, args: Args) -> None:
    if args.json:
        printing.document(written.memory, duplicate=written.duplicate, similar=written.similar)
    else:
        printing.memories([written.memory])
    if written.duplicate:
        stale = f" Its code has changed; if still true, run 'stilltrue confirm {written.memory.id[:8]}'."
        printing.say("That was already remembered." + stale * written.memory.stale)
    printing.similar(written.similar)


def _say_count(ids: list[str], outcome: str, args: Args) -> None:
    printing.say(f"{printing.count(len(ids))} {'would be ' if args.dry_run else ''}{outcome}.")
