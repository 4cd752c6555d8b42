"""Defines `stilltrue learn`, which has a host propose memories from past work, and reviews the proposals."""

import sys
from collections.abc import Sequence
from typing import Any

from stilltrue import commands, hosts, repository
from stilltrue.base import fields
from stilltrue.base.words import plural
from stilltrue.cli import printing, progress
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.errors import InputError
from stilltrue.headless.api import Headless
from stilltrue.headless.learning import display
from stilltrue.headless.learning.model import Learned, LearnError, LearnPlan, Proposal, Reviewed
from stilltrue.headless.learning.planning import SOURCES
from stilltrue.headless.model import MAX_TOKENS, TIMEOUT

_ALL = "all"
_NEED_A_HOST = {
    "--from": "sources",
    "--model": "model",
    "--max-tokens": "max_tokens",
    "--timeout": "timeout",
    "--yes": "yes",
    "--dry-run": "dry_run",
    "--show": "show",
}
_CHOICES = "Keep it? [y]es, [n]o, [l]ater, keep [a]ll the rest, [r]eject all the rest"


def learn_(parser: Parser) -> Run:
    names = hosts.with_headless_runs()
    parser.add_argument(
        "--with",
        dest="host",
        metavar="HOST",
        choices=names,
        help=f"have this host read past work, on your login: {', '.join(names)}",
    )
    parser.add_argument(
        "--from",
        dest="sources",
        metavar="SOURCE",
        choices=SOURCES,
        action="append",
        help=f"send only this: {', '.join(SOURCES)}; can be repeated",
    )
    parser.option("--model", "NAME", "the host's model (default: the one that it is set to)", None)
    parser.number("--max-tokens", f"stop at about this many tokens (default: {MAX_TOKENS})")
    parser.option("--timeout", "TIME", f"how long one question may take (default: {TIMEOUT})", None)
    parser.switch("--yes", "send without asking; the proposals still wait for you")
    parser.switch("--dry-run", "say what would be sent to whom, and send nothing")
    parser.switch("--show", "print the exact text that would be sent, and send nothing")
    parser.repeated("--keep", "ID", f"store this proposal, or {_ALL}")
    parser.repeated("--reject", "ID", f"drop this proposal for good, or {_ALL}")
    parser.switch("--reset", "erase the proposals, and the record of what was read and rejected")
    parser.epilog = "With no option, it shows the proposals that wait. Only --with calls a model."

    def run(opened: repository.Repository, args: Args) -> int:
        if sum(map(bool, (args.host, args.keep or args.reject, args.reset))) > 1:
            parser.error("give only one of --with, --reset, and --keep or --reject")
        if args.host:
            return _learn(opened.headless, args)
        for flag, name in _NEED_A_HOST.items():
            if getattr(args, name) is not None and getattr(args, name) is not False:
                raise InputError(f"{flag} needs --with HOST")
        if args.reset:
            opened.headless.reset_learning()
            printing.outcome(args.json, "Erased the proposals, and the record of what was read.", reset=True)
            return 0
        if args.keep or args.reject:
            return _decide(opened.headless, args)
        if args.json:
            printing.document(proposals=opened.headless.proposals())
            return 0
        if not opened.headless.proposals():
            printing.say("No proposal is waiting. Run 'stilltrue learn --with HOST' to get some.")
        return _review(opened.headless)

    return parser.with_repository(run)


def offered_command(root: str) -> str:
    """Return the command that `init` offers, or an empty string if there is nothing to learn from."""
    with repository.open_for_caller(root, "") as opened:
        host = opened.headless.host_to_learn_with()
    return host and f"stilltrue learn --with {host}"


def offer(root: str, *, may_ask: bool) -> None:
    """Tell a person who has just run `init` that there are sessions to learn from, if there are."""
    if command := offered_command(root):
        printing.say(f"This repository has past sessions, from which '{command}' can propose memories.")
        if may_ask and _has_terminal() and printing.agrees("See what that would send?"):
            parser = Parser(commands.COMMANDS["learn"])
            learn_(parser)(parser.read(command.split()[2:]))


def _learn(headless: Headless, args: Args) -> int:
    max_tokens = MAX_TOKENS if args.max_tokens is None else args.max_tokens
    timeout = TIMEOUT if args.timeout is None else args.timeout
    with progress.shown("Reading past sessions"):
        plan = headless.plan_learning(
            args.host, args.sources or (), model=args.model or "", max_tokens=max_tokens, timeout=timeout
        )
    for host, path, reason in plan.unreadable:
        printing.error(f"left the {host} transcript {path}: {reason}")
    for line in display.disclosure(plan) if plan.questions else [display.nothing_to_send(plan)]:
        printing.say(line)
    status = 1 if plan.unreadable or (plan.left and not plan.questions) else 0
    if args.dry_run or args.show:
        _print_plan(plan, args)
        return status
    if plan.questions and not args.yes:
        if not _has_terminal():
            raise InputError(
                "nothing was sent, as there is no terminal in which to ask; pass --yes to send it"
            )
        if not printing.agrees("Send it?"):
            printing.outcome(args.json, "Nothing was sent.", Learned(plan.host), plan=_described(plan))
            return status
    done = _ask(headless, plan, args.json)
    if done.left:
        printing.say(display.what_is_left(done))
        status = 1
    return status if args.json else max(status, _review(headless))


