"""Words a plan, a proposal and the end of a run for a person."""

from stilltrue.base.words import plural
from stilltrue.headless.learning.model import Learned, LearnPlan, Proposal


def disclosure(plan: LearnPlan) -> list[str]:
    """Say what would be sent, and to whom."""
    what = [plural(count, f"{host} session") for host, count in plan.sessions.items()]
    if plan.commits:
        what.append(plural(plan.commits, "revert or fix", "reverts and fixes"))
    dates = f"of {plan.since}" if plan.since == plan.until else f"from {plan.since} to {plan.until}"
    model = f"the model {plan.model}" if plan.model else "the model that it is set to"
    lines = [
        f"To send: {', '.join(what)}, {dates}, with what memories and instruction files say.",
        f"To whom: {plan.host}, on your login, with {model}. That is {plan.provider}, unless you chose "
        "another provider in its settings.",
    ]
    if others := [host for host in plan.sessions if host != plan.host]:
        lines.append(
            f"Your sessions with {' and '.join(others)} go to {plan.host}'s provider too. "
            f"To leave them out, pass --from {plan.host}."
        )
    lines += [
        "The model can also read the repository's files. Secrets and personal data that the screen finds are "
        "masked in all of it.",
        f"Cost: about {plan.tokens:,} tokens of text in {plural(len(plan.questions), 'question')}, which the "
        f"host reads several times. It stops at about {plan.max_tokens:,} tokens.",
    ]
    if plan.left:
        older = plural(plan.left, "older session or commit", "older sessions and commits")
        lines.append(f"That leaves up to {older} for a later run.")
    return lines


def nothing_to_send(plan: LearnPlan) -> str:
    if plan.left:
        return f"Nothing fits in {plan.max_tokens:,} tokens; raise --max-tokens."
    return "There is no new session, revert or fix to learn from."


def proposal(shown: Proposal) -> list[str]:
    """Return all that would be stored, since a person keeps it on what they see."""
    first, *rest = shown.text.split("\n")
    backing = "personal, for all your repositories" if shown.kind == "preference" else "uncited"
    details = {
        "cites": ", ".join(shown.citations) or backing,
        "quotes": shown.quote,
        "reason": shown.reason,
        "scope": ", ".join(shown.scope),
        "from": shown.source,
    }
    rows = (*rest, *(f"{name}: {value}" for name, value in details.items() if value))
    return [f"{shown.id}  [{shown.kind}] {first}", *(f"          {row}" for row in rows)]


def summary(done: Learned) -> str:
    return (
        f"{done.host}: {len(done.proposals)} proposed, {len(done.dropped)} dropped; {done.tokens:,} tokens."
    )


def what_is_left(done: Learned) -> str:
    left = plural(done.left, "question")
    if done.stopped == "limit":
        return f"The limit on tokens stopped the run with {left} left. Run it again, or raise --max-tokens."
    return f"No answer came for {left}. Run it again to send only what is left."
