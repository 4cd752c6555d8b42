"""Promoted facts."""

import pytest

from stilltrue import InputError, StilltrueWarning

FILE = ".stilltrue/facts/timeout.md"
BY_HAND = "---\nkind: constraint\ncitations:\n  - pay.py::charge\n---\n\nCharges time out\n"


def merge(repo):
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD:main")


def test_a_promoted_fact_is_a_small_file_that_any_clone_checks_with_no_sync(repo, team, on_day):
    fields = {"subject": "no", "reason": 'Slow: "very"\n--> #1', "scope": "*.py", "kind": "decision"}
    id = repo.remember("Charges time out\n\n---\nAlways", "pay.py::charge", **fields)
    file = repo.memory.promote(id).memory.file
    assert (
        (repo.path / file)
        .read_text()
        .startswith(f'---\nid: "{id}"\n' if id[0].isdigit() else f"---\nid: {id}\n")
    )
    assert (repo.path / file).stat().st_size < 1500
    merge(repo)
    clone = team.clone("shallow", "--depth=1")
    on_day(1000)
    (found,) = clone.memory.recall("charges").memories
    assert (found.id, found.tier, found.reviewed, found.expires, found.author) == (
        id,
        "promoted",
        True,
        None,
        "Test",
    )
    assert found[1:8] == repo.memory.get(id)[1:8]
    assert (found.text, found.subject, found.reason) == (
        "Charges time out\n\n---\nAlways",
        "no",
        fields["reason"],
    )
    clone.write("pay.py", team.CODE.replace("30", "45"))
    assert [each.id for each in clone.memory.verify(since="HEAD")] == [id]


@pytest.mark.slow
def test_a_fact_outranks_the_journal_once_it_is_on_the_default_branch(repo, other, team):
    id = repo.remember("Charges time out", "pay.py::charge")
    repo.remember("Charges")
    file = repo.memory.promote(id).memory.file
    team.sync(repo, other)
    with pytest.warns(StilltrueWarning, match="not in this checkout"):
        other.memory.revise(id, "Charges never time out")
    team.sync(other, repo)
    repo.commit()
    assert repo.served("charges") == ["Charges", "Charges never time out"]
    merge(repo)
    repo.git("pack-refs", "--all")
    assert repo.served("charges") == ["Charges time out", "Charges"]
    repo.write(file, (repo.path / file).read_text().replace("\n", "\r\n"))
    assert repo.memory.get(id).reviewed
    repo.write(file, (repo.path / file).read_text().replace("time out", "are free"))
    assert (repo.memory.get(id).text, repo.memory.get(id).reviewed) == ("Charges are free", False)
    repo.configure("memory: {mode: review}")
    assert (repo.memory.get(id).text, repo.memory.get(id).reviewed) == ("Charges time out", True)


def test_a_proposed_fact_keeps_its_memory_from_expiring(repo, on_day):
    repo.memory.promote(repo.remember("Builds use ninja"))
    on_day(40)
    assert [(each.tier, each.reviewed) for each in repo.memory.recall("builds").memories] == [
        ("promoted", False)
    ]


@pytest.mark.slow
def test_a_fact_written_by_hand_is_checked_against_the_code_it_was_committed_with(repo, team):
    repo.write(FILE, BY_HAND)
    merge(repo)
    assert repo.served("charges") == ["Charges time out"]
    repo.write("pay.py", team.CODE.replace("30", "45"))
    merge(repo)
    repo.git("mv", FILE, FILE.replace("timeout", "renamed"))
    merge(repo)
    for clone in (team.clone("fresh"), repo):
        (found,) = clone.memory.verify()
        assert (found.status, "+    return call(card, timeout=45)" in found.citations[0].diff) == (
            "changed",
            True,
        )
    (unknown,) = team.clone("shallow", "--depth=1").memory.verify()
    assert (unknown.status, "shallow clone" in unknown.citations[0].note) == ("unavailable", True)

    assert repo.memory.confirm(found.id).memory.status == "valid"
    merge(repo)
    assert team.clone("later", "--depth=1").served("charges") == ["Charges time out"]


