"""What the released commit stores opens here, whole, and its users can share with ours."""

import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.release

RELEASED = Path(__file__).parent.parent / ".venv-release/bin/stilltrue"
READS = (
    *(
        "list",
        "list --tier session",
        "audit",
        "task show cents",
        "task log",
        "task list",
        "queue status issues",
    ),
    *("state get cursor", "series trend build", "gate requests", "gate log"),
)
MAY_DIFFER = ("expires", "fix", "message", "note")
SLIP = "correcthorse"


def released(repo, *args):
    done = subprocess.run(
        [RELEASED, *args, "--json"], cwd=repo.path, input="", capture_output=True, text=True, check=False
    )
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)


def as_released(now, then):
    """Today's answer with only the fields that the release gave."""
    if isinstance(then, dict):
        return {key: then[key] if key in MAY_DIFFER else as_released(now[key], then[key]) for key in then}
    if isinstance(then, list):
        return [as_released(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.fixture
def stored(repo, team):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD:main")
    id = released(repo, "remember", "Charges time out", "--cite", "pay.py::charge", "--reason", "Slow bank")[
        "id"
    ]
    for step in (
        ("revise", id, "Charges time out after 30 seconds"),
        ("promote", id),
        ("remember", "Never call the ledger twice", "--kind", "constraint", "--pin"),
        ("remember", "Nothing imports requests", "--cite", "absent:*.py::requests", "--agent", "claude"),
        ("remember", "Likes short subjects", "--kind", "preference"),
        ("remember", "Trying the retry fix", "--session", "one"),
        ("forget", released(repo, "remember", "A mistake")["id"]),
        ("task", "start", "cents", "--goal", "Store cents", "--step", "Type", "--step", "Migrate"),
        ("task", "step", "done", "1"),
        ("task", "decide", "No floats", "--forbid", "float", "--cite", "pay.py::charge"),
        ("queue", "add", "issues", "1", "2"),
        ("state", "set", "cursor", '{"last": 12}'),
        ("series", "add", "build", "212"),
        ("gate", "check", "shell", "--args", '{"command": "git push"}'),
        ("sync",),
    ):
        released(repo, *step)
    return {read: released(repo, *read.split()) for read in READS}


def test_a_teammate_on_the_release_loses_nothing_by_a_merge_and_keeps_the_verdicts(repo, team, other, cli):
    ids = [repo.remember(text) for text in ("Run the linter first", "Execute the linter first")]
    repo.remember("Use npm"), repo.remember("Use pnpm")
    clash, same = (each["key"] for each in cli("recheck", "--json").json["groups"])
    verdicts = [{"key": clash, "verdict": "distinct"}, {"key": same, "verdict": "same", "keep": ids[0]}]
    assert (
        cli("recheck", "--apply", str(repo.write("v.jsonl", "\n".join(map(json.dumps, verdicts))))).status
        == 0
    )
    team.sync(repo), released(other, "sync")
    assert {each["id"] for each in released(other, "recall", "linter")["memories"]} == set(ids)
    assert [other.memory.get(id).served for id in ids] == [True, False]
    assert [each.clashes for each in other.memory.recall("npm pnpm").memories] == [(), ()]


def test_its_store_and_its_branch_give_what_they_gave(repo, team, cli, stored):
    assert {read: as_released(cli(*read.split(), "--json").json, stored[read]) for read in READS} == stored
    assert repo.sharing.sync()[:5] == (0, 0, 0, False, ())
    fresh = team.clone("fresh")
    assert fresh.sharing.sync().set_aside == ()
    assert fresh.texts() == {each["text"] for each in stored["list"]["memories"]}
    assert fresh.tasks.get("cents").goal == "Store cents"


def test_a_teammate_on_the_release_cannot_prune_what_must_be_kept(repo, team, other, on_day):
    on_day(-60)
    repo.remember("Never call the ledger twice", kind="constraint")
    repo.remember("Builds use ninja")
    team.sync(repo)
    on_day(0)
    released(other, "sync")
    assert "ledger" not in team.tip()
    team.sync(repo)
    released(other, "sync")
    assert {each["text"] for each in released(other, "list")["memories"]} == repo.texts()
    assert repo.texts() == {"Never call the ledger twice", "Builds use ninja"}
    assert (repo.sharing.sync().pushed, released(other, "sync")["pushed"]) == (0, 0)


def test_a_teammate_on_the_release_passes_a_verdict_on_and_takes_it_for_no_use(repo, team, other, on_day):
    on_day(-30)
    id = repo.remember("Builds use ninja")
    on_day(0)
    repo.memory.settle([{"key": repo.memory.packets()[0].key, "verdict": "false"}])
    team.sync(repo)
    assert released(other, "sync")["set_aside"] == []
    assert released(other, "show", id)["status"] == "expired"
    assert (repo.sharing.sync().pushed, released(other, "sync")["pushed"]) == (0, 0)
    assert other.memory.get(id).verdict == "false"


def test_a_teammate_on_the_release_passes_a_withdrawal_on(repo, team, other):
    id = repo.remember("Builds use ninja")
    repo.as_agent("claude").forget(id)
    team.sync(repo)
    assert released(other, "sync")["set_aside"] == []
    fresh = team.clone("fresh")
    team.sync(fresh)
    assert fresh.memory.get(id).status == "withdrawn"


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
@pytest.mark.parametrize("history", [False, True])
def test_a_teammate_on_the_release_brings_no_erased_task_back(repo, team, other, history):
    repo.tasks.start("t", goal=SLIP, steps=["One"]), repo.tasks.edit(goal="Log in"), team.sync(repo)
    released(other, "sync"), released(other, "task", "decide", f"Keep {SLIP}", "--task", "t")
    repo.tasks.forget("t", history=history), team.sync(repo)
    assert released(other, "sync")["set_aside"] == []
    assert SLIP not in team.tip() + json.dumps(released(other, "task", "list"))
    assert (repo.sharing.sync().pushed, released(other, "sync")["pushed"]) == (0, 0)
    team.sync(other)
    assert [each.goal for each in other.tasks.list()] == (["Log in"] if history else [])


@pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")
def test_a_teammate_on_the_release_brings_no_erased_item_key_or_point_back(repo, team, other):
    ours = repo._open("")
    ours.queues.add("q", ["a", SLIP]), ours.state.set("key", SLIP), ours.state.set("kept", 1)
    ours.series.import_file("s", repo.write("s.csv", "2024-01-01,1\n2024-01-02,987654\n")), team.sync(repo)
    released(other, "sync"), released(other, "state", "set", "key", f'["{SLIP}"]')
    ours.queues.forget("q", SLIP), ours.state.forget("key"), ours.series.remove("s", at="2024-01-02")
    team.sync(repo)
    assert released(other, "sync")["set_aside"] == []
    team.sync(repo)
    assert (released(other, "sync")["pushed"], repo.sharing.sync().pushed) == (0, 0)
    assert SLIP not in team.tip() and "987654.0" not in team.tip()
    for opened in (ours, other._open("")):
        assert opened.queues.status("q").todo == ("a",)
        assert [each.key for each in opened.state.list()] == ["kept"]
        assert opened.series.points("s") == [("2024-01-01", 1)]


def test_dependencies_and_notebooks_hold_whichever_release_cited_them(repo):
    repo.write("package.json", '{"dependencies": {"a": "^1"}}')
    repo.write("bun.lock", '{"packages": {"a": ["a@1.1.0"]}}')
    notebook = '{"cells": [{"cell_type": "code",\n"source": [\n"rate = 0.1"\n]}]}\n'
    repo.write("n.ipynb", notebook)
    repo.commit()
    cites = ("dep:a", "n.ipynb:3", "absent:{package.json,*.ipynb}::eval")
    for cite in cites:
        released(repo, "remember", f"Earlier, about {cite}", "--cite", cite)
    for cite in cites:
        repo.remember(f"Something quite new on {cite}", cite)
    repo.write("n.ipynb", "\n" + notebook)
    assert [each.status for each in repo.memory.list()] == ["valid"] * 6
    repo.close()
    assert json.dumps(released(repo, "list")).count('"status": "valid"') == 12


def test_the_release_opens_a_gate_with_personal_rules_and_its_requests_last_only_once(repo, cli):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    repo.commit()
    theirs = released(repo, "gate", "check", "lookup")["request"]
    assert "no safe rule" in cli("gate", "approve", theirs, "--always").err
    repo.gate.approve(repo.gate.check("search").request, always=True)
    assert [each["state"] for each in released(repo, "gate", "requests", "--all")["requests"]] == [
        "waiting",
        "approved",
    ]
    assert released(repo, "gate", "log")["decisions"][-1]["action"] == "gate rule"
    assert released(repo, "gate", "check", "search", "--args", '{"a": 1}')["decision"] == "ask"
    assert repo.gate.check("search", {"a": 2}).rule == "personal"


def test_the_release_goes_by_a_pin_that_was_made_here_and_the_other_way_round(repo):
    def both(action):
        return released(repo, "gate", "check", action)["decision"], repo.gate.check(action).decision

    repo.gate.status()
    released(repo, "gate", "status")
    repo.write(".stilltrue/contract.yaml", "default: ask\npolicy: {one: allow}\n")
    repo.gate.accept()
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    assert (both("one"), both("two")) == (("allow", "allow"), ("ask", "ask"))
    repo.write(".stilltrue/contract.yaml", "default: ask\nguards: {ask: [cloud]}\n")
    repo.gate.accept()
    repo.write(".stilltrue/contract.yaml", "default: ask\npolicy: {two: allow}\n")
    released(repo, "gate", "accept")
    assert (both("one"), both("two")) == (("ask", "ask"), ("allow", "allow"))
