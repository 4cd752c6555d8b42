"""A file's name is any bytes, and one that is not UTF-8 crashes nothing."""

import sys

import pytest

from stilltrue import InputError
from stilltrue.mcp import calls
from stilltrue.mcp.tool import Tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
NAME = "d\udce9j\udce0.py"
PRINTED = "d\\udce9j\\udce0.py"


@pytest.fixture
def id(repo, team):
    id = repo.remember("Charges time out", "pay.py::charge")
    (repo.path / "pay.py").rename(repo.path / NAME)
    return id


def test_code_that_moved_to_one_is_served_confirmed_and_shared(repo, other, team, cli, id):
    assert repo.memory.get(id).citations[0].path == NAME
    assert cli("confirm", id).status == cli("revise", id, "Charges give up").status == 0
    team.sync(repo, other)
    assert other.served("charges") == ["Charges give up"]


@pytest.mark.parametrize("name", [NAME, PRINTED])
def test_one_can_be_asked_about_as_it_is_or_as_it_is_printed(cli, id, name):
    assert f"{PRINTED}::charge" in cli("about", name).out
    assert "Charges time out" in cli("brief", "--path", name).out
    assert cli("recall", "charges", "--path", name, "--json").json["memories"][0]["id"] == id


def test_citing_one_is_refused_with_the_way_out(repo, team, id):
    (repo.path / "link.py").symlink_to(NAME)
    with pytest.raises(InputError, match="is not UTF-8; rename it to cite it"):
        repo.remember("By a link", "link.py")
    repo.remove("link.py")
    repo.write(NAME, team.CODE.replace("30", "45"))
    with pytest.raises(InputError, match="is not UTF-8; rename it to cite it"):
        repo.memory.confirm(id)


def test_a_twin_or_a_manifest_in_one_does_not_keep_a_memory_from_teammates(repo, other, team):
    repo.write(NAME, team.CODE)
    for folder in (NAME[:-3], "web"):
        repo.write(f"{folder}/requirements.txt", "requests==2\n")
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD")
    repo.remember("Charges time out", "pay.py::charge", "dep:requests")
    team.sync(repo, other)
    assert other.texts() == {"Charges time out"}


def test_an_mcp_answer_is_valid_text(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    tool = Tool("name", "", "reads", lambda _: NAME)
    assert calls.answer({"name": tool}, "name", {}, "claude") == (PRINTED, False)
