"""Races for the memory branch are fair: a loser takes a ticket, and writers go in the order of tickets."""

import time

import pytest

from stilltrue.sharing import turns
from stilltrue.sharing.branch import Branch
from stilltrue.sharing.turns import TICKETS, Line

pytestmark = pytest.mark.slow


@pytest.fixture
def queues(repo, team):
    repo._open("").queues.add("q", list("abcd"), shared=True)
    return repo._open("").queues


def tickets(team):
    return team.origin.git("for-each-ref", "--format=%(refname)", TICKETS).split()


def plant(team, seconds_ago=1):
    ref = f"{TICKETS}/{int((time.time() - seconds_ago) * 1000):012x}{'0' * 8}"
    team.origin.git("update-ref", ref, f"{team.BRANCH}:README.md")
    return ref


def before_first_push(monkeypatch, act):
    def push(*given):
        monkeypatch.setattr(Branch, "push", real)
        act()
        return real(*given)

    real = Branch.push
    monkeypatch.setattr(Branch, "push", push)


def test_a_lone_worker_takes_no_ticket(queues, monkeypatch):
    monkeypatch.delattr(Line, "join")
    queues.done(*queues.claim("q", shared=True))
    assert queues.status("q").done == ("a",)


def test_a_loser_holds_a_ticket_until_it_has_pushed(other, team, queues, monkeypatch):
    def win():
        other._open("").queues.claim("q", shared=True)
        before_first_push(monkeypatch, lambda: held.extend(tickets(team)))

    held = []
    before_first_push(monkeypatch, win)
    assert [claim.item for claim in queues.claim("q", shared=True)] == ["b"]
    assert (len(held), tickets(team)) == (1, [])


def test_the_last_winner_waits_behind_a_ticket(team, queues, monkeypatch):
    def pause(line, seconds):
        if found := real(line, seconds):
            seen.append((tickets(team), "queue.claim" in team.tip()))
            team.origin.git("update-ref", "-d", ahead)
        return found

    ahead, seen, real = plant(team, seconds_ago=-60), [], Line.pause
    monkeypatch.setattr(Line, "pause", pause)
    assert len(queues.claim("q", shared=True)) == 1
    (((first, _), has_claimed),) = seen
    assert (first, has_claimed, tickets(team)) == (ahead, False, [])


def test_the_tickets_of_dead_workers_are_removed_at_one_go(repo, team, queues, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(turns, "_FETCHES_IN_A_TURN", 0)
    plant(team), plant(team, 2), plant(team, 5000)
    assert len(queues.claim("q", shared=True)) == 1
    repo.sharing.pull()
    assert (tickets(team), repo.git("for-each-ref", TICKETS)) == ([], "")


def test_a_sync_with_nothing_to_push_does_not_wait(repo, team, queues, monkeypatch):
    plant(team)
    monkeypatch.delattr(Line, "join")
    assert repo.sharing.sync()[:3] == (0, 0, 0)


def test_a_remote_that_refuses_tickets_still_serves_a_loser(other, team, queues, monkeypatch):
    team.hook("update", 'case "$1" in refs/heads/*) ;; *) exit 1;; esac')
    before_first_push(monkeypatch, lambda: other._open("").queues.claim("q", shared=True))
    assert [claim.item for claim in queues.claim("q", shared=True)] == ["b"]


def test_a_remote_that_never_deletes_tickets_is_given_no_more(team, queues):
    left = [plant(team, 5000), plant(team)]
    team.hook("update", 'case "$3" in *[!0]*) ;; *) exit 1;; esac')
    assert len(queues.claim("q", shared=True)) == 1
    assert tickets(team) == left


def test_fetching_tickets_prunes_no_tag_or_branch(repo, team, queues):
    repo.git("config", "fetch.pruneTags", "true"), repo.git("config", "fetch.prune", "true")
    repo.git("tag", "local"), repo.git("update-ref", "refs/remotes/origin/gone", "HEAD")
    repo.sharing.pull()
    assert len(repo.git("for-each-ref", "refs/tags/local", "refs/remotes/origin/gone").splitlines()) == 2


def test_a_ticket_that_cannot_be_fetched_does_not_fail_the_pull(team, queues):
    # This is how a ref looks to a fetch when it is deleted while the remote lists it.
    ref = plant(team)
    (team.origin.path / ref).write_text(f"{'1' * 40}\n")
    assert queues.status("q", shared=True).todo == tuple("abcd")
