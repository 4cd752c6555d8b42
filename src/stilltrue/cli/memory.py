"""Defines the everyday memory commands. `recall` loads this file, so it imports only what that needs."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from stilltrue.base import textfile
from stilltrue.base.words import plural
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory.api import Memories
from stilltrue.memory.model import KINDS, STATUSES, TIERS, Memory, Recalled
from stilltrue.workspace import who

if TYPE_CHECKING:
    from stilltrue.memory.results import Written

_CITATIONS = """citations:
  PATH  PATH:START-END  PATH::SYMBOL    a file, some lines, or a symbol, key or heading
  dep:NAME                              a dependency's version
  script:NAME  make:TARGET              a package script or a make target
  exists:PATH  exists:PATH::SYMBOL      that it is there, whatever it says
  present:GLOB::REGEX                   a pattern that must occur
  absent:GLOB::REGEX                    a pattern that must not occur

A memory lasts if it names the identifiers and values that it is about, and cites the narrowest
symbol or lines that decide it. For "never" or "only" use absent:, for where something is use
exists:, and for a version use dep:."""


def remember_(parser: Parser) -> Run:
    parser.add_argument("text", metavar="TEXT", help="one fact, in a sentence or two")
    _content_options(parser)
    parser.option("--task", "TASK", "the task in which it was learned")
    parser.option("--session", "ID", "keep it as a note for this session only")
    parser.switch("--pin", "keep it from expiring, and put it in the brief")
    parser.switch("--keep-both", "store an agent's memory although a near-duplicate exists")

    def run(memory: Memories, args: Args) -> None:
        given = {name: value for name, value in _content(args).items() if value is not None}
        written = memory.remember(
            args.text, **given, task=args.task, session=args.session, pin=args.pin, keep_both=args.keep_both
        )
        _print_written(written, args)

    return parser.with_memory(run)


def recall_(parser: Parser) -> Run:
    parser.add_argument("query", metavar="QUERY", nargs="+", help="words, a path or a symbol")
    parser.number("-k", "how many to serve", 10)
    parser.repeated("--path", "PATH", "a path in play: favour its memories, and skip those scoped elsewhere")
    _serving_options(parser)

    def run(memory: Memories, args: Args) -> None:
        query, paths = " ".join(args.query), args.path or ()
        found = memory.recall(query, k=args.k, paths=paths, budget=args.budget, session=args.session)
        _print_recalled(found, args.json)

    return parser.with_memory(run)


def about_(parser: Parser) -> Run:
    parser.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="PATH, PATH:START-END, PATH::SYMBOL, SYMBOL, or - for a diff on stdin",
    )
    parser.option("--since", "REF", "the files changed since HEAD left REF, committed or not", None)
    _serving_options(parser)

    def run(memory: Memories, args: Args) -> None:
        names = [name for name in args.targets if name != "-"]
        patch = None
        if "-" in args.targets:
            patch = textfile.source(sys.stdin.buffer.read()) or ""
        found = memory.about(names, since=args.since, patch=patch, budget=args.budget, session=args.session)
        _print_recalled(found, args.json)

    return parser.with_memory(run)


def list_(parser: Parser) -> Run:
    for name, choices in (("status", STATUSES), ("kind", KINDS), ("tier", TIERS)):
        parser.option(f"--{name}", name.upper(), ", ".join(choices))
    parser.memory_filters()

    def run(memory: Memories, args: Args) -> None:
        # At the top of the file, this import would slow a recall.
        from stilltrue.cli import progress

        filters = ("status", "kind", "tier", "task", "scope", "author", "session")
        with progress.shown("Checking", at_once=False):
            found = memory.list(**{name: getattr(args, name) for name in filters})
        if args.json:
            printing.document(memories=found)
        else:
            printing.memories(found, diffs=False)
            printing.say(f"{plural(len(found), 'memory', 'memories')}.")

    return parser.with_memory(run)


def show_(parser: Parser) -> Run:
    parser.memory_id()

    def run(memory: Memories, args: Args) -> None:
        found, history = memory.get(args.id, whole_diff=True), memory.history(args.id)
        if args.json:
            printing.document(found, history=history)
            return
        printing.memories([found])
        expires = found.expires or "never"
        if found.needs_person:
            expires += " (use extends this to 90 days at most, until a person confirms it)"
        details = {
            "id": found.id,
            "status": found.status,
            "tier": found.tier,
            "subject": found.subject,
            "reason": found.reason,
            "scope": ", ".join(found.scope),
            "hidden from": ", ".join(found.hidden_from),
            "task": found.task,
            "session": found.session,
            "commit": found.commit,
            "expires": expires,
        }
        lines = ["", *(f"{name:13}{value}" for name, value in details.items() if value), ""]
        for change in history:
            by = who(change.author, change.agent) or "unknown"
            at = f" at {change.commit[:8]}" if change.commit else ""
            retired = " (retired)" if change.retired else ""
            action = f"judged {change.verdict}" if change.verdict else change.action
            lines.append(f"{change.time}  {action} by {by}{at}{retired}")
            lines += [f"    {line}" for line in (change.text, *change.citations) if line]
        printing.lines(lines)

    return parser.with_memory(run)


def verify_(parser: Parser) -> Run:
    parser.option("--since", "REF", "only the memories that went stale since HEAD left REF", None)

    def run(memory: Memories, args: Args) -> int:
        # At the top of the file, this import would slow a recall.
        from stilltrue.cli import progress

        with progress.shown("Verifying", at_once=False):
            found = memory.verify(since=args.since)
        stale = any(each.stale for each in found)
        if args.json:
            printing.document(memories=found)
            return stale
        printing.memories(each for each in found if each.stale or each.status in ("unavailable", "conflict"))
        if found:
            counts = Counter(each.status for each in found).most_common()
            summary = ", ".join(f"{count} {status}" for status, count in counts)
            printing.say(f"{plural(len(found), 'memory', 'memories')}: {summary}.")
        elif args.since is None:
            printing.say("No memories yet.")
        else:
            printing.say(f"Nothing went stale since {args.since}.")
        if stale:
            which = "the stale ones" if any(each.status == "unavailable" for each in found) else "them"
            printing.say(f"To settle {which}, {_next_step(found)}.")
        return stale

    return parser.with_memory(run)


def confirm_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", nargs="+", help="a memory's id, or the start of it")
    parser.repeated("--cite", "CITATION", "cite this instead, as when the code is gone")
    parser.epilog = "With several ids, it exits 1 if it refused one, and keeps the others."

    def run(memory: Memories, args: Args) -> int:
        if len(args.id) == 1:
            _print_written(memory.confirm(args.id[0], cite=args.cite or ()), args)
            return 0
        if args.cite:
            parser.error("--cite backs one memory, so give one id with it")
        done = memory.confirm_many(args.id)
        if args.json:
            printing.document(done)
        else:
            printing.memories(done.memories)
        for id, cause in done.refused.items():
            printing.error(f"{id} was not confirmed: {cause}")
        return bool(done.refused)

    return parser.with_memory(run)


def revise_(parser: Parser) -> Run:
    parser.memory_id()
    parser.add_argument("text", metavar="TEXT", nargs="?", help="the new wording")
    _content_options(parser)
    parser.description = f"{parser.description} Each option replaces that field, and '' empties it."

    def run(memory: Memories, args: Args) -> None:
        changes: dict[str, Any] = {
            name: [] if value == [""] else value for name, value in _content(args).items()
        }
        _print_written(memory.revise(args.id, args.text, **changes), args)

    return parser.with_memory(run)


def resolve_(parser: Parser) -> Run:
    parser.memory_id()
    parser.add_argument("choice", metavar="N", type=int, help="the version to keep, as 'show' numbers them")
    return parser.with_memory(lambda memory, args: _print_written(memory.resolve(args.id, args.choice), args))


def promote_(parser: Parser) -> Run:
    parser.memory_id()

    def run(memory: Memories, args: Args) -> None:
        written = memory.promote(args.id)
        _print_written(written, args)
        printing.say(f"Commit {written.memory.file}; it counts as reviewed once it is on the default branch.")

    return parser.with_memory(run)


def pin_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _print_changed(memory.pin(args.id), args))


def unpin_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _print_changed(memory.unpin(args.id), args))


def restore_(parser: Parser) -> Run:
    parser.memory_id()
    return parser.with_memory(lambda memory, args: _print_changed(memory.restore(args.id), args))


def _serving_options(parser: Parser) -> None:
    parser.number("--budget", "the most to print, at 4 characters a token", metavar="TOKENS")
    parser.option("--session", "ID", "also search this session's notes")


def _content_options(parser: Parser) -> None:
    parser.epilog = _CITATIONS
    parser.repeated("--cite", "CITATION", "what backs it, as below")
    parser.option("--kind", "KIND", f"{', '.join(KINDS)}; a preference is personal", None)
    parser.option("--subject", "S", "what it is about; two memories on one subject are reported", None)
    parser.option("--reason", "R", "why it is so, or why it matters", None)
    parser.repeated("--scope", "GLOB", "the paths that it applies to")
    parser.repeated("--hide-from", "AGENT", "an agent that is not shown it")


def _content(args: Args) -> dict[str, Any]:
    """Return the fields that `remember` and `revise` share. One that was not given is None."""
    return {
        "kind": args.kind,
        "subject": args.subject,
        "reason": args.reason,
        "cite": args.cite,
        "scope": args.scope,
        "hidden_from": args.hide_from,
    }


def _next_step(withheld: Sequence[Memory]) -> str:
    if any((each.stale or each.status == "expired") and not each.verdict for each in withheld):
        return "run 'stilltrue recheck', or confirm, revise or forget each"
    if all(each.status == "unavailable" for each in withheld):
        return "the cited code cannot be checked in this checkout"
    return "confirm, revise or forget each"


def _print_recalled(result: Recalled, as_json: bool) -> None:
    if as_json:
        printing.document(result)
        return
    printing.memories(result.memories)
    if result.withheld:
        printing.say(f"Withheld {len(result.withheld)}; {_next_step(result.withheld)}:")
        printing.memories(result.withheld)
    if result.unmerged:
        waiting = plural(result.unmerged, "memory waits", "memories wait")
        printing.say(f"{waiting} for a branch to be merged; see 'stilltrue list --status unmerged'.")
    if result.omitted:
        printing.say(f"{result.omitted} more did not fit the budget.")
    elif not (result.memories or result.withheld or result.unmerged):
        printing.say("Nothing is known about that.")


def _print_changed(memory: Memory, args: Args) -> None:
    from stilltrue.memory.results import Written

    _print_written(Written(memory), args)


def _print_written(written: "Written", args: Args) -> None:
    if args.json:
        printing.document(
            written.memory, duplicate=written.duplicate, similar=written.similar, advice=written.advice
        )
    else:
        printing.memories([written.memory])
    if written.duplicate:
        message = "That was already remembered."
        if written.memory.stale:
            message += (
                f" Its code has changed; if still true, run 'stilltrue confirm {written.memory.id[:8]}'."
            )
        printing.say(message)
    for line in written.advice:
        printing.say(line)
    # A clash is in the entry above, with its dates.
    shown = set() if args.json else {clash.id for clash in written.memory.clashes}
    printing.similar(each for each in written.similar if each.other not in shown)
    if written.memory.clashes:
        printing.say("If only one is right, forget or revise the other; 'stilltrue recheck' settles it too.")