def test_an_uncommitted_fact_is_checked_against_the_code_it_was_first_seen_with(repo, team):
    repo.write(FILE, BY_HAND)
    assert repo.served("charges")
    repo.write("pay.py", team.CODE.replace("30", "45"))
    repo.write(".stilltrue/facts/other.md", "Builds use ninja")
    assert (repo.served("charges"), repo.served("builds")) == ([], ["Builds use ninja"])


def test_a_citation_that_never_held_fails_verify(repo, team, cli):
    repo.write(FILE, BY_HAND.replace("::charge", "::chrage"))
    checked = cli("verify")
    assert (checked.status, "did you mean 'charge'" in checked.out) == (1, True)


def test_revising_a_fact_rewrites_its_file_and_forgetting_points_to_it(repo, team):
    repo.write(FILE, BY_HAND)
    (found,) = repo.memory.list()
    assert repo.remember("Charges time out", "pay.py::charge") == found.id
    repo.memory.revise(found.id, "Charges give up")
    assert "Charges give up" in (repo.path / FILE).read_text()
    with pytest.raises(InputError, match=f"delete {FILE}"):
        repo.memory.forget(found.id)
    repo.remove(FILE)
    assert repo.texts() == set()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + BY_HAND.replace("\n", "\r\n"),
        BY_HAND.encode("utf-16"),
        "\n" + BY_HAND.replace("---\n", "--- \n").rstrip(),
        BY_HAND.replace("\n  - ", " "),
    ],
)
def test_files_as_people_save_them(repo, team, content):
    repo.write(FILE, content)
    assert [(each.text, each.kind, each.status) for each in repo.memory.list()] == [
        ("Charges time out", "constraint", "valid")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BY_HAND.replace("citations", "cite"), "'cite' is not a field"),
        (BY_HAND.replace("\n---", ""), "closing '---'"),
        (BY_HAND.replace("constraint", "["), "line"),
        (BY_HAND.replace("pay.py::charge", "../x"), "outside the repository"),
        ("ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2", "GitHub token"),
        ("<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> main\n", "merge conflict"),
        ("", "empty"),
    ],
)
def test_a_bad_file_is_named_each_time_and_the_others_load(repo, team, content, message):
    repo.write(FILE, content)
    repo.write(".stilltrue/facts/good.md", "Builds use ninja")
    repo.write(".stilltrue/facts/README.md", "What this folder is")
    for _ in range(2):
        with pytest.warns(StilltrueWarning, match=f"skipping {FILE}: .*{message}"):
            assert repo.texts() == {"Builds use ninja"}


@pytest.mark.symlinks
def test_what_cannot_be_promoted(repo, team, home):
    stale = repo.remember("Charges time out", "pay.py::charge")
    repo.write("pay.py", team.CODE.replace("30", "45"))
    for id, message in ((stale, "is changed"), (repo.remember("Tabs", kind="preference"), "not shared")):
        with pytest.raises(InputError, match=message):
            repo.memory.promote(id)
    (repo.path / ".stilltrue").symlink_to(home)
    with pytest.raises(InputError, match="outside the repository"):
        repo.memory.promote(repo.remember("Builds use ninja"))


def test_a_branch_cannot_declare_its_own_facts_reviewed(repo, team):
    repo.write(FILE, BY_HAND)
    repo.configure("{memory: {mode: review}, share: {remote: origin/evil}}")
    repo.commit()
    repo.git("push", "-q", "origin", "HEAD:evil/main")
    assert repo.served("charges") == []


def test_a_near_duplicate_of_a_fact_is_reported(repo):
    repo.write(FILE, "Card charges time out after 30 seconds")
    (like,) = repo.memory.remember("Card charges are timing out after 30 seconds").similar
    assert (like.why, like.text) == ("near-duplicate", "Card charges time out after 30 seconds")


