"""What the backends do that needs no SDK. `tests/e2e/test_sessions.py` drives the real ones."""

import asyncio
import json
import sys
import threading
from importlib.machinery import ModuleSpec

import pytest

from stilltrue import repository
from stilltrue.daemon import backends
from stilltrue.daemon.backend import Setup, Tool
from stilltrue.daemon.backends import provider, shared
from stilltrue.errors import InputError, OutsideError, StilltrueWarning
from stilltrue.gate import enabled
from stilltrue.hooks import doubles, gating
from stilltrue.hooks import run as hook
from stilltrue.sessions import runtimes

CONSTRAINT = "Never use a float for money."
URL = {"COPILOT_PROVIDER_BASE_URL": "http://127.0.0.1:1/v1"}


class Observer:
    def __init__(self):
        self.uses, self.texts, self.whisper = [], [], ""

    def used(self, use):
        self.uses.append(use)
        whisper, self.whisper = self.whisper, ""
        return whisper

    def said(self, text):
        self.texts.append(text)


def broken(*_):
    raise ZeroDivisionError("broken")


def tool(name, run=broken, **more):
    return Tool(name, "", {}, run, **more)


class Agent:
    """Calls the hooks as Copilot's SDK does."""

    def __init__(self, repo, memory=None):
        self.observer, self.folder = Observer(), str(repo.path)
        tools = [tool("compact_context"), tool("irc_send", acts=True)]
        self.setup = Setup("work", "", self.folder, "", "default", memory, "", tools, self.observer)
        self.hooks = shared.Hooks("copilot", self.setup)

    def fire(self, event, **payload):
        return asyncio.run(self.hooks.answer(event, {"sessionId": "one", "cwd": self.folder, **payload}))

    def call(self, name, event="pre-tool", **payload):
        return self.fire(event, toolName=name, toolArgs={"command": "ls", "path": "a.py"}, **payload)

    def hears(self, prompt="Go on"):
        return self.fire("user-prompt", prompt=prompt).get("additionalContext", "")


@pytest.fixture
def agent(repo):
    repo.remember(CONSTRAINT, kind="constraint")
    return Agent(repo)


def test_a_gate_that_raises_denies(agent, monkeypatch):
    monkeypatch.setattr(gating, "decide", broken)
    with pytest.warns(StilltrueWarning, match="ZeroDivisionError"):
        assert agent.call("bash")["permissionDecision"] == "deny"


@pytest.mark.filterwarnings("ignore::stilltrue.errors.StilltrueWarning")
def test_a_payload_that_cannot_be_read_denies(agent):
    assert agent.call(["bash"])["permissionDecision"] == "deny"


def test_an_observer_that_raises_does_not_lift_a_denial(agent, repo):
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    agent.observer.used = broken
    with pytest.warns(StilltrueWarning):
        assert agent.call("bash")["permissionDecision"] == "deny"


def test_a_contract_judges_only_those_of_the_sessions_tools_that_act(agent, repo):
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    assert "permissionDecision" not in agent.call("compact_context")
    assert agent.call("irc_send")["permissionDecision"] == "deny"


def test_the_gate_follows_an_agent_that_has_left_the_repository(agent, repo, tmp_path):
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    assert agent.call("bash", cwd=str(tmp_path))["permissionDecision"] == "deny"


def test_a_question_is_a_denial_that_names_the_request_and_carries_a_whisper(agent, repo):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    agent.observer.whisper = "Slow down"
    answer = agent.call("bash")
    assert answer["permissionDecision"] == "deny"
    assert f"gate approve {repo.gate.requests()[0].id}" in answer["permissionDecisionReason"]
    assert "Slow down" in answer["permissionDecisionReason"]
    assert [use.failed for use in agent.observer.uses] == [True]


def test_only_a_write_that_worked_changes_files(agent):
    agent.call("edit", "post-tool", toolResult={"textResultForLlm": "Edited"})
    agent.call("edit", "post-tool", error="No such file")
    agent.call("bash", "post-tool", toolResult={"textResultForLlm": "<completed with exit code 0>"})
    seen = [(use.failed, use.changes_files) for use in agent.observer.uses]
    assert seen == [(False, True), (True, False), (False, False)]


def test_a_whisper_gets_through_when_memory_raises_or_hangs(agent, monkeypatch):
    def whispered():
        agent.observer.whisper = "Slow down"
        return agent.hooks.answer("post-tool", {"toolName": "bash", "toolArgs": {}})

    async def while_it_hangs():
        try:
            return await whispered()
        finally:
            over.set()

    monkeypatch.setattr(hook, "add_context", broken)
    with pytest.warns(StilltrueWarning, match="ZeroDivisionError"):
        assert asyncio.run(whispered()) == {"additionalContext": "Slow down\n"}
    over = threading.Event()
    monkeypatch.setattr(hook, "add_context", lambda *_: over.wait())
    monkeypatch.setattr(shared, "MEMORY_SECONDS", 0.01)
    with pytest.warns(StilltrueWarning, match="did not answer"):
        assert asyncio.run(while_it_hangs()) == {"additionalContext": "Slow down\n"}


