import io
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import stilltrue
from stilltrue import Claim, FailedItem, InputError, LeaseLostError, mcp
from stilltrue.journal import Event, Journal
from stilltrue.mcp import calls
from stilltrue.sharing.branch import Branch
from stilltrue.work.queues import events
from stilltrue.work.tables import QueueTables

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
RANDOM = "Zx9qLm2Vt7Rw4Kp8" + "Yh3Nc6Bd1Fg5Js0W"


def of(repo):
    return repo._open("").queues


def stored(repo):
    return [
        Event.from_line(*row)
        for row in repo._open("")._workspace.journal.rows("SELECT line, mine FROM events")
    ]


@pytest.fixture
def queues(repo):
    of(repo).add("q", ["b", "a", "c"])
    return of(repo)


def test_items_are_served_as_added_and_never_added_twice(queues):
    queues.done(*queues.claim("q"))
    assert queues.add("q", ["b", "a", "0", "0"]) == 1
    assert [claim.item for claim in queues.claim("q", 2)] == ["a", "c"]
    assert queues.status("q") == (("0",), ("a", "c"), ("b",), ())


def test_reading_and_claiming_create_nothing(repo):
    assert (of(repo).claim("q"), of(repo).list(), of(repo).report("q").total) == ([], [], 0)
    assert not repo.state.exists()


def test_a_late_worker_is_fenced_out_and_the_rest_of_its_batch_is_recorded(queues, on_day):
    late = queues.claim("q", 2)
    on_day(1)
    (taken,) = queues.claim("q")
    assert (taken.item, taken.token[:2], taken.attempt) == ("b", "2-", 2)
    for act in (queues.fail, queues.extend, queues.release):
        with pytest.raises(LeaseLostError):
            act(late[0])
    with pytest.raises(LeaseLostError) as raised:
        queues.done(*late)
    assert (raised.value.claims, queues.status("q").done) == ((late[0],), ("a",))
    queues.done(taken)
    with pytest.raises(LeaseLostError):
        queues.done(late[0])


def test_completion_is_recorded_once_and_is_final(repo, queues):
    (claim,) = queues.claim("q")
    queues.done(claim, Claim(*claim[:3]))
    queues.done(claim)
    with pytest.raises(LeaseLostError):
        queues.fail(claim)
    assert queues.retry("q", claim.item) == 0
    assert [event.type for event in stored(repo)].count("queue.done") == 1


def test_heartbeats_keep_a_lease_and_do_not_pile_up(repo, queues, on_day):
    (claim,) = queues.claim("q")
    for lease in ("1d", "3d", "1m"):
        queues.extend(claim, lease=lease)
    on_day(2)
    assert queues.status("q").claimed == ("b",)
    assert [event.type for event in stored(repo)].count("queue.extend") == 1


def test_a_failure_goes_to_the_back_then_to_the_errors_until_retried(queues):
    queues.fail(*queues.claim("q", attempts=2), "first")
    *rest, again = queues.claim("q", 3, attempts=2)
    queues.done(*rest)
    queues.fail(again, f"refused {SECRET}")
    assert (queues.claim("q"), queues.report("q").errors) == ([], (FailedItem("b", "refused [redacted]", 2),))
    assert queues.retry("q") == 1
    assert [(claim.attempt, claim.token[0]) for claim in queues.claim("q")] == [(1, "3")]


def test_expired_leases_count_and_released_ones_do_not(queues, on_day):
    for day in range(1, 4):
        queues.release(*queues.claim("q"))
        assert queues.claim("q")[0][1::2] == ("b", day)
        on_day(day)
    assert queues.status("q") == (("a", "c"), (), (), (FailedItem("b", "the lease expired", 3),))
    assert len(queues.claim("q", 9)) == 2


def test_workers_in_one_clone_never_share_an_item(repo):
    of(repo).add("q", items := [str(number) for number in range(60)])

    def drain(_):
        with stilltrue.open(repo.path) as own:
            return [claim.item for claims in iter(lambda: own.queues.claim("q", 3), []) for claim in claims]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(item for own in pool.map(drain, range(3)) for item in own) == sorted(items)


def test_claiming_does_no_more_work_in_a_longer_queue(repo):
    def steps(name, size):
        of(repo).add(name, map(str, range(size)))
        ticks, db = [], repo._open("")._workspace.journal._db
        db.set_progress_handler(lambda: ticks.append(1), 10)
        of(repo).done(*of(repo).claim(name))
        db.set_progress_handler(None, 0)
        return len(ticks)

    assert steps("long", 3000) < steps("short", 30) * 1.5


@pytest.mark.parametrize("item", ["", "a\0b", "\udcff", "x" * 5000, 7, SECRET])
def test_a_bad_item_is_named_by_number_and_nothing_is_added(repo, item):
    with pytest.raises(InputError, match="item 2 ") as raised:
        of(repo).add("q", ["fine", item, "also"])
    assert SECRET not in str(raised.value)
    assert of(repo).list() == []


@pytest.mark.parametrize("item", [RANDOM, "45320151" + "12830366"])
def test_an_item_is_screened_by_itself_as_its_claims_will_be(repo, item):
    with pytest.raises(InputError, match="item 2 seems"):
        of(repo).add("q", ["a.md5", item])


