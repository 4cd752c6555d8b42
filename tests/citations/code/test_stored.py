"""What is kept about cited code: anchors and cached results."""

import io
import json

import pytest

from stilltrue.citations.documents import Document
from stilltrue.errors import InputError

TOKEN = "ghp_" + "r8Kq2ZxV5mNw7LtB3yHc9JdF4sGa6PeU1oXi"
CLIENT = (
    f'def connect(host):\n    token = "{TOKEN}"\n    retries = 3\n    return dial(host, token, retries)\n'
)
CHARGE = "def charge(card):\n    return gateway.submit(card, retries=3)\n"


def stored(repo):
    repo.close()
    return b"".join(path.read_bytes() for path in repo.state.rglob("*") if path.is_file())


@pytest.mark.parametrize("cite", ["a.py", "a.py::connect", "a.py:2-2", "a.py:3-3"])
@pytest.mark.parametrize("committed", [True, False])
def test_a_secret_in_or_beside_cited_code_is_neither_stored_nor_shown(repo, cite, committed):
    repo.write("a.py", CLIENT)
    if committed:
        repo.commit()
    now = repo.cite(cite)
    repo.write("a.py", CLIENT.replace("= 3", "= 5").replace("oXi", "oXj"))
    assert now().status != "valid"
    assert TOKEN[4:20] not in repr(now())
    assert TOKEN[4:20].encode() not in stored(repo)


def test_a_secret_that_an_edit_brings_in_is_masked(repo):
    repo.write("a.py", CLIENT.replace(f'"{TOKEN}"', "lookup()"))
    now = repo.cite("a.py::connect")
    repo.write("a.py", CLIENT)
    assert "-    token = lookup()" in now().diff
    assert TOKEN[4:20] not in now().diff
    assert TOKEN[4:20].encode() not in stored(repo)


def test_an_ignored_file_is_checked_but_none_of_its_text_is_kept(repo):
    repo.write(".gitignore", "local.py\n")
    repo.write("local.py", "connect('wombat-internal')\n")
    now = repo.cite("local.py:1-1")
    repo.write("local.py", '\nconnect("wombat-internal")\n')
    assert now().status == "valid"
    repo.write("local.py", "connect('wombat-external')\n")
    assert (now().status, now().diff) == ("changed", "")
    assert b"wombat" not in stored(repo)


def test_cached_results_equal_fresh_ones(repo):
    repo.write("a.py", CHARGE)
    repo.write("twin.py", CHARGE)
    for cite in ("a.py", "a.py::charge", "a.py:2-2"):
        repo.cite(cite)
    steps = [
        {"a.py": "\n" + CHARGE},
        {"a.py": CHARGE.replace("3", "5")},
        {"a.py": None},
        {"b.py": CHARGE, "c.py": CHARGE},
        {"c.py": None},
        {"twin.py": None},
        {"twin.py": CHARGE},
        {"b.py": CHARGE.replace("3", "5")},
        {"a.py": CHARGE},
    ]
    for step in steps:
        for name, text in step.items():
            repo.write(name, text) if text else repo.remove(name)
        cached = repo.memory.verify()
        assert repo.memory.verify() == cached
        repo.close()
        for path in repo.state.glob("checks.db*"):
            path.unlink()
        assert repo.memory.verify() == cached, step


def test_a_file_is_parsed_once_for_each_content(repo, monkeypatch):
    repo.write("a.py", CHARGE)
    now = repo.cite("a.py::charge")

    def without_parsing():
        with monkeypatch.context() as patch:
            patch.setattr(Document, "view", lambda *_: pytest.fail("parsed"))
            return now()

    assert without_parsing().status == "valid"
    for name, text in [
        ("a.py", "\n" + CHARGE),
        ("a.py", CHARGE.replace("3", "5")),
        ("a.py", ""),
        ("b.py", CHARGE),
    ]:
        repo.write(name, text)
        assert now() == without_parsing()


WILD = [
    {"start": -5},
    {"start": 9, "end": 2},
    {"end": 10**18},
    {"end": 10**7},
    {"margin": -(10**7)},
    {"margin": 10**7},
    {"margin": 10**30},
    {"copies": 0, "copy": 7},
    {"blob": "--help"},
    {"blob": "", "path": "nowhere.py"},
    {"fingerprint": {}},
    {"fingerprint": {"digest": "0", "length": 3, "lead": -9, "trail": 10**20}},
    {"fingerprint": {"digest": "0", "length": 3, "lead": 900, "trail": 900}},
    {"path": "../outside.py"},
    {"path": "/outside.py"},
    {"path": ".git/config"},
    {"path": "a\0.py"},
    {"path": "a" * 5000},
    {"path": ""},
    {"twins": [{"path": "../outside.py"}]},
    {"twins": [{"path": "a\0"}, {"path": ""}]},
    {"probes": [{"route": "code", "words": ["", "(", "\\"]}, {"route": "file", "defines": [""]}]},
    {"probes": [{"route": "before"}] * 1000},
    {"view": "bytes"},
    {"view": "keys", "kind": "symbol", "symbol": "...", "scope": "."},
]


@pytest.mark.parametrize("fields", WILD, ids=lambda fields: ascii(fields)[:40])
def test_a_wild_anchor_is_refused_or_withheld(repo, make_repo, fields):
    repo.write("a.py", CHARGE)
    repo.remember("Charging retries", "a.py:2-2")
    (row,) = map(json.loads, repo.memory.export())
    row["events"][0]["citations"][0].update(fields)
    other = make_repo("other")
    other.write("a.py", CHARGE.replace("3", "5"))
    try:
        other.memory.import_file(io.BytesIO(json.dumps({"events": row["events"]}).encode()))
    except InputError:
        assert other.memory.list() == []
    else:
        assert [memory.served for memory in other.memory.verify()] == [False]
