"""What was learned on a branch waits until that branch's work is in the checkout."""

import json
import subprocess
import time

import pytest

import stilltrue
from stilltrue import InputError

CODE = "def charge(card):\n    return call(card, timeout=30)\n"
REFUND = "def refund(order):\n    return gateway.refund(order, retries=5)\n"
OLD, NEW = "Charges time out after 30 seconds", "Charges time out after 45 seconds"
LOOSE = "Refunds go through the gateway"
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def code(repo, monkeypatch):
    monkeypatch.delenv("GITHUB_HEAD_REF", raising=False)
    repo.write("pay.py", CODE)
    repo.commit()


def switch(repo, *args):
    repo.git("switch", "-q", *args)


def commit(repo, name, text):
    repo.write(name, text)
    repo.commit()


def statuses(repo):
    return [each.status for each in repo.memory.list()]


def learn_on_feature(repo, when="after its commit", name="feature"):
    switch(repo, "-c", name)
    if when == "before any edit":
        id = repo.learn(LOOSE)
    repo.write("refund.py", REFUND)
    if when == "before its commit":
        id = repo.learn(LOOSE)
    repo.commit()
    if when == "after its commit":
        id = repo.learn(LOOSE)
    return id


def land(repo, how, name="feature", onto="main"):
    switch(repo, onto)
    commit(repo, "other.py", f"LANDED = '{name}'\n")
    if how == "rebase":
        repo.git("rebase", "-q", onto, name)
        switch(repo, onto)
    repo.git("merge", "-q", {"merge": "--no-edit", "squash": "--squash", "rebase": "--ff-only"}[how], name)
    if how == "squash":
        repo.git("commit", "-qm", "squashed")


def lose(repo, name="feature"):
    repo.git("branch", "-qD", name)
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


def test_it_is_neither_served_nor_stale_on_main_cited_or_not(repo, cli):
    learn_on_feature(repo)
    cited = repo.learn("Refunds retry five times", "refund.py::refund")
    repo.learn("Refunds do not change the timeout", "pay.py::charge")
    assert len(repo.served("refunds")) == 3
    switch(repo, "main")
    assert repo.memory.recall("refunds") == ((), (), 0, 3)
    assert repo.memory.about("pay.py") == ((), (), 0, 1)
    assert "3 memories wait for a branch" in cli("recall", "refunds").err
    assert (cli("verify").status, repo.memory.packets()) == (0, [])
    shown = cli("show", cited).out
    assert ("[unmerged]" in shown, "on branch feature" in shown, "gone" in shown) == (True, True, False)


@pytest.mark.parametrize(
    ("when", "how"),
    [
        ("after its commit", "merge"),
        ("before its commit", "rebase"),
        ("before any edit", "squash"),
        pytest.param("after its commit", "squash", marks=slow),
        pytest.param("after its commit", "rebase", marks=slow),
        pytest.param("before its commit", "merge", marks=slow),
        pytest.param("before its commit", "squash", marks=slow),
        pytest.param("before any edit", "merge", marks=slow),
        pytest.param("before any edit", "rebase", marks=slow),
    ],
)
def test_it_is_served_once_the_work_lands(repo, when, how):
    learn_on_feature(repo, when)
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"]
    commit(repo, "refund.py", "def unrelated(): ...\n")
    repo.git("rm", "-q", "refund.py")
    repo.commit()
    assert statuses(repo) == ["unmerged"]
    land(repo, how)
    repo.git("branch", "-qD", "feature")
    commit(repo, "refund.py", "Rewritten on main\n")
    assert statuses(repo) == ["uncited"]


@slow
@pytest.mark.parametrize("when", ["after its commit", "before its commit", "before any edit"])
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_branch_may_be_rewritten_and_renamed_before_it_lands(repo, when, how):
    learn_on_feature(repo, when)
    repo.write("refund.py", "def give_back(purchase):\n    return bank.undo(purchase)\n")
    repo.git("commit", "-qa", "--amend", "-m", "again")
    repo.git("branch", "-m", "renamed")
    commit(repo, "more.py", "MORE = 1\n")
    assert statuses(repo) == ["uncited"]
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"]
    land(repo, how, "renamed")
    repo.git("branch", "-qD", "renamed")
    repo.close()
    (repo.state / "checks.db").unlink()
    assert statuses(repo) == ["uncited"]


