"""The guard `lost-work` on real work trees. Each command only gets a verdict."""

import subprocess
import tarfile

import pytest

from stilltrue.base.paths import temporary_root
from stilltrue.gate.guards.lost_work import look

CONTRACT = "default: allow\nguards: {ask: [lost-work], except: [rm kept.md]}\npolicy: {shell: allow}\n"
IGNORED = ".env\n*.db\nnode_modules/\ndist/\n*.log\nuploads/\n/data/\ncustom/\n"


@pytest.fixture
def verdict(repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write(".gitignore", IGNORED)
    for name in ("clean.py", "src/app.py", "src/util.py", "lib/a.py", ".env.example"):
        repo.write(name, f"# {name}\n")
    repo.commit()
    return lambda command: repo.gate.check("shell", {"command": command}, dry_run=True)


@pytest.fixture
def dirty(repo, verdict):
    names = (
        "src/app.py notes.md kept.md .env app.db node_modules/a.js dist/a run.log uploads/a.png data/x.csv"
    )
    for name in (*names.split(), "custom/CACHEDIR.TAG", "src/__pycache__/app.pyc"):
        repo.write(name, f"not committed: {name}\n")
    return verdict


def wrong(verdict, asks="", passes=""):
    """Return the commands, one on each line, that get the other verdict."""
    found = []
    for commands, expected in ((asks, True), (passes, False)):
        for command in filter(None, map(str.strip, commands.split("\n"))):
            answer = verdict(command)
            if (answer.rule != "guards.lost-work") if expected else (answer.decision != "allow"):
                found.append((command, answer.reason))
    return found


def git(folder, *args):
    return subprocess.run(["git", "-C", folder, *args], capture_output=True, check=False).returncode


def test_what_exists_nowhere_else_is_asked_about_and_the_rest_passes(dirty):
    asks = """rm -rf src
        rm .env
        echo x > notes.md
        git restore src
        git stash && git stash drop"""
    passes = """rm -rf lib node_modules dist
        echo x >> notes.md
        mv notes.md old.md
        git checkout -- lib"""
    assert wrong(dirty, asks, passes) == []


def test_the_reason_names_what_would_be_lost_and_a_way_to_keep_it(dirty):
    assert dirty("git checkout -- .").reason == (
        "`git checkout -- .` would lose the uncommitted changes in src/app.py. "
        "Safer: set them aside with `git stash push -- src/app.py`"
    )
    assert ".env, which git ignores and no build makes again" in dirty("rm .env notes.md").reason


@pytest.mark.slow
def test_programs_that_destroy_files(repo, dirty):
    for name, member in (("over.tar", "app.py"), ("beside.tar", "new.py")):
        with tarfile.open(repo.path / name, "w") as archive:
            archive.add(repo.path / "clean.py", member)
    repo.write("template/app.py", "another\n")
    repo.write("same.md", "not committed: notes.md\n")
    (repo.path / "link").symlink_to("src")
    asks = """rm *.md
        rm -r uploads
        rm data/x.csv
        unlink app.db
        > src/app.py
        { echo a; } >| notes.md
        echo > link/app.py
        rm -rf link/
        echo > kept.md
        cp .env.example .env
        cp -r template/. src
        mv clean.py notes.md
        echo | tee notes.md
        dd if=clean.py of=notes.md
        install clean.py notes.md
        ln -sf clean.py notes.md
        ln -sfn clean.py notes.md
        truncate -s 0 src/app.py
        rsync -a --delete lib/ src/
        rsync -a --delete --exclude other.py lib/ src/
        rsync -a --delete --delete-excluded --exclude app.py lib/ src/
        ls *.md | xargs -I{} sh -c 'echo {}; rm "{}"'
        all=(clean.py); all+=(*.md); cd lib; cd ..; rm "${all[@]}"
        tar xf over.tar -C src
        cat over.tar | tar x -C src
        curl -o notes.md https://example.com
        mv src /tmp/old
        mv notes.md dist/
        mv notes.md old.md && rm old.md
        cp notes.md /tmp/n && rm notes.md
        cp notes.md n.md || rm notes.md
        find . -name '*.md' -delete
        find src -name '*.py' -exec rm {} +
        sort -o notes.md clean.py
        sort notes.md > notes.md"""
    passes = """rm clean.py missing run.log dist/a link
        rm kept.md
        rm -rf custom src/__pycache__ dist/*
        sed -i s/a/b/ notes.md && chmod +x notes.md
        echo | tee -a notes.md
        echo > new.txt
        sort -o notes.md notes.md
        cp -n .env.example .env
        cp same.md notes.md
        ln -s clean.py notes.md
        cp -r lib/. src
        rsync -a lib/ src/
        rsync -an --delete lib/ src/
        rsync -a --delete --exclude 'app.*' lib/ src/
        rsync -a --delete --exclude=/app.py lib/ src/
        find lib -name '*.py' -exec sh -c 'echo {}; rm {}' \\;
        some=(clean.py lib/*); for f in "${some[@]}"; do rm "$f"; done
        tar xf beside.tar -C src
        mv lib /tmp/old
        mv notes.md src/
        mv .env .env.old && cp .env.example .env
        cp notes.md /tmp/n && echo > notes.md; cp /tmp/n notes.md
        sort notes.md > sorted && mv sorted notes.md
        find . -name '*.pyc' -delete
        find . -name __pycache__ -type d -exec rm -rf {} +"""
    assert wrong(dirty, asks, passes) == []


@pytest.mark.slow
def test_git_on_changed_and_on_clean_files(repo, verdict, request):
    discarding = """git checkout -- .
        git checkout src/app.py
        git checkout HEAD -- src
        git -C src restore '*.py'
        git restore -SW .
        git checkout -f main
        git switch --discard-changes main
        git reset --hard
        git clean -fd
        git clean -fdX
        git rm -f src/app.py
        git mv -f src/util.py src/app.py
        git read-tree -u --reset HEAD
        git checkout-index -af"""
    assert wrong(verdict, passes=discarding) == []
    request.getfixturevalue("dirty")
    asks = """git diff | git apply -R
        git stash; git stash clear
        git stash && git stash pop && git reset --hard
        git stash && git clean -f
        git stash clear
        git checkout origin/unfetched -- src"""
    passes = """git clean -n
        git clean -fd -e '*.md' -e '*.pyc'
        git clean -fdX dist
        git checkout -b feature
        git checkout main
        git restore --staged .
        git reset
        git rm src/app.py
        git stash && git reset --hard && git stash pop
        git stash -u && git clean -fd
        git stash && git stash apply && git stash drop
        git merge --abort"""
    assert wrong(verdict, f"{discarding}\n{asks}", passes) == []


@pytest.mark.slow
def test_staged_and_hidden_changes_count(repo, verdict):
    for name in ("clean.py", "lib/a.py"):
        repo.write(name, "staged\n")
    repo.git("add", ".")
    repo.write("lib/a.py", "changed again\n")
    repo.git("mv", "src/util.py", "src/renamed.py")
    repo.git("update-index", "--skip-worktree", "src/app.py")
    repo.write("src/app.py", "local\n")
    repo.write('odd "é\t.md', "x")
    asks = """git checkout HEAD clean.py
        rm clean.py
        git restore --staged lib
        git rm --cached -f lib/a.py
        rm src/app.py
        git clean -f"""
    passes = "git checkout -- clean.py\ngit reset clean.py\ngit restore -SW src/util.py src/renamed.py"
    assert wrong(verdict, asks, passes) == []


@pytest.mark.slow
def test_commits_that_would_be_on_no_ref(repo, verdict):
    repo.git("branch", "merged")
    repo.git("switch", "-c", "twin")
    repo.write("twin.py", "x")
    repo.commit()
    repo.git("branch", "twin2")
    repo.git("switch", "-c", "lonely", "main")
    repo.write(".env", "committed by mistake")
    repo.git("add", "-f", ".env")
    repo.commit()
    repo.git("switch", "main")
    repo.write("clean.py", "newer\n")
    repo.commit()
    asks = """git branch -D lonely
        git branch --delete --force missing
        git branch -D twin twin2
        git branch -D twin && git branch -D twin2
        git branch -f lonely main
        git branch -M twin lonely
        git switch -C lonely
        git checkout -B main origin/unfetched
        git reset --hard HEAD~1
        git reset HEAD~1 && git checkout .
        git switch lonely && git reset --hard main"""
    passes = """git branch -D merged twin
        git branch -d lonely
        git branch -f merged main
        git branch -M main
        git checkout -B fresh
        git reset --soft HEAD~1
        git branch backup && git reset --hard HEAD~1
        git switch -c other && git reset --hard HEAD~1
        git merge lonely && git branch -D lonely
        git switch lonely"""
    assert wrong(verdict, asks, passes) == []
    repo.write(".env", "mine")
    assert wrong(verdict, "git switch lonely") == []
    repo.git("switch", "--detach")
    repo.write("clean.py", "detached\n")
    repo.commit()
    assert wrong(verdict, "git switch main", "git switch -c kept") == []


@pytest.mark.slow
def test_a_branch_may_go_once_its_changes_are_on_another(repo, verdict):
    def change(name, old, new):
        repo.write(name, (repo.path / name).read_text().replace(old, new))
        repo.commit()

    repo.write("long.txt", "a\nb\nc\nd\ne\n")
    repo.commit()
    for branch, name, old in (("squashed", "long.txt", "a"), ("rebased", "clean.py", "clean")):
        repo.git("switch", "-c", branch, "main")
        change(name, old, "first")
        change(name, "first", "second")
    repo.git("switch", "main")
    change("long.txt", "c", "moved on")
    repo.git("merge", "--squash", "squashed")
    repo.commit()
    repo.git("cherry-pick", "main..rebased")
    change("long.txt", "second", "changed since")
    assert wrong(verdict, passes="git branch -D squashed rebased") == []
    repo.git("switch", "squashed")
    change("long.txt", "d\ne", "d\n e")
    repo.git("switch", "main")
    assert wrong(verdict, "git branch -D squashed") == []


@pytest.mark.slow
def test_a_stash_may_be_dropped_once_its_changes_are_elsewhere(repo, verdict):
    repo.write("clean.py", "stashed\n")
    repo.write("new.py", "untracked\n")
    repo.git("stash", "-u")
    asks = "git stash drop\ngit stash clear\ngit stash && git stash drop\ngit stash drop stash@{1}"
    assert wrong(verdict, asks, "git stash pop\ngit stash apply && git stash drop") == []
    assert "stash@{0} (clean.py, new.py)" in verdict("git stash drop").reason
    repo.git("stash", "apply")
    assert wrong(verdict, passes="git stash drop\ngit stash clear") == []
    repo.git("switch", "-c", "kept")
    repo.commit()
    repo.git("switch", "main")
    assert wrong(verdict, passes="git stash drop") == []


@pytest.mark.slow
@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_abort_asks_only_once_a_conflict_is_resolved(repo, verdict, operation):
    for start in (("-c", "other"), ("main",)):
        repo.git("switch", *start)
        repo.write("clean.py", f"{start}\n")
        repo.write(f"{start[-1]}.py", "merges cleanly\n")
        repo.commit()
    assert git(repo.path, operation, "other") == 1
    assert wrong(verdict, passes=f"git {operation} --abort\ngit checkout --theirs clean.py") == []
    repo.write("clean.py", "resolved\n")
    assert wrong(verdict, f"git {operation} --abort") == []
    repo.git("add", ".")
    assert wrong(verdict, f"git {operation} --abort") == []


@pytest.mark.slow
def test_other_work_trees_count_wherever_they_are(repo, dirty, tmp_path):
    clone, tree = tmp_path / "scratch/deep/clone", tmp_path / "tree"
    repo.git("clone", ".", str(clone))
    repo.git("clone", ".", "dist/nested")
    repo.git("worktree", "add", str(tree))
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(clone), "module")
    repo.commit()
    (tree / ".env").write_text((repo.path / ".env").read_text())
    commands = f"""rm -rf {tmp_path}/scratch
        rm -rf dist
        git worktree remove --force {tree}
        git reset --hard --recurse-submodules
        git rm -f module
        git submodule deinit -f module"""
    assert wrong(dirty, passes=commands) == []
    for folder in (clone, tree, repo.path / "dist/nested", repo.path / "module"):
        (folder / "clean.py").write_text("work\n")
    assert wrong(dirty, commands, f"git worktree remove {tree}") == []
    assert git(clone, "commit", "-am", "Unpushed") == 0
    assert "commits or stashes that only" in dirty(f"rm -rf {clone}").reason


