"""Drives an agent through the Claude Agent SDK."""

import asyncio
import json
import re
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast
from uuid import uuid4

import claude_agent_sdk as sdk

from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Answer, Setup, Tool, Usage
from stilltrue.daemon.backends import shared
from stilltrue.daemon.backends.shared import Callback, Hooks, failing_as, quoted
from stilltrue.errors import InputError, OutsideError, StilltrueError
from stilltrue.hosts.host import text_of

AFTER_CALLS = "after-calls"
"""The one event that also follows a call that Claude Code refused by itself."""

_SERVER = "session"
_EVENTS = {
    # It fires after a compaction, and not at a start.
    "SessionStart": "session-start",
    "UserPromptSubmit": "user-prompt",
    "PreToolUse": "pre-tool",
    "PreSkillShellCommand": "pre-tool",
    "PostToolUse": "post-tool",
    "PostToolUseFailure": "post-tool",
    "PostToolBatch": AFTER_CALLS,
    "SubagentStart": "subagent-start",
    "PreCompact": "pre-compact",
    "Stop": "stop",
}
_NEED_A_PERSON = ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
_BYPASS_THE_QUEUE = ("CronCreate", "ScheduleWakeup")
# In bare mode no callback fires, and so the gate would see nothing.
_WITH_HOOKS = {"CLAUDE_CODE_SIMPLE": "0"}
# The SDK's own limit of 1 MiB ends the session at the first large image.
_MAX_MESSAGE_BYTES = 64 * 2**20