@slow
@pytest.mark.parametrize("when", ["after its commit", "before its commit", "before any edit"])
@pytest.mark.parametrize("rewritten", [False, True])
def test_a_teammate_who_only_sees_the_squash(repo, team, other, when, rewritten):
    learn_on_feature(repo, when)
    team.sync(repo, other)
    assert statuses(other) == ["unmerged"]
    if rewritten:
        commit(repo, "refund.py", "def give_back(purchase):\n    return bank.undo(purchase)\n")
        team.sync(repo, repo)
    land(repo, "squash")
    repo.git("push", "-q", "origin", "main")
    other.git("pull", "-q")
    for clone in (other, team.clone("ci", "--depth=1")):
        team.sync(clone)
        assert statuses(clone) == ["uncited"]
    assert team.tip().count("memory.progress") == (rewritten + (when == "before any edit"))
    assert [
        each.action for each in (*other.memory.audit(), *other.memory.history(other.memory.list()[0].id))
    ] == ["remember"] * 2


@slow
def test_a_long_lived_branch_is_not_reported_on_once_the_work_has_landed(repo, team):
    learn_on_feature(repo, "before any edit")
    for number in range(3):
        team.sync(repo)
        land(repo, "merge")
        switch(repo, "feature")
        commit(repo, "more.py", f"MORE = {number}\n")
    assert team.tip().count("memory.progress") == 1


@slow
def test_a_partial_clone_finds_a_squash_without_the_network(repo, team):
    learn_on_feature(repo)
    team.sync(repo)
    land(repo, "squash")
    commit(repo, "refund.py", REFUND + "\nLIMIT = 1\n")
    repo.git("push", "-q", "origin", "main")
    team.origin.git("config", "uploadpack.allowFilter", "true")
    clone = team.clone("partial", "--filter=blob:none")
    team.sync(clone)
    packs = sorted((clone.path / ".git/objects/pack").iterdir())
    assert statuses(clone) == ["uncited"]
    assert sorted((clone.path / ".git/objects/pack").iterdir()) == packs


def test_marks_hold_no_path_or_code_and_skip_secrets(repo):
    switch(repo, "-c", "feature")
    repo.write("pay.py", CODE + 'password = "hunter2-Xk9!pq"\nunannounced_product = 1\n')
    repo.learn(LOOSE)
    (event,) = json.loads(next(repo.memory.export()))["events"]
    assert (len(event["work"]["uncommitted"]), "pay.py" in str(event), "unann" in str(event)) == (
        1,
        False,
        False,
    )


@pytest.mark.parametrize("how", ["squash", pytest.param("merge", marks=slow)])
def test_revising_just_before_the_edit_leaves_main_its_wording(repo, how):
    id = repo.remember(OLD, "pay.py::charge")
    switch(repo, "-c", "feature")
    repo.as_agent("claude").revise(id, NEW)
    switch(repo, "main")
    assert repo.served("charges") == [OLD]
    switch(repo, "feature")
    commit(repo, "pay.py", CODE.replace("30", "45"))
    repo.as_agent("claude").confirm(id)
    switch(repo, "main")
    assert (repo.served("charges"), repo.memory.history(id)[0].retired) == ([OLD], False)
    land(repo, how)
    assert repo.served("charges") == [NEW]
    commit(repo, "pay.py", CODE)
    assert repo.served("charges") == [OLD]


@slow
def test_a_correction_takes_effect_only_where_its_work_is(repo):
    id = repo.remember("Charges time out after 30 minutes", "pay.py::charge")
    repo.git("branch", "release")
    switch(repo, "-c", "feature")
    commit(repo, "refund.py", REFUND)
    repo.memory.revise(id, OLD)
    assert repo.served("charges") == [OLD]
    switch(repo, "main")
    repo.memory.confirm(id)
    assert repo.served("charges") == ["Charges time out after 30 minutes"]
    land(repo, "squash")
    assert repo.served("charges") == [OLD]
    switch(repo, "release")
    assert repo.served("charges") == ["Charges time out after 30 minutes"]


def test_a_persons_rule_holds_everywhere_and_an_agents_does_not(repo, cli):
    switch(repo, "-c", "feature")
    commit(repo, "refund.py", REFUND)
    repo.remember("Never log card numbers", kind="constraint")
    repo.remember("Refunds need an order", "refund.py::refund", kind="constraint")
    repo.remember("Answer briefly", kind="preference")
    repo.learn("Always use the gateway", kind="constraint")
    repo.learn("A note", session="s")
    switch(repo, "main")
    assert statuses(repo) == ["uncited", "uncited", "unmerged", "uncited"]
    assert (repo.served("note", session="s"), cli("verify").status) == (["A note"], 0)
    brief = cli("brief").out
    assert ("Refunds need an order" in brief, "gateway" in brief) == (True, False)


