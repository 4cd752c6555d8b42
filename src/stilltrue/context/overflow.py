"""Telling people when constraints outgrow the brief, since agents cannot keep to what they never get."""

from stilltrue.context import filling
from stilltrue.context.pack import MAX_TOKENS, Pack
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


def left_out(workspace: Workspace) -> list[str]:
    """The ids of the constraints that a new session would not be given."""
    budgets = workspace.settings.context
    pack = Pack(min(budgets.start_tokens, budgets.window_tokens - budgets.window_tokens // 10, MAX_TOKENS))
    with workspace.citations.checker() as checker:
        filling.constraints(pack, Candidates(Tiers.of(workspace), checker))
    pack.close()
    return pack.missed_constraints()


def message(count: int) -> str:
    subject = "1 constraint does" if count == 1 else f"{count} constraints do"
    return (
        f"{subject} not fit in the brief that starts a session; "
        "shorten, scope or forget some, or raise context.start_tokens"
    )
