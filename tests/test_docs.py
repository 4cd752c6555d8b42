"""The examples in the manual run."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@pytest.fixture(autouse=True)
def shop(repo):
    for path in ("pay.py", "src/pay.py"):
        repo.write(path, "def charge(card):\n    return call(card, timeout=30)\n")
    repo.commit()
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")


def test_the_python_example(repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    exec(examples("docs/python.md", "python")[0], {})
    assert capsys.readouterr().out == "Charges time out after 30 seconds pay.py 1\n"


@pytest.mark.parametrize(("language", "count"), [("json", 2), ("markdown", 3)])
def test_the_import_examples(repo, language, count):
    assert (
        repo.memory.import_file(repo.write("notes", examples("docs/import.md", language)[0])).added == count
    )


def test_the_configuration_example(repo, cli):
    repo.write(".stilltrue/config.yaml", examples("docs/configuration.md", "yaml")[0])
    assert cli("list").err == "0 memories.\n"


@pytest.mark.parametrize("page", ["README.md", "docs/recall.md"])
def test_the_commands(cli, page):
    commands = re.findall(r"(?m)^(?:\$ )?stilltrue (.*)", (ROOT / page).read_text())
    assert {cli(*shlex.split(command, comments=True)).status for command in commands} == {0}


def test_every_link_leads_to_a_page():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for link in re.findall(r"\]\(([\w/.]+\.md)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
