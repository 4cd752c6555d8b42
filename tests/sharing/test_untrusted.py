"""Anyone who can push may have written what is pulled."""

import copy
import json
import random
import subprocess
import warnings

import pytest

from stilltrue import StilltrueWarning
from stilltrue.base import clock

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


@pytest.fixture
def sample(repo, team):
    """A real event, as a new memory's."""
    repo.remember("Charges time out", "pay.py::charge")
    team.sync(repo)
    return json.loads(team.tip()) | {"id": "1" * 25, "record": "1" * 16, "text": "Planted"}


def line(sample, **changes):
    return json.dumps(sample | changes)


BAD = {
    "torn": (lambda s: line(s)[:80], "torn"),
    "not an object": (lambda s: "[1]", "not a JSON object"),
    "not UTF-8": (lambda s: line(s).replace("Planted", "\udcff"), "torn"),
    "oversized": (lambda s: line(s, padding="x " * 300_000), "over the limit"),
    "long text": (lambda s: line(s, text="word " * 1000), "limit is 4000"),
    "deep": (lambda s: line(s, extra=json.loads("[" * 50 + "]" * 50)), "nested too deeply"),
    "path up": (lambda s: line(s).replace('"pay.py"', '"../../etc/passwd"'), "outside the repository"),
    "absolute path": (lambda s: line(s).replace('"pay.py"', '"/etc/passwd"'), "outside the repository"),
    "glob up": (lambda s: line(s, scope=["../**"]), "not a glob inside"),
    "secret": (lambda s: line(s, text=f"Use {TOKEN}"), "GitHub token"),
    "secret in an unknown field": (lambda s: line(s, extra={"a": [TOKEN]}), "GitHub token"),
    "address as author": (lambda s: line(s, author="sam@acme.io"), "email address"),
    "endless author": (lambda s: line(s, author="A b\n" * 100), "not a name"),
    "future": (lambda s: line(s, time="2999-01-01T00:00:00Z"), "in the future"),
    "past": (lambda s: line(s, time="1999-01-01T00:00:00Z"), "in the past"),
    "preference": (lambda s: line(s, kind="preference", citations=[]), "never shared"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_line_is_set_aside_and_the_rest_loads(other, team, sample, case):
    make, reason = BAD[case]
    good = line(sample, id="2" * 25, record="2" * 16, text="Sound")
    team.edit_branch({"events/a.jsonl": f"{make(sample)}\r\n\n{good}".encode(errors="surrogateescape")})
    with pytest.warns(StilltrueWarning, match=f"set aside events/a.jsonl, line 1: .*{reason}") as warned:
        other.sharing.sync()
    assert other.texts() == {"Charges time out", "Sound"}
    assert TOKEN not in str(warned[0].message)
    assert TOKEN.encode() not in b"".join(
        path.read_bytes() for path in other.state.rglob("*") if path.is_file()
    )
    assert len(other.sharing.sync().set_aside) == 1


def test_an_event_from_a_fast_clock_loads_when_its_time_comes(other, team, sample, on_day):
    team.edit_branch({"events/a.jsonl": line(sample, time=clock.iso(clock.real() + 5 * clock.DAY))})
    with pytest.warns(StilltrueWarning, match="in the future"):
        other.sharing.sync()
    on_day(5)
    assert other.sharing.sync()[::4] == (1, ())


@pytest.mark.filterwarnings("ignore:this was shared")
def test_a_newer_format_is_reported_kept_through_rewrites_and_passed_on(repo, team, sample):
    newer, strange = line(sample, format=2, text={"rich": True}), '{"format": 3, "shape": "unknown"}'
    doomed = line(sample, id="2" * 25, record="2" * 16, text="Doomed")
    team.edit_branch({"events/a.jsonl": f"{newer}\n{strange}\n{doomed}\n", "index/v2.bin": "x"})
    with pytest.warns(StilltrueWarning, match="newer format"):
        assert len(repo.sharing.sync().set_aside) == 2
    repo.memory.forget("2" * 16)
    team.sync(repo)
    assert (newer in team.tip(), strange in team.tip(), "Doomed" in team.tip()) == (True, True, False)
    assert "index/v2.bin" in team.files()
    team.origin.git("update-ref", "-d", f"refs/heads/{team.BRANCH}")
    team.sync(repo)
    assert '"rich":true' in team.tip()


@pytest.mark.parametrize("end", [None, -9])
@pytest.mark.filterwarnings("ignore:this was shared")
def test_a_line_that_was_set_aside_leaves_the_tip_when_its_memory_is_forgotten(repo, team, sample, end):
    (known,) = repo.memory.list()
    team.edit_branch({"events/a.jsonl": line(sample, record=known.id, text=TOKEN)[:end]})
    with pytest.warns(StilltrueWarning):
        team.sync(repo)
    repo.memory.forget(known.id)
    assert repo.sharing.sync().set_aside == ()
    assert TOKEN not in team.tip()


def test_hostile_names_and_links_are_neither_read_nor_pushed_again(other, team, sample):
    def git(*args, stdin=""):
        return subprocess.check_output(["git", *args], cwd=team.origin.path, input=stdin, text=True).strip()

    blob = git("hash-object", "-w", "--stdin", stdin=line(sample))
    listed = git("ls-tree", f"{team.BRANCH}:events")
    events = git("mktree", stdin=f"{listed}\n120000 blob {blob}\tlink.jsonl\n100644 blob {blob}\t..\n")
    root = git("mktree", stdin=f"040000 tree {events}\tevents\n040000 tree {events}\t.git\n")
    git("update-ref", f"refs/heads/{team.BRANCH}", git("commit-tree", "-p", team.BRANCH, "-m", "x", root))
    git("config", "receive.fsckObjects", "true")
    other.remember("Mine")
    with pytest.warns(StilltrueWarning, match="not a file of events"):
        assert other.sharing.sync().pushed == 1
    assert other.texts() == {"Charges time out", "Mine"}


def test_no_mangled_event_breaks_a_clone(repo, other, team, sample):
    id = repo.remember("No evals", "absent:*.py::eval", "exists:pay.py", "pay.py:2", scope="src/**", pin=True)
    repo.memory.confirm(id)
    repo.memory.revise(id, "Never eval")
    repo.memory.forget(repo.remember("Gone"))
    team.sync(repo)
    real = [json.loads(each) for each in team.tip().splitlines()]
    dice, odd = (
        random.Random(1),
        [None, True, -1, 2**70, 1e308, "", "x", "\0", "é", [], [[]], ["x"], {}, {"a": 1}],
    )

    def mangle(value):
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value[key], dict | list) and value[key] and dice.random() < 0.9:
            return mangle(value[key])
        value[key] = copy.deepcopy(dice.choice(odd))
        return None

    mangled = []
    for n in range(1500):
        event = copy.deepcopy(dice.choice(real)) | {"id": f"{n:025x}", "record": f"{n // 2:016x}"}
        if n % 5 == 0:
            event |= {"type": dice.choice(["memory.prune", "audit.export"]), "unused_since": event["time"]}
        mangle(event["citations"] if event.get("citations") and n % 2 else event)
        mangled.append(json.dumps(event))
    team.edit_branch({"events/a.jsonl": "\n".join(mangled)})
    other.write("pay.py", team.CODE.replace("30", "45"))
    with warnings.catch_warnings(action="ignore", category=StilltrueWarning):
        assert 100 < other.sharing.sync().pulled < 1400
    for each in other.memory.list():
        other.memory.history(each.id)
    assert other.memory.recall("evals charges", k=50, paths="pay.py").withheld
    assert other.memory.about("pay.py").withheld
    assert other.memory.verify(since="HEAD")
    assert other.memory.audit()


def test_a_line_edited_by_hand_is_reported(repo, team, sample):
    team.edit_branch({team.files()[1]: team.tip().replace("time out", "are free")})
    with pytest.warns(StilltrueWarning, match="it was edited"):
        team.sync(repo)
    assert repo.texts() == {"Charges time out"}


def test_what_one_clone_stores_is_never_set_aside_by_another(repo, other, team):
    digest = "k42roXzC8u_OagAPQi9U4" + "MkfO7i4r2FdaqvMqstPehc"
    repo.write("RECORD", f"pay.py,sha256={digest},120\n")
    repo.remember("The checksum is recorded", "RECORD:1")
    team.sync(repo)
    assert other.sharing.sync()[::4] == (1, ())
