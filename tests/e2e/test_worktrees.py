"""Claude Code moves into a worktree of its own making, and its hooks and tools follow it."""

import pytest

from .harness import Edit, Mcp, Read
from .harness.script import Call, Reply

FACT = "The gateway hangs up after a timeout of 30."
LEARNED = "A charge waits for a timeout of 60."


@pytest.mark.parametrize("host", ["claude"], indirect=True)
def test_memory_and_the_gate_follow_the_agent_into_a_worktree(host, repo, make_repo):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy: {read: {deny: [secrets/**]}}\n")
    repo.write("secrets/key", "hunter2"), repo.commit()
    id = repo.remember(FACT, "pay.py::charge")
    worktree = make_repo("repo/.claude/worktrees/x", init=False)
    pay = str(worktree.path / "pay.py")

    *_, after_read, after_edit, _, after_secret, after_root = host.run(
        "Tidy up",
        Reply(call=Call("EnterWorktree", {"name": "x"})),
        Read(pay),
        Edit(pay, "    return call(card, timeout=30)", "    return call(card, timeout=60)"),
        Mcp("remember", {"text": LEARNED, "citations": ["pay.py::charge"], "keep_both": True}),
        Read(str(worktree.path / "secrets/key")),
        Read(str(repo.path / "secrets/key")),
    ).requests[:7]
    assert FACT in after_read.latest and f"key {id[:8]}" in after_edit.latest
    assert "stilltrue denies" in after_secret.latest and "stilltrue denies" in after_root.latest
    assert (repo.served("timeout"), worktree.served("timeout")) == ([FACT], [LEARNED])
