"""Defines `stilltrue gate`, which decides and runs calls, answers requests, and tries a contract."""

import json

from stilltrue.base.textfile import escape_controls
from stilltrue.base.words import plural
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.gate.api import Decided, GateStatus, Request
from stilltrue.gate.contract.model import FILE
from stilltrue.gate.model import DECISIONS, Verdict
from stilltrue.gate.state.personal_rules import PersonalRule
from stilltrue.repository import Repository

_EXIT_STATUSES = {"allow": 0, "deny": 1, "ask": 3}


def check_(parser: Parser) -> Run:
    parser.add_argument(
        "action", metavar="TOOL", help="shell, read, write, fetch, or any that the contract names"
    )
    parser.option("--args", "JSON", "its arguments, as an object", "{}")
    parser.switch("--dry-run", "count nothing, use no approval, make no request and log nothing")

    def run(repository: Repository, args: Args) -> int:
        verdict = repository.gate.check(args.action, args.args, dry_run=args.dry_run)
        printing.result(args.json, f"{_verdict_line(verdict)}\n", verdict)
        return _EXIT_STATUSES[verdict.decision]

    return parser.with_repository(run)


def exec_(parser: Parser) -> Run:
    _takes_command(parser, "[--agent NAME] [--json]")

    def run(repository: Repository, args: Args) -> int:
        # At the top of the file, this import would slow the other gate commands.
        from stilltrue.gate.enforce.authorize import StoppedError

        try:
            return repository.gate.exec(args.after_dashes)
        except StoppedError as error:
            if args.json:
                printing.document(error.verdict)
            raise

    return parser.with_repository(run)


def proxy_(parser: Parser) -> Run:
    _takes_command(parser, "[--name SERVER] [--agent NAME]")
    parser.option("--name", "SERVER", "its tools are the actions SERVER.TOOL (default: the program's name)")
    return parser.with_repository(lambda opened, args: opened.gate.proxy(args.after_dashes, name=args.name))


def requests_(parser: Parser) -> Run:
    parser.switch("--all", "also those that were answered or have expired")

    def run(repository: Repository, args: Args) -> None:
        found = repository.gate.requests(waiting=not args.all)
        if args.json:
            printing.document(requests=found)
        elif not found:
            printing.say("No request is waiting.")
        else:
            for request in found:
                _print_request(request)

    return parser.with_repository(run)


def approve_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", help="the request's id, or the start of it")
    parser.switch("--always", "also add the narrowest rule that covers it, for you in this clone")
    parser.switch("--session", "also add that rule, but only for the session that asked")

    def run(repository: Repository, args: Args) -> None:
        request = repository.gate.approve(args.id, always=args.always, session=args.session)
        _print_request(request, args.json)
        if (args.always or args.session) and not args.json:
            printing.lines(f"Added {_rule_line(each)}" for each in request.lasting)
            printing.say(
                "'stilltrue gate rules' lists your rules, and 'stilltrue gate revoke ID' removes one."
            )

    return parser.with_repository(run)


def rules_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> None:
        rules = repository.gate.rules()
        if args.json:
            printing.document(rules=rules)
            return
        rows = (f"{_rule_line(each)}; {plural(each.uses, 'use')}" for each in rules)
        printing.lines(rows, empty="You have no rules. 'stilltrue gate approve ID --always' adds one.")
        _print_proposals(repository)

    return parser.with_repository(run)


def revoke_(parser: Parser) -> Run:
    parser.add_argument("ids", metavar="ID", nargs="+", help="a rule's id, or the start of it")

    def run(repository: Repository, args: Args) -> None:
        rules = repository.gate.revoke(*args.ids)
        if args.json:
            printing.document(revoked=rules)
        else:
            printing.lines(f"Revoked {each.id}  {each.text}" for each in rules)

    return parser.with_repository(run)


