"""What shared queues must do through every remote."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from stilltrue import Claim, FailedItem, InputError, LeaseLostError
from stilltrue.base import clock
from stilltrue.work.queues import rows

pytestmark = pytest.mark.filterwarnings("ignore:this was shared")


@pytest.fixture(
    autouse=True,
    params=[
        pytest.param("git", marks=pytest.mark.slow),
        pytest.param("postgres", marks=pytest.mark.postgres),
    ],
)
def store(request):
    return request.getfixturevalue(f"in_{request.param}")


def of(clone):
    return clone._open("").queues


@pytest.fixture
def workers(repo, team, store):
    """Two clones that have never pulled, and a queue that a third has added."""
    of(repo).add("q", ["b", "a", "c"], shared=True)
    return of(team.clone("one")), of(team.clone("two"))


@pytest.fixture
def later(monkeypatch):
    def move(seconds):
        real = clock.real
        monkeypatch.setattr(clock, "real", lambda: real() + seconds)

    return move


def claim(queues, count=1, **options):
    return queues.claim("q", count, shared=True, **options)


def items(claims):
    return [each.item for each in claims]


def logged(store):
    return Counter((row["type"], row.get("item")) for row in map(json.loads, store.text().splitlines()))


def test_items_go_in_order_to_one_worker_each_and_the_history_is_whole(repo, workers, store):
    one, two = workers
    first, rest = claim(one), claim(two, 5)
    assert (items(first), items(rest), claim(one)) == (["b"], ["a", "c"], [])
    one.done(*first, rest[0]), two.done(*rest), two.done(*first)
    assert one.remaining("q", shared=True).done <= two.remaining("q", shared=True).done == 3
    assert of(repo).status("q", shared=True).done == ("b", "a", "c")
    assert {logged(store)[f"queue.{type}", item] for type in ("claim", "done") for item in "abc"} == {1}


def test_an_expired_lease_goes_first_and_fences_its_holder(workers, later):
    one, two = workers
    late = claim(one, 2)
    later(700)
    (taken,) = claim(two)
    assert (taken.item, taken.token[:2], taken.attempt) == ("b", "2-", 2)
    for act in (one.fail, one.extend, one.release):
        with pytest.raises(LeaseLostError):
            act(late[0])
    with pytest.raises(LeaseLostError) as raised:
        one.done(*late)
    assert (raised.value.claims, two.status("q", shared=True).done) == ((late[0],), ("a",))


def test_heartbeats_keep_a_lease_and_do_not_pile_up(repo, team, workers, store, later):
    one, two = workers
    (held,) = claim(one)
    one.extend(held, lease="1h"), two.extend(held, lease="2h"), one.extend(held, lease="3h")
    one.extend(held, lease="1m")
    later(9000)
    assert items(claim(two, 3)) == ["a", "c"]
    team.sync(repo)
    assert logged(store)["queue.extend", "b"] == 1


def test_a_failure_goes_to_the_back_then_to_the_errors_and_a_release_costs_nothing(repo, workers, later):
    one, two = workers
    one.release(*claim(one, attempts=2))
    two.fail(*claim(two, attempts=2), "first")
    a, c, b = claim(one, 3, attempts=2)
    assert [each[1::2] for each in (a, c, b)] == [("a", 1), ("c", 1), ("b", 2)]
    one.done(a), one.fail(b, "second"), one.fail(c), claim(one, attempts=2)
    later(700)
    errors = (FailedItem("b", "second", 2), FailedItem("c", "the lease expired", 2))
    assert (claim(two), two.remaining("q", shared=True)) == ([], ("q", 3, 0, 0, 1, errors))
    assert of(repo).retry("q", shared=True) == 2
    assert [each[1::2] for each in claim(two, 3)] == [("b", 1), ("c", 1)]


def test_what_a_plain_sync_pushes_counts(repo, team, workers):
    one, two = workers
    (held,) = claim(one)
    repo.sharing.pull()
    of(repo).add("q", ["d"]), of(repo).claim("q"), of(repo).retry("q", "b"), team.sync(repo)
    assert items(claim(two, 9)) == ["b", "c", "d"]
    with pytest.raises(LeaseLostError):
        one.done(held)


def test_a_claim_pushes_what_is_waiting(repo, other, workers, store):
    claim(of(other))
    other.remember("Zanzibar"), of(other).add("q", ["d"])
    assert items(claim(of(other), 9)) == ["a", "c", "d"]
    assert "Zanzibar" in store.text()


@pytest.mark.parametrize("erased", [["b"], None])
def test_an_erased_item_is_lost_to_its_worker_and_is_new_when_added_again(repo, workers, store, erased):
    one, two = workers
    (held,) = claim(one)
    of(repo).forget("q", erased, shared=True)
    assert items(claim(two, 9)) == (["a", "c"] if erased else [])
    of(repo).add("q", ["b"], shared=True)
    (again,) = claim(two)
    with pytest.raises(LeaseLostError):
        one.done(held)
    one.done(again)
    assert (again.attempt, of(repo).status("q", shared=True).done) == (1, ("b",))
    assert logged(store)["queue.claim", "b"] == 0


def test_an_unknown_item_or_queue_is_named(workers):
    one, _ = workers
    assert one.claim("other", shared=True) == []
    with pytest.raises(LeaseLostError):
        one.done(Claim("q", "a", "1-0-shared"))
    with pytest.raises(InputError, match="not in the queue"):
        one.done(Claim("q", "z", "1-0-shared"))


@pytest.mark.parametrize("next_step", ["claim", "sync"])
def test_claims_that_a_restore_lost_are_pushed_again(repo, other, team, workers, store, next_step):
    team.sync(other)
    restore = store.back_up()
    claim(of(other))
    restore()
    repo.remember("Takes the place of the lost change"), team.sync(repo)
    claim(of(other)) if next_step == "claim" else team.sync(other)
    assert "b" not in items(claim(workers[0], 9))


def test_a_run_reports_the_whole_queue(workers):
    one, two = workers
    one.fail(*claim(one, attempts=1), "no")
    ran = two.run("q", ["true", "{}"], shared=True)
    assert (ran.done, ran.report) == (2, ("q", 3, 0, 0, 2, (FailedItem("b", "no", 1),)))


def test_racing_workers_never_share_an_item(repo, team, store):
    of(repo).add("q", added := [str(n) for n in range(16)], shared=True)

    def drain(queues):
        return [each.item for claims in iter(lambda: claim(queues, 2), []) for each in claims]

    with ThreadPoolExecutor(4) as pool:
        taken = pool.map(drain, [of(team.clone(f"clone{n}")) for n in range(4)])
        assert sorted(item for own in taken for item in own) == sorted(added)


@pytest.mark.fuzz
@pytest.mark.parametrize("seed", range(3))
def test_a_claim_gets_what_a_clone_with_every_event_would(repo, team, store, later, seed):
    dice, clones, held = random.Random(seed), [team.clone(f"clone{n}") for n in range(3)], []
    of(repo).add("q", [str(n) for n in range(8)], shared=True)
    for _ in range(40 if hasattr(store, "_git") else 200):
        clone, item = dice.choice(clones), str(dice.randrange(30))
        queues, action = of(clone), dice.choice([*["claim", "end"] * 4, "add", "wait", "retry", "forget"])
        if action == "claim":
            team.sync(repo) if dice.random() < 0.2 else repo.sharing.pull()
            with repo._open("")._workspace.journal.reading() as db:
                expected = rows.free(db, "q", 2)
            held += (claims := claim(queues, 2, lease="1h"))
            assert items(claims) == expected
        elif action == "end" and held:
            act = dice.choice([queues.done, queues.fail, queues.fail, queues.release, queues.extend])
            with suppress(LeaseLostError):
                act(dice.choice(held[-5:]))
        elif action == "add":
            queues.add("q", [item, f"{item}x"]), team.sync(clone, clone)
        elif action == "wait":
            later(2500)
        elif action == "retry":
            queues.retry("q", shared=True)
        elif held:
            queues.forget("q", dice.choice(held).item, shared=True)
