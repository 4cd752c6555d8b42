"""An SDK's callbacks, answered in this process by the code that answers its host's hooks."""

import asyncio
import json
import time
from typing import Any, Literal

from stilltrue import hosts
from stilltrue.base.fields import Json
from stilltrue.context import tools
from stilltrue.daemon.backend import Setup, Use
from stilltrue.errors import warn
from stilltrue.hooks import gating, run
from stilltrue.hosts.events import EVENTS, HookEvent, Reply
from stilltrue.hosts.host import Host

MEMORY_SECONDS = 15
"""With the gate's deadline, this is within the time that a runtime waits for a hook."""

_HEARD = ("user-prompt", "pre-tool", "post-tool")
_FAILED = "stilltrue denies this: the gate failed"


class Hooks:
    def __init__(self, host: str, setup: Setup) -> None:
        self._host = host
        self._setup = setup
        self._inward = {tool.name for tool in setup.tools if not tool.acts}
        self._emptied: Literal["", "compact", "clear"] = ""
        self._held = ""
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, event: str, payload: Json) -> dict[str, Any]:
        """In the host's form. It never raises, as both SDKs would then run the tool."""
        host = hosts.adapter(self._host, event, payload)
        said = ""
        if event == "pre-tool":
            denial, said = self._judge(host)
            if denial:
                return dict(host.ruling("deny", f"{denial}\n{self._report(host, denial)}".strip()))
        elif event == "post-tool":
            said = self._report(host)
        return await self._remember(host, said)

    async def start(self, conversation: str, *, cleared: bool = False) -> None:
        """The brief is owed, and goes with the next prompt: what an SDK is told at a start does not last.

        After a crash, nothing says how much of what was sent the runtime had saved, so all counts as lost.
        """
        await self._note("session-start", conversation, lost=EVENTS, emptied="clear" if cleared else "")

    async def before_compaction(self, conversation: str) -> None:
        await self._note("pre-compact", conversation, emptied="")

    def compacted(self) -> None:
        """For a runtime with no hook for this. The brief goes with whatever the agent hears next."""
        self._emptied = "compact"

    async def end(self, conversation: str) -> None:
        await self._note("session-end", conversation)

    def refused(self, tool: str, arguments: object, error: str) -> None:
        """A call that the runtime ended without a hook. What the session says of it goes with the next."""
        host = hosts.adapter(self._host, "pre-tool", {"tool_name": tool, "tool_input": arguments})
        self._held += self._report(host, error or "refused")

    def take_held(self) -> str:
        held, self._held = self._held, ""
        return held

    def _judge(self, host: Host) -> tuple[str, str]:
        """Why it is denied, or else any warning. Nobody is there to be asked, so to ask is to deny.

        It holds up the event loop, as only the main thread gets the signal that enforces the gate's deadline.
        """
        try:
            if host.tool in self._inward:
                return "", ""
            setup = self._setup
            decision, said = gating.ruling(host, self._folder(host), "", setup.folder, setup.starter)
        except Exception as error:
            warn(run.error_message(error))
            return _FAILED, ""
        return (said, "") if decision else ("", said)

    def _report(self, host: Host, denial: str = "") -> str:
        try:
            moment = host.moment()
            failed = bool(denial or moment.call.failed)
            changes = not failed and bool(tools.command_of(moment).written)
            use = Use(host.tool, host.arguments, denial or moment.call.output, failed, changes)
            said = self._setup.observer.used(use)
        except Exception as error:
            warn(run.error_message(error))
            return ""
        said = said and f"{said.strip()}\n"
        if moment.subagent:
            # A whisper must not end with the subagent that happened to hear it.
            self._held += said
        return said

    async def _note(self, event: str, conversation: str, **known: Any) -> None:
        host = hosts.adapter(self._host, event, {"session_id": conversation, "cwd": self._setup.folder})
        await self._remember(host, "", heard=False, **known)

    async def _remember(self, host: Host, said: str, **known: Any) -> dict[str, Any]:
        """Memory fails open, and what the gate or the session has to say is passed on all the same."""
        try:
            moment = self._moment(host, known)
            if moment.event in _HEARD and not moment.subagent:
                said = self.take_held() + said
            if self._setup.memory is not False:
                async with asyncio.timeout(MEMORY_SECONDS), self._one_at_a_time:
                    answer = await asyncio.to_thread(
                        run.add_context, host, moment.cwd, "", said, time.monotonic(), moment
                    )
                return dict(json.loads(answer or "{}"))
        except TimeoutError:
            warn(f"memory did not answer within {MEMORY_SECONDS} seconds")
        except Exception as error:
            warn(run.error_message(error))
        return dict(host.answer(Reply(said))) if said else {}

    def _moment(self, host: Host, known: Json) -> HookEvent:
        moment = host.moment()._replace(
            cwd=self._folder(host), takes_rules=self._setup.mode != "empty", **known
        )
        if self._emptied and moment.event in _HEARD and not moment.subagent:
            moment, self._emptied = moment._replace(emptied=moment.emptied or self._emptied), ""
        return moment

    def _folder(self, host: Host) -> str:
        return host.folder() if host.text("cwd") else self._setup.folder
