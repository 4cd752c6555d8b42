"""What format 1 stored opens, whole, in every release. Never regenerate the sample."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parent / "samples/format-1"


@pytest.fixture(autouse=True)
def code(repo, team, monkeypatch):
    """The cited code, shifted so that fingerprints decide and not file hashes."""
    monkeypatch.setenv("STILLTRUE_NOW", "2026-06-29T12:00:00Z")
    for name, text in json.loads((SAMPLE / "code.json").read_text()).items():
        repo.write(name, f"\n{text}")


def from_journal(repo, team):
    repo.write(".git/stilltrue/journal.db", gzip.decompress((SAMPLE / "journal.db.gz").read_bytes()))


def from_branch(repo, team):
    tree = ("--work-tree", str(SAMPLE / "branch"))
    team.origin.git("symbolic-ref", "HEAD", f"refs/heads/{team.BRANCH}")
    team.origin.git(*tree, "add", "-A")
    team.origin.git(*tree, "commit", "-qm", "Sample")
    assert repo.sharing.sync()[1:5] == (0, 0, False, ())


@pytest.mark.parametrize("load", [from_journal, from_branch])
def test_the_stored_memories_open(repo, team, load):
    load(repo, team)
    found = {each.text: each for each in repo.memory.list()}
    assert {text: (each.status, len(each.citations)) for text, each in found.items()} == {
        "Charges time out in seconds": ("valid", 1),
        "Cards are logged": ("valid", 3),
        "Padding is pinned": ("valid", 4),
        "Charging takes a card": ("valid", 1),
        "Answers are short": ("uncited" if load is from_journal else "unreviewed", 0),
    }
    revised = found["Charges time out in seconds"]
    assert revised[4:11] == (
        "decision",
        "timeouts",
        "The bank is slow",
        ("*.py",),
        ("codex",),
        "repository",
        "pay-1",
    )
    assert [each.action for each in repo.memory.history(revised.id)] == [
        "remember",
        "pin",
        "revise",
        "confirm",
    ]
    assert {"prune", "forget", "purge", "promote", "export"} <= {each.action for each in repo.memory.audit()}
    repo.write("pay.py", (repo.path / "pay.py").read_text().replace("30", "45"))
    assert repo.memory.get(revised.id).status == "changed"


def test_the_promoted_fact_opens(repo):
    shutil.copytree(SAMPLE / "facts", repo.path / ".stilltrue/facts")
    assert repo.served("charging") == ["Charging takes a card"]
    repo.write("pay.py", (repo.path / "pay.py").read_text().replace("30", "45"))
    assert [each.status for each in repo.memory.list()] == ["changed"]
