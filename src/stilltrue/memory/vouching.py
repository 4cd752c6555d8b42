"""Which of an agent's uncited versions no person has stood behind."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from stilltrue.base import clock
from stilltrue.journal import Event, ancestors

if TYPE_CHECKING:
    from stilltrue.memory.record import Version

UNCONFIRMED_DAYS = 90


def unvouched(
    events: Sequence[Event], versions: Mapping[str, "Version"], pins: Sequence[Event]
) -> dict[str, float | None]:
    """Their ids, each with when it expires, or with None if only its lesser fields are new.

    A person vouches for what they write or confirm, and for what they had seen when they pinned.
    """
    doubtful = [v for v in versions.values() if v.event.data.get("agent") and not v.anchors]
    if not doubtful:
        return {}
    by_people = [
        event for event in (*(v.event for v in versions.values()), *pins) if not event.data.get("agent")
    ]
    seen = {
        id
        for event in by_people
        for id in ((event.id,) if event.id in versions else ancestors(event, events))
    }
    vouched = {versions[id].content for id in seen if id in versions}
    claims = {(content.text, content.kind) for content in vouched}
    new = [v for v in doubtful if (v.content.text, v.content.kind) not in claims]
    # Rewording does not restart the days. Only a person's word does.
    last_word = max((event.time for event in by_people), default=0)
    since = min((v.event.time for v in new if v.event.time >= last_word), default=float("inf"))
    return {
        v.event.id: min(since, v.event.time) + UNCONFIRMED_DAYS * clock.DAY if v in new else None
        for v in doubtful
        if v.content not in vouched
    }
