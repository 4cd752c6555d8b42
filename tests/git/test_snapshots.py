"""A snapshot says what git and a full read would say, and does no work that its stamps make needless."""

import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stilltrue.base import budget, globs
from stilltrue.git import Checkout, CommitTree, WorkTree, stamps


def tree_of(repo):
    return WorkTree(Checkout.find(str(repo.path)))


def plainly(repo, glob):
    tree = tree_of(repo)
    paths = [path.rstrip("/") for path in tree.paths()]
    folders = [path for path in paths if (repo.path / path).is_dir() and not (repo.path / path).is_symlink()]
    found = {path for path in paths if globs.matches(glob, path)}
    found |= {path for path in folders if globs.matches(glob, f"{path}/")}
    return {path: tree.blob(path) for path in found}


def let_the_clock_tick(repo):
    probe = repo.path.parent / "clock"
    probe.touch()
    before = probe.stat().st_mtime_ns
    while probe.stat().st_mtime_ns == before:
        time.sleep(0.001)
        probe.touch()


def check(repo, glob="**"):
    let_the_clock_tick(repo)
    contents = tree_of(repo).contents(glob)
    assert contents == plainly(repo, glob)
    return sorted(contents)


@pytest.fixture
def work(monkeypatch):
    """Lists each git process that starts and each file that is read."""
    done, start, read = [], Checkout.start, WorkTree.read

    def reading(tree, path, *args):
        if file := read(tree, path, *args):
            done.append(path)
        return file

    monkeypatch.setattr(Checkout, "start", lambda *args: done.append("git") or start(*args))
    monkeypatch.setattr(WorkTree, "read", reading)
    return done


@pytest.fixture
def project(repo):
    for path in ("src/a.py", "src/deep/b.py", "docs/c.md"):
        repo.write(path, f"# {path}\n")
    repo.write(".gitignore", "build/\n*.log\n")
    repo.commit()
    return repo


def test_only_what_changed_is_read_and_git_is_asked_only_for_new_names(project, work):
    def cost():
        let_the_clock_tick(project)
        work.clear()
        return tree_of(project).state("src/**/*.py"), list(work)

    state, _ = cost()
    assert cost() == (state, [])
    project.write("docs/new.py", "")
    project.write("src/deep/run.log", "")
    assert cost() == (state, [])
    project.write("src/a.tmp", "edited\n").replace(project.path / "src/a.py")
    edited, done = cost()
    assert edited != state and done == ["src/a.py"]
    project.write("src/deep/new.py", "")
    assert cost()[1] == ["git", "src/deep/new.py"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project):
    before = (project.path / "src/a.py").stat()
    project.git("update-index", "--assume-unchanged", "src/a.py")
    check(project)
    os.utime(project.write("src/a.py", "# src/A.py\n"), ns=(before.st_atime_ns, before.st_mtime_ns))
    check(project)


def test_two_edits_in_one_tick_of_a_coarse_clock_are_seen(project, monkeypatch):
    real = os.stat

    def coarse(*args, **options):
        info = real(*args, **options)
        return os.stat_result(info, {"st_ctime_ns": 10**18, "st_mtime_ns": 10**18})

    monkeypatch.setattr(os, "stat", coarse)
    for path, text in (("src/a.py", "one"), ("src/a.py", "two"), ("src/new.py", "")):
        project.write(path, text)
        assert tree_of(project).contents() == plainly(project, "**")


def test_a_file_is_seen_in_a_folder_that_held_nothing_listed(project):
    project.write("logs/old/run.log", "")
    project.write("build/out.py", "")
    (project.path / "empty/inner").mkdir(parents=True)
    check(project, "*.py")
    for path in ("logs/old/new.py", "empty/inner/new.py"):
        project.write(path, "")
        assert path in check(project, "*.py")
    project.git("add", "-f", "build/out.py")
    assert "build/out.py" in check(project, "*.py")


def test_every_place_that_says_what_to_ignore_is_watched(project, home):
    project.write("src/new.py", "")
    rules = [project.path / each for each in (".gitignore", "src/.gitignore", ".git/info/exclude")]
    rules += [home / ".config/git/ignore", home / "mine"]
    with (home / ".gitconfig").open("a") as settings:
        settings.write("[include]\npath = more\n")
    for file in rules:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.name == "mine":
            (home / "more").write_text("[core]\nexcludesFile = ~/mine\n")
        for text in ("", "new.py\n", ""):
            file.write_text(text)
            let_the_clock_tick(project)
            assert ("src/new.py" in tree_of(project).contents("src/*.py")) == (not text), file
    assert not any(bytes(home) in each.read_bytes() for each in (project.state / "snapshots").iterdir())


def test_a_link_has_the_content_that_it_leads_to_unless_that_is_outside(project, tmp_path):
    (project.path / "src/link.py").symlink_to("../build/made.py")
    check(project, "src/**")
    for text in ("one", "two"):
        project.write("build/made.py", text)
        check(project, "src/**")
    shutil.move(project.path / "src/deep", tmp_path / "outside")
    (project.path / "src/deep").symlink_to(tmp_path / "outside")
    check(project, "src/**")
    assert tree_of(project).contents()["src/deep/b.py"] == ""