def test_confirming_or_repeating_it_here_makes_it_apply(repo):
    loose = learn_on_feature(repo)
    cited = repo.learn("Five retries are made", "refund.py::refund")
    repo.learn(OLD, "pay.py::charge")
    switch(repo, "main")
    assert repo.memory.confirm(loose).memory.status == "uncited"
    with pytest.raises(InputError, match="its branch is not merged"):
        repo.memory.confirm(cited)
    assert repo.as_agent("claude").remember("Five retries are not made").similar == ()
    repo.learn(OLD, "pay.py::charge")
    assert statuses(repo) == ["uncited", "unmerged", "valid", "uncited"]


def test_an_agent_on_main_cannot_end_it(repo):
    id = learn_on_feature(repo)
    switch(repo, "main")
    repo.as_agent("claude").forget(id)
    switch(repo, "feature")
    assert repo.served("refunds") == [LOOSE]


@slow
def test_stacked_and_sibling_branches(repo):
    learn_on_feature(repo)
    commit(repo, "big.py", "".join(f"N{n} = {n}\n" for n in range(99)))
    learn = repo.as_agent("claude").remember
    switch(repo, "-c", "stacked")
    learn("Limits are about to change")
    commit(repo, "big.py", "".join(f"N{n} = {n}\n" for n in range(100)))
    learn("There are a hundred numbers")
    assert statuses(repo) == ["uncited"] * 3
    switch(repo, "feature")
    assert statuses(repo) == ["uncited", "unmerged", "unmerged"]
    switch(repo, "-c", "sibling", "main")
    assert statuses(repo) == ["unmerged"] * 3
    land(repo, "squash")
    assert statuses(repo) == ["uncited", "unmerged", "unmerged"]
    switch(repo, "sibling")
    assert statuses(repo) == ["unmerged"] * 3
    repo.git("merge", "-q", "main")
    assert statuses(repo) == ["uncited", "unmerged", "unmerged"]


@slow
def test_where_landed_work_is_absent_only_citations_that_hold_are_served(repo):
    repo.git("branch", "release")
    learn_on_feature(repo)
    repo.learn("Five retries are made", "refund.py::refund")
    repo.learn(OLD, "pay.py::charge")
    land(repo, "merge")
    repo.learn("Builds use ninja")
    for target in (["release"], ["--detach", "release"]):
        switch(repo, *target)
        assert statuses(repo) == ["unmerged", "unmerged", "valid", "uncited"]


@slow
def test_catching_up_with_main_or_picking_a_commit_is_no_landing(repo):
    switch(repo, "-c", "feature")
    repo.learn("Nothing has been done yet")
    switch(repo, "main")
    commit(repo, "a.py", "A = 1\n")
    repo.git("rebase", "-q", "main", "feature")
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"]
    switch(repo, "feature")
    commit(repo, "refund.py", REFUND)
    commit(repo, "typo.md", "A typo is fixed\n")
    repo.learn(LOOSE)
    switch(repo, "main")
    repo.git("cherry-pick", "-x", "feature")
    switch(repo, "feature")
    repo.git("merge", "-q", "--no-edit", "main")
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"] * 2


@slow
def test_a_branch_that_goes_on_after_its_squash(repo):
    learn_on_feature(repo)
    land(repo, "squash")
    switch(repo, "feature")
    repo.learn("Reviews take a day")
    commit(repo, "more.py", "MORE = 1\n")
    repo.learn("There is more")
    switch(repo, "main")
    assert statuses(repo) == ["uncited", "uncited", "unmerged"]


@slow
def test_an_abandoned_branch_stays_unmerged_even_if_its_name_is_used_again(repo, on_day):
    learn_on_feature(repo)
    repo.learn(OLD, "pay.py::charge")
    switch(repo, "main")
    repo.git("branch", "-qD", "feature")
    switch(repo, "-c", "feature")
    commit(repo, "more.py", "MORE = 1\n")
    land(repo, "merge")
    on_day(10)
    assert statuses(repo) == ["unmerged"] * 2


