"""The current task in hooks."""

import pytest


@pytest.fixture(autouse=True)
def task(repo, shop):
    repo.write("spec.md", "Whole cents.\n"), repo.configure("checks: {unit: 'true'}"), repo.commit()
    repo.tasks.start(
        "pay", goal="Store cents", steps=["Type", "Migrate"], scope="src", watch="spec.md", require="unit"
    )


def test_the_brief_has_a_short_form_after_the_constraints(repo, agent, rule, fact):
    repo.memory.pin(fact)
    repo.tasks.step("done", 1), repo.tasks.decide("No floats"), repo.tasks.ask("Which currency?")
    for said in (agent.start(), repo.context.brief().text):
        parts = (
            rule,
            "1 of 2 steps done",
            "Store cents",
            "Next: step 2",
            "No floats",
            "Which currency?",
            "thirty",
        )
        assert sorted(parts, key=said.index) == list(parts)
    assert agent.prompt("carry on with the migration") == ""


def test_a_large_task_leaves_room_for_memories(repo, claude, fact):
    repo.memory.pin(fact)
    repo.tasks.step("begin", 2)
    for n in range(30):
        repo.tasks.decide(f"Decision {n} " + "at length " * 20)
    said = claude.start()
    assert all(part in said for part in ("interrupted: step 2", "Decision 29", " more\n", "thirty seconds"))
    assert len(said) <= 800 * 4


def test_new_drift_is_told_once_and_at_one_stop(repo, agent):
    agent.start()
    assert agent.edit("src/new.py", "A = 1\n") + agent.stop() == ""
    said = agent.edit("docs/a.md", "x")
    assert ("docs/a.md was added outside the scope" in said, "task edit --scope" in said) == (True, True)
    assert agent.edit("docs/a.md", "y") + agent.shell("make") + agent.stop(stop_hook_active=True) == ""
    assert "docs/a.md" in agent.stop()
    assert agent.stop() == ""
    repo.write("docs/b.md", "x")
    said = agent.shell("python generate.py")
    assert ("docs/a.md" in said, "docs/b.md" in said) == (False, True)


def test_a_flood_of_drift_is_summed_up_once(repo, claude):
    claude.start()
    for n in range(40):
        repo.write(f"docs/{n}.md", "x")
    said = claude.shell("make")
    assert (len(said) <= 300 * 4, "signals of drift" in said) == (True, True)
    assert (claude.shell("make"), bool(claude.stop()), claude.stop()) == ("", True, "")


def test_moved_ground_is_told_at_the_start_or_the_next_prompt(repo, session, claude):
    claude.start()
    repo.write("spec.md", "Floats.\n")
    assert "watched file spec.md has changed" in claude.prompt("go on")
    assert claude.prompt("go on") == ""
    assert "watched file spec.md has changed" in session("codex").start()


def test_missing_checks_hold_up_a_stop_only_once_every_step_is_done(repo, claude):
    assert claude.stop() == ""
    repo.tasks.step("done", 1), repo.tasks.step("done", 2)
    assert "unit has not run" in claude.stop()
    assert claude.stop() == ""


def test_a_checkpoint_is_taken_before_a_compaction_and_at_the_end_if_anything_happened(repo, agent):
    agent.fire("pre-compact"), agent.fire("pre-compact")
    repo.commit(), agent.fire("session-end"), agent.fire("session-end")
    assert [each.detail for each in repo.tasks.log()[1:]] == ["before a compaction", "at the end of a run"]
    assert (len(repo.tasks.get().commits), repo.tasks.resume().new_commits) == (1, ())


def test_drift_that_comes_back_is_told_again(repo, claude):
    for _ in range(2):
        assert "docs/a.md" in claude.edit("docs/a.md", "x")
        assert "docs/a.md" in claude.stop()
        repo.remove("docs/a.md"), claude.shell("rm docs/a.md")


def test_on_another_branch_the_task_is_only_named(repo, claude):
    repo.git("switch", "-qc", "cents"), repo.write("src/new.py", "A = 1\n"), repo.commit()
    repo.git("switch", "-qc", "other", "main")
    said = claude.start()
    assert ("switch to cents" in said, "Next: step 1" in said) == (True, False)
    assert claude.edit("docs/a.md", "x") + claude.edit("spec.md", "y") + claude.stop() == ""
    claude.fire("session-end"), repo.commit(), repo.git("switch", "-q", "cents")
    assert "Next: step 1" in claude.prompt("go on")
    assert [each.action for each in repo.tasks.log()] == ["start"]


def test_straying_on_the_first_branch_is_told_at_once(repo, claude):
    repo.git("switch", "-qc", "cents")
    said = claude.edit("docs/a.md", "x")
    assert "docs/a.md was added outside" in said
    assert "unless this branch is for other work" in said
    assert "docs/a.md" in claude.stop()


@pytest.mark.parametrize("aside", ["commit -m Work", "stash"])
def test_a_branch_that_interrupts_the_work_is_left_alone_until_it_has_some(repo, claude, aside):
    claude.start()
    repo.write("src/begun.py", "A = 1\n"), repo.git("add", "-A"), repo.git(*aside.split())
    repo.git("switch", "-qc", "other")
    assert claude.edit("docs/a.md", "x") + claude.stop() == ""
    repo.commit(), claude.fire("session-end")
    assert [each.action for each in repo.tasks.log()] == ["start"]
    assert "docs/a.md" in claude.edit("src/new.py", "A = 1\n") + claude.stop()