def test_a_sparse_checkout_is_known_without_git_the_second_time(project, work):
    project.git("sparse-checkout", "set", "docs")
    assert "src/a.py" in check(project) and tree_of(project).unavailable("src/deep")
    work.clear()
    assert [tree_of(project).unavailable(path) for path in ("src/a.py", "src/a", "gone")] == [
        True,
        False,
        False,
    ]
    assert not work


def test_a_large_file_is_hashed_once(project, work):
    for letter in "ab":
        project.write("yarn.lock", letter * 300_000)
        let_the_clock_tick(project)
        work.clear()
        blobs = {tree_of(project).blob("yarn.lock") for _ in range(3)}
        assert blobs == {project.git("hash-object", "yarn.lock").strip()} and work == ["yarn.lock"]


def test_a_commit_has_the_state_of_its_clean_work_tree(project):
    tree = tree_of(project)
    commit = CommitTree(tree.checkout, "HEAD")
    assert commit.state() == tree.state() != tree.state("*.py") == commit.state("*.py")


def test_records_that_are_damaged_or_cannot_be_written_only_cost_time(project):
    check(project)
    for record in (project.state / "snapshots").iterdir():
        record.write_bytes(record.read_bytes().replace(b"src/a.py", b"src/x.py")[:-1])
    check(project)
    shutil.rmtree(project.state)
    project.state.write_text("Not even root can make a folder here.")
    check(project)


def test_what_was_read_before_the_budget_ran_out_is_kept(project, work, monkeypatch):
    read = WorkTree.read

    def until_spent(tree, path, *args):
        if len(set(work) - {"git"}) == 3:
            raise budget.Spent
        return read(tree, path, *args)

    let_the_clock_tick(project)
    with monkeypatch.context() as patch, pytest.raises(budget.Spent):
        patch.setattr(WorkTree, "read", until_spent)
        tree_of(project).state()
    work.clear()
    contents = tree_of(project).contents()
    assert len(work) == 1 and contents == plainly(project, "**")


def test_a_hook_cannot_read_a_large_tree_at_once(project):
    for number in range(12):
        project.write(f"data/{number}", bytes(4_000_000))
    with budget.limited(1200), pytest.raises(budget.Spent):
        tree_of(project).state("data/**")


def test_old_records_are_dropped(project, monkeypatch):
    monkeypatch.setattr(stamps, "MAX_RECORDS", 5)
    store = stamps.Stamps(str(project.path), str(project.state / "snapshots"))
    store.clock()
    for number in range(150):
        store.save(number, number)
    assert store.load(149) == 149 and len(os.listdir(store.folder)) < 75


@pytest.mark.fuzz
def test_readers_that_race_with_edits_leave_a_right_snapshot(project):
    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(tree_of(project).state) for _ in range(150)]
        number = 0
        while not readers[-1].done():
            number += 1
            project.write(f"src/n{number % 7}/a.py", f"{number % 10}")
            (project.path / f"src/n{number * 3 % 7}/a.py").unlink(missing_ok=True)
            time.sleep(0.002)
    assert all(reader.result() for reader in readers)
    check(project)


@pytest.mark.fuzz
@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_changes_gives_what_git_lists(repo, seed):
    chance = random.Random(seed)
    names = ("a", "b", "a.py", "[id]", "d\udce9j\u00e0.py", ":x", "c.log")
    some = ("**", "*.py", "a/**", "{a,b}/*/*.py", "[id]/**/a", "?/b", "b/b/a/**", "{:x,a/b}/*.py")

    def path():
        return repo.path.joinpath(*chance.choices(names, k=chance.randint(1, 3)))

    def write(target, text):
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.resolve().is_relative_to(repo.path):
            target.write_text(text)

    steps = (
        *[lambda: write(path(), str(chance.randrange(10)))] * 6,
        lambda: path().mkdir(parents=True),
        lambda: path().unlink(),
        lambda: shutil.rmtree(path()),
        lambda: path().rename(path()),
        lambda: path().symlink_to(path()),
        lambda: write(
            path().parent / ".gitignore", chance.choice(("", "*.log", "b/", "*\n!*/", "a/*\n!a/b"))
        ),
        lambda: tree_of(repo).checkout.run("add", "-A", ok=(0, 1, 128)),
        lambda: tree_of(repo).checkout.run("rm", "-rqf", "--cached", "a", ok=(0, 1, 128)),
        lambda: tree_of(repo).checkout.run("init", "-q", "--template=", "b/b", ok=(0, 128)),
        lambda: shutil.rmtree(repo.path / "b/b/.git"),
    )
    for _ in range(120):
        try:
            chance.choice(steps)()
        except (OSError, RuntimeError):
            continue
        for glob in chance.sample(some, 4):
            check(repo, glob)
