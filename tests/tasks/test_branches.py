"""Which branches are a task's, and which are other work."""

import subprocess

import pytest

pytestmark = pytest.mark.slow


def run(repo, script):
    for command in filter(None, script.split("; ")):
        if command == "work":
            repo.write("src/pay.py", "cents = 2\n"), repo.commit()
        elif command == "hotfix":
            repo.write("hotfix.md", "x"), repo.commit()
        elif command == "checkpoint":
            repo.tasks.checkpoint()
        else:
            repo.git(*command.split())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "switch -c cents"),
        ("", "switch -c cents origin/main; work; branch -m money"),
        ("", "switch -c cents; switch main"),
        ("branch cents", "switch cents"),
        ("switch --detach", "switch -c cents"),
        ("switch -c cents", "switch -c next"),
        ("switch -c cents", "switch --detach"),
        ("switch -c cents", "switch main; branch -m cents money; switch money"),
        ("switch -c cents", "work; switch main; switch -c next cents"),
        ("switch -c cents", "switch main; switch -c other; switch cents"),
    ],
)
def test_the_task_goes_along(shop, start, drift, before, after):
    run(shop, before), start(), run(shop, after), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("switch -c cents", "switch main"),
        ("switch -c cents", "switch main; switch -c other; hotfix"),
        ("switch -c cents", "work; switch -c other main"),
        ("switch -c cents", "branch -m money; switch -c other main"),
        ("switch -c other; switch -c cents", "switch other"),
        ("switch -c cents", "work; switch --detach main"),
        ("switch -c other; hotfix; switch main", "switch other"),
        ("", "switch -c cents; work; switch main"),
        ("", "switch -c cents; switch main; switch -c other"),
        ("", "switch -c cents; work; checkpoint; switch -c other main"),
        ("", "switch --detach HEAD~1"),
    ],
)
def test_other_work_is_not_looked_at_or_recorded(shop, start, before, after):
    run(shop, before), start(watch="spec.md"), run(shop, after)
    shop.write("stray.md", "x"), shop.write("spec.md", "Other.\n"), shop.commit()
    found = shop.tasks.drift()
    assert (found.signals, "is other work" in found.unchecked[0]) == ((), True)
    assert [each.kind for each in shop.tasks.drift(final=True).signals] == ["unchecked"]
    was = shop.tasks.get()
    now = shop.tasks.checkpoint()
    assert (now.branch, now.commits, shop.tasks.trailers()) == (was.branch, was.commits, [])


def test_a_hotfix_does_not_take_a_task_from_the_base(shop, start, drift):
    start(), run(shop, "switch -c fix; hotfix; switch main; switch -c cents"), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


def test_other_work_that_is_merged_into_the_base_under_the_task(shop, start, drift):
    run(shop, "switch -c other; work; switch main"), start()
    run(shop, "switch other; hotfix; switch main; merge other"), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


def test_a_rebase_under_way_is_on_the_tasks_branch(shop, start, lands, drift):
    run(shop, "switch -c cents"), start(), run(shop, "work"), lands("src/pay.py")
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("pull", "--rebase", "origin", "main")
    shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


def test_a_hand_off_branch_is_the_tasks(shop, start, drift):
    run(shop, "switch -c cents"), start(), shop.write("stray.md", "x"), shop.tasks.handoff(branch="later")
    assert drift() == ["scope stray.md"]


def test_only_resuming_by_name_moves_a_task_to_another_branch(shop, start, drift):
    run(shop, "switch -c cents"), start(), run(shop, "work; switch -c again main")
    shop.tasks.resume(), shop.write("stray.md", "x")
    assert drift() == []
    shop.remove("stray.md"), shop.tasks.resume("pay"), shop.write("stray.md", "y")
    assert drift() == ["scope stray.md"]


def test_what_comes_back_uncommitted_from_another_branch(shop, start, drift):
    run(shop, "switch -c cents"), start(), shop.write("stray.md", "x")
    run(shop, "switch main; switch -c other; status"), shop.write("other.md", "x"), drift()
    run(shop, "switch cents")
    assert drift() == ["scope stray.md"]


@pytest.mark.parametrize("merge", ["merge cents", "merge --squash cents; commit -m Squash"])
@pytest.mark.parametrize("then", ["hotfix", "branch -D cents; hotfix"])
def test_on_the_base_only_the_merged_work_counts(shop, start, drift, merge, then):
    run(shop, "switch -c cents"), start(), shop.write("stray.md", "x"), run(shop, "work")
    run(shop, f"switch main; {merge}; {then}"), shop.write("other.md", "x")
    assert drift(final=True) == ["scope stray.md"]


def test_another_clone_on_unrelated_work(shop, start, mate, drift):
    run(shop, "switch -c cents"), start(), run(shop, "work; push origin cents"), shop.sharing.sync()
    run(mate, "fetch; switch -c other; hotfix"), mate.sharing.sync()
    assert mate.tasks.resume("pay").drift.signals == ()
    run(mate, "switch -c mine origin/cents"), mate.write("stray.md", "x")
    assert drift(mate) == ["scope stray.md"]


@pytest.mark.parametrize("then", ["", "hotfix"])
def test_nothing_is_recorded_unasked_on_a_branch_that_may_be_other_work(shop, start, drift, then):
    start(), run(shop, f"switch -c fix; {then}"), shop.write("more.md", "x"), shop.sharing.sync()
    assert (shop.tasks.trailers(), shop.tasks.get().branch) == ([], "main")
    run(shop, "switch main")
    assert drift() == ["scope more.md"]


