"""Defines the commands that show what agents are given: brief, why, stats and output."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby

from stilltrue.base.words import plural
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.context.brief import clip
from stilltrue.context.model import Given, NearMiss, Unused
from stilltrue.repository import Repository

_TEXT_WIDTH, _MAX_UNUSED = 100, 10


def brief_(parser: Parser) -> Run:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="what the work is about")
    parser.repeated("--path", "PATH", "a file or folder in play")
    parser.number("--budget", "for the whole output (default: 800)", metavar="TOKENS")

    def run(repository: Repository, args: Args) -> None:
        brief = repository.context.brief(" ".join(args.query), paths=args.path or (), budget=args.budget)
        if args.json:
            printing.document(brief)
        elif brief.text:
            sys.stdout.write(brief.text)
        else:
            printing.say("Nothing fits in that budget." if brief.omitted else "There is nothing to brief on.")

    return parser.with_repository(run)


def why_(parser: Parser) -> Run:
    parser.add_argument(
        "session",
        metavar="SESSION",
        nargs="?",
        default="",
        help="its id, or the start of it (default: the latest)",
    )

    def run(repository: Repository, args: Args) -> None:
        given = repository.context.why(args.session)
        # Another session may have become the latest meanwhile.
        missed = repository.context.near_misses(given[0].session if given else args.session)
        if args.json:
            printing.document(given=given, near_misses=missed)
        else:
            printing.lines(_why_lines(given, missed), empty="Hooks have given that session nothing.")

    return parser.with_repository(run)


def stats_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> None:
        stats = repository.context.stats()
        if args.json:
            printing.document(stats)
            return
        written = plural(stats.written, "memory", "memories")
        print(
            f"In the last {stats.days} days: {written} written, {stats.served} served, "
            f"{stats.withheld} withheld, {stats.wrong} marked wrong."
        )
        if not stats.hosts:
            printing.say("No hook has run; 'stilltrue doctor' says why.")
            return
        print(f"\n{'host':8}{'hooks':>8}{'tokens':>9}{'median':>10}{'slowest':>10}{'errors':>8}")
        for use in stats.hosts:
            times = f"{use.median_ms:7} ms{use.slowest_ms:7} ms"
            print(f"{use.host:8}{use.calls:8}{use.tokens:9}{times}{use.errors:8}")
        if stats.unused:
            printing.lines(_unused_lines(stats.unused))
        for use in stats.hosts:
            if use.last_error:
                printing.say(f"The last error on {use.host}: {use.last_error}")

    return parser.with_repository(run)


def output_(parser: Parser) -> Run:
    parser.add_argument(
        "handle", metavar="HANDLE", help="from the first line of the preview, or the start of it"
    )
    parser.number("--start", "the first line", 1)
    parser.number("--lines", "the most lines", 200)
    parser.option("--search", "TEXT", "only the lines that contain this, in any case")

    def run(repository: Repository, args: Args) -> None:
        page = repository.context.output(args.handle, start=args.start, lines=args.lines, search=args.search)
        printing.result(args.json, page, text=page)

    return parser.with_repository(run)


def _why_lines(given: Sequence[Given], missed: Sequence[NearMiss]) -> Iterator[str]:
    every: list[Given | NearMiss] = [*given, *missed]
    windows = sorted(every, key=lambda each: (each.host, each.window))
    for (host, window), group in groupby(windows, lambda each: (each.host, each.window)):
        items = list(group)
        whose = f", for subagent {items[0].subagent}" if items[0].subagent else ""
        yield f"{host} session {items[0].session}, window {window}{whose}"
        for each in items:
            if isinstance(each, Given):
                what = f"{each.kind} {each.name if each.kind in ('rule', 'line') else each.name[:8]}".strip()
                yield from _entry(each, f"{what}: {each.reason} ({each.tokens} tokens)")
        if near := [each for each in items if isinstance(each, NearMiss)]:
            yield "  Nearly sent:"
            for miss in near:
                yield from _entry(miss, f"memory {miss.id[:8]}: {miss.reason}")


def _entry(each: Given | NearMiss, summary: str) -> Iterator[str]:
    yield f"  {each.time[11:19]} {each.event:14} {summary}"
    if each.text:
        yield f"{'':26}{clip(each.text, _TEXT_WIDTH)}"


def _unused_lines(unused: Sequence[Unused]) -> Iterator[str]:
    yield ""
    yield "Sent often, with no sign of being relied on. This is an estimate: an agent can heed a memory"
    yield "without a trace, so read each before you act. Constraints and preferences are never listed."
    for each in unused[:_MAX_UNUSED]:
        yield f"{each.id[:8]}  {clip(each.text, _TEXT_WIDTH)}"
        yield f"{'':10}Sent {each.sent} times in {each.sessions} sessions, for {each.tokens} tokens."
        yield f"{'':10}Commonest reason: {each.reason}"
        yield f"{'':10}You can {each.advice}."
    if len(unused) > _MAX_UNUSED:
        yield f"'stilltrue stats --json' has {len(unused) - _MAX_UNUSED} more."
