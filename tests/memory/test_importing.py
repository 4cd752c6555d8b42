import io
import json

import pytest

from stilltrue import InputError, StilltrueWarning

ROWS = '{"text": "Café opens", "citations": ["a.py:1-1"]}\n{"text": "B\u2028two", "scope": "src/**"}\n'
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


@pytest.fixture(autouse=True)
def code(repo):
    repo.write("a.py", "A = 1\n")


def load(memory, data, **options):
    return memory.import_file(io.BytesIO(data if isinstance(data, bytes) else data.encode()), **options)


def texts(repo):
    return [each.text for each in repo.memory.list()]


@pytest.mark.parametrize(
    "data",
    [
        ROWS.encode(),
        ROWS.rstrip().encode("utf-8-sig"),
        ROWS.replace("\n", "\r\n \r\n").encode(),
        ROWS.replace("\n", "\r").encode(),
        ROWS.replace("\n", "\n\ufeff").encode(),
        ROWS.encode("utf-16"),
        ("\ufeff" + ROWS).encode("utf-16-be"),
        ROWS.encode("utf-16-le"),
    ],
)
def test_files_as_people_save_them(repo, data):
    assert load(repo.memory, data).added == 2
    assert [(m.text, m.status) for m in repo.memory.list()] == [
        ("Café opens", "valid"),
        ("B\u2028two", "uncited"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"{oops", "one JSON object on each line"),
        (b"1", "expected an object"),
        (b'{"a":' + b"[" * 100_000, "nested over 100 levels deep"),
        (b"{}", "'text' is missing"),
        (b'{"text": 7}', "'text' must be text"),
        (b'{"text": "a", "text": "b"}', "given twice"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "a", "kind": ["fact"]}', "'kind' has a value of the wrong kind"),
        (b'{"text": "a", "citations": [7]}', "must be text"),
        (b'{"text": "a", "citations": ["nope.py"]}', "does not exist"),
        (b'{"text": "a", "citation": "a.py"}', "did you mean 'citations'"),
        (b'{"text": "a", "citations": false}', "must be text"),
        (b'{"text": "a", "citations": [{"path": "a.py", "symbol": "Z"}]}', "no symbol 'Z'"),
        (b'{"text": "a", "citations": [{"path": "a.py", "line": 9}]}', "no other field"),
        (b'{"text": "a", "tier": "personal"}', "set 'kind' to preference"),
        (b'{"text": "a", "events": [{}]}', "'id' is missing"),
        (json.dumps({"text": TOKEN}).encode(), "GitHub token"),
    ],
)
def test_one_bad_line_is_named_and_nothing_is_imported(repo, line, message):
    with pytest.raises(InputError, match=f"line 4: .*{message}"):
        load(repo.memory, ROWS.encode() + b"\n" + line)
    assert texts(repo) == []


def test_a_field_of_another_tool_is_ignored_aloud(repo):
    with pytest.warns(StilltrueWarning, match="ignoring the field 'importance'"):
        assert load(repo.memory, '{"text": "a", "importance": 2}').added == 1


def test_importing_twice_adds_nothing(repo):
    load(repo.memory, ROWS)
    assert load(repo.memory, ROWS + ROWS)[:4] == (0, 0, 4, 0)


def test_what_json_output_prints_can_be_imported(repo, make_repo, cli):
    load(repo.memory, ROWS)
    other = make_repo("other")
    other.write("a.py", "A = 1\n")
    load(other.memory, cli("list", "--json").out)
    assert [each.status for each in other.memory.list()] == ["valid", "uncited"]


@pytest.mark.parametrize("filler", [0, 100])
def test_near_duplicates_are_reported_and_stop_an_agent(repo, filler):
    first = repo.remember("Card charges time out after 30 seconds")
    rows = [f"Note{n}" for n in range(filler)] + ["Card charges are timing out after 30 seconds"]
    data = "".join(f"- {row}\n" for row in rows)
    with pytest.raises(InputError, match=f"line {filler + 1}: .*memory {first[:8]}"):
        load(repo.as_agent("claude"), data)
    assert len(texts(repo)) == 1
    assert [(each.other, each.why) for each in load(repo.memory, data).similar] == [(first, "near-duplicate")]