@pytest.mark.parametrize("sign", ["name", "scope", "progress", "resume"])
def test_any_sign_of_the_task_ends_the_doubt(shop, start, drift, sign):
    start(), shop.git("switch", "-c", "me/pay-cents" if sign == "name" else "repay"), run(shop, "hotfix")
    if sign == "scope":
        shop.write("src/new.py", "x")
    elif sign == "progress":
        shop.tasks.decide("Use integers")
    elif sign == "resume":
        shop.tasks.resume("pay")
    assert (shop.tasks.trailers(), drift()) == (["Task: pay"], ["scope hotfix.md"])


@pytest.mark.parametrize("merge", ["merge fix", "merge --squash fix; commit -m Squash; branch -D fix"])
def test_a_hotfix_that_is_merged_under_a_task_on_the_base(shop, start, drift, merge):
    start(), run(shop, f"work; switch -c fix; hotfix; switch main; {merge}"), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


def test_a_cherry_pick_of_other_work(shop, start, drift):
    run(shop, "switch -c cents"), start()
    run(shop, "work; switch -c fix main; hotfix; switch cents; cherry-pick fix"), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


@pytest.mark.parametrize("merge", ["fetch; merge origin/fix", "work; pull --no-rebase --no-edit origin fix"])
def test_a_teammates_branch_that_is_merged_in(shop, start, mate, drift, merge):
    run(mate, "switch -c fix; hotfix; push origin fix")
    run(shop, "switch -c cents"), start(), run(shop, f"{merge}; checkpoint"), shop.write("stray.md", "x")
    assert drift(final=True) == ["scope stray.md"]
    shop.write("hotfix.md", "x\nours\n")
    assert drift() == ["scope hotfix.md", "scope stray.md"]


@pytest.mark.parametrize(("branch", "message"), [("cents", "Stray"), ("cloud", "Stray\n\nTask: pay")])
def test_the_tasks_work_from_another_clone_that_is_merged_in(shop, start, mate, drift, branch, message):
    mate.write("stray.md", "x"), mate.git("add", "-A"), mate.git("commit", "-m", message)
    mate.git("push", "origin", f"HEAD:{branch}")
    run(shop, "switch -c cents"), start(), run(shop, f"pull origin {branch}")
    assert drift() == ["scope stray.md"]


def test_what_a_branch_held_before_the_task_was_moved_there(shop, start, drift):
    run(shop, "switch -c cents"), start(), run(shop, "work; switch -c other main; hotfix")
    shop.write("notes.md", "x"), shop.tasks.resume("pay"), shop.write("stray.md", "x")
    assert drift() == ["scope stray.md"]


def test_a_worktree_inside_this_one_is_other_work(shop, start, drift):
    start(require="other"), shop.tasks.check(), run(shop, "worktree add -b other .claude/worktrees/other")
    shop.write(".claude/worktrees/other/new.md", "x")
    assert drift(final=True) == []
    shop.git("init", "vendor"), shop.write("vendor/lib.py", "x")
    assert drift() == ["scope vendor"]


def test_a_branch_that_another_worktree_built_on_the_task_is_its_work(shop, start, drift):
    run(shop, "switch -c cents"), start(), run(shop, "work; worktree add -b part ../part")
    shop.write("../part/stray.md", "x"), run(shop, "-C ../part add -A; -C ../part commit -m Part; merge part")
    assert drift() == ["scope stray.md"]


@pytest.mark.parametrize(
    "then",
    [
        "switch -c second; work",
        "switch main; switch -c second first; work",
        "switch -c second; work; switch main; merge second",
    ],
)
def test_a_branch_that_the_task_builds_on_is_no_hotfix(shop, start, drift, then):
    start(), run(shop, f"switch -c first; hotfix; {then}")
    assert drift() == ["scope hotfix.md"]


def test_progress_on_a_branch_keeps_it_the_tasks_after_a_switch(shop, start, drift):
    start(), run(shop, "work; switch -c more; hotfix"), shop.tasks.decide("Use integers")
    run(shop, "switch main; switch more")
    assert shop.tasks.trailers() == ["Task: pay"]
    run(shop, "switch main; merge more")
    assert drift() == ["scope hotfix.md"]


@pytest.mark.parametrize("merge", ["merge fix", "merge --squash fix; commit -m Squash; branch -D fix"])
def test_a_task_whose_only_branch_strayed_is_not_done(shop, start, drift, merge):
    start(), run(shop, f"switch -c fix; hotfix; switch main; {merge}")
    assert (drift(), drift(final=True)) == ([], ["scope hotfix.md"])
    run(shop, "work")
    assert drift(final=True) == []


@pytest.mark.parametrize(("path", "found"), [("src/new.py", ["scope stray.md"]), ("other.md", [])])
def test_a_part_of_the_task_that_another_worktree_made_from_the_base(shop, start, drift, path, found):
    start(), run(shop, "switch -c cents; work; worktree add -b part ../part main")
    shop.write("../part/stray.md", "x"), shop.write(f"../part/{path}", "x")
    run(shop, "-C ../part add -A; -C ../part commit -m Part; merge --no-edit part")
    run(shop, "worktree remove ../part; branch -D part")
    assert drift() == found
