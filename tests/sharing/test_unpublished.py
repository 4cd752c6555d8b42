"""File text that the remote does not have never leaves with an event, and the memory works without it."""

import json

import pytest

from stilltrue import StilltrueWarning

CODE = """\
import os


def quokka_ledger(card):
    wombat = "9f86d081884c"
    return settle_numbat(card, wombat, timeout=30)
"""
WORDS = ("wombat", "9f86d081884c", "settle_numbat")

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::stilltrue.StilltrueWarning")]


@pytest.fixture(params=["git", pytest.param("postgres", marks=pytest.mark.postgres)])
def store(request):
    return request.getfixturevalue(f"in_{request.param}")


def leaked(text, *more):
    return [word for word in (*WORDS, *more) if word in text]


def push(repo):
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD")


@pytest.mark.parametrize("state", ["untracked", "modified", "staged", "committed", "pushed elsewhere"])
def test_code_that_is_not_on_the_remote_stays_here(repo, in_git, state):
    path = "new.py" if state == "untracked" else "pay.py"
    repo.write(path, CODE)
    if state == "staged":
        repo.git("add", "-A")
    if state in ("committed", "pushed elsewhere"):
        repo.commit()
    if state == "pushed elsewhere":
        repo.git("update-ref", "refs/remotes/origin2/main", "HEAD")
    repo.remember("Settling has a timeout", path, f"{path}:5-6", f"{path}:4-6")
    assert repo.sharing.sync().pushed == 1
    assert "Settling has a timeout" in in_git.text()
    assert leaked(in_git.history(), "quokka") == []


def test_the_writer_keeps_its_diff_and_a_teammate_checks_once_the_code_arrives(repo, other, team, store):
    repo.write("new.py", CODE)
    id = repo.remember("Settling has a timeout", "new.py:6")
    team.sync(repo, other)
    assert leaked(store.text(), "quokka") == []
    assert other.memory.get(id).status == "missing"
    repo.write("new.py", CODE.replace("30", "45"))
    assert "-    return settle_numbat(card, wombat, timeout=30)" in repo.memory.get(id).citations[0].diff

    other.write("new.py", f"# Never quite the cited file.\n{CODE}")
    assert other.memory.get(id).citations[0][:6] == ("new.py:7-7", "valid", "new.py", 7, 7, "quokka_ledger")
    other.remove("new.py")
    other.write("moved.py", CODE)
    assert other.memory.get(id).citations[0][:2] == ("moved.py:6-6", "valid")
    other.write("new.py", CODE.replace("30", "45"))
    other.remove("moved.py")
    assert other.memory.get(id).status == "changed"
    for clone in (repo, other):
        assert clone.sharing.sync() == (0, 0, 0, False, (), ())


def test_code_that_is_on_the_remote_is_shared_with_its_snippet(repo, team, store):
    repo.write("new.py", CODE)
    repo.remember("Written before the push", "new.py::quokka_ledger")
    push(repo)
    repo.write("pay.py", f"{team.CODE}\n\ndef unpushed_neighbour():\n    pass\n")
    repo.remember("Only the rest of the file is new", "pay.py::charge")
    repo.sharing.sync()
    snippets = [json.loads(line)["citations"][0]["snippet"] for line in store.text().splitlines()]
    assert sorted(snippets) == [team.CODE.strip(), CODE.partition("\n\n\n")[2].strip()]
    assert "unpushed_neighbour" not in store.text()


@pytest.mark.parametrize("unpushed", ["the value", "the name", "the file"])
def test_evidence_that_is_not_on_the_remote_stays_here_and_counts_once_it_arrives(
    repo, other, team, in_git, unpushed
):
    files = {
        "numbat.py": "WOMBAT = 987\n",
        "send.py": "from numbat import WOMBAT\n\n\ndef send():\n    post(timeout=WOMBAT)\n",
    }
    if unpushed != "the file":
        for path, text in files.items():
            repo.write(
                path,
                text.replace("987", "1").replace("WOMBAT", "OLD" if unpushed == "the name" else "WOMBAT"),
            )
        push(repo)
    for path, text in files.items():
        repo.write(path, text)
    id = repo.remember("Sending has a long timeout", "send.py::send")
    team.sync(repo, other)
    private = {
        "the value": ["= 987"],
        "the name": ["= 987", "wombat"],
        "the file": ["= 987", "wombat", "numbat"],
    }
    assert [word for word in private[unpushed] if word in in_git.history().lower()] == []

    for path, text in files.items():
        other.write(path, text)
    assert other.memory.get(id).status == "valid"
    other.write("numbat.py", "WOMBAT = 2\n")
    assert other.memory.get(id).status == "changed"


def test_an_untracked_twin_is_not_named_and_is_not_taken_for_a_move(repo, other, team, in_git):
    repo.write("new.py", CODE)
    push(repo)
    repo.write("private_draft.py", CODE)
    id = repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    team.sync(repo, other)
    assert "private_draft" not in in_git.text()
    other.write("private_draft.py", CODE)
    assert other.memory.get(id).status != "valid"