def test_a_whisper_that_the_main_agent_could_not_hear_waits_for_it(agent):
    agent.observer.whisper = "First"
    agent.hooks.refused("edit", {}, "Not read yet")
    agent.observer.whisper = "Second"
    assert "Second" in agent.call("bash", "post-tool", agentId="helper")["additionalContext"]
    assert agent.hears().startswith("First\nSecond\n")
    assert not agent.hears()


def test_the_brief_goes_once_into_each_window_and_again_after_a_restart(agent, repo):
    asyncio.run(agent.hooks.start("one"))
    assert [CONSTRAINT in agent.hears() for _ in range(2)] == [True, False]
    agent.hooks.compacted()
    assert [CONSTRAINT in agent.hears() for _ in range(2)] == [True, False]
    asyncio.run(agent.hooks.start("one", cleared=True))
    assert [CONSTRAINT in agent.hears() for _ in range(2)] == [True, False]
    asyncio.run((again := Agent(repo)).hooks.start("one"))
    assert [CONSTRAINT in again.hears() for _ in range(2)] == [True, False]


@pytest.mark.usefixtures("agent")
def test_with_memory_off_nothing_is_recalled_and_the_gate_still_judges(repo):
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    asyncio.run((forgetful := Agent(repo, memory=False)).hooks.start("one"))
    assert not forgetful.hears("What about a float for money?")
    assert forgetful.call("bash")["permissionDecision"] == "deny"


def test_file_hooks_stand_down_for_the_managed_conversation_alone(repo, monkeypatch):
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    monkeypatch.setenv(doubles.MANAGED, "managed")

    def answer(session):
        payload = {"session_id": session, "cwd": str(repo.path), "tool_name": "Bash", "tool_input": {}}
        return hook.run("claude", "pre-tool", json.dumps(payload).encode())

    assert not answer("managed")
    assert "deny" in answer("one that the agent started")


def test_a_variable_turns_memory_off_for_the_agents_own_commands(repo, cli, monkeypatch):
    repo.remember(CONSTRAINT)
    repo.configure("memory: {enabled: true}\n")
    monkeypatch.setenv("STILLTRUE_NO_MEMORY", "1")
    ran = cli("recall", "money")
    assert CONSTRAINT not in ran.out
    assert "STILLTRUE_NO_MEMORY" in ran.err


def test_the_reply_to_a_request_at_a_stop_does_not_replace_the_answer():
    speech = shared.AnswerBuffer(Observer())
    for text in ("Looking", "It is 42.", " "):
        speech.hear(text)
    speech.held_up()
    speech.hear("none")
    assert speech.answer == "It is 42.\n\nnone"
    speech.begin()
    assert not speech.answer


def test_a_tool_that_fails_tells_the_agent():
    async def refuse(_):
        raise InputError("too long")

    assert asyncio.run(shared.run_tool(tool("a", refuse), None)) == ("too long", True)
    assert asyncio.run(shared.run_tool(tool("a"), "text")) == ("the arguments must be a JSON object", True)
    with pytest.warns(StilltrueWarning):
        assert asyncio.run(shared.run_tool(tool("a"), {}))[1]


def test_an_sdks_error_becomes_one_masked_line():
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    with pytest.raises(OutsideError, match="It ended: refused") as raised, shared.failing_as("It ended"):
        raise RuntimeError(f"refused\n{token}")
    assert token not in str(raised.value)


def test_copilots_provider_variables_are_passed_on():
    given = {"TYPE": "Azure", "API_KEY": "k", "MAX_PROMPT_TOKENS": "9", "HEADERS": "A: b:c\\nD: e"}
    given |= {"AZURE_API_VERSION": "1", "WIRE_MODEL": "", "UNKNOWN": "x"}
    variables = {f"COPILOT_PROVIDER_{name}": value for name, value in given.items()}
    assert not provider.of(variables)
    assert provider.of(URL | variables) == {
        "type": "azure",
        "base_url": "http://127.0.0.1:1/v1",
        "api_key": "k",
        "max_prompt_tokens": 9,
        "headers": {"A": "b:c", "D": "e"},
        "azure": {"api_version": "1"},
    }


