"""The examples in the manual run."""

import os
import re
import shlex
import subprocess
import sys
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


def test_the_readme_transcript(repo, cli):
    repo.remove("src/pay.py")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", examples("README.md", "console")[0]):
        printed = subprocess.check_output(
            command, shell=True, text=True, stderr=subprocess.STDOUT, env=os.environ | {"PATH": path}
        )
        assert not shown or re.sub(r"(?m)^[0-9a-f]{8}", "3f9c1a2e", printed) == shown


@pytest.mark.parametrize("page", ["docs/recall.md", "docs/control.md", "docs/context.md", "docs/tasks.md"])
def test_the_commands(repo, cli, page):
    repo.configure("checks: {unit: 'true'}"), repo.commit()
    commands = re.findall(r"(?m)^stilltrue (.*)", (ROOT / page).read_text())
    assert {cli(*shlex.split(command, comments=True)).status for command in commands} == {0}


def test_every_link_leads_to_a_page():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for link in re.findall(r"\]\(([\w/.]+\.md)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_fact_example(repo):
    repo.write(".stilltrue/facts/timeout.md", examples("docs/control.md", "markdown")[0])
    assert repo.served("charges") == ["Card charges time out after 30 seconds."]


def test_the_contract_example(repo):
    repo.write(".stilltrue/contract.yaml", examples("docs/contract.md", "yaml")[0])
    repo.gate.register("invoice_total", lambda arguments: 900)
    decisions = [repo.gate.check("pay", {"vendor": "Globex", "amount": each}).decision for each in (900, 901)]
    assert decisions == ["allow", "deny"]


def test_the_recheck_examples(repo, monkeypatch, capsys):
    id = repo.remember("Charges time out", "pay.py::charge")
    repo.write("pay.py", "def charge(card):\n    return call(card)\n")
    monkeypatch.chdir(repo.path)
    exec(examples("docs/recheck.md", "python")[0], {})
    assert capsys.readouterr().out == f"{id[:8]} unsure\n"
    done = repo.memory.settle_file(repo.write("verdicts", examples("docs/recheck.md", "json")[0]))
    assert [each.verdict for each in done] == ["true", "true", "false", "unsure"]