def test_a_dependency_is_checked_without_its_version(repo, other, team, in_git):
    manifest = "requests @ git+https://git.example.com/wombat/requests@v7\n"
    repo.write("requirements.txt", manifest)
    id = repo.remember("We use our own fork", "dep:requests")
    team.sync(repo, other)
    assert leaked(in_git.text()) == []
    other.write("requirements.txt", manifest)
    assert other.memory.get(id).status == "valid"
    other.write("requirements.txt", "requests==2\n")
    assert other.memory.get(id).citations[0].diff.split("\n") == [
        "-requirements.txt: requests (a version that was not shared)",
        "+requirements.txt: requests ==2",
    ]


def test_keys_headings_and_decisions_stay_here_too(repo, store):
    repo.write("local.yaml", "wombat:\n  settle_numbat: 9f86d081884c\n  other: 1\n")
    repo.write("notes.md", "# Wombat\n\nAsk settle_numbat first.\n")
    repo.remember("The fixture is local", "local.yaml:2", "notes.md:3")
    repo.tasks.start("fix", goal="Fix it")
    repo.tasks.decide("Keep the fixture", cite=["local.yaml"])
    repo.sharing.sync()
    assert "Keep the fixture" in store.text()
    assert leaked(store.text().lower()) == []


def test_an_event_always_leaves_as_the_same_line(repo, other, team, in_git):
    repo.write("new.py", CODE)
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    (file,) = repo.sharing.leave().files
    left = (repo.path / file).read_text()
    assert leaked(left) == []
    push(repo)
    team.sync(repo, other)
    assert in_git.text() == left
    for clone in (repo, other):
        in_git.empty()
        clone.sharing.sync()
        assert in_git.text() == left


def test_what_one_remote_had_does_not_go_to_another(repo, team, make_repo):
    repo.write("new.py", CODE)
    push(repo)
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    repo.sharing.sync()
    public = make_repo("public")
    repo.git("remote", "add", "public", str(public.path))
    repo.configure("share: {remote: public}")
    assert repo.sharing.sync().pushed == 1
    assert leaked(public.git("log", "--all", "-p")) == []


def test_a_remote_that_is_given_another_address_gets_no_text_from_the_old_one(repo, team, make_repo):
    repo.write("new.py", CODE)
    push(repo)
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    repo.sharing.sync()
    public = make_repo("public")
    repo.git("remote", "set-url", "origin", str(public.path))
    assert repo.sharing.sync().pushed == 1
    repo.remember("The ledger settles cards", "new.py")
    assert repo.sharing.sync().pushed == 1
    assert leaked(public.git("log", "--all", "-p")) == []


def test_a_branch_that_was_deleted_on_the_remote_does_not_count(repo, team, in_git):
    repo.git("switch", "-qc", "slip")
    repo.write("new.py", CODE)
    push(repo)
    team.origin.git("branch", "-D", "slip")
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    assert repo.sharing.sync().pushed == 1
    assert leaked(in_git.text()) == []


def test_a_branch_of_the_same_name_at_another_address_does_not_count(repo, team, make_repo):
    repo.write("new.py", CODE)
    push(repo)
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    public = make_repo("public")
    public.write("README.md", "Soon\n")
    public.commit()
    repo.git("remote", "set-url", "origin", str(public.path))
    assert repo.sharing.sync().pushed == 1
    assert leaked(public.git("log", "--all", "-p")) == []


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_branch_that_has_moved_counts_for_what_it_still_has(repo, other, in_git, is_rewritten):
    repo.write("new.py", CODE)
    push(repo)
    if is_rewritten:
        other.git("fetch", "-q")
    else:
        other.git("pull", "-q", "origin", "main")
        other.git("rm", "-q", "new.py")
    other.write("more.txt", "More\n")
    other.commit()
    other.git("push", "-qf", "origin", "HEAD")
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    before = repo.git("rev-parse", "origin/main")
    assert repo.sharing.sync().pushed == 1
    assert ("settle_numbat" in in_git.text()) is not is_rewritten
    assert repo.git("rev-parse", "origin/main") == before


def test_a_restored_backup_is_concealed_too(repo, other, in_git, cli, tmp_path):
    repo.write("new.py", CODE)
    repo.remember("Settling has a timeout", "new.py::quokka_ledger")
    (tmp_path / "backup.jsonl").write_text(cli("export").out)
    other.memory.import_file(str(tmp_path / "backup.jsonl"))
    other.sharing.sync()
    assert leaked(in_git.text()) == []
    assert repo.sharing.sync().set_aside == ()


def test_an_edit_of_the_words_is_still_noticed(repo, team):
    repo.write("new.py", CODE)
    repo.remember("Settling has a timeout", "new.py")
    repo.sharing.sync()
    team.edit_branch({team.files()[-1]: team.tip().replace("has a", "has no")})
    with pytest.warns(StilltrueWarning, match="it was edited"):
        repo.sharing.sync()


def test_forgetting_erases_the_shared_line_here(repo, team):
    repo.write("new.py", CODE)
    id = repo.remember("Settling has a timeout", "new.py")
    repo.sharing.sync()
    repo.forget_shared(id)
    repo.close()
    assert b"Settling" not in (repo.state / "journal.db").read_bytes()
