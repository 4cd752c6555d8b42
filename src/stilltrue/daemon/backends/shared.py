"""Holds what both backends do: answer callbacks as a host's hooks, run our tools, name failures."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from stilltrue import config, hosts, screen
from stilltrue.base.fields import Json
from stilltrue.context import respond, touches
from stilltrue.daemon.backend import Observer, Setup, Tool, Use
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.gate import enabled
from stilltrue.git import places
from stilltrue.hooks import doubles, gating, own_work, run
from stilltrue.hosts.events import EVENTS, HookEvent, Reply
from stilltrue.hosts.host import Host
from stilltrue.sessions.model import INSIDE

Callback = Callable[[str, Json], Awaitable[dict[str, Any]]]

SERVER = "stilltrue"
"""This is the name that `init` uses, so the session's entry takes the place of the repository's."""


def mcp_server(setup: Setup) -> Json:
    # Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
    arguments = ["-P", "-m", "stilltrue", "mcp"]
    return {"command": sys.executable, "args": arguments, "env": {enabled.STARTER: setup.starter}}


def environment(setup: Setup, conversation: str) -> dict[str, str]:
    own = {doubles.MANAGED: conversation, INSIDE: setup.name}
    return own | ({config.MEMORY_OFF: "1"} if setup.memory is False else {})


NOBODY_TO_ASK = "This needs a person's approval, and this session runs without one. Do without it."
_MAX_CHARACTERS = 500


class AnswerBuffer:
    """Passes on what the main agent says. Its answer is its last words before each stop."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._endings = [""]

    def begin(self) -> None:
        self._endings = [""]

    def hear(self, text: str) -> None:
        if text.strip():
            self._endings[-1] = text
            self._observer.said(text)

    def held_up(self) -> None:
        """Keep the words before a stop that we held up, or the reply to our request would replace them."""
        self._endings.append("")

    @property
    def answer(self) -> str:
        return "\n\n".join(filter(None, self._endings))


async def run_tool(tool: Tool, arguments: object) -> tuple[str, bool]:
    """Return what the agent is told, and whether the tool failed."""
    if not isinstance(arguments := arguments or {}, dict):
        return "the arguments must be a JSON object", True
    try:
        return await tool.run(arguments), False
    except StilltrueError as error:
        return str(error), True
    except Exception as error:
        warn(run.error_message(error))
        return f"unexpected {type(error).__name__}; go on without this", True


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """Turn the plain exceptions that an SDK raises into OutsideError."""
    try:
        yield
    except StilltrueError:
        raise
    except Exception as error:
        raise OutsideError(f"{what}: {quoted(str(error) or type(error).__name__)}") from error


def quoted(message: str) -> str:
    """Return one bounded line. A provider's error may repeat the key that it refused."""
    return " ".join(screen.mask(message).split())[:_MAX_CHARACTERS]


MEMORY_SECONDS = 15
"""Added to the gate's deadline, this is within the time that a runtime waits for a hook."""

_FAILED = "stilltrue denies this: the gate failed"


