"""A session's `Setup`, as the Claude Agent SDK's options."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, cast

import claude_agent_sdk as sdk

from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Setup, Tool
from stilltrue.daemon.backends import inherited, turns

Callback = Callable[[str, Json], Awaitable[dict[str, Any]]]

AFTER_CALLS = "after-calls"
"""The one event that also follows a call that Claude Code refused by itself."""

_SERVER = "session"
_EVENTS = {
    # It fires after a compaction, and not at a start.
    "SessionStart": "session-start",
    "UserPromptSubmit": "user-prompt",
    "PreToolUse": "pre-tool",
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


def of(setup: Setup, conversation: str, callback: Callback) -> sdk.ClaudeAgentOptions:
    own = sdk.create_sdk_mcp_server(_SERVER, tools=[_tool(each) for each in setup.tools])
    # Otherwise the agent would have to search for these tools before it could call them.
    servers: dict[str, Any] = {_SERVER: {**own, "alwaysLoad": True}}
    environment = inherited.environment(setup, conversation) | _WITH_HOOKS
    # Here too, since the variables in a repository's settings would otherwise replace ours.
    settings: dict[str, object] = {"env": dict(environment)}
    if (memory := setup.memory) is False:
        settings["disabledMcpjsonServers"] = [inherited.SERVER]
    else:
        servers[inherited.SERVER] = inherited.server(setup)
    if memory is not None:
        # The setting ranks below an organisation's. A variable of "0" would force memory on above that.
        settings["autoMemoryEnabled"] = memory
        environment["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "" if memory else "1"
    names = {f"mcp__{_SERVER}__{each.name}": each.name for each in setup.tools}
    hooks = {name: [_matcher(event, callback, names)] for name, event in _EVENTS.items()}
    return sdk.ClaudeAgentOptions(
        cwd=setup.folder,
        model=setup.model or None,
        # A snapshot would keep the first run's prompt on resume, and with it that run's memory.
        system_prompt={
            "type": "preset",
            "preset": "claude_code",
            "append": setup.instructions,
            "snapshot": False,
        },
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
        text, failed = await turns.run(tool, arguments)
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
        allowed = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        return {"hookSpecificOutput": allowed | answer.get("hookSpecificOutput", {})}

    return sdk.HookMatcher(hooks=[handle], on_failure="block" if event == "pre-tool" else None)


async def _refuse(
    _tool: str, _arguments: Json, context: sdk.ToolPermissionContext
) -> sdk.PermissionResultDeny:
    """What is still asked after the gate's yes is meant for a person: an `ask` rule, or a safety check."""
    return sdk.PermissionResultDeny(message=f"{context.decision_reason or ''}\n{turns.NOBODY_TO_ASK}".strip())
