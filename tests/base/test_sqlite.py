import os
import sqlite3
from contextlib import closing

import pytest

from stilltrue import system
from stilltrue.base import sqlite

FORMAT = sqlite.Format(version=1, tables="CREATE TABLE IF NOT EXISTS t (n);", settings="", is_private=True)
WAYS = [sqlite.connect, sqlite.connect_or_create]


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / ("odd ?#%41 name" if system.IS_POSIX else "odd #%41 name") / "a.db")


@pytest.mark.parametrize("connect", WAYS)
def test_a_newer_format_is_refused_and_left_alone(path, connect):
    sqlite.create(path, FORMAT._replace(version=2))
    with pytest.raises(sqlite.NewerFormatError, match="upgrade"):
        connect(path, FORMAT)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_database_that_had_no_version_keeps_its_rows(path):
    os.makedirs(os.path.dirname(path))
    with closing(sqlite3.connect(path)) as db:
        db.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    with closing(sqlite.connect_or_create(path, FORMAT)) as db:
        assert db.execute("SELECT n FROM t").fetchall() == [(7,)]


def test_a_file_that_was_emptied_is_damage(path):
    sqlite.create(path, FORMAT)
    os.truncate(path, 0)
    with pytest.raises(sqlite.DamageError):
        sqlite.connect(path, FORMAT)


@pytest.mark.posix
def test_a_private_database_is_for_its_owner_however_it_is_made(path):
    sqlite.create(path, FORMAT)
    sqlite.connect_or_create(f"{path}2", FORMAT).close()
    assert [os.stat(each).st_mode & 0o777 for each in (path, f"{path}2")] == [0o600, 0o600]


def test_an_inner_block_is_undone_with_the_outer_one(path):
    with closing(sqlite.connect_or_create(path, FORMAT)) as db:
        with pytest.raises(KeyError), sqlite.writing(db):
            with sqlite.writing(db):
                db.execute("INSERT INTO t VALUES (1)")
            raise KeyError
        assert db.execute("SELECT n FROM t").fetchall() == []
