"""What cannot be sent takes the place of nothing that can, and what must arrive is not crowded out."""

import subprocess
from contextlib import closing

import pytest

from stilltrue.context.hook_log import HookLog
from tests.hooks.conftest import PAY
from tests.hooks.test_places import WORDS, before_edit, function, words_in


def spoil(repo, how, text, **fields):
    """Store a memory that Claude Code cannot be given as true."""
    if how == "hidden":
        return repo.remember(text, hidden_from=["claude"], **fields)
    repo.write("src/gone.py", function("gone"))
    id = repo.remember(text, "src/gone.py", **fields)
    repo.remove("src/gone.py")
    return id


@pytest.mark.parametrize("how", ["stale", "hidden"])
def test_checks_that_cannot_be_sent_leave_their_places_in_the_brief(repo, claude, how):
    repo.remember("Validate with make engines", kind="check")
    for word in WORDS[:3]:
        spoil(repo, how, f"{word} {word[::-1]}", kind="check")
    assert words_in(claude.start()) == ["engines"]


def test_a_promoted_check_has_one_place_in_the_brief(repo, claude):
    ids = [repo.remember(f"{word} {word[::-1]}", kind="check") for word in WORDS[:4]]
    repo.memory.promote(ids[-1])
    assert words_in(claude.start()) == WORDS[1:4]


def test_a_prompt_finds_a_memory_behind_a_like_one_that_cannot_be_sent(repo, started):
    for word in WORDS[:4]:
        repo.remember(
            f"Voucher ledger at midnight: {word} {word[::-1]} {word}ful un{word} re{word} {word[1:]}"
        )
    repo.remember("The voucher ledger is rounded down to cents at midnight")
    spoil(repo, "hidden", "The voucher ledger is rounded up to cents at midnight exactly")
    assert "rounded down" in started().prompt("Voucher ledger rounded at midnight?")


def test_a_promotion_does_not_make_the_words_of_a_memory_common(repo, started):
    id = repo.remember("Vouchers lapse at midnight, and apples never do", "src/pay.py::charge")

    def weights():
        agent = started()
        agent.prompt("Why does the report page show vouchers in the wrong colour?")
        with closing(HookLog(str(repo.state))) as log:
            return log.update("claude", agent.id, lambda state: state.windows[""].topic)

    before = weights()
    repo.memory.promote(id)
    assert weights() == before == {id[:8]: before[id[:8]]}


def test_memories_of_a_whole_file_leave_a_place_for_those_of_a_part(repo, started):
    repo.write("src/big.py", "".join(function(f"job{n}") for n in range(40)))
    for word in WORDS[:3]:
        repo.remember(f"Vouchers: {word} {word[::-1]} {word}ful un{word}", "src/big.py")
    repo.remember("Mind engines", "src/big.py::job20")
    claude = started()
    claude.prompt("Why does the report page show vouchers in the wrong colour?")
    assert words_in(claude.shell("head src/big.py")) == WORDS[:3]
    assert words_in(claude.shell("sed -n 201,210p src/big.py")) == ["engines"]


def test_rules_for_an_action_do_not_crowd_out_a_constraint(repo, session):
    repo.configure("context: {start_tokens: 30}")
    repo.remember(
        "Never drop a column here. " + "Keep the data. " * 12, kind="constraint", scope="migrations"
    )
    for word in WORDS[:3]:
        repo.remember(f"New migrations must mind {word}. " + f"{word[::-1]} " * 28)
    claude = session()
    claude.start()
    assert "Never drop" in before_edit(claude, "migrations/0002_drop.sql", "")


def test_a_call_that_reads_one_file_and_writes_another_brings_the_packets_of_both(repo, started, fact):
    claude = started()
    repo.write("src/pay.py", PAY.replace("30", "45"))
    assert "timeout=45" in claude.shell("cat src/pay.py && echo done >> notes.txt")


@pytest.mark.parametrize("has_run", [True, False])
def test_an_edit_that_the_gate_asked_about_is_answered_whatever_came_before(repo, started, fact, has_run):
    claude = started()

    def after_edit(text):
        edit = {"file_path": str(repo.path / "src/pay.py"), "old_string": "x", "new_string": text}
        return claude.said("post-tool", "post-tool-edit", tool_input=edit, tool_response={})

    assert not before_edit(claude, "src/pay.py", "undo(card)")
    assert not (after_edit("undo(card)") if has_run else claude.prompt("no"))
    # A question from the gate ends the first hook, so only the second one sees this edit.
    assert "thirty seconds" in after_edit("timeout=30")


def test_parallel_reads_of_a_file_are_each_answered_once(repo, started):
    repo.write("src/big.py", "".join(function(f"job{n}") for n in range(40)))
    repo.remember("About apples", "src/big.py::job20")
    claude = started()
    read = {"tool_name": "Read", "tool_input": {"file_path": str(repo.path / "src/big.py"), "limit": 5}}
    assert not claude.said("pre-tool", **read) + claude.said("pre-tool", **read)
    shown = {
        "type": "text",
        "file": {
            "filePath": read["tool_input"]["file_path"],
            "startLine": 201,
            "numLines": 10,
            "totalLines": 400,
        },
    }
    assert not claude.said("post-tool", **read, tool_response=shown)
    assert not claude.said("post-tool", **read, tool_response=shown)
    assert "apples" in claude.said("post-tool", **read, tool_response=shown)


@pytest.mark.parametrize("second", ["git diff src/big.py", "sed -n '/def job20/,/^$/p' src/big.py"])
def test_known_lines_of_a_file_do_not_hide_those_that_only_the_output_tells(repo, started, second):
    source = "".join(function(f"job{n}") for n in range(40))
    repo.write("src/big.py", source.replace(function("job20"), ""))
    repo.commit()
    repo.write("src/big.py", source)
    repo.remember("About apples", "src/big.py::job0")
    repo.remember("Mind engines", "src/big.py::job20")
    command = f"head src/big.py; {second}"
    output = subprocess.check_output(["sh", "-c", command], cwd=repo.path, text=True)
    assert sorted(words_in(started().shell(command, output))) == ["apples", "engines"]
