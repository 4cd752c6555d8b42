"""Packets go out for what is stale or has lapsed, and verdicts on them are checked before they count."""

import io
import json

import pytest

import stilltrue

CHARGE = "def charge(card):\n    return call(card, timeout={})\n"
SENTENCE = "charge calls out with a timeout"


def edit(repo, seconds):
    repo.write("pay.py", CHARGE.format(seconds))


@pytest.fixture
def stale(repo):
    """The id of an agent's memory whose code has changed."""
    edit(repo, 30)
    repo.commit()
    id = repo.learn(SENTENCE, "pay.py::charge")
    edit(repo, 60)
    return id


def judge(repo, verdict, **more):
    """Answer the one packet that is open."""
    (packet,) = repo.memory.packets()
    (settled,) = repo.memory.settle([{"key": packet.key, "verdict": verdict, **more}])
    return settled


def events(repo):
    return [line for memory in repo.memory.export() for line in json.loads(memory)["events"]]


def test_a_packet_has_the_sentence_and_the_change_and_listing_changes_nothing(repo, stale):
    repo.write("other.py", "LIMIT = 3\n")
    repo.remember("LIMIT is 3", "other.py::LIMIT")
    before = events(repo)
    (packet,) = repo.memory.packets()
    assert (packet.memory, packet.verdict) == (stale, "")
    assert SENTENCE in packet.packet
    assert "timeout=60" in packet.packet
    assert repo.memory.packets([stale[:4], stale]) == [packet]
    assert events(repo) == before


def test_true_makes_it_valid_on_its_counterpart_and_twice_is_harmless(repo, stale):
    verdict = {"key": repo.memory.packets()[0].key, "verdict": "true"}
    assert repo.memory.settle([verdict]) == [stilltrue.Settled(verdict["key"], stale, "true")]
    assert repo.served("charge") == [SENTENCE]
    before = events(repo)
    assert not repo.memory.settle([verdict])[0].refused
    assert events(repo) == before
    edit(repo, 90)
    assert "has changed since" in repo.memory.settle([verdict])[0].refused


@pytest.mark.parametrize("verdict", ["false", "unsure"])
def test_an_answer_stands_until_the_code_changes_again(repo, stale, verdict):
    assert not judge(repo, verdict).refused
    memory = repo.memory.get(stale)
    assert (memory.status, memory.verdict) == ("changed", verdict)
    assert repo.memory.packets() == []
    with pytest.warns(stilltrue.StilltrueWarning, match=f"was judged {verdict}"):
        assert repo.memory.packets(stale) == []
    assert [each.verdict for each in repo.memory.packets(answered=True)] == [verdict]
    edit(repo, 90)
    assert [each.verdict for each in repo.memory.packets()] == [""]
    edit(repo, 30)
    assert repo.served("charge") == [SENTENCE]


def test_false_with_a_text_revises_it_here_and_not_where_the_old_code_is(repo, stale):
    assert not judge(repo, "false", text="charge waits 60 seconds").refused
    assert repo.served("charge") == ["charge waits 60 seconds"]
    edit(repo, 30)
    assert repo.served("charge") == [SENTENCE]


def test_a_garbled_line_is_named_and_spoils_no_other(repo, stale):
    good = json.dumps({"key": repo.memory.packets()[0].key.upper(), "verdict": True, "text": None})
    data = (
        b'\xef\xbb\xbf{"key": "a\r\n\r\n[1]\r\n"\xff"\r\n{"key": "x", "verdict": "yes"}\r\n' + good.encode()
    )
    done = repo.memory.settle_file(io.BytesIO(data))
    assert [each.refused.partition(":")[0] for each in done] == [
        *(f"the input, line {number}" for number in (1, 3, 4, 5)),
        "",
    ]
    assert repo.memory.get(stale).status == "valid"
