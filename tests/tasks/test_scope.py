"""Which changes are the task's, whatever has happened to the branches."""

import pytest

from stilltrue import InputError

pytestmark = pytest.mark.slow


def test_untracked_deleted_and_both_sides_of_a_rename_count(shop, start, drift):
    start()
    shop.write("src/new.py", "A = 1\n"), shop.write("naïve \n name.md", "x"), shop.remove("spec.md")
    shop.git("mv", "src/pay.py", "docs/pay.py"), shop.git("mv", "pay.py", "src/old.py")
    strays = ["scope docs/pay.py", "scope naïve \n name.md", "scope pay.py", "scope spec.md"]
    assert drift() == strays
    shop.commit()
    assert drift() == strays


@pytest.mark.filterwarnings("ignore:a hand-off does not carry")
def test_what_is_ignored_undone_or_only_carries_the_task_does_not(shop, start, drift):
    shop.write(".git/info/exclude", "*.log\n")
    start()
    shop.write("spec.md", "changed\n"), shop.commit(), shop.write("spec.md", "Whole cents.\n")
    (
        shop.write("build.log", "x"),
        shop.tasks.plan(),
        shop.tasks.handoff("docs/next.json"),
        shop.sharing.leave(),
    )
    assert drift() == []
    shop.write("plan.json", '{"about": "stilltrue."}')
    assert drift() == ["scope plan.json"]


def test_a_task_with_no_scope_may_change_anything(shop, start, drift):
    start(scope=())
    shop.write("anything.md", "x")
    assert drift() == []


@pytest.mark.parametrize("branch", ["main", "feature"])
@pytest.mark.parametrize("how", [("--no-rebase",), ("--rebase",), ("--no-rebase", "--no-commit")])
def test_what_comes_from_the_base_branch_is_not_the_tasks(shop, start, lands, drift, branch, how):
    start()
    shop.git("checkout", "-qB", branch)
    shop.write("src/pay.py", "cents = 2\n"), shop.write("stray.md", "x"), shop.commit()
    lands("docs/plan.md")
    shop.git("pull", "-q", "--no-edit", *how, "origin", "main")
    assert drift() == ["scope stray.md"]
    shop.write("docs/plan.md", "and ours\n")
    assert drift() == ["scope docs/plan.md", "scope stray.md"]


def test_nor_is_what_comes_from_the_local_base_branch(shop, start, drift):
    start()
    shop.git("checkout", "-qb", "feature"), shop.write("src/a.py", "A = 1\n"), shop.commit()
    shop.git("checkout", "-q", "main"), shop.write("docs/b.md", "x"), shop.write("src/a.py", "A = 2\n")
    shop.commit(), shop.git("checkout", "-q", "feature")
    assert drift() == ["base src/a.py"]
    shop.git("merge", "-q", "--no-edit", "-X", "ours", "main")
    assert drift() == []


def test_nor_what_the_branch_held_before_even_after_a_rebase(shop, start, lands, drift):
    shop.git("checkout", "-qb", "feature"), shop.write("earlier.md", "x"), shop.commit()
    start()
    shop.write("src/pay.py", "cents = 2\n"), shop.commit()
    lands("docs/plan.md")
    shop.git("pull", "-q", "--rebase", "origin", "main")
    assert drift() == []
    shop.write("earlier.md", "y")
    assert drift() == ["scope earlier.md"]


def test_own_commits_on_main_stay_the_tasks_here_and_in_other_clones(shop, start, mate, lands, drift):
    start()
    (
        shop.write("src/pay.py", "cents = 2\n"),
        shop.write("stray.md", "x"),
        shop.commit(),
        shop.git("push", "-q"),
    )
    assert drift() == ["scope stray.md"]
    shop.sharing.sync(), mate.sharing.sync(), mate.git("fetch", "-q")
    mate.write("src/pay.py", "cents = 3\n")
    assert mate.tasks.resume("pay").drift.signals == ()
    mate.git("checkout", "src"), mate.git("pull", "-q")
    assert drift(mate) == ["scope stray.md"]
    mate.tasks.leave(), lands("docs/plan.md"), shop.git("pull", "-q")
    assert drift() == ["scope stray.md"]


def test_a_trailer_claims_a_commit(shop, start, mate, drift):
    start()
    mate.write("stray.md", "x"), mate.git("add", "-A"), mate.git("commit", "-qm", "Work\n\nTask: pay")
    mate.git("push", "-q"), shop.git("pull", "-q")
    assert drift() == ["scope stray.md"]


def test_the_base_changed_a_file_that_the_task_changes_or_watches(shop, start, lands, drift):
    start(watch="spec.md")
    shop.write("src/pay.py", "cents = 2\n")
    lands("src/other.py"), shop.git("fetch", "-q")
    assert drift() == []
    lands("src/pay.py"), lands("spec.md"), shop.git("fetch", "-q")
    assert drift() == ["base spec.md", "base src/pay.py"]
    assert shop.tasks.drift().signals[0].evidence[0].endswith(" step")
    shop.tasks.anchor("Will merge later")
    lands("docs/plan.md"), shop.git("fetch", "-q")
    assert drift() == []
    lands("src/pay.py", "again\n"), shop.git("fetch", "-q")
    assert drift() == ["base src/pay.py"]


