import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from stilltrue import InputError, OutsideError, StilltrueWarning
from stilltrue.journal import Event
from stilltrue.work.queues import leases, processes, running

pytestmark = pytest.mark.posix
EXAMPLES = Path(__file__).parents[2] / "examples"
RUN = [sys.executable, "-m", "stilltrue", "queue", "run", "q"]
LOG = ["sh", "-c", 'printf "%s\\n" "$1" >> log', "sh", "{}"]
HANG = ["sh", "-c", "sleep 600 & echo $!; wait", "sh", "{}"]


@pytest.fixture
def queues(repo):
    queues = repo._open("").queues
    queues.add("q", ["a", "b", "c"])
    return queues


def logged(repo):
    return (repo.path / "log").read_text().splitlines()


def test_an_item_is_one_argument_whatever_it_holds(repo, queues):
    queues.add("q", odd := ["$(touch made); x", "two  words", "'\"*", "{}"])
    assert queues.run("q", LOG, jobs=3).done == 7
    assert sorted(logged(repo)) == sorted(["a", "b", "c", *odd])
    assert not (repo.path / "made").exists()


@pytest.mark.parametrize(
    "line",
    [
        *("sh|-c|echo {}", "/bin/bash|-o|pipefail|-ec|{}", "env|A=1|sh|-c|{}", "docker|run|i|sh|-c|{}"),
        *(
            "{}",
            "./{}",
            "sh|{}",
            "timeout|5|{}",
            "env|-Spython3|{}",
            "flock|{}|wc",
            "env|-S{}",
            "timeout|5|./{}",
            "python3|-c|{}",
            "node|-e|f('{}')",
            "ssh|host|ls|{}",
            "ls|a; {}",
            "timeout|-s|KILL|5|{}",
            "sudo|-u|bob|ssh|host|{}",
            "uv|run|python|-c|{}",
        ),
    ],
)
def test_an_item_is_never_code(line):
    with pytest.raises(InputError, match=r'"\$1"'):
        running.check_command(line.split("|"), ".")


@pytest.mark.parametrize(
    "line",
    [
        "sh|work.sh|{}",
        "grep|sh|{}",
        "env|A=1|ls|{}",
        "env|A={}|ls",
        "timeout|-s|KILL|5|ls|{}",
        "nice|python|a.py|-c|{}",
        "ls|--id={}|out/{}.json",
    ],
)
def test_an_item_may_be_an_argument(line):
    running.check_command(line.split("|"), ".")


def test_a_command_that_cannot_work_costs_no_attempt(repo, cli, queues):
    repo.write("broken", "#!/nowhere\n").chmod(0o755)
    for words, status in ((["absent", "{}"], 2), (["true"], 2), ([], 2), (["./broken", "{}"], 4)):
        assert cli("queue", "run", "q", "--", *words).status == status
    assert [claim.attempt for claim in queues.claim("q", 3)] == [1, 1, 1]


def test_a_limit_ends_the_run_and_the_next_goes_on(repo, cli, queues):
    ran = cli("queue", "run", "q", "--limit", 2, "--batch", 9, "--json", "--", "echo", "{}")
    assert (ran.json["done"], ran.json["stopped_by"], ran.err) == (2, "limit", "a\nb\n")
    assert queues.run("q", LOG).report.done == 3
    assert logged(repo) == ["c"]


def test_failures_are_retried_and_then_reported(cli, queues):
    ran = cli("queue", "run", "q", "--", "test", "{}", "!=", "b")
    assert (ran.status, ran.err.splitlines()[-1]) == (1, "  b: exit status 1 (attempt 3)")


def test_a_spent_budget_gives_back_what_was_not_started(repo, queues, monkeypatch):
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + 100 * (repo.path / "log").exists())
    assert queues.run("q", LOG, batch=3, time_budget="1m").stopped_by == "budget"
    assert [(claim.item, claim.attempt) for claim in queues.claim("q", 3)] == [("b", 1), ("c", 1)]


def test_it_beats_while_it_works_and_stops_a_command_whose_item_was_taken(repo, queues):
    def take_after_a_beat(_):
        if repo._open("")._workspace.journal.rows("SELECT 1 FROM events WHERE line LIKE '%queue.extend%'"):
            queues.retry("q", "a")

    assert queues.run("q", HANG, lease="1s", limit=1, progress=take_after_a_beat)[:3] == (0, 0, 1)


