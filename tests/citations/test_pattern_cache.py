"""A citation that is not of code does no work twice, and never answers for content that it has not seen."""

import sys
from contextlib import closing, contextmanager

import pytest

from stilltrue.base import budget, clock
from stilltrue.citations import pattern, pattern_search, regexes
from stilltrue.citations.cache import ResultCache
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import PatternAnchor
from tests.git.test_snapshots import let_the_clock_tick, tree_of, work  # noqa: F401

RULES = [PatternAnchor("absent", "src/**", f"^import banned{number}$") for number in range(3)]


@contextmanager
def fresh(repo):
    let_the_clock_tick(repo)
    with closing(ResultCache(str(repo.state / "checks.db"))) as results:
        try:
            yield Files(tree_of(repo), results)
        finally:
            results.save()


def statuses(repo, anchors=RULES):
    with fresh(repo) as files:
        return [pattern.check(anchor, files).status for anchor in anchors]


@pytest.fixture
def searched(repo, monkeypatch):
    """Makes three files, and lists each search of one."""
    for name in "abc":
        repo.write(f"src/{name}.py", f"import {name}\n")
    paths, first_hit = [], regexes.first_hit

    def noting(compiled, path, text, **options):
        found = first_hit(compiled, path, text, **options)
        paths.append(path)
        return found

    monkeypatch.setattr(regexes, "first_hit", noting)
    return paths


def test_unchanged_files_are_not_read_and_an_edited_one_alone_is_searched(repo, searched, work, monkeypatch):  # noqa: F811
    assert statuses(repo) == ["valid"] * 3
    assert len(searched) == 9 and work.count("src/a.py") == 2
    work.clear()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "stilltrue.citations.pattern_search", None)
        assert statuses(repo) == ["valid"] * 3 and not work
    searched.clear()
    repo.write("src/b.py", "import banned1\n")
    assert statuses(repo) == ["valid", "changed", "valid"]
    assert searched == ["src/b.py"] * 3 and set(work) == {"src/b.py"}
    (repo.path / "src/b.py").rename(repo.path / "src/z.py")
    with fresh(repo) as files:
        assert pattern.check(RULES[1], files).path == "src/z.py" and len(searched) == 3


def test_texts_past_the_limit_are_read_again(repo, searched, work, monkeypatch):  # noqa: F811
    monkeypatch.setattr(pattern_search, "MAX_KEPT_BYTES", sys.getsizeof("import a\n"))
    repo.write("src/c.py", "import banned2\n")
    assert statuses(repo) == ["valid", "valid", "changed"]
    assert (work.count("src/a.py"), work.count("src/b.py")) == (2, 4)


def test_a_file_that_is_saved_during_a_check_leaves_no_wrong_result(repo, searched):
    repo.write("src/b.py", "import banned0\n")
    with fresh(repo) as files:
        files.tree.state("src/**")
        repo.write("src/b.py", "import b\n")
        pattern.check(RULES[0], files)
    repo.write("src/b.py", "import banned0\n")
    with fresh(repo) as files:
        assert pattern.check(RULES[0], files).status == "changed"


def test_a_search_goes_on_where_the_budget_stopped_it(repo, searched, monkeypatch):
    first_hit = regexes.first_hit

    def until_spent(*args, **options):
        if len(searched) == 2:
            raise budget.Spent
        return first_hit(*args, **options)

    with monkeypatch.context() as patch, pytest.raises(budget.Spent):
        patch.setattr(regexes, "first_hit", until_spent)
        statuses(repo, RULES[:1])
    assert statuses(repo, RULES[:1]) == ["valid"] and searched == ["src/a.py", "src/b.py", "src/c.py"]


def test_a_slow_pattern_is_left_by_a_hook_and_tried_again_only_after_a_while(repo, searched, monkeypatch):
    slow = [PatternAnchor("absent", "src/**", "^(a|a)+$")]
    statuses(repo)
    repo.write("src/b.py", "a" * 40 + "!")
    monkeypatch.setattr(regexes, "SECONDS_PER_FILE", 0.2)
    with budget.limited(1200), pytest.raises(budget.Spent):
        statuses(repo, slow)
    assert statuses(repo, slow) == ["unavailable"]
    monkeypatch.setattr(regexes, "first_hit", lambda *args, **options: None)
    repo.write("src/a.py", "edited")
    assert statuses(repo, slow) == ["unavailable"]
    monkeypatch.setenv("STILLTRUE_NOW", clock.iso(clock.real() + pattern_search.RETRY_SECONDS + 2))
    assert statuses(repo, slow) == ["valid"]


def test_a_path_or_dependency_that_is_gone_starts_git_only_once(repo, work):  # noqa: F811
    repo.write("api/requirements.txt", "requests==2.0\n")
    checks = repo.cite("exists:api/requirements.txt"), repo.cite("dep:requests")
    repo.commit()
    repo.remove("api/requirements.txt")
    for _ in range(2):
        let_the_clock_tick(repo)
        work.clear()
        assert [now().status for now in checks] == ["missing", "missing"]
    assert "git" not in work
    repo.write("web/requirements.txt", "requests==2.0\n")
    assert checks[1]()[1:3] == ("valid", "web/requirements.txt")