def test_a_squash_merge_of_the_task_is_no_drift(shop, start, lands, drift):
    start()
    shop.git("checkout", "-qb", "feature"), shop.write("src/pay.py", "cents = 2\n"), shop.commit()
    lands("src/pay.py", "cents = 2\n"), shop.git("fetch", "-q")
    assert drift() == []


def test_a_checkout_that_is_behind_is_told_so(shop, start, mate, drift):
    shop.write("docs/new.md", "x"), shop.commit(), shop.git("push", "-q"), start()
    shop.sharing.sync(), mate.sharing.sync(), mate.git("fetch", "-q")
    (signal,) = mate.tasks.resume("pay").drift.signals
    assert (signal.kind, "git pull" in signal.fix) == ("snapshot", True)


def test_a_repository_with_no_commit(repo, drift):
    repo.tasks.start("first", goal="Begin", scope="src")
    repo.write("src/a.py", "A = 1\n"), repo.write("b.md", "x")
    assert drift() == ["scope b.md"]
    repo.commit()
    assert drift() == ["scope b.md"]
    assert len(repo.tasks.resume().new_commits) == 1


@pytest.fixture
def pushed(shop, start):
    start()
    shop.git("checkout", "-qb", "feature")
    for n in range(3):
        shop.write("stray.md", str(n)), shop.commit()
    shop.git("push", "-q", "origin", "feature"), shop.sharing.sync()


@pytest.mark.parametrize("options", [(), ("--no-single-branch",)])
def test_a_shallow_clone_never_says_that_there_is_no_drift(team, pushed, drift, options):
    runner = team.clone("runner", "--depth=1", "--branch=feature", *options)
    runner.sharing.sync()
    assert "--unshallow" in runner.tasks.resume("pay").drift.signals[0].fix
    with pytest.raises(InputError, match="git fetch --unshallow"):
        runner.tasks.drift()
    runner.git("fetch", "-q", "--unshallow")
    assert drift(runner) == ["scope stray.md", *["unknown"] * (not options)]


def test_a_worktree_has_a_task_of_its_own(shop, start, make_repo, cli):
    start()
    shop.git("worktree", "add", "-q", "../second")
    second = make_repo("second", init=False)
    assert second.tasks.current() == ""
    second.tasks.start("other", goal="Something else")
    assert [(each.name, each.current) for each in shop.tasks.list()] == [("other", False), ("pay", True)]


def test_undoing_what_the_base_branch_did_is_the_tasks_change(shop, start, lands, drift):
    start()
    shop.git("checkout", "-qb", "feature"), shop.write("src/pay.py", "cents = 2\n"), shop.commit()
    (
        lands("docs/plan.md"),
        lands("new.md"),
        shop.git("pull", "-q", "--no-rebase", "-s", "ours", "origin", "main"),
    )
    assert drift() == ["scope docs/plan.md", "scope new.md"]


def test_work_on_another_branch_is_missed_until_it_is_squashed_into_this_one(shop, start, lands, drift):
    start()
    (
        shop.git("checkout", "-qb", "feature"),
        shop.write("stray.md", "x"),
        shop.commit(),
        shop.tasks.checkpoint(),
    )
    shop.git("checkout", "-q", "main")
    assert drift(final=True) == ["unchecked"]
    lands("docs/plan.md"), lands("stray.md", "x"), shop.git("pull", "-q")
    assert drift(final=True) == ["scope stray.md"]


def test_a_final_check_sees_a_stray_that_is_undone_only_in_the_work_tree(shop, start, drift):
    start()
    shop.write("stray.md", "x"), shop.commit(), shop.remove("stray.md")
    assert (drift(), drift(final=True)) == ([], ["scope stray.md"])


def test_a_sync_on_another_branch_does_not_take_that_into_the_task(shop, start):
    start()
    shop.git("checkout", "-qb", "feature"), shop.commit()
    before = shop.tasks.checkpoint()
    for switch in (("-b", "unrelated", "main"), ("main",)):
        shop.git("checkout", "-q", *switch), shop.write("hotfix.md", "x"), shop.commit(), shop.sharing.sync()
    assert shop.tasks.get() == before


def test_a_start_that_was_rewritten_before_it_was_pushed(shop, start, team, drift):
    shop.git("checkout", "-qb", "feature"), shop.commit(), start()
    shop.write("stray.md", "x"), shop.git("add", "-A"), shop.git("commit", "-q", "--amend", "-m", "Again")
    shop.git("push", "-q", "origin", "feature"), shop.sharing.sync()
    fresh = team.clone("fresh", "--branch=feature")
    fresh.sharing.sync()
    assert drift(fresh, task="pay") == ["scope stray.md"]


def test_a_forks_upstream_is_the_base_too(shop, start, mate, drift):
    start()
    mate.write("theirs.md", "x"), mate.commit(), shop.git("remote", "add", "upstream", str(mate.path))
    shop.git("checkout", "-qb", "feature"), shop.git("pull", "-q", "--rebase", "upstream", "main")
    assert drift() == []
