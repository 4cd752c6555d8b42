"""Memory heals by itself: stale memories are offered to the agent that meets their code."""

CHANGED = "def charge(card):\n    return call(card, timeout=5)\n"


def test_the_next_agent_to_touch_the_code_is_offered_it(repo, agent, fact):
    repo.write("src/pay.py", CHANGED)
    assert "thirty" not in agent.start()
    assert "timeout=5" in agent.shell("cat src/pay.py")


def test_code_that_is_gone_waits_for_the_stop(repo, agent, fact):
    agent.start()
    assert agent.edit("src/pay.py", "A = 1\n") == ""
    assert "the code is gone" in agent.stop()
    assert agent.stop() == ""


def test_code_that_turns_up_elsewhere_is_never_offered(repo, claude, fact):
    claude.start()
    code = (repo.path / "src/pay.py").read_text()
    assert claude.edit("src/pay.py", "A = 1\n") + claude.edit("src/cards.py", code) + claude.stop() == ""


def test_a_change_made_by_a_command_counts(repo, claude, fact):
    claude.start()
    repo.git("rm", "src/pay.py")
    assert claude.said("post-tool", tool_input={"command": "git rm src/pay.py"}) == ""
    assert "the file is gone" in claude.stop()


def test_a_change_that_a_script_made_to_a_file_in_play_is_offered_at_the_stop(repo, claude, fact):
    claude.shell("cat src/pay.py")
    repo.write("src/pay.py", CHANGED)
    assert "timeout=5" in claude.stop()


def test_a_patch_given_to_the_shell_counts(repo, claude, fact):
    repo.write("src/pay.py", CHANGED)
    assert "timeout=5" in claude.shell("apply_patch <<'EOF'\n*** Update File: src/pay.py\nEOF")
