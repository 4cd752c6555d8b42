"""A disk with no room, simulated. `benchmarks/soak.py` fills real ones."""

import errno
import sqlite3
import tempfile
from contextlib import closing, contextmanager

import pytest

from stilltrue import OutsideError
from stilltrue.base import sqlite
from stilltrue.journal import Event, Journal, database

pytestmark = pytest.mark.posix


@pytest.fixture
def full_disk(monkeypatch):
    import resource

    def no_room(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    @contextmanager
    def full():
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        with monkeypatch.context() as patch:
            patch.setattr(tempfile, "TemporaryFile", no_room)
            # A module that is first imported now would leave a bytecode file that is cut short.
            patch.setattr("sys.dont_write_bytecode", True)
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, before[1]))
            try:
                yield
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return full


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(str(tmp_path / "journal.db"), [])) as journal:
        add(journal)
        journal.close()
        yield journal


def add(journal):
    journal.append([Event.new("test.note", "1" * 16, (), 2e9, "Test", {})])


def add_from_elsewhere(journal):
    with closing(Journal(journal.path, [])) as other:
        add(other)


def count(journal):
    return len(journal.events("1" * 16))


def test_a_full_disk_is_named_can_be_read_and_keeps_nobody_out(journal, full_disk, monkeypatch):
    monkeypatch.setattr(database, "FORMAT", database.FORMAT._replace(wait_seconds=0))
    with full_disk():
        with pytest.raises(OutsideError, match="the disk is full"):
            add(journal)
        assert count(journal) == 1
    add_from_elsewhere(journal)
    add(journal)
    assert count(journal) == 3


def test_the_gate_fails_closed_and_names_the_full_disk(repo, full_disk):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    assert repo.gate.check("anything", {}).decision == "allow"
    repo.close()
    with full_disk():
        verdict = repo.gate.check("anything", {})
    assert (verdict.decision, "the disk is full" in verdict.reason) == ("deny", True)


@pytest.mark.parametrize("write", [add, add_from_elsewhere])
def test_a_reader_that_could_create_no_log_sees_later_writes(journal, monkeypatch, write):
    def without_a_log(path, format, frozen=False, real=sqlite.connect):
        return real(path, format, frozen=True) if frozen else sqlite3.connect(f"{path}/no/such")

    with monkeypatch.context() as patch:
        patch.setattr(sqlite, "connect", without_a_log)
        assert count(journal) == 1
    write(journal)
    assert count(journal) == 2


def test_a_damaged_journal_on_a_full_disk_leaves_no_part_of_a_copy(journal, full_disk, tmp_path):
    with open(journal.path, "r+b") as file:
        file.write(b"not a database")
    with full_disk(), pytest.raises(OutsideError, match="cannot use"):
        count(journal)
    assert not list(tmp_path.glob("*damaged*"))
