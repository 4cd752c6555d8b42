"""Each real host is told of a stale line in its instruction file, and can propose an edit to one."""

import json

from .harness import Read, Say
from .test_recheck import recheck

FILES = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "copilot": "AGENTS.md", "gemini": "GEMINI.md"}


def test_the_first_session_after_a_change_is_told_of_the_stale_line_once(host, repo):
    name = FILES[host.name]
    repo.write("billing/refund.py", "def refund(card):\n    return undo(card)\n")
    repo.write(name, "# Billing\n\nRefunds are in `billing/refund.py`.\n")
    repo.commit()
    repo.git("mv", "billing/refund.py", "billing/returns.py")
    repo.commit()
    # On a busy machine lint may outlast the start, and then one of the reads brings the line.
    last = host.run("Tidy up", *[Read("billing/returns.py")] * 3, Read(name)).requests[-1]
    assert "Refunds are in" in last.text
    assert last.text.count(f"{name}:3: billing/refund.py") == 1


def test_a_hosts_verdict_becomes_a_diff_and_edits_nothing(host, repo, cli):
    old, new = "`charge()` tries a card three times.", "`charge()` tries a card five times."
    repo.write("pay.py", "def charge(card):\n    return call(card, tries=3)\n")
    repo.write("AGENTS.md", f"# Cards\n\n{old}\n")
    repo.commit()
    repo.write("pay.py", "def charge(card):\n    return call(card, tries=5)\n")
    (packet,) = cli("recheck", "--json").json["lines"]
    host.prepare()
    run = recheck(host, Say(json.dumps({"key": packet["key"], "verdict": "false", "text": new})))
    assert (run.status, json.loads(run.out)["revised"]) == (0, 1), run.err
    assert old in run.requests[0].text and "tries=5" in run.requests[0].text
    assert old in (repo.path / "AGENTS.md").read_text()
    repo.write("edits.diff", cli("recheck", "--edits").out)
    repo.git("apply", "edits.diff")
    assert (repo.path / "AGENTS.md").read_text() == f"# Cards\n\n{new}\n"
