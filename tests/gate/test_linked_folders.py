"""On macOS, /tmp, /var and /etc are links into /private. These tests make that shape in a scratch folder."""

import os
import time

import pytest

pytestmark = pytest.mark.posix


@pytest.fixture
def linked(tmp_path):
    """Gives a link to the folder `private/tmp` beside it."""
    (tmp_path / "private/tmp").mkdir(parents=True)
    (tmp_path / "tmp").symlink_to("private/tmp")
    return tmp_path / "tmp"


def writing(**lists):
    return f"default: ask\npolicy:\n  shell:\n    default: allow\n  write: {lists}\n  read: {lists}\n"


@pytest.mark.parametrize("spelling", [str, os.path.realpath])
def test_an_entry_holds_by_either_name_of_its_folder(under, linked, spelling):
    named = spelling(linked)
    check = under(writing(allow=[named], ask=[f"{named}/{{a,b}}/*.txt"], deny=[f"{named}/keys"]))
    for used in (linked, linked.resolve()):
        paths = ("notes.txt", "a/notes.txt", "keys/one", "../other")
        assert [check("write", path=f"{used}/{each}") for each in paths] == ["allow", "ask", "deny", "ask"]
        assert check("shell", command=f"echo x > {used}/keys/one") == "deny"
        assert check("shell", command=f"rm -r {used}/") == "deny"


def test_a_search_finds_a_denied_file_by_the_other_name_of_its_folder(under, linked):
    (linked / "keys").mkdir()
    (linked / "keys/one").write_text("word\n")
    check = under(writing(allow=["/**"], deny=[f"{linked}/keys"]))
    for used in (linked, linked.resolve()):
        assert check("shell", command=f"find {used} -name one -delete") == "deny"
        assert check("shell", command=f"find {used} -name one | xargs cat") == "deny"


def test_a_home_that_is_a_link_keeps_its_entries(under, linked, monkeypatch):
    monkeypatch.setenv("HOME", str(linked))
    check = under(writing(allow=["~/notes"], deny=["~/.{aws,kube}"]))
    assert check("write", path="~/notes/a") == "allow"
    assert check("read", path=f"{linked.resolve()}/.aws/config") == "deny"


def test_a_link_that_an_agent_can_have_made_widens_nothing(under, repo, tmp_path, linked):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (repo.path / "build").symlink_to(elsewhere)
    (tmp_path / "old").symlink_to("hop")
    entries = ["build", f"{repo.path}/build", f"{tmp_path}/out", f"{tmp_path}/old", f"{linked}"]
    check = under(writing(allow=entries))
    contract = repo.path / ".stilltrue/contract.yaml"
    for link in (tmp_path / "out", tmp_path / "hop", linked / "inner"):
        link.symlink_to(elsewhere)
        while link.lstat().st_ctime_ns <= contract.stat().st_mtime_ns:  # The clock of files is coarse.
            time.sleep(0.005)
            link.unlink()
            link.symlink_to(elsewhere)
    for folder in (*entries[:-1], linked / "inner", elsewhere):
        assert check("write", path=f"{folder}/a") == "ask"
    assert check("write", path=f"{linked}/a") == "allow"


def test_an_agent_cannot_make_an_allowed_name_a_link_to_another_folder(under, tmp_path):
    check = under(writing(allow=[f"{tmp_path}/out"]))
    assert check("shell", command=f"ln -s {tmp_path}/elsewhere {tmp_path}/out") == "ask"
    assert check("shell", command=f"mkdir {tmp_path}/out") == "allow"


def test_a_repository_below_a_link_keeps_its_rules_scope_and_citations(make_repo, linked, tmp_path):
    repo = make_repo("tmp/repo")
    repo.write(".stilltrue/contract.yaml", writing(allow=["**"], deny=["secrets/**", "conf/*.key"]))
    repo.write("src/pay.py", "def charge():\n    return 1\n")
    (repo.path / "conf").mkdir()
    (repo.path / "conf/a.key").symlink_to(repo.write("src/a.txt", "key"))
    repo.commit()
    repo.tasks.start("pay", goal="Mend the payment", scope=["src/**"])
    for top in (repo.path, repo.path.resolve()):
        paths = ("src/a.py", "docs/a.md", "secrets/a", "conf/a.key", ".stilltrue/contract.yaml")
        verdicts = [repo.gate.check("write", {"path": f"{top}/{each}"}).decision for each in paths]
        assert verdicts == ["allow", "ask", "deny", "deny", "deny"]
    assert repo.cite(f"{repo.path}/src/pay.py")().path == "src/pay.py"


def test_a_personal_rule_holds_by_either_name(under, repo, linked):
    (linked / "reports").mkdir()
    check = under(writing(allow=["**"]))
    repo.gate.approve(repo.gate.check("write", {"path": f"{linked}/reports/a"}).request, always=True)
    assert {check("write", path=f"{top}/reports/b") for top in (linked, linked.resolve())} == {"allow"}


def test_a_linked_temporary_folder_is_scratch_space(starter, linked, monkeypatch):
    monkeypatch.setenv("TMPDIR", f"{linked}/")
    (linked / "work").mkdir()
    (linked / "work/try.py").write_text("print(1)\n")
    for command in ("echo x > $TMPDIR/a", "rm -rf $TMPDIR/work", f"python {linked.resolve()}/work/try.py"):
        assert starter(command).decision == "allow"
    assert starter("rm -rf $TMPDIR/*").decision == "ask"