@slow
def test_where_nothing_can_tell_citations_decide_and_main_keeps_its_wording(repo, team, other, on_day):
    id = repo.remember(OLD, "pay.py::charge")
    switch(repo, "-c", "feature")
    repo.write("refund.py", REFUND)
    repo.learn(LOOSE)
    repo.learn("Cards are passed on", "pay.py::charge")
    repo.memory.revise(id, NEW)
    team.sync(repo, other)
    repo.remove("refund.py")
    assert statuses(other) == ["valid", "unmerged", "unmerged"]
    switch(repo, "main")
    lose(repo)
    on_day(8)
    for clone in (repo, other):
        assert (statuses(clone), clone.memory.get(id).text) == (["valid", "unmerged", "valid"], OLD)


@slow
def test_a_worktree_that_only_looked_around_leaves_what_it_learned(repo, make_repo):
    other = make_repo("other", init=False)
    repo.git("worktree", "add", "-q", str(other.path))
    other.learn("Builds use ninja")
    other.write("pay.py", CODE.replace("30", "45"))
    other.learn("The timeout is longer now")
    assert (statuses(repo), statuses(other)) == (["unmerged"] * 2, ["uncited"] * 2)
    other.close()
    repo.git("worktree", "remove", "--force", str(other.path))
    repo.git("branch", "-qD", "other")
    assert statuses(repo) == ["uncited", "unmerged"]


@slow
def test_work_on_a_detached_head(repo):
    switch(repo, "--detach")
    repo.learn("Builds use ninja")
    repo.write("pay.py", CODE.replace("30", "45"))
    repo.learn(NEW)
    switch(repo, "-c", "feature")
    assert statuses(repo) == ["uncited"] * 2
    repo.commit()
    switch(repo, "main")
    assert statuses(repo) == ["uncited", "unmerged"]
    switch(repo, "--detach", "feature")
    assert statuses(repo) == ["uncited"] * 2


@slow
@pytest.mark.parametrize("default", ["trunk", "production"])
def test_a_default_branch_of_another_name(repo, default):
    repo.git("branch", "-m", default)
    repo.git("branch", "release")
    commit(repo, "a.py", "A = 1\n")
    repo.learn("Builds use ninja")
    learn_on_feature(repo, "before any edit")
    for name in ("release", default):
        switch(repo, name)
        assert statuses(repo) == ["uncited", "unmerged"]
    land(repo, "squash", onto=default)
    assert statuses(repo) == ["uncited"] * 2


@slow
def test_a_team_that_works_on_develop(repo):
    switch(repo, "-c", "develop")
    commit(repo, "a.py", "A = 1\n")
    learn_on_feature(repo, "before any edit")
    switch(repo, "develop")
    commit(repo, "a.py", "A = 2\n")
    repo.learn("Builds use ninja")
    assert statuses(repo) == ["unmerged", "uncited"]
    switch(repo, "feature")
    assert statuses(repo) == ["uncited"] * 2
    land(repo, "squash", onto="develop")
    assert statuses(repo) == ["uncited"] * 2
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"] * 2
    repo.git("merge", "-q", "develop")
    assert statuses(repo) == ["uncited"] * 2


@slow
def test_a_branch_whose_name_looks_like_a_secret(repo):
    name = "fix/ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    learn_on_feature(repo, "before any edit", name)
    assert (statuses(repo), name in next(repo.memory.export())) == (["uncited"], False)
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"]
    repo.git("merge", "-q", name)
    assert statuses(repo) == ["uncited"]


@slow
def test_a_version_with_no_marks_waits_only_while_its_branch_is_known_to_be_open(repo, make_repo, tmp_path):
    id = learn_on_feature(repo)
    row = json.loads(next(repo.memory.export()))
    del row["events"][0]["work"]
    repo.close()
    for file in repo.state.glob("journal.db*"):
        file.unlink()
    (tmp_path / "old.jsonl").write_text(json.dumps(row))
    repo.memory.import_file(tmp_path / "old.jsonl")
    switch(repo, "main")
    assert repo.memory.get(id).status == "unmerged"
    land(repo, "squash")
    assert statuses(repo) == ["uncited"]
    lose(repo)
    repo.close()
    (repo.state / "checks.db").unlink()
    assert statuses(repo) == ["uncited"]


def test_imported_notes_were_not_learned_on_the_branch(repo, tmp_path):
    switch(repo, "-c", "feature")
    commit(repo, "refund.py", REFUND)
    rows = [{"text": "Builds use ninja"}, {"text": "Five retries", "citations": ["refund.py"]}]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    repo.memory.import_file(tmp_path / "notes.jsonl")
    switch(repo, "main")
    assert statuses(repo) == ["uncited", "unmerged"]


