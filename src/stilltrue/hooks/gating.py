"""The gate in a pre-tool hook. Unlike memory it fails closed, and answers before the host's timeout."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from stilltrue import system
from stilltrue.errors import InputError, StilltrueError
from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.hosts.host import Host

if TYPE_CHECKING:
    from stilltrue.gate.decide import Outcome
    from stilltrue.tasks.store import TaskStore

DEADLINE_SECONDS = 10


class _OutOfTime(BaseException):
    """Nothing that it passes through may take it for a failure to recover from."""


def ruling(
    host: Host, folder: str, bad_payload: str, project: str = "", starter: str = ""
) -> tuple[str, str]:
    """`ask` or `deny` with the reason, or else an empty decision with any warning.

    A managed session gives its folder as `project`, and in `starter` until when the starter holds there.
    """
    try:
        starters = {Checkout.find(project).common_dir: starter} if starter else {}
        gated = [
            (checkout, starters.get(checkout.common_dir, ""))
            for checkout in _checkouts(folder, project)
            if checkout.common_dir in starters or enabled.has_gate(checkout)
        ]
        with system.deadline(DEADLINE_SECONDS, _expire) if gated else ExitStack():
            outcomes = list(_outcomes(host, gated, folder, bad_payload))
    except _OutOfTime:
        return "deny", f"stilltrue denies this: the gate did not decide within {DEADLINE_SECONDS} seconds"
    except Exception as error:
        from stilltrue.gate.model import why_undecided

        return "deny", f"stilltrue denies this: {why_undecided(error)}"
    for verdict, host_may_ask, _ in outcomes:
        why = f"{verdict.reason} (rule: {verdict.rule})"
        if verdict.decision == "deny":
            return (
                "deny",
                f"stilltrue denies this: {why}. Do not work around it; tell the user if it is needed.",
            )
        if verdict.decision == "ask":
            how = f"After a person runs 'stilltrue gate approve {verdict.request}', a retry passes."
            return (
                "ask" if host.can_ask and host_may_ask else "deny",
                f"stilltrue needs a person for this: {why}. {how}",
            )
    return "", "".join(
        f"[stilltrue] Warning: {each.verdict.warning}\n" for each in outcomes if each.verdict.warning
    )


def _outcomes(
    host: Host, gated: list[tuple[Checkout, str]], folder: str, bad_payload: str
) -> "Iterator[Outcome]":
    for checkout, starter in gated:
        from stilltrue.gate.decide import Decider, Outcome
        from stilltrue.gate.model import DENY, Call, Verdict
        from stilltrue.gate.state import callers
        from stilltrue.hooks import actions

        with ExitStack() as opened:
            decider = Decider(checkout, lambda at=checkout: _tasks(at, opened), starter)  # type: ignore[misc]
            opened.callback(decider.close)
            with suppress(StilltrueError):
                if decider.is_lifted():
                    continue
            caller = callers.identify(
                decider.store, (os.environ.get("STILLTRUE_AGENT") or host.name).strip().lower()
            )
            try:
                if bad_payload:
                    raise InputError(bad_payload)
                call = actions.of(host, folder)
            except InputError as error:
                outcome = Outcome(
                    decider.refuse(Call("unknown", {}, folder), caller, Verdict(DENY, "error", str(error)))
                )
            else:
                if not call:
                    continue
                outcome = decider.decide(call, caller)
        yield outcome
        if outcome.verdict.decision != "allow":
            return


def _checkouts(folder: str, project: str) -> Iterator[Checkout]:
    """An agent that changes to another repository, or makes one in this, must not leave the gate behind."""
    seen = set()
    with suppress(OSError):
        starts = (folder, project) if project else (folder, os.environ.get("CLAUDE_PROJECT_DIR"), os.getcwd())
        for start in dict.fromkeys(filter(None, starts)):
            with suppress(InputError):
                while start != os.path.dirname(start):
                    checkout = Checkout.find(start)
                    if checkout.common_dir not in seen:
                        seen.add(checkout.common_dir)
                        yield checkout
                    start = os.path.dirname(checkout.root)  # noqa: PLW2901


def _tasks(checkout: Checkout, opened: ExitStack) -> "TaskStore":
    from stilltrue import config, wiring
    from stilltrue.base import yamltext
    from stilltrue.tasks.store import TaskStore

    settings = config.load(
        checkout.root, yamltext.Cache(os.path.join(checkout.state_folder, "parsed.json")).load
    )
    return TaskStore(
        opened.enter_context(closing(wiring.open_workspace(checkout, checkout.root, "", settings)))
    )


def _expire() -> None:
    raise _OutOfTime
