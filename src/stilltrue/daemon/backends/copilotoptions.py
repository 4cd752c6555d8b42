"""Turns a session's `Setup` into the Copilot SDK's options, for both creating and resuming."""

import os
from collections.abc import Awaitable, Callable
from typing import Any

import copilot as sdk
from copilot import rpc

from stilltrue.base.fields import Json
from stilltrue.daemon.backend import Setup, Tool
from stilltrue.daemon.backends import provider, shared
from stilltrue.errors import InputError

Callback = Callable[[str, Json], Awaitable[dict[str, Any]]]

_EVENTS = {
    "on_user_prompt_submitted": "user-prompt",
    "on_pre_tool_use": "pre-tool",
    "on_post_tool_use": "post-tool",
    "on_post_tool_use_failure": "post-tool",
    "on_subagent_start": "subagent-start",
    "on_agent_stop": "stop",
}


def client(setup: Setup, conversation: str, runtime: str) -> sdk.CopilotClient:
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


def session(setup: Setup, callback: Callback) -> dict[str, Any]:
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
    """The gate has passed the call by now. What a person was to be asked, by someone's choice, is refused."""
    is_routine = request.kind in ("shell", "read", "write", "url", "mcp", "custom-tool", "memory")
    leaves_sandbox = getattr(request, "request_sandbox_bypass", False)
    if is_routine and not leaves_sandbox and not getattr(request, "managed_approval_required", False):
        return rpc.PermissionDecisionApproveOnce()
    return rpc.PermissionDecisionReject(shared.NOBODY_TO_ASK)
