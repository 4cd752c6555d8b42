"""Each host's formats, and whose transcripts count. tests/e2e reads what the real hosts write."""

import hashlib
import json
import os
import sys
from importlib import import_module

import pytest

from stilltrue.git import Checkout
from stilltrue.transcripts import finding, records
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import Transcript, TranscriptError

STORY = [("user", "Use pnpm", ""), ("command", "npm test", "failed"), ("agent", "Sorry", "")]


def found(repo):
    return list(finding.find(OwnFolders(Checkout.find(repo.path)), finding.READERS))


def story(repo):
    own = OwnFolders(Checkout.find(repo.path))
    entries = (entry for transcript in found(repo) for entry in finding.read(transcript, own))
    return [(each.kind, each.text or each.paths, each.outcome) for each in entries]


def test_claude_has_only_the_users_own_words(repo, past):
    rejection = (
        "The user doesn't want to proceed with this tool use. To tell you how, the user said:\nNot there"
    )
    past.claude(
        [{"type": "summary", "summary": "Earlier"}],
        past.user(
            [{"type": "text", "text": text} for text in ("<ide_selection>x</ide_selection>", "Use pnpm")]
        ),
        past.shell("npm test", "Exit code 1", failed=True),
        past.agent("Sorry"),
        past.user("A skill", isMeta=True),
        past.user("A summary", isCompactSummary=True),
        past.user("A subagent's task", isSidechain=True),
        past.user("A task ended", origin={"kind": "task-notification"}),
        "<command-name>/clear</command-name><command-args></command-args>",
        "[stilltrue] Before you finish",
        past.call("Edit", {"file_path": "a.py"}, rejection, failed=True),
        "[Request interrupted by user]",
        [{"type": "queue-operation", "operation": "enqueue", "content": "And lint"}],
        [{"type": "queue-operation", "operation": "remove"}],
        [{"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And lint"}}],
        past.call("AskUserQuestion", {}, toolUseResult={"answers": {"Which?": "Both"}}),
    )
    assert story(repo) == [
        *STORY,
        *(("edit", ("a.py",), "rejected"), ("user", "Not there", ""), ("interrupt", (), "")),
        *(("user", "And lint", ""), ("tool", "AskUserQuestion", "passed")),
        *(("agent", "Which?", ""), ("user", "Both", "")),
    ]


def codex_records(folder, **session):
    def item(**payload):
        return {"type": "response_item", "payload": payload}

    asked = "# Context from my IDE setup:\n## Open tabs: a.py\n## My request for Codex:\nUse pnpm"
    return [
        {"type": "session_meta", "payload": {"cwd": str(folder), "source": "cli"} | session},
        item(type="message", role="user", content=[{"text": "Injected"}]),
        {"type": "event_msg", "payload": {"type": "user_message", "message": asked}},
        item(type="function_call", name="exec_command", arguments='{"cmd": "npm test"}', call_id="a"),
        item(type="function_call_output", call_id="a", output="Process running with session ID 7\nOutput:\n"),
        item(type="function_call", name="write_stdin", arguments='{"session_id": 7}', call_id="b"),
        item(type="function_call_output", call_id="b", output="Process exited with code 1\nOutput:\nno"),
        item(type="message", role="assistant", content=[{"text": "Sorry"}]),
    ]


def test_codex_archived_and_compressed_and_not_its_subagents(repo, past, home):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    past.write(
        ".codex/sessions/2030/01/31/rollout-b.jsonl", *codex_records(repo.path, source={"subagent": "x"})
    )
    plain = past.write(".codex/archived_sessions/rollout-a.jsonl", *codex_records(repo.path))
    assert story(repo) == STORY
    packed = plain.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(plain.read_bytes()))
    plain.unlink()
    assert story(repo) == STORY
    packed.write_bytes(b"not compressed")
    assert [each.reason for each in found(repo)] == ["its compressed data is damaged"]


def test_the_first_format_of_codex(repo, past):
    context = f"<environment_context>\n<cwd>{repo.path}</cwd>\n</environment_context>"
    arguments = json.dumps({"command": ["bash", "-lc", "npm test"]})
    past.write(
        ".codex/sessions/rollout-a.jsonl",
        {"id": "a", "timestamp": "2025-08-01", "instructions": None},
        {"record_type": "state"},
        *({"type": "message", "role": "user", "content": [{"text": text}]} for text in (context, "Use pnpm")),
        {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "a"},
        {
            "type": "function_call_output",
            "call_id": "a",
            "output": '{"output":"no","metadata":{"exit_code":1}}',
        },
        {"type": "message", "role": "assistant", "content": [{"text": "Sorry"}]},
        {"type": "function_call", "name": "shell", "arguments": arguments, "call_id": "b"},
        {"type": "function_call_output", "call_id": "b", "output": "exec command rejected by user"},
    )
    assert story(repo) == [*STORY, ("command", "npm test", "rejected")]