@slow
def test_waiting_for_an_open_branch_is_not_disuse(repo, on_day, work):
    on_day(-70)
    for name in ("feature", "abandoned"):
        switch(repo, "-c", name, "main")
        commit(repo, f"{name}.py", REFUND)
        repo.learn(f"Kept in {name}" if name == "feature" else "Given up")
    switch(repo, "main")
    repo.git("branch", "-qD", "abandoned")
    work(range(-69, 0))
    land(repo, "merge")
    assert [(each.text, each.status) for each in repo.memory.list()] == [("Kept in feature", "uncited")]


@slow
def test_unmerged_memories_crowd_out_no_others(repo, cli, tmp_path):
    repo.remember("Charges were once made by the old billing service, on paper", kind="decision")
    switch(repo, "-c", "feature")
    commit(repo, "refund.py", REFUND)
    for number in range(30):
        repo.remember(f"Charges billing {number}", kind="decision")
    switch(repo, "main")
    for brief in (cli("brief").out, cli("brief", "charges billing").out):
        assert ("on paper" in brief, "Charges billing" in brief) == (True, False)


def test_git_starts_only_when_a_commit_that_matters_has_moved(repo, monkeypatch):
    def started():
        with monkeypatch.context() as patch, stilltrue.open(repo.path) as opened:
            calls, real = [], subprocess.Popen.__init__
            patch.setattr(subprocess.Popen, "__init__", lambda *a, **k: calls.append(a[1]) or real(*a, **k))
            opened.memory.recall("refunds")
        return bool(calls)

    learn_on_feature(repo)
    assert not started()
    switch(repo, "main")
    assert (started(), started()) == (True, False)
    land(repo, "squash")
    assert (started(), started()) == (True, False)
    commit(repo, "more.py", "MORE = 1\n")
    assert (started(), repo.served("refunds")) == (False, [LOOSE])


@pytest.mark.parametrize(
    "step", ["confirm", pytest.param("verdict", marks=slow), pytest.param("revise", marks=slow)]
)
def test_revising_on_main_just_before_the_branch_leaves_main_its_wording(repo, step):
    id, agent = repo.remember(OLD, "pay.py::charge"), repo.as_agent("claude")
    agent.revise(id, NEW.replace("Charges", "Chrages"))
    agent.revise(id, NEW)
    switch(repo, "-c", "feature")
    commit(repo, "pay.py", CODE.replace("30", "45"))
    if step == "verdict":
        agent.settle([{"key": agent.packets()[0].key, "verdict": "true"}])
    elif step == "revise":
        agent.revise(id, reason="The bank is slow")
    else:
        agent.confirm(id)
    assert repo.served("charges") == [NEW]
    switch(repo, "main")
    assert repo.served("charges") == [OLD]
    land(repo, "squash")
    assert repo.served("charges") == [NEW]


@slow
@pytest.mark.parametrize(
    ("name", "code", "cite", "old", "new"),
    [
        ("limits.py", "TIMEOUT = {}_000\n", "pay.py::charge", "30", "45"),
        ("requirements.txt", "requests=={}\n", "dep:requests", "2.30", "2.45"),
    ],
)
def test_the_edit_may_be_to_a_constant_or_a_dependency(repo, name, code, cite, old, new):
    repo.write("pay.py", "from limits import TIMEOUT\n" + CODE.replace("30", "TIMEOUT"))
    commit(repo, name, code.format(old))
    id = repo.remember(f"The charge timeout is {old}", cite)
    repo.memory.revise(id, f"The charge timeout is {new}")
    switch(repo, "-c", "feature")
    commit(repo, name, code.format(new))
    repo.memory.confirm(id)
    switch(repo, "main")
    assert repo.served("charge") == [f"The charge timeout is {old}"]


@slow
@pytest.mark.parametrize(
    ("branch", "first", "second", "kind", "is_kept"),
    [
        ("main", "Charges time out after 30 minutes", OLD, "fact", True),
        ("feature", "Charges time out after 20 seconds", OLD, "fact", True),
        ("feature", OLD, OLD, "decision", True),
        ("feature", "Charges may block", "Charges never block", "constraint", True),
        ("feature", "Charges may block", "Charges never block", "fact", False),
    ],
)
def test_a_confirmation_spares_a_revision_that_was_true(repo, branch, first, second, kind, is_kept):
    id = repo.remember(first, "pay.py::charge")
    switch(repo, "-C", branch)
    repo.memory.revise(id, second, kind=kind)
    commit(repo, "pay.py", CODE.replace("call(", "send("))
    assert statuses(repo) == ["changed"]
    repo.as_agent("claude").confirm(id)
    commit(repo, "pay.py", CODE)
    assert repo.served("charges") == ([second] if is_kept else [])


