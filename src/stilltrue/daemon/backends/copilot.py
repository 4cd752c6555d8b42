"""Drives an agent through the GitHub Copilot SDK."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import copilot as sdk
from copilot import rpc
from copilot import session_events as events

from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Answer, Setup, Tool, Usage
from stilltrue.daemon.backends import provider, shared
from stilltrue.daemon.backends.shared import Callback, Hooks, failing_as, quoted
from stilltrue.errors import InputError, OutsideError, StilltrueError

_EVENTS = {
    "on_user_prompt_submitted": "user-prompt",
    "on_pre_tool_use": "pre-tool",
    "on_post_tool_use": "post-tool",
    "on_post_tool_use_failure": "post-tool",
    "on_subagent_start": "subagent-start",
    "on_agent_stop": "stop",
}


def sdk_client(setup: Setup, conversation: str, runtime: str) -> sdk.CopilotClient:
    is_empty = setup.mode == "empty"
    # Empty mode wants its folder named. With the usual one, a session can be resumed in either mode.
    home = os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
    return sdk.CopilotClient(
        connection=sdk.RuntimeConnection.for_stdio(path=runtime),
        working_directory=setup.folder,
        env={**os.environ, **shared.environment(setup, conversation)},
        base_directory=home if is_empty else None,
        mode="empty" if is_empty else "copilot-cli",
    )


def sdk_options(setup: Setup, callback: Callback) -> dict[str, Any]:
    """Return the options for both creating and resuming a session."""
    model, own_provider = setup.model or os.environ.get("COPILOT_MODEL"), provider.of(os.environ)
    model = model or own_provider.get("model_id")
    if own_provider and not model:
        raise InputError("COPILOT_PROVIDER_BASE_URL needs a model; give --model, or set COPILOT_MODEL")
    options: dict[str, Any] = {
        "model": model or None,
        "provider": own_provider or None,
        "working_directory": setup.folder,
        # As its CLI does. A long reply that is not streamed runs into the timeouts of proxies.
        "streaming": True,
        "system_message": {"mode": "append", "content": setup.instructions},
        "tools": [_tool(each) for each in setup.tools],
        "hooks": {name: _hook(event, callback) for name, event in _EVENTS.items()},
        "on_permission_request": permit,
        "memory": None if setup.memory is None else {"enabled": setup.memory},
        # Prompts that the agent schedules would bypass the queue.
        "manage_schedule_enabled": False,
        "enable_config_discovery": setup.mode != "empty",
    }
    if setup.mode == "empty":
        options["available_tools"] = ["builtin:*", "custom:*", "mcp:*"]
    if setup.memory is False:
        # Its store of past sessions is memory by another name.
        return options | {"disabled_mcp_servers": [shared.SERVER], "enable_session_store": False}
    server = {**shared.mcp_server(setup), "tools": ["*"]}
    return options | {"mcp_servers": {shared.SERVER: server}}


def _tool(tool: Tool) -> sdk.Tool:
    async def handle(invocation: sdk.ToolInvocation) -> sdk.ToolResult:
        text, failed = await shared.run_tool(tool, invocation.arguments)
        return sdk.ToolResult(text, "failure", text) if failed else sdk.ToolResult(text)

    return sdk.Tool(tool.name, tool.description, handle, dict(tool.schema), defer="never")


def _hook(event: str, callback: Callback) -> Callable[[Json, object], Awaitable[Json | None]]:
    async def handle(payload: Json, _: object) -> Json | None:
        # The SDK renames these two, which the host's own hooks spell as here.
        renamed = {"cwd": payload.get("workingDirectory"), "stop_hook_active": payload.get("stopHookActive")}
        return await callback(event, {**payload, **renamed}) or None

    return handle


def permit(request: Any, _: object) -> rpc.PermissionDecisionApproveOnce | rpc.PermissionDecisionReject:
    """Approve a routine call, which the gate has passed by now. Refuse any that is meant for a person."""
    is_routine = request.kind in ("shell", "read", "write", "url", "mcp", "custom-tool", "memory")
    leaves_sandbox = getattr(request, "request_sandbox_bypass", False)
    if is_routine and not leaves_sandbox and not getattr(request, "managed_approval_required", False):
        return rpc.PermissionDecisionApproveOnce()
    return rpc.PermissionDecisionReject(shared.NOBODY_TO_ASK)


_LOG_IN = "run 'copilot login', or set COPILOT_GITHUB_TOKEN"
_OUR_DENIAL = "hook: stilltrue "
_PING_SECONDS, _PONG_SECONDS, _STOP_SECONDS = 2, 120, 6


class Copilot:
    def __init__(self, setup: Setup, runtime: str) -> None:
        self._setup = setup
        self._hooks = Hooks("copilot", setup)
        # Creating an id that exists would merge two histories, so a new one is never a former one.
        stem = re.sub("[^A-Za-z0-9]", "-", setup.name)[:60]
        self._id = setup.conversation or f"{stem}-{os.urandom(6).hex()}"
        self._options = sdk_options(setup, self._hooks.answer)
        self._client = sdk_client(setup, self._id, runtime)
        self._opened: sdk.CopilotSession | None = None
        self._idle = asyncio.Event()
        self._begun: set[str | None] = set()
        self._ended: set[str | None] = set()
        self._was_interrupted = False
        self._usage = Usage()
        self._error: events.SessionErrorData | None = None
        self._calls: dict[str, events.ToolExecutionStartData] = {}
        self._checkpoint: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            with failing_as("Copilot did not start"):
                await self._client.start()
                self._opened = await self._create_or_resume()
        except BaseException:
            await self.close()
            raise
        self._opened.on(self._take)
        await self._hooks.start(self._id)

    async def turn(self, prompt: str) -> Answer:
        self._hooks.answers.begin()
        self._idle.clear()
        self._ended.clear()
        self._error, self._was_interrupted = None, False
        with failing_as("Copilot has ended"):
            id = await self._session.send(prompt)
            await self._until_idle()
            # A background command that ends starts a turn of its own, which may be the one that has ended.
            while self._opened and not (id in self._ended or self._error or self._was_interrupted):
                await self._until_idle()
        if self._error:
            raise self._failure(self._error)
        return Answer(self._hooks.answers.answer, self._usage)

    async def interrupt(self) -> None:
        if self._opened:
            self._was_interrupted = True
            with failing_as("Copilot could not be interrupted"):
                await self._opened.abort()

    async def compact(self, keep: str) -> None:
        with failing_as("Copilot did not compact"):
            request = rpc.SessionHistoryCompactRequest(custom_instructions=keep or None)
            try:
                result = await self._session.rpc.history.compact(request)
            except Exception as error:
                if "Nothing to compact" in str(error):
                    return
                raise
        if not result.success:
            raise OutsideError("Copilot did not compact, and gave no reason")
        self._hooks.compacted()

    async def clear(self) -> None:
        """Cut the history at the first prompt, since Copilot has no command to clear it."""
        with failing_as("Copilot did not clear"):
            await self._session.abort()
            if first := await self._first_prompt():
                await self._session.rpc.history.truncate(rpc.HistoryTruncateRequest(event_id=first))
            if await self._first_prompt():
                raise OutsideError("Copilot did not clear: earlier prompts are still in its history")
        self._usage = Usage(0, self._usage.limit)
        await self._hooks.start(self._id, cleared=True)

    async def close(self) -> None:
        opened, self._opened = self._opened, None
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                if opened:
                    await opened.abort()
                await self._client.stop()
        except Exception:
            with failing_as("Copilot could not be stopped"):
                await self._client.force_stop()
        finally:
            self._idle.set()
        if opened:
            await self._hooks.end(self._id)

    @property
    def _session(self) -> sdk.CopilotSession:
        if not self._opened:
            raise OutsideError("Copilot is not running")
        return self._opened

    async def _create_or_resume(self) -> sdk.CopilotSession:
        if not self._options["provider"] and not (await self._client.get_auth_status()).isAuthenticated:
            raise InputError(f"Copilot is not logged in; {_LOG_IN}")
        if not self._setup.conversation:
            # With a name it is saved at once, and can be resumed even if it never runs a turn.
            session = await self._client.create_session(session_id=self._id, name=self._id, **self._options)
            self._setup.observer.identified(self._id)
            return session
        if not await self._client.get_session_metadata(self._id):
            raise InputError(
                f"Copilot no longer has the conversation {self._id}; put it back under "
                "~/.copilot/session-state, or delete the session and start it again"
            )
        # The queue delivers an unfinished prompt again, so the runtime must not go on with it too.
        return await self._client.resume_session(self._id, continue_pending_work=False, **self._options)

    async def _until_idle(self) -> None:
        """Wait, and ping meanwhile, since no event tells of a runtime that has died."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), _PING_SECONDS)
                self._idle.clear()
                return
            await asyncio.wait_for(self._client.ping(), _PONG_SECONDS)

    async def _first_prompt(self) -> str:
        """Return the first prompt's id. `get_events` would bring the whole history into this process."""
        request = rpc.EventLogReadRequest(types=["user.message"], max=1, include_ephemeral=False)
        while not (page := await self._session.rpc.event_log.read(request)).events and page.has_more:
            request.cursor = page.cursor
        return str(page.events[0].id) if page.events else ""

    def _take(self, event: events.SessionEvent) -> None:
        match event.data:
            case events.ToolExecutionStartData() as call:
                self._calls[call.tool_call_id] = call
            case events.ToolExecutionCompleteData(tool_call_id=id, error=why):
                # A failure has its hook, and the gate's own denials have been told.
                begun = self._calls.pop(id, None)
                if begun and why and why.code != "failure" and _OUR_DENIAL not in why.message:
                    self._hooks.refused(begun.tool_name, begun.arguments, why.message)
            case _ if event.agent_id:
                pass
            case events.AssistantMessageData(content=text):
                self._hooks.answers.hear(text)
            case events.SessionUsageInfoData(current_tokens=tokens, token_limit=limit):
                self._usage = Usage(tokens, limit)
            case events.AssistantUsageData(input_tokens=int(read), output_tokens=written):
                self._usage = Usage(read + (written or 0), self._usage.limit)
            case events.SessionCompactionStartData():
                self._checkpoint = asyncio.create_task(self._hooks.before_compaction(self._id))
            case events.SessionCompactionCompleteData(success=True):
                self._hooks.compacted()
            case events.SessionErrorData() as error:
                self._error = error
            case (
                events.UserMessageData(message_id=prompt)
                | events.SessionWarningData(originating_message_id=prompt)
            ):
                self._begun.add(prompt)
            # The session as a whole is not idle while a server that the agent started is running.
            case events.AssistantIdleData():
                self._ended |= self._begun
                self._begun.clear()
                self._idle.set()
            case events.SessionIdleData():
                self._calls.clear()
                self._idle.set()

    def _failure(self, error: events.SessionErrorData) -> StilltrueError:
        said = quoted(error.message)
        if error.error_type in ("authentication", "authorization") or error.status_code == 401:
            fix = "set a key that it accepts" if self._options["provider"] else _LOG_IN
            return InputError(f"Copilot is not logged in ({said}); {fix}, then resume the session")
        if error.error_type == "quota":
            return InputError(f"Copilot's quota is used up ({said}); see to that, then resume the session")
        if error.status_code == 404:
            return InputError(f"the model was not found ({said}); resume the session with another --model")
        return OutsideError(f"Copilot failed: {said}")
