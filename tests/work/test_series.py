import json
import runpy
import subprocess
import sys
from datetime import date, timedelta
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import stilltrue
from stilltrue import InputError, StilltrueWarning, mcp
from stilltrue.base import clock
from stilltrue.journal import Event, Journal
from stilltrue.mcp import calls
from stilltrue.work.tables import SeriesTables


@pytest.fixture
def series(repo):
    return of(repo)


def of(clone):
    return clone._open("").series


def values(clone):
    return [point.value for point in of(clone).points("s")]


def daily(series, *numbers):
    for day, value in enumerate(numbers):
        series.add("s", value, at=date(2024, 1, 1) + timedelta(day))


def event(kind, **body):
    return Event.new(f"series.{kind}", "ab" * 8, (), clock.real(), "Test", {"name": "s", **body})


def test_windows_hold_whole_dates_and_end_at_the_newest_point(cli):
    for at, value in (("14T01:00", 30), ("01", 100), ("07T23:59", 50), ("08", 10)):
        cli("series", "add", "s", value, "--at", f"2026-03-{at}")
    assert cli("series", "trend", "s", "--json").json["windows"] == {
        "7d": {"mean": 20, "count": 2, "change": -55, "direction": "down"},
        "30d": {"mean": 47.5, "count": 4, "change": -70, "direction": "down"},
    }
    assert "1d  mean 30 of 1 point" in cli("series", "trend", "s", "--window", "1d").out


@pytest.mark.parametrize(
    ("numbers", "direction"), [((1, 2), "up"), ((-1, -2), "down"), ((100, 100.5), "flat"), ((1,), "unknown")]
)
def test_a_young_series_has_a_direction(series, numbers, direction):
    daily(series, *numbers)
    assert series.trend("s").windows["7d"].direction == direction


@pytest.mark.parametrize(
    "words",
    [
        "add s nan",
        "add s 1e999",
        "add s 1,234",
        "add s 1 --at 01/02/2024",
        "add s 1 --at 2024-02-30",
        "add =s 1",
        "add ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8 1",
        "import s absent.csv",
        "trend s",
        "rotate s --keep 1",
    ],
    ids=range(10),
)
def test_bad_input_writes_nothing(cli, repo, words):
    assert cli("series", *words.split()).status == 2
    assert not (repo.state / "journal.db").exists()


def test_equal_points_both_count_and_a_file_counts_once_in_all_clones(team, repo, other):
    for clone in (repo, other):
        sheet = clone.write("a.csv", "date,value\n2024-01-01,1\n2024-01-01,1\n")
        assert [of(clone).import_file("s", sheet).added for _ in range(2)] == [2, 0]
        of(clone).add("s", 1, at="2024-01-01")
    team.sync(repo, other, repo)
    assert values(repo) == values(other) == [1] * 4


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_imports_back_exactly(cli, repo, series, format):
    for name, numbers in (
        ("a", ["1.234"]),
        ("b", ["-1e-7", "0.30000000000000004", "45000", "45000", "1e22"]),
    ):
        for value in numbers:
            assert cli("series", "add", name, value, "--at", "1999-12-31T23:00:00.000001-02:00").status == 0
        series.add(name, -5.678)
        file = repo.write("out", cli("series", "export", name, "--format", format).out)
        assert series.import_file(name, file).added == 0
        series.import_file(f"{name}2", file)
        assert series.points(f"{name}2") == series.points(name)
    assert series.list() == ["a", "a2", "b", "b2"]


def test_rotation_frees_the_journal_and_the_branch_in_every_clone(team, repo, other, series):
    daily(series, *range(8))
    team.sync(repo, other)
    of(other).add("s", 99, at="2023-01-01")
    assert of(other).rotate("s", keep=5) == 4
    assert series.rotate("s", keep=2) == 6
    team.sync(repo, other, repo)
    assert values(repo) == values(other) == [6, 7]
    assert team.tip().count('"series.') == 3
    assert other._open("")._workspace.journal.rows("SELECT count(*) FROM events") == [(3,)]


def test_rotation_by_age_stands_against_old_points_and_a_moved_clock(repo, series, on_day):
    daily(series, 1)
    series.add("s", 2)
    on_day(400)
    assert series.rotate("s", older_than="30d") == 1
    with pytest.raises(InputError, match="rotated"):
        daily(series, 1)
    assert series.import_file("s", repo.write("a.csv", "2024-01-01,1\n")).rotated == 1
    assert values(repo) == [2]


def test_a_point_dated_in_the_future_does_not_close_a_rotated_series(repo, series):
    daily(series, 1)
    with pytest.warns(StilltrueWarning, match="future"):
        series.add("s", 3, at="2999-01-01")
    series.rotate("s", keep=1)
    series.add("s", 2)
    assert values(repo) == [1, 2, 3]


def test_events_give_the_same_points_in_any_order(tmp_path):
    events = [
        event("import", points=[[1, 1, 1], [5, 2, 1]]),
        event("add", points=[[2, 3]])._replace(record="cd" * 8),
        event("rotate", cutoff=3)._replace(record="ef" * 8),
    ]
    for n, order in enumerate(permutations(events)):
        journal = Journal(str(tmp_path / f"{n}.db"), [SeriesTables()])
        journal.append(order)
        assert journal.rows("SELECT at, value FROM series_points") == [(5, 2)]
        assert journal.rows("SELECT count(*) FROM events") == [(2,)]
        journal.close()


def test_malformed_events_from_a_remote_are_set_aside(team, repo, series):
    daily(series, 1)
    team.sync(repo)
    bad = [
        event("add", points=[[1, "x"]]),
        event("import", points=[[10**30, 1, 1]]),
        event("add", points=[[1, 1]], name="\x1b[2J"),
        event("rotate", cutoff=10**16),
    ]
    team.edit_branch({"events/bad.jsonl": "\n".join(json.dumps(each.data) for each in bad)})
    with pytest.warns(StilltrueWarning):
        assert len(repo.sharing.sync().set_aside) == 4
    assert values(repo) == [1]


@pytest.mark.parametrize("numbers", [(0,), (5, 5), (-1e100, 1e100), (5e-324, 0), (1e15, 1e15 + 1), (3, 1, 9)])
def test_any_series_can_be_drawn(series, numbers):
    daily(series, *numbers)
    assert "".join(series.chart("s").splitlines()[1:]).count("o") == len(numbers)
    drawn = ElementTree.fromstring(series.chart("s", svg=True))
    assert len(drawn.findall("{*}circle")) == len(numbers) + 1
    assert len(drawn.findall("{*}polyline")) == 2


def test_the_tools_are_opt_in_and_add_and_report(cli):
    tools = mcp.tools(["series"])
    assert not tools.keys() & mcp.tools().keys()
    assert not calls.answer(tools, "add_point", {"name": "s", "value": "2.5"}, "a").failed
    assert "mean 2.5" in calls.answer(tools, "get_trend", {"name": "s", "chart": True}, "a").text
    assert calls.answer(tools, "get_trend", {}, "a").text == "Series: s\n"


def test_the_example_finds_the_build_slowing(cli, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/series.py"))
    assert "7d: 100.4 s, up" in capsys.readouterr().out
    with stilltrue.open() as opened:
        assert isinstance(opened.series.trend("build"), stilltrue.Trend)


def test_import_reads_standard_input(repo):
    command = [sys.executable, "-m", "stilltrue", "series", "import", "s", "-"]
    subprocess.run(command, cwd=repo.path, input=b"2030-01-31,5\n", check=True)
    assert repo._open("").series.points("s") == [("2030-01-31", 5)]