@pytest.mark.parametrize("name", ["SIGTERM", pytest.param("SIGINT", marks=pytest.mark.tools), "SIGKILL"])
def test_a_stopped_run_leaves_no_child_and_the_next_does_not_wait(repo, queues, name):
    number = signal.Signals[name]
    with subprocess.Popen(
        [*RUN, "--batch", "3", "--", *HANG],
        cwd=repo.path,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as run:
        run.stdout.readline()
        assert queues.run("q", LOG).done == 0
        run.send_signal(number)
        # The pipe ends only when the grandchild that holds it has.
        run.communicate(timeout=60)
    assert run.returncode == (130 if number == signal.SIGINT else -number)
    assert len(queues.status("q").claimed) == (3 if number == signal.SIGKILL else 0)
    assert queues.run("q", LOG).report.done == 3


def test_an_item_does_not_wait_in_a_batch_on_its_only_attempt(queues):
    held = []
    queues.run("q", LOG, batch=3, attempts=1, progress=lambda _: held.append(queues.status("q").claimed))
    assert held[0] == ("a",)


def fail_to_record(monkeypatch, times):
    real, left = leases.change, iter(range(times))

    def change(bench, changes):
        if changes and next(left, None) is not None:
            raise OutsideError("offline")
        return real(bench, changes)

    monkeypatch.setattr(leases, "change", change)


def test_an_outage_stops_no_command_and_loses_no_result(repo, queues, monkeypatch):
    fail_to_record(monkeypatch, 2)
    with pytest.warns(StilltrueWarning, match="will try again") as said:
        assert queues.run("q", LOG, jobs=2, batch=3)[:3] == (3, 0, 0)
    assert (sorted(logged(repo)), len(said)) == (["a", "b", "c"], 1)


def test_an_outage_that_lasts_says_what_will_be_run_again(repo, queues, monkeypatch):
    fail_to_record(monkeypatch, 1)
    monkeypatch.setattr(running, "MAX_OUTAGE_SECONDS", 0)
    with pytest.warns(StilltrueWarning, match="not be recorded: 1;"), pytest.raises(OutsideError):
        queues.run("q", LOG)
    assert queues.run("q", LOG).report.done == 3
    assert logged(repo) == ["a", "b", "c", "a"]


@pytest.mark.tools
def test_an_idle_job_does_not_poll_the_remote(repo, team, queues, monkeypatch):
    claims, seen, real = [], [], leases.claim
    monkeypatch.setattr(leases, "claim", lambda *args, **more: claims.append(1) or real(*args, **more))
    monkeypatch.setattr(running._Run, "_pause", lambda _: 0.01)

    def watch(_):
        seen.append(len(claims))
        if len(seen) == 3:
            repo.write("go", "")

    command = ["sh", "-c", "until [ -e go ]; do sleep 0.01; done", "sh", "{}"]
    assert queues.run("q", command, jobs=4, shared=True, progress=watch).done == 3
    assert seen[:3] == [2, 2, 2]


@pytest.mark.parametrize(("echo_seconds", "at_once"), [(3600, 0), (0, 1)])
def test_a_second_signal_does_not_wait_unless_it_is_an_echo(monkeypatch, echo_seconds, at_once):
    monkeypatch.setattr(processes, "ECHO_SECONDS", echo_seconds)
    felt = []
    before = signal.signal(signal.SIGHUP, lambda *_: felt.append(1))
    try:
        with processes.deferring_signals(lambda: None):
            signal.raise_signal(signal.SIGHUP)
            signal.raise_signal(signal.SIGHUP)
            assert len(felt) == at_once
        assert len(felt) == at_once + 1
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.tools
def test_the_bar_is_drawn_on_a_terminal(repo, queues):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([*RUN, "--", "true", "{}"], cwd=repo.path, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while piece := terminal.read(4096):
            shown += piece
    assert b"[########................] 1/3" in shown


@pytest.mark.tools
def test_a_shared_run_is_seen_by_other_clones(other, queues):
    queues.run("q", LOG, shared=True, limit=1)
    assert other._open("").queues.status("q", shared=True).done == ("a",)


@pytest.mark.tools
def test_the_examples(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    exec((EXAMPLES / "queue_claims.py").read_text(), {})
    assert capsys.readouterr().out == "1\n4\n2 of 3 done; failed: ['three']\n"
    repo.write("a file", "abc"), repo.commit()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    assert subprocess.check_output(["sh", EXAMPLES / "queue_run.sh"], text=True).strip() == "3 a file"


@pytest.mark.tools
def test_ten_thousand_records_are_each_recorded_done_once_despite_kills(repo):
    queues, chance, kills = repo._open("").queues, random.Random(7), 0
    queues.add("q", records := [f"record-{number}" for number in range(10_000)])
    log = repo.write("log", "")
    command = [*RUN, "--limit", "500", "--jobs", "4", "--attempts", "50", "--lease", "1d", "--", *LOG]
    for _ in range(200):
        before = queues.report("q").done
        if before == len(records):
            break
        fatal_size = log.stat().st_size + chance.randrange(9000)
        with subprocess.Popen(command, cwd=repo.path, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None and log.stat().st_size < fatal_size:
                time.sleep(0.01)
            run.kill()
        kills += run.returncode == -signal.SIGKILL
        assert queues.report("q").done - before <= 500
    stored = (
        Event.from_line(*row) for row in repo._open("")._workspace.journal.rows("SELECT line, 1 FROM events")
    )
    assert Counter(event.data["item"] for event in stored if event.type == "queue.done") == Counter(records)
    assert set(logged(repo)) == set(records)
    assert kills >= 10
    assert len(logged(repo)) - len(records) <= 4 * kills
    print(f"{kills} kills, {len(logged(repo)) - len(records)} records worked on twice")