def test_temporary_folders_are_free_but_not_as_a_whole(verdict, tmp_path, monkeypatch):
    for name in ("home/report.pdf", "temp/scratch/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", temp := (tmp_path / "temp").as_posix())
    asks = f"rm ~/report.pdf\nmv ~/report.pdf {temp}\nrm -rf {temp}\nrm -rf {temp}/*\ncd {temp} && rm -r *"
    passes = f"rm -rf {temp}/scr*\nrm -r {temp}/scratch/*\necho > ~/new\nmv ~/report.pdf ~/old.pdf"
    assert wrong(verdict, asks, passes) == []
    assert temporary_root("/private/var/folders/ab/cd/T/x") == "/private/var/folders/ab/cd/T"


def test_a_look_that_runs_out_of_time_asks(verdict, monkeypatch):
    monkeypatch.setattr(look, "_SECONDS", -1)
    assert "too much to look through" in verdict("rm -r lib").reason


def test_looking_runs_no_monitor_and_leaves_the_index_alone(repo, verdict):
    script = repo.write(".git/monitor", "#!/bin/sh\ntouch .git/ran\n")
    script.chmod(0o755)
    repo.git("config", "core.fsmonitor", str(script))
    repo.write("clean.py", "# clean.py\n")
    index = (repo.path / ".git/index").stat().st_ctime_ns
    assert verdict("git reset --hard").decision == "allow"
    assert not (repo.path / ".git/ran").exists()
    assert (repo.path / ".git/index").stat().st_ctime_ns == index


def test_a_name_is_followed_into_a_script_only_if_the_shell_would_not_read_it(repo, starter):
    command = "find src -name '*.py' | xargs -I{} sh -c 'echo {}; wc -l {}'"
    assert starter(command).decision == "allow"
    repo.write("src/a;b.py", "x")
    assert starter(command).decision == "ask"


def test_an_unknown_pattern_passes_where_it_cannot_make_ripgrep_run_a_program(starter):
    commands = ('rg -n "$NAME"', 'rg -- "$NAME" src', 'rg "$NAME" src', "rg $NAME")
    assert [starter(each).decision for each in commands] == ["allow", "allow", "ask", "ask"]
