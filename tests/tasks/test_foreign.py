"""Changes that a task did not make: earlier ones, those picked from the base, and stilltrue's own."""

import json
import subprocess
import time

import pytest

from stilltrue import StilltrueWarning

pytestmark = pytest.mark.slow
FLOAT = r"\bfloat\("
LONG = "".join(f"line {n}\n" for n in range(20))


def forget_arrival(repo):
    """As for a task that the first release started."""
    for file in repo.state.glob("task-*.json"):
        file.unlink()


@pytest.fixture
def dirty(shop):
    shop.write("spec.md", "Mine.\n"), shop.write("notes.txt", "hunter two\n"), shop.remove("docs/plan.md")
    shop.write("staged.md", "x"), shop.git("add", "staged.md"), shop.git("mv", "pay.py", "old.py")


@pytest.mark.parametrize("is_noted", [True, False])
def test_earlier_changes_count_only_once_the_task_adds_to_them(shop, dirty, start, drift, is_noted):
    time.sleep(0.01)
    start()
    if not is_noted:
        forget_arrival(shop)
    assert drift(final=True) == []
    shop.commit()
    assert drift(final=True) == []
    shop.write("notes.txt", "hunter two\nmore\n"), shop.write("spec.md", "Ours.\n"), shop.remove("old.py")
    assert [each.message for each in shop.tasks.drift().signals] == [
        "notes.txt was modified outside the scope",
        "spec.md was modified outside the scope",
    ]


def test_a_task_with_nothing_noted_still_has_its_own_changes(shop, start, drift):
    start(), forget_arrival(shop), time.sleep(0.02), shop.write("stray.md", "x"), shop.remove("spec.md")
    shop.tasks.resume("pay")
    assert drift() == ["scope spec.md", "scope stray.md"]


def test_counting_from_a_commit_takes_in_what_is_uncommitted(shop, start, drift):
    shop.write("spec.md", "Mine.\n"), start(since="HEAD")
    assert drift() == ["scope spec.md"]


def test_other_clones_learn_of_earlier_changes_only_once_they_are_committed(
    shop, dirty, start, team, mate, drift
):
    start(), shop.tasks.checkpoint(), shop.sharing.sync()
    assert not any(word in team.tip() for word in ("notes.txt", "hunter", "spec.md"))
    shop.git("switch", "-qc", "feature"), shop.write("stray.md", "x"), shop.commit()
    shop.git("push", "-q", "origin", "feature"), shop.tasks.handoff("../next.json"), shop.sharing.sync()
    mate.git("pull", "-q", "origin", "feature"), mate.sharing.sync(), mate.tasks.resume("pay")
    runner = team.clone("runner", "--branch=feature")
    runner.tasks.load("../next.json")
    assert drift(mate) == drift(runner) == ["scope stray.md"]


def test_what_another_clone_held_before_it_resumed(shop, start, mate, drift):
    start(), shop.sharing.sync(), mate.sharing.sync()
    mate.write("theirs.md", "x"), mate.tasks.resume("pay"), mate.write("stray.md", "x")
    mate.tasks.resume("pay")
    assert drift(mate) == ["scope stray.md"]


def test_what_was_done_while_another_task_was_current(shop, start, drift):
    start(), shop.write("stray.md", "x")
    start("docs", scope="docs"), shop.write("docs/new.md", "x"), shop.commit()
    shop.write("docs/more.md", "x"), shop.tasks.done()
    shop.tasks.resume("pay")
    assert drift() == ["scope stray.md"]
    shop.tasks.leave(), shop.write("between.md", "x"), shop.tasks.resume("pay")
    assert drift() == ["scope stray.md"]


def test_a_forbidden_line_that_is_part_of_a_secret_is_masked(shop, start):
    start(), shop.tasks.decide("No such key", forbid="Zq9")
    shop.write("src/pay.py", "password =\n  'Zq9xk3Jd8Hs0Lp2Vw5Y'\n")
    assert [each.evidence for each in shop.tasks.drift().signals] == [("src/pay.py:2: '[redacted]'",)]


def test_a_forbidden_line_that_was_there_first_even_if_it_is_moved(shop, start, drift):
    shop.write("src/draft.py", "a = float(1)\n"), shop.write("src/pay.py", "b = float(2)\n")
    start(), shop.tasks.decide("No floats", forbid=FLOAT)
    shop.remove("src/draft.py"), shop.write("src/final.py", "a = float(1)\n")
    shop.write("src/pay.py", "b = float(2)\nc = float(3)\n")
    assert [each.evidence for each in shop.tasks.drift().signals] == [("src/pay.py:2: c = float(3)",)]


@pytest.mark.parametrize("is_stashed_first", [True, False])
def test_an_earlier_change_that_comes_out_of_a_stash_after_a_pull(
    shop, start, lands, drift, is_stashed_first
):
    shop.write("long.md", LONG), shop.commit(), shop.git("push", "-q")
    shop.write("long.md", f"mine\n{LONG}"), shop.write("notes.txt", "x")
    if is_stashed_first:
        shop.git("stash", "-uq"), start()
    else:
        start(), shop.git("stash", "-uq")
    lands("long.md", f"{LONG}theirs\n"), shop.git("pull", "-q")
    assert drift() == []
    shop.git("stash", "pop", "-q")
    assert drift() == []
    shop.write("long.md", f"mine\n{LONG}theirs\nours\n")
    assert drift() == ["scope long.md"]


