"""Which of a file's memories a call brings, for each way of citing it."""

import json

import pytest

from stilltrue.memory import candidates

WORDS = ["apples", "bridges", "candles", "dragons", "engines"]


def function(name, steps=8):
    return f"def {name}(x):\n" + "".join(f"    x = {name}_{n}(x)\n" for n in range(steps)) + "\n"


@pytest.fixture
def busy(repo, claude):
    """A session whose prompt has nothing to do with any memory, in a repository with a file of 400 lines."""
    repo.write("src/big.py", "".join(function(f"job{n}") for n in range(40)))
    claude.start()
    claude.prompt("Please tidy the wording of the banner heading")
    return claude


def before_edit(session, path, old):
    edit = {"file_path": str(session.repo.path / path), "old_string": old, "new_string": "x"}
    return session.said("pre-tool", tool_name="Edit", tool_input=edit)


def words_in(said):
    return [word for word in WORDS if word in said]


def test_a_long_read_brings_the_memory_whose_code_fills_it(repo, busy):
    repo.remember("About apples", "src/big.py")
    repo.remember("Mind bridges", "src/big.py::job3")
    assert words_in(busy.shell("cat src/big.py")) == ["apples"]


def test_an_edit_brings_the_memories_of_its_lines_that_found_no_place_at_the_read(repo, busy):
    for word in WORDS:
        repo.remember(f"{word} {word[::-1]}", "src/big.py::job0")
    first = words_in(busy.shell("head src/big.py"))
    assert len(first) == 3
    assert not words_in(busy.shell("head src/big.py"))
    assert sorted(first + words_in(before_edit(busy, "src/big.py", "job0_3(x)"))) == WORDS


def test_edits_do_not_bring_ever_more_of_a_scope(repo, busy):
    for word in WORDS:
        repo.remember(f"{word} {word[::-1]}", scope=["src/**"])
    assert len(words_in(before_edit(busy, "src/big.py", "job0_3(x)"))) == 3
    assert not words_in(before_edit(busy, "src/big.py", "job9_3(x)"))


def test_a_scope_holds_beyond_the_cited_lines(repo, busy):
    repo.remember("About apples", "src/big.py::job0", scope=["**/*.py"])
    assert words_in(before_edit(busy, "src/big.py", "job9_3(x)")) == ["apples"]


def test_an_append_after_a_read_brings_the_scope_and_no_code_from_elsewhere(repo, busy):
    repo.remember("About apples", scope=["**/*.py"])
    repo.remember("Mind bridges", "src/big.py::job3")
    assert not words_in(busy.shell("head src/big.py"))
    assert words_in(busy.shell("echo 'x = 1' >> src/big.py")) == ["apples"]


def test_a_memory_comes_where_its_code_or_its_pattern_now_is(repo, busy):
    repo.write("src/old.py", function("stays") + function("leaves"))
    repo.remember("About apples", "src/old.py::leaves")
    repo.remember("Mind bridges", "present:src/*.py::job39_7")
    repo.write("src/old.py", function("stays"))
    repo.write("src/new.py", function("leaves"))
    assert not words_in(before_edit(busy, "src/old.py", "stays_3(x)"))
    assert words_in(busy.shell("cat src/new.py")) == ["apples"]
    assert words_in(busy.shell("tail -3 src/big.py")) == ["bridges"]


def test_a_dependency_comes_at_the_lines_that_name_it(repo, busy):
    wanted = {"pad": "1.0.0", "left-pad": "1.2.3", "@scope/pad": "2.0.0"}
    repo.write("package.json", json.dumps({"name": "shop", "dependencies": wanted}, indent=2))
    for word, name in zip(WORDS, wanted, strict=False):
        repo.remember(f"{word} {word[::-1]}", f"dep:{name}")
    assert not words_in(before_edit(busy, "package.json", '"shop"'))
    assert words_in(before_edit(busy, "package.json", '"1.2.3"')) == ["bridges"]
    assert words_in(busy.shell("sed -n 6p package.json")) == ["candles"]


def test_the_oldest_memories_of_a_crowded_file_still_come(repo, busy, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_CANDIDATES", 2)
    repo.remember("Mind fences", scope=["src/**"])
    for n, word in enumerate(WORDS):
        repo.remember(f"{word} {word[::-1]}", f"src/big.py::job{n}")
    said = before_edit(busy, "src/big.py", "job0_3(x)")
    assert words_in(said) == ["apples"]
    assert "fences" in said


def test_lines_are_counted_as_a_citation_counts_them(repo, busy):
    repo.write("src/mac.py", (function("first") + function("second")).replace("\n", "\r"))
    repo.remember("About apples", "src/mac.py::second")
    assert words_in(busy.shell("sed -n 11,19p src/mac.py")) == ["apples"]


def test_a_single_hit_in_a_long_function_needs_the_topic(repo, busy):
    repo.write("src/long.py", function("settle", 60))
    repo.remember("Vouchers lapse at midnight, and apples never do", "src/long.py::settle")
    search = "grep -n settle_30 src/long.py", "32:    x = settle_30(x)"
    assert not words_in(busy.shell(*search))
    assert not words_in(busy.prompt("Why does the report page show vouchers in the wrong colour?"))
    assert words_in(busy.shell(*search)) == ["apples"]
