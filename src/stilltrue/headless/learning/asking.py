"""Puts a plan's questions to the host, and saves the proposals of each answer as it arrives."""

from collections.abc import Callable

from stilltrue import screen
from stilltrue.context.pack import tokens
from stilltrue.headless.learning import proposals, wording
from stilltrue.headless.learning.model import Learned, LearnError, LearnPlan, Question
from stilltrue.headless.runner import Runner, is_likely_to_fit, whole_prompt
from stilltrue.memory import learned
from stilltrue.memory.tiers import Tiers

_MAX_GARBLED = 2
_FEWEST_STEPS = 2


def run(tiers: Tiers, runner: Runner, plan: LearnPlan, progress: Callable[[Learned], object]) -> Learned:
    """Ask the questions. `tiers` are the stores as the person sees them."""
    # Another run may have asked some since the plan was made.
    read = set(learned.load(tiers.workspace.checkout).read)
    questions = [each for each in plan.questions if not read.issuperset(p.mark for p in each.pieces)]
    done = Learned(plan.host, left=len(questions))
    garbled = 0
    progress(done)
    for asked, question in enumerate(questions):
        allowed = plan.max_tokens - done.tokens
        least = _FEWEST_STEPS * tokens(question.text)
        if not is_likely_to_fit(least, allowed, spent=done.tokens, asked=asked):
            return done._replace(stopped="limit")
        text = wording.with_proposed(question.text, [each.text for each in done.proposals])
        answer = runner.ask(text.removeprefix(whole_prompt("")), allowed)
        done = done._replace(tokens=done.tokens + answer.tokens)
        if answer.capped:
            return done._replace(stopped="limit")
        if answer.error:
            raise LearnError(answer.error, done._replace(stopped="error"))
        before = done
        try:
            done = _save(tiers, runner, plan, question, answer.text, before)
        except KeyboardInterrupt:
            # The answer is paid for. Saving it twice changes nothing.
            _save(tiers, runner, plan, question, answer.text, before)
            raise
        progress(done)
        garbled = 0 if done.answered > before.answered else garbled + 1
        if garbled == _MAX_GARBLED:
            said = " ".join(screen.mask(answer.text).split())[:200]
            problem = (
                f"{plan.host} gave no list of proposals {garbled} times in a row, and last said '{said}'"
            )
            raise LearnError(f"{problem}; try another --model", done._replace(stopped="error"))
    return done


def _save(
    tiers: Tiers, runner: Runner, plan: LearnPlan, question: Question, answer: str, done: Learned
) -> Learned:
    given, is_whole = wording.proposals_in(answer)
    waiting, dropped = proposals.checked(tiers, runner, plan, question, given)

    def with_answer(state: learned.State) -> learned.State:
        read = {*state.read, *(piece.mark for piece in question.pieces if is_whole)}
        read |= {mark for mark, turns in plan.transcripts.items() if read.issuperset(turns)}
        return state._replace(read=tuple(sorted(read)), waiting=(*state.waiting, *waiting))

    learned.update(tiers.workspace.checkout, with_answer)
    if is_whole:
        done = done._replace(answered=done.answered + 1, left=done.left - 1)
    shown = map(proposals.shown, waiting)
    return done._replace(proposals=(*done.proposals, *shown), dropped=(*done.dropped, *dropped))