@slow
@pytest.mark.parametrize("when", ["after its commit", "before its commit", "before any edit"])
@pytest.mark.parametrize("how", ["-c", "-C"])
def test_a_name_that_is_used_again_brings_no_memories_along(repo, team, other, cli, monkeypatch, when, how):
    learn_on_feature(repo, when)
    repo.learn("Always refund at once", kind="decision")
    team.sync(repo, other)
    switch(repo, "main")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    if how == "-c":
        repo.git("branch", "-qD", "feature")
    switch(repo, how, "feature")
    commit(repo, "more.py", "MORE = 1\n")
    repo.git("push", "-q", "origin", "feature")
    other.git("fetch", "-q")
    switch(other, "feature")
    assert statuses(repo) == statuses(other) == ["unmerged"] * 2
    assert "refund" not in (cli("brief").out + cli("brief", "refunds").out).lower()
    land(repo, "merge")
    repo.git("branch", "-qD", "feature")
    assert statuses(repo) == ["unmerged"] * 2


@slow
@pytest.mark.parametrize("when", ["after its commit", "before its commit", "before any edit"])
def test_a_teammate_is_served_on_the_same_branch_and_not_on_a_namesake(repo, team, other, when):
    switch(other, "-c", "feature")
    commit(other, "more.py", "MORE = 1\n")
    learn_on_feature(repo, when)
    team.sync(repo, other)
    assert statuses(other) == ["unmerged"]
    repo.git("commit", "-q", "--amend", "-m", "again")
    repo.git("push", "-q", "origin", "feature")
    for clone in (team.clone("full", "-b", "feature"), team.clone("ci", "-b", "feature", "--depth=1")):
        team.sync(clone)
        assert statuses(clone) == ["uncited"]


@slow
def test_committed_work_that_was_never_fetched_waits_however_long(repo, team, other, on_day):
    learn_on_feature(repo)
    repo.learn(OLD, "pay.py::charge")
    team.sync(repo, other)
    on_day(8)
    assert statuses(other) == ["unmerged"] * 2


@slow
@pytest.mark.parametrize(
    ("subject", "status"),
    [
        ("Merge pull request #1 from acme/feature", "uncited"),
        ("Merge branch 'feature' into 'main'", "uncited"),
        ("Merge pull request #1 from acme/feature-2", "unmerged"),
    ],
)
def test_a_merge_names_work_that_its_author_never_reported(repo, team, other, subject, status):
    switch(repo, "-c", "feature")
    repo.write("refund.py", "def draft(): ...\n")
    repo.learn(LOOSE)
    team.sync(repo, other)
    commit(repo, "refund.py", REFUND)
    switch(repo, "main")
    repo.git("merge", "-q", "--no-ff", "-m", subject, "feature")
    repo.git("push", "-q", "origin", "main")
    other.git("pull", "-q")
    assert statuses(other) == [status]


@slow
@pytest.mark.parametrize("when", ["before its commit", "after its commit"])
def test_what_a_shallow_clone_of_one_branch_learns_arrives_with_the_squash(repo, team, other, when):
    switch(repo, "-c", "feature")
    commit(repo, "more.py", "MORE = 1\n")
    repo.git("push", "-q", "origin", "feature")
    runner = team.clone("runner", "-b", "feature", "--depth=1")
    if when == "before its commit":
        runner.learn(LOOSE)
    commit(runner, "refund.py", REFUND)
    if when == "after its commit":
        runner.learn(LOOSE)
    runner.git("push", "-q")
    team.sync(runner, other)
    assert (statuses(runner), statuses(other)) == (["uncited"], ["unmerged"])
    repo.git("pull", "-q", "origin", "feature")
    land(repo, "squash")
    repo.git("push", "-q", "origin", "main", ":feature")
    other.git("pull", "-q")
    assert statuses(other) == ["uncited"]


@slow
def test_a_branch_that_changed_no_line_does_not_keep_its_memories(repo):
    switch(repo, "-c", "feature")
    commit(repo, "pay.py", CODE.replace("    ", "\t"))
    repo.learn("Code is indented with tabs")
    switch(repo, "main")
    assert statuses(repo) == ["unmerged"]
    land(repo, "squash")
    repo.git("branch", "-qD", "feature")
    assert statuses(repo) == ["uncited"]