@pytest.mark.parametrize("name", ["a/events.jsonl", "a.jsonl"])
def test_copilot(repo, past, name):
    rejected = {"code": "rejected", "message": "The user rejected this tool call. User feedback: Not there"}
    events = [
        ("session.start", {"context": {"cwd": str(repo.path)}}),
        ("user.message", {"content": "Use pnpm", "transformedContent": "Injected"}),
        ("user.message", {"content": "A subagent's task", "source": "agent-1"}),
        (
            "tool.execution_start",
            {"toolCallId": "a", "toolName": "bash", "arguments": {"command": "npm test"}},
        ),
        ("tool.execution_complete", {"toolCallId": "a", "result": {"content": "<exited with exit code 1>"}}),
        ("assistant.message", {"content": "Sorry"}),
        ("tool.execution_start", {"toolCallId": "b", "toolName": "edit", "arguments": {"path": "a.py"}}),
        ("tool.execution_complete", {"toolCallId": "b", "success": False, "error": rejected}),
    ]
    past.write(f".copilot/session-state/{name}", *({"type": kind, "data": data} for kind, data in events))
    assert story(repo) == [*STORY, ("edit", ("a.py",), "rejected"), ("user", "Not there", "")]


def test_copilots_oldest_logs_are_found_by_the_folder_that_was_trusted(repo, past):
    trusted = {
        "infoType": "folder_trust",
        "message": f"Folder {repo.path} has been added to trusted folders.",
    }
    events = [("session.start", {}), ("session.model_change", {}), ("session.info", trusted)]
    events.append(("user.message", {"content": "Use pnpm"}))
    past.write(".copilot/session-state/a.jsonl", *({"type": kind, "data": data} for kind, data in events))
    assert story(repo) == STORY[:1]


def test_a_new_kind_of_first_record_does_not_hide_a_claude_session(repo, past):
    past.write(".claude/projects/project/one.jsonl", {"type": "something-new"})
    past.claude("Use pnpm")
    assert story(repo) == STORY[:1]


def test_geminis_older_format_is_found_by_the_digest_of_its_folder(repo, past):
    repo.write("src/a.py", "")
    repo.commit()
    result = [{"functionResponse": {"response": {"output": "Output: no\nExit Code: 1"}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "npm test"}, "status": "success"}
    messages = [
        {"id": "1", "type": "user", "content": "Use pnpm\n--- Content from referenced files ---\nA file"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call | {"result": result}]},
        {"id": "3", "type": "gemini", "content": "Sorry"},
        {"id": "4", "type": "user", "content": "/quit"},
    ]
    for folder in (repo.path / "src", repo.path.with_name("other")):
        digest = hashlib.sha256(bytes(folder)).hexdigest()
        past.write(
            f".gemini/tmp/{digest}/chats/session-a.json", {"projectHash": digest, "messages": messages}
        )
    assert story(repo) == STORY


def test_the_recorded_folder_decides(repo, past, make_repo, tmp_path):
    repo.write("src/a.py", ""), repo.write("old/a.py", "")
    repo.commit()
    repo.git("rm", "-rq", "old")
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    ours = ["repo", "repo/src", "repo/old", "tree", "repo/.claude/worktrees/gone"]
    make_repo("repo/nested"), make_repo("repo-src")
    for number, name in enumerate([*ours, "repo/nested", "repo-src", "repo/gone", "home/.cache/stilltrue/x"]):
        past.claude("Hello", name=str(number), folder=tmp_path / name)
    assert {each.folder for each in found(repo)} == {str(tmp_path / name) for name in ours}


def test_what_was_said_in_another_repository_is_left_out(repo, past, make_repo):
    past.claude("Here", past.user("There", cwd=str(make_repo("other").path)), "Back")
    assert [text for _, text, _ in story(repo)] == ["Here", "Back"]


def test_only_the_users_own_files_outside_the_repository(repo, past, home, monkeypatch):
    past.claude("Hello")
    (home / ".claude").rename(home / "elsewhere")
    assert found(repo) == []
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    assert [type(each) for each in found(repo)] == [Transcript]
    with monkeypatch.context() as another_user:
        another_user.setattr(os, "getuid", lambda uid=os.getuid(): uid + 1)  # noqa: B008
        assert found(repo) == []
    (home / "elsewhere").rename(repo.path / "planted")
    (home / "elsewhere").symlink_to(repo.path / "planted")
    assert "inside the repository" in found(repo)[0].reason


def test_a_half_written_last_line_a_bom_and_crlf_are_fine(repo, past):
    path = past.claude("One", "Two")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b'{"type": "us')
    assert [text for _, text, _ in story(repo)] == ["One", "Two"]


def test_two_records_on_one_line_are_both_read(repo, past):
    path = past.claude("One", "Two")
    path.write_text(path.read_text().replace("\n", "", 1))
    assert [text for _, text, _ in story(repo)] == ["One", "Two"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("{broken", "line 2 is damaged"),
        ("[1]", "format"),
        ('{"type": "user", "message": {"content": 5}}', "format"),
        (json.dumps({"padding": "x" * 600}), "too large"),
    ],
    ids=["damaged", "list", "shape", "large"],
)
def test_what_cannot_be_read_says_why(repo, past, monkeypatch, line, reason):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 500)
    with past.claude("One").open("a") as file:
        print(line, file=file)
    with pytest.raises(TranscriptError, match=reason):
        story(repo)
