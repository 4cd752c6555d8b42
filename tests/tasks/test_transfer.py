"""Plans and hand-offs, loaded where the journal is not."""

import json
from pathlib import Path

import jsonschema
import pytest

from stilltrue import DriftError, InputError, OutsideError

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/context-handoff.schema.json").read_text())


@pytest.fixture
def plan(shop, start):
    start(steps=["One", "Two"], watch="spec.md")
    shop.tasks.decide("Thirty seconds", cite="pay.py::charge")
    return shop.tasks.plan(shop.path.parent / "plan.json")


@pytest.mark.slow
@pytest.mark.parametrize("is_later", [False, True])
def test_a_fresh_shallow_runner_executes_a_plan(team, plan, lands, drift, is_later):
    if is_later:
        lands("docs/plan.md")
    runner = team.clone("runner", "--depth=1")
    task = runner.tasks.load(plan.path, expect=plan.digest)
    assert (task.current, task.scope, task.next_step.text, drift(runner)) == (True, ("src/**",), "One", [])
    runner.write("stray.md", "x")
    assert drift(runner) == ["scope stray.md"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "kind"), [("spec.md", "snapshot"), ("src/new.py", "snapshot"), ("pay.py", "decision")]
)
def test_a_plan_whose_inputs_moved_is_refused(team, plan, lands, path, kind):
    lands(path, "def charge(card):\n    return 1\n")
    runner = team.clone("runner", "--depth=1")
    with pytest.raises(DriftError) as refusal:
        runner.tasks.load(plan.path)
    assert ([signal.kind for signal in refusal.value.signals], runner.tasks.list()) == ([kind], [])


def test_another_or_an_altered_plan_is_refused(shop, plan, cli):
    assert cli("task", "load", plan.path, "--expect", "sha256:0123").status == 1
    assert cli("task", "load", plan.path, "--expect", "").status == 2
    assert cli("task", "load", shop.tasks.handoff().path, "--expect", plan.digest).status == 1
    Path(plan.path).write_text(Path(plan.path).read_text().replace("src/**", "**"))
    ran = cli("task", "load", plan.path, "--expect", plan.digest)
    assert (ran.status, "altered" in ran.err) == (1, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_another_way_is_the_same_plan(shop, plan, encoding):
    text = json.dumps(json.loads(Path(plan.path).read_text()), indent="\t", sort_keys=True)
    copy = shop.write("copy.json", text.replace("\n", "\r\n").encode(encoding))
    shop.tasks.edit(scope="**")
    assert shop.tasks.load(copy, expect=plan.digest.upper()).scope == ("src/**",)
    assert shop.tasks.drift().signals == ()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("", "not JSON"),
        ("[]", "neither a plan"),
        ('{"a": 1, "a": 2}', "twice"),
        ({"version": 2, "steps": 3}, "upgrade"),
        ({"steps": ["One"]}, "'steps'"),
        ({"goal": None}, "'goal' is missing"),
        ({"references": {"commits": ["--all"]}}, "whole id"),
        ({"heads": ["x"]}, "'heads'"),
    ],
)
def test_a_malformed_or_newer_file(repo, change, complaint):
    sound = {"format": "stilltrue.plan", "version": 1, "name": "pay", "goal": "Cents"}
    path = repo.write("plan.json", change if isinstance(change, str) else json.dumps(sound | change))
    with pytest.raises(InputError, match=complaint):
        repo.tasks.load(path)


def test_a_plan_is_not_made_on_moved_ground_nor_over_another_file(shop, plan):
    with pytest.raises(InputError, match="exists"):
        shop.tasks.plan("spec.md")
    shop.write("spec.md", "Floats.\n")
    with pytest.raises(DriftError, match="re-anchor"):
        shop.tasks.plan()


def test_a_hand_off_needs_no_journal_and_merges_with_it_later(shop, start, mate, team):
    start(request="Please use cents", steps=["One", "Two"], criteria="Totals match", watch="spec.md")
    shop.tasks.decide("No floats", forbid="float", cite="pay.py::charge"), shop.tasks.ask("Which currency?")
    path = shop.path / shop.tasks.handoff(to="the terminal", note="Over to you").path
    data = json.loads(path.read_text())
    jsonschema.validate(data, SCHEMA)
    assert data.keys() <= SCHEMA["properties"].keys()
    loaded = mate.tasks.load(path)
    assert loaded._replace(hops=(), updated="") == shop.tasks.get()._replace(hops=(), updated="")
    assert [(hop.action, hop.surface) for hop in loaded.hops] == [
        ("handed off", "the terminal"),
        ("loaded a hand-off", ""),
    ]
    mate.tasks.step("done", 1), shop.tasks.edit(scope=["src/**", "docs/**"])
    assert mate.tasks.load(path).next_step.number == 2
    team.sync(shop, mate, shop)
    task = shop.tasks.get()
    assert (task.next_step.number, len(task.decisions), len(task.scope), task.conflicts) == (2, 1, 2, ())
    assert task == mate.tasks.get()