def refuse_(parser: Parser) -> Run:
    parser.add_argument("id", metavar="ID", help="the request's id, or the start of it")
    return parser.with_repository(lambda opened, args: _print_request(opened.gate.refuse(args.id), args.json))


def status_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> None:
        status = repository.gate.status()
        if args.json:
            printing.document(status, proposals=repository.gate.proposals())
            return
        print(f"The contract is pinned: {status.pinned}." if status.pinned else "No contract is pinned.")
        if status.unaccepted:
            print("A contract that nobody has accepted is in force here. It can only restrict.")
        _print_differences(
            status, "This worktree differs. A person can accept this with 'stilltrue gate accept':"
        )
        if status.scope:
            print(
                escape_controls(f"Writes are held to the scope of {status.task}: {', '.join(status.scope)}")
            )
        if status.waiting:
            print(f"Requests waiting: {status.waiting}; see 'stilltrue gate requests'.")
        if status.upgrade:
            print("The contract has no guards. 'stilltrue gate upgrade' offers them as a diff.")
        _print_proposals(repository)

    return parser.with_repository(run)


def accept_(parser: Parser) -> Run:
    parser.switch("--scope-only", "accept only the current task and its scope, and leave the pin alone")

    def run(repository: Repository, args: Args) -> None:
        before = repository.gate.accept(scope_only=args.scope_only)
        idle = [] if args.scope_only else repository.gate.idle_rules()
        if args.json:
            printing.document(before, idle_rules=idle)
        elif not args.scope_only:
            _print_differences(before, "Accepted:")
            printing.lines(each.message for each in idle)
        accepted = "task" if args.scope_only else "contract and task"
        printing.say(f"The gate now goes by this worktree's {accepted}.")

    return parser.with_repository(run)


def token_(parser: Parser) -> Run:
    parser.add_argument("name", metavar="AGENT", help="one under 'agents' in the contract")

    def run(repository: Repository, args: Args) -> None:
        token = repository.gate.token(args.name)
        printing.result(args.json, f"{token}\n", token=token)
        printing.say("Give it to that agent's process as STILLTRUE_GATE_TOKEN. It is not shown again.")

    return parser.with_repository(run)


def log_(parser: Parser) -> Run:
    parser.add_argument("--decision", choices=DECISIONS, default="", help="only these")
    parser.option("--action", "GLOB", "only these actions")
    parser.option("--caller", "NAME", "only this agent's")
    parser.option("--since", "DATE", "from this ISO 8601 date or time, in UTC")
    parser.number("--last", "only the latest N")

    def run(repository: Repository, args: Args) -> None:
        found = repository.gate.log(
            decision=args.decision, action=args.action, caller=args.caller, since=args.since, last=args.last
        )
        if args.json:
            printing.document(decisions=found)
        else:
            printing.lines(map(_log_line, found))

    return parser.with_repository(run)


def test_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> int:
        tried, idle = repository.gate.test(), repository.gate.idle_rules()
        failed = [each for each in tried if not each.passed]
        if args.json:
            printing.document(tests=tried, idle_rules=idle)
            return bool(failed)
        printing.lines(each.message for each in idle)
        for each in failed:
            call = f"{each.action} {json.dumps(each.arguments, ensure_ascii=False)}"
            if each.agent:
                call += f" by {each.agent}"
            verdict = each.verdict
            print(escape_controls(f"{each.where}: {call}: expected {each.expect}, got {verdict.decision}"))
            print(escape_controls(f"  {verdict.reason} ({verdict.rule})"))
        print(
            f"{len(tried) - len(failed)} of {len(tried)} passed." if tried else "The contract has no 'tests'."
        )
        return bool(failed)

    return parser.with_repository(run)


