"""The commands that read memory."""

import sys
from collections import Counter

from stilltrue.base import textfile
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory import KINDS, TIERS
from stilltrue.memory.api import Memories
from stilltrue.memory.model import STATUSES
from stilltrue.workspace import who


def recall_(parser: Parser) -> Run:
    parser.add_argument("query", metavar="QUERY", nargs="+", help="words, a path or a symbol")
    parser.number("-k", "how many to serve", 10)
    parser.repeated("--path", "PATH", "a path in play: favour its memories, and skip those scoped elsewhere")
    _serving_options(parser)

    def run(memory: Memories, args: Args) -> None:
        query, paths = " ".join(args.query), args.path or ()
        found = memory.recall(query, k=args.k, paths=paths, budget=args.budget, session=args.session)
        printing.recalled(found, args.json)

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
        patch = (textfile.source(sys.stdin.buffer.read()) or "") if "-" in args.targets else None
        found = memory.about(names, since=args.since, patch=patch, budget=args.budget, session=args.session)
        printing.recalled(found, args.json)

    return parser.with_memory(run)


def verify_(parser: Parser) -> Run:
    parser.option("--since", "REF", "only the memories that went stale since HEAD left REF", None)

    def run(memory: Memories, args: Args) -> int:
        # Not at the top, where a recall would pay for it.
        from stilltrue.cli import progress

        with progress.shown("Verifying") as advance:
            found = memory.verify(since=args.since, progress=advance)
        stale = any(each.stale for each in found)
        if args.json:
            printing.document(memories=found)
        else:
            printing.memories(
                each for each in found if each.stale or each.status in ("unavailable", "conflict")
            )
            tally = ", ".join(f"{n} {status}" for status, n in Counter(e.status for e in found).most_common())
            nothing = "No memories yet." if args.since is None else f"Nothing went stale since {args.since}."
            printing.say(f"{printing.count(len(found))}: {tally}." if found else nothing)
            if stale:
                printing.say(
                    "Still true? 'stilltrue confirm ID'. If not, 'stilltrue revise ID TEXT' or 'forget ID'."
                )
        return stale

    return parser.with_memory(run)


def list_(parser: Parser) -> Run:
    for name, choices in (("status", STATUSES), ("kind", KINDS), ("tier", TIERS)):
        parser.option(f"--{name}", name.upper(), ", ".join(choices))
    parser.filters()

    def run(memory: Memories, args: Args) -> None:
        filters = ("status", "kind", "tier", "task", "scope", "author", "session")
        found = memory.list(**{name: getattr(args, name) for name in filters})
        if args.json:
            printing.document(memories=found)
        else:
            printing.memories(found, diffs=False)
            printing.say(f"{printing.count(len(found))}.")

    return parser.with_memory(run)


def show_(parser: Parser) -> Run:
    parser.memory_id()

    def run(memory: Memories, args: Args) -> None:
        found, history = memory.get(args.id), memory.history(args.id)
        if args.json:
            printing.document(found, history=history)
            return
        printing.memories([found])
        expires = (found.expires or "never") + (
            " (use extends this to 90 days at most, until a person confirms it)" * found.needs_person
        )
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
            lines.append(f"{change.time}  {change.action} by {by}{at}{' (retired)' * change.retired}")
            lines += [f"    {line}" for line in (change.text, *change.citations) if line]
        printing.lines(lines)

    return parser.with_memory(run)


def _serving_options(parser: Parser) -> None:
    parser.number("--budget", "the most to print, at 4 characters a token", metavar="TOKENS")
    parser.option("--session", "ID", "also search this session's notes")
