"""Has a host judge packets in batches, and applies each batch as it arrives."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from stilltrue import screen
from stilltrue.base import fields
from stilltrue.base.fields import Json
from stilltrue.context.pack import tokens
from stilltrue.errors import InputError
from stilltrue.headless import judging
from stilltrue.headless.kinds import KINDS, AnyPacket, Due, Kind
from stilltrue.headless.model import Rechecked, RecheckError
from stilltrue.headless.runner import Runner, is_likely_to_fit
from stilltrue.memory.results import Settled
from stilltrue.memory.tiers import Tiers

_MAX_BATCH_TOKENS = 12_000
_MAX_GARBLED = 3
"""After this many answers in a row that hold no verdict, more would only waste tokens."""


def run(
    tiers: Tiers,
    runner: Runner,
    due: Due,
    *,
    max_tokens: int,
    size: int,
    progress: Callable[[Rechecked], object],
) -> Rechecked:
    """Judge the packets. `tiers` are the stores as the host's agent writes them."""
    done = Rechecked(runner.host, left=sum(map(len, due.values())))
    garbled = 0
    progress(done)
    batches = [(kind, batch) for kind in KINDS for batch in _batches(due[kind.name], size)]
    for asked, (kind, batch) in enumerate(batches):
        prompt = judging.prompt(kind.instructions, {each.key: each.packet for each in batch})
        allowed = max_tokens - done.tokens
        if not is_likely_to_fit(tokens(prompt), allowed, spent=done.tokens, asked=asked):
            return done._replace(stopped="limit")
        answer = runner.ask(prompt, allowed)
        done = done._replace(tokens=done.tokens + answer.tokens)
        if answer.capped:
            return done._replace(stopped="limit")
        if answer.error:
            raise RecheckError(answer.error, done._replace(stopped="error"))
        given = _by_packet(batch, answer.text)
        done = _settle(tiers, kind, runner, done, given)
        progress(done)
        garbled = 0 if given else garbled + 1
        if garbled == _MAX_GARBLED:
            said = " ".join(screen.mask(answer.text).split())[:200]
            problem = f"{runner.host} gave no verdict {garbled} times in a row, and last said '{said}'"
            raise RecheckError(f"{problem}; try another --model", done._replace(stopped="error"))
    return done


def _batches(packets: Sequence[AnyPacket], size: int) -> Iterator[list[AnyPacket]]:
    batch: list[AnyPacket] = []
    for packet in packets:
        is_too_long = sum(tokens(each.packet) for each in (*batch, packet)) > _MAX_BATCH_TOKENS
        if batch and (len(batch) == size or is_too_long):
            yield batch
            batch = []
        batch.append(packet)
    if batch:
        yield batch


def _by_packet(batch: Sequence[AnyPacket], answer: str) -> dict[AnyPacket, list[Json]]:
    """Return the different verdicts that each packet got. Those for any other key are dropped."""
    asked = {packet.key: packet for packet in batch}
    given: dict[AnyPacket, list[Json]] = {}
    for verdict in judging.verdicts_in(answer):
        packet = asked.get(verdict["key"].strip().lower())
        if packet and verdict not in given.setdefault(packet, []):
            given[packet].append(verdict)
    return given


def _settle(
    tiers: Tiers, kind: Kind, runner: Runner, done: Rechecked, given: dict[AnyPacket, list[Json]]
) -> Rechecked:
    clear = [_cited_from_root(runner, verdicts[0]) for verdicts in given.values() if len(verdicts) == 1]
    settled = kind.settle(tiers, clear, True)
    counts = Counter(map(_outcome, settled, clear))
    for packet, verdicts in given.items():
        if len(verdicts) > 1:
            memory = getattr(packet, "memory", "")
            settled.append(Settled(packet.key, memory, "", "it was given verdicts that differ"))
            counts["refused"] += 1
    return done._replace(
        true=done.true + counts["true"],
        revised=done.revised + counts["revised"],
        false=done.false + counts["false"],
        unsure=done.unsure + counts["unsure"],
        merged=done.merged + counts["same"] + counts["supersedes"],
        distinct=done.distinct + counts["distinct"],
        refused=done.refused + counts["refused"],
        left=done.left - len(given),
        verdicts=(*done.verdicts, *settled),
    )


def _cited_from_root(runner: Runner, verdict: Json) -> Json:
    try:
        evidence = fields.list_of(verdict, "evidence", str)
    except InputError:
        # Settling refuses it, and says why.
        return verdict
    return {**verdict, "evidence": [runner.from_root(each) for each in evidence]}


def _outcome(settled: Settled, verdict: Json) -> str:
    if settled.refused:
        return "refused"
    has_text = (verdict.get("text") or "").strip() or str(verdict.get("remove")).lower() == "true"
    return "revised" if settled.verdict == "false" and has_text else settled.verdict
