"""Checks what a model proposes, and keeps or rejects it when a person says so.

A proposal is written as its host's agent, by the code behind `remember`. Until a person keeps it, that write
is only tried and undone.
"""

from collections.abc import Sequence
from contextlib import suppress

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.citations import Anchor, Checker, anchor_from_json
from stilltrue.citations.anchors import written as cite_of
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.headless.learning import known, quotes, wording
from stilltrue.headless.learning.model import Dropped, LearnPlan, Proposal, Question, Reviewed
from stilltrue.headless.learning.withholding import Withholder, shortened
from stilltrue.headless.runner import Runner
from stilltrue.memory import drafts, learned, read_rules, repeats
from stilltrue.memory.learned import Rejected, State, Waiting
from stilltrue.memory.record import Content
from stilltrue.memory.results import NearDuplicateError, Written
from stilltrue.memory.tiers import MIN_ID_LENGTH, Tiers
from stilltrue.memory.write import Writer
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.workspace import Workspace

_SHOWN_WIDTH, _NAMED_WIDTH = 200, 60


class _Undo(Exception):
    """This ends a transaction without its writes."""


def checked(
    tiers: Tiers, runner: Runner, plan: LearnPlan, question: Question, given: Sequence[Json]
) -> tuple[list[Waiting], list[Dropped]]:
    """Return the proposals that may be shown, and the others with the reason for each."""
    if not given:
        return [], []
    checkout = tiers.workspace.checkout
    withholder = Withholder(checkout, OwnFolders(checkout), tiers.workspace.read_check(plan.host))
    said = known.collect(tiers, plan.host, withholder)
    for piece in (piece for each in plan.questions for piece in each.pieces):
        said += (known.Known(text, "what an agent stored in a session") for text in piece.stored)
    stored = set(learned.load(checkout).stored)
    waiting, dropped = [], []
    for each in given:
        try:
            proposal = _drafted(tiers.for_judge(plan.host), runner, question, each, withholder)
            if same := next((other for other in said if repeats.says(other.text, proposal.text)), None):
                raise InputError(f"{same.where} already says it")
            if repeats.fingerprint(proposal.text) in stored:
                raise InputError("it was kept or forgotten before")
            _try_writing(tiers.for_judge(plan.host), proposal)
        except InputError as error:
            text = shortened(screen.mask(str(each.get("text", ""))), _SHOWN_WIDTH)
            dropped.append(Dropped(text, screen.mask(_reason(error))))
        else:
            waiting.append(proposal)
            said.append(known.Known(proposal.text, f"the proposal {proposal.id}"))
    return waiting, dropped


def shown(waiting: Waiting) -> Proposal:
    id, host, text, kind, reason, scope, source, anchors, quote = waiting
    citations = tuple(cite_of(anchor_from_json(anchor)) for anchor in anchors)
    return Proposal(id, text, kind, citations, reason, scope, source, host, quote)


def keep(tiers: Tiers, ids: Sequence[str]) -> list[Reviewed]:
    """Store proposals as memories. One that is refused goes on waiting, and does not stop the others."""
    done = []
    for proposal in named(tiers, ids):
        try:
            written = _write(tiers.for_judge(proposal.host), proposal)
        except InputError as error:
            done.append(Reviewed(shown(proposal), refused=screen.mask(_reason(error))))
        else:
            _end_waiting(tiers, proposal, is_kept=True)
            done.append(Reviewed(shown(proposal), written.memory.id))
    return done


def reject(tiers: Tiers, ids: Sequence[str]) -> list[Reviewed]:
    chosen = named(tiers, ids)
    for proposal in chosen:
        _end_waiting(tiers, proposal, is_kept=False)
    return [Reviewed(shown(proposal)) for proposal in chosen]


