"""`recheck --with`, through a stand-in for the host. `tests/e2e` tries the real ones."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import stilltrue
from stilltrue.headless.judging import verdicts_in

WITH = ("recheck", "--with", "claude")
COUNTS = ("true", "revised", "false", "unsure", "refused", "left")
READ_RULES = """default: deny
policy:
  read: {allow: ["**"], ask: [notes], deny: [rates.py, "*.pem"]}
"""


def lines(*verdicts):
    return "\n".join(map(json.dumps, verdicts))


def counts(ran):
    return {name: ran.json[name] for name in COUNTS if ran.json[name]}


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_each_kind_of_verdict_is_applied_as_the_hosts_and_counted(repo, cli, stand_in, make_stale):
    true, revised, false, unsure, refused, unanswered = packets = make_stale(6)
    answer = lines(
        {"key": true.key, "verdict": "true", "evidence": ["repository/charge_job.py::charge"]},
        {"key": revised.key, "verdict": "false", "text": "The timeout is LIMIT"},
        {"key": false.key, "verdict": "false"},
        {"key": unsure.key, "verdict": "unsure"},
        {"key": refused.key, "verdict": "true", "evidence": ["nowhere.py"]},
    )
    stand_in.script({"says": f"Here {{they}} are:\n```json\n{answer}\n```\nThat is all."})
    ran = cli(*WITH, "--json", "--model", "small")
    assert (ran.status, counts(ran), ran.json["tokens"]) == (1, dict.fromkeys(COUNTS, 1), 1000)
    assert [repo.memory.get(each.memory).served for each in packets] == [True, True, *[False] * 4]
    assert repo.memory.get(revised.memory).text == "The timeout is LIMIT"
    assert repo.memory.history(true.memory)[-1].agent == "claude"
    assert "nowhere.py" in ran.err
    assert "--model=small" in stand_in.calls[0]["arguments"]
    assert repo.memory.packets() == [unanswered]


def test_a_refused_verdict_is_not_paid_for_again_and_a_garbled_one_is(repo, cli, stand_in, make_stale):
    gone, garbled = make_stale(2)
    repo.remove(repo.memory.get(gone.memory).citations[0].path)
    (gone,) = repo.memory.packets(gone.memory)
    repo.write("rule.py", "LIMIT = 3\n")
    rule = repo.remember("LIMIT stays 3", "rule.py::LIMIT", kind="constraint")
    repo.write("rule.py", "LIMIT = 4\n")
    reworded = {"key": repo.memory.packets(rule)[0].key, "verdict": "false", "text": "LIMIT stays 4"}
    answer = lines({"key": gone.key, "verdict": "true"}, {"key": garbled.key, "verdict": "yes"}, reworded)
    stand_in.script({"says": answer})
    ran = cli(*WITH, "--json")
    assert (counts(ran), ran.err.count("left to a person as unsure")) == ({"refused": 3}, 1)
    verdicts = [repo.memory.get(id).verdict for id in (gone.memory, garbled.memory, rule)]
    assert (verdicts, repo.memory.history(gone.memory)[-1].agent) == (["unsure", "", "false"], "claude")
    cli(*WITH)
    assert stand_in.calls[1]["keys"] == [garbled.key]


@pytest.mark.parametrize(
    "form", ["{}", "[{}]", '{{"verdicts": [{}]}}', "I think {{so}}: `{}`.", '{}\n{{"key": "cut off']
)
def test_a_verdict_is_found_whatever_stands_round_it(form):
    verdict = {"key": "k", "verdict": "false", "text": 'It is {"key": "other"}'}
    assert list(verdicts_in(form.format(json.dumps(verdict, indent=1)))) == [verdict]


def test_a_key_from_another_batch_and_verdicts_that_differ_change_nothing(repo, cli, stand_in, make_stale):
    first, second = packets = make_stale(2)
    both = lines({"key": second.key, "verdict": "unsure"}, {"key": second.key, "verdict": "true"})
    stand_in.script({"says": lines({"key": second.key, "verdict": "true"})}, {"says": both})
    assert counts(cli(*WITH, "--batch", 1, "--json")) == {"refused": 1, "left": 1}
    assert [call["keys"] for call in stand_in.calls] == [[first.key], [second.key]]
    assert repo.memory.packets() == packets


def test_a_host_that_keeps_giving_no_verdict_is_not_asked_again(repo, cli, stand_in, make_stale):
    packets = make_stale(4)
    stand_in.script({"says": 'true, {"key": '})
    ran = cli(*WITH, "--batch", 1)
    assert (ran.status, len(stand_in.calls), repo.memory.packets()) == (4, 3, packets)
    assert "no verdict 3 times" in ran.err


def test_the_limit_stops_before_a_batch_that_would_pass_it(cli, stand_in, make_stale):
    keys = [each.key for each in make_stale(5)]
    ran = cli(*WITH, "--batch", 2, "--max-tokens", 2500)
    assert ran.status == 1
    assert "Answered 2, with 3 left; 1,000 tokens so far." in ran.err
    assert "4 true, 0 revised, 0 false, 0 unsure, 0 refused, 1 left; 2,000 tokens" in ran.err
    assert "stopped the run with 1 packet left" in ran.err
    assert "--max-budget-usd=0.022500" in stand_in.calls[1]["arguments"]
    assert cli(*WITH, "--max-tokens", 10, "--json").json["stopped"] == "limit"
    assert cli(*WITH).status == 0
    assert [call["keys"] for call in stand_in.calls] == [keys[:2], keys[2:4], keys[4:]]


def test_tokens_are_estimated_if_the_host_reports_none(repo, stand_in, make_stale):
    make_stale(1)
    stand_in.script({"tokens": 0})
    with stilltrue.open(repo.path) as opened:
        done = opened.headless.recheck("claude")
    assert done.true == 1
    assert done.tokens > len(stand_in.calls[0]["prompt"]) // 5


def test_a_failure_keeps_the_batches_before_it(repo, cli, stand_in, make_stale):
    _, second = make_stale(2)
    stand_in.script({}, {"fails": "Overloaded"})
    ran = cli(*WITH, "--batch", 1, "--json")
    assert (ran.status, counts(ran), ran.json["stopped"]) == (4, {"true": 1, "left": 1}, "error")
    assert "claude failed: Overloaded" in ran.err
    assert repo.memory.packets() == [second]


def test_no_host_is_started_unless_it_is_named_and_has_something_to_judge(repo, cli, stand_in, make_stale):
    assert (cli(*WITH).status, cli(*WITH).err) == (0, "Nothing needs a recheck.\n")
    (packet,) = make_stale(1)
    assert cli("recheck").status == 0
    repo.memory.confirm(packet.memory)
    repo.memory.revise(packet.memory, hidden_from=["claude"])
    repo.write("charge_job.py", "")
    assert cli(*WITH).status == 0
    assert stand_in.calls == []


def test_a_missing_host_is_named(cli, make_stale, tmp_path, monkeypatch):
    make_stale(1)
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    ran = cli("recheck", "--with", "codex")
    assert (ran.status, ran.err) == (2, "stilltrue: codex is not on PATH; install it, or name another host\n")


def test_the_host_gets_a_copy_without_what_git_ignores(repo, cli, home, stand_in, make_stale):
    make_stale(1)
    repo.write(".gitignore", ".env\n")
    (repo.path / "to-ignored").symlink_to(repo.write(".env", "PASSWORD=1\n"))
    (repo.path / "to-outside").symlink_to(home / ".gitconfig")
    (repo.path / "to-code").symlink_to("charge_job.py")
    repo.git("init", "-q", "--template=", "inner")
    repo.write("inner/lib.py", "")
    assert cli(*WITH).status == 0
    (call,) = stand_in.calls
    copied = [name.removeprefix("repository/") for name in call["files"]]
    assert copied == [".gitignore", "charge_job.py", "inner/lib.py", "to-code"]
    assert not os.path.exists(call["folder"])


def test_what_the_contract_keeps_from_a_host_is_in_neither_the_copy_nor_a_packet(repo, cli, stand_in):
    repo.write(".stilltrue/contract.yaml", READ_RULES)
    repo.write("rates.py", "MARGIN = 17\n")
    repo.write("price.py", "from rates import MARGIN\n\ndef price(cost):\n    return cost + MARGIN\n")
    repo.write("load.py", "def load():\n    return open('rates.py')\n")
    (repo.path / "link").symlink_to("rates.py")
    repo.write("notes/plan.md", "Plan\n")
    repo.commit()
    cited = repo.remember("MARGIN is small", "rates.py::MARGIN")
    reached = repo.remember("price adds MARGIN", "price.py::price")
    repo.remember("load opens rates.py for its table", "load.py::load")
    repo.write("rates.py", "MARGIN = 4242\n")
    repo.write("load.py", "def load():\n    return open('rates.py', 'rb')\n")
    repo.git("init", "-q", "--template=", "inner")
    repo.write("inner/server.pem", "")
    ran = cli(*WITH, "--json")
    (call,) = stand_in.calls
    assert call["files"] == [
        f"repository/{name}" for name in (".stilltrue/contract.yaml", "load.py", "price.py")
    ]
    assert (counts(ran), "MARGIN" in call["prompt"]) == ({"true": 1}, False)
    assert all(f"{id[:8]} is not sent" in ran.err for id in (cited, reached))
    assert [each.agent for each in repo.memory.audit(action="recheck")] == ["claude"]


@pytest.mark.slow
def test_a_host_that_runs_out_of_time_is_ended(cli, stand_in, make_stale):
    make_stale(1)
    stand_in.script({"hangs": True})
    ran = cli(*WITH, "--timeout", "3s")
    assert (ran.status, "did not answer within 3 s" in ran.err) == (4, True)
    eventually(lambda: not any(map(is_running, stand_in.calls[0]["pids"])))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_killed_run_takes_its_host_along_and_the_next_pays_only_for_the_rest(
    repo, cli, stand_in, make_stale, name
):
    number = signal.Signals[name]
    keys = [each.key for each in make_stale(3)]
    stand_in.script({}, {"hangs": True}, {})
    command = [sys.executable, "-m", "stilltrue", *WITH, "--batch", "1"]
    # A test run in the background of a shell would pass on that Ctrl-C is ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, cwd=repo.path) as run:
        signal.signal(signal.SIGINT, before)
        try:
            eventually(lambda: len(stand_in.calls) == 2)
            if number == signal.SIGKILL:
                assert "another run" in cli(*WITH).err
        finally:
            run.send_signal(number)
    hung = stand_in.calls[1]
    eventually(lambda: not any(map(is_running, hung["pids"])) and not os.path.exists(hung["folder"]))
    assert counts(cli(*WITH, "--json")) == {"true": 2}
    assert [call["keys"] for call in stand_in.calls] == [keys[:1], keys[1:2], keys[1:]]


def test_a_host_settles_groups_and_what_it_may_not_do_is_left_as_unsure(repo, cli, stand_in):
    repo.learn("Use npm"), repo.remember("Never squash commits", kind="constraint")
    kept = [repo.learn("Use pnpm"), repo.learn("Always squash commits")]
    keys = {each["memories"][0]: each["key"] for each in cli("recheck", "--json").json["groups"]}
    stand_in.script({"says": lines(*({"key": keys[id], "verdict": "supersedes", "keep": id} for id in kept))})
    done = cli(*WITH, "--json").json
    assert (done["merged"], done["refused"], '"distinct"' in stand_in.calls[0]["prompt"]) == (1, 1, True)
    assert (repo.served("npm"), cli("recheck", "--json").json["groups"]) == ([], [])
