"""The cap on what parsing can take, tried with input that really runs away."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stilltrue.base import budget, clock
from stilltrue.citations import cache
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import statements
from stilltrue.citations.parsing import capped, text
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import File
from stilltrue.system import confined

SOUND = "int wait(void) {\n  return 30;\n}\n"
PADDING = "// " + "padding " * 200 + "\n"
RUNAWAY = "a=>" * 10_000  # With no cap, this takes over 10 GB as C.
SAMPLES = sorted((Path(__file__).parent / "languages" / "samples").iterdir())


@pytest.fixture(autouse=True)
def small_cap(monkeypatch):
    capped.stop()
    monkeypatch.setattr(capped, "MAX_MEGABYTES", 40)
    yield
    capped.stop()


@pytest.fixture
def started(monkeypatch):
    """Collect the processes that are started."""
    found, start = [], confined.Confined.__init__

    def note(self, *arguments):
        start(self, *arguments)
        found.append(self.pid)

    monkeypatch.setattr(confined.Confined, "__init__", note)
    return found


def read(source, path="a.c"):
    return Document(File(path, source.encode()))


def exists(pid):
    return os.path.exists(f"/proc/{pid}")


def test_a_runaway_file_is_text_and_the_next_file_is_parsed():
    document = read(RUNAWAY)
    assert not document.view("code") and document.view("text")
    assert "over 40 MB of memory" in document.refusal
    assert read(PADDING + SOUND).lines_of("wait") == (2, 4)


@pytest.mark.slow
def test_the_cap_holds_in_threads():
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda source: bool(read(source).view("code")), [RUNAWAY, PADDING + SOUND])
        assert list(found) == [False, True]


@pytest.mark.slow
def test_memory_is_measured_where_the_system_enforces_no_limit(monkeypatch):
    monkeypatch.setattr(confined, "IS_LINUX", False)
    monkeypatch.setattr(confined, "_START", confined._START.replace("int(sys.argv[2])", "2**30"))
    assert "over 40 MB of memory" in read(RUNAWAY).refusal


@pytest.mark.slow
def test_a_large_process_does_not_fork_its_parser(monkeypatch):
    monkeypatch.setattr(confined, "_MAX_BYTES_TO_FORK", 2**20)
    monkeypatch.delattr(os, "fork")
    assert read(PADDING + SOUND).view("code")


def test_the_other_process_gives_the_same_streams(monkeypatch):
    def streams(harmless):
        monkeypatch.setattr(capped, "HARMLESS_BYTES", harmless)
        documents = [Document(File(path.name, path.read_bytes())) for path in SAMPLES]
        views = (each.view(name) for each in documents for name in ("code", "keys", "comments"))
        return [view and vars(view) for view in views]

    monkeypatch.setattr(capped, "MAX_MEGABYTES", 400)
    assert streams(0) == streams(10**6)


def test_a_slow_parse_is_refused_and_a_hook_leaves_it_for_later(monkeypatch):
    for name in ("MAX_SECONDS", "_SECONDS_IN_A_HOOK"):
        monkeypatch.setattr(capped, name, 0.001)
    monkeypatch.setattr(capped, "_SECONDS_PER_CHARACTER", 0)
    document = read(SOUND * 2000)
    with budget.limited(10**6), pytest.raises(budget.Spent):
        document.view("code")
    assert "seconds" in document.refusal


def test_a_file_over_the_cap_is_withheld_and_tried_once(repo, started):
    repo.write("a.c", SOUND)
    now = repo.cite("a.c::wait")
    repo.write("a.c", SOUND + RUNAWAY)
    assert now().status == "unavailable" and "over 40 MB of memory" in now().note
    with pytest.raises(InputError, match=r"a\.c is not parsed, because .* 40 MB .*; cite lines"):
        repo.cite("a.c::wait")
    assert repo.cite("a.c:1-3")().status == "valid"
    assert len(started) == 1
    repo.write("a.c", PADDING + SOUND)
    assert now().status == "valid"
    assert not any(map(exists, started))


def test_a_kill_from_outside_is_not_blamed_on_the_file(started):
    assert read(PADDING + SOUND).view("code")
    os.kill(started[0], signal.SIGKILL)
    assert read(PADDING + SOUND).view("code") and len(started) == 2


def test_a_parser_that_is_killed_each_time_is_an_error_and_no_verdict(monkeypatch):
    document = read(PADDING + SOUND)
    with monkeypatch.context() as patch, pytest.raises(OutsideError, match="try again"):
        patch.setattr(confined, "_limit_memory", lambda _: os.kill(os.getpid(), signal.SIGKILL))
        patch.setattr(confined, "_START", "import os; os.kill(os.getpid(), 9)")
        document.view("code")
    assert document.view("code")


@pytest.mark.parametrize("cite", ["a.c::wait", "exists:a.c::wait"])
@pytest.mark.parametrize("text", ["", "The wait is 30"])
def test_a_parse_that_failed_on_a_bad_day_is_tried_again(repo, monkeypatch, cite, text):
    def give_up(*_):
        raise confined.OutOfTime

    repo.write("a.c", SOUND)
    now = repo.cite(cite, text)
    repo.write("a.c", PADDING + SOUND)
    with monkeypatch.context() as patch:
        patch.setattr(capped._process, "call", give_up)
        assert now().status == "unavailable"
    assert now().status == "unavailable"
    later = clock.now() + cache.REFUSAL_SECONDS + 1
    monkeypatch.setattr(clock, "now", lambda: later)
    assert now().status == "valid"


def test_a_file_of_too_many_words_is_cited_by_its_bytes(repo, monkeypatch):
    monkeypatch.setattr(text, "MAX_WORDS", 10)
    repo.write("a.txt", "a\nb\n")
    lines = repo.cite("a.txt:1")
    repo.write("a.txt", "a\n" * 6)
    assert lines().status != "valid"
    with pytest.raises(InputError, match="words and lines; cite the whole file"):
        repo.cite("a.txt:1")
    whole = repo.cite("a.txt")
    repo.write("a.txt", "a\n" * 7)
    assert whole().status == "changed"


def test_code_of_too_many_tokens_counts_whole(repo, monkeypatch):
    source = "def pay():\n    wait(30)\n" + "".join(f"    step_{letter}()\n" for letter in "abcdefgh")
    repo.write("a.py", source)
    narrowed = repo.cite("a.py::pay", "Paying waits 30 seconds")
    monkeypatch.setattr(statements, "MAX_TOKENS", 10)
    whole = repo.cite("a.py::pay", "The pause in a payment is a wait of 30")
    repo.write("a.py", source.replace("step_h", "step_z"))
    assert (narrowed().status, whole().status) == ("valid", "changed")
