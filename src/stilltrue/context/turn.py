"""One hook call: the window that it speaks into, the room that is left there, and what it has said."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.config import Config
from stilltrue.context.pack import MARK, MAX_TOKENS, Item, Pack, tokens
from stilltrue.context.session import Session
from stilltrue.errors import InputError
from stilltrue.hosts.events import HookEvent
from stilltrue.memory.candidates import Candidates
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.task import CurrentTask
    from stilltrue.instructions import Instruction

_USED_UP = f"{MARK} This context window's budget for notes is used up. Use recall for what is known.\n"


class Turn:
    def __init__(
        self,
        moment: HookEvent,
        session: Session,
        workspace: Workspace,
        leads: Candidates,
        settings: Config,
        was_offered: Callable[[str], bool],
        task: "CurrentTask | None",
    ) -> None:
        self.moment = moment
        self.session = session
        self.workspace = workspace
        self.leads = leads
        self.budgets = settings.context
        self.was_offered = was_offered
        self.task = task
        self.subagent, self.window = session.enter(moment)
        self.text = ""
        self.notice = ""
        self.items: list[Item] = []

    def pack(self, budget: int) -> Pack:
        return Pack(budget, self.window.told(), self.room())

    def room(self) -> int:
        """A tenth of the window is kept for the stop, so that a long session can still be asked."""
        most = self.budgets.window_tokens
        kept = 0 if self.moment.event == "stop" else most // 10
        return max(0, min(most - kept - sum(self.window.spent.values()), self.room_in_reply()))

    def room_in_reply(self) -> int:
        return max(0, MAX_TOKENS - tokens(self.text))

    def send(self, pack: Pack, *, asked_for: bool = False) -> None:
        self.say(pack.close(asked_for=asked_for), pack.items)
        notice = Item("notice", "", "the window's budget is used up", _USED_UP)
        is_full = self.room() < min(self.budgets.file_tokens, self.budgets.window_tokens // 10)
        can_say = sum(self.window.spent.values()) + tokens(_USED_UP) <= self.budgets.window_tokens
        if pack.left_out and not self.text and is_full and can_say and not pack.has(notice):
            self.say(_USED_UP, [notice])

    def say(self, text: str, items: Sequence[Item]) -> None:
        self.text += text
        self.items += items
        event = self.moment.event
        self.window.spent[event] = self.window.spent.get(event, 0) + tokens(text)
        for item in items:
            self.note(item)

    def note(self, item: Item) -> None:
        """Record that the window holds something."""
        self.window.sent[item.key] = [self.moment.event, item.state]
        if item.is_served:
            self.window.relies_on[item.name] = self.leads.basis(item.name)
        else:
            self.window.relies_on.pop(item.name, None)

    def rules(self, paths: Sequence[str]) -> "list[Instruction]":
        """Those that the host does not load itself."""
        if not self.moment.takes_rules:
            return []
        from stilltrue import instructions

        host, cwd = self.moment.host, "".join(self.inside([self.moment.cwd], folders=True))
        found = instructions.applying(self.workspace.checkout, [*paths, cwd], host, cwd)
        return [each for each in found if host not in each.loaded_by]

    def inside(self, paths: Iterable[str], *, folders: bool = False) -> list[str]:
        checkout, inside = self.workspace.checkout, []
        for path in paths:
            with suppress(InputError, ValueError):
                if folders or not os.path.isdir(path):
                    inside.append(checkout.relative(path, checkout.root))
        return inside