def test_another_program_can_write_one(shop):
    data = {"format": "stilltrue.handoff", "version": 1, "name": "pay", "goal": "Cents", "scope": ["src"]}
    data |= {"steps": [{"text": "Test", "state": "done"}, {"text": "Test"}], "checks": {"unit": "touch ran"}}
    jsonschema.validate(data, SCHEMA)
    assert shop.tasks.load(shop.write("in.json", json.dumps(data))).next_step.number == 2
    assert shop.tasks.drift(final=True).signals == ()


def test_a_hand_off_can_first_commit_on_a_new_branch(shop, start):
    start()
    shop.tasks.plan(), shop.write("src/new.py", "A = 1\n"), shop.remove("src/pay.py")
    data = json.loads((shop.path / shop.tasks.handoff(branch="wip/pay").path).read_text())
    assert (data["references"]["branch"], data["references"]["commits"]) == (
        "wip/pay",
        shop.git("rev-parse", "HEAD").split(),
    )
    assert shop.git("status", "--short") == "?? context-handoff.json\n?? plan.json\n"
    assert "\nTask: pay" in shop.git("log", "-1", "--format=%B")
    with pytest.raises(InputError, match="exists"):
        shop.tasks.handoff(branch="main")


def test_a_commit_that_is_refused_leaves_everything_as_it_was(shop, start):
    start()
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    shop.write("src/staged.py", "A = 1\n"), shop.git("add", "-A"), shop.write("src/new.py", "A = 1\n")
    before = shop.git("status", "--short", "--branch") + shop.git("branch")
    with pytest.raises(OutsideError, match="nothing was committed"):
        shop.tasks.handoff(branch="wip")
    assert shop.git("status", "--short", "--branch") + shop.git("branch") == before


def test_an_edited_copy_changes_no_terms_once_the_original_is_there(shop, start, mate, team):
    start(steps="One")
    shop.tasks.decide("No floats", forbid="float")
    path = shop.path / shop.tasks.handoff().path
    edits = {"heads": [], "scope": [], "decisions": [{"text": "No floats", "state": "dropped"}]}
    path.write_text(
        json.dumps(json.loads(path.read_text()) | edits | {"steps": [{"text": "One", "state": "done"}]})
    )
    assert mate.tasks.load(path).scope == ()
    team.sync(mate, shop, mate)
    for task in (shop.tasks.get(), mate.tasks.get()):
        assert (task.scope, task.decisions[0].forbid, task.next_step) == (("src/**",), "float", None)


def test_a_plan_is_refused_once_its_task_has_been_changed(shop, plan):
    shop.tasks.step("done", 1), shop.tasks.decide("Another")
    assert shop.tasks.load(plan.path, expect=plan.digest).next_step.number == 2
    shop.tasks.drop("decision", 1, reason="In the way")
    with pytest.raises(DriftError, match="decisions changed"):
        shop.tasks.load(plan.path, expect=plan.digest)


def test_a_later_hand_off_does_not_undo_what_was_changed_here(shop, start, mate):
    start(steps=["One", "Two"])
    shop.tasks.step("done", 1), mate.tasks.load(shop.path / shop.tasks.handoff().path)
    mate.tasks.edit(scope="docs"), mate.tasks.step("reset", 1), shop.tasks.step("done", 2)
    task = mate.tasks.load(shop.path / shop.tasks.handoff().path)
    assert (task.scope, [step.state for step in task.steps]) == (("docs",), ["open", "done"])


def test_an_older_hand_off_does_not_finish_a_step_that_was_reset(shop, start, mate):
    start(steps=["Add"]), shop.tasks.handoff()
    mate.tasks.load(shop.path / "context-handoff.json")
    mate.tasks.step("done", 1, note="Too soon"), mate.tasks.handoff()
    shop.tasks.step("done", 1), shop.tasks.step("reset", 1)
    assert shop.tasks.load(mate.path / "context-handoff.json").next_step.number == 1