def _drafted(
    tiers: Tiers, runner: Runner, question: Question, given: Json, withholder: Withholder
) -> Waiting:
    workspace = tiers.workspace
    text, kind, reason = (fields.optional(given, name, str, "") for name in ("text", "kind", "reason"))
    cites = [runner.from_root(cite) for cite in fields.list_of(given, "citations", str)]
    scope = tuple(map(runner.from_root, fields.list_of(given, "scope", str)))
    content = drafts.checked(Content(text, kind or "fact", reason=reason, scope=scope), cited=bool(cites))
    text, reason = (
        withholder.cleaned(runner.without_folder(each)) for each in (content.text, content.reason)
    )
    quote = "" if cites else quotes.backing(fields.optional(given, "quote", str, ""), content.kind, question)
    with workspace.citations.checker() as checker:
        anchors = _resolved(workspace, checker, cites, text)
        for anchor in anchors:
            if not all(
                map(withholder.may_read, filter(None, read_rules.paths_of(anchor, checker.check(anchor))))
            ):
                raise InputError(f"it rests on a file that the contract keeps from {runner.host}")
    source = wording.source(question.pieces, given.get("from"))
    stored = tuple(fields.as_json(anchors, defaults=False))
    id = repeats.fingerprint(text)[:8]
    return Waiting(id, runner.host, text, content.kind, reason, content.scope, source, stored, quote)


def _resolved(workspace: Workspace, checker: Checker, cites: Sequence[str], text: str) -> list[Anchor]:
    """Return the anchors of the citations that resolve. If all of them are wrong, raise the first error."""
    anchors: list[Anchor] = []
    errors = []
    for cite in drafts.limit_entries("citations", cites):
        try:
            targets = drafts.targets([cite], workspace.checkout, workspace.folder)
            anchors += drafts.anchors(targets, checker, text)
        except InputError as error:
            errors.append(error)
    if errors and not anchors:
        raise errors[0]
    for each in errors:
        warn(f"a citation of '{shortened(text, _NAMED_WIDTH)}' is left out: {screen.mask(str(each))}")
    return list(dict.fromkeys(anchors))


def _try_writing(tiers: Tiers, proposal: Waiting) -> None:
    # If the journal is busy, the proposal is not lost for it. Keeping it makes the same checks.
    with suppress(_Undo, OutsideError), tiers.store_for(_content(proposal)).journal.writing():
        written = _write(tiers, proposal)
        if written.duplicate:
            raise InputError(f"memory {written.memory.id[:8]} already says it")
        raise _Undo


def _write(tiers: Tiers, proposal: Waiting) -> Written:
    with tiers.workspace.citations.checker() as checker:
        citations = [checker.check(anchor_from_json(anchor)) for anchor in proposal.anchors]
        if stale := [each for each in citations if each.status in ("changed", "missing")]:
            advice = "reject it, or use 'stilltrue remember' if it still holds"
            raise InputError(f"{stale[0].cite} is not as it was when this was proposed; {advice}")
        cites = [citation.cite for citation in citations]
        return Writer(tiers, checker).remember(_content(proposal), cites, pinned=False, keep_both=False)


def _content(proposal: Waiting) -> Content:
    return Content(proposal.text, proposal.kind, reason=proposal.reason, scope=proposal.scope)


def _reason(error: InputError) -> str:
    if isinstance(error, NearDuplicateError):
        return f"memory {error.similar.other[:8]} says nearly the same"
    return str(error)


def named(tiers: Tiers, ids: Sequence[str]) -> list[Waiting]:
    waiting = learned.load(tiers.workspace.checkout).waiting
    chosen: dict[str, Waiting] = {}
    for id in ids:
        found = [each for each in waiting if len(id) >= MIN_ID_LENGTH and each.id.startswith(id.lower())]
        if len(found) != 1:
            raise InputError(
                f"'{id[:16]}' does not name one proposal; 'stilltrue learn' lists those that wait"
            )
        chosen[found[0].id] = found[0]
    return list(chosen.values())


def _end_waiting(tiers: Tiers, proposal: Waiting, *, is_kept: bool) -> None:
    def without_it(state: State) -> State:
        state = state._replace(waiting=tuple(each for each in state.waiting if each.id != proposal.id))
        if is_kept:
            return state._replace(stored=(*state.stored, repeats.fingerprint(proposal.text)))
        return state._replace(rejected=(*state.rejected, Rejected(proposal.text, proposal.host)))

    learned.update(tiers.workspace.checkout, without_it)
