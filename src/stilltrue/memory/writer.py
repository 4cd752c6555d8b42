"""What all writes share: making anchors and version events, and reporting the result."""

from collections.abc import Sequence

from stilltrue import screen
from stilltrue.base import clock
from stilltrue.citations import Anchor, Checker, Target
from stilltrue.errors import InputError
from stilltrue.journal import Event
from stilltrue.memory import drafts
from stilltrue.memory.model import Written
from stilltrue.memory.record import (
    CONFIRM,
    Content,
    Record,
    version_body,
)
from stilltrue.memory.standing import Standing, memory
from stilltrue.memory.store import Store
from stilltrue.memory.tiers import Tiers


class Writer:
    """The writes of one operation, which share one look at the work tree."""

    def __init__(self, tiers: Tiers, checker: Checker) -> None:
        self.tiers = tiers
        self.checker = checker
        self._origin = {
            "commit": tiers.workspace.checkout.commit(),
            "branch": screen.mask(tiers.workspace.checkout.branch()),
        }

    def require_person(self, record: Record, anchors: Sequence[Anchor]) -> None:
        if self.tiers.workspace.agent and not anchors and record.deadline and clock.now() >= record.deadline:
            raise InputError(
                f"{record.id[:8]} is uncited and too old; cite code, or ask a person to confirm it"
            )

    def anchors(self, cites: Sequence[str]) -> tuple[Anchor, ...]:
        cited = drafts.targets(cites, self.tiers.workspace.checkout, self.tiers.workspace.folder)
        return drafts.anchors(cited, self.checker)

    def anchors_now(self, record: Record, found: Standing) -> tuple[Anchor, ...]:
        """The same citations, on the code as it is now."""
        checkout, anchors = self.tiers.workspace.checkout, []
        for anchor, now in zip(found.version.anchors, found.citations, strict=True):
            if now.status == "missing":
                raise InputError(
                    f"{now.cite}: {now.note}; give --cite, or run 'stilltrue forget {record.id[:8]}'"
                )
            if now.status == "unavailable" and anchor.kind != "unpinned":
                anchors.append(anchor)
                continue
            try:
                anchors.append(self.checker.make(Target.parse(now.cite, checkout, checkout.root)))
            except InputError as error:
                if now.status != "valid":
                    raise InputError(f"{error}; give the memory new citations with --cite") from None
                anchors.append(anchor)
        return tuple(anchors)

    def confirmation(self, store: Store, record: Record, found: Standing, anchors: Sequence[Anchor]) -> Event:
        content = current(record, found)
        return self.version(store, CONFIRM, record, content, anchors, confirms=found.version.event.id)

    def version(
        self,
        store: Store,
        type: str,
        record: Record | None,
        content: Content,
        anchors: Sequence[Anchor],
        **links: object,
    ) -> Event:
        body = {
            **({} if store.tier == "personal" else self._origin),
            **version_body(content, anchors),
            **links,
        }
        return self.tiers.event(store, type, record, {key: value for key, value in body.items() if value})

    def written(self, store: Store, id: str) -> Written:
        record = store.get(id)
        if not record:
            raise InputError(f"{id[:8]} has just been forgotten; remember it anew")
        return Written(memory(store, record, self.checker, clock.now()))


def current(record: Record, found: Standing) -> Content:
    """The wording that applies here. Whom a memory is hidden from is the same on every branch."""
    return found.version.content._replace(hidden_from=record.content.hidden_from)
