"""What every remote must do."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning
from stilltrue.base import clock
from stilltrue.journal import Event
from stilltrue.sharing import exchange, lines

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True, params=["git", pytest.param("postgres", marks=pytest.mark.postgres)])
def store(request):
    return request.getfixturevalue(f"in_{request.param}")


def test_what_one_clone_learns_another_is_served_and_checks_for_itself(repo, other, team):
    repo.remember("Charges time out", "pay.py::charge")
    repo.remember("I like tabs", kind="preference")
    repo.remember("Trying a fix", session="one")
    assert repo.sharing.sync()[:3] == (0, 1, 0)
    assert other.sharing.sync()[:3] == (1, 0, 0)
    assert [(each.text, each.author) for each in other.memory.list(tier="repository")] == [
        ("Charges time out", "Test")
    ]
    other.write("pay.py", team.CODE.replace("30", "45"))
    assert other.served("charges") == []
    assert repo.sharing.sync()[:3] == (0, 0, 0)


def test_a_pull_only_reads(repo, other, team, store):
    repo.remember("One")
    other.remember("Two")
    team.sync(repo)
    assert other.sharing.pull()[:3] == (1, 0, 1)
    assert "Two" not in store.text()


def test_racing_clones_all_succeed(team):
    clones = [team.clone(f"clone{n}") for n in range(5)]
    for n, clone in enumerate(clones):
        clone.remember(f"Note{n}")
    with ThreadPoolExecutor(5) as pool:
        assert [each.pushed for each in pool.map(lambda clone: clone.sharing.sync(), clones)] == [1] * 5
    clones[0].sharing.pull()
    assert len(clones[0].texts()) == 5


def test_a_decision_is_stored_only_if_nobody_pushed_in_between(team, store):
    def take_a_number(clone):
        repository = clone._open("")

        def decide():
            taken = repository._workspace.journal.events("1" * 16)
            return [Event.new("test.number", "1" * 16, taken, clock.real(), "Test", {"number": len(taken)})]

        for _ in range(2):
            repository._workspace.remote().sync(decide)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(take_a_number, [team.clone(f"clone{n}") for n in range(3)]))
    assert sorted(json.loads(line)["number"] for line in store.text().splitlines()) == list(range(6))


def test_offline_fails_and_loses_nothing(repo, other, team, store, cli):
    repo.remember("Written offline")
    repo.configure("share: {timeout_seconds: 1}")
    with store.offline():
        with pytest.raises(OutsideError, match="nothing was lost"):
            repo.sharing.sync()
        assert cli("sync").status == 4
    repo.configure("")
    team.sync(repo, other)
    assert other.texts() == {"Written offline"}


def test_forgetting_beats_a_concurrent_confirmation_and_the_text_leaves_the_tip(repo, other, team, store):
    id = repo.remember("The zanzibar flag is on", "pay.py::charge")
    team.sync(repo, other)
    repo.forget_shared(id)
    other.memory.confirm(id)
    team.sync(other, repo)
    assert "zanzibar" not in store.text()
    team.sync(other)
    assert repo.texts() == other.texts() == set()
    assert "zanzibar" not in store.text()
    assert b"anzibar" not in b"".join(path.read_bytes() for path in other.state.rglob("*") if path.is_file())


def test_purging_empties_the_history_and_an_old_clone_does_not_bring_it_back(repo, other, team, store):
    id = repo.remember("The zanzibar flag is on")
    repo.remember("Kept")
    team.sync(repo, other)
    other.memory.revise(id, "The zanzibar flag is off")
    other.remember("Written meanwhile")
    assert repo.memory.purge(id[:8]) == id
    team.sync(other, repo)
    assert repo.texts() == other.texts() == {"Kept", "Written meanwhile"}
    assert "zanzibar" not in store.history()


def test_a_bad_line_is_set_aside_until_its_memory_is_forgotten_and_the_rest_loads(repo, other, team, store):
    id = repo.remember("Sound")
    team.sync(repo, other)
    sample = json.loads(store.text())
    good = sample | {"id": "2" * 25, "record": "2" * 16, "text": "Planted"}
    store.plant(json.dumps(sample | {"id": "1" * 25, "text": "zanzibar " * 900}), "{torn", json.dumps(good))
    with pytest.warns(StilltrueWarning, match="set aside"):
        assert len(other.sharing.sync().set_aside) == 2
    assert other.texts() == {"Sound", "Planted"}
    other.forget_shared(id)
    assert [each.reason for each in other.sharing.sync().set_aside] == ["it is torn, or is not a JSON object"]
    assert "zanzibar" not in store.text()


def test_a_line_from_a_fast_clock_loads_when_its_time_comes(repo, other, team, store, on_day):
    repo.remember("Sound")
    team.sync(repo)
    early = {"id": "1" * 25, "record": "1" * 16, "time": clock.iso(clock.real() + 5 * clock.DAY)}
    store.plant(json.dumps(json.loads(store.text()) | early))
    with pytest.warns(StilltrueWarning, match="in the future"):
        other.sharing.sync()
    on_day(5)
    assert other.sharing.sync()[::4] == (1, ())


def test_a_store_that_was_emptied_is_refilled(repo, other, team, store):
    repo.remember("Kept")
    team.sync(repo)
    store.empty()
    assert repo.sharing.sync().pushed == 1
    team.sync(other)
    assert other.texts() == {"Kept"}


def test_a_store_restored_from_a_backup_is_refilled_though_it_has_moved_on(repo, other, team, store):
    gone = repo.remember("Forgotten")
    team.sync(repo)
    restore = store.back_up()
    repo.remember("Kept")
    repo.forget_shared(gone)
    team.sync(repo)
    restore()
    for n in range(3):
        other.remember(f"Later{n}")
        team.sync(other)
    team.sync(repo, other)
    assert repo.texts() == other.texts() == {"Kept", "Later0", "Later1", "Later2"}
    assert "Forgotten" not in store.text()


def test_purging_takes_a_person_and_a_confirmation(repo, team, store, cli):
    id = repo.remember("A fact")
    with pytest.raises(InputError, match="only a person"):
        repo.as_agent("claude").purge(id)
    assert (cli("purge", id).status, repo.texts()) == (2, {"A fact"})
    repo.remember("Never shared")
    assert cli("purge", id, "--yes", "--json").json == {"ids": [id]}
    assert store.is_unused()


def test_the_tip_holds_one_renewal_for_each_memory(repo, other, team, store, on_day, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_SMALL_FILES", 3)
    on_day(-9)
    repo.remember("Builds use ninja")
    for day in range(-8, 0):
        on_day(day)
        repo.remember(f"Note{-day}")
        for clone in (repo, other):
            clone.served("builds")
            team.sync(clone)
    assert len(store.text().splitlines()) == 10


def test_a_clone_that_shares_prunes_only_after_a_pull(repo, other, team, store, on_day, work):
    on_day(-60)
    used, unused = repo.learn("Builds use ninja"), repo.learn("Releases are weekly")
    team.sync(repo, other)
    on_day(-40)
    other.served("builds")
    team.sync(other)
    work(range(-28, 0))
    assert len(repo.texts()) == 2
    assert repo.memory.prune() == [unused]
    team.sync(repo)
    assert [each.id for each in repo.memory.list()] == [used]
    assert "weekly" not in store.text()


@pytest.mark.parametrize("prune_was_pushed", [True, False])
def test_a_late_renewal_undoes_a_prune(repo, other, team, store, on_day, work, prune_was_pushed):
    on_day(-60)
    repo.learn("Builds use ninja")
    team.sync(repo, other)
    for day in (-40, -20):
        on_day(day)
        other.served("builds")
    work(range(-28, 0))
    repo.sharing.sync() if prune_was_pushed else repo.memory.prune()
    assert repo.texts() == set()
    team.sync(other, repo)
    assert repo.served("builds") == ["Builds use ninja"]
    assert "ninja" in store.text()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:this clone has never synced")
@pytest.mark.fuzz
@pytest.mark.filterwarnings("ignore:this was shared")
def test_any_interleaving_converges_with_nothing_lost_or_brought_back(team, store, monkeypatch, on_day, seed):
    monkeypatch.setattr(exchange, "MAX_SMALL_FILES", 2)
    monkeypatch.setattr(lines, "FILE_BYTES", 1500)
    dice, clones = random.Random(seed), [team.clone(f"clone{n}") for n in range(3 + seed % 2)]
    written, forgotten = {}, set()
    actions = ["write"] * 4 + ["sync"] * 6 + ["pull", "revise", "revise", "confirm", "use", "use", "forget"]
    for step in range(90):
        on_day(step / 5 - 20)
        clone, action = dice.choice(clones), dice.choice([*actions, dice.choice(["purge", "delete", "sync"])])
        known = sorted(clone.memory.list(), key=lambda each: list(written).index(each.id))
        target = dice.choice(known) if known else None
        if action in ("sync", "pull"):
            getattr(clone.sharing, action)()
        elif action == "delete":
            store.empty()
        elif action == "write" or not target:
            written[clone.remember(f"Wording{step}x")] = {f"Wording{step}x"}
        elif action == "revise":
            clone.memory.revise(target.id, f"Wording{step}x")
            written[target.id].add(f"Wording{step}x")
        elif action in ("forget", "purge"):
            getattr(clone.memory, action)(target.id)
            forgotten.add(target.id)
        elif action == "confirm" and not target.conflicts:
            clone.memory.confirm(target.id)
        else:
            clone.served(target.text)

    team.sync(*clones, *clones)
    settled = store.version()
    clones.append(team.clone("late", "--depth=1"))
    team.sync(*clones)
    assert store.version() == settled
    states = [sorted(clone.memory.list()) for clone in clones]
    assert all(state == states[0] for state in states)
    assert {each.id for each in states[0]} == written.keys() - forgotten
    tip = store.text()
    for id, wordings in written.items():
        assert {text in tip for text in wordings} == {id not in forgotten}


def test_undoing_a_prune_recovers_a_correction_that_the_late_clone_never_saw(
    repo, other, team, store, on_day, work
):
    on_day(-80)
    id = repo.learn("Releases are on Tuesday")
    team.sync(repo, other)
    repo.as_agent("claude").revise(id, "Releases are on Thursday")
    team.sync(repo)
    for day in (-60, -40, -20):
        on_day(day)
        other.served("releases")
    work(range(-28, 0))
    team.sync(repo)
    assert repo.texts() == set()
    team.sync(other, repo)
    assert repo.served("releases") == other.served("releases") == ["Releases are on Thursday"]
    assert "Tuesday" not in store.text()


def test_an_erasure_counts_whatever_its_clock_said(repo, other, team, store, monkeypatch):
    id = repo.remember("The zanzibar flag is on")
    team.sync(repo, other)
    with monkeypatch.context() as fast:
        fast.setattr(clock, "real", lambda: time.time() + 5 * clock.DAY)
        repo.forget_shared(id)
        team.sync(repo)
    team.sync(other)
    assert (other.texts(), "zanzibar" in store.text()) == (set(), False)


def test_an_event_dated_ahead_waits_and_takes_nothing_from_the_tip(repo, team, store, on_day):
    on_day(-5)
    repo.remember("Builds use ninja")
    on_day(0)
    repo.served("builds")
    team.sync(repo)
    before = store.text()
    on_day(20)
    repo.served("builds")
    on_day(0)
    assert (repo.sharing.sync().waiting, store.text()) == (1, before)


def test_one_clones_shorter_lifetime_prunes_nothing_of_a_teammates(repo, other, team, on_day):
    on_day(-5)
    other.remember("Builds use ninja")
    team.sync(other, repo)
    repo.configure("memory: {expire_days: 1}")
    assert repo.memory.prune() == []


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.fuzz
@pytest.mark.filterwarnings("ignore:this was shared")
def test_any_interleaving_with_prunes_converges_and_keeps_what_is_in_use(team, store, monkeypatch, seed):
    dice, clones = random.Random(seed), [team.clone(f"clone{n}") for n in range(3)]
    start, last_use, wordings, forgotten = time.time() - 400 * clock.DAY, {}, {}, set()
    for step in range(130):
        for day in range(step * 3 - 2, step * 3 + 1):
            now = start + day * clock.DAY
            monkeypatch.setattr(clock, "real", lambda now=now: now)
            for clone in clones:
                clone.served("zzz")
        # The last clone is seldom online, so its uses arrive after others have pruned.
        clone, action = (
            dice.choice(clones),
            dice.choice(["write", "sync", "sync", "revise", "use", "use", "use"]),
        )
        known = sorted(clone.memory.list(), key=lambda each: list(last_use).index(each.id))
        target = dice.choice(known) if known else None
        if action == "sync":
            if clone is not clones[-1] or dice.random() < 0.2:
                clone.sharing.sync()
        elif action == "write" or not target:
            id = clone.learn(f"Wording{step}x", "pay.py")
            last_use[id], wordings[id] = now, f"Wording{step}x"
        elif dice.random() < 0.05:
            forgotten.update(clone.memory.forget(target.id))
        elif action == "revise":
            clone.as_agent("claude").revise(target.id, f"Wording{step}x")
            last_use[target.id], wordings[target.id] = now, f"Wording{step}x"
        elif clone.served(target.text):
            last_use[target.id] = now

    team.sync(*clones, *clones, *clones)
    settled = store.version()
    clones.append(team.clone("late"))
    team.sync(*clones)
    assert store.version() == settled
    states = [sorted(clone.memory.list()) for clone in clones]
    assert all(state == states[0] for state in states)
    in_use = {id for id, used in last_use.items() if now - used < 56 * clock.DAY} - forgotten
    assert {each.id for each in states[0]} == in_use
    for each in states[0]:
        assert wordings[each.id] in (each.text, *(side.text for side in each.conflicts))
