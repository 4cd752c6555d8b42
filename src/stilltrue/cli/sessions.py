"""Defines `stilltrue session`, which starts, steers and stops managed sessions."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.sessions import display, runtimes
from stilltrue.sessions.api import Sessions
from stilltrue.sessions.model import Session, SessionJob


def start_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("--backend", required=True, choices=runtimes.KINDS, help="the SDK to drive")
    parser.option("--model", "MODEL", "(default: the runtime's)")
    parser.add_argument(
        "--mode",
        choices=("default", "empty"),
        default="default",
        help="empty loads no instruction files, skills or MCP servers, and has memory off",
    )
    _memory_and_gate(parser)
    _irc_options(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        started = await sessions.start(args.name, backend=args.backend, mode=args.mode, **_settings(args))
        _print_session(args, started)

    return _with_sessions(parser, run)


def resume_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--model", "MODEL", "change the model")
    _memory_and_gate(parser)
    parser.switch("--skip", "drop the first job in the queue, such as a prompt that crashes the agent")
    _irc_options(parser, "; this replaces all the chat settings")

    async def run(sessions: Sessions, args: Args) -> None:
        _print_session(args, await sessions.resume(args.name, skip=args.skip, **_settings(args)))

    return _with_sessions(parser, run)


def send_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("text", metavar="TEXT", help="the prompt; - is standard input")
    parser.switch("--wait", "wait for the answer, and print it")

    async def run(sessions: Sessions, args: Args) -> None:
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if args.text == "-" else args.text
        _print_job(args, await sessions.send(args.name, text, wait=args.wait))

    return _with_sessions(parser, run)


def compact_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--keep", "TEXT", "what the summary must hold")
    parser.switch("--wait", "wait until it has happened")

    async def run(sessions: Sessions, args: Args) -> None:
        _print_job(args, await sessions.compact(args.name, args.keep, wait=args.wait))

    return _with_sessions(parser, run)


def clear_(parser: Parser) -> Run:
    _name(parser)
    parser.switch("--wait", "wait until it has happened")

    async def run(sessions: Sessions, args: Args) -> None:
        _print_job(args, await sessions.clear(args.name, wait=args.wait))

    return _with_sessions(parser, run)


def whisper_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("text", metavar="TEXT", help="what the agent is to be told")

    async def run(sessions: Sessions, args: Args) -> None:
        await sessions.whisper(args.name, args.text)
        printing.result(args.json, "Whispered.\n", whispered=args.name)

    return _with_sessions(parser, run)


def status_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        found = await sessions.status(args.name)
        printing.result(args.json, f"{display.status(found)}\n", found)

    return _with_sessions(parser, run)


def list_(parser: Parser) -> Run:
    async def run(sessions: Sessions, args: Args) -> None:
        found = await sessions.list()
        if args.json:
            printing.document(sessions=found)
        else:
            printing.lines(map(display.row, found), empty="There is no session.")

    return _with_sessions(parser, run)


def log_(parser: Parser) -> Run:
    _name(parser)
    parser.number("--last", "only the latest N")
    parser.switch("--follow", "print new events until the session stops; with --json, one on each line")

    async def run(sessions: Sessions, args: Args) -> None:
        async with aclosing(sessions.log(args.name, last=args.last, follow=args.follow)) as events:
            if args.json and not args.follow:
                printing.document(events=[event async for event in events])
                return
            async for event in events:
                if args.json:
                    printing.document(event)
                else:
                    print(display.event(event))
                sys.stdout.flush()

    return _with_sessions(parser, run)


def stop_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        _print_session(args, await sessions.stop(args.name))

    return _with_sessions(parser, run)


def delete_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        await sessions.delete(args.name)
        printing.result(args.json, f"Deleted {args.name}.\n", deleted=args.name)

    return _with_sessions(parser, run)


def _name(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session's name")


def _memory_and_gate(parser: Parser) -> None:
    _on_or_off(
        parser,
        "memory",
        on="turn on our memory and the runtime's, unless a policy or setting has it off",
        off="turn both off; the conversation is still kept",
    )
    _on_or_off(
        parser,
        "gate",
        on="with no contract, hold the agent to the starter contract, as a new session is",
        off="with no contract, let the agent do anything that you can",
    )


def _on_or_off(parser: Parser, name: str, *, on: str, off: str) -> None:
    """Add `--NAME` and `--no-NAME`, with their help. If neither is given, the value is None."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument(f"--{name}", dest=name, action="store_const", const=True, help=on)
    either.add_argument(f"--no-{name}", dest=name, action="store_const", const=False, help=off)


def _irc_options(parser: Parser, caveat: str = "") -> None:
    parser.option("--irc", "URL", f"join this server, as ircs://HOST[:PORT], or irc:// without TLS{caveat}")
    parser.option("--irc-nick", "NICK", "the agent's name there (default: the session's)")
    parser.repeated("--irc-channel", "CHANNEL", "join this channel")
    parser.repeated("--irc-allow", "SENDER", "turn this sender's mentions into prompts")


def _settings(args: Args) -> dict[str, Any]:
    gate = {} if args.gate is None else {"gate": args.gate}
    return {
        **gate,
        "model": args.model,
        "memory": args.memory,
        "irc": args.irc,
        "irc_nick": args.irc_nick,
        "irc_channels": args.irc_channel or (),
        "irc_allow": args.irc_allow or (),
    }


def _print_session(args: Args, session: Session) -> None:
    printing.result(args.json, f"{display.row(session)}\n", session)


def _print_job(args: Args, job: SessionJob) -> None:
    if args.json:
        printing.document(
            id=job.id, kind=job.kind, state=job.state, deliveries=job.deliveries, answer=job.answer
        )
    elif job.is_open:
        print(f"Queued {job.kind} {job.id}.")
    else:
        print({"compact": "Compacted.", "clear": "Cleared."}.get(job.kind) or display.text(job.answer))


def _with_sessions(parser: Parser, run: Callable[[Sessions, Args], Coroutine[None, None, None]]) -> Run:
    return parser.with_repository(lambda opened, args: asyncio.run(run(opened.sessions, args)))
