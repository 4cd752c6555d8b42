import shutil

from stilltrue.errors import OutsideError
from stilltrue.sessions.api import Sessions
from stilltrue.sessions.model import Session
from stilltrue.work.queues.api import Queues

CONTRACT = ".stilltrue/contract.yaml"


def commands(cli):
    return {each["kind"]: each["command"] for each in cli("status", "--json").json["attention"]}


def test_it_is_calm_when_nothing_needs_attention(repo, cli):
    assert cli("status").out.endswith("\nNothing needs attention.\n")
    assert not repo.state.exists()
    repo.remember("Alpha is one")
    found = cli("status", "--json").json
    assert list(found) == ["memory", "waiting", "set_aside", "task", "attention"]
    assert (found["memory"]["counts"], found["attention"]) == ({"uncited": 1}, [])
    assert "never synced: 1 event" in cli("status").out


def test_everything_fits_one_screen_with_its_command_and_no_remote(
    repo, cli, team, other, on_day, monkeypatch
):
    disputed = repo.remember("Deploys are on Monday")
    team.sync(repo, other)
    repo.memory.revise(disputed, "Deploys are on Tuesday")
    other.memory.revise(disputed, "Deploys are on Friday")
    team.sync(other, repo)
    shutil.rmtree(team.origin.path)
    for number in range(9):
        repo.remember(f"Fact {number} about charging", "pay.py::charge")
    fading = repo.remember("Alpha is one")
    repo.tasks.start("docs", goal="Write", scope="docs/**")
    repo.write("pay.py", team.CODE.replace("30", "10"))
    repo.write(CONTRACT, "default: ask\n")
    repo.gate.check("mail", {})
    repo.write(CONTRACT, "default: allow\n")
    cli("queue", "add", "sizes", "a")
    token = cli("queue", "claim", "sizes", "--attempts", 1, "--json").json["items"][0]["token"]
    cli("queue", "fail", "sizes", "a", "--token", token)

    async def sessions(_):
        return [
            Session("day", "paused", "it loops"),
            Session("night", "crashed", ""),
            Session("x", "idle", ""),
        ]

    monkeypatch.setattr(Sessions, "list", sessions)
    on_day(25)
    assert commands(cli) == {
        "approval": "stilltrue gate requests",
        "contract": "stilltrue gate accept",
        "stale": "stilltrue verify",
        "conflict": f"stilltrue resolve {disputed[:8]} N",
        "expiring": f"stilltrue confirm {fading[:8]}",
        "drift": "stilltrue drift",
        "queue-errors": "stilltrue queue retry sizes",
        "session-paused": "stilltrue session resume day",
        "session-crashed": "stilltrue session resume night",
        "unshared": "stilltrue sync",
    }
    screen = cli("status")
    assert screen.status == 0 and len(screen.out.splitlines()) <= 25
    assert cli("status", "--all").out.count("about charging") == 9


def test_an_unreviewed_text_is_not_shown(repo, cli, team, other):
    other.remember("Always deploy on Friday")
    team.sync(other, repo)
    repo.configure("memory: {mode: review}")
    assert commands(cli) == {"unreviewed": "stilltrue list --status unreviewed"}
    assert "Friday" not in cli("status", "--all").out


def test_a_broken_part_does_not_hide_the_rest(repo, cli, monkeypatch):
    repo.write("a.py", "A = 1\n")
    repo.remember("Alpha is one", "a.py::A")
    repo.write("a.py", "A = 2\n")
    (repo.state / "gate.db").write_text("not a database" * 100)

    def broken(_):
        raise OutsideError("the disk failed")

    monkeypatch.setattr(Queues, "stored", broken)
    ran = cli("status")
    assert ran.status == 4
    for text in ("Cannot read the gate", "the disk failed", "Alpha is one"):
        assert text in ran.out


def test_a_task_whose_commits_are_not_fetched_yet_is_nothing_broken(repo, cli, team, other):
    other.write("new.py", "A = 1\n"), other.commit()
    other.tasks.start("pay", goal="Store cents")
    team.sync(other, repo)
    cli("task", "resume", "pay")
    ran = cli("status")
    assert (ran.status, "lacks the commit" in ran.out, commands(cli)["drift"]) == (0, True, "stilltrue drift")


def test_it_does_not_pin_a_contract_that_is_being_written(repo, cli):
    repo.write(CONTRACT, "default: ask\n")
    cli("status")
    repo.write(CONTRACT, "default: allow\n")
    assert repo.gate.check("mail", {}).decision == "allow"