class Hooks:
    def __init__(self, host: str, setup: Setup) -> None:
        self._host, self._setup = host, setup
        self.answers = AnswerBuffer(setup.observer)
        self._ungated_tools = {tool.name for tool in setup.tools if not tool.acts}
        self._reset_by: Literal["", "compact", "clear"] = ""
        self._held = ""
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, event: str, payload: Json) -> dict[str, Any]:
        """Return the answer in the host's form. This never raises, as both SDKs would then run the tool."""
        host = hosts.get(self._host)(event, payload)
        message = ""
        if event == "pre-tool":
            denial, message = self._ask_gate(host)
            if denial:
                return dict(host.format_decision("deny", f"{denial}\n{self._report(host, denial)}".strip()))
        elif event == "post-tool":
            self._tell_gate(host)
            message = self._report(host)
        elif event == "subagent-start":
            with suppress(StilltrueError, OSError):
                own_work.begin_subagent(places.project(self._folder(host)), host, bool(self._setup.starter))
        answer = await self._add_context(host, message)
        if event == "stop" and answer:
            self.answers.held_up()
        return answer

    async def start(self, conversation: str, *, cleared: bool = False) -> None:
        """Note that the brief is owed. It goes with the next prompt, as an SDK drops what a start tells it.

        After a crash, nothing says how much of what was sent the runtime had saved, so all counts as lost.
        """
        await self._note("session-start", conversation, lost=EVENTS, reset_by="clear" if cleared else "")

    async def before_compaction(self, conversation: str) -> None:
        await self._note("pre-compact", conversation, reset_by="")

    def compacted(self) -> None:
        """Note a compaction that had no hook. The brief goes with the next event that takes context."""
        self._reset_by = "compact"

    async def end(self, conversation: str) -> None:
        await self._note("session-end", conversation)

    def refused(self, tool: str, arguments: object, error: str) -> None:
        """Report a call that the runtime ended without a hook. Any advice on it goes with the next answer."""
        host = hosts.get(self._host)("pre-tool", {"tool_name": tool, "tool_input": arguments})
        self._held += self._report(host, error or "refused")

    def take_held(self) -> str:
        """Return the advice that the main agent has not been given yet, and forget it."""
        held, self._held = self._held, ""
        return held

    def _ask_gate(self, host: Host) -> tuple[str, str]:
        """Return why the call is denied, and otherwise any warning. With nobody to ask, `ask` denies.

        This holds up the event loop, as only the main thread gets the signal of the gate's deadline.
        """
        try:
            if host.tool in self._ungated_tools:
                return "", ""
            setup = self._setup
            decision, message = gating.decide(host, self._folder(host), "", setup.folder, setup.starter)
        except Exception as error:
            warn(run.error_message(error))
            return _FAILED, ""
        return (message, "") if decision else ("", message)

    def _tell_gate(self, host: Host) -> None:
        with suppress(StilltrueError, OSError):
            gating.after_tool(host, self._folder(host), self._setup.folder)

    def _report(self, host: Host, denial: str = "") -> str:
        """Tell the session's observer of a tool call, and return its advice to the agent, if any."""
        try:
            hook = host.read_event()
            failed = bool(denial or hook.call.failed)
            changes = not failed and bool(touches.files_written(hook, respond.shell_command(hook)))
            use = Use(host.tool, host.arguments, denial or hook.call.output, failed, changes)
            message = self._setup.observer.used(use)
        except Exception as error:
            warn(run.error_message(error))
            return ""
        if message:
            message = f"{message.strip()}\n"
        if hook.subagent:
            # A whisper must not end with the subagent that happened to hear it.
            self._held += message
        return message

    async def _note(self, event: str, conversation: str, **overrides: Any) -> None:
        """Tell memory of an event that the runtime has no callback for."""
        host = hosts.get(self._host)(event, {"session_id": conversation, "cwd": self._setup.folder})
        await self._add_context(host, "", accepts_context=False, **overrides)

    async def _add_context(self, host: Host, message: str, **overrides: Any) -> dict[str, Any]:
        """Return the answer with memory's part added. If memory fails, `message` is still passed on."""
        try:
            hook = self._event(host, overrides)
            if _reaches_main_agent(hook):
                message = self.take_held() + message
            if self._setup.memory is not False:
                async with asyncio.timeout(MEMORY_SECONDS), self._one_at_a_time:
                    answer = await asyncio.to_thread(
                        run.add_context, host, hook.cwd, "", message, time.monotonic(), hook
                    )
                return dict(json.loads(answer or "{}"))
        except TimeoutError:
            warn(f"memory did not answer within {MEMORY_SECONDS} seconds")
        except Exception as error:
            warn(run.error_message(error))
        return dict(host.answer(Reply(message))) if message else {}

    def _event(self, host: Host, overrides: Json) -> HookEvent:
        """Return the host's event, with the fields that the session knows better replaced."""
        takes_rules = self._setup.mode != "empty"
        hook = host.read_event()._replace(
            cwd=self._folder(host), takes_rules=takes_rules, keeps_answer=True, **overrides
        )
        if self._reset_by and _reaches_main_agent(hook):
            hook = hook._replace(reset_by=hook.reset_by or self._reset_by)
            self._reset_by = ""
        return hook

    def _folder(self, host: Host) -> str:
        return host.folder() if host.text("cwd") else self._setup.folder


def _reaches_main_agent(hook: HookEvent) -> bool:
    return hook.event in ("user-prompt", "pre-tool", "post-tool") and not hook.subagent
