"""An agent that reads code settles the stale memories about it, in each real host."""

import json
import shlex

import pytest

from .harness import HOSTS, Mcp, Read, Shell

STILL_TRUE = "A charge hands the card to call."
NOW_FALSE = "The gateway hangs up after a timeout of 30."
REWORDED = "The gateway hangs up after a timeout of 60."


def by_tool(verdicts):
    return Mcp("recheck", {"verdicts": verdicts})


def by_command(verdicts):
    lines = shlex.join(map(json.dumps, verdicts))
    return Shell(f"printf '%s\\n' {lines} | stilltrue recheck --apply -")


# Codex's sandbox keeps a command from writing under `.git`, so there only the tool can settle.
@pytest.mark.parametrize(
    ("host", "settle"), [*((name, by_tool) for name in HOSTS), ("claude", by_command)], indirect=["host"]
)
def test_a_read_brings_two_packets_and_one_call_settles_both(host, repo, settle):
    ids = [repo.remember(text, "pay.py::charge") for text in (STILL_TRUE, NOW_FALSE)]
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=60)\n")
    # A script cannot read, so it is given the keys that the hook must show.
    true, false = (repo.memory.packets(id)[0].key for id in ids)
    verdicts = [{"key": true, "verdict": "true"}, {"key": false, "verdict": "false", "text": REWORDED}]

    start, after_read, _, last = host.run(
        "Tidy up", Read("pay.py"), settle(verdicts), Read("pay.py")
    ).requests
    assert STILL_TRUE not in start.text and NOW_FALSE not in start.text
    for part in (f"key {true}", STILL_TRUE, f"key {false}", NOW_FALSE, "timeout=30", "recheck --apply -"):
        assert part in after_read.latest
    assert last.text.count(NOW_FALSE) == 1
    now = [repo.memory.get(id) for id in ids]
    assert [(each.text, each.status) for each in now] == [(STILL_TRUE, "valid"), (REWORDED, "valid")]
