"""Where hosts differ: long output, Claude's hooks under other hosts, and Cursor."""

import json
import re

import pytest

LONG = "".join(f"line {n} of the build\n" for n in range(1300)) + "error: the linker broke"


def replaced(agent, output, **changes):
    sample, result = agent.result(output)
    answer = agent.fire("post-tool", sample, **result | changes)
    return (
        {
            "claude": lambda: answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"],
            "copilot": lambda: answer["modifiedResult"]["textResultForLlm"],
        }.get(agent.host, lambda: answer["reason"])()
        if answer
        else ""
    )


def test_long_output_becomes_a_preview_that_leads_to_the_rest(agent, cli):
    preview = replaced(agent, LONG)
    assert len(preview) < 3500
    assert ("line 0 " in preview, "linker broke" in preview, "line 700 " in preview) == (True, True, False)
    assert "line 700 " in cli("output", re.search(r"saved as (\w+)", preview)[1], "--search", "700").out


def test_the_limit_is_20_kib_and_can_be_set(repo, agent):
    agent.start()
    assert replaced(agent, LONG[:20_300]) == ""
    repo.configure("context: {output_kib: 10}")
    assert "saved as" in replaced(agent, LONG[:20_300])


def test_what_the_host_has_cut_is_left_alone(repo, started):
    repo.configure("context: {output_kib: 10}")
    assert replaced(started(), "", tool_response={"stdout": LONG, "persistedOutputPath": "/saved"}) == ""
    assert replaced(started("codex"), f"Warning: truncated output (original token count: 9)\n{LONG}") == ""
    assert replaced(started("copilot"), f"Output too large to read at once (29 KB).\n{LONG}") == ""


def test_a_file_that_was_asked_for_and_an_image_are_left_whole(started):
    assert started("gemini").fire("post-tool", "post-tool-read", tool_response={"llmContent": LONG}) == {}
    blocks = [{"type": "text", "text": LONG}, {"type": "image", "data": "AAAA"}]
    assert started().fire("post-tool", "post-tool-mcp", tool_response=blocks) == {}
    answer = started().fire("post-tool", "post-tool-mcp", tool_response=blocks[:1])
    assert "saved as" in answer["hookSpecificOutput"]["updatedToolOutput"][0]["text"]


def test_source_that_the_shell_shows_is_left_whole_but_a_log_is_not(repo, claude):
    claude.start()
    repo.write("build.log", LONG)
    assert replaced(claude, LONG, tool_input={"command": "cd src && sed -n 1,2000p pay.py"}) == ""
    assert "saved as" in replaced(claude, LONG, tool_input={"command": "cat build.log"})


def test_gemini_gets_context_inside_a_replacement(repo, session):
    repo.remember("When the linker broke, clear the cache")
    assert "clear the cache" in replaced(session("gemini"), LONG)


def test_a_failure_is_answered_under_its_own_event_name(repo, claude):
    repo.remember("ENOSPC means that the cache is full")
    answer = claude.fire("post-tool", "post-tool-failure", error="Exit code 1\nENOSPC")
    assert answer["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"


def test_claudes_hooks_answer_copilot_in_its_form_unless_it_has_its_own(session, cli, rule):
    def start():
        copilot = session("copilot")
        return copilot.send("session-start", copilot.payload("session-start", "copilot-pascal"), to="claude")

    assert rule in start()["additionalContext"]
    cli("init", "--host", "copilot")
    assert start() == {}


@pytest.mark.parametrize("host", ["claude", "copilot", "copilot-pascal", "codex", "gemini"])
def test_every_real_payload_is_understood(repo, session, rule, host, request, monkeypatch):
    if host.startswith("copilot"):
        monkeypatch.setenv("COPILOT_CLI", "1")
    agent = session(host.partition("-")[0])
    events = ("session-start", "subagent-start", "user-prompt", "pre-tool", "post-tool", "pre-compact")
    for sample in sorted((request.path.parent / "payloads" / host).iterdir()):
        event = next((event for event in events if sample.stem.startswith(event)), sample.stem)
        agent.send(event, agent.payload(sample.stem, host))
    (use,) = repo.context.stats().hosts
    assert (use.errors, use.tokens > 0) == (0, True)


@pytest.fixture
def cursor(repo, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = {"conversation_id": "c1", "cursor_version": "3", "workspace_roots": [str(repo.path)]}
    return lambda event, to="cursor", **fields: session("cursor").send(event, common | fields, to)


def test_cursor_is_briefed_at_the_start_and_after_a_compaction(cursor, rule):
    assert rule in cursor("session-start")["additional_context"]
    assert cursor("pre-compact") == cursor("user-prompt", prompt="go on") == cursor("pre-tool") == {}
    assert rule in cursor("post-tool", tool_name="Shell")["additional_context"]


def test_cursor_is_briefed_on_facts_only_while_there_are_few(repo, cursor, fact, rule):
    brief = cursor("session-start")["additional_context"]
    assert (brief.count("thirty seconds"), brief.count(rule)) == (1, 1)
    for number in range(10):
        repo.remember(f"Queue {number} belongs to team {number}", keep_both=True)
    assert "thirty seconds" not in cursor("session-start", conversation_id="next")["additional_context"]


def test_cursor_gets_a_prompts_memories_after_its_next_tool(repo, cursor):
    cursor("session-start")
    repo.remember("Card charges time out after thirty seconds")
    assert cursor("user-prompt", prompt="why do card charges time out?") == {}
    assert "thirty seconds" in cursor("post-tool", tool_name="Grep")["additional_context"]


def test_cursor_is_asked_for_lessons_with_a_follow_up(cursor):
    shell = {"tool_name": "Shell", "tool_input": {"command": "make test"}}
    for _ in range(3):
        cursor("post-tool", **shell, error_message="exit 2")
        cursor("post-tool", **shell, tool_output=json.dumps({"exitCode": 0, "stdout": "ok"}))
    assert cursor("stop", status="aborted") == cursor("stop", status="completed", loop_count=1) == {}
    assert "`make test` failed" in cursor("stop", status="completed", loop_count=0)["followup_message"]


def test_cursor_can_replace_only_mcp_output(cursor):
    cursor("session-start")
    output = json.dumps({"content": [{"type": "text", "text": LONG}]})
    assert cursor("post-tool", tool_name="Shell", tool_output=json.dumps({"stdout": LONG})) == {}
    assert "saved as" in str(cursor("post-tool", tool_name="MCP:logs", tool_output=output))


def test_claudes_hooks_are_silent_under_a_cursor_that_has_its_own(repo, cursor, rule):
    repo.write(".cursor/hooks.json", '{"hooks": {"stop": [{"command": "stilltrue hook cursor stop"}]}}')
    assert cursor("session-start", to="claude") == {}
