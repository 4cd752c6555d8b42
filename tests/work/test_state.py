import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stilltrue
from stilltrue import InputError, VersionConflictError, mcp
from stilltrue.journal import Event, Journal
from stilltrue.mcp import calls
from stilltrue.sharing.branch import Branch
from stilltrue.work.state import events
from stilltrue.work.tables import CheckpointTables

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def of(repo):
    return repo._open("").state


def journal(repo):
    return repo._open("")._workspace.journal


def stored(repo):
    return [Event.from_line(*row) for row in journal(repo).rows("SELECT line, mine FROM events")]


def test_compare_and_set(cli):
    assert cli("state", "get", "k", "--json").json == {
        "key": "k",
        "value": None,
        "version": 0,
        "conflicts": [],
    }
    assert cli("state", "set", "k", '{"last": 1}', "--if-version", 0).status == 0
    late = cli("state", "set", "k", "2", "--if-version", 0, "--json")
    assert (late.status, late.json["value"]) == (1, {"last": 1})
    assert cli("state", "set", "k", "-5", "--if-version", 1).status == 0
    assert cli("state", "add", "k", -2).out == "-7\n"
    history = cli("state", "log", "k", "--json").json["history"]
    assert [(each["version"], each["value"]) for each in history] == [(1, {"last": 1}), (2, -5), (3, -2)]
    assert cli("state", "list").out == "k  version 3  -7\n"


@pytest.mark.parametrize(
    "text",
    ["word", "NaN", "1e999", '"\\ud800"', "[" * 30 + "]" * 30, f'"{SECRET}"', f'"{"x " * 2**18}"'],
    ids=range(7),
)
def test_a_bad_value_is_refused(repo, cli, text):
    ran = cli("state", "set", "k", text)
    assert (ran.status, SECRET in ran.err, of(repo).list()) == (2, False, [])


def test_only_whole_numbers_count(repo):
    of(repo).set("text", "a")
    for key, amount in (("text", 1), ("n", 0.5), ("n", 10**13)):
        with pytest.raises(InputError):
            of(repo).add(key, amount)


def test_concurrent_runs_lose_no_count(repo):
    def count(_):
        with stilltrue.open(repo.path) as own:
            return [own.state.add("n").value for _ in range(5)]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(value for own in pool.map(count, range(3)) for value in own) == list(range(1, 16))


def test_shared_compare_and_set_has_one_winner(repo, other):
    of(repo).set("k", "first", if_version=0, shared=True)
    with pytest.raises(VersionConflictError) as raised:
        of(other).set("k", "second", if_version=0, shared=True)
    assert raised.value.current == ("k", "first", 1, ())


def test_a_push_whose_answer_is_lost_counts_once(repo, team, monkeypatch):
    push = Branch.push
    monkeypatch.setattr(Branch, "push", lambda *given: push(*given) or "the connection was reset")
    assert of(repo).add("n", shared=True).value == of(repo).get("n").value == 1


def test_unshared_writes_conflict_and_counters_add_up(repo, other, team):
    for clone, number in ((repo, 1), (other, 2)):
        of(clone).set("k", number), of(clone).set("same", [1]), of(clone).add("n", number)
    team.sync(repo, other, repo)
    assert of(repo).list() == of(other).list()
    conflict, counter, same = of(repo).list()
    assert ({each.value for each in conflict.conflicts}, counter.value, same.conflicts) == ({1, 2}, 3, ())
    with pytest.raises(VersionConflictError):
        of(repo).set("k", 3, if_version=1)
    of(repo).set("k", 3, if_version=conflict.version)
    assert of(repo).get("k") == ("k", 3, 3, ())


def test_a_reset_keeps_the_counts_that_it_had_not_seen_in_any_order(repo, make_repo, tmp_path):
    apart = make_repo("apart")
    (
        of(repo).set("n", 50),
        of(repo).add("n", 5),
        of(repo).set("n", 0),
        of(repo).add("n"),
        of(apart).add("n", 2),
    )
    everything = stored(repo) + stored(apart)
    for seed in range(4):
        random.Random(seed).shuffle(everything)
        fresh = Journal(str(tmp_path / f"{seed}.db"), [CheckpointTables()])
        with fresh.writing() as db:
            fresh.append(everything)
            assert events.current(db, "n") == ("n", 3, 5, ())
        fresh.close()


def test_counts_beside_a_value_that_is_no_number_are_a_conflict(repo, make_repo):
    of(repo).set("k", "text"), of(apart := make_repo("apart")).add("k", 2)
    journal(repo).append(stored(apart))
    assert [each.value for each in of(repo).get("k").conflicts] == ["text", 2]


def test_unsound_events_from_the_remote_are_set_aside(repo, team):
    of(repo).add("n", shared=True)
    bad = [("state.add", {"amount": "1"}), ("state.set", {}), ("state.set", {"value": 1, "replaces": [1]})]
    made = (Event.new(type, "a" * 24, (), 2e9, "x", {"key": "n", "version": 2, **body}) for type, body in bad)
    team.edit_branch({"events/bad.jsonl": "\n".join(event.line() for event in made)})
    with pytest.warns(stilltrue.StilltrueWarning, match="set aside"):
        assert of(repo).get("n", shared=True) == ("n", 1, 1, ())


def test_the_tools_are_opt_in_and_compare_and_set(cli):
    def call(tool, **arguments):
        return calls.answer(mcp.tools(["state"]), tool, {"key": "k", **arguments}, "claude")

    assert "set_state" not in mcp.tools()
    assert [call("set_state", value="1", if_version=0).failed for _ in range(2)] == [False, True]
    call("add_to_counter", amount=2)
    assert "\n3\nVersion 2.\n" in call("get_state", history=5).text


def test_the_example(cli, capsys):
    for _ in range(2):
        exec((Path(__file__).parents[2] / "examples/checkpoint.py").read_text(), {})
    assert capsys.readouterr().out == "run 1: records 0 to 499\nrun 2: records 500 to 999\n"
