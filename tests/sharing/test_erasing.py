"""Erasing a task, checkpoint, item or point reaches every clone, through each kind of remote."""

import warnings

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning

SLIP = "correcthorse"
pytestmark = pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")


@pytest.fixture(params=["in_git", pytest.param("in_postgres", marks=pytest.mark.postgres)])
def remote(request):
    return request.getfixturevalue(request.param)


# The `slow` tests need nothing more than the plain ones, so that mark must not reach PostgreSQL's cases.
slow_in_git = pytest.mark.parametrize(
    "remote",
    [pytest.param("in_git", marks=pytest.mark.slow), pytest.param("in_postgres", marks=pytest.mark.postgres)],
    indirect=True,
)


def api(clone, agent=""):
    return clone._open(agent)


def on_disk(clone):
    return [
        path.name for path in clone.state.rglob("*") if path.is_file() and SLIP.encode() in path.read_bytes()
    ]


def slip_everywhere(clone):
    opened = api(clone)
    opened.tasks.start(SLIP, goal=f"Log in with {SLIP}")
    opened.tasks.checkpoint(f"It took {SLIP}")
    opened.state.set(SLIP, SLIP), opened.state.set("cursor", SLIP), opened.state.set("cursor", 2)
    opened.queues.add("q", ["a", SLIP, "b"]), opened.queues.add(SLIP, ["c"])
    first, second = opened.queues.claim("q", 2)
    opened.queues.done(first), opened.queues.fail(second, f"{SLIP} is wrong")


def erase_everywhere(clone, **options):
    opened = api(clone)
    return [
        opened.tasks.forget(SLIP, **options).count,
        opened.state.forget(SLIP, **options).count,
        opened.state.forget("cursor", **options).count,
        opened.queues.forget("q", [SLIP], **options).count,
        opened.queues.forget(SLIP, **options).count,
    ]


def is_settled(*clones):
    return all(clone.sharing.sync()[:3] == (0, 0, 0) for clone in clones)


def test_text_leaves_both_journals_and_the_tip_though_a_clone_went_on_offline(repo, other, team, remote):
    slip_everywhere(repo), team.sync(repo, other)
    assert erase_everywhere(repo) == [1, 1, 2, 1, 1]
    assert on_disk(repo) == []
    repo.sharing.sync()
    assert SLIP not in remote.text()

    behind = api(other)
    behind.tasks.resume(SLIP), behind.tasks.decide(f"Keep {SLIP}")
    behind.state.set("cursor", [SLIP]), behind.state.set("cursor", [SLIP, 2]), behind.state.set("kept", 1)
    claims = behind.queues.claim("q", 2)
    team.sync(other, repo)

    assert [claim.item for claim in claims] == ["b", SLIP] and SLIP not in remote.text()
    for clone in (repo, other, team.clone("fresh")):
        clone.sharing.sync()
        opened = api(clone)
        assert on_disk(clone) == []
        assert (opened.tasks.list(done=True), opened.tasks.current()) == ([], "")
        assert opened.state.list() == [("kept", 1, 1, ())]
        assert [each.queue for each in opened.queues.list()] == ["q"]
        assert opened.queues.status("q") == ((), ("b",), ("a",), ())
    assert is_settled(repo, other)


@slow_in_git
def test_every_name_can_be_used_again_and_erased_again(repo, other, team, remote):
    slip_everywhere(repo)
    for _ in range(2):
        erase_everywhere(repo), team.sync(repo, other)
        opened = api(other)
        opened.tasks.start(SLIP, goal="Afresh", steps=["One"]), opened.tasks.step("done", 1)
        assert opened.state.set(SLIP, 1, if_version=0).version == 1
        opened.state.add("cursor", 3), opened.state.add("cursor", 4)
        assert opened.queues.add("q", ["a", SLIP]) == opened.queues.add(SLIP, ["c"]) == 1
        opened.queues.done(*opened.queues.claim("q", 5, shared=True))
        team.sync(other, repo)
        opened = api(repo)
        assert [entry.action for entry in opened.tasks.log(SLIP)] == ["start", "step"]
        assert [each[:3] for each in opened.state.list()] == [(SLIP, 1, 1), ("cursor", 7, 2)]
        assert opened.queues.status("q").done == ("a", "b", SLIP)
        assert opened.queues.status(SLIP).todo == ("c",)
    assert is_settled(repo, other)


def test_what_the_eraser_never_saw_goes_if_it_is_older_and_stays_if_it_is_new(repo, other, team):
    late = team.clone("late")
    for clone in (other, repo):
        api(clone).queues.add("q", ["a", SLIP]), api(clone).state.set("key", SLIP)
        api(clone).queues.add("whole", [f"{SLIP} {clone.path.name}"]), api(clone).queues.claim("whole")
    api(repo).queues.forget("q", SLIP), api(repo).queues.forget("whole"), api(repo).state.forget("key")
    api(late).state.set("key", "new"), api(late).queues.add("whole", ["new"])
    team.sync(other, repo, late, other, repo)
    assert SLIP not in team.tip()
    for clone in (repo, other, late):
        assert [api(clone).queues.status(name) for name in ("q", "whole")] == [
            (("a",), (), (), ()),
            (("new",), (), (), ()),
        ]
        assert api(clone).state.get("key") == ("key", "new", 1, ())


