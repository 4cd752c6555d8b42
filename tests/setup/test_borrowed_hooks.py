"""Setting up VS Code and the cloud agent, which run Copilot's hooks."""

import json
from importlib import metadata
from pathlib import Path

import pytest

from stilltrue.base import yamltext
from stilltrue.hosts.copilot_cloud import SETUP_WORKFLOW

HOOKS = ".github/hooks/stilltrue.json"
FAMILY = ("copilot", "vscode", "copilot-cloud")


def statuses(cli):
    checks = cli("doctor", "--json").json["checks"]
    return {each["name"]: each["message"] for each in checks if each["name"] in FAMILY}


@pytest.fixture
def installed_from(monkeypatch, tmp_path):
    """Puts first on the path the record that an installer leaves of where it got stilltrue."""

    def record(source):
        folder = tmp_path / "site/stilltrue-1.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text("Name: stilltrue\nVersion: 1\n")
        (folder / "direct_url.json").write_text(json.dumps(source))
        monkeypatch.syspath_prepend(folder.parent)
        assert metadata.distribution("stilltrue").read_text("direct_url.json") == json.dumps(source)

    return record


def test_all_three_share_one_hook_for_each_event(repo, init, tree):
    init("copilot")
    alone = json.loads((repo.path / HOOKS).read_text())["hooks"]
    init(*FAMILY)
    together = tree()
    assert [path.name for path in (repo.path / ".github/hooks").iterdir()] == ["stilltrue.json"]
    assert json.loads(together[HOOKS])["hooks"] == alone
    init("vscode")
    assert tree() == together


@pytest.mark.parametrize("first", FAMILY)
@pytest.mark.parametrize("second", FAMILY[:2])
def test_the_hooks_stay_until_the_last_of_their_hosts_is_uninstalled(cli, init, tree, first, second):
    empty = tree()
    init(first)
    with_first = tree()
    if second != first:
        init(second)
        assert f"stays for {first}" in cli("uninstall", "--host", second).err
    assert tree() == with_first
    cli("uninstall", "--host", first)
    assert tree() == empty


def test_vs_code_gets_its_server_where_copilot_has_it_in_a_file_of_its_own(repo, init):
    repo.write(".github/mcp.json", "{}")
    init("vscode")
    assert "stilltrue" in json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]


def test_a_person_can_set_vs_code_up_for_all_their_repositories(cli, init, home):
    assert "code --add-mcp" in init("vscode", flags=["--user"]).out
    assert "stilltrue hook copilot" in (home / ".copilot/hooks/stilltrue.json").read_text()
    cli("uninstall", "--user", "--host", "vscode")
    assert not (home / ".copilot/hooks/stilltrue.json").exists()


def test_doctor_speaks_of_the_hosts_that_were_asked_for(cli, init):
    init("vscode")
    found = statuses(cli)
    assert "chat.useHooks" in found.pop("vscode")
    assert set(found.values()) == {"not installed"}


def test_the_workflow_names_the_commit_that_was_installed(repo, cli, init, installed_from):
    installed_from(
        {"url": "https://me:word@github.com/acme/stilltrue.git", "vcs_info": {"commit_id": "abc1"}}
    )
    init("copilot-cloud")
    example = (Path(__file__).parents[2] / "examples/workflows/copilot-setup-steps.yml").read_text()
    expected = example.replace("OWNER/stilltrue@main", "acme/stilltrue@abc1")
    assert (repo.path / SETUP_WORKFLOW).read_text() == expected
    assert "sharing is off" in statuses(cli)["copilot-cloud"]


def test_from_a_clone_the_workflow_names_a_commit_that_was_pushed(repo, init, installed_from, make_repo):
    source = make_repo("source")
    source.write("action.yml", "name: stilltrue\n")
    source.commit()
    pushed = source.git("rev-parse", "HEAD").strip()
    source.git("remote", "add", "origin", "git@github.com:acme/stilltrue.git")
    source.git("update-ref", "refs/remotes/origin/main", pushed)
    source.commit()
    installed_from({"url": source.path.as_uri(), "dir_info": {}})
    init("copilot-cloud")
    assert f"uses: acme/stilltrue@{pushed}\n" in (repo.path / SETUP_WORKFLOW).read_text()


def test_an_unknown_source_is_left_for_the_user_to_name(cli, init, installed_from):
    installed_from({"url": "https://example.com/stilltrue.whl", "archive_info": {}})
    assert "replace OWNER/stilltrue@main" in init("copilot-cloud").err
    assert "replace OWNER/stilltrue@main" in statuses(cli)["copilot-cloud"]


OWN = """jobs:
  copilot-setup-steps:
    runs-on: ubuntu-latest
    steps:
    - name: Check out
      uses: actions/checkout@v5
    - run: npm ci # ours
"""


@pytest.mark.parametrize("text", [OWN, OWN.replace("\n", "\r\n")])
def test_a_projects_own_workflow_gains_the_steps_and_loses_them_again(repo, cli, init, text):
    own = repo.write(SETUP_WORKFLOW, text)
    init("copilot-cloud")
    steps = yamltext.load(own.read_text())["jobs"]["copilot-setup-steps"]["steps"]
    assert (len(steps), steps[-1]["with"]) == (4, {"command": "setup"})
    cli("uninstall")
    assert own.read_bytes() == text.encode()


@pytest.mark.parametrize("text", ["jobs: {}\n", f"{OWN}    timeout-minutes: 5\n", f"{OWN}  ]["])
def test_one_that_cannot_be_extended_is_left_alone_with_advice(repo, cli, init, text):
    own = repo.write(SETUP_WORKFLOW, text)
    assert "make its steps the end of the file" in init("copilot-cloud").err
    assert "does not install" in statuses(cli)["copilot-cloud"]
    assert own.read_text() == text
