"""`stilltrue gate test` and `gate inventory`: the commands for writing a contract."""

import json

from stilltrue.base.textfile import escape_controls
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.repository import Repository


def test_(parser: Parser) -> Run:
    def run(repository: Repository, args: Args) -> int:
        tried = repository.gate.test()
        failed = [each for each in tried if not each.passed]
        if args.json:
            printing.document(tests=tried)
            return bool(failed)
        for where, action, arguments, agent, expect, verdict, _ in failed:
            call = f"{action} {json.dumps(arguments, ensure_ascii=False)}{agent and ' by '}{agent}"
            print(escape_controls(f"{where}: {call}: expected {expect}, got {verdict.decision}"))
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
            printing.document(inventory)
        elif args.draft:
            printing.lines(inventory.draft.split("\n")[:-1], empty="There is nothing to draft.")
        else:
            for action, subject, radius, seen, has_rule, _ in inventory.actions:
                use, rule = f"{seen} seen" if seen else "offered", "" if has_rule else "no rule"
                print(escape_controls(f"{radius:13}{use:>10}  {rule:9}{action} {subject}".rstrip()))
            if inventory.draft:
                printing.say("'stilltrue gate inventory --draft' drafts the missing rules.")

    return parser.with_repository(run)