def test_shared_claims_are_exclusive_and_end_through_the_remote(repo, other, queues, on_day):
    (mine,) = queues.claim("q", shared=True)
    on_day(1)
    theirs = of(other).claim("q", 9, shared=True)
    assert [claim.item for claim in theirs] == ["a", "c"]
    queues.done(theirs[0])
    of(other).retry("q", "b", shared=True)
    with pytest.raises(LeaseLostError):
        queues.done(mine)
    assert of(other).status("q") == (("b",), ("c",), ("a",), ())


def test_a_push_whose_answer_is_lost_claims_once(team, queues, monkeypatch):
    push = Branch.push
    monkeypatch.setattr(Branch, "push", lambda *given: push(*given) or "the connection was reset")
    assert len(queues.claim("q", shared=True)) == 1
    assert queues.status("q").claimed == ("b",)


def test_clones_converge_whatever_the_order_of_arrival(repo, make_repo, queues, tmp_path):
    apart = make_repo("apart")
    of(apart).add("q", ["c", "d", "b"])
    first, second, third = queues.claim("q", 3, attempts=1)
    queues.fail(first, "no"), queues.extend(second, lease="1h"), queues.release(third), queues.retry("q")
    theirs = of(apart).claim("q", 3)
    of(apart).done(theirs[0]), of(apart).fail(theirs[1])
    everything, tables = stored(repo) + stored(apart), []
    for seed in range(4):
        random.Random(seed).shuffle(everything)
        journal = Journal(str(tmp_path / f"{seed}.db"), [QueueTables()])
        with journal.writing():
            for event in everything:
                journal.append([event])
        tables.append(journal.rows("SELECT * FROM queue_items"))
        journal.close()
    assert tables == [tables[0]] * 4
    assert len(tables[0]) == 4


def test_unsound_events_from_the_remote_are_set_aside(team, repo, queues):
    queues.add("q", ["d"], shared=True)
    record, claim = events.record_of("q", "a"), {"queue": "q", "item": "a", "number": 1, "until": 5}
    bad = [
        ("queue.add", {"queue": "q", "items": [1]}),
        ("queue.add", {"queue": "q", "items": [SECRET]}),
        ("queue.add", {"queue": "q", "items": ["a.md5", RANDOM]}),
        ("queue.claim", claim | {"item": "b"}),
        ("queue.claim", claim | {"number": "1"}),
        ("queue.claim", claim | {"shared": True, "until": 10**11}),
        ("queue.done", {"queue": "q", "item": "a"}),
    ]
    lines = (Event.new(type, record, (), 2 * 10**9, "x", body).line() for type, body in bad)
    team.edit_branch({"events/bad.jsonl": "\n".join(lines)})
    with pytest.warns(stilltrue.StilltrueWarning):
        assert len(repo.sharing.sync().set_aside) == len(bad)
    assert queues.status("q").todo == ("b", "a", "c", "d")


def test_a_stray_space_in_a_file_of_items_is_named(repo, cli):
    ran = cli("queue", "add", "q", "--file", repo.write("items", "one\ntwo \n"))
    assert (ran.status, "item 2 of the file" in ran.err) == (0, True)


def test_the_commands_read_files_and_keep_their_exit_statuses(repo, cli, monkeypatch):
    repo.write("items", "\ufeffone\r\n\r\ntwo words\r\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"one\nthree\n")))
    assert cli("queue", "add", "q", "--file", "items", "--json", "--", "-x").json["added"] == 3
    assert cli("queue", "add", "q", "--file", "-", "--json").json == {"added": 1, "skipped": 1}
    token = cli("queue", "claim", "q", "--json").json["items"][0]["token"]
    assert cli("queue", "done", "q", "one", "--token", token).status == 1
    assert cli("queue", "done", "q", "absent", "--token", token).status == 2
    assert cli("queue", "extend", "q", "--token", token, "--", "-x").status == 0
    assert cli("queue", "done", "q", "--token", token, "--", "-x").status == 0
    assert cli("queue", "status", "q").out == "todo\tone\ntodo\ttwo words\ntodo\tthree\ndone\t-x\n"
    assert cli("queue", "list").out == "q: 1 of 4 done, 3 to do, 0 claimed, 0 in errors\n"
    assert cli("queue", "report", "q").status == 1
    for words in (
        ["add", "q"],
        ["add", "a b", "x"],
        ["claim", "q", "--lease", "0s"],
        ["claim", "q", "--count", 0],
    ):
        assert cli("queue", *words).status == 2


def test_the_tools_are_opt_in_and_work_an_item(repo, cli):
    def call(tool, **arguments):
        return calls.answer(mcp.tools(["queues"]), tool, {"name": "q", **arguments}, "claude")

    assert "add_items" not in mcp.tools()
    call("add_items", items=["a"])
    token = call("claim_items").text.split('"')[-2]
    assert call("update_claim", item="a", token="1-0", action="done").failed
    assert not call("update_claim", item="a", token=token, action="done").failed
    assert "1 of 1 done" in call("report_queue").text