def test_markdown_lists(repo):
    notes = repo.write(
        "notes.md",
        "---\ntags:\n  - not a note\n---\n# Testing\n\nSome prose.\n\n- Run `pytest -q`\n  before pushing\n"
        "* [x] Fixtures are shared\n"
        "1. Never mock:\n\u00a0  -\u00a0git\n   - the database\n\n```\n- not a note\n```\n"
        "## Style\n\u2022 Use tabs\n",
    )
    with pytest.warns(StilltrueWarning, match="skipping line 16"):
        repo.memory.import_file(notes)
    assert [(each.subject, each.text) for each in repo.memory.list()] == [
        ("Testing", "Testing: Some prose: Run `pytest -q` before pushing"),
        ("Testing", "Testing: Some prose: [x] Fixtures are shared"),
        ("Testing", "Testing: Some prose: Never mock: git"),
        ("Testing", "Testing: Some prose: Never mock: the database"),
        ("Style", "Testing: Style: Use tabs"),
    ]


def test_a_file_that_is_neither_form_or_is_absent_is_refused(repo):
    with pytest.raises(InputError, match="line 1: expected JSON Lines, or a Markdown list"):
        load(repo.memory, "Just prose.")
    with pytest.raises(InputError, match="cannot read"):
        repo.memory.import_file(repo.path / "nope.jsonl")


def test_an_export_restores_history_and_what_was_stale_stays_stale(repo, make_repo):
    id = repo.remember("A is one", "a.py::A", pin=True)
    repo.memory.revise(id, "A is 1")
    other = make_repo("other")
    other.write("a.py", "A = 2\n")
    exported = "\n".join(repo.memory.export())
    assert load(other.memory, exported).added == 1
    assert other.memory.history(id) == repo.memory.history(id)
    assert (other.memory.get(id).status, other.memory.get(id).pinned) == ("changed", True)
    assert load(other.memory, exported).duplicates == 1


def test_an_export_does_not_bring_back_what_was_forgotten(repo):
    id = repo.remember("A is one")
    exported = "\n".join(repo.memory.export())
    repo.memory.forget(id)
    assert load(repo.memory, exported).forgotten == 1
    assert texts(repo) == []


def test_an_old_export_is_not_pruned_on_arrival(repo, on_day, work):
    on_day(-60)
    repo.learn("A is one")
    exported = "\n".join(repo.memory.export())
    work(range(-28, 0))
    assert texts(repo) == []
    load(repo.memory, exported)
    assert repo.served("one") == ["A is one"]


@pytest.mark.parametrize(
    ("old", "new", "count", "message"),
    [
        ("A is one", "A is two", 1, "'text' was edited"),
        ("A = 1", TOKEN, -1, "GitHub token"),
        ('"path": "a.py"', '"path": "../a.py"', -1, "outside the repository"),
        ('"start": 1', '"start": "1"', -1, "'start' has a value of the wrong kind"),
        ('"time": "2', '"time": "3', -1, "in the future"),
    ],
)
def test_an_altered_export_is_checked_like_any_input(repo, make_repo, old, new, count, message):
    repo.remember("A is one", "a.py::A")
    with pytest.raises(InputError, match=message):
        load(make_repo("other").memory, next(repo.memory.export()).replace(old, new, count))


def test_importing_again_neither_confirms_nor_undoes_a_revision(repo):
    row = '{"text": "A is one", "citations": ["a.py::A"]}'
    load(repo.memory, row)
    repo.write("a.py", "A = 2\n")
    assert load(repo.memory, row).duplicates == 1
    (stale,) = repo.memory.list(status="changed")
    repo.memory.revise(stale.id, "A is two")
    assert load(repo.memory, row).duplicates == 1
    assert texts(repo) == ["A is two"]


def test_an_export_from_another_clone_updates_and_does_not_repeat(repo, make_repo):
    other = make_repo("other")
    id = other.remember("Builds use ninja")
    for each in (repo, other):
        each.remember("Releases are cut weekly")
    assert load(repo.memory, "\n".join(other.memory.export()))[:3] == (1, 0, 1)
    other.memory.revise(id, "Builds use make")
    assert load(repo.memory, "\n".join(other.memory.export()))[:3] == (0, 1, 1)
