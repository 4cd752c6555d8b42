"""`stilltrue session`."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from typing import Any

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.sessions import display
from stilltrue.sessions.api import Sessions
from stilltrue.sessions.model import Session, SessionJob


def start_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("--backend", required=True, choices=("copilot", "claude"), help="the SDK to drive")
    parser.option("--model", "MODEL", "(default: the runtime's)")
    parser.add_argument(
        "--mode",
        choices=("default", "empty"),
        default="default",
        help="empty loads no instruction files, skills or MCP servers, and has memory off",
    )
    _memory(parser)
    _gate(parser)
    _irc(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        started = await sessions.start(args.name, backend=args.backend, mode=args.mode, **_settings(args))
        _stands(args, started)

    return _finish(parser, run)


def resume_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--model", "MODEL", "change the model")
    _memory(parser)
    _gate(parser)
    parser.switch("--skip", "drop the first job in the queue, such as a prompt that crashes the agent")
    _irc(parser, "; this replaces all the chat settings")

    async def run(sessions: Sessions, args: Args) -> None:
        _stands(args, await sessions.resume(args.name, skip=args.skip, **_settings(args)))

    return _finish(parser, run)


def send_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("text", metavar="TEXT", help="the prompt; - is standard input")
    parser.switch("--wait", "wait for the answer, and print it")

    async def run(sessions: Sessions, args: Args) -> None:
        text = sys.stdin.buffer.read().decode(errors="replace") if args.text == "-" else args.text
        _queued(args, await sessions.send(args.name, text, wait=args.wait))

    return _finish(parser, run)


def compact_(parser: Parser) -> Run:
    _name(parser)
    parser.option("--keep", "TEXT", "what the summary must hold")
    parser.switch("--wait", "wait until it has happened")

    async def run(sessions: Sessions, args: Args) -> None:
        _queued(args, await sessions.compact(args.name, args.keep, wait=args.wait))

    return _finish(parser, run)


def clear_(parser: Parser) -> Run:
    _name(parser)
    parser.switch("--wait", "wait until it has happened")

    async def run(sessions: Sessions, args: Args) -> None:
        _queued(args, await sessions.clear(args.name, wait=args.wait))

    return _finish(parser, run)


def whisper_(parser: Parser) -> Run:
    _name(parser)
    parser.add_argument("text", metavar="TEXT", help="what the agent is to be told")

    async def run(sessions: Sessions, args: Args) -> None:
        await sessions.whisper(args.name, args.text)
        printing.document(whispered=args.name) if args.json else print("Whispered.")

    return _finish(parser, run)


def status_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        found = await sessions.status(args.name)
        printing.document(found) if args.json else print(display.status(found))

    return _finish(parser, run)


def list_(parser: Parser) -> Run:
    async def run(sessions: Sessions, args: Args) -> None:
        found = await sessions.list()
        if args.json:
            printing.document(sessions=found)
        else:
            printing.lines(map(display.row, found), empty="There is no session.")

    return _finish(parser, run)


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
                printing.document(event) if args.json else print(display.event(event))
                sys.stdout.flush()

    return _finish(parser, run)


def stop_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        _stands(args, await sessions.stop(args.name))

    return _finish(parser, run)


def delete_(parser: Parser) -> Run:
    _name(parser)

    async def run(sessions: Sessions, args: Args) -> None:
        await sessions.delete(args.name)
        printing.document(deleted=args.name) if args.json else print(f"Deleted {args.name}.")

    return _finish(parser, run)


def _name(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session's name")


def _memory(parser: Parser) -> None:
    either = parser.add_mutually_exclusive_group()
    for flag, value, help in (
        ("--memory", True, "turn on our memory and the runtime's, unless a policy or setting has it off"),
        ("--no-memory", False, "turn both off; the conversation is still kept"),
    ):
        either.add_argument(flag, dest="memory", action="store_const", const=value, help=help)


def _gate(parser: Parser) -> None:
    either = parser.add_mutually_exclusive_group()
    for flag, value, help in (
        ("--gate", True, "with no contract, hold the agent to the starter contract, as a new session is"),
        ("--no-gate", False, "with no contract, let the agent do anything that you can"),
    ):
        either.add_argument(flag, dest="gate", action="store_const", const=value, help=help)


def _irc(parser: Parser, caveat: str = "") -> None:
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


def _stands(args: Args, session: Session) -> None:
    printing.document(session) if args.json else print(display.row(session))


def _queued(args: Args, job: SessionJob) -> None:
    if args.json:
        printing.document(
            id=job.id, kind=job.kind, state=job.state, deliveries=job.deliveries, answer=job.answer
        )
    elif job.is_open:
        print(f"Queued {job.kind} {job.id}.")
    else:
        print({"compact": "Compacted.", "clear": "Cleared."}.get(job.kind) or display.text(job.answer))


def _finish(parser: Parser, run: Callable[[Sessions, Args], Coroutine[None, None, None]]) -> Run:
    return parser.with_repository(lambda opened, args: asyncio.run(run(opened.sessions, args)))