def inventory_(parser: Parser) -> Run:
    parser.switch("--draft", "print rules for the actions that have none, to paste under 'policy'")

    def run(repository: Repository, args: Args) -> None:
        inventory = repository.gate.inventory()
        if args.json:
            printing.document(inventory, proposals=repository.gate.proposals())
        elif args.draft:
            printing.lines(inventory.draft.split("\n")[:-1], empty="There is nothing to draft.")
        else:
            for action, subject, radius, seen, has_rule, _ in inventory.actions:
                use = f"{seen} seen" if seen else "offered"
                rule = "" if has_rule else "no rule"
                print(escape_controls(f"{radius:13}{use:>10}  {rule:9}{action} {subject}".rstrip()))
            _print_proposals(repository)
            if inventory.draft:
                printing.say("'stilltrue gate inventory --draft' drafts the missing rules.")

    return parser.with_repository(run)


def catalog_(parser: Parser) -> Run:
    parser.add_argument(
        "name", metavar="NAME", nargs="?", default="", help="a program, a guard or common-tools"
    )
    parser.json()

    def run(args: Args) -> None:
        from stilltrue.gate.catalog import listing

        entries = listing.entries(args.name)
        text = ""
        for each in entries:
            uses = "".join(f"    {use}\n" for use in (each.uses or "(decided in code)").split(", "))
            text += f"{each.table}: {each.programs}\n{uses}  {each.reason}\n"
        printing.result(args.json, text, entries=entries)

    return run


def _takes_command(parser: Parser, options: str) -> None:
    parser.usage = f"%(prog)s {options} -- COMMAND..."
    parser.epilog = "One word after -- is a shell command line. Several are a program and its arguments."
    parser.set_defaults(after_dashes=[])


def _log_line(each: Decided) -> str:
    decision = each.decision if each.enforced else f"({each.decision})"
    action, arguments = each.action, each.arguments
    if each.outcome and "action" in arguments:
        action, arguments = arguments["action"], arguments["arguments"]
    call = f"{action} {json.dumps(arguments, ensure_ascii=False)[:200]}"
    return f"{each.time}  {each.outcome or decision:8} {each.caller or '-'}  {call}  {each.reason}"


def _verdict_line(verdict: Verdict) -> str:
    line = f"{verdict.decision}: {verdict.reason} ({verdict.rule})"
    if verdict.decision == "ask" and verdict.request:
        line += f"; a person can run 'stilltrue gate approve {verdict.request}'"
    if verdict.warning:
        line += f"; warning: {verdict.warning}"
    return escape_controls(line)


def _print_request(request: Request, as_json: bool = False) -> None:
    if as_json:
        printing.document(request)
        return
    caller = request.caller or "an unnamed caller"
    print(escape_controls(f"{request.id}  {request.state}: {request.action} by {caller}"))
    lines = (
        json.dumps(request.arguments, ensure_ascii=False),
        request.detail,
        f"{request.reason} ({request.rule})",
    )
    offered = [f"--always would allow: {_rule_text(each)}" for each in request.lasting if not each.id]
    if request.why_only_once and request.rule.endswith("default"):
        offered.append(f"only once: {request.why_only_once}")
    for line in (*filter(None, lines), *offered, f"until {request.expires}"):
        print(f"{'':10}{escape_controls(line)}")


def _rule_text(rule: PersonalRule) -> str:
    return f"{rule.text} (as {rule.agent})" if rule.agent else rule.text


def _rule_line(rule: PersonalRule) -> str:
    lasts = f"in session {rule.session[:8]}, until {rule.expires} at most" if rule.session else "always"
    return f"{rule.id}  {_rule_text(rule)}  {lasts}"


def _print_proposals(repository: Repository) -> None:
    if not (proposals := repository.gate.proposals()):
        return
    print(f"\nYou keep approving these. To allow them for everyone, add them to {FILE}:")
    for key in dict.fromkeys(each.key for each in proposals):
        print(f"  # under {key}")
        printing.lines(f"  {each.line}  # {each.why}" for each in proposals if each.key == key)


def _print_differences(status: GateStatus, title: str) -> None:
    if status.differences:
        print(title, *(f"  {escape_controls(line)}" for line in status.differences), sep="\n")
