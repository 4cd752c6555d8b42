import pytest

from stilltrue import InputError

CODE = "class Till:\n    def charge(self):\n        return 30\n\n    def refund(self):\n        return 5\n"


@pytest.fixture(autouse=True)
def known(repo):
    repo.write("src/pay é.py", CODE)
    repo.write("docs/a.md", "# A\n")
    repo.commit()
    repo.remember("charge", "src/pay é.py:3")
    repo.remember("refund", "src/pay é.py::refund")
    repo.remember("scoped", scope="src/**")
    repo.remember("pattern", "absent:src/**::import requests")
    repo.remember("docs", "docs/a.md")


def about(repo, *targets, **options):
    found = repo.memory.about(targets, **options)
    return {each.text for each in found.memories}, {each.text for each in found.withheld}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("src/pay é.py", "charge refund scoped pattern"),
        ("src", "charge refund scoped pattern"),
        (".", "charge refund scoped pattern docs"),
        ("src/pay é.py:5", "refund scoped pattern"),
        ("src/pay é.py::charge", "charge scoped pattern"),
        ("src/pay é.py::Till", "charge refund scoped pattern"),
        ("Till.refund", "refund"),
        ("src/not_yet_written.py", "scoped pattern"),
        ("README.md", ""),
    ],
)
def test_a_path_lines_or_a_symbol(repo, target, expected):
    assert about(repo, target) == (set(expected.split()), set())


def test_code_is_known_at_the_place_it_moved_to(repo):
    repo.git("mv", "src/pay é.py", "till.py")
    assert about(repo, "till.py") == ({"charge", "refund"}, set())


def test_a_diff_from_git_or_as_text(repo):
    repo.write("src/pay é.py", CODE.replace("30", "45"))
    expected = ({"refund", "scoped", "pattern"}, {"charge"})
    assert about(repo, since="HEAD") == about(repo, patch=repo.git("diff")) == expected


def test_a_deleted_file_shows_what_it_backed(repo):
    repo.remove("docs/a.md")
    assert about(repo, since="HEAD") == (set(), {"docs"})


def test_an_empty_diff_is_nothing_and_other_text_is_refused(repo):
    assert about(repo, patch="") == about(repo, since="HEAD") == (set(), set())
    with pytest.raises(InputError, match="not a unified diff"):
        about(repo, patch="hello")