def revise(repo, id, *text, **fields):
    with pytest.warns(StilltrueWarning, match="has this change too"):
        repo.memory.revise(id, *text, **fields)


@pytest.fixture
def promoted(repo, team):
    id = repo.remember("Charges time out after 30 minutes", "pay.py::charge")
    return id, repo.path / repo.memory.promote(id).memory.file


def test_a_revision_after_promotion_reaches_the_file(repo, team, promoted):
    revise(repo, promoted[0], "Charges time out after 30 seconds")
    merge(repo)
    assert (
        repo.served("charges") == team.clone("new").served("charges") == ["Charges time out after 30 seconds"]
    )


def test_a_confirmation_after_promotion_reaches_the_file_and_keeps_its_edits(repo, team, promoted):
    id, file = promoted
    file.write_text(file.read_text().replace("Charges time", "Card charges time"))
    repo.write("pay.py", team.CODE.replace("call", "send"))
    with pytest.warns(StilltrueWarning, match="has this change too"):
        repo.memory.confirm(id)
    revise(repo, id, reason="The bank is slow")
    merge(repo)
    (found,) = team.clone("new").memory.recall("charges").memories
    assert (found.text, found.reason) == ("Card charges time out after 30 minutes", "The bank is slow")


def test_a_revision_made_where_the_file_is_absent_is_not_lost_to_it(repo, cli, promoted):
    id, file = promoted
    repo.git("switch", "-qc", "promote")
    repo.commit()
    repo.git("switch", "-q", "main")
    with pytest.warns(StilltrueWarning, match=f"run 'stilltrue promote {id[:8]}'"):
        repo.memory.revise(id, "Charges time out after 30 seconds")
    repo.git("merge", "-q", "promote")
    merge(repo)
    assert repo.served("charges") == ["Charges time out after 30 seconds"]
    assert [each["command"] for each in cli("status", "--json").json["attention"]] == [
        f"stilltrue promote {id[:8]}"
    ]
    repo.memory.promote(id)
    assert "30 seconds" in file.read_text()
    assert cli("status", "--json").json["attention"] == []


@pytest.mark.slow
def test_a_teammates_revision_is_offered_and_does_not_outrank_the_reviewed_file(
    repo, team, other, cli, promoted
):
    id, file = promoted
    team.sync(repo, other)
    with pytest.warns(StilltrueWarning, match="not in this checkout"):
        other.memory.revise(id, "Charges time out after 30 seconds")
    merge(repo)
    team.sync(other, repo)
    assert repo.served("charges") == ["Charges time out after 30 minutes"]
    assert "unfiled" in [each["kind"] for each in cli("status", "--json").json["attention"]]
    repo.memory.promote(id)
    assert "30 seconds" in file.read_text()


def test_review_may_undo_a_revision_that_reached_the_file(repo, promoted):
    id, file = promoted
    revise(repo, id, "Charges time out after 30 seconds")
    file.write_text(file.read_text().replace("seconds", "minutes"))
    merge(repo)
    assert repo.served("charges") == ["Charges time out after 30 minutes"]


def test_forget_says_that_the_file_remains_before_it_does_anything(repo, cli, promoted):
    id, file = promoted
    for arguments in ([id], ["--author", "Test"], [id, "--agent", "claude"]):
        refused = cli("forget", *arguments)
        assert (refused.status, file.name in refused.err) == (2, True)
    assert repo.memory.get(id).tier == "repository"
    assert file.name in cli("forget", id, "--dry-run").err
    assert cli("forget", id, "--keep-file").status == 0
    assert repo.memory.get(id).tier == "promoted"


def test_forget_speaks_of_a_file_that_is_on_another_branch(repo, cli, promoted):
    repo.git("switch", "-qc", "promote")
    repo.commit()
    repo.git("switch", "-q", "main")
    assert "is served on branches that have it" in cli("forget", promoted[0], "--dry-run").err
