"""`stilltrue gate`: deciding a call, answering requests, and reading the log."""

import json

from stilltrue.base.textfile import escape_controls
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.gate.model import DECISIONS, Verdict
from stilltrue.gate.review import Decided, GateStatus, Request
from stilltrue.repository import Repository

_STATUSES = {"allow": 0, "deny": 1, "ask": 3}


def check_(parser: Parser) -> Run:
    parser.add_argument(
        "action", metavar="TOOL", help="shell, read, write, fetch, or any that the contract names"
    )
    parser.option("--args", "JSON", "its arguments, as an object", "{}")
    parser.switch("--dry-run", "count nothing, use no approval, make no request and log nothing")

    def run(repository: Repository, args: Args) -> int:
        verdict = repository.gate.check(args.action, args.args, dry_run=args.dry_run)
        printing.document(verdict) if args.json else print(_described(verdict))
        return _STATUSES[verdict.decision]

    return parser.with_repository(run)


def requests_(parser: Parser) -> Run:
    parser.switch("--all", "also those that were answered or have expired")

    def run(repository: Repository, args: Args) -> None:
        found = repository.gate.requests(waiting=not args.all)
        if args.json:
            printing.document(requests=found)
        elif not found:
            printing.say("No request is waiting.")
        for request in () if args.json else found:
            _request(request)

    return parser.with_repository(run)


def approve_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", help="the request's id, or the start of it")
    return parser.with_repository(lambda opened, args: _request(opened.gate.approve(args.id), args.json))


def refuse_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", help="the request's id, or the start of it")
    return parser.with_repository(lambda opened, args: _request(opened.gate.refuse(args.id), args.json))


def status_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> None:
        status = repository.gate.status()
        if args.json:
            printing.document(status)
            return
        print(f"The contract is pinned: {status.pinned}." if status.pinned else "No contract is pinned.")
        if status.unaccepted:
            print("A contract that nobody has accepted is in force here. It can only restrict.")
        _differences(status, "This worktree differs. A person can accept this with 'stilltrue gate accept':")
        if status.scope:
            print(
                escape_controls(f"Writes are held to the scope of {status.task}: {', '.join(status.scope)}")
            )
        if status.waiting:
            print(f"Requests waiting: {status.waiting}; see 'stilltrue gate requests'.")

    return parser.with_repository(run)


def accept_(parser: Parser) -> Run:
    parser.switch("--scope-only", "accept only the current task and its scope, and leave the pin alone")

    def run(repository: Repository, args: Args) -> None:
        before = repository.gate.accept(scope_only=args.scope_only)
        if args.json:
            printing.document(before)
        elif not args.scope_only:
            _differences(before, "Accepted:")
        printing.say(
            "The gate now goes by this worktree's " + ("task." if args.scope_only else "contract and task.")
        )

    return parser.with_repository(run)


def token_(parser: Parser) -> Run:
    parser.add_argument("name", metavar="AGENT", help="one under 'agents' in the contract")

    def run(repository: Repository, args: Args) -> None:
        token = repository.gate.token(args.name)
        printing.document(token=token) if args.json else print(token)
        printing.say("Give it to that agent's process as STILLTRUE_GATE_TOKEN. It is not shown again.")

    return parser.with_repository(run)


def log_(parser: Parser) -> Run:
    parser.add_argument("--decision", choices=DECISIONS, default="", help="only these")
    parser.option("--action", "GLOB", "only these actions")
    parser.option("--caller", "NAME", "only this agent's")
    parser.option("--since", "DATE", "from this ISO 8601 date or time, in UTC")
    parser.number("--last", "only the latest N")

    def run(repository: Repository, a: Args) -> None:
        found = repository.gate.log(
            decision=a.decision, action=a.action, caller=a.caller, since=a.since, last=a.last
        )
        if a.json:
            printing.document(decisions=found)
        else:
            printing.lines(map(_decided, found))

    return parser.with_repository(run)


def _decided(each: Decided) -> str:
    decision = each.decision if each.enforced else f"({each.decision})"
    action, arguments = each.action, each.arguments
    if each.outcome and "action" in arguments:
        action, arguments = arguments["action"], arguments["arguments"]
    call = f"{action} {json.dumps(arguments, ensure_ascii=False)[:200]}"
    return f"{each.time}  {each.outcome or decision:8} {each.caller or '-'}  {call}  {each.reason}"


def _described(verdict: Verdict) -> str:
    waits = (
        f"; a person can run 'stilltrue gate approve {verdict.request}'"
        if verdict.decision == "ask" and verdict.request
        else ""
    )
    warning = f"; warning: {verdict.warning}" if verdict.warning else ""
    return escape_controls(f"{verdict.decision}: {verdict.reason} ({verdict.rule}){waits}{warning}")


def _request(request: Request, as_json: bool = False) -> None:
    if as_json:
        printing.document(request)
        return
    print(
        escape_controls(
            f"{request.id}  {request.state}: {request.action} by {request.caller or 'an unnamed caller'}"
        )
    )
    lines = (
        json.dumps(request.arguments, ensure_ascii=False),
        request.detail,
        f"{request.reason} ({request.rule})",
    )
    for line in (*filter(None, lines), f"until {request.expires}"):
        print(f"{'':10}{escape_controls(line)}")


def _differences(status: GateStatus, title: str) -> None:
    if status.differences:
        print(title, *(f"  {escape_controls(line)}" for line in status.differences), sep="\n")
