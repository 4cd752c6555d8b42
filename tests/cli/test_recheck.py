"""`recheck` lists packets and applies verdicts. `tests/headless` covers `--with`."""

import io
import json

import pytest


def test_listing_changes_nothing(repo, cli, make_stale):
    first, second = packets = make_stale(2)
    items = cli("recheck", "--json").json["items"]
    assert [(each["key"], each["memory"], each["packet"]) for each in items] == [each[:3] for each in packets]
    listed = cli("recheck", second.memory[:6]).out
    assert second.key in listed and first.key not in listed
    assert repo.memory.packets() == packets


def test_a_refused_verdict_exits_1_and_the_others_are_kept(repo, cli, make_stale, monkeypatch):
    first, second = make_stale(2)
    good = json.dumps({"key": first.key, "verdict": "true"})
    ran = cli("recheck", "--apply", repo.write("verdicts", f"\ufeff{good}\r\nnot JSON"))
    assert (ran.status, ran.out.splitlines()[0]) == (1, f"{first.memory[:8]}  true")
    assert "line 2" in ran.err
    assert repo.memory.get(first.memory).status == "valid"

    typed = json.dumps({"key": second.key, "verdict": "unsure"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
    ran = cli("recheck", "--apply", "-", "--json")
    assert (ran.status, ran.json["verdicts"][0]["memory"]) == (0, second.memory)
    assert not any(cli("recheck", "--json").json.values())
    assert "(judged unsure)" in cli("recheck", "--answered").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--apply - --with claude", "--apply goes with no"),
        ("--apply - 3f9c", "--apply goes with no"),
        ("--apply nowhere", "cannot read nowhere"),
        ("--max-tokens 5", "--max-tokens needs --with"),
        ("--with cursor", "invalid choice"),
        ("--with claude --answered", "only lists"),
        ("--with claude --batch 0", "at least 1"),
        ("--with claude --timeout soon", "such as 30s"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    ran = cli("recheck", *arguments.split())
    assert ran.status == 2
    assert message in ran.err
