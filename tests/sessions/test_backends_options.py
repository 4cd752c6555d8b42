"""What the SDKs are asked for, where offline no request to the model would show it."""

import asyncio
from importlib import import_module
from types import SimpleNamespace

import pytest

from stilltrue.daemon.backend import Setup, Tool
from stilltrue.errors import InputError

pytestmark = pytest.mark.sdks

SETUP = Setup("work", "", ".", "", "default", None, "", (), None)


@pytest.fixture
def options(monkeypatch):
    for name in ("COPILOT_MODEL", "COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_MODEL_ID"):
        monkeypatch.delenv(name, raising=False)
    return import_module("stilltrue.daemon.backends.copilot")


@pytest.mark.parametrize(
    ("memory", "sent"), [(None, None), (True, {"enabled": True}), (False, {"enabled": False})]
)
def test_the_memory_switch_reaches_the_runtime(options, memory, sent):
    assert options.sdk_options(SETUP._replace(memory=memory), None)["memory"] == sent


def test_the_sessions_model_comes_before_the_variable_and_a_provider_needs_one(options, monkeypatch):
    monkeypatch.setenv("COPILOT_PROVIDER_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(InputError, match="give --model, or set COPILOT_MODEL"):
        options.sdk_options(SETUP, None)
    monkeypatch.setenv("COPILOT_MODEL", "usual")
    assert options.sdk_options(SETUP, None)["model"] == "usual"
    assert options.sdk_options(SETUP._replace(model="chosen"), None)["model"] == "chosen"


@pytest.mark.parametrize(
    "asked",
    [
        {"kind": "hook"},
        {"kind": "extension-management"},
        {"kind": "one of a later release"},
        {"kind": "shell", "managed_approval_required": True},
        {"kind": "shell", "request_sandbox_bypass": True},
    ],
)
def test_what_was_meant_for_a_person_is_refused(options, asked):
    assert options.permit(SimpleNamespace(**asked), None).kind == "reject"


@pytest.mark.parametrize(
    ("called", "judged"),
    [("mcp__session__irc_send", "irc_send"), ("mcp__session__x__drop", "mcp__session__x__drop")],
)
def test_only_the_sessions_own_tools_lose_claudes_prefix(called, judged):
    async def callback(_, payload):
        names.append(payload["tool_name"])
        return {}

    names, setup = [], SETUP._replace(tools=[Tool("irc_send", "", {}, None)])
    made = import_module("stilltrue.daemon.backends.claude").sdk_options(setup, "", callback)
    asyncio.run(made.hooks["PreToolUse"][0].hooks[0]({"tool_name": called}))
    assert names == [judged]


def test_a_claude_that_calls_a_tool_and_has_fired_no_hook_is_halted():
    async def messages():
        yield claude.sdk.AssistantMessage([claude.sdk.ToolUseBlock("1", "Read", {})], "model")

    async def turn():
        backend._awaited = "1", (result := asyncio.Future())
        await backend._read(SimpleNamespace(receive_messages=messages))
        await result

    claude = import_module("stilltrue.daemon.backends.claude")
    backend = claude.Claude(SETUP, "")
    with pytest.raises(InputError, match="runs no hooks"):
        asyncio.run(turn())
