"""Keeps what a window's work is about, and chooses the memories that a prompt brings.

A topic is a weight for each memory that the prompts or the task have words in common with. So no word of a
prompt is stored, and a later hook ranks by it without a search.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stilltrue.context import occasions
from stilltrue.context.reply import ReplyBuilder
from stilltrue.memory.candidates import Candidate
from stilltrue.memory.prompts import Prompt

if TYPE_CHECKING:
    from stilltrue.memory.matching import Match

MAX_BY_WORDS, MAX_BY_OCCASION, MAX_CHECKS = 2, 4, 2
_LEAD = 0.25
"""A memory is sent if its weight is this much above chance."""
_LEAD_OF_CITED = 0.45
"""A cited memory needs more, since it gets another turn when its lines are read.

That is unless it cites, or has in its text, a name in code that the prompt has.
"""
_LEAD_OF_FOLLOW_UP = 0.3
"""After a follow-up a memory needs this much more, which its weight in the topic can make up."""
_NEAR = 0.6
_FOLLOW_UP_WORDS = 3
_FADING = 0.6
"""What is left of the topic's weights after a prompt that is no mere follow-up."""
_MAX_KEPT = 120
_MAX_QUOTED = 3


def of_prompt(reply: ReplyBuilder, text: str) -> list[Candidate]:
    """Add a prompt to the topic. Return the memories that share its words or are on what it asks for."""
    window, candidates = reply.window, reply.candidates
    prompt = Prompt(text, candidates.tree, candidates.cited_as)
    matches = candidates.matching(prompt)
    earlier = window.topic or {}
    is_short = prompt.size <= _FOLLOW_UP_WORDS and not prompt.files and not prompt.symbols
    is_follow_up = is_short and window.topic is not None

    names = set[str]().union(*prompt.wholes.values())

    def lead(match: "Match") -> float:
        is_named = match.is_named or not names.isdisjoint(match.words)
        needed = _LEAD_OF_CITED if match.is_cited and not is_named else _LEAD
        if is_follow_up:
            # "Now add tests" is about the tests of what went before.
            return (
                match.weight + earlier.get(match.id[:8], 0) / 2 - match.chance - needed - _LEAD_OF_FOLLOW_UP
            )
        return match.weight - match.chance - needed

    ranked = sorted(matches, key=lead, reverse=True)
    for match in [each for each in ranked if -_NEAR < lead(each) < 0]:
        reply.pass_over(match.id, _why(match, "only "))
    close = [Candidate(each.store, each.id, _why(each)) for each in ranked if lead(each) >= 0]

    kept = {id: weight * (1 if is_follow_up else _FADING) for id, weight in earlier.items()}
    window.topic = _weights(matches, kept)
    checks, rules = occasions.for_prompt(reply, text)
    return [
        *_first(reply, checks, MAX_CHECKS),
        *_first(reply, candidates.distinct(close, MAX_BY_WORDS), MAX_BY_WORDS),
        *_first(reply, rules, MAX_BY_OCCASION),
    ]


def _first(reply: ReplyBuilder, ranked: list[Candidate], most: int) -> list[Candidate]:
    first, rest = reply.candidates.best(ranked, most)
    for each in rest:
        reply.pass_over(each.id, f"{each.why}, but others were closer")
    return first


def of_task(reply: ReplyBuilder, text: str) -> dict[str, float]:
    """Return the topic of a task's goal and step."""
    candidates = reply.candidates
    return _weights(candidates.matching(Prompt(text, candidates.tree, candidates.cited_as)), {})


def _weights(matches: Sequence["Match"], earlier: dict[str, float]) -> dict[str, float]:
    """Return the heaviest of the earlier weights and these, by short id. A long prompt's are scaled down."""
    merged = dict(earlier)
    for match in matches:
        merged[match.id[:8]] = max(match.weight / max(1, match.chance), merged.get(match.id[:8], 0))
    heaviest = sorted(merged, key=merged.__getitem__, reverse=True)[:_MAX_KEPT]
    return {id: round(merged[id], 2) for id in heaviest}


def _why(match: "Match", only: str = "") -> str:
    if match.is_named:
        return f"cites what the prompt names{', but shares little else with it' if only else ''}"
    if only:
        return f"shares only '{' '.join(match.words[:_MAX_QUOTED])}' with the prompt"
    return f"shares {len(match.words)} {'word' if len(match.words) == 1 else 'words'} with the prompt"
