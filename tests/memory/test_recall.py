import io
import json

import pytest

from stilltrue import InputError
from stilltrue.citations import Checker
from stilltrue.memory import display


def load(repo, rows):
    repo.memory.import_file(io.BytesIO("\n".join(map(json.dumps, rows)).encode()))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Retries are capped", "retry"),
        ("maxRetryCount is capped", "max_retry_count"),
        ("MAX_RETRY_COUNT is capped", "maxRetryCount"),
        ("Use the HTTPServer class", "server"),
        ("We deploy from GitHub", "github"),
        ("数据库连接超时是三十秒", "超时"),
        ("数据库连接超时是三十秒", "秒"),
        ("接続のタイムアウトは30秒", "タイムアウト"),
        ("연결 시간은 삼십초입니다", "삼십초"),
        ("Le café est fermé", "CAFE"),
        ("Повторы ограничены", "повторы"),
        ("डेटाबेस धीमा है", "डेटाबेस"),
        ("The engine is C++", "c++"),
    ],
)
def test_one_word_finds_a_memory(repo, text, query):
    repo.remember(text)
    repo.remember("The tools are C#")
    assert repo.served(query) == [text]


@pytest.mark.parametrize(
    "query",
    ["", "the is of", "foo-bar", "a.py", "py", "don't", '"', "NOT", "*", "x AND (", "_", "\udcff", "src"],
)
def test_nothing_is_returned_when_nothing_is_relevant(repo, query):
    repo.write("src/pay.py", "def charge(): ...\n")
    repo.remember("Don't edit setup.py, as it is not read", "src/pay.py::charge")
    assert repo.memory.recall(query) == ((), (), 0, 0)


@pytest.mark.parametrize("query", ["src/pay.py", "what about pay.py?", "chargeCard", "Till.charge_card()"])
def test_a_cited_path_or_symbol_matches_when_named(repo, query):
    repo.write("src/pay.py", "class Till:\n    def charge_card(self): ...\n")
    repo.remember("It never raises", "src/pay.py::charge_card")
    assert repo.served(query) == ["It never raises"]


def test_the_subject_and_reason_are_searched(repo):
    repo.remember("Use cents", subject="money", reason="Floats round")
    assert repo.served("money") == repo.served("floats") == ["Use cents"]


def test_the_paths_in_play_come_first_and_scopes_elsewhere_drop_out(repo):
    for name in ("src/a.py", "lib/b.py"):
        repo.write(name, f"NAME = '{name}'\n")
        repo.remember(f"Retries happen {name[:3]}", name)
    repo.remember("Retries happen docs", scope="docs/**")
    assert repo.served("retries", paths="src/a.py") == ["Retries happen src", "Retries happen lib"]
    assert repo.served("retries", paths="lib") == ["Retries happen lib", "Retries happen src"]
    assert repo.served("retries", paths="docs/new.md")[0] == "Retries happen docs"
    assert len(repo.served("retries")) == 3


def test_the_better_match_wins_whatever_its_tier(repo):
    load(repo, [{"text": f"Filler {n}"} for n in range(30)] + [{"text": "Commit hooks are slow"}])
    repo.remember("Write commit messages tersely", kind="preference")
    assert repo.served("terse commit messages")[0] == "Write commit messages tersely"
    assert repo.served("commit")[0] == "Commit hooks are slow"


def test_checking_stops_once_k_memories_hold(repo, monkeypatch):
    repo.write("a.py", "".join(f"A{n} = {n}\n" for n in range(50)))
    load(repo, [{"text": f"Alpha {n}", "citations": [f"a.py::A{n}"]} for n in range(50)])
    checked, check = [], Checker.check
    monkeypatch.setattr(Checker, "check", lambda self, anchor: checked.append(anchor) or check(self, anchor))
    assert len(repo.served("alpha", k=3)) == len(checked) == 3


def test_a_memory_that_holds_is_found_behind_many_stale_ones(repo):
    repo.write("a.py", "".join(f"A{n} = {n}\n" for n in range(50)))
    load(repo, [{"text": f"Alpha {n}", "citations": [f"a.py::A{n}"]} for n in range(50)])
    repo.remember("Alpha is one word among a great many others in this long sentence")
    repo.remove("a.py")
    found = repo.memory.recall("alpha", k=2)
    assert (len(found.memories), len(found.withheld)) == (1, 2)


def test_the_budget_bounds_the_text_and_only_what_fits_is_renewed(repo, on_day):
    load(repo, [{"text": f"Alpha note number {n}"} for n in range(10)])
    on_day(20)
    found = repo.memory.recall("alpha", budget=60)
    assert 0 < len("".join(map(display.entry, found.memories))) <= 60 * 4
    assert found.omitted == 10 - len(found.memories)
    on_day(30)
    assert len(repo.memory.list(status="expired")) == found.omitted


@pytest.mark.parametrize("arguments", [{"k": 0}, {"budget": 0}, {"query": "a" * 20_001}, {"paths": "/etc"}])
def test_bad_arguments_are_refused(repo, arguments):
    with pytest.raises(InputError):
        repo.memory.recall(**{"query": "alpha", **arguments})


def test_reading_creates_nothing(repo, home):
    assert repo.served("alpha") == repo.memory.verify() == repo.memory.prune() == []
    assert not repo.state.exists()
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_a_scope_keeps_a_memory_for_folders_it_reaches_into_and_files_it_cites(repo):
    for path in ("src/pkg/a.py", "pay.py", "docs/a.md"):
        repo.write(path, "A = 1\n")
    repo.remember("A rule", "pay.py", scope="src/**/*.py")
    assert [
        len(repo.served("rule", paths=repo.path / path)) for path in ("src/pkg", "pay.py", ".", "docs")
    ] == [1, 1, 1, 0]