@pytest.mark.parametrize("first", [0, 1])
def test_a_task_that_took_an_erased_name_unknowingly_is_kept(repo, other, team, first):
    repo.tasks.start("t", goal=SLIP), repo.tasks.forget("t")
    other.tasks.start("t", goal="Another thing", steps=["One"]), other.tasks.step("done", 1)
    clones = (repo, other)
    team.sync(clones[first], clones[1 - first], *clones)
    for clone in clones:
        assert [(each.action, each.detail[:13]) for each in clone.tasks.log("t")] == [
            ("start", "Another thing"),
            ("step", "One (done)"),
        ]
    assert other.tasks.current() == "t" and is_settled(*clones)


def test_an_older_task_of_that_name_that_the_eraser_never_saw_is_kept(repo, other, team):
    other.tasks.start("t", goal="Another thing")
    repo.tasks.start("t", goal=SLIP), repo.tasks.forget("t")
    team.sync(repo, other, repo)
    assert repo.tasks.get("t").goal == other.tasks.get("t").goal == "Another thing"
    assert SLIP not in team.tip() and is_settled(repo, other)


def test_two_clones_that_erase_from_one_batch_bring_nothing_back(repo, other, team):
    api(repo).queues.add("q", ["a", "b", "c", "d"])
    api(repo).series.import_file("s", repo.write("s.csv", "2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n"))
    team.sync(repo, other)
    api(repo).queues.forget("q", "b"), api(repo).series.remove("s", value=1)
    api(other).queues.forget("q", "c"), api(other).series.remove("s", value=2)
    team.sync(repo, other, repo)
    for clone in (repo, other):
        assert api(clone).queues.status("q").todo == ("a", "d")
        assert api(clone).series.points("s") == [("2024-01-03", 3)]
    assert is_settled(repo, other)


def test_a_point_stays_removed_when_another_clone_had_imported_it_too(repo, other, team, remote):
    for clone in (repo, other):
        api(clone).series.import_file("s", clone.write("s.csv", "2024-01-01,1\n2024-01-02,987654\n"))
    api(repo).series.remove("s", at="2024-01-02")
    team.sync(repo, other, repo)
    assert api(repo).series.points("s") == api(other).series.points("s") == [("2024-01-01", 1)]
    assert "987654.0" not in remote.text()
    assert api(other).series.import_file("s", "s.csv").added == 1
    team.sync(other, repo)
    assert len(api(repo).series.points("s")) == 2


def test_a_clock_that_is_behind_loses_no_write(repo, other, team, monkeypatch):
    api(repo).state.set("key", SLIP), api(repo).queues.add("q", ["a"])
    api(repo).state.forget("key"), api(repo).queues.forget("q"), team.sync(repo, other)
    with monkeypatch.context() as behind:
        behind.setattr("time.time_ns", lambda: 17 * 10**17)
        api(other).state.set("key", 1), api(other).state.set("key", 2), api(other).queues.add("q", ["a"])
    team.sync(other, repo)
    assert (api(repo).state.get("key").value, api(repo).queues.status("q").todo) == (2, ("a",))


def test_forget_says_what_remains_only_if_it_was_shared(repo, remote):
    api(repo).state.set("shared", SLIP), repo.sharing.sync(), api(repo).state.set("local", SLIP)
    with warnings.catch_warnings(action="error"):
        assert api(repo).state.forget("local").remains == ()
    with pytest.warns(
        StilltrueWarning, match="VACUUM FULL" if hasattr(remote, "sql") else "history.*--purge"
    ):
        api(repo).state.forget("shared", shared=True)
    assert SLIP not in remote.text()


def test_removing_one_of_two_equal_points_does_not_advise_running_it_again(repo, team):
    series = api(repo).series
    series.add("s", 5, at="2024-01-01"), series.add("s", 5, at="2024-01-01"), repo.sharing.sync()
    assert series.remove("s", value=5).remains == () and series.points("s") == [("2024-01-01", 5)]
    assert "--purge" in series.remove("s", value=5).remains[0]


@slow_in_git
def test_purge_works_after_an_ordinary_forget(repo, other, team, remote):
    slip_everywhere(repo), team.sync(repo, other)
    erase_everywhere(repo), repo.sharing.sync()
    assert erase_everywhere(repo, purge=True) == [0] * 5
    team.sync(other, repo)
    assert SLIP not in remote.history()


def test_a_purge_that_the_remote_refuses_is_an_error_and_still_clears_the_tip(repo, team):
    api(repo).state.set("key", SLIP), repo.sharing.sync()
    team.origin.git("config", "receive.denyNonFastForwards", "true")
    with pytest.raises(OutsideError, match="not yet purged"):
        api(repo).state.forget("key", purge=True)
    assert SLIP not in team.tip()


def test_an_agent_erases_nothing(repo, team):
    slip_everywhere(repo), api(repo).series.add("s", 1)
    agent = api(repo, "codex")
    for erase in (agent.tasks.forget, agent.state.forget, agent.queues.forget):
        with pytest.raises(InputError, match="only a person"):
            erase(SLIP)
    with pytest.raises(InputError, match="only a person"):
        agent.series.remove("s", value=1)
    assert erase_everywhere(repo) == [1, 1, 2, 1, 1]


def test_an_outbox_that_holds_the_text_is_named_and_can_be_cleared(repo, team):
    api(repo).state.set("key", SLIP)
    (path,) = repo.sharing.leave().files
    assert "sync --leave" in api(repo).state.forget("key").remains[0]
    repo.sharing.leave()
    assert SLIP not in (repo.path / path).read_text()