@pytest.mark.parametrize("name", ["TYPE", "WIRE_API", "MAX_OUTPUT_TOKENS", "HEADERS"])
def test_a_bad_provider_variable_is_named(name):
    with pytest.raises(InputError, match=f"COPILOT_PROVIDER_{name}"):
        provider.of(URL | {f"COPILOT_PROVIDER_{name}": "nonsense"})


@pytest.fixture
def sdk(tmp_path, monkeypatch):
    """The folder of an installed SDK, which is all that is on PATH."""
    spec = ModuleSpec("sdk", None, origin=str(tmp_path / "__init__.py"))
    monkeypatch.setattr(runtimes, "find_spec", lambda _: spec)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("COPILOT_CLI_PATH", raising=False)
    return tmp_path


def program(path):
    path.parent.mkdir(exist_ok=True)
    path.touch(0o755)
    return str(path)


@pytest.mark.parametrize("spec", [None, ModuleSpec("a folder", None)])
@pytest.mark.parametrize("kind", runtimes.KINDS)
def test_a_missing_sdk_names_its_extra(kind, spec, monkeypatch):
    monkeypatch.setattr(runtimes, "find_spec", lambda _: spec)
    with pytest.raises(InputError, match=rf'its .{kind}. extra.*pip install "\.\[{kind}\]"'):
        runtimes.require(kind)


@pytest.mark.parametrize("kind", runtimes.KINDS)
def test_a_missing_runtime_says_how_to_get_it_and_one_on_path_is_found(kind, sdk):
    with pytest.raises(InputError, match="npm install -g"):
        runtimes.require(kind)
    assert program(sdk / kind) == runtimes.require(kind)


def test_a_named_or_bundled_runtime_comes_before_path(sdk, monkeypatch):
    program(sdk / "claude"), program(sdk / "copilot")
    assert program(sdk / "_bundled/claude") == runtimes.require("claude")
    monkeypatch.setenv("COPILOT_CLI_PATH", str(sdk / "other"))
    with pytest.raises(InputError, match=r"COPILOT_CLI_PATH is .*other, which is not a program"):
        runtimes.require("copilot")
    assert program(sdk / "other") == runtimes.require("copilot")


def test_an_unknown_backend_or_an_sdk_that_cannot_load_is_refused(agent, sdk, monkeypatch):
    with pytest.raises(InputError, match="must be copilot or claude"):
        backends.make("codex", agent.setup)
    program(sdk / "claude")
    monkeypatch.delitem(sys.modules, "stilltrue.daemon.backends.claude", raising=False)
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    with pytest.raises(InputError, match=r"cannot load its SDK.*its 'claude' extra"):
        backends.make("claude", agent.setup)


def runs(agent, command):
    answer = agent.fire("pre-tool", toolName="bash", toolArgs={"command": command})
    return "permissionDecision" not in answer


def test_with_no_contract_the_starter_holds(agent, repo):
    assert [runs(agent, each) for each in ("ls", "sudo ls", "git push")] == [True, False, False]
    assert "permissionDecision" not in agent.call("irc_send")
    repo.gate.approve(repo.gate.requests()[0].id)
    assert runs(agent, "git push")


def test_an_unaccepted_contract_only_adds_to_the_starter(agent, repo):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy: {shell: {deny: [ls]}}\n")
    assert [runs(agent, each) for each in ("pwd", "ls", "frob")] == [True, False, False]
    repo.gate.accept()
    assert [runs(agent, each) for each in ("pwd", "ls", "frob")] == [True, False, True]


@pytest.mark.parametrize(("until", "passes"), [(enabled.UNTIL_PINNED, True), (enabled.UNTIL_ACCEPTED, False)])
def test_a_contract_that_reaches_the_default_branch_during_a_session_lifts_nothing(
    agent, repo, until, passes
):
    repo.write(".stilltrue/contract.yaml", "default: allow\n"), repo.commit()
    agent.hooks = shared.Hooks("copilot", agent.setup._replace(starter=until))
    assert runs(agent, "frob") == passes


def test_turning_the_gate_off_lifts_the_starter_and_no_contract(agent, repo):
    agent.hooks = shared.Hooks("copilot", agent.setup._replace(starter=""))
    assert runs(agent, "sudo ls")
    repo.write(".stilltrue/contract.yaml", "default: deny\n")
    assert not runs(agent, "ls")


def test_the_starter_holds_the_sessions_mcp_server_too(agent, repo, monkeypatch):
    repo.configure("checks: {unit: sudo ls}")
    for name, value in shared.mcp_server(agent.setup)["env"].items():
        monkeypatch.setenv(name, value)
    with repository.open(repo.path) as opened, pytest.raises(InputError, match="the starter contract"):
        repository.check_with_gate(opened, ["task", "check", "unit"])