def test_an_earlier_commit_that_a_rebase_mixes_with_the_base(shop, start, lands, drift):
    shop.write("long.md", LONG), shop.commit(), shop.git("push", "-q"), shop.git("switch", "-qc", "feature")
    shop.write("long.md", f"mine\n{LONG}"), shop.commit(), start()
    lands("long.md", f"{LONG}theirs\n"), shop.git("pull", "-q", "--rebase", "origin", "main")
    assert drift() == []


@pytest.fixture
def fixed(shop, start, lands):
    """The base has changed one file three times since the task's branch left it."""
    shop.write("long.md", LONG), shop.commit(), shop.git("push", "-q"), shop.git("switch", "-qc", "feature")
    start(), shop.tasks.decide("No floats", forbid=FLOAT)
    for text in (f"top\n{LONG}", f"top\n{LONG}float(1)\n", f"summit\n{LONG}float(1)\n"):
        lands("long.md", text)
    shop.git("fetch", "-q")


@pytest.mark.parametrize(
    "command",
    [
        "cherry-pick origin/main~2",
        "cherry-pick -x origin/main~1",
        "cherry-pick -n origin/main~1",
        "checkout origin/main -- long.md",
    ],
)
def test_what_is_taken_from_the_base_without_a_merge(shop, fixed, drift, command):
    shop.git(*command.split())
    assert drift(final=True) == []
    shop.write("long.md", (shop.path / "long.md").read_text() + "float(2)\n")
    found = shop.tasks.drift().signals
    assert [each.kind for each in found] == ["scope", "base", "decision"]
    assert [line.partition(": ")[2] for line in found[2].evidence] == ["float(2)"]


def test_a_cherry_pick_with_a_conflict(shop, fixed, drift):
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("cherry-pick", "origin/main")
    assert drift() == []
    shop.write("long.md", f"summit\n{LONG}"), shop.git("commit", "-qa", "--no-edit")
    assert drift(final=True) == []


def test_a_picked_commit_is_not_news_from_the_base(shop, start, lands, drift):
    (
        shop.write("src/long.py", LONG),
        shop.commit(),
        shop.git("push", "-q"),
        shop.git("switch", "-qc", "feature"),
    )
    start(), shop.write("src/long.py", f"ours\n{LONG}"), shop.commit()
    lands("src/long.py", f"theirs\n{LONG}"), shop.git("fetch", "-q")
    assert drift() == ["base src/long.py"]
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("cherry-pick", "origin/main")
    shop.write("src/long.py", f"both\n{LONG}"), shop.git("commit", "-qa", "--no-edit")
    assert drift() == []


def test_a_stray_that_the_base_took_from_the_task_is_still_the_tasks(shop, start, lands, drift, monkeypatch):
    shop.git("switch", "-qc", "feature"), start(), shop.write("stray.md", "x"), shop.commit()
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    lands("stray.md", "x"), shop.git("fetch", "-q")
    assert drift() == ["scope stray.md"]


def test_what_init_and_uninstall_write_until_it_is_edited(shop, start, cli, drift):
    shop.write(".mcp.json", "{}\n"), shop.commit()
    start(watch=".mcp.json", require="other"), shop.tasks.check()
    assert cli("init", "--host", "claude", "--host", "codex").status == 0
    assert drift(final=True) == []
    shop.commit(), cli("uninstall", "--host", "codex")
    assert drift(final=True) == []
    settings = json.loads((shop.path / ".claude/settings.json").read_text())
    shop.write(".claude/settings.json", json.dumps(settings | {"model": "other"}))
    assert drift() == ["scope .claude/settings.json"]
    cli("uninstall")
    assert drift(final=True) == ["scope .claude/settings.json", "check-stale"]


def test_what_promote_and_revise_write_until_it_is_edited(shop, start, drift):
    id = shop.remember("Amounts never go through float(x)", "src/pay.py")
    start(), shop.tasks.decide("No floats", forbid=FLOAT), shop.memory.promote(id)
    (file,) = (shop.path / ".stilltrue/facts").iterdir()
    assert drift() == []
    shop.commit()
    with pytest.warns(StilltrueWarning, match="has this change too"):
        shop.memory.revise(id, "Amounts are whole and never go through float(x)")
    assert drift(final=True) == []
    file.write_text(file.read_text().replace("kind: fact", "kind: constraint"))
    assert drift() == [f"scope .stilltrue/facts/{file.name}"]


def test_a_promoted_fact_is_known_by_its_form_where_nothing_was_noted(shop, start, drift):
    start(), shop.memory.promote(shop.remember("Amounts are whole cents", "src/pay.py"))
    (shop.state / "written.json").unlink(missing_ok=True)
    shop.write(".stilltrue/facts/mine.md", "Floats are fine.\n")
    assert drift() == ["scope .stilltrue/facts/mine.md"]


def test_no_fix_assumes_that_its_reader_made_the_change(shop, start):
    start(), shop.tasks.decide("No floats", forbid=FLOAT, cite="src/pay.py::cents")
    shop.write("src/pay.py", "cents = float(2)\n"), shop.write("stray.md", "x")
    assert [each.fix.split(",")[0] for each in shop.tasks.drift().signals] == [
        "if you changed it",
        "if you added that",
        "read the change. If the decision still holds",
    ]


@pytest.mark.parametrize("damage", ["{", "[]", '{"edits": 1, "second": "x"}'])
def test_damaged_notes_cost_no_signal(shop, start, drift, damage):
    start(), time.sleep(0.02), shop.write("stray.md", "x")
    for file in shop.state.glob("task-*.json"):
        file.write_text(damage)
    assert drift() == ["scope stray.md"]
