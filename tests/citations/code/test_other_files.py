"""Plain text, binary files, data and Markdown."""

import json

import pytest

NOTES = "Deploys\n  run on Tuesdays only\nRollbacks\n  need two approvals\n"


def test_plain_text_may_shift_and_be_spaced_anew_but_not_be_reworded(repo):
    repo.write("notes.txt", NOTES)
    now = repo.cite("notes.txt:2-2")
    repo.write("notes.txt", "Intro\n\n" + NOTES.replace("run on", "run   on").replace("\n", "\r\n"))
    assert (now().status, now().start) == ("valid", 4)
    repo.write("notes.txt", NOTES.replace("Tuesdays", "Fridays"))
    assert (now().status, now().start) == ("changed", 2)


@pytest.mark.parametrize("cite", ["notes.txt", "notes.txt:2-2"])
def test_renamed_plain_text_is_followed(repo, cite):
    repo.write("notes.txt", NOTES)
    now = repo.cite(cite)
    (repo.path / "notes.txt").rename(repo.path / "RULES")
    assert (now().status, now().path) == ("valid", "RULES")


def test_a_binary_file_is_followed_until_a_byte_changes(repo):
    repo.write("logo.png", b"\x89PNG\0\1\2")
    now = repo.cite("logo.png")
    repo.write("logo.png", b"\x89PNG\0\1\3")
    assert now().status == "changed"
    repo.remove("logo.png")
    repo.write("art/mark.png", b"\x89PNG\0\1\2")
    assert (now().status, now().path) == ("valid", "art/mark.png")


def test_keys_may_be_reordered(repo):
    repo.write("a.json", json.dumps({"db": {"host": "primary", "port": 5432}, "debug": False}))
    now = repo.cite("a.json::db")
    repo.write("a.json", json.dumps({"debug": True, "db": {"port": 5432, "host": "primary"}}, indent=2))
    assert now().status == "valid"


@pytest.mark.parametrize("cite", ["a.yaml::staging.replicas", "a.yaml:2-2"])
@pytest.mark.parametrize(
    "moved",
    ["staging:\n  zone: west\nlive:\n  replicas: 3\n", "live:\n  replicas: 3\n  zone: west\n"],
    ids=["key moved", "parent renamed"],
)
def test_a_key_under_another_parent_means_something_else(repo, cite, moved):
    repo.write("a.yaml", "staging:\n  replicas: 3\n  zone: west\n")
    now = repo.cite(cite)
    repo.write("a.yaml", moved)
    assert now().status != "valid"


def test_a_key_is_followed_with_its_file(repo):
    repo.write("a.yaml", "staging:\n  replicas: 3\n")
    now = repo.cite("a.yaml::staging.replicas")
    (repo.path / "a.yaml").rename(repo.path / "b.yml")
    assert (now().status, now().path) == ("valid", "b.yml")


STEPS = ["  - name: lint\n    run: ruff check\n", "  - name: test\n    run: pytest\n"]


def test_reordering_changes_a_list_but_not_what_its_elements_say(repo):
    repo.write("ci.yaml", "steps:\n" + "".join(STEPS))
    whole, element = repo.cite("ci.yaml::steps"), repo.cite("ci.yaml:5-5")
    repo.write("ci.yaml", "steps:\n" + "".join(reversed(STEPS)))
    assert whole().status == "changed"
    assert (element().status, element().start) == ("valid", 3)


def test_another_element_with_the_same_value_does_not_stand_in(repo):
    source = "jobs:\n  - name: lint\n    required: {}\n  - name: test\n    required: {}\n"
    repo.write("ci.yaml", source.format("true", "false"))
    now = repo.cite("ci.yaml:3-3")
    repo.write("ci.yaml", source.format("false", "true"))
    assert now().status == "changed"


TESTING = "## Testing\n\nRun the suite with `make check` before every push.\n\n"
RELEASING = "## Releasing\n\nTag the commit.\n\n"


@pytest.mark.parametrize("cite", ["README.md::Testing", "README.md:5-5"])
def test_a_markdown_section_is_followed_within_its_file_and_to_another(repo, cite):
    repo.write("README.md", f"# Shop\n\n{TESTING}{RELEASING}")
    now = repo.cite(cite)
    repo.write("README.md", f"# Shop\n\n{RELEASING}{TESTING}")
    assert (now().status, now().path) == ("valid", "README.md")
    repo.write("README.md", f"# Shop\n\n{RELEASING}")
    repo.write("docs/develop.md", f"# Developing\n\n{TESTING}")
    assert (now().status, now().path) == ("valid", "docs/develop.md")
    repo.write("docs/develop.md", f"# Developing\n\n{TESTING.replace('check', 'test')}")
    assert now().status != "valid"
