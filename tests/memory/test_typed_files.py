"""Files as people type and paste them give the same result, or a message that names the cause."""

import pickle

import pytest

from stilltrue import config
from stilltrue.errors import InputError
from stilltrue.memory import importing
from stilltrue.memory.facts import files
from stilltrue.memory.results import NearDuplicateError, Similar


def imported(text, name="a.md"):
    return [row.data["text"] for row in importing.read_rows(text, name)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("memory:\n\xa0\xa0enabled: false\n", "line 2 has a no-break"),
        ("memory:\n  mode:\xa0review\n", "line 2 has a no-break"),
        ("checks:\n  unit: pytest\xa0-q\n", "'checks.unit' has a no-break"),
    ],
)
def test_a_no_break_space_in_settings_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        config.parsed(text, config.REPOSITORY_FILE)


def test_text_added_below_the_fingerprints_keeps_them(repo):
    repo.write("pay.py", "a = 1\n")
    path = repo.path / repo.memory.promote(repo.remember("It is one.", "pay.py")).memory.file
    fact = files.parse(path.read_text() + "\nAnd stays so.\n")
    assert (fact.content.text, list(fact.anchors)) == ("It is one.\n\nAnd stays so.", ["pay.py"])


def test_an_error_in_a_fact_names_the_line_of_the_file():
    with pytest.raises(InputError, match="line 4"):
        files.parse("\n\n---\nkind: a: b\n---\nText")


def test_a_fact_with_too_many_citations_is_refused_before_any_is_read():
    with pytest.raises(InputError, match="the limit is 20"):
        files.parse(f"---\ncitations: [{'a.py, ' * 21}]\n---\nText")


def test_only_front_matter_is_left_out_of_an_import():
    assert imported("--- \ntags:\n  - a\n--- \n- b\n") == ["b"]
    assert imported("---\n- a\n\n---\n- b\n") == ["a", "b"]


def test_no_list_item_is_dropped_for_its_depth():
    rows = [f"{'  ' * depth}- a\n" for depth in range(40)]
    assert len(imported("".join(rows[:20]))) == 20
    with pytest.raises(InputError, match="nests them too deeply"):
        imported("".join(rows))


def test_a_json_array_is_named():
    with pytest.raises(InputError, match="line 1: this is an array"):
        imported('[\n{"text": "a"}\n]', "a.json")


def test_a_near_duplicate_error_can_cross_processes():
    similar = Similar("a", "b", "text", "near-duplicate")
    assert pickle.loads(pickle.dumps(NearDuplicateError(similar))).similar == similar