def sdk_options(setup: Setup, conversation: str, callback: Callback) -> sdk.ClaudeAgentOptions:
    own = sdk.create_sdk_mcp_server(_SERVER, tools=[_tool(each) for each in setup.tools])
    # Otherwise the agent would have to search for these tools before it could call them.
    servers: dict[str, Any] = {_SERVER: {**own, "alwaysLoad": True}}
    environment = shared.environment(setup, conversation) | _WITH_HOOKS
    # Here too, since the variables in a repository's settings would otherwise replace ours.
    settings: dict[str, object] = {"env": dict(environment)}
    if (memory := setup.memory) is False:
        settings["disabledMcpjsonServers"] = [shared.SERVER]
    else:
        servers[shared.SERVER] = shared.mcp_server(setup)
    if memory is not None:
        # The setting ranks below an organisation's. A variable of "0" would force memory on above that.
        settings["autoMemoryEnabled"] = memory
        environment["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "" if memory else "1"
    names = {f"mcp__{_SERVER}__{each.name}": each.name for each in setup.tools}
    hooks = {name: [_matcher(event, callback, names)] for name, event in _EVENTS.items()}
    # A snapshot would keep the first run's prompt on resume, and with it that run's memory.
    prompt: Any = {"type": "preset", "preset": "claude_code", "append": setup.instructions, "snapshot": False}
    return sdk.ClaudeAgentOptions(
        cwd=setup.folder,
        model=setup.model or None,
        system_prompt=prompt,
        mcp_servers=servers,
        strict_mcp_config=setup.mode == "empty",
        setting_sources=[] if setup.mode == "empty" else None,
        settings=json.dumps(settings),
        env=environment,
        hooks=cast(Any, hooks),
        permission_mode="default",
        can_use_tool=_refuse,
        disallowed_tools=[*_NEED_A_PERSON, *_BYPASS_THE_QUEUE],
        max_buffer_size=_MAX_MESSAGE_BYTES,
    )


def _tool(tool: Tool) -> sdk.SdkMcpTool[Any]:
    async def handle(arguments: object) -> dict[str, Any]:
        text, failed = await shared.run_tool(tool, arguments)
        return {"content": [{"type": "text", "text": text}], "is_error": failed}

    return sdk.SdkMcpTool(tool.name, tool.description, {"properties": {}, **tool.schema}, handle)


def _matcher(event: str, callback: Callback, own_tools: dict[str, str]) -> sdk.HookMatcher:
    async def handle(payload: Any, *_: object) -> Any:
        # A contract names one of the session's tools in the same way on every backend.
        tool = str(payload.get("tool_name", ""))
        answer = await callback(event, {**payload, "tool_name": own_tools.get(tool, tool)})
        if event != "pre-tool":
            return answer
        # The gate's yes stands in for routine questions, and only its yes does. Settings still deny and ask.
        name = payload.get("hook_event_name", "PreToolUse")
        allowed = {"hookEventName": name, "permissionDecision": "allow"}
        return {"hookSpecificOutput": allowed | answer.get("hookSpecificOutput", {})}

    return sdk.HookMatcher(hooks=[handle], on_failure="block" if event == "pre-tool" else None)


async def _refuse(
    _tool: str, _arguments: Json, context: sdk.ToolPermissionContext
) -> sdk.PermissionResultDeny:
    """Refuse what is still asked after the gate's yes, since that is meant for a person."""
    message = f"{context.decision_reason or ''}\n{shared.NOBODY_TO_ASK}"
    return sdk.PermissionResultDeny(message=message.strip())


_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_LOOKS, _LOOK_SECONDS = 40, 0.05
_NO_HOOKS = (
    "Claude Code runs no hooks here, so the gate cannot judge its calls; "
    "remove the setting or variable that turns them off, then resume the session"
)
_LOG_IN = "run 'claude auth login', or set ANTHROPIC_API_KEY"


class Claude:
    def __init__(self, setup: Setup, runtime: str) -> None:
        self._setup, self._runtime = setup, runtime
        self._hooks = Hooks("claude", setup)
        self._id = setup.conversation
        self._is_saved = bool(setup.conversation)
        self._client: sdk.ClaudeSDKClient | None = None
        self._reader: asyncio.Task[None] | None = None
        self._awaited: tuple[str, asyncio.Future[sdk.ResultMessage]] | None = None
        self._calls: dict[str, sdk.ToolUseBlock] = {}
        self._reported: set[str] = set()
        self._complaints: deque[str] = deque(maxlen=3)
        self._usage = Usage()
        self._error = ""
        self._was_compacted = self._was_interrupted = self._has_hooks = False

    async def open(self) -> None:
        await self._connect()
        await self._hooks.start(self._id)

    async def turn(self, prompt: str) -> Answer:
        self._hooks.answers.begin()
        # Otherwise `/clear` in a prompt would be obeyed, and `@path` would read a file without the gate.
        result = await self._send(prompt, verbatim="@" in prompt or prompt.lstrip().startswith("/"))
        for _ in range(_LOOKS):
            self._note_if_saved()
            if self._is_saved:
                break
            await asyncio.sleep(_LOOK_SECONDS)
        if result.is_error and not self._was_interrupted:
            raise self._failure(result)
        limits = [each.get("contextWindow", 0) for each in (result.model_usage or {}).values()]
        return Answer(self._hooks.answers.answer, self._usage._replace(limit=max(limits, default=0)))

    async def interrupt(self) -> None:
        if self._client and self._awaited:
            self._was_interrupted = True
            with failing_as("Claude Code could not be interrupted"):
                await self._client.interrupt()

    async def compact(self, keep: str) -> None:
        self._was_compacted = False
        result = await self._send(f"/compact {keep}".strip(), verbatim=False)
        is_too_short = re.search("(?i)(no|not enough) messages to compact", result.result or "")
        if is_too_short and not self._was_compacted:
            return
        if result.is_error:
            raise self._failure(result)
        if not self._was_compacted:
            raise OutsideError(f"Claude Code did not compact: {quoted(result.result or 'it gave no reason')}")
        self._usage = Usage()

    async def clear(self) -> None:
        """Start a new process, since `/clear` picks an id that the file hooks were not told."""
        await self._disconnect()
        self._id, self._is_saved, self._usage = "", False, Usage()
        self._setup.observer.identified("")
        await self._connect()
        await self._hooks.start(self._id, cleared=True)

    async def close(self) -> None:
        if self._client:
            await self._disconnect()
            await self._hooks.end(self._id)

    async def _connect(self) -> None:
        self._id = self._id or str(uuid4())
        self._has_hooks = False
        options = sdk_options(self._setup, self._id, self._callback)
        options.cli_path, options.stderr = self._runtime, self._complaints.append
        options.resume, options.session_id = (self._id, None) if self._is_saved else (None, self._id)
        client = sdk.ClaudeSDKClient(options)
        try:
            await client.connect()
        except BaseException as error:
            await client.disconnect()
            if isinstance(error, Exception):
                raise self._ended(error) from error
            raise
        self._client, self._reader = client, asyncio.create_task(self._read(client))

    async def _disconnect(self) -> None:
        with suppress(StilltrueError, TimeoutError):
            async with asyncio.timeout(2):
                await self.interrupt()
        client, self._client = self._client, None
        if client:
            with failing_as("Claude Code could not be stopped"):
                await client.disconnect()
        if self._reader:
            self._reader.cancel()
            await asyncio.wait([self._reader])

    async def _send(self, text: str, *, verbatim: bool) -> sdk.ResultMessage:
        if not (self._client and self._reader) or self._reader.done():
            raise self._ended()
        id, result = self._awaited = str(uuid4()), asyncio.Future[sdk.ResultMessage]()
        self._error, self._was_interrupted = "", False

        async def message() -> AsyncIterator[dict[str, Any]]:
            content = {"role": "user", "content": text}
            yield {"type": "user", "uuid": id, "message": content, "client_composed": verbatim}

        try:
            with failing_as("Claude Code did not take the prompt"):
                await self._client.query(message())
            return await result
        finally:
            self._awaited = None
            self._reported.intersection_update(self._calls)

    async def _read(self, client: sdk.ClaudeSDKClient) -> None:
        """Read between prompts too, since a background command that ends starts a turn of its own."""
        cause = None
        try:
            async for message in client.receive_messages():
                self._take(message)
        except Exception as error:
            cause = error
        finally:
            if self._awaited and not self._awaited[1].done():
                self._awaited[1].set_exception(self._ended(cause))

    def _take(self, message: sdk.Message) -> None:
        match message:
            case sdk.AssistantMessage():
                self._take_reply(message)
            case sdk.UserMessage(content=list(blocks)):
                for block in blocks:
                    if isinstance(block, sdk.ToolResultBlock):
                        self._take_result(block)
            case sdk.SystemMessage(subtype="compact_boundary"):
                self._was_compacted = True
            case sdk.ResultMessage() if self._awaited and not self._awaited[1].done():
                id, result = self._awaited
                answered = message.user_message_uuids or [message.user_message_uuid or ""]
                if id in answered or not (any(answered) or message.origin):
                    result.set_result(message)

    def _take_reply(self, message: sdk.AssistantMessage) -> None:
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock):
                # The prompt's own hook comes before any reply.
                if not self._has_hooks:
                    raise InputError(_NO_HOOKS)
                self._calls[block.id] = block
        if message.parent_tool_use_id:
            return
        self._error = message.error or ""
        if message.error or message.model == "<synthetic>":
            return
        if tokens := sum((message.usage or {}).get(kind) or 0 for kind in _TOKENS):
            self._usage = Usage(tokens)
        for block in message.content:
            if isinstance(block, sdk.TextBlock):
                self._hooks.answers.hear(block.text)

    def _take_result(self, block: sdk.ToolResultBlock) -> None:
        """Report a call that Claude Code refused by itself. No hook fires, and an agent can loop on those."""
        call = self._calls.pop(block.tool_use_id, None)
        if call and block.is_error and call.id not in self._reported:
            self._hooks.refused(call.name, call.input, text_of(block.content))
        self._reported.discard(block.tool_use_id)

    async def _callback(self, event: str, payload: Json) -> dict[str, Any]:
        self._has_hooks = True
        if event == AFTER_CALLS:
            self._note_if_saved()
            said = "" if payload.get("agent_id") else self._hooks.take_held()
            context = {"hookEventName": payload["hook_event_name"], "additionalContext": said}
            return {"hookSpecificOutput": context} if said else {}
        answer = await self._hooks.answer(event, payload)
        if event == "post-tool" or answer.get("hookSpecificOutput", {}).get("permissionDecision"):
            self._reported.add(payload.get("tool_use_id", ""))
        return answer

    def _note_if_saved(self) -> None:
        """Claude Code saves a moment late, and refuses to resume an id for which it has no message."""
        if not self._is_saved and sdk.get_session_messages(self._id, self._setup.folder, limit=1):
            self._is_saved = True
            self._setup.observer.identified(self._id)

    def _failure(self, result: sdk.ResultMessage) -> StilltrueError:
        said = quoted(result.result or "; ".join(result.errors or ()) or result.subtype)
        if self._error == "authentication_failed" or result.api_error_status == 401:
            return InputError(f"Claude Code is not logged in ({said}); {_LOG_IN}, then resume the session")
        if self._error == "billing_error":
            return InputError(f"Claude's account cannot pay ({said}); see to that, then resume the session")
        if result.api_error_status == 404:
            return InputError(f"the model was not found ({said}); resume the session with another --model")
        return OutsideError(f"Claude failed: {said}")

    def _ended(self, cause: Exception | None = None) -> StilltrueError:
        if isinstance(cause, StilltrueError):
            return cause
        said = quoted(" ".join((*self._complaints, str(cause or ""))))
        if "No conversation found" in said:
            return InputError(
                f"Claude Code no longer has the conversation {self._id}; put it back under "
                "~/.claude/projects, or delete the session and start it again"
            )
        return OutsideError(f"Claude Code has ended: {said or 'it gave no reason'}")
