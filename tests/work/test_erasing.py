"""Erasing in one clone. `tests/sharing/test_erasing.py` has what passes between clones."""

import pytest

from stilltrue import LeaseLostError, StilltrueWarning


def traces(repo, text):
    return [
        path.name for path in repo.state.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


@pytest.mark.slow
def test_an_item_leaves_no_trace_in_a_large_queue_and_the_others_keep_their_places(repo):
    queues = repo._open("").queues
    items = [
        f"{'slip' if n % 50 == 7 else 'item'}-{n * 7919 % 3000:04}-{'x' * (n % 40)}" for n in range(3000)
    ]
    queues.add("q", items[:2000]), queues.add("q", items[2000:])
    queues.release(*queues.claim("q", 300))
    assert queues.forget("q", [item for item in items if "slip" in item]).count == 60
    assert traces(repo, "slip-") == []
    assert queues.status("q").todo == tuple(item for item in items if "slip" not in item)
    assert queues.forget("q", []).count == 0
    assert queues.forget("q").count == 2940
    assert traces(repo, "item-") == []


def test_a_worker_loses_the_lease_on_an_item_that_is_erased(repo):
    queues = repo._open("").queues
    queues.add("q", ["a", "b"])
    claims = queues.claim("q", 2)
    queues.forget("q", "a")
    with pytest.raises(LeaseLostError) as lost:
        queues.done(*claims)
    assert lost.value.claims == (claims[0],)
    assert queues.status("q") == ((), (), ("b",), ())


def test_a_task_can_lose_its_history_and_go_on(repo):
    repo.commit()
    tasks = repo.tasks
    tasks.start("t", goal="Use slip-1", steps=["Try slip-2", "Fix it", "Test it"], scope=["src/**"])
    tasks.edit(goal="Log in"), tasks.drop("step", 1, reason="slip-3"), tasks.step("done", 2)
    tasks.checkpoint("slip-4")
    tasks.forget("t", history=True)
    assert traces(repo, "slip-") == []
    task = tasks.get()
    assert (task.name, task.goal, task.scope) == ("t", "Log in", ("src/**",))
    assert [step[:3] for step in task.steps] == [(1, "Fix it", "done"), (2, "Test it", "open")]
    assert tasks.step("done", 2).next_step is None


def test_a_forgotten_task_is_current_in_no_worktree_and_what_waits_for_it_is_named(repo, make_repo):
    repo.commit()
    second = make_repo("second", init=False)
    repo.git("worktree", "add", "-q", str(second.path))
    second.tasks.start("t", goal="A slip")
    repo.tasks.start("next", goal="Go on", depends_on=["t"])
    with pytest.warns(StilltrueWarning, match="--depends-on: next"):
        repo.tasks.forget("t")
    assert (repo.tasks.current(), second.tasks.current()) == ("next", "")


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("--at 2024-01-02 --value -1e3", [1, 5, 7, 7]),
        ("--at 2024-01-02T00:00Z", [1, -1000, 7, 7]),
        ("--at 2024-01-02 --all", [1, 7, 7]),
        ("--value 7", [1, 5, -1000, 7]),
        ("--at 2024-01-01T09:00:01Z", [5, -1000, 7, 7]),
    ],
)
def test_removing_a_point(repo, cli, words, left):
    series = repo._open("").series
    series.add("s", 1, at="2024-01-01T09:00:01.25Z")
    for at, value in (("2", 5), ("2T08:00Z", -1000), ("3", 7), ("3", 7)):
        series.add("s", value, at=f"2024-01-0{at}")
    assert cli("series", "remove", "s", *words.split(), "--json").json["count"] == 5 - len(left)
    assert [point.value for point in series.points("s")] == left


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("series remove s", "say which point"),
        ("series remove s --at 2024-01-01", "2 points match"),
        ("series remove s --value 9", "no such point"),
        ("queue forget q a typo", "'typo' is not in the queue"),
        ("queue forget typo", "no queue 'typo'"),
        ("queue forget q --purge", "--yes"),
        ("state forget typo", "no checkpoint 'typo'"),
        ("task forget typo", "no task 'typo'"),
    ],
)
def test_a_mistaken_command_erases_nothing(repo, cli, words, complaint):
    opened = repo._open("")
    opened.queues.add("q", ["a"])
    opened.series.add("s", 1, at="2024-01-01"), opened.series.add("s", 2, at="2024-01-01")
    ran = cli(*words.split())
    assert ran.status == 2 and complaint in ran.err
    assert (opened.queues.status("q").todo, len(opened.series.points("s"))) == (("a",), 2)


def test_a_point_in_the_future_changes_no_trend_and_costs_no_point_in_a_rotation(repo, cli):
    for day in (1, 2, 3):
        cli("series", "add", "s", day, "--at", f"2024-01-0{day}")
    before = cli("series", "trend", "s").out, cli("series", "chart", "s").out
    assert "in the future" in cli("series", "add", "s", 90, "--at", "2262-12-01").err
    assert (cli("series", "trend", "s").out, cli("series", "chart", "s").out) == before
    assert cli("series", "rotate", "s", "--keep", 2, "--json").json == {"dropped": 1}
    assert [point.value for point in repo._open("").series.points("s")] == [2, 3, 90]
