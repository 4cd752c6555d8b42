"""Hooks from the user's settings, the plugin and the extension, in the real hosts."""

from pathlib import Path

import pytest

from .harness import Mcp, Shell

SOURCE = Path(__file__).parent.parent.parent
CONTRACT = "default: allow\npolicy:\n  shell:\n    deny: [touch denied]\n"
RULE = "Never deploy on a Friday"
INSTALLS = {
    "claude": [["plugin", "marketplace", "add", "{}"], ["plugin", "install", "stilltrue@stilltrue"]],
    "gemini": [["extensions", "install", "{}", "--consent"]],
}


def works_once(host, repo, text):
    """Run a turn, in which the brief, the gate and the server must each act, and only once."""
    before = len(repo.gate.log(decision="deny"))
    remember = Mcp("remember", {"text": text})
    run = host.run("Look around", Shell("touch denied"), remember)
    assert run.requests[0].text.count(RULE) == 1
    assert "policy.shell.deny" in run.requests[1].latest
    assert not (repo.path / "denied").exists()
    assert text in repo.texts()
    assert len(repo.gate.log(decision="deny")) == before + 1


@pytest.fixture
def bare(host, repo, cli):
    """The repository has memory and a contract, but no host's settings."""
    cli("uninstall")
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.commit()
    repo.remember(RULE, kind="constraint")
    host.prepare()


def test_the_users_hooks_work_alone_and_beside_the_projects(host, bare, repo, cli):
    assert cli("init", "--user", "--host=claude", f"--host={host.name}").status == 0
    works_once(host, repo, "Invoices are sent on Mondays")
    assert repo.git("status", "--short") == ""
    cli("init", "--host=claude", f"--host={host.name}")
    works_once(host, repo, "Refunds need two approvals")


@pytest.mark.parametrize("host", list(INSTALLS), indirect=True)
def test_the_plugin_works_alone_and_beside_the_projects_hooks(host, bare, repo, cli, make_repo):
    source = make_repo("source")
    for name in (".claude-plugin", "plugins", "gemini-extension.json", "hooks", "skills"):
        for path in filter(Path.is_file, (SOURCE / name, *(SOURCE / name).rglob("*"))):
            source.write(path.relative_to(SOURCE), path.read_bytes())
    for words in INSTALLS[host.name]:
        done = host.started_by([host.name, *(word.format(source.path) for word in words)])
        assert done.status == 0, done.out + done.err
    if host.name == "claude":
        host.server = "mcp__plugin_stilltrue_stilltrue"
    works_once(host, repo, "Invoices are sent on Mondays")
    assert "set up by a plugin" in cli("doctor").out
    cli("init", f"--host={host.name}")
    host.server = "mcp__stilltrue"
    works_once(host, repo, "Refunds need two approvals")
