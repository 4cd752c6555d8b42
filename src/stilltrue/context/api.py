"""`Repository.context`."""

from typing import TYPE_CHECKING

from stilltrue import instructions
from stilltrue.context import filling, reports, respond
from stilltrue.context.model import Brief, Given, Stats
from stilltrue.context.pack import STALE, Pack
from stilltrue.errors import InputError, warn
from stilltrue.instructions import Instruction
from stilltrue.memory import lifetime
from stilltrue.memory.api import Names, several
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.instructions.lint import Finding


class Context:
    """Paths are relative to the folder that was opened, or else to the root."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._settings = workspace.settings

    def brief(self, query: str = "", *, paths: Names = (), budget: int | None = None) -> Brief:
        """What to know before starting, within `budget` tokens. It leaves out what the agent's host loads."""
        if budget is not None and budget < 1:
            raise InputError("the budget must be at least 1")
        workspace, in_play = self._workspace, self._in_play(paths)
        on, reason = Tiers.of(workspace).switch()
        if on:
            lifetime.note_work(Tiers.of(workspace))
            lifetime.sweep(Tiers.of(workspace))
        else:
            warn(f"memory is off, because of {reason}")
        host = workspace.agent if workspace.agent in instructions.HOSTS else ""
        files = [each for each in self.rules(paths, agent=host) if host not in each.loaded_by]
        pack = Pack(budget or self._settings.context.start_tokens)
        with workspace.citations.checker() as checker:
            leads = Candidates(Tiers.of(workspace), checker)
            task = respond.current_task(workspace) if on else None
            filling.brief(pack, leads, files, query, in_play, task.add_short_form if task else None)
        text = pack.close(asked_for=True)
        filling.settle(leads, pack.items)
        return Brief(
            text,
            tuple(item.name for item in pack.items if item.is_served),
            tuple(item.name for item in pack.items if item.state == STALE),
            len(pack.left_out) + pack.unread + sum(item.kind == "long" for item in pack.items),
        )

    def rules(self, paths: Names = (), *, agent: str = "") -> list[Instruction]:
        """The instruction files that apply to the paths, and to an agent, the most specific first."""
        checkout, folder = self._workspace.checkout, self._workspace.folder
        return instructions.applying(checkout, self._in_play(paths), agent, checkout.relative(folder, folder))

    def lint(self) -> "list[Finding]":
        """What has gone stale in instruction files, or contradicts or repeats itself."""
        from stilltrue.instructions import lint

        return lint.findings(self._workspace.checkout, self._workspace.citations)

    def output(self, handle: str, *, start: int = 1, lines: int = 200, search: str = "") -> str:
        """A page of a long tool output that a hook saved, or the lines of it that contain `search`."""
        from stilltrue.context import outputs

        self._require_on()
        folder = respond.outputs_folder(self._workspace)
        return outputs.read(folder, handle, start=start, lines=lines, search=search)

    def stats(self) -> Stats:
        """What memory has done in this clone lately, and what each host's hooks have cost."""
        return reports.stats(self._workspace)

    def why(self, session: str = "") -> list[Given]:
        """What hooks gave a session, in order. Its id may be shortened, and defaults to the latest."""
        if self._workspace.agent:
            self._require_on()
        return reports.given(self._workspace, session)

    def _in_play(self, paths: Names) -> list[str]:
        checkout, folder = self._workspace.checkout, self._workspace.folder
        return [checkout.in_play(checkout.relative(path, folder)) for path in several(paths)]

    def _require_on(self) -> None:
        on, reason = Tiers.of(self._workspace).switch()
        if not on:
            raise InputError(f"memory is off, because of {reason}")
