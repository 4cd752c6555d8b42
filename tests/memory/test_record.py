"""Replay gives one answer for a set of events, whatever their order of arrival."""

from itertools import permutations

import pytest

from stilltrue.base import clock, fields
from stilltrue.journal import Event, in_causal_order
from stilltrue.memory.record import CONFIRM, PIN, REMEMBER, REVISE, replay
from stilltrue.memory.tombstones import FORGET, PRUNE, RENEW, covered, steps

START = clock.parse("2030-01-01")


def event(type, *seen, day=0, **body):
    return Event.new(type, "0" * 16, seen, START + day * clock.DAY, "Test", body)


def wordings(*events):
    results = set()
    for order in permutations(events):
        record = replay(in_causal_order(order))
        results.add(tuple(version.content.text for version in record.versions) if record else ())
    (only,) = results
    return only


def test_a_concurrent_confirmation_does_not_bring_back_a_corrected_wording():
    first = event(REMEMBER, text="wrong")
    correction = event(REVISE, first, text="right", retires=[first.id])
    assert wordings(first, correction, event(CONFIRM, first, text="wrong", confirms=first.id)) == ("right",)


def test_forgetting_beats_a_concurrent_confirmation_and_covers_it():
    first = event(REMEMBER, text="fact")
    events = first, event(FORGET, first), event(CONFIRM, first, day=1, text="fact", confirms=first.id)
    assert wordings(*events) == ()
    assert covered(events) == [events[0].id, events[2].id]


def test_a_use_that_a_prune_did_not_know_of_undoes_it():
    first = event(REMEMBER, text="fact", agent="claude")
    prune = event(PRUNE, first, day=60, unused_since=clock.iso(START), covers=fields.as_json(steps([first])))
    assert wordings(first, prune) == ()
    assert wordings(first, prune, event(RENEW, day=20)) == ("fact",)
    assert wordings(first, prune, event(PIN, first)) == ("fact",)


@pytest.mark.parametrize("body", [{}, {"agent": "claude", "kind": "constraint"}])
def test_a_prune_does_not_end_a_persons_memory_or_a_constraint(body):
    first = event(REMEMBER, text="kept", **body)
    prune = event(
        PRUNE,
        first,
        day=60,
        unused_since=clock.iso(START),
        covers=fields.as_json(steps([first]), defaults=False),
    )
    assert wordings(first, prune) == ("kept",)
    assert covered([first, prune]) == []


def test_undoing_a_prune_does_not_undo_a_correction():
    first = event(REMEMBER, text="wrong")
    prune = event(PRUNE, first, day=60, unused_since=clock.iso(START), retires=[first.id])
    assert wordings(first, prune, event(RENEW, day=20)) == ()


def test_events_of_a_newer_format_or_type_are_passed_over_and_kept():
    first = event(REMEMBER, text="fact")
    events = first, event(REVISE, first, text=7)._replace(format=2), event("memory.hum", first)
    assert wordings(*events) == ("fact",)
    assert covered(events) == []