def _ask(headless: Headless, plan: LearnPlan, as_json: bool) -> Learned:
    shown = 0

    def show(done: Learned) -> None:
        nonlocal shown
        for text, reason in done.dropped[shown:]:
            printing.say(f"Dropped '{text}': {reason}")
        shown = len(done.dropped)
        if done.left:
            so_far = f"; {done.tokens:,} tokens so far" if done.tokens else ""
            printing.say(f"Asking {done.host}, with {plural(done.left, 'question')} left{so_far}.")

    try:
        done = headless.learn(plan, progress=show)
    except LearnError as error:
        printing.outcome(as_json, display.summary(error.learned), error.learned, plan=_described(plan))
        _say_what_waits(error.learned.proposals)
        raise
    except KeyboardInterrupt:
        _say_what_waits(headless.proposals())
        raise
    if plan.questions or as_json:
        printing.outcome(as_json, display.summary(done), done, plan=_described(plan))
    return done


def _print_plan(plan: LearnPlan, args: Args) -> None:
    texts = [question.text for question in plan.questions]
    if args.json:
        printing.document(plan=_described(plan), **({"texts": texts} if args.show else {}))
    elif args.show:
        printing.lines(line for text in texts for line in text.split("\n"))
    elif texts:
        printing.say("Nothing was sent. Pass --show to read the exact text.")


def _described(plan: LearnPlan) -> dict[str, Any]:
    described = fields.as_object(plan._replace(questions=()), questions=len(plan.questions))
    return {name: value for name, value in described.items() if name != "transcripts"}


def _review(headless: Headless) -> int:
    """Show the proposals that wait, and in a terminal ask about each."""
    waiting = headless.proposals()
    _print_proposals(waiting)
    if not _has_terminal():
        _say_what_waits(waiting)
        return 0
    kept: list[Reviewed] = []
    for at, proposal in enumerate(waiting):
        if len(waiting) > 1:
            printing.say(f"{at + 1} of {len(waiting)}: {proposal.text}")
        printing.say(_CHOICES)
        line = sys.stdin.readline()
        answer = line.strip().lower()
        is_for_all = answer in ("a", "all", "r")
        ids = [each.id for each in waiting[at:]] if is_for_all else [proposal.id]
        if answer in ("y", "yes", "a", "all"):
            kept += _reported(headless.keep(ids))
        elif answer in ("n", "no", "r"):
            _reported(headless.reject(ids))
        if is_for_all or not line:
            break
    _say_what_waits(headless.proposals())
    return 1 if any(each.refused for each in kept) else 0


def _decide(headless: Headless, args: Args) -> int:
    keep, reject = args.keep or [], args.reject or []
    to_keep, to_reject = _named(headless, keep), _named(headless, reject)
    if set(to_keep) & set(to_reject) or (_ALL in keep and _ALL in reject):
        raise InputError("a proposal cannot be both kept and rejected; name it once")
    others = [each.id for each in headless.proposals() if each.id not in (*to_keep, *to_reject)]
    kept = headless.keep([*to_keep, *others] if _ALL in keep else to_keep)
    rejected = headless.reject([*to_reject, *others] if _ALL in reject else to_reject)
    if args.json:
        printing.document(kept=kept, rejected=rejected)
    else:
        _print_proposals([each.proposal for each in kept])
        _reported([*kept, *rejected])
    return 1 if any(each.refused for each in kept) else 0


def _named(headless: Headless, words: list[str]) -> list[str]:
    ids = [word for word in words if word != _ALL]
    return [each.id for each in headless.proposals(ids)] if ids else []


def _reported(reviewed: list[Reviewed]) -> list[Reviewed]:
    for proposal, memory, refused in reviewed:
        if refused:
            printing.error(f"{proposal.id} is not kept: {refused}")
        else:
            printing.say(
                f"Kept {proposal.id} as memory {memory[:8]}." if memory else f"Rejected {proposal.id}."
            )
    return reviewed


def _print_proposals(proposals: Sequence[Proposal]) -> None:
    printing.lines(line for each in proposals for line in display.proposal(each))


def _say_what_waits(waiting: Sequence[Proposal]) -> None:
    if waiting:
        printing.say(
            f"{plural(len(waiting), 'proposal waits', 'proposals wait')}. Run 'stilltrue learn' to review, "
            f"or pass it --keep or --reject with an id or {_ALL}."
        )


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
